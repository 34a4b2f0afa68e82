//! The plain command, which stands in for `llc` and never falls back on it.

use std::io::{self, Write};
use std::sync::Mutex;

use bisel::internal::Offloaded;

use crate::arguments::{Arguments, help_or_error};
use crate::files::{Input, Output};
use crate::graphs::plan;
use crate::passes::write_decisions;

pub fn run() -> Result<(), String> {
    match Arguments::from_environment() {
        Ok(arguments) => compile(&arguments),
        Err(error) => help_or_error(error),
    }
}

/// Where the latest panic was.
static PANIC_PLACE: Mutex<String> = Mutex::new(String::new());

/// The library reports its own panics as errors, which lack only the place. Any other, or one for which
/// a backtrace is wanted, is printed as usual.
pub fn note_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map_or(String::new(), |place| format!(" (at {place})"));
        PANIC_PLACE.lock().into_iter().for_each(|mut latest| latest.clone_from(&place));
        if !bisel::internal::is_guarded()
            || std::env::var_os("RUST_BACKTRACE").is_some_and(|it| it != "0")
        {
            print(panic);
        }
    }));
}

pub fn take_panic_place() -> String {
    PANIC_PLACE.lock().map(|mut place| std::mem::take(&mut *place)).unwrap_or_default()
}

/// The message for a fault in the named input.
pub fn describe(name: &str, error: &bisel::Error) -> String {
    let place = take_panic_place();
    match error.excerpt() {
        Some(excerpt) => {
            let note = |(what, at): (&str, &bisel::Excerpt)| {
                format!("\n{name}:{}:{}: note: {what}\n{at}", at.line, at.column)
            };
            let notes: String = error.notes().map(note).collect();
            format!(
                "{name}:{}:{}: error: {error}{place}\n{excerpt}{notes}",
                excerpt.line, excerpt.column
            )
        }
        None => format!("{name}: error: {error}{place}"),
    }
}

fn compile(arguments: &Arguments) -> Result<(), String> {
    let (options, input_path) = (arguments.options()?, arguments.input());
    let name = input_path.map_or("<stdin>".into(), |path| path.display().to_string());
    let input = Input::open(input_path)
        .map_err(|error| format!("{name}: error: cannot read it: {error}"))?;
    let output_path = arguments.output(&input);
    let cannot_write = |error: io::Error| {
        let name =
            output_path.as_ref().map_or("<stdout>".into(), |path| path.display().to_string());
        format!("{name}: error: cannot write it: {error}")
    };
    let control = bisel::internal::control(&options);
    let is_ptx = options
        .triple
        .as_ref()
        .map_or_else(|| bisel_llvm::is_for_gpu(&input), |it| it.starts_with("nvptx"));
    let is_binary = options.file_type == bisel::FileType::Object && !control.stops() && !is_ptx;
    let mut output =
        Output::create(output_path.as_deref(), input_path, is_binary).map_err(cannot_write)?;
    let save = |path: &std::path::Path, write: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        if Some(path) == output_path.as_deref() {
            return Err(format!("{}: error: two outputs would go to it", path.display()));
        }
        let written =
            Output::create(Some(path).filter(|it| it.as_os_str() != "-"), input_path, false)
                .and_then(|mut file| write(file.writer()).and_then(|()| file.commit()));
        written.map_err(|error| format!("{}: error: cannot write it: {error}", path.display()))
    };
    match bisel::internal::api_of(&input, &options).map_err(|error| describe(&name, &error))? {
        Some(_) if arguments.emit_header.is_some() => {
            return Err(
                "error: code for a GPU has no C header; its launch plan says how to run it".into(),
            );
        }
        Some(api) => {
            let compiled =
                Offloaded::read(&input, api, &options).map_err(|error| describe(&name, &error))?;
            let beside = output_path
                .as_ref()
                .filter(|_| matches!(output, Output::Replacement(..)))
                .map(|it| it.with_extension("plan.json"));
            if let Some(path) = arguments.emit_plan.as_ref().or(beside.as_ref()) {
                save(path, &|file| file.write_all(plan::to_json(&compiled).as_bytes()))?;
            }
            return output
                .writer()
                .write_all(&compiled.code)
                .and_then(|()| output.commit())
                .map_err(cannot_write);
        }
        None if arguments.emit_plan.is_some() => {
            return Err("error: only a graph for a GPU has a launch plan".into());
        }
        None => {}
    }
    let (outcome, reports) =
        (bisel::compile(&input, &options, output.writer()), control.log.take());
    // What the passes have printed is of most use when one of them has failed.
    let printed = reports.iter().try_for_each(|it| io::stderr().write_all(it.text.as_bytes()));
    let timings = outcome.map_err(|error| describe(&name, &error))?;
    printed.map_err(|error| format!("error: {error}"))?;
    if let Some(path) = arguments.passes.decision_log() {
        save(path, &|log| write_decisions(&reports, log))?;
    }
    if let Some(path) = &arguments.emit_header {
        let header = bisel::internal::header(&input).map_err(|error| describe(&name, &error))?;
        save(path, &|file| file.write_all(header.as_bytes()))?;
    }
    output.commit().map_err(cannot_write)?;
    if options.time_passes {
        write!(io::stderr(), "{timings}").map_err(|error| format!("error: {error}"))?;
    }
    Ok(())
}
