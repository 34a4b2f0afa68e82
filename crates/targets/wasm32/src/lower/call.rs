//! Calls. A variadic one stores its unnamed arguments at the start of the frame.

use bisel_emit::{Operand, SymbolRef};
use bisel_ir::{Inst, Op, Signature, Tail, Value};
use smallvec::SmallVec;

use super::Lowering;
use crate::abi::{self, FunctionType, ValType};
use crate::body::Exit;
use crate::description::feature;
use crate::forms::{self, Effect};

impl Lowering<'_> {
    /// Gives whether it has become a tail call, and so has ended the node.
    pub(super) fn call(&mut self, inst: &Inst) -> Result<bool, String> {
        let (function, first_result) = (self.subject.function, self.origin.plus(1));
        let (signature, args) = (function.call_signature(inst), function.list_of(inst));
        let callee = function.def(inst.arg(0));
        if callee.op == Op::Asm {
            // The legalizer lets only blank assembly through.
            self.emit(forms::RESTRAIN, &[], &[]);
            return Ok(false);
        }
        let (named, mut operands) = (abi::named(signature), SmallVec::<[Value; 8]>::new());
        let is_tail = self.is_tail_call(signature)?;
        let buffer = signature.info.named_params.map(|_| self.unnamed(signature, args));
        for (param, &arg) in named.iter().zip(args) {
            operands.push(self.handed_over(param, arg));
        }
        operands.extend(buffer);
        let ty = FunctionType::of(signature);
        let (result, index) =
            (ty.result.filter(|_| !is_tail), Operand::Int(self.types.intern(ty).into()));
        let result = if callee.op == Op::SymbolAddr && callee.bits() == 0 {
            let form = if is_tail { forms::RETURN_CALL } else { forms::CALL };
            let callee = Operand::Symbol(callee.symbol().into());
            self.append(form, Effect::Writes, &operands, &[callee, index], result)
        } else {
            let form = if is_tail { forms::RETURN_CALL_INDIRECT } else { forms::CALL_INDIRECT };
            operands.push(self.operand(inst.arg(0)));
            self.append(form, Effect::Writes, &operands, &[index], result)
        };
        if is_tail {
            self.end_node(Exit::TailCall, Value::NONE, []);
        } else if result != Value::NONE {
            self.buffers.map[first_result.index()] = self.received(&signature.results[0], result);
        }
        self.body.frame.moves_pointer |= !is_tail;
        Ok(is_tail)
    }

    /// Gives the address of the unnamed arguments.
    fn unnamed(&mut self, signature: Signature, args: &[Value]) -> Value {
        let first = abi::named(signature).len();
        if first == args.len() {
            let forwards = signature.info.tail == Tail::Required;
            return self.own_unnamed().filter(|_| forwards).unwrap_or_else(|| self.number(0));
        }
        let unnamed = signature.params.iter().zip(args).skip(first);
        for ((param, &arg), [offset, _]) in unnamed.zip(abi::unnamed_places(signature)) {
            let value = self.handed_over(param, arg);
            self.store_in_frame(value, offset);
        }
        self.frame_pointer()
    }

    /// The address of this function's unnamed arguments, if it is variadic.
    pub(super) fn own_unnamed(&self) -> Option<Value> {
        self.subject.function.signature().info.named_params.map(Value)
    }

    #[inline]
    fn is_tail_call(&self, signature: Signature) -> Result<bool, String> {
        let is_wanted = signature.info.tail == Tail::Allowed && self.optimizes;
        if !is_wanted && signature.info.tail != Tail::Required {
            return Ok(false);
        }
        let (function, own) = (self.subject.function, self.subject.function.signature());
        let next = function.def(self.origin.plus(1 + signature.results.len()));
        let results = (1..=signature.results.len()).map(|index| self.origin.plus(index));
        let kinds = |it: Signature| it.results.first().map(|it| (ValType::of(it.ty), it.extension));
        let obstacle = match () {
            _ if !self.subject.features.has(feature::TAIL_CALL) => {
                "it needs the feature `tail-call`"
            }
            _ if next.op != Op::Return
                || !function.list_of(next).iter().copied().eq(results)
                || kinds(own) != kinds(signature) =>
            {
                "its result is not returned as it is"
            }
            _ if abi::named(signature).len() < signature.params.len() => "it has unnamed arguments",
            _ if self.guard.is_some() && is_wanted => "the guard must be checked",
            _ => return Ok(true),
        };
        if is_wanted {
            Ok(false)
        } else {
            Err(format!("this `musttail` call cannot be compiled: {obstacle}"))
        }
    }

    /// Calls a routine that has no parameters and no result.
    pub(super) fn call_runtime(&mut self, name: &'static str) {
        let callee = Operand::Symbol(SymbolRef::from(self.code.import(name)));
        let ty = Operand::Int(self.types.intern(FunctionType::default()).into());
        self.append(forms::CALL, Effect::Writes, &[], &[callee, ty], None);
        self.body.frame.moves_pointer = true;
    }
}
