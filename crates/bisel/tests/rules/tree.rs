//! What a test function computes, before it has a body.

use bisel_interp::Bits;
use bisel_ir::{Inst, MemFlags, Op, Ordering, Shape, Type};

/// Which values of an input are worth trying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Range {
    Any,
    /// In each lane.
    Below(u32),
    NotZero,
    /// Any, but often those that are hard to round.
    Rounded,
    /// Floats on which every libm agrees closely, or a small power.
    Tame,
}

#[derive(Clone, Debug)]
pub enum Tree {
    /// In a register. Above a narrow integer there is noise.
    Input(Type, Range),
    Constant(Type, Bits),
    /// The address of a new input of this type, as the inner tree computes it from `Base` or `Symbol`.
    Address(Type, Box<Tree>),
    /// Whatever makes that come out right.
    Base,
    Symbol {
        is_local: bool,
        /// How far beyond it the input is put.
        distance: i64,
    },
    /// Computed only once, however often this number stands in a tree.
    Shared(usize, Box<Tree>),
    /// The first words of the instruction are to be its operands. A lane's index or a length may be an
    /// `i64` on any target.
    Node(Inst, Vec<Tree>),
}

/// A tree, and whether it is to get every input, if they have at most 8 bits each and 16 in all.
pub type Planned = (Tree, bool);

impl Tree {
    pub fn input(ty: Type) -> Tree {
        Tree::Input(ty, Range::Any)
    }

    pub fn place(ty: Type) -> Tree {
        Tree::Address(ty, Box::new(Tree::Base))
    }

    pub fn node(op: Op, ty: Type, immediate: u32, operands: Vec<Tree>) -> Tree {
        let mut words = [0; 3];
        if let Some(word) = words.get_mut(operands.len()) {
            *word = immediate;
        }
        Tree::Node(Inst::new(op, ty, words), operands)
    }

    /// Keeps any rule from seeing what the value is.
    pub fn hidden(self, ty: Type) -> Tree {
        Tree::node(Op::Freeze, ty, 0, vec![self])
    }

    pub fn constants(&self) -> Vec<(Type, Bits)> {
        match self {
            Tree::Constant(ty, bits) => vec![(*ty, bits.clone())],
            Tree::Node(_, operands) => operands.iter().flat_map(Tree::constants).collect(),
            Tree::Shared(_, inner) => inner.constants(),
            _ => Vec::new(),
        }
    }
}

/// The words that may follow the operands.
pub fn immediates(op: Op, ty: Type, source: Type) -> Vec<u32> {
    let ordered = |orderings: &[Ordering]| {
        orderings
            .iter()
            .map(|&it| MemFlags::aligned(ty.bytes().max(1).ilog2() as u8).ordered(it).0)
            .collect()
    };
    match op {
        Op::ICmp => (0..10).collect(),
        Op::FCmp => (1..15).collect(),
        Op::IsClass => {
            (0..10).map(|bit| 1 << bit).chain([3, 0x60, 0x204, 0x1f8, 0x3fc, 0x155]).collect()
        }
        Op::Fence => (0..5).collect(),
        Op::Prefetch => (0..8).collect(),
        Op::Load | Op::Store => vec![0],
        Op::AtomicLoad => ordered(&[Ordering::Relaxed, Ordering::Acquire, Ordering::SeqCst]),
        Op::AtomicStore => ordered(&[Ordering::Relaxed, Ordering::Release, Ordering::SeqCst]),
        _ if op.shape() == Shape::Update => ordered(&[Ordering::SeqCst]),
        _ => vec![source.raw()],
    }
}

/// The operands that an instruction takes when no pattern says more.
pub fn plain_operands(op: Op, ty: Type, source: Type) -> Vec<Tree> {
    use Op::*;
    let own =
        Tree::Input(ty, if bisel_interp::is_approximate(op) { Range::Tame } else { Range::Any });
    let lane = Tree::Input(Type::I64, Range::Below(ty.lanes()));
    match (op, op.shape()) {
        (Shl | LShr | AShr | UShlSat | SShlSat, _) => {
            vec![own, Tree::Input(ty, Range::Below(ty.element().bits()))]
        }
        (UDiv | SDiv | URem | SRem, _) => vec![own, Tree::Input(ty, Range::NotZero)],
        (Powi, _) => vec![own, Tree::Input(Type::I32, Range::Tame)],
        (Ldexp, _) => vec![
            own,
            Tree::input(if ty.is_vector() { ty.with_element(Type::I32) } else { Type::I32 }),
        ],
        (_, Shape::Select) => vec![Tree::input(Type::I1), own.clone(), own],
        (SiToFp | UiToFp | FpTrunc, _) => vec![Tree::Input(source, Range::Rounded)],
        (_, Shape::Convert) => vec![Tree::input(source)],
        (_, Shape::Load | Shape::Effect) => vec![Tree::place(ty)],
        (_, Shape::Store | Shape::Update) => vec![own, Tree::place(ty)],
        (_, Shape::CompareSwap) => vec![Tree::place(ty), own.clone(), own],
        (_, Shape::ExtractLane) => vec![own, lane],
        (_, Shape::InsertLane) => vec![own, Tree::input(ty.element()), lane],
        _ => vec![own; op.arity()],
    }
}
