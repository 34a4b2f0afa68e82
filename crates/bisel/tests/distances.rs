//! Branches, tables, constants and block addresses in functions just around, and far beyond, the
//! reach of each target's instructions.

mod support;

use support::{TARGETS, TIERS, bisel};

/// Every kind of reference crosses `stores` instructions, forwards or backwards.
fn program(stores: usize) -> String {
    let filler = "  store volatile i64 %turn, ptr %cell\n".repeat(stores);
    format!(
        "define i32 @main() {{
entry:
  %cell = alloca i64
  store volatile fp128 0xL00000000000000004000000000000000, ptr @wide
  store volatile ptr blockaddress(@main, %done), ptr @exit
  br label %head
head:
  %turn = phi i64 [ 0, %entry ], [ %next, %tail ]
  %sum = phi double [ 0.1, %entry ], [ %more, %tail ]
  switch i64 %turn, label %test [ i64 1, label %tail  i64 2, label %tail  i64 3, label %test  i64 4, label %tail  i64 99, label %wrong ]
test:
  %skip = icmp eq i64 %turn, 0
  br i1 %skip, label %tail, label %body
body:
{filler}  br label %tail
tail:
  %next = add i64 %turn, 1
  %more = fadd double %sum, 0.3
  %again = icmp ult i64 %next, 6
  br i1 %again, label %head, label %leave
leave:
  %to = load volatile ptr, ptr @exit
  indirectbr ptr %to, [ label %wrong, label %done ]
wrong:
  ret i32 1
done:
  %last = load volatile i64, ptr %cell
  %scaled = fmul double %more, 11.0
  %whole = fptosi double %scaled to i64
  %check = add i64 %last, %whole
  %bad = icmp ne i64 %check, 25
  %status = zext i1 %bad to i32
  ret i32 %status
}}
@wide = internal global fp128 zeroinitializer
@exit = internal global ptr null
"
    )
}

#[test]
fn every_reference_reaches() {
    let folder = tempfile::tempdir().unwrap();
    let (source, executable) = (folder.path().join("far.ll"), folder.path().join("far"));
    // Four bytes each: around 4 KiB and 1 MiB, and then 4 MB.
    for stores in [1000, 1015, 1030, 240_000, 262_130, 262_150, 1_000_000] {
        std::fs::write(&source, program(stores)).unwrap();
        for target in &TARGETS {
            for output in ["far.o", "far.s"]
                .into_iter()
                .take(if stores == 262_150 || stores < 2000 { 2 } else { 1 })
            {
                let code = folder.path().join(output);
                let is_sampled = stores < 2000 || (stores == 262_150 && output == "far.o");
                for tier in &TIERS[..1 + usize::from(is_sampled)] {
                    target.compile(bisel(), &source, &code, tier);
                    target.link(&[&code], &executable);
                    target.execute(&executable);
                }
            }
        }
    }
}
