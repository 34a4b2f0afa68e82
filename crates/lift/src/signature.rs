//! The registers in which a function gets and gives values.
//!
//! Assembly does not say which those are. So it is taken to return all that it could, even an argument
//! that it never touches, and to pass all that it has.

use bisel_emit::{Class, Reg, RegSet};
use bisel_ir::{AbiParam, CallInfo, Role, Signature, Type};
use bisel_target::{Assignment, Location};

use crate::Program;
use crate::graph::Exit;

/// Registers in the convention's order, each with its type.
pub type List = Vec<(Reg, AbiParam)>;

pub struct Convention {
    pub params: List,
    pub results: List,
    /// Those that a callee must give back as they were: the return address too.
    pub preserved: RegSet,
}

pub fn types(list: &[(Reg, AbiParam)]) -> Vec<AbiParam> {
    list.iter().map(|it| it.1).collect()
}

pub fn registers(list: &[(Reg, AbiParam)]) -> RegSet {
    list.iter().fold(RegSet::EMPTY, |set, it| set | it.0.set())
}

/// The shortest list that gives the wanted registers their places: of each class, all up to the last.
pub fn through_last(list: &[(Reg, AbiParam)], is_wanted: impl Fn(Reg) -> bool) -> List {
    let is_needed = |&(index, (reg, param)): &(usize, &(Reg, AbiParam))| {
        let is_alike =
            |other: &&(Reg, AbiParam)| other.0.class() == reg.class() && other.1.role == param.role;
        list[index..].iter().filter(is_alike).any(|it| is_wanted(it.0))
    };
    list.iter().enumerate().filter(is_needed).map(|it| *it.1).collect()
}

impl Convention {
    pub fn new(program: &Program) -> Convention {
        let (isa, features) = (program.backend.isa, program.options.features);
        let place = |params: &[AbiParam], results: &[AbiParam]| {
            let mut assignment = Assignment::default();
            (isa.assign)(
                Signature { params, results, info: CallInfo::default() },
                features,
                &mut assignment,
            );
            let placed =
                assignment.params.iter().zip(params).chain(assignment.results.iter().zip(results));
            let in_register = |(location, param): (&Location, &AbiParam)| match *location {
                Location::Reg(reg) if reg.class() == (isa.class_of)(param.ty) => {
                    Some((reg, *param))
                }
                _ => None,
            };
            placed.filter_map(in_register).collect::<List>()
        };
        let [word, vector] = [Class::INT, Class(1)]
            .map(|class| AbiParam::new((isa.widest)(class, Default::default())));
        let mut params = [word, vector].map(|param| place(&[param; Class::MAX_REGS], &[])).concat();
        let address = place(&[AbiParam { role: Role::StructReturn, ..word }], &[]);
        params.extend(
            address.into_iter().filter(|it| !registers(&params).contains(it.0)).collect::<List>(),
        );
        let [words, vectors] = program.listing.knowledge.results;
        let results = place(&[], &[vec![word; words], vec![vector; vectors]].concat());
        let preserved = (isa.preserved)(features) | isa.link.map_or(RegSet::EMPTY, Reg::set);
        Convention { params, results, preserved }
    }

    /// Those of a function of the file.
    pub fn results_of(&self, program: &Program, function: usize) -> List {
        if let Some(given) = &program.options.results {
            return through_last(&self.results, |reg| given.contains(&reg));
        }
        let (blocks, lines) = (&program.graphs[function].blocks, &program.listing.lines);
        let mut steps =
            blocks.iter().flat_map(|it| &it.lines).flat_map(|&it| lines[it].steps.iter().flatten());
        let hands_over = blocks.iter().any(|block| {
            block.exit == Exit::Leave
                && !matches!(
                    lines[block.lines[block.lines.len() - 1]].last_step(),
                    Some(crate::step::Step::Return)
                )
        });
        // No integer comes back unless one does in the first register.
        let first = self.results[0].0;
        let has_integers = registers(&self.params).contains(first)
            || hands_over
            || steps.any(|step| step.writes(first));
        through_last(&self.results, |reg| has_integers || reg.class() != Class::INT)
    }
}

/// Gives the registers with wide values that type.
pub fn widen(list: &mut List, wide: RegSet, ty: Type) {
    list.iter_mut().filter(|it| wide.contains(it.0)).for_each(|it| it.1 = AbiParam::new(ty));
}
