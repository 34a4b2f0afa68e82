//! Reads the top level of a bitcode file, and notes where the bodies are.
//!
//! Types and constants are read where they stand, so they must follow the abbreviations and types
//! that they use. All other blocks may be in any order.

mod abbreviation;
mod attributes;
mod bits;
mod body;
mod constants;
mod metadata;
mod stream;
mod types;

use bisel_ir::gpu::Scope;
use bisel_ir::{TlsModel, Visibility};

pub use body::BodyReader;
use stream::{BlockInfo, Buffer, Entry, Extent, Operands, alignment, string};
use types::TypeMap;

use crate::attributes::{AttributeList, Convention};
use crate::constants::{ConstId, Form};
use crate::error::{Res, error, fail, unsupported};
use crate::gpu;
use crate::layout::DataLayout;
use crate::parsed::{Contents, FunctionHeader, Global, Link, Parsed, Properties};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

const BLOCK_INFO_BLOCK: u64 = 0;
const MODULE_BLOCK: u64 = 8;
const ATTRIBUTE_LISTS_BLOCK: u64 = 9;
const ATTRIBUTE_GROUPS_BLOCK: u64 = 10;
const CONSTANTS_BLOCK: u64 = 11;
const FUNCTION_BLOCK: u64 = 12;
const METADATA_BLOCK: u64 = 15;
const ATTACHMENTS_BLOCK: u64 = 16;
const TYPES_BLOCK: u64 = 17;
const BUNDLE_TAGS_BLOCK: u64 = 21;
const STRING_TABLE_BLOCK: u64 = 23;
const SCOPE_NAMES_BLOCK: u64 = 26;

const VERSION: u64 = 1;
const TRIPLE: u64 = 2;
const DATA_LAYOUT: u64 = 3;
const ASM: u64 = 4;
const SECTION_NAME: u64 = 5;
const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;
const COMDAT: u64 = 12;
const ALIAS: u64 = 14;
const SOURCE_NAME: u64 = 16;
const IFUNC: u64 = 18;

/// What a body's reader needs besides the module's tables.
#[derive(Debug, Default)]
pub struct Bitcode<'a> {
    info: BlockInfo,
    types: TypeMap,
    bodies: Vec<Extent<'a>>,
    bundle_tags: Vec<Vec<u8>>,
    /// By their numbers, for a GPU.
    scopes: Vec<Scope>,
    profile: metadata::Profile<'a>,
}

impl Bitcode<'_> {
    pub fn weight(&self, body: usize) -> usize {
        const BITS_PER_INSTRUCTION: u64 = 40;
        (self.bodies[body].bit_count() / BITS_PER_INSTRUCTION) as usize + 1
    }
}

pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(MAGIC) || input.starts_with(WRAPPER_MAGIC)
}

pub fn read<'a>(input: &'a [u8], triple: Option<&str>) -> Res<(Parsed<'a>, Bitcode<'a>)> {
    let mut buffer = Buffer::default();
    let (module, names) = find_module(unwrap(input)?, &mut buffer)?;
    let mut reader = Reader {
        parsed: Parsed { attributes: vec![AttributeList::default()], ..Parsed::default() },
        bitcode: Bitcode::default(),
        names,
        layout: None,
        later: Vec::new(),
        definitions: 0,
    };
    // The types come before the triple, which says whether they may have address spaces.
    let own = find_triple(module, &mut buffer).unwrap_or_default();
    reader.parsed.types.is_for_gpu = gpu::is_target(triple, &own);
    let mut block = module.open_plain();
    loop {
        match block.next(&mut buffer)? {
            Entry::End => return reader.finish(triple, &mut buffer),
            Entry::Block(extent) => reader.block(extent, &mut buffer)?,
            Entry::Record(code, operands) => reader.record(code, operands)?,
        }
    }
}

pub fn triple(input: &[u8]) -> Option<Vec<u8>> {
    let buffer = &mut Buffer::default();
    find_triple(find_module(unwrap(input).ok()?, buffer).ok()?.0, buffer)
}

fn find_triple(module: Extent, buffer: &mut Buffer) -> Option<Vec<u8>> {
    let mut block = module.open_plain();
    loop {
        match block.next(buffer).ok()? {
            Entry::Record(TRIPLE, operands) => return Some(string(operands)),
            Entry::End | Entry::Record(VARIABLE | FUNCTION, _) => return None,
            _ => {}
        }
    }
}

/// Takes off the header that Apple's targets put first.
fn unwrap(input: &[u8]) -> Res<&[u8]> {
    if !input.starts_with(WRAPPER_MAGIC) {
        return Ok(input);
    }
    let word = |at: usize| Some(u32::from_le_bytes(*input.get(at..)?.first_chunk()?) as usize);
    let contents = || input.get(word(8)?..)?.get(..word(12)?).filter(|it| it.starts_with(MAGIC));
    contents().ok_or_else(|| error!("the bitcode's wrapper is truncated or damaged"))
}

/// The module and the table of its names.
fn find_module<'a>(input: &'a [u8], buffer: &mut Buffer) -> Res<(Extent<'a>, &'a [u8])> {
    let (mut file, mut module) = (Extent::file(input).open_plain(), None);
    while file.bits_left() > 0 {
        let Entry::Block(extent) = file.next(buffer)? else { break };
        match (extent.id, module) {
            (MODULE_BLOCK, None) => module = Some(extent),
            (MODULE_BLOCK, Some(_)) => return unsupported("a file with several modules"),
            (STRING_TABLE_BLOCK, Some(module)) => {
                let mut table = extent.open_plain();
                table.next(buffer)?;
                return Ok((module, table.blob));
            }
            _ => {}
        }
    }
    let missing = if module.is_some() { "string table" } else { "module" };
    fail!("the bitcode has no {missing}: it is truncated or damaged")
}

struct Reader<'a> {
    parsed: Parsed<'a>,
    bitcode: Bitcode<'a>,
    names: &'a [u8],
    layout: Option<DataLayout>,
    /// Blocks that are read once the whole module has been seen.
    later: Vec<Extent<'a>>,
    definitions: u32,
}

impl<'a> Reader<'a> {
    fn block(&mut self, extent: Extent<'a>, buffer: &mut Buffer) -> Res<()> {
        let Bitcode { info, types: map, bodies, .. } = &mut self.bitcode;
        let Parsed { types, constants: pool, .. } = &mut self.parsed;
        match extent.id {
            BLOCK_INFO_BLOCK => info.read(extent, buffer)?,
            TYPES_BLOCK => map.read(extent.open(info), buffer, types)?,
            CONSTANTS_BLOCK => constants::read(extent.open(info), buffer, map, types, pool)?,
            FUNCTION_BLOCK => bodies.push(extent),
            _ => self.later.push(extent),
        }
        Ok(())
    }

    fn finish(
        mut self,
        triple: Option<&str>,
        buffer: &mut Buffer,
    ) -> Res<(Parsed<'a>, Bitcode<'a>)> {
        let Bitcode { info, types, bodies, bundle_tags, scopes, profile } = &mut self.bitcode;
        let parsed = &mut self.parsed;
        let mut groups = attributes::Groups::default();
        self.later.sort_by_key(|extent| extent.id != ATTRIBUTE_GROUPS_BLOCK);
        for &extent in &self.later {
            let block = extent.open(info);
            match extent.id {
                ATTRIBUTE_GROUPS_BLOCK => {
                    groups.read(block, buffer, types, &mut parsed.attribute_strings)?;
                }
                ATTRIBUTE_LISTS_BLOCK => {
                    groups.read_lists(block, buffer, &mut parsed.attributes)?
                }
                METADATA_BLOCK => {
                    profile.blocks.push(extent);
                    metadata::read_flags(block, buffer, &parsed.constants, &mut parsed.flags)?;
                    if parsed.types.is_for_gpu {
                        let found =
                            metadata::annotations(extent.open(info), buffer, &parsed.constants)?;
                        parsed.annotations.extend(found);
                    }
                }
                SCOPE_NAMES_BLOCK if parsed.types.is_for_gpu => {
                    block.for_each(buffer, |_, name| {
                        scopes.push(gpu::scope(&string(name)));
                        Ok(())
                    })?
                }
                BUNDLE_TAGS_BLOCK => block.for_each(buffer, |_, tag| {
                    bundle_tags.push(string(tag));
                    Ok(())
                })?,
                _ => {}
            }
        }
        if bodies.len() != self.definitions as usize {
            fail!("{} functions are defined, with {} bodies", self.definitions, bodies.len());
        }
        for Global { contents, properties, .. } in &parsed.globals {
            let attributes = match contents {
                Contents::Function(header) => Some(header.attributes),
                _ => None,
            };
            check_index("attribute list", attributes, parsed.attributes.len())?;
            check_index("section", properties.section, parsed.sections.len())?;
            check_index("comdat", properties.comdat, parsed.comdats.len())?;
        }
        let layout = DataLayout::settle(self.layout, triple, &parsed.triple);
        parsed.types.settle(layout).map_err(|(_, error)| error)?;
        if parsed.needs_metadata() {
            let (nodes, constants, types) = (&Default::default(), &parsed.constants, &parsed.types);
            let around = metadata::Surroundings { nodes, constants, types };
            for extent in self.later.iter().filter(|extent| extent.id == METADATA_BLOCK) {
                around.read_module(extent.open(info), buffer, &mut parsed.metadata)?;
            }
        }
        Ok((self.parsed, self.bitcode))
    }

    fn record(&mut self, code: u64, operands: &[u64]) -> Res<()> {
        match code {
            VERSION if operands != [2] => return unsupported("this version of the bitcode format"),
            TRIPLE => self.parsed.triple = string(operands),
            DATA_LAYOUT => self.layout = DataLayout::stated(&string(operands))?,
            ASM => self.parsed.asm = string(operands),
            SECTION_NAME => self.parsed.sections.push(string(operands).into()),
            SOURCE_NAME => self.parsed.source_name = Some(string(operands)),
            COMDAT => {
                const NO_DEDUPLICATE: u64 = 4;
                let [offset, len, selection] = Operands(operands).array()?;
                let name = self.name(offset, len)?.into();
                self.parsed.comdats.push((name, selection != NO_DEDUPLICATE));
            }
            VARIABLE | FUNCTION | ALIAS | IFUNC => self.global(code, Operands(operands))?,
            _ => {}
        }
        Ok(())
    }

    fn name(&self, offset: u64, len: u64) -> Res<&'a [u8]> {
        let name = self.names.get(offset as usize..).and_then(|rest| rest.get(..len as usize));
        name.ok_or_else(|| error!("a name lies outside the string table"))
    }

    fn global(&mut self, code: u64, mut operands: Operands) -> Res<()> {
        let [offset, len, ty, first, second, linkage] = operands.array()?;
        // Each version of LLVM has added fields at the end; those that are missing are zero.
        let field = |index: usize| operands.0.get(index).copied().unwrap_or(0);
        let mut properties = Properties { link: link(linkage)?, ..Properties::default() };
        let (contents, address_space, visibility, tls, unnamed_addr, dso_local) = match code {
            VARIABLE => {
                properties.align = alignment(field(0))?;
                (properties.section, properties.comdat) = (optional(field(1)), optional(field(7)));
                properties.externally_initialized = field(5) != 0;
                let (constant, initializer) = (first & 1 != 0, optional(second));
                let contents = Contents::Variable { constant, initializer };
                (contents, first >> 2, field(2), field(3), field(4), field(9))
            }
            FUNCTION => {
                properties.align = alignment(field(1))?;
                (properties.section, properties.comdat) = (optional(field(2)), optional(field(8)));
                let extras = [(4, "`gc`"), (6, "`prologue` data"), (9, "`prefix` data")];
                let header = FunctionHeader {
                    convention: Convention(constants::id(first)),
                    attributes: constants::id(field(0)),
                    personality: optional(field(10)),
                    subprogram: None,
                    body: (second == 0).then_some(self.definitions),
                    refused: extras.iter().find(|extra| field(extra.0) != 0).map(|extra| extra.1),
                };
                self.definitions += u32::from(second == 0);
                (Contents::Function(header), field(12), field(3), 0, field(5), field(11))
            }
            ALIAS => {
                let contents = Contents::Alias(constants::id(second));
                (contents, first, field(0), field(2), field(3), field(4))
            }
            _ => (Contents::Ifunc(constants::id(second)), first, field(0), 0, 0, field(1)),
        };
        properties.pointer = Some(self.parsed.types.pointer(address_space)?);
        properties.visibility = match visibility {
            1 => Visibility::Hidden,
            2 => Visibility::Protected,
            _ => Visibility::Default,
        };
        properties.tls = match tls {
            0 => None,
            2 => Some(TlsModel::LocalDynamic),
            3 => Some(TlsModel::InitialExec),
            4 => Some(TlsModel::LocalExec),
            _ => Some(TlsModel::GeneralDynamic),
        };
        (properties.unnamed_addr, properties.dso_local) = (unnamed_addr == 1, dso_local == 1);
        let (name, ty) = (self.name(offset, len)?.into(), self.bitcode.types.get(ty)?);
        self.parsed
            .constants
            .push(properties.address(), Form::Global(self.parsed.globals.len() as u32));
        self.parsed.globals.push(Global { name, ty, contents, properties, span: None });
        Ok(())
    }
}

/// An index is stored plus one, or as zero if there is none.
fn optional(operand: u64) -> Option<ConstId> {
    operand.checked_sub(1).map(constants::id)
}

fn check_index(what: &str, index: Option<u32>, len: usize) -> Res<()> {
    match index {
        Some(index) if index as usize >= len => fail!("{what} {index} is not defined"),
        _ => Ok(()),
    }
}

fn link(code: u64) -> Res<Link> {
    Ok(match code {
        0 | 5 | 6 | 15 => Link::External,
        2 => Link::Appending,
        3 => Link::Internal,
        7 => Link::ExternWeak,
        8 => Link::Common,
        9 | 13 | 14 => Link::Private,
        12 => Link::AvailableExternally,
        1 | 4 | 10 | 11 | 16..=19 => Link::Weak,
        _ => fail!("unknown linkage {code}"),
    })
}
