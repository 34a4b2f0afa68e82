//! Writes a kernel's function from its schedule: scratch memory, repeats, and calls of the library.

mod leaf;
mod packs;
mod sums;
mod threads;
mod values;

use bisel_graph::lower::{self, POINTER, function};
use bisel_graph::{Affine, Kernel, Nest, PADDING, Place, Program, Role};
use bisel_ir::{Builder, Function, IntPredicate, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::Machine;
use crate::plan::{Gemm, Plan, Step};
use crate::schedule::Schedule;
use crate::simd::{self, Simd};

/// What all the leaves of one function share.
struct Emitter<'e, 'f> {
    out: &'e mut Builder<'f>,
    program: &'e mut Program,
    machine: &'e Machine,
    simd: Box<dyn Simd + 'e>,
    arguments: Vec<Value>,
    /// By argument: the offset up to which it can be read.
    readable: Vec<i64>,
    scratch: Value,
    /// The constants that the plan's packs have become.
    packs: FxHashMap<Place, u32>,
    /// Those of the repeats around the step at hand.
    counters: Vec<Value>,
}

pub fn kernel(
    program: &mut Program,
    kernel: &Kernel,
    schedule: &Schedule,
    machine: &Machine,
) -> Vec<Function> {
    if schedule.threads() > 1 {
        return threads::functions(program, kernel, schedule, machine);
    }
    let (part, arguments) =
        (&schedule.parts[0], (0..kernel.params.len() as u32).map(Value).collect());
    vec![function(kernel.symbol, &kernel.params, &[], |out| {
        plan(out, program, (kernel, machine), &part.candidates[part.chosen], arguments, None)
    })]
}

/// Bytes between two that the kernel touches are in the same allocation, and so can be read.
fn readable(kernel: &Kernel) -> Vec<i64> {
    let end = |index: usize| {
        let own = kernel
            .nest
            .accesses()
            .filter(|it| it.0.place == Place::Argument(index as u32) && it.0.extra.is_none());
        let end =
            own.map(|(access, ty)| kernel.nest.span_of(access, ty).end).max().unwrap_or(i64::MIN);
        end.saturating_add(if kernel.passed[index].is_padded { PADDING as i64 } else { 0 })
    };
    (0..kernel.params.len()).map(end).collect()
}

fn plan(
    out: &mut Builder,
    program: &mut Program,
    (kernel, machine): (&Kernel, &Machine),
    plan: &Plan,
    arguments: Vec<Value>,
    task: Option<Value>,
) {
    let packs = plan
        .packs
        .iter()
        .map(|nest| (nest.stores[0].access.place, packs::make(nest, &mut program.constants)))
        .collect();
    let (scratch, allocated) = lower::temporary(out, plan.scratch);
    let (simd, readable, counters) = (simd::of(machine), readable(kernel), Vec::from_iter(task));
    Emitter { out, program, machine, simd, arguments, readable, scratch, packs, counters }
        .steps(&plan.steps);
    allocated.into_iter().for_each(|it| _ = lower::call_library(out, "free", &[it], None));
}

/// A loop that runs `count` times, at least once. `body` gets the turn and the carried values, and
/// gives those for the next turn, which are also what the loop gives at its end.
fn repeat<'f, T>(
    this: &mut T,
    out: fn(&mut T) -> &mut Builder<'f>,
    count: u64,
    carried: &[Value],
    body: impl FnOnce(&mut T, Value, Vec<Value>) -> Vec<Value>,
) -> Vec<Value> {
    let builder = out(this);
    let (head, exit, first) = (
        builder.create_block(),
        builder.create_block(),
        [carried, &[builder.int(POINTER, -(count as i64))]].concat(),
    );
    lower::jump(builder, head, &first);
    let mut params = lower::start_like(builder, head, &first);
    // It counts up to zero, which needs no comparison.
    let counter = params.pop().expect("it is the last");
    let turn = builder.offset(counter, count as i64);
    let last = body(this, turn, params);
    let builder = out(this);
    let (next, zero) = (builder.offset(counter, 1), builder.zero(POINTER));
    let (goes_on, branch) =
        (builder.icmp(IntPredicate::Ne, POINTER, next, zero), builder.next_value());
    lower::pass(builder, head, &[&last[..], &[next]].concat());
    builder.branch(goes_on, head, exit);
    builder.weigh(branch, [count.clamp(8, 64) as u32, 1]);
    builder.start_block(exit);
    last
}

impl Emitter<'_, '_> {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Run(nest, tile) => leaf::run(self, nest, tile),
                Step::Library(gemm) => self.call_library(gemm),
                Step::Repeat(count, steps) => drop(repeat(
                    self,
                    |this| this.out,
                    *count,
                    &[],
                    |this, turn, _| {
                        this.counters.push(turn);
                        this.steps(steps);
                        this.counters.pop();
                        Vec::new()
                    },
                )),
            }
        }
    }

    /// The start of a place, or zero, plus what the repeats around a nest add to an offset.
    fn start(&mut self, nest: &Nest, place: Option<Place>, at: &Affine) -> Value {
        let mut address = match place {
            None => self.out.zero(POINTER),
            Some(Place::Argument(index)) => self.arguments[index as usize],
            Some(Place::Scratch(offset)) => self.out.offset(self.scratch, offset.into()),
            Some(place @ Place::Constant(id)) => {
                let symbol = self.program.constants.symbol(
                    self.packs.get(&place).copied().unwrap_or(id),
                    &mut self.program.module,
                );
                self.out.symbol_addr(symbol, 0)
            }
            Some(_) => unreachable!("a kernel has no other places"),
        };
        for (dim, step) in at.terms() {
            if let Role::Outer(depth) = nest.dims[dim].role {
                let step = self.out.int(POINTER, step);
                let bytes =
                    self.out.binary(Op::Mul, POINTER, self.counters[usize::from(depth)], step);
                address = self.out.binary(Op::Add, POINTER, address, bytes);
            }
        }
        address
    }

    fn call_library(&mut self, Gemm { ty, nest, sizes, operands }: &Gemm) {
        const ROW_MAJOR: i64 = 101;
        const NOT_TRANSPOSED: i64 = 111;
        let [a, b, c] = operands.each_ref().map(|(access, _, leading)| {
            let start = self.start(nest, Some(access.place), &access.at);
            [self.out.offset(start, access.at.constant), self.out.int(POINTER, *leading)]
        });
        // Whole words suit both sizes of integer that libraries are built with.
        let numbers = [ROW_MAJOR]
            .into_iter()
            .chain(operands[..2].iter().map(|it| NOT_TRANSPOSED + i64::from(it.1)))
            .chain(sizes.map(|it| it as i64));
        let mut args: Vec<Value> = numbers.map(|number| self.out.int(POINTER, number)).collect();
        let (name, one) = if *ty == Type::F32 {
            ("cblas_sgemm", 1f32.to_bits().into())
        } else {
            ("cblas_dgemm", 1f64.to_bits())
        };
        let one = lower::constant(self.out, *ty, one, 0);
        args.extend([one, a[0], a[1], b[0], b[1], one, c[0], c[1]]);
        lower::call_library(self.out, name, &args, None);
    }
}
