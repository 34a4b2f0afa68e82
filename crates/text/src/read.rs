//! Reads a text's syntax and its module's tables, and then its functions on demand.

use std::sync::OnceLock;

use bisel_ir::{Module, Symbol, SymbolKind};
use bisel_mlir::{self as mlir, Attribute, Operation, Parser, Span, Token};
use bisel_target::Backend;
use rustc_hash::FxHashMap;

use crate::field::Scope;
use crate::function::{Source, normalize};
use crate::machine::Forms;
use crate::module::{Declarations, TRIPLE, check_format, function_name};
use crate::syntax::{FUNC, GENERIC, Syntax, is_function};
use crate::{DECLINED, Settings, generic, machine};

/// Keeps every index within 32 bits.
const MAX_INPUT_BYTES: usize = 1 << 31;
/// How far [`is_text`] looks, beyond comments.
const SNIFFED_BYTES: usize = 64;

#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    pub span: Span,
    /// Other places, each with what it has to do with the fault.
    pub related: Vec<(Span, &'static str)>,
}

impl From<mlir::Error> for Error {
    fn from(error: mlir::Error) -> Error {
        Error { message: error.message, span: error.span, related: Vec::new() }
    }
}

/// Whether the input starts as MLIR does, and as neither form of LLVM IR can.
pub fn is_text(input: &[u8]) -> bool {
    let (mut rest, mut has_comment) = (input.trim_ascii_start(), false);
    while rest.starts_with(b"//") {
        let end = rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len());
        (rest, has_comment) = (rest[end..].trim_ascii_start(), true);
    }
    let start = String::from_utf8_lossy(&rest[..rest.len().min(SNIFFED_BYTES)]);
    let mut parser = Parser::new(&start);
    has_comment
        || match (parser.token(), parser.advance()) {
            // LLVM has `module asm`.
            (Token::Word, "module") => parser.peek() != "asm",
            (Token::Word, word) => word.contains('.'),
            (token, _) => matches!(token, Token::String | Token::Hash),
        }
}

/// The functions of a module, in the order of the text.
pub struct Bodies<'a> {
    functions: Vec<(Symbol, Operation<'a>)>,
    symbols: FxHashMap<Vec<u8>, Symbol>,
    /// By function that has some.
    label_counts: FxHashMap<Symbol, usize>,
    /// The target that the text names, in its triple or by a dialect.
    backend: Option<&'static Backend>,
    forms: OnceLock<Forms>,
}

/// If the text names no triple, its settings get the architecture of its machine functions.
pub fn read<'a>(
    input: &'a [u8],
    backends: &[&'static Backend],
) -> Result<(Module, Settings, Bodies<'a>), Error> {
    if input.len() > MAX_INPUT_BYTES {
        return Err(Span::default()
            .error(format!("the input is larger than {MAX_INPUT_BYTES} bytes"))
            .into());
    }
    let targets = backends.iter().map(|backend| backend.platform.dialect.name).collect();
    let (outer, mut operations) =
        unwrap_module(mlir::parse(input, &Syntax { targets })?.operations)?;
    check_format(&outer)?;
    operations.iter_mut().filter(|it| is_function(it)).try_for_each(normalize)?;
    let backend = find_backend(&outer, &operations, backends)?;

    let declarations = Declarations::find(&operations)?;
    // No table of a module names a register, so any dialect will do.
    let scope = Scope::new(&declarations.symbols, &backends[0].platform.dialect);
    let (module, mut settings) = declarations.read(&outer, &operations, &scope)?;
    settings.triple = settings.triple.or(backend.map(|it| it.architectures[0].into()));
    let defined = find_bodies(&module, &operations, &declarations)?;

    let (symbols, mut label_counts) = (declarations.symbols, FxHashMap::default());
    for data in &module.symbols {
        if let SymbolKind::Label { function } = data.kind {
            *label_counts.entry(function).or_default() += 1;
        }
    }
    let functions = defined.into_iter().zip(operations.into_iter().filter(is_function)).collect();
    Ok((
        module,
        settings,
        Bodies { functions, symbols, label_counts, backend, forms: OnceLock::new() },
    ))
}

/// Gives the module's operation, which a text may leave out, and those within it.
fn unwrap_module(mut operations: Vec<Operation>) -> mlir::Result<(Operation, Vec<Operation>)> {
    let Some(mut outer) = operations.pop_if(|last| last.name == Operation::MODULE) else {
        return Ok((Operation::default(), operations));
    };
    let mut blocks = std::mem::take(&mut outer.regions).into_iter().flat_map(|it| it.blocks);
    match (blocks.next(), blocks.next(), operations.first()) {
        (.., Some(stray)) => Err(stray.span.error("this stands outside the module")),
        (_, Some(second), _) => Err(second.span.error("a module has one block")),
        (only, ..) => Ok((outer, only.map_or(Vec::new(), |block| block.operations))),
    }
}

fn find_backend(
    outer: &Operation,
    operations: &[Operation],
    backends: &[&'static Backend],
) -> mlir::Result<Option<&'static Backend>> {
    let triple = outer.attributes.get(TRIPLE).and_then(Attribute::as_str);
    let architecture = triple.and_then(|triple| triple.split('-').next()).unwrap_or_default();
    let mut found = backends.iter().copied().find(|it| it.architectures.contains(&architecture));
    for function in operations.iter().filter(|it| is_function(it)) {
        let Some(dialect) = function.dialect_and_name().0.strip_suffix(FUNC) else { continue };
        let named = backends.iter().copied().find(|it| it.platform.dialect.name == dialect);
        let named = named.ok_or_else(|| function.span.error("there is no such target"))?;
        if !std::ptr::eq(*found.get_or_insert(named), named) {
            return Err(function.span.error("the function is for another target than its module"));
        }
    }
    Ok(found)
}

/// Gives each function's symbol, having checked that each symbol of code has one body.
fn find_bodies(
    module: &Module,
    operations: &[Operation],
    declarations: &Declarations,
) -> mlir::Result<Vec<Symbol>> {
    let is_code = |data: &bisel_ir::SymbolData| matches!(data.kind, SymbolKind::Function(_));
    let (mut lacks_body, mut defined): (Vec<_>, _) =
        (module.symbols.iter().map(is_code).collect(), Vec::new());
    for function in operations.iter().filter(|it| is_function(it)) {
        let symbol = declarations.symbols[function_name(function)?];
        if !std::mem::take(&mut lacks_body[symbol.index()]) {
            return Err(function.span.error("the symbol is defined twice, or is no `bisel.code`"));
        }
        defined.push(symbol);
    }
    match lacks_body.iter().position(|&lacks| lacks) {
        Some(index) => {
            Err(declarations.span(Symbol(index as u32)).error("the function has no body"))
        }
        None => Ok(defined),
    }
}

impl Bodies<'_> {
    pub fn len(&self) -> usize {
        self.functions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    pub fn symbol(&self, index: usize) -> Symbol {
        self.functions[index].0
    }

    pub fn span(&self, index: usize) -> Span {
        self.functions[index].1.span
    }

    /// How many operations the body has.
    pub fn weight(&self, index: usize) -> usize {
        self.functions[index].1.regions[0].blocks.iter().map(|it| it.operations.len()).sum()
    }

    pub fn is_machine(&self, index: usize) -> bool {
        self.functions[index].1.dialect_and_name().0 != GENERIC
    }

    /// Why the `-O0` tier is to compile it, if it is.
    pub fn declined(&self, index: usize) -> Option<&str> {
        self.functions[index].1.attributes.get(DECLINED)?.as_str()
    }

    /// Whether the text can be compiled for this target.
    pub fn suits(&self, backend: &Backend) -> bool {
        self.backend.is_none_or(|own| std::ptr::eq(own, backend))
    }

    fn open<'s>(
        &'s self,
        index: usize,
        module: &'s Module,
        backend: &'static Backend,
    ) -> mlir::Result<Source<'s>> {
        let (symbol, operation) = &self.functions[index];
        let mut source = Source {
            module,
            symbol: *symbol,
            label_count: self.label_counts.get(symbol).copied().unwrap_or(0),
            operation,
            blocks: &operation.regions[0].blocks,
            numbers: Vec::new(),
            scope: Scope::new(&self.symbols, &backend.platform.dialect),
        };
        source.open(self.is_machine(index))?;
        Ok(source)
    }

    /// Replaces `into` with a function that is not [`is_machine`](Bodies::is_machine). Gives the place
    /// of each instruction.
    pub fn generic(
        &self,
        index: usize,
        module: &Module,
        backend: &'static Backend,
        into: &mut bisel_ir::Function,
    ) -> Result<Vec<Span>, Error> {
        Ok(generic::read(&self.open(index, module, backend)?, backend.description, into)?)
    }

    /// Replaces `into` with one that is. It keeps its features unless the text names some.
    pub fn machine(
        &self,
        index: usize,
        module: &Module,
        backend: &'static Backend,
        into: &mut bisel_machine::Function,
    ) -> Result<(), Error> {
        let (source, forms) = (
            &mut self.open(index, module, backend)?,
            self.forms.get_or_init(|| Forms::new(backend.platform)),
        );
        machine::read(source, backend.description, forms, into)
    }
}
