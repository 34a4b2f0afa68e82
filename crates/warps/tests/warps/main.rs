//! The interpreter on PTX that `ptxas` accepts, against results from elsewhere.

mod compiled;
mod driver;
mod instructions;
mod matrices;
mod reports;

use bisel_warps::{Gpu, Loaded, Module};
use std::process::Command;

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [said, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?}:\n{said}{errors}");
    output.stdout
}

/// `cargo xtask test` installs the assembler.
fn assemble(ptx: &str) {
    let ptxas =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/cuda/nvidia/cuda_nvcc/bin/ptxas");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.ptx"), ptx).unwrap();
    let target = if ptx.contains(".target sm_90") { "-arch=sm_90" } else { "-arch=sm_80" };
    output(Command::new(ptxas).args([target, "-O0", "in.ptx"]).current_dir(&folder));
}

/// Some of the same bits each time.
fn random(seed: u64) -> impl FnMut() -> u32 {
    let mut state = seed;
    move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 32) as u32
    }
}

struct Program {
    gpu: Gpu,
    module: Loaded,
}

impl Program {
    fn new(ptx: &str) -> Program {
        assemble(ptx);
        let mut gpu = Gpu::default();
        let module = gpu.load(Module::parse(ptx).unwrap());
        Program { gpu, module }
    }

    fn upload(&mut self, words: &[u32]) -> u64 {
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let address = self.gpu.allocate(bytes.len() as u64);
        self.gpu.memory(address, bytes.len()).unwrap().copy_from_slice(&bytes);
        address
    }

    fn download(&mut self, address: u64, words: usize) -> Vec<u32> {
        let bytes = self.gpu.memory(address, 4 * words).unwrap();
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    /// The kernel takes the address of its `words` of results, and then those of the inputs.
    fn run(
        &mut self,
        entry: &str,
        [blocks, threads]: [u32; 2],
        words: usize,
        inputs: &[&[u32]],
    ) -> Result<Vec<u32>, String> {
        let out = self.upload(&vec![0; words]);
        let mut addresses = vec![out.to_le_bytes()];
        addresses.extend(inputs.iter().map(|input| self.upload(input).to_le_bytes()));
        let params: Vec<_> = addresses.iter().map(|address| &address[..]).collect();
        self.gpu.launch(self.module, entry, [blocks, 1, 1], [threads, 1, 1], 256, &params)?;
        Ok(self.download(out, words))
    }
}
