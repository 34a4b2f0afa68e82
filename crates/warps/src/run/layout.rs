//! Places the shared variables that a kernel can reach.
//!
//! Gaps lie between them, and each is aligned no better than it asks, so that faults show.

use super::shared::Region;
use crate::program::{Memory, Module, Op, Space, Symbol};
use rustc_hash::FxHashSet;

const GAP: u64 = 256;

pub struct Layout {
    /// Each variable's index and address.
    pub addresses: Vec<(usize, u64)>,
    pub regions: Vec<Region>,
    pub static_bytes: u64,
    /// No access that may reach shared memory is smaller than a word.
    pub by_words: bool,
}

fn reachable(module: &Module, entry: usize) -> Vec<Symbol> {
    let mut found = vec![Symbol::Function(entry)];
    let (mut seen, mut next) = (FxHashSet::from_iter(found.clone()), 0);
    while let Some(&symbol) = found.get(next) {
        found.extend(module.references(symbol).into_iter().filter(|&used| seen.insert(used)));
        next += 1;
    }
    found
}

fn splits_words(op: &Op) -> bool {
    let (address, bytes) = match op {
        Op::Memory(Memory::Load { address, element, to: slots, .. })
        | Op::Memory(Memory::Store { address, element, from: slots, .. }) => {
            (address, element.bytes() * slots.len())
        }
        Op::Memory(Memory::Atomic { address, bytes, .. }) => (address, *bytes),
        _ => return false,
    };
    bytes < 4 && matches!(address.space, Space::Shared | Space::Generic)
}

impl Layout {
    pub fn new(module: &Module, entry: usize, dynamic_bytes: u32) -> Layout {
        let mut layout =
            Layout { addresses: Vec::new(), regions: Vec::new(), static_bytes: 0, by_words: true };
        let mut dynamic = Vec::new();
        for symbol in reachable(module, entry) {
            match symbol {
                Symbol::Function(index) => {
                    let mut code = module.functions[index].code.iter();
                    layout.by_words &= !code.any(|instruction| splits_words(&instruction.op));
                }
                Symbol::Variable(index) if module.variables[index].is_dynamic => {
                    dynamic.push(index)
                }
                Symbol::Variable(index) if module.variables[index].space == Space::Shared => {
                    let variable = &module.variables[index];
                    layout.static_bytes =
                        layout.static_bytes.next_multiple_of(variable.align) + variable.bytes;
                    layout.place(&[index], &variable.name, variable.align, variable.bytes);
                }
                Symbol::Variable(_) => {}
            }
        }
        // All the dynamic arrays are the same memory.
        if let Some(strictest) =
            dynamic.iter().map(|&index| &module.variables[index]).max_by_key(|v| v.align)
        {
            layout.place(&dynamic, &strictest.name, strictest.align.max(16), dynamic_bytes.into());
        }
        layout
    }

    fn place(&mut self, variables: &[usize], name: &str, align: u64, bytes: u64) {
        let end = self.regions.last().map_or(0, |region| region.addresses.end);
        let start = (end + GAP).next_multiple_of(align) | align;
        self.addresses.extend(variables.iter().map(|&index| (index, start)));
        self.regions.push(Region { name: name.into(), addresses: start..start + bytes });
    }
}
