//! Operations, regions and blocks, as they were written: values and blocks are still names.

use crate::{Attribute, Dictionary, Location, Span, Text, Type};

#[derive(Clone, Debug, Default)]
pub struct Document<'a> {
    pub operations: Vec<Operation<'a>>,
    /// What stands between `{-#` and `#-}`, such as `dialect_resources`.
    pub metadata: Dictionary<'a>,
}

/// A use or a definition.
#[derive(Clone, Debug, Default)]
pub struct Value<'a> {
    /// Without the `%`. The results of `%x:2` are `x` and `x#1`.
    pub name: Text<'a>,
    pub ty: Type<'a>,
    /// Only a block's argument may have one.
    pub location: Option<Box<Location<'a>>>,
    pub span: Span,
}

impl<'a> Value<'a> {
    pub fn new(name: impl Into<Text<'a>>, ty: Type<'a>) -> Value<'a> {
        Value { name: name.into(), ty, ..Value::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Successor<'a> {
    /// Without the `^`.
    pub label: Text<'a>,
    /// The generic form has none: there they are the last of the operation's operands.
    pub arguments: Vec<Value<'a>>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Operation<'a> {
    /// With its dialect.
    pub name: Text<'a>,
    pub results: Vec<Value<'a>>,
    pub operands: Vec<Value<'a>>,
    pub successors: Vec<Successor<'a>>,
    /// Its properties too.
    pub attributes: Dictionary<'a>,
    pub regions: Vec<Region<'a>>,
    pub location: Option<Box<Location<'a>>>,
    /// Whether it was read in the generic form.
    pub is_generic: bool,
    pub span: Span,
}

impl<'a> Operation<'a> {
    pub const MODULE: &'static str = "builtin.module";

    pub fn new(name: impl Into<Text<'a>>) -> Operation<'a> {
        Operation { name: name.into(), ..Operation::default() }
    }

    pub fn with(mut self, name: &'a str, attribute: Attribute<'a>) -> Operation<'a> {
        self.attributes.push(name, attribute);
        self
    }

    /// Its name before and after the first dot.
    pub fn dialect_and_name(&self) -> (&str, &str) {
        self.name.split_once('.').unwrap_or(("", &self.name))
    }

    /// Its operands, and the arguments of its successors.
    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value<'a>> {
        let passed = self.successors.iter_mut().flat_map(|successor| &mut successor.arguments);
        self.operands.iter_mut().chain(passed)
    }

    /// Those of its regions.
    pub fn blocks(&self) -> impl Iterator<Item = &Block<'a>> {
        self.regions.iter().flat_map(|region| &region.blocks)
    }

    /// The operations of those.
    pub fn body(&self) -> impl Iterator<Item = &Operation<'a>> {
        self.blocks().flat_map(|block| &block.operations)
    }

    pub fn body_mut(&mut self) -> impl Iterator<Item = &mut Operation<'a>> {
        let blocks = self.regions.iter_mut().flat_map(|region| &mut region.blocks);
        blocks.flat_map(|block| &mut block.operations)
    }

    /// The arguments of its blocks, and the results of their operations.
    pub fn definitions(&self) -> impl Iterator<Item = &Value<'a>> {
        let arguments = self.blocks().flat_map(|block| &block.arguments);
        arguments.chain(self.body().flat_map(|operation| &operation.results))
    }

    /// Visits those, and then the uses, block by block.
    pub fn for_each_value(&mut self, mut visit: impl FnMut(&mut Value<'a>)) {
        for block in self.regions.iter_mut().flat_map(|region| &mut region.blocks) {
            block.arguments.iter_mut().for_each(&mut visit);
            for operation in &mut block.operations {
                operation.results.iter_mut().for_each(&mut visit);
                operation.uses_mut().for_each(&mut visit);
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Region<'a> {
    pub blocks: Vec<Block<'a>>,
}

#[derive(Clone, Debug, Default)]
pub struct Block<'a> {
    /// Without the `^`. A region's first block may have the empty one.
    pub label: Text<'a>,
    pub arguments: Vec<Value<'a>>,
    pub operations: Vec<Operation<'a>>,
    pub span: Span,
}
