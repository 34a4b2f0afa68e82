//! From MLIR's operations to a [`Program`]. This file declares the module's functions and globals.

mod buffers;
mod caller;
mod control;
mod elementwise;
mod function;
mod graph;
mod interface;
mod loops;
mod memref;
mod named;
mod structured;
mod tensor;
mod transfer;
mod vector;

use bisel_ir::{FunctionInfo, Linkage, Module, Symbol, SymbolData, SymbolKind};
use bisel_mlir::{self as mlir, Attribute, Dictionary, Document, Operation, Span};
pub use caller::{add_caller, result_offsets};
pub use named::is_structured;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::attributes::{Attributes, invalid};
use crate::constants::{Elements, variable};
use crate::lower::POINTER;
use crate::syntax::unsupported;
use crate::{Constants, Entry, Form, Kind, Program, Settings};

/// An error that gets the place of the innermost operation that it passes.
struct Fault(String, Option<Span>);

type Out<T> = Result<T, Fault>;

impl<T: Into<String>> From<T> for Fault {
    fn from(message: T) -> Fault {
        Fault(message.into(), None)
    }
}

fn located<T>(outcome: Out<T>, span: Span) -> Out<T> {
    outcome.map_err(|Fault(message, own)| Fault(message, own.or(Some(span))))
}

#[derive(Clone)]
struct Callee {
    symbol: Symbol,
    params: Vec<Kind>,
    results: Vec<Kind>,
}

struct Unit<'d> {
    program: Program,
    metadata: &'d Dictionary<'d>,
    names: FxHashSet<Vec<u8>>,
    callees: FxHashMap<&'d [u8], Callee>,
    globals: FxHashMap<&'d [u8], (Symbol, Kind)>,
}

pub fn module(
    document: &Document,
    settings: Settings,
    reads_bodies: bool,
) -> mlir::Result<Program> {
    let (functions, kernels, entries) = Default::default();
    let program = Program {
        module: Module::new(POINTER),
        functions,
        kernels,
        constants: Constants::default(),
        entries,
    };
    let (names, callees, globals) = Default::default();
    let mut unit = Unit { program, metadata: &document.metadata, names, callees, globals };
    let operations: Vec<&Operation> = match &document.operations[..] {
        [only] if only.name == Operation::MODULE => only.body().collect(),
        all => all.iter().collect(),
    };
    let declared =
        operations.iter().try_for_each(|it| located(unit.declare(it, settings), it.span));
    let mut functions =
        operations.iter().filter(|it| it.name == "func.func" && reads_bodies).enumerate();
    match declared.and_then(|()| {
        functions.try_for_each(|(index, it)| located(unit.define(it, index), it.span))
    }) {
        Ok(()) => Ok(unit.program),
        Err(Fault(message, span)) => Err(span.unwrap_or_default().error(message)),
    }
}

fn is_private(operation: &Operation) -> bool {
    operation.word("sym_visibility").is_some_and(|it| it != "public")
}

fn has_body(operation: &Operation) -> bool {
    operation.blocks().next().is_some()
}

fn asks_for_wrapper(operation: &Operation) -> bool {
    operation.attributes.get("llvm.emit_c_interface").is_some()
}

impl<'d> Unit<'d> {
    fn add_symbol(&mut self, name: &[u8], mut data: SymbolData, is_local: bool) -> Out<Symbol> {
        if name.is_empty() || name.contains(&0) {
            return Err("a symbol's name cannot be empty or have a zero byte".into());
        } else if !self.names.insert(name.into()) {
            return Err(
                format!("the symbol `{}` is defined twice", String::from_utf8_lossy(name)).into()
            );
        }
        // Our own calls of the C library go by name, and must not find a private function.
        let suffix: &[u8] = if is_local && !name.contains(&b'.') { b".private" } else { b"" };
        let own = [name, suffix].concat();
        if !suffix.is_empty() && !self.names.insert(own.clone()) {
            return Err(format!("the symbol `{}` is defined twice", own.escape_ascii()).into());
        }
        data.name = self.program.module.add_name(&own);
        if is_local {
            (data.linkage, data.dso_local) = (Linkage::Internal, true);
        }
        Ok(self.program.module.add_symbol(data))
    }

    fn add_function(&mut self, name: &[u8], is_defined: bool, is_local: bool) -> Out<Symbol> {
        let kind = if is_defined {
            SymbolKind::Function(FunctionInfo::default())
        } else {
            SymbolKind::Declared { function: true }
        };
        self.add_symbol(
            name,
            SymbolData { align_log2: 4, ..SymbolData::new(Default::default(), kind) },
            is_local && is_defined,
        )
    }

    /// A local function whose name tells a profiler what it is.
    fn add_part(&mut self, owner: &[u8], what: &str) -> Out<Symbol> {
        let mut name = [owner, b".", what.as_bytes()].concat();
        while self.names.contains(&name) {
            name.push(b'_');
        }
        self.add_function(&name, true, true)
    }

    fn declare(&mut self, operation: &'d Operation, settings: Settings) -> Out<()> {
        let type_of = |name| match operation.attributes.get(name) {
            Some(Attribute::Type(ty)) => Ok(ty),
            _ => Err(invalid(name)),
        };
        match &*operation.name {
            "func.func" => {
                let mlir::Type::Function(params, results) = type_of("function_type")? else {
                    return Err(invalid("function_type").into());
                };
                let [params, results] = [params, results]
                    .map(|types| types.iter().map(Kind::of).collect::<Result<_, _>>());
                let (params, results) =
                    (params.map_err(|message| dialect_advice(operation, message))?, results?);
                let name = operation.symbol("sym_name")?;
                let is_local = is_private(operation);
                let symbol = self.add_function(
                    name,
                    has_body(operation) || asks_for_wrapper(operation),
                    is_local,
                )?;
                let callee = Callee { symbol, params, results };
                self.callees.insert(name, callee.clone());
                let has_c_interface = asks_for_wrapper(operation)
                    || (settings.wraps_all && has_body(operation) && !is_local);
                self.program.entries.push(Entry {
                    name: name.into(),
                    params: callee.params,
                    results: callee.results,
                    is_defined: has_body(operation),
                    has_c_interface,
                    wrapper: None,
                });
            }
            "memref.global" => {
                let (name, kind) = (operation.symbol("sym_name")?, Kind::of(type_of("type")?)?);
                let initial = operation.attributes.get("initial_value");
                let bytes = match initial {
                    None | Some(Attribute::Unit) => Vec::new(),
                    Some(value) => {
                        Elements::read(value, &kind, self.metadata)?.into_bytes(&kind)?
                    }
                };
                let is_constant = operation.attributes.get("constant").is_some();
                let mut data =
                    variable(&mut self.program.module, b"", &bytes, kind.bytes(), is_constant);
                data.align_log2 = memref::alignment(operation)?.ilog2() as u8;
                if initial.is_none() {
                    data.kind = SymbolKind::Declared { function: false };
                }
                let symbol =
                    self.add_symbol(name, data, is_private(operation) && initial.is_some())?;
                self.globals
                    .insert(name, (symbol, Kind::dense(Form::MemRef, kind.element, kind.shape)?));
            }
            Operation::MODULE => return Err("a module within a module is not supported".into()),
            name if crate::syntax::is_known(name) => {
                return Err(format!("`{name}` must be within a function").into());
            }
            name => return Err(unsupported("the operation `", name).into()),
        }
        Ok(())
    }

    /// `index` is its place among the entries.
    fn define(&mut self, operation: &'d Operation, index: usize) -> Out<()> {
        let name = operation.symbol("sym_name")?;
        let (callee, has_c_interface) =
            (self.callees[name].clone(), self.program.entries[index].has_c_interface);
        let wrapper_name = [b"_mlir_ciface_", name].concat();
        let wrapper = has_c_interface
            .then(|| self.add_function(&wrapper_name, has_body(operation), false))
            .transpose()?;
        self.program.entries[index].wrapper = wrapper;
        let mut functions = Vec::new();
        if has_body(operation) {
            if let Some((target, alias)) = wrapper.zip(crate::header::alias(name, index)) {
                let kind = SymbolKind::Alias { target, offset: 0, size: 0 };
                self.add_symbol(
                    alias.as_bytes(),
                    SymbolData::new(Default::default(), kind),
                    false,
                )?;
            }
            let (inner, body) = function::import(self, operation, &callee)?;
            functions.extend(body);
            functions.push(interface::entry(callee.symbol, &callee, &inner, false));
            functions.extend(wrapper.map(|symbol| interface::entry(symbol, &callee, &inner, true)));
        } else {
            functions.extend(wrapper.map(|symbol| interface::exit(&callee, symbol)));
        }
        for function in functions {
            bisel_ir::verify::all(&function).map_err(|error| error.message)?;
            self.program.functions.push((function, operation.span));
        }
        Ok(())
    }
}

/// A framework's operations often have dynamic shapes, and then the operations are the better news.
fn dialect_advice(function: &Operation, message: String) -> Fault {
    match function.body().find(|it| !crate::syntax::is_known(&it.name)) {
        Some(other) => Fault(unsupported("the operation `", &other.name), Some(other.span)),
        None => message.into(),
    }
}
