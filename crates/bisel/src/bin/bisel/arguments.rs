//! The command line, in `llc`'s spellings: one dash or two, and `=` or a space before a value.

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use bisel::{FileType, OptLevel, Options, RelocationModel};
use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, ValueEnum};
use clap_complete::Shell;

use crate::graphs::Graphs;
use crate::passes::Passes;
use crate::tools::{
    bisect::Bisect, explain::Explain, extract::Extract, fuzz::Fuzz, lift::Lift, reduce::Reduce,
    verify::Verify,
};

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Obj,
    Asm,
}

#[derive(Clone, Copy, ValueEnum)]
enum Model {
    Static,
    Pic,
    DynamicNoPic,
}

/// Lets a flag without a value also be written `-flag=true` or `-flag=0`.
fn switch(arg: clap::Arg) -> clap::Arg {
    if !matches!(arg.get_action(), ArgAction::SetTrue) {
        return arg;
    }
    let arg = arg.action(ArgAction::Set).num_args(0..=1).require_equals(true).value_name("BOOL");
    arg.default_value("false")
        .default_missing_value("true")
        .value_parser(BoolishValueParser::new())
        .hide_default_value(true)
        .hide_possible_values(true)
}

/// Compiles LLVM IR or MLIR to machine code. Long options take one dash or two.
#[derive(Parser)]
#[command(name = "bisel", version, args_override_self = true)]
#[command(mut_args(switch))]
pub struct Arguments {
    /// Bitcode, LLVM text or MLIR text; `-` is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The output; `-` is standard output [default: the input's name, ending in .o or .s]
    #[arg(short, long = "o", value_name = "FILE", allow_hyphen_values = true)]
    output: Option<PathBuf>,
    /// The optimisation level: 0 for the fast tier; 1, 2, 3, s or z for the optimising one [default: 0]
    #[arg(short = 'O', long = "O", value_name = "LEVEL")]
    level: Option<OptLevel>,
    /// What to write [default: asm if the output ends in .s, else obj]
    #[arg(long, value_name = "TYPE")]
    filetype: Option<Kind>,
    /// The target [default: the module's, else the host]
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// The processor for functions that name none, or `native`
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// Features to add or remove, such as +popcnt,-bmi
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The variant of the calling convention [default: the module's]
    #[arg(long, value_name = "ABI")]
    target_abi: Option<String>,
    /// Whether the object may go into a shared library [default: as the module says, else pic]
    #[arg(long, value_name = "MODEL")]
    relocation_model: Option<Model>,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// The most threads to use [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print the time of each phase on standard error
    #[arg(long)]
    time_passes: bool,
    /// When optimising, check each function after every pass
    #[arg(long)]
    verify_machineinstrs: bool,
    /// Write the C header for an MLIR graph, and give every public function a wrapper for it
    #[arg(long, value_name = "FILE")]
    pub emit_header: Option<PathBuf>,
    /// Where the launch plan of a graph for a GPU goes [default: beside the output, ending in .plan.json]
    #[arg(long, value_name = "FILE")]
    pub emit_plan: Option<PathBuf>,
    #[command(flatten)]
    graphs: Graphs,
    #[command(flatten)]
    pub passes: Passes,
}

impl Arguments {
    pub fn from_environment() -> Result<Arguments, clap::Error> {
        let matches = with_commands().try_get_matches_from(with_two_dashes(std::env::args_os()))?;
        Arguments::from_arg_matches(&matches)
    }

    pub fn from_words(words: &[OsString]) -> Result<Arguments, clap::Error> {
        Arguments::try_parse_from(with_two_dashes(
            ["bisel".into()].into_iter().chain(words.iter().cloned()),
        ))
    }

    /// `None` is standard input.
    pub fn input(&self) -> Option<&Path> {
        Some(self.input.as_path()).filter(|path| path.as_os_str() != "-")
    }

    /// `None` is standard output.
    pub fn output(&self, contents: &[u8]) -> Option<PathBuf> {
        let Some(given) = &self.output else {
            let (input, old) = (self.input()?, self.input()?.extension().unwrap_or_default());
            let triple = self.options().ok().and_then(|it| it.triple).unwrap_or_default();
            let is_for = |architecture| triple.starts_with(architecture);
            let extension = match (self.passes.control().stops(), self.file_type()) {
                (true, _) if old == "mlir" => "out.mlir",
                (true, _) => "mlir",
                _ if is_for("spirv") => "spv",
                _ if is_for("nvptx") => "ptx",
                _ if triple.is_empty() && bisel_llvm::is_for_gpu(contents) => "ptx",
                (_, FileType::Object) => "o",
                _ => "s",
            };
            let is_ir = old == "ll" || old == "bc" || old == "mlir";
            let mut name =
                if is_ir { input.with_extension("") } else { input.into() }.into_os_string();
            name.extend([".".as_ref(), extension.as_ref()] as [&std::ffi::OsStr; 2]);
            return Some(name.into());
        };
        Some(given.clone()).filter(|path| path.as_os_str() != "-")
    }

    fn file_type(&self) -> FileType {
        let extension = self.output.as_ref().and_then(|path| path.extension());
        match self.filetype {
            Some(Kind::Asm) => FileType::Assembly,
            None if extension.is_some_and(|extension| extension.eq_ignore_ascii_case("s")) => {
                FileType::Assembly
            }
            _ => FileType::Object,
        }
    }

    pub fn options(&self) -> Result<Options, String> {
        let mut options = Options::default();
        let control = self.passes.control();
        options.opt_level = match (self.level, control.needs_passes() || control.records_decisions)
        {
            (Some(OptLevel::None), true) => {
                return Err("error: `-O0` has no passes to stop at or to show".into());
            }
            (None, true) => OptLevel::Speed,
            (level, _) => level.unwrap_or_default(),
        };
        bisel::internal::set_control(&mut options, control)
            .map_err(|error| format!("error: {error}"))?;
        options.verify_machine_code = self.verify_machineinstrs;
        options.triple.clone_from(&self.mtriple);
        options.cpu = self.mcpu.clone().filter(|cpu| !cpu.is_empty());
        options.features = Some(self.mattr.join(","));
        options.abi = self.target_abi.clone().filter(|abi| !abi.is_empty());
        options.relocation_model = self.relocation_model.map(|model| match model {
            Model::Pic => RelocationModel::Pic,
            Model::Static | Model::DynamicNoPic => RelocationModel::Static,
        });
        options.file_type = self.file_type();
        options.function_sections = self.function_sections;
        options.data_sections = self.data_sections;
        options.jobs = self.jobs;
        options.time_passes = self.time_passes;
        options.c_interface = self.emit_header.is_some();
        self.graphs.apply(&mut options)?;
        Ok(options)
    }
}

/// Compile a module into memory and run its `main`, or call a function of an MLIR graph
#[derive(Parser)]
#[command(name = "run")]
pub struct Run {
    /// The optimisation level: 0, 1, 2, 3, s or z
    #[arg(short = 'O', value_name = "LEVEL", default_value = "0")]
    pub level: OptLevel,
    /// Also load an object, IR or a shared library; may be repeated
    #[arg(long, value_name = "FILE")]
    pub load: Vec<PathBuf>,
    /// Compile nothing: interpret it, and report undefined behaviour
    #[arg(long, conflicts_with_all = ["level", "load", "perf_map"])]
    pub interpret: bool,
    /// List the functions in /tmp/perf-PID.map, for perf
    #[arg(long)]
    pub perf_map: bool,
    /// Bitcode, text or an object, and then the program's arguments
    #[arg(required = true, trailing_var_arg = true, value_names = ["FILE", "ARGS"], num_args = 1..)]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    pub words: Vec<OsString>,
    #[cfg(target_os = "linux")]
    #[command(flatten)]
    pub for_graph: crate::graphs::run::Flags,
}

/// Runs the subcommand that `main` has seen.
pub fn subcommand<T: FromArgMatches>(run: fn(T) -> Result<(), String>) -> Result<(), String> {
    let own = |matches: clap::ArgMatches| {
        T::from_arg_matches(matches.subcommand().expect("it is the first word").1)
    };
    // As in `llc`'s flags, which name the target and the form of text, one dash will do.
    let is_like_llc =
        std::env::args_os().nth(1).is_some_and(|name| name == "lift" || name == "explain");
    let widen = |word: OsString| match word.to_str() {
        Some(text) if is_like_llc && text.starts_with("-m") => format!("-{text}").into(),
        _ => word,
    };
    with_commands()
        .try_get_matches_from(std::env::args_os().map(widen))
        .and_then(own)
        .map_or_else(help_or_error, run)
}

/// clap hands over the help as an error.
pub fn help_or_error(error: clap::Error) -> Result<(), String> {
    if error.use_stderr() {
        return Err(error.to_string());
    }
    error.print().map_err(|error| format!("error: {error}"))
}

const AFTER_HELP: &str = "\
Examples:
  bisel -O2 sqlite3.bc -o sqlite3.o
  bisel -O2 -mcpu=native model.mlir -o model.o --emit-header model.h
  bisel run hello.ll
  bisel run model.mlir --device vulkan input.npy -o output.npy
  make CC='bisel cc' CXX='bisel c++'
  bisel cargo test

Environment, for cc, c++ and cargo:
  BISEL_STRICT=1    Fail on what Bisel refuses, where LLVM would otherwise take over
  BISEL_CLANG=PATH  The front end [default: the newest of clang-22 to clang-19, else clang]";

/// `main` hands the wrappers their arguments untouched; they are here for help and completions.
fn with_commands() -> clap::Command {
    let wrapper = |(name, about): (&'static str, &'static str)| {
        let words = clap::Arg::new("ARGS").num_args(0..).allow_hyphen_values(true);
        clap::Command::new(name).about(about).arg(words.value_hint(clap::ValueHint::AnyPath))
    };
    let shell = clap::Arg::new("SHELL").required(true).value_parser(clap::value_parser!(Shell));
    let wrappers = [
        ("cc", "Compile and link C, with clang's flags"),
        ("c++", "Compile and link C++, with clang++'s flags"),
        ("cargo", "Run cargo with Bisel as rustc's backend, in target/bisel"),
    ];
    Arguments::command()
        .subcommands([Run::command(), Verify::command(), Lift::command()])
        .subcommands(wrappers.map(wrapper))
        .subcommand(Explain::command())
        .subcommands([Extract::command(), Reduce::command(), Bisect::command(), Fuzz::command()])
        .subcommand(
            clap::Command::new("completions").about("Print completions for a shell").arg(shell),
        )
        .args_conflicts_with_subcommands(true)
        .disable_help_subcommand(true)
        .after_help(AFTER_HELP)
}

pub fn print_completions() -> Result<(), String> {
    let mut text = Vec::new();
    match with_commands().try_get_matches() {
        Ok(matches) => {
            let shell = matches.subcommand().and_then(|(_, own)| own.get_one::<Shell>("SHELL"));
            let shell = *shell.expect("clap requires it");
            clap_complete::generate(shell, &mut with_commands(), "bisel", &mut text);
        }
        Err(help) if !help.use_stderr() => text = help.to_string().into_bytes(),
        Err(error) => return Err(error.to_string()),
    }
    std::io::stdout().write_all(&text).map_err(|error| format!("error: {error}"))
}

/// Rewrites options as clap expects them, and leaves their values alone.
fn with_two_dashes(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut command = Arguments::command();
    command.build();
    let (mut is_value, mut has_ended) = (true, false);
    let rewrite = |argument: OsString| {
        let text = argument.to_string_lossy().into_owned();
        let option = text.strip_prefix("--").or(text.strip_prefix('-'));
        let Some(option) = option.filter(|_| !std::mem::take(&mut is_value) && !has_ended) else {
            is_value = false;
            return argument;
        };
        has_ended = text == "--";
        let name = option.split('=').next().unwrap_or(option);
        let is_short =
            |arg: &&clap::Arg| arg.get_short().is_some_and(|short| name.chars().eq([short]));
        let known =
            command.get_arguments().find(|arg| arg.get_long() == Some(name) || is_short(arg));
        is_value = name == option
            && known
                .is_some_and(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set());
        // `-O0` and `-j4` carry their values. Any other word is a long option, known or not.
        let has_attached_value =
            name.starts_with('O') || (name.starts_with('j') && known.is_none());
        match (text.starts_with("--"), has_attached_value) {
            (true, true) => format!("-{option}").into(),
            (false, false) if name.len() > 1 => {
                [OsString::from("-"), argument].into_iter().collect()
            }
            _ => argument,
        }
    };
    arguments.map(rewrite).collect()
}
