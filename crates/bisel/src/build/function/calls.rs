//! Calls and returns.

use bisel_ir::{self as ir, AbiParam, Builder, Tail};

use super::{Draft, FunctionBuilder};
use crate::build::handles::Owner;
use crate::build::module::{Kind, Module};
use crate::build::signatures::SignatureData;
use crate::{Error, Function, Signature, Value};

/// The values that a call gives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Results {
    owner: Owner,
    first: u32,
    count: u32,
}

impl Results {
    /// The result with this index. Beyond the last, it is a default handle.
    #[inline]
    pub fn get(self, index: usize) -> Value {
        self.iter().nth(index).unwrap_or_default()
    }

    /// All of them, in order.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Value> {
        (self.first..self.first + self.count).map(move |raw| Value::new(self.owner, raw))
    }
}

/// Calls and returns. An exception or a panic passes through, but cannot be caught here.
impl FunctionBuilder<'_> {
    /// Calls a function of the module's, or one that it imports.
    #[inline]
    #[track_caller]
    pub fn call(&mut self, function: Function, args: &[Value]) -> Results {
        self.attempt("call", |f| {
            let (callee, signature) = f.direct(function)?;
            f.draft.call(f.module, callee, signature, args, Tail::No)
        })
    }

    /// Calls the function at an address, which must have that signature.
    #[inline]
    #[track_caller]
    pub fn call_indirect(
        &mut self,
        signature: Signature,
        address: Value,
        args: &[Value],
    ) -> Results {
        self.attempt("call_indirect", |f| {
            let (callee, (signature, _)) =
                (f.draft.address(address, 0)?, f.module.signature_data(signature)?);
            f.draft.call(f.module, callee, signature, args, Tail::No)
        })
    }

    /// Ends the block by returning what a call gives, in place of this function's frame: such calls
    /// never fill the stack, and the callee cannot use this function's slots.
    ///
    /// The results must be this function's, and neither may take or give an aggregate. The parameters
    /// must be this function's too, or else fit in registers, as six integers and eight floats do.
    #[track_caller]
    pub fn tail_call(&mut self, function: Function, args: &[Value]) {
        self.attempt("tail_call", |f| {
            let (callee, signature) = f.direct(function)?;
            f.draft.tail_call(f.module, callee, signature, args)
        })
    }

    /// The same for the function at an address.
    #[track_caller]
    pub fn tail_call_indirect(&mut self, signature: Signature, address: Value, args: &[Value]) {
        self.attempt("tail_call_indirect", |f| {
            let (callee, (signature, _)) =
                (f.draft.address(address, 0)?, f.module.signature_data(signature)?);
            f.draft.tail_call(f.module, callee, signature, args)
        })
    }

    /// Ends the block by returning one value for each result.
    #[inline]
    #[track_caller]
    pub fn ret(&mut self, values: &[Value]) {
        self.attempt("ret", |f| {
            let draft = &mut *f.draft;
            let own = draft.own_signature(f.module)?;
            draft.check_open()?;
            draft.values.clear();
            match &own.result {
                Some(result) => draft.pass_result(result, values)?,
                None => draft.pass_plainly(own.lowered().results, values, "result")?,
            }
            draft.is_open = false;
            Builder::resume(&mut draft.function).ret(&draft.values);
            Ok(())
        })
    }

    #[inline]
    fn direct(&mut self, function: Function) -> Result<(ir::Value, u32), Error> {
        match self.module.use_symbol(function.into()) {
            Ok((symbol, Kind::Function(signature))) => {
                Ok((self.draft.ir().symbol_addr(symbol, 0), signature))
            }
            _ => fail!("the function is not one of this module's"),
        }
    }
}

#[inline]
pub(super) fn check_count(expected: usize, found: usize, noun: &str) -> Result<(), Error> {
    if found != expected {
        fail!(
            "the signature has {expected} {noun}{}, not {found}",
            if expected == 1 { "" } else { "s" }
        );
    }
    Ok(())
}

impl Draft {
    #[inline]
    fn own_signature<'m>(&self, module: &'m Module) -> Result<&'m SignatureData, Error> {
        if module.owner != self.module_owner {
            fail!("the function's module has been replaced");
        }
        Ok(&module.signatures[self.signature as usize])
    }

    #[inline]
    fn pass_plainly(
        &mut self,
        params: &[AbiParam],
        values: &[Value],
        noun: &str,
    ) -> Result<(), Error> {
        check_count(params.len(), values.len(), noun)?;
        for (index, (param, &value)) in params.iter().zip(values).enumerate() {
            let value = self.operand_of(value, param.ty);
            self.values.push(value.map_err(|error| error.within(format_args!("{noun} {index}")))?);
        }
        Ok(())
    }

    fn call(
        &mut self,
        module: &Module,
        callee: ir::Value,
        signature: u32,
        args: &[Value],
        tail: Tail,
    ) -> Result<Results, Error> {
        self.check_open()?;
        let data = &module.signatures[signature as usize];
        let mut lowered = data.lowered();
        lowered.info.tail = tail;
        let named = if data.has_aggregate() { data.params.len() } else { lowered.params.len() };
        let (args, unnamed) =
            args.split_at(if data.is_variadic() { named.min(args.len()) } else { args.len() });
        self.values.clear();
        let result_address = match data.has_aggregate() {
            true => self.pass_arguments(data, args)?,
            false => self.pass_plainly(lowered.params, args, "parameter").map(|()| None)?,
        };
        let all_params;
        if !unnamed.is_empty() {
            all_params = [lowered.params, &self.pass_unnamed(module, unnamed)?].concat();
            lowered.params = &all_params;
        }
        let first = Builder::resume(&mut self.function).call(callee, &self.values, lowered);
        let (first, count) = match (&data.result, result_address) {
            (Some(result), Some(address)) => {
                self.store_pieces(result, first, address);
                (address.0, 1)
            }
            _ => (first.0, lowered.results.len() as u32),
        };
        Ok(Results { owner: self.owner, first, count })
    }

    #[cold]
    fn pass_unnamed(&mut self, module: &Module, args: &[Value]) -> Result<Vec<AbiParam>, Error> {
        use ir::Type;
        let long_double = module.compiler.0.target.architecture.c.long_double;
        let pass = |&arg: &Value| {
            let (arg, ty) = self.operand(arg)?;
            if ![Type::I32, Type::I64, Type::I128, Type::F64, long_double].contains(&ty) {
                fail!("`{ty}` cannot be passed to `...`; convert it as C would");
            }
            self.values.push(arg);
            Ok(module.plain_param(ty))
        };
        args.iter().map(pass).collect()
    }

    fn tail_call(
        &mut self,
        module: &Module,
        callee: ir::Value,
        signature: u32,
        args: &[Value],
    ) -> Result<(), Error> {
        let (own, other) = (self.own_signature(module)?, &module.signatures[signature as usize]);
        if own.has_aggregate() || other.has_aggregate() || other.is_variadic() {
            fail!("neither function may be variadic, or take or give an aggregate");
        } else if own.lowered().results != other.lowered().results {
            fail!("the callee's results are not this function's");
        }
        let Results { first, count, .. } =
            self.call(module, callee, signature, args, Tail::Required)?;
        self.values.clear();
        self.values.extend((first..first + count).map(ir::Value));
        self.is_open = false;
        Builder::resume(&mut self.function).ret(&self.values);
        Ok(())
    }
}
