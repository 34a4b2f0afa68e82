//! Reads a text's syntax and its module's tables, and then its functions on demand.

use std::sync::OnceLock;

use bisel_ir::{Module, Symbol, SymbolKind};
use bisel_mlir::{self as mlir, Attribute, Operation, Parser, Span, Token};
use bisel_target::Backend;
use rustc_hash::FxHashMap;

use crate::field::{Names, Scope};
use crate::function::{Source, normalize};
use crate::machine::{Encoding, Forms, MOVE, Places, effect, flags, mixed};
use crate::module::{Declarations, TRIPLE, check_format, function_name};
use crate::syntax::{CAST, FUNC, GENERIC, MACHINE, Syntax, is_function};
use crate::{DECLINED, Mixed, Settings, generic, machine, xdsl};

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
    /// By symbol.
    names: OnceLock<Vec<Vec<u8>>>,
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
    let syntax = Syntax { targets };
    let (outer, operations) = unwrap_module(mlir::parse(input, &syntax)?.operations)?;
    check_format(&outer)?;
    let mut operations = xdsl::flatten_module(operations)?;
    operations.iter_mut().filter(|it| is_function(it)).try_for_each(|it| prepare(it, &syntax))?;
    let backend = find_backend(&outer, &operations, backends)?;

    let declarations = Declarations::find(&operations)?;
    // No table of a module names a register, so any dialect will do.
    let scope = Scope::new(&declarations.symbols, &backends[0].platform.dialect);
    let (module, mut settings) = declarations.read(&outer, &operations, &scope)?;
    settings.triple = settings.triple.or(backend.map(|it| it.architecture.names[0].into()));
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
        Bodies {
            functions,
            symbols,
            label_counts,
            backend,
            forms: OnceLock::new(),
            names: OnceLock::new(),
        },
    ))
}

/// Brings the several ways to write a function down to the one that the readers take.
fn prepare(function: &mut Operation, syntax: &Syntax) -> mlir::Result<()> {
    normalize(function)?;
    function.body_mut().filter(|it| it.name == CAST).for_each(|it| it.name = MOVE.into());
    if function.dialect_and_name().0 == GENERIC {
        let target_of = |it: &Operation| match it.dialect_and_name().0 {
            dialect if xdsl::has_dialect(dialect) => Some(xdsl::DIALECT),
            dialect => {
                syntax.targets.iter().copied().find(|&it| it == dialect.trim_end_matches(FUNC))
            }
        };
        let Some(target) = function.body().find_map(target_of) else {
            let Some(stray) = function.body().find(|it| it.dialect_and_name().0 == MACHINE) else {
                return Ok(());
            };
            return Err(stray
                .span
                .error("this needs a target's function, such as `x86_func.func`"));
        };
        function.name = format!("{target}{FUNC}.func").into();
    }
    if xdsl::has_dialect(function.dialect_and_name().0) {
        xdsl::read(function)?;
    }
    flags::detach(function)?;
    effect::read(function)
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
    let mut found =
        backends.iter().copied().find(|it| it.architecture.names.contains(&architecture));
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
        operation: &'s Operation<'s>,
        module: &'s Module,
        backend: &'static Backend,
    ) -> mlir::Result<Source<'s>> {
        let symbol = &self.functions[index].0;
        let mut source = Source {
            module,
            symbol: *symbol,
            label_count: self.label_counts.get(symbol).copied().unwrap_or(0),
            operation,
            blocks: &operation.regions[0].blocks,
            numbers: Vec::new(),
            scope: Scope::new(&self.symbols, &backend.platform.dialect),
        };
        source.open(operation.dialect_and_name().0 != GENERIC)?;
        Ok(source)
    }

    fn forms(&self, backend: &Backend) -> &Forms {
        self.forms.get_or_init(|| Forms::new(backend.platform))
    }

    /// Replaces `into` with a function that is not [`is_machine`](Bodies::is_machine).
    pub fn generic(
        &self,
        index: usize,
        module: &Module,
        backend: &'static Backend,
        into: &mut bisel_ir::Function,
    ) -> Result<Places, Error> {
        let source = self.open(index, &self.functions[index].1, module, backend)?;
        Ok(Places::of_instructions(generic::read(&source, backend.architecture.description, into)?))
    }

    /// If a machine function has generic operations too, `into` gets the generic function that must be
    /// selected before [`machine`](Bodies::machine) can read it, and the features for that.
    pub fn mixed(
        &self,
        index: usize,
        module: &Module,
        backend: &'static Backend,
        into: &mut bisel_machine::Function,
    ) -> Result<Option<Mixed<'_>>, Error> {
        let original = &self.functions[index].1;
        if !mixed::is_mixed(original) {
            return Ok(None);
        }
        into.is_kept = true;
        machine::read_features(&self.open(index, original, module, backend)?, into)?;
        let (mixed, outline) = mixed::outline(original, into)?;
        generic::read(
            &self.open(index, &outline, module, backend)?,
            backend.architecture.description,
            &mut into.generic,
        )?;
        Ok(Some(mixed))
    }

    /// Replaces `into` with a function that [`is_machine`](Bodies::is_machine). It keeps its features
    /// unless the text names some. For a mixed function, it comes as selection has left it.
    pub fn machine(
        &self,
        (index, mixed): (usize, Option<Mixed>),
        module: &Module,
        backend: &'static Backend,
        into: &mut bisel_machine::Function,
    ) -> Result<Places, Error> {
        let spliced = mixed.as_ref().map(|mixed| {
            into.is_kept = true;
            let symbols = self.names.get_or_init(|| {
                let mut names = vec![Vec::new(); module.symbols.len()];
                self.symbols
                    .iter()
                    .for_each(|(name, symbol)| names[symbol.index()].clone_from(name));
                names
            });
            let names = Names {
                symbols,
                imports: &into.generic.imports,
                dialect: &backend.platform.dialect,
            };
            mixed.splice(machine::write(
                into,
                module,
                self.forms(backend),
                &names,
                (Encoding::Ssa, false),
            ))
        });
        let spliced = spliced.transpose()?;
        let operation = spliced.as_ref().unwrap_or(&self.functions[index].1);
        machine::read(
            &mut self.open(index, operation, module, backend)?,
            backend,
            self.forms(backend),
            into,
        )
    }
}
