//! libm, by way of the operations that have the same meaning, and the conversion of text to floats.

use bisel_ir::{Domain, Op, Type};

use super::Call;
use crate::{Bits, Machine, Outcome, approximate, float, from_f64};

fn operation(name: &str) -> Option<Op> {
    let renamed = [
        ("fmod", Op::FRem),
        ("fmin", Op::MinNum),
        ("fmax", Op::MaxNum),
        ("trunc", Op::FTrunc),
        ("scalbn", Op::Ldexp),
    ];
    let op = renamed.iter().find(|it| it.0 == name).map(|it| it.1).or(Op::from_name(name))?;
    (op.domain() == Domain::Float && (Op::FRem..=Op::Ldexp).contains(&op)).then_some(op)
}

impl Machine<'_> {
    pub(super) fn math(&mut self, call: &Call) -> Outcome<Option<Bits>> {
        if matches!(call.name, "strtod" | "atof") {
            let start = call.word(0)?;
            let text =
                std::ffi::CString::new(self.memory.string(start, u64::MAX)?).unwrap_or_default();
            let mut end = std::ptr::null_mut();
            // SAFETY: the text ends with a zero, and `end` is a place for a pointer.
            let number = unsafe { libc::strtod(text.as_ptr(), &mut end) };
            if call.name == "strtod" && call.word(1)? != 0 {
                let end = start + (end.addr() - text.as_ptr().addr()) as u64;
                self.memory.write_words(call.word(1)?, &[end])?;
            }
            return Ok(Some(Bits::word(number.to_bits())));
        }
        let Some(ty) =
            call.signature.params.first().map(|param| param.ty).filter(|ty| ty.is_float())
        else {
            return Ok(None);
        };
        let name = if ty == Type::F64 {
            call.name
        } else {
            call.name.strip_suffix(['f', 'l']).unwrap_or_default()
        };
        if name == "frexp" && ty.bits() <= 64 {
            let Some(number) = approximate(ty, &call.args[0]) else {
                return Ok(Some(Bits::poison(ty.bits())));
            };
            let (fraction, exponent) = float::split(number);
            self.memory.write(call.word(1)?, &exponent.to_le_bytes())?;
            return Ok(Some(from_f64(ty, fraction)));
        }
        let op = operation(name).filter(|op| op.arity() == call.args.len());
        Ok(op.map(|op| float::apply(op, ty, 0, call.args, self.choices)))
    }
}
