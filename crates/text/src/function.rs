//! What generic and machine functions share: the operation around the body, the generic function's
//! tables, signatures, and the names of blocks and values.

use bisel_ir::debug::Id;
use bisel_ir::{
    self as ir, AbiParam, Block, CallInfo, Function, InlineAsm, Landing, Module, Signature, Symbol,
    SymbolKind, Type,
};
use bisel_mlir::{self as mlir, Attribute, Operation, Region, Span, Successor};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::field::{At, Builder, Field, Fields, Read, Record, Scope, require};
use crate::{debug, syntax};

/// A signature that owns its lists.
pub struct Abi {
    pub params: Vec<AbiParam>,
    pub results: Vec<AbiParam>,
    pub info: CallInfo,
}

fn plain(types: &[Type]) -> Vec<AbiParam> {
    types.iter().copied().map(AbiParam::new).collect()
}

impl Abi {
    /// Leaves out a list that says no more than these types of parameters and results do.
    pub fn put(signature: Signature, [params, results]: [&[Type]; 2], out: &mut Builder) {
        out.put_unless("params", &signature.params.to_vec(), &plain(params));
        out.put_unless("results", &signature.results.to_vec(), &plain(results));
        signature.info.put(out);
    }

    pub fn take([params, results]: [&[Type]; 2], fields: &mut Fields) -> Read<Abi> {
        let abi = Abi {
            params: fields.given("params")?.unwrap_or_else(|| plain(params)),
            results: fields.given("results")?.unwrap_or_else(|| plain(results)),
            info: CallInfo::take(fields)?,
        };
        let named = abi.info.named_params.unwrap_or(0) as usize;
        require!(named <= abi.params.len(), "more parameters are named than there are");
        for list in [&abi.params, &abi.results] {
            let fits = |(index, param): (usize, &AbiParam)| {
                let rest = usize::from(param.array_leaves.max(param.parts - param.part));
                usize::from(param.part) <= index && rest <= list.len() - index
            };
            require!(list.iter().enumerate().all(fits), "some parts or leaves are missing");
        }
        Ok(abi)
    }

    /// Refuses lists that differ from the types of the values.
    pub fn matching(self, types: [&[Type]; 2]) -> Read<Abi> {
        let agree = |list: &[AbiParam], types: &[Type]| list.iter().map(|it| &it.ty).eq(types);
        require!(agree(&self.params, types[0]), "`params` does not match the values' types");
        require!(agree(&self.results, types[1]), "`results` does not match the values' types");
        Ok(self)
    }

    pub fn signature(&self) -> Signature<'_> {
        Signature { params: &self.params, results: &self.results, info: self.info }
    }
}

/// Makes the function's operation. `out` has the attributes that its kind of function adds.
pub fn write(
    name: String,
    function: &Function,
    results: Vec<mlir::Type<'static>>,
    blocks: Vec<mlir::Block<'static>>,
    mut out: Builder,
) -> Operation<'static> {
    out.put("imports", &function.imports.iter().map(|it| it.to_string()).collect::<Vec<_>>());
    out.put("labels", &function.labels);
    out.put("asms", &function.asms);
    out.put("landings", &function.landings);
    out.put("selector_types", &function.selector_types);
    out.put("strict_floats", &function.has_strict_floats);
    out.put("subprogram", &function.debug.subprogram);
    let symbol = Attribute::String(out.names.symbols[function.symbol.index()].clone().into());
    let arguments = blocks.iter().take(1).flat_map(|entry| &entry.arguments);
    let ty = mlir::Type::Function(arguments.map(|it| it.ty.clone()).collect(), results);
    let operation = Operation { regions: vec![Region { blocks }], ..out.operation(name) };
    operation.with(syntax::NAME, symbol).with(syntax::FUNCTION_TYPE, Attribute::Type(ty))
}

/// The tables of a generic function, until there is one to hold them.
pub struct Tables {
    imports: Vec<String>,
    labels: Vec<(Symbol, Block)>,
    asms: Vec<InlineAsm>,
    landings: Vec<Landing>,
    selector_types: Vec<Option<Symbol>>,
    has_strict_floats: bool,
    subprogram: Id,
}

impl Tables {
    pub fn take(fields: &mut Fields) -> Read<Tables> {
        fields.allow(&[syntax::NAME, syntax::VISIBILITY, syntax::FUNCTION_TYPE]);
        Ok(Tables {
            imports: fields.get("imports")?,
            labels: fields.get("labels")?,
            asms: fields.get("asms")?,
            landings: fields.get("landings")?,
            selector_types: fields.get("selector_types")?,
            has_strict_floats: fields.get("strict_floats")?,
            subprogram: fields.get("subprogram")?,
        })
    }

    /// Empties `function`, gives it these tables, and opens its entry block.
    pub fn start(self, function: &mut Function, source: &Source, abi: &Abi) -> mlir::Result<()> {
        self.check(source).at(source.operation.span)?;
        ir::Builder::new(function, source.symbol, source.module.pointer, abi.signature());
        function.imports.extend(self.imports.into_iter().map(Into::into));
        (function.labels, function.asms) = (self.labels, self.asms);
        (function.landings, function.selector_types) = (self.landings, self.selector_types);
        function.has_strict_floats = self.has_strict_floats;
        function.debug.subprogram = self.subprogram;
        function.debug.nodes.reset(source.module.nodes.end());
        Ok(())
    }

    fn check(&self, source: &Source) -> Read<()> {
        let Source { module, symbol, .. } = *source;
        let is_own = |label: Symbol| {
            label.as_import().is_none()
                && matches!(module.symbol(label).kind, SymbolKind::Label { function } if function == symbol)
        };
        let labels: FxHashSet<_> =
            self.labels.iter().map(|it| it.0).filter(|&it| is_own(it)).collect();
        let is_complete = [labels.len(), self.labels.len()] == [source.label_count; 2];
        require!(is_complete, "`labels` must place each of this function's labels once");
        let has_personality = module.function_info(symbol).personality.is_some();
        require!(self.landings.is_empty() || has_personality, "landing pads need a personality");
        let is_described = self.subprogram != Id::NONE;
        require!(!is_described || module.unit.is_some(), "a subprogram needs `bisel.unit`");
        Ok(())
    }
}

/// A function's text, and its place in the module.
pub struct Source<'a> {
    pub module: &'a Module,
    pub symbol: Symbol,
    /// How many of the module's symbols are labels in it.
    pub label_count: usize,
    pub operation: &'a Operation<'a>,
    /// There is at least one.
    pub blocks: &'a [mlir::Block<'a>],
    /// By block: its number.
    pub numbers: Vec<u32>,
    pub scope: Scope<'a>,
}

/// The number in a name such as `v12` or `v12_1`.
pub fn number_in(name: &str, prefix: char, limit: u32) -> Option<u32> {
    let digits = name.strip_prefix(prefix)?.split('_').next()?;
    digits.parse().ok().filter(|&number| number < limit)
}

/// Gives each the number that it asks for, unless an earlier one has it, and the rest new ones.
pub fn grant(wishes: &[Option<u32>]) -> Vec<u32> {
    let mut taken = FxHashSet::default();
    let mut fresh = wishes.iter().flatten().max().map_or(0, |most| most + 1)..;
    let granted = wishes.iter().map(|wish| wish.filter(|&number| taken.insert(number)));
    granted.filter_map(|number| number.or_else(|| fresh.next())).collect()
}

impl<'a> Source<'a> {
    /// Numbers that names ask for are kept below this, so that gaps take no more room than the text.
    pub fn number_limit(&self) -> u32 {
        (4096 + self.operation.span.range().len()).min(1 << 30) as u32
    }

    /// Finds the imports and numbers the blocks, `with_gaps` or in the order that their names have.
    pub fn open(&mut self, with_gaps: bool) -> mlir::Result<()> {
        let span = self.operation.span;
        let imports: Vec<String> =
            Fields::new(&self.operation.attributes, &self.scope).get("imports").at(span)?;
        let imports = imports.into_iter().enumerate();
        self.scope.imports = imports.map(|(at, name)| (name.into(), Symbol::import(at))).collect();

        let limit = self.number_limit();
        let mut wishes: Vec<_> =
            self.blocks.iter().map(|it| number_in(&it.label, 'b', limit)).collect();
        wishes[0] = Some(0);
        self.numbers = grant(&wishes);
        if !with_gaps {
            let mut sorted = self.numbers.clone();
            sorted.sort_unstable();
            self.numbers.iter_mut().for_each(|it| *it = sorted.partition_point(|n| n < it) as u32);
        }
        for (block, &number) in self.blocks.iter().zip(&self.numbers) {
            if self.scope.blocks.insert(&block.label, Block(number)).is_some() {
                return Err(block.span.error("the block is defined twice"));
            }
        }
        self.scope.blocks.entry("b0").or_insert(Block(0));
        Ok(())
    }

    /// The types of the results that the function declares.
    pub fn result_types(&self) -> mlir::Result<&'a [mlir::Type<'a>]> {
        let arguments = self.blocks[0].arguments.iter().map(|it| &it.ty);
        match self.operation.attributes.get(syntax::FUNCTION_TYPE) {
            Some(Attribute::Type(mlir::Type::Function(inputs, results)))
                if arguments.eq(inputs) =>
            {
                Ok(results)
            }
            _ => Err(self.operation.span.error("`function_type` does not match the arguments")),
        }
    }

    pub fn target(&self, successor: &Successor) -> mlir::Result<Block> {
        let block = self.scope.blocks.get(&*successor.label).copied();
        block.ok_or_else(|| {
            successor.span.error(format!("the block `^{}` is not defined", successor.label))
        })
    }

    /// Reads the debug nodes among the operations.
    pub fn read_nodes(&self, function: &mut Function) -> mlir::Result<()> {
        let mut nodes = self.blocks[0].operations.iter().filter(|it| it.name == debug::NODE);
        nodes.try_for_each(|node| debug::read_node(node, &self.scope, &mut function.debug.nodes))
    }

    /// Reads one attribute ahead of the others.
    pub fn peek<T: Field>(&self, name: &'static str) -> mlir::Result<Option<T>> {
        Fields::new(&self.operation.attributes, &self.scope).given(name).at(self.operation.span)
    }
}

/// What each name stands for, and its definition.
pub struct Definitions<'a, T>(FxHashMap<&'a str, (T, &'a mlir::Value<'a>)>);

impl<'a, T: Copy> Definitions<'a, T> {
    pub fn new() -> Self {
        Definitions(FxHashMap::default())
    }

    pub fn define(&mut self, value: &'a mlir::Value<'a>, meaning: T) -> mlir::Result<()> {
        match self.0.insert(&value.name, (meaning, value)) {
            Some(_) => {
                Err(value.span.error(format!("the value `%{}` is defined twice", value.name)))
            }
            None => Ok(()),
        }
    }

    pub fn get(&self, name: &str) -> Option<T> {
        self.0.get(name).map(|it| it.0)
    }

    pub fn resolve(&self, used: &mlir::Value) -> mlir::Result<T> {
        let fault =
            |what: String| Err(used.span.error(format!("the value `%{}` {what}", used.name)));
        match self.0.get(&*used.name) {
            None => fault("is not defined".into()),
            Some((_, def)) if def.ty != used.ty => {
                fault(format!("has the type `{}`, not `{}`", def.ty, used.ty))
            }
            Some(&(meaning, _)) => Ok(meaning),
        }
    }
}

/// Gives the successors of generic-form operations their arguments, and each use that has no type that
/// of its def. Refuses inner regions.
pub fn normalize(function: &mut Operation) -> mlir::Result<()> {
    let span: Span = function.span;
    let blocks = match &mut function.regions[..] {
        [Region { blocks }] if !blocks.is_empty() => blocks,
        _ => return Err(span.error("the function has no body")),
    };
    let counts: FxHashMap<_, _> =
        blocks.iter().map(|it| (it.label.clone(), it.arguments.len())).collect();
    for operation in blocks.iter_mut().flat_map(|block| &mut block.operations) {
        if !operation.regions.is_empty() {
            return Err(operation.span.error("only a function has a region"));
        }
        for successor in operation.successors.iter_mut().rev() {
            let Some(&count) = counts.get(&successor.label) else { continue };
            if operation.is_generic && successor.arguments.is_empty() {
                let first = operation.operands.len().saturating_sub(count);
                successor.arguments = operation.operands.split_off(first);
            }
            if successor.arguments.len() != count {
                let message = format!("`^{}` takes {count} arguments", successor.label);
                return Err(successor.span.error(message));
            }
        }
    }
    if function.body_mut().any(|it| it.uses_mut().any(|used| used.ty == mlir::Type::None)) {
        let types: FxHashMap<_, _> =
            function.definitions().map(|it| (it.name.clone(), it.ty.clone())).collect();
        let uses = function.body_mut().flat_map(Operation::uses_mut);
        for used in uses.filter(|it| it.ty == mlir::Type::None) {
            let undefined =
                || used.span.error(format!("the value `%{}` is not defined", used.name));
            used.ty = types
                .get(&used.name)
                .filter(|it| it.to_string().len() <= 64)
                .ok_or_else(undefined)?
                .clone();
        }
    }
    Ok(())
}
