//! Assembles one instruction: finds the mnemonic of its form, and adapts what the form encodes.
//!
//! A form's address has a base register and a number. Any other is encoded with stand-ins, which
//! give the same layout, and the few bits that differ are changed afterwards. A symbol's stand-in
//! is a number that needs all 32 bits and that no bytes before a ModRM byte can spell.

use bisel_asm::{Assembler, Encoded, Reference, Res, Scanner, Value, split_operands};
use bisel_emit::{self as emit, Base, Mem, Reg};
use bisel_ir::Symbol;

use super::intel;
use super::mnemonic::{SUFFIXES, complete, rename, split_suffix, suffix_for};
use super::operand::{
    Address, HIGH_BYTES, Kind, Operand, SEGMENTS, names_of_size, parse_att, register,
};

const STAND_IN: i32 = 0x7160_5040;

#[rustfmt::skip]
const PREFIXES: [(&str, u8); 13] = [
    ("lock", 0xf0), ("rep", 0xf3), ("repe", 0xf3), ("repz", 0xf3), ("repne", 0xf2), ("repnz", 0xf2),
    ("xacquire", 0xf2), ("xrelease", 0xf3), ("bnd", 0xf2), ("notrack", 0x3e), ("data16", 0x66),
    ("addr32", 0x67), ("rex64", 0x48),
];
/// Each is `wait` and the instruction that has an `n` after its `f`.
const WAITING: [&str; 6] = ["fstsw", "fstcw", "fstenv", "fsave", "finit", "fclex"];

mod reloc {
    pub const ABSOLUTE64: u32 = 1;
    pub const PC32: u32 = 2;
    pub const PLT32: u32 = 4;
    pub const GOTPCREL: u32 = 9;
    pub const ABSOLUTE32: u32 = 10;
    pub const ABSOLUTE32_SIGNED: u32 = 11;
    /// The thread-local ones, by specifier, and whether the address is relative to the code.
    pub const THREAD_LOCAL: [(&str, bool, u32); 5] = [
        ("tlsgd", true, 19),
        ("tlsld", true, 20),
        ("dtpoff", false, 21),
        ("gottpoff", true, 22),
        ("tpoff", false, 23),
    ];
}

pub fn assemble(assembler: &mut Assembler, mnemonic: &str, text: &str) -> Res<()> {
    let (mut mnemonic, mut text) = (mnemonic.to_string(), text);
    while let Some(&(_, byte)) =
        PREFIXES.iter().chain(&SEGMENTS).find(|(name, _)| *name == mnemonic)
    {
        assembler.emit_bytes(&[byte])?;
        let mut scanner = Scanner::new(text);
        if scanner.peek().is_none() {
            return Ok(());
        }
        mnemonic = scanner.word().to_ascii_lowercase();
        text = scanner.rest.trim_ascii();
    }
    if WAITING.contains(&&*mnemonic) {
        assembler.emit_form("wait", "")?;
        mnemonic.insert(1, 'n');
    }
    let (mut mnemonic, is_intel) = (rename(&mnemonic), assembler.is_alternative);
    let is_branch = ["j", "call", "loop", "xbegin"].iter().any(|start| mnemonic.starts_with(start));
    if is_branch {
        let is_indirect = match is_intel {
            true => intel::is_indirect(text),
            false => text.starts_with(['*', '%']) || text.contains("(%"),
        };
        if !is_indirect {
            return direct_branch(assembler, &mnemonic, text);
        }
        text = text.strip_prefix('*').unwrap_or(text);
    }
    let parse = if is_intel { intel::parse } else { parse_att };
    let operands = split_operands(text).into_iter().map(|operand| parse(assembler, operand));
    let mut operands = operands.collect::<Res<Vec<_>>>()?;
    if is_intel && mnemonic != "enter" {
        operands.reverse();
    }
    complete(&mut mnemonic, &mut operands, is_intel);
    let as_written = assembler.is_traced().then(|| operands.clone());
    let instruction = Instruction::new(mnemonic, operands, is_branch)?;
    let (size, encoded) = instruction.choose(assembler)?;
    let mut encoded = instruction.adapt(assembler, encoded, size)?;
    if let Some(operands) = as_written {
        instruction.correct_trace(assembler, &mut encoded, operands);
    }
    assembler.emit(encoded)
}

fn direct_branch(assembler: &mut Assembler, mnemonic: &str, text: &str) -> Res<()> {
    let mut scanner = Scanner::new(text);
    let mut ahead = scanner;
    if assembler.is_alternative && (ahead.eat_word("short") || ahead.eat_word("offset")) {
        scanner = ahead;
    }
    let mnemonic = match mnemonic {
        "call" => "callq",
        "jmpq" => "jmp",
        _ => mnemonic,
    };
    let encoded = assembler.encode(mnemonic, scanner.rest);
    let mut encoded =
        encoded.ok_or_else(|| assembler.mismatch(assembler.has_mnemonic(mnemonic)))?;
    for reference in encoded.references.iter_mut().filter(|each| each.elf == reloc::PC32) {
        reference.elf = reloc::PLT32;
        reference.target.specifier.take_if(|name| name == "plt");
    }
    assembler.emit(encoded)
}

/// An instruction whose operands are all of kinds that forms take.
struct Instruction {
    mnemonic: String,
    operands: Vec<Operand>,
    is_branch: bool,
    prefixes: Vec<u8>,
    has_high_byte: bool,
    /// What has been replaced with stand-ins.
    address: Option<Address>,
    immediate: Option<Value>,
}

impl Instruction {
    fn new(mnemonic: String, mut operands: Vec<Operand>, is_branch: bool) -> Res<Instruction> {
        let low_bytes = &names_of_size(1)[4..8];
        let has = |names: &[&str]| {
            operands.iter().filter_map(Operand::reg_name).any(|name| names.contains(&name))
        };
        let has_high_byte = has(&HIGH_BYTES);
        if has_high_byte && has(low_bytes) {
            return Err(needs_rex());
        }
        let (mut prefixes, mut replaced, mut immediate) = (Vec::new(), None, None);
        for operand in &mut operands {
            match &mut operand.kind {
                Kind::Reg(name) => {
                    if let Some(number) = HIGH_BYTES.iter().position(|high| high == name) {
                        *name = low_bytes[number].into();
                    }
                }
                Kind::Immediate(value) if value.as_number().is_none() => {
                    immediate = Some(std::mem::replace(value, Value::number(STAND_IN.into())));
                }
                Kind::Memory(address) => replaced = simplify(address, &mut prefixes)?,
                _ => {}
            }
        }
        Ok(Instruction {
            mnemonic,
            operands,
            is_branch,
            prefixes,
            has_high_byte,
            address: replaced,
            immediate,
        })
    }

    /// Also gives the size that the form's suffix stands for.
    fn choose(&self, assembler: &mut Assembler) -> Res<(Option<u32>, Encoded)> {
        let name = &self.mnemonic;
        let stated =
            self.operands.iter().find_map(|operand| operand.size).filter(|_| name != "lea");
        let with_stated = stated.map(|size| format!("{name}{}", suffix_for(name, size)));
        if let Some(found) =
            with_stated.iter().chain([name]).find_map(|name| self.encode(assembler, name))
        {
            return Ok(found);
        }
        // Nothing tells the size of a bare `iret`, or of an x87 operand in memory.
        let can_tell = (name == "ret" || !self.operands.is_empty()) && !name.starts_with('f');
        let suffixed = SUFFIXES.map(|(letter, _)| format!("{name}{letter}"));
        let mut fitting: Vec<_> = suffixed
            .iter()
            .filter(|_| stated.is_none() && can_tell)
            .filter_map(|name| self.encode(assembler, name))
            .collect();
        if fitting.len() > 1 {
            return Err("the size of the operands is not clear".into());
        }
        // A suffix may repeat what a register says.
        let sizes: Vec<_> = self.operands.iter().filter_map(Operand::known_size).collect();
        let stem = split_suffix(name)
            .filter(|(_, size)| sizes.contains(size) || (self.operands.is_empty() && *size == 8));
        fitting.pop().or_else(|| self.encode(assembler, stem?.0)).ok_or_else(|| {
            let is_known = suffixed
                .iter()
                .chain(&with_stated)
                .chain([name])
                .any(|name| assembler.has_mnemonic(name));
            assembler.mismatch(is_known)
        })
    }

    /// An immediate that fills its operand may be written as signed or as unsigned.
    fn encode(&self, assembler: &mut Assembler, mnemonic: &str) -> Option<(Option<u32>, Encoded)> {
        let size = assembler
            .has_mnemonic(mnemonic)
            .then(|| split_suffix(mnemonic).map(|(_, size)| size))?;
        let as_signed = |number: i64| match size {
            Some(size @ ..8) if number.unsigned_abs() >> (8 * size) == 0 => {
                number << (64 - 8 * size) >> (64 - 8 * size)
            }
            _ => number,
        };
        let as_unsigned =
            |number: i64| if (-128..0).contains(&number) { number + 256 } else { number };
        let mut spellings =
            vec![self.spell(&|number| number), self.spell(&as_signed), self.spell(&as_unsigned)];
        spellings.dedup();
        Some((size, spellings.iter().find_map(|text| assembler.encode(mnemonic, text))?))
    }

    fn spell(&self, immediate: &dyn Fn(i64) -> i64) -> String {
        let spell = |operand: &Operand| {
            let text = match &operand.kind {
                Kind::Reg(name) => format!("%{name}"),
                Kind::Immediate(value) => format!("${}", immediate(value.addend)),
                Kind::Memory(Address { base, index, displacement, .. }) => {
                    let offset = Some(displacement.addend).filter(|&offset| offset != 0);
                    let offset = offset.map_or(String::new(), |offset| offset.to_string());
                    let index = index
                        .as_ref()
                        .map_or(String::new(), |(name, scale)| format!(",%{name},{scale}"));
                    match base {
                        Some(base) => format!("{offset}(%{base}{index})"),
                        None => format!("{}({index})", displacement.addend),
                    }
                }
                Kind::Nothing => String::new(),
            };
            format!("{}{text}{}", if self.is_branch { "*" } else { "" }, operand.decoration)
        };
        self.operands.iter().map(spell).collect::<Vec<_>>().join(",")
    }

    /// A trace must not show the stand-ins. A few forms take what they stand for as it is written.
    fn correct_trace(
        self,
        assembler: &mut Assembler,
        encoded: &mut Encoded,
        written: Vec<Operand>,
    ) {
        let is_relative = |address: &&Address| {
            address.base.as_deref() == Some("rip") && address.displacement.as_number().is_none()
        };
        let is_plain = self.prefixes.is_empty() && self.immediate.is_none() && !self.has_high_byte;
        if is_plain && self.address.is_none() {
            return;
        } else if let Some(address) = self.address.as_ref().filter(|it| is_plain && is_relative(it))
            && let Some((instruction, target)) = &mut encoded.instruction
        {
            *target = Some(address.displacement.clone());
            for operand in &mut instruction.operands {
                if let emit::Operand::Mem(mem) = operand {
                    *mem = Mem { base: Base::Symbol(Symbol(0)), ..Mem::at(Reg::NONE, 0) };
                }
            }
            return;
        }
        let exact = Instruction { operands: written, ..self }.choose(assembler).ok();
        let exact = exact.filter(|it| it.1.bytes == encoded.bytes && encoded.references.is_empty());
        encoded.instruction = exact.and_then(|it| it.1.instruction);
    }

    /// Puts back what the stand-ins stood for.
    fn adapt(
        &self,
        assembler: &mut Assembler,
        mut encoded: Encoded,
        size: Option<u32>,
    ) -> Res<Encoded> {
        let bytes = &mut encoded.bytes;
        if self.has_high_byte {
            let rex = bytes.iter().position(|byte| ![0x66, 0xf2, 0xf3].contains(byte));
            bytes.remove(rex.filter(|&at| bytes[at] == 0x40).ok_or_else(needs_rex)?);
        }
        bytes.splice(0..0, self.prefixes.iter().copied());
        let mut fields =
            (0..bytes.len()).filter(|&at| bytes[at..].starts_with(&STAND_IN.to_le_bytes()));
        let (first, last) = (fields.clone().next(), fields.next_back());
        let misfit =
            || "this instruction cannot take a symbol or an absolute address there".to_string();
        if let Some(address) = &self.address {
            let reference = restore_address(assembler, bytes, first.ok_or_else(misfit)?, address)?;
            encoded.references.extend(reference);
        }
        if let Some(mut target) = self.immediate.clone() {
            let offset = last.ok_or_else(misfit)?;
            let elf = match (bytes.len() - offset, size) {
                (8, _) => reloc::ABSOLUTE64,
                (4, Some(8)) => {
                    thread_local(assembler, &mut target, false).unwrap_or(reloc::ABSOLUTE32_SIGNED)
                }
                (4, _) => thread_local(assembler, &mut target, false).unwrap_or(reloc::ABSOLUTE32),
                _ => return Err(misfit()),
            };
            bytes[offset..].fill(0);
            encoded.references.push(Reference { offset, elf, target });
        }
        Ok(encoded)
    }
}

fn needs_rex() -> String {
    "`ah` to `bh` cannot be in an instruction that needs a REX prefix".into()
}

/// Leaves an address that forms take. Gives the original, if stand-ins were needed.
fn simplify(address: &mut Address, prefixes: &mut Vec<u8>) -> Res<Option<Address>> {
    if let Some(name) = &address.segment {
        let found = SEGMENTS.iter().find(|(segment, _)| segment == name);
        prefixes.push(found.ok_or_else(|| format!("`{name}` is not a segment"))?.1);
    }
    let mut sizes = Vec::new();
    for name in address.base.iter_mut().chain(address.index.iter_mut().map(|(name, _)| name)) {
        if let Some((reg, size @ (4 | 8))) = register(name) {
            *name = names_of_size(8)[reg.index()].into();
            sizes.push(size);
        }
    }
    let is_relative = address.base.as_deref() == Some("rip");
    match sizes[..] {
        [4, 8] | [8, 4] => return Err("the registers of an address differ in size".into()),
        [4, ..] => prefixes.push(0x67),
        _ => {}
    }
    if is_relative && address.index.is_some() {
        return Err("an address that is relative to `rip` cannot have an index".into());
    } else if sizes.contains(&4) && u32::try_from(address.displacement.addend).is_ok() {
        address.displacement.addend = (address.displacement.addend as i32).into();
    }
    if address.base.is_some() && !is_relative && address.displacement.as_number().is_some() {
        return Ok(None);
    }
    let original = address.clone();
    address.displacement = Value::number(STAND_IN.into());
    if is_relative || address.base.is_none() {
        // `rbp` has the number that can also mean `rip`, and `rsp` brings a SIB byte.
        address.base = Some(if is_relative { "rbp" } else { "rsp" }.into());
    }
    Ok(Some(original))
}

/// The displacement is at `offset`, after the ModRM byte and perhaps a SIB byte.
fn restore_address(
    assembler: &mut Assembler,
    bytes: &mut [u8],
    offset: usize,
    address: &Address,
) -> Res<Option<Reference>> {
    const MODE: u8 = 0xc0;
    let is_relative = address.base.as_deref() == Some("rip");
    if is_relative {
        bytes[offset - 1] &= !MODE;
    } else if address.base.is_none() {
        bytes[offset - 2] &= !MODE;
        bytes[offset - 1] |= 0b101;
    }
    let (mut target, length) = (address.displacement.clone(), bytes.len() as i64);
    let distance = assembler.distance_to(&target).filter(|_| is_relative);
    let number = target.as_number().or(distance.map(|distance| distance.wrapping_sub(length)));
    let field =
        i32::try_from(number.unwrap_or(0)).map_err(|_| "the address does not fit in 32 bits")?;
    bytes[offset..][..4].copy_from_slice(&field.to_le_bytes());
    if number.is_some() {
        return Ok(None);
    }
    let elf = match thread_local(assembler, &mut target, is_relative) {
        Some(elf) => elf,
        None if !is_relative => reloc::ABSOLUTE32_SIGNED,
        None if target.specifier.take_if(|name| name == "gotpcrel").is_some() => reloc::GOTPCREL,
        None if target.specifier.take_if(|name| name == "plt").is_some() => reloc::PLT32,
        None => reloc::PC32,
    };
    let target = target.offset(if is_relative { offset as i64 - length } else { 0 });
    Ok(Some(Reference { offset, elf, target }))
}

/// Takes the target's specifier, if it is a thread-local one, and gives its relocation.
fn thread_local(assembler: &mut Assembler, target: &mut Value, is_relative: bool) -> Option<u32> {
    let wanted = (target.specifier.as_deref()?, is_relative);
    let &(.., elf) =
        reloc::THREAD_LOCAL.iter().find(|&&(name, relative, _)| (name, relative) == wanted)?;
    target.specifier = None;
    assembler.mark_thread_local(target);
    Some(elf)
}
