//! Lets an instruction that commutes overwrite the input that is needed no more.
//!
//! Where both are, it overwrites the one that a loop carries, which then stays in its register.

use bisel_machine::{Block, Constraint, Flow, Function, Role, Value};

#[derive(Clone, Copy)]
struct Facts {
    home: Block,
    /// The number of the last instruction that uses it.
    last_use: u32,
    is_carried: bool,
    is_repeatable: bool,
}

pub fn run(function: &mut Function, flow: &Flow) {
    let unknown =
        Facts { home: Function::ENTRY, last_use: 0, is_carried: false, is_repeatable: false };
    let (mut facts, mut sites, mut number) = (vec![unknown; function.values.len()], Vec::new(), 0);
    for &home in &function.order {
        for param in &function.block(home).params {
            facts[param.value.index()] =
                Facts { home, is_carried: flow.headed_by(home).is_some(), ..unknown };
        }
        for inst in &function.block(home).insts {
            number += 1;
            for operand in function.operands(inst) {
                let facts = &mut facts[operand.value.index()];
                match operand.role {
                    Role::Use => facts.last_use = number,
                    Role::Tied => {
                        facts.home = home;
                        sites.push((*inst, home, number));
                    }
                    _ => (facts.home, facts.is_repeatable) = (home, function.is_repeatable(inst)),
                }
            }
        }
    }
    for (inst, block, number) in sites {
        let commutes = function.form(&inst).is_some_and(|form| form.commutes);
        let [a, result, rest @ ..] = function.operands_mut(&inst) else { continue };
        let merit = |value: Value| {
            let facts = facts[value.index()];
            let is_local = flow.loop_of(block).is_none_or(|it| flow.contains(it, facts.home));
            let dies = facts.last_use == number && is_local && !facts.is_repeatable;
            (dies, if dies { facts.is_carried } else { facts.is_repeatable && is_local })
        };
        if let Some(b) = rest.first_mut().filter(|b| commutes && b.is_use())
            && result.role == Role::Tied
            && [a.constraint, b.constraint] == [Constraint::Reg; 2]
            && merit(b.value) > merit(a.value)
        {
            std::mem::swap(&mut a.value, &mut b.value);
        }
        facts[result.value.index()].is_carried = merit(a.value) == (true, true);
    }
}
