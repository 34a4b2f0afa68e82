//! What the stand-ins for `cc` and `cargo` share: running other tools, and giving way to LLVM.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, thread};

use bisel::Options;

pub const STRICT: &str = "BISEL_STRICT";

pub enum Failure {
    Message(String),
    /// Another tool has failed, and has said why.
    Status(ExitStatus),
}

pub type Result<T> = std::result::Result<T, Failure>;

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Message(message)
    }
}

/// For `map_err`: says what could not be done to which file or tool.
pub fn cannot<E: std::fmt::Display>(
    verb: &str,
    what: impl AsRef<OsStr>,
) -> impl FnOnce(E) -> Failure {
    move |error| {
        format!("bisel: error: cannot {verb} `{}`: {error}", what.as_ref().display()).into()
    }
}

pub fn check(status: ExitStatus) -> Result<()> {
    if status.success() { Ok(()) } else { Err(Failure::Status(status)) }
}

pub fn run(command: &mut Command) -> Result<()> {
    check(command.status().map_err(cannot("run", command.get_program()))?)
}

/// Gives what the command prints; its diagnostics go where ours do.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let inherit = std::process::Stdio::inherit;
    let output = command.stdin(inherit()).stderr(inherit()).output();
    let output = output.map_err(cannot("run", command.get_program()))?;
    check(output.status).map(|()| output.stdout)
}

/// Hands this process over to the command, so that signals reach it.
pub fn become_command(command: &mut Command) -> Result<()> {
    let error = std::os::unix::process::CommandExt::exec(command);
    Err(cannot("run", command.get_program())(error))
}

pub fn concat(start: &str, rest: impl AsRef<OsStr>) -> OsString {
    [start.as_ref(), rest.as_ref()].into_iter().collect()
}

/// Gives the output, or why there is none. Not even a fault of ours need stop the user's build.
pub fn compile(bitcode: &[u8], options: &Options) -> std::result::Result<Vec<u8>, String> {
    let mut output = Vec::new();
    match catch_unwind(AssertUnwindSafe(|| bisel::compile(bitcode, options, &mut output))) {
        Ok(outcome) => outcome.map(|_| output).map_err(|error| error.to_string()),
        Err(_) => Err("an internal error".into()),
    }
}

/// Lets LLVM take over, with a warning, unless the user has forbidden that.
pub fn give_way(what: impl std::fmt::Display, cause: &str, warnings: &mut dyn Write) -> Result<()> {
    if env::var_os(STRICT).is_some_and(|value| !value.is_empty() && value != "0") {
        return Err(format!("bisel: error: {what}: {cause} (and {STRICT} is set)").into());
    }
    // One write, since other threads warn too. A warning that is lost should not stop the build.
    let _ = warnings.write_all(
        format!("bisel: warning: {what}: {cause}; LLVM compiles it instead\n").as_bytes(),
    );
    Ok(())
}

/// The cores that this process may use: its own, and those that a jobserver can spare just now.
pub struct Cores {
    pub count: NonZeroUsize,
    _tokens: Vec<jobserver::Acquired>,
}

impl Cores {
    /// `input_size` limits how many are worth having. Children no longer inherit the jobserver.
    pub fn take(input_size: usize) -> Cores {
        const BYTES_PER_CORE: usize = 100_000;
        static CLIENT: std::sync::OnceLock<Option<jobserver::Client>> = std::sync::OnceLock::new();
        let mut spare = input_size / BYTES_PER_CORE;
        if spare > 0 {
            spare = spare.min(thread::available_parallelism().map_or(0, |all| all.get() - 1));
        }
        let names_jobserver =
            |name| env::var(name).is_ok_and(|flags| flags.contains("--jobserver"));
        let mut tokens = Vec::new();
        if spare > 0 && ["CARGO_MAKEFLAGS", "MAKEFLAGS"].into_iter().any(names_jobserver) {
            // SAFETY: the descriptors that the environment names are only taken if they are pipes,
            // and this process has no pipe of its own open by now.
            let client =
                CLIENT.get_or_init(|| unsafe { jobserver::Client::from_env_ext(true) }.client.ok());
            tokens.extend(std::iter::from_fn(|| client.as_ref()?.try_acquire().ok()?).take(spare));
            spare = tokens.len();
        }
        Cores { count: NonZeroUsize::MIN.saturating_add(spare), _tokens: tokens }
    }

    /// Works on the items side by side. `work` is told how many cores it may use itself.
    pub fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T, NonZeroUsize) -> R + Sync,
    ) -> Vec<R> {
        /// The readers' limits on nesting are made for this.
        const STACK_SIZE: usize = 8 << 20;
        let (next, each) =
            (AtomicUsize::new(0), if items.len() == 1 { self.count } else { NonZeroUsize::MIN });
        let share = || -> Vec<_> {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            indices.map_while(|index| Some((index, work(items.get(index)?, each)))).collect()
        };
        let mut results = thread::scope(|scope| {
            let spawn =
                |_| thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, share).ok();
            let helpers: Vec<_> =
                (1..self.count.get().min(items.len())).filter_map(spawn).collect();
            let mut results = share();
            for helper in helpers {
                results
                    .extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        });
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }
}

impl Failure {
    /// Gives the status to exit with.
    pub fn report(self) -> u8 {
        let message = match self {
            Failure::Message(message) => message,
            Failure::Status(status) => match status.code() {
                Some(code) => return code as u8,
                None => format!("bisel: error: a tool has ended with {status}"),
            },
        };
        // There is nowhere left to report a failure to report.
        let _ = writeln!(std::io::stderr(), "{}", message.trim_end());
        1
    }
}
