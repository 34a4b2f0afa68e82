//! Addresses, and the accesses that PTX has no one instruction for: it needs each to be aligned.

use bisel_ir::gpu::Space;
use bisel_ir::{Inst, Op, Shape, Type, Value};
use bisel_target::Address;

use super::Lowering;
use super::operands::{Bank, Place};
use crate::put;

const MAX_ALLOCA_ALIGN_LOG2: u32 = 23;

/// A place in memory.
pub struct Site {
    /// Empty for a generic address.
    pub space: &'static str,
    /// A register or a variable.
    pub base: String,
    pub offset: i64,
}

impl Site {
    pub fn param(name: String) -> Site {
        Site { space: ".param", base: name, offset: 0 }
    }

    /// The operand for so many bytes further.
    pub fn at(&self, step: u32) -> String {
        match self.offset + i64::from(step) {
            0 => format!("[{}]", self.base),
            offset => format!("[{}+{offset}]", self.base),
        }
    }
}

/// PTX's type for an access of so many bytes, which takes a wider register too.
fn unsigned(bytes: u32) -> String {
    format!("u{}", 8 * bytes)
}

fn bank_for(bytes: u32) -> Bank {
    if bytes == 8 { Bank::Long } else { Bank::Word }
}

impl<'a> Lowering<'a> {
    /// An access names its state space if that is known, and its variable if the address is constant.
    pub(super) fn site(&mut self, address: Address) -> Site {
        let (base, offset) = (address.base_value(), i64::from(address.offset));
        if let Some(&Place::Param(index, start)) = self.places.get(base.0 as usize) {
            return Site { offset: start + offset, ..Site::param(format!("$param{index}")) };
        }
        let def = base.is_constant().then(|| self.subject.function.def(base));
        let (space, variable) = match def {
            Some(def) if def.op == Op::SlotAddr => (Some(Space::Local), Some(def)),
            Some(def) if def.op == Op::SymbolAddr => {
                (self.subject.space_of(def.symbol()), Some(def))
            }
            _ => (self.pointers.get(&base.0).copied(), None),
        };
        // Nothing may write constant memory, but the assembler should not fail for code that never runs.
        let only_reads = matches!(self.access().op, Op::Load | Op::Call);
        let Some(space) = space.filter(|&space| space != Space::Constant || only_reads) else {
            let space = if self.subject.assumes_global { ".global" } else { "" };
            return Site { space, base: self.name(base), offset };
        };
        let base = match variable {
            Some(def) if def.op == Op::SlotAddr => self.slot(def.words[0]),
            Some(def) => self.symbol(def.symbol()),
            None => {
                let within =
                    self.derive(Bank::Long, &format!("cvta.to.{}.u64", space.name()), base, "");
                self.name(within)
            }
        };
        let space = [".global", ".shared", ".const", ".local"][space as usize];
        Site { space, base, offset: offset + variable.map_or(0, Inst::bits) }
    }

    /// The plain access that the rule at hand covers.
    fn access(&self) -> &'a Inst {
        let root = self.inst();
        if root.op.shape() == Shape::Convert {
            self.subject.function.def(root.arg(0))
        } else {
            root
        }
    }

    /// What follows `ld` or `st`. Only memory that another thread can write may be volatile.
    pub(super) fn qualifiers(&self, site: &Site) -> String {
        let is_volatile = self.access().mem_flags().is_volatile()
            && matches!(site.space, "" | ".global" | ".shared");
        format!("{}{}", if is_volatile { ".volatile" } else { "" }, site.space)
    }

    pub(super) fn atomic_space(&mut self, site: &Site) -> String {
        if site.space == ".local" {
            self.refuse("an atomic access to local memory is not supported in PTX");
        }
        site.space.into()
    }

    /// The access's type and alignment, if that is less than its size.
    fn misaligned(&self) -> Option<(Type, u32)> {
        let access = self.access();
        let align = 1 << access.mem_flags().align_log2().min(3);
        (align < access.ty().bytes() && !self.subject.assumes_global)
            .then_some((access.ty(), align))
    }

    pub(super) fn load_misaligned(&mut self, address: Address) -> Option<Value> {
        let ((ty, align), site) = (self.misaligned()?, self.site(address));
        Some(self.load(ty, &self.qualifiers(&site), &site, align))
    }

    pub(super) fn store_misaligned(&mut self, value: Value, address: Address) -> Option<()> {
        let ((ty, align), site) = (self.misaligned()?, self.site(address));
        self.store(ty, value, &self.qualifiers(&site), &site, align);
        Some(())
    }

    /// Loads any legal type, in pieces of at most `align` bytes.
    pub(super) fn load(&mut self, ty: Type, qualifiers: &str, site: &Site, align: u32) -> Value {
        let (size, bank) = (ty.bytes(), bank_for(ty.bytes()));
        let mnemonic = format!("ld{qualifiers}.{}", unsigned(align.min(size)));
        let mut whole = self.compute(bank, &mnemonic, &site.at(0));
        for offset in (align..size).step_by(align as usize) {
            let piece = self.compute(bank, &mnemonic, &site.at(offset));
            let moved = self.derive(
                bank,
                &format!("shl.{}", bank.ty()),
                piece,
                &format!(", {}", 8 * offset),
            );
            let rest = format!(", {}", self.name(moved));
            whole = self.derive(bank, &format!("or.{}", bank.ty()), whole, &rest);
        }
        match Bank::of(ty) {
            Bank::Pred => {
                let bit = self.derive(Bank::Word, "and.b32", whole, ", 1");
                self.derive(Bank::Pred, "setp.ne.b32", bit, ", 0")
            }
            Bank::Half => self.derive(Bank::Half, "cvt.u16.u32", whole, ""),
            _ => whole,
        }
    }

    /// The inverse of [`load`](Self::load).
    pub(super) fn store(
        &mut self,
        ty: Type,
        value: Value,
        qualifiers: &str,
        site: &Site,
        align: u32,
    ) {
        let (size, bank) = (ty.bytes(), bank_for(ty.bytes()));
        let whole = match Bank::of(ty) {
            Bank::Pred => self.extend(ty, value, false),
            Bank::Half => self.derive(Bank::Word, "cvt.u32.u16", value, ""),
            _ => value,
        };
        for offset in (0..size).step_by(align as usize) {
            let piece = match offset {
                0 => whole,
                _ => self.derive(
                    bank,
                    &format!("shr.{}", bank.ty()),
                    whole,
                    &format!(", {}", 8 * offset),
                ),
            };
            let (piece, ty) = (self.name(piece), unsigned(align.min(size)));
            put!(self.text, "\tst{qualifiers}.{ty}\t{}, {piece};", site.at(offset));
        }
    }

    /// An integer of up to 32 bits as a whole word.
    pub(super) fn extend(&mut self, ty: Type, value: Value, signed: bool) -> Value {
        match (ty, signed) {
            (Type::I1, _) => {
                let sources = format!("{}, 0, {}", if signed { -1 } else { 1 }, self.name(value));
                self.compute(Bank::Word, "selp.b32", &sources)
            }
            (Type::I8 | Type::I16, true) => {
                self.derive(Bank::Word, &format!("cvt.s32.s{}", ty.bits()), value, "")
            }
            (Type::I8 | Type::I16, false) => {
                self.derive(Bank::Word, "and.b32", value, &format!(", {}", (1 << ty.bits()) - 1))
            }
            _ => value,
        }
    }

    /// The operations on the stack pointer, which is an address in local memory.
    pub(super) fn on_stack(&mut self, inst: &Inst) -> Value {
        let local = match inst.op {
            Op::Alloca if inst.immediate() > MAX_ALLOCA_ALIGN_LOG2 => {
                self.refuse(
                    "a dynamic `alloca` that is aligned to over 8 MiB is not supported in PTX",
                );
                return Value::NONE;
            }
            Op::Alloca => {
                let align = format!(", {}", 1 << inst.immediate());
                self.derive(Bank::Long, "alloca.u64", self.mapped(inst.arg(0)), &align)
            }
            Op::StackSave => {
                let (value, name) = self.named_register(Bank::Long);
                put!(self.text, "\tstacksave.u64\t{name};");
                value
            }
            _ => {
                let saved =
                    self.derive(Bank::Long, "cvta.to.local.u64", self.mapped(inst.arg(0)), "");
                let saved = self.name(saved);
                put!(self.text, "\tstackrestore.u64\t{saved};");
                return Value::NONE;
            }
        };
        self.derive(Bank::Long, "cvta.local.u64", local, "")
    }

    /// Both sites have that alignment.
    pub(super) fn copy_bytes(&mut self, to: &Site, from: &Site, size: u32, align: u32) {
        let mut offset = 0;
        while offset < size {
            let bytes = 1 << (size - offset).min(align).min(8).ilog2();
            let (ty, (_, piece)) = (unsigned(bytes), self.named_register(bank_for(bytes)));
            put!(self.text, "\tld{}.{ty}\t{piece}, {};", from.space, from.at(offset));
            put!(self.text, "\tst{}.{ty}\t{}, {piece};", to.space, to.at(offset));
            offset += bytes;
        }
    }
}
