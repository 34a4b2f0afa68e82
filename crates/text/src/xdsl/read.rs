//! Turns xDSL's operations into ours.

use bisel_mlir::{self as mlir, Attribute, Opaque, Operation, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::table::{Part, Table};
use super::{
    CALL, COPIED, DIALECT, EXTENDED, GET_REGISTER, LOAD_IMMEDIATE, PARALLEL_MOVE, SECTION,
    SEGMENTS, WIDTHS, flow,
};
use crate::field::write_type;
use crate::machine::{BLOCK, MOVE, UNDEFINED};
use crate::syntax::{IMMEDIATE, IMMEDIATES, NAME, immediates, is_function, set_immediates};

/// They say nothing about what an operation does.
const IGNORED: [&str; 7] =
    ["comment", "fastmath", "readonly", "writeonly", "free_registers", SEGMENTS, WIDTHS];
/// Every function is aligned, and is global unless it is `private`.
const IGNORED_DIRECTIVES: [&str; 6] = [".text", ".globl", ".global", ".p2align", ".align", ".type"];

fn declaration<'a>(name: mlir::Bytes<'a>, span: mlir::Span) -> Operation<'a> {
    let operation = Operation { span, ..Operation::new("bisel.declare") };
    operation.with(IMMEDIATE, Attribute::Symbol(vec![name])).with("function", Attribute::Bool(true))
}

/// Whether it is a comment, or a directive that changes nothing here. Refuses other directives.
fn is_remark(operation: &Operation) -> Result<bool> {
    let directive = operation.attributes.get("directive").and_then(Attribute::as_str);
    match (&*operation.name, directive) {
        ("riscv.directive" | SECTION, Some(directive))
            if !IGNORED_DIRECTIVES.contains(&directive) =>
        {
            Err(operation.span.error(format!(
                "the directive `{directive:.40}` is not supported; data is `bisel.data`"
            )))
        }
        (name, _) => Ok(name == "riscv.directive" || name == "riscv.comment"),
    }
}

/// Opens the sections. Declares the functions that have no body, and those that are only called.
pub fn flatten_module(operations: Vec<Operation>) -> Result<Vec<Operation>> {
    let (mut flat, mut pending) = (Vec::new(), operations);
    pending.reverse();
    while let Some(operation) = pending.pop() {
        if is_remark(&operation)? {
            continue;
        } else if operation.name == SECTION {
            let blocks = operation.regions.into_iter().flat_map(|it| it.blocks);
            pending.extend(blocks.flat_map(|it| it.operations).rev());
            continue;
        }
        match operation.attributes.get(NAME) {
            Some(Attribute::String(name))
                if is_function(&operation) && operation.blocks().next().is_none() =>
            {
                flat.push(declaration(name.clone(), operation.span));
            }
            _ => flat.push(operation),
        }
    }
    let declared = |it: &Operation| match immediates(it) {
        [Attribute::Symbol(path)] => Some(path[0].to_vec()),
        _ => it.attributes.get(NAME)?.as_bytes().map(Vec::from),
    };
    let mut known: FxHashSet<_> = flat.iter().filter_map(declared).collect();
    let called = flat.iter().flat_map(Operation::body).filter_map(|call| {
        match call.attributes.get("callee") {
            Some(Attribute::Symbol(path))
                if call.name == CALL && path.len() == 1 && known.insert(path[0].to_vec()) =>
            {
                Some(declaration(path[0].clone(), call.span))
            }
            _ => None,
        }
    });
    let called: Vec<_> = called.collect();
    Ok(flat.into_iter().chain(called).collect())
}

/// Each successor has its arguments already.
pub fn read(function: &mut Operation) -> Result<()> {
    function.attributes.remove("p2align");
    function.for_each_value(|value| free_numbered(&mut value.ty));
    if let Some((_, Attribute::Type(Type::Function(inputs, results)))) =
        function.attributes.0.iter_mut().find(|it| it.0 == crate::syntax::FUNCTION_TYPE)
    {
        inputs.iter_mut().chain(results).for_each(free_numbered);
    }
    for operation in function.body() {
        is_remark(operation)?;
    }
    let mut constants = Constants::default();
    for block in &mut function.regions[0].blocks {
        block.operations.retain(|it| !is_remark(it).unwrap_or(false));
        for operation in &mut block.operations {
            operation.attributes.0.retain(|it| !IGNORED.contains(&&*it.0));
            instruction(operation, &mut constants)?;
        }
    }
    flow::read(function)?;
    let entry = &mut function.regions[0].blocks[0].operations;
    let at = entry.iter().take_while(|it| it.name == BLOCK).count();
    entry.splice(at..at, constants.operations);
    Ok(())
}

/// xDSL has registers beyond the real ones, such as `j_0`, for those that it has not allocated.
fn free_numbered(ty: &mut Type) {
    if let Type::Dialect(Opaque { body, .. }) = ty {
        body.take_if(|name| name.starts_with("j_") || name.starts_with("fj_"));
    }
}

/// What `li` loads in more than one instruction.
#[derive(Default)]
struct Constants<'a> {
    names: FxHashMap<String, Value<'a>>,
    operations: Vec<Operation<'a>>,
}

impl<'a> Constants<'a> {
    fn get(&mut self, loaded: &Attribute<'a>, span: mlir::Span) -> Value<'a> {
        let name = format!("li'{}", self.operations.len());
        let value = self.names.entry(loaded.to_string()).or_insert_with(|| {
            let (kind, immediate) = match loaded {
                Attribute::String(symbol) => {
                    ("bisel.symbol", Attribute::Symbol(vec![symbol.clone()]))
                }
                number => ("bisel.const", number.clone()),
            };
            let results = vec![Value { span, ..Value::new(name, write_type(bisel_ir::Type::I64)) }];
            self.operations.push(
                Operation { results: results.clone(), span, ..Operation::new(kind) }
                    .with(IMMEDIATE, immediate),
            );
            results[0].clone()
        });
        value.clone()
    }
}

fn instruction<'a>(operation: &mut Operation<'a>, constants: &mut Constants<'a>) -> Result<()> {
    let span = operation.span;
    let name = match operation.dialect_and_name() {
        (EXTENDED, name) => {
            operation.name = format!("{DIALECT}.{name}").into();
            return Ok(());
        }
        ("rv32", "li") => LOAD_IMMEDIATE.into(),
        ("rv32", "get_register") | (DIALECT, "get_register" | "get_float_register") => {
            GET_REGISTER.into()
        }
        ("rv32", _) => {
            return Err(span.error("this is for 32-bit RISC-V, and the target has 64 bits"));
        }
        ("rv64", name @ ("slliw" | "srliw")) => format!("{DIALECT}.{name}"),
        (DIALECT, "li") if !matches!(immediates(operation), [it] if it.as_integer().is_some_and(is_short)) => {
            LOAD_IMMEDIATE.into()
        }
        _ => operation.name.to_string(),
    };
    let ours = match (&*name, immediates(operation)) {
        (LOAD_IMMEDIATE, [loaded]) if !loaded.as_integer().is_some_and(is_short) => {
            operation.operands.push(constants.get(loaded.untyped(), span));
            operation.attributes.remove(IMMEDIATE);
            "machine.constant"
        }
        (GET_REGISTER, _) => match operation.results.first().map(|it| &it.ty) {
            Some(Type::Dialect(Opaque { body: Some(name), .. }))
                if !["zero", "gp", "tp", "x0", "x3", "x4"].contains(&&**name) =>
            {
                return Err(span.error(format!("only zero, gp and tp can be got; a value in {name:.40} must be an argument or a result")));
            }
            _ => UNDEFINED,
        },
        ("riscv.mv" | "riscv.fmv.d", []) => {
            let whole = if name == "riscv.mv" { bisel_ir::Type::I64 } else { bisel_ir::Type::F64 };
            let copied =
                operation.attributes.remove(COPIED).unwrap_or(Attribute::Type(write_type(whole)));
            set_immediates(operation, vec![copied]);
            "machine.copy"
        }
        ("riscv.fmv.s", _) => {
            operation.operands.extend_from_within(..);
            "riscv.fsgnj.f32"
        }
        (PARALLEL_MOVE, _) => MOVE,
        (CALL, _) => {
            let callee = operation.attributes.remove("callee");
            set_immediates(operation, callee.into_iter().collect());
            "machine.call"
        }
        (
            "riscv.jal"
            | "riscv.jalr"
            | "riscv.ecall"
            | "riscv_func.syscall"
            | "riscv.custom_assembly_instruction",
            _,
        ) => {
            return Err(span.error(format!(
                "`{name}` is not supported, since it does more than its operands show"
            )));
        }
        _ => {
            translate(operation, name);
            return Ok(());
        }
    };
    operation.name = ours.into();
    Ok(())
}

pub fn is_short(number: i128) -> bool {
    (-2048..2048).contains(&number)
}

fn translate(operation: &mut Operation, name: String) {
    let Some(row) = Table::get().theirs(&name) else {
        operation.name = name.into();
        return;
    };
    // The custom form has them in order, and the generic one by name.
    let mut given: Vec<_> = operation
        .attributes
        .remove("csr")
        .into_iter()
        .chain(immediates(operation).to_vec())
        .collect();
    operation.attributes.0.retain(|it| it.0 != IMMEDIATE && it.0 != IMMEDIATES);
    given.reverse();
    let part = |part: &Part| match *part {
        Part::Name(name) => Some(Attribute::string(name)),
        Part::Number(number) => Some(Attribute::Integer(number)),
        // xDSL prints these with a sign.
        Part::Attribute(_, 20, _) => given.pop().map(|it| match it.as_integer() {
            Some(number @ -0x8_0000..0) => Attribute::Integer(number & 0xf_ffff),
            _ => it,
        }),
        Part::Attribute(..) => given.pop(),
    };
    let mut ours: Vec<_> = row.parts.iter().filter_map(part).collect();
    ours.extend(given.into_iter().rev());
    set_immediates(operation, ours);
    operation.name = row.ours.as_str().into();
}
