//! Addresses, and the instructions that touch memory.

use std::sync::atomic::Ordering;

use bisel_ir::{self as ir, MemFlags, Op};

use super::{Draft, FunctionBuilder};
use crate::build::module::Kind;
use crate::build::{MAX_SIZE, align_log2};
use crate::{AtomicOp, DataKind, Error, Symbol, Type, Value};

/// Nothing is assumed of an address.
pub(super) const UNALIGNED: MemFlags = MemFlags(0);

/// Memory. Plain loads and stores need no alignment.
impl FunctionBuilder<'_> {
    /// The address of a function or of data. It is a constant, but for a thread-local variable's.
    #[inline]
    #[track_caller]
    pub fn address(&mut self, symbol: impl Into<Symbol>) -> Value {
        self.attempt("address", |f| {
            let address = match f.module.use_symbol(symbol.into())? {
                (symbol, Kind::Data(DataKind::ThreadLocal)) => {
                    f.draft.check_open()?;
                    f.draft.ir().push(Op::TlsAddress, f.module.ir.pointer, [symbol.0, 0, 0])
                }
                (symbol, _) => f.draft.ir().symbol_addr(symbol, 0),
            };
            Ok(f.draft.handle(address))
        })
    }

    /// The address of memory that lasts until the function returns, and holds anything at first. It
    /// is a constant, so a loop gets the same memory each time. The alignment is a power of two.
    #[track_caller]
    pub fn stack_slot(&mut self, size: u64, align: u32) -> Value {
        self.attempt("stack_slot", |f| {
            if size > MAX_SIZE {
                fail!("the slot is larger than {MAX_SIZE} bytes");
            }
            let address = f.draft.ir().stack_slot(size, align_log2(align)?);
            Ok(f.draft.handle(address))
        })
    }

    /// Takes more of the stack each time that it runs, until the function returns. The size has the
    /// pointer type.
    #[track_caller]
    pub fn allocate_on_stack(&mut self, size: Value, align: u32) -> Value {
        self.value("allocate_on_stack", |draft| {
            let (size, pointer) = (draft.address(size, 0)?, draft.function.pointer);
            Ok(draft.ir().push(Op::Alloca, pointer, [size.0, align_log2(align)?.into(), 0]))
        })
    }

    /// Reads the value at `address + offset`.
    #[inline]
    #[track_caller]
    pub fn load(&mut self, ty: Type, address: Value, offset: i64) -> Value {
        self.value("load", |draft| draft.load(ty, address, offset, UNALIGNED))
    }

    /// Writes the value at `address + offset`.
    #[inline]
    #[track_caller]
    pub fn store(&mut self, value: Value, address: Value, offset: i64) {
        self.append("store", |draft| draft.store(value, address, offset, UNALIGNED))
    }

    /// A load that happens exactly once, even if nothing uses it.
    #[track_caller]
    pub fn load_volatile(&mut self, ty: Type, address: Value, offset: i64) -> Value {
        self.value("load_volatile", |draft| {
            draft.load(ty, address, offset, UNALIGNED.volatile(true))
        })
    }

    /// A store that happens exactly once.
    #[track_caller]
    pub fn store_volatile(&mut self, value: Value, address: Value, offset: i64) {
        self.append("store_volatile", |draft| {
            draft.store(value, address, offset, UNALIGNED.volatile(true))
        })
    }

    /// As C's `memmove`: the two may overlap. All three have the pointer type.
    #[track_caller]
    pub fn copy_memory(&mut self, to: Value, from: Value, size: Value) {
        self.append("copy_memory", |draft| {
            let (to, from, size) =
                (draft.address(to, 0)?, draft.address(from, 0)?, draft.address(size, 0)?);
            draft.ir().ternary(Op::MemMove, ir::Type::I8, to, from, size);
            Ok(())
        })
    }

    /// As C's `memset`, with an `I8`.
    #[track_caller]
    pub fn fill_memory(&mut self, to: Value, byte: Value, size: Value) {
        self.append("fill_memory", |draft| {
            let (to, size) = (draft.address(to, 0)?, draft.address(size, 0)?);
            let byte = draft.operand_of(byte, ir::Type::I8)?;
            draft.ir().ternary(Op::MemSet, ir::Type::I8, to, byte, size);
            Ok(())
        })
    }
}

/// Atomics, on integers of 8, 16, 32, 64 or 128 bits at addresses that are aligned to their size.
impl FunctionBuilder<'_> {
    /// The ordering cannot release.
    #[track_caller]
    pub fn atomic_load(&mut self, ty: Type, address: Value, ordering: Ordering) -> Value {
        self.value("atomic_load", |draft| {
            if matches!(ordering, Ordering::Release | Ordering::AcqRel) {
                fail!("a load cannot release");
            }
            let (address, flags) = (draft.address(address, 0)?, atomic(ty.0, ordering)?);
            Ok(draft.ir().push(Op::AtomicLoad, ty.0, [address.0, flags.0, 0]))
        })
    }

    /// The ordering cannot acquire.
    #[track_caller]
    pub fn atomic_store(&mut self, value: Value, address: Value, ordering: Ordering) {
        self.append("atomic_store", |draft| {
            if matches!(ordering, Ordering::Acquire | Ordering::AcqRel) {
                fail!("a store cannot acquire");
            }
            draft.update(Op::AtomicStore, value, address, ordering).map(drop)
        })
    }

    /// Combines the value with what is at the address, and gives the old contents.
    #[track_caller]
    pub fn atomic_update(
        &mut self,
        op: AtomicOp,
        value: Value,
        address: Value,
        ordering: Ordering,
    ) -> Value {
        self.value("atomic_update", |draft| draft.update(op.lower(), value, address, ordering))
    }

    /// Stores `new` if the address holds `expected`, and gives the old contents either way. It is
    /// sequentially consistent.
    #[track_caller]
    pub fn compare_and_swap(&mut self, address: Value, expected: Value, new: Value) -> Value {
        self.value("compare_and_swap", |draft| {
            let (address, (expected, new, ty)) =
                (draft.address(address, 0)?, draft.operands(expected, new)?);
            atomic(ty, Ordering::SeqCst)?;
            Ok(draft.ir().ternary(Op::CompareSwap, ty, address, expected, new))
        })
    }

    /// Orders the accesses around it. With `Relaxed`, it only restrains the compiler.
    #[track_caller]
    pub fn fence(&mut self, ordering: Ordering) {
        self.append("fence", |draft| {
            draft.ir().push(Op::Fence, ir::Type::VOID, [lower(ordering) as u32, 0, 0]);
            Ok(())
        })
    }
}

fn lower(ordering: Ordering) -> ir::Ordering {
    match ordering {
        Ordering::Relaxed => ir::Ordering::Relaxed,
        Ordering::Acquire => ir::Ordering::Acquire,
        Ordering::Release => ir::Ordering::Release,
        Ordering::AcqRel => ir::Ordering::AcqRel,
        _ => ir::Ordering::SeqCst,
    }
}

fn atomic(ty: ir::Type, ordering: Ordering) -> Result<MemFlags, Error> {
    if !ty.is_int() || !matches!(ty.bits(), 8 | 16 | 32 | 64 | 128) {
        fail!("`{ty}` cannot be atomic");
    }
    Ok(MemFlags::aligned(ty.bytes().ilog2() as u8).ordered(lower(ordering)))
}

impl Draft {
    #[inline]
    pub(super) fn address(&mut self, address: Value, offset: i64) -> Result<ir::Value, Error> {
        let address = self.operand_of(address, self.function.pointer)?;
        Ok(self.ir().offset(address, offset))
    }

    #[inline]
    fn load(
        &mut self,
        ty: Type,
        address: Value,
        offset: i64,
        flags: MemFlags,
    ) -> Result<ir::Value, Error> {
        let address = self.address(address, offset)?;
        Ok(self.ir().load(ty.0, address, flags))
    }

    #[inline]
    fn store(
        &mut self,
        value: Value,
        address: Value,
        offset: i64,
        flags: MemFlags,
    ) -> Result<(), Error> {
        let ((value, ty), address) = (self.operand(value)?, self.address(address, offset)?);
        self.ir().store(ty, value, address, flags);
        Ok(())
    }

    fn update(
        &mut self,
        op: Op,
        value: Value,
        address: Value,
        ordering: Ordering,
    ) -> Result<ir::Value, Error> {
        let ((value, ty), address) = (self.operand(value)?, self.address(address, 0)?);
        Ok(self.ir().push(op, ty, [value.0, address.0, atomic(ty, ordering)?.0]))
    }
}
