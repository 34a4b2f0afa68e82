//! Walks a function's blocks: keeps what each name stands for, and sends each operation to its reader.
//!
//! A name is released after the last operation of its own block that mentions it, at any depth. One
//! that another block mentions lasts as long as its region.

use bisel_ir::{Builder, CallInfo, Function, Op, Signature, Symbol, Type, Value};
use bisel_mlir::{self as mlir, Block, Operation};
use rustc_hash::FxHashMap;

use super::buffers::Buffers;
use super::interface::{self, Inner};
use super::{Callee, Out, Unit, located};
use crate::lower::{self, POINTER};
use crate::scalar::Number;
use crate::syntax::{is_known, unsupported};
use crate::{Body, Form, Id, Kind, Node, Origin, Place};

#[derive(Clone)]
pub struct Item {
    pub kind: Kind,
    pub held: Held,
}

#[derive(Clone)]
pub enum Held {
    /// A scalar, or the rows of a vector.
    Values(Vec<Value>),
    Tensor(Place),
    View(View),
}

#[derive(Clone)]
pub struct View {
    /// What to `free`, and the first element.
    pub allocated: Value,
    pub data: Value,
    /// In elements.
    pub strides: Vec<i64>,
}

impl Item {
    pub fn scalar(element: Type, value: Value) -> Item {
        Item { kind: Kind::scalar(element), held: Held::Values(vec![value]) }
    }

    pub fn of_form(&self, form: Form) -> Out<&Item> {
        if self.kind.form == form { Ok(self) } else { Err(self.misplaced()) }
    }

    pub fn misplaced(&self) -> super::Fault {
        format!("an operand of the type `{}` does not fit here", self.kind).into()
    }

    pub fn values(&self) -> Out<&[Value]> {
        if let Held::Values(values) = &self.held { Ok(values) } else { Err(self.misplaced()) }
    }

    /// It must be a scalar of that type.
    pub fn value(&self, ty: Type) -> Out<Value> {
        if self.kind.is_like(&Kind::scalar(ty)) {
            Ok(self.values()?[0])
        } else {
            Err(self.misplaced())
        }
    }

    pub fn expect(&self, kind: &Kind) -> Out<&Item> {
        if self.kind.is_like(kind) {
            Ok(self)
        } else {
            Err(format!("expected a `{kind}`, but this is a `{}`", self.kind).into())
        }
    }
}

/// The kind of an operation's one result.
pub fn stated(operation: &Operation) -> Out<Kind> {
    match &operation.results[..] {
        [only] => Ok(Kind::of(&only.ty)?),
        _ => Err(format!("`{}` has one result", operation.name).into()),
    }
}

pub fn malformed(operation: &Operation) -> super::Fault {
    format!("the operands, regions or types of this `{}` do not fit it", operation.name).into()
}

pub fn only_block<'d>(operation: &'d Operation, region: usize) -> Out<&'d Block<'d>> {
    match operation.regions.get(region).map(|it| &it.blocks[..]) {
        Some([only]) => Ok(only),
        _ => Err(malformed(operation)),
    }
}

/// By name: the last operation to mention it, unless several blocks do.
pub type LastUses<'d> = FxHashMap<&'d str, Option<(*const Block<'d>, usize)>>;

pub fn last_uses<'d>(blocks: &'d [Block<'d>]) -> LastUses<'d> {
    fn visit<'d>(operation: &'d Operation, note: &mut impl FnMut(&'d str)) {
        let passed = operation.successors.iter().flat_map(|it| &it.arguments);
        operation.operands.iter().chain(passed).for_each(|value| note(&value.name));
        operation.body().for_each(|inner| visit(inner, note));
    }
    let mut uses = LastUses::default();
    for block in blocks {
        for (index, operation) in block.operations.iter().enumerate() {
            visit(operation, &mut |name| {
                let known = uses.entry(name).or_insert(Some((block, index)));
                *known = known.filter(|it| std::ptr::eq(it.0, block)).map(|it| (it.0, index));
            });
        }
    }
    uses
}

pub struct Importer<'d, 'u> {
    pub unit: &'u mut Unit<'d>,
    pub out: Builder<'u>,
    pub name: &'d [u8],
    pub results: &'u [Kind],
    pub names: FxHashMap<&'d str, Item>,
    /// The names in the order of their definitions.
    pub scope: Vec<&'d str>,
    pub buffers: Buffers,
    pub operation: &'d Operation<'d>,
    /// The names that the operation at hand is the last to mention.
    pub dying: Vec<&'d str>,
    /// The names that the next block takes over from around it, as if they were its arguments.
    pub inherited: Vec<(&'d mlir::Value<'d>, Item)>,
    /// How many of the open joins take a memref.
    pub memref_joins: usize,
    /// Those of the structured operation whose region is being run as scalar code.
    pub counters: Vec<Value>,
}

/// Gives no body if a kernel will do in its place.
pub fn import<'d>(
    unit: &mut Unit<'d>,
    operation: &'d Operation,
    callee: &Callee,
) -> Out<(Inner, Option<Function>)> {
    let (name, mut function) =
        (crate::attributes::Attributes::symbol(operation, "sym_name")?, Function::default());
    let params = lower::plain(
        [POINTER].into_iter().chain(callee.params.iter().flat_map(interface::inner_types)),
    );
    let results = lower::as_results(callee.results.iter().flat_map(interface::inner_types));
    let signature = Signature { params: &params, results: &results, info: CallInfo::default() };
    let out = Builder::new(&mut function, Symbol(0), POINTER, signature);
    let (names, scope, dying, inherited, counters) = Default::default();
    let buffers = Buffers::new(Value(0));
    let mut importer = Importer {
        unit,
        out,
        name,
        results: &callee.results,
        names,
        scope,
        buffers,
        operation,
        dying,
        inherited,
        memref_joins: 0,
        counters,
    };
    let mut values = (1..).map(Value);
    let owners = callee.params.iter().enumerate();
    let origins = owners.flat_map(|(index, kind)| {
        vec![Origin::Argument(index); interface::inner_types(kind).len()]
    });
    importer.buffers.origins.extend(values.clone().zip(origins));
    let arguments =
        callee.params.iter().map(|kind| importer.receive(kind, &mut values)).collect::<Out<_>>()?;
    importer.graph(&operation.regions[0].blocks, arguments, None)?;
    let workspace = importer.buffers.size;
    importer.out.finish().map_err(|error| error.to_string())?;

    if let [.., call, last] = function.insts()
        && (call.op, last.op, function.insts().len(), results.len())
            == (Op::Call, Op::Return, params.len() + 2, 0)
        && unit
            .program
            .kernels
            .last()
            .is_some_and(|it| it.symbol == function.def(call.arg(0)).symbol())
        && function.list_of(call).iter().all(|arg| !arg.is_constant())
    {
        let symbol = function.def(call.arg(0)).symbol();
        return Ok((
            Inner {
                symbol,
                workspace,
                picks: function.list_of(call).iter().map(|arg| arg.index()).collect(),
            },
            None,
        ));
    }
    function.symbol = unit.add_part(name, "body")?;
    Ok((
        Inner { symbol: function.symbol, workspace, picks: (0..params.len()).collect() },
        Some(function),
    ))
}

impl<'d> Importer<'d, '_> {
    pub fn get(&self, value: &mlir::Value) -> Out<Item> {
        let found = self
            .names
            .get(&*value.name)
            .ok_or_else(|| format!("the value `%{}` is not defined here", value.name).into());
        located(found.and_then(|item| agree(item, value).map(|()| item.clone())), value.span)
    }

    pub fn bind(&mut self, values: &'d [mlir::Value], items: Vec<Item>) -> Out<()> {
        if values.len() != items.len() {
            return Err(
                format!("there are {} names for {} values", values.len(), items.len()).into()
            );
        }
        for (value, item) in values.iter().zip(items).filter(|it| !it.0.name.is_empty()) {
            located(agree(&item, value), value.span)?;
            self.hold(&item);
            self.scope.push(&value.name);
            if self.names.insert(&value.name, item).is_some() {
                return located(
                    Err(format!("the value `%{}` is defined twice", value.name).into()),
                    value.span,
                );
            }
        }
        Ok(())
    }

    pub fn forget(&mut self, name: &str) {
        if let Some(item) = self.names.remove(name) {
            self.release(&item);
        }
    }

    pub fn close_scope(&mut self, start: usize) {
        self.scope.split_off(start).into_iter().for_each(|name| self.forget(name));
    }

    /// All of a block but its terminator, which it gives with its operands. The names stay.
    pub fn block(
        &mut self,
        block: &'d Block,
        arguments: Vec<Item>,
        uses: &LastUses,
    ) -> Out<(Option<&'d Operation<'d>>, Vec<Item>)> {
        let is_terminator = |it: &&Operation| {
            !it.successors.is_empty()
                || matches!(
                    &*it.name,
                    "func.return"
                        | "scf.yield"
                        | "scf.condition"
                        | "scf.reduce"
                        | "linalg.yield"
                        | "tensor.yield"
                )
        };
        let terminator = block.operations.last().filter(is_terminator);
        let count = block.operations.len() - usize::from(terminator.is_some());
        let mut deaths: Vec<Vec<&'d str>> = vec![Vec::new(); block.operations.len()];
        let mut schedule = |values: &'d [mlir::Value], now: usize| {
            for name in values.iter().map(|value| &*value.name) {
                let at = uses.get(name).map_or(Some(now), |it| {
                    it.filter(|it| std::ptr::eq(it.0, block)).map(|it| it.1.max(now))
                });
                at.and_then(|at| deaths.get_mut(at)).into_iter().for_each(|names| names.push(name));
            }
        };
        schedule(&block.arguments, 0);
        block.operations.iter().enumerate().for_each(|(index, it)| schedule(&it.results, index));

        for (value, item) in std::mem::take(&mut self.inherited) {
            schedule(std::slice::from_ref(value), 0);
            self.bind(std::slice::from_ref(value), vec![item])?;
        }
        located(self.bind(&block.arguments, arguments), block.span)?;
        for (operation, dying) in block.operations[..count].iter().zip(deaths) {
            // Lowering TOSA leaves these behind. Only its own operations could use one.
            if operation.name == "tosa.const_shape" {
                continue;
            }
            (self.operation, self.dying) = (operation, dying.clone());
            let results = located(self.run(operation), operation.span)?;
            if !operation.results.is_empty() {
                located(self.bind(&operation.results, results), operation.span)?;
            }
            dying.into_iter().for_each(|name| self.forget(name));
        }
        self.operation = terminator.unwrap_or(self.operation);
        let operands = terminator.iter().flat_map(|it| &it.operands).map(|value| self.get(value));
        Ok((terminator, operands.collect::<Out<_>>()?))
    }

    /// A region of one block. `end` gets what it yields, while that is still held.
    pub fn region<T>(
        &mut self,
        block: &'d Block,
        arguments: Vec<Item>,
        end: impl FnOnce(&mut Self, Vec<Item>) -> Out<T>,
    ) -> Out<T> {
        let start = self.scope.len();
        let (terminator, yielded) =
            self.block(block, arguments, &last_uses(std::slice::from_ref(block)))?;
        let outcome = match terminator {
            Some(it)
                if it.name == "func.return"
                    || !it.successors.is_empty()
                    || !it.regions.is_empty() =>
            {
                Err(malformed(it))
            }
            _ => end(self, yielded),
        };
        self.close_scope(start);
        located(outcome, terminator.map_or(block.span, |it| it.span))
    }

    fn run(&mut self, operation: &'d Operation) -> Out<Vec<Item>> {
        if !is_known(&operation.name) {
            return Err(unsupported("the operation `", &operation.name).into());
        }
        let args =
            operation.operands.iter().map(|value| self.get(value)).collect::<Out<Vec<_>>>()?;
        match (operation.dialect_and_name(), &args[..]) {
            (("arith" | "math" | "affine" | "ub", _), _) => self.elementwise(operation, &args),
            (("linalg", _), _) => self.linalg(operation, args),
            (("tensor" | "memref", "dim" | "rank"), _) => {
                self.measure(operation, &args).map(|it| vec![it])
            }
            (("tensor", _), _) => self.tensor(operation, &args).map(|it| vec![it]),
            (("memref", _), _) => self.memref(operation, &args).map(Vec::from_iter),
            (("vector", _), _) => self.vector(operation, &args),
            (("func", "call"), _) => self.call(operation, &args),
            _ => self.control(operation, &args),
        }
    }

    /// A scalar as a node.
    pub fn number(&self, body: &mut Body, item: &Item) -> Out<Number> {
        Ok((self.input(body, item.of_form(Form::Scalar)?.values()?[0]), item.kind.element))
    }

    pub fn input(&self, body: &mut Body, value: Value) -> Id {
        let ty = self.out.type_of(value).element();
        match self.out.function().as_const(value) {
            Some(bits) => body.int(ty, bits),
            None => body.add(Node::Input(value.0), ty),
        }
    }

    pub fn indices(&self, body: &mut Body, items: &[Item]) -> Out<Vec<Id>> {
        items.iter().map(|item| Ok(self.input(body, item.value(POINTER)?))).collect()
    }

    pub fn known(&self, item: &Item) -> Out<i64> {
        self.out
            .function()
            .as_const(item.value(POINTER)?)
            .ok_or_else(|| "shapes must be static".into())
    }

    pub fn compute(&mut self, body: &Body, root: Id) -> Value {
        lower::body(&mut self.out, body, &[root], 0)[0]
    }
}

/// Checks the type that the text states, if it does.
fn agree(item: &Item, value: &mlir::Value) -> Out<()> {
    if value.ty == mlir::Type::None { Ok(()) } else { item.expect(&Kind::of(&value.ty)?).map(drop) }
}
