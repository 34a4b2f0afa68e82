//! Everything that has been declared so far, checked, and the look-ups on it.

use std::collections::HashMap;

use bisel_emit::{OperandRole, Reg};
use bisel_ir::{FloatPredicate, IntPredicate, Op, Ordering, Type};

use crate::ast::{Core, FunctionKind, Name, Tier, Timing, TypeName};
use crate::diagnostic::{Result, Span};
use crate::natives::Native;
use crate::rules::Rule;
use crate::rust::Lines;
use crate::types::{Interval, Ty};

#[derive(Default)]
pub struct Model {
    /// One namespace for all but instructions, whose mnemonics would collide with much.
    pub names: HashMap<String, (Item, Span)>,
    pub classes: Vec<Class>,
    /// What a `pointer` line has said.
    pub declared_pointer: Option<Type>,
    /// The name lists of classes, views and enums.
    pub spellings: Vec<(String, Vec<String>)>,
    pub features: Vec<Feature>,
    pub cpus: Vec<(String, u64)>,
    pub cores: Vec<Core>,
    pub timings: Vec<Timing>,
    pub insts: HashMap<String, Vec<usize>>,
    pub forms: Vec<Form>,
    pub fragments: Vec<Fragment>,
    pub rules: Vec<Rule>,
    /// That of the rules which are declared next.
    pub tier: Tier,
    /// Counting those of fragments.
    pub rule_count: usize,
    pub actions: Vec<Action>,
    pub natives: Vec<Native>,
    /// The names of the Rust items that forms and natives share, each under its text.
    pub shared: HashMap<String, String>,
    /// The Rust for every body that has been translated.
    pub functions: Lines,
    /// The Rust for the forms' encoders.
    pub encoders: Lines,
}

#[derive(Clone)]
pub enum Item {
    /// A class or a view of one, with its index in `spellings`.
    Registers {
        class: usize,
        spellings: usize,
    },
    Register(Reg),
    Enum {
        spellings: usize,
    },
    Constant(i64),
    /// With all that it implies.
    Feature {
        implied: u64,
    },
    Fixup {
        patches: bool,
    },
    Function(Signature),
    Fragment(usize),
}

#[derive(Clone)]
pub struct Signature {
    pub kind: FunctionKind,
    pub params: Vec<Ty>,
    pub result: Ty,
    pub is_extern: bool,
    pub work: Work,
}

/// What running a body amounts to.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub cost: i64,
    pub effects: u8,
    /// Whether an operand is tied to a particular register.
    pub fixes_registers: bool,
    /// Whether a condition decides which instructions there are.
    pub branches: bool,
}

impl Work {
    pub fn then(self, next: Work) -> Work {
        Work { cost: self.cost + next.cost, ..self.or(next) }
    }

    pub fn or(self, other: Work) -> Work {
        Work {
            cost: self.cost.max(other.cost),
            effects: self.effects | other.effects,
            fixes_registers: self.fixes_registers || other.fixes_registers,
            branches: self.branches || other.branches,
        }
    }
}

pub struct Class {
    pub name: Name,
    /// Each type with the features that it needs.
    pub holds: Vec<(Type, u64)>,
    /// Without these, the class and its types are not there.
    pub features: u64,
    pub registers: Vec<String>,
}

pub struct Feature {
    pub name: String,
    pub spelling: Option<String>,
    pub implied: u64,
}

pub struct Operand {
    pub name: String,
    pub role: OperandRole,
    pub ty: Ty,
    pub fixed: Option<Reg>,
    /// An index into [`Model::spellings`].
    pub spellings: Option<usize>,
}

pub struct Form {
    pub span: Span,
    pub rust_name: String,
    pub operands: Vec<Operand>,
    pub features: u64,
    pub clobbers: u64,
    pub work: Work,
    pub commutes: bool,
    /// Whether it has no Rust functions of its own, but is emitted through its entry.
    pub tabled: bool,
    /// An index into [`Model::timings`].
    pub timing: Option<usize>,
    /// Its entry in the table of forms.
    pub entry: Lines,
}

impl Form {
    pub fn inputs(&self) -> impl Iterator<Item = &Operand> {
        self.operands
            .iter()
            .filter(|operand| matches!(operand.role, OperandRole::In | OperandRole::InOut))
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Operand> {
        self.operands.iter().filter(|operand| operand.role != OperandRole::In)
    }
}

pub struct Fragment {
    pub name: Name,
    pub input: Type,
    pub result: Ty,
    pub shared: bool,
    pub tier: Tier,
    pub rules: Vec<Rule>,
}

/// An operation at its types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operation {
    pub op: Op,
    pub ty: Type,
    /// `void` unless this is a conversion.
    pub source: Type,
}

impl std::fmt::Display for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.op.name())?;
        [self.ty, self.source]
            .iter()
            .filter(|&&ty| ty != Type::VOID)
            .try_for_each(|ty| write!(f, ".{ty}"))
    }
}

pub struct Action {
    pub span: Span,
    pub operation: Operation,
    pub features: u64,
    /// `None`: it is legal.
    pub widened: Option<Operation>,
}

impl Model {
    pub fn define(&mut self, name: &Name, item: Item) -> Result<()> {
        if let Some((_, first)) = self.names.get(&name.text) {
            return Err(name
                .span
                .error(format!("`{}` is defined twice", name.text))
                .see(*first, "first here"));
        }
        self.names.insert(name.text.clone(), (item, name.span));
        Ok(())
    }

    pub fn item(&self, name: &str) -> Option<&Item> {
        self.names.get(name).map(|(item, _)| item)
    }

    /// A member of a declared enum, or of the IR's: `icmp.eq`, `fcmp.ult`, `order.seqcst`.
    pub fn constant(&self, name: &str) -> Option<i64> {
        fn index(all: &[impl std::fmt::Debug], member: &str) -> Option<i64> {
            all.iter()
                .position(|each| format!("{each:?}").to_lowercase() == member)
                .map(|index| index as i64)
        }
        match (self.item(name), name.split_once('.')?) {
            (Some(Item::Constant(value)), _) => Some(*value),
            (_, ("icmp", member)) => index(&IntPredicate::ALL, member),
            (_, ("fcmp", member)) => index(&FloatPredicate::ALL, member),
            (_, ("order", member)) => index(&Ordering::ALL, member),
            _ => None,
        }
    }

    /// The bits of these features and of all that they imply.
    pub fn feature_set(&self, names: &[Name]) -> Result<u64> {
        names.iter().try_fold(0, |set, name| match self.item(&name.text) {
            Some(Item::Feature { implied, .. }) => Ok(set | implied),
            _ => name.span.fail(format!("`{}` is not a feature", name.text)),
        })
    }

    pub fn resolve_type(&self, name: &TypeName) -> Result<Ty> {
        let name = match name {
            TypeName::Range(low, high, span) if low > high => {
                return span.fail("this range is empty");
            }
            TypeName::Range(low, high, _) => {
                return Ok(Ty::Int(Interval { low: *low, high: *high }));
            }
            TypeName::Named(name) => name,
        };
        let bits = name.text[1..].parse().ok().filter(|bits| (1..=64).contains(bits));
        Ok(match (name.text.as_str(), self.item(&name.text), bits) {
            (_, Some(Item::Registers { class, .. }), _) => Ty::Reg(*class),
            (_, Some(Item::Enum { spellings }), _) => {
                Ty::Int(Interval::below(self.spellings[*spellings].1.len()))
            }
            ("int", ..) => Ty::Int(Interval::ANY),
            ("bool", ..) => Ty::Bool(None),
            ("mem", ..) => Ty::Mem,
            ("label", ..) => Ty::Label,
            ("symbol", ..) => Ty::Symbol,
            (text, _, Some(bits)) if text.starts_with('u') => Ty::Int(Interval::unsigned(bits)),
            (text, _, Some(bits)) if text.starts_with('s') => Ty::Int(Interval::signed(bits)),
            (text, ..) => return name.span.fail(format!("`{text}` is not a type")),
        })
    }

    /// The IR's type for addresses.
    pub fn pointer(&self) -> Type {
        self.declared_pointer.unwrap_or(Type::I64)
    }

    /// The first class holds addresses.
    pub fn address_type(&self, span: Span) -> Result<Ty> {
        if self.classes.is_empty() {
            span.fail("an address needs a class of registers; declare one first")
        } else {
            Ok(Ty::Reg(0))
        }
    }

    pub fn class_of(&self, ty: Type) -> Option<usize> {
        self.classes.iter().position(|class| class.holds.iter().any(|held| held.0 == ty))
    }

    /// The features that must be there for the operation's types to be in registers.
    pub fn implied_by(&self, operation: Operation) -> u64 {
        let held = self.classes.iter().flat_map(|class| &class.holds);
        held.filter(|held| [operation.ty, operation.source].contains(&held.0))
            .fold(0, |set, held| set | held.1)
    }

    /// The kinds of some inputs, which choose among an instruction's forms.
    pub fn kinds<'t>(&self, types: impl Iterator<Item = &'t Ty>) -> String {
        crate::rust::list(types.map(|ty| self.describe(ty).replace("bool", "int")))
    }

    /// The forms of an instruction that take these kinds. Each needs more features than the one
    /// before, and replaces it where they are there.
    pub fn forms_taking(&self, inst: &str, kinds: &str) -> Vec<usize> {
        let takes = |form: &Form| self.kinds(form.inputs().map(|operand| &operand.ty)) == kinds;
        let forms = self.insts.get(inst).into_iter().flatten().copied();
        forms.filter(|&index| takes(&self.forms[index])).collect()
    }

    /// What a value of an IR type is in a body.
    pub fn value_type(&self, ty: Type, span: Span) -> Result<Ty> {
        match self.class_of(ty) {
            Some(class) => Ok(Ty::Reg(class)),
            None if ty == Type::VOID => Ok(Ty::Unit),
            None => span.fail(format!("no register class holds `{ty}`")),
        }
    }

    pub fn describe(&self, ty: &Ty) -> String {
        match ty {
            Ty::Unit => "nothing".into(),
            Ty::Bool(_) => "bool".into(),
            Ty::Int(_) => "int".into(),
            Ty::Reg(class) => self.classes[*class].name.text.clone(),
            Ty::Mem => "mem".into(),
            Ty::Label => "label".into(),
            Ty::Symbol => "symbol".into(),
            Ty::Tuple(parts) => {
                format!("({})", crate::rust::list(parts.iter().map(|part| self.describe(part))))
            }
        }
    }
}
