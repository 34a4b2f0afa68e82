//! Takes an exception to the next landing pad that wants it, with C++'s rules for types.

use bisel_ir::{Clause, Op, Symbol};

use super::{Frame, Machine};
use crate::libc::exceptions::is_standard_base;
use crate::memory::Kind;
use crate::{Bits, Outcome, abort, unsupported};

/// A class's bases are followed this deep.
const MAX_BASES: u32 = 64;

impl Machine<'_> {
    /// `object` is what was thrown, and `ty` its descriptor. Gives where the catcher's part of it is.
    pub(crate) fn unwind(&mut self, object: u64, ty: u64) -> Outcome<u64> {
        while self.frames.len() > self.floor {
            let Frame { function, block, at, .. } = *self.frame();
            let after = at.plus(1 + function.call_signature(function.def(at)).results.len());
            let edge =
                function.edges(block).get(1).filter(|_| function.def(after).op == Op::Invoked);
            if let Some((&edge, pad)) =
                edge.and_then(|edge| Some(edge).zip(function.landing_pad(edge.target)))
            {
                let landing = &function.landings[pad.immediate() as usize];
                let mut found = landing.cleanup.then_some((0, object));
                for clause in landing.clauses.iter().rev() {
                    let selector = |it: &Option<Symbol>| {
                        let types = &function.selector_types;
                        1 + types.iter().position(|known| known == it).unwrap_or(types.len()) as i64
                    };
                    found = match clause {
                        Clause::Catch(caught) => self
                            .caught_as(object, ty, *caught)?
                            .map(|part| (selector(caught), part)),
                        Clause::Filter(allowed) => {
                            let parts: Vec<_> = allowed
                                .iter()
                                .map(|&it| self.caught_as(object, ty, it))
                                .collect::<Outcome<_>>()?;
                            parts.iter().all(Option::is_none).then_some((-1, object))
                        }
                    }
                    .or(found);
                }
                if let Some((selector, part)) = found {
                    self.follow(edge)?;
                    let at = self.frame().at;
                    self.set(at.plus(1), Bits::word(object));
                    self.set(at.plus(2), Bits::int(32, selector));
                    self.frame_mut().at = at.plus(3);
                    return Ok(part);
                }
            }
            self.leave()?;
        }
        if self.floor > 0 {
            unsupported("an exception that leaves a callback")
        } else {
            abort("an exception is not caught")
        }
    }

    fn caught_as(&mut self, object: u64, ty: u64, wanted: Option<Symbol>) -> Outcome<Option<u64>> {
        let Some(wanted) = wanted.map(|it| self.addresses[it.index()]) else {
            return Ok(Some(object));
        };
        let part = self.base_part(object, ty, wanted, 0)?;
        // A pointer is caught by its value.
        match part {
            Some(part) if self.name_of(ty).starts_with(b"_ZTIP") => {
                self.memory.word(part, 0).map(Some)
            }
            None if self.name_of(ty).starts_with(b"_ZTIP")
                && self.name_of(wanted).starts_with(b"_ZTIP") =>
            {
                unsupported("catching one kind of pointer as another")
            }
            part => Ok(part),
        }
    }

    fn name_of(&self, address: u64) -> &[u8] {
        let module = &self.program.module;
        let symbol = match self.memory.kind_around(address) {
            Some(Kind::Symbol(symbol)) => Some(symbol.index()),
            _ => self.addresses.iter().position(|&it| it == address),
        };
        symbol.map_or(&[], |index| module.name(module.symbols[index].name))
    }

    /// Descriptors have the layout of the Itanium ABI.
    fn base_part(&mut self, object: u64, ty: u64, wanted: u64, depth: u32) -> Outcome<Option<u64>> {
        if ty == wanted || is_standard_base(self.name_of(wanted), self.name_of(ty)) {
            return Ok(Some(object));
        } else if matches!(self.memory.kind(ty), Some(Kind::Symbol(_))) || depth == MAX_BASES {
            return Ok(None);
        }
        let table = self.memory.word(ty, 0)?;
        if self.name_of(table).ends_with(b"__si_class_type_infoE") {
            let base = self.memory.word(ty, 2)?;
            return self.base_part(object, base, wanted, depth + 1);
        } else if !self.name_of(table).ends_with(b"__vmi_class_type_infoE") {
            return Ok(None);
        }
        // Two pointers and two `int`s come before the pairs of a base and its offset.
        let (size, spare) = (self.memory.word_size(), 64 - self.memory.pointer.bits());
        let (pairs, signed) = (ty + 2 * size + 8, |word: u64| (word << spare) as i64 >> spare);
        for index in 0..self.memory.number(pairs - 4, 4)? {
            let (base, word) = (
                self.memory.word(pairs, 2 * index)?,
                signed(self.memory.word(pairs, 2 * index + 1)?),
            );
            let (is_virtual, is_public, mut offset) = (word & 1 != 0, word & 2 != 0, word >> 8);
            if is_virtual {
                let table = self.memory.word(object, 0)?;
                offset = signed(self.memory.word(table.wrapping_add_signed(offset), 0)?);
            }
            if let Some(part) = self
                .base_part(object.wrapping_add_signed(offset), base, wanted, depth + 1)?
                .filter(|_| is_public)
            {
                return Ok(Some(part));
            }
        }
        Ok(None)
    }
}
