//! Modules, with the stack of their functions that are under construction.

use std::ffi::c_char;
use std::ptr::NonNull;

use bisel::{
    CScalar, CType, Contents, Data, DataKind, Function, FunctionBuilder, Linkage, Results,
    Signature, Symbol,
};

use crate::arguments::{Bytes, Handle, code_of, handles, list, pick, present, text, ty};
use crate::compiler::Compiler;
use crate::errors::{Failure, Result, catch};

/// Each open function borrows the module through the one before, so only the last is ever touched.
/// The pointers are boxes, kept raw so that moving them says nothing about what borrows from them.
pub struct Module {
    root: Option<NonNull<bisel::Module>>,
    open: Vec<NonNull<Open>>,
}

pub struct Open {
    pub builder: FunctionBuilder<'static>,
    pub latest: Results,
    /// The first fault that the builder did not see itself.
    failure: Option<Failure>,
}

impl Module {
    fn own(&mut self) -> &mut bisel::Module {
        // SAFETY: nothing borrows from the last open function, or else from the root.
        unsafe {
            match self.open.last_mut() {
                Some(open) => open.as_mut().builder.module(),
                None => self.root.expect("only `take` takes it").as_mut(),
            }
        }
    }

    /// Runs an instruction in the innermost function, which keeps any failure for its end.
    #[inline]
    pub fn append<T: Default>(&mut self, body: impl FnOnce(&mut Open) -> Result<T>) -> Result<T> {
        // SAFETY: nothing borrows from the last open function.
        let open = unsafe { self.open.last_mut().ok_or("no function has been begun")?.as_mut() };
        Ok(catch(|| body(open)).unwrap_or_else(|failure| {
            open.failure.get_or_insert(failure);
            T::default()
        }))
    }

    fn close(&mut self) -> Option<Box<Open>> {
        // SAFETY: it came from a box, and nothing borrows from it.
        self.open.pop().map(|open| unsafe { Box::from_raw(open.as_ptr()) })
    }

    pub fn take(mut self) -> Result<bisel::Module> {
        let root =
            self.root.take_if(|_| self.open.is_empty()).ok_or("a function has not been ended")?;
        // SAFETY: it came from a box, and nothing borrows from it.
        Ok(*unsafe { Box::from_raw(root.as_ptr()) })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        while self.close().is_some() {}
        // SAFETY: it came from a box, and nothing borrows from it any more.
        drop(self.root.map(|root| unsafe { Box::from_raw(root.as_ptr()) }));
    }
}

fn own(module: Option<&mut Module>) -> Result<&mut bisel::Module> {
    present(module).map(Module::own)
}

/// # Safety
/// The pointer must be null, or good for writing.
unsafe fn give<T>(output: *mut T, value: T) -> Result<bool> {
    // SAFETY: left to the caller.
    unsafe { present(NonNull::new(output))?.write(value) };
    Ok(true)
}

#[repr(C)]
pub struct Pointer {
    offset: u64,
    symbol: Handle,
    addend: i64,
}

fn contents(align: u32, bytes: Option<&[u8]>, size: u64, pointers: &[Pointer]) -> Result<Contents> {
    let (mut contents, mut start) = (Contents::new(align), 0);
    for pointer in pointers.iter().map(Some).chain([None]) {
        let end = pointer.map_or(size, |pointer| pointer.offset);
        if !(start..=size).contains(&end) {
            return Err("the pointers overlap, are out of order, or reach beyond the data".into());
        }
        match bytes {
            Some(bytes) => contents.bytes(&bytes[start as usize..end as usize]),
            None => contents.zeros(end - start),
        };
        if let Some(pointer) = pointer {
            contents.address(Symbol::from_bits(pointer.symbol.0), pointer.addend);
        }
        start = end.saturating_add(8);
    }
    Ok(contents)
}

exports! {
    fn bisel_module_new(compiler: Option<&Compiler>, name: *const c_char) -> Option<Box<Module>> {
        let root = Box::leak(Box::new(present(compiler)?.own.module(text(name)?)));
        Ok(Some(Box::new(Module { root: Some(root.into()), open: Vec::new() })))
    }

    fn bisel_module_free(module: Option<Box<Module>>) {
        drop(module);
        Ok(())
    }

    fn bisel_module_write(module: Option<Box<Module>>, output: *mut Bytes) -> bool {
        let (output, mut bytes) = (present(NonNull::new(output))?, Vec::new());
        present(module)?.take()?.write(&mut bytes)?;
        give(output.as_ptr(), bytes.into())
    }

    fn bisel_merge(module: Option<&mut Module>, ir: *const u8, size: usize) -> bool {
        own(module)?.merge(list(ir, size)?.to_vec());
        Ok(true)
    }

    fn bisel_pointer_type(module: Option<&mut Module>) -> u64 {
        Ok(code_of(own(module)?.pointer_type()))
    }

    fn bisel_add_source_file(module: Option<&mut Module>, directory: *const c_char, path: *const c_char) -> Handle {
        Ok(Handle(own(module)?.source_file(text(directory)?, text(path)?)?.to_bits()))
    }

    fn bisel_plain_signature(
        module: Option<&mut Module>,
        params: *const u64,
        param_count: usize,
        results: *const u64,
        result_count: usize,
    ) -> Handle {
        let types = |codes: &[u64]| codes.iter().copied().map(ty).collect::<Result<Vec<_>>>();
        let (params, results) = (types(list(params, param_count)?)?, types(list(results, result_count)?)?);
        Ok(Handle(own(module)?.signature(&params, &results).to_bits()))
    }

    fn bisel_c_signature(
        module: Option<&mut Module>,
        params: *const Handle,
        count: usize,
        result: Option<&Handle>,
        is_variadic: bool,
    ) -> Handle {
        let params = handles(params, count, CType::from_bits)?;
        let result = result.map(|result| CType::from_bits(result.0));
        let signature = match is_variadic {
            true => own(module)?.c_variadic_signature(&params, result),
            false => own(module)?.c_signature(&params, result),
        };
        Ok(Handle(signature?.to_bits()))
    }

    fn bisel_c_scalar(module: Option<&mut Module>, kind: u32) -> Handle {
        Ok(Handle(own(module)?.c_scalar(pick(CScalar::ALL, kind)?).to_bits()))
    }

    fn bisel_c_struct(module: Option<&mut Module>, members: *const Handle, count: usize) -> Handle {
        Ok(Handle(own(module)?.c_struct(&handles(members, count, CType::from_bits)?)?.to_bits()))
    }

    fn bisel_c_union(module: Option<&mut Module>, members: *const Handle, count: usize) -> Handle {
        Ok(Handle(own(module)?.c_union(&handles(members, count, CType::from_bits)?)?.to_bits()))
    }

    fn bisel_c_array(module: Option<&mut Module>, element: Handle, length: u64) -> Handle {
        Ok(Handle(own(module)?.c_array(CType::from_bits(element.0), length)?.to_bits()))
    }

    fn bisel_size_of(module: Option<&mut Module>, of: Handle, size: *mut u64) -> bool {
        give(size, own(module)?.size_of(CType::from_bits(of.0))?)
    }

    fn bisel_align_of(module: Option<&mut Module>, of: Handle, align: *mut u32) -> bool {
        give(align, own(module)?.align_of(CType::from_bits(of.0))?)
    }

    fn bisel_offset_of(module: Option<&mut Module>, of: Handle, member: usize, offset: *mut u64) -> bool {
        give(offset, own(module)?.offset_of(CType::from_bits(of.0), member)?)
    }

    fn bisel_declare_function(module: Option<&mut Module>, name: *const c_char, signature: Handle, linkage: u32) -> Handle {
        let (signature, linkage) = (Signature::from_bits(signature.0), pick(Linkage::ALL, linkage)?);
        Ok(Handle(own(module)?.declare_function(text(name)?, signature, linkage)?.to_bits()))
    }

    fn bisel_declare_data(module: Option<&mut Module>, name: *const c_char, kind: u32, linkage: u32) -> Handle {
        let (kind, linkage) = (pick(DataKind::ALL, kind)?, pick(Linkage::ALL, linkage)?);
        Ok(Handle(own(module)?.declare_data(text(name)?, kind, linkage)?.to_bits()))
    }

    fn bisel_define_data(
        module: Option<&mut Module>,
        data: Handle,
        align: u32,
        bytes: *const u8,
        size: u64,
        pointers: *const Pointer,
        count: usize,
    ) -> bool {
        let bytes = (!bytes.is_null()).then(|| list(bytes, size as usize)).transpose()?;
        let contents = contents(align, bytes, size, list(pointers, count)?)?;
        own(module)?.define_data(Data::from_bits(data.0), &contents)?;
        Ok(true)
    }

    fn bisel_begin_function(module: Option<&mut Module>, function: Handle) -> bool {
        let module = present(module)?;
        // The borrow lasts until `close`.
        let builder = NonNull::from(module.own()).as_mut().build(Function::from_bits(function.0))?;
        let open = Open { builder, latest: Results::default(), failure: None };
        module.open.push(Box::leak(Box::new(open)).into());
        Ok(true)
    }

    fn bisel_end_function(module: Option<&mut Module>) -> bool {
        let open = present(module)?.close().ok_or("no function has been begun")?;
        open.failure.map_or(Ok(()), Err)?;
        open.builder.finish()?;
        Ok(true)
    }
}
