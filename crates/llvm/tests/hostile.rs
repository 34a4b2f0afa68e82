//! Input that is damaged, untidy or extreme gets an answer, never a panic.

mod common;

use std::fs;

use bisel_ir::{Function, Op, Value};
use common::{assemble, print};

const SAMPLES: [&str; 9] = [
    "aggregates",
    "calls",
    "constants",
    "control",
    "data",
    "debug-info",
    "intrinsics",
    "symbols",
    "vectors",
];

fn sample(name: &str) -> Vec<u8> {
    fs::read(format!("{}/tests/files/{name}.ll", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Workers have this much stack.
fn on_worker<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let builder = std::thread::Builder::new().stack_size(8 << 20);
    std::thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap())
}

fn refusal(text: &str) -> String {
    on_worker(|| print(text.as_bytes())).unwrap_err().message
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}

fn mutate(input: &[u8], random: &mut Random) -> Vec<u8> {
    let mut copy = input.to_vec();
    for _ in 0..=random.below(2) {
        let (at, other) = (random.below(copy.len()), random.below(copy.len()));
        match random.below(16) {
            0 => copy.truncate(at + 1),
            1 | 2 => copy[at] = copy[other],
            3 => copy[at] = random.below(256) as u8,
            _ => copy[at] ^= 1 << random.below(8),
        }
    }
    copy
}

/// `BISEL_MUTANTS` sets how many there are of each sample.
fn survive_mutants(input: &[u8], is_text: bool) {
    let count = std::env::var("BISEL_MUTANTS").map_or(1000, |count| count.parse().unwrap());
    let mut refused = 0;
    for seed in 0..count {
        let mutant = mutate(input, &mut Random(seed));
        let outcome = std::panic::catch_unwind(|| print(&mutant));
        if let Err(error) = outcome.unwrap_or_else(|_| panic!("the mutant with seed {seed} panics"))
        {
            refused += 1;
            let span = error.span.filter(|span| mutant.get(span.clone()).is_some());
            assert!(span.is_some() || !is_text, "seed {seed}: `{}` has no place", error.message);
        }
    }
    assert!(0 < refused && refused < count, "{refused} of {count} mutants are refused");
}

#[test]
fn damaged_text() {
    on_worker(|| SAMPLES.iter().for_each(|name| survive_mutants(&sample(name), true)));
}

#[test]
fn damaged_bitcode() {
    let check = |name: &&str| survive_mutants(&assemble(22, &sample(name)).unwrap(), false);
    on_worker(|| SAMPLES.iter().for_each(check));
}

#[test]
fn truncated_bitcode_is_refused() {
    let bitcode = assemble(22, &sample("control")).unwrap();
    let whole = print(&bitcode).unwrap();
    for len in 4..bitcode.len() {
        match print(&bitcode[..len]) {
            // Only the linker's symbol table may come after the names.
            Ok(printed) => assert_eq!(printed, whole),
            Err(error) => assert!(error.message.contains("damaged"), "{len}: {error}"),
        }
    }
}

#[test]
fn wrapped_bitcode() {
    let bitcode = assemble(22, &sample("control")).unwrap();
    let header = [0x0b17_c0de, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes);
    assert_eq!(print(&[header.as_flattened(), &bitcode, &[0; 12]].concat()), print(&bitcode));
}

#[test]
fn untidy_text() {
    let text = String::from_utf8(sample("debug-info")).unwrap();
    let code = text.lines().filter(|line| !line.starts_with(';')).collect::<Vec<_>>();
    let variants = [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        text.replace("\n  ", "\n\n\t").into_bytes(),
        [b"; caf\xe9 } \"\n", text.as_bytes()].concat(),
        text.replace("\n  ", " /* } { \" */ ").into_bytes(),
        code.join(" ").into_bytes(),
    ];
    let clean = print(text.as_bytes()).unwrap();
    variants.iter().for_each(|variant| assert_eq!(print(variant).as_ref(), Ok(&clean)));
}

#[test]
fn nesting_is_limited() {
    let array = |depth: usize| "[1 x ".repeat(depth) + "i8" + &"]".repeat(depth);
    let sum = |depth: usize| {
        "add (i64 ".repeat(depth)
            + "ptrtoint (ptr @f to i64)"
            + &", i64 ptrtoint (ptr @f to i64))".repeat(depth)
    };
    let chain = |depth: usize| {
        let link = |index| format!("%t{index} = type {{ %t{} }}\n", index + 1);
        (0..depth).map(link).collect::<String>() + &format!("%t{depth} = type {{ i8 }}")
    };
    let shapes: [&dyn Fn(usize) -> String; 3] = [
        &|depth| format!("define {0} @f() {{ ret {0} zeroinitializer }}", array(depth)),
        &|depth| format!("define i64 @f() {{ ret i64 {} }}", sum(depth)),
        &chain,
    ];
    for shape in shapes {
        let text = shape(990);
        assert_eq!(on_worker(|| print(text.as_bytes())).err(), None);
        assert!(refusal(&shape(50_000)).contains("nest more than 1000 deep"));
    }
}

#[test]
fn sizes_are_limited() {
    let cases = [
        ("@g = constant [2000000000 x i8] zeroinitializer", "bytes of data"),
        (
            "@g = global { [2000000000 x i8], i8 } { [2000000000 x i8] undef, i8 1 }",
            "bytes of data",
        ),
        ("@g = global [2000000000000 x i8] zeroinitializer", "a variable is larger"),
        ("@g = global [9999999999 x [9999999999 x i8]] zeroinitializer", "too large"),
        ("@g = global i8 0, align 8589934592", "the alignment"),
        ("@g = global i65536 0", "the width"),
        ("define void @f([65536 x i8] %a) { ret void }", "leaves"),
        ("define void @f() { alloca i64, i64 -1 ret void }", "an `alloca` is larger"),
    ];
    for (text, cause) in cases {
        assert!(refusal(text).contains(cause), "{text}: {}", refusal(text));
    }
    let copies = "insertvalue [65535 x i8] %a, i8 1, 0\n".repeat(1000);
    assert!(
        refusal(&format!("define void @f([65535 x i8] %a) {{ {copies} ret void }}"))
            .contains("limit")
    );
    let zeros = print(b"@g = global [100000000000 x i8] zeroinitializer").unwrap();
    assert!(zeros.contains("variable(100000000000)"));
}

#[test]
fn instructions_are_located() {
    let text = "define i32 @f(i32 %a) {\n  %p = alloca i32\n  %b = mul i32 %a, %a\n  ret i32 %b\n}";
    let (module, bodies) = bisel_llvm::read(text.as_bytes()).unwrap();
    let mut function = Function::default();
    bodies.decoder(&module).decode(0, &mut function).unwrap();
    let product = function.insts().iter().position(|inst| inst.op == Op::Mul).unwrap();
    let located = |at| &text[bodies.locate(&module, 0, at).unwrap()];
    assert_eq!(located(Some(Value(product as u32))), "%b = mul i32 %a, %a");
    assert_eq!((located(Some(Value(0))), located(None)), ("@f", "@f"));
}
