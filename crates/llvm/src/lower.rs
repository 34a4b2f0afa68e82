//! Checks LLVM's instructions, in LLVM's terms, and appends what they mean to a function.
//!
//! Both formats drive a [`Lower`] through the same calls in the same order, and blocks are created
//! when they are first mentioned, so the IR does not depend on the format.
//!
//! A constant that needs instructions is computed at each use. For the operand of a phi that would
//! be in a block that may be finished already, so such a function is decoded a second time, with a
//! *prologue* block between the entry and its first block that is filled last.

mod aggregate;
mod arithmetic;
mod asm;
mod call;
mod constant;
mod control;
mod debug;
mod forward;
mod gpu;
mod hints;
mod intrinsic;
mod masked;
mod memory;
mod numeric;
mod strict;
mod vector;

use bisel_ir::{
    AbiParam, Block, BuildError, Builder, CallConv, CallInfo, Dominators, Function, Module,
    Signature, Type, Value, verify,
};

pub use call::{Call, Callee};
pub use control::Phi;
pub use debug::Described;
pub use masked::{Masked, Places};
pub use memory::{Access, Steps};
pub use numeric::Pair;
pub use vector::Lanewise;

use crate::constants::{ConstId, Constants};
use crate::error::{Error, Res, error, fail, unsupported};
use crate::fold::{Budget, Folder};
use crate::globals::{Definition, Tables};
use crate::limits::MAX_BODY_STEPS;
use crate::types::{Leaf, TypeId, Types};

/// An LLVM value. That of an aggregate is an index into the list of leaves.
#[derive(Clone, Copy, Debug)]
pub struct Val {
    pub ty: TypeId,
    pub value: Value,
}

impl Val {
    pub const VOID: Val = Val { ty: TypeId::VOID, value: Value::NONE };

    pub fn metadata(node: bisel_ir::debug::Id) -> Val {
        Val { ty: TypeId::METADATA, value: Value(node.0) }
    }
}

/// A basic block as its reader numbers it, densely; 0 is the first.
pub type Label = u32;

const NO_BLOCK: Block = Block(u32::MAX);

/// What one decoder reuses from function to function.
#[derive(Debug, Default)]
pub struct Scratch {
    pub types: Types,
    pub constants: Constants,
    /// Whether to keep what only an optimising tier has a use for.
    pub reads_hints: bool,
    dominators: Dominators,
    forwarding: forward::Forwarding,
    /// By label.
    blocks: Vec<Block>,
    leaves: Vec<Value>,
    /// Placeholders for operands of phis, with the constants that the prologue computes for them.
    hoisted: Vec<(Val, ConstId)>,
    shape: Vec<Leaf>,
    values: Vec<Value>,
    targets: Vec<Block>,
    abi: Vec<AbiParam>,
    cases: Vec<i64>,
}

/// How decoding a body ended, if no instruction was at fault on its own.
#[derive(Debug)]
pub enum Outcome {
    Done,
    NeedsPrologue,
    /// The instructions do not fit together; this one shows it.
    Flawed(Option<Value>, Box<Error>),
}

/// One body to decode, and where to put it.
pub struct Job<'a> {
    pub module: &'a Module,
    pub tables: &'a Tables,
    pub definition: &'a Definition,
    pub scratch: &'a mut Scratch,
    pub function: &'a mut Function,
    pub with_prologue: bool,
}

pub struct Lower<'a> {
    builder: Builder<'a>,
    pub scratch: &'a mut Scratch,
    module: &'a Module,
    pub tables: &'a Tables,
    pub definition: &'a Definition,
    budget: Budget,
    result: TypeId,
    first_block: Block,
    prologue: Option<Block>,
    unwinds: bool,
    /// A call of `llvm.dbg.*`, whose location says where the variable was inlined.
    awaits_location: Option<Described>,
    expectation: Option<hints::Expectation>,
}

impl Scratch {
    pub fn new(tables: &Tables) -> Scratch {
        Scratch { types: tables.types.clone(), ..Scratch::default() }
    }

    /// The last check of a function that [`Lower::finish`] has accepted.
    pub fn verify(&mut self, function: &Function) -> Outcome {
        let checked = control::check_landing_pads(function)
            .and_then(|()| control::check_tail_calls(function))
            .and_then(|()| verify::dominance(function, &mut self.dominators));
        match checked {
            Ok(()) => Outcome::Done,
            Err(flaw) => Outcome::Flawed(Some(flaw.at), error!("{}", flaw.message)),
        }
    }
}

impl<'a> Lower<'a> {
    /// Opens the first block, and appends the function's arguments to `arguments`.
    pub fn new(job: Job<'a>, arguments: &mut Vec<Val>) -> Res<Lower<'a>> {
        let Job { module, tables, definition, scratch, function, with_prologue } = job;
        scratch.constants.reset(tables.constants.end());
        scratch.blocks.clear();
        scratch.leaves.clear();
        scratch.hoisted.clear();
        scratch.abi.clear();
        scratch.forwarding.reset(module.unit.is_none() || scratch.reads_hints);

        let ty = tables.globals[definition.global as usize].ty;
        let (result, variadic) = tables.types.signature(ty)?;
        let attributes = &tables.attributes[definition.header.attributes as usize];
        let budget = Budget::new(MAX_BODY_STEPS);
        for (index, param) in tables.types.members(ty).iter().enumerate() {
            let first = scratch.abi.len() as u32;
            scratch.describe(param.ty, attributes.at(index + 1))?;
            let mut value = Value(first);
            if tables.types[param.ty].ir == Type::VOID {
                budget.spend(tables.types[param.ty].leaves.into())?;
                value = Value(scratch.leaves.len() as u32);
                scratch.leaves.extend((first..scratch.abi.len() as u32).map(Value));
            }
            arguments.push(Val { ty: param.ty, value });
        }
        let count = scratch.abi.len();
        scratch.describe_result(result, attributes.at(0))?;
        let info = CallInfo {
            conv: gpu::convention(definition.header.convention, &tables.types)?,
            named_params: variadic.then_some(count as u32),
            returns_twice: attributes.function.returns_twice,
            is_cold: attributes.function.cold,
            ..CallInfo::default()
        };
        // Callers that LLVM compiled may count on such a function to save nearly every register.
        if info.conv == CallConv::Cold && !module.symbol(definition.symbol).is_local() {
            return unsupported("`coldcc` on a definition that is not local");
        }
        let (params, results) = scratch.abi.split_at(count);
        let signature = Signature { params, results, info };
        let mut builder = Builder::new(function, definition.symbol, module.pointer, signature);
        if attributes.function.strict_floats {
            builder.make_floats_strict();
        }
        builder.debug().nodes.reset(module.nodes.end());
        let prologue = with_prologue.then(|| builder.create_block());
        if let Some(prologue) = prologue {
            builder.jump(prologue);
            let first = builder.create_block();
            builder.start_block(first);
        }
        let first_block = builder.current_block();
        scratch.blocks.push(first_block);
        Ok(Lower {
            builder,
            scratch,
            module,
            tables,
            definition,
            budget,
            result,
            first_block,
            prologue,
            unwinds: false,
            awaits_location: None,
            expectation: None,
        })
    }

    /// Every label must have been started, and every placeholder resolved.
    pub fn finish(mut self) -> Res<Outcome> {
        if let Some(prologue) = self.prologue {
            self.builder.start_block(prologue);
            for (placeholder, id) in std::mem::take(&mut self.scratch.hoisted) {
                let value = self.constant(id)?;
                self.resolve(placeholder, value)?;
            }
            self.builder.jump(self.first_block);
        }
        if self.unwinds && self.definition.header.personality.is_none() {
            fail!("a function with `invoke` or `landingpad` needs a personality");
        }
        let needs_prologue = !self.scratch.hoisted.is_empty();
        let Err(flaw) = self.builder.finish() else {
            return Ok(if needs_prologue { Outcome::NeedsPrologue } else { Outcome::Done });
        };
        let at = match flaw {
            BuildError::MissingIncoming { param, .. }
            | BuildError::StrayIncoming { param, .. }
            | BuildError::ConflictingIncoming { param, .. } => Some(param),
            _ => None,
        };
        Ok(Outcome::Flawed(at, error!("{flaw}")))
    }

    /// The value that the next instruction of the IR will be.
    pub fn next_value(&self) -> Value {
        self.builder.next_value()
    }

    #[inline]
    pub fn types(&self) -> &Types {
        &self.scratch.types
    }

    #[inline]
    pub fn folder(&self) -> Folder<'_> {
        let (module, local) = (&self.tables.constants, &self.scratch.constants);
        Folder { types: self.types(), module, local, budget: &self.budget }
    }

    #[inline]
    fn ir(&self, ty: TypeId) -> Type {
        self.types()[ty].ir
    }

    #[inline]
    pub fn expect(&self, operand: Val, ty: TypeId) -> Res<Value> {
        self.types().expect(operand.ty, ty)?;
        Ok(operand.value)
    }

    #[cold]
    fn wrong_type(&self, instruction: &str, ty: TypeId) -> Box<Error> {
        error!("`{instruction}` cannot take a value of type `{}`", self.types().show(ty))
    }

    /// The number, if the value is a small integer constant.
    #[inline]
    fn as_number(&self, value: Value) -> Option<i64> {
        self.builder.function().as_const(value)
    }
}
