//! Copies and fills: a few loads and stores if the length is a small constant, else the target's
//! instruction or the C library.

use bisel_ir::{Inst, MemFlags, Op, Type, Value};
use smallvec::SmallVec;

use super::Rewriter;

const MAX_ACCESSES: usize = 8;
const VECTOR: Type = Type::vector(Type::I64, 2).unwrap();

impl Rewriter<'_> {
    pub(super) fn bulk(&mut self, inst: Inst) -> Option<Value> {
        let (pointer, to, from, length) =
            (self.out.pointer(), inst.arg(0), inst.arg(1), inst.arg(2));
        let name = match inst.op {
            Op::MemCopy => "memcpy",
            Op::MemMove => "memmove",
            Op::MemSet => "memset",
            Op::VaCopy => {
                let size = self.int(pointer, self.table.architecture.va_list_size.into());
                return Some(self.ternary(Op::MemCopy, pointer, to, from, size));
            }
            // It is only a hint.
            Op::Prefetch => return Some(Value::NONE),
            _ => return None,
        };
        let flags = MemFlags::aligned(inst.ty().bytes().ilog2() as u8);
        let accesses =
            self.known(pointer, length).and_then(|length| self.accesses(length, inst.ty()));
        match (accesses, inst.op) {
            (Some(accesses), Op::MemSet) if from.is_constant() => {
                let byte = self.known(Type::I8, from).unwrap_or(0) as u8;
                for (offset, ty) in accesses {
                    let fill = self.constant(ty, &[byte; 16]);
                    self.store(ty, fill, to, offset, flags);
                }
            }
            (Some(accesses), Op::MemCopy | Op::MemMove) => {
                // Where the two may overlap, everything is read before anything is written.
                for group in accesses.chunks(if inst.op == Op::MemMove { MAX_ACCESSES } else { 1 })
                {
                    let values: SmallVec<[_; MAX_ACCESSES]> = group
                        .iter()
                        .map(|&(offset, ty)| self.load(ty, from, offset, flags))
                        .collect();
                    group.iter().zip(values).for_each(|(&(offset, ty), value)| {
                        self.store(ty, value, to, offset, flags)
                    });
                }
            }
            (_, op) => {
                let source = if op == Op::MemSet {
                    (Type::I32, self.resize(Type::I32, Type::I8, from, false))
                } else {
                    (pointer, from)
                };
                if let Some(native) = self.bulk_native(name, length) {
                    self.native(native, &[to, source.1, length]);
                } else {
                    let args = [(pointer, to), source, (pointer, length)];
                    self.call_runtime(name, self.unused_result(pointer), &args);
                }
            }
        }
        Some(Value::NONE)
    }

    /// The target's own instruction for a routine. It may have a shorter one for a length that is not 0.
    fn bulk_native(&self, name: &str, length: Value) -> Option<u32> {
        let named = |name: &str| {
            let mut all = self.table.architecture.description.natives_named(name);
            all.find(|(_, native)| self.table.features.has(native.features)).map(|(index, _)| index)
        };
        let general = named(name)?;
        let is_some = self.known(self.out.pointer(), length).is_some_and(|length| length > 0);
        is_some.then(|| named(&format!("{name}_some"))).flatten().or(Some(general))
    }

    /// The offsets and types that cover `length` bytes, if a few do.
    fn accesses(
        &self,
        length: u64,
        aligned: Type,
    ) -> Option<SmallVec<[(u32, Type); MAX_ACCESSES]>> {
        let largest = match self.table.architecture.fast_unaligned {
            true if self.table.allows(Op::Load, VECTOR, Type::VOID) => 16,
            true => 8,
            false => aligned.bytes().min(8),
        };
        let (mut accesses, mut offset) = (SmallVec::new(), 0);
        while u64::from(offset) < length {
            if accesses.len() == MAX_ACCESSES {
                return None;
            }
            let size = 1 << (length - u64::from(offset)).min(largest.into()).ilog2();
            accesses.push((offset, if size == 16 { VECTOR } else { Type::int(size * 8) }));
            offset += size;
        }
        Some(accesses)
    }
}
