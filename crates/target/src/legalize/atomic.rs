//! Atomic operations in terms of integer ones, of compare-and-swap, or of libatomic.

use bisel_ir::{Inst, IntPredicate, MemFlags, Op, Ordering, Shape, Type, Value};

use super::Rewriter;

/// C's `memory_order_seq_cst`.
const SEQUENTIAL: i64 = 5;

impl Rewriter<'_> {
    pub(super) fn atomic(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty) = (inst.op, inst.ty());
        let is_access = matches!(op, Op::AtomicLoad | Op::AtomicStore);
        let is_atomic = is_access || matches!(op.shape(), Shape::Update | Shape::CompareSwap);
        if !is_atomic || !matches!(ty.bits(), 8 | 16 | 32 | 64 | 128) {
            return None;
        }
        let int = Type::int(ty.bits());
        Some(match op {
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicSwap if ty != int => {
                let mut words = inst.words;
                if op != Op::AtomicLoad {
                    words[0] = self.convert(Op::Bitcast, int, ty, inst.arg(0)).0;
                }
                let old = self.op(Inst::new(op, int, words));
                if op == Op::AtomicStore { old } else { self.convert(Op::Bitcast, ty, int, old) }
            }
            Op::CompareSwap if ty.bits() < 32 && self.table.allows(op, Type::I32, Type::VOID) => {
                self.swap_within_word(inst)
            }
            _ if ty == Type::I128
                && self.table.allows(Op::CompareSwapPair, Type::I64, Type::VOID) =>
            {
                match op {
                    Op::CompareSwap => self.swap_pair(inst.arg(0), inst.arg(1), inst.arg(2)),
                    // Whether or not it succeeds, this changes nothing.
                    Op::AtomicLoad => {
                        let zero = self.int(ty, 0);
                        self.swap_pair(inst.arg(0), zero, zero)
                    }
                    _ => self.update_by_swapping(inst),
                }
            }
            _ if is_access || op == Op::CompareSwap => self.call_libatomic(inst),
            _ => self.update_by_swapping(inst),
        })
    }

    fn swap_pair(&mut self, address: Value, expected: Value, new: Value) -> Value {
        let (words, flags) = self.scratch(32);
        self.store(Type::I128, expected, words, 0, flags);
        self.store(Type::I128, new, words, 16, flags);
        let ordered = flags.ordered(Ordering::SeqCst);
        self.op(Inst::new(Op::CompareSwapPair, Type::I64, [words.0, address.0, ordered.0]));
        self.load(Type::I128, words, 0, flags)
    }

    fn call_libatomic(&mut self, inst: Inst) -> Value {
        let (ty, pointer, size) = (inst.ty(), self.out.pointer(), inst.ty().bytes());
        let order = (Type::I32, self.int(Type::I32, SEQUENTIAL));
        match inst.op {
            Op::AtomicLoad => self.call_runtime(
                format!("__atomic_load_{size}"),
                ty,
                &[(pointer, inst.arg(0)), order],
            ),
            Op::AtomicStore => self.call_runtime(
                format!("__atomic_store_{size}"),
                Type::VOID,
                &[(pointer, inst.arg(1)), (ty, inst.arg(0)), order],
            ),
            _ => {
                let (expected, flags) = self.scratch(size);
                self.store(ty, inst.arg(1), expected, 0, flags);
                let args =
                    [(pointer, inst.arg(0)), (pointer, expected), (ty, inst.arg(2)), order, order];
                let has_swapped = self.unused_result(Type::I1);
                self.call_runtime(format!("__atomic_compare_exchange_{size}"), has_swapped, &args);
                self.load(ty, expected, 0, flags)
            }
        }
    }

    /// Reads the integer at `address`, and swaps in what `update` makes of it until that succeeds.
    /// Gives the contents that it replaced.
    fn swap_loop(
        &mut self,
        ty: Type,
        address: Value,
        update: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let flags = MemFlags::aligned(ty.bytes().ilog2() as u8).ordered(Ordering::Relaxed);
        let first = self.op(Inst::new(Op::AtomicLoad, ty, [address.0, flags.0, 0]));
        let (attempt, done) = (self.out.create_block(), self.out.create_block());
        self.pass(attempt, &[(ty, first)]);
        self.out.jump(attempt);
        self.out.start_block(attempt);
        let expected = self.param(ty);
        let new = update(self, expected);
        let found = self.ternary(Op::CompareSwap, ty, address, expected, new);
        let succeeded = self.icmp(IntPredicate::Eq, ty, found, expected);
        self.pass(attempt, &[(ty, found)]);
        self.out.branch(succeeded, done, attempt);
        self.out.start_block(done);
        found
    }

    fn update_by_swapping(&mut self, inst: Inst) -> Value {
        let (ty, int, operand) = (inst.ty(), Type::int(inst.ty().bits()), inst.arg(0));
        let plain = match inst.op {
            Op::AtomicAdd => Op::Add,
            Op::AtomicSub => Op::Sub,
            Op::AtomicAnd | Op::AtomicNand => Op::And,
            Op::AtomicOr => Op::Or,
            Op::AtomicXor => Op::Xor,
            Op::AtomicSMin => Op::SMin,
            Op::AtomicSMax => Op::SMax,
            Op::AtomicUMin => Op::UMin,
            Op::AtomicUMax => Op::UMax,
            Op::AtomicFAdd => Op::FAdd,
            Op::AtomicFSub => Op::FSub,
            Op::AtomicFMin => Op::MinNum,
            Op::AtomicFMax => Op::MaxNum,
            Op::AtomicFMinimum => Op::Minimum,
            Op::AtomicFMaximum => Op::Maximum,
            Op::AtomicUSubSat => Op::USubSat,
            Op::AtomicUIncWrap | Op::AtomicUDecWrap | Op::AtomicUSubCond => {
                return self.swap_loop(ty, inst.arg(1), |this, old| this.count(inst, old));
            }
            _ => return self.swap_loop(int, inst.arg(1), |_, _| operand),
        };
        let old = self.swap_loop(int, inst.arg(1), |this, old| {
            let old = this.convert(Op::Bitcast, ty, int, old);
            let new = this.binary(plain, ty, old, operand);
            let new = this.convert(Op::Bitcast, int, ty, new);
            if inst.op == Op::AtomicNand { this.with(Op::Xor, int, new, -1) } else { new }
        });
        self.convert(Op::Bitcast, ty, int, old)
    }

    /// The new contents for an update that wraps around or stops at its operand.
    fn count(&mut self, inst: Inst, old: Value) -> Value {
        let (ty, operand) = (inst.ty(), inst.arg(0));
        let (compared, stepped, otherwise) = match inst.op {
            Op::AtomicUIncWrap => (old, self.with(Op::Add, ty, old, 1), self.int(ty, 0)),
            // Zero wraps to the largest number, which is below no operand.
            Op::AtomicUDecWrap => {
                let less = self.with(Op::Sub, ty, old, 1);
                (less, less, operand)
            }
            _ => (old, old, self.binary(Op::Sub, ty, old, operand)),
        };
        let is_below = self.icmp(IntPredicate::Ult, ty, compared, operand);
        self.select(ty, is_below, stepped, otherwise)
    }

    /// Swaps the aligned word around a narrow field, writing it back unchanged if the field differs.
    fn swap_within_word(&mut self, inst: Inst) -> Value {
        let (ty, word, pointer) = (inst.ty(), Type::I32, self.out.pointer());
        let address = self.with(Op::And, pointer, inst.arg(0), -4);
        let byte = self.with(Op::And, pointer, inst.arg(0), 3);
        let byte = self.resize(word, pointer, byte, false);
        let shift = self.with(Op::Shl, word, byte, 3);
        let field = |this: &mut Self, contents| {
            let lowered = this.binary(Op::LShr, word, contents, shift);
            this.resize(ty, word, lowered, false)
        };
        let change = self.binary(Op::Xor, ty, inst.arg(1), inst.arg(2));
        let change = self.resize(word, ty, change, false);
        let change = self.binary(Op::Shl, word, change, shift);
        let old = self.swap_loop(word, address, |this, old| {
            let (found, changed) = (field(this, old), this.binary(Op::Xor, word, old, change));
            let is_expected = this.icmp(IntPredicate::Eq, ty, found, inst.arg(1));
            this.select(word, is_expected, changed, old)
        });
        field(self, old)
    }
}
