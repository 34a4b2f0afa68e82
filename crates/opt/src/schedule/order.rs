//! Lists a region's nodes from the last, each time taking the best of those that are ready.
//!
//! The best is the one that, in this order of importance: needs no more registers than there are,
//! saves a copy, does not wait for its result on a core that would stall, and was written last.

use bisel_emit::Class;
use bisel_target::Core;
use smallvec::SmallVec;

use super::graph::{Graph, MAX_NODES, OUTSIDE, members};

/// By class: how many of the region's values are alive.
type Pressure = [i32; Class::MAX_COUNT];
pub type Order = SmallVec<[u8; MAX_NODES]>;

/// Values that the region does not touch are likely to take this many registers.
const RESERVED: i32 = 4;

/// `room` is how many values the region can certainly keep in `registers`, if that is known. Gives
/// nothing if the order had better stay.
pub fn choose(
    graph: &Graph,
    core: &Core,
    registers: Pressure,
    room: Option<Pressure>,
) -> Option<Order> {
    let saves_copies = graph.nodes.iter().any(|node| node.overwriters != 0);
    let limit = registers.map(|count| count - RESERVED);
    let could_be_tight = graph.locals.len() as i32 > limit.into_iter().min().unwrap_or(0);
    if !core.is_in_order && !saves_copies && !could_be_tight {
        return None;
    }
    let before = peak(graph, (0..graph.nodes.len()).rev());
    let is_tight = |class: usize| before[class] > limit[class];
    if !core.is_in_order && !saves_copies && !(0..Class::MAX_COUNT).any(is_tight) {
        return None;
    }
    let allowed: Pressure =
        std::array::from_fn(|class| before[class].max(room.map_or(0, |it| it[class])));
    let mut order =
        list(graph, core, std::array::from_fn(|class| allowed[class].min(limit[class])));
    let after = peak(graph, order.iter().map(|&node| node.into()));
    let is_better = core.is_in_order || saves_copies || after != before;
    order.reverse();
    (is_better && (0..Class::MAX_COUNT).all(|class| after[class] <= allowed[class]))
        .then_some(order)
}

/// After the region.
fn final_pressure(graph: &Graph) -> Pressure {
    let mut pressure = Pressure::default();
    graph
        .locals
        .iter()
        .for_each(|local| pressure[usize::from(local.class)] += i32::from(local.outlives));
    pressure
}

/// The pressure before a node, given that after it and the nodes that follow it.
#[inline]
fn before_node(graph: &Graph, node: usize, later: u64, mut pressure: Pressure) -> Pressure {
    let touched = &graph.nodes[node].touched;
    for &index in &graph.touched[touched.start as usize..touched.end as usize] {
        let local = &graph.locals[index as usize];
        let is_alive = local.outlives || local.readers & later != 0;
        let is_defined_here = local.def != OUTSIDE && usize::from(local.def) == node;
        pressure[usize::from(local.class)] += i32::from(!is_defined_here) - i32::from(is_alive);
    }
    pressure
}

fn peak(graph: &Graph, backwards: impl Iterator<Item = usize>) -> Pressure {
    let (mut pressure, mut later) = (final_pressure(graph), 0);
    backwards.fold(pressure, |peak, node| {
        pressure = before_node(graph, node, later, pressure);
        later |= 1 << node;
        std::array::from_fn(|class| peak[class].max(pressure[class]))
    })
}

/// The order backwards.
fn list(graph: &Graph, core: &Core, limit: Pressure) -> Order {
    let (nodes, mut order) = (&graph.nodes, Order::new());
    let (mut pressure, mut later) = (final_pressure(graph), 0u64);
    // Time runs backwards too, in slots, of which a cycle has as many as the core starts at once.
    let (width, mut slots) = (u32::from(core.issue_width), [0u32; MAX_NODES]);
    let mut waiting = u64::MAX >> (MAX_NODES - nodes.len());
    while waiting != 0 {
        let now = order.last().map_or(0, |&last| slots[usize::from(last)] + 1);
        let earliest = |node: usize| {
            let first_reader = members(nodes[node].readers).map(|reader| slots[reader]).max();
            let latency = u32::from(nodes[node].latency.saturating_sub(1)) * width;
            (first_reader.map_or(0, |slot| slot + 1) + latency).max(now)
        };
        let mut best = None;
        for node in members(waiting.reverse_bits()).map(|bit| MAX_NODES - 1 - bit) {
            if nodes[node].successors & waiting != 0 {
                continue;
            }
            let next = before_node(graph, node, later, pressure);
            let excess: i32 =
                (0..Class::MAX_COUNT).map(|class| (next[class] - limit[class]).max(0)).sum();
            let rank = (excess, nodes[node].overwriters & waiting != 0, earliest(node));
            if best.is_none_or(|(known, _, _)| rank < known) {
                best = Some((rank, node, next));
            }
            if rank == (0, false, now) {
                break;
            }
        }
        let ((_, _, slot), node, next) = best.expect("the last node that waits is ready");
        (slots[node], pressure) = (slot, next);
        (later, waiting) = (later | 1 << node, waiting & !(1 << node));
        order.push(node as u8);
    }
    order
}
