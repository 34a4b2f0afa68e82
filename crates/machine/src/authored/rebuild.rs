//! Turns the effect form into SSA: each use gets the def that reaches it, and where several meet, the
//! block gets a parameter.

use bisel_ir::Type;

use crate::{Block, Function, Naming, Op, Operand, Stage, Value, ValueData};

/// Each def has a value of its own, and `variables` gives for each value the one that declares its
/// variable, in the entry. A use may name any value of its variable. The edges have been split, and no
/// block has parameters. Gives the variable of each new value, which is a parameter; or a block that
/// needs one, but that something other than a jump leads to.
pub fn rebuild_ssa(function: &mut Function, variables: &[Value]) -> Result<Vec<Value>, Block> {
    let naming = Naming::new(function, &|value| variables[value.index()]);
    let (mut values, order) = (vec![Value::NONE; naming.count()], function.order.clone());
    let mut declarations = Vec::new();
    for &block in &order {
        let operands = function.block(block).insts.iter().flat_map(|it| function.operands(it));
        let defs = operands.zip(naming.versions(block)).filter(|it| !it.0.is_use());
        defs.for_each(|(def, &version)| values[version as usize] = def.value);
        for &merge in naming.merges(block) {
            let (declared, place) = naming.variable(merge);
            let pin =
                function.values[declared.index()].pin.filter(|_| function.stage < Stage::Allocated);
            let param = Value(function.values.len() as u32);
            function.values.push(ValueData { ty: Type::VOID, pin });
            function.block_mut(block).params.push(Operand::write(param).anywhere().at(place));
            values[merge as usize] = param;
            declarations.push(declared);
        }
    }
    // A use that no def reaches is left for the verifier.
    let value_of = |version| match values[naming.resolve(version) as usize] {
        Value::NONE => naming.variable(version).0,
        value => value,
    };
    for &block in &order {
        let (mut insts, mut versions) =
            (std::mem::take(&mut function.block_mut(block).insts), naming.versions(block).iter());
        for inst in &insts {
            let operands = function.operands_mut(inst).iter_mut();
            operands.zip(&mut versions).for_each(|(it, &version)| it.value = value_of(version));
        }
        let merging = function.successors(block).find(|&it| !naming.merges(it).is_empty());
        if let Some(target) = merging {
            let jump = insts.last_mut().filter(|it| it.op == Op::Jump).ok_or(target)?;
            let passed = naming.merges(target).iter().map(|&merge| {
                let value = value_of(naming.passed(block, merge));
                Operand::read(value).anywhere().at(naming.variable(merge).1)
            });
            function.set_operands(jump, &passed.collect::<Vec<_>>());
        }
        function.block_mut(block).insts = insts;
    }
    give_types(function);
    super::drop_unused_undefined(function);
    Ok(declarations)
}

/// A parameter must keep all that any argument holds. Once that is allocated, it is rather the places
/// that must suit it, and those suit the narrowest.
fn give_types(function: &mut Function) {
    let mut takers = vec![Vec::new(); function.values.len()];
    for &block in function.order.iter().filter(|&&it| function.terminator(it).op == Op::Jump) {
        let params = function.successors(block).flat_map(|it| &function.block(it).params);
        for (argument, param) in function.operands(function.terminator(block)).iter().zip(params) {
            takers[argument.value.index()].push(param.value);
        }
    }
    let mut typed: Vec<_> = (0..takers.len() as u32).map(Value).collect();
    typed.retain(|&it| function.type_of(it) != Type::VOID && !takers[it.index()].is_empty());
    typed.sort_by_key(|&value| function.type_of(value).bits());
    if function.stage >= Stage::Allocated {
        typed.reverse();
    }
    while let Some(value) = typed.pop() {
        for &param in &takers[value.index()] {
            if function.type_of(param) == Type::VOID {
                function.values[param.index()].ty = function.type_of(value);
                typed.push(param);
            }
        }
    }
}
