//! Lowers a switch to jump tables for its dense runs, and a binary search among them and the rest.

use bisel_emit::{Code, Label, Reg};
use bisel_ir::IntPredicate;

use crate::Target;

const MIN_TABLE_CASES: usize = 4;
/// The most entries that a table may have for each case in it.
const MAX_ENTRIES_PER_CASE: u64 = 10;
/// Up to this many cases are tested one by one.
pub const MAX_CHAIN: usize = 3;

pub type Case = (i64, Label);

/// Never falls through. `value` holds the selector, sign-extended, and is destroyed.
pub fn lower<T: Target>(code: &mut Code, value: Reg, cases: &mut [Case], default: Label) {
    search::<T>(code, value, &clusters(cases), default);
}

/// Sorts the cases, and cuts them into runs for tables and single ones.
pub fn clusters<To>(cases: &mut [(i64, To)]) -> Vec<&[(i64, To)]> {
    cases.sort_unstable_by_key(|case| case.0);
    let (mut clusters, mut rest) = (Vec::new(), &*cases);
    while let Some(&(low, _)) = rest.first() {
        let is_dense = |&(index, case): &(usize, &(i64, To))| {
            case.0.abs_diff(low) < MAX_ENTRIES_PER_CASE * index.max(MIN_TABLE_CASES) as u64
        };
        let run = rest.iter().enumerate().take_while(is_dense).count();
        let cluster;
        (cluster, rest) = rest.split_at(if run >= MIN_TABLE_CASES { run } else { 1 });
        clusters.push(cluster);
    }
    clusters
}

fn search<T: Target>(code: &mut Code, value: Reg, clusters: &[&[Case]], default: Label) {
    match clusters {
        [cases] if cases.len() > 1 => table::<T>(code, value, cases, default),
        _ if clusters.len() <= MAX_CHAIN && clusters.iter().all(|cases| cases.len() == 1) => {
            for &(case, target) in clusters.iter().copied().flatten() {
                T::branch_immediate(code, IntPredicate::Eq, value, case, target);
            }
            T::jump(code, default);
        }
        _ => {
            let (below, above) = clusters.split_at(clusters.len() / 2);
            let upper_half = code.new_label();
            T::branch_immediate(code, IntPredicate::Sge, value, above[0][0].0, upper_half);
            search::<T>(code, value, below, default);
            code.bind(upper_half);
            search::<T>(code, value, above, default);
        }
    }
}

fn table<T: Target>(code: &mut Code, value: Reg, cases: &[Case], default: Label) {
    let (low, high) = (cases[0].0, cases[cases.len() - 1].0);
    // A few more entries are cheaper than a subtraction.
    let low = if (0..8).contains(&low) { 0 } else { low };
    T::add_offset(code, value, value, low.wrapping_neg());
    T::branch_immediate(code, IntPredicate::Ugt, value, high - low, default);
    let mut cases = cases.iter().peekable();
    let table = code.jump_table(
        (low..=high)
            .map(|each| cases.next_if(|case| case.0 == each).map_or(default, |case| case.1)),
    );
    T::jump_through(code, table, value);
}
