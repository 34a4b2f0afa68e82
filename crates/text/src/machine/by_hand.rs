//! Checks the registers that a hand-written function's signature names against the calling convention.
//!
//! An argument or a result that is pinned elsewhere is moved. But one that is pinned where the
//! convention has another was probably meant to be that other, so it is refused.

use bisel_emit::{Class, Reg};
use bisel_ir::{AbiParam, CallInfo, Signature, Type};
use bisel_machine::Function;
use bisel_mlir::Result;
use bisel_target::{Assignment, Location};

use super::Home;
use crate::function::Source;

pub fn assign(function: &Function, signature: Signature) -> Assignment {
    let mut assignment = Assignment::default();
    (function.isa.assign)(signature, function.features, &mut assignment);
    assignment
}

/// The signature has been checked.
pub fn check_signature(source: &Source, function: &Function) -> Result<()> {
    let dialect = source.scope.dialect;
    let own = assign(function, function.generic.signature());
    let lists = [Type::I64, Type::F64].map(|ty| {
        let params = &[AbiParam::new(ty); Class::MAX_REGS / 2];
        assign(function, Signature { params, results: &params[..2], info: CallInfo::default() })
    });
    let arguments = source.blocks[0].arguments.iter().map(|it| (&it.ty, it.span));
    let arguments = arguments.zip(&own.params).map(|it| (it, "argument"));
    let results = source.result_types()?.iter().map(|ty| (ty, source.operation.span));
    for (((ty, span), &location), what) in
        arguments.chain(results.zip(&own.results).map(|it| (it, "result")))
    {
        let Ok(Home::Reg(pin)) = Home::read(ty, dialect) else { continue };
        let mut others =
            lists.iter().flat_map(|it| if what == "result" { &it.results } else { &it.params });
        if location != Location::Reg(pin) && others.any(|&it| it == Location::Reg(pin)) {
            let name = |reg: Reg| dialect.register_name(reg).unwrap_or_default();
            let place = if let Location::Reg(reg) = location { name(reg) } else { "memory" };
            return Err(span.error(format!(
                "the calling convention has this {what} in {place}, not in {}",
                name(pin)
            )));
        }
    }
    Ok(())
}
