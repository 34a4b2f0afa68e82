//! Finds a function's rules, and how much of its frame the calls need.

use bisel_emit::Features;
use bisel_ir::{Function, Linkage, Module, Op, Symbol, SymbolKind};
use bisel_target::{Context, tape};

use crate::{Machine, abi};

/// The function at hand, and what rules may ask about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub function: &'a Function,
    pub module: &'a Module,
    pub features: Features,
}

impl Subject<'_> {
    /// Whether a relocation can add a number to the symbol's address.
    #[inline]
    pub fn takes_addend(&self, symbol: Symbol) -> bool {
        self.module.symbols.get(symbol.index()).is_some_and(|data| match data.kind {
            SymbolKind::Declared { function } => !function && data.linkage != Linkage::Weak,
            ref kind => matches!(kind, SymbolKind::Data(_)),
        })
    }
}

impl Context for Subject<'_> {
    #[inline]
    fn function(&self) -> &Function {
        self.function
    }

    #[inline]
    fn features(&self) -> Features {
        self.features
    }

    #[inline]
    fn is_direct(&self, symbol: Symbol) -> bool {
        self.takes_addend(symbol)
    }
}

#[derive(Default)]
pub struct Selection {
    pub rules: tape::Selection,
    /// The most bytes that a call's unnamed arguments take.
    pub outgoing: u64,
}

impl Selection {
    pub fn run(&mut self, subject: Subject) {
        self.outgoing = 0;
        self.rules.run::<Machine>(subject, |inst| {
            if inst.op == Op::Call {
                let last = abi::unnamed_places(subject.function.call_signature(inst)).last();
                self.outgoing = self.outgoing.max(last.map_or(0, |it| it[1]));
            }
        });
    }
}
