//! Finds which names in a machine function's text are one value, and gives each value its number.
//!
//! In an allocated function these are one: names with the same number, and a merged block argument
//! and all that is passed to it. Before allocation every name is a value of its own.

use bisel_emit::Reg;
use bisel_ir::{self as ir, Type};
use bisel_machine::{Function, Stage, Value, ValueData};
use bisel_mlir::{self as mlir, Attribute, Operation, Result};
use rustc_hash::FxHashMap;

use super::{BLOCK, Home, declared_type, effect};
use crate::constants::generic_op;
use crate::field::{At, Field, Fields, Read, require};
use crate::function::{Definitions, Source, grant, number_in};
use crate::syntax::immediates;

#[derive(Clone, Copy)]
enum Meaning {
    Constant(ir::Value),
    /// An index into the defs.
    Def(usize),
}

struct Def<'a> {
    text: &'a mlir::Value<'a>,
    home: Home,
    /// A merged argument has none of its own.
    data: Option<ValueData>,
    /// Another def of the same value, which comes earlier; or itself.
    leader: usize,
    value: Value,
}

pub struct Values<'a> {
    source: &'a Source<'a>,
    meanings: Definitions<'a, Meaning>,
    defs: Vec<Def<'a>>,
    /// By number of a block: how many of its arguments are parameters, and its first argument's def.
    blocks: FxHashMap<u32, (usize, usize)>,
}

/// The operation that describes a block, if it has one.
pub fn header<'a>(block: &'a mlir::Block<'a>) -> Option<&'a Operation<'a>> {
    block.operations.first().filter(|first| first.name == BLOCK)
}

impl<'a> Values<'a> {
    /// Adds the constants and the values to the function. It has at least `count` values then.
    pub fn find(source: &'a Source<'a>, function: &mut Function, count: u32) -> Result<Values<'a>> {
        let (defs, blocks) = Default::default();
        let mut values = Values { source, meanings: Definitions::new(), defs, blocks };
        let operations = || source.blocks.iter().flat_map(|block| &block.operations);
        for operation in operations() {
            if let Some(op) = generic_op(operation).filter(|op| op.shape() == ir::Shape::Constant) {
                let out = &mut ir::Builder::resume(&mut function.generic);
                let constant = crate::constants::read(op, operation, &source.scope, out)?;
                values.meanings.define(&operation.results[0], Meaning::Constant(constant))?;
            }
        }
        for (block, &number) in source.blocks.iter().zip(&source.numbers) {
            values.add_arguments(block, number, function)?;
            for operation in block.operations.iter().filter(|it| generic_op(it).is_none()) {
                let natural = values.natural_type(operation, function);
                values.add(&operation.results, Some(operation), natural, function)?;
            }
        }
        operations().try_for_each(|operation| values.join_merges(operation))?;
        values.number(function, count)?;
        Ok(values)
    }

    fn natural_type(&self, operation: &Operation, function: &Function) -> Option<Type> {
        match &*operation.name {
            "machine.copy" | "machine.load" => {
                Type::read(immediates(operation).first()?, &self.source.scope).ok()
            }
            "machine.constant" => Some(
                function.generic.type_of(self.constant_named(&operation.operands.first()?.name)?),
            ),
            _ => None,
        }
    }

    fn add_arguments(
        &mut self,
        block: &'a mlir::Block<'a>,
        number: u32,
        function: &Function,
    ) -> Result<()> {
        let merged = header(block)
            .map(|it| Fields::new(&it.attributes, &self.source.scope).get::<u32>("merged"));
        let merged = merged.transpose().at(block.span)?.unwrap_or(0) as usize;
        let may_merge = merged == 0 || (function.stage >= Stage::Allocated && number != 0);
        let count = block.arguments.len().checked_sub(merged).filter(|_| may_merge);
        let count =
            count.ok_or_else(|| block.span.error("these arguments cannot be merged ones"))?;
        self.blocks.insert(number, (count, self.defs.len()));
        self.add(&block.arguments[..count], header(block), None, function)?;
        self.add(&block.arguments[count..], None, None, function)?;
        self.defs.iter_mut().rev().take(merged).for_each(|def| def.data = None);
        Ok(())
    }

    /// `about` is the operation whose attributes say more about the defs.
    fn add(
        &mut self,
        defs: &'a [mlir::Value<'a>],
        about: Option<&Operation>,
        natural: Option<Type>,
        function: &Function,
    ) -> Result<()> {
        let described =
            about.filter(|_| !defs.is_empty()).map(|it| self.describe(it, defs.len()).at(it.span));
        let (types, pins) = described.transpose()?.unwrap_or_default();
        for (index, text) in defs.iter().enumerate() {
            let home = Home::read(&text.ty, self.source.scope.dialect).at(text.span)?;
            let declared = declared_type(&text.ty, function).at(text.span)?;
            let ty = types.get(index).copied().or(natural).unwrap_or(declared);
            let is_allocated = function.stage >= Stage::Allocated;
            let pin =
                if is_allocated { pins.get(index).copied().flatten() } else { home.place().reg() };
            let class = (function.isa.class_of)(ty);
            let fault = match home {
                _ if ty == Type::VOID
                    || ty.bits()
                        > (function.isa.widest)(class, function.features).bits().max(64) =>
                {
                    "holds what fits in no register"
                }
                Home::Class(_) if is_allocated => "has no place, though the function is allocated",
                Home::Slot(_) if !is_allocated => {
                    "is in a slot, though the function is not allocated"
                }
                _ if !is_allocated && home.class() != Some(class) => {
                    "holds what belongs in another class"
                }
                _ => "",
            };
            if !fault.is_empty() {
                return Err(text.span.error(format!("the value `%{}` {fault}", text.name)));
            }
            let leader = self.defs.len();
            self.meanings.define(text, Meaning::Def(leader))?;
            self.defs.push(Def {
                text,
                home,
                data: Some(ValueData { ty, pin }),
                leader,
                value: Value::NONE,
            });
        }
        Ok(())
    }

    fn describe(&self, operation: &Operation, count: usize) -> Read<(Vec<Type>, Vec<Option<Reg>>)> {
        let mut fields = Fields::new(&operation.attributes, &self.source.scope);
        let types: Vec<Type> = match fields.raw("holds") {
            Some(Attribute::Type(_)) => vec![fields.get("holds")?],
            _ => fields.get("holds")?,
        };
        let pins: Vec<_> = fields.get("pins")?;
        let is_counted = [types.len(), pins.len()].iter().all(|&it| it == 0 || it == count);
        require!(is_counted, "`holds` and `pins` need an entry for each value");
        Ok((types, pins))
    }

    fn leader(&mut self, mut def: usize) -> usize {
        while self.defs[def].leader != def {
            self.defs[def].leader = self.defs[self.defs[def].leader].leader;
            def = self.defs[def].leader;
        }
        def
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.leader(a), self.leader(b));
        self.defs[a.max(b)].leader = a.min(b);
    }

    fn join_merges(&mut self, operation: &Operation) -> Result<()> {
        for successor in &operation.successors {
            let (params, first) = self.blocks[&self.source.target(successor)?.0];
            for (argument, merge) in successor.arguments.iter().zip(first..).skip(params) {
                let passed = self.def(argument)?;
                if self.defs[passed].home != self.defs[merge].home {
                    return Err(argument
                        .span
                        .error("this is in another place than its block argument"));
                }
                self.join(passed, merge);
            }
        }
        Ok(())
    }

    fn number(&mut self, function: &mut Function, count: u32) -> Result<()> {
        let limit = self.source.number_limit();
        let mut wishes: Vec<_> =
            self.defs.iter().map(|it| number_in(&it.text.name, 'v', limit)).collect();
        let mut first = FxHashMap::default();
        for (def, wish) in wishes.iter().enumerate().filter(|_| function.stage >= Stage::Allocated)
        {
            wish.iter().for_each(|&number| self.join(def, *first.entry(number).or_insert(def)));
        }
        let leaders: Vec<_> = (0..self.defs.len()).filter(|&def| self.leader(def) == def).collect();
        for def in 0..self.defs.len() {
            let leader = self.leader(def);
            wishes[leader] = wishes[leader].or(wishes[def]);
        }
        let numbers = grant(&leaders.iter().map(|&def| wishes[def]).collect::<Vec<_>>());
        let count = numbers.iter().map(|it| it + 1).fold(count.min(limit), u32::max) as usize;
        leaders.iter().zip(numbers).for_each(|(&def, number)| self.defs[def].value = Value(number));

        let mut known = vec![None::<ValueData>; count];
        for index in 0..self.defs.len() {
            let leader = self.leader(index);
            self.defs[index].value = self.defs[leader].value;
            let Def { text, data: Some(data), value, .. } = self.defs[index] else { continue };
            let earlier = *known[value.index()].get_or_insert(data);
            if (earlier.ty, earlier.pin) != (data.ty, data.pin) {
                let message =
                    format!("`%{}` differs from the value that it defines again", text.name);
                return Err(text.span.error(message));
            }
        }
        let unused = ValueData { ty: Type::I64, pin: None };
        function.values.extend(known.into_iter().map(|data| data.unwrap_or(unused)));
        Ok(())
    }

    fn def(&self, text: &mlir::Value) -> Result<usize> {
        match self.meanings.resolve(text)? {
            Meaning::Def(def) => Ok(def),
            Meaning::Constant(_) => {
                Err(text.span.error("a constant must go through `machine.constant`"))
            }
        }
    }

    /// For a use or a def.
    pub fn resolve(&self, text: &mlir::Value) -> Result<(Value, Home)> {
        self.def(text).map(|def| (self.defs[def].value, self.defs[def].home))
    }

    pub fn constant(&self, text: &mlir::Value) -> Result<ir::Value> {
        match self.meanings.resolve(text)? {
            Meaning::Constant(constant) => Ok(constant),
            Meaning::Def(_) => Err(text.span.error("this is no constant")),
        }
    }

    pub fn constant_named(&self, name: &str) -> Option<ir::Value> {
        if let Meaning::Constant(constant) = self.meanings.get(name)? {
            Some(constant)
        } else {
            None
        }
    }

    pub fn value_named(&self, name: &str) -> Option<Value> {
        if let Meaning::Def(def) = self.meanings.get(name)? {
            Some(self.defs[def].value)
        } else {
            None
        }
    }

    /// How many of a block's arguments are its parameters.
    pub fn param_count(&self, block: u32) -> usize {
        self.blocks[&block].0
    }

    /// By value: the name of its first def.
    pub fn names(&self) -> impl Iterator<Item = (Value, String)> {
        self.defs.iter().rev().map(|def| (def.value, effect::register_of(&def.text.name).into()))
    }

    /// For the effect form, by value: the one that declares its register.
    pub fn variables(&self, count: usize) -> Vec<Value> {
        let mut variables: Vec<_> = (0..count as u32).map(Value).collect();
        let mut by_place = FxHashMap::default();
        for def in &self.defs {
            variables[def.value.index()] = match def.home {
                Home::Class(_) => {
                    self.value_named(effect::register_of(&def.text.name)).unwrap_or(def.value)
                }
                home => *by_place.entry(home.place()).or_insert(def.value),
            };
        }
        variables
    }
}
