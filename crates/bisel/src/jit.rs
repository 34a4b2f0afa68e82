//! The public face of the loader: modules and files in, addresses out.

use std::borrow::Cow;
use std::ffi::{CString, c_void};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bisel_ir::{TlsModel, Visibility};
use bisel_jit::{Loaded, Loader, Settings};

use crate::pipeline::compile_adjusted;
use crate::{Error, FileType, Module, OptLevel, Options, RelocationModel};

/// What a [`Jit`] shares with the rest of the process.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JitOptions {
    /// Lets code use all that the process exports, and the runtime libraries of C and C++. Without
    /// it, even `memmove` must be [defined](Jit::define). On by default.
    pub process_symbols: bool,
    /// Lets exceptions, panics and backtraces pass through the code. On by default.
    pub unwinding: bool,
    /// Shows the code to gdb, which costs a copy of each module and whole pages for its code. Off by default.
    pub debugger: bool,
    /// Appends each function to `/tmp/perf-PID.map`, where `perf` looks. Off by default.
    pub perf_map: bool,
    /// The tier for the IR that [`load_files`](Jit::load_files) compiles. A [`Module`] has that of
    /// its compiler.
    pub opt_level: OptLevel,
}

impl Default for JitOptions {
    fn default() -> JitOptions {
        JitOptions {
            process_symbols: true,
            unwinding: true,
            debugger: false,
            perf_map: false,
            opt_level: OptLevel::None,
        }
    }
}

/// Loads code into this process, in memory that is never both writable and executable. Threads may
/// share one.
///
/// An import is looked for among what has been loaded or [defined](Jit::define), the newest first;
/// then in the process; and then in the [libraries](Jit::open_library).
///
/// ```
/// extern "C" fn twice(x: i32) -> i32 {
///     2 * x
/// }
///
/// let jit = bisel::Jit::new();
/// jit.define("twice", twice as *const _);
/// let ir = "declare i32 @twice(i32)
///           define i32 @answer() {
///             %x = call i32 @twice(i32 21)
///             ret i32 %x
///           }";
/// // SAFETY: there are no constructors, and the function has this type.
/// let code = unsafe { jit.load_files(&[ir.as_bytes()]) }?;
/// assert_eq!(unsafe { code.function::<extern "C" fn() -> i32>("answer") }?(), 42);
/// # Ok::<(), bisel::Error>(())
/// ```
pub struct Jit {
    loader: Loader,
    opt_level: OptLevel,
}

impl Jit {
    /// One with the default options.
    pub fn new() -> Jit {
        Jit::with_options(&JitOptions::default())
    }

    /// One with these options.
    pub fn with_options(options: &JitOptions) -> Jit {
        let JitOptions { process_symbols, unwinding, debugger, perf_map, opt_level } = *options;
        let loader = Loader::new(Settings { process_symbols, unwinding, debugger, perf_map });
        Jit { loader, opt_level }
    }

    /// Names one of the host's functions or variables, for the code that is loaded from now on.
    /// A function that may panic must be `extern "C-unwind"`.
    pub fn define(&self, name: &str, address: *const c_void) {
        self.loader.define(name.as_bytes(), address.expose_provenance());
    }

    /// Opens a shared library for good, as `dlopen` does, and offers what it exports.
    ///
    /// # Safety
    /// Its constructors run.
    pub unsafe fn open_library(&self, path: &Path) -> Result<(), Error> {
        let path = CString::new(path.as_os_str().as_bytes())
            .map_err(|_| Error::new("the path of a library contains a zero byte"))?;
        // SAFETY: left to the caller.
        unsafe { self.loader.open_library(&path) }.map_err(Error::new)
    }

    /// Loads a module that was built for this machine. What it exports can be imported by those that
    /// are loaded later. If an import is missing, nothing is loaded.
    ///
    /// # Safety
    /// The constructors of merged IR run now, and its destructors when the module is freed or the
    /// process exits. A module that merges nothing has neither.
    pub unsafe fn load(&self, module: Module) -> Result<LoadedModule, Error> {
        if module.file_type() != FileType::Object {
            return Err(Error::new(
                "the module's compiler writes assembly, which cannot be loaded",
            ));
        }
        let mut object = Vec::new();
        module.write(&mut object)?;
        // SAFETY: left to the caller.
        unsafe { self.loader.load(&[&object]) }.map(LoadedModule).map_err(Error::new)
    }

    /// Loads the contents of files as one module, so they may refer to each other. Each is an ELF
    /// object of position-independent code, from any compiler, or LLVM IR, which is compiled whole.
    ///
    /// # Safety
    /// Their constructors run now, and their destructors when the module is freed or the process exits.
    pub unsafe fn load_files(&self, files: &[&[u8]]) -> Result<LoadedModule, Error> {
        let objects = files.iter().map(|file| Jit::object_at_level(file, self.opt_level));
        let objects = objects.collect::<Result<Vec<_>, _>>()?;
        let objects: Vec<&[u8]> = objects.iter().map(|object| &**object).collect();
        // SAFETY: left to the caller.
        unsafe { self.loader.load(&objects) }.map(LoadedModule).map_err(Error::new)
    }

    /// The object that [`load_files`](Jit::load_files) would load for this file by default. Keep it
    /// to load the same IR many times, or to tell which of several files has a fault.
    pub fn object_for(file: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
        Jit::object_at_level(file, OptLevel::None)
    }

    /// The same for any [`JitOptions::opt_level`].
    pub fn object_at_level(file: &[u8], opt_level: OptLevel) -> Result<Cow<'_, [u8]>, Error> {
        if file.starts_with(b"\x7fELF") {
            return Ok(file.into());
        } else if file.starts_with(b"!<arch>\n") {
            return Err(Error::new("an archive cannot be loaded; load its members"));
        } else if bisel_llvm::is_for_gpu(file) {
            return Err(Error::new("a module for nvptx64 cannot be loaded into this process"));
        }
        let options = Options {
            relocation_model: Some(RelocationModel::Pic),
            opt_level,
            ..Options::default()
        };
        let mut object = Vec::new();
        compile_adjusted(file, &options, assume_nothing_is_near, &mut object).map(|_| object.into())
    }
}

/// Loaded code is part of no executable, whatever its front end was told.
pub(crate) fn assume_nothing_is_near(module: &mut bisel_ir::Module) {
    module.pie = false;
    for data in &mut module.symbols {
        data.tls = data.tls.map(|_| TlsModel::GeneralDynamic);
        if !data.is_defined() {
            data.visibility = Visibility::Default;
        }
    }
}

impl Default for Jit {
    fn default() -> Jit {
        Jit::new()
    }
}

/// Code and data in memory. Dropping it takes its names from the [`Jit`], and frees it as soon as no
/// module that imports from it is left. It may outlive the `Jit`.
#[must_use = "dropping it frees the code"]
pub struct LoadedModule(Loaded);

impl LoadedModule {
    /// The address of a function or of data that the module defines and that is not local. For a
    /// thread-local variable, it is this thread's.
    pub fn address(&self, name: &str) -> Result<*mut c_void, Error> {
        let address = self.0.address(name.as_bytes()).map(std::ptr::with_exposed_provenance_mut);
        address.ok_or_else(|| Error::new(format!("the module does not export `{name}`")))
    }

    /// That address as a function pointer, such as `extern "C" fn(i64) -> i64`.
    ///
    /// # Safety
    /// `F` must be a function pointer with the function's signature. It must not be called, or still
    /// be running, once the module is freed.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Error> {
        const { assert!(size_of::<F>() == size_of::<usize>(), "`F` must be a function pointer") };
        // SAFETY: left to the caller, and the sizes agree.
        self.address(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }
}

impl fmt::Debug for Jit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Jit").finish_non_exhaustive()
    }
}

impl fmt::Debug for LoadedModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadedModule").finish_non_exhaustive()
    }
}
