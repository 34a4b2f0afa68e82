//! The register operands of an instruction, and the indices that name things in a function.

use bisel_emit::Reg;

macro_rules! entity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub const NONE: $name = $name(u32::MAX);

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

entity! {
    /// What one operand or block parameter defines. It fits in a register.
    Value
}
entity! {
    /// A basic block. Its number says nothing about its place in the layout.
    Block
}
entity! {
    /// A part of the stack frame.
    Slot
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Not allocated yet.
    None,
    Reg(Reg),
    Slot(Slot),
}

impl Place {
    #[inline]
    pub fn reg(self) -> Option<Reg> {
        if let Place::Reg(reg) = self { Some(reg) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    /// Written after every use has been read.
    Def,
    /// Written before that, so it shares its place with no use.
    Early,
    /// Written over the use that comes just before it among the operands.
    Tied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// Any register of the value's class.
    Reg,
    /// It may be of another class, where a convention passes floats as integers.
    Fixed(Reg),
    /// A register or a slot: for block parameters, their arguments, and copies.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub value: Value,
    pub role: Role,
    pub constraint: Constraint,
    pub place: Place,
}

impl Operand {
    #[inline]
    pub fn new(value: Value, role: Role, constraint: Constraint) -> Operand {
        Operand { value, role, constraint, place: Place::None }
    }

    #[inline]
    pub fn read(value: Value) -> Operand {
        Operand::new(value, Role::Use, Constraint::Reg)
    }

    #[inline]
    pub fn write(value: Value) -> Operand {
        Operand::new(value, Role::Def, Constraint::Reg)
    }

    #[inline]
    pub fn fixed(self, reg: Reg) -> Operand {
        Operand { constraint: Constraint::Fixed(reg), ..self }
    }

    #[inline]
    pub fn anywhere(self) -> Operand {
        Operand { constraint: Constraint::Any, ..self }
    }

    #[inline]
    pub fn at(self, place: Place) -> Operand {
        Operand { place, ..self }
    }

    #[inline]
    pub fn is_use(&self) -> bool {
        self.role == Role::Use
    }
}
