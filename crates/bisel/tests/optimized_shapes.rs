//! The shape of the optimising tier's code on x86-64: frames, spills, layout and branches.

mod support;

use std::fs;

use object::{Object, ObjectSymbol};

const DECLARATIONS: &str = "declare i64 @other(i64) declare void @rare() cold";

fn compile(function: &str, kind: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("input.ll");
    fs::write(&input, format!("{DECLARATIONS}\n{function}")).unwrap();
    let flags = ["-O2", "-mtriple=x86_64", "-verify-machineinstrs", "-filetype", kind, "-o", "-"];
    let output = support::bisel().args(flags).arg(input).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The instructions and alignments, with a space after each mnemonic.
fn code(function: &str) -> Vec<String> {
    let text = String::from_utf8(compile(function, "asm")).unwrap();
    let body =
        text.lines().skip_while(|&line| line != "f:").filter_map(|line| line.strip_prefix('\t'));
    let body = body.take_while(|line| !line.starts_with(".cfi_endproc"));
    body.filter(|line| !line.starts_with(".cfi")).map(|line| line.replace('\t', " ")).collect()
}

fn position(code: &[String], start: &str) -> usize {
    code.iter()
        .position(|line| line.starts_with(start))
        .unwrap_or_else(|| panic!("no `{start}` in {code:#?}"))
}

#[test]
fn an_early_exit_sets_up_no_frame() {
    let code = code(
        "define i64 @f(i64 %a, i64 %b) {
          %small = icmp ult i64 %a, 10
          br i1 %small, label %done, label %work
        work:
          %first = call i64 @other(i64 %a)
          %second = call i64 @other(i64 %b)
          %sum = add i64 %first, %second
          br label %done
        done:
          %result = phi i64 [ 0, %0 ], [ %sum, %work ]
          ret i64 %result
        }",
    );
    assert!(position(&code, "j") < position(&code, "push"), "{code:#?}");
}

#[test]
fn an_undefined_result_is_extended_to_zero() {
    assert_eq!(code("define signext i8 @f() { ret i8 undef }"), ["xorl %eax, %eax", "retq"]);
}

#[test]
fn a_call_in_tail_position_is_a_jump() {
    let code = code("define i64 @f(i64 %a) { %r = tail call i64 @other(i64 %a) ret i64 %r }");
    assert_eq!(code, ["jmp other@PLT"]);
}

#[test]
fn each_handler_of_a_computed_goto_dispatches_by_itself() {
    let code = code(
        "define void @f(ptr %start, ptr %out) {
          br label %next
        next:
          %at = phi ptr [ %start, %0 ], [ %after, %one ], [ %after, %two ]
          %after = getelementptr ptr, ptr %at, i64 1
          %to = load ptr, ptr %at
          indirectbr ptr %to, [label %one, label %two, label %end]
        one:
          store volatile i8 1, ptr %out
          br label %next
        two:
          store volatile i16 2, ptr %out
          br label %next
        end:
          ret void
        }
        @table = constant [3 x ptr] [ptr blockaddress(@f, %one), ptr blockaddress(@f, %two), ptr blockaddress(@f, %end)]",
    );
    assert_eq!(code.iter().filter(|line| line.starts_with("jmpq *")).count(), 3, "{code:#?}");
}

/// No float register survives a call, so the sum must be spilled, but only around that.
const RARE_CALL: &str = "define double @f(ptr %p, i64 %n) {
      br label %loop
    loop:
      %i = phi i64 [ 0, %0 ], [ %next, %latch ]
      %sum = phi double [ 0.0, %0 ], [ %more, %latch ]
      %at = getelementptr double, ptr %p, i64 %i
      %x = load double, ptr %at
      %odd = fcmp olt double %x, %sum
      br i1 %odd, label %report, label %latch
    report:
      call void @rare()
      br label %latch
    latch:
      %more = fadd double %sum, %x
      %next = add i64 %i, 1
      %again = icmp ne i64 %next, %n
      br i1 %again, label %loop, label %end
    end:
      ret double %more
    }";

#[test]
fn spills_stay_with_a_rare_call_outside_an_aligned_loop() {
    let code = code(RARE_CALL);
    let hot = &code[position(&code, ".p2align")..position(&code, "ret")];
    assert!(hot.iter().any(|line| line.starts_with("addsd")), "{code:#?}");
    assert!(code[position(&code, "call") - 1].contains("(%rsp)"), "{code:#?}");
    assert!(hot.iter().all(|line| !line.contains("(%rsp)") && !line.contains("call")), "{code:#?}");
}

#[test]
fn a_near_branch_takes_two_bytes() {
    let bytes = compile(
        "define void @f(ptr %p) {
          br label %wait
        wait:
          store volatile i8 0, ptr %p
          br label %wait
        }",
        "obj",
    );
    let file = object::File::parse(&*bytes).unwrap();
    assert_eq!(file.symbol_by_name("f").unwrap().size(), 3 + 2);
}
