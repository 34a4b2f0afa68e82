//! Raises a file of assembly into a module of machine SSA.
//!
//! ```text
//! assemble → listing of steps → symbols and data → each function's graph → walk → SSA
//! ```
//!
//! The walk writes a function in the effect form, with a variable for each register. It follows the
//! stack pointer, so that the frame becomes bytes that are `reserved`, and it drops the saving of
//! registers, which the compiler does again. Whatever it cannot follow is refused.

mod build;
mod graph;
mod listing;
mod signature;
mod state;
mod step;
mod symbols;
mod targets;
mod walk;

use bisel_emit::{Features, Reg, Source, to_text};
use bisel_ir::Module;
use bisel_machine::Function;
use bisel_target::Backend;

use graph::Graph;
use listing::Listing;
use symbols::Symbols;

/// An error is its message.
type Res<T> = Result<T, String>;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub features: Features,
    /// Whether only those values stay pinned whose register the convention or an instruction fixes.
    pub frees_registers: bool,
    /// The registers in which the functions return something. By default, all in which they could.
    pub results: Option<Vec<Reg>>,
}

/// What is known of the whole file.
struct Program<'a> {
    backend: &'static Backend,
    options: &'a Options,
    listing: Listing<'a>,
    symbols: Symbols,
    /// By entry of [`Symbols::functions`].
    graphs: Vec<Graph>,
}

/// Gives the module, and a kept function for each of its symbols of code.
pub fn lift(
    text: &[u8],
    backend: &'static Backend,
    options: &Options,
) -> Res<(Module, Vec<Function>)> {
    let text = to_text(text);
    let source = Source { is_traced: true, ..Source::whole(&text, options.features) };
    let unit = (backend.platform.syntax.assemble)(&source)?;
    let listing = Listing::new(&unit, backend)?;
    let symbols = Symbols::new(&unit, &listing, backend.platform)?;
    let blame = |index: usize, symbols: &Symbols, cause: String| {
        let name = symbols.module.display_name(symbols.functions[index].symbol);
        format!("in function `{}`: {cause}", name.escape_debug())
    };
    let indices = 0..symbols.functions.len();
    let graph =
        |index| Graph::new(index, &listing, &symbols).map_err(|it| blame(index, &symbols, it));
    let graphs = indices.clone().map(graph).collect::<Res<_>>()?;
    let program = Program { backend, options, listing, symbols, graphs };
    let function =
        |index| build::function(&program, index).map_err(|it| blame(index, &program.symbols, it));
    let functions = indices.map(function).collect::<Res<_>>()?;
    Ok((program.symbols.module, functions))
}
