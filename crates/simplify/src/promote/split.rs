//! Cuts the accesses of small slots so that no two overlap in part, which lets the slots be promoted.
//!
//! Each access cuts its slot where it starts and ends, and a copy between two slots gives each the
//! other's cuts. Copies, fills and integers that span a cut then go piece by piece.

use bisel_ir::{Inst, MemFlags, Op, Slot, Type, Value};
use smallvec::SmallVec;

use crate::flow::Flow;
use crate::graph::{Graph, reset};
use crate::numbers::is_word;

const MAX_SIZE: u64 = 64;
/// A cut before every eighth byte.
const WORDS: u128 = u128::MAX / 0xff;
/// Along how many copies in a row cuts are passed.
const MAX_ROUNDS: usize = 4;

/// The sets have a bit for the place before each byte.
#[derive(Clone, Copy, Default)]
struct Layout {
    /// The uses of its address that are no access.
    escapes: u32,
    cuts: u128,
    /// The places within an access that cannot be cut.
    solid: u128,
}

impl Layout {
    fn can_be_cut(&self) -> bool {
        self.escapes == 0 && self.cuts & self.solid == 0
    }
}

#[derive(Clone, Copy)]
struct Access {
    inst: Value,
    size: u32,
    /// The slots that it touches, with its offsets in them.
    sides: [Option<(usize, u32)>; 2],
}

#[derive(Default)]
pub struct Buffers {
    layouts: Vec<Layout>,
    accesses: Vec<Access>,
}

/// The places strictly within so many bytes.
fn within(size: u32) -> u128 {
    (1 << size) - 2
}

pub fn run(graph: &mut Graph, flow: &Flow, buffers: &mut Buffers) {
    reset(&mut buffers.layouts, graph.function.slots().len(), Layout::default());
    buffers.accesses.clear();
    for address in graph.constants().filter(|&it| graph.op(it) == Op::SlotAddr) {
        buffers.layouts[graph.raw(address).words[0] as usize].escapes += graph.uses(address);
    }
    for &block in &flow.order {
        graph.values(block).for_each(|value| _ = buffers.note(graph, value));
    }
    for _ in 0..MAX_ROUNDS {
        for access in buffers.accesses.iter().filter(|access| access.sides[1].is_some()) {
            let cuts = cuts_within(&buffers.layouts, access);
            for &(slot, offset) in access.sides.iter().flatten() {
                buffers.layouts[slot].cuts |= cuts << offset;
            }
        }
    }
    for access in &buffers.accesses {
        let cuts = cuts_within(&buffers.layouts, access);
        let is_bulk = !matches!(graph.op(access.inst), Op::Load | Op::Store);
        let helps = access.sides.iter().flatten().any(|side| buffers.layouts[side.0].can_be_cut());
        if cuts != 0 || (is_bulk && helps) {
            split(graph, access.inst, cuts | 1 << access.size);
        }
    }
}

fn cuts_within(layouts: &[Layout], access: &Access) -> u128 {
    let sides = access.sides.iter().flatten().filter(|side| layouts[side.0].can_be_cut());
    sides.fold(0, |cuts, &(slot, offset)| cuts | layouts[slot].cuts >> offset) & within(access.size)
}

impl Buffers {
    fn note(&mut self, graph: &Graph, value: Value) -> Option<()> {
        let (inst, ty) = (graph.raw(value), graph.raw(value).ty());
        let (size, addresses) = match inst.op {
            Op::Load | Op::Store if !inst.mem_flags().is_volatile() => {
                (ty.bytes(), [Some(graph.address(value)), None])
            }
            Op::MemCopy | Op::MemMove | Op::MemSet => {
                let size =
                    graph.number(graph.arg(value, 2))?.try_into().ok().filter(|&it| it > 0)?;
                let (to, from) = (graph.arg(value, 0), graph.arg(value, 1));
                let is_fill = inst.op == Op::MemSet;
                (!is_fill || graph.number(from).is_some())
                    .then_some((size, [Some(to), Some(from)]))?
            }
            _ => return None,
        };
        let sides = addresses.map(|address| {
            let address = graph.matching(address?, Op::SlotAddr)?;
            let (slot, offset) = (Slot(address.words[0]), u32::try_from(address.bits()).ok()?);
            let (end, whole) =
                (u64::from(offset) + u64::from(size), graph.function.slot(slot).size);
            (end <= whole && whole <= MAX_SIZE).then_some((slot.index(), offset))
        });
        let is_bulk = addresses[1].is_some();
        let is_divisible = is_bulk || (is_word(ty) && ty.bits() % 8 == 0);
        for &(slot, offset) in sides.iter().flatten() {
            let layout = &mut self.layouts[slot];
            layout.escapes -= 1;
            layout.cuts |=
                (1 | 1 << size | if is_bulk { WORDS & within(size) } else { 0 }) << offset;
            layout.solid |= if is_divisible { 0 } else { within(size) << offset };
        }
        if is_divisible && sides != [None; 2] && size > u32::from(!is_bulk) {
            self.accesses.push(Access { inst: value, size, sides });
        }
        Some(())
    }
}

/// `ends` has a bit for the end of each piece.
fn split(graph: &mut Graph, at: Value, mut ends: u128) {
    let (inst, mut pieces, mut start) = (graph.inst(at), SmallVec::<[(u32, Type); 8]>::new(), 0);
    while ends != 0 {
        pieces.push((start, Type::int(8 * (ends.trailing_zeros() - start))));
        (start, ends) = (ends.trailing_zeros(), ends & (ends - 1));
    }
    let [first, second, _] = inst.words.map(Value);
    let flags = match inst.op {
        Op::Load | Op::Store => inst.mem_flags(),
        _ => MemFlags::aligned(inst.ty().bytes().ilog2() as u8),
    };
    let mut read = |&(offset, ty): &(u32, Type)| match inst.op {
        Op::MemSet => graph.bytes(ty, &[graph.raw(second).bits() as u8; 8]),
        Op::Store => {
            let shifted = graph.with(at, Op::LShr, first, (8 * offset).into());
            graph.convert(at, Op::Trunc, ty, shifted)
        }
        op => {
            let address =
                graph.displace(at, if op == Op::Load { first } else { second }, offset.into());
            graph.insert(
                at,
                Inst::new(Op::Load, ty, [address.0, flags.at_offset(offset.into()).0, 0]),
            )
        }
    };
    let values: SmallVec<[Value; 8]> = pieces.iter().map(&mut read).collect();
    let mut whole = None;
    for (&(offset, ty), value) in pieces.iter().zip(values) {
        if inst.op == Op::Load {
            let wide = graph.convert(at, Op::ZExt, inst.ty(), value);
            let part = graph.with(at, Op::Shl, wide, (8 * offset).into());
            whole = Some(whole.map_or(part, |rest| graph.binary(at, Op::Or, rest, part)));
        } else {
            let address = graph.displace(
                at,
                if inst.op == Op::Store { second } else { first },
                offset.into(),
            );
            graph.insert(
                at,
                Inst::new(Op::Store, ty, [value.0, address.0, flags.at_offset(offset.into()).0]),
            );
        }
    }
    match whole {
        Some(whole) => graph.replace(at, whole),
        None => graph.remove(at),
    }
}
