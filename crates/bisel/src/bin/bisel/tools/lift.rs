//! `bisel lift`: raises assembly into machine SSA.

use std::path::PathBuf;

use bisel::Options;
use bisel::internal::{Control, lift, set_control};

use crate::files::Input;
use crate::llc::describe;
use crate::passes::MachineForm;

/// Raise assembly into machine SSA
#[derive(clap::Parser)]
#[command(name = "lift")]
pub struct Lift {
    /// The assembly; `-` is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// The output; `-` is standard output
    #[arg(short, value_name = "FILE", default_value = "-", allow_hyphen_values = true)]
    output: PathBuf,
    /// The target [default: the one whose assembly it is]
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// Pin only the registers that the calling convention or an instruction fixes
    #[arg(long)]
    free_registers: bool,
    /// The registers in which the functions return values, or `none` [default: all that they could]
    #[arg(long, value_name = "REGISTERS", value_delimiter = ',')]
    results: Option<Vec<String>>,
    /// Write the functions in this form [default: ssa]
    #[arg(long, value_name = "FORM")]
    machine_form: Option<MachineForm>,
    /// Write MLIR's generic form, which mlir-opt can read
    #[arg(long)]
    mlir_print_op_generic: bool,
}

pub fn run(arguments: Lift) -> Result<(), String> {
    let path = Some(arguments.input.as_path()).filter(|path| path.as_os_str() != "-");
    let name = path.map_or("<stdin>".into(), |path| path.display().to_string());
    let input =
        Input::open(path).map_err(|error| format!("{name}: error: cannot read it: {error}"))?;
    let (mut options, mut control) = (Options::default(), Control::default());
    control.encoding = MachineForm::encoding(arguments.machine_form);
    control.in_generic_form = arguments.mlir_print_op_generic;
    options.triple =
        arguments.mtriple.or_else(|| Some(bisel::internal::target_of_assembly(&input).into()));
    let lifted = set_control(&mut options, control).and_then(|()| {
        lift(&input, &options, arguments.free_registers, arguments.results.as_deref())
    });
    super::save(&arguments.output, path, &lifted.map_err(|error| describe(&name, &error))?)
}
