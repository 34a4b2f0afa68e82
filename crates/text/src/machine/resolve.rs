//! Finds the form that an operation names: as the description does, or else by its mnemonic.

use bisel_emit::{Effects, Form, OperandKind, OperandRole, Piece};
use bisel_machine::Immediate;

use super::encodable::is_encodable;
use super::immediates::Item;
use super::shape::{Fit, Forms, Shown};
use crate::field::{Read, require};

/// An error lists at most so many forms.
const MAX_LISTED: usize = 8;

impl Forms {
    /// `index` picks one of the forms of the name.
    pub(super) fn resolve(
        &self,
        name: &str,
        index: Option<u32>,
        shown: Shown,
    ) -> Read<(&'static Form, Fit)> {
        let mut named = self.named(name);
        if let Some(index) = index {
            named = named.get(index as usize..=index as usize).unwrap_or(&[]);
        }
        if let Some(found) =
            named.iter().find_map(|&form| Some((form, self.fit(form, &[], shown)?)))
        {
            return Ok(found);
        }
        let entries =
            if index.is_none() { self.by_mnemonic.get(self.platform.forms, name) } else { &[] };
        let fitting =
            entries.iter().filter_map(|it| Some((it, self.fit(it.form, &it.operands, shown)?)));
        let mut fitting: Vec<_> =
            fitting.filter(|(it, fit)| is_encodable(it.form, &fit.immediates, &[])).collect();
        fitting.sort_by_key(|(it, fit)| (fit.misfit, it.form.is_for_assembly()));
        let mut fitting = fitting.into_iter();
        let Some((first, fit)) = fitting.next() else {
            let known = named.iter().map(|&form| (form, &[][..]));
            return Err(self.mismatch(
                name,
                known.chain(entries.iter().map(|it| (it.form, &it.operands[..]))).collect(),
            ));
        };
        let rivals =
            fitting.filter(|it| it.1.misfit == fit.misfit && it.0.pattern() != first.pattern());
        let rivals: Vec<_> =
            rivals.take(MAX_LISTED).map(|it| format!("`{}`", it.0.form.name)).collect();
        require!(
            rivals.is_empty(),
            "`{name}` could be `{}` or {}; write one of those",
            first.form.name,
            rivals.join(" or ")
        );
        Ok((first.form, fit))
    }

    fn mismatch(&self, name: &str, known: Vec<(&Form, &[Option<bisel_emit::Operand>])>) -> String {
        let dialect = self.platform.dialect.name;
        if known.is_empty() {
            return format!("the target has no instruction `{dialect}.{name:.40}`");
        } else if known.iter().all(|it| it.0.effects.has(Effects::HIDDEN)) {
            return format!("`{dialect}.{name}` does more than its operands show");
        }
        let mut shapes: Vec<_> = known.iter().map(|it| self.shape(it.0, it.1)).collect();
        shapes.sort();
        shapes.dedup();
        shapes.truncate(MAX_LISTED);
        format!(
            "no form of `{dialect}.{name}` has these operands, results and immediates; it takes {}",
            shapes.join(" or ")
        )
    }

    /// Such as `(reg, 0..31) -> (reg)`.
    fn shape(&self, form: &Form, implied: &[Option<bisel_emit::Operand>]) -> String {
        let (dialect, mut implied) = (&self.platform.dialect, implied.iter());
        let [mut uses, mut immediates, mut defs]: [Vec<String>; 3] = Default::default();
        for spec in form.operands {
            if !matches!(spec.kind, OperandKind::Fixed(_))
                && implied.next().is_some_and(Option::is_some)
            {
                continue;
            }
            let register = match spec.kind {
                OperandKind::Reg(class, _) => dialect.classes[class.index()].0,
                OperandKind::Fixed(reg) => dialect.register_name(reg).unwrap_or_default(),
                other => {
                    immediates.push(match other {
                        OperandKind::Int(i64::MIN, _) => "number".into(),
                        OperandKind::Int(low, high) => format!("{low}..{high}"),
                        OperandKind::Named(names) => format!("\"{}\"", names.join("|")),
                        OperandKind::Mem => "memory".into(),
                        OperandKind::Label => "successors".into(),
                        _ => "symbol".into(),
                    });
                    continue;
                }
            };
            uses.extend(
                matches!(spec.role, OperandRole::In | OperandRole::InOut).then(|| register.into()),
            );
            defs.extend((spec.role != OperandRole::In).then(|| register.into()));
        }
        uses.append(&mut immediates);
        format!("({}) -> ({})", uses.join(", "), defs.join(", "))
    }

    /// The mnemonic and the other immediates, if those lead back to this form.
    pub(super) fn as_mnemonic(
        &self,
        form: &Form,
        immediates: &[Immediate],
        shown: Shown,
    ) -> Option<(String, Vec<Item>)> {
        let is_immediate = |kind| !matches!(kind, OperandKind::Reg(..));
        let (mut name, mut items) =
            (String::new(), shown.items.iter().cloned().map(Some).collect::<Vec<_>>());
        for piece in form.syntax {
            let index = match *piece {
                Piece::Text(text) => {
                    name.push_str(text.split('\t').next()?);
                    if text.contains('\t') { break } else { continue }
                }
                Piece::Operand(index) => usize::from(index),
            };
            let at =
                form.explicit_operands().take(index).filter(|it| is_immediate(it.kind)).count();
            match items.get_mut(at)?.take()? {
                Item::Name(part) => name.push_str(&part),
                Item::Known(Immediate::Int(number)) => name.push_str(&number.to_string()),
                Item::Known(_) => return None,
            }
        }
        let items: Vec<_> = items.into_iter().flatten().collect();
        let (found, fit) = self.resolve(&name, None, Shown { items: &items, ..shown }).ok()?;
        (found.index == form.index && fit.immediates == immediates).then_some((name, items))
    }
}
