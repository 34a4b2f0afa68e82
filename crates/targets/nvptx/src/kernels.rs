//! Compiles the kernels that are generated for a graph, which come without a module.

use bisel_ir::gpu::Bound;
use bisel_ir::{Function, FunctionInfo, Module, SymbolData, SymbolKind, Type};
use bisel_target::Refusal;

use crate::Compiler;
use crate::module::{processor, write_with};

/// Its plain loads and stores are aligned, and go to global memory.
pub struct Kernel<'a> {
    pub name: &'a str,
    pub function: &'a Function,
    /// In each block.
    pub threads: u32,
}

/// One module with an entry for each. Their shared memory is dynamic.
pub fn kernels(kernels: &[Kernel], cpu: &str) -> Result<String, Refusal> {
    let features = processor(cpu).map_err(Refusal::new)?;
    let (mut module, mut compiler) = (Module::new(Type::I64), Compiler::new(true));
    compiler.assumes_global = true;
    let mut routines = Vec::new();
    for kernel in kernels {
        let name = module.add_name(kernel.name.as_bytes());
        let kind = SymbolKind::Function(FunctionInfo::default());
        let mut function = kernel.function.clone();
        function.symbol = module.add_symbol(SymbolData::new(name, kind));
        let bounds = [(Bound::ExactThreads, vec![kernel.threads, 1, 1])];
        module.gpu.kernels.insert(function.symbol, bounds.into());
        routines.push(compiler.compile(&function, &module, features)?);
    }
    let shared = ".extern .shared .align 128 .b8 $shared[];\n";
    write_with(&module, routines, features, shared).map_err(Refusal::new)
}
