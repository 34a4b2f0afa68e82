//! Signatures as the user sees them, beside the parameters that they become in the IR.

use bisel_ir::{self as ir, AbiParam, CallInfo, Extension};
use bisel_target::c::{Layout, Passing};

use super::{CType, Module, Signature, Type};
use crate::Error;

/// What can be passed by value.
const MAX_ARGUMENT_SIZE: u64 = 1 << 30;

/// One of the user's parameters or results. An aggregate's value is its address.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Argument {
    pub passing: Passing,
    pub size: u64,
    pub align_log2: u8,
}

#[derive(PartialEq, Eq)]
pub(super) struct SignatureData {
    /// Both are empty unless there is an aggregate.
    pub params: Vec<Argument>,
    pub result: Option<Argument>,
    /// The IR's parameters, and then its results.
    lowered: Vec<AbiParam>,
    param_count: usize,
    is_variadic: bool,
}

impl SignatureData {
    #[inline]
    pub fn has_aggregate(&self) -> bool {
        self.result.is_some() || !self.params.is_empty()
    }

    #[inline]
    pub fn is_variadic(&self) -> bool {
        self.is_variadic
    }

    #[inline]
    pub fn lowered(&self) -> ir::Signature<'_> {
        let (params, results) = self.lowered.split_at(self.param_count);
        let named_params = self.is_variadic.then_some(params.len() as u32);
        ir::Signature { params, results, info: CallInfo { named_params, ..CallInfo::default() } }
    }
}

impl Module {
    /// A signature of plain values, with any number of results.
    ///
    /// With at most one result it is also C's, but for integers of 8 and 16 bits, whose sign some
    /// conventions need to know. For those, and for structures, use [`c_signature`](Module::c_signature).
    pub fn signature(&mut self, params: &[Type], results: &[Type]) -> Signature {
        let mut lowered: Vec<_> =
            params.iter().chain(results).map(|ty| self.plain_param(ty.0)).collect();
        let mut end = 0u32;
        for result in lowered[params.len()..].iter_mut().filter(|_| results.len() > 1) {
            let size = result.ty.bytes().next_power_of_two();
            (result.size_or_offset, result.in_aggregate) =
                (end.saturating_add(size - 1) & !(size - 1), true);
            end = result.size_or_offset.saturating_add(size);
        }
        let (param_count, params) = (params.len(), Vec::new());
        self.add_signature(SignatureData {
            params,
            result: None,
            lowered,
            param_count,
            is_variadic: false,
        })
    }

    /// The signature of a C function, whose structures and unions are passed and returned by value as
    /// the target's C compiler does it.
    ///
    /// In the builder, such an aggregate is its address. A caller passes the address of the original,
    /// a [parameter](crate::FunctionBuilder::param) is that of the function's own copy, and a function
    /// returns the address of what is to be copied out. A call's result lasts until that call runs
    /// again, or the caller returns.
    ///
    /// ```
    /// use bisel::{CScalar, Compiler, Jit, Linkage, Type};
    ///
    /// let mut module = Compiler::for_host()?.module("example");
    /// let members = [CScalar::F64, CScalar::I32].map(|scalar| module.c_scalar(scalar));
    /// let pair = module.c_struct(&members)?;
    /// let offset = module.offset_of(pair, 1)? as i64;
    /// let signature = module.c_signature(&[pair], Some(pair))?;
    /// let double = module.declare_function("double", signature, Linkage::Export)?;
    ///
    /// let mut f = module.build(double)?;
    /// let copy = f.param(0);
    /// let count = f.load(Type::I32, copy, offset);
    /// let twice = f.add(count, count);
    /// f.store(twice, copy, offset);
    /// f.ret(&[copy]);
    /// f.finish()?;
    ///
    /// #[repr(C)]
    /// #[derive(Debug, PartialEq)]
    /// struct Pair(f64, i32);
    /// // SAFETY: there are no constructors, and the function has this type.
    /// let code = unsafe { Jit::new().load(module) }?;
    /// let double: extern "C" fn(Pair) -> Pair = unsafe { code.function("double") }?;
    /// assert_eq!(double(Pair(0.5, 21)), Pair(0.5, 42));
    /// # Ok::<(), bisel::Error>(())
    /// ```
    pub fn c_signature(
        &mut self,
        params: &[CType],
        result: Option<CType>,
    ) -> Result<Signature, Error> {
        self.classified(params, result, false)
    }

    /// The signature of a C function with `...` after these parameters. A call may add integers of at
    /// least 32 bits and floats of at least 64, as C's promotions leave them.
    pub fn c_variadic_signature(
        &mut self,
        params: &[CType],
        result: Option<CType>,
    ) -> Result<Signature, Error> {
        self.classified(params, result, true)
    }

    fn classified(
        &mut self,
        params: &[CType],
        result: Option<CType>,
        is_variadic: bool,
    ) -> Result<Signature, Error> {
        let layout = |&ty: &CType| match &self.c_type(ty)?.layout {
            layout if layout.size <= MAX_ARGUMENT_SIZE => Ok(layout),
            _ => fail!("no more than {MAX_ARGUMENT_SIZE} bytes can be passed by value"),
        };
        let all: Vec<&Layout> =
            result.iter().chain(params).map(layout).collect::<Result<_, _>>()?;
        let (result, params) = all.split_at(result.iter().len());
        let shared = &self.compiler.0;
        let passings = (shared.target.architecture.c.classify)(
            result.first().copied(),
            params,
            shared.features,
        );
        let mut arguments = all.iter().zip(passings).map(|(layout, passing)| Argument {
            passing,
            size: layout.size,
            align_log2: layout.align_log2,
        });
        let (result, params) =
            (result.first().and_then(|_| arguments.next()), Vec::from_iter(arguments));
        let (hidden, returned) = match &result {
            Some(hidden @ Argument { passing: Passing::Memory(_), .. }) => (Some(hidden), None),
            other => (None, other.as_ref()),
        };
        let lower = |argument: &Argument| match &argument.passing {
            Passing::Scalar(param) | Passing::Memory(param) => vec![*param],
            Passing::Pieces(pieces) => pieces.iter().map(|piece| piece.1).collect(),
            Passing::Reference => vec![AbiParam::new(self.ir.pointer)],
        };
        let mut lowered: Vec<_> = hidden.into_iter().chain(&params).flat_map(lower).collect();
        let param_count = lowered.len();
        lowered.extend(returned.into_iter().flat_map(lower));
        let has_aggregate = all.iter().any(|layout| layout.scalar.is_none());
        let (params, result) = if has_aggregate { (params, result) } else { (Vec::new(), None) };
        Ok(self.add_signature(SignatureData { params, result, lowered, param_count, is_variadic }))
    }

    pub(super) fn plain_param(&self, ty: ir::Type) -> AbiParam {
        AbiParam::new(ty).extended(match ty {
            ir::Type::I1 => Extension::Zero,
            ir::Type::I32 => self.compiler.0.target.architecture.c.word_extension,
            _ => Extension::None,
        })
    }

    fn add_signature(&mut self, data: SignatureData) -> Signature {
        self.signatures.push(data);
        Signature::new(self.owner, self.signatures.len() as u32 - 1)
    }

    #[inline]
    pub(super) fn signature_data(
        &self,
        signature: Signature,
    ) -> Result<(u32, &SignatureData), Error> {
        signature.look_up(self.owner, |index| Some((index, self.signatures.get(index as usize)?)))
    }
}
