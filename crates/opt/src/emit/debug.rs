//! Records where each instruction comes from.

use bisel_emit::Label;
use bisel_ir::debug::Location;
use bisel_machine::Inst;

use super::Emission;

#[derive(Default)]
pub struct Tracker {
    location: Location,
    /// The latest label made here, and its offset.
    mark: Option<(Label, u32)>,
}

impl Emission<'_> {
    fn mark(&mut self) -> Label {
        if let Some((label, _)) = self.tracker.mark.filter(|mark| mark.1 == self.code.offset()) {
            return label;
        }
        let label = self.code.new_label();
        self.code.bind(label);
        self.tracker.mark.insert((label, self.code.offset())).0
    }

    pub(super) fn trace_block(&mut self) {
        self.tracker.location = Location::default();
    }

    #[inline]
    pub(super) fn trace_instruction(&mut self, inst: &Inst) {
        let Some(location) = self.function.generic.debug.location(inst.origin) else { return };
        if std::mem::replace(&mut self.tracker.location, location) != location {
            let label = self.mark();
            self.code.trace.rows.push((label, location));
        }
    }

    pub(super) fn trace_end(&mut self) {
        if self.function.generic.debug.is_present() {
            self.code.trace.frame = Some((self.mark(), self.shape.base));
        }
    }
}
