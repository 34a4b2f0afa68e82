//! The flags that start, stop and show the passes of the optimising tier.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bisel::internal::{Control, Encoding, Point, Report};
use bisel_regalloc::Candidate;
use serde_json::json;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum MachineForm {
    /// Operations have results, whose types name the registers
    Ssa,
    /// Operations write to registers, which they take as operands
    Effect,
}

impl MachineForm {
    pub fn encoding(form: Option<MachineForm>) -> Encoding {
        if form == Some(MachineForm::Effect) { Encoding::Effect } else { Encoding::Ssa }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Passes (these imply -O2)", about = None, long_about = None)]
pub struct Passes {
    /// Write MLIR text as it is after this pass
    #[arg(long, value_name = "PASS", conflicts_with = "stop_before")]
    stop_after: Option<String>,
    /// Write MLIR text as it is before this pass
    #[arg(long, value_name = "PASS")]
    stop_before: Option<String>,
    /// Go on after this pass [default: where the text says that it stopped]
    #[arg(long, value_name = "PASS", conflicts_with = "start_before")]
    start_after: Option<String>,
    /// Go on with this pass
    #[arg(long, value_name = "PASS")]
    start_before: Option<String>,
    /// Run only these passes, or `none`, and write MLIR text
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    run_pass: Vec<String>,
    /// Print each function on standard error before these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    print_before: Vec<String>,
    /// Print each function on standard error after these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Print each function before every pass
    #[arg(long)]
    print_before_all: bool,
    /// Print each function after every pass
    #[arg(long)]
    print_after_all: bool,
    /// Say on standard error what these passes do
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    debug_only: Vec<String>,
    /// Print and debug only these functions
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    filter_print_funcs: Vec<String>,
    /// Write MLIR's generic form, which mlir-opt can read
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Write machine functions in this form; with no place to stop, only convert them
    #[arg(long, value_name = "FORM")]
    machine_form: Option<MachineForm>,
    /// Refuse a function that needs a spill, and show what is live there
    #[arg(long)]
    no_spill: bool,
    /// Write the register allocator's evictions to a file, as JSON lines
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    regalloc_log: Option<PathBuf>,
}

impl Passes {
    pub fn control(&self) -> Control {
        let point = |before: &Option<String>, after: &Option<String>| {
            before.clone().map(Point::Before).or(after.clone().map(Point::After))
        };
        let mut control = Control::default();
        control.start = point(&self.start_before, &self.start_after);
        control.stop = point(&self.stop_before, &self.stop_after);
        control.run_passes.clone_from(&self.run_pass);
        control.print_before.clone_from(&self.print_before);
        control.print_after.clone_from(&self.print_after);
        (control.print_before_all, control.print_after_all) =
            (self.print_before_all, self.print_after_all);
        control.debug_only.clone_from(&self.debug_only);
        control.functions.clone_from(&self.filter_print_funcs);
        control.in_generic_form = self.mlir_print_op_generic;
        control.encoding = MachineForm::encoding(self.machine_form);
        if self.machine_form.is_some() && !control.stops() {
            control.run_passes.push("none".into());
        }
        control.forbids_spills = self.no_spill;
        control.records_decisions = self.regalloc_log.is_some();
        control
    }

    pub fn decision_log(&self) -> Option<&Path> {
        self.regalloc_log.as_deref()
    }
}

/// One line for each decision.
pub fn write_decisions(reports: &[Report], out: &mut dyn Write) -> io::Result<()> {
    let candidate = |candidate: &Candidate| {
        let features = Candidate::FEATURES.into_iter().zip(candidate.features);
        let features: serde_json::Map<_, _> =
            features.map(|(name, it)| (name.into(), it.into())).collect();
        json!({ "register": candidate.register, "features": features })
    };
    let mut out = io::BufWriter::new(out);
    for report in reports {
        for decision in &report.decisions {
            let candidates: Vec<_> = decision.candidates.iter().map(candidate).collect();
            let line = json!({ "function": report.function, "chosen": decision.chosen, "candidates": candidates });
            writeln!(out, "{line}")?;
        }
    }
    out.flush()
}
