//! A module at any stage of the `-O2` tier, as MLIR text; see `docs/machine-ir.md`.
//!
//! A [`Writer`] prints functions one at a time and on any thread, and then the module around them.
//! [`read`] takes in a module's tables, and leaves its functions to be decoded in the same way.
//!
//! Reading what was written gives a module that every later pass treats as it would the original.
//! Any other text gives an error, or functions that pass their verifier.

mod constants;
mod debug;
mod field;
mod function;
mod generic;
mod machine;
mod module;
mod read;
mod syntax;
mod xdsl;

use bisel_ir::Module;
use bisel_mlir::{Attribute, Dialects, GenericOnly, Operation, Printer};
use bisel_target::Backend;

pub use bisel_mlir::Span;
use field::Names;
use machine::Forms;
pub use machine::mixed::Mixed;
pub use machine::{Encoding, Places};
pub use read::{Bodies, Error, is_text, read};
use syntax::Syntax;

/// The version of the format. It changes when a stored text would come to mean something else.
pub const FORMAT: u32 = 1;
const DECLINED: &str = "bisel.declined";

/// How the module was being compiled, so that the text is enough to go on.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The last pass that has run.
    pub after: Option<String>,
    pub triple: Option<String>,
    pub cpu: Option<String>,
    pub features: Option<String>,
    pub abi: Option<String>,
    /// Whether the object can only go into an executable.
    pub is_executable: bool,
    /// Whether every function is optimised for size.
    pub for_size: bool,
}

pub struct Writer<'m> {
    module: &'m Module,
    backend: &'static Backend,
    symbols: Vec<Vec<u8>>,
    forms: Forms,
    /// `None` for MLIR's generic form.
    syntax: Option<Syntax>,
    encoding: Encoding,
    /// The functions from this symbol on declare themselves.
    listed_count: u32,
}

impl<'m> Writer<'m> {
    /// The generic form is the one that tools can read without knowing our dialects.
    pub fn new(
        module: &'m Module,
        backend: &'static Backend,
        in_generic_form: bool,
        encoding: Encoding,
    ) -> Writer<'m> {
        let syntax = (!in_generic_form).then(|| Syntax { targets: Vec::new() });
        let (symbols, forms) = (module::unique_names(module), Forms::new(backend.platform));
        let writer = Writer { module, backend, symbols, forms, syntax, encoding, listed_count: 0 };
        Writer { listed_count: module::listed_count(module, &writer.names(None)), ..writer }
    }

    fn names<'a>(&'a self, function: Option<&'a bisel_ir::Function>) -> Names<'a> {
        let imports = function.map_or(&[][..], |function| &function.imports);
        Names { symbols: &self.symbols, imports, dialect: &self.backend.platform.dialect }
    }

    fn dialects(&self) -> &dyn Dialects {
        self.syntax.as_ref().map_or(&GenericOnly, |syntax| syntax)
    }

    fn print(&self, symbol: bisel_ir::Symbol, mut function: Operation) -> String {
        if symbol.0 >= self.listed_count && self.module.symbol(symbol).is_local() {
            function.attributes.push(syntax::VISIBILITY, Attribute::string("private"));
        }
        let mut text = String::new();
        Printer::new(&mut text, self.dialects(), 0).operation(&function);
        text
    }

    pub fn generic(&self, function: &bisel_ir::Function) -> String {
        let names = self.names(Some(function));
        self.print(
            function.symbol,
            generic::write(function, self.module, self.backend.architecture.description, &names),
        )
    }

    /// For a function that the tier declines, and that is therefore left as it was read.
    pub fn declined(&self, function: &bisel_ir::Function, reason: &str) -> String {
        let names = self.names(Some(function));
        let operation =
            generic::write(function, self.module, self.backend.architecture.description, &names);
        self.print(function.symbol, operation.with(DECLINED, Attribute::string(reason)))
    }

    pub fn machine(&self, function: &bisel_machine::Function) -> String {
        let (names, is_generic) = (self.names(Some(&function.generic)), self.syntax.is_none());
        let mut operation =
            machine::write(function, self.module, &self.forms, &names, (self.encoding, is_generic));
        if self.is_for_xdsl() {
            xdsl::write(&mut operation, function.generic.symbol.0, is_generic);
        }
        self.print(function.generic.symbol, operation)
    }

    fn is_for_xdsl(&self) -> bool {
        self.backend.platform.dialect.name == xdsl::DIALECT && self.encoding == Encoding::Ssa
    }

    /// `functions` are what the other two methods gave, in the order of the module.
    pub fn module<'f>(
        &self,
        settings: &Settings,
        functions: impl Iterator<Item = &'f str>,
    ) -> String {
        let (names, mut text) = (self.names(None), String::new());
        let attributes = module::write_attributes(self.module, settings, &names);
        Printer::new(&mut text, self.dialects(), 0).module(
            &attributes,
            self.syntax.is_none(),
            |printer| {
                let mut gap = "";
                for function in functions {
                    printer.text(std::mem::replace(&mut gap, "\n"));
                    function.split_inclusive('\n').for_each(|line| write!(printer, "  {line}"));
                }
                for operation in module::write_operations(self.module, &names) {
                    let operation = if self.is_for_xdsl() {
                        xdsl::write_declaration(operation)
                    } else {
                        operation
                    };
                    printer.text(std::mem::take(&mut gap));
                    printer.operation(&operation);
                }
            },
        );
        text
    }
}
