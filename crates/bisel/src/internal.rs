//! What the project's own command and checkers need. It is no part of the stable interface.

use bisel_ir::{Program, Symbol, SymbolKind};
use bisel_opt::{Optimizer, Settings, Stop};
use bisel_target::Linking;
pub use bisel_text::Encoding;

pub use crate::graphs::gpu::{Offloaded, api_of};
#[cfg(all(feature = "command", target_os = "linux"))]
pub use crate::graphs::run::{Array, Graph};
pub use crate::graphs::{explain as explain_graph, header, is_graph};
pub use crate::guard::{INTERNAL_ERROR, is_guarded};
use crate::input::from_reader;
pub use crate::passes::{Control, Point, Report};
use crate::target::Target;
pub use crate::target::{ARCHITECTURES, BACKENDS, architecture_for, backend_for};
use crate::worker::{Compiled, Setting, Worker};
use crate::{Error, OptLevel, Options};

pub fn read_program(input: &[u8]) -> Result<Program, Error> {
    bisel_llvm::read_program(input).map_err(|error| from_reader(error, input))
}

pub fn control(options: &Options) -> &Control {
    &options.control
}

pub fn set_control(options: &mut Options, control: Control) -> Result<(), Error> {
    control.check().map(|()| options.control = control)
}

pub fn set_choices(options: &mut Options, candidate: usize, weighs_offloading: bool) {
    (options.control.candidate, options.control.weighs_offloading) = (candidate, weighs_offloading);
}

/// Reads all of a module, which checks it.
pub fn verify(input: &[u8]) -> Result<(), Error> {
    if is_graph(input) {
        return crate::compile(input, &Options::default(), &mut std::io::sink()).map(drop);
    } else if !bisel_text::is_text(input) {
        return read_program(input).map(drop);
    }
    let mut options = Options::default();
    options.control.run_passes.push(crate::passes::NO_PASS.into());
    crate::compile(input, &options, &mut std::io::sink()).map(drop)
}

/// The architecture whose assembler takes the text, the host's if several do. If none does, the one
/// with the most mnemonics in it.
#[cfg(feature = "command")]
pub fn target_of_assembly(input: &[u8]) -> &'static str {
    let text = bisel_emit::to_text(input);
    let merit = |backend: &&&bisel_target::Backend| {
        let (platform, index) = (backend.platform, bisel_asm::FormIndex::new());
        let is_taken =
            (platform.syntax.assemble)(&bisel_emit::Source::whole(&text, Default::default()))
                .is_ok();
        let words = text.lines().filter_map(|line| line.split_whitespace().next());
        let known =
            words.filter(|word| !is_taken && !index.get(platform.forms, word).is_empty()).count();
        (is_taken, known, backend.architecture.names.contains(&std::env::consts::ARCH))
    };
    BACKENDS
        .iter()
        .max_by_key(merit)
        .map_or(std::env::consts::ARCH, |backend| backend.architecture.names[0])
}

/// Raises assembly into the text of machine SSA. `results` names registers. Of the options' control,
/// only how it wants text written counts.
#[cfg(feature = "command")]
pub fn lift(
    input: &[u8],
    options: &Options,
    frees_registers: bool,
    results: Option<&[String]>,
) -> Result<String, Error> {
    let target = Target::for_new_module(options)?;
    let (blank, backend) =
        (bisel_ir::Module::new(target.architecture.pointer), target.registers("lifting")?);
    let register = |name: &String| {
        let found = backend.platform.dialect.register_named(name);
        found.ok_or_else(|| Error::new(format!("there is no register `{name}`")))
    };
    let results = results
        .map(|names| names.iter().filter(|it| *it != "none").map(register).collect())
        .transpose()?;
    let wanted = bisel_lift::Options { features: target.features(0)?, frees_registers, results };
    let lifted = crate::guard::guard("lifting", || bisel_lift::lift(input, backend, &wanted));
    let (module, functions) = lifted.map_err(Error::new)?.map_err(Error::new)?;
    let Control { in_generic_form, encoding, .. } = options.control;
    let writer = bisel_text::Writer::new(&module, backend, in_generic_form, encoding);
    let functions: Vec<_> = functions.iter().map(|function| writer.machine(function)).collect();
    Ok(writer.module(
        &crate::input::settings(&blank, &target, options, None),
        functions.iter().map(String::as_str),
    ))
}

/// The functions that were left out, and why.
pub type Refused = Vec<(Symbol, String)>;

/// Compiles as many of the functions as it can, on this thread.
pub fn compile_program(program: &Program, options: &Options) -> Result<(Vec<u8>, Refused), Error> {
    let (module, target) = (&program.module, Target::choose(&program.module, options)?);
    let model = target.relocation_model;
    let direct: Vec<_> = module.symbols.iter().map(|data| model.is_direct(data)).collect();
    let (mut worker, mut compiled) = (Worker::new(&target, options), Compiled::default());
    let (mut rest, mut refused, mut output) = (module.clone(), Vec::new(), Vec::new());
    for (order, function) in program.functions.iter().enumerate() {
        let features = target.features(module.function_info(function.symbol).cpu)?;
        let setting = Setting { order, features, module, model, direct: &direct };
        if let Err(refusal) = worker.compile(setting, None, function, &mut compiled) {
            rest.symbols[function.symbol.index()].kind = SymbolKind::Declared { function: true };
            refused.push((function.symbol, refusal.message));
        }
    }
    crate::write::write(rest, None, vec![compiled], &target, options, &mut output)?;
    Ok((output, refused))
}

/// Tells how the optimising tier selects the instructions of one function.
pub fn explain(program: &Program, name: &str, options: &Options) -> Result<String, Error> {
    let (module, symbol) = (&program.module, program.find(name.as_bytes()));
    let Some(function) = program.functions.iter().find(|it| Some(it.symbol) == symbol) else {
        return Err(Error::new(format!("it defines no function `{}`", name.escape_debug())));
    };
    let target = Target::choose(module, options)?;
    let backend = target.registers("explaining selection")?;
    let (platform, model) = (backend.platform, target.relocation_model);
    let direct: Vec<_> = module.symbols.iter().map(|data| model.is_direct(data)).collect();
    let linking = Linking { module, platform, model, direct: &direct };
    let features = target.features(module.function_info(function.symbol).cpu)?;
    let settings =
        Settings { for_size: options.opt_level == OptLevel::Size, ..Settings::default() };
    let core = target.architecture.description.core(features).name;
    match Optimizer::new(backend, settings).explain(function, features, &linking) {
        Ok(text) => Ok(format!("function @{name}, tuned for the {core} core\n{text}")),
        Err(Stop::Refused(refusal)) => Err(Error::new(refusal.message)),
        Err(Stop::Declined(why)) => {
            Err(Error::new(format!("`{name}` is left to the `-O0` tier: {why}")))
        }
    }
}
