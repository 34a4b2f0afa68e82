//! Vectors for RISC-V's V extension, which generic SSA does not lower to.
//!
//! Every vector is one register, whatever its lanes. Each native takes a *shape*, the vector length
//! and type, and the target emits `vsetivli` where that changes. So a tail is just a shorter length.
//! A vector of `i1` is a mask, with a bit for each lane.

use bisel_graph::Node;
use bisel_graph::lower::POINTER;
use bisel_ir::{Builder, FloatPredicate, IntPredicate, Op, Type, Value};

use super::{Address, Simd, native};
use crate::Machine;
use crate::plan::Piece;

#[rustfmt::skip]
const DIRECT: &[(Op, &str)] = &[
    (Op::Add, "vadd"), (Op::Sub, "vsub"), (Op::Mul, "vmul"), (Op::And, "vand"), (Op::Or, "vor"), (Op::Xor, "vxor"),
    (Op::Shl, "vsll"), (Op::LShr, "vsrl"), (Op::AShr, "vsra"), (Op::SMin, "vmin"), (Op::SMax, "vmax"), (Op::UMin, "vminu"),
    (Op::UMax, "vmaxu"), (Op::FAdd, "vfadd"), (Op::FSub, "vfsub"), (Op::FMul, "vfmul"), (Op::FDiv, "vfdiv"),
    (Op::MinNum, "vfmin"), (Op::MaxNum, "vfmax"), (Op::CopySign, "vfsgnj"), (Op::Sqrt, "vfsqrt"),
];

/// The register group of half a register, which the narrow side of a conversion has.
const HALF_GROUP: u32 = 7;

/// Whether the node can be computed in lanes. `source` is the type of its first operand.
pub fn has(node: &Node, ty: Type, source: Option<Type>) -> bool {
    use Op::*;
    let Node::Apply(op, ..) = *node else { return node.operands().is_empty() };
    let source = source.unwrap_or(ty);
    match op {
        And | Or | Xor | Trunc | ZExt | SExt => true,
        _ if ty == Type::I1 && !matches!(op, ICmp | FCmp) => false,
        Select => true,
        _ if source == Type::I1 => false,
        // The other way would take `vfcvt.rtz`, on which qemu 7.2 aborts, so it could not be tested.
        SiToFp | UiToFp => ty.bits() == source.bits(),
        _ => {
            DIRECT.iter().any(|it| it.0 == op)
                || matches!(
                    op,
                    ICmp | FCmp
                        | Fma
                        | FMulAdd
                        | FNeg
                        | FAbs
                        | Minimum
                        | Maximum
                        | Bitcast
                        | FpExt
                        | FpTrunc
                )
        }
    }
}

pub struct Riscv {
    register: Type,
}

impl Riscv {
    pub fn new(machine: &Machine) -> Riscv {
        Riscv { register: Type::I64.filling(machine.widths[0]) }
    }

    fn shaped(
        &self,
        out: &mut Builder,
        name: &str,
        args: &[Value],
        [bytes, lanes, group]: [u32; 3],
        result: Option<Type>,
    ) -> Value {
        let shape = out.int(Type::I32, (lanes << 8 | bytes.ilog2() << 3 | group).into());
        native(out, &format!("rvv.{name}"), &[args, &[shape]].concat(), result)
    }

    fn run(&self, out: &mut Builder, name: &str, args: &[Value], ty: Type, lanes: u32) -> Value {
        self.shaped(out, name, args, [ty.bytes(), lanes, 0], Some(self.register))
    }

    fn number(&self, out: &mut Builder, ty: Type, number: i64, lanes: u32) -> Value {
        let scalar = out.int(POINTER, number);
        self.run(out, "splat", &[scalar], ty, lanes)
    }

    fn resize(
        &self,
        out: &mut Builder,
        op: Op,
        [to, mut from]: [Type; 2],
        mut vector: Value,
        lanes: u32,
    ) -> Value {
        if from == Type::I1 {
            let [yes, no] =
                [if op == Op::SExt { -1 } else { 1 }, 0].map(|it| self.number(out, to, it, lanes));
            return self.run(out, "vmerge", &[vector, yes, no], to, lanes);
        } else if to == Type::I1 {
            let one = self.number(out, from, 1, lanes);
            let low = self.run(out, "vand", &[vector, one], from, lanes);
            return self.run(out, "vmseq", &[low, one], from, lanes);
        }
        while from != to {
            from = Type::int(if op == Op::Trunc { from.bits() / 2 } else { 2 * from.bits() });
            vector = match op {
                Op::Trunc => self.shaped(
                    out,
                    "vnsrl",
                    &[vector],
                    [from.bytes(), lanes, HALF_GROUP],
                    Some(self.register),
                ),
                _ => self.run(
                    out,
                    if op == Op::SExt { "vsext" } else { "vzext" },
                    &[vector],
                    from,
                    lanes,
                ),
            };
        }
        vector
    }

    fn compare_floats(
        &self,
        out: &mut Builder,
        predicate: u8,
        ty: Type,
        [a, b]: [Value; 2],
        lanes: u32,
    ) -> Value {
        // A predicate is a set of outcomes: 1 equal, 2 greater, 4 less, 8 unordered.
        let mut run = |name: &str, args: [Value; 2]| self.run(out, name, &args, ty, lanes);
        let ordered = match if predicate & 8 != 0 { 15 - predicate } else { predicate } {
            1 => run("vmfeq", [a, b]),
            2 => run("vmflt", [b, a]),
            3 => run("vmfle", [b, a]),
            4 => run("vmflt", [a, b]),
            5 => run("vmfle", [a, b]),
            outcomes => {
                let either = [
                    run(if outcomes == 6 { "vmflt" } else { "vmfle" }, [a, b]),
                    run("vmflt", [b, a]),
                ];
                run("vmor", either)
            }
        };
        if predicate & 8 != 0 { run("vmnand", [ordered; 2]) } else { ordered }
    }

    fn access(
        &self,
        out: &mut Builder,
        ty: Type,
        stored: Option<Value>,
        at: Address,
        piece: Piece,
    ) -> Value {
        let mut args: Vec<Value> = stored.into_iter().chain([at.of_lane(out, 0)]).collect();
        let is_strided = at.step != i64::from(ty.bytes());
        args.extend(is_strided.then(|| out.int(POINTER, at.step)));
        let name = format!(
            "v{}{}e{}",
            if stored.is_some() { 's' } else { 'l' },
            if is_strided { "s" } else { "" },
            ty.bits()
        );
        self.shaped(
            out,
            &name,
            &args,
            [ty.bytes(), piece.active, 0],
            stored.is_none().then_some(self.register),
        )
    }
}

impl Simd for Riscv {
    fn splat(&self, out: &mut Builder, scalar: Value, lanes: u32) -> Value {
        let ty = out.type_of(scalar);
        let whole = if ty.is_int() { out.resize(POINTER, ty, scalar, false) } else { scalar };
        let vector = self.run(out, "splat", &[whole], ty, lanes);
        if ty == Type::I1 {
            self.resize(out, Op::Trunc, [ty, Type::I8], vector, lanes)
        } else {
            vector
        }
    }

    fn shorten(&self, _: &mut Builder, vector: Value, _: u32) -> Value {
        vector
    }

    fn count(&self, out: &mut Builder, ty: Type, lanes: u32) -> Value {
        self.run(out, "vid", &[], ty, lanes)
    }

    fn load(&self, out: &mut Builder, ty: Type, from: Address, piece: Piece) -> Value {
        self.access(out, ty, None, from, piece)
    }

    fn store(&self, out: &mut Builder, ty: Type, vector: Value, to: Address, piece: Piece) {
        self.access(out, ty, Some(vector), to, piece);
    }

    fn apply(
        &self,
        out: &mut Builder,
        node: &Node,
        [ty, source]: [Type; 2],
        args: &[Value],
        lanes: u32,
    ) -> Value {
        let Node::Apply(op, _, predicate) = *node else { unreachable!("`has` allows no other") };
        let (a, last) = (args[0], args[args.len() - 1]);
        let (name, args) = match op {
            Op::Bitcast => return a,
            Op::Trunc | Op::ZExt | Op::SExt => return self.resize(out, op, [ty, source], a, lanes),
            Op::FpExt | Op::FpTrunc => {
                let name = if op == Op::FpExt { "vfwcvt.f.f" } else { "vfncvt.f.f" };
                return self.shaped(out, name, &[a], [4, lanes, HALF_GROUP], Some(self.register));
            }
            Op::FCmp => return self.compare_floats(out, predicate, source, [a, last], lanes),
            Op::ICmp => {
                let names = [
                    "vmseq", "vmsne", "vmsltu", "vmsleu", "vmsltu", "vmsleu", "vmslt", "vmsle",
                    "vmslt", "vmsle",
                ];
                let swaps = matches!(
                    IntPredicate::ALL[usize::from(predicate)].unsigned(),
                    IntPredicate::Uge | IntPredicate::Ugt
                );
                return self.run(
                    out,
                    names[usize::from(predicate)],
                    &if swaps { [last, a] } else { [a, last] },
                    source,
                    lanes,
                );
            }
            Op::Minimum | Op::Maximum => {
                let extreme = self.run(
                    out,
                    if op == Op::Minimum { "vfmin" } else { "vfmax" },
                    args,
                    ty,
                    lanes,
                );
                let are_ordered =
                    self.compare_floats(out, FloatPredicate::Ord as u8, ty, [a, last], lanes);
                ("vmerge", vec![are_ordered, extreme, self.run(out, "vfadd", args, ty, lanes)])
            }
            Op::And if ty == Type::I1 => ("vmand", args.to_vec()),
            Op::Or if ty == Type::I1 => ("vmor", args.to_vec()),
            Op::Xor if ty == Type::I1 => ("vmxor", args.to_vec()),
            Op::Select => ("vmerge", args.to_vec()),
            Op::Fma | Op::FMulAdd => ("vfmacc", vec![last, a, args[1]]),
            Op::FNeg => ("vfsgnjn", vec![a; 2]),
            Op::FAbs => ("vfsgnjx", vec![a; 2]),
            Op::SiToFp => ("vfcvt.f.x", vec![a]),
            Op::UiToFp => ("vfcvt.f.xu", vec![a]),
            _ => (
                DIRECT.iter().find(|it| it.0 == op).expect("`has` allows no other").1,
                args.to_vec(),
            ),
        };
        self.run(out, name, &args, ty, lanes)
    }

    fn upper(&self, out: &mut Builder, ty: Type, vector: Value, lanes: u32) -> Value {
        if ty == Type::I1 {
            let bytes = self.resize(out, Op::ZExt, [Type::I8, ty], vector, lanes);
            let upper = self.upper(out, Type::I8, bytes, lanes);
            return self.resize(out, Op::Trunc, [ty, Type::I8], upper, lanes);
        }
        let amount = out.int(Type::I32, (lanes / 2).into());
        self.run(out, "vslidedown", &[vector, amount], ty, lanes)
    }

    fn first(&self, out: &mut Builder, ty: Type, vector: Value) -> Value {
        let whole = if ty.is_int() { POINTER } else { ty };
        let scalar = self.shaped(out, "first", &[vector], [ty.bytes(), 1, 0], Some(whole));
        out.convert(Op::Trunc, ty, whole, scalar)
    }

    fn mul_add(&self, out: &mut Builder, ty: Type, operands: [Value; 3], lanes: u32) -> Value {
        self.run(out, "vfmacc", &operands, ty, lanes)
    }

    fn mul_add_scalar(
        &self,
        out: &mut Builder,
        ty: Type,
        operands: [Value; 3],
        lanes: u32,
    ) -> Value {
        self.mul_add(out, ty, operands, lanes)
    }

    fn takes_scalars(&self) -> bool {
        true
    }

    fn load_splat(
        &self,
        _: &mut Builder,
        _: Type,
        _: Address,
        _: u32,
        _: Option<[Value; 2]>,
    ) -> Option<Value> {
        None
    }
}
