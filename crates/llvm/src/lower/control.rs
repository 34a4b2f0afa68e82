//! Blocks, phis, terminators and landing pads.

use bisel_ir::{Block, Clause, Function, Landing, Op, Symbol, Tail, Value, verify};

use super::{Label, Lower, NO_BLOCK, Val};
use crate::constants::ConstId;
use crate::error::{Res, fail};
use crate::globals::Target;
use crate::types::{Class, Kind, TypeId};

/// A phi whose incoming values are still being given.
#[derive(Clone, Copy, Debug)]
pub struct Phi {
    pub result: Val,
    block: Block,
    first_param: u32,
}

impl Lower<'_> {
    /// Makes the labels below `count` exist.
    #[inline]
    pub fn declare_labels(&mut self, count: usize) {
        self.scratch.blocks.resize(count, NO_BLOCK);
    }

    #[inline]
    pub fn block(&mut self, label: Label) -> Res<Block> {
        let Some(block) = self.scratch.blocks.get_mut(label as usize) else {
            fail!("block {label} is not defined");
        };
        if *block == NO_BLOCK {
            *block = self.builder.create_block();
        }
        Ok(*block)
    }

    /// A block that control may pass to.
    #[inline]
    pub fn target(&mut self, label: Label) -> Res<Block> {
        if label == 0 {
            fail!("the entry block cannot be a branch target");
        }
        self.block(label)
    }

    /// Each label but the first must be started once, after a terminator.
    #[inline]
    pub fn start_block(&mut self, label: Label) -> Res<()> {
        let block = self.block(label)?;
        self.builder.start_block(block);
        Ok(())
    }

    pub fn bind_label(&mut self, symbol: Symbol, label: Label) -> Res<()> {
        let block = self.target(label)?;
        self.builder.bind_label(symbol, block);
        Ok(())
    }

    /// How many parameters the current block has, if that is all that it has and it may have more.
    fn leading_params(&self) -> Option<u32> {
        let block = self.builder.current_block();
        let data = self.builder.function().block(block);
        let at_start = data.start + data.params == self.builder.next_value().0;
        (at_start && block != self.first_block).then_some(data.params)
    }

    #[inline]
    pub fn phi(&mut self, ty: TypeId) -> Res<Phi> {
        let Some(first_param) = self.leading_params() else {
            fail!("a phi must be at the start of a block other than the entry");
        };
        let result = self.fill(ty, |builder, ty| builder.param(ty))?;
        Ok(Phi { result, block: self.builder.current_block(), first_param })
    }

    /// May be called at any time before the function is finished.
    #[inline]
    pub fn incoming(&mut self, phi: Phi, from: Block, value: Val) -> Res<()> {
        self.expect(value, phi.result.ty)?;
        for index in 0..self.leaf_count(value)? {
            let leaf = self.leaf(value, index);
            self.builder.incoming(from, phi.block, phi.first_param + index as u32, leaf);
        }
        Ok(())
    }

    #[inline]
    pub fn jump(&mut self, label: Label) -> Res<()> {
        let target = self.target(label)?;
        self.builder.jump(target);
        Ok(())
    }

    #[inline]
    pub fn branch(&mut self, condition: Val, if_true: Label, if_false: Label) -> Res<()> {
        let condition = self.expect(condition, TypeId::I1)?;
        let (if_true, if_false) = (self.target(if_true)?, self.target(if_false)?);
        self.builder.branch(condition, if_true, if_false);
        if let Some(expectation) = self.expectation.take() {
            self.weigh_as_expected(condition, expectation);
        }
        Ok(())
    }

    fn list_targets(&mut self, labels: &[Label]) -> Res<()> {
        self.scratch.targets.clear();
        for &label in labels {
            let target = self.target(label)?;
            self.scratch.targets.push(target);
        }
        Ok(())
    }

    /// `labels` is the default, then one per case.
    pub fn switch(&mut self, subject: Val, cases: &[Val], labels: &[Label]) -> Res<()> {
        let ir = self.ir(subject.ty);
        if self.types()[subject.ty].class != Class::Int || ir.is_vector() {
            return Err(self.wrong_type("switch", subject.ty));
        }
        self.list_targets(labels)?;
        self.scratch.values.clear();
        self.scratch.cases.clear();
        let (function, mut wide) = (self.builder.function(), Vec::new());
        for &case in cases {
            let def = function.def(self.expect(case, subject.ty)?);
            match def.op {
                Op::Const => self.scratch.cases.push(def.bits()),
                Op::Bytes => wide.push(function.bytes_of(def)),
                _ => fail!("a case of `switch` must be an integer constant"),
            }
            self.scratch.values.push(case.value);
        }
        if has_duplicates(&mut self.scratch.cases) || has_duplicates(&mut wide) {
            fail!("`switch` has the same case twice");
        }
        self.builder.switch(ir, subject.value, &self.scratch.values, &self.scratch.targets);
        Ok(())
    }

    pub fn indirect_branch(&mut self, address: Val, labels: &[Label]) -> Res<()> {
        let address = self.expect(address, TypeId::PTR)?;
        self.list_targets(labels)?;
        self.builder.indirect_jump(address, &self.scratch.targets);
        Ok(())
    }

    /// [`Val::VOID`] returns nothing.
    #[inline]
    pub fn ret(&mut self, value: Val) -> Res<()> {
        self.expect(value, self.result)?;
        self.scratch.values.clear();
        self.flatten(value)?;
        self.builder.ret(&self.scratch.values);
        Ok(())
    }

    pub fn unreachable(&mut self) {
        self.builder.unreachable();
    }

    /// Directly follows the call of an `invoke`.
    pub fn invoked(&mut self, normal: Label, unwind: Label) -> Res<()> {
        let (normal, unwind) = (self.target(normal)?, self.target(unwind)?);
        self.builder.invoked(normal, unwind);
        self.unwinds = true;
        Ok(())
    }

    fn check_exception(&self, instruction: &str, ty: TypeId) -> Res<()> {
        let fields = self.types().members(ty).iter().map(|field| field.ty);
        match self.types()[ty].kind {
            Kind::Struct { .. } if fields.eq([TypeId::PTR, TypeId::I32]) => Ok(()),
            _ => Err(self.wrong_type(instruction, ty)),
        }
    }

    pub fn clause(&self, is_filter: bool, id: ConstId) -> Res<Clause> {
        let folder = self.folder();
        let descriptor = |id| {
            let Some(global) = folder.global_or_null(id)? else { return Ok(None) };
            match self.tables.globals[global as usize].target {
                Target::Symbol(symbol) => Ok(Some(symbol)),
                _ => fail!("a clause of `landingpad` must name an ordinary global"),
            }
        };
        if !is_filter {
            return descriptor(id).map(Clause::Catch);
        }
        let ty = folder.get(id, 0)?.ty;
        let Kind::Array { len, .. } = self.types()[ty].kind else {
            return Err(self.wrong_type("filter", ty));
        };
        self.budget.spend(len)?;
        let mut list =
            folder.list(id)?.iter().map(|&id| descriptor(id)).collect::<Res<Vec<_>>>()?;
        list.resize(len as usize, None);
        Ok(Clause::Filter(list))
    }

    pub fn landing_pad(&mut self, ty: TypeId, landing: Landing) -> Res<Val> {
        self.check_exception("landingpad", ty)?;
        if self.leading_params().is_none() {
            fail!("`landingpad` must come first after the phis of a block other than the entry");
        } else if !landing.cleanup && landing.clauses.is_empty() {
            fail!("`landingpad` needs a clause or `cleanup`");
        }
        self.unwinds = true;
        let first = self.builder.landing_pad(landing);
        self.build(ty, |_, index, _| first.plus(index))
    }

    pub(super) fn selector(&mut self, descriptor: Value) -> Res<Value> {
        let function = self.builder.function();
        let def = function.def(descriptor);
        let descriptor = match (def.op, def.bits()) {
            (Op::SymbolAddr, 0) => Some(def.symbol()),
            (Op::Const, 0) => None,
            _ => fail!("the argument of `llvm.eh.typeid.for` must be a global or null"),
        };
        self.budget.spend(function.selector_types.len() as u64 / 16)?;
        Ok(self.builder.selector_for(descriptor))
    }

    pub fn resume(&mut self, exception: Val) -> Res<()> {
        self.check_exception("resume", exception.ty)?;
        self.call_runtime("_Unwind_Resume", &[self.leaf(exception, 0)]);
        self.builder.unreachable();
        Ok(())
    }
}

fn has_duplicates<T: Ord>(items: &mut [T]) -> bool {
    items.sort_unstable();
    items.windows(2).any(|pair| pair[0] == pair[1])
}

/// Unwinding must enter exactly the blocks that start with a landing pad.
pub(super) fn check_landing_pads(function: &Function) -> Result<(), verify::Error> {
    for &block in function.layout() {
        let at = function.block(block).terminator();
        let is_invoke = function.def(at).op == Op::Invoked;
        if !is_invoke && function.landings.is_empty() {
            continue;
        }
        for (index, edge) in function.edges(block).iter().enumerate() {
            let is_pad = function.landing_pad(edge.target).is_some();
            let message = match (is_invoke && index == 1, is_pad) {
                (true, false) => "`invoke` must unwind to a block that starts with `landingpad`",
                (false, true) => "only unwinding can enter a block that starts with `landingpad`",
                _ => continue,
            };
            return Err(verify::Error { at, message: message.into() });
        }
    }
    Ok(())
}

/// A `musttail` call must be followed by a return of its results, or of undefined values.
pub(super) fn check_tail_calls(function: &Function) -> Result<(), verify::Error> {
    if !function.signatures().any(|signature| signature.info.tail == Tail::Required) {
        return Ok(());
    }
    for (at, call) in (0..).map(Value).zip(function.insts()).filter(|it| it.1.op == Op::Call) {
        let signature = function.call_signature(call);
        let next = function.def(at.plus(1 + signature.results.len()));
        let is_result = |(index, &value): (usize, &Value)| {
            value == at.plus(1 + index) || function.def(value).op == Op::Undef
        };
        let returns =
            next.op == Op::Return && function.list_of(next).iter().enumerate().all(is_result);
        let is_variadic = |it: bisel_ir::Signature| it.info.named_params.is_some();
        let message = match () {
            _ if signature.info.tail != Tail::Required => continue,
            _ if !returns => "a `musttail` call must be followed by a `ret` of its result",
            _ if is_variadic(signature) != is_variadic(function.signature()) => {
                "a `musttail` call must be variadic exactly if its caller is"
            }
            _ => continue,
        };
        return Err(verify::Error { at, message: message.into() });
    }
    Ok(())
}
