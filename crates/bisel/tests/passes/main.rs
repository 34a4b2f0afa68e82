//! The `-O2` tier's passes: their text, the flags that control them, and those that users add.

mod damage;
mod flags;
mod round_trips;
#[path = "../support/mod.rs"]
mod support;
#[cfg(feature = "unstable")]
mod unstable;

use bisel::internal::{Control, Point, set_control};
use bisel::{Error, OptLevel, Options};

/// It has a loop, a call, a jump table, and more values than any target has registers.
fn busy_function(name: &str) -> String {
    let loads = (0..40).map(|n| {
        format!(
            "  %p{n} = getelementptr i64, ptr %p, i64 {n}\n  %x{n} = load volatile i64, ptr %p{n}\n"
        )
    });
    let stores = (0..40).rev().map(|n| format!("  store volatile i64 %x{n}, ptr %p\n"));
    let cases = (0..5).map(|n| format!("c{n}:\n  store i64 %x{n}, ptr %p\n  br label %next\n"));
    let table: String = (0..5).map(|n| format!(" i64 {n}, label %c{n}")).collect();
    format!(
        "define void @{name}(ptr %p, i64 %n) {{\nentry:\n{}  br label %loop\n\
         loop:\n  %i = phi i64 [0, %entry], [%j, %next]\n  switch i64 %i, label %other [{table}]\n{}\
         other:\n  call void @{name}(ptr %p, i64 %i)\n  br label %next\n\
         next:\n  %j = add i64 %i, 1\n  %more = icmp ult i64 %j, %n\n  br i1 %more, label %loop, label %end\n\
         end:\n{}  ret void\n}}\n",
        loads.collect::<String>(),
        cases.collect::<String>(),
        stores.collect::<String>(),
    )
}

fn options_for(triple: &str) -> Options {
    let mut options = Options::default();
    (options.triple, options.opt_level) = (Some(triple.into()), OptLevel::Speed);
    options
}

fn compile(
    input: &[u8],
    options: &Options,
    set: impl FnOnce(&mut Control),
) -> Result<Vec<u8>, Error> {
    let (mut options, mut control, mut output) = (options.clone(), Control::default(), Vec::new());
    set(&mut control);
    set_control(&mut options, control)?;
    bisel::compile(input, &options, &mut output).map(|_| output)
}

fn after(pass: &str) -> Option<Point> {
    Some(Point::After(pass.into()))
}
