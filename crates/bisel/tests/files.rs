//! File tests: each `files/NAME.ll` or `NAME.mlir` is compiled to assembly, with the flags in its comment
//! `flags:`. The output, or the error, must be that in `NAME.out`. `BISEL_BLESS=1` rewrites those files.

mod support;

use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let inputs = support::files_in("files").into_iter().filter(|path| {
        path.extension().is_some_and(|extension| extension == "ll" || extension == "mlir")
    });
    let trials = inputs.map(|path| {
        Trial::test(path.file_stem().unwrap().display().to_string(), move || check(&path))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn check(path: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(path)?;
    let mut actual = String::new();
    for flags in
        text.lines().filter_map(|line| line.trim_start_matches([';', '/']).strip_prefix(" flags: "))
    {
        let mut command = support::bisel();
        command.current_dir(path.parent().unwrap()).arg(path.file_name().unwrap());
        let output = command.args(["-filetype=asm", "-o", "-"]).args(flags.split(' ')).output()?;
        actual += &format!("== {flags}: {}\n", output.status);
        // The unwind tests cover call frame directives, which would crowd out the code here.
        let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
        actual.extend(printed.split_inclusive('\n').filter(|line| !line.starts_with("\t.cfi_")));
    }
    if actual.is_empty() {
        return Err("the file has no `; flags:` line".into());
    }
    let expected = path.with_extension("out");
    if std::env::var_os("BISEL_BLESS").is_some() {
        return Ok(fs::write(expected, actual)?);
    }
    if fs::read_to_string(&expected).ok().as_ref() != Some(&actual) {
        return Err(format!(
            "this is not {}; if it is right, set BISEL_BLESS=1:\n{actual}",
            expected.display()
        )
        .into());
    }
    Ok(())
}
