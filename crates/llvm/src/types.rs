//! LLVM's types, with their sizes and what they become in the IR.
//!
//! Types are interned, so equal types have equal ids. Named structs may be mentioned before they
//! are defined and the data layout may come late, so nothing is laid out until [`Types::settle`];
//! after it, each new type is laid out as it is made. Every decoder extends its own copy.

mod display;
mod measure;
mod spaces;

use std::hash::BuildHasher;
use std::ops::Index;
use std::sync::Arc;

use bisel_ir::Type;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::error::{Res, excerpt, fail, unsupported};
use crate::gpu::SPACES;
use crate::layout::{Alignment, DataLayout};
use crate::limits::MAX_LEAVES;

/// The common scalars have the numbers that they have in the IR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TypeId(u32);

impl TypeId {
    pub const VOID: TypeId = TypeId::common(Type::VOID);
    pub const I1: TypeId = TypeId::common(Type::I1);
    pub const I8: TypeId = TypeId::common(Type::I8);
    pub const I32: TypeId = TypeId::common(Type::I32);
    pub const I64: TypeId = TypeId::common(Type::I64);
    pub const HALF: TypeId = TypeId::common(Type::F16);
    pub const BFLOAT: TypeId = TypeId::common(Type::BF16);
    pub const FLOAT: TypeId = TypeId::common(Type::F32);
    pub const DOUBLE: TypeId = TypeId::common(Type::F64);
    pub const X86_FP80: TypeId = TypeId::common(Type::F80);
    pub const FP128: TypeId = TypeId::common(Type::F128);
    pub const PTR: TypeId = TypeId(Type::COMMON_COUNT as u32);
    pub const LABEL: TypeId = TypeId(Type::COMMON_COUNT as u32 + 1);
    pub const METADATA: TypeId = TypeId(Type::COMMON_COUNT as u32 + 2);
    /// A pointer into each of [`SPACES`] follows.
    const FIRST_SPACE: u32 = TypeId::METADATA.0 + 1;

    const fn common(ty: Type) -> TypeId {
        TypeId(ty.raw())
    }
}

/// A run of entries in some pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Run {
    pub start: u32,
    pub len: u32,
}

impl Run {
    /// What has been added to the pool since it had `start` entries.
    pub fn since<T>(start: usize, pool: &[T]) -> Run {
        Run { start: start as u32, len: (pool.len() - start) as u32 }
    }

    #[inline]
    pub fn of<T>(self, pool: &[T]) -> &[T] {
        &pool[self.start as usize..][..self.len as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Label,
    Metadata,
    /// An integer or a float.
    Number(Type),
    Pointer,
    Vector {
        element: TypeId,
        lanes: u32,
    },
    Array {
        element: TypeId,
        len: u64,
    },
    Struct {
        packed: bool,
    },
    /// A named struct without a body, perhaps only so far.
    Opaque,
    Function {
        result: TypeId,
        variadic: bool,
    },
}

/// What a scalar, or each lane of a vector, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Int,
    Float,
    Pointer,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    Waiting,
    Started,
    Done,
}

const UNSIZED: u64 = u64::MAX;

#[derive(Clone, Copy, Debug)]
pub struct TypeData {
    pub kind: Kind,
    pub class: Class,
    /// `void`, unless this is a scalar or a vector.
    pub ir: Type,
    pub alignment: Alignment,
    /// How many scalars and vectors it holds. Saturates.
    pub leaves: u32,
    /// The distance between the elements of an array of this type.
    size: u64,
    /// A struct's fields or a function's parameters.
    members: Run,
    name: Option<u32>,
    depth: u16,
    progress: Progress,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub ty: TypeId,
    pub first_leaf: u32,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub ty: Type,
    pub is_pointer: bool,
    pub offset: u64,
}

/// What one index of a `getelementptr` adds to the address.
pub enum Step {
    Offset(u64),
    Stride(u64),
}

#[derive(Clone, Debug)]
pub struct Types {
    /// Only then are there address spaces.
    pub is_for_gpu: bool,
    table: Vec<TypeData>,
    members: Vec<Member>,
    /// By hash; a collision takes the next free key.
    interned: FxHashMap<u64, TypeId>,
    names: Arc<Vec<String>>,
    /// Present once the table is settled.
    layout: Option<Arc<DataLayout>>,
}

impl Index<TypeId> for Types {
    type Output = TypeData;

    #[inline]
    fn index(&self, id: TypeId) -> &TypeData {
        &self.table[id.0 as usize]
    }
}

impl Default for Types {
    fn default() -> Types {
        let mut types = Types {
            is_for_gpu: false,
            table: Vec::new(),
            members: Vec::new(),
            interned: FxHashMap::default(),
            names: Arc::default(),
            layout: None,
        };
        types.push(Kind::Void, &[]);
        for raw in 1..Type::COMMON_COUNT as u32 {
            types.push(Kind::Number(Type::from_raw(raw)), &[]);
        }
        for kind in [Kind::Pointer, Kind::Label, Kind::Metadata] {
            types.push(kind, &[]);
        }
        SPACES.iter().for_each(|_| _ = types.push(Kind::Pointer, &[]));
        types
    }
}

impl Types {
    #[inline]
    pub fn int(&mut self, bits: u64) -> Res<TypeId> {
        match u32::try_from(bits).ok().and_then(Type::try_int) {
            Some(ty) if (ty.raw() as usize) < Type::COMMON_COUNT => Ok(TypeId::common(ty)),
            Some(ty) => self.intern(Kind::Number(ty), &[]),
            None => fail!("the width of `i{bits}` is not within 1 to {}", Type::MAX_INT_BITS),
        }
    }

    pub fn vector(&mut self, element: TypeId, lanes: u64) -> Res<TypeId> {
        let lane = match self[element].kind {
            Kind::Number(ty) => ty,
            Kind::Pointer if self.window(element).is_some() => {
                return unsupported(format_args!("a vector of `{}`", self.show(element)));
            }
            Kind::Pointer => Type::I64,
            _ => fail!("`{}` cannot be the element of a vector", self.show(element)),
        };
        match u32::try_from(lanes).ok().and_then(|lanes| Type::vector(lane, lanes)) {
            Some(ty) => self.intern(Kind::Vector { element, lanes: ty.lanes() }, &[]),
            None => unsupported(format_args!("the vector `<{lanes} x {}>`", self.show(element))),
        }
    }

    /// `element`, with as many lanes as `shape` has.
    #[inline]
    pub fn shaped_like(&mut self, shape: TypeId, element: TypeId) -> Res<TypeId> {
        match self[shape].kind {
            Kind::Vector { lanes, .. } => self.vector(element, lanes.into()),
            _ => Ok(element),
        }
    }

    pub fn array(&mut self, element: TypeId, len: u64) -> Res<TypeId> {
        self.check_members(&[element])?;
        self.intern(Kind::Array { element, len }, &[])
    }

    pub fn structure(&mut self, fields: &[TypeId], packed: bool) -> Res<TypeId> {
        self.check_members(fields)?;
        self.intern(Kind::Struct { packed }, fields)
    }

    pub fn function(&mut self, result: TypeId, params: &[TypeId], variadic: bool) -> Res<TypeId> {
        let bad_param = params.iter().find(|&&ty| ty != TypeId::METADATA && !self.is_data(ty));
        let bad_result = (result != TypeId::VOID && !self.is_data(result)).then_some(&result);
        if let Some(&ty) = bad_param.or(bad_result) {
            fail!("a function cannot take or return `{}`", self.show(ty));
        }
        self.intern(Kind::Function { result, variadic }, params)
    }

    /// A new struct that is distinct from all others, and opaque until it is defined.
    pub fn named(&mut self, name: &[u8]) -> TypeId {
        let id = self.push(Kind::Opaque, &[]);
        self.rename(id, name);
        id
    }

    pub fn rename(&mut self, id: TypeId, name: &[u8]) {
        self.table[id.0 as usize].name = Some(self.names.len() as u32);
        Arc::make_mut(&mut self.names).push(excerpt(name));
    }

    pub fn define(&mut self, id: TypeId, fields: &[TypeId], packed: bool) -> Res<()> {
        self.check_members(fields)?;
        let members = self.push_members(fields);
        let data = &mut self.table[id.0 as usize];
        (data.kind, data.members) = (Kind::Struct { packed }, members);
        Ok(())
    }

    fn is_data(&self, id: TypeId) -> bool {
        !matches!(self[id].kind, Kind::Void | Kind::Label | Kind::Metadata | Kind::Function { .. })
    }

    fn check_members(&self, members: &[TypeId]) -> Res<()> {
        match members.iter().find(|&&ty| !self.is_data(ty)) {
            Some(&ty) => fail!("`{}` cannot be part of an array or struct", self.show(ty)),
            None => Ok(()),
        }
    }

    fn intern(&mut self, kind: Kind, members: &[TypeId]) -> Res<TypeId> {
        let mut key = FxBuildHasher.hash_one((kind, members));
        while let Some(&id) = self.interned.get(&key) {
            if self[id].kind == kind && self.members(id).iter().map(|it| &it.ty).eq(members) {
                return Ok(id);
            }
            key = key.wrapping_add(1);
        }
        let id = self.push(kind, members);
        if let Some(layout) = self.layout.clone() {
            self.lay_out(id, &layout, 0).map_err(|(_, error)| error)?;
        }
        self.interned.insert(key, id);
        Ok(id)
    }

    fn push_members(&mut self, members: &[TypeId]) -> Run {
        let start = self.members.len();
        self.members.extend(members.iter().map(|&ty| Member { ty, first_leaf: 0, offset: 0 }));
        Run::since(start, &self.members)
    }

    fn push(&mut self, kind: Kind, members: &[TypeId]) -> TypeId {
        let class = match kind {
            Kind::Number(ty) if ty.is_int() => Class::Int,
            Kind::Number(_) => Class::Float,
            Kind::Pointer => Class::Pointer,
            Kind::Vector { element, .. } => self[element].class,
            _ => Class::Other,
        };
        let members = self.push_members(members);
        self.table.push(TypeData {
            kind,
            class,
            ir: Type::VOID,
            alignment: Alignment::default(),
            leaves: 0,
            size: UNSIZED,
            members,
            name: None,
            depth: 0,
            progress: Progress::Waiting,
        });
        TypeId(self.table.len() as u32 - 1)
    }

    #[inline]
    pub fn members(&self, id: TypeId) -> &[Member] {
        self[id].members.of(&self.members)
    }

    /// A vector's element; any other type itself.
    #[inline]
    pub fn element(&self, id: TypeId) -> TypeId {
        if let Kind::Vector { element, .. } = self[id].kind { element } else { id }
    }

    /// The result and whether it is variadic; the parameters are its members.
    #[inline]
    pub fn signature(&self, id: TypeId) -> Res<(TypeId, bool)> {
        match self[id].kind {
            Kind::Function { result, variadic } => Ok((result, variadic)),
            _ => fail!("`{}` is not a function type", self.show(id)),
        }
    }

    #[inline]
    pub fn size(&self, id: TypeId) -> Res<u64> {
        match self[id].size {
            UNSIZED => fail!("the type `{}` has no size, or is too large", self.show(id)),
            size => Ok(size),
        }
    }

    #[inline]
    pub fn expect(&self, found: TypeId, expected: TypeId) -> Res<()> {
        if found == expected { Ok(()) } else { self.expect_alike(found, expected) }
    }

    #[cold]
    fn expect_alike(&self, found: TypeId, expected: TypeId) -> Res<()> {
        // Every pointer is kept as a generic address, so any will do for one.
        if expected == TypeId::PTR && self.space(found).is_some() {
            return Ok(());
        }
        let (found, expected) = (self.show(found), self.show(expected));
        fail!("expected a value of type `{expected}`, found one of type `{found}`")
    }

    /// Replaces the contents of `out` with the leaves of a value of this type.
    pub fn leaves(&self, id: TypeId, out: &mut Vec<Leaf>) -> Res<()> {
        if self[id].size == UNSIZED {
            fail!("a value cannot have the type `{}`", self.show(id));
        } else if self[id].leaves > MAX_LEAVES {
            fail!("a value of type `{}` has more than {MAX_LEAVES} leaves", self.show(id));
        }
        out.clear();
        self.collect_leaves(id, 0, out);
        Ok(())
    }

    fn collect_leaves(&self, id: TypeId, offset: u64, out: &mut Vec<Leaf>) {
        match self[id].kind {
            _ if self[id].leaves == 0 => {}
            Kind::Array { element, len } => (0..len).for_each(|index| {
                self.collect_leaves(element, offset + index * self[element].size, out);
            }),
            Kind::Struct { .. } => self.members(id).iter().for_each(|member| {
                self.collect_leaves(member.ty, offset + member.offset, out);
            }),
            _ => out.push(Leaf {
                ty: self[id].ir,
                is_pointer: self[id].class == Class::Pointer,
                offset,
            }),
        }
    }

    /// How many fields, elements or lanes the type has.
    pub fn arity(&self, id: TypeId) -> Option<u64> {
        match self[id].kind {
            Kind::Vector { lanes, .. } => Some(lanes.into()),
            Kind::Array { len, .. } => Some(len),
            Kind::Struct { .. } => Some(self[id].members.len.into()),
            _ => None,
        }
    }

    /// One field of a struct or element of an array.
    #[inline]
    pub fn member(&self, id: TypeId, index: u64) -> Res<Member> {
        match self[id].kind {
            Kind::Array { element, len } if index < len => Ok(Member {
                ty: element,
                first_leaf: self[element].leaves.wrapping_mul(index as u32),
                offset: self[element].size.wrapping_mul(index),
            }),
            Kind::Struct { .. } if index < self[id].members.len.into() => {
                Ok(self.members(id)[index as usize])
            }
            _ => fail!("the type `{}` has no member {index}", self.show(id)),
        }
    }

    /// Where an index of a `getelementptr`, other than the first, leads in a type that has a size.
    #[inline]
    pub fn step(&self, id: TypeId, constant: Option<i64>) -> Res<(TypeId, Step)> {
        match (self[id].kind, constant) {
            (Kind::Struct { .. }, Some(index)) => {
                self.member(id, index as u64).map(|it| (it.ty, Step::Offset(it.offset)))
            }
            (Kind::Array { element, .. } | Kind::Vector { element, .. }, _) => {
                Ok((element, Step::Stride(self[element].size)))
            }
            (Kind::Struct { .. }, None) => {
                fail!("an index into `{}` must be a constant", self.show(id))
            }
            _ => fail!("`getelementptr` cannot index into `{}`", self.show(id)),
        }
    }
}
