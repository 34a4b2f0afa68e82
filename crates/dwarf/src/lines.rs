//! The line table: its files, and one sequence of rows per function.

use bisel_emit::debug::{Point, Section};
use bisel_ir::Symbol;
use bisel_ir::debug::{Id, Nodes};
use gimli::constants::*;
use rustc_hash::FxHashMap;

use crate::Function;
use crate::writer::{Format, Part, Writer};

/// Which steps in lines one byte can express along with a step in addresses.
const LINE_BASE: i64 = -5;
const LINE_RANGE: i64 = 14;
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE: i64 = OPERAND_COUNTS.len() as i64 + 1;
/// An assembler may lengthen code, so this leaves 16 bits room to spare.
const MAX_FIXED_STEP: u32 = 1 << 14;

pub struct Lines<'a> {
    nodes: &'a Nodes,
    format: Format,
    /// The unit's own come first. A file has a name and the index of a directory.
    directories: Vec<&'a [u8]>,
    files: Vec<(&'a [u8], u32)>,
    directory_indices: FxHashMap<&'a [u8], u32>,
    by_path: FxHashMap<(&'a [u8], u32), u32>,
    by_node: FxHashMap<Id, u32>,
    program: Writer,
}

impl<'a> Lines<'a> {
    pub fn new(nodes: &'a Nodes, own_file: Id, format: Format) -> Lines<'a> {
        let (directories, files, directory_indices, by_path, by_node, program) = Default::default();
        let mut lines = Lines {
            nodes,
            format,
            directories,
            files,
            directory_indices,
            by_path,
            by_node,
            program,
        };
        lines.file(own_file);
        lines
    }

    /// The number by which rows and declarations name the file.
    #[inline]
    pub fn file(&mut self, file: Id) -> u32 {
        *self.by_node.entry(file).or_insert_with(|| {
            let entry = self.nodes.entry(file).copied().unwrap_or_default();
            // An empty name would end the list.
            let named =
                |text| Some(self.nodes.text(text)).filter(|text| !matches!(text, [] | [0, ..]));
            let directory =
                named(entry.scope).or(self.directories.first().copied()).unwrap_or(b".");
            let directory = *self.directory_indices.entry(directory).or_insert_with(|| {
                self.directories.push(directory);
                self.directories.len() as u32 - 1
            });
            let path = (named(entry.name).unwrap_or(b"<unknown>"), directory);
            *self.by_path.entry(path).or_insert_with(|| {
                self.files.push(path);
                self.files.len() as u32 - u32::from(self.format.version >= 5)
            })
        })
    }

    pub fn file_of(&mut self, scope: Id) -> u32 {
        self.file(self.nodes.entry(scope).map_or(Id::NONE, |entry| entry.file))
    }

    pub fn add(&mut self, function: &Function) {
        let own = self.nodes.entry(function.subprogram).copied().unwrap_or_default();
        let (mut scope, mut file, mut column) = (function.subprogram, self.file(own.file), 0);
        let (mut point, mut line) = (Point::START, if own.code == 0 { own.line } else { own.code });
        let (mut is_statement, mut is_in_prologue, mut latest_call) = (true, true, Id::NONE);
        self.set_address(function.symbol, point);
        self.with_operand(DW_LNS_set_file, file);
        self.row(function.symbol, [point; 2], i64::from(line) - 1);
        for &(next, location) in &function.rows {
            let old = (file, line, std::mem::replace(&mut latest_call, location.inlined_at));
            if std::mem::replace(&mut scope, location.scope) != scope {
                file = self.file_of(scope);
            }
            let ends_prologue = location.line != 0 && std::mem::take(&mut is_in_prologue);
            let is_new_line = old != (file, location.line, latest_call) || ends_prologue;
            if !is_new_line && location.column == column {
                continue;
            }
            if file != old.0 {
                self.with_operand(DW_LNS_set_file, file);
            }
            if std::mem::replace(&mut column, location.column) != column {
                self.with_operand(DW_LNS_set_column, column);
            }
            if std::mem::replace(&mut is_statement, is_new_line && location.line != 0)
                != is_statement
            {
                self.program.put([DW_LNS_negate_stmt.0]);
            }
            if ends_prologue {
                self.program.put([DW_LNS_set_prologue_end.0]);
            }
            self.row(function.symbol, [point, next], i64::from(location.line) - i64::from(line));
            (point, line) = (next, location.line);
        }
        self.advance(function.symbol, [point, function.end]);
        self.program.put([0, 1, DW_LNE_end_sequence.0]);
    }

    fn with_operand(&mut self, opcode: DwLns, operand: u32) {
        self.program.put([opcode.0]);
        self.program.unsigned(operand);
    }

    fn set_address(&mut self, function: Symbol, point: Point) {
        self.program.put([0, 1 + self.format.address_size, DW_LNE_set_address.0]);
        self.program.address(function, point, self.format);
    }

    fn advance(&mut self, function: Symbol, ends @ [from, to]: [Point; 2]) {
        match to.offset - from.offset {
            step if !self.format.is_listing => self.with_operand(DW_LNS_advance_pc, step),
            MAX_FIXED_STEP.. => self.set_address(function, to),
            _ => {
                self.program.put([DW_LNS_fixed_advance_pc.0]);
                self.program.distance(2, function, ends, self.format);
            }
        }
    }

    #[inline]
    fn row(&mut self, function: Symbol, ends @ [from, to]: [Point; 2], mut lines: i64) {
        if !(LINE_BASE..LINE_BASE + LINE_RANGE).contains(&lines) {
            self.program.put([DW_LNS_advance_line.0]);
            self.program.signed(std::mem::take(&mut lines));
        }
        let in_place = OPCODE_BASE + lines - LINE_BASE;
        match u8::try_from(in_place + LINE_RANGE * i64::from(to.offset - from.offset)) {
            Ok(opcode) if !self.format.is_listing => self.program.put([opcode]),
            _ => {
                self.advance(function, ends);
                self.program.put([in_place as u8]);
            }
        }
    }

    pub fn finish(self) -> Section {
        let (mut out, is_modern) = (Writer::default(), self.format.version >= 5);
        out.put([0, 0, 0, 0, self.format.version as u8, 0]);
        out.put(&[self.format.address_size, 0][..if is_modern { 2 } else { 0 }]);
        let header = out.bytes.len();
        // The header's length; one byte and one operation per step; rows start as statements.
        out.put([0, 0, 0, 0, 1, 1, 1, LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE as u8]);
        out.put(OPERAND_COUNTS);
        let path = [DW_LNCT_path.0 as u8, DW_FORM_string.0 as u8];
        if is_modern {
            out.put([1, path[0], path[1]]);
            out.unsigned(self.directories.len() as u32);
        }
        self.directories[usize::from(!is_modern)..].iter().for_each(|name| out.string(name));
        if is_modern {
            out.put([2, path[0], path[1], DW_LNCT_directory_index.0 as u8, DW_FORM_udata.0 as u8]);
        }
        out.unsigned(if is_modern { self.files.len() as u32 } else { 0 });
        for (name, directory) in self.files {
            out.string(name);
            out.unsigned(directory);
            // Its time and size are unknown.
            out.put(if is_modern { &[][..] } else { &[0; 2] });
        }
        out.put(if is_modern { &[][..] } else { &[0] });
        out.close_length(header);
        out.append(&self.program);
        out.close_length(0);
        out.into_section(Part::Lines, self.format)
    }
}
