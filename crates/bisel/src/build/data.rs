//! Global constants and variables.

use bisel_ir::{self as ir, DataReloc, SymbolKind};

use super::module::Kind;
use super::{Data, Linkage, MAX_SIZE, Module, Symbol, align_log2};
use crate::Error;

/// Where data lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataKind {
    /// In memory that cannot be written.
    Constant,
    /// In memory that all threads share.
    Variable,
    /// In a copy for each thread.
    ThreadLocal,
}

impl DataKind {
    /// All of them, in the order in which the C header numbers them.
    pub const ALL: &[DataKind] = &[DataKind::Constant, DataKind::Variable, DataKind::ThreadLocal];
}

/// What data holds at first: bytes, addresses and zeros, one after another, with no padding.
///
/// ```
/// use bisel::{Compiler, Contents, DataKind, Linkage};
///
/// let mut module = Compiler::for_host()?.module("example");
/// let text = module.constant(b"hello", 1)?;
/// let slice = module.declare_data("greeting", DataKind::Constant, Linkage::Export)?;
/// module.define_data(slice, Contents::new(8).address(text, 0).bytes(&5u64.to_le_bytes()))?;
/// # Ok::<(), bisel::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Contents {
    align: u32,
    bytes: Vec<u8>,
    /// Each starts where the one before ends.
    parts: Vec<Part>,
}

#[derive(Clone, Copy, Debug)]
enum Part {
    Bytes(usize),
    Zeros(u64),
    Address(Symbol, i64),
}

impl Contents {
    /// Starts empty. The alignment is a power of two.
    pub fn new(align: u32) -> Contents {
        Contents { align, bytes: Vec::new(), parts: Vec::new() }
    }

    /// Appends bytes.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Contents {
        self.bytes.extend_from_slice(bytes);
        self.push(Part::Bytes(bytes.len()))
    }

    /// Appends zeros. A variable that holds nothing else takes no room in an object.
    pub fn zeros(&mut self, count: u64) -> &mut Contents {
        self.push(Part::Zeros(count))
    }

    /// Appends the address of a function or of data, plus an offset, in the size of a pointer.
    pub fn address(&mut self, symbol: impl Into<Symbol>, offset: i64) -> &mut Contents {
        self.push(Part::Address(symbol.into(), offset))
    }

    fn push(&mut self, part: Part) -> &mut Contents {
        self.parts.push(part);
        self
    }

    fn size(&self, pointer_size: u32) -> u64 {
        let sizes = self.parts.iter().map(|part| match *part {
            Part::Bytes(count) => count as u64,
            Part::Zeros(count) => count,
            Part::Address(..) => pointer_size.into(),
        });
        sizes.fold(0, u64::saturating_add)
    }
}

/// What is not zero takes room in the object, which has a limit of its own.
const MAX_STORED_SIZE: u64 = 1 << 30;

impl Module {
    /// Makes data known, so that its address can be taken. To declare it again in the same way gives
    /// the same handle.
    pub fn declare_data(
        &mut self,
        name: &str,
        kind: DataKind,
        linkage: Linkage,
    ) -> Result<Data, Error> {
        let empty = SymbolKind::Data(ir::Data::default());
        Ok(Data::new(self.owner, self.declare(name, Kind::Data(kind), linkage, empty)?.0))
    }

    /// Gives declared data its size and contents.
    pub fn define_data(&mut self, data: Data, contents: &Contents) -> Result<(), Error> {
        let (symbol, kind) =
            data.look_up(self.owner, |index| match self.declarations.get(index as usize)?.kind {
                Kind::Data(kind) => Some((ir::Symbol(index), kind)),
                Kind::Function(_) => None,
            })?;
        self.check_definable(symbol)?;
        let pointer_size = self.ir.pointer.bytes();
        let (size, align_log2) = (contents.size(pointer_size), align_log2(contents.align)?);
        let is_zero = contents.parts.iter().all(|part| matches!(part, Part::Zeros(_)));
        let limit = if is_zero { MAX_SIZE } else { MAX_STORED_SIZE };
        if size > limit {
            fail!("`{}` is larger than {limit} bytes", self.ir.display_name(symbol));
        }
        let (mut bytes, mut relocs, mut rest) = (Vec::new(), Vec::new(), &contents.bytes[..]);
        for &part in contents.parts.iter().filter(|_| !is_zero) {
            match part {
                Part::Bytes(count) => bytes.extend(rest.split_off(..count).unwrap_or_default()),
                Part::Zeros(count) => bytes.resize(bytes.len() + count as usize, 0),
                Part::Address(symbol, addend) => {
                    let (symbol, kind) = self.use_symbol(symbol)?;
                    if kind == Kind::Data(DataKind::ThreadLocal) {
                        fail!("the address of a thread-local variable is no constant");
                    }
                    relocs.push(DataReloc {
                        offset: bytes.len() as u64,
                        size: pointer_size as u8,
                        symbol,
                        addend,
                        minus: None,
                    });
                    bytes.resize(bytes.len() + pointer_size as usize, 0);
                }
            }
        }
        let shape = ir::Data { size, read_only: kind == DataKind::Constant, ..ir::Data::default() };
        self.store_data(symbol, shape, &bytes, &relocs);
        self.ir.symbols[symbol.index()].align_log2 = align_log2;
        self.declarations[symbol.index()].is_defined = true;
        Ok(())
    }

    /// Declares and defines a nameless local constant, such as a string.
    pub fn constant(&mut self, bytes: &[u8], align: u32) -> Result<Data, Error> {
        align_log2(align)?;
        let data = self.declare_data("", DataKind::Constant, Linkage::Local)?;
        self.define_data(data, Contents::new(align).bytes(bytes)).map(|()| data)
    }

    pub(super) fn store_data(
        &mut self,
        symbol: ir::Symbol,
        shape: ir::Data,
        bytes: &[u8],
        relocs: &[DataReloc],
    ) {
        let (first_byte, first_reloc) = (self.ir.data.len(), self.ir.data_relocs.len());
        self.ir.data.extend_from_slice(bytes);
        self.ir.data_relocs.extend_from_slice(relocs);
        let (bytes, relocs) =
            (first_byte..self.ir.data.len(), first_reloc..self.ir.data_relocs.len());
        self.ir.symbols[symbol.index()].kind =
            SymbolKind::Data(ir::Data { bytes, relocs, ..shape });
    }
}
