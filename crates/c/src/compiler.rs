//! Compilers, and the bytes that they give.

use std::ffi::c_char;

use bisel::{FileType, OptLevel, Options, RelocationModel};

use crate::arguments::{Bytes, flags, list, optional_text, present};

pub struct Compiler {
    pub own: bisel::Compiler,
    options: Options,
}

exports! {
    fn bisel_compiler_new(
        triple: *const c_char,
        cpu: *const c_char,
        features: *const c_char,
        abi: *const c_char,
        bits: u32,
    ) -> Option<Box<Compiler>> {
        let mut options = Options::default();
        options.triple = optional_text(triple)?.map(Into::into);
        options.cpu = optional_text(cpu)?.map(Into::into);
        options.features = optional_text(features)?.map(Into::into);
        options.abi = optional_text(abi)?.map(Into::into);
        let [is_assembly, is_executable, by_function, by_variable, is_alone, for_speed, for_size] =
            flags(bits)?;
        options.opt_level = match (for_speed, for_size) {
            (_, true) => OptLevel::Size,
            (true, false) => OptLevel::Speed,
            (false, false) => OptLevel::None,
        };
        (options.function_sections, options.data_sections) = (by_function, by_variable);
        options.jobs = is_alone.then_some(std::num::NonZeroUsize::MIN);
        options.file_type = if is_assembly { FileType::Assembly } else { FileType::Object };
        options.relocation_model = is_executable.then_some(RelocationModel::Static);
        Ok(Some(Box::new(Compiler { own: bisel::Compiler::new(&options)?, options })))
    }

    fn bisel_compiler_free(compiler: Option<Box<Compiler>>) {
        drop(compiler);
        Ok(())
    }

    fn bisel_compile(compiler: Option<&Compiler>, ir: *const u8, size: usize, output: *mut Bytes) -> bool {
        let (output, mut bytes) = (present(std::ptr::NonNull::new(output))?, Vec::new());
        bisel::compile(list(ir, size)?, &present(compiler)?.options, &mut bytes)?;
        output.write(bytes.into());
        Ok(true)
    }

    fn bisel_bytes_free(bytes: Bytes) {
        if !bytes.data.is_null() {
            drop(Box::from_raw(std::ptr::slice_from_raw_parts_mut(bytes.data.cast_mut(), bytes.size)));
        }
        Ok(())
    }
}
