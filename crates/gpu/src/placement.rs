//! Settles which units of a run go to the device, and finds the copies that follow from that.
//!
//! At both ends of a run, all that matters is on the host. Constants are on both sides throughout.

use rustc_hash::FxHashMap;

use crate::buffers::{Operands, buffer_of, fills};
use crate::profile::{COPY_RATE, COPY_SECONDS};
use crate::units::Unit;

/// An upload comes before its kernel; a download after the unit of the kernel that last wrote the buffer.
#[derive(Clone, Copy)]
pub struct Copy {
    pub kernel: usize,
    pub buffer: u32,
    pub is_upload: bool,
}

#[derive(Default)]
struct Whereabouts {
    is_on_device: bool,
    /// The kernel whose result the host does not have.
    writer: Option<usize>,
}

pub fn copies(units: &[Unit], on_device: &[bool], operands: &Operands) -> Vec<Copy> {
    let (mut copies, mut states) = (Vec::new(), FxHashMap::<u32, Whereabouts>::default());
    let kernels = units
        .iter()
        .zip(on_device)
        .flat_map(|(unit, &side)| unit.kernels.clone().map(move |it| (it, side)));
    for (kernel, is_on_device) in kernels {
        let nest = &operands.nests[kernel];
        for buffer in nest.accesses().map(|it| buffer_of(it.0)) {
            let (data, state) =
                (&operands.buffers[buffer as usize], states.entry(buffer).or_default());
            if !is_on_device {
                copies.extend(state.writer.take().map(|kernel| Copy {
                    kernel,
                    buffer,
                    is_upload: false,
                }));
            } else if !std::mem::replace(&mut state.is_on_device, true)
                && !data.is_constant()
                && !fills(nest, buffer, data.bytes())
            {
                copies.push(Copy { kernel, buffer, is_upload: true });
            }
        }
        for store in &nest.stores {
            states.insert(
                buffer_of(&store.access),
                Whereabouts { is_on_device, writer: is_on_device.then_some(kernel) },
            );
        }
    }
    let wanted = states.into_iter().filter(|it| operands.buffers[it.0 as usize].outlives);
    copies
        .extend(wanted.filter_map(|(buffer, it)| {
            Some(Copy { kernel: it.writer?, buffer, is_upload: false })
        }));
    copies.sort_by_key(|it| (it.kernel, it.buffer));
    copies
}

/// By unit. From all on the device, it takes back single units and whole stretches while that pays.
pub fn cheapest(units: &[Unit], cpu_seconds: &[f64], operands: &Operands) -> Vec<bool> {
    let seconds = |on_device: &[bool]| {
        let copying = copies(units, on_device, operands).into_iter();
        let copying = copying.map(|it| {
            COPY_SECONDS + operands.buffers[it.buffer as usize].bytes() as f64 / COPY_RATE
        });
        let running =
            units.iter().zip(on_device).map(|(unit, &side)| match unit.choice().filter(|_| side) {
                Some(choice) => choice.seconds,
                None => cpu_seconds[unit.kernels.clone()].iter().sum(),
            });
        copying.chain(running).sum::<f64>()
    };
    let mut best: Vec<bool> = units.iter().map(|it| it.obstacle.is_none()).collect();
    let mut least = seconds(&best);
    // Units that pay only together are in the middle of a stretch, so each end is tried as well.
    for start in 0..units.len() {
        let first = best[..start].iter().rposition(|&it| !it).map_or(0, |it| it + 1);
        let end = start + best[start..].iter().take_while(|&&it| it).count();
        for range in [first..end, start..end, first..end.min(start + 1), start..end.min(start + 1)]
        {
            let mut other = best.clone();
            other[range].fill(false);
            let cost = if other == best { least } else { seconds(&other) };
            if cost < least {
                (best, least) = (other, cost);
            }
        }
    }
    let none = vec![false; units.len()];
    if seconds(&none) < least { none } else { best }
}
