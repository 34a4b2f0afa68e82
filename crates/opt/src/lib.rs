//! The `-O2` tier.
