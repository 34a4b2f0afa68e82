//! Calls, returns and a function's own arguments, as the target's convention places them.

use bisel_emit::{Class, Mem, Reg, RegSet};
use bisel_ir::{AbiParam, Extension, Inst, Op, Role, Tail, Type, Value};
use bisel_target::{
    Callee, Emit, Frame, Location, MAX_UNROLLED_COPY, Refusal, Target, copy_to_stack,
};

use super::Lowering;
use crate::state::Scope;

impl<T: Target> Lowering<'_, T> {
    pub(super) fn receive_arguments(&mut self) -> Result<(), Refusal> {
        let signature = self.function.signature();
        let mut own = std::mem::take(&mut self.out.own);
        own.clear();
        T::assign(signature, self.out.code.features, &mut own);
        Frame::check_arguments(&own)?;
        if signature.info.named_params.is_some() {
            self.varargs = T::save_varargs(&mut self.out.code, &mut self.out.frame, &own);
            self.keep_forwarded_registers(&own);
        }
        self.out.frame.place_slots(self.function);
        self.store_guard();
        if T::STRUCT_RETURN.is_some() && signature.results.is_empty() {
            let found = signature.params.iter().position(|param| param.role == Role::StructReturn);
            self.struct_return_slot = found.map(|index| self.keep_in_frame(own.params[index]));
        }
        self.receive(Value(0), signature.params, &own.params);
        self.out.own = own;
        Ok(())
    }

    /// The offset of a copy of an incoming address.
    fn keep_in_frame(&mut self, location: Location) -> i32 {
        match location {
            Location::Stack(offset) => self.out.frame.incoming::<T>(offset.into()),
            Location::Reg(reg) => {
                let slot = self.out.frame.allocate(8, 3);
                T::store(&mut self.out.code, Mem::at(T::FRAME_POINTER, slot), reg, Type::I64);
                slot
            }
        }
    }

    /// Defines the values from `first` on, which have just been handed over.
    #[inline]
    fn receive(&mut self, first: Value, params: &[AbiParam], locations: &[Location]) {
        let all = || {
            params
                .iter()
                .zip(locations)
                .enumerate()
                .map(|(index, (param, &at))| (first.plus(index), param, at))
        };
        let is_at_home = |param: &AbiParam, at| matches!(at, Location::Reg(reg) if reg.class() == T::class_of(param.ty));
        let mut are_all_at_home = true;
        for (value, param, at) in all() {
            match at {
                Location::Reg(reg) if is_at_home(param, at) => self.settle(value, reg),
                _ => are_all_at_home = false,
            }
        }
        if are_all_at_home {
            return;
        }
        // Floats that came in integer registers leave those before anything else needs one.
        for (value, param, at) in all().filter(|&(_, param, at)| !is_at_home(param, at)) {
            if let Location::Reg(from) = at {
                let reg = self.register_for(value);
                T::copy(&mut self.out.code, reg, from, param.ty);
                self.settle(value, reg);
            }
        }
        for (value, param, at) in all() {
            let Location::Stack(offset) = at else { continue };
            let offset = self.out.frame.incoming::<T>(offset.into());
            if param.role == Role::ByVal {
                self.define_as_sum(value, T::FRAME_POINTER, offset);
            } else if self.values[value.index()].scope == Scope::Pinned {
                self.receive_from_frame(value, offset);
            } else {
                self.values[value.index()].slot = offset;
            }
        }
    }

    pub(super) fn call(&mut self, call: Value, inst: &Inst) -> Result<(), Refusal> {
        let (function, linking) = (self.function, self.linking);
        let (signature, args) = (function.call_signature(inst), function.list_of(inst));
        let mut assignment = std::mem::take(&mut self.out.callee);
        assignment.clear();
        T::assign(signature, self.out.code.features, &mut assignment);
        let all = || {
            args.iter()
                .zip(signature.params)
                .zip(&assignment.params)
                .map(|((&arg, param), &at)| (arg, param, at))
        };
        let is_tail = signature.info.tail == Tail::Required;
        if is_tail && assignment.has_stand_ins {
            return Err(Refusal::new(
                "`musttail` with this many `fastcc` arguments is not supported",
            ));
        } else if is_tail {
            self.check_guard();
        }
        if assignment.stack_size > 0 {
            self.out.frame.reserve_outgoing(&assignment)?;
            self.wanted = RegSet::EMPTY;
            for (arg, param, at) in all() {
                if let Location::Stack(offset) = at {
                    self.pass_on_stack(arg, param, offset as i32);
                }
            }
        }
        // The sources stay where they are until the moves are done, even those that die here.
        for (arg, param, at) in all() {
            if let Location::Reg(reg) = at {
                self.pass_in(reg, arg, param.ty);
            }
        }
        let target = inst.arg(0);
        let callee = match function.def(target) {
            def if def.op == Op::SymbolAddr && def.bits() == 0 && !is_tail => match def.symbol() {
                symbol if linking.avoids_plt(symbol, signature.info.conv) => Callee::Got(symbol),
                symbol => Callee::Symbol(symbol.into()),
            },
            _ => {
                self.pass_in(T::CALLEE, target, function.pointer);
                Callee::Reg(T::CALLEE)
            }
        };
        self.preserve_across_call();
        self.emit_moves();
        self.release_if_dead(target);
        args.iter().for_each(|&arg| self.release_if_dead(arg));
        self.extend_in_place(args, signature.params, &assignment.params);
        if is_tail {
            self.tail_call(&assignment)?;
        } else {
            self.begin_call(call.plus(1 + signature.results.len()));
            T::call(&mut self.out.code, callee, signature, &assignment);
        }
        self.receive(call.plus(1), signature.results, &assignment.results);
        self.out.callee = assignment;
        Ok(())
    }

    /// Plans the move and counts off the use, but frees nothing yet.
    #[inline]
    fn pass_in(&mut self, reg: Reg, value: Value, ty: Type) {
        let source = self.source(value);
        self.out.moves.to_reg(reg, source, ty);
        if let Some(state) = self.values.get_mut(value.0 as usize) {
            state.uses -= 1;
        }
    }

    #[inline]
    fn preserve_across_call(&mut self) {
        for reg in (self.occupied & !T::CALLEE_SAVED).iter() {
            let state = &self.values[self.owners[reg.index()].index()];
            if state.uses > 0 {
                self.vacate(
                    reg,
                    if state.scope == Scope::Local {
                        T::CALLEE_SAVED & self.touched
                    } else {
                        RegSet::EMPTY
                    },
                );
            }
        }
    }

    #[inline]
    fn extension(param: &AbiParam) -> Extension {
        match param.extension {
            Extension::None if param.ty == Type::I1 => T::BOOL_EXTENSION,
            asked => asked,
        }
    }

    #[inline]
    fn extend_in_place(&mut self, values: &[Value], params: &[AbiParam], locations: &[Location]) {
        for ((&value, param), &at) in values.iter().zip(params).zip(locations) {
            if let (Extension::Zero | Extension::Sign, Location::Reg(reg)) =
                (Self::extension(param), at)
            {
                // Zero is extended either way, and never takes more than one instruction.
                if self.function.def(value).op == Op::Undef {
                    bisel_target::load_number::<T>(&mut self.out.code, reg, 0);
                } else {
                    T::extend(&mut self.out.code, reg, param.ty, Self::extension(param));
                }
            }
        }
    }

    fn pass_on_stack(&mut self, arg: Value, param: &AbiParam, offset: i32) {
        let to = Mem::at(T::STACK_POINTER, offset);
        if param.role == Role::ByVal {
            self.copy_to_stack(arg, offset, param.size_or_offset);
        } else if Self::extension(param) == Extension::None {
            let reg = self.read(arg, T::class_of(param.ty));
            T::store(self.place(), to, reg, param.ty);
        } else {
            let reg = self.claim(arg, Class::INT);
            T::extend(self.place(), reg, param.ty, Self::extension(param));
            T::store(self.place(), to, reg, Type::I64);
        }
    }

    fn copy_to_stack(&mut self, address: Value, offset: i32, size: u32) {
        let from = self.claim(address, Class::INT);
        self.locked |= from.set();
        let spare = (size > MAX_UNROLLED_COPY).then(|| {
            [(); 2].map(|()| {
                let reg = self.free_register(Class::INT, self.locked, RegSet::EMPTY);
                self.locked |= reg.set();
                reg
            })
        });
        copy_to_stack::<T>(&mut self.out.code, offset, from, size, spare);
        self.unlock();
    }

    pub(super) fn ret(&mut self, inst: &Inst) {
        self.check_guard();
        let (signature, own) = (self.function.signature(), std::mem::take(&mut self.out.own));
        let values = self.function.list_of(inst);
        for ((&value, result), &at) in values.iter().zip(signature.results).zip(&own.results) {
            if let Location::Reg(reg) = at {
                self.pass_in(reg, value, result.ty);
            }
        }
        self.emit_moves();
        values.iter().for_each(|&value| self.release_if_dead(value));
        self.extend_in_place(values, signature.results, &own.results);
        if let Some((reg, slot)) = T::STRUCT_RETURN.zip(self.struct_return_slot) {
            T::load(&mut self.out.code, reg, Mem::at(T::FRAME_POINTER, slot), Type::I64);
        }
        T::before_return(&mut self.out.code, signature, &own);
        self.out.own = own;
        self.returns = true;
        self.jump(self.epilogue, self.next);
    }

    pub(super) fn tls_address(&mut self, value: Value, inst: &Inst) {
        self.preserve_across_call();
        T::tls_address(&mut self.out.code, inst.symbol(), self.linking.tls_model(inst.symbol()));
        self.settle(value, T::TLS_RESULT);
    }
}
