//! Directives that emit numbers, strings and padding.

use object::elf::SHF_EXECINSTR;

use super::{push_leb, whole};
use crate::symbols::Anchor;
use crate::{Assembler, Encoded, Reference, Res, Scanner, Value};

const MAX_ALIGN_LOG2: i64 = 21;

impl Assembler<'_> {
    pub(super) fn data_directive(&mut self, name: &str, operands: &[&str]) -> Res<bool> {
        let size = match name {
            ".byte" => 1,
            ".short" | ".hword" | ".half" | ".2byte" | ".value" => 2,
            ".word" => self.dialect.word_size,
            ".long" | ".int" | ".4byte" => 4,
            ".quad" | ".8byte" | ".xword" | ".dword" => 8,
            _ => return self.other_data(name, operands),
        };
        for operand in operands {
            // The size must not wait for the labels to settle.
            let emitted = self.evaluate(operand).and_then(|value| self.emit_value(value, size));
            emitted.or_else(|cause| self.emit_bytes(&[0; 8][..size]).and(Err(cause)))?;
        }
        Ok(true)
    }

    pub(crate) fn emit_value(&mut self, mut value: Value, size: usize) -> Res<()> {
        if let Some(number) = value.as_number() {
            if size < 8 && !(-1 << (8 * size - 1)..1 << (8 * size)).contains(&number) {
                return Err(format!("{number} does not fit in {} bits", 8 * size));
            }
            return self.emit_bytes(&number.to_le_bytes()[..size]);
        }
        let relocs = &self.dialect.platform.data_relocs;
        let elf = match (value.specifier.take(), value.minus.take()) {
            (None, None) => relocs.absolute[size.ilog2() as usize],
            (None, Some(minus)) => {
                let distance = self.symbols.distance(minus, Anchor::Place(self.place()));
                value = value.offset(distance.ok_or("what is subtracted must be in this section")?);
                relocs.relative[size.ilog2() as usize]
            }
            (Some(specifier), None) => {
                let found = (self.dialect.data_reloc)(&specifier, size);
                if let Some((_, true)) = found {
                    self.mark_thread_local(&value);
                }
                found.map(|(elf, _)| elf)
            }
            (Some(_), Some(_)) => None,
        };
        let elf = elf.ok_or_else(|| format!("no relocation can put this in {} bits", 8 * size))?;
        let references = vec![Reference { offset: 0, elf, target: value }];
        self.emit(Encoded { bytes: vec![0; size], references, instruction: None })
    }

    fn other_data(&mut self, name: &str, operands: &[&str]) -> Res<bool> {
        let mut bytes = Vec::new();
        match (name, operands) {
            (".ascii" | ".asciz" | ".string", _) => {
                for operand in operands {
                    let mut scanner = Scanner::new(operand);
                    bytes.extend(scanner.string()?);
                    while name == ".ascii" && scanner.peek().is_some() {
                        bytes.extend(scanner.string()?);
                    }
                    scanner.expect_end()?;
                    bytes.extend((name != ".ascii").then_some(0));
                }
            }
            (".uleb128" | ".sleb128", _) => {
                for operand in operands {
                    push_leb(&mut bytes, self.number(operand)?, name == ".sleb128");
                }
            }
            (".octa", _) => {
                for operand in operands {
                    let wide = operand.strip_prefix("0x").map(|hex| u128::from_str_radix(hex, 16));
                    bytes.extend(match wide {
                        Some(Ok(wide)) => wide.to_le_bytes(),
                        _ if operand.starts_with('-') => {
                            i128::from(self.number(operand)?).to_le_bytes()
                        }
                        _ => u128::from(self.number(operand)? as u64).to_le_bytes(),
                    });
                }
            }
            (".float" | ".single" | ".double", _) => {
                for operand in operands {
                    let refused = |_| format!("`{operand:.40}` is not a decimal number");
                    match name {
                        ".double" => {
                            bytes.extend(operand.parse::<f64>().map_err(refused)?.to_le_bytes())
                        }
                        _ => bytes.extend(operand.parse::<f32>().map_err(refused)?.to_le_bytes()),
                    }
                }
            }
            (".zero" | ".skip" | ".space", [count, fill @ ..]) if fill.len() < 2 => {
                let count = self.number_within(count, 0, i64::MAX)?;
                let fill = self.optional(fill, 0)?.unwrap_or(0);
                self.repeat(&[fill as u8], count as u64)?;
            }
            (".fill", [count, rest @ ..]) if rest.len() < 3 => {
                let count = self.number(count)?.max(0);
                let size = self.optional(rest, 0)?.unwrap_or(1).clamp(0, 8);
                let value = u64::from(self.optional(rest, 1)?.unwrap_or(0) as u32);
                self.repeat(&value.to_le_bytes()[..size as usize], count as u64)?;
            }
            (".nops", [count] | [count, _]) => {
                let count = self.number_within(count, 0, i64::MAX)?;
                let nops = self.dialect.platform.syntax.nops;
                nops(self.room_for(count as u64)?, count as usize);
            }
            (".org", [place, fill @ ..]) if fill.len() < 2 => {
                let place = whole(place, |scanner| self.expression(scanner))?;
                let fill = self.optional(fill, 0)?.unwrap_or(0);
                self.advance_to(place, fill as u8)?;
            }
            (".p2align" | ".balign" | ".align", [amount, rest @ ..]) if rest.len() < 3 => {
                let is_log2 =
                    name == ".p2align" || (name == ".align" && self.dialect.code_align_log2 > 0);
                let log2 = match is_log2 {
                    true => self.number_within(amount, 0, MAX_ALIGN_LOG2)? as u32,
                    false => match self.number_within(amount, 0, 1 << MAX_ALIGN_LOG2)?.max(1) {
                        bytes if bytes.count_ones() == 1 => bytes.ilog2(),
                        bytes => return Err(format!("{bytes} is not a power of two")),
                    },
                };
                let (fill, most) = (self.optional(rest, 0)?, self.optional(rest, 1)?);
                self.align(log2 as u8, fill, most)?;
            }
            _ => return Ok(false),
        }
        self.emit_bytes(&bytes).map(|()| true)
    }

    fn optional(&mut self, operands: &[&str], index: usize) -> Res<Option<i64>> {
        let text = operands.get(index).filter(|text| !text.is_empty());
        text.map(|text| self.number(text)).transpose()
    }

    fn repeat(&mut self, pattern: &[u8], count: u64) -> Res<()> {
        let size = count.saturating_mul(pattern.len() as u64);
        self.room_for(size)?.extend(pattern.iter().cycle().take(size as usize));
        Ok(())
    }

    /// `. = place`
    pub(super) fn advance_to(&mut self, place: Value, fill: u8) -> Res<()> {
        let here = self.here();
        let distance = match place.as_number() {
            // The section's other contents come from elsewhere.
            Some(_) => None,
            None => self.apply("-", place, here)?.as_number(),
        };
        let distance = distance.ok_or("the place must be relative to a label in this section")?;
        let distance = u64::try_from(distance).map_err(|_| "the place has been passed")?;
        self.repeat(&[fill], distance)
    }

    /// Does nothing if that takes over `most` bytes.
    pub(super) fn align(&mut self, log2: u8, fill: Option<i64>, most: Option<i64>) -> Res<()> {
        let origin = self.source.origin.filter(|_| self.sections.current == 0).unwrap_or(0);
        let offset = self.place().offset + u64::from(origin);
        let padding = offset.next_multiple_of(1 << log2) - offset;
        let section = self.section();
        section.align_log2 = section.align_log2.max(log2);
        let is_code = section.flags.is_some_and(|flags| flags & SHF_EXECINSTR != 0);
        match fill {
            _ if most.is_some_and(|most| most > 0 && padding > most as u64) => Ok(()),
            None | Some(0) if is_code && (fill.is_none() || self.source.origin.is_some()) => {
                let nops = self.dialect.platform.syntax.nops;
                nops(self.room_for(padding)?, padding as usize);
                Ok(())
            }
            _ => self.repeat(&[fill.unwrap_or(0) as u8], padding),
        }
    }
}
