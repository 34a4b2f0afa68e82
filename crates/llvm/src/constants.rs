//! Constants as the file gives them: a graph whose nodes are not checked until they are used.
//!
//! Bitcode refers to constants that come later, and text to globals and types that do, so a reader
//! only records them; [`Folder`](crate::fold::Folder) checks and evaluates them. The module has one
//! pool, and the body that is being decoded has another whose ids follow on.

use bisel_ir::{InlineAsm, Op};

use crate::opcodes::Cast;
use crate::types::{Run, TypeId};

pub type ConstId = u32;

#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// The address of the global with that index.
    Global(u32),
    Zero,
    /// Also poison.
    Undef,
    /// A sign-extended integer or the bits of a float; of a vector, those of every lane.
    Bits(i64),
    /// A wide number, or the elements of an array or vector without padding. Little-endian.
    Bytes(Run),
    Aggregate(Run),
    Splat(ConstId),
    Cast(Cast, ConstId),
    Binary(Op, ConstId, ConstId),
    /// The source element type, then the base and the indices.
    Gep(TypeId, Run),
    /// The block is numbered as the format's reader likes.
    BlockAddress {
        function: ConstId,
        block: u32,
    },
    Asm(u32),
    /// Something that is refused if it is used: an index into the pool's messages.
    Refused(u32),
    /// Holds the id of something that is no constant, or is not defined yet.
    Gap,
}

#[derive(Clone, Copy, Debug)]
pub struct Constant {
    pub ty: TypeId,
    pub form: Form,
}

impl Constant {
    pub const GAP: Constant = Constant { ty: TypeId::VOID, form: Form::Gap };

    pub fn is_gap(&self) -> bool {
        matches!(self.form, Form::Gap)
    }
}

#[derive(Debug, Default)]
pub struct Constants {
    /// The id of the first item.
    pub first: ConstId,
    pub items: Vec<Constant>,
    pub operands: Vec<ConstId>,
    pub bytes: Vec<u8>,
    pub asms: Vec<InlineAsm>,
    pub messages: Vec<String>,
}

impl Constants {
    pub fn reset(&mut self, first: ConstId) {
        self.first = first;
        self.items.clear();
        self.operands.clear();
        self.bytes.clear();
        self.asms.clear();
        self.messages.clear();
    }

    /// The id that the next constant will have.
    #[inline]
    pub fn end(&self) -> ConstId {
        self.first + self.items.len() as u32
    }

    #[inline]
    pub fn push(&mut self, ty: TypeId, form: Form) -> ConstId {
        self.items.push(Constant { ty, form });
        self.end() - 1
    }

    pub fn add_operands(&mut self, operands: impl IntoIterator<Item = ConstId>) -> Run {
        let start = self.operands.len();
        self.operands.extend(operands);
        Run::since(start, &self.operands)
    }

    pub fn add_bytes(&mut self, bytes: impl IntoIterator<Item = u8>) -> Form {
        let start = self.bytes.len();
        self.bytes.extend(bytes);
        Form::Bytes(Run::since(start, &self.bytes))
    }

    pub fn add_refusal(&mut self, message: String) -> Form {
        self.messages.push(message);
        Form::Refused(self.messages.len() as u32 - 1)
    }
}
