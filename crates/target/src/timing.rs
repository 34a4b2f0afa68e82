//! How long instructions take on the cores that a target is tuned for.

use bisel_emit::{Effects, Features, Form};

use crate::Description;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// The cycles from its last input to its result.
    pub latency: u8,
    /// The cycles from its start to that of another like it: its reciprocal throughput.
    pub interval: f32,
}

#[derive(Debug)]
pub struct Core {
    pub name: &'static str,
    /// LLVM's name for a processor that has this core.
    pub model: &'static str,
    /// The feature that stands for it.
    pub bit: Features,
    /// How many instructions it starts in a cycle.
    pub issue_width: u8,
    pub load_latency: u8,
    pub is_in_order: bool,
    /// By row of the description's table. They leave out the time that a load takes.
    pub timings: &'static [Timing],
}

/// For a description that declares none.
static PLAIN: Core = Core {
    name: "generic",
    model: "generic",
    bit: Features(0),
    issue_width: 2,
    load_latency: 4,
    is_in_order: false,
    timings: &[],
};

/// No core here loads or stores more often than this, whatever else the instruction does.
const ACCESS_INTERVAL: f32 = 1.0 / 3.0;

impl Description {
    /// The first is for every processor that has no other.
    pub fn core(&self, features: Features) -> &'static Core {
        let named = self.cores.iter().find(|core| features.has(core.bit));
        named.or(self.cores.first()).unwrap_or(&PLAIN)
    }

    /// The same features, but tuned for the core of another processor.
    pub fn tuned_like(&self, features: Features, other: Features) -> Features {
        let cores = self.cores.iter().fold(Features(0), |all, core| all.with(core.bit));
        features.without(cores).with(Features(other.0 & cores.0))
    }

    /// What the table says of the form, if it has a row.
    pub fn stated_timing(&self, core: &Core, form: &Form) -> Option<Timing> {
        let row = self.timing_rows[usize::from(form.index)].checked_sub(1)?;
        Some(core.timings[usize::from(row)])
    }

    /// Without the load of a form that has one. A form without a row takes as long as its `cost`.
    pub fn own_timing(&self, core: &Core, form: &Form) -> Timing {
        let guess = || Timing {
            latency: form.cost.min(255) as u8,
            interval: f32::from(form.cost.div_ceil(4)) / 2.0,
        };
        self.stated_timing(core, form).unwrap_or_else(guess)
    }

    pub fn timing(&self, core: &Core, form: &Form) -> Timing {
        let Timing { mut latency, mut interval } = self.own_timing(core, form);
        if form.effects.has(Effects::LOADS) {
            latency = latency.saturating_sub(1).saturating_add(core.load_latency);
        }
        if form.effects.has(Effects::LOADS.with(Effects::STORES)) {
            interval = interval.max(ACCESS_INTERVAL);
        }
        Timing { latency, interval }
    }
}
