//! Addresses, and the instructions that use them.

use super::{Decoder, pure};
use crate::Result;
use crate::number::{Format, NEAREST};
use crate::parse::{Meaning, Operand, SINK, alignment};
use crate::program::{Address, Memory, Op, Preset, Space, Update};
use crate::types::Type;

const SCOPES: [&str; 4] = ["cta", "cluster", "gpu", "sys"];
const PREFETCHES: [&str; 3] = ["L2::64B", "L2::128B", "L2::256B"];
const EVICTIONS: [&str; 5] = [
    "L1::evict_normal",
    "L1::evict_unchanged",
    "L1::evict_first",
    "L1::evict_last",
    "L1::no_allocate",
];

/// For atomics and `redux`. `flushes` is what `atom.add.f32` does in global memory.
pub fn update(operation: &str, ty: Type, flushes: bool) -> Result<Update> {
    let of = move |value| ty.integer(value);
    Ok(match (operation, ty.format()) {
        ("exch", _) => Box::new(|_, new, _| new),
        ("add", Some(format)) => {
            let flush = move |bits| if flushes { format.flush(bits) } else { bits };
            let add = move |a, b| {
                flush(format.narrow(format.widen(flush(a)) + format.widen(flush(b)), NEAREST))
            };
            match ty.pair {
                true => Box::new(move |a, b, _| add(a, b) | add(a >> 16, b >> 16) << 16),
                false => Box::new(move |a, b, _| add(a, b)),
            }
        }
        ("add", None) => Box::new(|a, b, _| a.wrapping_add(b)),
        ("and", None) => Box::new(|a, b, _| a & b),
        ("or", None) => Box::new(|a, b, _| a | b),
        ("xor", None) => Box::new(|a, b, _| a ^ b),
        ("min", None) => Box::new(move |a, b, _| of(a).min(of(b)) as u64),
        ("max", None) => Box::new(move |a, b, _| of(a).max(of(b)) as u64),
        ("inc", None) => Box::new(move |a, b, _| if of(a) >= of(b) { 0 } else { a + 1 }),
        ("dec", None) => Box::new(move |a, b, _| if a == 0 || of(a) > of(b) { b } else { a - 1 }),
        ("cas", None) => Box::new(move |a, b, c| if of(a) == of(b) { c } else { a }),
        _ => return Err(format!("`.{operation}` is not supported on this type")),
    })
}

impl Decoder<'_, '_, '_> {
    pub(super) fn space(&mut self) -> Space {
        let space = self.find(|word| match word {
            "global" => Some(Space::Global),
            "const" => Some(Space::Constant),
            "shared" | "shared::cta" => Some(Space::Shared),
            "local" => Some(Space::Local),
            "param" | "param::entry" | "param::func" => Some(Space::Parameter),
            _ => None,
        });
        space.unwrap_or(Space::Generic)
    }

    pub(super) fn address(&mut self, stated: Space) -> Result<Address> {
        let Operand::Address(name, offset) = self.operand()? else {
            return Err("expected an address in brackets".into());
        };
        let meaning = match name {
            Some(name) => self.out.meaning(name)?,
            None => Meaning::Preset(Preset::Value(0), stated),
        };
        let is_parameter = stated == Space::Parameter;
        let (base, space, mask) = match meaning {
            Meaning::Register(slot, ty) if is_parameter && !self.out.function.is_entry => {
                return Ok(Address { space: Space::Local, base: slot, offset, mask: ty.mask() });
            }
            Meaning::Register(slot, ty) => (slot, stated, ty.mask()),
            Meaning::Preset(preset, space) => (self.out.preset(preset), space, u64::MAX),
            Meaning::Frame(offset, _) => {
                (self.out.preset(Preset::Frame(offset)), Space::Local, u64::MAX)
            }
        };
        if stated != space && stated != Space::Generic && !(is_parameter && space == Space::Local) {
            return Err("the variable is in another state space".into());
        }
        Ok(Address { space, base, offset, mask })
    }

    pub(super) fn convert_address(&mut self) -> Result<()> {
        let space = self.space();
        let window = space.window();
        let compute = match (self.name, space) {
            (_, Space::Generic) => return Err("a state space is missing".into()),

            ("isspacep", _) => pure(move |a, _, _| u64::from(Space::containing(a) == space)),
            _ => {
                self.one_of(&["u64"])?;
                let change = if self.has("to") { window.wrapping_neg() } else { window };
                pure(move |a, _, _| a.wrapping_add(change))
            }
        };
        self.simple(&[Type::B64], compute)
    }

    pub(super) fn load_or_store(&mut self) -> Result<()> {
        let (space, element) = (self.space(), self.ty()?);
        let length = self.any_of(&["v2", "v4"]).map_or(1, |word| if word == "v2" { 2 } else { 4 });
        if element == Type::PREDICATE || element.bytes() * length > 16 {
            return Err("there is no access of this size".into());
        }
        let strong = self.any_of(&["volatile", "relaxed", "acquire", "release"]).is_some();
        // There are no caches, and all accesses happen in order.
        for hints in [&SCOPES[..], &PREFETCHES, &EVICTIONS, &["weak", "nc"]] {
            self.any_of(hints);
        }
        self.any_of(&["ca", "cg", "cs", "lu", "cv", "wb", "wt"]);
        let op = if self.name == "st" {
            let address = self.address(space)?;
            Memory::Store { address, element, from: self.sources(length, element)?, strong }
        } else {
            let to = self.results(length)?;
            Memory::Load { address: self.address(space)?, element, to, strong }
        };
        self.ops.push(Op::Memory(op));
        Ok(())
    }

    pub(super) fn atomic(&mut self) -> Result<()> {
        let (space, ty) = (self.space(), self.ty()?);
        self.any_of(&SCOPES);
        self.any_of(&["relaxed", "acquire", "release", "acq_rel"]);
        let operations = ["add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"];
        let operation = self.one_of(&operations)?;
        if ty.bits == 16 && ty.format().is_some() {
            self.one_of(&["noftz"])?;
        }
        let flushes = ty.format() == Some(Format::F32) && space != Space::Shared;
        let update = update(operation, ty, flushes)?;
        let to = if self.name == "atom" { self.result()? } else { SINK };
        let address = self.address(space)?;
        let from = [self.source(ty)?, if operation == "cas" { self.source(ty)? } else { SINK }];
        self.ops.push(Op::Memory(Memory::Atomic { address, bytes: ty.bytes(), to, from, update }));
        Ok(())
    }

    pub(super) fn copy(&mut self) -> Result<()> {
        self.one_of(&["async"])?;
        let op = match self.one_of(&["ca", "cg", "commit_group", "wait_group", "wait_all"])? {
            "commit_group" => Memory::CommitCopies,
            "wait_group" => Memory::WaitForCopies { pending: self.immediate()? },
            "wait_all" => {
                self.ops.push(Op::Memory(Memory::CommitCopies));
                Memory::WaitForCopies { pending: 0 }
            }
            cache => self.start_copy(if cache == "cg" { &[16] } else { &[4, 8, 16] })?,
        };
        self.ops.push(Op::Memory(op));
        Ok(())
    }

    fn start_copy(&mut self, sizes: &[u64]) -> Result<Memory> {
        if (self.space(), self.space()) != (Space::Shared, Space::Global) {
            return Err("`cp.async` copies to `.shared` from `.global`".into());
        }
        self.any_of(&PREFETCHES);
        let (to, from) = (self.address(Space::Shared)?, self.address(Space::Global)?);
        let bytes = self.immediate()?;
        if !sizes.contains(&bytes) {
            return Err(format!("this `cp.async` cannot copy {bytes} bytes"));
        }
        let present = match self.operands.pop_front() {
            None => self.constant(bytes),
            Some(operand) => match self.read(operand.clone(), Type::B32) {
                Ok(size) => size,
                Err(_) => {
                    let ignores = self.read(operand, Type::PREDICATE)?;
                    self.temporary(&[ignores], pure(move |a, _, _| (!a & 1) * bytes))
                }
            },
        };
        Ok(Memory::Copy { to, from, bytes: bytes as usize, present })
    }

    pub(super) fn stack(&mut self) -> Result<()> {
        let ty = self.type_among(&["u64"])?;
        let op = match self.name {
            "stacksave" => Memory::SaveStack(self.result()?),
            "stackrestore" => Memory::RestoreStack(self.source(ty)?),
            _ => {
                let (to, bytes) = (self.result()?, self.source(ty)?);
                let align = if self.operands.is_empty() { 8 } else { self.immediate()? };
                Memory::Allocate { to, bytes, align: alignment(align.max(8))? }
            }
        };
        self.ops.push(Op::Memory(op));
        Ok(())
    }

    /// All accesses happen in order and time does not pass, so these have nothing to do.
    pub(super) fn fence(&mut self) -> Result<()> {
        match self.name {
            "membar" => _ = self.one_of(&["cta", "gl", "sys"])?,
            "fence" => {
                self.any_of(&["sc", "acq_rel", "acquire", "release"]);
                self.one_of(&SCOPES)?;
            }
            _ => {
                let ty = self.type_among(&["u32"])?;
                self.source(ty)?;
            }
        }
        Ok(())
    }
}
