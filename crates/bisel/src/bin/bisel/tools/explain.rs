//! `bisel explain`: why the optimising tier selects the instructions that it does.

use std::path::{Path, PathBuf};

use bisel::{OptLevel, Options};

use crate::llc::describe;

/// Show the rules that win and lose at each instruction of a function, and their costs
#[derive(clap::Parser)]
#[command(name = "explain")]
pub struct Explain {
    /// Bitcode or text
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// The function
    #[arg(long = "func", value_name = "NAME")]
    name: String,
    /// The optimisation level: 1, 2, 3, s or z
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2")]
    level: OptLevel,
    /// The target [default: the module's, else the host]
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// The processor, if the function names none
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// Features to add or remove, such as +popcnt,-bmi
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
}

pub fn run(arguments: Explain) -> Result<(), String> {
    if arguments.level == OptLevel::None {
        return Err(
            "error: `-O0` takes the first rule that matches, so there is nothing to explain".into(),
        );
    }
    let (program, mut options) = (super::read(&arguments.input)?, Options::default());
    (options.opt_level, options.triple, options.cpu) =
        (arguments.level, arguments.mtriple, arguments.mcpu);
    options.features = Some(arguments.mattr.join(","));
    let text = bisel::internal::explain(&program, &arguments.name, &options);
    let text = text.map_err(|error| describe(&arguments.input.display().to_string(), &error))?;
    super::save(Path::new("-"), None, &text)
}
