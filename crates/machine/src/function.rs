//! One function in machine SSA, in memory that is reused from one function to the next.
//!
//! - [`Function::order`] lists the blocks that count, the entry first. Each ends with its terminator.
//! - Until the blocks are laid out, no edge leads from a block with several successors to one with
//!   several predecessors. Only a `Jump` ever leads to a block with parameters.
//! - Until it is allocated, each value has one def. Later, copies and repeats of it define it again.
//! - Block `n` has label `n` in the code, so the generic function's labels and `block` constants
//!   name machine blocks too.
//! - The flags are no value. What sets them for an instruction is before it in the same block, unless
//!   the function [is kept](Function::is_kept).

use bisel_emit::{Features, Form, Platform, Reg, RegSet};
use bisel_ir::{AbiParam, CallInfo, Signature, Symbol, Type};
use bisel_target::Isa;
use smallvec::SmallVec;

use crate::{Base, Block, Immediate, Inst, Label, Op, Operand, Slot, Value};

/// How far a function has come. Each stage includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Selected,
    /// Arguments and results are where the convention wants them.
    CallsLowered,
    /// Every operand has a place, and each argument of a jump that of its parameter.
    Allocated,
    /// It has its prologue and epilogues.
    Framed,
    /// The order is that of the code. A block that only jumps takes no room, unless its address is
    /// taken: what leads to it goes straight to its target.
    LaidOut,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    /// It gives the class, and how many bits a copy must keep.
    pub ty: Type,
    /// The register that it must have for its whole life.
    pub pin: Option<Reg>,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: Block,
    pub probability: f32,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Defs with the constraint `Any`.
    pub params: Vec<Operand>,
    pub insts: Vec<Inst>,
    /// No two have the same target.
    pub successors: SmallVec<[Edge; 2]>,
    /// How often it runs each time that the function does.
    pub frequency: f32,
    pub address_taken: bool,
    pub align_log2: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    Variable,
    /// A variable that could overflow, and so lies next to the guard.
    Exposed,
    Guard,
    /// Only the allocator's copies, and the operands that it folded, use it.
    Spill,
}

#[derive(Clone, Copy, Debug)]
pub struct SlotData {
    pub size: u64,
    pub align_log2: u8,
    pub kind: SlotKind,
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    /// Without one, the callee is the first operand.
    pub symbol: Option<Symbol>,
    pub params: SmallVec<[AbiParam; 4]>,
    pub results: SmallVec<[AbiParam; 1]>,
    pub info: CallInfo,
    /// For an `Invoke`: an index into the generic function's landings.
    pub landing: Option<u32>,
}

impl Call {
    pub fn signature(&self) -> Signature<'_> {
        Signature { params: &self.params, results: &self.results, info: self.info }
    }
}

/// What a debug binding ties its variable to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Lost,
    Value(Value),
    /// The constant that the binding itself names.
    Constant,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FrameKind {
    /// It is addressed from the stack pointer, and the frame pointer is allocatable.
    #[default]
    Bare,
    /// The same, but a frame pointer links it to its caller's.
    Linked,
    /// As in the `-O0` tier: everything is addressed from the frame pointer.
    Full,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    pub kind: FrameKind,
    /// What the prologue saves, besides a frame pointer's record.
    pub saved: RegSet,
    /// So many bytes below the incoming arguments are the author's, with any return address among them.
    pub reserved: u32,
}

pub struct Function {
    pub isa: &'static Isa,
    pub platform: &'static Platform,
    pub features: Features,
    pub stage: Stage,
    /// It has an author, whose instructions no pass may drop, exchange or reorder. Nor its blocks.
    pub is_kept: bool,
    /// The legal function that this was selected from. Its symbol, signature, constants, imports,
    /// labels, assembly, landings and debug tables are this function's too; a text does not keep its
    /// code, so no later pass may look at that.
    pub generic: bisel_ir::Function,
    pub order: Vec<Block>,
    pub values: Vec<ValueData>,
    /// The generic function's slots, under their numbers, and then others.
    pub slots: Vec<SlotData>,
    pub calls: Vec<Call>,
    /// Each entry is an index into the successors of the block that jumps through the table.
    pub tables: Vec<Vec<u32>>,
    pub pool: Vec<SmallVec<[u8; 16]>>,
    /// By debug binding.
    pub bound: Vec<Bound>,
    pub frame: Frame,
    /// Those from `block_count` on are empty, and wait to be used again.
    blocks: Vec<BlockData>,
    block_count: usize,
    operands: Vec<Operand>,
    immediates: Vec<Immediate>,
}

impl Function {
    pub const ENTRY: Block = Block(0);

    pub fn new(isa: &'static Isa, platform: &'static Platform) -> Function {
        Function {
            isa,
            platform,
            features: Features::default(),
            stage: Stage::Selected,
            is_kept: false,
            generic: Default::default(),
            order: Vec::new(),
            values: Vec::new(),
            slots: Vec::new(),
            calls: Vec::new(),
            tables: Vec::new(),
            pool: Vec::new(),
            bound: Vec::new(),
            frame: Frame::default(),
            blocks: Vec::new(),
            block_count: 0,
            operands: Vec::new(),
            immediates: Vec::new(),
        }
    }

    /// Empties all but the generic function and the features.
    pub fn clear(&mut self) {
        for block in &mut self.blocks[..self.block_count] {
            block.params.clear();
            block.insts.clear();
            block.successors.clear();
            (block.frequency, block.address_taken, block.align_log2) = Default::default();
        }
        (self.block_count, self.stage, self.frame) = (0, Stage::Selected, Frame::default());
        self.is_kept = false;
        self.order.clear();
        self.values.clear();
        self.slots.clear();
        self.calls.clear();
        self.tables.clear();
        self.pool.clear();
        self.bound.clear();
        self.operands.clear();
        self.immediates.clear();
    }

    /// An empty block, which is not in the order yet.
    pub fn new_block(&mut self) -> Block {
        if self.block_count == self.blocks.len() {
            self.blocks.push(BlockData::default());
        }
        self.block_count += 1;
        Block(self.block_count as u32 - 1)
    }

    pub fn block_count(&self) -> usize {
        self.block_count
    }

    #[inline]
    pub fn block(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }

    #[inline]
    pub fn block_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }

    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self.block(block).successors.iter().map(|edge| edge.target)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> &Inst {
        self.block(block).insts.last().expect("a block ends with its terminator")
    }

    /// Those of all blocks, in order.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.order.iter().flat_map(|&block| &self.block(block).insts)
    }

    #[inline]
    pub fn new_value(&mut self, ty: Type) -> Value {
        self.values.push(ValueData { ty, pin: None });
        Value(self.values.len() as u32 - 1)
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.values[value.index()].ty
    }

    /// If it has, only the order of the code may keep two values of one register apart.
    pub fn has_pins(&self) -> bool {
        self.values.iter().any(|value| value.pin.is_some())
    }

    /// Every register to which a value is pinned.
    pub fn pinned(&self) -> RegSet {
        let pins = self.values.iter().filter_map(|value| value.pin);
        pins.fold(RegSet::EMPTY, |set, reg| set | reg.set())
    }

    pub fn new_slot(&mut self, size: u64, align_log2: u8, kind: SlotKind) -> Slot {
        self.slots.push(SlotData { size, align_log2, kind });
        Slot(self.slots.len() as u32 - 1)
    }

    /// An instruction that is in no block yet.
    #[inline]
    pub fn new_inst(&mut self, op: Op, operands: &[Operand], immediates: &[Immediate]) -> Inst {
        let inst = Inst {
            op,
            origin: bisel_ir::Value::NONE,
            first_operand: self.operands.len() as u32,
            operand_count: operands.len() as u32,
            first_immediate: self.immediates.len() as u32,
            immediate_count: immediates.len() as u8,
            is_volatile: false,
            is_selected: false,
            vector_align_log2: None,
        };
        self.operands.extend_from_slice(operands);
        self.immediates.extend_from_slice(immediates);
        inst
    }

    /// The same instruction, with operands and immediates of its own.
    pub fn duplicate(&mut self, inst: &Inst) -> Inst {
        let (first_operand, first_immediate) =
            (self.operands.len() as u32, self.immediates.len() as u32);
        self.operands.extend_from_within(inst.operand_range());
        self.immediates.extend_from_within(inst.immediate_range());
        Inst { first_operand, first_immediate, ..*inst }
    }

    #[inline]
    pub fn operands(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.operand_range()]
    }

    #[inline]
    pub fn operands_mut(&mut self, inst: &Inst) -> &mut [Operand] {
        &mut self.operands[inst.operand_range()]
    }

    /// Gives the instruction other operands, perhaps more of them.
    pub fn set_operands(&mut self, inst: &mut Inst, operands: &[Operand]) {
        (inst.first_operand, inst.operand_count) =
            (self.operands.len() as u32, operands.len() as u32);
        self.operands.extend_from_slice(operands);
    }

    #[inline]
    pub fn immediates(&self, inst: &Inst) -> &[Immediate] {
        &self.immediates[inst.immediate_range()]
    }

    #[inline]
    pub fn immediates_mut(&mut self, inst: &Inst) -> &mut [Immediate] {
        &mut self.immediates[inst.immediate_range()]
    }

    #[inline]
    pub fn form(&self, inst: &Inst) -> Option<&'static Form> {
        if let Op::Form(index) = inst.op {
            self.platform.forms.get(usize::from(index))
        } else {
            None
        }
    }

    pub fn is_conditional(&self, inst: &Inst) -> bool {
        self.immediates(inst).contains(&Immediate::Label(Label::Taken))
    }

    pub fn is_terminator(&self, inst: &Inst) -> bool {
        use Op::*;
        matches!(
            inst.op,
            Jump | Table(_) | IndirectJump | Invoke(_) | TailCall(_) | Return | Unreachable
        ) || self.is_conditional(inst)
    }

    /// Whether it has one def and no use, and gives the same wherever it is, at no cost to the flags.
    #[inline]
    pub fn is_repeatable(&self, inst: &Inst) -> bool {
        match (inst.op, self.immediates(inst)) {
            (Op::Constant(_) | Op::Address, _) => true,
            (Op::Load(_), [Immediate::Memory(memory)]) => memory.base == Base::Incoming,
            _ => false,
        }
    }
}
