//! The file's code as lines, each one instruction with its steps.
//!
//! A line that cannot be lifted keeps its reason, which only counts if some function reaches it.

use bisel_emit::{
    Base, Code, Definition, Effects, Emitted, Instruction, Operand, OperandKind, Unit,
};
use bisel_target::Backend;
use rustc_hash::FxHashMap;

use crate::Res;
use crate::step::{Callee, Plain, STACK, Step};
use crate::targets::{Knowledge, knowledge};

/// A section of the unit, and an offset in it.
pub type Place = (u32, u64);

pub struct Line<'a> {
    pub place: Place,
    pub statement: &'a str,
    pub steps: Res<Vec<Step>>,
    /// One of the unit's symbols, and an addend.
    pub target: Option<(u32, i64)>,
    /// The line that it falls into, if there is one.
    pub next: Option<usize>,
    pub align_log2: u8,
}

pub struct Listing<'a> {
    pub unit: &'a Unit,
    pub knowledge: &'static Knowledge,
    /// By section, and then by offset.
    pub lines: Vec<Line<'a>>,
    /// A line is also at the start of any padding before it.
    by_place: FxHashMap<Place, usize>,
}

impl Line<'_> {
    pub fn blame(&self, cause: impl std::fmt::Display) -> String {
        let statement = String::from_utf8_lossy(&bisel_emit::to_bytes(self.statement))
            .replace(char::is_control, " ");
        format!("`{statement:.80}`: {cause}")
    }

    pub fn last_step(&self) -> Option<&Step> {
        self.steps.as_ref().ok()?.last()
    }

    /// Whether it goes to its target, and does not just use that address.
    pub fn transfers(&self) -> bool {
        matches!(
            self.last_step(),
            Some(Step::Branch(_) | Step::Jump(Callee::Target) | Step::Call(Callee::Target))
        )
    }
}

/// Log2 of the alignment that a directive asks for, or 0; `None` if it is no padding.
fn padding(statement: &str) -> Option<u8> {
    let mut words = statement.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    match words.next()? {
        ".p2align" => Some(words.next().and_then(|it| it.parse().ok()).unwrap_or(0).min(12)),
        ".align" | ".balign" | ".nops" => Some(0),
        _ => None,
    }
}

impl<'a> Listing<'a> {
    pub fn new(unit: &'a Unit, backend: &'static Backend) -> Res<Listing<'a>> {
        let mut listing = Listing {
            unit,
            knowledge: knowledge(backend)?,
            lines: Vec::new(),
            by_place: FxHashMap::default(),
        };
        let mut code: Vec<_> = unit.trace.code.iter().collect();
        code.sort_by_key(|emitted| emitted.section);
        for section in code.chunk_by(|a, b| a.section == b.section) {
            let (mut rest, mut align_log2, mut starts, first) =
                (section, 0, Vec::new(), listing.lines.len());
            while let Some(&emitted) = rest.split_off_first() {
                let place = (emitted.section, emitted.offset);
                starts.push(place);
                if let Some(log2) = padding(&emitted.statement) {
                    align_log2 = align_log2.max(log2);
                    continue;
                } else if emitted.size == 0 {
                    continue;
                }
                let is_prefix = emitted.size == 1
                    && emitted.instruction.is_none()
                    && !emitted.statement.starts_with('.');
                let (own, prefix) =
                    match rest.first().filter(|it| is_prefix && it.instruction.is_some()) {
                        Some(&own) => (own, rest.split_off_first().and(Some(emitted))),
                        None => (emitted, None),
                    };
                let (index, steps) = (listing.lines.len(), listing.explain(own, prefix, backend));
                listing.by_place.extend(starts.drain(..).map(|start| (start, index)));
                listing.lines[first..]
                    .last_mut()
                    .into_iter()
                    .for_each(|before| before.next = Some(index));
                let align_log2 = std::mem::take(&mut align_log2);
                listing.lines.push(Line {
                    place,
                    statement: &own.statement,
                    steps,
                    target: own.target,
                    next: None,
                    align_log2,
                });
            }
        }
        Ok(listing)
    }

    pub fn line_at(&self, place: Place) -> Option<usize> {
        self.by_place.get(&place).copied()
    }

    /// Where a symbol with an addend is, if the unit says.
    pub fn locate(&self, (mut symbol, mut addend): (u32, i64)) -> Option<Place> {
        for _ in &self.unit.symbols {
            match self.unit.symbols[symbol as usize].definition? {
                Definition::At { section, offset } => {
                    return Some((section, offset.wrapping_add_signed(addend)));
                }
                Definition::Alias { symbol: other, offset } => {
                    (symbol, addend) = (other, addend.wrapping_add(offset))
                }
                _ => break,
            }
        }
        None
    }

    fn bytes(&self, from: &Emitted, to: &Emitted) -> &'a [u8] {
        &self.unit.sections[from.section as usize].bytes
            [from.offset as usize..(to.offset + to.size) as usize]
    }

    fn explain(
        &self,
        own: &Emitted,
        prefix: Option<&Emitted>,
        backend: &'static Backend,
    ) -> Res<Vec<Step>> {
        let forms = backend.platform.forms;
        let unknown = "this is data, or an instruction that machine IR has no operation for";
        let mut instruction = own.instruction.clone().ok_or(unknown)?;
        if let Some(prefix) = prefix {
            let bytes = self.bytes(prefix, own);
            if !(instruction.form.effects.has(Effects::HIDDEN)
                && self.knowledge.idle_prefixes.contains(&bytes[0]))
            {
                instruction = with_prefix(instruction, bytes, backend).ok_or(unknown)?;
            }
        }
        // The compiler chooses the length of a branch.
        if let Some(branch) =
            backend.isa.branches.iter().find(|it| it.short == Some(instruction.form.name))
        {
            instruction.form = forms.iter().find(|form| form.name == branch.name).ok_or(unknown)?;
        }
        let steps =
            (self.knowledge.explain)(forms, &instruction, with_stack(&instruction, backend))?;
        let is_hidden =
            |step: &Step| step.plain().is_some_and(|it| it.form.effects.has(Effects::HIDDEN));
        if steps.iter().any(is_hidden) {
            return Err("this does more than its operands show".into());
        }
        Ok(steps)
    }
}

/// The form that has a prefix and the instruction in one, and so gives these bytes.
fn with_prefix(
    mut instruction: Instruction,
    bytes: &[u8],
    backend: &Backend,
) -> Option<Instruction> {
    let is_named =
        instruction.form.explicit_operands().map(|it| matches!(it.kind, OperandKind::Named(_)));
    instruction.operands =
        is_named.zip(&instruction.operands).filter(|it| !it.0).map(|it| *it.1).collect();
    let mut code = Code::default();
    let mut gives_them = |form| {
        code.try_form(form, &instruction.operands, form.features).is_some() && code.bytes() == bytes
    };
    instruction.form =
        backend.platform.forms.iter().find(|&form| !form.is_single() && gives_them(form))?;
    Some(instruction)
}

fn with_stack(instruction: &Instruction, backend: &Backend) -> Plain {
    let (pointer, mut operands) = (backend.isa.stack_pointer, instruction.operands.clone());
    for (spec, operand) in instruction.form.explicit_operands().zip(&mut operands) {
        match (spec.kind, operand) {
            (OperandKind::Reg(_, names), Operand::Reg(reg))
                if *reg == pointer && names[reg.index()].contains("sp") =>
            {
                *reg = STACK
            }
            (_, Operand::Mem(mem)) if mem.base == Base::Reg(pointer) => mem.base = Base::Reg(STACK),
            _ => {}
        }
    }
    Plain { form: instruction.form, operands }
}
