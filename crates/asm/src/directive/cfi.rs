//! The `.cfi_` directives. Each procedure gets its own entries in `.eh_frame`. Outside one, in
//! inline assembly, the directives add to the program of the function around it.

use bisel_emit::{Source, UnitSection};
use object::elf::SHF_ALLOC;

use super::push_leb;
use crate::symbols::{Anchor, Place};
use crate::{Assembler, Dialect, Res, Value};

const DATA_ALIGN: i64 = -8;
/// How `.eh_frame` stores a pointer: as 4 bytes, relative to itself, perhaps through another.
const RELATIVE: u8 = 0x1b;
const INDIRECT: u8 = 0x80;
const OMITTED: i64 = 0xff;

#[derive(Default)]
pub(crate) struct Frames {
    /// Bytes for the enclosing function's program, and where they take effect.
    pub enclosing: Vec<(u64, u8)>,
    open: Option<Procedure>,
    closed: Vec<Procedure>,
    /// The CFA's distance from its register, if known, and those that were remembered.
    offset: Option<i64>,
    remembered: Vec<Option<i64>>,
}

impl Frames {
    pub fn new(dialect: &Dialect, source: &Source) -> Frames {
        Frames { offset: source.is_naked.then(|| initial_offset(dialect)), ..Frames::default() }
    }
}

/// The platform's program starts with the CFA's register and offset.
fn initial_offset(dialect: &Dialect) -> i64 {
    dialect.platform.initial_cfi[2].into()
}

#[derive(Default)]
struct Procedure {
    start: Place,
    /// How far the program has advanced; in the end, the size.
    reached: u64,
    program: Vec<u8>,
    is_simple: bool,
    is_signal_frame: bool,
    return_column: Option<u8>,
    personality: Option<(u8, Value)>,
    lsda: Option<(u8, Value)>,
}

impl Assembler<'_> {
    pub(super) fn cfi(&mut self, name: &str, operands: &[&str]) -> Res<()> {
        match (name, operands) {
            ("sections", _) => {}
            ("startproc", [] | ["simple"]) if self.frames.open.is_none() => {
                let (start, is_simple) = (self.place(), !operands.is_empty());
                self.frames.open = Some(Procedure { start, is_simple, ..Procedure::default() });
                self.frames.offset = Some(if is_simple { 0 } else { initial_offset(self.dialect) });
            }
            ("endproc", []) => {
                let size = self.offset_in_procedure()?;
                self.procedure()?.reached = size;
                self.frames.closed.extend(self.frames.open.take());
                self.frames.offset = None;
            }
            ("signal_frame", []) => self.procedure()?.is_signal_frame = true,
            ("return_column", [register]) => {
                self.procedure()?.return_column = Some(self.dwarf_register(register)? as u8);
            }
            ("personality", _) => self.procedure()?.personality = self.pointer(operands)?,
            ("lsda", _) => self.procedure()?.lsda = self.pointer(operands)?,
            _ => {
                let rule = self.rule(name, operands)?;
                self.add_rule(rule)?;
            }
        }
        Ok(())
    }

    fn procedure(&mut self) -> Res<&mut Procedure> {
        self.frames.open.as_mut().ok_or_else(|| "there was no `.cfi_startproc`".into())
    }

    fn offset_in_procedure(&mut self) -> Res<u64> {
        let (here, start) = (self.place(), self.procedure()?.start);
        if here.section != start.section {
            return Err("the procedure started in another section".into());
        }
        Ok(here.offset - start.offset)
    }

    fn pointer(&mut self, operands: &[&str]) -> Res<Option<(u8, Value)>> {
        match (self.number_within(operands.first().unwrap_or(&""), 0, 255)?, operands) {
            (OMITTED, _) => Ok(None),
            (how, [_, target]) if how as u8 & !INDIRECT == RELATIVE => {
                Ok(Some((how as u8, self.evaluate(target)?)))
            }
            _ => Err("only a relative pointer of 4 bytes is supported".into()),
        }
    }

    fn dwarf_register(&mut self, text: &str) -> Res<i64> {
        match (self.dialect.dwarf_register)(&text.trim_start_matches('%').to_ascii_lowercase()) {
            Some(number) => Ok(number.into()),
            None => self.number_within(text, 0, 255),
        }
    }

    /// The DWARF instruction for a directive.
    fn rule(&mut self, name: &str, operands: &[&str]) -> Res<Vec<u8>> {
        let factored = |offset: i64| match offset % DATA_ALIGN {
            0 => Ok(offset / DATA_ALIGN),
            _ => Err("the offset is not a multiple of 8"),
        };
        let (opcode, unsigned, signed) = match (name, operands) {
            ("def_cfa", [register, offset]) => {
                let offset = self.number_within(offset, 0, i32::MAX.into())?;
                self.frames.offset = Some(offset);
                (0x0c, vec![self.dwarf_register(register)?, offset], None)
            }
            ("def_cfa_register", [register]) => (0x0d, vec![self.dwarf_register(register)?], None),
            ("def_cfa_offset" | "adjust_cfa_offset", [offset]) => {
                let base = if name == "def_cfa_offset" { Some(0) } else { self.frames.offset };
                // A function's own CFA follows its frame pointer, whatever the stack does.
                let Some(base) = base else { return Ok(Vec::new()) };
                let offset = base + self.number_within(offset, -base, i32::MAX.into())?;
                self.frames.offset = Some(offset);
                (0x0e, vec![offset], None)
            }
            ("offset" | "rel_offset" | "val_offset", [register, offset]) => {
                let base = if name == "rel_offset" { self.frames.offset } else { Some(0) };
                let base = base.ok_or("the CFA's offset is not known here")?;
                let offset = self.number_within(offset, i32::MIN.into(), i32::MAX.into())? - base;
                let opcode = if name == "val_offset" { 0x15 } else { 0x11 };
                (opcode, vec![self.dwarf_register(register)?], Some(factored(offset)?))
            }
            ("restore", [register]) => (0x06, vec![self.dwarf_register(register)?], None),
            ("undefined", [register]) => (0x07, vec![self.dwarf_register(register)?], None),
            ("same_value", [register]) => (0x08, vec![self.dwarf_register(register)?], None),
            ("register", [register, holder]) => {
                (0x09, vec![self.dwarf_register(register)?, self.dwarf_register(holder)?], None)
            }
            ("remember_state", []) => {
                self.frames.remembered.push(self.frames.offset);
                (0x0a, Vec::new(), None)
            }
            ("restore_state", []) => {
                self.frames.offset = self.frames.remembered.pop().flatten();
                (0x0b, Vec::new(), None)
            }
            ("window_save" | "negate_ra_state", []) => (0x2d, Vec::new(), None),
            ("escape", _) => {
                let byte = |text: &&str| Ok(self.number_within(text, -128, 255)? as u8);
                return operands.iter().map(byte).collect();
            }
            _ => return Err("this directive is not supported here, or with these operands".into()),
        };
        let mut bytes = vec![opcode];
        unsigned.into_iter().for_each(|number| push_leb(&mut bytes, number, false));
        signed.into_iter().for_each(|number| push_leb(&mut bytes, number, true));
        Ok(bytes)
    }

    fn add_rule(&mut self, rule: Vec<u8>) -> Res<()> {
        let here = self.place();
        if self.frames.open.is_none() && self.source.origin.is_some() && here.section == 0 {
            self.frames.enclosing.extend(rule.into_iter().map(|byte| (here.offset, byte)));
            return Ok(());
        }
        let (offset, procedure) = (self.offset_in_procedure()?, self.procedure()?);
        match offset - std::mem::replace(&mut procedure.reached, offset) {
            0 => {}
            step @ 1..0x40 => procedure.program.push(0x40 | step as u8),
            step => procedure.program.extend([0x04].into_iter().chain((step as u32).to_le_bytes())),
        }
        procedure.program.extend(rule);
        Ok(())
    }

    pub(crate) fn write_frames(&mut self) -> Res<()> {
        if self.frames.open.is_some() {
            return Err("`.cfi_startproc` has no `.cfi_endproc`".into());
        }
        let platform = self.dialect.platform;
        for procedure in std::mem::take(&mut self.frames.closed) {
            self.sections.switch_to(UnitSection {
                name: b".eh_frame".to_vec(),
                kind: platform.eh_frame_section_type,
                flags: Some(SHF_ALLOC),
                align_log2: 3,
                ..UnitSection::default()
            });
            let common = self.place().offset;
            self.entry(|this| this.common_information(&procedure))?;
            self.entry(|this| {
                let back = (this.place().offset - common) as u32;
                this.emit_bytes(&back.to_le_bytes())?;
                this.emit_relative(Value::at(Anchor::Place(procedure.start)))?;
                this.emit_bytes(&(procedure.reached as u32).to_le_bytes())?;
                this.emit_bytes(&[if procedure.lsda.is_some() { 4 } else { 0 }])?;
                procedure.lsda.into_iter().try_for_each(|(_, lsda)| this.emit_relative(lsda))?;
                this.emit_bytes(&procedure.program)
            })?;
        }
        Ok(())
    }

    fn common_information(&mut self, procedure: &Procedure) -> Res<()> {
        let platform = self.dialect.platform;
        let (personality, lsda) = (&procedure.personality, &procedure.lsda);
        let letters = [
            (b'z', true),
            (b'P', personality.is_some()),
            (b'L', lsda.is_some()),
            (b'R', true),
            (b'S', procedure.is_signal_frame),
        ];
        let mut head = vec![0, 0, 0, 0, 1];
        head.extend(letters.iter().filter(|(_, is_there)| *is_there).map(|(letter, _)| letter));
        head.extend([0, 1]);
        push_leb(&mut head, DATA_ALIGN, true);
        head.push(procedure.return_column.unwrap_or(platform.return_address_column));
        head.push(5 * u8::from(personality.is_some()) + u8::from(lsda.is_some()) + 1);
        self.emit_bytes(&head)?;
        if let Some((how, routine)) = personality {
            self.emit_bytes(&[*how])?;
            self.emit_relative(routine.clone())?;
        }
        lsda.iter().try_for_each(|(how, _)| self.emit_bytes(&[*how]))?;
        self.emit_bytes(&[RELATIVE])?;
        self.emit_bytes(if procedure.is_simple { &[] } else { platform.initial_cfi })
    }

    fn emit_relative(&mut self, target: Value) -> Res<()> {
        let distance = self.apply("-", target, self.here())?;
        self.emit_value(distance, 4)
    }

    /// Writes `contents` after their length, and pads them.
    fn entry(&mut self, contents: impl FnOnce(&mut Self) -> Res<()>) -> Res<()> {
        let start = self.place().offset as usize;
        self.emit_bytes(&[0; 4])?;
        contents(self)?;
        self.align(3, None, None)?;
        let bytes = &mut self.section().bytes[start..];
        let length = bytes.len() as u32 - 4;
        bytes[..4].copy_from_slice(&length.to_le_bytes());
        Ok(())
    }
}
