//! The JIT, and the modules that it has loaded.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use bisel::{Jit, JitOptions, LoadedModule, OptLevel};

use crate::arguments::{Bytes, flags, list, present, text};
use crate::errors::Result;
use crate::module::Module;

exports! {
    fn bisel_jit_new(bits: u32) -> Option<Box<Jit>> {
        let [debugger, perf_map, no_process_symbols, no_unwinding, optimizes] = flags(bits)?;
        let mut options = JitOptions::default();
        (options.debugger, options.perf_map) = (debugger, perf_map);
        (options.process_symbols, options.unwinding) = (!no_process_symbols, !no_unwinding);
        options.opt_level = if optimizes { OptLevel::Speed } else { OptLevel::None };
        Ok(Some(Box::new(Jit::with_options(&options))))
    }

    fn bisel_jit_free(jit: Option<Box<Jit>>) {
        drop(jit);
        Ok(())
    }

    fn bisel_jit_define(jit: Option<&Jit>, name: *const c_char, address: *const c_void) -> bool {
        present(jit)?.define(text(name)?, address);
        Ok(true)
    }

    fn bisel_jit_open_library(jit: Option<&Jit>, path: *const c_char) -> bool {
        let path = CStr::from_ptr(present(Some(path).filter(|path| !path.is_null()))?);
        present(jit)?.open_library(OsStr::from_bytes(path.to_bytes()).as_ref())?;
        Ok(true)
    }

    fn bisel_jit_load(jit: Option<&Jit>, module: Option<Box<Module>>) -> Option<Box<LoadedModule>> {
        Ok(Some(Box::new(present(jit)?.load(present(module)?.take()?)?)))
    }

    fn bisel_jit_load_files(jit: Option<&Jit>, files: *const Bytes, count: usize) -> Option<Box<LoadedModule>> {
        let files = list(files, count)?.iter().map(|file| list(file.data, file.size));
        Ok(Some(Box::new(present(jit)?.load_files(&files.collect::<Result<Vec<_>>>()?)?)))
    }

    fn bisel_loaded_address(loaded: Option<&LoadedModule>, name: *const c_char) -> *mut c_void {
        Ok(present(loaded)?.address(text(name)?)?)
    }

    fn bisel_loaded_free(loaded: Option<Box<LoadedModule>>) {
        drop(loaded);
        Ok(())
    }
}
