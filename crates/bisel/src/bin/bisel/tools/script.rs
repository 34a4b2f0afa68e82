//! Runs the user's commands. Files' names reach them as arguments, never as part of a command's text.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::sync::{Once, mpsc};
use std::time::{Duration, Instant};

/// The process group of the test that is running, or 0.
static GROUP: AtomicI32 = AtomicI32::new(0);

/// A group of its own keeps the terminal's signals from the test, so they are passed on.
extern "C" fn stop(signal: i32) {
    // SAFETY: all three may be called in a signal handler.
    unsafe {
        kill_group(GROUP.load(Relaxed));
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

fn kill_group(group: i32) {
    if group > 0 {
        // SAFETY: `kill` has no preconditions.
        unsafe { libc::kill(-group, libc::SIGKILL) };
    }
}

/// A program, or else a line for the shell, in which the files are `"$1"`, `"$2"` and `"$@"`.
pub struct Script {
    text: OsString,
    /// Unless the user sets it, it follows from the first run.
    limit: Option<Duration>,
}

pub struct Verdict {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    pub printed: String,
}

impl Verdict {
    pub fn passes(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    pub fn describe(&self) -> String {
        let how = self.status.map_or("it runs out of time".into(), |status| status.to_string());
        format!("{how}\n{}", self.printed).trim_end().into()
    }
}

impl Script {
    pub fn new(text: &OsStr, seconds: Option<u64>) -> Script {
        Script { text: text.into(), limit: seconds.map(Duration::from_secs) }
    }

    pub fn run(&mut self, files: &[&Path]) -> Result<Verdict, String> {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(|| {
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                // SAFETY: the handler only does what a handler may, and an ignored signal stays ignored.
                unsafe {
                    if libc::signal(signal, stop as extern "C" fn(i32) as usize) == libc::SIG_IGN {
                        libc::signal(signal, libc::SIG_IGN);
                    }
                }
            }
        });
        let start = Instant::now();
        let verdict = self
            .attempt(files)
            .map_err(|error| format!("error: cannot run `{}`: {error}", self.text.display()))?;
        self.limit.get_or_insert(start.elapsed() * 10 + Duration::from_secs(2));
        Ok(verdict)
    }

    fn attempt(&self, files: &[&Path]) -> std::io::Result<Verdict> {
        let is_program = Path::new(&self.text).is_file();
        let mut command =
            Command::new(if is_program { Path::new(".").join(&self.text) } else { "sh".into() });
        if !is_program {
            command.arg("-c").arg(&self.text).arg("sh");
        }
        let mut log = tempfile::tempfile()?;
        command.args(files).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let mut child = command.process_group(0).spawn()?;
        GROUP.store(child.id() as i32, Relaxed);
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait()));
        let status = receiver.recv_timeout(self.limit.unwrap_or(Duration::MAX)).ok();
        kill_group(GROUP.swap(0, Relaxed));
        let mut printed = Vec::new();
        log.rewind().and_then(|()| log.take(2000).read_to_end(&mut printed))?;
        Ok(Verdict {
            status: status.transpose()?,
            printed: String::from_utf8_lossy(&printed).into(),
        })
    }
}

/// WebAssembly has no position-independent code.
pub fn relocation_model(is_wasm: bool) -> &'static str {
    if is_wasm { "-relocation-model=static" } else { "-relocation-model=pic" }
}

/// Runs a command that takes `llc`'s flags, such as `llc -O0`. The word `bisel` is this very program.
pub fn compile_with(
    compiler: &str,
    flags: &[&str],
    input: &Path,
    output: &Path,
) -> Result<(), String> {
    let own = std::env::current_exe()
        .map_err(|error| format!("error: cannot find this program: {error}"))?;
    let line =
        compiler.strip_prefix("bisel").filter(|rest| rest.is_empty() || rest.starts_with(' '));
    let line = line.map_or(format!("{compiler} \"$@\""), |rest| format!("\"$0\"{rest} \"$@\""));
    let mut shell = Command::new("sh");
    shell.args(["-c", &line]).arg(own).args(flags).arg("-filetype=obj");
    match shell.arg(input).arg("-o").arg(output).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(format!(
            "error: `{compiler}` fails: {}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        )),
        Err(error) => Err(format!("error: cannot run `{compiler}`: {error}")),
    }
}
