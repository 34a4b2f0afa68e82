//! Turns initialisers into bytes and relocations.
//!
//! Zeros are only written when something follows them, so a large variable that is nearly all
//! zeros costs nothing.

use bisel_ir::{Data, DataReloc, Linkage, Name, Symbol, SymbolData, SymbolKind, Type};

use super::{Linker, Target};
use crate::constants::{ConstId, Constant, Form};
use crate::error::{Res, excerpt, fail, unsupported};
use crate::fold::{Lane, Place, Sum, pack};
use crate::limits::{MAX_DATA_RELOCS, MAX_OBJECT_BYTES};
use crate::parsed::{Contents, Global, Link};
use crate::types::{Class, Kind, TypeId};

/// A place in the variable that is being written.
#[derive(Clone, Copy)]
struct Cursor {
    /// Where the variable starts in the module's data.
    start: usize,
    offset: u64,
}

impl Cursor {
    fn plus(self, bytes: u64) -> Cursor {
        Cursor { offset: self.offset + bytes, ..self }
    }
}

impl Linker<'_> {
    pub(super) fn variable(
        &mut self,
        global: &Global,
        symbol: Symbol,
        read_only: bool,
        initializer: ConstId,
    ) -> Res<Data> {
        let (types, properties) = (self.folder.types, global.properties);
        let size = types.size(global.ty)?;
        if size > MAX_OBJECT_BYTES {
            fail!("a variable is larger than {MAX_OBJECT_BYTES} bytes");
        }
        types.expect(self.folder.get(initializer, 0)?.ty, global.ty)?;
        // LLVM aligns anything large enough for vector instructions.
        let preferred = types[global.ty].alignment.preferred.max(if size > 16 { 4 } else { 0 });
        let align = properties.align.unwrap_or(preferred);
        self.module.symbols[symbol.index()].align_log2 = align;

        let (start, first_reloc) = (self.module.data.len(), self.module.data_relocs.len());
        self.write(initializer, Cursor { start, offset: 0 }, 0)?;
        let bytes = start..self.module.data.len();
        let relocs = first_reloc..self.module.data_relocs.len();
        if properties.link == Link::Common && (read_only || !bytes.is_empty()) {
            fail!("a `common` variable must be writable and zero");
        }
        let in_file = read_only || !bytes.is_empty() || properties.section.is_some();
        self.take_room((1 << align) + if in_file { size } else { 0 })?;
        let written = &self.module.data[bytes.clone()];
        let string_unit = self.string_unit(global.ty, written).filter(|_| relocs.is_empty());
        Ok(Data { size, bytes, relocs, read_only, string_unit })
    }

    fn string_unit(&self, ty: TypeId, bytes: &[u8]) -> Option<u8> {
        let types = self.folder.types;
        let Kind::Array { element, len } = types[ty].kind else { return None };
        let unit = match (types[element].class, types[element].ir, types.size(element)) {
            (Class::Int, Type::I8, Ok(1)) => 1,
            (Class::Int, Type::I16, Ok(2)) => 2,
            (Class::Int, Type::I32, Ok(4)) => 4,
            _ => return None,
        };
        let has_zero = || match unit {
            1 => bytes.contains(&0),
            _ => bytes.chunks(unit).any(|chunk| chunk.iter().all(|&byte| byte == 0)),
        };
        (bytes.len().div_ceil(unit) as u64 + 1 == len && !has_zero()).then_some(unit as u8)
    }

    /// Makes sure that `len` bytes exist at the cursor, and gives them.
    fn reach(&mut self, at: Cursor, len: usize) -> Res<&mut [u8]> {
        self.check_room(at.offset + len as u64)?;
        let (data, start) = (&mut self.module.data, at.start + at.offset as usize);
        if data.len() < start + len {
            data.resize(start + len, 0);
        }
        Ok(&mut data[start..][..len])
    }

    fn put(&mut self, at: Cursor, bytes: &[u8]) -> Res<()> {
        self.folder.budget.spend(bytes.len() as u64 / 16)?;
        if let Some(last) = bytes.iter().rposition(|&byte| byte != 0) {
            self.reach(at, last + 1)?.copy_from_slice(&bytes[..=last]);
        }
        Ok(())
    }

    /// Writes a number of `ty`, whose bytes beyond `low` are all `fill`.
    fn put_number(&mut self, at: Cursor, ty: Type, low: &[u8], fill: u8) -> Res<()> {
        let size = ty.bytes() as usize;
        if size <= low.len() && ty.bits().is_multiple_of(8) {
            return self.put(at, &low[..size]);
        }
        let mut bytes = low.to_vec();
        bytes.resize(size, fill);
        bytes[size - 1] &= 0xff >> (size as u32 * 8 - ty.bits());
        self.put(at, &bytes)
    }

    fn write(&mut self, id: ConstId, at: Cursor, depth: u32) -> Res<()> {
        let (folder, types) = (self.folder, self.folder.types);
        let Constant { ty, form } = folder.get(id, depth)?;
        let ir = types[ty].ir;
        match form {
            Form::Zero | Form::Undef => Ok(()),
            _ if ir.is_vector() => self.write_vector(id, ir, at, depth),
            Form::Aggregate(_) => {
                for (index, &member) in folder.members(id)?.iter().enumerate() {
                    let offset = types.member(ty, index as u64)?.offset;
                    self.write(member, at.plus(offset), depth + 1)?;
                }
                Ok(())
            }
            Form::Bytes(_) => self.write_bytes(id, ty, at),
            Form::Bits(bits) if ir != Type::VOID => {
                self.put_number(at, ir, &bits.to_le_bytes(), (bits >> 63) as u8)
            }
            _ => self.write_sum(id, ir, at, depth),
        }
    }

    fn write_bytes(&mut self, id: ConstId, ty: TypeId, at: Cursor) -> Res<()> {
        let (bytes, element) = self.folder.bytes(id)?;
        if element.bits().is_multiple_of(8) && self.folder.types.size(ty)? == bytes.len() as u64 {
            return self.put(at, bytes);
        }
        for (index, chunk) in bytes.chunks(element.bytes() as usize).enumerate() {
            let offset = match index {
                0 => 0,
                _ => self.folder.types.member(ty, index as u64)?.offset,
            };
            self.folder.budget.spend(1)?;
            self.put_number(at.plus(offset), element, chunk, 0)?;
        }
        Ok(())
    }

    fn write_vector(&mut self, id: ConstId, ty: Type, at: Cursor, depth: u32) -> Res<()> {
        let Some(lanes) = self.folder.lanes(id, depth)? else {
            return unsupported("a constant expression over vectors in an initialiser");
        };
        self.put(at, &pack(&lanes, ty))?;
        for (index, lane) in lanes.iter().enumerate() {
            if let Lane::Late(lane) = *lane {
                let offset = index as u64 * u64::from(ty.element().bits()) / 8;
                self.write_sum(lane, ty.element(), at.plus(offset), depth + 1)?;
            }
        }
        Ok(())
    }

    fn write_sum(&mut self, id: ConstId, ty: Type, at: Cursor, depth: u32) -> Res<()> {
        match self.folder.sum(id, depth)? {
            Some(Sum { plus: None, minus: None, number }) => {
                self.put_number(at, ty, &number.to_le_bytes(), 0)
            }
            Some(Sum { plus: Some(plus), minus, number })
                if matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64) =>
            {
                if self.module.data_relocs.len() >= MAX_DATA_RELOCS {
                    fail!("the module's data has more than {MAX_DATA_RELOCS} addresses");
                }
                self.reach(at, ty.bytes() as usize)?;
                let reloc = DataReloc {
                    offset: at.offset,
                    size: ty.bytes() as u8,
                    symbol: self.place(plus)?,
                    addend: number,
                    minus: minus.map(|place| self.place(place)).transpose()?,
                };
                self.module.data_relocs.push(reloc);
                Ok(())
            }
            _ => unsupported("a constant expression that no relocation can express"),
        }
    }

    fn place(&mut self, place: Place) -> Res<Symbol> {
        let (function, block) = match place {
            Place::Block { function, block } => (function, block),
            Place::Global(index) => match self.globals[index as usize].target {
                Target::ThreadLocal(_) => {
                    return unsupported("the address of a thread-local in an initialiser");
                }
                _ => return self.symbol(index),
            },
        };
        let global = &self.parsed.globals[function as usize];
        if !matches!(global.contents, Contents::Function(_)) || !global.is_emitted() {
            fail!("`blockaddress` needs `@{}` to be a defined function", excerpt(&global.name));
        }
        let kind = SymbolKind::Label { function: self.symbol(function)? };
        let label = SymbolData {
            linkage: Linkage::Private,
            dso_local: true,
            ..SymbolData::new(Name::default(), kind)
        };
        Ok(*self.labels.entry((function, block)).or_insert_with(|| self.module.add_symbol(label)))
    }
}
