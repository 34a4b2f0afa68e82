//! One generated program on one target: checking it, shrinking it, and making a test of it.

use std::io::sink;

use bisel::{OptLevel, Options};
use bisel_interp::{Choices, Machine, Stop};
use bisel_ir::{Program, Type};
use bisel_target::Architecture;
use bisel_tools::{Job, Repertoire, Runner, first_difference};

use crate::tools::script::{compile_with, relocation_model};
use crate::tools::{save, scratch_folder};

/// Far more than a generated program takes. A reduced one may never end.
const MAX_STEPS: u64 = 3_000_000;

pub struct Subject {
    pub seed: u64,
    entry: String,
    memory: Vec<u8>,
    program: Program,
    text: String,
    /// Each byte of the memory afterwards, and its poison.
    expected: Vec<[u8; 2]>,
    steps: u64,
}

pub struct Fault {
    pub description: String,
    /// The first wrong byte, if the program runs to its end.
    offset: Option<usize>,
    is_in_compiling: bool,
}

pub enum Outcome {
    Right,
    Wrong(Fault),
    /// The peer cannot compile it.
    Skipped,
}

pub struct Bench<'a> {
    architecture: &'static Architecture,
    level: OptLevel,
    peer: Option<&'a str>,
    runner: Runner,
    folder: tempfile::TempDir,
}

impl Subject {
    pub fn generate(pointer: Type, seed: u64, repertoire: Repertoire) -> Result<Subject, String> {
        let generated = bisel_tools::generate_for(pointer, seed, repertoire);
        let entry = generated.program.module.display_name(generated.entry).into_owned();
        match Subject::new(seed, entry, generated.memory, generated.program, MAX_STEPS) {
            Ok(Some(subject)) if subject.expected.iter().all(|byte| byte[1] == 0) => Ok(subject),
            Ok(_) => Err(format!(
                "error: the program for seed {seed} leaves poison, which is the generator's fault"
            )),
            Err(stop) => Err(format!("error: in the program for seed {seed}: {stop}")),
        }
    }

    fn judge(&self, run: Result<Vec<u8>, String>) -> Outcome {
        let (description, offset) = match run
            .map(|found| first_difference(&self.expected, &found).map(|at| (at, found[at])))
        {
            Ok(None) => return Outcome::Right,
            Ok(Some((at, found))) => {
                (format!("byte {at} is {found:#04x}, not {:#04x}", self.expected[at][0]), Some(at))
            }
            Err(death) => (death, None),
        };
        Outcome::Wrong(Fault { description, offset, is_in_compiling: false })
    }

    /// A reduced program may have come to store an address, which no compiler could get right.
    fn depends_on_addresses(&self) -> bool {
        let entry = self.program.find(self.entry.as_bytes()).expect("it has run");
        let machine =
            Machine::elsewhere(&self.program, Choices::Mark, [Box::new(sink()), Box::new(sink())]);
        let after = machine.and_then(|mut machine| {
            machine.steps = self.steps;
            machine.run_on(entry, &self.memory)
        });
        !after.is_ok_and(|after| after == self.expected)
    }

    /// `None` if it has lost its entry.
    fn new(
        seed: u64,
        entry: String,
        memory: Vec<u8>,
        program: Program,
        steps: u64,
    ) -> Result<Option<Subject>, Stop> {
        let is_entry = |it: &&bisel_ir::Function| program.module.display_name(it.symbol) == entry;
        let Some(function) =
            program.functions.iter().find(is_entry).filter(|it| it.signature().params.len() == 1)
        else {
            return Ok(None);
        };
        let mut machine =
            Machine::new(&program, Choices::Mark, [Box::new(sink()), Box::new(sink())])?;
        machine.steps = steps;
        let (expected, steps) = (machine.run_on(function.symbol, &memory)?, steps - machine.steps);
        drop(machine);
        Ok(Some(Subject {
            seed,
            entry,
            memory,
            text: bisel_llvm::write(&program),
            program,
            expected,
            steps,
        }))
    }
}

impl<'a> Bench<'a> {
    pub fn new(
        architecture: &'static Architecture,
        level: OptLevel,
        peer: Option<&'a str>,
    ) -> Result<Bench<'a>, String> {
        let runner =
            Runner::new(architecture.names[0]).map_err(|error| format!("error: {error}"))?;
        let bench = Bench { architecture, level, peer, runner, folder: scratch_folder()? };
        peer.iter().try_for_each(|peer| bench.ask(peer, "", "").map(drop))?;
        Ok(bench)
    }

    pub fn name(&self) -> &'static str {
        self.architecture.names[0]
    }

    pub fn pointer(&self) -> Type {
        self.architecture.pointer
    }

    /// Empty for the default.
    pub fn level_flag(&self) -> &'static str {
        match self.level {
            OptLevel::None => "",
            OptLevel::Size => "-Os",
            _ => "-O2",
        }
    }

    fn features(&self, subject: &Subject) -> &'static str {
        self.architecture.variants[subject.seed as usize % self.architecture.variants.len()]
    }

    fn triple(&self) -> String {
        let system = if self.name() == "wasm32" { "wasi" } else { "linux-gnu" };
        format!("{}-unknown-{system}", self.name())
    }

    /// `None` if the peer cannot compile its part.
    fn objects(&self, subject: &Subject) -> Option<Result<Vec<Vec<u8>>, bisel::Error>> {
        let mut options = Options::default();
        (options.triple, options.features) =
            (Some(self.triple()), Some(self.features(subject).into()));
        (options.opt_level, options.verify_machine_code) = (self.level, true);
        let ours = |text: &str| {
            let mut object = Vec::new();
            bisel::compile(text.as_bytes(), &options, &mut object).map(|_| vec![object])
        };
        let Some(peer) = self.peer else { return Some(ours(&subject.text)) };
        // By name, so that a function stays with its compiler while others go.
        let symbols = subject.program.functions.iter().map(|function| function.symbol);
        let is_odd = |name: &str| name.as_bytes().get(1).is_some_and(|digit| digit % 2 == 1);
        let theirs: Vec<_> =
            symbols.filter(|&it| is_odd(&subject.program.module.display_name(it))).collect();
        let [own, other] =
            bisel_tools::split(&subject.program, &theirs).map(|half| bisel_llvm::write(&half));
        let object = self.ask(peer, &other, self.features(subject)).ok();
        object.map(|object| ours(&own).map(|own| [own, vec![object]].concat()))
    }

    fn ask(&self, peer: &str, text: &str, features: &str) -> Result<Vec<u8>, String> {
        let [source, object] = ["peer.ll", "peer.o"].map(|name| self.folder.path().join(name));
        save(&source, None, text)?;
        let flags = [format!("-mtriple={}", self.triple()), format!("-mattr={features}")];
        let model = relocation_model(self.triple().starts_with("wasm"));
        compile_with(peer, &[&flags[0], &flags[1], model], &source, &object)?;
        std::fs::read(object)
            .map_err(|error| format!("error: cannot read what `{peer}` wrote: {error}"))
    }

    /// The error is for a fault of the tools, not of a program.
    pub fn check(&self, subjects: &[Subject]) -> Result<Vec<Outcome>, String> {
        let not_compiled = |description| {
            Outcome::Wrong(Fault { description, offset: None, is_in_compiling: true })
        };
        let compiled: Vec<_> = subjects.iter().map(|it| self.objects(it)).collect();
        let objects: Vec<_> =
            compiled.iter().flatten().flatten().flatten().map(Vec::as_slice).collect();
        match (if objects.is_empty() { Ok(()) } else { self.runner.link(&objects) }, subjects) {
            (Ok(()), _) => {}
            (Err(error), [_]) => return Ok(vec![not_compiled(error)]),
            (Err(_), _) => {
                return subjects
                    .chunks(1)
                    .map(|one| self.check(one).map(|mut it| it.remove(0)))
                    .collect();
            }
        }
        let runnable =
            subjects.iter().zip(&compiled).filter(|it| matches!(it.1, Some(Ok(_)))).map(|it| it.0);
        let jobs: Vec<_> = runnable
            .map(|it| Job { name: &it.entry, size: it.memory.len(), images: &it.memory })
            .collect();
        let mut runs =
            self.runner.run(&jobs).map_err(|error| format!("error: {error}"))?.into_iter();
        let judge =
            |(subject, compiled): (&Subject, Option<Result<_, bisel::Error>>)| match compiled {
                None => Outcome::Skipped,
                Some(Err(error)) => not_compiled(error.to_string()),
                Some(Ok(_)) => subject.judge(runs.next().expect("each job has a run")),
            };
        Ok(subjects.iter().zip(compiled).map(judge).collect())
    }

    /// Gives a program that checks itself, and the size of what it tests.
    pub fn reduce(&self, subject: &Subject, fault: Fault) -> Result<(String, usize), String> {
        let (mut smallest, is_in_compiling) = (None, fault.is_in_compiling);
        let mut holds = |program: &Program, _: &str| {
            let Subject { seed, entry, memory, steps, .. } = subject;
            let Ok(Some(candidate)) =
                Subject::new(*seed, entry.clone(), memory.clone(), program.clone(), 2 * steps)
            else {
                return Ok(false);
            };
            if !is_in_compiling && candidate.depends_on_addresses() {
                return Ok(false);
            }
            match self.check(std::slice::from_ref(&candidate))?.remove(0) {
                Outcome::Wrong(found) if found.is_in_compiling == is_in_compiling => {
                    smallest = Some((candidate, found))
                }
                _ => return Ok(false),
            }
            Ok::<_, String>(true)
        };
        bisel_tools::reduce(subject.program.clone(), &mut holds, &mut |_| Ok(()))?;
        let (subject, fault) =
            smallest.as_ref().map_or((subject, &fault), |(subject, fault)| (subject, fault));
        Ok((self.as_test(subject, fault), subject.program.instruction_count()))
    }

    fn as_test(&self, subject: &Subject, fault: &Fault) -> String {
        let offset = fault.offset.unwrap_or_default();
        let ([right, poison], entry, size) =
            (subject.expected[offset], &subject.entry, subject.memory.len());
        let bytes: String = subject.memory.iter().map(|byte| format!("\\{byte:02X}")).collect();
        let peer = self.peer.map_or(String::new(), |peer| {
            format!("\nThe functions with odd numbers came from `{peer}`.")
        });
        let story = format!(
            "With {}: {}.{peer}\n`main` gives 0 if the code is right.",
            format!("-mattr={} {}", self.features(subject), self.level_flag()).trim_end(),
            fault.description
        );
        let comment: String = story.lines().map(|line| format!("; {line}\n")).collect();
        format!(
            "{comment}target triple = \"{}\"\n\n{}
define i32 @main() {{
  call void @{entry}(ptr @memory)
  %byte = load i8, ptr getelementptr (i8, ptr @memory, i64 {offset})
  %known = and i8 %byte, {}
  %is_wrong = icmp ne i8 %known, {}
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}}

@memory = global [{size} x i8] c\"{bytes}\", align 64\n",
            self.triple(),
            subject.text,
            !poison as i8,
            right as i8,
        )
    }
}
