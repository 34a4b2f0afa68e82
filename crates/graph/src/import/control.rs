//! Structured control flow, and the joins that all control flow is made of.
//!
//! A tensor that a join takes has a buffer of its own, into which each edge copies. An edge that
//! passes the buffer itself, changed in place or not, copies nothing. A loop or a choice takes over the
//! buffer of a tensor that dies there, so that nested ones work in place too.

use bisel_ir::{Block, IntPredicate, Op, Type, Value};
use bisel_mlir::{self as mlir, Operation};

use super::function::{Held, Importer, Item, last_uses, malformed, only_block};
use super::{Out, interface};
use crate::attributes::{Attributes, invalid};
use crate::lower::{self, POINTER};
use crate::{Form, Kind};

pub struct Join {
    pub block: Block,
    /// For each parameter, with its buffer if it is a tensor.
    pub kinds: Vec<(Kind, Option<Item>)>,
}

pub fn kinds_of(values: &[mlir::Value]) -> Out<Vec<Kind>> {
    values.iter().map(|value| Ok(Kind::of(&value.ty)?)).collect()
}

/// With the strides that a memref really has.
fn exact_kind(item: &Item) -> Kind {
    match &item.held {
        Held::View(view) => {
            Kind { strides: view.strides.iter().copied().map(Some).collect(), ..item.kind.clone() }
        }
        _ => item.kind.clone(),
    }
}

/// One turn of a loop. It gets the counter and the carried values, the join, and the next counter.
type Turn<'t, T> = dyn FnMut(&mut T, Vec<Item>, &Join, Item) -> Out<()> + 't;

impl<'d> Importer<'d, '_> {
    /// Nothing may be pending.
    pub fn join(&mut self, kinds: Vec<Kind>) -> Join {
        self.join_over(kinds, Vec::new())
    }

    /// With the buffers that are given, which nothing else may need, for the first parameters.
    fn join_over(&mut self, kinds: Vec<Kind>, given: Vec<Option<Item>>) -> Join {
        self.memref_joins += usize::from(kinds.iter().any(|it| it.form == Form::MemRef));
        let mut given = given.into_iter();
        let with_buffer = |kind: Kind| {
            let given = given.next().flatten().filter(|it| it.kind.is_like(&kind));
            let buffer = given
                .or_else(|| (kind.form == Form::Tensor).then(|| self.new_tensor(kind.clone())));
            buffer.iter().for_each(|it| self.pin(it, true));
            (kind, buffer)
        };
        Join { kinds: kinds.into_iter().map(with_buffer).collect(), block: self.out.create_block() }
    }

    /// The head of the loop at hand, whose last operands are the last of these.
    fn loop_head(&mut self, items: &[Item], carried: usize) -> Join {
        let operands = &self.operation.operands;
        let within: Vec<_> =
            self.operation.regions.iter().map(|it| last_uses(&it.blocks)).collect();
        let buffer = |operand: &mlir::Value| {
            let is_alone = operands.iter().filter(|it| it.name == operand.name).count() == 1
                && !within.iter().any(|uses| uses.contains_key(&*operand.name));
            is_alone.then(|| self.surrender(&operand.name))?
        };
        let others = vec![None; items.len() - carried];
        let given = others
            .into_iter()
            .chain(operands[operands.len() - carried..].iter().map(buffer))
            .collect();
        self.join_over(items.iter().map(exact_kind).collect(), given)
    }

    /// No edge will come any more.
    pub fn close(&mut self, join: &Join) {
        self.memref_joins -= usize::from(join.kinds.iter().any(|it| it.0.form == Form::MemRef));
        join.kinds.iter().filter_map(|it| it.1.as_ref()).for_each(|buffer| self.pin(buffer, false));
    }

    pub fn go_to(&mut self, join: &Join, items: &[Item]) -> Out<()> {
        if items.len() != join.kinds.len() {
            return Err(format!(
                "{} values are passed where {} are taken",
                items.len(),
                join.kinds.len()
            )
            .into());
        }
        let is_same = |a: &Item, b: &Item| matches!((&a.held, &b.held), (Held::Tensor(a), Held::Tensor(b)) if a == b);
        let (mut values, mut copies) = (Vec::new(), Vec::new());
        for (item, (kind, buffer)) in items.iter().zip(&join.kinds) {
            match buffer {
                None => values.extend(self.send(item, kind)?),
                Some(buffer) if is_same(item.expect(kind)?, buffer) => {}
                Some(buffer) => {
                    let mut source = item.clone();
                    if join.kinds.iter().filter_map(|it| it.1.as_ref()).any(|it| is_same(it, item))
                    {
                        source = self.new_tensor(kind.clone());
                        self.copy(item, &source)?;
                    }
                    self.hold(&source);
                    copies.push((source, buffer));
                }
            }
        }
        self.flush()?;
        for (source, buffer) in &copies {
            self.copy(source, buffer)?;
            self.release(source);
        }
        self.flush()?;
        lower::jump(&mut self.out, join.block, &values);
        Ok(())
    }

    pub fn enter(&mut self, join: &Join) -> Out<Vec<Item>> {
        self.out.start_block(join.block);
        let types = join
            .kinds
            .iter()
            .filter(|it| it.1.is_none())
            .flat_map(|it| interface::inner_types(&it.0));
        let mut values = types.map(|ty| self.out.param(ty)).collect::<Vec<_>>().into_iter();
        join.kinds
            .iter()
            .map(|(kind, buffer)| {
                buffer.clone().map_or_else(|| self.receive(kind, &mut values), Ok)
            })
            .collect()
    }

    /// Goes on where the condition holds, and gives the block for where it does not.
    pub fn fork(&mut self, condition: Value) -> Block {
        let (taken, other) = (self.out.create_block(), self.out.create_block());
        self.out.branch(condition, taken, other);
        self.out.start_block(taken);
        other
    }

    /// The bounds are the first value, the end and the step. `body` ends by going to the join.
    pub fn count(
        &mut self,
        [first, end, step]: [Value; 3],
        predicate: IntPredicate,
        carried: &[Item],
        body: &mut Turn<Self>,
    ) -> Out<Vec<Item>> {
        let ty = self.out.type_of(first);
        let items: Vec<Item> =
            [Item::scalar(ty, first)].into_iter().chain(carried.iter().cloned()).collect();
        let head = if carried.is_empty() {
            self.join(vec![Kind::scalar(ty)])
        } else {
            self.loop_head(&items, carried.len())
        };
        self.go_to(&head, &items)?;
        let items = self.enter(&head)?;
        let counter = items[0].value(ty)?;
        let goes_on = self.out.icmp(predicate, ty, counter, end);
        let exit = self.fork(goes_on);
        let next = Item::scalar(ty, self.out.binary(Op::Add, ty, counter, step));
        body(self, items.clone(), &head, next)?;
        self.out.start_block(exit);
        self.close(&head);
        Ok(items[1..].to_vec())
    }

    /// Loops within loops, which carry nothing. `body` gets all their counters.
    pub fn count_all(
        &mut self,
        bounds: &[[Value; 3]],
        outer: &[Item],
        body: &mut dyn FnMut(&mut Self, &[Item]) -> Out<()>,
    ) -> Out<()> {
        let Some((&own, inner)) = bounds.split_first() else { return body(self, outer) };
        let mut turn = |this: &mut Self, counter: Vec<Item>, head: &Join, next: Item| {
            this.count_all(inner, &[outer, &counter].concat(), body)?;
            this.go_to(head, &[next])
        };
        self.count(own, IntPredicate::Slt, &[], &mut turn).map(drop)
    }

    pub fn control(&mut self, operation: &'d Operation, args: &[Item]) -> Out<Vec<Item>> {
        self.flush()?;
        match (&*operation.name, args) {
            ("scf.for", [first, end, step, carried @ ..]) if first.kind.element.is_int() => {
                let (ty, block) = (first.kind.element, only_block(operation, 0)?);
                let is_unsigned = operation.attributes.get("unsignedCmp").is_some();
                let predicate = if is_unsigned { IntPredicate::Ult } else { IntPredicate::Slt };
                self.count(
                    [first.value(ty)?, end.value(ty)?, step.value(ty)?],
                    predicate,
                    carried,
                    &mut |this, items, head, next| {
                        this.region(block, items, |this, yielded| {
                            this.go_to(head, &[vec![next], yielded].concat())
                        })
                    },
                )
            }
            ("scf.parallel", _)
                if args.len() == 3 * only_block(operation, 0)?.arguments.len()
                    && args.len() < 50 =>
            {
                let (block, rank) = (only_block(operation, 0)?, args.len() / 3);
                let values = args.iter().map(|it| it.value(POINTER)).collect::<Out<Vec<_>>>()?;
                let bounds: Vec<_> =
                    (0..rank).map(|dim| [0, 1, 2].map(|part| values[part * rank + dim])).collect();
                self.count_all(&bounds, &[], &mut |this, counters| {
                    this.region(block, counters.to_vec(), |this, _| this.flush())
                })?;
                Ok(Vec::new())
            }
            ("scf.while", _) => {
                let head = self.loop_head(args, args.len());
                let buffers = head.kinds.iter().map(|it| it.1.clone()).collect();
                let after = self.join_over(kinds_of(&operation.results)?, buffers);
                self.go_to(&head, args)?;
                let items = self.enter(&head)?;
                let goes_on = self.region(only_block(operation, 0)?, items, |this, yielded| {
                    let (condition, passed) =
                        yielded.split_first().ok_or_else(|| malformed(operation))?;
                    this.go_to(&after, passed).and_then(|()| condition.value(Type::I1))
                })?;
                let (items, exit) = (self.enter(&after)?, self.fork(goes_on));
                self.region(only_block(operation, 1)?, items.clone(), |this, yielded| {
                    this.go_to(&head, &yielded)
                })?;
                self.out.start_block(exit);
                [head, after].iter().for_each(|join| self.close(join));
                Ok(items)
            }
            ("scf.if", [condition]) if operation.regions.len() == 2 => {
                let targets = [(); 2].map(|()| self.out.create_block());
                self.out.branch(condition.value(Type::I1)?, targets[0], targets[1]);
                self.alternatives(operation, &targets)
            }
            ("scf.index_switch", [index]) => {
                let targets =
                    self.switch(index, &operation.integers("cases")?, operation.regions.len())?;
                self.alternatives(operation, &targets)
            }
            ("scf.execute_region", []) if operation.regions.len() == 1 => {
                let only = self.out.create_block();
                self.out.jump(only);
                self.alternatives(operation, &[only])
            }
            ("cf.assert", [condition]) => {
                let message = operation
                    .attributes
                    .get("msg")
                    .and_then(|it| it.as_bytes())
                    .ok_or_else(|| invalid("msg"))?;
                let program = &mut self.unit.program;
                let text = program.constants.add([message, b"\n"].concat());
                let text =
                    self.out.symbol_addr(program.constants.symbol(text, &mut program.module), 0);
                lower::require(&mut self.out, condition.value(Type::I1)?, |out| {
                    let args =
                        [out.int(Type::I32, 2), text, out.int(POINTER, message.len() as i64 + 1)];
                    lower::call_library(out, "write", &args, Some(POINTER));
                });
                Ok(Vec::new())
            }
            _ => Err(malformed(operation)),
        }
    }

    /// Gives a new block for the default, and then one for each case.
    pub fn switch(&mut self, on: &Item, cases: &[i64], count: usize) -> Out<Vec<Block>> {
        let ty = on.kind.element;
        let mut distinct: Vec<i64> = cases.iter().map(|case| case << (64 - ty.bits())).collect();
        distinct.sort_unstable();
        distinct.dedup();
        if !ty.is_int() || distinct.len() != cases.len() || count != cases.len() + 1 {
            return Err(
                "a switch needs an integer, and one distinct case for each of its targets".into()
            );
        }
        let (cases, targets): (Vec<_>, Vec<_>) = (
            cases.iter().map(|&case| self.out.int(ty, case)).collect(),
            (0..count).map(|_| self.out.create_block()).collect(),
        );
        self.out.switch(ty, on.value(ty)?, &cases, &targets);
        Ok(targets)
    }

    /// Each of the operation's regions, in its block.
    fn alternatives(&mut self, operation: &'d Operation, targets: &[Block]) -> Out<Vec<Item>> {
        // What some region yields unchanged is likely to be what the others change.
        let ends = operation.regions.iter().filter_map(|it| it.blocks.last()?.operations.last());
        let kinds = kinds_of(&operation.results)?;
        let take = |index: usize| {
            let mut yielded = ends.clone().filter_map(|it| it.operands.get(index));
            yielded.find_map(|value| {
                self.names.get(&*value.name).filter(|it| it.kind.is_like(&kinds[index]))?;
                Some((value, self.surrender(&value.name)?))
            })
        };
        let taken: Vec<_> = (0..kinds.len()).map(take).collect();
        let end = self.join_over(kinds, taken.iter().map(|it| it.clone().map(|it| it.1)).collect());
        for (region, &target) in operation.regions.iter().zip(targets) {
            self.out.start_block(target);
            self.inherited = taken.iter().flatten().cloned().collect();
            match region.blocks.is_empty() {
                true => self.go_to(&end, &[])?,
                false => self.graph(&region.blocks, Vec::new(), Some(&end))?,
            }
        }
        self.close(&end);
        self.enter(&end)
    }
}
