//! The assembler on text as people write it.
//!
//! Each file in `assembler` becomes a module's assembly, and the object must say what the one from
//! `llvm-mc` says. A file whose name starts with no target's is for all of them.

mod support;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use support::{AARCH64, RISCV64, TARGETS, Target, X86_64, llvm, run};

fn quoted(text: &str) -> String {
    text.bytes().map(|byte| format!("\\{byte:02X}")).collect()
}

/// The object, or the error.
fn compile(target: &Target, module: &str) -> Result<Vec<u8>, String> {
    let (mut options, mut object) = (bisel::Options::default(), Vec::new());
    options.triple = Some(target.triple.into());
    let outcome = bisel::compile(module.as_bytes(), &options, &mut object);
    outcome.map(|_| object).map_err(|error| error.to_string())
}

fn assemble(target: &Target, text: &str) -> Result<Vec<u8>, String> {
    compile(target, &format!("module asm \"{}\"", quoted(text)))
}

/// What an object means to a linker, as lines under headings.
fn describe(bytes: &[u8]) -> BTreeMap<String, Vec<String>> {
    let file = object::File::parse(bytes).unwrap();
    let place = |symbol: &object::Symbol, addend: i64| match symbol.section_index() {
        Some(index) => {
            let section = file.section_by_index(index).unwrap();
            format!("{}{:+}", section.name().unwrap(), symbol.address() as i64 + addend)
        }
        None => format!("{:?} {}", symbol.section(), symbol.address()),
    };
    let mut all = BTreeMap::new();
    let is_table = |section: &object::Section| section.kind() == object::SectionKind::Metadata;
    for section in file.sections().filter(|section| section.size() > 0 && !is_table(section)) {
        let mut lines =
            vec![format!("{:?} {:?} {}", section.kind(), section.flags(), section.size())];
        let rows = section.data().unwrap().chunks(8).enumerate();
        lines.extend(rows.map(|(row, bytes)| format!("{:#x}: {bytes:02x?}", 8 * row)));
        let mut relocations: Vec<_> = section.relocations().collect();
        relocations.sort_by_key(|(offset, _)| *offset);
        for (offset, reloc) in relocations {
            let RelocationTarget::Symbol(index) = reloc.target() else { panic!("{reloc:?}") };
            let symbol = file.symbol_by_index(index).unwrap();
            let target = match symbol.is_global() {
                true => format!("{}{:+}", symbol.name().unwrap(), reloc.addend()),
                false => place(&symbol, reloc.addend()),
            };
            lines.push(format!("{offset:#x}: {:?} {target}", reloc.flags()));
        }
        all.insert(format!("section {}", section.name().unwrap()), lines);
    }
    for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
        let size = if symbol.name().unwrap().contains("alias") { 0 } else { symbol.size() };
        let line = format!("{:?} {} {size}", symbol.flags(), place(&symbol, 0));
        all.insert(format!("symbol {}", symbol.name().unwrap()), vec![line]);
    }
    all
}

fn check_against_llvm(target: &Target, path: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let theirs = folder.path().join("theirs.o");
    let flag = match target.name {
        "x86_64" => "-x86-relax-relocations=false",
        "aarch64" => "-mattr=+lse",
        _ => "-mattr=+m,+a,+d,+c,+zihintpause",
    };
    let mut command = llvm("llvm-mc");
    run(command
        .args(["-filetype=obj", flag, "-triple", target.triple])
        .arg(path)
        .arg("-o")
        .arg(&theirs));
    let context = format!("{} for {}", path.display(), target.name);
    let ours = assemble(target, &fs::read_to_string(path).unwrap());
    let ours = describe(&ours.unwrap_or_else(|error| panic!("{context}: {error}")));
    let theirs = describe(&fs::read(theirs).unwrap());
    assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(theirs.keys()), "{context}");
    for ((heading, ours), theirs) in ours.iter().zip(theirs.values()) {
        // A different size is best explained by the first bytes that differ.
        let pairs = || ours.iter().zip(theirs);
        let difference = pairs().skip(1).chain(pairs()).find(|(ours, theirs)| ours != theirs);
        assert_eq!(difference, None, "{context}, {heading}");
        assert_eq!(ours.len(), theirs.len(), "{context}, {heading}");
    }
}

#[test]
fn agrees_with_llvm() {
    for path in support::files_in("assembler") {
        let name = path.file_name().unwrap().display().to_string();
        let is_for = |target: &Target| name.starts_with(target.name);
        for target in TARGETS.iter().filter(|target| is_for(target) || !TARGETS.iter().any(is_for))
        {
            check_against_llvm(target, &path);
        }
    }
}

fn assert_refused(outcome: Result<Vec<u8>, String>, input: &str, cause: &str) {
    match outcome {
        Ok(_) => panic!("`{input}` is accepted"),
        Err(message) => assert!(message.contains(cause), "`{input}`: {message}"),
    }
}

#[test]
fn refuses_bad_statements() {
    let deep = format!(".long {}1", "(".repeat(1000));
    #[rustfmt::skip]
    let cases = [
        (&X86_64, "nop\nfrobnicate %rax", "`frobnicate %rax`: this instruction is unknown"),
        (&X86_64, "add %eax, %rbx", "no supported form"),
        (&X86_64, "addq $0xffffffff, %rax", "no supported form"),
        (&X86_64, "mov (%rax,%rsp), %eax", "no supported form"),
        (&X86_64, "mov (%rax,%rbx,3), %eax", "no supported form"),
        (&X86_64, "inc (%rax)", "size of the operands is not clear"),
        (&X86_64, "fadd (%rax)", "no supported form"),
        (&X86_64, "iret", "no supported form"),
        (&X86_64, "mov %ah, %sil", "REX"),
        (&X86_64, "movzbq %ah, %rax", "REX"),
        (&X86_64, "movb $far, %al", "no supported form"),
        (&X86_64, "mov far@bogus(%rip), %eax", "`@bogus` is not supported"),
        (&X86_64, "mov 0x100000000, %ecx", "does not fit in 32 bits"),
        (&X86_64, "loop 1f; .skip 200; 1:", "out of range"),
        (&X86_64, "jmp 1f", "no label for `1f`"),
        (&X86_64, "jmp .Lnowhere", "`.Lnowhere` is local, and never defined"),
        (&X86_64, ".intel_syntax\nadd rax, dword ptr [rbx]", "no supported form"),
        (&X86_64, ".intel_syntax\nmov eax, [rax - rbx]", "cannot be applied to a register"),
        (&X86_64, ".code32", "directive is not supported"),
        (&AARCH64, "ldr x0, [x1, #40000]", "no supported form"),
        (&AARCH64, "ldr x0, [x1, #257]", "no supported form"),
        (&AARCH64, "ldr x0, [x1, x2, lsl #2]", "no supported form"),
        (&AARCH64, "ldr x0, [x0], #8", "no supported form"),
        (&AARCH64, "mov x0, #0x12345", "no supported form"),
        (&AARCH64, "b .+2", "misaligned"),
        (&AARCH64, "sub x0, x0, :lo12:far", "`:lo12:` is not supported in this instruction"),
        (&RISCV64, "ld a0, 4096(a1)", "no supported form"),
        (&RISCV64, "addi a0, a0, %hi(far)", "cannot take that part"),
        (&RISCV64, "c.addi a0, 100", "compressed"),
        (&RISCV64, ".option pop", "no `.option push`"),
        (&X86_64, "a: a:", "`a` is already defined"),
        (&X86_64, ".byte 256", "does not fit in 8 bits"),
        (&X86_64, ".long 1 / 0", "division by zero"),
        (&X86_64, ".long a - b", "must be in this section"),
        (&X86_64, ".ascii \"open", "not closed"),
        (&X86_64, "/* open", "not closed"),
        (&X86_64, ".popsection", "no `.pushsection`"),
        (&X86_64, ".bss; .byte 1", "can only hold zeros"),
        (&X86_64, ".cfi_startproc", "no `.cfi_endproc`"),
        (&X86_64, ".rept 2", "has no end"),
        (&X86_64, ".error \"stop here\"", "stop here"),
        (&X86_64, ".zero 1 << 40", "larger than the limit"),
        (&X86_64, ".rept 1 << 40; .endr", "MiB of text"),
        (&X86_64, ".macro again; again; .endm; again", "nest more than"),
        (&X86_64, "1: .skip 2f - 1b + 1; 2:", "do not settle"),
        (&X86_64, &deep, "nests more than"),
    ];
    for (target, text, cause) in cases {
        assert_refused(assemble(target, text), text, cause);
    }
}

#[test]
fn refuses_bad_inline_assembly() {
    let many = format!(
        "call void asm \"nop\", \"{}\"({})",
        ["r"; 14].join(","),
        ["i64 %x"; 14].join(", ")
    );
    #[rustfmt::skip]
    let cases = [
        (r#"call void asm "bogus $0", "r"(i64 %x)"#, "in inline assembly: `bogus %"),
        (r#"call void asm "inc $1", "r"(i64 %x)"#, "there is no operand 1"),
        (r#"call void asm "inc ${0:y}", "r"(i64 %x)"#, "cannot have the modifier `y`"),
        (r#"call void asm "inc ${0:h}", "{si}"(i64 %x)"#, "cannot have the modifier `h`"),
        (r#"call void asm "nop", "i"(i64 %x)"#, "`i` is not supported for operand 0, a variable"),
        (r#"call void asm "nop", "I"(i64 32)"#, "the constant 32"),
        (r#"call void asm "nop", "{k1}"(i64 %x)"#, "`{k1}` is not supported"),
        (r#"call void asm "nop", "r,r"(i64 %x)"#, "do not match the arguments"),
        (r#"call void asm "nop", "0"(i64 %x)"#, "not tied to an output"),
        (r#"call void asm "nop", "{ax"(i64 %x)"#, "is not a constraint"),
        (r#"call void asm "nop", "{ax},{ax}"(i64 %x, i64 1)"#, "two operands are fixed in one register"),
        (r#"call void asm "nop", "u"(double 1.0)"#, "from its top"),
        (r#"call void asm ".data", ""()"#, "must end in the section"),
        (r#"call void asm ".ifndef g; g: nop; .endif", ""()"#, "cannot see what other assembly defines"),
        (r#"call void asm "f:", ""()"#, "`f` is defined twice"),
        (r#"call void asm ".set K, 1", ""() call void asm "mov $$K, %eax", ""()"#, "set in one piece of assembly"),
        (r#"call void asm ".ascii \22${0:c}\22", "s"(ptr @"a b")"#, "cannot be part of a string"),
        (&many, "more registers than there are"),
    ];
    for (call, cause) in cases {
        let module = format!("@\"a b\" = global i8 0 define void @f(i64 %x) {{ {call} ret void }}");
        assert_refused(compile(&X86_64, &module), call, cause);
    }
    let odd = r#"define void @f() { call void asm ".byte 1", ""() ret void }"#;
    assert_refused(compile(&AARCH64, odd), odd, "must not end within an instruction");
    let naked = "define i32 @f() naked { ret i32 0 }";
    assert_refused(compile(&X86_64, naked), naked, "may only hold inline assembly");
}

#[test]
fn names_stay_data() {
    for name in ["rax", "byte", "a b", "x; ud2", "*/ ud2 /*", "1f", "a\"b", "a+1", "a@plt", "$1"] {
        for dialect in ["", "inteldialect"] {
            let name = quoted(name);
            let module = format!(
                r#"declare void @"{name}"() define void @f() naked {{
                call void asm {dialect} "/* ${{0:c}} */ call ${{0:c}}", "s"(ptr @"{name}") unreachable }}"#
            );
            let object = compile(&X86_64, &module).unwrap();
            let file = object::File::parse(&object[..]).unwrap();
            assert_eq!(file.section_by_name(".text").unwrap().data().unwrap(), [0xe8, 0, 0, 0, 0]);
            let undefined = file.symbols().filter(|symbol| symbol.is_undefined());
            assert_eq!(
                Vec::from_iter(undefined.map(|symbol| quoted(symbol.name().unwrap()))),
                [name]
            );
        }
    }
}

#[test]
fn a_version_applies_to_runtime_calls() {
    let module = r#"module asm ".symver memcpy, memcpy@V1"
        define void @f(ptr %to, ptr %from, i64 %size) {
          call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
          ret void
        }"#;
    let lines = &describe(&compile(&X86_64, module).unwrap())["section .text"];
    assert!(lines.iter().any(|line| line.contains(" memcpy@V1")), "{lines:?}");
}

/// Every statement of the files, cut short at each character, is accepted or refused.
#[test]
fn survives_broken_text() {
    let mut refused = 0;
    for path in support::files_in("assembler") {
        let (name, text) =
            (path.file_name().unwrap().display().to_string(), fs::read_to_string(&path).unwrap());
        let target = TARGETS.iter().find(|target| name.starts_with(target.name)).unwrap_or(&X86_64);
        let mode = if name.contains("intel") { ".intel_syntax\n" } else { "" };
        for statement in text.split([';', '\n']) {
            for (before, after) in (0..statement.len()).map(|at| statement.split_at(at)) {
                let broken = [format!("{mode}{before}"), format!("{mode}{before}\u{e9}{after}")];
                refused += broken.iter().filter(|text| assemble(target, text).is_err()).count();
            }
        }
    }
    assert!(refused > 1000, "only {refused} were refused");
}
