//! Encodes a function that has been laid out.
//!
//! It is encoded once with branches of the usual length, which shows where everything is. If some
//! can be shorter or must be longer, it is encoded again.

mod branches;
mod debug;
mod instruction;
mod unwind;

use bisel_emit::{Class, Code, Effects, Features, Label, RegSet};
use bisel_machine::{Block, Function, Inst, Op};
use bisel_target::{Assignment, Backend, Linking, Refusal};

use crate::frame::shape::Shape;
use crate::layout::destinations;
use branches::Branches;

/// Every target's jump reaches across a function of this many bytes.
const NEAR: u32 = 1 << 16;

pub struct Emitter {
    code: Code,
    branches: Branches,
    callee: Assignment,
    /// By instruction of the block at hand: whether the flags are needed after it.
    needs_flags: Vec<bool>,
    variables: debug::Variables,
}

struct Emission<'a> {
    function: &'a Function,
    linking: &'a Linking<'a>,
    shape: &'a Shape,
    destinations: &'a [Block],
    code: &'a mut Code,
    branches: &'a mut Branches,
    callee: &'a mut Assignment,
    needs_flags: &'a mut Vec<bool>,
    unwinding: unwind::State,
    tracker: debug::Tracker,
    variables: &'a mut debug::Variables,
    /// The integer temporaries in which an author has values.
    borrowed: RegSet,
    block: Block,
    /// The block whose code follows.
    next: Block,
}

impl Emitter {
    pub fn new(backend: &'static Backend, listing: bool) -> Emitter {
        let (callee, needs_flags, variables) = Default::default();
        Emitter {
            code: Code::new(listing),
            branches: Branches::new(backend),
            callee,
            needs_flags,
            variables,
        }
    }

    pub fn run(&mut self, function: &Function, linking: &Linking) -> Result<&Code, Refusal> {
        let (shape, destinations) = (Shape::new(function, linking)?, destinations(function));
        self.variables.prepare(function, &shape, linking.module);
        let (mut features, mut may_shorten) = (function.features, true);
        // It is for the author to clear the upper halves of wide registers.
        for wide in function.platform.dialect.wide.iter().filter(|_| function.is_kept) {
            features = features.without(wide.marker);
        }
        loop {
            self.branches.forget();
            self.encode(function, features, linking, &shape, &destinations)?;
            if let Some(longer) = self.needed_reach(function, features) {
                features = longer;
                continue;
            }
            if self.branches.relax(features, may_shorten) {
                self.encode(function, features, linking, &shape, &destinations)?;
            }
            if self.code.finish(&function.generic).is_ok() {
                return Ok(&self.code);
            }
            // Inline assembly may align itself, and so change its size when it moves.
            if !std::mem::take(&mut may_shorten) || function.generic.asms.is_empty() {
                let too_large =
                    || Refusal::new("the function is too large for this target's branches");
                let longer = (function.isa.with_longer_reach)(features);
                features =
                    longer.filter(|_| borrowed(function).is_empty()).ok_or_else(too_large)?;
            }
        }
    }

    /// The features for longer jumps, if the first encoding shows that these will not do.
    fn needed_reach(&mut self, function: &Function, features: Features) -> Option<Features> {
        if self.code.offset() < NEAR || self.branches.can_reach(features) {
            return None;
        }
        let longer = |features: &Features| (function.isa.with_longer_reach)(*features);
        std::iter::successors(longer(&features), longer)
            .find(|&it| self.branches.can_reach(it))
            .filter(|_| borrowed(function).is_empty())
    }

    fn encode(
        &mut self,
        function: &Function,
        features: Features,
        linking: &Linking,
        shape: &Shape,
        destinations: &[Block],
    ) -> Result<(), Refusal> {
        let Emitter { code, branches, callee, needs_flags, variables } = self;
        code.reset(&function.generic, features);
        (function.generic.block_count()..function.block_count()).for_each(|_| _ = code.new_label());
        branches.start(function);
        let mut emission = Emission {
            function,
            linking,
            shape,
            destinations,
            code,
            branches,
            callee,
            needs_flags,
            unwinding: unwind::State::new(function),
            tracker: debug::Tracker::default(),
            variables,
            borrowed: borrowed(function),
            block: Function::ENTRY,
            next: Block::NONE,
        };
        let mut blocks =
            function.order.iter().filter(|it| destinations[it.index()] == **it).peekable();
        while let Some(&block) = blocks.next() {
            (emission.block, emission.next) = (block, blocks.peek().map_or(Block::NONE, |it| **it));
            emission.emit_block()?;
        }
        // Nothing may jump to an unreachable block, but its address can still be taken.
        for block in (0..function.block_count() as u32).map(Block) {
            if function.block(block).address_taken && destinations[block.index()] == Block::NONE {
                emission.code.bind(Label(block.0));
            }
        }
        emission.trace_end();
        Ok(())
    }
}

fn borrowed(function: &Function) -> RegSet {
    if !function.is_kept {
        return RegSet::EMPTY;
    }
    let operands = function
        .insts()
        .filter(|it| !matches!(it.op, Op::Copy(_)))
        .flat_map(|it| function.operands(it));
    let used =
        operands.filter_map(|it| it.place.reg()).fold(RegSet::EMPTY, |set, reg| set | reg.set());
    used & function.platform.dialect.temporaries & Class::INT.regs()
}

impl Emission<'_> {
    /// Where a jump to the block goes.
    fn label(&self, block: Block) -> Label {
        Label(self.destinations[block.index()].0)
    }

    fn emit_block(&mut self) -> Result<(), Refusal> {
        let (function, data) = (self.function, self.function.block(self.block));
        self.branches.bind(self.code, self.block, data.align_log2, function.platform.syntax);
        self.describe_frame();
        self.trace_block();
        self.find_flags(&data.insts);
        let mut index = 0;
        while let Some(inst) = data.insts.get(index) {
            self.trace_instruction(inst);
            let may_fuse = matches!(inst.op, Op::Copy(_)) && !function.is_kept;
            let later = if may_fuse { index + 1..data.insts.len() } else { 0..0 };
            let next = later.into_iter().find(|&it| !matches!(data.insts[it].op, Op::Bind(_)));
            match next.filter(|&it| !self.needs_flags[it] && self.fuse_copy(inst, &data.insts[it]))
            {
                Some(next) => {
                    data.insts[index + 1..=next]
                        .iter()
                        .for_each(|inst| self.trace_instruction(inst));
                    index = next;
                }
                None if function.is_kept => self.kept_instruction(inst)?,
                None => self.instruction(inst, self.needs_flags[index])?,
            }
            index += 1;
        }
        Ok(())
    }

    fn find_flags(&mut self, insts: &[Inst]) {
        self.needs_flags.resize(insts.len(), false);
        let mut is_needed = false;
        for (inst, after) in insts.iter().zip(self.needs_flags.iter_mut()).rev() {
            let effects = self.function.effects(inst);
            *after = is_needed;
            is_needed = effects.has(Effects::USES_FLAGS)
                || (is_needed && !effects.has(Effects::SETS_FLAGS));
        }
    }
}
