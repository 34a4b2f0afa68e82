//! Calls of inline assembly: moves the inputs to their registers, expands the template, assembles
//! it on the spot, and takes over the outputs.
//!
//! Each label of an `asm goto` is a stub that sets the last result and joins the path that falls
//! through. So the allocator sees straight code, and even the shortest branches reach.

use bisel_asm::inline::{Template, is_plain_name, listing};
use bisel_emit::{Class, Label, Mem, Mention, Reg, RegSet, Shown, Source, to_text};
use bisel_ir::{AsmInput, AsmOperand, Function, Inst, Linkage, Op, Symbol, Type, Value};
use bisel_target::{Refusal, Target, load_number};

use super::Lowering;
use crate::analysis::asm::{Home, Picked, Wishes, destroyed, named, pick, plan_of};

/// Keeps `${:uid}` clear of the numbers that people give their labels.
const FIRST_UNIQUE: u64 = 1000;
/// The room in which the frame pointer is kept, which leaves the stack aligned.
const SAVE_AREA: i64 = 16;

/// What the operands of one call stand for.
struct Site<'a> {
    args: &'a [Value],
    picked: Picked,
    exits: Vec<Label>,
    unique: u64,
}

/// Nothing else can run without a frame.
pub fn check_naked(function: &Function) -> Result<(), Refusal> {
    let is_allowed = |inst: &Inst| match inst.op {
        Op::Call => function.def(inst.arg(0)).op == Op::Asm && function.list_of(inst).is_empty(),
        op => matches!(op, Op::Param | Op::Result | Op::Unreachable),
    };
    if function.insts().iter().all(is_allowed) {
        return Ok(());
    }
    Err(Refusal::new("a `naked` function may only hold inline assembly with constant operands"))
}

impl<T: Target> Lowering<'_, T> {
    #[inline(never)]
    pub(super) fn asm(&mut self, call: Value, inst: &Inst) -> Result<(), Refusal> {
        self.try_asm(call, inst)
            .map_err(|cause| Refusal::new(format!("in inline assembly: {cause}")))
    }

    fn try_asm(&mut self, call: Value, inst: &Inst) -> Result<(), String> {
        let function = self.function;
        let index = function.def(inst.arg(0)).words[0];
        let (asm, plan, args) =
            (&function.asms[index as usize], plan_of(function, inst), function.list_of(inst));
        let picked = self.pick_registers(inst)?;
        self.move_inputs(inst, &picked);
        if asm.text.is_empty() && plan.outputs.is_empty() && plan.before.is_empty() && !plan.unwinds
        {
            return Ok(());
        }
        self.begin_call(call.plus(1 + plan.outputs.len()));

        let is_named = |reg: Reg| named(plan).contains(reg);
        let saves_frame = is_named(T::FRAME_POINTER) && !self.is_naked();
        let has_proxy = |home: &&Home| home.seen != home.reg;
        let is_stack = |home: &Home| home.seen == T::STACK_POINTER;
        if saves_frame && picked.inputs.iter().chain(&picked.outputs).any(is_stack) {
            return Err("naming both the stack and the frame pointer is not supported".into());
        } else if plan.exits > 0 && !picked.outputs.iter().filter(has_proxy).all(is_stack) {
            return Err("an output in a reserved register is not supported with labels".into());
        }
        let (code, top) = (&mut self.out.code, Mem::at(T::STACK_POINTER, 0));
        if saves_frame {
            T::add_offset(code, T::STACK_POINTER, T::STACK_POINTER, -SAVE_AREA);
            T::store(code, top, T::FRAME_POINTER, Type::I64);
        }
        let exits = (0..plan.exits).map(|_| code.new_label()).collect();
        // Cantor's pairing, above the numbers that a listing gives to private symbols.
        let sum = u64::from(function.symbol.0) + u64::from(index);
        let first = FIRST_UNIQUE + self.linking.module.symbols.len() as u64;
        let site =
            Site { args, picked, exits, unique: first + sum * (sum + 1) / 2 + u64::from(index) };
        // A register variable that was never set is a way to read the stack or thread pointer.
        let inputs = site.picked.inputs.iter().zip(args);
        for (home, &arg) in inputs.filter(|&(_, &arg)| function.def(arg).op != Op::Undef) {
            self.copy_exactly(home.seen, home.reg, function.type_of(arg));
        }

        plan.before
            .iter()
            .try_for_each(|(text, operand)| self.run(text, false, &[*operand], &site))?;
        self.run(&to_text(&asm.text), asm.intel_syntax, &plan.operands, &site)?;
        self.join_exits(&site);
        plan.after
            .iter()
            .try_for_each(|(text, operand)| self.run(text, false, &[*operand], &site))?;

        let results = || site.picked.outputs.iter().zip((1..).map(|index| call.plus(index)));
        for (home, result) in results() {
            self.copy_exactly(home.reg, home.seen, function.type_of(result));
        }
        if saves_frame {
            T::load(&mut self.out.code, T::FRAME_POINTER, top, Type::I64);
            T::add_offset(&mut self.out.code, T::STACK_POINTER, T::STACK_POINTER, SAVE_AREA);
        }
        results().for_each(|(home, result)| self.settle(result, home.reg));
        Ok(())
    }

    pub(super) fn is_naked(&self) -> bool {
        self.linking.module.function_info(self.function.symbol).naked
    }

    fn pick_registers(&self, call: &Inst) -> Result<Picked, &'static str> {
        let (function, plan) = (self.function, plan_of(self.function, call));
        let plain = || Wishes::plain::<T>(self.usable, function, plan);
        let in_frame = plain().is_folded;
        let is_folded = |address: Value| {
            let def = function.def(address);
            in_frame(address) || (def.op == Op::SymbolAddr && self.linking.is_direct(def.symbol()))
        };
        let current = |value: Value| match self.source(value) {
            bisel_target::Source::Reg(reg) => reg.set(),
            _ => RegSet::EMPTY,
        };
        let best = Wishes {
            usable: self.usable,
            preferred: [!self.occupied & self.paid_for(), self.paid_for()],
            current: &current,
            is_folded: Box::new(is_folded),
        };
        let args = function.list_of(call);
        pick::<T>(plan, args, &best).or_else(|_| pick::<T>(plan, args, &plain()))
    }

    /// Also moves what is still needed out of the registers that are about to change.
    fn move_inputs(&mut self, call: &Inst, picked: &Picked) {
        let (plan, args) = (plan_of(self.function, call), self.function.list_of(call));
        let mut changed = destroyed::<T>(plan);
        picked.outputs.iter().for_each(|home| changed |= home.reg.set());
        for ((home, &arg), input) in picked.inputs.iter().zip(args).zip(&plan.inputs) {
            let source = self.source(arg);
            if *input != AsmInput::Anywhere && home.reg != Reg::NONE {
                self.out.moves.to_reg(home.reg, source, self.function.type_of(arg));
                if source != bisel_target::Source::Reg(home.reg) {
                    changed |= home.reg.set();
                }
            }
            if let Some(state) = self.values.get_mut(arg.0 as usize) {
                state.uses -= 1;
            }
        }
        let havens = self.paid_for() & !changed & !picked.all();
        for reg in (changed & self.occupied).iter() {
            if self.values[self.owners[reg.index()].index()].uses > 0 {
                self.vacate(reg, havens);
            }
        }
        self.emit_moves();
        args.iter().for_each(|&arg| self.release_if_dead(arg));
        self.touched |= picked.all() | RegSet(plan.clobbers);
    }

    /// Unlike a plain copy, this also takes the stack pointer.
    fn copy_exactly(&mut self, to: Reg, from: Reg, ty: Type) {
        if to != from && to.class() == Class::INT {
            T::add_offset(&mut self.out.code, to, from, 0);
        } else if to != from {
            T::copy(&mut self.out.code, to, from, ty);
        }
    }

    fn join_exits(&mut self, site: &Site) {
        let Some(exit) = site.picked.outputs.last().filter(|_| !site.exits.is_empty()) else {
            return;
        };
        let code = &mut self.out.code;
        let done = code.new_label();
        load_number::<T>(code, exit.reg, 0);
        for (number, &stub) in (1..).zip(&site.exits) {
            T::jump(code, done);
            code.bind(stub);
            load_number::<T>(code, exit.reg, number);
        }
        code.bind(done);
    }

    fn run(
        &mut self,
        text: &str,
        is_intel: bool,
        operands: &[AsmOperand],
        site: &Site,
    ) -> Result<(), String> {
        let syntax = self.linking.platform.syntax;
        let is_alternative = is_intel && syntax.alternative.is_some();
        let template = Template { text, syntax, is_alternative, unique: site.unique };
        let text = &template.expand(&mut |number, modifier| {
            let operand =
                operands.get(number).ok_or_else(|| format!("there is no operand {number}"))?;
            self.show(*operand, modifier, is_alternative, site)?.ok_or_else(|| match modifier {
                Some(modifier) => format!("operand {number} cannot have the modifier `{modifier}`"),
                None => format!("operand {number} cannot be named in the text"),
            })
        })?;
        let is_naked = self.is_naked();
        let code = &mut self.out.code;
        let (features, origin) = (code.features, Some(code.offset()));
        let unit = (syntax.assemble)(&Source { text, features, is_alternative, origin, is_naked })?;
        let platform = self.linking.platform;
        code.inline(unit, || listing(text, platform, is_alternative, features));
        Ok(())
    }

    fn show(
        &self,
        operand: AsmOperand,
        modifier: Option<char>,
        is_alternative: bool,
        site: &Site,
    ) -> Result<Option<String>, String> {
        let name;
        let shown = match operand {
            AsmOperand::Input(index, ty) => Shown::Reg(site.picked.inputs[index as usize].seen, ty),
            AsmOperand::Output(index, ty) => {
                Shown::Reg(site.picked.outputs[index as usize].seen, ty)
            }
            AsmOperand::Register(number, ty) => Shown::Reg(Reg(number), ty),
            AsmOperand::Stack(depth) => Shown::Stack(depth),
            AsmOperand::Number(number) => Shown::Number(number),
            AsmOperand::Memory(index) => {
                let def = self.function.def(site.args[index as usize]);
                match site.picked.inputs[index as usize].seen {
                    Reg::NONE if def.op == Op::SlotAddr => {
                        Shown::At(T::FRAME_POINTER, self.out.frame.slot_address(def))
                    }
                    Reg::NONE => {
                        name = self.spell(def.symbol(), def.bits(), is_alternative)?;
                        Shown::AtName(&name)
                    }
                    reg => Shown::At(reg, 0),
                }
            }
            AsmOperand::Symbol(symbol, offset) => {
                name = self.spell(symbol, offset, is_alternative)?;
                Shown::Name(&name)
            }
            AsmOperand::Block(block) => {
                name = Mention::from(Label(block.0)).to_string();
                Shown::Name(&name)
            }
            AsmOperand::Exit(index) => {
                name = Mention::from(site.exits[index as usize]).to_string();
                return Ok(matches!(modifier, None | Some('l' | 'c' | 'P')).then_some(name));
            }
            AsmOperand::Nothing => return Ok(None),
        };
        Ok(match (shown, modifier) {
            (Shown::Number(number), Some('c')) => Some(number.to_string()),
            (Shown::Number(number), Some('n')) => Some(number.wrapping_neg().to_string()),
            (Shown::Name(name), Some('c' | 'l')) => Some(name.into()),
            _ => (self.linking.platform.syntax.show)(shown, modifier, is_alternative),
        })
    }

    /// A name that could be taken for syntax is only mentioned.
    fn spell(&self, symbol: Symbol, offset: i64, is_alternative: bool) -> Result<String, String> {
        let (module, syntax) = (self.linking.module, self.linking.platform.syntax);
        let (name, is_private) = match symbol.as_import() {
            Some(index) => (self.function.imports[index].to_string(), false),
            None => {
                let data = module.symbol(symbol);
                (to_text(module.name(data.name)), data.linkage == Linkage::Private)
            }
        };
        let is_reserved = (syntax.is_reserved)(&name.to_ascii_lowercase()) && !is_private;
        if is_reserved && is_alternative && self.out.code.is_listing() {
            return Err(format!(
                "the name `{name}` cannot be written in this syntax; write an object instead"
            ));
        }
        let is_plain =
            symbol.as_import().is_some() || (is_plain_name(&name) && !is_reserved && !is_private);
        let name = if is_plain { name } else { Mention::from(symbol).to_string() };
        Ok(if offset == 0 { name } else { format!("{name}{offset:+}") })
    }
}
