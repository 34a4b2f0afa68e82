//! Tries an instruction on its encoder, which knows conditions that the kinds of its operands do not show.

use bisel_emit::{Class, Code, Form, Label, Mem, Operand, OperandKind, Reg};
use bisel_ir::Symbol;
use bisel_machine::{Base, Function, Immediate, Inst, Role};

use crate::field::{Read, require};

/// Every target's encoders take these, and lists of them. On x86-64, number 4 cannot be an index.
const STAND_INS: [[u8; 8]; 2] = [[1, 2, 3, 5, 6, 7, 8, 9], [33, 34, 35, 36, 37, 38, 39, 40]];

/// `registers` has those that are known, for each register that the form's assembly shows.
pub fn is_encodable(form: &Form, immediates: &[Immediate], registers: &[Option<Reg>]) -> bool {
    let (mut immediates, mut known, mut count) = (immediates.iter(), registers.iter(), 0);
    let mut next = |class: Class| {
        let free = STAND_INS[class.index()]
            .map(Reg)
            .into_iter()
            .filter(|&it| !registers.contains(&Some(it)));
        known.next().copied().flatten().unwrap_or_else(|| {
            count += 1;
            { free }.nth(count - 1).unwrap_or(Reg(STAND_INS[class.index()][0]))
        })
    };
    let operand = |kind| {
        Some(match kind {
            OperandKind::Reg(class, _) => Operand::Reg(next(class)),
            _ => match *immediates.next()? {
                Immediate::Int(number) => Operand::Int(number),
                Immediate::Label(_) => Operand::Label(Label(0)),
                Immediate::Symbol(_) => Operand::Symbol(Symbol(0).into()),
                Immediate::Memory(memory) => {
                    let base = if memory.base == Base::Reg { next(Class::INT) } else { Reg(1) };
                    memory.shift.iter().for_each(|_| _ = next(Class::INT));
                    Operand::Mem(Mem::at(base, 0))
                }
            },
        })
    };
    let operands: Option<Vec<_>> =
        form.explicit_operands().map(|it| it.kind).map(operand).collect();
    operands.is_some_and(|it| Code::default().try_form(form, &it, form.features).is_some())
}

/// The instruction has the shape of its form.
pub fn check(function: &Function, form: &Form, inst: &Inst) -> Read<()> {
    let (isa, dialect) = (function.isa, &function.platform.dialect);
    let is_listed = isa.branches.iter().any(|branch| branch.name == form.name);
    require!(
        function.is_conditional(inst) == is_listed,
        "must be a branch if, and only if, it has successors"
    );
    let home =
        |it: &bisel_machine::Operand| it.place.reg().or(function.values[it.value.index()].pin);
    let (mut operands, mut registers) = (function.operands(inst).iter().peekable(), Vec::new());
    for spec in form.operands {
        if let OperandKind::Mem = spec.kind {
            let memory = function.immediates(inst).iter().find_map(|it| match it {
                Immediate::Memory(memory) => Some(memory),
                _ => None,
            });
            let memory = memory.ok_or("needs an address")?;
            let is_named = matches!(memory.base, Base::Symbol(_) | Base::Label(_));
            let has_names = function.platform.syntax.has_wide_addresses && memory.shift.is_none();
            require!(!is_named || has_names, "cannot have a symbol or a label in this address");
            let has_index =
                memory.shift.is_none_or(|shift| isa.addressing.shifts >> shift & 1 == 1);
            require!(has_index, "cannot have this index");
            let count = usize::from(memory.base == Base::Reg) + usize::from(memory.shift.is_some());
            for (at, operand) in operands.by_ref().take(count).enumerate() {
                require!(
                    (isa.class_of)(function.type_of(operand.value)) == Class::INT,
                    "needs integers in its address"
                );
                let is_base = at == 0 && memory.base == Base::Reg;
                require!(
                    !is_base || home(operand) != Some(isa.stack_pointer),
                    "cannot have this base"
                );
                registers.push(home(operand));
            }
        } else if let OperandKind::Reg(..) | OperandKind::Fixed(_) = spec.kind {
            let reg = operands.next().and_then(home);
            let reg = reg.or(operands.next_if(|it| it.role == Role::Tied).and_then(home));
            let OperandKind::Reg(_, names) = spec.kind else { continue };
            // Where the zero register has the stack pointer's number, the operand says which that is.
            let name =
                reg.filter(|&it| it == isa.stack_pointer).map(|it| names[usize::from(it.number())]);
            require!(
                name.is_none_or(|it| (dialect.other_name)(it).is_some()),
                "cannot have the zero register there"
            );
            registers.push(reg);
        }
    }
    let is_tried = function.is_kept || is_listed;
    require!(
        !is_tried || is_encodable(form, function.immediates(inst), &registers),
        "cannot be encoded with these operands"
    );
    Ok(())
}
