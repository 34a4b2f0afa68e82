//! Notes what each statement in code was taken for, if the source asks for that.

use bisel_emit::{Emitted, Instruction, Trace};
use object::elf::SHF_EXECINSTR;

use crate::symbols::Anchor;
use crate::{Assembler, Value};

#[derive(Default)]
pub(crate) struct Tracer {
    statement: String,
    /// Each with its target, which has no number in the unit yet.
    code: Vec<(Emitted, Option<Value>)>,
    named_in_data: Vec<(u32, Anchor)>,
}

impl Tracer {
    pub fn finish(self, mut number_of: impl FnMut(Anchor) -> u32) -> Trace {
        let named = self.named_in_data.into_iter();
        let named_in_data = named.map(|(section, anchor)| (section, number_of(anchor))).collect();
        let code = self.code.into_iter().map(|(emitted, target)| Emitted {
            target: target.and_then(|it| Some((number_of(it.plus?), it.addend))),
            ..emitted
        });
        Trace { code: code.collect(), named_in_data }
    }
}

impl Assembler<'_> {
    pub fn is_traced(&self) -> bool {
        self.tracer.is_some()
    }

    fn is_in_code(&mut self) -> bool {
        self.section().flags.is_some_and(|flags| flags & SHF_EXECINSTR != 0)
    }

    pub(crate) fn trace_statement(&mut self, text: &str) {
        if let Some(tracer) = &mut self.tracer {
            text.clone_into(&mut tracer.statement);
        }
    }

    /// For the bytes that are about to be added.
    pub(crate) fn trace_bytes(&mut self, size: u64) {
        let (place, is_in_code) = (self.place(), self.is_in_code());
        if let Some(tracer) = self.tracer.as_mut().filter(|_| is_in_code) {
            let (section, offset, statement) =
                (place.section, place.offset, tracer.statement.clone());
            let emitted =
                Emitted { section, offset, size, statement, instruction: None, target: None };
            tracer.code.push((emitted, None));
        }
    }

    /// For those that have just been.
    pub(crate) fn trace_instruction(&mut self, found: Option<(Instruction, Option<Value>)>) {
        let is_in_code = self.is_in_code();
        if let Some(last) = self.tracer.as_mut().and_then(|it| it.code.last_mut())
            && let Some((instruction, target)) = found.filter(|_| is_in_code)
        {
            (last.0.instruction, last.1) = (Some(instruction), target);
        }
    }

    pub(crate) fn trace_anchor(&mut self, anchor: Anchor) {
        let (section, is_in_code) = (self.sections.current, self.is_in_code());
        if let Some(tracer) = self.tracer.as_mut().filter(|_| !is_in_code) {
            tracer.named_in_data.push((section, anchor));
        }
    }
}
