//! Functions with their inputs and what the interpreter makes of them, and the runs that compare.

use std::collections::{BTreeSet, HashSet};
use std::io::sink;
use std::sync::Arc;

use bisel::internal::{Control, INTERNAL_ERROR, compile_program, set_control};
use bisel::{OptLevel, Options};
use bisel_interp::{Bits, Choices, Machine, approximate, is_approximate};
use bisel_ir::{
    Data, FunctionInfo, Linkage, Module, Program, Symbol, SymbolData, SymbolKind, Type,
};
use bisel_target::Architecture;
use bisel_target::catalogue::{self, Fired};
use bisel_tools::{Job, Random, Runner, first_difference, sample};

use crate::case::{self, Case, Field, GLOBAL_SIZE, GLOBALS};
use crate::tree::{Planned, Tree};
use crate::{code, inputs};

pub struct Suite {
    program: Program,
    /// One for each function.
    tests: Arc<[Test]>,
}

struct Test {
    name: String,
    /// Which tree it is of, and the state of the random numbers when its function was built.
    origin: (usize, u64),
    inputs: Vec<Field>,
    result: Field,
    size: usize,
    /// It depends on libm.
    is_approximate: bool,
    images: Vec<u8>,
    expected: Vec<[u8; 2]>,
}

/// A module with the variables, and no functions yet.
fn empty_program(pointer: Type) -> Program {
    let mut program = Program::new(Module::new(pointer));
    for (symbol, linkage) in GLOBALS.into_iter().zip([Linkage::Internal, Linkage::External]) {
        let kind = SymbolKind::Data(Data { size: GLOBAL_SIZE, ..Data::default() });
        add_symbol(&mut program.module, &format!("global{}", symbol.0), kind, linkage);
    }
    program
}

fn add_symbol(module: &mut Module, name: &str, kind: SymbolKind, linkage: Linkage) -> Symbol {
    let name = module.add_name(name.as_bytes());
    module.add_symbol(SymbolData { linkage, align_log2: 4, ..SymbolData::new(name, kind) })
}

fn build(module: &mut Module, name: &str, tree: &Tree, random: &mut Random) -> Case {
    let kind = SymbolKind::Function(FunctionInfo::default());
    case::build(tree, add_symbol(module, name, kind, Linkage::External), module.pointer, random)
}

impl Suite {
    /// A run that is undefined, or whose result is all poison, is left out, and so is a function with no other.
    pub fn new(trees: Vec<Planned>, pointer: Type, random: &mut Random) -> Suite {
        let (mut program, mut tests) = (empty_program(pointer), Vec::new());
        for (number, (tree, _)) in trees.iter().enumerate() {
            let (name, origin) = (format!("case{number}"), (number, random.0));
            let Case { function, inputs, result, size } =
                build(&mut program.module, &name, tree, random);
            program.functions.push(function);
            let is_approximate = matches!(tree, Tree::Node(inst, _) if is_approximate(inst.op));
            let (images, expected) = Default::default();
            tests.push(Test {
                name,
                origin,
                inputs,
                result,
                size,
                is_approximate,
                images,
                expected,
            });
        }
        let mut machine =
            Machine::new(&program, Choices::Mark, [Box::new(sink()), Box::new(sink())]).unwrap();
        for ((test, function), (tree, is_thorough)) in
            tests.iter_mut().zip(&program.functions).zip(&trees)
        {
            for row in inputs::rows(&test.inputs, &tree.constants(), *is_thorough, random) {
                test.add(&row, function.symbol, &mut machine, random);
            }
        }
        drop(machine);
        program.undefine(|symbol| {
            symbol.index().checked_sub(GLOBALS.len()).is_some_and(|it| tests[it].images.is_empty())
        });
        tests.retain(|test| !test.images.is_empty());
        Suite { program, tests: tests.into() }
    }

    /// The same tests for other pointers, which saves interpreting them again. The trees are those that it
    /// was made from, and none may compute an address.
    pub fn with_pointer(&self, trees: &[Planned], pointer: Type) -> Suite {
        let mut program = empty_program(pointer);
        for test in self.tests.iter() {
            let (tree, mut random) = (&trees[test.origin.0].0, Random(test.origin.1));
            let case = build(&mut program.module, &test.name, tree, &mut random);
            assert_eq!((case.size, case.result.offset), (test.size, test.result.offset));
            program.functions.push(case.function);
        }
        Suite { program, tests: self.tests.clone() }
    }
}

impl Test {
    fn add(&mut self, row: &[Bits], function: Symbol, machine: &mut Machine, random: &mut Random) {
        let mut image: Vec<_> =
            (0..self.size / 8).flat_map(|_| random.word().to_le_bytes()).collect();
        for (field, bits) in self.inputs.iter().zip(row) {
            let (bytes, noise) = (
                sample::to_bytes(field.ty, bits),
                !(0xffu8 >> (8 * field.ty.bytes() - field.ty.bits())),
            );
            let place = &mut image[field.offset..][..bytes.len()];
            let last = place[bytes.len() - 1];
            place.copy_from_slice(&bytes);
            place[bytes.len() - 1] |= last & noise;
        }
        let Ok(after) = machine.run_on(function, &image) else { return };
        let result = &after[self.result.offset..][..self.result.ty.bytes() as usize];
        let is_poison =
            |byte: &[u8; 2]| byte[1] == 0xff || (self.result.ty == Type::I1 && byte[1] != 0);
        if result.is_empty() || !result.iter().all(is_poison) {
            self.images.extend(image);
            self.expected.extend(after);
        }
    }

    fn is_right(&self, expected: &[[u8; 2]], found: &[u8]) -> bool {
        if !self.is_approximate {
            return first_difference(expected, found).is_none();
        }
        let (ty, right): (_, Vec<_>) =
            (self.result.ty, expected.iter().map(|byte| byte[0]).collect());
        let [right, found] = [&right, found]
            .map(|bytes| Bits::from_bytes(ty.bits(), &bytes[self.result.offset..], &[]));
        let tolerance = match ty.element().bits() {
            16 => 2e-2,
            32 => 1e-6,
            _ => 1e-14,
        };
        (0..ty.lanes()).all(|lane| {
            match [&right, &found].map(|it| approximate(ty.element(), &it.lane(ty, lane))) {
                [Some(right), Some(found)] => (right - found).abs() <= tolerance * right.abs(),
                _ => false,
            }
        })
    }

    /// The first run that is wrong.
    fn complaint(&self, found: &[u8]) -> Option<String> {
        let runs = self
            .images
            .chunks(self.size)
            .zip(self.expected.chunks(self.size))
            .zip(found.chunks(self.size));
        let ((before, expected), found) =
            runs.into_iter().find(|((_, expected), found)| !self.is_right(expected, found))?;
        let hex = |bytes: &[u8], field: &Field| {
            bytes[field.offset..][..field.ty.bytes() as usize]
                .iter()
                .rev()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>()
        };
        let (right, at): (Vec<_>, _) = (
            expected.iter().map(|byte| byte[0]).collect(),
            first_difference(expected, found).unwrap_or_default(),
        );
        let inputs: Vec<_> = self.inputs.iter().map(|field| hex(before, field)).collect();
        Some(format!(
            "on {inputs:?} it gives {:?} for {:?}, and byte {at} is {:#04x} for {:#04x}",
            hex(found, &self.result),
            hex(&right, &self.result),
            found[at],
            right[at]
        ))
    }
}

/// One target's tally.
pub struct Checker {
    architecture: &'static Architecture,
    runner: Runner,
    /// The code that has run for a test, so that other features need not run the same again.
    known: HashSet<(*const Test, Vec<u8>)>,
    pub fired: HashSet<Fired>,
    pub faults: Vec<String>,
    pub refusals: BTreeSet<String>,
    pub functions: usize,
    pub inputs: usize,
}

impl Checker {
    pub fn new(architecture: &'static Architecture) -> Result<Checker, String> {
        let (known, fired, faults, refusals) = Default::default();
        let runner = Runner::new(architecture.names[0])?;
        Ok(Checker {
            architecture,
            runner,
            known,
            fired,
            faults,
            refusals,
            functions: 0,
            inputs: 0,
        })
    }

    pub fn check(&mut self, suite: &Suite, level: OptLevel, features: &str) -> Result<(), String> {
        let (mut options, module) = (Options::default(), &suite.program.module);
        (options.triple, options.features) =
            (Some(self.architecture.names[0].into()), Some(features.into()));
        options.opt_level = level;
        let mut control = Control::default();
        control.skips_generic_passes = true;
        set_control(&mut options, control).map_err(|error| error.to_string())?;
        let flags = format!("-O{} -mattr={features}", if level == OptLevel::None { 0 } else { 2 });
        let (compiled, fired) = catalogue::record(|| compile_program(&suite.program, &options));
        let (object, refused) = compiled.map_err(|error| error.to_string())?;
        self.fired.extend(fired);
        for (symbol, message) in refused {
            match suite.program.functions.iter().find(|it| it.symbol == symbol) {
                Some(function) if message.starts_with(INTERNAL_ERROR) => self
                    .faults
                    .push(format!("with {flags}: {message}\n{}", function.display(module))),
                _ => _ = self.refusals.insert(message),
            }
        }
        let mut code = code::by_name(&object).map_err(|error| format!("with {flags}, {error}"))?;
        let is_new = |&(test, _): &(&Test, _)| {
            code.remove(&test.name).is_some_and(|code| self.known.insert((test, code)))
        };
        let chosen: Vec<_> =
            suite.tests.iter().zip(&suite.program.functions).filter(is_new).collect();
        let jobs: Vec<_> = chosen
            .iter()
            .map(|(it, _)| Job { name: &it.name, size: it.size, images: &it.images })
            .collect();
        self.runner.link(&[&object])?;
        for ((test, function), outcome) in chosen.into_iter().zip(self.runner.run(&jobs)?) {
            self.functions += 1;
            self.inputs += test.images.len() / test.size;
            let complaint = outcome.map_or_else(Some, |found| test.complaint(&found));
            self.faults.extend(
                complaint.map(|it| format!("with {flags}, {it}:\n{}", function.display(module))),
            );
        }
        Ok(())
    }
}
