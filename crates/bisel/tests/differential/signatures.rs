//! Random signatures, called from our code into `llc`'s and the other way round. The callee records
//! each scalar that it receives, and the caller each that it gets back.

use crate::random::Random;
use crate::suite::{CASE_PARAMS, Suite, out_at};
use crate::support::Target;
use crate::types::{Domain, Type, float, floats, int};

const SIGNATURES: usize = 150;
const NOISE_SIZE: u32 = 1024;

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
            Shape::Scalar(ty) if !ty.is_float => random.pick(&["", "signext", "zeroext"]),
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
    suite.declare("void @take_argument(ptr, i32 signext, ptr)".into());
    suite.declare("void @llvm.va_start.p0(ptr)".into());
    suite.declare("void @llvm.va_copy.p0(ptr, ptr)".into());
    // With this bit clear in every byte, no float is a NaN, which the x87 would make quiet.
    let noise: String =
        (0..NOISE_SIZE).map(|_| format!("\\{:02X}", suite.random.below(256) & !4)).collect();
    suite.module +=
        &format!("@noise = internal global [{NOISE_SIZE} x i8] c\"{noise}\", align 32\n");
    (0..SIGNATURES).for_each(|index| signature(&mut suite, index));
    suite
}

fn signature(suite: &mut Suite, index: usize) {
    let random = &mut suite.random;
    let mut all = [1, 8, 16, 32, 32, 64, 64, 128, 1 + random.below(64), 1 + random.below(256)]
        .map(int)
        .to_vec();
    all.extend(floats(suite.target).into_iter().chain([32, 64, 64].map(float)));
    let scalars: Vec<_> = (0..1 + random.below(6)).map(|_| random.pick(&all)).collect();
    let mut pair = Pair {
        random,
        sides: Default::default(),
        types: Vec::new(),
        params: Vec::new(),
        args: Vec::new(),
        count: 0,
        recorded: 0,
    };
    let result = if pair.random.one_in(3) {
        Shape::record(&scalars, 2, pair.random)
    } else {
        Shape::new(&scalars, 1, pair.random)
    };
    let (ty, by_address) = (result.text(), pair.random.one_in(6));
    if by_address {
        let address = pair.emit(CALLER, format!("alloca {ty}"));
        pair.pass("ptr", &format!("sret({ty})"), &address);
    }
    // On RISC-V, `llc` loses the leaves that follow one that it passes by reference.
    let is_flat = suite.target.name == "riscv64" && scalars.iter().any(|ty| ty.bits > 128);
    for _ in 0..pair.random.pick(&[1, 3, 7, 10, 14]) {
        let shape = Shape::new(&scalars, if is_flat { 0 } else { 2 }, pair.random);
        pair.parameter(shape);
    }
    let mut prototype = String::new();
    if pair.random.one_in(4) {
        prototype = format!("({}, ...)", pair.types.join(", "));
        pair.variadic_arguments(float(if suite.target.name == "x86_64" { 80 } else { 128 }));
    }
    let value = pair.make(CALLEE, &result);
    let returned =
        if by_address { "void".into() } else { format!("{} {ty}", result.extension(pair.random)) };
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
        self.sides[CALLER] += &format!("store {ty} {value}, ptr {address}\n");
        let param = self.pass("ptr", &format!("byval({ty}) align {align}"), &address);
        let copy = self.emit(CALLEE, format!("load {ty}, ptr {param}, align {align}"));
        self.record(CALLEE, &shape, &copy);
    }

    fn variadic_arguments(&mut self, long_double: Type) {
        self.params.push("...".into());
        self.sides[CALLEE] += "%first = alloca [4 x i64]\n%list = alloca [4 x i64]\n\
            call void @llvm.va_start.p0(ptr %first)\ncall void @llvm.va_copy.p0(ptr %list, ptr %first)\n";
        for _ in 0..self.random.below(20) {
            let kind = self.random.pick(&[0, 1, 1, 2, 2, 2, 3, 4]);
            let ty = [int(32), int(64), float(64), int(128), long_double][kind];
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
        let wide = if ty.is_float { ty } else { int(ty.bits.next_multiple_of(64)) };
        let offset = self.random.below(NOISE_SIZE / 32) * 32;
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
            if !ty.is_float && ty.bits % 64 != 0 {
                let (extend, wide) =
                    (self.random.pick_word("zext sext"), int(ty.bits.next_multiple_of(64)));
                (leaf, ty) = (self.emit(side, format!("{extend} {ty} {leaf} to {wide}")), wide);
            }
            let place = self.place(ty.bits / 8);
            self.sides[side] += &format!("store {ty} {leaf}, ptr {place}\n");
        }
    }
}
