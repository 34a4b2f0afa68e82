//! The serial end of the job: joins compiled functions, assembly and debug information into a file.

use std::io::Write;

use bisel_emit::{Features, Output, SectionOptions, Source, Unit, link, to_bytes, to_text};
use bisel_ir::Module;

use crate::target::Target;
use crate::timings::{Phase, Stopwatch};
use crate::worker::Compiled;
use crate::{Error, FileType, Options, Timings};

/// The unit that the module's own assembly makes, and its text for a listing.
pub type ModuleAssembly = (Unit, String);

pub fn assemble_module(module: &Module, target: &Target) -> Result<Option<ModuleAssembly>, Error> {
    // WebAssembly's writer refuses any that is not blank, and PTX's passes it on.
    let Some(backend) = target.backend.filter(|_| !module.asm.is_empty()) else { return Ok(None) };
    let (platform, text) = (backend.platform, &to_text(&module.asm));
    // It runs wherever the functions do, so it may use no more than all of them have.
    let named = (1..module.cpus.len() as u32).filter_map(|cpu| target.features(cpu).ok());
    let features = named.fold(target.features(0)?, |common, own| Features(common.0 & own.0));
    let source = Source::whole(text, features);
    let unit = (platform.syntax.assemble)(&source)
        .map_err(|cause| Error::new(format!("in module assembly: {cause}")))?;
    let listing = bisel_asm::inline::listing(text, platform, false, features);
    Ok(Some((unit, (platform.feature_directives)(features) + "\t.text\n" + &listing)))
}

pub fn write(
    mut module: Module,
    module_asm: Option<ModuleAssembly>,
    compiled: Vec<Compiled>,
    target: &Target,
    options: &Options,
    output: &mut dyn Write,
) -> Result<Timings, Error> {
    if target.is_ptx() {
        let watch = Stopwatch::start(options.time_passes);
        let routines = compiled.into_iter().flat_map(|it| it.ptx).collect();
        let text =
            bisel_nvptx::write(&module, routines, target.features(0)?).map_err(Error::new)?;
        return finish(output.write_all(text.as_bytes()), watch);
    }
    let Some(platform) = target.backend.map(|backend| backend.platform) else {
        return write_wasm(module, compiled, target, options, output);
    };
    let (batches, described): (Vec<_>, Vec<_>) =
        compiled.into_iter().map(|it| (it.batch, it.described)).unzip();
    let mut watch = Stopwatch::start(options.time_passes);
    let mut functions = Output::merge(&batches, target.features(0)?);
    let (described, is_listing) =
        (described.into_iter().flatten().collect(), options.file_type == FileType::Assembly);
    functions.debug = bisel_dwarf::write(&module, described, Some(platform), is_listing);
    watch.lap(Phase::Describe);
    let own = module_asm.iter().map(|(unit, _)| (None, unit));
    let mut units = own.chain(Output::inline_units(&batches)).peekable();
    if options.file_type == FileType::Object {
        functions.units = link(&mut module, units).map_err(Error::new)?;
    } else if units.peek().is_some() {
        // In a listing the assembly speaks for itself, so the module must stay as it is.
        functions.units = link(&mut module.clone(), units).map_err(Error::new)?;
        functions.module_listing.extend(module_asm.iter().flat_map(|(_, text)| to_bytes(text)));
    }
    let sections = SectionOptions {
        function_sections: options.function_sections,
        data_sections: options.data_sections,
    };
    let written = match options.file_type {
        FileType::Object => bisel_emit::elf::Object::new(&module, &functions, platform, sections)
            .map_err(Error::new)?
            .write_to(output),
        FileType::Assembly => output.write_all(
            &bisel_emit::asm::write(&module, &functions, platform, sections).map_err(Error::new)?,
        ),
    };
    finish(written, watch)
}

fn write_wasm(
    module: Module,
    compiled: Vec<Compiled>,
    target: &Target,
    options: &Options,
    output: &mut dyn Write,
) -> Result<Timings, Error> {
    let (batches, described): (Vec<_>, Vec<_>) =
        compiled.into_iter().map(|it| (it.wasm, it.described)).unzip();
    let (mut watch, is_listing) =
        (Stopwatch::start(options.time_passes), options.file_type == FileType::Assembly);
    let linked = bisel_wasm32::Linked::new(module, batches, target.features(0)?, is_listing)
        .map_err(Error::new)?;
    watch.lap(Phase::Write);
    let debug = bisel_dwarf::write(
        linked.module(),
        described.into_iter().flatten().collect(),
        None,
        is_listing,
    );
    watch.lap(Phase::Describe);
    let written = match options.file_type {
        FileType::Object => linked.write_object(debug, output),
        FileType::Assembly => output.write_all(linked.text(&debug).as_bytes()),
    };
    finish(written, watch)
}

fn finish(written: std::io::Result<()>, mut watch: Stopwatch) -> Result<Timings, Error> {
    written.map_err(|error| Error::new(format!("cannot write the output: {error}")))?;
    watch.lap(Phase::Write);
    Ok(watch.timings)
}
