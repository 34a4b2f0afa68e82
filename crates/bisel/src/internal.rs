//! What the project's own command and checkers need. It is no part of the stable interface.

use bisel_ir::{Program, Symbol, SymbolKind};
use bisel_opt::{Optimizer, Settings, Stop};
use bisel_target::Linking;

pub use crate::guard::{INTERNAL_ERROR, is_guarded};
use crate::input::from_reader;
pub use crate::passes::{Control, Point, Report};
use crate::target::Target;
pub use crate::target::{BACKENDS, backend_for};
use crate::worker::{Compiled, Worker};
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

/// Reads all of a module, which checks it.
pub fn verify(input: &[u8]) -> Result<(), Error> {
    if !bisel_text::is_text(input) {
        return read_program(input).map(drop);
    }
    let mut options = Options::default();
    options.control.run_passes.push(crate::passes::NO_PASS.into());
    crate::compile(input, &options, &mut std::io::sink()).map(drop)
}

/// The functions that were left out, and why.
pub type Refused = Vec<(Symbol, String)>;

/// Compiles as many of the functions as it can, on this thread.
pub fn compile_program(program: &Program, options: &Options) -> Result<(Vec<u8>, Refused), Error> {
    let (module, target) = (&program.module, Target::choose(&program.module, options)?);
    let (platform, model) = (target.backend.platform, target.relocation_model);
    let direct: Vec<_> = module.symbols.iter().map(|data| model.is_direct(data)).collect();
    let linking = Linking { module, platform, model, direct: &direct };
    let (mut worker, mut compiled) = (Worker::new(target.backend, options), Compiled::default());
    let (mut rest, mut refused, mut output) = (module.clone(), Vec::new(), Vec::new());
    for (order, function) in program.functions.iter().enumerate() {
        let features = target.features(module.function_info(function.symbol).cpu)?;
        if let Err(refusal) = worker.compile(order, function, features, &linking, &mut compiled) {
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
    let (platform, model) = (target.backend.platform, target.relocation_model);
    let direct: Vec<_> = module.symbols.iter().map(|data| model.is_direct(data)).collect();
    let linking = Linking { module, platform, model, direct: &direct };
    let features = target.features(module.function_info(function.symbol).cpu)?;
    let settings =
        Settings { for_size: options.opt_level == OptLevel::Size, ..Settings::default() };
    let core = target.backend.description.core(features).name;
    match Optimizer::new(target.backend, settings).explain(function, features, &linking) {
        Ok(text) => Ok(format!("function @{name}, tuned for the {core} core\n{text}")),
        Err(Stop::Refused(refusal)) => Err(Error::new(refusal.message)),
        Err(Stop::Declined(why)) => {
            Err(Error::new(format!("`{name}` is left to the `-O0` tier: {why}")))
        }
    }
}
