//! Removes what has no effect: dead values, needless parameters, jumps between two blocks, unused data.

use bisel_ir::{Builder, Function, Op, Program, Symbol, SymbolKind, Value};

use super::rewrite::{Edits, Interfaces, Replacement, rewrite};

/// Functions stay even if nothing calls them, since one of them may be what the verdict is about.
pub fn program(mut program: Program, is_changed: impl Fn(Symbol) -> bool) -> Program {
    for function in program.functions.iter_mut().filter(|it| is_changed(it.symbol)) {
        *function = rewrite(function, &edits(function), &Interfaces::default());
    }
    let module = &program.module;
    let roots = module.symbols().filter(|(_, data)| {
        !data.is_local() || data.retain || matches!(data.kind, SymbolKind::Function(_))
    });
    let reached = program.reached_from(roots.map(|(symbol, _)| symbol));
    if module.asm.is_empty() {
        program.undefine(|symbol| !reached[symbol.index()]);
    }
    program
}

fn edits(function: &Function) -> Edits {
    // By parameter: its arguments.
    let (mut arguments, mut pending) = (vec![Vec::new(); function.insts().len()], Vec::new());
    for &block in function.layout() {
        pending.extend(
            function.block(block).values().filter(|&value| function.def(value).has_effect()),
        );
        for &edge in function.edges(block) {
            let params = function.block(edge.target).param_values();
            params
                .zip(function.edge_args(edge))
                .for_each(|(param, &arg)| arguments[param.index()].push(arg));
        }
    }
    let mut is_live = vec![false; arguments.len()];
    while let Some(value) = pending.pop() {
        if !value.is_constant() && !std::mem::replace(&mut is_live[value.index()], true) {
            let inst = function.def(value);
            pending
                .extend(inst.args().chain(
                    function.list_of(inst).iter().chain(&arguments[value.index()]).copied(),
                ));
        }
    }
    let mut edits = Edits { merges_blocks: true, ..Edits::default() };
    for value in function.layout().iter().flat_map(|&block| function.block(block).values()) {
        let op = function.def(value).op;
        let mut others = arguments[value.index()].iter().copied().filter(|&arg| arg != value);
        let only: Option<Value> = others.next().filter(|&first| others.all(|arg| arg == first));
        if op == Op::Result || (op == Op::Param && function.block(Builder::ENTRY).contains(value)) {
            continue;
        } else if !is_live[value.index()] {
            edits.values.insert(value, Replacement::Number(0));
        } else if let Some(only) = only {
            edits.values.insert(value, Replacement::Value(only));
        }
    }
    edits
}
