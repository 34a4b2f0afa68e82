//! Prints a function.

use std::fmt::{self, Display, Formatter};

use super::{Offset, commas, word};
use crate::{
    AbiParam, Block, CallConv, Clause, Edge, Extension, FloatPredicate, Function, Inst,
    IntPredicate, Module, Op, Ordering, Role, Shape, Signature, Symbol, Tail, Type, Value,
};

pub struct Printer<'a> {
    pub function: &'a Function,
    pub module: &'a Module,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        write!(f, "function @{}", self.module.display_name(function.symbol))?;
        signature(f, function.signature())?;
        writeln!(f, " {{")?;
        for (index, slot) in function.slots().iter().enumerate() {
            writeln!(f, "  slot{index}: {} bytes, align {}", slot.size, 1u64 << slot.align_log2)?;
        }
        for &(label, block) in &function.labels {
            writeln!(f, "  label @{} = {block}", self.module.display_name(label))?;
        }
        function.layout().iter().try_for_each(|&block| self.block(f, block))?;
        writeln!(f, "}}")
    }
}

pub struct OneInst<'a>(pub Printer<'a>, pub Value);

impl Display for OneInst<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.inst(f, self.0.function.def(self.1))
    }
}

impl Printer<'_> {
    fn block(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let data = self.function.block(block);
        write!(f, "{block}")?;
        if data.params > 0 {
            f.write_str("(")?;
            commas(f, data.param_values(), |f, param| {
                write!(f, "v{}: {}", param.0, self.function.type_of(param))
            })?;
            f.write_str(")")?;
        }
        writeln!(f, ":")?;
        for value in data.values().skip(data.params as usize) {
            let inst = self.function.def(value);
            f.write_str("  ")?;
            if inst.result_type() != Type::VOID {
                write!(f, "v{} = ", value.0)?;
            }
            self.inst(f, inst)?;
            if inst.op.is_terminator() {
                self.edges(f, block, inst)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }

    fn inst(&self, f: &mut Formatter<'_>, inst: &Inst) -> fmt::Result {
        f.write_str(inst.op.name())?;
        for ty in [inst.ty(), inst.source_type()].into_iter().filter(|&ty| ty != Type::VOID) {
            write!(f, ".{ty}")?;
        }
        let returned = if inst.op == Op::Return { self.function.list_of(inst) } else { &[] };
        for (index, arg) in inst.args().chain(returned.iter().copied()).enumerate() {
            f.write_str(if index == 0 { " " } else { ", " })?;
            self.value(f, arg)?;
        }
        match (inst.op, inst.op.shape()) {
            (Op::ICmp, _) => write!(f, ", {}", word(IntPredicate::ALL[inst.immediate() as usize])),
            (Op::FCmp, _) => {
                write!(f, ", {}", word(FloatPredicate::ALL[inst.immediate() as usize]))
            }
            (Op::Fence, _) => write!(f, " {}", word(Ordering::ALL[inst.immediate() as usize])),
            (Op::IsClass | Op::Prefetch, _) => write!(f, ", {}", inst.immediate()),
            (Op::Alloca, _) => write!(f, ", align {}", 1u64 << inst.immediate()),
            (Op::Branch, _) if inst.probability() != 0 => {
                write!(f, ", {}/65536", inst.probability())
            }
            (Op::Result, _) => write!(f, " {}", inst.immediate()),
            (Op::TlsAddress, _) => write!(f, " @{}", self.name(inst.symbol())),
            (Op::LandingPad, _) => self.landing(f, inst.immediate() as usize),
            (Op::Call, _) => {
                self.values(f, self.function.list_of(inst))?;
                f.write_str(" as ")?;
                signature(f, self.function.call_signature(inst))
            }
            (_, Shape::Native) => {
                write!(f, " {}", inst.words[2])?;
                self.values(f, self.function.list_of(inst))
            }
            (Op::VaArg | Op::SetJump, _) => Ok(()),
            (Op::FrameAddress | Op::ReturnAddress, _) if inst.immediate() > 0 => {
                write!(f, " {}", inst.immediate())
            }
            (op, Shape::Load | Shape::Store | Shape::Update) => {
                let flags = inst.mem_flags();
                write!(f, ", align {}", 1u64 << flags.align_log2())?;
                if !matches!(op, Op::Load | Op::Store) {
                    write!(f, ", {}", word(flags.ordering()))?;
                }
                f.write_str(if flags.is_volatile() { ", volatile" } else { "" })
            }
            _ => Ok(()),
        }
    }

    fn landing(&self, f: &mut Formatter<'_>, index: usize) -> fmt::Result {
        let landing = &self.function.landings[index];
        let descriptor = |f: &mut Formatter<'_>, symbol: &Option<Symbol>| match symbol {
            Some(symbol) => write!(f, "@{}", self.name(*symbol)),
            None => f.write_str("any"),
        };
        f.write_str(if landing.cleanup { " cleanup" } else { "" })?;
        for clause in &landing.clauses {
            let (kind, symbols) = match clause {
                Clause::Catch(symbol) => ("catch", std::slice::from_ref(symbol)),
                Clause::Filter(symbols) => ("filter", &symbols[..]),
            };
            write!(f, " {kind}(")?;
            commas(f, symbols, descriptor)?;
            f.write_str(")")?;
        }
        Ok(())
    }

    fn edges(&self, f: &mut Formatter<'_>, block: Block, inst: &Inst) -> fmt::Result {
        let edges = self.function.edges(block);
        f.write_str(if edges.is_empty() { "" } else { " -> " })?;
        commas(f, edges.iter().enumerate(), |f, (index, &edge): (usize, &Edge)| {
            if inst.op == Op::Switch && index > 0 {
                self.value(f, self.function.list_of(inst)[index - 1])?;
                f.write_str(": ")?;
            }
            write!(f, "{}", edge.target)?;
            match self.function.edge_args(edge) {
                [] => Ok(()),
                args => self.values(f, args),
            }
        })
    }

    fn values(&self, f: &mut Formatter<'_>, values: &[Value]) -> fmt::Result {
        f.write_str("(")?;
        commas(f, values, |f, &value| self.value(f, value))?;
        f.write_str(")")
    }

    fn value(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        if !value.is_constant() {
            return write!(f, "v{}", value.0);
        }
        let def = self.function.def(value);
        match def.op {
            Op::Const if def.ty().is_int() => write!(f, "{}", def.bits()),
            Op::Const => write!(f, "{:#x}", def.bits()),
            Op::Bytes => {
                f.write_str("0x")?;
                self.function
                    .bytes_of(def)
                    .iter()
                    .rev()
                    .try_for_each(|byte| write!(f, "{byte:02x}"))
            }
            Op::SymbolAddr => write!(f, "@{}{}", self.name(def.symbol()), Offset(def.bits())),
            Op::SlotAddr => write!(f, "slot{}{}", def.words[0], Offset(def.bits())),
            Op::BlockAddr => write!(f, "&{}", Block(def.words[0])),
            Op::Intrinsic => f.write_str(&self.name(def.symbol())),
            Op::Asm => {
                let asm = &self.function.asms[def.words[0] as usize];
                let syntax = if asm.intel_syntax { " intel" } else { "" };
                write!(f, "asm{syntax} \"{}\" {:?}", asm.text.escape_ascii(), asm.constraints)
            }
            op => f.write_str(op.name()),
        }
    }

    fn name(&self, symbol: Symbol) -> std::borrow::Cow<'_, str> {
        match symbol.as_import() {
            Some(index) => self.function.imports[index].as_ref().into(),
            None => self.module.display_name(symbol),
        }
    }
}

fn signature(f: &mut Formatter<'_>, signature: Signature) -> fmt::Result {
    let info = signature.info;
    f.write_str("(")?;
    commas(f, signature.params, abi_param)?;
    f.write_str(")")?;
    if !signature.results.is_empty() {
        f.write_str(" -> ")?;
        commas(f, signature.results, abi_param)?;
    }
    if let Some(named) = info.named_params {
        write!(f, " variadic({named})")?;
    }
    if info.conv != CallConv::C {
        write!(f, " {}cc", word(info.conv))?;
    }
    if info.tail != Tail::No {
        write!(f, " tail({})", word(info.tail))?;
    }
    f.write_str(if info.is_cold { " cold" } else { "" })?;
    f.write_str(if info.returns_twice { " returns_twice" } else { "" })
}

fn abi_param(f: &mut Formatter<'_>, param: &AbiParam) -> fmt::Result {
    write!(f, "{}", param.ty)?;
    if param.original != param.ty {
        write!(f, " part({} of {})", param.part, param.original)?;
    }
    if param.extension != Extension::None {
        write!(f, " {}ext", word(param.extension))?;
    }
    match param.role {
        Role::Plain if param.size_or_offset != 0 => write!(f, " at({})", param.size_or_offset)?,
        Role::Plain => {}
        Role::ByVal => write!(f, " byval({})", param.size_or_offset)?,
        role => write!(f, " {}", word(role))?,
    }
    if param.align_log2 != 0 {
        write!(f, " align({})", 1u64 << param.align_log2)?;
    }
    if param.array_leaves != 0 {
        write!(f, " array({})", param.array_leaves)?;
    }
    Ok(())
}
