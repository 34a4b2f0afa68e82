//! Runs a grid: one block after another, and a block's warps in turns. The first fault ends it.

mod access;
mod barrier;
mod built_in;
mod call;
mod exchange;
mod global;
mod layout;
mod matrix;
mod shared;
mod warp;

pub use built_in::BUILT_IN;
pub use global::Global;
pub use layout::Layout;
pub use shared::Shared;

use crate::program::{CODE, Lanes, Module, Preset, Symbol};
use barrier::Gate;
use std::array::from_fn;
use warp::Warp;

/// A block that jumps more often than this is taken never to end.
const MAX_JUMPS: u64 = 1 << 26;

/// What all the warps of a launch use.
pub struct Context<'m> {
    pub module: &'m Module,
    /// Those of its variables, each in its own space.
    pub addresses: Vec<u64>,
    pub global: &'m mut Global,
    pub shared: Shared,
    pub parameters: Vec<u8>,
    pub printed: &'m mut String,
    pub grid: [u32; 3],
    pub extents: [u32; 3],
    pub static_bytes: u64,
    pub dynamic_bytes: u32,
    pub clock: u64,
    /// The one that runs.
    pub block: [u32; 3],
}

pub struct Fault {
    line: u32,
    text: String,
}

/// The numbers of the bits that are set.
fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < 32).then_some(lane)
    })
}

fn lanes_where(holds: impl Fn(usize) -> bool) -> u32 {
    (0..32).fold(0, |mask, lane| mask | u32::from(holds(lane)) << lane)
}

fn assign(to: &mut Lanes, from: &Lanes, active: u32) {
    match active {
        u32::MAX => *to = *from,
        _ => lanes(active).for_each(|lane| to[lane] = from[lane]),
    }
}

/// The number's coordinates, of which the first varies fastest.
fn coordinates(number: u64, extents: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = extents.map(u64::from);
    [number % x, number / x % y, number / x / y].map(|coordinate| coordinate as u32)
}

pub fn address_of(symbol: Symbol, variables: &[u64]) -> u64 {
    match symbol {
        Symbol::Variable(index) => variables[index],
        Symbol::Function(index) => CODE + 16 * index as u64,
    }
}

impl Context<'_> {
    /// For the warp that starts at that thread.
    fn preset(&self, preset: Preset, first: usize) -> Lanes {
        let uniform = match preset {
            Preset::Value(value) | Preset::Frame(value) => value,
            Preset::Address(symbol) => address_of(symbol, &self.addresses),
            Preset::Threads(dimension) => self.extents[dimension].into(),
            Preset::Block(dimension) => self.block[dimension].into(),
            Preset::Blocks(dimension) => self.grid[dimension].into(),
            Preset::Warp => first as u64 / 32,
            Preset::DynamicShared => self.dynamic_bytes.into(),
            Preset::TotalShared => self.static_bytes + u64::from(self.dynamic_bytes),
            Preset::Thread(dimension) => {
                return from_fn(|lane| {
                    coordinates((first + lane) as u64, self.extents)[dimension].into()
                });
            }
            Preset::Lane => return from_fn(|lane| lane as u64),
            Preset::LaneMask(sides) => {
                return from_fn(|lane| {
                    lanes_where(|other| sides[(other.cmp(&lane) as i32 + 1) as usize]).into()
                });
            }
        };
        [uniform; 32]
    }

    pub fn run_grid(&mut self, entry: usize) -> crate::Result<()> {
        let threads = self.extents.iter().product::<u32>() as usize;
        let mut warps: Vec<_> = (0..threads.div_ceil(32)).map(Warp::new).collect();
        for number in 0..self.grid.map(u64::from).iter().product() {
            self.block = coordinates(number, self.grid);
            self.run_block(entry, &mut warps, threads).map_err(|Fault { line, text }| {
                let (name, place) = (&self.module.functions[entry].name, self.module.quote(line));
                format!("kernel `{name}`, block {:?}, {place}: {text}", self.block)
            })?;
        }
        Ok(())
    }

    fn run_block(&mut self, entry: usize, warps: &mut [Warp], threads: usize) -> Result<(), Fault> {
        self.shared.reset();
        let line = self.module.functions[entry].code[0].line;
        for warp in warps.iter_mut() {
            let live = lanes_where(|lane| warp.threads.first + lane < threads);
            warp.start(entry, live, self).map_err(|text| Fault { line, text })?;
        }
        let (mut gates, mut jumps) = ([Gate::default(); 16], 0);
        let mut order = (0..warps.len()).cycle();
        loop {
            let waiting = gates.iter().fold(0, |waiting, gate| waiting | gate.waiting);
            let can_run = |&index: &usize| warps[index].live != 0 && waiting >> index & 1 == 0;
            let Some(index) = order.by_ref().take(warps.len()).find(can_run) else {
                let stuck = gates.iter().position(|gate| gate.waiting != 0);
                return stuck.map_or(Ok(()), |id| Err(gates[id].deadlock(id)));
            };
            let warp = &mut warps[index];
            if !warp.run(self, &mut jumps)? {
                warp.arrive(&mut gates, self)?;
            }
            if let Some(&group) = warp.groups.first().filter(|_| jumps > MAX_JUMPS) {
                let text = format!("{}: the block does not seem to end", warp.name(group.lanes));
                return Err(Fault { line: warp.instruction(group, self).line, text });
            }
            gates.iter_mut().for_each(|gate| gate.try_open(warps, self));
        }
    }
}
