//! Finds the values that are wider than their registers usually are, so that copies keep all of them.
//!
//! A value is as wide as its def writes it or any use reads it, also through jumps and moves.

use bisel_emit::{OperandKind, OperandRole, Wide};
use bisel_ir::{AbiParam, Type};

use crate::verify::{Site, find_overwrite};
use crate::{Base, Flaw, Flow, Function, Immediate, Inst, Op, Operand, Value};

type Width = Option<&'static Wide>;

pub fn infer(function: &mut Function, flow: &Flow) -> Result<(), Flaw> {
    let dialect = &function.platform.dialect;
    if dialect.wide.is_empty() {
        return Ok(());
    }
    // By value: each use that passes it on as another.
    let mut sources = vec![Vec::new(); function.values.len()];
    let (mut reads, mut widths) = (Vec::new(), Vec::new());
    for &block in &function.order {
        for (index, inst) in function.block(block).insts.iter().enumerate() {
            let (site, operands) = (Site::at(block, index), function.operands(inst));
            for (operand, wide) in operands.iter().zip(operand_widths(function, inst)) {
                widths.extend(wide.map(|wide| (operand.value, wide)));
                reads.extend(wide.filter(|_| operand.is_use()).map(|it| (operand.value, site, it)));
            }
            let mut pass =
                |from: &Operand, to: &Operand| sources[to.value.index()].push((from.value, site));
            if inst.op == Op::Move {
                operands.chunks(2).for_each(|pair| pass(&pair[0], &pair[1]));
            } else if inst.op == Op::Jump {
                let params = function.successors(block).flat_map(|it| &function.block(it).params);
                operands.iter().zip(params).for_each(|(from, to)| pass(from, to));
            }
        }
    }
    let (mut demands, mut next) = (vec![0; function.values.len()], 0);
    while let Some(&(value, _, wide)) = reads.get(next) {
        next += 1;
        if demands[value.index()] < wide.holds.bits() {
            demands[value.index()] = wide.holds.bits();
            widths.push((value, wide));
            reads.extend(sources[value.index()].iter().map(|&(from, site)| (from, site, wide)));
        }
    }
    for (value, wide) in widths {
        let ty = &mut function.values[value.index()].ty;
        *ty = if wide.holds.bits() > ty.bits() { wide.holds } else { *ty };
        super::require_features(function, wide.features.with(wide.marker));
    }
    check_narrowing(function, flow, reads.into_iter().map(|it| (it.0, it.1)).collect())
}

/// By operand, as far as they go.
fn operand_widths(function: &Function, inst: &Inst) -> Vec<Width> {
    let dialect = &function.platform.dialect;
    let holding = |ty: Type| dialect.wide.iter().find(|wide| wide.holds.bits() == ty.bits());
    let of = |params: &[AbiParam]| params.iter().map(|it| holding(it.ty)).collect::<Vec<_>>();
    if let Some(call) = inst.op.call().map(|index| &function.calls[index as usize]) {
        let callee = call.symbol.is_none().then_some(None);
        return callee.into_iter().chain(of(&call.params)).collect();
    }
    let form = match (inst.op, function.form(inst)) {
        (_, Some(form)) => form,
        (Op::Return, _) => return of(function.generic.signature().results),
        (Op::Copy(ty) | Op::Store(ty), _) => return vec![holding(ty); 2],
        _ => return Vec::new(),
    };
    let (operands, mut widths) = (function.operands(inst), Vec::new());
    for spec in form.operands {
        let wide = match spec.kind {
            OperandKind::Reg(_, names) => dialect.wide_named(names),
            OperandKind::Fixed(_) => None,
            OperandKind::Mem => {
                let count = function.immediates(inst).iter().map(|it| match it {
                    Immediate::Memory(it) => {
                        usize::from(it.base == Base::Reg) + usize::from(it.shift.is_some())
                    }
                    _ => 0,
                });
                widths.resize(widths.len() + count.sum::<usize>(), None);
                continue;
            }
            _ => continue,
        };
        let is_tied = spec.role != OperandRole::In && operands[widths.len()].is_use();
        widths.resize(widths.len() + 1 + usize::from(is_tied), wide);
    }
    widths
}

/// No allocation would help a value whose upper part is read after the author has cleared it.
fn check_narrowing(
    function: &Function,
    flow: &Flow,
    mut reads: Vec<(Value, Site)>,
) -> Result<(), Flaw> {
    let name = function.platform.dialect.narrowing;
    let narrows = |inst: &Inst| function.form(inst).is_some_and(|form| Some(form.name) == name);
    if !function.insts().any(narrows) {
        return Ok(());
    }
    reads.sort_by_key(|read| read.0);
    let mut seen = vec![Value::NONE; function.block_count()];
    for (value, site) in reads {
        if let Some(loss) = find_overwrite(function, flow, site, value, &mut seen, narrows) {
            let problem = format!("reads the upper half of %{}, which has been cleared", value.0);
            return Err(site.flaw(function, problem).with_history(function, value, loss));
        }
    }
    Ok(())
}
