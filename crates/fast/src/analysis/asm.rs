//! Picks the registers for the operands of inline assembly: first to learn which ones a block must
//! keep unpinned, and again when the code is written.
//!
//! An operand that is fixed in a register that is never allocated gets a *proxy*: an ordinary
//! register that is copied to it right before the text, or from it right after.

use bisel_emit::{Reg, RegSet};
use bisel_ir::{AsmInput, AsmPlan, Function, Inst, Op, Value};
use bisel_target::Target;

/// The registers to which no value may be pinned in the block of this call.
pub fn unpinnable<T: Target>(function: &Function, call: &Inst) -> RegSet {
    let plan = plan_of(function, call);
    let wishes = Wishes::plain::<T>(T::ALLOCATABLE, function, plan);
    let picked = pick::<T>(plan, function.list_of(call), &wishes);
    picked.map_or(T::PINNABLE, |picked| picked.all() | destroyed::<T>(plan))
}

pub fn plan_of<'f>(function: &'f Function, call: &Inst) -> &'f AsmPlan {
    let asm = &function.asms[function.def(call.arg(0)).words[0] as usize];
    asm.plan.as_deref().expect("the legalizer has resolved the constraints")
}

/// What the assembly changes besides its outputs.
pub fn destroyed<T: Target>(plan: &AsmPlan) -> RegSet {
    RegSet(plan.clobbers) | if plan.unwinds { !T::CALLEE_SAVED } else { RegSet::EMPTY }
}

/// The registers that the assembly names, as operands or as clobbers.
pub fn named(plan: &AsmPlan) -> RegSet {
    let inputs = plan.inputs.iter().filter_map(|input| match input {
        AsmInput::In(registers) => Some(*registers),
        _ => None,
    });
    let all = inputs.chain(plan.outputs.iter().map(|output| output.registers));
    RegSet(all.filter(|set| set.is_power_of_two()).fold(plan.clobbers, |all, set| all | set))
}

/// Where an operand is.
#[derive(Clone, Copy, Debug)]
pub struct Home {
    /// What the allocator deals with; [`Reg::NONE`] if the operand needs no register.
    pub reg: Reg,
    /// What the text sees: the same, unless that is a proxy.
    pub seen: Reg,
}

pub struct Picked {
    pub inputs: Vec<Home>,
    pub outputs: Vec<Home>,
}

impl Picked {
    pub fn all(&self) -> RegSet {
        let homes = self.inputs.iter().chain(&self.outputs).filter(|home| home.reg != Reg::NONE);
        homes.fold(RegSet::EMPTY, |all, home| all | home.reg.set() | home.seen.set())
    }
}

pub struct Wishes<'a> {
    pub usable: RegSet,
    /// From the most important.
    pub preferred: [RegSet; 2],
    /// The register that a value is in already, which need not be usable.
    pub current: &'a dyn Fn(Value) -> RegSet,
    /// Whether an address needs no register.
    pub is_folded: Box<dyn Fn(Value) -> bool + 'a>,
}

impl<'a> Wishes<'a> {
    /// With these, the same registers are picked as long as they are usable.
    pub fn plain<T: Target>(usable: RegSet, function: &'a Function, plan: &AsmPlan) -> Wishes<'a> {
        let has_frame = !named(plan).contains(T::FRAME_POINTER);
        Wishes {
            usable,
            preferred: [!T::PINNABLE, !T::CALLEE_SAVED],
            current: &|_| RegSet::EMPTY,
            is_folded: Box::new(move |address| {
                has_frame && function.def(address).op == Op::SlotAddr
            }),
        }
    }
}

struct Request {
    allowed: RegSet,
    /// The value that it holds when the text starts.
    value: Option<Value>,
    output: Option<usize>,
    input: Option<usize>,
    is_early: bool,
}

/// The operands with the fewest choices go first.
pub fn pick<T: Target>(
    plan: &AsmPlan,
    args: &[Value],
    wishes: &Wishes,
) -> Result<Picked, &'static str> {
    let mut requests: Vec<_> = (plan.outputs.iter().enumerate())
        .map(|(index, output)| Request {
            allowed: RegSet(output.registers),
            value: None,
            output: Some(index),
            input: None,
            is_early: output.is_early,
        })
        .collect();
    for (index, (&input, &arg)) in plan.inputs.iter().zip(args).enumerate() {
        let (value, at) = (Some(arg), Some(index));
        match input {
            AsmInput::Address(_) if (wishes.is_folded)(arg) => {}
            AsmInput::In(set) | AsmInput::Address(set) => requests.push(Request {
                allowed: RegSet(set),
                value,
                output: None,
                input: at,
                is_early: false,
            }),
            AsmInput::Tied(output) => {
                let request = &mut requests[output as usize];
                (request.value, request.input) = (value, at);
            }
            AsmInput::Anywhere => {}
        }
    }
    // A proxy is free to be any register, and one that is both read and written is harder to place.
    requests.sort_by_key(|request| {
        let choices = (request.allowed & T::ALLOCATABLE).0.count_ones().wrapping_sub(1);
        (choices, request.output.is_none() || !(request.is_early || request.input.is_some()))
    });

    let nowhere = Home { reg: Reg::NONE, seen: Reg::NONE };
    let mut picked =
        Picked { inputs: vec![nowhere; args.len()], outputs: vec![nowhere; plan.outputs.len()] };
    let (mut read, mut written) = (RegSet::EMPTY, RegSet::EMPTY);
    let mut contents = [None; Reg::COUNT];
    for request in requests {
        let (reads, writes) =
            (request.value.is_some() || request.is_early, request.output.is_some());
        let fixed = request.allowed.first().filter(|reg| reg.set() == request.allowed);
        if let Some(reg) = fixed {
            let held = &mut contents[reg.index()];
            let is_taken = request.value.is_some_and(|value| *held.get_or_insert(value) != value);
            if is_taken || (writes && written.contains(reg)) {
                return Err("two operands are fixed in one register");
            }
        }
        let only_if = |condition: bool, set: RegSet| if condition { set } else { RegSet::EMPTY };
        let taken = only_if(reads, read) | only_if(writes, written);
        let current = request.value.map_or(RegSet::EMPTY, wishes.current);
        let choices = match fixed {
            Some(reg) if T::ALLOCATABLE.contains(reg) => reg.set(),
            Some(reg) => reg.class().regs() & wishes.usable & !taken,
            None => {
                let usable = wishes.usable | only_if(!writes, current);
                request.allowed & usable & !taken & !RegSet(plan.clobbers)
            }
        };
        let preferences = [!(read | written), current, wishes.preferred[0], wishes.preferred[1]];
        let reg = preferences.into_iter().fold(choices, RegSet::preferring).first();
        let reg = reg.ok_or("the operands need more registers than there are")?;
        let home = Home { reg, seen: fixed.unwrap_or(reg) };
        read |= only_if(reads, reg.set() | home.seen.set());
        written |= only_if(writes, reg.set() | home.seen.set());
        request.input.into_iter().for_each(|index| picked.inputs[index] = home);
        request.output.into_iter().for_each(|index| picked.outputs[index] = home);
    }
    Ok(picked)
}
