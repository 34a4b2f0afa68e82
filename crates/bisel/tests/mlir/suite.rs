//! A module of many functions, which must behave as MLIR's own lowering of it does.

use std::fs;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSymbol};

use crate::devices::{self, Place};
use crate::machines::{Machine, SSE2};
use crate::numbers::{Element, Random, bits};
use crate::program::{self, Calls, helper, parts};
use crate::signature::{self, Function};
use crate::{oracle, support};

/// It stays if the test fails.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn new(name: &str) -> Folder {
        Folder(tempfile::Builder::new().prefix(&format!("bisel-{name}-")).tempdir().unwrap().keep())
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.0.join(name), text).unwrap();
        self.0.join(name)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the files are in {}", self.0.display());
        } else {
            fs::remove_dir_all(&self.0).unwrap();
        }
    }
}

/// The linker would supply the compiler's runtime, whose names start with two underscores.
fn only_c_library(object: &Path) -> Result<(), String> {
    let bytes = fs::read(object).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let mut imports = file.symbols().filter(|it| it.is_undefined()).map(|it| it.name().unwrap());
    let foreign = imports.find(|name| name.starts_with("__") || name.contains('.'));
    foreign.map_or(Ok(()), |name| Err(format!("it needs `{name}`")))
}

/// Compiles with our compiler, to an object beside the module.
pub fn compile(machine: &Machine, module: &Path, flags: &[&str]) -> Result<PathBuf, String> {
    let object =
        module.with_extension(format!("{}{}.o", machine.name, flags.concat().replace('/', "-")));
    let mut bisel = support::bisel();
    bisel.args((!flags.contains(&"-O0")).then_some("-O2"));
    bisel.arg(format!("-mtriple={}", machine.target.triple)).args(machine.flags).args(flags);
    let done = bisel.arg(module).arg("-o").arg(&object).output().unwrap();
    match done.status.success() && done.stderr.is_empty() {
        true => only_c_library(&object).map(|()| object),
        false => Err(format!("{}: {:.800}", done.status, String::from_utf8_lossy(&done.stderr))),
    }
}

pub struct Suite {
    pub folder: Folder,
    pub module: PathBuf,
    pub functions: Vec<Function>,
    expected: Vec<[Vec<u8>; 2]>,
    failures: Vec<String>,
}

impl Suite {
    pub fn new(name: &str, module: &str) -> Suite {
        Suite::with_reference(name, module, module)
    }

    /// The oracle gets `reference`, which has the same functions.
    pub fn with_reference(name: &str, module: &str, reference: &str) -> Suite {
        let mut suite = Suite::without_oracle(name, module);
        let (reference, object) =
            (signature::functions(reference, &mut Random(0)).1, suite.folder.0.join("oracle.o"));
        oracle::compile(&SSE2, &suite.folder.write("reference.mlir", reference), &object);
        suite.expect(&[object]);
        suite
    }

    pub fn without_oracle(name: &str, module: &str) -> Suite {
        let seed =
            name.bytes().fold(0u64, |sum, byte| sum.wrapping_mul(131).wrapping_add(byte.into()));
        let (folder, (functions, text)) =
            (Folder::new(name), signature::functions(module, &mut Random(seed)));
        assert!(!functions.is_empty(), "`{name}` has no functions");
        let module = folder.write(&format!("{name}.mlir"), text);
        Suite { folder, module, functions, expected: Vec::new(), failures: Vec::new() }
    }

    /// What these objects of the oracle's do is right.
    pub fn expect(&mut self, objects: &[PathBuf]) {
        let objects = [objects, &[helper(SSE2.target, "oracle/runtime.c")]].concat();
        let calls = program::call_all(&SSE2, &self.functions, &objects, false);
        let sure = |(calls, it): (Calls, &Function)| {
            calls.unwrap_or_else(|why| panic!("the oracle's `{}`: {why}", it.name))
        };
        self.expected = calls.into_iter().zip(&self.functions).map(sure).collect();
    }

    pub fn check(&mut self, machine: &Machine, flags: &[&str]) {
        self.check_module(machine, &self.module.clone(), flags);
    }

    pub fn check_generic_form(&mut self, machine: &Machine) {
        let module = self.folder.write("generic-form.mlir", oracle::generic_form(&self.module));
        self.check_module(machine, &module, &[]);
    }

    fn check_module(&mut self, machine: &Machine, module: &Path, flags: &[&str]) {
        let blas = flags.contains(&"--blas").then(|| helper(machine.target, "cblas.c"));
        let objects =
            compile(machine, module, flags).map(|it| [it].into_iter().chain(blas).collect());
        let label = format!("{} {}", module.file_name().unwrap().display(), flags.join(" "));
        self.check_objects(machine, label.trim(), objects, true);
    }

    pub fn check_objects(
        &mut self,
        machine: &Machine,
        label: &str,
        objects: Result<Vec<PathBuf>, String>,
        is_strict: bool,
    ) {
        let label = format!("{}, {label}", machine.name);
        let calls = match objects {
            Ok(objects) => program::call_all(machine, &self.functions, &objects, is_strict),
            Err(why) => return self.failures.push(format!("{label}: {why}")),
        };
        assert_eq!(calls.len(), self.expected.len());
        for ((function, calls), expected) in self.functions.iter().zip(calls).zip(&self.expected) {
            let agree = |own: [Vec<u8>; 2]| {
                (0..2).try_for_each(|pass| compare(function, &own[pass], &expected[pass]))
            };
            self.failures.extend(
                calls
                    .and_then(agree)
                    .err()
                    .map(|why| format!("{label}, @{}: {why}", function.name)),
            );
        }
    }

    /// Gives the launch plan.
    pub fn check_at(&mut self, place: Place, candidate: usize, weighs: bool) -> String {
        let label = format!("{place:?} --candidate={candidate}");
        let graph =
            devices::load(&fs::read_to_string(&self.module).unwrap(), place, candidate, weighs);
        let Ok(mut graph) = graph.map_err(|why| self.failures.push(format!("{label}: {why}")))
        else {
            return String::new();
        };
        for (function, [expected, _]) in self.functions.iter().zip(&self.expected) {
            let outcome = devices::call(&mut graph, function)
                .and_then(|own| compare(function, &own, expected));
            self.failures
                .extend(outcome.err().map(|why| format!("{label}, @{}: {why}", function.name)));
        }
        graph.plan
    }

    /// Fails if any check did.
    pub fn finish(self) {
        let first = self.failures[..self.failures.len().min(60)].join("\n");
        assert!(self.failures.is_empty(), "{} failures\n{first}", self.failures.len());
    }
}

fn compare<'a>(
    function: &Function,
    mut own: &'a [u8],
    mut expected: &'a [u8],
) -> Result<(), String> {
    if own == expected {
        return Ok(());
    }
    for (part, element, count) in parts(function) {
        let [own, expected] = [&mut own, &mut expected].map(|rest| {
            rest.split_off(..count * element.size()).unwrap().chunks(element.size()).map(bits)
        });
        let agrees = |own: u64, expected: u64| {
            let [a, b] = [own, expected].map(|it| element.decode(it));
            match element {
                // The other bits of an `i1`'s byte are left open.
                Element::Int(1) => a == b,
                Element::Int(_) => own == expected,
                _ if !b.is_finite() => a == b || (a.is_nan() && b.is_nan()),
                _ if b == 0.0 && function.has_signed_zeros => own == expected,
                _ => (a - b).abs() <= function.tolerance * b.abs().max(1.0),
            }
        };
        let mut wrong = own.zip(expected).enumerate().filter(|&(_, (a, b))| !agrees(a, b));
        if let Some((index, (own, expected))) = wrong.next() {
            let [own, expected] =
                [own, expected].map(|it| format!("{:?} ({it:#x})", element.decode(it)));
            let others = wrong.count();
            return Err(format!(
                "{part} has {own} at {index}, not {expected}; {others} more of {count} differ"
            ));
        }
    }
    Ok(())
}
