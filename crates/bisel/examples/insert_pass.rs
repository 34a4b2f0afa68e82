//! Adds two passes to the `-O2` tier and replaces its eviction policy, then prints the assembly.
//!
//! `cargo run --example insert_pass --features unstable`

use bisel::unstable::machine::{Function, Op};
use bisel::unstable::{Body, Candidate, Point, Policy};
use bisel::{FileType, OptLevel, Options};

const IR: &str = "
declare void @report(i64)

define i64 @twice(i64 %x) {
  call void @report(i64 %x)
  %sum = add i64 %x, %x
  ret i64 %sum
}";

/// Puts a breakpoint before every return.
fn trap_on_return(function: &mut Function) -> Result<(), String> {
    let mut forms = function.platform.forms.iter();
    let form = forms.find(|form| form.name == "int3").ok_or("this is not x86-64")?;
    for block in function.order.clone() {
        if function.terminator(block).op == Op::Return {
            let trap = function.new_inst(Op::Form(form.index), &[], &[]);
            let insts = &mut function.block_mut(block).insts;
            insts.insert(insts.len() - 1, trap);
        }
    }
    Ok(())
}

/// Disturbs as few live ranges as it can.
struct FewestVictims;

impl Policy for FewestVictims {
    fn choose(&self, candidates: &[Candidate]) -> usize {
        let feature = Candidate::FEATURES.iter().position(|name| *name == "victims").unwrap_or(0);
        let victims = |index: &usize| candidates[*index].features[feature] as u32;
        (0..candidates.len()).min_by_key(victims).unwrap_or(0)
    }
}

fn main() -> Result<(), bisel::Error> {
    let mut options = Options::default();
    options.triple = Some("x86_64-unknown-linux-gnu".into());
    (options.opt_level, options.file_type) = (OptLevel::Speed, FileType::Assembly);

    options.insert_pass(Point::Before("legalize".into()), "show", |body, module| {
        if let Body::Generic(function) = body {
            eprintln!("{}", function.display(module));
        }
        Ok(())
    })?;
    options.insert_pass(Point::Before("regalloc".into()), "trap", |body, _| match body {
        Body::Machine(function) => trap_on_return(function),
        Body::Generic(_) => Ok(()),
    })?;
    options.set_eviction_policy(FewestVictims);
    let log = options.log_evictions();

    bisel::compile(IR.as_bytes(), &options, &mut std::io::stdout())?;
    eprintln!("{} functions had evictions", log.take().len());
    Ok(())
}
