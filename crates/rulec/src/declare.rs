//! Checks one declaration after another and adds each to the model.

use bisel_emit::{Class as RegClass, Reg};
use bisel_ir::Type;

use crate::ast::{Declaration, Expr, Function, FunctionKind, Name, Param};
use crate::body::{Body, Mode};
use crate::diagnostic::Result;
use crate::model::{Class, Feature, Item, Model, Signature, Work};
use crate::rust::{self, put};
use crate::types::Ty;
use crate::{forms, legality, natives, rules, timing};

pub fn ir_type(name: &Name) -> Result<Type> {
    let ty = Type::from_name(&name.text).filter(|&ty| ty != Type::VOID);
    ty.ok_or_else(|| name.span.error(format!("`{}` is not a type of the IR", name.text)))
}

impl Model {
    pub fn declare(&mut self, declaration: Declaration) -> Result<()> {
        match declaration {
            Declaration::Class { name, holds, features, registers } => {
                self.class(name, &holds, self.feature_set(&features)?, &registers)
            }
            Declaration::Hold { types, class, features } => {
                self.hold(self.class_named(&class)?, &types, self.feature_set(&features)?)
            }
            Declaration::Pointer(name) => match ir_type(&name)? {
                _ if !self.classes.is_empty() => {
                    name.span.fail("this must come before the classes")
                }
                ty @ (Type::I32 | Type::I64) => {
                    self.declared_pointer = Some(ty);
                    Ok(())
                }
                _ => name.span.fail("a pointer is an `i32` or an `i64`"),
            },
            Declaration::View { name, class, names } => {
                let class = self.class_named(&class)?;
                let count = self.classes[class].registers.len();
                if names.len() != count {
                    return name.span.fail(format!(
                        "this view has {} names for {count} registers",
                        names.len()
                    ));
                }
                let spellings = self.add_spellings(&name, &names);
                self.define(&name, Item::Registers { class, spellings })
            }
            Declaration::Enum { name, members } => {
                for (value, (member, _)) in members.iter().enumerate() {
                    let text = format!("{}.{}", name.text, member.text);
                    self.define(&Name { text, span: member.span }, Item::Constant(value as i64))?;
                }
                let spelt: Vec<Name> =
                    members.into_iter().map(|(member, text)| text.unwrap_or(member)).collect();
                let spellings = self.add_spellings(&name, &spelt);
                self.define(&name, Item::Enum { spellings })
            }
            Declaration::Feature { name, spelling, implies } => {
                self.add_feature(&name, spelling, &implies).map(drop)
            }
            Declaration::Cpu { names, like, features } => {
                let mut features = self.feature_set(&features)?;
                if let Some(like) = like {
                    let other = self.cpus.iter().find(|cpu| cpu.0 == like.text);
                    features |=
                        other.ok_or_else(|| like.span.error("no such processor is declared"))?.1;
                }
                self.cpus.extend(names.into_iter().map(|name| (name, features)));
                Ok(())
            }
            Declaration::Fixup { name, elf, patch } => self.fixup(&name, elf, patch),
            Declaration::Function(function) => self.function(&function),
            Declaration::Inst { name, forms } => {
                forms.iter().try_for_each(|form| forms::declare(self, &name, form))
            }
            Declaration::Legal { operations, features } => {
                legality::declare(self, &operations, &features, None)
            }
            Declaration::Widen { operations, to } => {
                legality::declare(self, &operations, &[], Some(&to))
            }
            Declaration::Fragment { name, input, result, shared, rules } => {
                rules::declare_fragment(self, name, ir_type(&input)?, &result, shared, &rules)
            }
            Declaration::Extend { name, rules } => rules::extend_fragment(self, &name, &rules),
            Declaration::Tier(tier) => {
                self.tier = tier;
                Ok(())
            }
            Declaration::Core(core) => timing::declare_core(self, core),
            Declaration::Timing(row) => timing::declare(self, row),
            Declaration::Rule(rule) => rules::declare(self, &rule),
            Declaration::Native(native) => natives::declare(self, &native),
        }
    }

    /// Gives its bit.
    pub fn add_feature(
        &mut self,
        name: &Name,
        spelling: Option<String>,
        implies: &[Name],
    ) -> Result<u64> {
        let Some(bit) = 1u64.checked_shl(self.features.len() as u32) else {
            return name.span.fail("a target has at most 64 features");
        };
        let implied = bit | self.feature_set(implies)?;
        self.features.push(Feature { name: name.text.clone(), spelling, implied });
        self.define(name, Item::Feature { implied }).map(|()| bit)
    }

    fn class_named(&self, name: &Name) -> Result<usize> {
        match self.item(&name.text) {
            Some(&Item::Registers { class, .. }) => Ok(class),
            _ => name.span.fail(format!("`{}` is not a register class", name.text)),
        }
    }

    fn hold(&mut self, class: usize, types: &[Name], features: u64) -> Result<()> {
        for name in types {
            let ty = ir_type(name)?;
            if self.class_of(ty).is_some() {
                return name.span.fail(format!("a class already holds `{ty}`"));
            }
            let class = &mut self.classes[class];
            class.holds.push((ty, features | class.features));
        }
        Ok(())
    }

    fn add_spellings(&mut self, name: &Name, names: &[Name]) -> usize {
        self.spellings
            .push((name.text.clone(), names.iter().map(|name| name.text.clone()).collect()));
        self.spellings.len() - 1
    }

    fn class(
        &mut self,
        name: Name,
        holds: &[Name],
        features: u64,
        registers: &[Name],
    ) -> Result<()> {
        let class = self.classes.len();
        if class == RegClass::MAX_COUNT || !(1..=RegClass::MAX_REGS).contains(&registers.len()) {
            let (classes, each) = (RegClass::MAX_COUNT, RegClass::MAX_REGS);
            return name
                .span
                .fail(format!("a target has up to {classes} classes of 1 to {each} registers"));
        }
        for (number, register) in registers.iter().enumerate() {
            self.define(
                register,
                Item::Register(Reg((class * RegClass::MAX_REGS + number) as u8)),
            )?;
        }
        let spellings = self.add_spellings(&name, registers);
        self.define(&name, Item::Registers { class, spellings })?;
        self.classes.push(Class {
            name,
            holds: Vec::new(),
            features,
            registers: self.spellings[spellings].1.clone(),
        });
        self.hold(class, holds, 0)
    }

    fn fixup(&mut self, name: &Name, elf: i64, patch: Option<(Param, Expr)>) -> Result<()> {
        let mut lines = Vec::new();
        put!(lines, "pub static {}: FixupKind = FixupKind {{", rust::constant_name(&name.text));
        put!(lines, "elf: {elf},");
        if let Some((distance, bits)) = &patch {
            let ty @ Ty::Int(reach) = self.resolve_type(&distance.ty)? else {
                return distance.ty.span().fail("a distance is a number");
            };
            let mut body = Body::new(self, Mode::Patch);
            let variable = body.bind(&distance.name, ty, 1)?;
            body.run(bits, &Ty::Unit)?;
            put!(lines, "patch: |code, {variable}| {{");
            lines.extend(body.lines);
            put!(
                lines,
                "({}..={}).contains(&{variable})",
                rust::int(reach.low),
                rust::int(reach.high)
            );
            put!(lines, "}},");
        } else {
            put!(lines, "patch: |_, _| false,");
        }
        put!(lines, "}};");
        self.functions.extend(lines);
        self.define(name, Item::Fixup { patches: patch.is_some() })
    }

    fn function(&mut self, function: &Function) -> Result<()> {
        let Function { kind, name, params, result, body } = function;
        if let Some(param) =
            params.iter().find(|param| param.role.is_some() || param.prepare.is_some())
        {
            return param.name.span.fail("only the operand of a form has a role or is prepared");
        }
        let mut signature = Signature {
            kind: *kind,
            params: params
                .iter()
                .map(|param| self.resolve_type(&param.ty))
                .collect::<Result<_>>()?,
            result: result.as_ref().map_or(Ok(Ty::Unit), |result| self.resolve_type(result))?,
            is_extern: body.is_none(),
            work: Work::default(),
        };
        // Defined before its body is checked, so that it may call itself.
        self.define(name, Item::Function(signature.clone()))?;
        let Some(expr) = body else { return Ok(()) };
        let (mode, context) = match kind {
            FunctionKind::Pure => (Mode::Pure, None),
            FunctionKind::Encoding => (Mode::Encoding, Some("code: &mut Code")),
            FunctionKind::Sequence => (Mode::Sequence, Some("emit: &mut impl Emit")),
        };
        let mut body = Body::new(self, mode);
        let mut rust_params: Vec<String> = context.into_iter().map(String::from).collect();
        for (param, ty) in params.iter().zip(&signature.params) {
            body.features |=
                if let Ty::Reg(class) = ty { self.classes[*class].features } else { 0 };
            let variable = body.bind(&param.name, ty.clone(), expr.uses(&param.name.text))?;
            rust_params.push(format!("{variable}: {}", rust::type_name(ty, *kind)));
        }
        body.run(expr, &signature.result)?;
        signature.work = body.work;
        let lines = body.lines;
        let (rust_name, result) =
            (rust::identifier(&name.text), rust::type_name(&signature.result, *kind));
        put!(self.functions, "#[inline]");
        put!(self.functions, "pub fn do_{rust_name}({}) -> {result} {{", rust::list(rust_params));
        self.functions.extend(lines);
        put!(self.functions, "}}");
        self.names.insert(name.text.clone(), (Item::Function(signature), name.span));
        Ok(())
    }
}
