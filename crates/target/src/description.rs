//! The tables that `rulec` generates about a target as a whole.

use bisel_emit::{Features, RegSet};
use bisel_ir::{Op, Type};

use crate::native::Native;

#[derive(Debug)]
pub struct Feature {
    /// As the description calls it.
    pub identifier: &'static str,
    /// As in `-mattr`; `None` if only the compiler itself turns it on.
    pub name: Option<&'static str>,
    pub bit: Features,
    /// The feature and all that it implies.
    pub implied: Features,
}

/// What to do with an operation on types that registers hold. Without one, it is expanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Legal,
    /// Do it at these wider types.
    Widen {
        ty: Type,
        source: Type,
    },
}

#[derive(Debug)]
pub struct ActionEntry {
    pub op: Op,
    pub ty: Type,
    pub source: Type,
    pub features: Features,
    pub action: Action,
}

#[derive(Debug)]
pub struct Description {
    /// The types that fit in one register, given the features. The bits above a narrow integer are
    /// unspecified.
    pub held_types: &'static [(Type, Features)],
    /// The registers that some instruction insists on, other than those that only assembly uses.
    pub fixed_registers: RegSet,
    pub features: &'static [Feature],
    pub cpus: &'static [(&'static str, Features)],
    pub actions: &'static [ActionEntry],
    /// Sorted by name; of those that share one, the first that applies is the best.
    pub natives: &'static [Native],
    /// In the order of the files; empty without debug assertions.
    pub rules: &'static [crate::catalogue::Rule],
    pub choices: &'static crate::choices::Choices,
    pub cores: &'static [crate::Core],
    /// By form: its row in each core's timings, counted from 1; or 0.
    pub timing_rows: &'static [u16],
}

impl Description {
    pub fn cpu(&self, name: &str) -> Option<Features> {
        self.cpus.iter().find(|(known, _)| *known == name).map(|&(_, features)| features)
    }

    /// The natives of one name, each with its index.
    pub fn natives_named(&self, name: &str) -> impl Iterator<Item = (u32, &'static Native)> {
        let first = self.natives.partition_point(|native| native.name < name);
        (first as u32..)
            .zip(&self.natives[first..])
            .take_while(move |(_, native)| native.name == name)
    }

    /// Applies a list such as `+avx2,-bmi`. Turning a feature off turns off those that imply it.
    /// A feature that no rule depends on cannot change the code, so unknown names are passed over.
    pub fn apply(&self, mut features: Features, list: &str) -> Features {
        for item in list.split(',').map(str::trim) {
            let name = item.strip_prefix(['+', '-']).unwrap_or(item);
            let Some(feature) = self.features.iter().find(|feature| feature.name == Some(name))
            else {
                continue;
            };
            if item.starts_with('-') {
                let dependent = self.features.iter().filter(|other| other.implied.has(feature.bit));
                features = dependent.fold(features, |features, other| features.without(other.bit));
            } else {
                features = features.with(feature.implied);
            }
        }
        features
    }
}
