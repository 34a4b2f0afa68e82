//! The flags as a value, of the type `!x86.flags` or the like.
//!
//! In memory they are none, and an instruction gets whatever was set last. A text that names them says
//! which instruction that is meant to be, and this checks it. Unnamed flags must at least be the author's.

use bisel_emit::{Effects, OperandKind};
use bisel_machine::{Flaw, Flow, Function, Immediate, Inst, Site, flag_setters};
use bisel_mlir::{self as mlir, Attribute, Operation, Result};
use bisel_target::FlagSet;
use rustc_hash::FxHashMap;

/// The attributes to which the names are moved.
const SETS: &str = "flags.set";
const USES: &str = "flags.used";

fn is_flags(value: &mlir::Value) -> bool {
    matches!(&value.ty, mlir::Type::Dialect(it) if it.name.ends_with(".flags") || it.name.ends_with(".rflags"))
}

/// Takes the flags out of the operands and results of a function's operations.
pub fn detach(function: &mut Operation) -> Result<()> {
    if let Some(argument) = function.blocks().flat_map(|it| &it.arguments).find(|it| is_flags(it)) {
        return Err(argument.span.error("flags cannot be an argument; leave them unnamed here"));
    }
    for operation in function.body_mut() {
        for (values, key) in [(&mut operation.results, SETS), (&mut operation.operands, USES)] {
            if let Some(at) = values.iter().position(is_flags) {
                operation.attributes.push(key, Attribute::string(values.remove(at).name));
            }
        }
    }
    Ok(())
}

/// By the origin of an instruction: the names of the flags that it sets, and of those that it uses.
#[derive(Default)]
pub struct Named(FxHashMap<u32, [Option<String>; 2]>);

impl Named {
    pub fn add(&mut self, operation: &Operation, inst: &Inst) {
        let names =
            [SETS, USES].map(|key| operation.attributes.get(key)?.as_str().map(String::from));
        if names != [None, None] {
            self.0.insert(inst.origin.0, names);
        }
    }

    fn of(&self, inst: &Inst) -> [Option<&str>; 2] {
        self.0
            .get(&inst.origin.0)
            .map_or([None; 2], |[set, used]| [set.as_deref(), used.as_deref()])
    }

    /// The function's structure has been checked.
    pub fn check(&self, function: &Function) -> std::result::Result<(), Flaw> {
        let indices =
            |block| (0..function.block(block).insts.len()).map(move |it| Site::at(block, it));
        let sites = || function.order.iter().copied().flat_map(indices);
        let (mut defs, mut flow) = (FxHashMap::default(), Flow::default());
        flow.compute(function);
        for site in sites() {
            let ([set, used], effects) =
                (self.of(site.inst(function)), function.effects(site.inst(function)));
            let sets =
                function.form(site.inst(function)).is_some() && effects.has(Effects::SETS_FLAGS);
            if (set.is_some() && !sets) || (used.is_some() && !effects.has(Effects::USES_FLAGS)) {
                return Err(site.flaw(function, "does not set or use the flags as its types say"));
            } else if let Some(name) = set.filter(|&name| defs.insert(name, site).is_some()) {
                return Err(site.flaw(function, format!("defines `{name}` again")));
            }
        }
        for site in
            sites().filter(|it| function.effects(it.inst(function)).has(Effects::USES_FLAGS))
        {
            let (user, [_, name]) = (site.inst(function), self.of(site.inst(function)));
            let def = name.map(|name| {
                let undefined =
                    || site.flaw(function, format!("uses `{name}`, which nothing defines"));
                defs.get(name).copied().ok_or_else(undefined)
            });
            let def = def.transpose()?;
            let is_harmless = |it: Site| {
                def.is_some_and(|def| def != it) && leaves_alone(function, it.inst(function), user)
            };
            let is_wrong = |it: &Site| {
                def.map_or(it.inst(function).is_selected && !user.is_selected, |def| def != *it)
            };
            if let Some(loss) =
                flag_setters(function, &flow, site, is_harmless).into_iter().find(is_wrong)
            {
                let flaw = site.flaw(function, "uses flags that may have been overwritten");
                let flaw = def
                    .into_iter()
                    .fold(flaw, |flaw, def| flaw.with(function, def, "they are set by"));
                return Err(flaw.with(function, loss, "they are overwritten by"));
            }
        }
        Ok(())
    }
}

/// As `inc` does for an instruction that reads only the carry.
fn leaves_alone(function: &Function, setter: &Inst, user: &Inst) -> bool {
    let (Some(sets), Some(uses)) = (function.form(setter), function.form(user)) else {
        return false;
    };
    let has_condition = uses.operands.iter().any(|it| matches!(it.kind, OperandKind::Named(_)));
    let condition = match function.immediates(user) {
        &[Immediate::Int(number), ..] if has_condition && !uses.is_for_assembly() => Some(number),
        _ => None,
    };
    (function.isa.arithmetic)(sets, None).is_some_and(|it| it.implied.is_some())
        && (function.isa.flags_read)(uses, condition) == FlagSet::CARRY
}
