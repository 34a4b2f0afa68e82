//! Compares our PTX, in the interpreter, with `llc`'s code for x86-64. So the oracle shares nothing
//! with the interpreter, and has every width of integer.

use std::fmt::Write;
use std::path::Path;

use super::Suite;
use crate::support::{self, NVPTX64, X86_64, gpu};

/// How many sets of inputs each case gets, if its pools are large.
const MOST_ROUNDS: u32 = 48;

impl Suite {
    fn rounds(&self) -> u32 {
        MOST_ROUNDS.min(2 * self.pool_size)
    }

    /// `@sweep` runs one case on each set, and keeps what it leaves in `@out` each time.
    fn with_sweep(&mut self) -> String {
        let rounds = self.rounds();
        let (size, pool) = (self.out_size, self.pool_size);
        let mut text = self
            .module
            .replace("external global [0 x i8]", &format!("global [{size} x i8] zeroinitializer"));
        text.extend(
            self.declarations.iter().filter(|it| !it.contains("@rand")).map(String::as_str),
        );
        text += "define internal i32 @rand() { ret i32 4 }\n";
        text.extend(
            self.tables().split_inclusive('\n').filter(|line| !line.starts_with("declare")),
        );
        let mut inputs = String::new();
        for (index, step) in [1, 7, 11].into_iter().enumerate() {
            writeln!(
                inputs,
                "%step{index} = mul i64 %round, {step}\n%turn{index} = udiv i64 %step{index}, {pool}\n\
                 %sum{index} = add i64 %step{index}, %turn{index}\n%pick{index} = urem i64 %sum{index}, {pool}\n\
                 %field{index} = getelementptr [6 x ptr], ptr @cases, i64 %case, i64 {}\n\
                 %pool{index} = load ptr, ptr %field{index}\n\
                 %in{index} = getelementptr [128 x i8], ptr %pool{index}, i64 %pick{index}",
                3 + index
            )
            .unwrap();
        }
        let whole = format!("<{} x i64>", size / 8);
        text += &format!(
            "define void @sweep(i64 %case, ptr %results) {{\nstart:\n\
             %field = getelementptr [6 x ptr], ptr @cases, i64 %case, i64 1\n%code = load ptr, ptr %field\n\
             br label %again\nagain:\n%round = phi i64 [0, %start], [%next, %again]\n{inputs}\
             store {whole} splat (i64 -6510615555426900571), ptr @out, align 8\n\
             call void %code(ptr %in0, ptr %in1, ptr %in2)\n%left = load {whole}, ptr @out, align 8\n\
             %place = getelementptr [{size} x i8], ptr %results, i64 %round\nstore {whole} %left, ptr %place, align 8\n\
             %next = add i64 %round, 1\n%more = icmp ult i64 %next, {rounds}\n\
             br i1 %more, label %again, label %done\ndone:\nret void\n}}\n"
        );
        text.replace("@SELF_", "@ours_").replace("@llc_", "@ours_")
    }

    /// Fails unless every case agrees, in both tiers.
    pub fn check_on_gpu(mut self) {
        let folder =
            tempfile::Builder::new().prefix("bisel-differential-").tempdir().unwrap().keep();
        println!("seed {} in {}", self.seed, folder.display());
        let (path, text) = (|name: &str| folder.join(name), self.with_sweep());
        let (size, each) = (self.out_size as usize, (self.out_size * self.rounds()) as usize);
        std::fs::write(path("llc.ll"), &text).unwrap();
        // Only a local name may have a dot.
        let local =
            text.replace("define internal ", "define ").replace("define ", "define internal ");
        std::fs::write(
            path("ours.ll"),
            local.replace("internal void @sweep", "ptx_kernel void @sweep"),
        )
        .unwrap();
        X86_64.compile(support::llvm("llc"), &path("llc.ll"), &path("llc.o"), &super::ORACLE_FLAGS);
        let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/differential/sweep.c");
        X86_64.link(
            &[driver, path("llc.o"), format!("-DROUNDS={}", self.rounds()).into()],
            &path("program"),
        );
        let expected = X86_64.execute(&path("program"));
        assert_eq!(expected.lines().count(), self.rows.len());

        let mut report = String::new();
        for level in ["-O0", "-O2"] {
            let output = path(&format!("ours{level}.ptx"));
            NVPTX64.compile(support::bisel(), &path("ours.ll"), &output, &[level]);
            gpu::assemble(&output, "sm_80");
            let (mut gpu, module) = gpu::load(&std::fs::read_to_string(&output).unwrap());
            let results = gpu.allocate(each as u64);
            for (index, (row, expected)) in (0u64..).zip(self.rows.iter().zip(expected.lines())) {
                let params: [&[u8]; 2] = [&index.to_le_bytes(), &results.to_le_bytes()];
                if let Err(fault) = gpu.launch(module, "sweep", [1; 3], [1; 3], 0, &params) {
                    writeln!(report, "{level} {}: {fault}", row.name).unwrap();
                    continue;
                }
                let found = gpu.memory(results, each).unwrap().chunks(size).map(hexadecimal);
                let mut pairs = found.zip(expected.split(' ')).enumerate();
                if let Some((round, (found, expected))) = pairs.find(|(_, it)| it.0 != it.1) {
                    writeln!(
                        report,
                        "{level} {}, round {round}:\n  {found}\n  {expected}",
                        row.name
                    )
                    .unwrap();
                }
            }
        }
        assert!(report.is_empty(), "{report:.12000}");
        std::fs::remove_dir_all(folder).unwrap();
    }
}

/// As `sweep.c` prints them.
fn hexadecimal(bytes: &[u8]) -> String {
    let words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
    words
        .map(|it| if it == u64::from_le_bytes([0xa5; 8]) { ".".into() } else { format!("{it:x},") })
        .collect()
}
