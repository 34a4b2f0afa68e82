//! Parameters, calls and returns, all of which go through `.param` variables.

use bisel_ir::{AbiParam, Extension, Inst, Op, Role, Tail, Type, Value};
use bisel_target::Address;

use super::Lowering;
use super::memory::Site;
use super::operands::Place;
use crate::abi::{self, Shape, Variable, Variables};
use crate::put;

/// Where a part is in its variable, and how it is aligned there.
fn locate(name: &str, shape: Shape, part: &AbiParam) -> (Site, u32) {
    let offset = abi::offset(part);
    let align = if let Shape::Bytes { align, .. } = shape { align } else { 8 };
    let site = Site { offset: offset.into(), ..Site::param(name.into()) };
    (site, 1 << (align | offset).trailing_zeros())
}

impl Lowering<'_> {
    /// Maps the function's own parameters.
    pub(super) fn receive(&mut self, variables: &Variables) {
        let (function, params) = (self.subject.function, self.subject.function.signature().params);
        for (index, variable) in variables.params.iter().enumerate() {
            let name = format!("$param{index}");
            for part in
                variable.parts.clone().filter(|&it| function.use_count(Value(it as u32)) > 0)
            {
                self.map[part] = match (params[part].role, variable.shape) {
                    (Role::ByVal, _) if self.is_only_read(Value(part as u32), &params[part]) => {
                        self.add_place(Place::Param(index, 0))
                    }
                    (Role::ByVal, Shape::Bytes { align, size }) => {
                        self.own_copy(&name, size, align)
                    }
                    _ => self.take_part(&name, variable.shape, &params[part]),
                };
            }
        }
    }

    /// Whether every use of a `byval` parameter is a load within it, at most one constant step away.
    fn is_only_read(&self, address: Value, param: &AbiParam) -> bool {
        let function = self.subject.function;
        let step = |value: Value| match function.def(value) {
            _ if value == address => Some(0),
            def if def.op == Op::Add && def.arg(0) == address => function.as_const(def.arg(1)),
            _ => None,
        };
        // Each load accounts for one use, and so does each step, but it brings its own.
        let mut unexplained = i64::from(function.use_count(address));
        for value in function.layout().iter().flat_map(|&block| function.block(block).values()) {
            let inst = function.def(value);
            if value != address && step(value).is_some() {
                unexplained += i64::from(function.use_count(value)) - 1;
            } else if inst.op == Op::Load {
                let last = i64::from(param.size_or_offset) - i64::from(inst.ty().bytes());
                let is_within = step(inst.arg(0)).is_some_and(|it| (0..=last).contains(&it));
                unexplained -= i64::from(is_within);
            }
        }
        unexplained == 0
    }

    fn own_copy(&mut self, param: &str, size: u32, align: u32) -> Value {
        let base = format!("$local{}", self.locals.len());
        self.locals.push(Some((size.into(), align.into())));
        let copy = Site { space: ".local", base, offset: 0 };
        self.copy_bytes(&copy, &Site::param(param.into()), size, align);
        self.local_address(&copy.base)
    }

    fn take_part(&mut self, name: &str, shape: Shape, part: &AbiParam) -> Value {
        let (site, align) = locate(name, shape, part);
        match (shape, part.ty) {
            (Shape::Scalar(32), Type::I8 | Type::I16) => {
                self.load(Type::I32, ".param", &site, align)
            }
            _ => self.load(part.ty, ".param", &site, align),
        }
    }

    /// `values` and `parts` are those of all variables.
    pub(super) fn fill(
        &mut self,
        name: &str,
        variable: &Variable,
        values: &[Value],
        parts: &[AbiParam],
    ) {
        for index in variable.parts.clone() {
            let (value, part) = (self.mapped_address(values[index]), &parts[index]);
            if let (Role::ByVal, Shape::Bytes { align, .. }) = (part.role, variable.shape) {
                let from = self.site(Address::value(value));
                self.copy_bytes(&Site::param(name.into()), &from, part.size_or_offset, align);
                continue;
            }
            let (site, align) = locate(name, variable.shape, part);
            if variable.shape == Shape::Scalar(32) {
                let word = self.extend(part.ty, value, part.extension == Extension::Sign);
                self.store(Type::I32, word, ".param", &site, align);
            } else {
                self.store(part.ty, value, ".param", &site, align);
            }
        }
    }

    pub(super) fn call(&mut self, inst: &Inst) -> Result<(), String> {
        let function = self.subject.function;
        let (signature, callee) = (function.call_signature(inst), self.mapped(inst.arg(0)));
        let def = callee.is_constant().then(|| function.def(callee));
        if let Some(def) = def.filter(|def| def.op == Op::Asm) {
            return (self.assembly(&function.asms[def.words[0] as usize], inst))
                .map_err(|cause| format!("in inline assembly: {cause}"));
        } else if signature.info.tail == Tail::Required {
            return Err("`musttail` is not supported in PTX".into());
        }
        let variables = Variables::of(signature, false)?;
        let direct =
            def.filter(|def| def.op == Op::SymbolAddr && def.bits() == 0).map(Inst::symbol);
        let direct = direct.filter(|&symbol| self.subject.space_of(symbol).is_none());
        if direct.is_some_and(|symbol| self.subject.module.gpu.kernels.contains_key(&symbol)) {
            return Err("calling a kernel is not supported in PTX".into());
        }
        let target = match direct {
            Some(symbol) => self.symbol(symbol),
            None => self.name(callee),
        };

        self.text += "\t{\n";
        let names: Vec<_> =
            (0..variables.params.len()).map(|it| format!("$argument{it}")).collect();
        for (name, variable) in names.iter().zip(&variables.params) {
            put!(self.text, "\t{};", variable.shape.declare(name));
            self.fill(name, variable, function.list_of(inst), signature.params);
        }
        let (mut answer, names) = ("", names.join(", "));
        if let Some(variable) = &variables.result {
            put!(self.text, "\t{};", variable.shape.declare("$answer"));
            answer = "($answer), ";
        }
        if let Some(symbol) = direct {
            put!(self.text, "\tcall.uni\t{answer}{target}, ({names});");
            let own = symbol.as_import().is_none().then(|| (symbol, variables.prototype()));
            self.needs.callees.extend(own);
        } else {
            let label = self.new_label();
            put!(self.text, "\t$type{label}: .callprototype {};", variables.prototype().unnamed());
            put!(self.text, "\tcall\t{answer}{target}, ({names}), $type{label};");
        }
        if let Some(variable) = &variables.result {
            for (index, part) in signature.results.iter().enumerate() {
                self.map[self.origin.index() + 1 + index] =
                    self.take_part("$answer", variable.shape, part);
            }
        }
        self.text += "\t}\n";
        Ok(())
    }
}
