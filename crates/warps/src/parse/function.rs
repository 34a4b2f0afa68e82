//! Reads a function's parameters, its directives and its body.

use super::declaration::Declaration;
use super::lexer::Tokens;
use super::operand::Operand;
use super::scope::Builder;
use crate::program::{Control, Function, Instruction, Op, Place, Space, Variable};
use crate::types::Type;
use crate::{Result, decode};

/// There may be no list at all.
pub fn parameters<'a>(tokens: &mut Tokens<'a>, out: &mut Builder<'a, '_>) -> Result<Vec<Place>> {
    if !tokens.eat("(") {
        return Ok(Vec::new());
    }
    tokens.list(")", |tokens| {
        let is_register = !out.function.is_entry && tokens.eat(".reg");
        if !is_register {
            tokens.expect(".param")?;
        }
        let parameter = Declaration::parse(tokens)?;
        if is_register {
            out.declare_register(parameter.name, parameter.element)
        } else if out.function.is_entry {
            out.declare_kernel_parameter(&parameter)
        } else {
            out.declare_local(&parameter)
        }
    })
}

pub fn directives(tokens: &mut Tokens, function: &mut Function) -> Result<()> {
    while tokens.peek().starts_with('.') {
        match tokens.take()? {
            ".maxntid" => {
                let extents = extents(tokens)?.map(u64::from);
                function.max_threads = Some(extents.into_iter().fold(1, u64::saturating_mul));
            }
            ".reqntid" => function.required_threads = Some(extents(tokens)?),
            // These only guide the assembler.
            ".minnctapersm" | ".maxnreg" => _ = tokens.number()?,
            ".noreturn" => {}
            ".pragma" => tokens.skip_past(";")?,
            other => return Err(format!("the directive `{other}` is not supported")),
        }
    }
    Ok(())
}

fn extents(tokens: &mut Tokens) -> Result<[u32; 3]> {
    let mut extents = [1; 3];
    for extent in &mut extents {
        *extent = u32::try_from(tokens.number()?).map_err(|_| "that is too many threads")?;
        if !tokens.eat(",") {
            break;
        }
    }
    Ok(extents)
}

pub fn body<'a>(
    tokens: &mut Tokens<'a>,
    out: &mut Builder<'a, '_>,
    variables: &mut Vec<Variable>,
) -> Result<()> {
    tokens.expect("{")?;
    out.open();
    loop {
        match tokens.take()? {
            "{" => out.open(),
            "}" if out.close()? => {}
            "}" => break,
            ".reg" => registers(tokens, out)?,
            ".local" | ".param" => {
                out.declare_local(&Declaration::parse(tokens)?)?;
                tokens.expect(";")?;
            }
            ".shared" => {
                let shared = Declaration::parse(tokens)?;
                out.declare_variable(shared.name, variables.len(), Space::Shared)?;
                variables.push(shared.variable(tokens, Space::Shared, false, out.symbols)?);
            }
            ".loc" => tokens.skip_line(),
            ".pragma" => tokens.skip_past(";")?,
            "@" => {
                let expected = !tokens.eat("!");
                let guard = (tokens.name()?, expected);
                instruction(tokens.name()?, Some(guard), tokens, out)?;
            }
            name if tokens.eat(":") => label(name, tokens, out)?,
            other if other.starts_with('.') => {
                return Err(format!("the directive `{other}` is not supported in a function"));
            }
            opcode => instruction(opcode, None, tokens, out)?,
        }
    }
    let end = Instruction { line: tokens.line, guard: None, op: Op::Control(Control::Return) };
    out.function.code.push(end);
    Ok(())
}

fn registers<'a>(tokens: &mut Tokens<'a>, out: &mut Builder<'a, '_>) -> Result<()> {
    let word = tokens.take()?;
    let ty = word.strip_prefix('.').and_then(Type::named);
    let ty = ty.ok_or_else(|| format!("registers of type `{word}` are not supported"))?;
    tokens.list(";", |tokens| {
        let name = tokens.name()?;
        if tokens.eat("<") {
            out.declare_registers(name, tokens.number()?, ty);
            tokens.expect(">")
        } else {
            out.declare_register(name, ty).map(drop)
        }
    })?;
    Ok(())
}

fn label<'a>(name: &'a str, tokens: &mut Tokens<'a>, out: &mut Builder<'a, '_>) -> Result<()> {
    if tokens.eat(".branchtargets") {
        let labels = tokens.list(";", |tokens| Ok(out.label(tokens.name()?, tokens.line)))?;
        out.tables.insert(name, labels);
        Ok(())
    } else if tokens.eat(".callprototype") || tokens.eat(".calltargets") {
        // Each call is checked against the function that it reaches.
        tokens.skip_past(";")
    } else {
        out.define_label(name)
    }
}

fn instruction<'a>(
    opcode: &'a str,
    guard: Option<(&'a str, bool)>,
    tokens: &mut Tokens<'a>,
    out: &mut Builder<'a, '_>,
) -> Result<()> {
    let line = tokens.line;
    let operands = tokens.list(";", Operand::parse)?;
    tokens.line = line;
    decode::instruction(out, line, guard, opcode, operands)
}
