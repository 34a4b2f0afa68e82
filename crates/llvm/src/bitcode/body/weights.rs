//! Gives branches the weights that the function's attachments name.

use super::Body;
use crate::bitcode::constants::id;
use crate::bitcode::metadata::Summary;
use crate::bitcode::stream::{Buffer, Extent};
use crate::error::Res;

/// The kind of attachment that is `!prof`.
const PROFILE: u64 = 2;

impl<'a> Body<'a> {
    pub(super) fn weigh_branches(
        &mut self,
        attachments: Extent<'a>,
        buffer: &mut Buffer,
    ) -> Res<()> {
        let (bitcode, pool) = (self.bitcode, &self.lower.tables.constants);
        if !bitcode.profile.may_weigh(self.metadata) {
            return Ok(());
        }
        let (terminators, mut weighed) = (&self.lists.terminators, Vec::new());
        attachments.open(&bitcode.info).for_each(buffer, |_, operands| {
            if let [number, pairs @ ..] = operands
                && let (pairs, []) = pairs.as_chunks()
                && let Some(&[_, node]) = pairs.iter().find(|pair| pair[0] == PROFILE)
                && let Ok(index) = terminators.binary_search_by_key(number, |entry| entry.0)
            {
                weighed.push((terminators[index].1, id(node)));
            }
            Ok(())
        })?;
        if weighed.is_empty() {
            return Ok(());
        }
        let mut own = Summary::default();
        if let Some(extent) = self.metadata {
            own.read(extent.open(&bitcode.info), buffer, pool)?;
        }
        let outer = bitcode.profile.summary(&bitcode.info, buffer, pool);
        for (terminator, node) in weighed {
            if let Some(weights) = outer.weights(&own, node) {
                self.lower.weigh(terminator, weights);
            }
        }
        Ok(())
    }
}
