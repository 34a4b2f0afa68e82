//! The order, roles and constraints that an instruction's operands usually have, and which form an
//! operation is. The writer asks the same questions as the reader, and notes where the answers are wrong.

use bisel_asm::FormIndex;
use bisel_emit::{Class, Form, Operand, OperandKind, OperandRole, Platform, Reg};
use bisel_machine::{Base, Constraint, Immediate, Label, Memory, Op, Role, Stage};
use bisel_mlir::Attribute;
use rustc_hash::FxHashMap;

use super::Home;
use super::immediates::Item;
use crate::field::{Field, Names, Read, Scope, Written, variants};

variants!(Role { "use" Use, "def" Def, "early" Early, "tied" Tied });

/// `"reg"`, `"any"`, or the name of a register.
impl Field for Constraint {
    fn write(&self, names: &Names) -> Written {
        match self {
            Constraint::Reg => Attribute::string("reg"),
            Constraint::Any => Attribute::string("any"),
            Constraint::Fixed(reg) => reg.write(names),
        }
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<Constraint> {
        match attribute.as_str() {
            Some("reg") => Ok(Constraint::Reg),
            Some("any") => Ok(Constraint::Any),
            _ => Reg::read(attribute, scope).map(Constraint::Fixed),
        }
    }
}

/// For an operation that is no form.
pub fn usual_roles(op: Op, uses: usize, defs: usize) -> Vec<Role> {
    if op == Op::Move {
        return [Role::Use, Role::Tied].repeat(uses.max(defs));
    }
    let def = |index: usize| match op {
        Op::Extend(..) | Op::Alloca(_) | Op::Table(_) => Role::Tied,
        Op::CopyArgument(_) if index == 0 => Role::Tied,
        Op::CopyArgument(_) | Op::VaArg(_) | Op::CheckGuard => Role::Early,
        _ => Role::Def,
    };
    let mut roles: Vec<_> =
        std::iter::repeat_n(Role::Use, uses).chain((0..defs).map(def)).collect();
    if let Op::Copy(_) = op {
        roles.reverse();
    }
    roles
}

/// The same. What is handed over is fixed where it is.
pub fn usual_constraint(op: Op, stage: Stage, home: Home) -> Constraint {
    let hands_over =
        op.call().is_some() || matches!(op, Op::Receive | Op::Return | Op::TlsAddress(_));
    match (op, home) {
        (Op::Copy(_) | Op::Jump, _) => Constraint::Any,
        (Op::Constant(_) | Op::Address, _) if stage >= Stage::Allocated => Constraint::Any,
        (Op::Undefined, Home::Slot(_)) => Constraint::Any,
        (_, Home::Reg(reg)) if hands_over && stage >= Stage::CallsLowered => Constraint::Fixed(reg),
        _ => Constraint::Reg,
    }
}

/// What an operation shows of its form.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    /// In the order of the text.
    pub uses: &'a [Home],
    pub defs: &'a [Home],
    pub items: &'a [Item],
    pub has_successors: bool,
    /// Whether the first `out` keeps part of what its register held, which is then a use too.
    pub keeps: bool,
    /// For the uses and for the defs: the bits of each that its type declares to be wide, else 0.
    pub widths: [&'a [u32]; 2],
}

/// An operation, as one form.
#[derive(Default)]
pub struct Fit {
    pub roles: Vec<Role>,
    pub constraints: Vec<Constraint>,
    pub immediates: Vec<Immediate>,
    /// How far the declared widths are from the form's.
    pub misfit: u32,
}

/// A target's forms, by name.
pub struct Forms {
    pub(super) platform: &'static Platform,
    by_name: FxHashMap<&'static str, Vec<&'static Form>>,
    pub(super) by_mnemonic: FormIndex,
}

impl Forms {
    pub fn new(platform: &'static Platform) -> Forms {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        platform.forms.iter().for_each(|form| by_name.entry(form.name).or_default().push(form));
        Forms { platform, by_name, by_mnemonic: FormIndex::new() }
    }

    pub(super) fn named(&self, name: &str) -> &[&'static Form] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// Where a dialect puts an address first: how many uses reach to its end, and how many are its own.
    pub(super) fn moved_uses(&self, form: &Form, immediates: &[Immediate]) -> (usize, usize) {
        let count = |memory: &Memory| {
            usize::from(memory.base == Base::Reg) + usize::from(memory.shift.is_some())
        };
        let own = immediates
            .iter()
            .find_map(|it| if let Immediate::Memory(it) = it { Some(count(it)) } else { None });
        let Some(own) = own.filter(|_| self.platform.dialect.has_plain_offsets) else {
            return (0, 0);
        };
        let earlier =
            form.operands.iter().take_while(|spec| !matches!(spec.kind, OperandKind::Mem));
        let is_register = |kind| matches!(kind, OperandKind::Reg(..) | OperandKind::Fixed(_));
        let reads = earlier.filter(|it| {
            is_register(it.kind) && matches!(it.role, OperandRole::In | OperandRole::InOut)
        });
        (reads.count() + own, own)
    }

    /// How a form's immediates are written. A branch's own label is its first successor.
    pub(super) fn items(&self, form: &Form, immediates: &[Immediate]) -> Vec<Item> {
        let is_register =
            |kind: &OperandKind| matches!(kind, OperandKind::Reg(..) | OperandKind::Fixed(_));
        let mut kinds =
            form.operands.iter().map(|spec| spec.kind).filter(|kind| !is_register(kind));
        let item = |&immediate: &Immediate| match (kinds.next(), immediate) {
            (_, Immediate::Label(Label::Taken)) => None,
            (Some(OperandKind::Named(names)), Immediate::Int(number)) => {
                let name = names
                    .get(number as usize)
                    .filter(|name| !names[..number as usize].contains(name));
                Some(name.map_or(Item::Known(immediate), |name| Item::Name(name.to_string())))
            }
            (_, Immediate::Memory(Memory { base: Base::Reg, shift: None, offset }))
                if self.platform.dialect.has_plain_offsets =>
            {
                Some(Item::Known(Immediate::Int(offset.into())))
            }
            _ => Some(Item::Known(immediate)),
        };
        immediates.iter().filter_map(item).collect()
    }

    fn immediate(&self, kind: OperandKind, item: &Item) -> Option<Immediate> {
        let known = match (kind, item) {
            (OperandKind::Named(names), Item::Name(name)) => {
                return names.iter().position(|it| it == name).map(|at| Immediate::Int(at as i64));
            }
            (_, Item::Name(_)) => return None,
            (_, &Item::Known(known)) => known,
        };
        match (kind, known) {
            (OperandKind::Int(low, high), Immediate::Int(number)) => {
                (low..=high).contains(&number).then_some(known)
            }
            (OperandKind::Mem, Immediate::Int(offset))
                if self.platform.dialect.has_plain_offsets =>
            {
                Some(Immediate::Memory(Memory::new(Base::Reg, offset.try_into().ok()?)))
            }
            (OperandKind::Named(_), Immediate::Int(_))
            | (OperandKind::Mem, Immediate::Memory(_))
            | (OperandKind::Label, Immediate::Label(_))
            | (OperandKind::Symbol, Immediate::Symbol(_)) => Some(known),
            _ => None,
        }
    }

    /// `implied` has, by explicit operand, those that a mnemonic gives.
    pub(super) fn fit(
        &self,
        form: &Form,
        implied: &[Option<Operand>],
        shown: Shown,
    ) -> Option<Fit> {
        let (mut fit, mut items) = (Fit::default(), shown.items.iter());
        let (mut implied, mut keeps) = (implied.iter(), shown.keeps);
        // The classes that are wanted; a gather's index may have any.
        let (mut uses, mut defs) = (Vec::new(), Vec::new());
        let mut add = |fit: &mut Fit, role, constraint, class: Option<Class>| {
            fit.roles.push(role);
            fit.constraints.push(constraint);
            if role == Role::Use { uses.push(class) } else { defs.push(class) }
        };
        for spec in form.operands {
            let is_explicit = !matches!(spec.kind, OperandKind::Fixed(_));
            if let Some(&Some(Operand::Int(number))) = is_explicit.then(|| implied.next()).flatten()
            {
                fit.immediates.push(Immediate::Int(number));
                continue;
            }
            let (class, constraint) = match spec.kind {
                OperandKind::Reg(class, _) => (class, Constraint::Reg),
                OperandKind::Fixed(reg) => (reg.class(), Constraint::Fixed(reg)),
                OperandKind::Label if shown.has_successors => {
                    fit.immediates.push(Immediate::Label(Label::Taken));
                    continue;
                }
                kind => {
                    fit.immediates.push(self.immediate(kind, items.next()?)?);
                    if let Some(&Immediate::Memory(Memory { base, shift, .. })) =
                        fit.immediates.last()
                    {
                        let parts =
                            [(base == Base::Reg).then_some(Some(Class::INT)), shift.map(|_| None)];
                        parts
                            .into_iter()
                            .flatten()
                            .for_each(|it| add(&mut fit, Role::Use, Constraint::Reg, it));
                    }
                    continue;
                }
            };
            let roles: &[Role] = match spec.role {
                OperandRole::In => &[Role::Use],
                OperandRole::Out if std::mem::take(&mut keeps) => &[Role::Use, Role::Tied],
                OperandRole::Out => &[Role::Def],
                OperandRole::Early => &[Role::Early],
                OperandRole::InOut => &[Role::Use, Role::Tied],
            };
            let wide = match spec.kind {
                OperandKind::Reg(_, names) => self.platform.dialect.wide_named(names),
                _ => None,
            };
            for &role in roles {
                let is_def = role != Role::Use;
                let index = fit.roles.iter().filter(|&&it| (it != Role::Use) == is_def).count();
                let declared = shown.widths[usize::from(is_def)].get(index).copied().unwrap_or(0);
                let differs = declared != wide.map_or(0, |it| it.holds.bits());
                fit.misfit += u32::from(differs) * if is_def { 8 } else { 1 };
                add(&mut fit, role, constraint, Some(class));
            }
        }
        // The value in a spill slot that has become the memory operand.
        if let Some(Home::Slot(_)) = shown.uses.last() {
            add(&mut fit, Role::Use, Constraint::Any, None);
        }
        let (end, own) = self.moved_uses(form, &fit.immediates);
        uses[..end].rotate_right(own);
        let agree = |wanted: &[Option<Class>], homes: &[Home]| {
            let mut pairs = wanted.iter().zip(homes);
            wanted.len() == homes.len()
                && pairs.all(|(class, home)| class.is_none() || *class == home.class())
        };
        (items.next().is_none() && !keeps && agree(&uses, shown.uses) && agree(&defs, shown.defs))
            .then_some(fit)
    }
}
