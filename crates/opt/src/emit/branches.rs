//! Encodes jumps and conditional branches, each as short as its distance allows.
//!
//! The first encoding notes each *site*: a branch, or the padding before a block. Then every branch
//! starts at its shortest, and those that do not reach grow until all do. The longest conditional
//! branch is the opposite one, around a jump.

use bisel_emit::{Code, Features, Form, Hole, Label, Operand, Syntax};
use bisel_machine::{Block, Function};
use bisel_target::{Backend, Isa};
use smallvec::SmallVec;

pub type Operands = SmallVec<[Operand; 6]>;

/// After this many rounds, distances are overstated more and more, so that the growing ends.
const MAX_ROUNDS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Length {
    Short,
    Usual,
    Long,
}

/// One encoding of a branch.
#[derive(Clone, Copy)]
struct Reach {
    size: u32,
    /// Without one, it reaches anywhere.
    hole: Option<Hole>,
}

impl Reach {
    fn covers(&self, distance: i64) -> bool {
        self.hole.is_none_or(|hole| {
            let distance = distance + i64::from(hole.addend) - i64::from(hole.offset);
            hole.patch.is_none_or(|patch| patch(&mut [0; 8], distance))
        })
    }
}

#[derive(Clone, Copy)]
enum Site {
    Padding { log2: u8 },
    Branch { target: Block, short: Option<Reach>, usual: Reach },
}

/// The forms that go with one conditional branch.
struct Family {
    form: &'static Form,
    opposite: Option<&'static Form>,
    short: Option<&'static Form>,
}

pub struct Branches {
    isa: &'static Isa,
    families: Vec<Family>,
    short_jump: Option<&'static Form>,
    /// Each with where it starts and ends.
    sites: Vec<(Site, u32, u32)>,
    /// By block: its offset, and how many sites come before it.
    blocks: Vec<(u32, usize)>,
    /// By site, once they have been chosen.
    lengths: Vec<Length>,
    probe: Code,
}

impl Branches {
    pub fn new(backend: &'static Backend) -> Branches {
        let (isa, forms) = (backend.isa, backend.platform.forms);
        let named = |name: &'static str| forms.iter().filter(move |form| form.name == name);
        let mut families = Vec::new();
        for branch in isa.branches {
            for form in named(branch.name) {
                let like = |name| named(name).find(|it| it.operands.len() == form.operands.len());
                families.push(Family {
                    form,
                    opposite: branch.opposite.and_then(like),
                    short: branch.short.and_then(like),
                });
            }
        }
        let (sites, blocks, lengths, probe) = Default::default();
        let short_jump = isa.short_jump.and_then(|name| named(name).next());
        Branches { isa, families, short_jump, sites, blocks, lengths, probe }
    }

    pub fn forget(&mut self) {
        self.lengths.clear();
    }

    pub fn start(&mut self, function: &Function) {
        self.sites.clear();
        self.blocks.resize(function.block_count(), (0, 0));
    }

    pub fn bind(&mut self, code: &mut Code, block: Block, align_log2: u8, syntax: &Syntax) {
        if align_log2 > 0 {
            let start = code.offset();
            code.align_code(align_log2, syntax);
            self.sites.push((Site::Padding { log2: align_log2 }, start, code.offset()));
        }
        self.blocks[block.index()] = (code.offset(), self.sites.len());
        code.bind(Label(block.0));
    }

    fn family(&self, form: &Form) -> &Family {
        let found = self.families.iter().find(|family| family.form.index == form.index);
        found.unwrap_or_else(|| panic!("the target lists `{}` among its branches", form.name))
    }

    /// The form that tests the contrary, given the operands as this leaves them.
    pub fn negate(&self, form: &'static Form, operands: &mut Operands) -> &'static Form {
        self.family(form).opposite.unwrap_or_else(|| {
            if let Some(Operand::Int(test)) =
                operands.iter_mut().find(|it| matches!(it, Operand::Int(_)))
            {
                *test ^= 1;
            }
            form
        })
    }

    fn measure(&mut self, form: &Form, operands: &[Operand], features: Features) -> Option<Reach> {
        // Sites only matter the first time.
        let holes =
            self.lengths.is_empty().then(|| self.probe.try_form(form, operands, features))??;
        Some(Reach { size: self.probe.offset(), hole: holes.first().copied() })
    }

    fn length(&self) -> Length {
        self.lengths.get(self.sites.len()).copied().unwrap_or(Length::Usual)
    }

    pub fn jump(&mut self, code: &mut Code, target: Label) {
        let (start, operands) = (code.offset(), [Operand::Label(target)]);
        match self.short_jump.filter(|_| self.length() == Length::Short) {
            Some(form) => encode(code, form, &operands),
            None => (self.isa.jump)(code, target),
        }
        let short = self.short_jump.and_then(|form| self.measure(form, &operands, code.features));
        let usual = Reach { size: code.offset() - start, hole: None };
        self.sites.push((
            Site::Branch { target: Block(target.0), short, usual },
            start,
            code.offset(),
        ));
    }

    pub fn branch(
        &mut self,
        code: &mut Code,
        form: &'static Form,
        mut operands: Operands,
        target: Label,
    ) {
        let (start, short) = (code.offset(), self.family(form).short);
        retarget(&mut operands, target);
        match self.length() {
            Length::Long => {
                let (past, opposite) = (code.new_label(), self.negate(form, &mut operands));
                retarget(&mut operands, past);
                encode(code, opposite, &operands);
                (self.isa.jump)(code, target);
                code.bind(past);
            }
            length => {
                encode(code, short.filter(|_| length == Length::Short).unwrap_or(form), &operands)
            }
        }
        let short = short.and_then(|short| self.measure(short, &operands, code.features));
        let usual =
            self.measure(form, &operands, code.features).unwrap_or(Reach { size: 0, hole: None });
        self.sites.push((
            Site::Branch { target: Block(target.0), short, usual },
            start,
            code.offset(),
        ));
    }

    /// Whether a jump with these features would reach from every site to its target.
    pub fn can_reach(&mut self, features: Features) -> bool {
        self.probe.reset(&Default::default(), features);
        (self.isa.jump)(&mut self.probe, Label(0));
        self.sites.iter().all(|&(site, start, _)| match site {
            Site::Branch { target, .. } => {
                self.probe.reaches(i64::from(self.blocks[target.index()].0) - i64::from(start))
            }
            Site::Padding { .. } => true,
        })
    }

    /// Chooses the lengths, and gives whether any is not the usual one.
    pub fn relax(&mut self, features: Features, may_shorten: bool) -> bool {
        self.probe.reset(&Default::default(), features);
        (self.isa.jump)(&mut self.probe, Label(0));
        let jump_size = self.probe.offset();
        self.lengths.extend(self.sites.iter().map(|site| match site.0 {
            Site::Branch { short: Some(_), .. } if may_shorten => Length::Short,
            _ => Length::Usual,
        }));
        // How far the code after each number of sites has moved.
        let mut shifts = vec![0i64; self.sites.len() + 1];
        for round in 0usize.. {
            for (index, &(site, start, end)) in self.sites.iter().enumerate() {
                let at = (i64::from(start) + shifts[index]) as u32;
                let size = match (site, self.lengths[index]) {
                    (Site::Padding { log2 }, _) => at.next_multiple_of(1 << log2) - at,
                    (Site::Branch { short: Some(short), .. }, Length::Short) => short.size,
                    (Site::Branch { usual, .. }, Length::Long) => usual.size + jump_size,
                    (Site::Branch { usual, .. }, _) => usual.size,
                };
                shifts[index + 1] = i64::from(at + size) - i64::from(end);
            }
            let mut has_grown = false;
            for (index, &(site, start, _)) in self.sites.iter().enumerate() {
                let Site::Branch { target, short, usual } = site else { continue };
                let (offset, before) = self.blocks[target.index()];
                let distance =
                    i64::from(offset) + shifts[before] - i64::from(start) - shifts[index];
                let distance = distance * (1 + round.saturating_sub(MAX_ROUNDS) as i64);
                let is_far = |reach: Reach| !reach.covers(distance);
                let length = &mut self.lengths[index];
                let grown = match *length {
                    Length::Short if short.is_some_and(is_far) => Length::Usual,
                    Length::Usual if is_far(usual) => Length::Long,
                    _ => continue,
                };
                (*length, has_grown) = (grown, true);
            }
            if !has_grown {
                break;
            }
        }
        self.lengths.iter().any(|&length| length != Length::Usual)
    }
}

fn retarget(operands: &mut Operands, target: Label) {
    operands
        .iter_mut()
        .filter(|it| matches!(it, Operand::Label(_)))
        .for_each(|it| *it = Operand::Label(target));
}

fn encode(code: &mut Code, form: &Form, operands: &[Operand]) {
    assert!((form.encode)(code, operands), "the operands {operands:?} fit `{}`", form.name);
}
