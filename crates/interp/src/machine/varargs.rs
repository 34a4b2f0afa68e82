//! Variadic arguments.
//!
//! Front ends read a `va_list` with code of their own, so it must have the target's layout. Each one
//! here says that the registers are used up, and points at all the arguments as if on the stack.

use bisel_ir::{AbiParam, Role, Type};

use super::{Machine, Values};
use crate::memory::{Kind, POISON};
use crate::{Bits, Outcome, undefined};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    X86_64,
    AArch64,
    /// The list is just the address of the next argument.
    Plain,
}

impl Convention {
    pub fn of(triple: Option<&str>) -> Convention {
        match triple.unwrap_or(std::env::consts::ARCH).split('-').next() {
            Some("x86_64" | "amd64") => Convention::X86_64,
            Some("aarch64" | "arm64") => Convention::AArch64,
            _ => Convention::Plain,
        }
    }

    pub fn list_size(self) -> u64 {
        8 * self.list(0).len() as u64
    }

    fn list(self, area: u64) -> Vec<u64> {
        match self {
            Convention::X86_64 => vec![176 << 32 | 48, area, 0],
            Convention::AArch64 => vec![area, 0, 0, 0],
            Convention::Plain => vec![area],
        }
    }

    /// Where the list keeps that address.
    fn cursor(self, list: u64) -> u64 {
        list + if self == Convention::X86_64 { 8 } else { 0 }
    }

    pub fn long_double(self) -> Type {
        if self == Convention::X86_64 { Type::F80 } else { Type::F128 }
    }
}

pub struct Rest {
    pub params: Vec<AbiParam>,
    pub args: Values,
    /// Once `va_start` has laid them out.
    pub area: Option<u64>,
    /// The address of each.
    places: Vec<u64>,
}

impl Rest {
    pub fn new(params: &[AbiParam], args: &[Bits]) -> Rest {
        Rest { params: params.into(), args: args.into(), area: None, places: Vec::new() }
    }
}

fn slot_align(ty: Type) -> u64 {
    u64::from(ty.bytes().next_power_of_two().clamp(8, 16))
}

impl Machine<'_> {
    /// Puts the arguments in a new object of the stack. Gives its address, and each one's.
    pub(crate) fn lay_out(
        &mut self,
        params: &[AbiParam],
        args: &[Bits],
    ) -> Outcome<(u64, Vec<u64>)> {
        let (mut offsets, mut end, mut array_rest) = (Vec::new(), 0u64, 0);
        for param in params {
            let (size, align) = match param.role {
                Role::ByVal => (param.size_or_offset, 8),
                // An array's elements follow each other.
                _ if array_rest > 0 => (param.ty.bytes(), 1),
                _ => (param.ty.bytes(), slot_align(param.ty)),
            };
            array_rest = array_rest.max(param.array_leaves).saturating_sub(1);
            offsets.push(end.next_multiple_of(align.max(1 << param.align_log2)));
            end = offsets[offsets.len() - 1] + u64::from(size);
        }
        let area = self.memory.allocate(Kind::Stack, end.next_multiple_of(16), 64, POISON)?;
        for ((param, arg), offset) in params.iter().zip(args).zip(&offsets) {
            match arg.known().filter(|_| param.role == Role::ByVal) {
                Some(original) => {
                    self.memory.copy(area + offset, original, param.size_or_offset.into())?
                }
                None => self.memory.store(area + offset, param.ty.bits(), arg)?,
            }
        }
        Ok((area, offsets.iter().map(|offset| area + offset).collect()))
    }

    pub(super) fn start_arguments(&mut self, list: u64) -> Outcome<()> {
        let Some(mut rest) = self.frame_mut().rest.take() else {
            return undefined("`va_start` in a function that is not variadic");
        };
        let (area, places) = match rest.area {
            Some(area) => (area, std::mem::take(&mut rest.places)),
            None => self.lay_out(&rest.params, &rest.args)?,
        };
        (rest.area, rest.places) = (Some(area), places);
        self.frame_mut().rest = Some(rest);
        let words: Vec<_> =
            self.convention.list(area).into_iter().flat_map(u64::to_le_bytes).collect();
        self.memory.write(list, &words)
    }

    pub(super) fn next_argument(&mut self, list: u64, ty: Type) -> Outcome<Bits> {
        let cursor = self.convention.cursor(list);
        let mut next = self.memory.number(cursor, 8)?;
        let mut all = self.frames.iter().rev().filter_map(|frame| frame.rest.as_deref());
        let passed =
            all.find_map(|rest| rest.places.binary_search(&next).ok().map(|it| rest.params[it].ty));
        // Floats and integers would come from different registers.
        if let Some(passed) = passed.filter(|it| it.is_float() != ty.is_float()) {
            return undefined(format_args!("`va_arg` takes `{ty}` where `{passed}` was passed"));
        }
        let argument = self.take_argument(&mut next, ty)?;
        self.memory.write(cursor, &next.to_le_bytes()).map(|()| argument)
    }

    /// The address of the next argument of a `va_list` that was passed to libc.
    pub(crate) fn arguments_of(&mut self, passed: u64) -> Outcome<u64> {
        if self.convention == Convention::Plain {
            Ok(passed)
        } else {
            self.memory.number(self.convention.cursor(passed), 8)
        }
    }

    pub(crate) fn take_argument(&mut self, next: &mut u64, ty: Type) -> Outcome<Bits> {
        let address = next.wrapping_add(slot_align(ty) - 1) & !(slot_align(ty) - 1);
        *next = address.wrapping_add(ty.bytes().next_multiple_of(8).into());
        self.memory.load(address, ty.bits())
    }
}
