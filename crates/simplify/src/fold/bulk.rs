//! Copies, fills and comparisons of a small constant length, as loads and stores.

use bisel_ir::{Inst, IntPredicate, MemFlags, Op, Type, Value};
use smallvec::SmallVec;

use super::Folder;
use crate::graph::VECTOR;

/// For speed and for size.
const MAX_ACCESSES: [usize; 2] = [8, 4];
const MAX_COMPARISONS: usize = 4;

type Pieces = SmallVec<[(i64, Type); 8]>;

/// Offsets and types that cover the length. If accesses may be misaligned, the last may overlap.
fn pieces(length: i64, largest: i64, overlaps: bool, most: usize) -> Option<Pieces> {
    let (mut pieces, mut offset) = (Pieces::new(), 0);
    while offset != length {
        if pieces.len() == most || length < 0 {
            return None;
        }
        let mut size = 1 << (length - offset).min(largest).ilog2();
        if overlaps && offset > 0 && size < (length - offset).min(largest) {
            size *= 2;
            offset = length - size;
        }
        pieces.push((offset, if size == 16 { VECTOR } else { Type::int(8 * size as u32) }));
        offset += size;
    }
    Some(pieces)
}

impl Folder<'_> {
    fn load_at(&mut self, address: Value, (offset, ty): (i64, Type), flags: MemFlags) -> Value {
        let words = [self.with(Op::Add, address, offset).0, flags.at_offset(offset as u64).0, 0];
        let inst = Inst::new(Op::Load, ty, words);
        let load = self.graph.insert(self.at, inst);
        self.load(load, inst);
        self.graph.resolve(load)
    }

    fn store_at(&mut self, address: Value, offset: i64, value: Value, flags: MemFlags) {
        let address = self.with(Op::Add, address, offset);
        let words = [value.0, address.0, flags.at_offset(offset as u64).0];
        let store = self.graph.insert(self.at, Inst::new(Op::Store, self.graph.ty(value), words));
        self.record(store);
    }

    pub(super) fn expand_bulk(&mut self, bulk: Value, inst: Inst) -> bool {
        let (to, from, is_fill) = (inst.arg(0), inst.arg(1), inst.op == Op::MemSet);
        let (aligned, overlaps) = (inst.ty().bytes(), self.env.addressing.fast_unaligned);
        let byte = self.graph.number(from).filter(|_| is_fill);
        let largest = match overlaps {
            true if self.env.has(Op::Load, VECTOR) && (!is_fill || byte.is_some()) => 16,
            true => 8,
            false => aligned.min(8).into(),
        };
        let most = MAX_ACCESSES[usize::from(self.env.for_size)] << u32::from(byte.is_some());
        let length = self.graph.number(inst.arg(2));
        let Some(pieces) = length.and_then(|it| pieces(it, largest, overlaps, most)) else {
            return false;
        };
        let flags = MemFlags::aligned(aligned.ilog2() as u8);
        // Where the two may overlap, everything is read before anything is written.
        for group in pieces.chunks(if inst.op == Op::MemMove { most } else { 2 }) {
            let mut value = |piece: (i64, Type)| match byte {
                Some(byte) => self.graph.bytes(piece.1, &[byte as u8; 16]),
                None if is_fill => {
                    let wide = self.cast(Op::ZExt, Type::I64, from);
                    let repeated = self.with(Op::Mul, wide, (u64::MAX / 0xff) as i64);
                    self.cast(Op::Trunc, piece.1, repeated)
                }
                None => self.load_at(from, piece, flags),
            };
            let values: SmallVec<[Value; 8]> = group.iter().map(|&piece| value(piece)).collect();
            for (&(offset, _), value) in group.iter().zip(values) {
                self.store_at(to, offset, value, flags);
            }
        }
        self.graph.remove(bulk);
        true
    }

    /// For a call of the C library's `memcmp` or `bcmp`.
    pub(super) fn expand_comparison(&mut self, call: Value, inst: Inst) -> bool {
        let result = self.graph.next(call);
        let Some((is_ordered, [a, b], length)) = self.comparison(inst, result) else {
            return false;
        };
        let most = if is_ordered { 1 } else { MAX_COMPARISONS >> u32::from(self.env.for_size) };
        let Some(pieces) = pieces(length, 8, true, most).filter(|it| !it.is_empty()) else {
            return false;
        };
        let (ty, mut difference) = (pieces[0].1, None);
        let mut pair = [Value::NONE; 2];
        for piece in pieces {
            pair = [a, b].map(|address| self.load_at(address, piece, MemFlags::aligned(0)));
            let bits = self.binary(Op::Xor, pair[0], pair[1]);
            let bits = self.cast(Op::ZExt, ty, bits);
            difference = Some(difference.map_or(bits, |rest| self.binary(Op::Or, rest, bits)));
        }
        let answer = match difference.filter(|_| !is_ordered) {
            Some(difference) => {
                let zero = self.like(difference, 0);
                self.flag(IntPredicate::Ne, [difference, zero])
            }
            None if ty == Type::I8 => {
                let [x, y] = pair.map(|byte| self.cast(Op::ZExt, Type::I32, byte));
                self.binary(Op::Sub, x, y)
            }
            None => {
                let pair = pair.map(|value| self.unary(Op::Bswap, value));
                let [above, below] =
                    [IntPredicate::Ugt, IntPredicate::Ult].map(|it| self.flag(it, pair));
                self.binary(Op::Sub, above, below)
            }
        };
        self.graph.remove(call);
        self.graph.replace(result, answer);
        true
    }

    fn flag(&mut self, predicate: IntPredicate, [a, b]: [Value; 2]) -> Value {
        let holds = self.icmp(predicate, a, b);
        self.cast(Op::ZExt, Type::I32, holds)
    }

    /// Whether the sign of the result matters, the addresses and the length.
    fn comparison(&self, call: Inst, result: Value) -> Option<(bool, [Value; 2], i64)> {
        let (graph, module) = (&*self.graph, self.env.module);
        let signature = graph.function.call_signature(&call);
        let ([_, _, _], [answer]) = (signature.params, signature.results) else { return None };
        let args: SmallVec<[Value; 3]> = graph.list(&call).collect();
        let length = graph.number(args[2])?;
        let callee =
            graph.matching(call.arg(0), Op::SymbolAddr).filter(|it| it.bits() == 0)?.symbol();
        let callee = callee.as_import().is_none().then(|| module.symbol(callee))?;
        let name = module.name(callee.name);
        let fits = matches!(name, b"memcmp" | b"bcmp")
            && !callee.is_defined()
            && !signature.info.is_opaque
            && self.env.addressing.fast_unaligned
            && answer.ty == Type::I32
            && args.iter().all(|&arg| graph.ty(arg) == graph.function.pointer)
            && graph.op(graph.next(result)) != Op::Invoked;
        let is_tested = graph.matching(graph.next(result), Op::ICmp).is_some_and(|test| {
            IntPredicate::ALL[test.immediate() as usize].is_equality()
                && (test.arg(0), graph.number(test.arg(1)), graph.uses(result))
                    == (result, Some(0), 1)
        });
        fits.then(|| (name == b"memcmp" && !is_tested, [args[0], args[1]], length))
    }
}
