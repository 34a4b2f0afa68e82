//! The operations of the `machine` dialect: the names and immediates of those that are no forms.

use bisel_ir::{Extension, Type};
use bisel_machine::{Call, Function, Op};

use crate::field::{Align, Builder, Fields, Read, require};
use crate::function::Abi;

/// The type that the operation's def has unless it says otherwise, if the operation has one.
pub fn natural_type(op: Op, function: &Function) -> Option<Type> {
    match op {
        Op::Copy(ty) | Op::Load(ty) => Some(ty),
        Op::Constant(constant) => Some(function.generic.type_of(constant)),
        _ => None,
    }
}

/// Gives the name, without the dialect. `types` are those of a call's arguments and results.
pub fn write(op: Op, function: &Function, types: [&[Type]; 2], out: &mut Builder) -> &'static str {
    match op {
        Op::Copy(ty) | Op::Load(ty) | Op::Store(ty) | Op::VaArg(ty) => out.immediate(&ty),
        Op::Extend(ty, extension) => {
            out.immediate(&ty);
            out.immediate(&extension);
        }
        Op::CopyArgument(number) | Op::Asm(number) | Op::Bind(number) | Op::Table(number) => {
            out.immediate(&number)
        }
        Op::FrameAddress(level) | Op::ReturnAddress(level) => out.immediate(&level),
        Op::TlsAddress(symbol) => out.immediate(&symbol),
        Op::Alloca(log2) => out.put("align", &Align(log2)),
        Op::Call(index) | Op::Invoke(index) | Op::TailCall(index) => {
            let call = &function.calls[index as usize];
            call.symbol.iter().for_each(|symbol| out.immediate(symbol));
            Abi::put(call.signature(), without_callee(types, call.symbol.is_none()), out);
            out.put("landing", &call.landing);
        }
        _ => {}
    }
    match op {
        Op::Form(_) => unreachable!("a form has a name of its own"),
        Op::Copy(_) => "copy",
        Op::Move => "move",
        Op::Undefined => "undefined",
        Op::Constant(_) => "constant",
        Op::Address => "address",
        Op::Load(_) => "load",
        Op::Store(_) => "store",
        Op::Extend(..) => "extend",
        Op::CopyArgument(_) => "copy_argument",
        Op::Receive => "receive",
        Op::Call(_) => "call",
        Op::Asm(_) => "asm",
        Op::TlsAddress(_) => "tls_address",
        Op::Alloca(_) => "alloca",
        Op::StackSave => "stack_save",
        Op::StackRestore => "stack_restore",
        Op::FrameAddress(_) => "frame_address",
        Op::ReturnAddress(_) => "return_address",
        Op::VaStart => "va_start",
        Op::VaArg(_) => "va_arg",
        Op::StoreGuard => "store_guard",
        Op::CheckGuard => "check_guard",
        Op::Prologue => "prologue",
        Op::Epilogue => "epilogue",
        Op::Bind(_) => "bind",
        Op::Jump => "jump",
        Op::Table(_) => "table",
        Op::IndirectJump => "indirect_jump",
        Op::Invoke(_) => "invoke",
        Op::TailCall(_) => "tail_call",
        Op::Return => "return",
        Op::Unreachable => "unreachable",
    }
}

fn without_callee([uses, defs]: [&[Type]; 2], is_indirect: bool) -> [&[Type]; 2] {
    [uses.get(usize::from(is_indirect)..).unwrap_or(&[]), defs]
}

/// Reads any but a `constant`, whose operand says what it is. A call is added to the function's.
pub fn read(
    name: &str,
    function: &mut Function,
    types: [&[Type]; 2],
    fields: &mut Fields,
) -> Read<Op> {
    let mut call = |fields: &mut Fields| {
        let symbol = fields.last_immediate::<Option<_>>()?;
        let Abi { params, results, info } =
            Abi::take(without_callee(types, symbol.is_none()), fields)?;
        let landing: Option<u32> = fields.get("landing")?;
        let is_known = landing.is_none_or(|it| (it as usize) < function.generic.landings.len());
        require!(is_known && landing.is_some() == (name == "invoke"), "the `landing` is wrong");
        function.calls.push(Call {
            symbol,
            params: params.into(),
            results: results.into(),
            info,
            landing,
        });
        Ok(function.calls.len() as u32 - 1)
    };
    Ok(match name {
        "copy" => Op::Copy(fields.immediate()?),
        "move" => Op::Move,
        "undefined" => Op::Undefined,
        "address" => Op::Address,
        "load" => Op::Load(fields.immediate()?),
        "store" => Op::Store(fields.immediate()?),
        "extend" => match (fields.immediate()?, fields.immediate()?) {
            (ty @ (Type::I1 | Type::I8 | Type::I16 | Type::I32), how) if how != Extension::None => {
                Op::Extend(ty, how)
            }
            _ => return Err("there is no such extension".into()),
        },
        "copy_argument" => Op::CopyArgument(fields.immediate()?),
        "receive" => Op::Receive,
        "call" => Op::Call(call(fields)?),
        "asm" => Op::Asm(fields.immediate()?),
        "tls_address" => Op::TlsAddress(fields.immediate()?),
        "alloca" => Op::Alloca(fields.get::<Align>("align")?.0),
        "stack_save" => Op::StackSave,
        "stack_restore" => Op::StackRestore,
        "frame_address" => Op::FrameAddress(fields.immediate::<u16>()?.into()),
        "return_address" => Op::ReturnAddress(fields.immediate::<u16>()?.into()),
        "va_start" => Op::VaStart,
        "va_arg" => Op::VaArg(fields.immediate()?),
        "store_guard" => Op::StoreGuard,
        "check_guard" => Op::CheckGuard,
        "prologue" => Op::Prologue,
        "epilogue" => Op::Epilogue,
        "bind" => Op::Bind(fields.immediate()?),
        "jump" => Op::Jump,
        "table" => Op::Table(fields.immediate()?),
        "indirect_jump" => Op::IndirectJump,
        "invoke" => Op::Invoke(call(fields)?),
        "tail_call" => Op::TailCall(call(fields)?),
        "unreachable" => Op::Unreachable,
        _ => return Err(format!("there is no operation `machine.{name:.40}`")),
    })
}
