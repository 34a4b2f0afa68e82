//! C's types, laid out as the target's C compiler would.

use bisel_ir::{AbiParam, Extension, Type};
use bisel_target::c::{Field, Layout, MAX_CLASSIFIED_SIZE};

use super::{CType, MAX_SIZE, Module};
use crate::Error;

/// One of C's own types. The sign matters, since some conventions extend narrow integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CScalar {
    /// `bool`, whose values are `I1`.
    Bool,
    /// `int8_t`
    I8,
    /// `uint8_t`
    U8,
    /// `int16_t`
    I16,
    /// `uint16_t`
    U16,
    /// `int32_t`
    I32,
    /// `uint32_t`
    U32,
    /// `int64_t`
    I64,
    /// `uint64_t`
    U64,
    /// `__int128`, signed or not.
    I128,
    /// Any pointer.
    Pointer,
    /// `float`
    F32,
    /// `double`
    F64,
    /// `long double`, whose values are `F80` on x86-64 and `F128` elsewhere.
    LongDouble,
}

impl CScalar {
    /// All of them, in the order in which the C header numbers them.
    pub const ALL: &[CScalar] = {
        use CScalar::*;
        &[Bool, I8, U8, I16, U16, I32, U32, I64, U64, I128, Pointer, F32, F64, LongDouble]
    };
}

pub(super) struct CTypeData {
    pub layout: Layout,
    /// Of a structure's or a union's members.
    offsets: Vec<u64>,
}

impl Module {
    /// The C type of a scalar.
    pub fn c_scalar(&mut self, scalar: CScalar) -> CType {
        let convention = &self.compiler.0.target.architecture.c;
        let (ty, extension) = match scalar {
            CScalar::Bool => (Type::I1, Extension::Zero),
            CScalar::I8 => (Type::I8, Extension::Sign),
            CScalar::U8 => (Type::I8, Extension::Zero),
            CScalar::I16 => (Type::I16, Extension::Sign),
            CScalar::U16 => (Type::I16, Extension::Zero),
            CScalar::I32 | CScalar::U32 => (Type::I32, convention.word_extension),
            CScalar::I64 | CScalar::U64 => (Type::I64, Extension::None),
            CScalar::I128 => (Type::I128, Extension::None),
            CScalar::Pointer => (self.ir.pointer, Extension::None),
            CScalar::F32 => (Type::F32, Extension::None),
            CScalar::F64 => (Type::F64, Extension::None),
            CScalar::LongDouble => (convention.long_double, Extension::None),
        };
        let size = ty.bytes().next_power_of_two();
        let layout = Layout {
            size: size.into(),
            align_log2: size.ilog2() as u8,
            scalar: Some(AbiParam::new(ty).extended(extension)),
            fields: vec![Field { offset: 0, ty, is_pointer: scalar == CScalar::Pointer }],
            ..Layout::default()
        };
        self.add_c_type(layout, Vec::new())
    }

    /// A structure, with C's padding. One without members has size 0, as in GNU C.
    ///
    /// ```
    /// use bisel::{CScalar, Compiler};
    ///
    /// let mut module = Compiler::for_host()?.module("example");
    /// let members = [CScalar::U8, CScalar::F64].map(|scalar| module.c_scalar(scalar));
    /// let tagged = module.c_struct(&members)?;
    /// assert_eq!((module.size_of(tagged)?, module.align_of(tagged)?), (16, 8));
    /// assert_eq!(module.offset_of(tagged, 1)?, 8);
    /// # Ok::<(), bisel::Error>(())
    /// ```
    pub fn c_struct(&mut self, members: &[CType]) -> Result<CType, Error> {
        self.c_aggregate(members, false)
    }

    /// A union. A `long double` within one is not supported.
    pub fn c_union(&mut self, members: &[CType]) -> Result<CType, Error> {
        self.c_aggregate(members, true)
    }

    /// An array of at least one element. As a parameter or a result, it counts as a structure that
    /// holds it.
    pub fn c_array(&mut self, element: CType, length: u64) -> Result<CType, Error> {
        let element = &self.c_type(element)?.layout;
        let size = element.size.saturating_mul(length);
        if length == 0 || size > MAX_SIZE {
            fail!("an array has at least one element, and at most {MAX_SIZE} bytes");
        }
        let mut layout = Layout { size, align_log2: element.align_log2, ..Layout::default() };
        for offset in (0..size.min(MAX_CLASSIFIED_SIZE)).step_by(element.size.max(1) as usize) {
            add_fields(&mut layout, element, offset);
        }
        Ok(self.add_c_type(layout, Vec::new()))
    }

    /// As C's `sizeof`.
    pub fn size_of(&self, ty: CType) -> Result<u64, Error> {
        Ok(self.c_type(ty)?.layout.size)
    }

    /// As C's `alignof`.
    pub fn align_of(&self, ty: CType) -> Result<u32, Error> {
        Ok(1 << self.c_type(ty)?.layout.align_log2)
    }

    /// As C's `offsetof`, for the member of a structure or a union with this index.
    pub fn offset_of(&self, ty: CType, member: usize) -> Result<u64, Error> {
        let offset = self.c_type(ty)?.offsets.get(member).copied();
        offset.ok_or_else(|| Error::new(format!("the C type has no member {member}")))
    }

    fn c_aggregate(&mut self, members: &[CType], is_union: bool) -> Result<CType, Error> {
        let (mut layout, mut offsets) = (Layout::default(), Vec::new());
        for &member in members {
            let member = &self.c_type(member)?.layout;
            let offset =
                if is_union { 0 } else { layout.size.next_multiple_of(1 << member.align_log2) };
            layout.has_alternatives |= is_union && layout.size > 0 && member.size > 0;
            layout.size = layout.size.max(offset + member.size);
            layout.align_log2 = layout.align_log2.max(member.align_log2);
            if layout.size > MAX_SIZE {
                fail!("the C type is larger than {MAX_SIZE} bytes");
            }
            add_fields(&mut layout, member, offset);
            offsets.push(offset);
        }
        layout.size = layout.size.next_multiple_of(1 << layout.align_log2);
        layout.has_union |= is_union && !layout.fields.is_empty();
        if is_union && layout.fields.iter().any(|it| it.ty.is_float() && it.ty.bits() > 64) {
            fail!("a `long double` in a union is not supported");
        }
        Ok(self.add_c_type(layout, offsets))
    }

    fn add_c_type(&mut self, mut layout: Layout, offsets: Vec<u64>) -> CType {
        if layout.size > MAX_CLASSIFIED_SIZE {
            layout.fields.clear();
        }
        self.c_types.push(CTypeData { layout, offsets });
        CType::new(self.owner, self.c_types.len() as u32 - 1)
    }

    pub(super) fn c_type(&self, ty: CType) -> Result<&CTypeData, Error> {
        ty.look_up(self.owner, |index| self.c_types.get(index as usize))
    }
}

fn add_fields(outer: &mut Layout, member: &Layout, offset: u64) {
    outer.has_union |= member.has_union;
    outer.has_alternatives |= member.has_alternatives;
    for field in member.fields.iter().filter(|_| offset < MAX_CLASSIFIED_SIZE) {
        let field = Field { offset: field.offset + offset as u32, ..*field };
        if !outer.fields.contains(&field) {
            outer.fields.push(field);
        }
    }
}
