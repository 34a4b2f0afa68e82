//! Builds, validates and runs kernels.

use std::io::Write;
use std::process::{Command, Stdio};

use bisel_device::{Device, Entry};
use bisel_ir::{
    AbiParam, Block, Builder, CallInfo, Function, MemFlags, Op, Signature, Symbol, Type, Value,
};
use bisel_spirv::Kernel;

/// The blocks of most kernels.
pub const THREADS: u32 = 128;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.word() % limit
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }
}

fn plain(types: impl IntoIterator<Item = Type>) -> Vec<AbiParam> {
    types.into_iter().map(AbiParam::new).collect()
}

/// Its parameters are the values from 0 up. A return follows the body.
pub fn function(params: &[Type], body: impl FnOnce(&mut Builder)) -> Function {
    let (mut function, params) = (Function::default(), plain(params.iter().copied()));
    let signature = Signature { params: &params, results: &[], info: CallInfo::default() };
    let mut out = Builder::new(&mut function, Symbol(0), Type::I64, signature);
    body(&mut out);
    out.ret(&[]);
    out.finish().unwrap();
    bisel_ir::verify::all(&function).unwrap();
    function
}

pub fn call(out: &mut Builder, callee: Value, args: &[Value], result: Option<Type>) -> Value {
    let (params, results) = (plain(args.iter().map(|&it| out.type_of(it))), plain(result));
    out.call(
        callee,
        args,
        Signature { params: &params, results: &results, info: CallInfo::default() },
    )
}

pub fn native(out: &mut Builder, name: &str, args: &[Value], result: Option<Type>) -> Value {
    let callee = out.intrinsic(format!("gpu.{name}"));
    call(out, callee, args, result)
}

/// `value op constant`
pub fn with(out: &mut Builder, op: Op, value: Value, constant: i64) -> Value {
    let ty = out.type_of(value);
    let constant = out.int(ty, constant);
    out.binary(op, ty, value, constant)
}

/// The address of this thread's bytes in the first argument, given a row of blocks.
pub fn own_bytes(out: &mut Builder, bytes: i64) -> Value {
    let x = out.zero(Type::I32);
    let [block, thread] =
        [native(out, "block", &[x], Some(Type::I32)), native(out, "thread", &[], Some(Type::I32))];
    let first = with(out, Op::Mul, block, THREADS.into());
    let index = out.binary(Op::Add, Type::I32, first, thread);
    let index = out.resize(Type::I64, Type::I32, index, false);
    let offset = with(out, Op::Mul, index, bytes);
    out.binary(Op::Add, Type::I64, Value(0), offset)
}

/// From the start of the nth 8 bytes.
pub fn load(out: &mut Builder, ty: Type, base: Value, slot: usize) -> Value {
    let address = out.offset(base, 8 * slot as i64);
    out.load(ty, address, MemFlags::aligned(3))
}

pub fn store(out: &mut Builder, value: Value, base: Value, slot: usize) {
    let address = out.offset(base, 8 * slot as i64);
    out.store(out.type_of(value), value, address, MemFlags::aligned(3));
}

/// Gives the arguments that the block at hand passes.
pub fn pass(out: &mut Builder, target: Block, args: &[Value]) {
    let from = out.current_block();
    (0..).zip(args).for_each(|(index, &arg)| out.incoming(from, target, index, arg));
}

/// What one of SPIRV-Tools says about a module, which it must accept.
pub fn tool(name: &str, args: &[&str], code: &[u8]) -> String {
    let mut command = Command::new(name);
    command.args(args).arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("Debian's spirv-tools are installed");
    child.stdin.take().unwrap().write_all(code).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn kernel(function: &Function) -> Kernel<'_> {
    Kernel { name: "kernel", function, threads: THREADS, shared: 0 }
}

pub fn compile(kernels: &[Kernel]) -> Vec<u8> {
    let code = bytes(&bisel_spirv::kernels(kernels).unwrap(), u32::to_ne_bytes);
    tool("spirv-val", &["--target-env", "vulkan1.2"], &code);
    code
}

pub fn bytes<T: Copy, const N: usize>(items: &[T], convert: fn(T) -> [u8; N]) -> Vec<u8> {
    items.iter().copied().flat_map(convert).collect()
}

pub struct Gpu(pub Box<dyn Device>);

impl Gpu {
    pub fn open() -> Gpu {
        Gpu(bisel_device::open_vulkan().unwrap())
    }

    pub fn load(&mut self, kernels: &[Kernel]) -> Vec<bisel_device::Kernel> {
        let entries = kernels.iter().map(|&Kernel { name, threads, shared, .. }| Entry {
            name,
            threads,
            shared,
        });
        self.0.load(&compile(kernels), &Vec::from_iter(entries)).unwrap()
    }

    pub fn upload(&mut self, slots: &[u64]) -> u64 {
        let address = self.0.allocate(8 * slots.len() as u64).unwrap();
        self.0.upload(address, &bytes(slots, u64::to_le_bytes)).unwrap();
        address
    }

    pub fn download(&mut self, address: u64, slots: usize) -> Vec<u64> {
        let mut bytes = vec![[0; 8]; slots];
        self.0.download(address, bytes.as_flattened_mut()).unwrap();
        bytes.into_iter().map(u64::from_le_bytes).collect()
    }

    /// Gives what a row of blocks has made of the slots, whose address is the only argument.
    pub fn run(&mut self, kernel: Kernel, blocks: u32, slots: &[u64]) -> Vec<u64> {
        let (loaded, address) = (self.load(&[kernel])[0], self.upload(slots));
        self.0.launch(loaded, [blocks, 1], &[address]).unwrap();
        self.download(address, slots.len())
    }
}
