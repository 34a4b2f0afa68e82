//! Variadic arguments.
//!
//! Front ends read a `va_list` with code of their own, so it must have the target's layout. Each one
//! here says that the registers are used up, and points at all the arguments as if on the stack.

use bisel_ir::{AbiParam, Module, Role, Type};

use super::{Machine, Values};
use crate::memory::{Kind, POISON};
use crate::{Bits, Outcome, undefined};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    X86_64,
    AArch64,
    /// The list is just the address of the next argument.
    Plain,
    /// Likewise, but an argument may take only 4 bytes, and a structure is passed by its address.
    Wasm32,
}

impl Convention {
    pub fn of(module: &Module) -> Convention {
        match module.triple.as_deref().unwrap_or(std::env::consts::ARCH).split('-').next() {
            _ if module.pointer == Type::I32 => Convention::Wasm32,
            Some("x86_64" | "amd64") => Convention::X86_64,
            Some("aarch64" | "arm64") => Convention::AArch64,
            _ => Convention::Plain,
        }
    }

    pub fn list_words(self) -> u64 {
        self.list(0).len() as u64
    }

    fn list(self, area: u64) -> Vec<u64> {
        match self {
            Convention::X86_64 => vec![176 << 32 | 48, area, 0],
            Convention::AArch64 => vec![area, 0, 0, 0],
            Convention::Plain | Convention::Wasm32 => vec![area],
        }
    }

    /// Where the list keeps that address.
    fn cursor(self, list: u64) -> u64 {
        list + if self == Convention::X86_64 { 8 } else { 0 }
    }

    /// The least that an argument takes.
    fn slot_size(self) -> u32 {
        if self == Convention::Wasm32 { 4 } else { 8 }
    }

    fn slot_align(self, ty: Type) -> u64 {
        ty.bytes().next_power_of_two().clamp(self.slot_size(), 16).into()
    }

    fn holds_copy(self, param: &AbiParam) -> bool {
        param.role == Role::ByVal && self != Convention::Wasm32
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

impl Machine<'_> {
    /// Puts the arguments in a new object of the stack. Gives its address, and each one's.
    pub(crate) fn lay_out(
        &mut self,
        params: &[AbiParam],
        args: &[Bits],
    ) -> Outcome<(u64, Vec<u64>)> {
        let (mut offsets, mut end, mut array_rest) = (Vec::new(), 0u64, 0);
        let convention = self.convention;
        for param in params {
            let asked = 1 << param.align_log2;
            let (size, align) = match param.role {
                _ if convention.holds_copy(param) => (param.size_or_offset, asked.max(8)),
                Role::ByVal => (param.ty.bytes(), convention.slot_align(param.ty)),
                // An array's elements follow each other.
                _ if array_rest > 0 => (param.ty.bytes(), asked),
                _ => (param.ty.bytes(), convention.slot_align(param.ty).max(asked)),
            };
            array_rest = array_rest.max(param.array_leaves).saturating_sub(1);
            offsets.push(end.next_multiple_of(align));
            end = offsets[offsets.len() - 1] + u64::from(size);
        }
        let area = self.memory.allocate(Kind::Stack, end.next_multiple_of(16), 64, POISON)?;
        for ((param, arg), offset) in params.iter().zip(args).zip(&offsets) {
            match arg.known().filter(|_| convention.holds_copy(param)) {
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
        self.memory.write_words(list, &self.convention.list(area))
    }

    pub(super) fn next_argument(&mut self, list: u64, ty: Type) -> Outcome<Bits> {
        let cursor = self.convention.cursor(list);
        let mut next = self.memory.word(cursor, 0)?;
        let mut all = self.frames.iter().rev().filter_map(|frame| frame.rest.as_deref());
        let passed =
            all.find_map(|rest| rest.places.binary_search(&next).ok().map(|it| rest.params[it].ty));
        // Floats and integers would come from different registers.
        if let Some(passed) = passed.filter(|it| it.is_float() != ty.is_float()) {
            return undefined(format_args!("`va_arg` takes `{ty}` where `{passed}` was passed"));
        }
        let argument = self.take_argument(&mut next, ty)?;
        self.memory.write_words(cursor, &[next]).map(|()| argument)
    }

    /// The address of the next argument of a `va_list` that was passed to libc.
    pub(crate) fn arguments_of(&mut self, passed: u64) -> Outcome<u64> {
        if self.convention.list_words() == 1 {
            Ok(passed)
        } else {
            self.memory.word(self.convention.cursor(passed), 0)
        }
    }

    pub(crate) fn take_argument(&mut self, next: &mut u64, ty: Type) -> Outcome<Bits> {
        let (align, least) = (self.convention.slot_align(ty), self.convention.slot_size());
        let address = next.wrapping_add(align - 1) & !(align - 1);
        *next = address.wrapping_add(ty.bytes().next_multiple_of(least).into());
        self.memory.load(address, ty.bits())
    }
}
