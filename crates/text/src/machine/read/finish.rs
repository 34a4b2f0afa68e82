//! Once all operations are read: makes SSA of the effect form, settles what an author has left open,
//! and verifies the function.

use bisel_machine::authored::{drop_unreachable, rebuild_ssa, settle, split_edges, tidy};
use bisel_machine::{
    Bound, Flaw, Flow, Site, Stage, Value, check_structure, estimate_frequencies, verify,
};
use bisel_target::Backend;

use super::Reader;
use crate::Error;
use crate::machine::by_hand::check_signature;
use crate::machine::check::check;
use crate::machine::places::Places;

impl Reader<'_, '_> {
    pub(super) fn finish(mut self, backend: &Backend) -> Result<Places, Error> {
        self.function.order.append(&mut self.detours);
        self.places.names = self.values.names().collect();
        self.complete(backend).map_err(|flaw| self.places.explain(self.function, flaw))?;
        if self.is_by_hand {
            check_signature(self.source, self.function)?;
            let mut flow = Flow::default();
            flow.compute(self.function);
            estimate_frequencies(self.function, &flow);
        }
        if self.function.stage < Stage::Allocated && (self.is_by_hand || self.variables.is_some()) {
            tidy(self.function);
        }
        Ok(self.places)
    }

    fn complete(&mut self, backend: &Backend) -> Result<(), Flaw> {
        if let Some(variables) = self.variables.clone() {
            self.rebuild(&variables)?;
        }
        let function = &mut *self.function;
        if function.is_kept {
            check_structure(function)?;
        }
        if self.is_by_hand {
            drop_unreachable(function);
            settle(function)?;
        }
        verify(function)?;
        if function.is_kept {
            self.flags.check(function)?;
        }
        check(function, self.source.module, backend)
            .map_err(|(site, problem)| site.flaw(function, problem))
    }

    fn rebuild(&mut self, variables: &[Value]) -> Result<(), Flaw> {
        let function = &mut *self.function;
        if function.order.iter().any(|&block| function.block(block).insts.is_empty()) {
            return check_structure(function);
        } else if function.stage < Stage::Allocated {
            drop_unreachable(function);
        }
        split_edges(function);
        let first_param = function.values.len();
        let declared = rebuild_ssa(function, variables).map_err(|block| {
            Site::of(block).flaw(function, "has several ways in, so an indirect jump cannot be one")
        })?;
        for (param, variable) in (first_param as u32..).map(Value).zip(declared) {
            let name = self.places.names.get(&variable).cloned();
            self.places.names.extend(name.map(|name| (param, name)));
        }
        // The values that variables were bound to are gone.
        function
            .bound
            .iter_mut()
            .filter(|it| matches!(it, Bound::Value(_)))
            .for_each(|it| *it = Bound::Lost);
        for &block in &function.order {
            for (index, inst) in function.block(block).insts.iter().enumerate() {
                let mut uses = function
                    .operands(inst)
                    .iter()
                    .filter(|it| it.is_use() && inst.op != bisel_machine::Op::Jump);
                if let Some(unwritten) =
                    uses.find(|it| self.is_unwritten.get(it.value.index()) == Some(&true))
                {
                    let problem =
                        format!("reads %{} before anything has written it", unwritten.value.0);
                    return Err(Site::at(block, index).flaw(function, problem));
                }
            }
        }
        Ok(())
    }
}
