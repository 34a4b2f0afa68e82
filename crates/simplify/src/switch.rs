//! Lowers each `switch` to comparisons, bit tests and jump tables.
//!
//! Cases with one target that are adjacent become ranges. Runs of ranges become clusters, and a
//! binary search finds the cluster. A `switch` that remains is a jump table: its value is an `i64`
//! that is known to be in range, its cases count up from 0, and its default edge is never taken.

use std::ops::Range;

use bisel_ir::{Block, Inst, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use crate::Environment;
use crate::graph::{Args, EdgeId, Graph};
use crate::numbers::{is_word, mask, probability, sign_extend};

const MIN_TABLE_RANGES: usize = 4;
/// The most entries that a table may have for each case in it, for speed and for size.
const MAX_ENTRIES_PER_CASE: [u64; 2] = [10, 3];
/// How many ranges may fail to extend a table before it is closed.
const LOOKAHEAD: usize = 32;
/// Up to this many clusters are tested one by one.
const MAX_CHAIN: usize = 3;
/// By the number of targets: the comparisons that bit tests must save.
const MIN_COMPARISONS: [usize; 4] = [usize::MAX, 3, 5, 6];
/// So many more entries are cheaper than a subtraction.
const MAX_PADDING: i64 = 4;

#[derive(Clone, Copy)]
struct Span {
    low: i64,
    high: i64,
    target: Block,
    edge: EdgeId,
}

impl Span {
    fn cases(&self) -> u64 {
        self.high.abs_diff(self.low) + 1
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Span,
    Bits,
    Table,
}

#[derive(Clone)]
struct Cluster {
    kind: Kind,
    spans: Range<usize>,
    /// The number of cases in the clusters before it, and in itself.
    before: u64,
    weight: u64,
}

#[derive(Default)]
pub struct Buffers {
    spans: Vec<Span>,
    clusters: Vec<Cluster>,
    /// Blocks to fill, with the clusters to choose among and the bounds of the value there.
    work: Vec<(Block, Range<usize>, [i64; 2])>,
}

pub fn lower(graph: &mut Graph, buffers: &mut Buffers, environment: &Environment) {
    for block in (0..graph.block_count() as u32).map(Block) {
        let last = graph.block(block).exists().then(|| graph.raw(graph.terminator(block)));
        if last.is_some_and(|last| last.op == Op::Switch && is_word(last.ty())) {
            lower_one(graph, buffers, environment, block);
        }
    }
    graph.sweep();
}

fn lower_one(graph: &mut Graph, buffers: &mut Buffers, environment: &Environment, block: Block) {
    let at = graph.terminator(block);
    let (switch, default) = (graph.inst(at), graph.edges(block).start);
    let halved = graph.low_word_of(switch.arg(0));
    let is_short = (switch.ty().bits() <= 32 || halved.is_some())
        && environment.addressing.compares_words
        && [Op::ICmp, Op::Add].iter().all(|&op| environment.has(op, Type::I32));
    let ty = if is_short { Type::I32 } else { Type::I64 };
    let value = match halved.filter(|_| is_short) {
        Some(whole) => graph.convert(at, Op::Trunc, ty, whole),
        None => graph.convert(at, Op::ZExt, ty, switch.arg(0)),
    };
    let bounds = bounds(graph, value);
    let default_target = graph.edge(default).target;
    let has_default = graph.op(graph.first(default_target)) != Op::Unreachable;
    let kept_bits = if ty == switch.ty() { -1 } else { mask(switch.ty()) as i64 };
    let spans = &mut buffers.spans;
    spans.clear();
    for (case, edge) in graph.list(&switch).zip(default + 1..) {
        let (case, target) = (graph.raw(case).bits() & kept_bits, graph.edge(edge).target);
        let is_possible = halved.is_none() || case as u64 >> 32 == 0;
        let case = sign_extend(ty, case);
        if is_possible && target != default_target && (bounds[0]..=bounds[1]).contains(&case) {
            spans.push(Span { low: case, high: case, target, edge });
        }
    }
    spans.sort_unstable_by_key(|span| span.low);
    spans.dedup_by(|next, span| {
        let continues = next.target == span.target && span.high + 1 == next.low;
        span.high = if continues { next.high } else { span.high };
        continues
    });
    if spans.is_empty() {
        return graph.jump(block, graph.route(default));
    }
    find_clusters(spans, &mut buffers.clusters, environment.for_size);
    let count = buffers.clusters.len();
    environment.note(format_args!("lower-switch: {block} has {count} clusters"));
    // The old edges must last until the end, so the search starts in a block of its own.
    let root = graph.create_block(block);
    buffers.work.clear();
    buffers.work.push((root, 0..count, bounds));
    let Buffers { spans, clusters, work } = buffers;
    let mut lowering = Lowering { graph, spans, value, default, has_default };
    while let Some((block, range, bounds)) = work.pop() {
        if range.len() <= MAX_CHAIN {
            lowering.chain(block, &clusters[range], bounds);
            continue;
        }
        let all = &clusters[range.clone()];
        let (start, end) = (all[0].before, all[all.len() - 1].before + all[all.len() - 1].weight);
        let is_below = |it: &Cluster| 2 * it.before + it.weight <= start + end;
        let half = all.partition_point(is_below).clamp(1, all.len() - 1);
        let pivot = spans[all[half].spans.start].low;
        let above = lowering.graph.create_block(block);
        let below = lowering.graph.create_block(block);
        let test = lowering.compare(block, IntPredicate::Slt, value, pivot);
        let chance = probability(all[half].before - start, end - all[half].before);
        lowering.graph.branch(block, test, chance, [(below, Args::new()), (above, Args::new())]);
        work.push((above, range.start + half..range.end, [pivot, bounds[1]]));
        work.push((below, range.start..range.start + half, [bounds[0], pivot - 1]));
    }
    graph.jump(block, (root, Args::new()));
    graph.absorb_successor(block);
}

/// The least and the most that the value can be, as a signed number.
fn bounds(graph: &Graph, value: Value) -> [i64; 2] {
    let (ones, mut source) = (mask(graph.ty(value)), value);
    if graph.op(value) == Op::ZExt {
        source = graph.arg(value, 0);
    }
    let most = mask(graph.ty(source));
    let most = match (graph.with_number(source, Op::And), graph.with_number(source, Op::LShr)) {
        (Some((_, bits)), _) => most & bits as u64,
        (_, Some((_, count @ 0..64))) if most >> count != 0 => most >> count,
        _ => most,
    };
    if most <= ones >> 1 { [0, most as i64] } else { [!(ones >> 1) as i64, (ones >> 1) as i64] }
}

fn find_clusters(spans: &[Span], clusters: &mut Vec<Cluster>, for_size: bool) {
    clusters.clear();
    let (mut start, mut before) = (0, 0);
    while start < spans.len() {
        let rest = &spans[start..];
        let (kind, count) = match (bit_run(rest), dense_run(rest, for_size)) {
            (bits, dense) if bits > 0 && bits >= dense => (Kind::Bits, bits),
            (_, dense) if dense >= MIN_TABLE_RANGES => (Kind::Table, dense),
            _ => (Kind::Span, 1),
        };
        let weight = rest[..count].iter().map(Span::cases).sum();
        clusters.push(Cluster { kind, spans: start..start + count, before, weight });
        (start, before) = (start + count, before + weight);
    }
}

/// How many of the first spans one table can hold.
fn dense_run(spans: &[Span], for_size: bool) -> usize {
    let (mut cases, mut best) = (0, 0);
    for (index, span) in spans.iter().enumerate() {
        cases += span.cases();
        if span.high.abs_diff(spans[0].low) < cases * MAX_ENTRIES_PER_CASE[usize::from(for_size)] {
            best = index + 1;
        } else if index > best + LOOKAHEAD {
            break;
        }
    }
    best
}

/// How many of the first spans are worth testing as bits of a word.
fn bit_run(spans: &[Span]) -> usize {
    let (mut targets, mut comparisons, mut best) = (SmallVec::<[Block; 4]>::new(), 0, 0);
    for (index, span) in spans.iter().enumerate() {
        if !targets.contains(&span.target) {
            targets.push(span.target);
        }
        if targets.len() == MIN_COMPARISONS.len() || span.high.abs_diff(spans[0].low) >= 64 {
            break;
        }
        comparisons += if span.low == span.high { 1 } else { 2 };
        if comparisons >= MIN_COMPARISONS[targets.len()] {
            best = index + 1;
        }
    }
    best
}

struct Lowering<'a> {
    graph: &'a mut Graph,
    spans: &'a [Span],
    value: Value,
    default: EdgeId,
    /// If not, the value is one of the cases.
    has_default: bool,
}

impl Lowering<'_> {
    fn compare(&mut self, block: Block, predicate: IntPredicate, a: Value, number: i64) -> Value {
        let ty = self.graph.ty(a);
        let words = [a.0, self.graph.int(ty, number).0, predicate as u32];
        self.graph.insert(self.graph.terminator(block), Inst::new(Op::ICmp, ty, words))
    }

    /// The value less `low`.
    fn index(&mut self, block: Block, low: i64) -> Value {
        let at = self.graph.terminator(block);
        if low == 0 {
            self.value
        } else {
            self.graph.with(at, Op::Add, self.value, low.wrapping_neg())
        }
    }

    /// Tests the clusters in turn, the likeliest first.
    fn chain(&mut self, mut block: Block, clusters: &[Cluster], bounds: [i64; 2]) {
        let mut order: SmallVec<[&Cluster; MAX_CHAIN]> = clusters.iter().collect();
        order.sort_by_key(|cluster| std::cmp::Reverse(cluster.weight));
        let total: u64 = clusters.iter().map(|cluster| cluster.weight).sum();
        let has_default = self.has_default && total <= bounds[1].abs_diff(bounds[0]);
        let mut rest = total + u64::from(has_default);
        for (index, cluster) in order.iter().enumerate() {
            rest -= cluster.weight;
            let otherwise = match index + 1 == order.len() {
                true => has_default.then(|| self.graph.route(self.default)),
                false => Some((self.graph.create_block(block), Args::new())),
            };
            let next = otherwise.as_ref().map_or(block, |route| route.0);
            self.cluster(block, cluster, bounds, otherwise, probability(cluster.weight, rest));
            block = next;
        }
    }

    /// Without `otherwise`, the value is known to be in the cluster.
    fn cluster(
        &mut self,
        mut block: Block,
        cluster: &Cluster,
        bounds: [i64; 2],
        otherwise: Option<(Block, Args)>,
        chance: u32,
    ) {
        let spans = &self.spans[cluster.spans.clone()];
        let (mut low, high) = (spans[0].low, spans[spans.len() - 1].high);
        let otherwise = otherwise.filter(|_| low > bounds[0] || high < bounds[1]);
        if cluster.kind == Kind::Span {
            let route = self.graph.route(spans[0].edge);
            let Some(otherwise) = otherwise else { return self.graph.jump(block, route) };
            let test = self.is_within(block, [low, high], bounds);
            return self.graph.branch(block, test, chance, [route, otherwise]);
        }
        let has_room_below =
            cluster.spans.start == 0 || self.spans[cluster.spans.start - 1].high < 0;
        let is_near_zero = if cluster.kind == Kind::Bits { high < 64 } else { low <= MAX_PADDING };
        if low > 0 && has_room_below && is_near_zero {
            low = 0;
        }
        let index = self.index(block, low);
        if let Some(otherwise) = otherwise {
            let inside = self.graph.create_block(block);
            let test = self.compare(block, IntPredicate::Ule, index, high - low);
            self.graph.branch(block, test, chance, [(inside, Args::new()), otherwise]);
            block = inside;
        }
        let index = self.graph.convert(self.graph.terminator(block), Op::ZExt, Type::I64, index);
        match cluster.kind {
            Kind::Bits => self.bit_tests(block, index, spans, low),
            _ => self.table(block, index, spans, low),
        }
    }

    fn is_within(&mut self, block: Block, [low, high]: [i64; 2], bounds: [i64; 2]) -> Value {
        if low == high {
            self.compare(block, IntPredicate::Eq, self.value, low)
        } else if low == bounds[0] {
            self.compare(block, IntPredicate::Sle, self.value, high)
        } else if high == bounds[1] {
            self.compare(block, IntPredicate::Sge, self.value, low)
        } else {
            let index = self.index(block, low);
            self.compare(block, IntPredicate::Ule, index, high - low)
        }
    }

    fn bit_tests(&mut self, mut block: Block, index: Value, spans: &[Span], low: i64) {
        let mut sets = SmallVec::<[(Span, u64); 3]>::new();
        for span in spans {
            let bits = u64::MAX >> (64 - span.cases()) << (span.low - low);
            match sets.iter_mut().find(|set| set.0.target == span.target) {
                Some(set) => set.1 |= bits,
                None => sets.push((*span, bits)),
            }
        }
        sets.sort_by_key(|set| set.1.count_zeros());
        let cases: u64 = spans.iter().map(Span::cases).sum();
        let has_holes = self.has_default && cases <= spans[spans.len() - 1].high.abs_diff(low);
        let mut rest = cases + u64::from(has_holes);
        for (number, &(span, bits)) in sets.iter().enumerate() {
            let route = self.graph.route(span.edge);
            let otherwise = match number + 1 == sets.len() {
                true if !has_holes => return self.graph.jump(block, route),
                true => self.graph.route(self.default),
                false => (self.graph.create_block(block), Args::new()),
            };
            let test = if bits.is_power_of_two() {
                self.compare(block, IntPredicate::Eq, index, bits.ilog2().into())
            } else {
                let (at, set) =
                    (self.graph.terminator(block), self.graph.int(Type::I64, bits as i64));
                let shifted = self.graph.binary(at, Op::LShr, set, index);
                let bit = self.graph.with(at, Op::And, shifted, 1);
                self.compare(block, IntPredicate::Ne, bit, 0)
            };
            rest -= u64::from(bits.count_ones());
            let next = otherwise.0;
            let chance = probability(bits.count_ones().into(), rest);
            self.graph.branch(block, test, chance, [route, otherwise]);
            block = next;
        }
    }

    fn table(&mut self, block: Block, index: Value, spans: &[Span], low: i64) {
        let hole = if self.has_default { self.default } else { spans[0].edge };
        let mut routes = vec![self.graph.route(spans[0].edge)];
        for span in spans {
            routes.resize(1 + (span.low - low) as usize, self.graph.route(hole));
            routes.resize(2 + (span.high - low) as usize, self.graph.route(span.edge));
        }
        let count = routes.len() as u32 - 1;
        let cases: Vec<_> = (0..count).map(|case| self.graph.int(Type::I64, case.into())).collect();
        let words = [index.0, self.graph.add_list(&cases), count];
        self.graph.terminate(block, Inst::new(Op::Switch, Type::I64, words), routes);
    }
}
