//! One function body, in flat vectors that are reused from one function to the next.
//!
//! Once [`Builder::finish`](crate::Builder::finish) has succeeded:
//! - a block is a range of instructions: its parameters first, one terminator last
//! - every edge has one argument per parameter of its target
//! - [`Function::layout`] lists the reachable blocks, each after one of its predecessors and hence
//!   after all of its dominators
//! - use and predecessor counts cover the reachable blocks only.

use std::borrow::Cow;
use std::ops::Range;

use crate::finish::Pending;
use crate::signature::PooledSignature;
use crate::{AbiParam, Block, InlineAsm, Inst, Op, Signature, Slot, Symbol, Type, Value};

pub(crate) const NOWHERE: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub struct BlockData {
    /// The instructions, as indices.
    pub start: u32,
    pub end: u32,
    pub params: u32,
    pub(crate) edges: Range<u32>,
    /// The index in the layout; `u32::MAX` if the block is unreachable.
    pub position: u32,
    /// How many edges lead here.
    pub predecessors: u32,
    pub address_taken: bool,
}

impl BlockData {
    pub(crate) const EMPTY: BlockData = BlockData {
        start: NOWHERE,
        end: NOWHERE,
        params: 0,
        edges: 0..0,
        position: NOWHERE,
        predecessors: 0,
        address_taken: false,
    };

    pub fn is_started(&self) -> bool {
        self.start != NOWHERE
    }

    pub fn is_reachable(&self) -> bool {
        self.position != NOWHERE
    }

    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        (self.start..self.end).contains(&value.0)
    }

    #[inline]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (self.start..self.end).map(Value)
    }

    #[inline]
    pub fn param_values(&self) -> impl Iterator<Item = Value> + use<> {
        (self.start..self.start + self.params).map(Value)
    }

    #[inline]
    pub fn terminator(&self) -> Value {
        Value(self.end - 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: Block,
    /// Where the arguments start in the function's lists.
    pub(crate) args: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct SlotData {
    pub size: u64,
    pub align_log2: u8,
}

/// A type's descriptor; `None` matches every exception.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    Catch(Option<Symbol>),
    Filter(Vec<Option<Symbol>>),
}

/// Which exceptions a landing pad wants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Landing {
    pub cleanup: bool,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub symbol: Symbol,
    pub pointer: Type,
    /// Names that the module need not declare: runtime routines and intrinsics.
    pub imports: Vec<Cow<'static, str>>,
    /// Where the module's label symbols for this function point.
    pub labels: Vec<(Symbol, Block)>,
    pub asms: Vec<InlineAsm>,
    pub landings: Vec<Landing>,
    /// A landing pad's selector is 1 for the first of these types, 2 for the second, and so on.
    pub selector_types: Vec<Option<Symbol>>,
    /// Whether it may change the rounding mode or read the exception flags, so that operations on
    /// floats must stay as and where they are.
    pub has_strict_floats: bool,
    pub debug: crate::debug::Body,
    pub(crate) insts: Vec<Inst>,
    pub(crate) constants: Vec<Inst>,
    pub(crate) use_counts: Vec<u32>,
    pub(crate) blocks: Vec<BlockData>,
    /// The blocks in the order in which they were filled, which is that of their instructions.
    pub(crate) filled: Vec<Block>,
    pub(crate) layout: Vec<Block>,
    pub(crate) edges: Vec<Edge>,
    pub(crate) lists: Vec<Value>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) slots: Vec<SlotData>,
    /// The function's own signature, then one per call.
    pub(crate) signatures: Vec<PooledSignature>,
    pub(crate) abi_params: Vec<AbiParam>,
    pub(crate) pending: Pending,
}

impl Function {
    pub(crate) fn clear(&mut self) {
        self.imports.clear();
        self.labels.clear();
        self.asms.clear();
        self.has_strict_floats = false;
        self.debug.clear();
        self.landings.clear();
        self.selector_types.clear();
        self.insts.clear();
        self.constants.clear();
        self.use_counts.clear();
        self.blocks.clear();
        self.filled.clear();
        self.layout.clear();
        self.edges.clear();
        self.lists.clear();
        self.bytes.clear();
        self.slots.clear();
        self.signatures.clear();
        self.abi_params.clear();
        self.pending.clear();
    }

    /// The instruction or constant that defines the value.
    #[inline(always)]
    pub fn def(&self, value: Value) -> &Inst {
        let table = if value.is_constant() { &self.constants } else { &self.insts };
        &table[value.index()]
    }

    #[inline]
    pub fn insts(&self) -> &[Inst] {
        &self.insts
    }

    #[inline]
    pub fn constants(&self) -> &[Inst] {
        &self.constants
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.def(value).result_type()
    }

    /// The bits of a `const`.
    #[inline(always)]
    pub fn as_const(&self, value: Value) -> Option<i64> {
        let def = value.is_constant().then(|| &self.constants[value.index()])?;
        (def.op == Op::Const).then(|| def.bits())
    }

    /// The contents of a `bytes` constant.
    pub fn bytes_of(&self, constant: &Inst) -> &[u8] {
        &self.bytes[constant.words[0] as usize..][..constant.ty().bytes() as usize]
    }

    /// Equal constants count as one, since bitcode shares them and text does not.
    pub fn is_same(&self, a: Value, b: Value) -> bool {
        let contents = |value| match *self.def(value) {
            def if def.op == Op::Bytes => Some((None, self.bytes_of(&def))),
            def => (def.op != Op::Placeholder).then_some((Some(def), &[][..])),
        };
        a == b
            || (a.is_constant()
                && b.is_constant()
                && contents(a).is_some()
                && contents(a) == contents(b))
    }

    /// How many operands name this instruction.
    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self.use_counts[value.index()]
    }

    #[inline]
    pub fn block(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }

    /// The `landing_pad` that the block starts with, if unwinding enters it.
    #[inline]
    pub fn landing_pad(&self, block: Block) -> Option<&Inst> {
        let data = (!self.landings.is_empty()).then(|| self.block(block))?;
        Some(&self.insts[(data.start + data.params) as usize]).filter(|it| it.op == Op::LandingPad)
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The reachable blocks, the entry first.
    #[inline]
    pub fn layout(&self) -> &[Block] {
        &self.layout
    }

    /// The block that holds an instruction. This is a search.
    pub fn block_of(&self, value: Value) -> Block {
        self.filled[self.filled.partition_point(|&block| self.block(block).end <= value.0)]
    }

    #[inline]
    pub fn edges(&self, block: Block) -> &[Edge] {
        let edges = &self.block(block).edges;
        &self.edges[edges.start as usize..edges.end as usize]
    }

    #[inline]
    pub fn edge_args(&self, edge: Edge) -> &[Value] {
        self.list(edge.args, self.block(edge.target).params)
    }

    #[inline]
    fn list(&self, start: u32, len: u32) -> &[Value] {
        &self.lists[start as usize..][..len as usize]
    }

    /// The arguments of a call or a native, the values of a return or the cases of a switch.
    #[inline]
    pub fn list_of(&self, inst: &Inst) -> &[Value] {
        match inst.op {
            Op::Call => self.list(inst.words[1], self.signatures[inst.words[2] as usize].params),
            Op::Return | Op::Native | Op::NativeEffect => self.list(inst.words[0], inst.words[1]),
            Op::Switch => self.list(inst.words[1], inst.words[2]),
            _ => &[],
        }
    }

    #[inline]
    pub fn signature(&self) -> Signature<'_> {
        self.pooled_signature(0)
    }

    #[inline]
    pub fn call_signature(&self, call: &Inst) -> Signature<'_> {
        self.pooled_signature(call.words[2] as usize)
    }

    /// The function's own signature, then those of its calls.
    pub fn signatures(&self) -> impl Iterator<Item = Signature<'_>> {
        (0..self.signatures.len()).map(|index| self.pooled_signature(index))
    }

    #[inline]
    fn pooled_signature(&self, index: usize) -> Signature<'_> {
        let pooled = &self.signatures[index];
        let (params, rest) =
            self.abi_params[pooled.start as usize..].split_at(pooled.params as usize);
        Signature { params, results: &rest[..pooled.results as usize], info: pooled.info }
    }

    /// Moves the function to another module, given what each of its symbols is there.
    pub fn map_symbols(&mut self, mut map: impl FnMut(Symbol) -> Symbol) {
        let constants = self.constants.iter_mut().filter(|it| it.op == Op::SymbolAddr);
        let thread_locals = self.insts.iter_mut().filter(|it| it.op == Op::TlsAddress);
        for inst in constants.chain(thread_locals).filter(|it| it.symbol().as_import().is_none()) {
            inst.words[0] = map(inst.symbol()).0;
        }
        let clauses = self.landings.iter_mut().flat_map(|landing| &mut landing.clauses);
        let caught = clauses.flat_map(|clause| match clause {
            Clause::Catch(descriptor) => std::slice::from_mut(descriptor),
            Clause::Filter(allowed) => allowed,
        });
        let labels = self.labels.iter_mut().map(|label| &mut label.0);
        let types = caught.chain(&mut self.selector_types).flatten();
        types.chain(labels).chain([&mut self.symbol]).for_each(|symbol| *symbol = map(*symbol));
    }

    pub fn slots(&self) -> &[SlotData] {
        &self.slots
    }

    pub fn slot(&self, slot: Slot) -> SlotData {
        self.slots[slot.index()]
    }
}
