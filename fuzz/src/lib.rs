//! What the targets share. Any input may be refused; none may panic.

use bisel::Options;
use bisel_ir::{Function, Inst, SymbolKind, verify};

pub const ARCHITECTURES: [&str; 4] = ["x86_64", "aarch64", "riscv64", "wasm32"];
/// Larger things are slow without being wrong.
const MAX_BYTES: u64 = 1 << 20;
const MAX_BITS: u32 = 1024;

pub fn compile(input: &[u8], architecture: Option<&str>) {
    let mut options = Options::default();
    (options.triple, options.jobs) = (architecture.map(Into::into), 1.try_into().ok());
    drop(bisel::compile(input, &options, &mut std::io::sink()));
}

/// What a reader accepts must be valid, and so must either compile or be refused.
pub fn read_and_compile(input: &[u8]) {
    let Ok((module, bodies)) = bisel_llvm::read(input) else { return };
    let mut is_small = module.symbols.iter().all(|symbol| match &symbol.kind {
        SymbolKind::Data(data) if data.size > MAX_BYTES => false,
        _ => 1 << symbol.align_log2 <= MAX_BYTES,
    });
    let (mut decoder, mut function) = (bodies.decoder(&module), Function::default());
    for index in 0..bodies.len() {
        if decoder.decode(index, &mut function).is_ok() {
            assert_eq!(verify::all(&function), Ok(()));
            let width = |inst: &Inst| inst.ty().bits().max(inst.source_type().bits());
            is_small &= function.insts().iter().all(|inst| width(inst) <= MAX_BITS);
        }
    }
    if is_small {
        compile(input, module.triple.is_none().then_some(ARCHITECTURES[input.len() / 4 % 4]));
    }
}

fn compile_graph(input: &[u8]) {
    let has_large_number = input.windows(6).any(|it| it.iter().all(u8::is_ascii_digit));
    if bisel::internal::is_graph(input) && !has_large_number {
        compile(input, Some(ARCHITECTURES[input.len() % 3]));
    }
}

/// What the reader of our own text accepts must be printed as something that it accepts.
pub fn read_and_print(input: &[u8]) {
    compile_graph(input);
    let mut control = bisel::internal::Control::default();
    control.run_passes.push("none".into());
    let mut options = Options::default();
    options.jobs = 1.try_into().ok();
    bisel::internal::set_control(&mut options, control).unwrap();
    let mut text = Vec::new();
    if bisel_text::is_text(input) && bisel::compile(input, &options, &mut text).is_ok() {
        bisel::compile(&text, &options, &mut std::io::sink()).unwrap();
    }
}
