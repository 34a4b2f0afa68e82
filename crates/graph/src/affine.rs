//! A constant plus a multiple of each of a nest's counters.
//!
//! No step is stored past the last that is not zero, so equal functions have equal fields.

use smallvec::SmallVec;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Affine {
    pub constant: i64,
    steps: SmallVec<[i64; 6]>,
}

impl Affine {
    pub fn constant(constant: i64) -> Affine {
        Affine { constant, steps: SmallVec::new() }
    }

    pub fn counter(dim: usize) -> Affine {
        Affine::default().with_step(dim, 1)
    }

    pub fn from_steps(constant: i64, steps: impl IntoIterator<Item = i64>) -> Affine {
        Affine { constant, steps: steps.into_iter().collect() }.trimmed()
    }

    fn trimmed(mut self) -> Affine {
        while self.steps.last() == Some(&0) {
            self.steps.pop();
        }
        self
    }

    pub fn step(&self, dim: usize) -> i64 {
        self.steps.get(dim).copied().unwrap_or(0)
    }

    pub fn with_step(mut self, dim: usize, step: i64) -> Affine {
        self.steps.resize(self.steps.len().max(dim + 1), 0);
        self.steps[dim] = step;
        self.trimmed()
    }

    /// The dimensions that it depends on, with their steps.
    pub fn terms(&self) -> impl Iterator<Item = (usize, i64)> + Clone + '_ {
        self.steps.iter().copied().enumerate().filter(|term| term.1 != 0)
    }

    /// A bit for each of those.
    pub fn dims(&self) -> u64 {
        self.terms().fold(0, |dims, (dim, _)| dims | 1 << dim)
    }

    pub fn has_steps_of(&self, other: &Affine) -> bool {
        self.steps == other.steps
    }

    /// Adds `other` times `factor`. Like an index, it wraps.
    pub fn plus(mut self, other: &Affine, factor: i64) -> Affine {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        self.steps.resize(self.steps.len().max(other.steps.len()), 0);
        for (own, step) in self.steps.iter_mut().zip(&other.steps) {
            *own = own.wrapping_add(step.wrapping_mul(factor));
        }
        self.trimmed()
    }

    /// In other counters, given each of its own in those.
    pub fn substitute(&self, counters: &[Affine]) -> Affine {
        let start = Affine::constant(self.constant);
        self.terms().fold(start, |sum, (dim, step)| sum.plus(&counters[dim], step))
    }

    /// Its least and greatest value.
    pub fn range(&self, extent: impl Fn(usize) -> u64) -> (i128, i128) {
        let start = i128::from(self.constant);
        self.terms().fold((start, start), |(low, high), (dim, step)| {
            let span = i128::from(step) * i128::from(extent(dim).saturating_sub(1));
            (low + span.min(0), high + span.max(0))
        })
    }
}
