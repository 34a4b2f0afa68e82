//! xDSL's control flow, read and written.
//!
//! There, a branch falls into the next block, a block that is jumped to starts with a label, and an
//! argument has the very type of its parameter. A label also carries what our `machine.block` does.

use bisel_mlir::{
    self as mlir, Attribute, Block, Opaque, Operation, Result, Successor, Text, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{DETOUR, GET_REGISTER, LABEL, RETURN, SEGMENTS};
use crate::machine::{BLOCK, JUMP, MOVE, UNDEFINED};
use crate::syntax::{IMMEDIATE, immediates};

const BRANCH: &str = "riscv.branch";
const REVERSED: &str = "riscv.branch_reversed";
const TESTS: [&str; 6] = ["eq", "ne", "lt", "ge", "ltu", "geu"];

fn zero_type() -> Type<'static> {
    Type::Dialect(Opaque { name: "riscv.reg".into(), body: Some("zero".into()) })
}

fn successor(label: Text<'_>, span: mlir::Span) -> Successor<'_> {
    Successor { label, arguments: Vec::new(), span }
}

pub fn read(function: &mut Operation) -> Result<()> {
    cut_at_labels(function)?;
    let (zero, mut compared) = (zero_type(), FxHashSet::default());
    for operation in function.body_mut() {
        let (test, is_unary) = match operation.name.strip_prefix("riscv_cf.") {
            Some("j" | "branch") => {
                operation.name = JUMP.into();
                continue;
            }
            Some("bnez") => ("ne", true),
            Some(name) => match TESTS.iter().find(|&&it| Some(it) == name.strip_prefix('b')) {
                Some(&test) => (test, false),
                None => continue,
            },
            None => continue,
        };
        let is_ordered = !["eq", "ne"].contains(&test);
        let at = operation
            .operands
            .iter()
            .rposition(|it| it.ty == zero)
            .filter(|&at| !is_unary && (at == 1 || is_ordered));
        compared.extend(at.map(|at| operation.operands.remove(at).name));
        operation.name = if at == Some(0) { REVERSED } else { BRANCH }.into();
        operation.attributes.push(IMMEDIATE, Attribute::string(test));
    }
    function
        .body_mut()
        .flat_map(Operation::uses_mut)
        .for_each(|used| _ = compared.remove(&used.name));
    let (blocks, mut detours) = (&mut function.regions[0].blocks, FxHashMap::default());
    blocks.retain_mut(|block| {
        block.operations.retain(|it| {
            it.name != UNDEFINED || it.results.iter().any(|it| !compared.contains(&it.name))
        });
        let [only] = &block.operations[..] else { return true };
        let further = only
            .successors
            .first()
            .filter(|_| only.attributes.get(DETOUR).is_some() && !block.label.is_empty());
        detours.extend(further.map(|it| (block.label.clone(), it.clone())));
        further.is_none()
    });
    if blocks.is_empty() {
        return Err(function.span.error("the function has no body"));
    }
    for successor in function.body_mut().flat_map(|it| &mut it.successors) {
        if let Some(further) = detours.get(&successor.label) {
            successor.clone_from(further);
        }
    }
    Ok(())
}

/// The name that a label has, or that a branch of the `riscv` dialect goes to.
fn label_in<'o>(operation: &'o Operation) -> Option<&'o str> {
    let named = ["label", "offset"].into_iter().find_map(|key| operation.attributes.get(key));
    named.or(immediates(operation).first())?.as_str()
}

/// The `riscv` dialect's own branches name labels, which may stand anywhere. This gives them blocks.
fn cut_at_labels(function: &mut Operation) -> Result<()> {
    let is_branch =
        |it: &Operation| it.name.strip_prefix("riscv.b").is_some_and(|test| TESTS.contains(&test));
    let goes = |it: &&Operation| is_branch(it) || it.name == "riscv.j";
    let wanted: FxHashSet<String> =
        function.body().filter(goes).filter_map(label_in).map(String::from).collect();
    let (mut blocks, mut count) = (Vec::<Block>::new(), 0);
    for mut block in std::mem::take(&mut function.regions[0].blocks) {
        for mut operation in std::mem::take(&mut block.operations) {
            let (span, named) = (operation.span, label_in(&operation).map(String::from));
            let target =
                || named.as_ref().map(|name| successor(format!("label {name}").into(), span));
            let mut next = None;
            if operation.name == LABEL {
                operation.attributes.0.retain(|it| it.0 != "label" && it.0 != IMMEDIATE);
                if let Some(target) =
                    target().filter(|_| named.as_ref().is_some_and(|it| wanted.contains(it)))
                {
                    next = Some(target.label.clone());
                    operation =
                        Operation { successors: vec![target], span, ..Operation::new(JUMP) };
                } else if block.operations.is_empty()
                    && (!operation.attributes.is_empty() || operation.location.is_some())
                {
                    operation.name = BLOCK.into();
                } else {
                    continue;
                }
            } else if goes(&&operation) || operation.name == "riscv.ret" {
                count += 1;
                next = Some(format!("after {count}").into());
                if operation.name == "riscv.ret" {
                    operation.name = RETURN.into();
                } else {
                    operation.successors.push(
                        target()
                            .ok_or_else(|| span.error("this needs a label, and no distance"))?,
                    );
                    operation.successors.extend(
                        next.clone()
                            .filter(|_| is_branch(&operation))
                            .map(|it| successor(it, span)),
                    );
                    operation.attributes.0.clear();
                    operation.name = operation.name.replacen("riscv", "riscv_cf", 1).into();
                }
            }
            block.operations.push(operation);
            if let Some(label) = next {
                blocks
                    .push(std::mem::replace(&mut block, Block { label, span, ..Block::default() }));
            }
        }
        blocks.extend(
            Some(block).filter(|it| !it.operations.is_empty() || !it.label.starts_with("after ")),
        );
    }
    function.regions[0].blocks = blocks;
    Ok(())
}

struct Writer<'w> {
    prefix: &'w str,
    parameters: FxHashMap<Text<'static>, Vec<Type<'static>>>,
    /// Whether moves may be added: not after allocation, where arguments are in place anyway.
    is_by_hand: bool,
    uses_zero: bool,
}

/// `prefix` makes the function's labels its own. Leaves moves in our spelling.
pub fn write(function: &mut Operation<'static>, prefix: &str, is_by_hand: bool) {
    let types = |block: &Block<'static>| block.arguments.iter().map(|it| it.ty.clone()).collect();
    let parameters = function.blocks().map(|block| (block.label.clone(), types(block))).collect();
    let mut writer = Writer { prefix, parameters, is_by_hand, uses_zero: false };
    let (mut old, mut last) =
        (std::mem::take(&mut function.regions[0].blocks).into_iter().peekable(), Vec::new());
    let blocks = &mut function.regions[0].blocks;
    while let Some(mut block) = old.next() {
        let next = old.peek().map(|it| it.label.clone());
        let [taken, fallen] = writer.terminator(&mut block, next);
        writer.label(&mut block, !blocks.is_empty());
        blocks.push(block);
        blocks.extend(fallen);
        last.extend(taken);
    }
    blocks.append(&mut last);
    if writer.uses_zero {
        let at = blocks[0].operations.iter().take_while(|it| it.name == LABEL).count();
        let results = vec![Value::new("zero", zero_type())];
        blocks[0].operations.insert(at, Operation { results, ..Operation::new(GET_REGISTER) });
    }
}

impl Writer<'_> {
    fn label(&self, block: &mut Block<'static>, is_needed: bool) {
        if block.operations.first().is_none_or(|it| it.name != BLOCK) {
            if !is_needed {
                return;
            }
            block.operations.insert(0, Operation::default());
        }
        block.operations[0].name = LABEL.into();
        let name = Attribute::string(format!(".L{}.{}", self.prefix, block.label));
        block.operations[0].attributes.0.insert(0, (IMMEDIATE.into(), name));
    }

    fn is_in_place(&self, successor: &Successor) -> bool {
        let types = successor.arguments.iter().map(|it| &it.ty);
        self.parameters.get(&successor.label).is_some_and(|it| types.eq(it))
    }

    fn can_pass(&self, successor: &Successor) -> bool {
        successor.arguments.iter().all(|it| super::write::is_register(&it.ty))
            && (self.is_by_hand || self.is_in_place(successor))
    }

    /// Gives the blocks that the two edges of a branch need.
    fn terminator(
        &mut self,
        block: &mut Block<'static>,
        next: Option<Text<'static>>,
    ) -> [Option<Block<'static>>; 2] {
        let Some(mut last) =
            block.operations.pop_if(|it| it.successors.iter().all(|it| self.can_pass(it)))
        else {
            return [None, None];
        };
        let mut detours = [None, None];
        if last.name == JUMP && last.successors.len() == 1 {
            last.name = if next.as_ref() == Some(&last.successors[0].label) {
                "riscv_cf.branch"
            } else {
                "riscv_cf.j"
            }
            .into();
            self.move_arguments(&mut last.successors[0], block);
        } else if [BRANCH, REVERSED].contains(&&*last.name) && last.successors.len() == 2 {
            if last.operands.len() == 1 {
                last.operands
                    .insert(usize::from(last.name == BRANCH), Value::new("zero", zero_type()));
                self.uses_zero = true;
            }
            let test = last.attributes.remove(IMMEDIATE);
            last.name = format!(
                "riscv_cf.b{}",
                test.as_ref().and_then(Attribute::as_str).unwrap_or_default()
            )
            .into();
            for (side, edge) in last.successors.iter_mut().enumerate() {
                if !self.is_in_place(edge) || (side == 1 && next.as_ref() != Some(&edge.label)) {
                    detours[side] =
                        Some(self.detour(format!("{}_{side}", block.label).into(), edge));
                }
            }
            let [taken, fallen] = [0, 1].map(|side| last.successors[side].arguments.len());
            let sizes = Opaque {
                name: "array".into(),
                body: Some(format!("i32: 1, 1, {taken}, {fallen}").into()),
            };
            last.attributes.push(SEGMENTS, Attribute::Builtin(sizes));
        }
        block.operations.push(last);
        detours
    }

    fn detour(&self, label: Text<'static>, edge: &mut Successor<'static>) -> Block<'static> {
        let mut further = std::mem::replace(edge, successor(label.clone(), edge.span));
        let mut block = Block { label, ..Block::default() };
        self.move_arguments(&mut further, &mut block);
        let jump = Operation { successors: vec![further], ..Operation::new("riscv_cf.j") };
        block.operations.push(jump.with(DETOUR, Attribute::Unit));
        self.label(&mut block, true);
        block
    }

    fn move_arguments(&self, edge: &mut Successor<'static>, block: &mut Block<'static>) {
        if self.is_in_place(edge) {
            return;
        }
        let types = self.parameters.get(&edge.label).into_iter().flatten().enumerate();
        let results: Vec<_> = types
            .map(|(index, ty)| Value::new(format!("{}_to{index}", block.label), ty.clone()))
            .collect();
        let operands = std::mem::replace(&mut edge.arguments, results.clone());
        block.operations.push(Operation { operands, results, ..Operation::new(MOVE) });
    }
}
