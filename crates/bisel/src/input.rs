//! The module to compile, from any reader: LLVM's, that of our own text, or that of MLIR's graphs.

use std::borrow::Cow;
use std::ops::Range;

use bisel_ir::{Function, Module, Symbol, Value};
use bisel_target::RelocationModel;
use bisel_text::Settings;

use crate::target::{BACKENDS, Target};
use crate::{Error, OptLevel, Options};

pub enum Bodies<'a> {
    Llvm(Box<bisel_llvm::Bodies<'a>>),
    /// With the last pass that it says has run.
    Text(Box<bisel_text::Bodies<'a>>, Option<String>),
    /// Each with the operation that it comes from.
    Graph(Vec<(Function, bisel_graph::Span)>),
}

pub fn from_reader(error: bisel_llvm::Error, input: &[u8]) -> Error {
    Error::new(error.message).in_function(error.function).at(input, error.span)
}

pub fn from_text(error: bisel_text::Error, input: &[u8]) -> Error {
    let located = Error::new(error.message).at(input, Some(error.span.range()));
    error
        .related
        .into_iter()
        .fold(located, |error, (span, what)| error.noting(what, input, span.range()))
}

/// Also gives the options, with what a text has recorded where they say nothing.
pub fn read<'a, 'o>(
    input: &'a [u8],
    options: &'o Options,
) -> Result<(Module, Bodies<'a>, Cow<'o, Options>), Error> {
    if crate::graphs::is_graph(input) {
        let (module, functions) = crate::graphs::read(input, options)?;
        // Tiles are planned for the optimising tier's allocator.
        let options = Options { opt_level: OptLevel::Speed, ..options.clone() };
        return Ok((module, Bodies::Graph(functions), Cow::Owned(options)));
    } else if !bisel_text::is_text(input) {
        let (module, bodies) = bisel_llvm::read_for(input, options.triple.as_deref())
            .map_err(|error| from_reader(error, input))?;
        return Ok((module, Bodies::Llvm(Box::new(bodies)), Cow::Borrowed(options)));
    }
    let (mut module, settings, bodies) =
        bisel_text::read(input, BACKENDS).map_err(|error| from_text(error, input))?;
    let Settings { after, triple, cpu, features, abi, is_executable, for_size } = settings;
    (module.triple, module.abi, module.pie) = (triple, abi, is_executable);
    let mut options = options.clone();
    options.cpu = options.cpu.or(cpu);
    let lists = [features, options.features.filter(|list| !list.is_empty())];
    options.features =
        lists.into_iter().flatten().reduce(|first, second| format!("{first},{second}"));
    // Only the tier that writes such text reads it.
    if options.opt_level != OptLevel::Size {
        options.opt_level = if for_size { OptLevel::Size } else { OptLevel::Speed };
    }
    Ok((module, Bodies::Text(Box::new(bodies), after), Cow::Owned(options)))
}

/// What a text must record for [`read`] to come to the same target.
pub fn settings(
    module: &Module,
    target: &Target,
    options: &Options,
    after: Option<&str>,
) -> Settings {
    let triple =
        options.triple.clone().or(module.triple.clone()).filter(|triple| !triple.is_empty());
    Settings {
        after: after.map(String::from),
        cpu: options.cpu.clone().or(triple.is_none().then(|| "native".into())),
        triple: triple.or(Some(target.architecture.names[0].into())),
        features: options.features.clone().filter(|list| !list.is_empty()),
        abi: options.abi.clone().or(module.abi.clone()),
        is_executable: target.relocation_model == RelocationModel::Executable,
        for_size: options.opt_level == OptLevel::Size,
    }
}

impl Bodies<'_> {
    pub fn len(&self) -> usize {
        match self {
            Bodies::Llvm(bodies) => bodies.len(),
            Bodies::Text(bodies, _) => bodies.len(),
            Bodies::Graph(functions) => functions.len(),
        }
    }

    pub fn symbol(&self, index: usize) -> Symbol {
        match self {
            Bodies::Llvm(bodies) => bodies.symbol(index),
            Bodies::Text(bodies, _) => bodies.symbol(index),
            Bodies::Graph(functions) => functions[index].0.symbol,
        }
    }

    /// Roughly how many instructions the body has.
    pub fn weight(&self, index: usize) -> usize {
        match self {
            Bodies::Llvm(bodies) => bodies.weight(index),
            Bodies::Text(bodies, _) => bodies.weight(index),
            Bodies::Graph(functions) => functions[index].0.insts().len(),
        }
    }

    /// Where the instruction is, or else its function.
    pub fn locate(&self, module: &Module, index: usize, at: Option<Value>) -> Option<Range<usize>> {
        match self {
            Bodies::Llvm(bodies) => bodies.locate(module, index, at),
            Bodies::Text(bodies, _) => Some(bodies.span(index).range()),
            Bodies::Graph(functions) => Some(functions[index].1.range()),
        }
    }

    pub fn after(&self) -> Option<&str> {
        if let Bodies::Text(_, after) = self { after.as_deref() } else { None }
    }
}
