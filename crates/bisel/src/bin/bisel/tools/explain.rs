//! `bisel explain`: why the optimising tier selects the instructions that it does, or a graph its tiles.

use std::path::{Path, PathBuf};

use bisel::{OptLevel, Options};

use crate::graphs::Graphs;
use crate::llc::describe;

/// Show the rules that win and lose at each instruction of a function, and their costs; or the
/// candidates for each kernel of an MLIR graph
#[derive(clap::Parser)]
#[command(name = "explain")]
pub struct Explain {
    /// Bitcode, LLVM text or an MLIR graph
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// The function; for a graph, all by default
    #[arg(long = "func", value_name = "NAME")]
    name: Option<String>,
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
    #[command(flatten)]
    graphs: Graphs,
}

pub fn run(arguments: Explain) -> Result<(), String> {
    if arguments.level == OptLevel::None {
        return Err(
            "error: `-O0` takes the first rule that matches, so there is nothing to explain".into(),
        );
    }
    let (input, mut options) = (super::open(&arguments.input)?, Options::default());
    (options.opt_level, options.triple, options.cpu) =
        (arguments.level, arguments.mtriple, arguments.mcpu);
    options.features = Some(arguments.mattr.join(","));
    arguments.graphs.apply(&mut options)?;
    let text = match arguments.name.as_deref() {
        name if bisel::internal::is_graph(&input) => {
            bisel::internal::explain_graph(&input, name, &options)
        }
        Some(name) => bisel::internal::read_program(&input)
            .and_then(|program| bisel::internal::explain(&program, name, &options)),
        None => return Err("error: name the function to explain, with `--func NAME`".into()),
    };
    let text = text.map_err(|error| describe(&arguments.input.display().to_string(), &error))?;
    super::save(Path::new("-"), None, &text)
}
