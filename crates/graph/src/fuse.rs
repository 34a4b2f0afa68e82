//! Fuses the nests of a straight run of operations on tensors.
//!
//! There is one transformation: a producer's expression takes the place of a load of its tensor.
//! Copies, broadcasts and transposes go into every consumer. Other elementwise work goes where it is
//! not repeated. A reduction goes into its one elementwise consumer, which so becomes its epilogue.

mod inline;

use bisel_ir::Op;
use bisel_mlir::Span;
use rustc_hash::FxHashMap;

use crate::{Nest, Node, Place, Role};

/// Larger bodies take long to schedule, and gain nothing.
pub const MAX_NODES: usize = 1000;

#[derive(Clone)]
pub struct Pending {
    pub nest: Nest,
    /// Whether it writes all of its tensors, and nothing else writes them.
    pub is_whole: bool,
    pub operation: String,
    pub span: Span,
    pub fused: usize,
}

/// Roughly the instructions at each point. Conversions that only widen count as none.
fn work(nest: &Nest) -> usize {
    let of = |id| match nest.body.node(id) {
        Node::Apply(Op::ZExt | Op::SExt | Op::FpExt | Op::Bitcast, ..) | Node::Widen(..) => 0,
        Node::Apply(Op::FAdd | Op::FSub | Op::FMul | Op::Add | Op::Sub | Op::Trunc, ..) => 1,
        Node::Load(access) => 2 * usize::from(access.extra.is_some()),
        node => 2 * usize::from(!node.operands().is_empty()),
    };
    nest.body.ids().map(of).sum()
}

/// `is_wanted` says which places are read later.
pub fn run(mut nests: Vec<Pending>, is_wanted: &dyn Fn(Place) -> bool) -> Vec<Pending> {
    for takes_reductions in [false, true] {
        let mut readers = drop_unread(&mut nests, is_wanted);
        let mut producers: FxHashMap<Place, usize> = FxHashMap::default();
        for index in 0..nests.len() {
            let (earlier, [consumer, ..]) = nests.split_at_mut(index) else {
                unreachable!("it is in range")
            };
            let mut refused = Vec::new();
            loop {
                let is_new =
                    |place: &Place| producers.contains_key(place) && !refused.contains(place);
                let Some(place) = consumer.nest.body.loads().map(|it| it.1.place).find(is_new)
                else {
                    break;
                };
                let producer = &earlier[producers[&place]];
                let is_only = readers[&place] == 1 && !is_wanted(place);
                let pays = pays(&producer.nest, &consumer.nest, is_only, takes_reductions);
                let Some(fused) =
                    pays.then(|| inline::run(&producer.nest, &consumer.nest)).flatten()
                else {
                    refused.push(place);
                    continue;
                };
                // A producer that others still read keeps its own loads.
                for (_, access) in producer.nest.body.loads().filter(|_| !is_only) {
                    *readers.entry(access.place).or_default() += 1;
                }
                if !producer.nest.sums.is_empty() {
                    (consumer.operation, consumer.span) =
                        (producer.operation.clone(), producer.span);
                }
                (consumer.nest, consumer.fused) = (fused, consumer.fused + producer.fused + 1);
            }
            if let (true, [store]) = (consumer.is_whole, &consumer.nest.stores[..]) {
                producers.insert(store.access.place, index);
            }
        }
    }
    drop_unread(&mut nests, is_wanted);
    nests
}

fn pays(producer: &Nest, consumer: &Nest, is_only: bool, takes_reductions: bool) -> bool {
    let place = producer.stores[0].access.place;
    let loads: Vec<_> = consumer.body.loads().filter(|it| it.1.place == place).collect();
    let (elements, dependences) =
        (producer.points(producer.mask_of(Role::Parallel)), consumer.dependences());
    // What only starts or ends a sum is computed once for it.
    let in_step = consumer.body.needed_by(consumer.sums.iter().map(|sum| sum.next));
    let reads = |id: crate::Id| match in_step[id.index()] {
        true => consumer.points(u64::MAX),
        false => consumer.points(consumer.mask_of(Role::Parallel)),
    };
    let is_once = matches!(loads[..], [(id, _)] if reads(id) <= elements);
    if producer.body.len() * loads.len() + consumer.body.len() > MAX_NODES {
        false
    } else if !producer.sums.is_empty() {
        let is_plain = consumer.sums.is_empty()
            && dependences[loads[0].0.index()].count_ones() as usize == consumer.dims.len();
        // A call would spill the sums, and keep them from a GPU.
        let has_calls = consumer.body.ids().any(|id| consumer.body.node(id).in_library().is_some());
        takes_reductions && is_only && is_once && is_plain && !has_calls
    } else {
        let work = work(producer);
        work == 0 || (is_once && (is_only || (work == 1 && !takes_reductions)))
    }
}

/// Drops the stores that nothing reads. Gives, by place, how many nests read it.
fn drop_unread(
    nests: &mut Vec<Pending>,
    is_wanted: &dyn Fn(Place) -> bool,
) -> FxHashMap<Place, usize> {
    let mut readers = FxHashMap::default();
    for Pending { nest, .. } in nests.iter_mut().rev() {
        nest.stores
            .retain(|it| readers.contains_key(&it.access.place) || is_wanted(it.access.place));
        *nest = std::mem::take(nest).pruned().coalesced();
        let mut places: Vec<Place> = Vec::new();
        for (_, access) in nest.body.loads() {
            if !places.contains(&access.place) {
                places.push(access.place);
                *readers.entry(access.place).or_default() += 1;
            }
        }
    }
    nests.retain(|it| !it.nest.stores.is_empty());
    readers
}
