//! Brings constants into a function.
//!
//! Numbers and addresses become constants of the IR, which may be used anywhere. The address of a
//! thread-local, and an expression that no single address expresses, become instructions in the
//! current block.

use bisel_ir::{Op, Type, Value};

use super::{Lower, Val};
use crate::constants::{ConstId, Constant, Form};
use crate::error::{Res, fail, unsupported};
use crate::fold::{Lane, Place, Sum, pack};
use crate::globals::Target;
use crate::types::{Run, TypeId};

impl Lower<'_> {
    /// An integer, float or pointer of up to 64 bits, which `ir` must be the type of.
    #[inline]
    pub fn number(&mut self, ir: Type, bits: i64) -> Value {
        if ir.is_int() {
            self.builder.int(ir, bits)
        } else {
            self.builder.constant(ir, &bits.to_le_bytes())
        }
    }

    /// The constant, for use in the current block.
    pub fn constant(&mut self, id: ConstId) -> Res<Val> {
        self.nested_constant(id, 0)
    }

    /// The constant, for use anywhere, unless it needs instructions.
    #[inline]
    pub fn pure_constant(&mut self, id: ConstId) -> Res<Option<Val>> {
        self.import(id, 0, false)
    }

    /// A constant that needs instructions, for use in a phi.
    pub fn hoist(&mut self, id: ConstId) -> Res<Val> {
        let placeholder = self.placeholder(self.folder().get(id, 0)?.ty)?;
        self.scratch.hoisted.push((placeholder, id));
        Ok(placeholder)
    }

    fn nested_constant(&mut self, id: ConstId, depth: u32) -> Res<Val> {
        match self.import(id, depth, true)? {
            Some(value) => Ok(value),
            None => unsupported("this kind of constant expression"),
        }
    }

    /// `emit` says whether instructions may be appended.
    #[inline]
    fn import(&mut self, id: ConstId, depth: u32, emit: bool) -> Res<Option<Val>> {
        let Constant { ty, form } = self.folder().get(id, depth)?;
        let ir = self.ir(ty);
        let value = match form {
            Form::Bits(bits) if matches!(ir, Type::I1 | Type::I8 | Type::I32 | Type::I64) => {
                Some(self.builder.int(ir, bits))
            }
            Form::Global(index) => self.address(Place::Global(index), 0, emit)?,
            _ => return self.import_composite(id, depth, emit),
        };
        Ok(value.map(|value| Val { ty, value }))
    }

    fn import_composite(&mut self, id: ConstId, depth: u32, emit: bool) -> Res<Option<Val>> {
        let Constant { ty, form } = self.folder().get(id, depth)?;
        let ir = self.ir(ty);
        let size = self.types().size(ty)?;
        if !matches!(form, Form::Undef) {
            self.budget.spend(size / 16)?;
        }
        let value = match form {
            Form::Undef => return self.fill(ty, |builder, ty| builder.undef(ty)).map(Some),
            Form::Zero => return self.fill(ty, |builder, ty| builder.zero(ty)).map(Some),
            _ if ir == Type::VOID => return self.import_aggregate(id, depth, emit),
            _ if ir.is_vector() => match self.folder().lanes(id, depth)? {
                Some(lanes) => self.import_vector(ir, &lanes, depth, emit)?,
                None => return self.import_expression(id, depth, emit),
            },
            Form::Bits(bits) => Some(self.number(ir, bits)),
            Form::Bytes(_) => {
                let bytes = self.folder().bytes(id)?.0.to_vec();
                Some(self.builder.constant(ir, &bytes))
            }
            _ => match self.folder().sum(id, depth)? {
                Some(Sum { plus: None, minus: None, number }) => Some(self.number(ir, number)),
                Some(Sum { plus: Some(place), minus: None, number })
                    if ir == self.builder.pointer() && !self.is_integer_on_gpu(ty) =>
                {
                    self.address(place, number, emit)?
                }
                _ => return self.import_expression(id, depth, emit),
            },
        };
        Ok(value.map(|value| Val { ty, value }))
    }

    #[inline]
    fn address(&mut self, place: Place, offset: i64, emit: bool) -> Res<Option<Value>> {
        let pointer = self.builder.pointer();
        let base = match place {
            Place::Global(index) => match self.tables.globals[index as usize].target {
                Target::Symbol(symbol) => {
                    return Ok(Some(self.builder.symbol_addr(symbol, offset)));
                }
                Target::ThreadLocal(_) if !emit => return Ok(None),
                Target::ThreadLocal(it) => self.builder.push(Op::TlsAddress, pointer, [it.0, 0, 0]),
                // Only annotations name these, and they are dropped too.
                Target::Dropped => return Ok(Some(self.builder.undef(pointer))),
                Target::Intrinsic(..) => fail!("an intrinsic has no address"),
            },
            Place::Block { function, .. } if function != self.definition.global => {
                return unsupported("`blockaddress` in the code of another function");
            }
            Place::Block { .. } if offset != 0 && !emit => return Ok(None),
            Place::Block { block, .. } => {
                let block = self.target(block)?;
                self.builder.block_addr(block)
            }
        };
        Ok(Some(self.builder.offset(base, offset)))
    }

    fn import_aggregate(&mut self, id: ConstId, depth: u32, emit: bool) -> Res<Option<Val>> {
        let Constant { ty, form } = self.folder().get(id, depth)?;
        self.scratch.types.leaves(ty, &mut self.scratch.shape)?;
        let mut leaves = Vec::new();
        if let Form::Bytes(_) = form {
            let (bytes, element) = self.folder().bytes(id)?;
            for chunk in bytes.to_owned().chunks(element.bytes() as usize) {
                leaves.push(self.builder.constant(element, chunk));
            }
        } else {
            for member in self.folder().members(id)?.to_owned() {
                let Some(member) = self.import(member, depth + 1, emit)? else { return Ok(None) };
                leaves.extend((0..self.leaf_count(member)?).map(|index| self.leaf(member, index)));
            }
        }
        self.build(ty, |_, index, _| leaves[index]).map(Some)
    }

    fn import_vector(
        &mut self,
        ty: Type,
        lanes: &[Lane],
        depth: u32,
        emit: bool,
    ) -> Res<Option<Value>> {
        if lanes.iter().all(|lane| matches!(lane, Lane::Undef)) {
            return Ok(Some(self.builder.undef(ty)));
        }
        let mut vector = self.builder.constant(ty, &pack(lanes, ty));
        for (index, lane) in lanes.iter().enumerate() {
            let Lane::Late(lane) = *lane else { continue };
            if !emit {
                return Ok(None);
            }
            let lane = self.nested_constant(lane, depth + 1)?.value;
            let index = self.builder.int(self.builder.pointer(), index as i64);
            vector = self.builder.ternary(Op::InsertLane, ty, vector, lane, index);
        }
        Ok(Some(vector))
    }

    fn import_expression(&mut self, id: ConstId, depth: u32, emit: bool) -> Res<Option<Val>> {
        if !emit {
            return Ok(None);
        }
        let Constant { ty, form } = self.folder().get(id, depth)?;
        let value = match form {
            Form::Cast(cast, operand) => {
                let operand = self.nested_constant(operand, depth + 1)?;
                self.cast(cast, operand, ty)?
            }
            Form::Binary(op, a, b) => {
                let a = self.nested_constant(a, depth + 1)?;
                let b = self.nested_constant(b, depth + 1)?;
                self.binary(op, a, b)?
            }
            Form::Gep(source, operands) => self.import_gep(source, id, operands, depth)?,
            _ => fail!("a constant does not fit its type `{}`", self.types().show(ty)),
        };
        self.expect(value, ty)?;
        Ok(Some(value))
    }

    fn import_gep(&mut self, source: TypeId, id: ConstId, operands: Run, depth: u32) -> Res<Val> {
        let operands = operands.of(&self.folder().pool(id).operands).to_owned();
        let operands = operands.into_iter().map(|id| self.nested_constant(id, depth + 1));
        let operands = operands.collect::<Res<Vec<_>>>()?;
        self.gep(source, &operands, super::Steps { are_in_bounds: false, are_unsigned: false })
    }
}
