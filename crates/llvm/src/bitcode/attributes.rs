//! The attribute tables: groups, each for one position, and lists that are made of groups.

use rustc_hash::FxHashMap;

use super::stream::{Block, Buffer, Operands, string};
use super::types::TypeMap;
use crate::attributes::{AttributeList, Attributes, Keyword};
use crate::error::{Res, error, fail};
use crate::types::TypeId;

const LIST: u64 = 2;
const GROUP: u64 = 3;
const FUNCTION_POSITION: u32 = u32::MAX;

/// By id: the position and its attributes.
#[derive(Debug, Default)]
pub struct Groups(FxHashMap<u64, (u32, Attributes)>);

impl Groups {
    pub fn read(
        &mut self,
        block: Block,
        buffer: &mut Buffer,
        types: &TypeMap,
        strings: &mut Vec<String>,
    ) -> Res<()> {
        block.for_each(buffer, |code, operands| {
            if code == GROUP {
                let mut operands = Operands(operands);
                let [id, position] = operands.array()?;
                self.0.insert(id, (position as u32, group(operands, types, strings)?));
            }
            Ok(())
        })
    }

    pub fn read_lists(
        &self,
        block: Block,
        buffer: &mut Buffer,
        lists: &mut Vec<AttributeList>,
    ) -> Res<()> {
        block.for_each(buffer, |code, ids| {
            if code != LIST {
                fail!("an attribute list has the unknown code {code}");
            }
            let find =
                |id| self.0.get(id).ok_or_else(|| error!("attribute group {id} is not defined"));
            let mut groups = ids.iter().map(find).collect::<Res<Vec<_>>>()?;
            groups.sort_by_key(|group| group.0);
            let mut list = AttributeList::default();
            for same in groups.chunk_by(|a, b| a.0 == b.0) {
                let merged = same.iter().fold(Attributes::default(), |all, one| all.or(one.1));
                match same[0].0 {
                    FUNCTION_POSITION => list.function = merged,
                    position => list.push(position, merged),
                }
            }
            lists.push(list);
            Ok(())
        })
    }
}

fn group(mut operands: Operands, types: &TypeMap, strings: &mut Vec<String>) -> Res<Attributes> {
    let mut attributes = Attributes::default();
    while let Some(kind) = operands.0.split_off_first() {
        if let 3 | 4 = kind {
            let key = terminated(&mut operands)?;
            let value = if *kind == 4 { terminated(&mut operands)? } else { Vec::new() };
            attributes.add_string(&key, &value, Some(strings));
            continue;
        }
        let keyword = Keyword::from_code(operands.next()?);
        let (mut number, mut ty) = (0, TypeId::VOID);
        match kind {
            0 | 5 => {}
            1 => number = operands.next()?,
            6 if matches!(keyword, Keyword::ByVal | Keyword::ElementType) => {
                ty = types.get(operands.next()?)?
            }
            6 => _ = operands.next()?,
            7 | 8 => {
                let count = if *kind == 8 { operands.next()? } else { 1 };
                let width = operands.next()?;
                (0..count).try_for_each(|_| operands.skip_range(width))?;
            }
            _ => fail!("an attribute is of the unknown kind {kind}"),
        }
        attributes.add(keyword, number, ty)?;
    }
    Ok(attributes)
}

/// A string that a zero ends.
fn terminated(operands: &mut Operands) -> Res<Vec<u8>> {
    let len = operands.0.iter().take_while(|&&character| character != 0).count();
    let text = string(operands.take(len as u64)?);
    operands.next().map(|_| text)
}
