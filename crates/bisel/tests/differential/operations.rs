//! Every operation at every kind of type, one to a function.

use crate::suite::{Suite, out_at};
use crate::support::Target;
use crate::types::Domain::{self, *};
use crate::types::{Type, float, floats, int};
use crate::variants::Operation;

const WIDTHS: [u32; 15] = [1, 3, 8, 13, 16, 24, 32, 33, 48, 64, 65, 100, 128, 192, 200];
pub const INT_PREDICATES: &str = "eq ne ult ule ugt uge slt sle sgt sge";
pub const FLOAT_PREDICATES: &str =
    "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true";
const OPERANDS: [&str; 3] = ["$a", "$b", "$c"];

pub fn generate(target: &'static Target, seed: u64) -> Suite {
    let mut suite = Suite::new(target, seed);
    suite.keeps_one_in = if target.is_gpu() { 20 } else { 1 };
    for bits in WIDTHS {
        integers(&mut suite, int(bits));
        resizes(&mut suite, int(bits));
    }
    for ty in floats(target) {
        arithmetic_of_floats(&mut suite, ty);
        conversions(&mut suite, ty);
    }
    for bits in [8, 16, 32, 64] {
        atomics(&mut suite, int(bits));
        trees(&mut suite, int(bits));
    }
    // Whatever `vectors` leaves out is done by lanes.
    let shapes = [(8, 16), (16, 3), (16, 8), (32, 2), (32, 4), (32, 8), (64, 2)];
    let (bits, lanes) = suite.random.pick(&shapes);
    integers(&mut suite, int(bits).times(lanes));
    let (bits, lanes) = suite.random.pick(&shapes[3..]);
    arithmetic_of_floats(&mut suite, float(bits).times(lanes));
    bulk(&mut suite);
    suite
}

fn add(suite: &mut Suite, result: Type, operands: &[(Type, Domain)], code: String) {
    Operation { code, operands, result, keeps_nan: false }.add_to(suite);
}

/// An intrinsic that is overloaded on the type of all its operands and of its result.
fn call(suite: &mut Suite, name: &str, ty: Type, count: usize) -> String {
    let args: Vec<_> = OPERANDS[..count].iter().map(|&operand| (ty, operand)).collect();
    suite.intrinsic(&ty.to_string(), &format!("{name}.{}", ty.suffix()), &args)
}

fn integers(suite: &mut Suite, ty: Type) {
    let (any, amount, mask) = ((ty, Any), (ty, Below(ty.bits)), int(1).times(ty.lanes));
    // For WebAssembly, `llc` cannot divide a wider number with a sign by a power of two.
    let signed_cases = if suite.target.is_wasm() && ty.bits > 128 { 0 } else { ty.bits.min(2) };
    let mut binary = |ops: &str, operands| {
        ops.split(' ').for_each(|op| add(suite, ty, operands, format!("%r = {op} {ty} $a, $b")));
    };
    let (plain, shift, unsigned) = ([any; 2], [any, amount], [any, (ty, NotZero)]);
    let signed = [[(ty, NotSmallest), (ty, NotZero)], [any, (ty, NotZeroOrMinusOne)]];
    binary("add sub mul and or xor", &plain);
    binary("shl lshr ashr", &shift);
    binary("udiv urem", &unsigned);
    signed[..signed_cases as usize].iter().for_each(|operands| binary("sdiv srem", operands));
    for predicate in INT_PREDICATES.split(' ') {
        add(suite, mask, &plain, format!("%r = icmp {predicate} {ty} $a, $b"));
    }
    add(suite, ty, &[any, any, (int(1), Any)], format!("%r = select i1 $c, {ty} $a, {ty} $b"));
    let intrinsics: [(&str, &[_]); 4] = [
        (
            if ty.bits.is_multiple_of(16) { "ctpop bitreverse bswap" } else { "ctpop bitreverse" },
            &[any],
        ),
        ("smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat", &plain),
        ("ushl.sat sshl.sat", &shift),
        ("fshl fshr", &[any; 3]),
    ];
    for (names, operands) in intrinsics {
        for name in names.split(' ') {
            let mut code = format!("%r = {}", call(suite, name, ty, operands.len()));
            if ty.bits > 128 {
                // `llc` has no routine to reduce a funnel shift's amount at these widths.
                code = code.replace("$c", &ty.constant(Any, &mut suite.random));
            }
            if operands.len() == 3 {
                add(suite, ty, &plain, code.replace("$b", "$a").replace("$c", "$b"));
            }
            add(suite, ty, operands, code);
        }
    }
    let suffix = ty.suffix();
    for name in ["abs", "ctlz", "cttz"] {
        let args = [(ty, "$a"), (int(1), "false")];
        let call = suite.intrinsic(&ty.to_string(), &format!("{name}.{suffix}"), &args);
        // For zero, the `ctzw` of QEMU 7 counts on into the upper half of the register.
        let avoids_zero = name == "cttz" && ty.bits == 32 && suite.target.name == "riscv64";
        add(suite, ty, &[(ty, if avoids_zero { NotZero } else { Any })], format!("%r = {call}"));
    }
    let args = [(ty, "$a"), (ty, "$b")];
    for name in ["uadd", "sadd", "usub", "ssub", "umul", "smul"] {
        let pair = format!("{{ {ty}, {mask} }}");
        let call = suite.intrinsic(&pair, &format!("{name}.with.overflow.{suffix}"), &args);
        let wide = int(ty.bits.next_multiple_of(8)).times(ty.lanes);
        let extend = if wide == ty { "bitcast" } else { "zext" };
        let code = format!(
            "%p = {call}\n%v = extractvalue {pair} %p, 0\n%w = {extend} {ty} %v to {wide}\n\
             store {wide} %w, ptr %m\n%r = extractvalue {pair} %p, 1"
        );
        add(suite, mask, &plain, code);
    }
    for name in ["scmp", "ucmp"] {
        let result =
            int(if ty.lanes > 1 { 8 } else { suite.random.pick(&[2, 8, 32, 128]) }).times(ty.lanes);
        let call = suite.intrinsic(
            &result.to_string(),
            &format!("{name}.{}.{suffix}", result.suffix()),
            &args,
        );
        add(suite, result, &plain, format!("%r = {call}"));
    }
}

fn resizes(suite: &mut Suite, from: Type) {
    for to in WIDTHS.map(int).into_iter().filter(|&to| to != from) {
        let op = if to.bits < from.bits { "trunc" } else { suite.random.pick_word("zext sext") };
        add(suite, to, &[(from, Any)], format!("%r = {op} {from} $a to {to}"));
    }
    // The bits that pad the last byte are unspecified, so that byte is overwritten.
    let code = format!(
        "%p = getelementptr i8, ptr %m, i64 1\nstore {from} $a, ptr %p, align 1\n\
         %r = load {from}, ptr %p, align 1\n%q = getelementptr i8, ptr %m, i64 {}\nstore i8 0, ptr %q",
        from.bits.div_ceil(8)
    );
    add(suite, from, &[(from, Any)], code);
}

fn arithmetic_of_floats(suite: &mut Suite, ty: Type) {
    let (any, mask) = ([(ty, Any); 3], int(1).times(ty.lanes));
    for op in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
        // A GPU has no libm.
        if op == "frem" && suite.target.is_gpu() {
            continue;
        }
        add(suite, ty, &any[..2], format!("%r = {op} {ty} $a, $b"));
    }
    for predicate in FLOAT_PREDICATES.split(' ') {
        add(suite, mask, &any[..2], format!("%r = fcmp {predicate} {ty} $a, $b"));
    }
    let rounding = "sqrt floor ceil trunc rint nearbyint round roundeven";
    // `llc` cannot select these for the wide formats, except on RISC-V.
    let has_extrema = ty.bits <= 64 || suite.target.name == "riscv64";
    let extrema = if has_extrema { "minimum maximum minimumnum maximumnum" } else { "" };
    for (names, count) in [(rounding, 1), (extrema, 2), ("fma", 3)] {
        for name in names.split_whitespace() {
            let call = call(suite, name, ty, count);
            add(suite, ty, &any[..count], format!("%r = {call}"));
        }
    }
    for name in ["minnum", "maxnum"] {
        // Adding zero hides the sign of a zero, which is unspecified.
        let call = call(suite, name, ty, 2);
        add(suite, ty, &any[..2], format!("%z = {call}\n%r = fadd {ty} %z, zeroinitializer"));
    }
    let on_bits = [
        (format!("fneg {ty} $a"), &any[..1]),
        (call(suite, "fabs", ty, 1), &any[..1]),
        (call(suite, "copysign", ty, 2), &any[..2]),
        (format!("select i1 $c, {ty} $a, {ty} $b"), &[any[0], any[0], (int(1), Any)]),
    ];
    for (code, operands) in on_bits {
        // PTX's instructions for signs may give any NaN for one.
        let keeps_nan = !suite.target.is_gpu() || code.starts_with("select");
        Operation { code: format!("%r = {code}"), operands, result: ty, keeps_nan }.add_to(suite);
    }
    for index in 0..16 {
        let classes = if index < 10 { 1 << index } else { suite.random.below(1024) }.to_string();
        let (name, args) =
            (format!("is.fpclass.{}", ty.suffix()), [(ty, "$a"), (int(32), &classes)]);
        let call = suite.intrinsic(&mask.to_string(), &name, &args);
        add(suite, mask, &[(ty, AlsoSignalling)], format!("%r = {call}"));
    }
}

fn conversions(suite: &mut Suite, ty: Type) {
    for to in floats(suite.target).into_iter().filter(|&to| to != ty) {
        let op = if to.bits < ty.bits { "fptrunc" } else { "fpext" };
        add(suite, to, &[(ty, Any)], format!("%r = {op} {ty} $a to {to}"));
    }
    let bits = int(ty.bits);
    add(suite, bits, &[(ty, Any)], format!("%r = bitcast {ty} $a to {bits}"));
    for whole in WIDTHS.map(int).into_iter().filter(|whole| whole.bits <= 128) {
        for (sign, domain) in [('s', Signed(whole.bits)), ('u', Unsigned(whole.bits))] {
            add(suite, ty, &[(whole, Any)], format!("%r = {sign}itofp {whole} $a to {ty}"));
            add(suite, whole, &[(ty, domain)], format!("%r = fpto{sign}i {ty} $a to {whole}"));
            let name = format!("fpto{sign}i.sat.{whole}.{}", ty.suffix());
            let call = suite.intrinsic(&whole.to_string(), &name, &[(ty, "$a")]);
            add(suite, whole, &[(ty, Any)], format!("%r = {call}"));
        }
    }
}

fn atomics(suite: &mut Suite, ty: Type) {
    let (any, bytes) = ([(ty, Any); 3], ty.bits / 8);
    let start = |suite: &mut Suite, ty: Type| {
        let index = suite.random.below(4);
        format!("%p = getelementptr {ty}, ptr %m, i64 {index}\nstore {ty} $a, ptr %p\n")
    };
    for op in "xchg add sub and nand or xor max min umax umin".split(' ') {
        let order = suite.random.pick_word("monotonic acquire release acq_rel seq_cst");
        let code = format!("{}%r = atomicrmw {op} ptr %p, {ty} $b {order}", start(suite, ty));
        add(suite, ty, &any[..2], code);
    }
    for (result, field) in [(ty, 0), (int(1), 1)] {
        let code = start(suite, ty)
            + &format!(
                "%x = cmpxchg ptr %p, {ty} $b, {ty} $c seq_cst acquire\n%r = extractvalue {{ {ty}, i1 }} %x, {field}"
            );
        add(suite, result, &any, code);
    }
    for order in ["monotonic", "seq_cst"] {
        let place = format!("ptr %m {order}, align {bytes}");
        add(
            suite,
            ty,
            &any[..1],
            format!("store atomic {ty} $a, {place}\n%r = load atomic {ty}, {place}"),
        );
    }
    if ty.bits >= 32 {
        let ty = float(ty.bits);
        for op in ["xchg", "fadd", "fsub"] {
            // PTX's flushes subnormal singles to zero.
            if op == "fadd" && ty.bits == 32 && suite.target.is_gpu() {
                continue;
            }
            let code = format!("{}%r = atomicrmw {op} ptr %p, {ty} $b seq_cst", start(suite, ty));
            add(suite, ty, &[(ty, Signed(100)); 2], code);
        }
    }
}

/// The shapes that combining rules cover.
fn trees(suite: &mut Suite, ty: Type) {
    let any = [(ty, Any); 3];
    for outer in ["add", "sub", "and", "or", "xor"] {
        let (small, amount) = (suite.random.below(5), suite.random.below(ty.bits));
        let shift = suite.random.pick_word("shl lshr ashr");
        let inners = [
            format!("mul {ty} $b, $c"),
            format!("xor {ty} $b, -1"),
            format!("shl {ty} $b, {small}"),
            format!("{shift} {ty} $b, {amount}"),
        ];
        for inner in inners {
            let (order, count) =
                (suite.random.pick(&["$a, %i", "%i, $a"]), 2 + usize::from(inner.contains("$c")));
            add(suite, ty, &any[..count], format!("%i = {inner}\n%r = {outer} {ty} {order}"));
        }
        let code = format!(
            "store {ty} $a, ptr %m\n%i = load {ty}, ptr %m\n%j = {outer} {ty} %i, $b\nstore {ty} %j, ptr %m\n%r = load {ty}, ptr %m"
        );
        add(suite, ty, &any[..2], code);
    }
    for predicate in INT_PREDICATES.split(' ') {
        add(
            suite,
            int(1),
            &any[..2],
            format!("%i = and {ty} $a, $b\n%r = icmp {predicate} {ty} %i, 0"),
        );
        add(suite, int(1), &any[..1], format!("%r = icmp {predicate} {ty} $a, 0"));
    }
    for index in [8, 32, 64].map(int) {
        let offset = suite.random.pick(&[0, 8, 256, 2048, 4096, 32768, 1 << 24, 1i64 << 32])
            * suite.random.pick(&[1, -1]);
        let code = format!(
            "%i = sub {index} $b, 4\n%p = getelementptr i8, ptr %m, i64 {}\n%q = getelementptr {ty}, ptr %p, {index} %i\n\
             %u = getelementptr i8, ptr %q, i64 {offset}\nstore {ty} $a, ptr %u\n%r = load {ty}, ptr %u",
            32 - offset
        );
        add(suite, ty, &[any[0], (index, Below(8))], code);
    }
}

fn bulk(suite: &mut Suite) {
    let fill: String = (0..4)
        .map(|index| format!("%f{index} = load i256, ptr %in0\n%g{index} = mul i256 %f{index}, {}\nstore i256 %g{index}, ptr {}\n", index * 2 + 1, out_at(index * 32)))
        .collect();
    for (name, second) in [("memcpy.p0.p0", "ptr"), ("memmove.p0.p0", "ptr"), ("memset.p0", "i8")] {
        suite.declare(format!("void @llvm.{name}.i64(ptr, {second}, i64, i1)"));
        for length in 0..=64 {
            let align = suite.random.pick(&[1, 2, 4, 8, 16]);
            let [to, near] = [0; 2].map(|_| suite.random.below(2) * align);
            let from = match name {
                "memset.p0" => suite.random.pick_word("0 -1 90 %byte").to_string(),
                "memcpy.p0.p0" => format!("align {align} {}", out_at(80 + near)),
                _ => format!("align {align} {}", out_at(near)),
            };
            let call = format!(
                "call void @llvm.{name}.i64(ptr align {align} {}, {second} {from}, i64 {length}, i1 false)",
                out_at(to)
            );
            let body = format!("{fill}%byte = trunc i256 %f0 to i8\n{call}\nret void\n");
            suite.case(&call, [Some((int(256), Any)), None, None], &body);
        }
    }
}
