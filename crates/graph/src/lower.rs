//! Turns nodes into generic SSA, as scalars or with the same operation in every lane.

use bisel_ir::{
    AbiParam, Block, Builder, CallInfo, Function, IntPredicate, MemFlags, Op, Shape, Signature,
    Symbol, Tail, Type, Value,
};

use crate::{Body, Id, Node, PADDING, Place};

pub const POINTER: Type = Type::I64;

/// With no lanes, the scalar.
pub fn with_lanes(ty: Type, lanes: u32) -> Type {
    Type::vector(ty, lanes).unwrap_or(ty)
}

pub fn constant(out: &mut Builder, ty: Type, bits: u64, lanes: u32) -> Value {
    let lane = &(if ty == Type::I1 { bits.wrapping_neg() } else { bits }).to_le_bytes()
        [..ty.bytes() as usize];
    out.constant(with_lanes(ty, lanes), &lane.repeat(lanes.max(1) as usize))
}

/// An index of -1 takes any value.
pub fn shuffle(out: &mut Builder, sides: [Value; 2], indices: impl Iterator<Item = i32>) -> Value {
    let mask: Vec<u8> = indices.flat_map(i32::to_le_bytes).collect();
    let (lanes, element) = (mask.len() as u32 / 4, out.type_of(sides[0]).element());
    let mask = out.constant(with_lanes(Type::I32, lanes), &mask);
    out.push(Op::Shuffle, with_lanes(element, lanes), [sides[0].0, sides[1].0, mask.0])
}

pub fn lane(out: &mut Builder, vector: Value, index: u32) -> Value {
    let index = out.int(POINTER, index.into());
    out.binary(Op::ExtractLane, out.type_of(vector), vector, index)
}

/// The lanes past the scalars have any value.
pub fn vector_of(out: &mut Builder, scalars: &[Value], lanes: u32) -> Value {
    let ty = with_lanes(out.type_of(scalars[0]), lanes);
    (0..).zip(scalars).fold(out.undef(ty), |vector, (index, &scalar)| {
        let index = out.int(POINTER, index);
        out.ternary(Op::InsertLane, ty, vector, scalar, index)
    })
}

pub fn splat(out: &mut Builder, scalar: Value, lanes: u32) -> Value {
    let ty = out.type_of(scalar);
    if let Some(bits) = out.function().as_const(scalar) {
        return constant(out, ty, bits as u64 & (u64::MAX >> (64 - ty.bits())), lanes);
    }
    let first = vector_of(out, &[scalar], lanes);
    shuffle(out, [first; 2], (0..lanes).map(|_| 0))
}

pub fn plain(types: impl IntoIterator<Item = Type>) -> Vec<AbiParam> {
    types.into_iter().map(AbiParam::new).collect()
}

/// As the fields of a structure.
pub fn as_results(types: impl IntoIterator<Item = Type>) -> Vec<AbiParam> {
    let (mut results, mut end) = (plain(types), 0u32);
    let is_aggregate = results.len() > 1;
    for result in &mut results {
        let size = result.ty.bytes().next_power_of_two();
        (result.size_or_offset, result.in_aggregate) = (end.next_multiple_of(size), is_aggregate);
        end = result.size_or_offset + size;
    }
    results
}

/// It returns zeros, if anything.
pub fn function(
    symbol: Symbol,
    params: &[Type],
    results: &[Type],
    body: impl FnOnce(&mut Builder),
) -> Function {
    let (mut function, [params, results]) =
        (Function::default(), [params, results].map(|it| plain(it.iter().copied())));
    let mut out = Builder::new(
        &mut function,
        symbol,
        POINTER,
        Signature { params: &params, results: &results, info: CallInfo::default() },
    );
    body(&mut out);
    let zeros: Vec<Value> = results.iter().map(|it| out.zero(it.ty)).collect();
    out.ret(&zeros);
    out.finish().expect("every loop is closed");
    debug_assert_eq!(bisel_ir::verify::all(&function), Ok(()));
    function
}

/// Gives the result, if there is one.
pub fn call(
    out: &mut Builder,
    callee: Value,
    args: &[Value],
    result: Option<Type>,
    tail: Tail,
) -> Value {
    let (params, results) = (plain(args.iter().map(|&arg| out.type_of(arg))), plain(result));
    let info = CallInfo { tail, ..CallInfo::default() };
    out.call(callee, args, Signature { params: &params, results: &results, info })
}

pub fn call_library(
    out: &mut Builder,
    name: &'static str,
    args: &[Value],
    result: Option<Type>,
) -> Value {
    let symbol = out.import(name);
    let callee = out.symbol_addr(symbol, 0);
    call(out, callee, args, result, Tail::No)
}

/// Goes on only if the condition holds; else `fail` runs, and then `abort`.
pub fn require(out: &mut Builder, condition: Value, fail: impl FnOnce(&mut Builder)) {
    let (failure, rest) = (out.create_block(), out.create_block());
    out.branch(condition, rest, failure);
    out.start_block(failure);
    fail(out);
    call_library(out, "abort", &[], None);
    out.unreachable();
    out.start_block(rest);
}

/// Gives what to `free`, and the aligned address, after whose bytes [`PADDING`] more can be read.
pub fn allocate(out: &mut Builder, bytes: u64, alignment: u64) -> [Value; 2] {
    let size = out.int(POINTER, (bytes + alignment + PADDING) as i64);
    let (allocated, null) =
        (call_library(out, "malloc", &[size], Some(POINTER)), out.zero(POINTER));
    let succeeded = out.icmp(IntPredicate::Ne, POINTER, allocated, null);
    require(out, succeeded, |_| {});
    let (raised, mask) =
        (out.offset(allocated, alignment as i64 - 1), out.int(POINTER, -(alignment as i64)));
    [allocated, out.binary(Op::And, POINTER, raised, mask)]
}

/// Memory for the time of one call: on the stack, or else with the address to `free`.
pub fn temporary(out: &mut Builder, bytes: u64) -> (Value, Option<Value>) {
    /// Threads may have small stacks.
    const MOST_ON_STACK: u64 = 32 << 10;
    match bytes {
        0 => (out.undef(POINTER), None),
        1..=MOST_ON_STACK => (out.stack_slot(bytes + PADDING, PADDING.ilog2() as u8), None),
        _ => {
            let [allocated, aligned] = allocate(out, bytes, PADDING);
            (aligned, Some(allocated))
        }
    }
}

pub fn jump(out: &mut Builder, target: Block, args: &[Value]) {
    pass(out, target, args);
    out.jump(target);
}

/// Says what the block at hand passes to a successor.
pub fn pass(out: &mut Builder, target: Block, args: &[Value]) {
    let from = out.current_block();
    (0..).zip(args).for_each(|(index, &arg)| out.incoming(from, target, index, arg));
}

/// Starts a block with parameters like these values.
pub fn start_like(out: &mut Builder, block: Block, values: &[Value]) -> Vec<Value> {
    out.start_block(block);
    values.iter().map(|&value| out.param(out.type_of(value))).collect()
}

/// Elements are aligned to their size.
pub fn flags_for(ty: Type) -> MemFlags {
    MemFlags::aligned(ty.element().bytes().ilog2() as u8)
}

/// One node that has operands, given their values. `ty` is the scalar type of its result.
pub fn apply(out: &mut Builder, node: &Node, ty: Type, args: &[Value]) -> Value {
    let source = out.type_of(args[0]);
    let last = out.type_of(args[args.len() - 1]);
    let result = with_lanes(ty, if last.is_vector() { last.lanes() } else { 0 });
    match *node {
        Node::Apply(op, _, predicate) => match op.shape() {
            Shape::Convert => out.convert(op, result, source, args[0]),
            Shape::Compare => out.push(op, source, [args[0].0, args[1].0, predicate.into()]),
            _ => {
                out.push(op, result, [0, 1, 2].map(|index| args.get(index).map_or(0, |arg| arg.0)))
            }
        },
        Node::Call(name, _) if source.is_vector() => {
            let one = |index| {
                let arg = lane(out, args[0], index);
                call_library(out, name, &[arg], Some(ty))
            };
            let lanes: Vec<Value> = (0..source.lanes()).map(one).collect();
            vector_of(out, &lanes, source.lanes())
        }
        Node::Call(name, _) => call_library(out, name, args, Some(ty)),
        _ => unreachable!("halves have been expanded, and the rest are not computed here"),
    }
}

/// The roots of a body that has neither counters nor sums. An input is a value of the function, with
/// that many lanes, and a place an address.
pub fn body(out: &mut Builder, body: &Body, roots: &[Id], lanes: u32) -> Vec<Value> {
    let mut plain = Body::default();
    let copies =
        plain.copy(body, &body.needed_by(roots.iter().copied()), None, |plain, _, node, ty| {
            plain.add_without_halves(node, ty)
        });
    let is_needed = plain.needed_by(roots.iter().map(|root| copies[root.index()]));
    let mut values = vec![Value::NONE; plain.len()];
    for id in plain.ids().filter(|id| is_needed[id.index()]) {
        let (node, ty) = (plain.node(id), plain.ty(id));
        let args: Vec<Value> = node.operands().iter().map(|it| values[it.index()]).collect();
        values[id.index()] = match *node {
            Node::Const(bits) => constant(out, ty, bits, lanes),
            Node::Input(value) => Value(value),
            Node::Load(ref access) => {
                let Place::Address(base) = access.place else {
                    unreachable!("scalar code has addresses")
                };
                let base =
                    args.iter().fold(Value(base), |sum, &it| out.binary(Op::Add, POINTER, sum, it));
                let address = out.offset(base, access.at.constant);
                out.load(ty, address, flags_for(ty))
            }
            _ => apply(out, node, ty, &args),
        };
    }
    roots.iter().map(|root| values[copies[root.index()].index()]).collect()
}
