//! Signatures, and both ends of a call.

use bisel_ir::{
    AbiParam, CallConv, CallInfo, Extension, MemFlags, Op, Role, Signature, Symbol, Type, Value,
};

use super::{Body, MAX_BYTES};
use crate::Random;

/// As large as any target's `va_list`.
const LIST_SIZE: u64 = 32;

pub struct Interface {
    pub symbol: Symbol,
    /// The position of the memory's address.
    pub memory: usize,
    /// With those that every caller passes for the `...`.
    params: Vec<AbiParam>,
    results: Vec<AbiParam>,
    info: CallInfo,
}

fn address(pointer: Type) -> AbiParam {
    AbiParam { is_pointer: true, ..AbiParam::new(pointer) }
}

fn param(ty: Type, random: &mut Random) -> AbiParam {
    let extension = random.pick(&[Extension::None, Extension::Zero, Extension::Sign]);
    AbiParam::new(ty).extended(if ty.is_int() && ty.bits() <= 32 {
        extension
    } else {
        Extension::None
    })
}

impl Interface {
    pub fn entry(symbol: Symbol, pointer: Type) -> Interface {
        Interface {
            symbol,
            memory: 0,
            params: vec![address(pointer)],
            results: Vec::new(),
            info: CallInfo::default(),
        }
    }

    pub fn random(
        symbol: Symbol,
        pointer: Type,
        types: &[Type],
        may_vary: bool,
        random: &mut Random,
    ) -> Interface {
        let (mut params, limit) = (Vec::new(), random.pick(&[4, 12, 24]));
        for _ in 0..random.below(limit) {
            let (size_or_offset, align_log2) =
                (1 + random.below(MAX_BYTES), 3 + random.below(2) as u8);
            params.push(match random.one_in(12) {
                true => {
                    AbiParam { role: Role::ByVal, size_or_offset, align_log2, ..address(pointer) }
                }
                false => param(random.pick(types), random),
            });
        }
        let memory = random.below(params.len() as u32 + 1) as usize;
        params.insert(memory, address(pointer));
        let (mut info, mut end) = (CallInfo::default(), 0u32);
        if random.one_in(6) && may_vary {
            info.named_params = Some(params.len() as u32);
            params.extend(
                (0..random.below(14))
                    .map(|_| AbiParam::new(random.pick(&[Type::I32, Type::I64, Type::F64]))),
            );
        } else if random.one_in(3) {
            info.conv = CallConv::Fast;
        }
        let count = random.pick(&[0, 1, 1, 1, 2, 2, 3, 5]);
        let result = |_| match random.pick(types) {
            ty if count == 1 => param(ty, random),
            ty => {
                let size = ty.bytes().next_power_of_two();
                end = end.next_multiple_of(size) + size;
                AbiParam { in_aggregate: true, size_or_offset: end - size, ..AbiParam::new(ty) }
            }
        };
        Interface { symbol, memory, params, results: (0..count).map(result).collect(), info }
    }

    fn call(&self) -> Signature<'_> {
        Signature { params: &self.params, results: &self.results, info: self.info }
    }

    pub fn definition(&self) -> Signature<'_> {
        let named = self.info.named_params.map_or(self.params.len(), |count| count as usize);
        Signature { params: &self.params[..named], ..self.call() }
    }
}

impl Body<'_> {
    /// Every argument is recorded, so that none can go astray unnoticed.
    pub fn receive(&mut self) {
        let interface = &self.plan.interfaces[self.number];
        let (named, list) =
            (interface.definition().params.len(), self.out.stack_slot(LIST_SIZE, 3));
        if interface.info.named_params.is_some() {
            self.out.unary(Op::VaStart, self.plan.pointer, list);
        }
        for (index, param) in
            interface.params.iter().enumerate().filter(|it| it.0 != interface.memory)
        {
            let mut value = if index < named {
                Value(index as u32)
            } else {
                self.out.unary(Op::VaArg, param.ty, list)
            };
            if param.role == Role::ByVal {
                // The copy is this function's own to spoil.
                let (ty, copy) = (Type::int(8 * param.size_or_offset), value);
                value = self.out.load(ty, copy, MemFlags(0));
                let mark = self.out.int(Type::I8, 77);
                self.out.store(Type::I8, mark, copy, MemFlags(0));
            }
            self.pool.push(value);
            self.record(value);
        }
    }

    pub fn call(&mut self) {
        let later = &self.plan.interfaces[self.number + 1..];
        if later.is_empty() || self.calls_left == 0 {
            return;
        }
        self.calls_left -= 1;
        let callee = &later[self.random.below(later.len() as u32) as usize];
        let argument = |(index, param): (usize, &AbiParam)| match param.role {
            _ if index == callee.memory => self.memory,
            Role::ByVal => self.address(16, false),
            _ => self.operand(param.ty),
        };
        let args: Vec<_> = callee.params.iter().enumerate().map(argument).collect();
        let mut address = self.out.symbol_addr(callee.symbol, 0);
        if self.random.one_in(5) {
            address = self.out.unary(Op::Freeze, self.plan.pointer, address);
        }
        let first = self.out.call(address, &args, callee.call());
        for result in (0..callee.results.len()).map(|index| first.plus(index)) {
            self.pool.push(result);
            self.record(result);
        }
    }

    pub fn ret(&mut self) {
        let results = &self.plan.interfaces[self.number].results;
        let values: Vec<_> = results.iter().map(|result| self.operand(result.ty)).collect();
        self.out.ret(&values);
    }
}
