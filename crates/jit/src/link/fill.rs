//! Writes a plan into zeroed memory.

use rustc_hash::FxHashMap;

use super::{Bases, Patch, Plan, damaged};
use crate::Error;
use crate::arch::{Origin, Subject};
use crate::memory::POOLS;

const PAGE: usize = !0xfff;

impl Plan<'_> {
    pub fn fill(&self, bases: &Bases, pools: [&mut [u8]; POOLS]) -> Result<(), Error> {
        for &(start, bytes) in &self.contents {
            let (pool, range) = self.range(start, bytes.len());
            pools[pool][range].copy_from_slice(bytes);
        }
        let value_of = |patch: &Patch| {
            let (from, to) = (bases.address(patch.at), bases.address(patch.to));
            match patch.rule.origin {
                Origin::Zero => to,
                Origin::Place => to.wrapping_sub(from),
                Origin::Page => (to & PAGE).wrapping_sub(from & PAGE),
            }
        };
        let mut partners = None;
        for patch in &self.patches {
            let value = if patch.rule.subject == Subject::Partner {
                let relative = self.patches.iter().filter(|it| it.rule.origin == Origin::Place);
                let partners = partners.get_or_insert_with(|| {
                    relative.map(|it| (it.at, value_of(it))).collect::<FxHashMap<_, _>>()
                });
                *partners.get(&patch.to).ok_or_else(|| damaged("a relocation lacks its partner"))?
            } else {
                value_of(patch)
            };
            let (pool, range) = self.range(patch.at, patch.room);
            (patch.rule.write)(&mut pools[pool][range], value as i64).ok_or_else(|| {
                let name = match patch.name {
                    b"" => "an address".into(),
                    name => format!("`{}`", name.escape_ascii()),
                };
                Error(format!("{name} is out of the code's reach; was it compiled with -fPIC?"))
            })?;
        }
        Ok(())
    }
}
