//! A decoded module.
//!
//! Every operand is a slot in its function's frame: constants, addresses and special registers
//! are slots that are preset on entry. Bits above a register's width are junk, so each operation
//! truncates what it reads. Each function's code ends in a return.

use crate::types::Type;

/// One value for each thread of a warp.
pub type Lanes = [u64; 32];
pub type Slot = usize;
/// Computes a result from three operands, in all lanes. It cannot fail.
pub type Pure = Box<dyn Fn([&Lanes; 3], &mut Lanes) + Send + Sync>;
/// Gives the new value from the old one and up to two operands.
pub type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

/// Where functions seem to lie, 16 bytes apart. No data is there.
pub const CODE: u64 = 0x1000_0000;

/// The bit that the addresses of constant memory have, in their own space as in the generic one.
pub const CONSTANT: u64 = 1 << 60;

/// The text of a PTX module, checked and decoded.
#[derive(Default)]
pub struct Module {
    pub(crate) text: String,
    /// As in `sm_80`.
    pub(crate) capability: u32,
    pub(crate) functions: Vec<Function>,
    pub(crate) variables: Vec<Variable>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Generic,
    Global,
    Constant,
    Shared,
    Local,
    /// A kernel's parameters. Those of other functions are local memory.
    Parameter,
}

impl Space {
    /// What makes an address in the space generic.
    pub fn window(self) -> u64 {
        match self {
            Space::Generic | Space::Global | Space::Constant => 0,
            Space::Shared => 0x7ff1 << 48,
            Space::Local => 0x7ff2 << 48,
            Space::Parameter => 0x7ff3 << 48,
        }
    }

    /// The space that a generic address points into.
    pub fn containing(address: u64) -> Space {
        [Space::Shared, Space::Local, Space::Parameter]
            .into_iter()
            .find(|space| space.window() >> 32 == address >> 32)
            .unwrap_or(if address & CONSTANT == 0 { Space::Global } else { Space::Constant })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Variable(usize),
    Function(usize),
}

pub struct Variable {
    pub name: String,
    pub space: Space,
    pub align: u64,
    pub bytes: u64,
    /// An `.extern .shared` array, whose size the launch gives.
    pub is_dynamic: bool,
    /// The rest is zero.
    pub initial: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

/// Some bytes of an address, in a variable's initial value.
pub struct Pointer {
    pub at: usize,
    pub bytes: std::ops::Range<usize>,
    pub symbol: Symbol,
    pub addend: u64,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub is_entry: bool,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
    pub max_threads: Option<u64>,
    pub required_threads: Option<[u32; 3]>,
    pub slots: usize,
    pub presets: Vec<(Slot, Preset)>,
    /// The local memory of one call.
    pub frame_bytes: u64,
    pub frame_align: u64,
    /// Empty for a declaration.
    pub code: Vec<Instruction>,
    /// Where each label is in the code.
    pub labels: Vec<usize>,
}

/// Where a parameter, an argument or a result is.
#[derive(Clone, Copy)]
pub enum Place {
    Register { slot: Slot, bytes: usize },
    Memory { offset: u64, bytes: usize },
}

impl Place {
    pub fn bytes(self) -> usize {
        let (Place::Register { bytes, .. } | Place::Memory { bytes, .. }) = self;
        bytes
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Preset {
    Value(u64),
    Address(Symbol),
    /// The local address at this offset in the frame.
    Frame(u64),
    Thread(usize),
    Threads(usize),
    Block(usize),
    Blocks(usize),
    Lane,
    Warp,
    /// The lanes below this one, itself, and those above it: each if it is set.
    LaneMask([bool; 3]),
    DynamicShared,
    TotalShared,
}

pub struct Instruction {
    pub line: u32,
    /// A predicate, and the value for which the instruction runs.
    pub guard: Option<(Slot, bool)>,
    pub op: Op,
}

pub enum Op {
    Pure {
        to: Slot,
        from: [Slot; 3],
        compute: Pure,
    },
    Memory(Memory),
    ActiveMask(Slot),
    /// Time passes only when it is looked at.
    Clock(Slot),
    Control(Control),
    /// All lanes that `members` names have to be there.
    Collective {
        members: Slot,
        what: Collective,
    },
}

#[derive(Clone, Copy)]
pub struct Address {
    pub space: Space,
    pub base: Slot,
    pub offset: u64,
    /// The bits of the sum that count.
    pub mask: u64,
}

/// `strong` accesses are volatile or atomic, and do not race with each other.
pub enum Memory {
    Load { address: Address, element: Type, to: Vec<Slot>, strong: bool },
    Store { address: Address, element: Type, from: Vec<Slot>, strong: bool },
    Atomic { address: Address, bytes: usize, to: Slot, from: [Slot; 2], update: Update },
    Copy { to: Address, from: Address, bytes: usize, present: Slot },
    CommitCopies,
    WaitForCopies { pending: u64 },
    Allocate { to: Slot, bytes: Slot, align: u64 },
    SaveStack(Slot),
    RestoreStack(Slot),
}

pub enum Control {
    Branch { label: usize, uniform: bool },
    Switch { index: Slot, labels: Vec<usize> },
    Call(Call),
    Return,
    Exit,
    Trap,
    Barrier(Barrier),
    WarpBarrier { members: Slot },
}

pub struct Call {
    pub callee: Slot,
    pub arguments: Vec<Place>,
    pub results: Vec<Place>,
}

pub struct Barrier {
    pub id: Slot,
    pub threads: Option<Slot>,
    pub aligned: bool,
    /// `bar.arrive` does not.
    pub waits: bool,
    /// How the threads' predicates are combined, the result, and the predicate.
    pub vote: Option<(Vote, Slot, Slot)>,
}

pub enum Collective {
    Shuffle {
        mode: Shuffle,
        to: Slot,
        in_range: Slot,
        value: Slot,
        lane: Slot,
        limits: Slot,
    },
    Vote {
        mode: Vote,
        to: Slot,
        predicate: Slot,
    },
    /// Finds the members that have the same value; with `all`, none unless that is all of them.
    Match {
        to: Slot,
        value: Slot,
        mask: u64,
        all: bool,
    },
    Reduce {
        to: Slot,
        value: Slot,
        combine: Update,
    },
    LoadMatrices {
        address: Address,
        to: Vec<Slot>,
        transposed: bool,
    },
    Multiply(Multiply),
}

#[derive(Clone, Copy)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

/// `d = a * b + c` with 16 rows and 8 columns. The arrays are in the order d, a, b, c.
/// A factor of `f32` stands for `tf32`.
pub struct Multiply {
    pub types: [Type; 4],
    pub fragments: [Vec<Slot>; 4],
    pub saturates: bool,
}
