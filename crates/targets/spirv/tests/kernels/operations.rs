//! Every operation at every type, on edge and seeded values, against the reference interpreter.

use bisel_interp::{Bits, Choices, compute, from_f64};
use bisel_ir::{Domain, Inst, Op, Shape, Type, Value, verify};

use crate::support::*;

const TYPES: [Type; 7] =
    [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];
/// Three operands and the result.
const SLOTS: usize = 4;
/// Drivers take more than linear time over a kernel.
const OPERATIONS_PER_KERNEL: usize = 8;

#[derive(Clone, Copy, Debug)]
struct Operation {
    /// Its operands are still missing.
    inst: Inst,
    /// The position and bits of an operand that is not loaded.
    constant: Option<(usize, u64)>,
}

impl Operation {
    fn new(op: Op, ty: Type, immediate: u32) -> Operation {
        Operation { inst: Inst::new(op, ty, [immediate; 3]), constant: None }
    }

    /// Those with this controlling type that need no library.
    fn all(ty: Type) -> Vec<Operation> {
        let needs_library = |op| op == Op::FRem || (Op::Sin..=Op::Ldexp).contains(&op);
        let exists = |&op: &Op| {
            let has_bytes = op != Op::Bswap || ty.bits().is_multiple_of(16);
            verify::in_domain(op.domain(), ty) && has_bytes && !needs_library(op)
        };
        let variants = |op: Op| {
            let immediates = match op {
                Op::ICmp => Vec::from_iter(0..10),
                Op::FCmp => Vec::from_iter(1..15),
                Op::IsClass => Vec::from_iter((0..10).map(|bit| 1 << bit).chain([0x1f8])),
                _ if op.shape() == Shape::Convert => {
                    let sources = TYPES
                        .into_iter()
                        .filter(|&from| from != ty && verify::converts(op, from, ty));
                    sources.map(Type::raw).collect()
                }
                _ => vec![0],
            };
            immediates.into_iter().map(move |it| Operation::new(op, ty, it))
        };
        Op::ALL[Op::Add as usize..=Op::Bitcast as usize]
            .iter()
            .copied()
            .filter(exists)
            .flat_map(variants)
            .collect()
    }

    fn operand_types(self) -> Vec<Type> {
        match self.inst.op.shape() {
            Shape::Convert => vec![self.inst.source_type()],
            Shape::Select => vec![Type::I1, self.inst.ty(), self.inst.ty()],
            shape => vec![self.inst.ty(); shape.arity()],
        }
    }

    /// The bits of the result, and those that may be anything; `None` for undefined behaviour.
    fn expected(self, operands: &[u64]) -> Option<[u64; 2]> {
        let types = self.operand_types();
        let bits = Vec::from_iter(
            types.iter().zip(operands).map(|(ty, &it)| Bits::int(ty.bits(), it as i64)),
        );
        let result =
            compute(&self.inst, &Vec::from_iter(bits.iter().zip(types)), Choices::Mark).ok()?;
        Some(result.halves().map(|half| half as u64))
    }

    fn gives(self, operands: &[u64], found: u64) -> bool {
        let [bits, unspecified] = self.expected(operands).unwrap();
        let tolerance = if matches!(self.inst.op, Op::FDiv | Op::Sqrt) { 3 } else { 0 };
        (bits ^ found) & !unspecified == 0 || bits.abs_diff(found) <= tolerance
    }

    /// Vulkan lets arithmetic take any subnormal operand or result for zero.
    fn gives_if_flushed(self, operands: &[u64], found: u64) -> bool {
        let (op, result, types) = (self.inst.op, self.inst.result_type(), self.operand_types());
        let is_on_bits = matches!(op, Op::FNeg | Op::FAbs | Op::CopySign | Op::IsClass)
            || op.domain() == Domain::Any;
        let is_finite =
            |&bits: &u64| types[0].is_float() && field(types[0], bits) != field(types[0], u64::MAX);
        if is_on_bits || (op == Op::Fma && operands[..2].iter().all(is_finite)) {
            return false;
        }
        (0..1 << types.len()).any(|which| {
            let each = |(index, &ty)| {
                if which >> index & 1 == 1 { flushed(ty, operands[index]) } else { operands[index] }
            };
            let operands = Vec::from_iter(types.iter().enumerate().map(each));
            self.gives(&operands, found)
                || flushed(result, self.expected(&operands).unwrap()[0]) == found
        })
    }

    fn cases(self, count: usize, random: &mut Random) -> Vec<[u64; SLOTS]> {
        let types = self.operand_types();
        let edges = Vec::from_iter(types.iter().map(|&ty| edges(ty)));
        let combinations: usize = edges.iter().map(Vec::len).product();
        let case = |index: usize| {
            let (mut slots, mut rest) = ([0; SLOTS], index);
            for (position, (&ty, edges)) in types.iter().zip(&edges).enumerate() {
                slots[position] = match index {
                    _ if index >= combinations.min(count * 7 / 8)
                        || (combinations > count && index.is_multiple_of(2)) =>
                    {
                        seeded(ty, random)
                    }
                    _ if combinations > count => random.pick(edges),
                    _ => edges[rest % edges.len()],
                };
                rest /= edges.len();
            }
            // An addend that all but cancels the product.
            if self.inst.op == Op::Fma && index.is_multiple_of(3) {
                let (ty, noise) = (self.inst.ty(), random.below(4));
                let product = Operation::new(Op::FMul, ty, 0).expected(&slots).unwrap()[0];
                slots[2] = product ^ 1 << (ty.bits() - 1) ^ noise;
            }
            let with_constant = |mut slots: [u64; SLOTS]| {
                self.constant.inspect(|&(position, bits)| slots[position] = bits);
                slots
            };
            [slots, [0, 1, 1, 0]]
                .map(with_constant)
                .into_iter()
                .find(|it| self.expected(it).is_some())
                .unwrap()
        };
        (0..count).map(case).collect()
    }
}

fn fraction_bits(ty: Type) -> u32 {
    if ty == Type::F32 { 23 } else { 52 }
}

fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// That of a float's exponent.
fn field(ty: Type, bits: u64) -> u64 {
    (bits & mask(ty.bits() - 1)) >> fraction_bits(ty)
}

fn flushed(ty: Type, bits: u64) -> u64 {
    if ty.is_float() && field(ty, bits) == 0 { bits & 1 << (ty.bits() - 1) } else { bits }
}

fn float(ty: Type, number: f64) -> u64 {
    from_f64(ty, number).known().unwrap()
}

fn edges(ty: Type) -> Vec<u64> {
    let (width, sign) = (u64::from(ty.bits()), 1 << (ty.bits() - 1));
    if ty.is_int() {
        let positive = [
            0,
            1,
            2,
            3,
            7,
            31,
            32,
            width - 1,
            width,
            1 << (width / 2),
            (1 << 24) + 1,
            sign - 1,
            sign / 2,
        ];
        return positive
            .into_iter()
            .flat_map(|it| [it, !it])
            .map(|it| it & mask(ty.bits()))
            .collect();
    }
    let (infinity, normal) = (float(ty, f64::INFINITY), 1 << fraction_bits(ty));
    let numbers = [0.0, 0.5, 1.0, 2.5, 2f64.powi(31), 2f64.powi(63)].map(|it| float(ty, it));
    let (below_half, odd) = (numbers[1] - 1, float(ty, normal as f64) + 1);
    let others =
        [1, normal - 1, normal, below_half, odd, infinity - 1, infinity, infinity | (normal / 2)];
    numbers.into_iter().chain(others).flat_map(|it| [it, it | sign]).collect()
}

fn seeded(ty: Type, random: &mut Random) -> u64 {
    let (word, width) = (random.word(), u64::from(ty.bits()));
    let bits = match random.below(4) {
        0 => word,
        1 if ty.is_int() => word % width,
        2 if ty.is_int() => word << random.below(width),
        _ if ty.is_int() => (word as i64 >> random.below(64)) as u64,
        1 => float(ty, (word % 2048) as f64 / 4.0 - 256.0),
        // Short fractions make ties.
        2 => word & !mask(1 + random.below(fraction_bits(ty).into()) as u32),
        _ => float(ty, word as i64 as f64 / 2f64.powi(random.below(80) as i32 - 1)),
    };
    bits & mask(ty.bits())
}

/// Each thread has one case of each operation.
fn check(operations: &[Operation], count: usize) {
    let (mut gpu, mut random, mut faults) = (Gpu::open(), Random(1), Vec::new());
    for group in operations.chunks(OPERATIONS_PER_KERNEL) {
        let body = function(&[Type::I64], |out| {
            let base = own_bytes(out, 8 * SLOTS as i64);
            for (first, operation) in (0..).step_by(count * SLOTS).zip(group) {
                let mut words = operation.inst.words;
                for (index, ty) in operation.operand_types().into_iter().enumerate() {
                    words[index] = match operation.constant {
                        Some((position, bits)) if position == index => {
                            out.constant(ty, &bits.to_le_bytes()).0
                        }
                        _ => load(out, ty, base, first + index).0,
                    };
                }
                let result = out.push(operation.inst.op, operation.inst.ty(), words);
                store(out, result, base, first + SLOTS - 1);
            }
        });
        let cases = Vec::from_iter(group.iter().flat_map(|it| it.cases(count, &mut random)));
        let results = gpu.run(kernel(&body), count as u32 / THREADS, cases.as_flattened());
        for (operation, results) in group.iter().zip(results.chunks(count * SLOTS)) {
            let is_wrong =
                |it: &&[u64]| !operation.gives(it, it[3]) && !operation.gives_if_flushed(it, it[3]);
            faults.extend(results.chunks(SLOTS).filter(is_wrong).take(2).map(|it| {
                format!(
                    "{:?} of {:x?} gives {:x}, not {:x?}",
                    operation,
                    &it[..3],
                    it[3],
                    operation.expected(it)
                )
            }));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn check_types(types: &[Type]) {
    let operations = Vec::from_iter(types.iter().flat_map(|&ty| Operation::all(ty)));
    assert!(operations.len() > 50 * types.len());
    check(&operations, 1024);
}

#[test]
fn narrow_integers() {
    check_types(&TYPES[..3]);
}

#[test]
fn wide_integers() {
    check_types(&TYPES[3..5]);
}

#[test]
fn floats() {
    check_types(&TYPES[5..]);
}

/// A driver folds these by rules of its own.
#[test]
fn constant_operands() {
    let mut operations = Vec::new();
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64] {
        for op in [Op::UDiv, Op::SDiv, Op::URem, Op::SRem, Op::UMulHigh] {
            let divisors = [7, -4i64 as u64 & mask(ty.bits()), 1 << (ty.bits() - 1)];
            operations.extend(
                divisors.map(|bits| Operation {
                    constant: Some((1, bits)),
                    ..Operation::new(op, ty, 0)
                }),
            );
        }
    }
    let has_two = |it: &Operation| it.inst.op.arity() == 2;
    for operation in TYPES[5..].iter().flat_map(|&ty| Operation::all(ty)).filter(has_two) {
        for (position, number) in
            [(0, 0.0), (1, 0.0), (1, -0.0), (0, 1.0), (0, -f64::INFINITY), (1, f64::NAN)]
        {
            operations.push(Operation {
                constant: Some((position, float(operation.inst.ty(), number))),
                ..operation
            });
        }
    }
    check(&operations, 128);
}

#[test]
fn fma_rounds_once() {
    check(&[Type::F32, Type::F64].map(|ty| Operation::new(Op::Fma, ty, 0)), 1 << 15);
}

#[test]
fn constants_keep_their_bits() {
    let all = Vec::from_iter(
        TYPES.into_iter().flat_map(|ty| edges(ty).into_iter().map(move |bits| (ty, bits))),
    );
    let body = function(&[Type::I64], |out| {
        for (slot, &(ty, bits)) in all.iter().enumerate() {
            let constant = out.constant(ty, &bits.to_le_bytes());
            store(out, constant, Value(0), slot);
        }
    });
    let found = Gpu::open().run(
        bisel_spirv::Kernel { threads: 1, ..kernel(&body) },
        1,
        &vec![0; all.len()],
    );
    assert_eq!(found, Vec::from_iter(all.iter().map(|it| it.1)));
}

#[test]
fn arithmetic_is_neither_regrouped_nor_fused() {
    let body = function(&[Type::I64], |out| {
        let [x, y, z] = [0, 1, 2].map(|slot| load(out, Type::F32, Value(0), slot));
        let [one, zero, large] =
            [1f32, 0.0, 12582912.0].map(|it| out.constant(Type::F32, &it.to_le_bytes()));
        let sums = [
            out.binary(Op::FAdd, Type::F32, x, large),
            out.ternary(Op::FMulAdd, Type::F32, x, one, large),
        ];
        let square = out.binary(Op::FMul, Type::F32, y, y);
        let last = [
            (Op::FSub, sums[0], large),
            (Op::FSub, sums[1], large),
            (Op::FSub, square, one),
            (Op::FAdd, z, zero),
            (Op::FMul, z, zero),
        ];
        for (slot, (op, a, b)) in last.into_iter().enumerate() {
            let result = out.binary(op, Type::F32, a, b);
            store(out, result, Value(0), slot);
        }
    });
    let (y, slot) = (1.0 + 2f32.powi(-12), |number: f32| u64::from(number.to_bits()));
    let found = Gpu::open().run(
        bisel_spirv::Kernel { threads: 1, ..kernel(&body) },
        1,
        &[2.75, y, -0.0, 0.0, 0.0].map(slot),
    );
    assert_eq!(found, [3.0, 3.0, y * y - 1.0, 0.0, -0.0].map(slot));
}
