//! Reads what C passes. Each unsafe function needs a pointer that is null or as the header says.

use std::ffi::{CStr, c_char};

use bisel::Type;

use crate::errors::{Failure, Result};

const FLOAT: u64 = 1 << 31;
const FLOATS: [Type; 5] = [Type::F16, Type::F32, Type::F64, Type::F80, Type::F128];

/// Any of the header's handles.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Handle(pub u64);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Bytes {
    pub data: *const u8,
    pub size: usize,
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Bytes {
        Bytes { size: bytes.len(), data: Box::into_raw(bytes.into_boxed_slice()).cast() }
    }
}

pub fn present<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or_else(|| "an argument is NULL".into())
}

pub unsafe fn list<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: left to the caller.
    present((!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, count) }))
}

pub unsafe fn handles<T>(
    start: *const Handle,
    count: usize,
    from_bits: fn(u64) -> T,
) -> Result<Vec<T>> {
    // SAFETY: left to the caller.
    Ok(unsafe { list(start, count) }?.iter().map(|handle| from_bits(handle.0)).collect())
}

pub unsafe fn optional_text<'a>(text: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: left to the caller.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose().map_err(|_| "a string is not UTF-8".into())
}

pub unsafe fn text<'a>(text: *const c_char) -> Result<&'a str> {
    // SAFETY: left to the caller.
    present(unsafe { optional_text(text) }?)
}

/// The header numbers enumerators from 0.
pub fn pick<T: Copy>(all: &[T], number: u32) -> Result<T> {
    let name = std::any::type_name::<T>().rsplit(':').next().unwrap_or_default();
    all.get(number as usize).copied().ok_or_else(|| Failure(format!("{number} is no `{name}`")))
}

pub fn flags<const N: usize>(bits: u32) -> Result<[bool; N]> {
    if bits >> N != 0 {
        return Err(Failure(format!("the flags {bits:#x} are not all known")));
    }
    Ok(std::array::from_fn(|index| bits >> index & 1 != 0))
}

pub fn ty(code: u64) -> Result<Type> {
    let bits = (code & (FLOAT - 1)) as u32;
    let scalar = match code & FLOAT {
        0 => Type::int(bits),
        _ => FLOATS.into_iter().find(|float| float.bits() == bits),
    };
    let whole = match (code >> 32) as u32 {
        0 => scalar,
        lanes => scalar.and_then(|scalar| Type::vector(scalar, lanes)),
    };
    whole.ok_or_else(|| Failure(format!("{code:#x} is no type")))
}

pub fn code_of(ty: Type) -> u64 {
    let (scalar, lanes) = ty.as_vector().unwrap_or((ty, 0));
    u64::from(scalar.bits()) | if scalar.is_float() { FLOAT } else { 0 } | u64::from(lanes) << 32
}
