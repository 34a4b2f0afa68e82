//! `bisel run`: compiles a module into memory and becomes its program.

use std::ffi::{CString, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bisel::{Jit, JitOptions};

use crate::arguments::Run;
use crate::files::Input;
use crate::graphs::Device;
use crate::llc::describe;

type Main = unsafe extern "C" fn(c_int, *const *mut c_char, *const *mut c_char) -> c_int;

unsafe extern "C" {
    static environ: *const *mut c_char;
}

/// Unless the module is a graph, it only returns an error.
pub fn run(arguments: Run) -> Result<(), String> {
    if arguments.interpret {
        return crate::tools::interpret::run(&arguments.words);
    }
    let mut options = JitOptions::default();
    (options.debugger, options.perf_map) = (true, arguments.perf_map);
    let jit = Jit::with_options(&options);
    // SAFETY: this only undoes what Rust's start-up did, which C programs do not expect.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };

    let (program, mut objects) = (Path::new(&arguments.words[0]), Vec::new());
    for path in arguments.load.iter().map(Path::new).chain([program]) {
        let name = path.display().to_string();
        match Input::open(Some(path).filter(|path| path.as_os_str() != "-")) {
            Ok(input) if path != program && is_shared_library(&input) => {
                // Without a slash, the system's folders would be searched.
                open_library(&jit, &Path::new(".").join(path))?
            }
            Ok(input) if path == program && bisel::internal::is_graph(&input) => {
                return crate::graphs::run::run(&input);
            }
            Ok(_) if path == program && arguments.for_graph.graphs.device() != Device::Cpu => {
                return Err(format!("{name}: error: only an MLIR graph can run on a GPU"));
            }
            Ok(input) => {
                let object = Jit::object_at_level(&input, arguments.level)
                    .map_err(|error| describe(&name, &error))?;
                objects.push(object.into_owned());
            }
            Err(_) if path != program && name.contains(".so") && !name.contains('/') => {
                open_library(&jit, path)?
            }
            Err(error) => return Err(format!("{name}: error: cannot read it: {error}")),
        }
    }
    let objects: Vec<&[u8]> = objects.iter().map(Vec::as_slice).collect();
    let failed = |error| describe(&program.display().to_string(), &error);
    // SAFETY: running this code is what the user asks for. `exit` runs the destructors, and the
    // module is never freed, since other threads may still be in it.
    unsafe {
        let module = jit.load_files(&objects).map_err(failed)?;
        let main: Main = module.function("main").map_err(failed)?;
        let words = c_strings(&arguments.words);
        libc::exit(main(words.len() as c_int - 1, words.as_ptr(), environ))
    }
}

fn is_shared_library(file: &[u8]) -> bool {
    file.starts_with(b"\x7fELF") && file.get(16..18) == Some(&object::elf::ET_DYN.to_le_bytes())
}

fn open_library(jit: &Jit, path: &Path) -> Result<(), String> {
    // SAFETY: the user asks for this library.
    unsafe { jit.open_library(path) }.map_err(|error| format!("error: {error}"))
}

/// They last for good, and end with a null.
fn c_strings(words: &[OsString]) -> Vec<*mut c_char> {
    let strings =
        words.iter().map(|word| CString::new(word.as_bytes()).unwrap_or_default().into_raw());
    strings.chain([std::ptr::null_mut()]).collect()
}
