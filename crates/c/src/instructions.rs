//! The calls that add to the innermost open function.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use bisel::{
    AtomicOp, BinaryOp, Block, Condition, Conversion, Function, Signature, SourceFile, Symbol,
    UnaryOp, Value, Variable,
};

use crate::arguments::{Handle, code_of, handles, list, pick, present, ty};
use crate::module::Module;

const ORDERINGS: &[Ordering] = &[Relaxed, Acquire, Release, AcqRel, SeqCst];

#[repr(C)]
pub struct Case {
    value: i64,
    target: Handle,
}

macro_rules! conversions {
    ($($name:ident)*) => {$(
        impl From<Handle> for $name {
            fn from(handle: Handle) -> $name {
                $name::from_bits(handle.0)
            }
        }

        impl From<$name> for Handle {
            fn from(handle: $name) -> Handle {
                Handle(handle.to_bits())
            }
        }
    )*};
}

conversions!(Block Function Signature SourceFile Symbol Value Variable);

/// In each body, `$f` is the builder and `$latest` its last call's results.
macro_rules! instructions {
    ($f:ident, $latest:ident; $(fn $name:ident($($param:ident: $ty:ty),*) $(-> $result:ty)? $body:block)*) => {
        exports! {$(
            fn $name(module: Option<&mut Module>, $($param: $ty),*) $(-> $result)? {
                present(module)?.append(|open| {
                    #[allow(unused_variables, reason = "each needs only one")]
                    let ($f, $latest) = (&mut open.builder, &mut open.latest);
                    let result = $body;
                    Ok(Into::into(result))
                })
            }
        )*}
    };
}

instructions! {
    f, latest;

    fn bisel_set_location(file: Handle, line: u32, column: u32) { f.set_location(file.into(), line, column) }
    fn bisel_param(index: usize) -> Handle { f.param(index) }
    fn bisel_type_of(value: Handle) -> u64 { f.type_of(value.into()).map_or(0, code_of) }
    fn bisel_new_variable(of: u64) -> Handle { f.variable(ty(of)?) }
    fn bisel_get(variable: Handle) -> Handle { f.get(variable.into()) }
    fn bisel_set(variable: Handle, value: Handle) { f.set(variable.into(), value.into()) }

    fn bisel_int(of: u64, value: i64) -> Handle { f.int(ty(of)?, value) }
    fn bisel_float(of: u64, value: f64) -> Handle { f.float(ty(of)?, value) }
    fn bisel_constant(of: u64, bytes: *const u8, size: usize) -> Handle {
        f.constant(ty(of)?, list(bytes, size)?)
    }
    fn bisel_binary(op: u32, a: Handle, b: Handle) -> Handle {
        f.binary(pick(BinaryOp::ALL, op)?, a.into(), b.into())
    }
    fn bisel_unary(op: u32, value: Handle) -> Handle {
        f.unary(pick(UnaryOp::ALL, op)?, value.into())
    }
    fn bisel_fused_multiply_add(a: Handle, b: Handle, c: Handle) -> Handle {
        f.fused_multiply_add(a.into(), b.into(), c.into())
    }
    fn bisel_compare(condition: u32, a: Handle, b: Handle) -> Handle {
        f.compare(pick(Condition::ALL, condition)?, a.into(), b.into())
    }
    fn bisel_select(condition: Handle, if_true: Handle, if_false: Handle) -> Handle {
        f.select(condition.into(), if_true.into(), if_false.into())
    }
    fn bisel_convert(conversion: u32, to: u64, value: Handle) -> Handle {
        f.convert(pick(Conversion::ALL, conversion)?, ty(to)?, value.into())
    }

    fn bisel_splat(scalar: Handle, lanes: u32) -> Handle { f.splat(scalar.into(), lanes) }
    fn bisel_extract_lane(vector: Handle, lane: u32) -> Handle { f.extract_lane(vector.into(), lane) }
    fn bisel_insert_lane(vector: Handle, lane: u32, scalar: Handle) -> Handle {
        f.insert_lane(vector.into(), lane, scalar.into())
    }
    fn bisel_shuffle(a: Handle, b: Handle, lanes: *const u32, count: usize) -> Handle {
        f.shuffle(a.into(), b.into(), list(lanes, count)?)
    }

    fn bisel_address(symbol: Handle) -> Handle { f.address(symbol) }
    fn bisel_stack_slot(size: u64, align: u32) -> Handle { f.stack_slot(size, align) }
    fn bisel_allocate_on_stack(size: Handle, align: u32) -> Handle {
        f.allocate_on_stack(size.into(), align)
    }
    fn bisel_load(of: u64, address: Handle, offset: i64) -> Handle {
        f.load(ty(of)?, address.into(), offset)
    }
    fn bisel_store(value: Handle, address: Handle, offset: i64) {
        f.store(value.into(), address.into(), offset)
    }
    fn bisel_load_volatile(of: u64, address: Handle, offset: i64) -> Handle {
        f.load_volatile(ty(of)?, address.into(), offset)
    }
    fn bisel_store_volatile(value: Handle, address: Handle, offset: i64) {
        f.store_volatile(value.into(), address.into(), offset)
    }
    fn bisel_copy_memory(to: Handle, from: Handle, size: Handle) {
        f.copy_memory(to.into(), from.into(), size.into())
    }
    fn bisel_fill_memory(to: Handle, byte: Handle, size: Handle) {
        f.fill_memory(to.into(), byte.into(), size.into())
    }

    fn bisel_atomic_load(of: u64, address: Handle, ordering: u32) -> Handle {
        f.atomic_load(ty(of)?, address.into(), pick(ORDERINGS, ordering)?)
    }
    fn bisel_atomic_store(value: Handle, address: Handle, ordering: u32) {
        f.atomic_store(value.into(), address.into(), pick(ORDERINGS, ordering)?)
    }
    fn bisel_atomic_update(op: u32, value: Handle, address: Handle, ordering: u32) -> Handle {
        let (op, ordering) = (pick(AtomicOp::ALL, op)?, pick(ORDERINGS, ordering)?);
        f.atomic_update(op, value.into(), address.into(), ordering)
    }
    fn bisel_compare_and_swap(address: Handle, expected: Handle, new: Handle) -> Handle {
        f.compare_and_swap(address.into(), expected.into(), new.into())
    }
    fn bisel_fence(ordering: u32) { f.fence(pick(ORDERINGS, ordering)?) }

    fn bisel_call(function: Handle, args: *const Handle, count: usize) -> Handle {
        *latest = f.call(function.into(), &handles(args, count, Value::from_bits)?);
        latest.get(0)
    }
    fn bisel_call_indirect(signature: Handle, address: Handle, args: *const Handle, count: usize) -> Handle {
        let args = handles(args, count, Value::from_bits)?;
        *latest = f.call_indirect(signature.into(), address.into(), &args);
        latest.get(0)
    }
    fn bisel_result(index: usize) -> Handle { latest.get(index) }

    fn bisel_new_block() -> Handle { f.new_block() }
    fn bisel_start_block(block: Handle) { f.start_block(block.into()) }
    fn bisel_has_ended() -> bool { f.has_ended() }
    fn bisel_jump(target: Handle) { f.jump(target.into()) }
    fn bisel_branch(condition: Handle, if_true: Handle, if_false: Handle) {
        f.branch(condition.into(), if_true.into(), if_false.into())
    }
    fn bisel_switch(value: Handle, cases: *const Case, count: usize, otherwise: Handle) {
        let cases: Vec<_> = list(cases, count)?.iter().map(|it| (it.value, it.target.into())).collect();
        f.switch(value.into(), &cases, otherwise.into())
    }
    fn bisel_ret(values: *const Handle, count: usize) {
        f.ret(&handles(values, count, Value::from_bits)?)
    }
    fn bisel_tail_call(function: Handle, args: *const Handle, count: usize) {
        f.tail_call(function.into(), &handles(args, count, Value::from_bits)?)
    }
    fn bisel_tail_call_indirect(signature: Handle, address: Handle, args: *const Handle, count: usize) {
        let args = handles(args, count, Value::from_bits)?;
        f.tail_call_indirect(signature.into(), address.into(), &args)
    }
    fn bisel_trap() { f.trap() }
    fn bisel_unreachable() { f.unreachable() }
}
