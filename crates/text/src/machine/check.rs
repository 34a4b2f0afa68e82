//! Checks what selection ensures by how it builds, and the verifier therefore leaves out: that
//! instructions agree with the signatures, plans and symbols that they name.

use bisel_emit::{Class, Reg};
use bisel_ir::{AbiParam, AsmInput, Module, Signature, Symbol, Type};
use bisel_machine::{Block, Constraint, FrameKind, Function, Inst, Op, Operand, Role, Site, Stage};
use bisel_target::Backend;

use super::encodable;
use crate::field::{Read, require};
use crate::generic::is_closed;

/// The function has been verified.
pub fn check(
    function: &Function,
    module: &Module,
    backend: &Backend,
) -> Result<(), (Site, String)> {
    let checker = Checker { function, module, backend };
    for &block in &function.order {
        let (data, at) =
            (function.block(block), |index| move |fault| (Site { block, index }, fault));
        checker.block(block).map_err(at(None))?;
        for (index, inst) in (0..).zip(&data.insts) {
            checker.operands(inst.op, function.operands(inst)).map_err(at(Some(index)))?;
            checker.instruction(block, inst).map_err(at(Some(index)))?;
        }
    }
    Ok(())
}

struct Checker<'a> {
    function: &'a Function,
    module: &'a Module,
    backend: &'a Backend,
}

impl Checker<'_> {
    fn block(&self, block: Block) -> Read<()> {
        let (function, data) = (self.function, self.function.block(block));
        let must_receive = block == Function::ENTRY && function.stage == Stage::Selected;
        require!(!must_receive || data.insts[0].op == Op::Receive, "must receive the arguments");
        self.operands(Op::Jump, &data.params)
    }

    fn operands(&self, op: Op, operands: &[Operand]) -> Read<()> {
        let (function, mut fixed) = (self.function, Vec::new());
        let name = |reg| function.platform.dialect.register_name(reg).unwrap_or_default();
        for operand in operands {
            if let Some(reg) = function.values[operand.value.index()].pin {
                let is_written = !operand.is_use() && op != Op::Undefined;
                let is_free = self.may_pin(reg, is_written);
                require!(is_free, "pins %{} to {}, which is reserved", operand.value.0, name(reg));
            }
            if let Constraint::Fixed(reg) = operand.constraint {
                let key = (reg, operand.is_use());
                let rival = fixed.iter().find(|it: &&(_, _)| it.0 == key).map(|it| it.1);
                require!(
                    rival.is_none_or(|it| it == operand.value),
                    "wants two values in {}",
                    name(reg)
                );
                fixed.extend(rival.is_none().then_some((key, operand.value)));
            }
        }
        Ok(())
    }

    fn may_pin(&self, reg: Reg, is_written: bool) -> bool {
        let (isa, dialect) = (self.function.isa, &self.function.platform.dialect);
        if !self.function.is_kept {
            // Whether the frame needs its pointer is only decided when calls are lowered.
            return isa.allocatable().contains(reg) && reg != isa.frame_pointer;
        }
        Some(reg) == dialect.zero
            || (reg != isa.stack_pointer && !(is_written && dialect.steady.contains(reg)))
    }

    fn fit_in_registers(&self, signature: Signature) -> Read<()> {
        let fits = [Class::INT, Class(1)].into_iter().all(|class| {
            let own =
                signature.results.iter().filter(|it| (self.function.isa.class_of)(it.ty) == class);
            let own: Vec<_> = own.copied().collect();
            own.len() < 2
                || (self.backend.architecture.returns_in_registers)(&own, signature.info.conv)
        });
        require!(fits, "has more results than there are registers for them");
        Ok(())
    }

    fn is_held(&self, ty: Type) -> bool {
        let (isa, features) = (self.function.isa, self.function.features);
        let most = (isa.widest)((isa.class_of)(ty), features).bits().max(64);
        (1..=most).contains(&ty.bits())
            && (ty.bits().is_power_of_two() || ty == Type::F80)
            && (!ty.is_int() || ty.bits() <= 64)
    }

    /// Until calls are lowered, there is an operand for each parameter.
    fn matches(&self, operands: &[Operand], params: &[AbiParam]) -> Read<()> {
        let (function, class_of) = (self.function, self.function.isa.class_of);
        require!(params.iter().all(|it| self.is_held(it.ty)), "has a signature that is not legal");
        let given = operands.iter().map(|it| class_of(function.type_of(it.value)));
        let agree =
            function.stage > Stage::Selected || given.eq(params.iter().map(|it| class_of(it.ty)));
        require!(agree, "has other values than its signature");
        Ok(())
    }

    fn is_thread_local(&self, symbol: Symbol) -> bool {
        symbol.as_import().is_none() && self.module.symbol(symbol).tls.is_some()
    }

    fn instruction(&self, block: Block, inst: &Inst) -> Read<()> {
        let (function, operands) = (self.function, self.function.operands(inst));
        let signature = function.generic.signature();
        match inst.op {
            Op::Receive if block == Function::ENTRY => {
                self.fit_in_registers(signature)?;
                self.matches(operands, signature.params)?
            }
            Op::Form(index) => {
                encodable::check(function, &function.platform.forms[usize::from(index)], inst)?
            }
            Op::Return => self.matches(operands, signature.results)?,
            Op::Call(_) | Op::Invoke(_) | Op::TailCall(_) => self.call(block, inst)?,
            Op::Asm(index) => self.asm(index, operands)?,
            Op::Copy(ty) | Op::Load(ty) | Op::Store(ty) | Op::VaArg(ty) => {
                require!(self.is_held(ty), "has a type that no register holds");
            }
            Op::Constant(constant) => {
                let def = function.generic.def(constant);
                require!(self.is_held(def.ty()), "has a type that no register holds");
                let is_near =
                    def.op != bisel_ir::Op::SymbolAddr || i32::try_from(def.bits()).is_ok();
                require!(is_near, "is too far from its symbol");
            }
            Op::TlsAddress(symbol) => {
                require!(self.is_thread_local(symbol), "names no thread-local")
            }
            Op::VaStart => {
                require!(signature.info.named_params.is_some(), "needs a variadic function")
            }
            _ => {}
        }
        use Op::*;
        let class_of = |it: &Operand| (function.isa.class_of)(function.type_of(it.value));
        let is_sound = |pair: &[Operand]| {
            pair[1].role != Role::Tied || class_of(&pair[0]) == class_of(&pair[1])
        };
        require!(operands.windows(2).all(is_sound), "ties values of different classes");
        let takes_any = inst.op.call().is_some()
            || matches!(inst.op, Form(_) | Copy(_) | Constant(_) | Load(_) | Store(_) | VaArg(_))
            || matches!(inst.op, Receive | Return | Asm(_) | Jump | Move | Undefined);
        require!(
            takes_any || operands.iter().all(|it| class_of(it) == Class::INT),
            "works on integers"
        );
        let is_relative = matches!(
            inst.op,
            Alloca(_) | StackSave | StackRestore | FrameAddress(_) | ReturnAddress(_) | VaStart
        );
        let is_full = function.stage == Stage::Selected || function.frame.kind == FrameKind::Full;
        require!(is_full || !is_relative, "needs `frame = \"full\"`");
        Ok(())
    }

    fn call(&self, block: Block, inst: &Inst) -> Read<()> {
        let function = self.function;
        let call = &function.calls[inst.op.call().unwrap_or_default() as usize];
        let operands = &function.operands(inst)[usize::from(call.symbol.is_none())..];
        let (args, mut results) =
            operands.split_at(operands.iter().take_while(|it| it.is_use()).count());
        if let (Op::Invoke(_), Some(normal)) = (inst.op, function.successors(block).next()) {
            results = function.operands(&function.block(normal).insts[0]);
        }
        let is_lowered = !matches!(inst.op, Op::TailCall(_)) || function.stage > Stage::Selected;
        require!(is_lowered, "comes before calls are lowered");
        self.fit_in_registers(call.signature())?;
        self.matches(args, &call.params).and_then(|()| self.matches(results, &call.results))
    }

    fn asm(&self, index: u32, operands: &[Operand]) -> Read<()> {
        let plan = self.function.generic.asms[index as usize].plan.as_deref();
        let plan =
            plan.filter(|plan| is_closed(plan)).ok_or("runs assembly that has no sound plan")?;
        let is_untied = |input: &&AsmInput| matches!(input, AsmInput::In(_) | AsmInput::Address(_));
        let counts = [
            operands.iter().filter(|it| !it.is_use()).count(),
            operands.iter().rev().take_while(|it| it.is_use()).count(),
        ];
        let fits = counts == [plan.outputs.len(), plan.inputs.iter().filter(is_untied).count()];
        require!(fits, "has other values than the plan of its assembly");
        Ok(())
    }
}
