//! Appends instructions to a [`Function`].
//!
//! Blocks are filled one at a time, in any order, the entry first. The builder trusts its caller
//! about types; [`verify`](crate::verify) checks them. It folds only what costs nothing to see:
//! constant offsets, casts to the same type, and constants on the left of a comparison.

use std::borrow::Cow;

use crate::finish::{BuildError, Incoming};
use crate::signature::PooledSignature;
use crate::{
    Block, BlockData, Edge, FloatPredicate, Function, InlineAsm, Inst, IntPredicate, Landing,
    MemFlags, Op, Signature, Slot, SlotData, Symbol, Type, Value,
};

pub struct Builder<'f> {
    function: &'f mut Function,
    current: Block,
}

impl<'f> Builder<'f> {
    /// The entry block. Its parameters, the values from 0 up, are the function's arguments.
    pub const ENTRY: Block = Block(0);

    /// Empties `function` and opens its entry block.
    pub fn new(
        function: &'f mut Function,
        symbol: Symbol,
        pointer: Type,
        signature: Signature,
    ) -> Self {
        function.clear();
        function.symbol = symbol;
        function.pointer = pointer;
        let mut builder = Builder { function, current: Builder::ENTRY };
        builder.pool_signature(signature);
        let entry = builder.create_block();
        builder.start_block(entry);
        for param in signature.params {
            builder.param(param.ty);
        }
        builder
    }

    /// Starts a new body for `old`, in which its constants, slots and imports mean what they did.
    pub fn rewrite(function: &'f mut Function, old: &Function, signature: Signature) -> Self {
        let builder = Builder::new(function, old.symbol, old.pointer, signature);
        let function = &mut *builder.function;
        function.constants.clone_from(&old.constants);
        function.bytes.clone_from(&old.bytes);
        function.slots.clone_from(&old.slots);
        function.imports.clone_from(&old.imports);
        function.asms.clone_from(&old.asms);
        function.has_strict_floats = old.has_strict_floats;
        function.selector_types.clone_from(&old.selector_types);
        for index in 0..old.blocks.len() {
            if index > 0 {
                function.blocks.push(BlockData::EMPTY);
            }
            function.blocks[index].address_taken = old.blocks[index].address_taken;
        }
        function.labels.clone_from(&old.labels);
        builder
    }

    /// Goes on where the last builder of this unfinished function stopped.
    #[inline]
    pub fn resume(function: &'f mut Function) -> Self {
        Builder { current: function.filled.last().copied().unwrap_or(Builder::ENTRY), function }
    }

    /// Changes the size or alignment of a slot.
    pub fn slot_mut(&mut self, slot: Slot) -> &mut SlotData {
        &mut self.function.slots[slot.index()]
    }

    #[inline]
    pub fn debug(&mut self) -> &mut crate::debug::Body {
        &mut self.function.debug
    }

    pub fn make_floats_strict(&mut self) {
        self.function.has_strict_floats = true;
    }

    /// What has been built so far. Layout, counts and edge arguments are not there yet.
    #[inline]
    pub fn function(&self) -> &Function {
        self.function
    }

    #[inline]
    pub fn pointer(&self) -> Type {
        self.function.pointer
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    /// The value that the next instruction will be.
    #[inline]
    pub fn next_value(&self) -> Value {
        Value(self.function.insts.len() as u32)
    }

    /// Checks the structure and establishes the invariants of [`Function`].
    pub fn finish(self) -> Result<(), BuildError> {
        self.function.finish()
    }

    // Blocks

    pub fn create_block(&mut self) -> Block {
        self.function.blocks.push(BlockData::EMPTY);
        Block(self.function.blocks.len() as u32 - 1)
    }

    /// Goes on in a block that is still empty. The block before must have its terminator.
    #[inline]
    pub fn start_block(&mut self, block: Block) {
        self.function.blocks[block.index()].start = self.function.insts.len() as u32;
        self.function.filled.push(block);
        self.current = block;
    }

    #[inline]
    pub fn current_block(&self) -> Block {
        self.current
    }

    /// Adds a parameter to the current block, which must hold nothing else yet.
    #[inline]
    pub fn param(&mut self, ty: Type) -> Value {
        let block = &mut self.function.blocks[self.current.index()];
        let index = block.params;
        block.params += 1;
        self.push(Op::Param, ty, [index, 0, 0])
    }

    /// Says, as a phi does, what every edge from `from` passes to parameter `index` of `to`.
    /// It may be said at any time before [`finish`](Builder::finish).
    #[inline]
    pub fn incoming(&mut self, from: Block, to: Block, index: u32, value: Value) {
        self.function.pending.incoming.push(Incoming { from, to, index, value });
    }

    /// Makes one of the module's label symbols point at `block`.
    pub fn bind_label(&mut self, label: Symbol, block: Block) {
        self.function.blocks[block.index()].address_taken = true;
        self.function.labels.push((label, block));
    }

    // Constants

    #[inline]
    pub fn push_constant(&mut self, constant: Inst) -> Value {
        self.function.constants.push(constant);
        Value::constant(self.function.constants.len() - 1)
    }

    /// An integer of any width: `value`, truncated or sign-extended.
    #[inline]
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        let Some(spare) = 64u32.checked_sub(ty.bits()) else { return self.wide_int(ty, value) };
        self.push_constant(Inst::with_bits(Op::Const, ty, 0, value << spare >> spare))
    }

    #[cold]
    fn wide_int(&mut self, ty: Type, value: i64) -> Value {
        let mut bytes = value.to_le_bytes().to_vec();
        bytes.resize(ty.bytes() as usize, (value >> 63) as u8);
        self.constant(ty, &bytes)
    }

    /// A constant of any type from its little-endian bytes. Missing bytes are zero, and bits beyond
    /// the type are dropped. The lanes of a vector are packed without padding.
    pub fn constant(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let size = ty.bytes() as usize;
        let bytes = &bytes[..bytes.len().min(size)];
        if size <= 8 && !ty.is_vector() {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            let bits = i64::from_le_bytes(word);
            if ty.is_int() {
                return self.int(ty, bits);
            }
            return self.push_constant(Inst::with_bits(Op::Const, ty, 0, bits));
        }
        let pool = &mut self.function.bytes;
        let start = pool.len();
        pool.extend_from_slice(bytes);
        pool.resize(start + size, 0);
        pool[start + size - 1] &= 0xff >> (size as u32 * 8 - ty.bits());
        self.push_constant(Inst::new(Op::Bytes, ty, [start as u32, 0, 0]))
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.constant(ty, &[])
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.push_constant(Inst::new(Op::Undef, ty, [0; 3]))
    }

    /// The address of a symbol that is not thread-local.
    #[inline]
    pub fn symbol_addr(&mut self, symbol: Symbol, offset: i64) -> Value {
        self.push_constant(Inst::with_bits(Op::SymbolAddr, self.pointer(), symbol.0, offset))
    }

    /// The symbol for a routine of the runtime libraries, which the module need not declare.
    pub fn import(&mut self, name: impl Into<Cow<'static, str>>) -> Symbol {
        let (name, imports) = (name.into(), &mut self.function.imports);
        Symbol::import(imports.iter().position(|known| *known == name).unwrap_or_else(|| {
            imports.push(name);
            imports.len() - 1
        }))
    }

    /// Creates a stack slot and gives its address.
    #[inline]
    pub fn stack_slot(&mut self, size: u64, align_log2: u8) -> Value {
        let slot = self.create_slot(SlotData { size, align_log2 });
        self.push_constant(Inst::with_bits(Op::SlotAddr, self.pointer(), slot.0, 0))
    }

    #[inline]
    pub fn create_slot(&mut self, data: SlotData) -> Slot {
        self.function.slots.push(data);
        Slot(self.function.slots.len() as u32 - 1)
    }

    /// Says that something has the block's address.
    pub fn expose(&mut self, block: Block) {
        self.function.blocks[block.index()].address_taken = true;
    }

    pub fn block_addr(&mut self, block: Block) -> Value {
        self.function.blocks[block.index()].address_taken = true;
        self.push_constant(Inst::new(Op::BlockAddr, self.pointer(), [block.0, 0, 0]))
    }

    /// A callee that runs the assembly.
    pub fn inline_asm(&mut self, asm: InlineAsm) -> Value {
        self.function.asms.push(asm);
        let index = self.function.asms.len() as u32 - 1;
        self.push_constant(Inst::new(Op::Asm, self.pointer(), [index, 0, 0]))
    }

    /// The assembly that a callee from [`inline_asm`](Builder::inline_asm) runs.
    pub fn asm_mut(&mut self, callee: Value) -> &mut InlineAsm {
        let index = self.function.def(callee).words[0];
        &mut self.function.asms[index as usize]
    }

    /// A callee for an intrinsic that has no operation of its own.
    pub fn intrinsic(&mut self, name: String) -> Value {
        let symbol = self.import(name);
        self.push_constant(Inst::new(Op::Intrinsic, self.pointer(), [symbol.0, 0, 0]))
    }

    /// Stands for a value that will be given to [`resolve`](Builder::resolve).
    pub fn placeholder(&mut self, ty: Type) -> Value {
        self.function.pending.has_placeholders = true;
        self.push_constant(Inst::new(Op::Placeholder, ty, [Value::NONE.0, 0, 0]))
    }

    pub fn resolve(&mut self, placeholder: Value, value: Value) {
        self.function.constants[placeholder.index()].words[0] = value.0;
    }

    // Instructions

    /// Appends any instruction that has no list and is no terminator.
    #[inline]
    pub fn push(&mut self, op: Op, ty: Type, words: [u32; 3]) -> Value {
        let value = self.next_value();
        self.function.insts.push(Inst::new(op, ty, words));
        value
    }

    #[inline]
    pub fn unary(&mut self, op: Op, ty: Type, a: Value) -> Value {
        self.push(op, ty, [a.0, 0, 0])
    }

    #[inline]
    pub fn binary(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        self.push(op, ty, [a.0, b.0, 0])
    }

    #[inline]
    pub fn ternary(&mut self, op: Op, ty: Type, a: Value, b: Value, c: Value) -> Value {
        match op {
            Op::FShl if self.function.is_same(a, b) => self.binary(Op::RotL, ty, a, c),
            Op::FShr if self.function.is_same(a, b) => self.binary(Op::RotR, ty, a, c),
            _ => self.push(op, ty, [a.0, b.0, c.0]),
        }
    }

    /// `address + offset`, folded into the address if that is a constant.
    #[inline]
    pub fn offset(&mut self, address: Value, offset: i64) -> Value {
        if offset == 0 {
            return address;
        }
        if address.is_constant() {
            let def = *self.function.def(address);
            if matches!(def.op, Op::SymbolAddr | Op::SlotAddr) {
                let sum = def.bits().wrapping_add(offset);
                return self.push_constant(Inst::with_bits(def.op, def.ty(), def.words[0], sum));
            }
        }
        let offset = self.int(self.pointer(), offset);
        self.binary(Op::Add, self.pointer(), address, offset)
    }

    #[inline]
    pub fn icmp(&mut self, predicate: IntPredicate, ty: Type, a: Value, b: Value) -> Value {
        if a.is_constant() && !b.is_constant() {
            return self.push(Op::ICmp, ty, [b.0, a.0, predicate.swapped() as u32]);
        }
        self.push(Op::ICmp, ty, [a.0, b.0, predicate as u32])
    }

    /// Never appends an `fcmp` whose answer is fixed.
    pub fn fcmp(&mut self, predicate: FloatPredicate, ty: Type, a: Value, b: Value) -> Value {
        match predicate {
            FloatPredicate::False => self.zero(ty.as_bool()),
            FloatPredicate::True => {
                self.constant(ty.as_bool(), &vec![0xff; ty.as_bool().bytes() as usize])
            }
            _ => self.push(Op::FCmp, ty, [a.0, b.0, predicate as u32]),
        }
    }

    #[inline]
    pub fn select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Value {
        self.push(Op::Select, ty, [condition.0, a.0, b.0])
    }

    /// A conversion to the type that the value already has gives the value itself.
    #[inline]
    pub fn convert(&mut self, op: Op, to: Type, from: Type, value: Value) -> Value {
        if to == from { value } else { self.push(op, to, [value.0, from.raw(), 0]) }
    }

    /// Truncates or extends an integer, or each lane of a vector, as the widths require.
    #[inline]
    pub fn resize(&mut self, to: Type, from: Type, value: Value, signed: bool) -> Value {
        let extend = if signed { Op::SExt } else { Op::ZExt };
        self.convert(if to.bits() < from.bits() { Op::Trunc } else { extend }, to, from, value)
    }

    #[inline]
    pub fn load(&mut self, ty: Type, address: Value, flags: MemFlags) -> Value {
        self.push(Op::Load, ty, [address.0, flags.0, 0])
    }

    #[inline]
    pub fn store(&mut self, ty: Type, value: Value, address: Value, flags: MemFlags) {
        self.push(Op::Store, ty, [value.0, address.0, flags.0]);
    }

    /// Appends a call and its results, and gives the first of those; the others follow it.
    pub fn call(&mut self, callee: Value, args: &[Value], signature: Signature) -> Value {
        debug_assert_eq!(args.len(), signature.params.len());
        let (list, index) = (self.pool_list(args), self.pool_signature(signature));
        let call = self.push(Op::Call, Type::VOID, [callee.0, list, index]);
        for (index, result) in signature.results.iter().enumerate() {
            self.push(Op::Result, result.ty, [index as u32, 0, 0]);
        }
        call.plus(1)
    }

    /// `op` is `native` or `native_effect`.
    pub fn native(&mut self, op: Op, ty: Type, index: u32, args: &[Value]) -> Value {
        let list = self.pool_list(args);
        self.push(op, ty, [list, args.len() as u32, index])
    }

    /// Gives the exception; the selector follows it.
    pub fn landing_pad(&mut self, landing: Landing) -> Value {
        self.function.landings.push(landing);
        self.push(Op::LandingPad, Type::VOID, [self.function.landings.len() as u32 - 1, 0, 0]);
        let exception = self.push(Op::Result, self.pointer(), [0; 3]);
        self.push(Op::Result, Type::I32, [1, 0, 0]);
        exception
    }

    /// What a landing pad's selector is when it catches this type. This is a search.
    pub fn selector_for(&mut self, descriptor: Option<Symbol>) -> Value {
        let types = &mut self.function.selector_types;
        let index = types.iter().position(|&known| known == descriptor).unwrap_or_else(|| {
            types.push(descriptor);
            types.len() - 1
        });
        self.push_constant(Inst::with_bits(Op::Const, Type::I32, Inst::SELECTOR, index as i64 + 1))
    }

    // Terminators

    /// Ends the block with an instruction that has no list.
    #[inline]
    pub fn terminate(&mut self, op: Op, ty: Type, words: [u32; 3], targets: &[Block]) {
        self.push(op, ty, words);
        let function = &mut *self.function;
        let first = function.edges.len() as u32;
        function.edges.extend(targets.iter().map(|&target| Edge { target, args: 0 }));
        let block = &mut function.blocks[self.current.index()];
        block.end = function.insts.len() as u32;
        block.edges = first..function.edges.len() as u32;
    }

    #[inline]
    pub fn jump(&mut self, target: Block) {
        self.terminate(Op::Jump, Type::VOID, [0; 3], &[target]);
    }

    #[inline]
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.terminate(Op::Branch, Type::I1, [condition.0, 0, 0], &[if_true, if_false]);
    }

    /// Says how often a `branch` takes each of its edges. Any other instruction stays as it is.
    pub fn weigh(&mut self, branch: Value, [first, second]: [u32; 2]) {
        let (inst, total) =
            (&mut self.function.insts[branch.index()], first as u64 + second as u64);
        if inst.op == Op::Branch && total != 0 {
            inst.words[1] = ((u64::from(first) << 16) / total).clamp(1, 0xffff) as u32;
        }
    }

    /// `targets` is the default, then one block per case. The cases are distinct constants.
    pub fn switch(&mut self, ty: Type, value: Value, cases: &[Value], targets: &[Block]) {
        debug_assert_eq!(cases.len() + 1, targets.len());
        let list = self.pool_list(cases);
        self.terminate(Op::Switch, ty, [value.0, list, cases.len() as u32], targets);
    }

    pub fn indirect_jump(&mut self, address: Value, targets: &[Block]) {
        self.terminate(Op::IndirectJump, self.pointer(), [address.0, 0, 0], targets);
    }

    /// Ends a block whose last instruction is a call that may unwind.
    pub fn invoked(&mut self, normal: Block, unwind: Block) {
        self.terminate(Op::Invoked, Type::VOID, [0; 3], &[normal, unwind]);
    }

    pub fn ret(&mut self, values: &[Value]) {
        let list = self.pool_list(values);
        self.terminate(Op::Return, Type::VOID, [list, values.len() as u32, 0], &[]);
    }

    pub fn unreachable(&mut self) {
        self.terminate(Op::Unreachable, Type::VOID, [0; 3], &[]);
    }

    #[inline]
    fn pool_list(&mut self, values: &[Value]) -> u32 {
        let start = self.function.lists.len() as u32;
        self.function.lists.extend(values.iter().copied());
        start
    }

    #[inline]
    fn pool_signature(&mut self, signature: Signature) -> u32 {
        let function = &mut *self.function;
        function.signatures.push(PooledSignature {
            start: function.abi_params.len() as u32,
            params: signature.params.len() as u32,
            results: signature.results.len() as u32,
            info: signature.info,
        });
        function.abi_params.extend(signature.params.iter().copied());
        function.abi_params.extend(signature.results.iter().copied());
        function.signatures.len() as u32 - 1
    }
}
