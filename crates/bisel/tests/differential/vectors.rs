//! Short chains of vector operations at random types, so that each meets the others' results:
//! masks of any width, vectors with spare lanes, and constants.

mod intrinsics;

use crate::operations::{FLOAT_PREDICATES, INT_PREDICATES};
use crate::suite::{INPUT_SIZE, Suite, out_at};
use crate::support::Target;
use crate::types::{Domain, Type, float, int};

const CASES: usize = 500;
/// The room in `@out` for each value: 64 lanes of 64 bits.
const ROOM: u32 = 512;
const STEPS: u32 = 4;
const INTEGERS: [u32; 4] = [8, 16, 32, 64];

#[derive(Clone)]
struct Value {
    ty: Type,
    name: String,
}

struct Chain<'a> {
    suite: &'a mut Suite,
    body: String,
    count: usize,
    /// The inputs, and the results so far.
    values: Vec<Value>,
}

pub fn generate(target: &'static Target, seed: u64) -> Suite {
    let mut suite = Suite::new(target, seed);
    (suite.out_size, suite.pool_size) = (ROOM * (STEPS + 4), 6);
    // Everything is done by lanes there, which is slow for `llc` and has few paths.
    suite.keeps_one_in = if target.is_gpu() { 30 } else { 1 };
    let count = if target.name == "riscv64" { CASES / 4 } else { CASES };
    (0..count).for_each(|_| case(&mut suite));
    suite
}

fn case(suite: &mut Suite) {
    let lane = suite.random.pick(
        &[8, 8, 16, 16, 32, 32, 64, 64]
            .map(int)
            .into_iter()
            .chain([32, 64].map(float))
            .collect::<Vec<_>>(),
    );
    let most = 8 * INPUT_SIZE / lane.bits;
    let odd = 1 + suite.random.below(most);
    let ty = lane.vector(suite.random.pick(&[
        most,
        most / 2,
        most / 2,
        most / 4,
        most / 4,
        most / 4,
        most / 8,
        2,
        odd,
    ]));
    let mut chain = Chain { suite, body: String::new(), count: 0, values: Vec::new() };
    for index in 0..3 {
        let loaded = chain.emit(ty, format!("load {ty}, ptr %in{index}"));
        chain.values.push(loaded);
    }
    let mut value = chain.values[0].clone();
    for step in 0..STEPS {
        value = chain.step(value);
        chain.record(&value, step);
        chain.values.push(value.clone());
    }
    chain.record(&chain.values[0].clone(), STEPS);
    chain.body += "ret void\n";
    chain.suite.case(&ty.to_string(), [Some((ty, Domain::Any)); 3], &chain.body);
}

impl Chain<'_> {
    fn emit(&mut self, ty: Type, code: String) -> Value {
        self.count += 1;
        self.body += &format!("%v{} = {code}\n", self.count);
        Value { ty, name: format!("%v{}", self.count) }
    }

    fn call(&mut self, result: Type, name: &str, args: &[&Value]) -> Value {
        let args: Vec<_> = args.iter().map(|arg| (arg.ty, arg.name.as_str())).collect();
        let code = self.suite.intrinsic(&result.to_string(), name, &args);
        self.emit(result, code)
    }

    fn cast(&mut self, op: &str, value: &Value, to: Type) -> Value {
        self.emit(to, format!("{op} {} {} to {to}", value.ty, value.name))
    }

    fn binary(&mut self, op: &str, a: &Value, b: &Value) -> Value {
        let ty = if op.contains("cmp") { a.ty.of(int(1)) } else { a.ty };
        self.emit(ty, format!("{op} {} {}, {}", a.ty, a.name, b.name))
    }

    fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        self.emit(
            a.ty,
            format!(
                "select {} {}, {ty} {}, {ty} {}",
                condition.ty,
                condition.name,
                a.name,
                b.name,
                ty = a.ty
            ),
        )
    }

    fn constant(&mut self, ty: Type, domain: Domain) -> Value {
        let random = &mut self.suite.random;
        let name = match ty.is_vector && random.one_in(2) {
            true => format!("splat ({} {})", ty.times(1), ty.times(1).constant(domain, random)),
            false => ty.constant(domain, random),
        };
        Value { ty, name }
    }

    /// An earlier value of this type, a new one, or a constant.
    fn any(&mut self, ty: Type) -> Value {
        let earlier: Vec<_> = self.values.iter().filter(|value| value.ty == ty).cloned().collect();
        let input = self.suite.random.below(3);
        match self.suite.random.below(5) {
            0 => self.constant(ty, Domain::Any),
            1..4 if !earlier.is_empty() => self.suite.random.pick(&earlier),
            _ if ty.bits == 1 => {
                let compared = ty.of(int(self.suite.random.pick(&INTEGERS)));
                let [a, b] = [(); 2].map(|()| self.any(compared));
                self.binary("icmp slt", &a, &b)
            }
            _ if ty.bits * ty.lanes > 16 * INPUT_SIZE || !ty.bits.is_multiple_of(8) => {
                self.constant(ty, Domain::Any)
            }
            _ => {
                let loaded = self.emit(ty, format!("load {ty}, ptr %in{input}, align 1"));
                self.without_nans(loaded)
            }
        }
    }

    /// Which NaN an operation gives is not specified.
    fn without_nans(&mut self, value: Value) -> Value {
        if !value.ty.is_float {
            return value;
        }
        let is_nan = self.binary("fcmp uno", &value, &value);
        let quiet = (1u64 << (value.ty.bits - 1)) - 1;
        let lane = value.ty.times(1).literal(&quiet.into());
        let name =
            if value.ty.is_vector { format!("splat ({} {lane})", value.ty.times(1)) } else { lane };
        self.select(&is_nan, &Value { ty: value.ty, name }, &value)
    }

    fn record(&mut self, value: &Value, step: u32) {
        let value = match value.ty.bits {
            // There, `llc` loses the last lane of some vectors that it stores as three bytes.
            ..=8 if value.ty.lanes == 3 && self.suite.target.name == "aarch64" => {
                self.cast("sext", value, value.ty.of(int(16)))
            }
            bits if bits % 8 == 0 => value.clone(),
            1 if value.ty.lanes.is_multiple_of(8) && self.suite.random.one_in(2) => value.clone(),
            bits => self.cast("sext", value, value.ty.of(int(bits.next_power_of_two().max(8)))),
        };
        self.body += &format!(
            "store {} {}, ptr {}, align 1\n",
            value.ty,
            value.name,
            out_at(ROOM * step + step)
        );
    }

    fn step(&mut self, value: Value) -> Value {
        let ty = value.ty;
        match self.suite.random.below(21) {
            16 => self.masked(&value),
            17 => self.rearrange(&value),
            0..3 => self.shuffle(&value),
            3 | 4 => self.through_lane(&value),
            5 => {
                let condition = if self.suite.random.one_in(4) { int(1) } else { ty.of(int(1)) };
                let (condition, other) = (self.any(condition), self.any(ty));
                self.select(&condition, &value, &other)
            }
            6 => self.through_join(&value),
            7 => self.bitcast(&value),
            8 | 9 => self.convert(&value),
            10 | 11 => {
                let (kind, predicates) =
                    if ty.is_float { ("fcmp", FLOAT_PREDICATES) } else { ("icmp", INT_PREDICATES) };
                let (op, other) =
                    (format!("{kind} {}", self.suite.random.pick_word(predicates)), self.any(ty));
                self.binary(&op, &value, &other)
            }
            _ if ty.is_float => self.float_operation(&value),
            _ => self.integer_operation(&value),
        }
    }

    fn shuffle(&mut self, value: &Value) -> Value {
        let (ty, other) = (value.ty, self.any(value.ty));
        let (count, random) = (ty.lanes, &mut self.suite.random);
        let odd = 1 + random.below(16);
        let length = random.pick(&[count, count, count, count.div_ceil(2), 2 * count, odd]).min(64);
        let (start, group, kind) =
            (random.below(2 * count), 1 << random.below(3), random.below(10));
        let scattered: Vec<u32> = (0..64).map(|_| random.below(2 * count)).collect();
        let index = |lane: u32| match kind {
            0 => start,
            1 => start + lane,
            2 => (start & 1) * count / 2 + lane / 2 + lane % 2 * count,
            3 => (start & 1) + 2 * lane,
            4 => 2 * count - 1 - lane % count,
            5 => lane ^ start & 7,
            6 => lane + scattered[lane as usize] % 2 * count,
            7 => scattered[(lane / group) as usize] * group % count + lane % group,
            _ => scattered[(lane / group) as usize] * group + lane % group,
        } % (2 * count);
        let indices: Vec<_> = (0..length).map(|lane| format!("i32 {}", index(lane))).collect();
        let mask = format!("<{length} x i32> <{}>", indices.join(", "));
        self.emit(
            ty.vector(length),
            format!("shufflevector {ty} {}, {ty} {}, {mask}", value.name, other.name),
        )
    }

    fn broadcast(&mut self, value: &Value) -> Value {
        let (ty, zeros) = (value.ty, value.ty.of(int(32)));
        self.emit(
            ty,
            format!("shufflevector {ty} {}, {ty} poison, {zeros} zeroinitializer", value.name),
        )
    }

    fn lane_index(&mut self, count: u32) -> String {
        if !self.suite.random.one_in(4) {
            return self.suite.random.below(count).to_string();
        }
        let any = self.any(int(32));
        self.emit(int(32), format!("urem i32 {}, {count}", any.name)).name
    }

    /// Takes a lane, or all of them reduced to one, and puts that into another vector.
    fn through_lane(&mut self, value: &Value) -> Value {
        let (ty, lane) = (value.ty, value.ty.times(1));
        let scalar = if ty.is_float || self.suite.random.one_in(2) {
            let index = self.lane_index(ty.lanes);
            self.emit(lane, format!("extractelement {ty} {}, i32 {index}", value.name))
        } else {
            let name = self.suite.random.pick_word("add add mul and or or xor smin smax umin umax");
            self.call(lane, &format!("vector.reduce.{name}.{}", ty.suffix()), &[value])
        };
        if self.suite.random.one_in(4) {
            let first =
                self.emit(ty, format!("insertelement {ty} poison, {lane} {}, i32 0", scalar.name));
            return self.broadcast(&first);
        }
        let (other, index) = (self.any(ty), self.lane_index(ty.lanes));
        self.emit(
            ty,
            format!("insertelement {ty} {}, {lane} {}, i32 {index}", other.name, scalar.name),
        )
    }

    /// Through a phi, with a call on one side, so that everything is spilled.
    fn through_join(&mut self, value: &Value) -> Value {
        let (other, condition) = (self.any(value.ty), self.any(int(1)));
        let (ty, block) = (value.ty, format!("b{}", self.count));
        self.count += 1;
        self.suite.declare("i32 @rand()".into());
        self.body += &format!(
            "br label %{block}\n{block}:\nbr i1 {}, label %{block}.side, label %{block}.join\n\
             {block}.side:\n%{block}.unused = call i32 @rand()\nbr label %{block}.join\n{block}.join:\n",
            condition.name
        );
        let joined = self.emit(
            ty,
            format!("phi {ty} [{}, %{block}], [{}, %{block}.side]", value.name, other.name),
        );
        self.emit(ty, format!("freeze {ty} {}", joined.name))
    }

    fn bitcast(&mut self, value: &Value) -> Value {
        let (bits, original) = (value.ty.bits * value.ty.lanes, value.ty.bits);
        let mut value = value.clone();
        if bits <= 256 && self.suite.random.one_in(2) {
            let whole = self.cast("bitcast", &value, int(bits));
            let other = self.constant(int(bits), Domain::Any);
            value = self.binary("add", &whole, &other);
        }
        // `llc` fails on long masks of odd length.
        let fits = |&lane: &u32| match lane {
            1 => bits <= 8 || [16, 32, 64].contains(&bits),
            _ => bits % lane == 0 && bits / lane <= 64,
        };
        let fitting = [1, 8, 16, 32, 64, if original == 1 { bits } else { original }]
            .into_iter()
            .filter(fits);
        let lane = self.suite.random.pick(&fitting.collect::<Vec<_>>());
        self.cast("bitcast", &value, int(lane).vector(bits / lane))
    }

    fn convert(&mut self, value: &Value) -> Value {
        let (ty, random) = (value.ty, &mut self.suite.random);
        let (whole, sign) = (
            ty.of(int(random.pick(&[1, 8, 8, 16, 16, 32, 32, 64, 64, 5]))),
            random.pick(&["s", "u"]),
        );
        let real = ty.of(float(random.pick(&[32, 64])));
        let converted = match (ty.is_float, random.below(3)) {
            (false, 0) => self.cast(&format!("{sign}itofp"), value, real),
            (false, _) if whole.bits < ty.bits => self.cast("trunc", value, whole),
            (false, _) if whole.bits > ty.bits => {
                self.cast(if sign == "s" { "sext" } else { "zext" }, value, whole)
            }
            (false, _) => value.clone(),
            // RISC-V's libgcc has no routines for halves.
            (_, 0) if ty.bits == 32 && random.one_in(2) && self.suite.target.name != "riscv64" => {
                let halves = self.cast("fptrunc", value, ty.of(float(16)));
                let halves = self.shuffle(&halves);
                self.cast("fpext", &halves, halves.ty.of(float(32)))
            }
            (_, 0) if ty.bits == 32 => self.cast("fpext", value, ty.of(float(64))),
            (_, 0) => self.cast("fptrunc", value, ty.of(float(32))),
            (_, 1) if whole.bits > 1 => self.call(
                whole,
                &format!("fpto{sign}i.sat.{}.{}", whole.suffix(), ty.suffix()),
                &[value],
            ),
            _ => {
                let size = self.call(ty, &format!("fabs.{}", ty.suffix()), &[value]);
                let limit = Value {
                    ty,
                    name: format!("splat ({} {}.0)", ty.times(1), 1u64 << (whole.bits.max(8) - 1)),
                };
                let fits = self.binary("fcmp olt", &size, &limit);
                let small = self.select(
                    &fits,
                    if sign == "s" { value } else { &size },
                    &Value { ty, name: "zeroinitializer".into() },
                );
                self.cast(&format!("fpto{sign}i"), &small, whole.of(int(whole.bits.max(8))))
            }
        };
        self.without_nans(converted)
    }

    fn float_operation(&mut self, value: &Value) -> Value {
        let (ty, b, c) = (value.ty, self.any(value.ty), self.any(value.ty));
        let name = self.suite.random.pick_word(
            "fadd fsub fmul fdiv fneg fabs sqrt floor ceil trunc rint round copysign fma",
        );
        let intrinsic = format!("{name}.{}", ty.suffix());
        let result = match name {
            "fadd" | "fsub" | "fmul" | "fdiv" => self.binary(name, value, &b),
            "fneg" => self.emit(ty, format!("fneg {ty} {}", value.name)),
            "copysign" => self.call(ty, &intrinsic, &[value, &b]),
            "fma" => self.call(ty, &intrinsic, &[value, &b, &c]),
            _ => self.call(ty, &intrinsic, &[value]),
        };
        self.without_nans(result)
    }

    fn integer_operation(&mut self, value: &Value) -> Value {
        let (ty, other) = (value.ty, self.any(value.ty));
        let name = self.suite.random.pick_word(
            "add sub mul mul and or xor shl shl lshr lshr ashr ashr udiv urem sdiv srem smin smax umin umax uadd.sat usub.sat sadd.sat ssub.sat \
             abs ctlz ctpop bswap bitreverse fshl fshr",
        );
        let intrinsic = format!("{name}.{}", ty.suffix());
        match name {
            "add" | "sub" | "mul" | "and" | "or" | "xor" => self.binary(name, value, &other),
            _ if ty.bits < 8 => self.binary("and", value, &other),
            "shl" | "lshr" | "ashr" => {
                let mut amount = self.constant(ty, Domain::Below(ty.bits));
                if self.suite.random.one_in(3) {
                    amount = self.binary("and", &other, &amount);
                    if self.suite.random.one_in(2) {
                        amount = self.broadcast(&amount);
                    }
                }
                self.binary(name, value, &amount)
            }
            "udiv" if self.suite.random.one_in(2) => {
                let odd = self.binary(
                    "or",
                    &other,
                    &Value { ty, name: format!("splat (i{} 1)", ty.bits) },
                );
                self.binary(name, value, &odd)
            }
            "udiv" | "urem" | "sdiv" | "srem" => {
                let divisor = self.constant(ty, Domain::NotZeroOrMinusOne);
                self.binary(name, value, &divisor)
            }
            "abs" | "ctlz" => {
                self.call(ty, &intrinsic, &[value, &Value { ty: int(1), name: "false".into() }])
            }
            "bswap" if ty.bits == 8 => value.clone(),
            "ctpop" | "bswap" | "bitreverse" => self.call(ty, &intrinsic, &[value]),
            "fshl" | "fshr" => {
                let (low, amount) =
                    (self.suite.random.pick(&[value, &other]), self.constant(ty, Domain::Any));
                self.call(ty, &intrinsic, &[value, low, &amount])
            }
            _ => self.call(ty, &intrinsic, &[value, &other]),
        }
    }
}
