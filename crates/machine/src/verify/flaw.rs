//! What the verifier reports, and how it names instructions, values and places.

use std::fmt;

use bisel_emit::Reg;

use super::definitions::operands;
use crate::{Block, Function, Inst, Place, Value};

/// An instruction, or without an index a block and its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub block: Block,
    pub index: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Flaw {
    pub site: Site,
    /// A whole sentence, which names the site and those that are related.
    pub message: String,
    /// What the message says of the site, without naming any.
    pub problem: String,
    /// For a stale read: the value's def, and what overwrote it.
    pub related: Vec<(Site, &'static str)>,
}

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Flaw {}

/// What is wrong, before it is known where.
pub(super) type Check = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err(format!($($message)+)),
        }
    };
}
pub(super) use require;

impl Site {
    pub fn of(block: Block) -> Site {
        Site { block, index: None }
    }

    pub fn at(block: Block, index: usize) -> Site {
        Site { block, index: Some(index as u32) }
    }

    /// The site must be an instruction.
    pub fn inst(self, function: &Function) -> &Inst {
        &function.block(self.block).insts[self.index.expect("it is no block") as usize]
    }

    pub fn flaw(self, function: &Function, problem: impl fmt::Display) -> Flaw {
        let message = format!("{} {problem}", self.describe(function));
        Flaw { site: self, message, problem: problem.to_string(), related: Vec::new() }
    }

    fn describe(self, function: &Function) -> String {
        let block = format!("^bb{}", self.block.0);
        let Some(index) = self.index else { return block };
        let inst = &function.block(self.block).insts[index as usize];
        let name =
            function.form(inst).map_or_else(|| format!("{:?}", inst.op), |it| it.name.into());
        format!("`{name}` (instruction {index} of {block})")
    }
}

impl Flaw {
    /// Adds the def of a value that is read too late, and where it is lost.
    pub(crate) fn with_history(mut self, function: &Function, value: Value, loss: Site) -> Flaw {
        let mut all = function.order.iter().flat_map(|&block| operands(function, block));
        if let Some((def, _)) = all.find(|it| it.1.value == value && !it.1.is_use()) {
            self = self.with(function, def, "it is defined by");
        }
        self.with(function, loss, "it is overwritten by")
    }

    pub fn with(mut self, function: &Function, site: Site, relation: &'static str) -> Flaw {
        self.message += &format!("; {relation} {}", site.describe(function));
        self.related.push((site, relation));
        self
    }
}

/// Runs a check on each instruction of a block, in order.
pub(super) fn check_block(
    function: &Function,
    block: Block,
    mut check: impl FnMut(usize, &Inst) -> Check,
) -> Result<(), Flaw> {
    (function.block(block).insts.iter().enumerate()).try_for_each(|(index, inst)| {
        check(index, inst).map_err(|problem| Site::at(block, index).flaw(function, problem))
    })
}

pub(super) fn value_name(value: Value) -> String {
    format!("%{}", value.0)
}

pub(super) fn place_name(function: &Function, place: Place) -> String {
    match place {
        Place::None => "no place".into(),
        Place::Reg(reg) => reg_name(function, reg),
        Place::Slot(slot) => format!("slot {}", slot.0),
    }
}

pub(super) fn reg_name(function: &Function, reg: Reg) -> String {
    let name = function.platform.dialect.register_name(reg);
    name.map_or_else(|| format!("register {}", reg.0), Into::into)
}
