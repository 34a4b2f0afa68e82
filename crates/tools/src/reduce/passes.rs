//! The kinds of change that the reducer tries, the coarsest first.

use bisel_ir::{
    Block, Builder, Data, Function, Inst, Op, Program, Symbol, SymbolKind, Type, Value,
};
use rustc_hash::FxHashMap;

use super::rewrite::{Edits, Exit, Interfaces, Replacement, rewrite};
use super::sweep;

#[derive(Clone, Copy)]
pub enum Change {
    Undefine(Symbol),
    Zero(Symbol),
    /// Drops the symbol's attributes.
    Plain(Symbol),
    Module(fn(&mut bisel_ir::Module)),
    /// The first is the function's index, here and below.
    Exit(usize, Block, Exit),
    Value(usize, Value, Replacement),
    DropParameter(Symbol, usize),
    DropResults(Symbol),
}

pub struct Pass {
    pub name: &'static str,
    pub list: fn(&Program) -> Vec<Change>,
}

pub const PASSES: [Pass; 17] = [
    Pass { name: "definitions", list: |it| symbols(it, |_| true, Change::Undefine) },
    Pass {
        name: "bodies",
        list: |it| exits(it, |_, block| (block == Builder::ENTRY).then_some(Exit::Return)),
    },
    Pass {
        name: "branches",
        list: |it| exits(it, |f, block| (f.edges(block).len() > 1).then_some(Exit::Edge(0))),
    },
    Pass {
        name: "branches",
        list: |it| {
            exits(it, |f, block| {
                (f.edges(block).len() > 1).then(|| Exit::Edge(f.edges(block).len() - 1))
            })
        },
    },
    Pass { name: "blocks", list: |it| exits(it, |_, _| Some(Exit::Return)) },
    Pass {
        name: "effects",
        list: |it| values(it, |_, inst| inst.has_effect().then_some(Replacement::Number(0))),
    },
    Pass { name: "values", list: |it| values(it, |_, _| Some(Replacement::Number(0))) },
    Pass { name: "parameters", list: new_parameters },
    Pass { name: "operands", list: |it| values(it, |f, inst| operand(f, inst, 0)) },
    Pass { name: "operands", list: |it| values(it, |f, inst| operand(f, inst, 1)) },
    Pass { name: "operands", list: |it| values(it, |f, inst| operand(f, inst, 2)) },
    Pass { name: "values", list: |it| values(it, |_, _| Some(Replacement::Number(1))) },
    Pass { name: "values", list: |it| values(it, |_, _| Some(Replacement::Number(-77))) },
    Pass { name: "signatures", list: signatures },
    Pass {
        name: "data",
        list: |it| symbols(it, |kind| matches!(kind, SymbolKind::Data(_)), Change::Zero),
    },
    Pass { name: "attributes", list: |it| symbols(it, |_| true, Change::Plain) },
    Pass { name: "module", list: |_| TRIMMINGS.map(Change::Module).into() },
];

const TRIMMINGS: [fn(&mut bisel_ir::Module); 5] = [
    |module| module.asm.clear(),
    |module| module.constructors.clear(),
    |module| module.destructors.clear(),
    |module| module.source_name = None,
    |module| (module.has_flags, module.pic, module.pie, module.abi) = (false, false, false, None),
];

fn symbols(
    program: &Program,
    is_wanted: fn(&SymbolKind) -> bool,
    change: fn(Symbol) -> Change,
) -> Vec<Change> {
    let defined =
        program.module.symbols().filter(|(_, data)| data.is_defined() && is_wanted(&data.kind));
    defined
        .filter(|it| !matches!(it.1.kind, SymbolKind::Label { .. }))
        .map(|it| change(it.0))
        .collect()
}

fn blocks(program: &Program) -> impl Iterator<Item = (usize, &Function, Block)> {
    let functions = program.functions.iter().enumerate();
    functions.flat_map(|(index, function)| {
        function.layout().iter().map(move |&block| (index, function, block))
    })
}

fn exits(program: &Program, choose: fn(&Function, Block) -> Option<Exit>) -> Vec<Change> {
    blocks(program)
        .filter_map(|(index, function, block)| {
            Some(Change::Exit(index, block, choose(function, block)?))
        })
        .collect()
}

fn values(program: &Program, choose: fn(&Function, &Inst) -> Option<Replacement>) -> Vec<Change> {
    let mut changes = Vec::new();
    for (index, function, block) in blocks(program) {
        for value in function.block(block).values() {
            let inst = function.def(value);
            let is_fixed = inst.op.is_terminator()
                || matches!(inst.op, Op::Result | Op::LandingPad)
                || (inst.op == Op::Param && block == Builder::ENTRY);
            changes.extend(
                choose(function, inst)
                    .filter(|_| !is_fixed)
                    .map(|it| Change::Value(index, value, it)),
            );
        }
    }
    changes
}

fn operand(function: &Function, inst: &Inst, position: usize) -> Option<Replacement> {
    let mut fitting = inst.args().filter(|&arg| function.type_of(arg) == inst.result_type());
    fitting.nth(position).map(Replacement::Value)
}

/// Its caller is the system, which passes what it passes.
fn is_main(program: &Program, function: &Function) -> bool {
    bisel_interp::MAIN_NAMES.contains(&&*program.module.display_name(function.symbol))
}

/// Unlike a constant, a parameter leaves its users to be selected as they were.
fn new_parameters(program: &Program) -> Vec<Change> {
    let mentioned: Vec<_> = program.mentions().concat();
    let is_free = |it: &Function| {
        !mentioned.contains(&it.symbol)
            && !is_main(program, it)
            && it.signature().info.named_params.is_none()
    };
    let free: Vec<_> = program.functions.iter().map(is_free).collect();
    let mut changes = values(program, |_, inst| {
        (inst.result_type() != Type::VOID || inst.op == Op::Call).then_some(Replacement::Parameter)
    });
    changes.retain(|change| matches!(*change, Change::Value(index, ..) if free[index]));
    changes
}

fn signatures(program: &Program) -> Vec<Change> {
    let of = |function: &Function| {
        let (symbol, signature) = (function.symbol, function.signature());
        let params =
            (0..signature.params.len()).map(move |index| Change::DropParameter(symbol, index));
        params.chain((!signature.results.is_empty()).then_some(Change::DropResults(symbol)))
    };
    program.functions.iter().filter(|it| !is_main(program, it)).flat_map(of).collect()
}

pub fn apply(original: &Program, changes: &[Change], sweeps: bool) -> Program {
    let (mut program, mut unwanted) =
        (original.clone(), vec![false; original.module.symbols.len()]);
    let (mut edits, mut interfaces) = (FxHashMap::<usize, Edits>::default(), Interfaces::default());
    for &change in changes {
        match change {
            Change::Undefine(symbol) => unwanted[symbol.index()] = true,
            Change::Zero(symbol) => {
                if let SymbolKind::Data(data) = &mut program.module.symbols[symbol.index()].kind {
                    *data = Data { size: data.size, read_only: data.read_only, ..Data::default() };
                }
            }
            Change::Plain(symbol) => {
                let data = &mut program.module.symbols[symbol.index()];
                (data.section, data.comdat, data.retain, data.unnamed_addr) =
                    (None, None, false, false);
                if let SymbolKind::Function(info) = &mut data.kind {
                    *info = bisel_ir::FunctionInfo {
                        personality: info.personality,
                        naked: info.naked,
                        ..Default::default()
                    };
                    data.align_log2 = 0;
                }
            }
            Change::Module(trim) => trim(&mut program.module),
            Change::Exit(index, block, exit) => {
                _ = edits.entry(index).or_default().exits.insert(block, exit)
            }
            Change::Value(index, value, new) => {
                _ = edits.entry(index).or_default().values.insert(value, new)
            }
            Change::DropParameter(symbol, index) => {
                _ = interfaces.dropped_params.insert((symbol, index))
            }
            Change::DropResults(symbol) => _ = interfaces.dropped_results.insert(symbol),
        }
    }
    let changes_all =
        !interfaces.dropped_params.is_empty() || !interfaces.dropped_results.is_empty();
    let mut is_changed = unwanted.iter().map(|_| false).collect::<Vec<_>>();
    for (index, function) in program.functions.iter_mut().enumerate() {
        if let Some(edits) = edits.remove(&index).or_else(|| changes_all.then(Edits::default)) {
            *function = rewrite(function, &edits, &interfaces);
            is_changed[function.symbol.index()] = true;
        }
    }
    program.undefine(|symbol| unwanted[symbol.index()]);
    if !sweeps {
        return program;
    }

    sweep::program(program, |symbol| is_changed[symbol.index()])
}
