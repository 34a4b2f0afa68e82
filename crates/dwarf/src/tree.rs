//! The tree of entries (DIEs), and its encoding as `.debug_info`, `.debug_abbrev` and `.debug_str`.
//!
//! An entry gets its place when it is created, and its attributes at any later time, all at once.
//! They are encoded there and then; writing the tree only copies them and fills in the references.

use std::ops::Range;

use bisel_emit::debug::{Field, Section};
use bisel_ir::debug::{Id, Nodes};
use gimli::constants::*;
use rustc_hash::FxHashMap;

use crate::writer::{Format, Part, Writer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Die(u32);

impl Die {
    /// No entry has it as a child or a sibling, so there it stands for none.
    pub const UNIT: Die = Die(0);
}

#[derive(Clone, Default)]
struct Data {
    first_child: Die,
    last_child: Die,
    next: Die,
    /// An index into the shapes.
    shape: u32,
    bytes: Range<u32>,
    fields: Range<u32>,
    references: Range<u32>,
}

pub struct Tree<'a> {
    nodes: &'a Nodes,
    dies: Vec<Data>,
    /// The attributes of all entries. Those of the open one are last.
    pub out: Writer,
    references: Vec<(u32, Die)>,
    /// How long `out`'s two vectors and `references` were when the latest entry was closed.
    closed: [u32; 3],
    /// The open entry's attributes with their forms; closing it adds the tag.
    shape: Vec<u16>,
    shapes: FxHashMap<Vec<u16>, u32>,
    strings: Writer,
    /// By node: one more than its offset among the strings, or 0.
    string_offsets: Vec<u32>,
}

impl<'a> Tree<'a> {
    pub fn new(nodes: &'a Nodes) -> Tree<'a> {
        let (out, references, closed, shape, shapes, strings) = Default::default();
        let (dies, string_offsets) = (vec![Data::default()], vec![0; nodes.end().0 as usize]);
        Tree { nodes, dies, out, references, closed, shape, shapes, strings, string_offsets }
    }

    /// Every entry must be closed before the tree is written.
    #[inline]
    pub fn create(&mut self, parent: Die) -> Die {
        let die = Die(self.dies.len() as u32);
        self.dies.push(Data::default());
        match std::mem::replace(&mut self.dies[parent.0 as usize].last_child, die) {
            Die::UNIT => self.dies[parent.0 as usize].first_child = die,
            sibling => self.dies[sibling.0 as usize].next = die,
        }
        die
    }

    /// Gives the entry its tag, and all attributes that were added since the last was closed.
    pub fn close(&mut self, die: Die, tag: DwTag) {
        self.shape.push(tag.0);
        let next = self.shapes.len() as u32;
        let known = self.shapes.get(&self.shape).copied();
        let shape = known.unwrap_or_else(|| *self.shapes.entry(self.shape.clone()).or_insert(next));
        self.shape.clear();
        let ends = [self.out.len(), self.out.fields.len() as u32, self.references.len() as u32];
        let starts = std::mem::replace(&mut self.closed, ends);
        let [bytes, fields, references] = [0, 1, 2].map(|index| starts[index]..ends[index]);
        let data = &mut self.dies[die.0 as usize];
        *data = Data { shape, bytes, fields, references, ..*data };
    }

    /// Closes a new child of `parent`.
    pub fn close_in(&mut self, parent: Die, tag: DwTag) -> Die {
        let die = self.create(parent);
        self.close(die, tag);
        die
    }

    /// The caller writes the value.
    #[inline]
    pub fn attribute(&mut self, name: DwAt, form: DwForm) -> &mut Writer {
        self.shape.extend([name.0, form.0]);
        &mut self.out
    }

    #[inline]
    pub fn flag(&mut self, name: DwAt, is_set: bool) {
        if is_set {
            self.attribute(name, DW_FORM_flag_present);
        }
    }

    #[inline]
    pub fn number(&mut self, name: DwAt, number: impl Into<u64>) {
        self.attribute(name, DW_FORM_udata).unsigned(number);
    }

    pub fn constant(&mut self, name: DwAt, number: i128, is_unsigned: bool) {
        match (u64::try_from(number), i64::try_from(number)) {
            (Ok(number), _) if is_unsigned => self.number(name, number),
            (_, Ok(number)) if !is_unsigned => self.attribute(name, DW_FORM_sdata).signed(number),
            _ => self
                .attribute(name, DW_FORM_block1)
                .put([&[16], &number.to_le_bytes()[..]].concat()),
        }
    }

    /// An empty text is left out.
    #[inline]
    pub fn text(&mut self, name: DwAt, node: Id) {
        let text = self.nodes.text(node);
        if text.is_empty() {
            return;
        }
        let known = &mut self.string_offsets[node.0 as usize];
        if *known == 0 {
            *known = self.strings.len() + 1;
            self.strings.string(text);
        }
        let offset = *known - 1;
        self.attribute(name, DW_FORM_strp).offset_in(Part::Strings, offset);
    }

    #[inline]
    pub fn reference(&mut self, name: DwAt, to: Option<Die>) {
        if let Some(to) = to {
            self.references.push((self.out.len(), to));
            self.attribute(name, DW_FORM_ref4).put([0; 4]);
        }
    }

    pub fn expression(&mut self, name: DwAt, expression: &Writer) {
        let out = self.attribute(name, DW_FORM_exprloc);
        out.unsigned(expression.len());
        out.append(expression);
    }

    pub fn offset(&mut self, name: DwAt, part: Part, offset: u32) {
        self.attribute(name, DW_FORM_sec_offset).offset_in(part, offset);
    }

    pub fn finish(self, format: Format) -> [Section; 3] {
        let (mut info, mut abbreviations) = (Writer::default(), Writer::default());
        info.bytes.reserve(self.out.bytes.len() + 2 * self.dies.len());
        info.fields.reserve(self.out.fields.len() + 1);
        info.put([0, 0, 0, 0, format.version as u8, 0]);
        let (modern, old) = ([DW_UT_compile.0, format.address_size], [format.address_size]);
        info.put(if format.version >= 5 { &modern[..] } else { &[] });
        info.offset_in(Part::Abbreviations, 0);
        info.put(if format.version >= 5 { &[][..] } else { &old });

        let mut shapes = vec![&[][..]; self.shapes.len()];
        self.shapes.iter().for_each(|(shape, &index)| shapes[index as usize] = shape);
        // By shape, without children and with.
        let (mut codes, mut count) = (vec![[0u32; 2]; shapes.len()], 0);
        let (mut offsets, mut references) =
            (vec![0u32; self.dies.len()], Vec::with_capacity(self.references.len()));
        let (mut die, mut open) = (Die::UNIT, Vec::new());
        let span = |range: &Range<u32>| range.start as usize..range.end as usize;
        loop {
            let data = &self.dies[die.0 as usize];
            let has_children = data.first_child != Die::UNIT;
            let code = &mut codes[data.shape as usize][usize::from(has_children)];
            if *code == 0 {
                count += 1;
                *code = count;
                abbreviate(&mut abbreviations, count, shapes[data.shape as usize], has_children);
            }
            offsets[die.0 as usize] = info.len();
            info.unsigned(*code);
            let shift = info.len().wrapping_sub(data.bytes.start);
            info.put(&self.out.bytes[span(&data.bytes)]);
            let fields = self.out.fields[span(&data.fields)].iter();
            info.fields
                .extend(fields.map(|field| Field { at: field.at.wrapping_add(shift), ..*field }));
            let own = self.references[span(&data.references)].iter();
            references.extend(own.map(|&(at, to)| (at.wrapping_add(shift) as usize, to)));
            open.extend(has_children.then_some(data.next));
            die = if has_children { data.first_child } else { data.next };
            while let (Die::UNIT, Some(&next)) = (die, open.last()) {
                info.put([0]);
                open.pop();
                die = next;
            }
            if die == Die::UNIT {
                break;
            }
        }
        for (at, to) in references {
            info.bytes[at..at + 4].copy_from_slice(&offsets[to.0 as usize].to_le_bytes());
        }
        info.close_length(0);
        abbreviations.put([0]);
        [(info, Part::Info), (abbreviations, Part::Abbreviations), (self.strings, Part::Strings)]
            .map(|(out, part)| out.into_section(part, format))
    }
}

fn abbreviate(out: &mut Writer, code: u32, shape: &[u16], has_children: bool) {
    let (&tag, attributes) = shape.split_last().expect("a shape has a tag");
    out.unsigned(code);
    out.unsigned(tag);
    out.put([has_children.into()]);
    attributes.iter().for_each(|&number| out.unsigned(number));
    out.put([0; 2]);
}
