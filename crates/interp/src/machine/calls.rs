//! Entering and leaving functions.
//!
//! A call need not match its callee, as in old C. Whatever one side expects and the other does not give
//! is poison.

use bisel_ir::{AbiParam, Builder, Function, Inst, Op, Role, SymbolKind, Tail, Value};

use super::varargs::Rest;
use super::{Frame, Machine, Values};
use crate::libc::Call;
use crate::memory::{Kind, POISON};
use crate::{Bits, Outcome, undefined, unsupported};

const MAX_DEPTH: usize = 200_000;
/// Each takes some of the host's stack.
const MAX_CALLBACKS: u32 = 100;

enum Callee<'p> {
    Body(&'p Function),
    Library(&'p [u8]),
}

/// The value as one of `to` bits.
fn adapted(bits: Option<&Bits>, from: u32, to: u32) -> Bits {
    match bits {
        Some(bits) if from >= to => bits.field(0, to),
        Some(bits) => Bits::join([(bits.clone(), from), (Bits::poison(to - from), to - from)]),
        None => Bits::poison(to),
    }
}

impl<'p> Machine<'p> {
    fn callee(&mut self, address: u64) -> Outcome<Callee<'p>> {
        let module = &self.program.module;
        if let Some(name) = self.routines.get(&address) {
            return Ok(Callee::Library(name.as_bytes()));
        }
        let Some(Kind::Symbol(symbol)) = self.memory.kind(address) else {
            return undefined(format_args!("a call of {address:#x}, which is no function"));
        };
        match (self.bodies[symbol.index()], &module.symbol(symbol).kind) {
            (Some(body), _) => Ok(Callee::Body(body)),
            (_, SymbolKind::Ifunc { resolver }) => {
                let chosen = self.call_back(self.addresses[resolver.index()], &[])?;
                let body = match chosen
                    .first()
                    .and_then(Bits::known)
                    .and_then(|it| self.memory.kind(it))
                {
                    Some(Kind::Symbol(chosen)) => self.bodies[chosen.index()],
                    _ => None,
                };
                body.map_or_else(
                    || unsupported("an ifunc that chooses no function of the module"),
                    |it| Ok(Callee::Body(it)),
                )
            }
            _ => Ok(Callee::Library(module.name(module.symbol(symbol).name))),
        }
    }

    pub(super) fn call(&mut self, inst: &Inst) -> Outcome<()> {
        let function = self.frame().function;
        let (target, signature) = (function.def(inst.arg(0)), function.call_signature(inst));
        let mut args = self.values_of(function.list_of(inst))?;
        if target.op == Op::Intrinsic {
            let name = &function.imports[target.symbol().as_import().unwrap_or_default()];
            return unsupported(format_args!("the intrinsic `{name}`"));
        } else if target.op == Op::Asm {
            let asm = &function.asms[target.words[0] as usize];
            let results = empty_assembly(&asm.text, &asm.constraints, &args)?;
            self.resume(&results);
            return Ok(());
        }
        let address = self.number(inst.arg(0), "the callee")?;
        let body = match self.callee(address)? {
            Callee::Body(body) => body,
            Callee::Library(name) => {
                let call = Call { name: &String::from_utf8_lossy(name), args: &args, signature };
                if let Some(results) = self.library(&call)? {
                    self.resume(&results);
                }
                return Ok(());
            }
        };
        let mut params = signature.params.to_vec();
        if let (Tail::Required, Some(rest)) = (signature.info.tail, &self.frame().rest) {
            params.extend(&rest.params);
            args.extend(rest.args.iter().cloned());
        }
        let copies = self.copy_arguments(&params, &mut args)?;
        if signature.info.tail == Tail::Required {
            self.leave()?;
        }
        self.enter(body, &params, &args, &copies)
    }

    /// Replaces each `byval` argument with the address of a copy, and gives those.
    fn copy_arguments(&mut self, params: &[AbiParam], args: &mut [Bits]) -> Outcome<Vec<u64>> {
        let mut copies = Vec::new();
        for (param, arg) in params.iter().zip(args).filter(|it| it.0.role == Role::ByVal) {
            let Some(original) = arg.known() else {
                return undefined("the address of an argument is poison");
            };
            let (size, align) = (param.size_or_offset.into(), 1 << param.align_log2.max(3));
            let copy = self.memory.allocate(Kind::Stack, size, align, POISON)?;
            self.memory.copy(copy, original, size)?;
            copies.push(copy);
            *arg = Bits::word(copy);
        }
        Ok(copies)
    }

    fn enter(
        &mut self,
        function: &'p Function,
        params: &[AbiParam],
        args: &[Bits],
        copies: &[u64],
    ) -> Outcome<()> {
        if self.frames.len() == MAX_DEPTH {
            return unsupported(format_args!("calls that nest more than {MAX_DEPTH} deep"));
        }
        let (first_value, first_slot, own) =
            (self.values.len(), self.stack.len(), function.signature());
        for (index, param) in own.params.iter().enumerate() {
            let given = params.get(index).map_or(64, |it| it.ty.bits());
            self.values.push(adapted(args.get(index), given, param.ty.bits()));
        }
        self.values.resize(first_value + function.insts().len(), Bits::ZERO);
        for slot in function.slots() {
            self.stack.push(self.memory.allocate(
                Kind::Stack,
                slot.size,
                1 << slot.align_log2,
                POISON,
            )?);
        }
        self.stack.extend(copies);
        let named = own.params.len().min(params.len());
        let rest =
            own.info.named_params.map(|_| Box::new(Rest::new(&params[named..], &args[named..])));
        self.serials += 1;
        let (block, at, serial) = (Builder::ENTRY, Value(own.params.len() as u32), self.serials);
        self.frames.push(Frame { function, block, at, first_value, first_slot, serial, rest });
        Ok(())
    }

    pub(super) fn leave(&mut self) -> Outcome<()> {
        let Some(frame) = self.frames.pop() else { return Ok(()) };
        self.values.truncate(frame.first_value);
        if let Some(area) = frame.rest.and_then(|rest| rest.area) {
            self.memory.free(area, Kind::Stack)?;
        }
        self.shrink_stack(frame.first_slot)
    }

    pub(super) fn shrink_stack(&mut self, length: usize) -> Outcome<()> {
        self.stack
            .drain(length..)
            .try_for_each(|address| self.memory.free(address, Kind::Stack).map(drop))
    }

    /// Ends the call at hand.
    pub(super) fn resume(&mut self, results: &[Bits]) {
        let Frame { function, at, .. } = *self.frame();
        let expected = function.call_signature(function.def(at)).results;
        for (index, result) in expected.iter().enumerate() {
            self.set(at.plus(1 + index), adapted(results.get(index), u32::MAX, result.ty.bits()));
        }
        self.frame_mut().at = at.plus(1 + expected.len());
    }

    /// Calls a function with words, and runs it to its end.
    pub(crate) fn call_back(&mut self, address: u64, words: &[u64]) -> Outcome<Values> {
        let args: Values = words.iter().map(|&word| Bits::word(word)).collect();
        let params = vec![AbiParam::new(self.program.module.pointer); words.len()];
        let body = match self.callee(address)? {
            _ if self.libc.callbacks == MAX_CALLBACKS => {
                return unsupported("callbacks that nest this deep");
            }
            Callee::Body(body) => body,
            Callee::Library(name) => {
                let signature =
                    bisel_ir::Signature { params: &params, results: &[], info: Default::default() };
                return self.plain_function(&Call {
                    name: &String::from_utf8_lossy(name),
                    args: &args,
                    signature,
                });
            }
        };
        let floor = std::mem::replace(&mut self.floor, self.frames.len());
        self.libc.callbacks += 1;
        let results = self.enter(body, &params, &args, &[]).and_then(|()| self.run());
        self.libc.callbacks -= 1;
        self.floor = floor;
        results
    }

    /// Writes the instruction at hand into a buffer, as two words.
    pub(crate) fn set_jump(&mut self, buffer: u64) -> Outcome<()> {
        let Frame { serial, at, .. } = *self.frame();
        let words = [(self.frames.len() as u64) << 32 | u64::from(at.0), serial];
        self.memory.write(buffer, words.map(u64::to_le_bytes).as_flattened())
    }

    /// Goes back to that instruction.
    pub(crate) fn long_jump(&mut self, buffer: u64) -> Outcome<()> {
        let (word, serial) = (self.memory.number(buffer, 8)?, self.memory.number(buffer + 8, 8)?);
        let (at, depth) = (Value(word as u32), (word >> 32) as usize);
        let frame = self.frames.get(depth.wrapping_sub(1)).filter(|frame| frame.serial == serial);
        let is_marker = |frame: &&Frame| {
            frame
                .function
                .insts()
                .get(at.0 as usize)
                .is_some_and(|it| matches!(it.op, Op::Call | Op::SetJump))
        };
        let Some(block) = frame.filter(is_marker).map(|frame| frame.function.block_of(at)) else {
            return undefined("a long jump to a function that is not running");
        };
        if depth <= self.floor {
            return unsupported("a long jump out of a callback");
        }
        while self.frames.len() > depth {
            self.leave()?;
        }
        let frame = self.frame_mut();
        (frame.block, frame.at) = (block, at);
        Ok(())
    }

    pub(crate) fn resume_with(&mut self, result: u64) {
        self.resume(&[Bits::word(result)]);
    }
}

/// Programs use it to hide values from an optimiser. Each output is the input that is tied to it.
fn empty_assembly(text: &[u8], constraints: &str, args: &[Bits]) -> Outcome<Values> {
    let items = || constraints.split(',').filter(|item| !item.starts_with('~'));
    let is_result = |item: &&str| item.starts_with('=') && !item.contains('*');
    let tied = |(number, _): (usize, &str)| {
        let position =
            items().filter(|item| !is_result(item)).position(|item| item == number.to_string())?;
        args.get(position).cloned()
    };
    let results: Option<Values> =
        items().enumerate().filter(|item| is_result(&item.1)).map(tied).collect();
    let is_empty = text.trim_ascii().is_empty() && !constraints.contains('!');
    results.filter(|_| is_empty).map_or_else(|| unsupported("inline assembly"), Ok)
}
