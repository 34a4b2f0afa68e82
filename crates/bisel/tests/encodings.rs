//! Sweeps every form of every instruction against `llvm-mc`.
//!
//! Each form is encoded with many operands, once into an object and once as assembly. The object
//! that `llvm-mc` makes of the assembly must have the same bytes and the same relocations.
//! So must what our own assembler makes of it.

mod support;

use std::fs;

use bisel_emit::{
    Base, Batch, Class, Code, Features, Form, Label, Mem, Operand, OperandKind, Output, Reg,
    Source, SymbolRef, Unit,
};
use bisel_ir::{
    Builder, CallInfo, Function, FunctionInfo, Module, Signature, Symbol, SymbolData, SymbolKind,
    Type,
};
use bisel_target::Backend;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use support::{Target, llvm, run};

const ATTEMPTS: usize = 4000;
const SAMPLES: usize = 200;
/// Few enough that the shortest branches still reach.
const SAMPLES_WITH_LABELS: usize = 60;
const SAMPLES_WHEN_COMPACT: usize = 40;
/// Far enough that an assembler does not choose a compact branch for a long one.
const GAP: [u8; 2100] = [0; 2100];
const EXTERNAL: Symbol = Symbol(0);
const BEFORE: Label = Label(0);
const AFTER: Label = Label(1);

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 >> 32 ^ self.0
    }

    fn below(&mut self, count: usize) -> usize {
        (self.next() >> 8) as usize % count
    }

    /// Favours small numbers, round ones, the edges of fields, and runs of ones.
    fn number(&mut self) -> i64 {
        let run = (u64::MAX >> self.below(64)).rotate_left(self.below(64) as u32);
        let size = match self.below(6) {
            0 => self.below(40) as i64,
            1 => (self.below(70) as i64) << self.below(5),
            2 => (1i64 << self.below(33)) - self.below(2) as i64,
            3 => self.next() as i64 >> self.below(64),
            4 => i64::from(run as i32),
            _ => {
                return (if self.below(2) == 0 { run } else { (run & 0xff) * 0x0101_0101_0101_0101 })
                    as i64;
            }
        };
        if self.below(3) == 0 { size.wrapping_neg() } else { size }
    }

    fn within(&mut self, low: i64, high: i64) -> i64 {
        let found = (0..20).map(|_| self.number()).find(|number| (low..=high).contains(number));
        found.filter(|_| self.below(16) > 0).unwrap_or([low, high][self.below(2)])
    }

    fn reg(&mut self, count: usize, except: u8) -> Reg {
        Some(Reg(self.below(count) as u8)).filter(|reg| reg.0 != except).unwrap_or(Reg(1))
    }

    fn offset(&mut self) -> i32 {
        self.within(-1 << 30, 1 << 30) as i32
    }
}

struct Sweep<'a> {
    target: Target,
    backend: &'static Backend,
    features: &'a str,
    /// The memory operands that the target has.
    mem: fn(&mut Random) -> Mem,
    /// A register that only stands in fixed places.
    unused: Option<Reg>,
}

impl Sweep<'_> {
    fn operands(&self, form: &Form, random: &mut Random) -> Vec<Operand> {
        // Short encodings often need two operands to be the same.
        let repeated = random.below(32);
        // And lists need them to follow one another.
        let mut consecutive = (random.below(3) == 0).then_some(repeated..);
        let operand = |kind| match kind {
            OperandKind::Reg(Class(class), names) => {
                let any = [repeated, random.below(32)][random.below(2)];
                let number =
                    consecutive.as_mut().and_then(Iterator::next).unwrap_or(any) % names.len();
                Operand::Reg(
                    Some(Reg(class * 32 + number as u8))
                        .filter(|&reg| Some(reg) != self.unused)
                        .unwrap_or(Reg(2)),
                )
            }
            OperandKind::Int(low, high) => Operand::Int(random.within(low, high)),
            OperandKind::Named(names) => Operand::Int(random.below(names.len()) as i64),
            OperandKind::Mem => Operand::Mem((self.mem)(random)),
            OperandKind::Label => Operand::Label([BEFORE, AFTER][random.below(2)]),
            OperandKind::Symbol => Operand::Symbol(SymbolRef::from(EXTERNAL)),
            OperandKind::Fixed(_) => unreachable!("it is not explicit"),
        };
        form.explicit_operands().map(|spec| spec.kind).map(operand).collect()
    }

    /// Whether a branch cannot cross the gap.
    fn is_compact(&self, form: &Form, features: Features) -> bool {
        let mut random = Random(1);
        let holes = (0..ATTEMPTS).find_map(|_| {
            Code::default().try_form(form, &self.operands(form, &mut random), features)
        });
        let mut patches = holes.into_iter().flatten().filter_map(|hole| hole.patch);
        patches.any(|patch| !patch(&mut [0; 8], GAP.len() as i64))
    }

    /// Gives the offset and the operands of each instruction.
    fn encode(&self, form: &Form, code: &mut Code) -> Vec<(u32, Vec<Operand>)> {
        let has_label = form.operands.iter().any(|spec| matches!(spec.kind, OperandKind::Label));
        let (gap, count) = match has_label {
            false => (0, SAMPLES),
            true if self.is_compact(form, code.features) => (0, SAMPLES_WHEN_COMPACT),
            true => (GAP.len(), SAMPLES_WITH_LABELS),
        };
        let (mut random, mut samples) = (Random(1), Vec::new());
        assert_eq!(code.new_label(), AFTER);
        code.bind(BEFORE);
        code.data(&GAP[..gap]);
        for _ in 0..ATTEMPTS {
            let (offset, operands) = (code.offset(), self.operands(form, &mut random));
            if samples.len() < count && (form.encode)(code, &operands) {
                samples.push((offset, operands));
            }
        }
        code.data(&GAP[..gap]);
        code.bind(AFTER);
        code.finish(&Default::default()).unwrap();
        assert!(!samples.is_empty(), "no operands were found for {form:?}");
        samples
    }

    fn run(&self) {
        let platform = self.backend.platform;
        let features =
            self.backend.architecture.description.apply(Features::default(), self.features);
        let mut module = Module::new(Type::I64);
        for index in 0..=platform.forms.len() {
            let kind = if index == 0 {
                SymbolKind::Declared { function: false }
            } else {
                SymbolKind::Function(FunctionInfo::default())
            };
            let name = module.add_name(format!("form{index}").as_bytes());
            module.add_symbol(SymbolData::new(name, kind));
        }
        let (mut batches, mut samples) = ([Batch::default(), Batch::default()], Vec::new());
        for (index, form) in platform.forms.iter().enumerate() {
            assert!(features.has(form.features), "the sweep lacks a feature for {form:?}");
            let mut function = Function::default();
            let signature = Signature { params: &[], results: &[], info: CallInfo::default() };
            Builder::new(&mut function, Symbol(index as u32 + 1), Type::I64, signature)
                .unreachable();
            for (batch, listing) in batches.iter_mut().zip([false, true]) {
                let mut code = Code::new(listing);
                code.reset(&function, features);
                samples.extend(Some(self.encode(form, &mut code)).filter(|_| listing));
                batch.add(index, &function, &code, &module, platform);
            }
        }
        let options = bisel_emit::SectionOptions { function_sections: true, data_sections: false };
        let (mut ours, folder) = (Vec::new(), tempfile::tempdir().unwrap());
        let object = Output::merge(&batches[..1], features);
        bisel_emit::elf::Object::new(&module, &object, platform, options)
            .unwrap()
            .write_to(&mut ours)
            .unwrap();
        let (text, theirs) = (folder.path().join("forms.s"), folder.path().join("forms.o"));
        fs::write(
            &text,
            bisel_emit::asm::write(
                &module,
                &Output::merge(&batches[1..], features),
                platform,
                options,
            )
            .unwrap(),
        )
        .unwrap();
        run(llvm("llvm-mc")
            .args(["-filetype=obj", "-triple", self.target.triple])
            .arg(&text)
            .arg("-o")
            .arg(&theirs));
        let theirs = fs::read(theirs).unwrap();
        let text = &fs::read_to_string(text).unwrap();
        let source = Source::whole(text, features);
        let again = (platform.syntax.assemble)(&source).unwrap();
        let [ours, theirs] = [&ours, &theirs].map(|bytes| object::File::parse(&bytes[..]).unwrap());

        let mut faults = Vec::new();
        for (index, (form, samples)) in platform.forms.iter().zip(samples).enumerate() {
            let [(ours, our_relocs), (theirs, their_relocs)] =
                [&ours, &theirs].map(|file| contents(file, index + 1));
            if let Some(at) =
                (0..ours.len().max(theirs.len())).find(|&at| ours.get(at) != theirs.get(at))
            {
                let (start, operands) =
                    samples.iter().rfind(|(start, _)| *start as usize <= at).unwrap();
                let [ours, theirs] = [ours, theirs]
                    .map(|bytes| bytes.iter().skip(*start as usize).take(12).collect::<Vec<_>>());
                faults.push(format!(
                    "{} {operands:?}:\n  ours {ours:02x?}\n  llvm {theirs:02x?}",
                    form.name
                ));
            } else if let Some(pair) = (0..=our_relocs.len())
                .map(|at| (our_relocs.get(at), their_relocs.get(at)))
                .find(|(a, b)| a != b)
            {
                faults.push(format!("{}: the relocations differ: {pair:?}", form.name));
            } else {
                faults.extend(read_back(form, index + 1, &again, ours, our_relocs.len()));
            }
        }
        assert!(faults.is_empty(), "{} forms differ:\n{}", faults.len(), faults.join("\n"));
    }
}

/// How our assembler's version of a form's function differs. A form of several instructions need
/// only be accepted, and so need one whose label the assembler leaves to the linker.
fn read_back(
    form: &Form,
    number: usize,
    unit: &Unit,
    bytes: &[u8],
    relocs: usize,
) -> Option<String> {
    let name = format!(".text.form{number}");
    let section = unit.sections.iter().find(|section| section.name == name.as_bytes()).unwrap();
    if !form.is_single() || matches!(form.name, "lla" | "j_far") {
        return None;
    }
    let at = (0..bytes.len().max(section.bytes.len()))
        .find(|&at| bytes.get(at) != section.bytes.get(at));
    (at.is_some() || section.relocs.len() != relocs)
        .then(|| format!("{} (form{number}): the assembler differs at {at:?}", form.name))
}

/// The bytes and the relocations of one form's function.
fn contents<'a>(file: &object::File<'a>, number: usize) -> (&'a [u8], Vec<String>) {
    let section = file.section_by_name(&format!(".text.form{number}")).unwrap();
    let describe = |(offset, reloc): (u64, object::Relocation)| {
        let RelocationTarget::Symbol(symbol) = reloc.target() else {
            panic!("{reloc:?} has no symbol")
        };
        let symbol = file.symbol_by_index(symbol).unwrap();
        let target = if symbol.is_undefined() {
            symbol.name().unwrap().into()
        } else {
            symbol.address().to_string()
        };
        format!("{offset}: {:?} {target} {:+}", reloc.flags(), reloc.addend())
    };
    (section.data().unwrap(), section.relocations().map(describe).collect())
}

fn every_feature(backend: &Backend) -> String {
    let names = backend.architecture.description.features.iter().filter_map(|feature| feature.name);
    names.map(|name| format!("+{name},")).collect()
}

#[test]
fn x86_64() {
    let mem = |random: &mut Random| match random.below(8) {
        0 => Mem { base: Base::Symbol(EXTERNAL), ..Mem::at(Reg(0), random.offset()) },
        1 => Mem::label(AFTER),
        2..5 => Mem::at(Reg(random.below(16) as u8), random.offset()),
        _ => Mem {
            offset: random.offset(),
            ..Mem::indexed(Reg(random.below(16) as u8), random.reg(16, 4), random.below(4) as u8)
        },
    };
    let features = &every_feature(&bisel_x86_64::BACKEND);
    Sweep { target: support::X86_64, backend: &bisel_x86_64::BACKEND, features, mem, unused: None }
        .run();
}

#[test]
fn aarch64() {
    let mem = |random: &mut Random| match random.below(4) {
        0 => Mem::indexed(random.reg(32, 17), random.reg(31, 17), random.below(5) as u8),
        1 => Mem {
            offset: random.offset(),
            ..Mem::indexed(random.reg(32, 17), random.reg(31, 17), random.below(5) as u8)
        },
        _ => Mem::at(random.reg(32, 17), random.offset()),
    };
    Sweep {
        target: support::AARCH64,
        backend: &bisel_aarch64::BACKEND,
        features: &every_feature(&bisel_aarch64::BACKEND),
        mem,
        unused: None,
    }
    .run();
}

fn riscv64(features: &'static str) {
    let mem = |random: &mut Random| {
        Mem::at([Reg(2), random.reg(16, 0), random.reg(32, 0)][random.below(3)], random.offset())
    };
    Sweep {
        target: support::RISCV64,
        backend: &bisel_riscv64::BACKEND,
        features,
        mem,
        unused: Some(Reg(0)),
    }
    .run();
}

#[test]
fn riscv64_compressed() {
    riscv64("+m,+a,+d,+c,+v,+zba,+zbb,+zbs,+zicond");
}

#[test]
fn riscv64_uncompressed() {
    riscv64("+m,+a,+d,+v,+zba,+zbb,+zbs,+zicond");
}
