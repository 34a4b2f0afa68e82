//! Directives that define and describe symbols.

use bisel_emit::{Definition, UnitSymbol};
use bisel_ir::{Linkage, Visibility};
use object::elf::{STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE, STT_OBJECT, STT_TLS};

use super::{keyword, whole};
use crate::symbols::Anchor;
use crate::{Assembler, Res, Scanner, Value};

impl Assembler<'_> {
    pub(super) fn symbol_directive(&mut self, name: &str, operands: &[&str]) -> Res<bool> {
        match (name, operands) {
            (".globl" | ".global" | ".weak" | ".local", [_, ..]) => {
                for operand in operands {
                    let symbol = self.described(operand)?;
                    symbol.linkage = Some(match (name, symbol.linkage) {
                        (".local", _) => Linkage::Internal,
                        (".weak", _) | (_, Some(Linkage::Weak)) => Linkage::Weak,
                        _ => Linkage::External,
                    });
                }
            }
            (".hidden" | ".internal" | ".protected", [_, ..]) => {
                let is_protected = name == ".protected";
                for operand in operands {
                    self.described(operand)?.visibility =
                        Some(if is_protected { Visibility::Protected } else { Visibility::Hidden });
                }
            }
            (".extern", _) => {}
            (".type", [symbol, kind]) => self.set_type(symbol, kind)?,
            (".type", [both]) if both.contains([' ', '\t']) => {
                let (symbol, kind) = both.rsplit_once([' ', '\t']).unwrap_or_default();
                self.set_type(symbol, kind)?;
            }
            (".size", [symbol, size]) => {
                let size = self.number_within(size, 0, i64::MAX)?;
                self.described(symbol)?.size = Some(size as u64);
            }
            (".set" | ".equ" | ".equiv", [symbol, value]) => {
                self.assign(symbol, value, name != ".equiv")?
            }
            (".symver", [symbol, version]) => {
                let version = whole(version, Scanner::loose_name)?;
                if !version.contains(&b'@') {
                    return Err("a versioned name needs an `@`".into());
                }
                self.described(symbol)?.versions.push(version);
            }
            (".comm" | ".lcomm", [symbol, size, align @ ..]) if align.len() < 2 => {
                let size = self.number_within(size, 0, 1 << 40)? as u64;
                let align = self.number_within(align.first().unwrap_or(&"1"), 1, 1 << 21)? as u64;
                let align_log2 = align.next_power_of_two().ilog2() as u8;
                let index = whole(symbol, |scanner| self.symbol(scanner))?;
                self.symbols.define(index, Definition::Common { size, align_log2 }, false)?;
                if name == ".lcomm" {
                    self.described(symbol)?.linkage = Some(Linkage::Internal);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn described(&mut self, name: &str) -> Res<&mut UnitSymbol> {
        let index = whole(name, |scanner| self.symbol(scanner))?;
        Ok(&mut self.symbols.current[index as usize])
    }

    fn set_type(&mut self, symbol: &str, kind: &str) -> Res<()> {
        self.described(symbol)?.elf_type = Some(match keyword(kind) {
            "function" | "STT_FUNC" => STT_FUNC,
            "object" | "STT_OBJECT" => STT_OBJECT,
            "tls_object" | "STT_TLS" => STT_TLS,
            "notype" | "STT_NOTYPE" => STT_NOTYPE,
            "gnu_indirect_function" | "STT_GNU_IFUNC" => STT_GNU_IFUNC,
            _ => return Err("this type of symbol is not supported".into()),
        });
        Ok(())
    }

    /// With `is_variable`, the symbol may be set again.
    pub(crate) fn assign(&mut self, name: &str, value: &str, is_variable: bool) -> Res<()> {
        let value = self.evaluate(value)?;
        if name == "." {
            return self.advance_to(value, 0);
        }
        let index = whole(name, |scanner| self.symbol(scanner))?;
        let Value { plus, minus: None, addend, specifier: None } = value else {
            return Err("a symbol can only be set to a constant or an address".into());
        };
        let definition = match (plus, plus.and_then(|anchor| self.symbols.locate(anchor))) {
            (_, Some(place)) => Definition::At {
                section: place.section,
                offset: place.offset.wrapping_add_signed(addend),
            },
            (Some(Anchor::Symbol(symbol)), _) if symbol == index => {
                return Err("a symbol is set to itself".into());
            }
            (Some(Anchor::Symbol(symbol)), _) => Definition::Alias { symbol, offset: addend },
            _ => Definition::Constant(addend),
        };
        if let (Some(Anchor::Symbol(target)), Definition::At { .. }) = (plus, definition) {
            let inherited = self.symbols.current[target as usize].elf_type;
            let own = &mut self.symbols.current[index as usize].elf_type;
            *own = own.or(inherited);
        }
        self.symbols.define(index, definition, is_variable)
    }
}
