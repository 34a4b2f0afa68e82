//! Decodes the body of one function.
//!
//! One table holds every value by its number, the module's first. Those are brought into the
//! function when it first uses them and forgotten one by one afterwards, so a function never costs
//! time in proportion to its module. Uses of values that come later are settled at the end.

mod debug;
mod instruction;
mod weights;

use bisel_ir::debug::Location;
use bisel_ir::{Block, Type, Value};

use super::stream::{self, Buffer, Entry, Extent, Operands};
use super::{ATTACHMENTS_BLOCK, Bitcode, CONSTANTS_BLOCK, METADATA_BLOCK, constants};
use crate::constants::{Constant, Form};
use crate::error::{Res, fail};
use crate::lower::{Job, Label, Lower, Outcome, Phi, Scratch, Val};
use crate::types::TypeId;

const DECLARE_BLOCKS: u64 = 1;

/// Whether a record ended its block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Continues,
    Ends,
}

/// A value by its number, with the type that the record gives if it is not defined yet.
#[derive(Clone, Copy)]
struct Reference {
    id: u32,
    ty: TypeId,
}

/// What one decoder reuses from function to function.
#[derive(Debug, Default)]
pub struct BodyReader {
    buffer: Buffer,
    lists: Lists,
}

#[derive(Debug, Default)]
struct Lists {
    /// A constant that has not been brought in has no value.
    values: Vec<Val>,
    imported: Vec<u32>,
    placeholders: Vec<(u32, Val)>,
    late_incoming: Vec<(u32, Phi, Block)>,
    operands: Vec<Val>,
    labels: Vec<Label>,
    /// For hints: each terminator, after its number among the instructions.
    terminators: Vec<(u64, Value)>,
}

struct Body<'a> {
    lower: Lower<'a>,
    bitcode: &'a Bitcode<'a>,
    lists: &'a mut Lists,
    /// The tag of an operand bundle that the next call has.
    bundle: Option<u64>,
    current: Label,
    block_count: u32,
    /// The first value of the latest instruction, and the latest location.
    latest: Value,
    location: Location,
    /// How many instructions have been read, and the function's own metadata.
    count: u64,
    metadata: Option<Extent<'a>>,
}

impl BodyReader {
    pub fn decode(&mut self, bitcode: &Bitcode, job: Job) -> Res<Outcome> {
        let lists = &mut self.lists;
        lists.values.resize(job.tables.constants.items.len(), Val::VOID);
        lists.imported.drain(..).for_each(|id| lists.values[id as usize] = Val::VOID);
        lists.placeholders.clear();
        lists.late_incoming.clear();
        lists.terminators.clear();
        let block = bitcode.bodies[job.definition.body].open(&bitcode.info);
        let lower = Lower::new(job, &mut lists.values)?;
        let mut body = Body {
            lower,
            bitcode,
            lists,
            bundle: None,
            current: 0,
            block_count: 0,
            latest: Value(0),
            location: Location::default(),
            count: 0,
            metadata: None,
        };
        body.run(block, &mut self.buffer)?;
        body.finish()
    }
}

impl<'a> Body<'a> {
    fn run(&mut self, mut block: stream::Block<'a>, buffer: &mut Buffer) -> Res<()> {
        loop {
            let (code, operands) = match block.next(buffer)? {
                Entry::Record(code, operands) => (code, Operands(operands)),
                Entry::Block(extent) => {
                    self.nested_block(extent, buffer)?;
                    continue;
                }
                Entry::End => fail!("a block has no terminator"),
            };
            if debug::is_annotation(code) {
                self.annotation(code, operands)?;
                continue;
            }
            self.latest = self.lower.next_value();
            if code == DECLARE_BLOCKS {
                self.declare_blocks(operands, block.bits_left())?;
                continue;
            }
            self.count += 1;
            if self.instruction(code, operands)? == Flow::Ends {
                if self.lower.scratch.reads_hints {
                    self.lists.terminators.push((self.count - 1, self.lower.latest_value()));
                }
                self.current += 1;
                if self.current == self.block_count {
                    break;
                }
                self.lower.start_block(self.current)?;
            }
        }
        loop {
            match block.next(buffer)? {
                Entry::End => return Ok(()),
                Entry::Block(extent) if extent.id == ATTACHMENTS_BLOCK => {
                    if self.lower.has_debug_info() {
                        self.attachments(extent.open(&self.bitcode.info), buffer)?;
                    }
                    if self.lower.scratch.reads_hints {
                        self.weigh_branches(extent, buffer)?;
                    }
                }
                Entry::Block(_) => {}
                Entry::Record(code, operands) if debug::is_annotation(code) => {
                    self.annotation(code, Operands(operands))?
                }
                Entry::Record(..) => fail!("an instruction follows the last block"),
            }
        }
    }

    fn declare_blocks(&mut self, mut operands: Operands, bits_left: u64) -> Res<()> {
        let count = operands.next()?;
        if self.block_count != 0 || count == 0 || count > (bits_left / 2).min(i32::MAX as u64) {
            fail!("the function cannot have {count} blocks");
        }
        self.block_count = count as u32;
        self.lower.declare_labels(count as usize);
        Ok(())
    }

    #[inline(never)]
    fn nested_block(&mut self, extent: Extent<'a>, buffer: &mut Buffer) -> Res<()> {
        if extent.id == METADATA_BLOCK {
            self.metadata = Some(extent);
        }
        if extent.id == METADATA_BLOCK && self.lower.tables.has_metadata {
            return self.metadata(extent.open(&self.bitcode.info), buffer);
        } else if extent.id != CONSTANTS_BLOCK {
            return Ok(());
        }
        let Scratch { types, constants: pool, .. } = &mut *self.lower.scratch;
        let first = self.lists.values.len() - pool.first as usize;
        pool.items.resize(first, Constant::GAP);
        constants::read(extent.open(&self.bitcode.info), buffer, &self.bitcode.types, types, pool)?;
        // Small integers are so sure to be used that it is cheaper not to wait for it.
        for index in first..pool.items.len() {
            let Constant { ty, form } = self.lower.scratch.constants.items[index];
            let value = match (self.lower.types()[ty].ir, form) {
                (ir @ (Type::I8 | Type::I32 | Type::I64), Form::Bits(bits)) => {
                    self.lower.number(ir, bits)
                }
                (ir @ (Type::I8 | Type::I32 | Type::I64), Form::Zero) => self.lower.number(ir, 0),
                _ => Value::NONE,
            };
            self.lists.values.push(Val { ty, value });
        }
        Ok(())
    }

    fn finish(mut self) -> Res<Outcome> {
        for index in 0..self.lists.placeholders.len() {
            let (id, placeholder) = self.lists.placeholders[index];
            let value = self.defined_by_now(id)?;
            self.lower.resolve(placeholder, value)?;
        }
        for index in 0..self.lists.late_incoming.len() {
            let (id, phi, from) = self.lists.late_incoming[index];
            let value = self.defined_by_now(id)?;
            self.lower.incoming(phi, from, value)?;
        }
        for label in self.lower.tables.labels(self.lower.definition.global) {
            self.lower.bind_label(label.symbol, label.block)?;
        }
        self.lower.finish()
    }

    /// A value for a place where no instruction can be appended.
    fn defined_by_now(&mut self, id: u32) -> Res<Val> {
        match self.lists.values.get(id as usize) {
            None => fail!("value {id} is used but never defined"),
            Some(known) if known.value != Value::NONE => Ok(*known),
            Some(_) => self.import(id)?.map_or_else(|| self.lower.hoist(id), Ok),
        }
    }

    fn import(&mut self, id: u32) -> Res<Option<Val>> {
        let value = self.lower.pure_constant(id)?;
        if let Some(value) = value {
            self.lists.values[id as usize] = value;
            if id < self.lower.scratch.constants.first {
                self.lists.imported.push(id);
            }
        }
        Ok(value)
    }

    /// Gives the result of an instruction the next number.
    #[inline(always)]
    fn define(&mut self, result: Val) -> Flow {
        self.lists.values.push(result);
        Flow::Continues
    }

    #[inline(always)]
    fn ty(&self, operands: &mut Operands) -> Res<TypeId> {
        self.bitcode.types.get(operands.next()?)
    }

    /// A value's number is given as its distance before the next.
    #[inline(always)]
    fn relative(&self, distance: u64) -> u32 {
        (self.lists.values.len() as u32).wrapping_sub(distance as u32)
    }

    #[inline(always)]
    fn reference(&self, operands: &mut Operands) -> Res<Reference> {
        let id = self.relative(operands.next()?);
        let is_known = (id as usize) < self.lists.values.len();
        Ok(Reference { id, ty: if is_known { TypeId::VOID } else { self.ty(operands)? } })
    }

    #[inline(always)]
    fn fetch(&mut self, reference: Reference) -> Res<Val> {
        match self.lists.values.get(reference.id as usize) {
            Some(known) if known.value != Value::NONE => Ok(*known),
            _ => self.fetch_new(reference),
        }
    }

    #[inline(never)]
    fn fetch_new(&mut self, Reference { id, ty }: Reference) -> Res<Val> {
        if (id as usize) < self.lists.values.len() {
            return self.import(id)?.map_or_else(|| self.lower.constant(id), Ok);
        }
        let placeholder = self.lower.placeholder(ty)?;
        self.lists.placeholders.push((id, placeholder));
        Ok(placeholder)
    }

    /// An operand that is followed by its type if it is defined later.
    #[inline(always)]
    fn operand(&mut self, operands: &mut Operands) -> Res<Val> {
        let reference = self.reference(operands)?;
        self.fetch(reference)
    }

    /// An operand whose type the instruction implies.
    #[inline(always)]
    fn operand_of(&mut self, operands: &mut Operands, ty: TypeId) -> Res<Val> {
        self.fetch(Reference { id: self.relative(operands.next()?), ty })
    }
}
