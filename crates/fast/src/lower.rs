//! The forward walk: runs the rules on the tape, block by block, and wraps the result in its frame.

mod asm;
mod call;
mod control;
mod debug;
mod emitter;
mod exceptions;
mod exit;
mod registers;
mod stack;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::marker::PhantomData;

use bisel_emit::{Code, Features, Label, Reg, RegSet};
use bisel_ir::{Block, Builder, Function, Inst, Op, Value};
use bisel_target::{Assignment, Emit, Frame, Linking, Moves, Refusal, Target, VarArgs, switch};

use crate::analysis::{Analysis, Loops};
use crate::state::{BlockState, ValueState};
use control::Arrival;

/// The memory that is reused from one function to the next.
#[derive(Default)]
pub struct Buffers {
    pub code: Code,
    frame: Frame,
    moves: Moves,
    /// Those of the stub at which the block's last call lands.
    unwind_moves: Moves,
    /// Of the function itself, and of the call at hand.
    own: Assignment,
    callee: Assignment,
    /// Spill slots that are free again: of 8, 16, 32 and 64 bytes.
    free_slots: [Vec<i32>; 4],
    /// The global values that have slots, by their last block.
    expiring: BinaryHeap<Reverse<(u32, Value)>>,
    /// Where each block's parameters arrive: the start of its entries in `arrivals`, once chosen.
    first_arrival: Vec<u32>,
    arrivals: Vec<Arrival>,
    /// By block: the switch that last made a stub for it, and the stub.
    stubs: Vec<(Value, Label)>,
    cases: Vec<switch::Case>,
    tracker: debug::Tracker,
}

impl Buffers {
    pub fn new(listing: bool) -> Buffers {
        Buffers { code: Code::new(listing), ..Buffers::default() }
    }
}

struct Lowering<'a, T> {
    function: &'a Function,
    linking: &'a Linking<'a>,
    values: &'a mut Vec<ValueState>,
    blocks: &'a [BlockState],
    tape: &'a [i64],
    out: &'a mut Buffers,

    /// Who is in each register of `occupied`. Pinned values are in neither.
    owners: [Value; Reg::COUNT],
    occupied: RegSet,
    /// The allocatable registers that are not pinned in this block.
    usable: RegSet,
    /// The operands of the instruction at hand, and among them those that no output may take.
    locked: RegSet,
    reserved: RegSet,
    /// Where the result of the rule at hand had best go.
    wanted: RegSet,
    /// Every register that the function changes.
    touched: RegSet,
    /// Not after `setjmp`, whose second return needs the slots as they were.
    reuses_slots: bool,

    block: Block,
    /// The label of the code that follows this block's.
    next: Label,
    epilogue: Label,
    /// Without a return there is no epilogue. A tail call is followed by one too.
    returns: bool,
    /// The other ways out, if they are used.
    tail_exit: Option<Label>,
    smashed: Option<Label>,
    unwind_stub: Option<Label>,
    branch: (Label, i64),
    scratch_slot: Option<i32>,
    struct_return_slot: Option<i32>,
    varargs: VarArgs,
    /// The registers that a variadic tail call hands on, and their slots.
    forwarded: Vec<(Reg, i32)>,
    target: PhantomData<T>,
}

/// Leaves the code in `out`, not yet finished.
pub fn run<T: Target>(
    function: &Function,
    features: Features,
    linking: &Linking,
    analysis: &mut Analysis,
    out: &mut Buffers,
) -> Result<(), Refusal> {
    out.code.reset(function, features);
    out.frame.reset::<T>(linking.module.function_info(function.symbol));
    out.frame.is_dynamic = analysis.has_alloca || analysis.has_set_jump;
    out.moves.clear();
    out.unwind_moves.clear();
    out.free_slots.iter_mut().for_each(Vec::clear);
    out.expiring.clear();
    out.first_arrival.clear();
    out.arrivals.clear();
    out.stubs.clear();
    out.tracker.reset(function);
    if analysis.has_alloca {
        let is_call = |inst: &&Inst| inst.op == Op::Call && function.def(inst.arg(0)).op != Op::Asm;
        for call in function.insts().iter().filter(is_call) {
            out.callee.clear();
            T::assign(function.call_signature(call), features, &mut out.callee);
            out.frame.reserve_outgoing(&out.callee)?;
        }
    }
    let epilogue = out.code.new_label();
    let mut lowering = Lowering::<T> {
        function,
        linking,
        values: &mut analysis.values,
        blocks: &analysis.blocks,
        tape: &analysis.tape,
        out,
        owners: [Value::NONE; Reg::COUNT],
        occupied: RegSet::EMPTY,
        usable: T::ALLOCATABLE,
        locked: RegSet::EMPTY,
        reserved: RegSet::EMPTY,
        wanted: RegSet::EMPTY,
        touched: RegSet::EMPTY,
        reuses_slots: !analysis.has_set_jump
            && !function.signatures().any(|signature| signature.info.returns_twice),
        block: Builder::ENTRY,
        next: epilogue,
        epilogue,
        returns: false,
        tail_exit: None,
        smashed: None,
        unwind_stub: None,
        branch: (epilogue, 0),
        scratch_slot: None,
        struct_return_slot: None,
        varargs: VarArgs::default(),
        forwarded: Vec::new(),
        target: PhantomData,
    };
    if lowering.is_naked() {
        asm::check_naked(function)?;
        return lowering.body(&analysis.loops);
    }
    lowering.body(&analysis.loops)?;
    lowering.wrap_in_frame()
}

impl<T: Target> Lowering<'_, T> {
    fn body(&mut self, loops: &Loops) -> Result<(), Refusal> {
        let (layout, blocks) = (self.function.layout(), self.blocks);
        let has_code = |&position: &usize| blocks[position].destination == layout[position];
        for (position, &block) in layout.iter().enumerate() {
            if blocks[position].starts_region {
                self.forget_registers();
            }
            if !has_code(&position) {
                continue;
            }
            self.next = (position + 1..layout.len())
                .find(has_code)
                .map_or(self.epilogue, |next| Label(layout[next].0));
            self.block = block;
            self.out.code.bind(Label(block.0));
            if self.function.debug.is_present() {
                self.trace_block(block, loops);
            }
            self.enter_block(position as u32, blocks[position].pinned);
            if position == 0 && !self.is_naked() {
                self.receive_arguments()?;
            } else if position > 0 && self.function.block(block).params > 0 {
                self.receive_parameters(block);
            }
            self.block(block)?;
        }
        Ok(())
    }

    fn block(&mut self, block: Block) -> Result<(), Refusal> {
        let (insts, is_traced) = (self.function.insts(), self.function.debug.is_present());
        loop {
            let value = self.take_value();
            let inst = &insts[value.index()];
            if is_traced {
                self.trace_instruction(value);
            }
            if inst.op.is_terminator() {
                self.wanted = RegSet::EMPTY;
                self.terminator(block, value, inst);
                self.values.truncate(insts.len());
                return Ok(());
            }
            self.want_register_for(value);
            if inst.op.is_handled_by_tiers() {
                self.without_rule(value, inst)?;
            } else {
                let result = T::apply(self);
                if result != Value::NONE {
                    self.bind(value, result);
                }
            }
            self.values.truncate(insts.len());
        }
    }

    fn without_rule(&mut self, value: Value, inst: &Inst) -> Result<(), Refusal> {
        match inst.op {
            Op::Call if self.function.def(inst.arg(0)).op == Op::Asm => {
                return self.asm(value, inst);
            }
            Op::Call => return self.call(value, inst),
            Op::LandingPad => self.landing_pad(value),
            Op::SetJump => self.set_jump(value, inst),
            Op::LongJump => self.long_jump(inst),
            Op::TlsAddress => self.tls_address(value, inst),
            Op::Freeze => self.bind(value, inst.arg(0)),
            _ => self.stack_operation(value, inst),
        }
        Ok(())
    }

    fn wrap_in_frame(&mut self) -> Result<(), Refusal> {
        let Buffers { code, frame, .. } = &mut *self.out;
        let syntax = self.linking.platform.syntax;
        frame.saved = self.touched & (T::CALLEE_SAVED | syntax.unallocated_saved);
        frame.finish()?;
        // Nothing may jump to an unreachable block, but its address can still be taken.
        if self.function.layout().len() < self.function.block_count() {
            let blocks = (0..self.function.block_count() as u32)
                .map(|number| (number, self.function.block(Block(number))));
            blocks
                .filter(|(_, data)| data.address_taken && !data.is_reachable())
                .for_each(|(number, _)| code.bind(Label(number)));
        }
        if self.function.debug.is_present() {
            self.trace_epilogue();
            self.exits();
            self.trace_end();
        } else {
            self.exits();
        }
        let Buffers { code, frame, .. } = &mut *self.out;
        let body_end = code.mark();
        frame.prologue::<T>(code);
        code.pad_head(body_end, syntax);
        code.move_to_front(body_end);
        Ok(())
    }
}
