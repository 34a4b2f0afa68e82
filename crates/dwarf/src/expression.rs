//! Location expressions: from where a value is, and what the IR says to do with it, to the variable.

use std::ops::Range;

use bisel_emit::debug::{FrameBase, Meaning, Storage};
use bisel_emit::{Class, Platform, Reg};
use bisel_ir::debug::{self, Binding, Relation};
use bisel_ir::{Module, Symbol};
use gimli::constants::*;
use smallvec::SmallVec;

use crate::writer::Writer;

/// What is known of some bits of a variable.
#[derive(Clone, Debug)]
pub struct Piece<'a> {
    pub bits: Range<u32>,
    /// `None` if the operations need no input.
    pub storage: Option<Storage>,
    pub relation: Relation,
    /// How many bits of the value count.
    pub width: u32,
    pub operations: &'a [u64],
}

pub struct Encoder<'a> {
    pub module: &'a Module,
    pub platform: Option<&'a Platform>,
    pub out: Writer,
}

impl Encoder<'_> {
    /// Replaces the expression. What cannot be expressed is left undefined; false if that is all.
    pub fn encode(&mut self, pieces: &mut [Piece]) -> bool {
        self.out.clear();
        pieces.sort_by_key(|piece| piece.bits.start);
        let mut end = 0;
        for piece in pieces.iter() {
            let before = (self.out.bytes.len(), self.out.fields.len());
            if piece.bits.start < end || piece.bits.is_empty() {
                continue;
            }
            self.end_piece(end..piece.bits.start);
            if self.location(piece).is_none() {
                self.out.bytes.truncate(before.0);
                self.out.fields.truncate(before.1);
                continue;
            }
            self.end_piece(piece.bits.clone());
            end = piece.bits.end;
        }
        self.out.len() > 0
    }

    /// Replaces the expression.
    pub fn frame_base(&mut self, base: FrameBase) {
        self.out.clear();
        match base {
            FrameBase::Pointer(reg) => self.out.put([DW_OP_reg0.0 + self.number(reg)]),
            FrameBase::Caller => self.out.put([DW_OP_call_frame_cfa.0]),
            FrameBase::Local(index) => {
                // The first operand says that it is a local.
                self.with_operand(DW_OP_WASM_location, 0);
                self.out.unsigned(index);
                self.out.put([DW_OP_stack_value.0]);
            }
        }
    }

    fn number(&self, reg: Reg) -> u8 {
        (self.platform.expect("only a platform has registers").dwarf_number)(reg)
    }

    fn end_piece(&mut self, bits: Range<u32>) {
        let size = bits.end - bits.start;
        if size == 0 || bits == Binding::WHOLE {
        } else if size.is_multiple_of(8) {
            self.with_operand(DW_OP_piece, (size / 8).into());
        } else {
            self.with_operand(DW_OP_bit_piece, size.into());
            self.out.put([0]);
        }
    }

    fn with_operand(&mut self, op: DwOp, operand: u64) {
        self.out.put([op.0]);
        self.out.unsigned(operand);
    }

    fn with_signed(&mut self, op: DwOp, operand: i64) {
        self.out.put([op.0]);
        self.out.signed(operand);
    }

    fn location(&mut self, piece: &Piece) -> Option<()> {
        let is_input = |op: &&[u64]| matches!(op, [debug::FRAGMENT, ..] | [debug::ARGUMENT, 0]);
        let mut operations: SmallVec<[_; 4]> =
            debug::operations(piece.operations).filter(|op| !is_input(op)).collect();
        let is_value = piece.relation == Relation::Value;
        let is_plain = is_value && operations.is_empty();
        let fills_bytes = piece.width.is_power_of_two() && piece.width >= 8;
        match piece.storage {
            Some(Storage::Reg(reg)) if is_plain && fills_bytes => {
                self.with_operand(DW_OP_regx, self.number(reg).into());
                return Some(());
            }
            Some(Storage::Frame(offset)) if is_plain && fills_bytes => {
                self.with_signed(DW_OP_fbreg, offset.into());
                return Some(());
            }
            Some(storage) => self.push(storage, piece.width)?,
            None if operations.len() < 2 => return None,
            None => {}
        }
        if piece.relation == Relation::KeptAddress {
            self.out.put([DW_OP_deref.0]);
        } else if is_value && operations.last() == Some(&&[DW_OP_deref.0.into()][..]) {
            // The variable is the memory itself.
            operations.pop();
        }
        operations.into_iter().try_for_each(|operation| self.apply(operation))?;
        if is_plain {
            self.out.put([DW_OP_stack_value.0]);
        }
        Some(())
    }

    fn push(&mut self, storage: Storage, width: u32) -> Option<()> {
        match storage {
            _ if width > 64 => return None,
            Storage::Reg(reg) if reg.class() != Class::INT => return None,
            Storage::Reg(reg) => self.with_signed(DwOp(DW_OP_breg0.0 + self.number(reg)), 0),
            Storage::Frame(offset) => {
                self.with_signed(DW_OP_fbreg, offset.into());
                self.out.put([DW_OP_deref.0]);
            }
            Storage::FrameAddress(offset) => self.with_signed(DW_OP_fbreg, offset.into()),
            Storage::SymbolAddress(symbol, offset) => {
                self.address(symbol)?;
                if offset != 0 {
                    self.with_signed(DW_OP_consts, offset.into());
                    self.out.put([DW_OP_plus.0]);
                }
            }
            Storage::Number(number) => {
                self.with_signed(DW_OP_consts, if width == 1 { number & 1 } else { number });
                return Some(());
            }
        }
        self.extend(width.into(), false);
        Some(())
    }

    fn address(&mut self, symbol: Symbol) -> Option<()> {
        if self.module.symbol(symbol).tls.is_none() {
            self.out.put([DW_OP_addr.0]);
            self.out.field(self.module.pointer.bytes() as u8, Meaning::Address(symbol));
        } else {
            self.platform?.thread_offset?;
            self.out.put([DW_OP_const8u.0]);
            self.out.field(8, Meaning::ThreadOffset(symbol));
            self.out.put([DW_OP_GNU_push_tls_address.0]);
        }
        Some(())
    }

    /// Extends the top of the stack from its low bits.
    fn extend(&mut self, bits: u64, is_signed: bool) {
        let word = u64::from(self.module.pointer.bits());
        if (1..word).contains(&bits) {
            for shift in [DW_OP_shl, if is_signed { DW_OP_shra } else { DW_OP_shr }] {
                self.with_operand(DW_OP_constu, word - bits);
                self.out.put([shift.0]);
            }
        }
    }

    fn apply(&mut self, operation: &[u64]) -> Option<()> {
        if let &[debug::CONVERT, bits @ ..=64, encoding] = operation {
            self.extend(bits, encoding == DW_ATE_signed.0.into());
            return Some(());
        }
        let op = DwOp(u8::try_from(operation[0]).ok()?);
        let is_arithmetic = (DW_OP_dup.0..=DW_OP_lit31.0).contains(&op.0)
            && ![DW_OP_pick, DW_OP_xderef, DW_OP_plus_uconst, DW_OP_bra, DW_OP_skip].contains(&op);
        match operation[1..] {
            [] if is_arithmetic || op == DW_OP_deref || op == DW_OP_stack_value => {
                self.out.put([op.0])
            }
            [operand] if op == DW_OP_constu || op == DW_OP_plus_uconst => {
                self.with_operand(op, operand)
            }
            [operand] if op == DW_OP_consts => self.with_signed(op, operand as i64),
            [size @ 1..=8] if op == DW_OP_deref_size => self.with_operand(op, size),
            _ => return None,
        }
        Some(())
    }
}
