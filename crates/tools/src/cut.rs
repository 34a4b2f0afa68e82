//! Takes a program apart by whole definitions.

use bisel_ir::{Linkage, Program, Symbol, SymbolKind, Visibility};

/// Keeps these functions and the data that they lead to. Other functions become declarations, unless
/// `is_recursive` and they are reached too.
pub fn extract(mut program: Program, wanted: &[Symbol], is_recursive: bool) -> Program {
    if !is_recursive {
        let others: Vec<_> = program
            .functions
            .iter()
            .map(|it| it.symbol)
            .filter(|it| !wanted.contains(it))
            .collect();
        let is_other = flags(&program, &others);
        program.undefine(|symbol| is_other[symbol.index()]);
    }
    let reached = program.reached_from(wanted.iter().copied());
    program.undefine(|symbol| !reached[symbol.index()]);
    program.module.constructors.clear();
    program.module.destructors.clear();
    if program.functions.iter().all(|function| function.asms.is_empty()) {
        program.module.asm.clear();
    }
    wanted.iter().for_each(|&symbol| share(&mut program, symbol, ""));
    program
}

fn flags(program: &Program, symbols: &[Symbol]) -> Vec<bool> {
    let mut flags = vec![false; program.module.symbols.len()];
    symbols.iter().for_each(|symbol| flags[symbol.index()] = true);
    flags
}

/// Lets other objects of the same executable or library see a local symbol.
fn share(program: &mut Program, symbol: Symbol, suffix: &str) {
    let module = &mut program.module;
    if !module.symbol(symbol).is_local()
        || matches!(module.symbol(symbol).kind, SymbolKind::Label { .. })
    {
        return;
    }
    let name = match module.name(module.symbol(symbol).name) {
        b"" => format!("unnamed.{}{suffix}", symbol.0).into_bytes(),
        name => [name, suffix.as_bytes()].concat(),
    };
    let name = module.add_name(&name);
    let data = &mut module.symbols[symbol.index()];
    (data.name, data.linkage, data.visibility) = (name, Linkage::External, Visibility::Hidden);
}

/// Two modules that together are the program. The second has these functions, and what cannot be
/// defined apart from them.
pub fn split(program: &Program, second: &[Symbol]) -> [Program; 2] {
    let mut whole = program.clone();
    // Assembly may know a local by its name. Otherwise a suffix keeps it from meeting another object's.
    let has_asm =
        !whole.module.asm.is_empty() || whole.functions.iter().any(|it| !it.asms.is_empty());
    for index in 0..whole.module.symbols.len() {
        share(&mut whole, Symbol(index as u32), if has_asm { "" } else { ".shared" });
        whole.module.symbols[index].comdat = None;
    }
    let (mut first, is_second) = (whole.clone(), flags(program, second));
    first.undefine(|symbol| is_second[symbol.index()]);
    whole.undefine(|symbol| first.module.symbol(symbol).is_defined());
    whole.module.asm.clear();
    [first, whole]
}
