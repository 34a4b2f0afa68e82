//! A function while it is read: what its names mean, and the slots and memory that they get.

use super::Symbols;
use super::declaration::Declaration;
use crate::Result;
use crate::program::{Function, Place, Preset, Slot, Space, Symbol};
use crate::types::Type;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub enum Meaning {
    Register(Slot, Type),
    /// A special register, or something whose address is in this space.
    Preset(Preset, Space),
    /// A local variable, or a parameter of a call: its offset and size.
    Frame(u64, usize),
}

/// What one pair of braces declares.
#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Meaning>,
    /// As in `%r<9>`. Only those that are used get a slot.
    ranges: Vec<(&'a str, u64, Type)>,
    labels: FxHashMap<&'a str, usize>,
    /// The uses of labels that are still to be found: the name, the number and the line.
    wanted: Vec<(&'a str, usize, u32)>,
    frame_end: u64,
}

pub struct Builder<'a, 'm> {
    pub function: Function,
    pub symbols: &'m Symbols<'a>,
    /// The `.branchtargets`.
    pub tables: FxHashMap<&'a str, Vec<usize>>,
    scope: Scope<'a>,
    outer: Vec<Scope<'a>>,
    presets: FxHashMap<Preset, Slot>,
    parameter_bytes: u64,
}

/// The slot that takes results which nothing reads.
pub const SINK: Slot = 0;
/// The carry flag.
pub const CARRY: Slot = 1;

impl<'a, 'm> Builder<'a, 'm> {
    pub fn new(symbols: &'m Symbols<'a>, is_entry: bool) -> Self {
        Builder {
            function: Function { is_entry, slots: 2, frame_align: 1, ..Function::default() },
            symbols,
            tables: FxHashMap::default(),
            scope: Scope::default(),
            outer: Vec::new(),
            presets: FxHashMap::default(),
            parameter_bytes: 0,
        }
    }

    pub fn slot(&mut self) -> Slot {
        self.function.slots += 1;
        self.function.slots - 1
    }

    pub fn preset(&mut self, preset: Preset) -> Slot {
        if let Some(&slot) = self.presets.get(&preset) {
            return slot;
        }
        let slot = self.slot();
        self.presets.insert(preset, slot);
        self.function.presets.push((slot, preset));
        slot
    }

    pub fn open(&mut self) {
        let inner = Scope { frame_end: self.scope.frame_end, ..Scope::default() };
        self.outer.push(std::mem::replace(&mut self.scope, inner));
    }

    /// Says whether the function goes on.
    pub fn close(&mut self) -> Result<bool> {
        let outer = self.outer.pop().unwrap_or_default();
        let inner = std::mem::replace(&mut self.scope, outer);
        for (name, label, line) in inner.wanted {
            match inner.labels.get(name) {
                Some(&at) => self.function.labels[label] = at,
                None if self.outer.is_empty() => {
                    return Err(format!("the label `{name}` of line {line} is not defined"));
                }
                None => self.scope.wanted.push((name, label, line)),
            }
        }
        Ok(!self.outer.is_empty())
    }

    pub fn define_label(&mut self, name: &'a str) -> Result<()> {
        match self.scope.labels.insert(name, self.function.code.len()) {
            Some(_) => Err(format!("the label `{name}` is defined twice")),
            None => Ok(()),
        }
    }

    pub fn label(&mut self, name: &'a str, line: u32) -> usize {
        let label = self.function.labels.len();
        self.function.labels.push(0);
        self.scope.wanted.push((name, label, line));
        label
    }

    pub fn declare(&mut self, name: &'a str, meaning: Meaning) -> Result<()> {
        match self.scope.names.insert(name, meaning) {
            Some(_) => Err(format!("`{name}` is declared twice")),
            None => Ok(()),
        }
    }

    pub fn declare_register(&mut self, name: &'a str, ty: Type) -> Result<Place> {
        let slot = self.slot();
        self.declare(name, Meaning::Register(slot, ty))?;
        Ok(Place::Register { slot, bytes: ty.bytes() })
    }

    pub fn declare_registers(&mut self, prefix: &'a str, count: u64, ty: Type) {
        self.scope.ranges.push((prefix, count, ty));
    }

    pub fn declare_local(&mut self, local: &Declaration<'a>) -> Result<Place> {
        let (offset, bytes) = (self.scope.frame_end.next_multiple_of(local.align), local.size()?);
        self.scope.frame_end = offset + bytes;
        self.function.frame_bytes = self.function.frame_bytes.max(offset + bytes);
        self.function.frame_align = self.function.frame_align.max(local.align);
        self.declare(local.name, Meaning::Frame(offset, bytes as usize))?;
        Ok(Place::Memory { offset, bytes: bytes as usize })
    }

    pub fn declare_kernel_parameter(&mut self, parameter: &Declaration<'a>) -> Result<Place> {
        let (offset, bytes) =
            (self.parameter_bytes.next_multiple_of(parameter.align), parameter.size()?);
        self.parameter_bytes = offset + bytes;
        if self.parameter_bytes > 32764 {
            return Err("a kernel's parameters may take at most 32764 bytes".into());
        }
        self.declare(parameter.name, Meaning::Preset(Preset::Value(offset), Space::Parameter))?;
        Ok(Place::Memory { offset, bytes: bytes as usize })
    }

    pub fn declare_variable(&mut self, name: &'a str, index: usize, space: Space) -> Result<()> {
        self.declare(name, Meaning::Preset(Preset::Address(Symbol::Variable(index)), space))
    }

    pub fn meaning(&mut self, name: &'a str) -> Result<Meaning> {
        for scope in [&mut self.scope].into_iter().chain(self.outer.iter_mut().rev()) {
            if let Some(&meaning) = scope.names.get(name) {
                return Ok(meaning);
            }
            let range = scope.ranges.iter().find(|&&(prefix, count, _)| {
                name.strip_prefix(prefix).is_some_and(|n| n.parse().is_ok_and(|n: u64| n < count))
            });
            if let Some(&(.., ty)) = range {
                let register = Meaning::Register(self.function.slots, ty);
                self.function.slots += 1;
                scope.names.insert(name, register);
                return Ok(register);
            }
        }
        if let Some(&(symbol, space)) = self.symbols.get(name) {
            return Ok(Meaning::Preset(Preset::Address(symbol), space));
        }
        let unknown =
            || format!("`{name}` is not declared, nor a special register that is supported");
        Ok(Meaning::Preset(special(name).ok_or_else(unknown)?, Space::Generic))
    }
}

fn special(name: &str) -> Option<Preset> {
    if let Some((vector, component)) = name.split_once('.') {
        let dimension = ["x", "y", "z"].iter().position(|&name| name == component)?;
        return match vector {
            "%tid" => Some(Preset::Thread(dimension)),
            "%ntid" => Some(Preset::Threads(dimension)),
            "%ctaid" => Some(Preset::Block(dimension)),
            "%nctaid" => Some(Preset::Blocks(dimension)),
            _ => None,
        };
    }
    Some(match name {
        "%laneid" => Preset::Lane,
        "%warpid" => Preset::Warp,
        "%lanemask_lt" => Preset::LaneMask([true, false, false]),
        "%lanemask_le" => Preset::LaneMask([true, true, false]),
        "%lanemask_eq" => Preset::LaneMask([false, true, false]),
        "%lanemask_ge" => Preset::LaneMask([false, true, true]),
        "%lanemask_gt" => Preset::LaneMask([false, false, true]),
        "%dynamic_smem_size" => Preset::DynamicShared,
        "%total_smem_size" => Preset::TotalShared,
        "WARP_SZ" => Preset::Value(32),
        "%smid" => Preset::Value(0),
        "%nsmid" => Preset::Value(1),
        "%nwarpid" => Preset::Value(64),
        _ => return None,
    })
}
