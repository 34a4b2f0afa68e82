//! Matches an instruction against the syntax of the description's forms.
//!
//! Case and white space do not matter, `#` is optional, and any number may be an expression. Of the
//! forms that fit, the shortest is taken, and the first among equals. Forms of several
//! instructions are left out: those serve the selector.

use std::sync::OnceLock;

use bisel_emit::{
    Code, Effects, Form, Hole, Instruction, Label, Operand, OperandKind, OperandSpec, Piece, Reg,
};
use bisel_ir::Symbol;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Assembler, Encoded, Reference, Res, Scanner, Value};

/// A number in a mnemonic may have this many values.
const MAX_SPELLINGS: i64 = 64;

/// By the form's explicit operands: those that are known so far.
type Operands = SmallVec<[Option<Operand>; 4]>;

/// The forms by mnemonic. It is made when the first instruction is assembled.
#[derive(Default)]
pub struct FormIndex(OnceLock<FxHashMap<String, Vec<Entry>>>);

/// A form under one of its mnemonics.
pub struct Entry {
    pub form: &'static Form,
    /// What the mnemonic says.
    pub operands: Operands,
    /// The syntax after the mnemonic: the end of one piece, and the pieces that follow.
    text: &'static str,
    pieces: &'static [Piece],
}

impl Entry {
    /// The syntax after the mnemonic, with each register by the first of its names.
    pub fn pattern(&self) -> String {
        let piece = |piece: &Piece| match *piece {
            Piece::Text(text) => text,
            Piece::Operand(index) => match kind_of(self.form, index) {
                OperandKind::Reg(_, names) => names[0],
                _ => "_",
            },
        };
        [self.text].into_iter().chain(self.pieces.iter().map(piece)).collect()
    }
}

impl FormIndex {
    pub const fn new() -> FormIndex {
        FormIndex(OnceLock::new())
    }

    pub fn get(&self, forms: &'static [Form], mnemonic: &str) -> &[Entry] {
        let index = self.0.get_or_init(|| {
            let mut index = FxHashMap::default();
            for form in forms.iter().filter(|form| form.is_single()) {
                let operands = form.explicit_operands().map(|_| None).collect();
                add(
                    &mut index,
                    String::new(),
                    Entry { form, operands, text: "", pieces: form.syntax },
                );
            }
            index
        });
        index.get(mnemonic).map_or(&[], Vec::as_slice)
    }
}

fn kind_of(form: &Form, operand: u8) -> OperandKind {
    form.explicit_operands().nth(operand.into()).expect("the syntax names operands").kind
}

/// Files the entry under every way to finish `mnemonic` from its pieces.
fn add(index: &mut FxHashMap<String, Vec<Entry>>, mut mnemonic: String, mut entry: Entry) {
    while let [piece, rest @ ..] = entry.pieces {
        entry.pieces = rest;
        let operand = match *piece {
            Piece::Operand(operand) => operand,
            Piece::Text(text) => {
                let (end, after) =
                    text.split_once('\t').map_or((text, None), |(a, b)| (a, Some(b)));
                mnemonic.push_str(end);
                entry.text = after.unwrap_or_default();
                if after.is_some() { break } else { continue }
            }
        };
        let spellings: Vec<(i64, String)> = match kind_of(entry.form, operand) {
            OperandKind::Named(names) => (0..).zip(names.iter().map(|&name| name.into())).collect(),
            OperandKind::Int(low, high) if high.saturating_sub(low) < MAX_SPELLINGS => {
                (low..=high).map(|number| (number, number.to_string())).collect()
            }
            _ => Vec::new(),
        };
        for (number, spelling) in spellings {
            let mut operands = entry.operands.clone();
            if agrees(&mut operands[usize::from(operand)], Operand::Int(number)) {
                add(index, format!("{mnemonic}{spelling}"), Entry { operands, ..entry });
            }
        }
        return;
    }
    index.entry(mnemonic).or_default().push(entry);
}

/// An operand that the syntax shows twice must be the same both times.
fn agrees(known: &mut Option<Operand>, found: Operand) -> bool {
    *known.get_or_insert(found) == found
}

impl Assembler<'_> {
    pub fn has_mnemonic(&self, mnemonic: &str) -> bool {
        !self.dialect.index.get(self.dialect.platform.forms, mnemonic).is_empty()
    }

    /// Encodes an instruction that is written as its form is, for the place at hand.
    pub fn encode(&mut self, mnemonic: &str, operands: &str) -> Option<Encoded> {
        let (dialect, mut code) = (self.dialect, self.scratch.take().unwrap_or_default());
        let (mut fitting, mut has_missed) = (Vec::new(), false);
        for entry in dialect.index.get(dialect.platform.forms, mnemonic) {
            if let Some((operands, target)) = self.read(entry, &mut Scanner::new(operands))
                && let Some(holes) = code.try_form(entry.form, &operands, self.features)
                && code.bytes().len() <= dialect.longest_form
            {
                let instruction = self.is_traced().then(|| {
                    let (mnemonic, operands) = (mnemonic.into(), operands.to_vec());
                    (
                        Instruction { form: entry.form, mnemonic, operands, elf: None },
                        target.clone(),
                    )
                });
                let filled = self.fill(&code, &holes, target);
                has_missed |= filled.is_none();
                fitting.extend(filled.map(|it| (Encoded { instruction, ..it.0 }, it.1)));
            }
        }
        self.scratch = Some(code);
        // Where a label's form does not reach, the linker would do no better with a symbol's.
        fitting.retain(|(encoded, _)| !has_missed || encoded.references.is_empty());
        // A branch that the linker completes is as long as it can be.
        let rank = |(encoded, is_branch): &(Encoded, bool)| match encoded.bytes.len() {
            size if !encoded.references.is_empty() => (2, usize::MAX - size),
            size if *is_branch && size < self.least_size => (1, usize::MAX - size),
            size => (0, size),
        };
        let best = fitting.iter().min_by_key(|it| rank(it))?.0.bytes.clone();
        // The selector's forms say most exactly what the same bytes do.
        let vagueness = |(encoded, _): &(Encoded, bool)| {
            let form = encoded.instruction.as_ref().map(|it| it.0.form);
            form.map(|form| (form.effects.has(Effects::HIDDEN), form.is_for_assembly()))
        };
        let same = fitting.into_iter().filter(|it| it.0.bytes == best);
        same.min_by_key(|it| (rank(it), vagueness(it))).map(|(encoded, _)| encoded)
    }

    /// Encodes an instruction as [`encode`](Self::encode) does, and emits it.
    pub fn emit_form(&mut self, mnemonic: &str, operands: &str) -> Res<()> {
        let encoded = self.encode(mnemonic, operands);
        let encoded = encoded.ok_or_else(|| self.mismatch(self.has_mnemonic(mnemonic)))?;
        self.emit(encoded)
    }

    /// Why the instruction at hand could not be encoded, given whether its mnemonic is known.
    pub fn mismatch(&mut self, is_known: bool) -> String {
        self.near_miss.take().unwrap_or_else(|| match is_known {
            true => "no supported form of this instruction takes these operands".into(),
            false => "this instruction is unknown or not supported".into(),
        })
    }

    /// The operands, and the value of the one that is a label or symbol.
    fn read(
        &mut self,
        entry: &Entry,
        scanner: &mut Scanner,
    ) -> Option<(SmallVec<[Operand; 4]>, Option<Value>)> {
        let (mut operands, mut target) = (entry.operands.clone(), None);
        self.literal(entry.text, scanner)?;
        for piece in entry.pieces {
            let index = match *piece {
                Piece::Text(text) => {
                    self.literal(text, scanner)?;
                    continue;
                }
                Piece::Operand(index) => index,
            };
            let found = match kind_of(entry.form, index) {
                OperandKind::Reg(class, names) => {
                    let number = self.one_of(names, scanner)?;
                    Operand::Reg(Reg(class.regs().first()?.0 + number as u8))
                }
                OperandKind::Named(names) => Operand::Int(self.one_of(names, scanner)? as i64),
                OperandKind::Int(..) => Operand::Int(self.operand_value(scanner)?.as_number()?),
                OperandKind::Mem => Operand::Mem((self.dialect.mem)(self, scanner)?),
                OperandKind::Label => {
                    let value = self.operand_value(scanner)?;
                    let distance = value.as_number().filter(|_| self.dialect.code_align_log2 > 0);
                    target = Some(distance.map_or(value, |by| self.here().offset(by)));
                    Operand::Label(Label(0))
                }
                OperandKind::Symbol => {
                    target = Some(self.operand_value(scanner)?);
                    Operand::Symbol(Symbol(0).into())
                }
                OperandKind::Fixed(_) => return None,
            };
            agrees(&mut operands[usize::from(index)], found).then_some(())?;
        }
        // A number that the syntax does not show is 0.
        let or_zero = |(known, spec): (Option<Operand>, &OperandSpec)| {
            known.or(matches!(spec.kind, OperandKind::Int(..)).then_some(Operand::Int(0)))
        };
        let operands = operands.into_iter().zip(entry.form.explicit_operands()).map(or_zero);
        let operands = operands.collect::<Option<_>>()?;
        scanner.peek().is_none().then_some((operands, target))
    }

    /// An expression. If it is at fault, that is likely to be why nothing matches.
    pub fn operand_value(&mut self, scanner: &mut Scanner) -> Option<Value> {
        scanner.eat("#");
        let could_be = scanner.peek().is_some() && !scanner.rest.contains(['%', '[', '{', '$']);
        self.expression(scanner).map_err(|cause| self.near_miss = could_be.then_some(cause)).ok()
    }

    fn literal(&mut self, text: &str, scanner: &mut Scanner) -> Option<()> {
        let mut pattern = Scanner::new(text);
        while let Some(first) = pattern.peek() {
            pattern.rest = &pattern.rest[first.len_utf8()..];
            let found = scanner.eat(first.encode_utf8(&mut [0; 4]));
            (found || first == '#').then_some(())?;
            let mut ahead = pattern;
            if matches!(first, '#' | '$')
                && let Ok(number) = ahead.word().parse::<i64>()
            {
                (self.operand_value(scanner)?.as_number()? == number).then_some(())?;
                pattern = ahead;
            }
        }
        Some(())
    }

    /// The index of the longest name that comes next.
    fn one_of(&self, names: &[&str], scanner: &mut Scanner) -> Option<usize> {
        let mut ahead = *scanner;
        let word = ahead.take_while(|char| char.is_ascii_alphanumeric() || char == '_');
        let position =
            |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
        let aliased = || position((self.dialect.alias)(&word.to_ascii_lowercase())?);
        if let Some(index) = position(word).or_else(aliased) {
            *scanner = ahead;
            return Some(index);
        }
        // A name may have dots, or be only the start of a word.
        let rest_after = |name: &str| {
            let mut ahead = *scanner;
            ahead.eat(name).then_some(ahead.rest)
        };
        let all = names.iter().enumerate();
        let found = all.filter_map(|(index, name)| Some((index, rest_after(name)?)));
        let (index, rest) = found.min_by_key(|(_, rest)| rest.len())?;
        scanner.rest = rest;
        Some(index)
    }

    /// Points the holes at `target`. Also says whether there were any.
    fn fill(
        &mut self,
        code: &Code,
        holes: &[Hole],
        target: Option<Value>,
    ) -> Option<(Encoded, bool)> {
        let mut encoded = Encoded { bytes: code.bytes().to_vec(), ..Encoded::default() };
        for hole in holes {
            let target = target.clone().filter(|target| target.plus.is_some())?;
            let (offset, target) = (hole.offset as usize, target.offset(hole.addend.into()));
            let Some((patch, distance)) = hole.patch.zip(self.distance_to(&target)) else {
                encoded.references.push(Reference { offset, elf: hole.elf, target });
                continue;
            };
            // A field drops the low bits that an aligned target does not have.
            let distance = distance.wrapping_sub(offset as i64);
            let (field, mut rounded) =
                (&mut encoded.bytes[offset..], code.bytes()[offset..].to_vec());
            patch(&mut rounded, distance & distance.wrapping_sub(1));
            if !patch(field, distance) || (distance & 3 != 0 && *field == rounded) {
                self.near_miss = Some("the target is out of range or misaligned".into());
                return None;
            }
        }
        Some((encoded, !holes.is_empty()))
    }
}
