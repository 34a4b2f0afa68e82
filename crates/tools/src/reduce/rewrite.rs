//! Copies a function with changes. Edges only ever go, so every definition still dominates its uses.

use bisel_ir::{
    AbiParam, Block, Builder, CallInfo, Edge, Function, Op, Signature, Symbol, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::sample;

/// For a call, it applies to each result.
#[derive(Clone, Copy)]
pub enum Replacement {
    Number(i64),
    /// It must dominate.
    Value(Value),
    /// A new one of the function's.
    Parameter,
}

#[derive(Clone, Copy)]
pub enum Exit {
    Edge(usize),
    Return,
}

#[derive(Default)]
pub struct Edits {
    pub values: FxHashMap<Value, Replacement>,
    pub exits: FxHashMap<Block, Exit>,
    /// Joins each block to the one before, if a jump from there is the only way in.
    pub merges_blocks: bool,
}

/// Changes to signatures, for definitions and for direct calls alike.
#[derive(Default)]
pub struct Interfaces {
    pub dropped_params: FxHashSet<(Symbol, usize)>,
    pub dropped_results: FxHashSet<Symbol>,
}

struct Narrowed {
    /// The positions of the parameters that stay.
    kept: Vec<usize>,
    params: Vec<AbiParam>,
    results: Vec<AbiParam>,
    info: CallInfo,
}

impl Narrowed {
    fn borrow(&self) -> Signature<'_> {
        Signature { params: &self.params, results: &self.results, info: self.info }
    }
}

impl Interfaces {
    fn narrow(&self, owner: Option<Symbol>, signature: Signature) -> Narrowed {
        let stays =
            |&index: &usize| owner.is_none_or(|it| !self.dropped_params.contains(&(it, index)));
        let kept: Vec<_> = (0..signature.params.len()).filter(stays).collect();
        let mut params: Vec<_> = kept.iter().map(|&index| signature.params[index]).collect();
        if kept.len() < signature.params.len() {
            params.iter_mut().for_each(|param| param.array_leaves = 0);
        }
        let named_params = signature
            .info
            .named_params
            .map(|count| kept.partition_point(|&it| it < count as usize) as u32);
        let has_results = owner.is_none_or(|it| !self.dropped_results.contains(&it));
        let results = if has_results { signature.results.to_vec() } else { Vec::new() };
        Narrowed { kept, params, results, info: CallInfo { named_params, ..signature.info } }
    }
}

struct Copier<'a> {
    old: &'a Function,
    out: Builder<'a>,
    edits: &'a Edits,
    interfaces: &'a Interfaces,
    /// By instruction.
    map: Vec<Value>,
}

pub fn rewrite(old: &Function, edits: &Edits, interfaces: &Interfaces) -> Function {
    let (mut signature, mut map) = (
        interfaces.narrow(Some(old.symbol), old.signature()),
        vec![Value::NONE; old.insts().len()],
    );
    signature.kept.iter().zip(0..).for_each(|(&index, new)| map[index] = Value(new));
    for value in old.layout().iter().flat_map(|&block| old.block(block).values()) {
        let source = if old.def(value).op == Op::Result {
            Value(value.0 - 1 - old.def(value).words[0])
        } else {
            value
        };
        if matches!(edits.values.get(&source), Some(Replacement::Parameter))
            && old.type_of(value) != Type::VOID
        {
            map[value.index()] = Value(signature.params.len() as u32);
            signature.params.push(AbiParam::new(old.type_of(value)));
        }
    }
    let mut new = Function::default();
    let mut copier = Copier {
        old,
        out: Builder::rewrite(&mut new, old, signature.borrow()),
        edits,
        interfaces,
        map,
    };
    let mut is_merged = vec![false; old.block_count()];
    for &first in old.layout() {
        let mut next = Some(first).filter(|it| !is_merged[it.index()]);
        if next.is_some_and(|block| block != Builder::ENTRY) {
            copier.out.start_block(first);
        }
        while let Some(block) = next {
            is_merged[block.index()] = block != first;
            next = copier.block(block);
        }
    }
    for block in (0..old.block_count() as u32).map(Block) {
        if !copier.out.function().block(block).is_started() {
            copier.out.start_block(block);
            copier.out.unreachable();
        }
    }
    copier.out.finish().expect("the changes keep the structure valid");
    new
}

impl Copier<'_> {
    fn number(&mut self, ty: Type, number: i64) -> Value {
        sample::number(&mut self.out, ty, number)
    }

    /// What was dropped without a replacement is zero.
    fn mapped(&mut self, value: Value) -> Value {
        match self.map.get(value.0 as usize) {
            None => value,
            Some(&Value::NONE) => self.number(self.old.type_of(value), 0),
            Some(&new) => new,
        }
    }

    fn all_mapped(&mut self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        values.into_iter().map(|value| self.mapped(value)).collect()
    }

    fn replace(&mut self, value: Value, replacement: Replacement) {
        self.map[value.index()] = match (replacement, self.old.type_of(value)) {
            (Replacement::Parameter, _) | (_, Type::VOID) => return,
            (Replacement::Number(number), ty) => self.number(ty, number),
            (Replacement::Value(other), _) => self.mapped(other),
        };
    }

    /// Gives the block that is to go on in the same one.
    fn block(&mut self, block: Block) -> Option<Block> {
        let (old, data) = (self.old, self.old.block(block));
        let exit = self.edits.exits.get(&block).copied();
        let empties = block == Builder::ENTRY
            && matches!(exit, Some(Exit::Return))
            && !old.edges(block).is_empty();
        let mut has_call = false;
        for value in data.values().filter(|&value| value != data.terminator()) {
            let mut inst = *old.def(value);
            let count =
                if inst.op == Op::Call { old.call_signature(&inst).results.len() } else { 0 };
            match (self.edits.values.get(&value), inst.op) {
                (_, Op::Result) => continue,
                (_, Op::Param) if block == Builder::ENTRY => {}
                _ if empties => {}
                (Some(&new), _) => {
                    (0..=count).for_each(|index| self.replace(value.plus(index), new))
                }
                (_, Op::Param) => self.map[value.index()] = self.out.param(inst.ty()),
                (_, Op::LandingPad) => {
                    let first =
                        self.out.landing_pad(old.landings[inst.immediate() as usize].clone());
                    self.map[value.index() + 1..][..2].copy_from_slice(&[first, first.plus(1)]);
                }
                (_, Op::Call) => self.call(value),
                _ => {
                    for word in &mut inst.words[..inst.op.arity()] {
                        *word = self.mapped(Value(*word)).0;
                    }
                    self.map[value.index()] = self.out.push(inst.op, inst.ty(), inst.words);
                }
            }
            has_call = inst.op == Op::Call && !self.edits.values.contains_key(&value);
        }
        self.terminator(block, exit, has_call)
    }

    fn call(&mut self, at: Value) {
        let (old, inst) = (self.old, self.old.def(at));
        let callee =
            Some(old.def(inst.arg(0))).filter(|it| it.op == Op::SymbolAddr).map(|it| it.symbol());
        let signature = self.interfaces.narrow(callee, old.call_signature(inst));
        let args = self.all_mapped(signature.kept.iter().map(|&index| old.list_of(inst)[index]));
        let callee = self.mapped(inst.arg(0));
        let first = self.out.call(callee, &args, signature.borrow());
        (0..signature.results.len())
            .for_each(|index| self.map[at.index() + 1 + index] = first.plus(index));
    }

    fn terminator(
        &mut self,
        block: Block,
        exit: Option<Exit>,
        follows_call: bool,
    ) -> Option<Block> {
        let (old, edges) = (self.old, self.old.edges(block));
        let inst = old.def(old.block(block).terminator());
        let results = self.out.function().signature().results.to_vec();
        let only = match (exit, inst.op) {
            (None | Some(Exit::Return), Op::Return)
                if exit.is_none() || block != Builder::ENTRY =>
            {
                let values = self.all_mapped(old.list_of(inst)[..results.len()].iter().copied());
                self.out.ret(&values);
                return None;
            }
            (Some(Exit::Return), _) => {
                let zeros: Vec<_> =
                    results.iter().map(|result| self.number(result.ty, 0)).collect();
                self.out.ret(&zeros);
                return None;
            }
            (Some(Exit::Edge(_)), Op::Invoked) | (None, Op::Jump) => edges[0],
            (None, Op::Invoked) if !follows_call => edges[0],
            (Some(Exit::Edge(index)), _) => edges[index],
            (None, _) => {
                edges.iter().for_each(|&edge| self.pass(edge));
                let targets: Vec<_> = edges.iter().map(|edge| edge.target).collect();
                let operand = inst.args().next().map_or(Value(0), |arg| self.mapped(arg));
                match inst.op {
                    Op::Switch => self.out.switch(inst.ty(), operand, old.list_of(inst), &targets),
                    op => self.out.terminate(op, inst.ty(), [operand.0, 0, 0], &targets),
                }
                return None;
            }
        };
        let target = old.block(only.target);
        if self.edits.merges_blocks && target.predecessors == 1 && !target.address_taken {
            return Some(only.target);
        }
        self.pass(only);
        self.out.jump(only.target);
        None
    }

    fn pass(&mut self, edge: Edge) {
        let pairs = self.old.block(edge.target).param_values().zip(self.old.edge_args(edge));
        let kept =
            pairs.filter(|(param, _)| !self.edits.values.contains_key(param)).map(|(_, &arg)| arg);
        for (index, value) in (0..).zip(self.all_mapped(kept.collect::<Vec<_>>())) {
            self.out.incoming(self.out.current_block(), edge.target, index, value);
        }
    }
}
