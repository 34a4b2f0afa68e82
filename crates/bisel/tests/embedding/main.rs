//! The builder and the JIT, as a language would use them.

#[path = "../support/mod.rs"]
mod support;

mod builtins;
mod c_abi;
mod jit;
mod merging;
mod misuse;
mod operations;
mod threads;
mod tools;
mod variables;

use std::path::Path;

use bisel::{
    Compiler, FileType, FunctionBuilder, Jit, Linkage, LoadedModule, Module, OptLevel, Options,
    Type,
};
use support::Target;

type WordFunction = extern "C-unwind" fn(i64) -> i64;

const LEVELS: [OptLevel; 2] = [OptLevel::None, OptLevel::Speed];

fn options_at(level: OptLevel) -> Options {
    let mut options = Options::default();
    (options.opt_level, options.verify_machine_code) = (level, true);
    options
}

fn host_module() -> Module {
    host_module_at(OptLevel::None)
}

fn host_module_at(level: OptLevel) -> Module {
    Compiler::new(&options_at(level)).unwrap().module("test")
}

fn module_for(target: &Target, file_type: FileType) -> Module {
    module_at(OptLevel::None, target, file_type)
}

fn module_at(level: OptLevel, target: &Target, file_type: FileType) -> Module {
    let mut options = options_at(level);
    (options.triple, options.file_type) = (Some(target.triple.into()), file_type);
    Compiler::new(&options).unwrap().module("test")
}

fn save(module: Module, path: &Path) {
    module.write(&mut std::fs::File::create(path).unwrap()).unwrap();
}

/// Declares a function from a word to a word.
fn declare(module: &mut Module, name: &str, linkage: Linkage) -> bisel::Function {
    let signature = module.signature(&[Type::I64], &[Type::I64]);
    module.declare_function(name, signature, linkage).unwrap()
}

/// Exports such a function, whose result the body gives for its parameter.
fn define(
    module: &mut Module,
    name: &str,
    body: impl FnOnce(&mut FunctionBuilder, bisel::Value) -> bisel::Value,
) {
    let function = declare(module, name, Linkage::Export);
    let mut f = module.build(function).unwrap();
    let param = f.param(0);
    let result = body(&mut f, param);
    f.ret(&[result]);
    f.finish().unwrap();
}

/// Exports one that calls an import.
fn forward(module: &mut Module, name: &str, to: &str) {
    let callee = declare(module, to, Linkage::Import);
    define(module, name, |f, x| f.call(callee, &[x]).get(0));
}

fn try_load(jit: &Jit, module: Module) -> Result<LoadedModule, bisel::Error> {
    // SAFETY: the tests' constructors are harmless.
    unsafe { jit.load(module) }
}

fn load(module: Module) -> LoadedModule {
    try_load(&Jit::new(), module).unwrap()
}

fn load_files(jit: &Jit, files: &[&[u8]]) -> Result<LoadedModule, bisel::Error> {
    // SAFETY: the tests' constructors are harmless.
    unsafe { jit.load_files(files) }
}

fn call(code: &LoadedModule, name: &str, argument: i64) -> i64 {
    // SAFETY: the tests only name functions of this type.
    unsafe { code.function::<WordFunction>(name) }.unwrap()(argument)
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, bisel::Error>, words: &str) {
    let message = outcome.err().unwrap_or_else(|| panic!("no error with `{words}`")).to_string();
    assert!(message.contains(words), "`{words}` is not in: {message}");
}
