//! Branches, calls and barriers.

use super::Decoder;
use crate::Result;
use crate::parse::{Meaning, Operand};
use crate::program::{Barrier, Call, Control, Op, Place, Vote};
use crate::types::Type;

impl<'a> Decoder<'a, '_, '_> {
    fn label_name(&mut self) -> Result<&'a str> {
        match self.operand()? {
            Operand::Name(name, 0) => Ok(name),
            _ => Err("expected a label".into()),
        }
    }

    pub(super) fn jump(&mut self) -> Result<()> {
        let uniform = matches!(self.name, "bra" | "brx" | "ret") && self.has("uni");
        let control = match self.name {
            "bra" => {
                let name = self.label_name()?;
                Control::Branch { label: self.out.label(name, self.line), uniform }
            }
            "brx" => {
                self.one_of(&["idx"])?;
                let (index, name) = (self.source(Type::B32)?, self.label_name()?);
                let labels = self.out.tables.get(name).cloned();
                let missing = || format!("`{name}` is not an earlier `.branchtargets`");
                Control::Switch { index, labels: labels.ok_or_else(missing)? }
            }
            "ret" => Control::Return,
            "exit" => Control::Exit,
            _ => Control::Trap,
        };
        self.ops.push(Op::Control(control));
        Ok(())
    }

    pub(super) fn call(&mut self) -> Result<()> {
        self.has("uni");
        let (results, callee, arguments) =
            (self.places()?, self.source(Type::B64)?, self.places()?);
        // An indirect call names its prototype.
        if !self.operands.is_empty() {
            self.label_name()?;
        }
        self.ops.push(Op::Control(Control::Call(Call { callee, arguments, results })));
        Ok(())
    }

    /// There may be no list at all.
    fn places(&mut self) -> Result<Vec<Place>> {
        let Some(Operand::List(operands)) = self.operands.front().cloned() else {
            return Ok(Vec::new());
        };
        self.operands.pop_front();
        let place = |operand| match operand {
            Operand::Name(name, 0) => match self.out.meaning(name)? {
                Meaning::Register(slot, ty) => Ok(Place::Register { slot, bytes: ty.bytes() }),
                Meaning::Frame(offset, bytes) => Ok(Place::Memory { offset, bytes }),
                Meaning::Preset(..) => {
                    Err(format!("`{name}` is neither a register nor a `.param`"))
                }
            },
            _ => Err("a call's operands are supported only as registers or `.param`".into()),
        };
        operands.into_iter().map(place).collect()
    }

    pub(super) fn barrier(&mut self) -> Result<()> {
        if self.name == "bar" && self.has("warp") {
            self.one_of(&["sync"])?;
            let members = self.source(Type::B32)?;
            self.ops.push(Op::Control(Control::WarpBarrier { members }));
            return Ok(());
        }
        self.has("cta");
        let aligned = self.name == "bar" || self.has("aligned");
        let kind = self.one_of(&["sync", "arrive", "red"])?;
        let mut vote = None;
        if kind == "red" {
            let (mode, ty) = match self.one_of(&["popc", "and", "or"])? {
                "popc" => (Vote::Count, "u32"),
                "and" => (Vote::All, "pred"),
                _ => (Vote::Any, "pred"),
            };
            self.one_of(&[ty])?;
            let to = self.result()?;
            let predicate = self.operands.pop_back().ok_or("an operand is missing")?;
            vote = Some((mode, to, self.read(predicate, Type::PREDICATE)?));
        }
        let (id, waits) = (self.source(Type::B32)?, kind != "arrive");
        let threads =
            if waits && self.operands.is_empty() { None } else { Some(self.source(Type::B32)?) };
        self.ops.push(Op::Control(Control::Barrier(Barrier { id, threads, aligned, waits, vote })));
        Ok(())
    }
}
