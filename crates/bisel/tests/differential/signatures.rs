//! Random signatures, called from our code into `llc`'s and the other way round. The callee records
//! each scalar or vector that it receives, and the caller each that it gets back.

use crate::suite::{CASE_PARAMS, Suite, out_at};
use crate::support::{Target, can_run};
use crate::types::{BFLOAT, Domain, Type, float, floats, int};
use bisel_tools::Random;

const SIGNATURES: usize = 150;
const NOISE_SIZE: u32 = 2048;
/// The bytes in the largest vector.
const MAX_VECTOR: u32 = 256;

#[derive(Clone)]
enum Shape {
    Scalar(Type),
    Array(u32, Box<Shape>),
    Struct { fields: Vec<Shape>, is_packed: bool },
}

impl Shape {
    fn new(scalars: &[Type], depth: u32, random: &mut Random) -> Shape {
        match random.below(6) {
            0 if depth > 0 => {
                let length = random.pick(&[0, 1, 2, 2, 2, 3, 4, 4]);
                Shape::Array(length, Box::new(Shape::new(scalars, depth - 1, random)))
            }
            1 if depth > 0 => Shape::record(scalars, depth, random),
            _ => Shape::Scalar(random.pick(scalars)),
        }
    }

    fn record(scalars: &[Type], depth: u32, random: &mut Random) -> Shape {
        let fields =
            (0..1 + random.below(4)).map(|_| Shape::new(scalars, depth - 1, random)).collect();
        Shape::Struct { fields, is_packed: random.one_in(6) }
    }

    fn text(&self) -> String {
        match self {
            Shape::Scalar(ty) => ty.to_string(),
            Shape::Array(length, element) => format!("[{length} x {}]", element.text()),
            Shape::Struct { fields, is_packed } => {
                let fields = fields.iter().map(Shape::text).collect::<Vec<_>>().join(", ");
                if *is_packed { format!("<{{ {fields} }}>") } else { format!("{{ {fields} }}") }
            }
        }
    }

    /// Each scalar, with its indices as `extractvalue` takes them.
    fn leaves(&self) -> Vec<(Type, String)> {
        let members = match self {
            Shape::Scalar(ty) => return vec![(*ty, String::new())],
            Shape::Array(length, element) => vec![(**element).clone(); *length as usize],
            Shape::Struct { fields, .. } => fields.clone(),
        };
        let within = |(index, member): (usize, Shape)| {
            member.leaves().into_iter().map(move |(ty, path)| (ty, format!(", {index}{path}")))
        };
        members.into_iter().enumerate().flat_map(within).collect()
    }

    /// An attribute for a value of this shape, or nothing.
    fn extension(&self, random: &mut Random) -> &'static str {
        match self {
            Shape::Scalar(ty) if !ty.is_float && !ty.is_vector => {
                random.pick(&["", "signext", "zeroext"])
            }
            _ => "",
        }
    }
}

/// A caller and its callee, as they are being written.
struct Pair<'a> {
    random: &'a mut Random,
    sides: [String; 2],
    types: Vec<String>,
    params: Vec<String>,
    args: Vec<String>,
    count: usize,
    /// The bytes of `@out` that are taken.
    recorded: u32,
}

const CALLER: usize = 0;
const CALLEE: usize = 1;

pub fn generate(target: &'static Target, seed: u64) -> Suite {
    let mut suite = Suite::new(target, seed);
    suite.out_size = 1 << 14;
    // At `-O0` it runs out of registers for some calls with `fastcc`.
    suite.optimizes_oracle = target.name == "riscv64";
    // The widest vector registers are part of the ABI. AVX-512 has its turn where it can run.
    if target.name == "x86_64" {
        suite.shared_flags = match seed % 4 {
            0 if can_run(target, "avx512bw") => &["-mattr=+avx512bw"],
            1 => &[],
            2 => &["-mattr=+avx2"],
            _ => &["-mattr=+avx"],
        };
    }
    if target.is_wasm() && seed % 2 == 1 {
        suite.shared_flags = &["-mattr=+simd128"];
    }
    suite.declare("void @take_argument(ptr, i32 signext, ptr)".into());
    suite.declare("void @llvm.va_start.p0(ptr)".into());
    suite.declare("void @llvm.va_copy.p0(ptr, ptr)".into());
    // With this bit clear in every byte, no float is a NaN, which the x87 would make quiet.
    let noise: String =
        (0..NOISE_SIZE).map(|_| format!("\\{:02X}", suite.random.below(256) & !4)).collect();
    suite.module +=
        &format!("@noise = internal global [{NOISE_SIZE} x i8] c\"{noise}\", align {MAX_VECTOR}\n");
    (0..SIGNATURES).for_each(|index| signature(&mut suite, index));
    suite
}

fn any_vector(target: &Target, random: &mut Random) -> Type {
    let odd = int(2 + random.below(62));
    let mut lanes = [1, 1, 8, 8, 16, 16, 32, 32, 64, 64, 128].map(int).to_vec();
    lanes.extend([odd, float(16), float(32), float(32), float(64), float(64), float(128)]);
    lanes.extend(matches!(target.name, "x86_64" | "aarch64").then_some(BFLOAT));
    let lane = random.pick(&lanes);
    let count = random.pick(&[1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 6, 7, 8, 8, 12, 16, 16, 32, 64]);
    // In memory, `llc` pads the halves of a long vector of odd integers.
    let count = if lane == odd && count == 12 { 3 } else { count };
    lane.vector(count.min(8 * MAX_VECTOR / lane.bits.next_power_of_two().max(32)))
}

/// Whole bytes for each lane of a vector, and whole words for a scalar.
fn roomy(ty: Type) -> Type {
    match ty {
        _ if ty.is_float => ty,
        _ if ty.is_vector => ty.of(int(ty.bits.next_power_of_two().max(8))),
        _ => int(ty.bits.next_multiple_of(64)),
    }
}

fn signature(suite: &mut Suite, index: usize) {
    let random = &mut suite.random;
    let mut all = [1, 8, 16, 32, 32, 64, 64, 128, 1 + random.below(64), 1 + random.below(256)]
        .map(int)
        .to_vec();
    all.extend(floats(suite.target).into_iter().chain([32, 64, 64].map(float)));
    let mut scalars: Vec<_> = (0..1 + random.below(6)).map(|_| random.pick(&all)).collect();
    let has_vectors = random.one_in(2);
    if has_vectors {
        scalars.truncate(random.below(3) as usize);
        scalars.extend((0..1 + random.below(3)).map(|_| any_vector(suite.target, random)));
    }
    let (is_variadic, is_fast) = (random.one_in(4), random.one_in(4));
    let convention = if is_fast && !is_variadic { "fastcc" } else { "" };
    let mut pair = Pair {
        random,
        sides: Default::default(),
        types: Vec::new(),
        params: Vec::new(),
        args: Vec::new(),
        count: 0,
        recorded: 0,
    };
    let depth = if has_vectors { 1 } else { 2 };
    let result = if pair.random.one_in(3) {
        Shape::record(&scalars, depth, pair.random)
    } else {
        Shape::new(&scalars, 1, pair.random)
    };
    let (ty, by_address) = (result.text(), pair.random.one_in(6));
    if by_address {
        let address = pair.emit(CALLER, format!("alloca {ty}"));
        pair.pass("ptr", &format!("sret({ty})"), &address);
    }
    // On RISC-V, `llc` loses the leaves that follow one that it passes by reference.
    let is_riscv = suite.target.name == "riscv64";
    let is_flat = is_riscv && scalars.iter().any(|ty| ty.bits > 128 || ty.lanes > 1);
    for _ in 0..pair.random.pick(&[1, 3, 7, 10, 14]) * if is_fast && !has_vectors { 2 } else { 1 } {
        let shape = Shape::new(&scalars, if is_flat { 0 } else { depth }, pair.random);
        // There and on WebAssembly, its callers and callees count an empty named parameter differently.
        if !((is_riscv || suite.target.is_wasm()) && is_variadic && shape.leaves().is_empty()) {
            pair.parameter(shape);
        }
    }
    if pair.params.is_empty() {
        pair.parameter(Shape::Scalar(scalars[0]));
    }
    let mut prototype = String::new();
    if is_variadic {
        prototype = format!("({}, ...)", pair.types.join(", "));
        pair.variadic_arguments(float(if suite.target.name == "x86_64" { 80 } else { 128 }));
    }
    let value = pair.make(CALLEE, &result);
    let returned = if by_address {
        format!("{convention} void")
    } else {
        format!("{convention} {} {ty}", result.extension(pair.random))
    };
    let call =
        format!("call {returned} {prototype} @CALLEE_callee{index}({})", pair.args.join(", "));
    let received = if by_address {
        pair.sides[CALLEE] += &format!("store {ty} {value}, ptr %p0\nret void\n");
        pair.sides[CALLER] += &(call + "\n");
        pair.emit(CALLER, format!("load {ty}, ptr %v1"))
    } else {
        pair.sides[CALLEE] += &format!("ret {ty} {value}\n");
        pair.emit(CALLER, call)
    };
    pair.record(CALLER, &result, &received);
    assert!(pair.recorded <= suite.out_size);
    let ([caller, callee], params) = (pair.sides, pair.params.join(", "));
    suite.module += &format!("define {returned} @SELF_callee{index}({params}) {{\n{callee}}}\n");
    for side in ["SELF", "PEER"] {
        let body = caller.replace("CALLEE", side);
        suite.module +=
            &format!("define void @SELF_calls_{side}{index}{CASE_PARAMS} {{\n{body}ret void\n}}\n");
    }
    suite.declare(format!("{returned} @PEER_callee{index}({params})"));
    for caller in ["ours", "llc"] {
        let symbols = [format!("{caller}_calls_PEER{index}"), format!("llc_calls_SELF{index}")];
        suite.compare(
            &format!("{caller} calling {returned} callee{index}({params})"),
            symbols,
            [None; 3],
        );
    }
}

impl Pair<'_> {
    fn emit(&mut self, side: usize, code: String) -> String {
        self.count += 1;
        self.sides[side] += &format!("%v{} = {code}\n", self.count);
        format!("%v{}", self.count)
    }

    /// Gives the parameter's name.
    fn pass(&mut self, ty: &str, attributes: &str, value: &str) -> String {
        let name = format!("%p{}", self.params.len());
        self.types.push(ty.into());
        self.params.push(format!("{ty} {attributes} {name}"));
        self.args.push(format!("{ty} {attributes} {value}"));
        name
    }

    fn parameter(&mut self, shape: Shape) {
        let (ty, value) = (shape.text(), self.make(CALLER, &shape));
        if shape.leaves().is_empty() || !self.random.one_in(8) {
            let extension = shape.extension(self.random);
            let param = self.pass(&ty, extension, &value);
            return self.record(CALLEE, &shape, &param);
        }
        let align = self.random.pick(&[4, 8, 8, 16]);
        let address = self.emit(CALLER, format!("alloca {ty}, align 16"));
        self.sides[CALLER] += &format!("store {ty} {value}, ptr {address}, align 16\n");
        let param = self.pass("ptr", &format!("byval({ty}) align {align}"), &address);
        let copy = self.emit(CALLEE, format!("load {ty}, ptr {param}, align {align}"));
        self.record(CALLEE, &shape, &copy);
    }

    fn variadic_arguments(&mut self, long_double: Type) {
        self.params.push("...".into());
        self.sides[CALLEE] += "%first = alloca [4 x i64]\n%list = alloca [4 x i64]\n\
            call void @llvm.va_start.p0(ptr %first)\ncall void @llvm.va_copy.p0(ptr %list, ptr %first)\n";
        for _ in 0..self.random.below(20) {
            let kind = self.random.pick(&[0, 1, 1, 2, 2, 2, 3, 4, 5]);
            let ty = [int(32), int(64), float(64), int(128), long_double, int(64).times(2)][kind];
            let value = self.scalar(CALLER, ty);
            self.args.push(format!("{ty} {value}"));
            let place = self.place(16);
            self.sides[CALLEE] +=
                &format!("call void @take_argument(ptr %list, i32 signext {kind}, ptr {place})\n");
        }
    }

    /// A constant, or a value that has dirty bits above it.
    fn scalar(&mut self, side: usize, ty: Type) -> String {
        if ty == float(80) || self.random.one_in(3) {
            return ty.constant(Domain::Any, self.random);
        }
        let wide = roomy(ty);
        let step = (wide.bits * wide.lanes / 8).next_power_of_two().max(32);
        let offset = self.random.below(NOISE_SIZE / step) * step;
        let value = self
            .emit(side, format!("load {wide}, ptr getelementptr (i8, ptr @noise, i64 {offset})"));
        if wide == ty { value } else { self.emit(side, format!("trunc {wide} {value} to {ty}")) }
    }

    fn make(&mut self, side: usize, shape: &Shape) -> String {
        shape.leaves().into_iter().fold("zeroinitializer".into(), |whole, (ty, path)| {
            let leaf = self.scalar(side, ty);
            if path.is_empty() {
                leaf
            } else {
                self.emit(side, format!("insertvalue {} {whole}, {ty} {leaf}{path}", shape.text()))
            }
        })
    }

    fn place(&mut self, size: u32) -> String {
        let start = self.recorded;
        self.recorded += size.next_multiple_of(16);
        out_at(start)
    }

    /// Integers are extended, which shows whether the other side kept a promise to do so.
    fn record(&mut self, side: usize, shape: &Shape, whole: &str) {
        for (mut ty, path) in shape.leaves() {
            let mut leaf = if path.is_empty() {
                whole.into()
            } else {
                self.emit(side, format!("extractvalue {} {whole}{path}", shape.text()))
            };
            if roomy(ty) != ty {
                let (extend, wide) = (self.random.pick_word("zext sext"), roomy(ty));
                (leaf, ty) = (self.emit(side, format!("{extend} {ty} {leaf} to {wide}")), wide);
            }
            let (start, size) = (self.recorded, ty.bits / 8 * ty.lanes);
            let place = self.place(size + 4 * u32::from(ty.lanes == 3));
            self.sides[side] += &format!("store {ty} {leaf}, ptr {place}, align 1\n");
            if ty.lanes == 3 {
                // `llc` may store the lane that it has added, so that is overwritten.
                let beyond = out_at(start + size);
                self.sides[side] += &format!("store volatile i32 0, ptr {beyond}, align 1\n");
            }
        }
    }
}
