//! The choice of whom to evict, as a trait over plain numbers, so that a model can make it.

/// One register that a live range could take by evicting all that are in its way there.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The register's number in its target's description.
    pub register: u8,
    /// One number for each of [`Candidate::FEATURES`].
    pub features: [f32; Candidate::FEATURES.len()],
}

impl Candidate {
    /// The names of the features. A *weight* is the estimated cost of keeping a range in memory, for
    /// each point that it covers; a *hint* is the frequency of the copies that a register saves it.
    pub const FEATURES: [&'static str; 10] = [
        "weight",
        "length",
        "hint",
        "victims",
        "victims_max_weight",
        "victims_total_weight",
        "victims_total_length",
        "victims_hint",
        "victims_repeatable",
        "is_callee_saved",
    ];

    pub(crate) const HINT: usize = 2;
    pub(crate) const MAX_WEIGHT: usize = 4;
    pub(crate) const TOTAL_WEIGHT: usize = 5;
}

/// Ranks evictions. Every candidate is legal, so a policy can make code slower but never wrong.
pub trait Policy: Send + Sync {
    /// The index of the candidate to take; there is at least one. An index beyond them means the last.
    fn choose(&self, candidates: &[Candidate]) -> usize;
}

/// Evicts the ranges that are cheapest to keep in memory, and favours a register that saves copies.
#[derive(Clone, Copy, Debug, Default)]
pub struct LeastWeight;

impl Policy for LeastWeight {
    fn choose(&self, candidates: &[Candidate]) -> usize {
        let cost = |index: &usize| {
            let features = &candidates[*index].features;
            let discount = if features[Candidate::HINT] > 0.0 { 0.75 } else { 1.0 };
            (features[Candidate::MAX_WEIGHT] + features[Candidate::TOTAL_WEIGHT] / 4.0) * discount
        };
        (0..candidates.len()).min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(0)
    }
}

/// One eviction, as it is logged.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// What the policy was offered.
    pub candidates: Vec<Candidate>,
    /// The index of the one that it took.
    pub chosen: usize,
}
