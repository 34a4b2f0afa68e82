//! Instructions that the lanes of a warp execute together.

use super::memory::update;
use super::{Decoder, pure};
use crate::Result;
use crate::parse::SINK;
use crate::program::{Collective, Multiply, Op, Shuffle, Space, Vote};
use crate::types::Type;

impl Decoder<'_, '_, '_> {
    pub(super) fn active_mask(&mut self) -> Result<()> {
        self.one_of(&["b32"])?;
        let to = self.result()?;
        self.ops.push(Op::ActiveMask(to));
        Ok(())
    }

    pub(super) fn exchange(&mut self) -> Result<()> {
        self.one_of(&["sync"])?;
        let (to, second) = self.two_results()?;
        let what = match self.name {
            "shfl" => {
                self.one_of(&["b32"])?;
                let mode = match self.one_of(&["up", "down", "bfly", "idx"])? {
                    "up" => Shuffle::Up,
                    "down" => Shuffle::Down,
                    "bfly" => Shuffle::Butterfly,
                    _ => Shuffle::Index,
                };
                let mut word = || self.source(Type::B32);
                let (value, lane, limits) = (word()?, word()?, word()?);
                Collective::Shuffle { mode, to, in_range: second, value, lane, limits }
            }
            "vote" => {
                let (mode, ty) = match self.one_of(&["all", "any", "uni", "ballot"])? {
                    "all" => (Vote::All, "pred"),
                    "any" => (Vote::Any, "pred"),
                    "uni" => (Vote::Uniform, "pred"),
                    _ => (Vote::Ballot, "b32"),
                };
                self.one_of(&[ty])?;
                Collective::Vote { mode, to, predicate: self.source(Type::PREDICATE)? }
            }
            "match" => {
                let all = self.one_of(&["any", "all"])? == "all";
                let ty = self.type_among(&["b32", "b64"])?;
                let to = if to == SINK { self.out.slot() } else { to };
                Collective::Match { to, value: self.source(ty)?, mask: ty.mask(), all }
            }
            _ => {
                let operation = self.one_of(&["add", "min", "max", "and", "or", "xor"])?;
                let ty = self.type_among(&["u32", "s32", "b32"])?;
                Collective::Reduce {
                    to,
                    value: self.source(ty)?,
                    combine: update(operation, ty, false)?,
                }
            }
        };
        let matched = if let Collective::Match { to, .. } = what { Some(to) } else { None };
        let members = self.source(Type::B32)?;
        self.ops.push(Op::Collective { members, what });
        if let Some(matched) = matched {
            self.emit(second, &[matched], pure(|a, _, _| u64::from(a != 0)));
        }
        Ok(())
    }

    fn whole_warp(&mut self, what: Collective) -> Result<()> {
        self.one_of(&["sync"])?;
        self.one_of(&["aligned"])?;
        let members = self.constant(u32::MAX.into());
        self.ops.push(Op::Collective { members, what });
        Ok(())
    }

    pub(super) fn load_matrices(&mut self) -> Result<()> {
        self.one_of(&["m8n8"])?;
        self.one_of(&["b16"])?;
        let count = usize::from(self.one_of(&["x1", "x2", "x4"])?.as_bytes()[1] - b'0');
        let (space, transposed) = (self.space(), self.has("trans"));
        let (to, address) = (self.results(count)?, self.address(space)?);
        if !matches!(address.space, Space::Shared | Space::Generic) {
            return Err("`ldmatrix` reads only shared memory".into());
        }
        self.whole_warp(Collective::LoadMatrices { address, to, transposed })
    }

    pub(super) fn multiply_matrices(&mut self) -> Result<()> {
        if self.any_of(&["row", "col"]) != Some("row")
            || self.any_of(&["row", "col"]) != Some("col")
        {
            return Err("`mma` is supported only with .row.col".into());
        }
        let shape = self.one_of(&["m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32"])?;
        let saturates = self.modifiers.contains(&"s32") && self.has("satfinite");
        // The shapes in which `b` has one register, and two; `a` has twice as many.
        let shapes = match self.modifiers[self.modifiers.len().saturating_sub(4)..] {
            ["f32", "tf32", "tf32", "f32"] => &["m16n8k4", "m16n8k8"][..],
            ["f32", "f16", "f16", "f32"]
            | ["f32", "bf16", "bf16", "f32"]
            | ["f16", "f16", "f16", "f16"] => &["m16n8k8", "m16n8k16"],
            ["s32", "s8" | "u8", "s8" | "u8", "s32"] => &["m16n8k16", "m16n8k32"],
            _ => &[],
        };
        let unsupported = || format!("`mma.{shape}` is not supported on these types");
        let registers =
            1 + shapes.iter().position(|&known| known == shape).ok_or_else(unsupported)?;
        let mut next = || {
            self.find(|word| Type::named(if word == "tf32" { "f32" } else { word }))
                .ok_or_else(unsupported)
        };
        let types = [next()?, next()?, next()?, next()?];
        let (sums, sum) = if types[0].bits == 16 { (2, Type::B32) } else { (4, types[0]) };
        let fragments = [
            self.results(sums)?,
            self.sources(2 * registers, Type::B32)?,
            self.sources(registers, Type::B32)?,
            self.sources(sums, sum)?,
        ];
        self.whole_warp(Collective::Multiply(Multiply { types, fragments, saturates }))
    }
}
