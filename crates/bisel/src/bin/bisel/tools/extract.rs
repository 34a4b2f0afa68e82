//! `bisel extract`: some of a module's functions, as a module of their own.

use std::path::PathBuf;

use bisel_ir::SymbolKind;

/// Write some of a module's functions, with the data that they use, as LLVM text
#[derive(clap::Parser)]
#[command(name = "extract")]
pub struct Extract {
    /// Bitcode or text
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// A function to keep; may be repeated
    #[arg(long = "func", value_name = "NAME", required = true)]
    names: Vec<String>,
    /// Also keep the functions that they lead to
    #[arg(long)]
    recursive: bool,
    /// The output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

pub fn run(arguments: Extract) -> Result<(), String> {
    let program = super::read(&arguments.input)?;
    let find = |name: &String| match program
        .find(name.as_bytes())
        .map(|it| (it, &program.module.symbol(it).kind))
    {
        Some((symbol, SymbolKind::Function(_))) => Ok(symbol),
        _ => Err(format!(
            "{}: error: it defines no function `{}`",
            arguments.input.display(),
            name.escape_debug()
        )),
    };
    let wanted = arguments.names.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    let text = bisel_llvm::write(&bisel_tools::extract(program, &wanted, arguments.recursive));
    super::save(&arguments.output, Some(&arguments.input), &text)
}
