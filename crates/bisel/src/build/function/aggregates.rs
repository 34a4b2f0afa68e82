//! Moves C's aggregates between memory, where the user sees them, and the parameters that the target
//! has classified them into.

use bisel_ir::{self as ir, Op};
use bisel_target::c::Passing;

use super::Draft;
use super::calls::check_count;
use super::memory::UNALIGNED;
use crate::build::signatures::{Argument, SignatureData};
use crate::{Error, Value};

impl Draft {
    pub(super) fn receive_params(&mut self, signature: &SignatureData) {
        self.params.clear();
        if !signature.has_aggregate() {
            self.result_address = None;
            return self.params.extend((0..signature.lowered().params.len() as u32).map(ir::Value));
        }
        let is_hidden =
            matches!(signature.result, Some(Argument { passing: Passing::Memory(_), .. }));
        self.result_address = is_hidden.then_some(ir::Value(0));
        let mut next = ir::Value(is_hidden.into());
        for param in &signature.params {
            let (value, count) = match &param.passing {
                Passing::Pieces(pieces) => (self.slot_for(param), pieces.len()),
                _ => (next, 1),
            };
            self.store_pieces(param, next, value);
            self.params.push(value);
            next = next.plus(count);
        }
    }

    /// Appends a call's arguments to `values`. Gives the memory for its result, if that is an aggregate.
    pub(super) fn pass_arguments(
        &mut self,
        signature: &SignatureData,
        args: &[Value],
    ) -> Result<Option<ir::Value>, Error> {
        check_count(signature.params.len(), args.len(), "parameter")?;
        let result =
            signature.result.as_ref().filter(|it| !matches!(it.passing, Passing::Scalar(_)));
        let address = result.map(|result| self.slot_for(result));
        if let Some(Argument { passing: Passing::Memory(_), .. }) = result {
            self.values.extend(address);
        }
        for (index, (param, &arg)) in signature.params.iter().zip(args).enumerate() {
            self.pass(param, arg)
                .map_err(|error| error.within(format_args!("parameter {index}")))?;
        }
        Ok(address)
    }

    /// Appends what the IR returns to `values`.
    pub(super) fn pass_result(&mut self, result: &Argument, values: &[Value]) -> Result<(), Error> {
        check_count(1, values.len(), "result")?;
        let Some(to) = self.result_address else { return self.pass(result, values[0]) };
        let from = self.address(values[0], 0)?;
        self.copy(result, to, from);
        Ok(())
    }

    fn pass(&mut self, argument: &Argument, value: Value) -> Result<(), Error> {
        let ty = if let Passing::Scalar(param) = argument.passing {
            param.ty
        } else {
            self.function.pointer
        };
        let value = self.operand_of(value, ty)?;
        match &argument.passing {
            Passing::Scalar(_) | Passing::Memory(_) => self.values.push(value),
            Passing::Reference => {
                let copy = self.slot_for(argument);
                self.copy(argument, copy, value);
                self.values.push(copy);
            }
            Passing::Pieces(pieces) => {
                for &(offset, piece) in pieces {
                    // The bytes after the original may not be there.
                    let left = argument.size as u32 - offset;
                    let present =
                        if left < piece.ty.bytes() { ir::Type::int(8 * left) } else { piece.ty };
                    let mut ir = self.ir();
                    let address = ir.offset(value, offset.into());
                    let loaded = ir.load(present, address, UNALIGNED);
                    let whole = ir.convert(Op::ZExt, piece.ty, present, loaded);
                    self.values.push(whole);
                }
            }
        }
        Ok(())
    }

    /// If the argument comes in pieces, stores the values from `first` on in a slot that is made for it.
    pub(super) fn store_pieces(&mut self, argument: &Argument, first: ir::Value, slot: ir::Value) {
        let Passing::Pieces(pieces) = &argument.passing else { return };
        let mut ir = self.ir();
        for (index, &(offset, piece)) in pieces.iter().enumerate() {
            let address = ir.offset(slot, offset.into());
            ir.store(piece.ty, first.plus(index), address, UNALIGNED);
        }
    }

    /// It has room for whole words.
    fn slot_for(&mut self, argument: &Argument) -> ir::Value {
        self.ir().stack_slot(argument.size.next_multiple_of(8), argument.align_log2.max(3))
    }

    fn copy(&mut self, argument: &Argument, to: ir::Value, from: ir::Value) {
        let mut ir = self.ir();
        let size = ir.int(ir.pointer(), argument.size as i64);
        ir.ternary(Op::MemMove, ir::Type::I8, to, from, size);
    }
}
