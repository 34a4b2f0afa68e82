//! Seeded C signatures against clang. C calls our function, which passes its arguments on in reverse
//! order, so that no mistake cancels out, and hands back a copy of the result. C checks every scalar.

use std::fmt::Write;

use bisel::{CScalar, CType, FileType, Linkage, Module};

use crate::support::{TARGETS, Target, WASM32, llvm, run};
use crate::{LEVELS, module_at, save};
use bisel_tools::Random;

/// Floats are frequent, since most rules are about them. `long double` is last.
const SCALARS: [(CScalar, &str); 20] = [
    (CScalar::Bool, "_Bool"),
    (CScalar::I8, "signed char"),
    (CScalar::U8, "unsigned char"),
    (CScalar::I16, "short"),
    (CScalar::U16, "unsigned short"),
    (CScalar::I32, "int"),
    (CScalar::U32, "unsigned"),
    (CScalar::I64, "long long"),
    (CScalar::U64, "unsigned long long"),
    (CScalar::I128, "__int128"),
    (CScalar::Pointer, "void *"),
    (CScalar::F32, "float"),
    (CScalar::F32, "float"),
    (CScalar::F32, "float"),
    (CScalar::F32, "float"),
    (CScalar::F64, "double"),
    (CScalar::F64, "double"),
    (CScalar::F64, "double"),
    (CScalar::F64, "double"),
    (CScalar::LongDouble, "long double"),
];

#[derive(Clone)]
struct Both {
    ours: CType,
    name: String,
    /// The path to each scalar that is set, and its type.
    leaves: Vec<(String, &'static str)>,
}

struct Generator {
    random: Random,
    module: Module,
    source: String,
}

impl Generator {
    fn ty(&mut self, depth: u32, in_union: bool) -> Both {
        if depth == 0 {
            let (scalar, name) =
                self.random.pick(&SCALARS[..SCALARS.len() - usize::from(in_union)]);
            return Both {
                ours: self.module.c_scalar(scalar),
                name: name.into(),
                leaves: vec![(String::new(), name)],
            };
        }
        let (is_union, mut members, mut body) = (self.random.one_in(5), Vec::new(), String::new());
        let mut leaves = Vec::new();
        for index in
            0..self.random.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4, 5]).max(usize::from(is_union))
        {
            let inner = if self.random.one_in(4) { depth - 1 } else { 0 };
            let member = self.ty(inner, in_union || is_union);
            let length = self.random.one_in(5).then(|| 1 + self.random.below(4));
            members
                .push(length.map_or(member.ours, |it| {
                    self.module.c_array(member.ours, it.into()).unwrap()
                }));
            let brackets = |index: u32| length.map_or(String::new(), |_| format!("[{index}]"));
            write!(body, "{} m{index}{}; ", member.name, brackets(length.unwrap_or(0))).unwrap();
            if is_union {
                leaves.clear();
            }
            for element in (0..length.unwrap_or(1)).map(brackets) {
                leaves.extend(
                    member
                        .leaves
                        .iter()
                        .map(|(path, ty)| (format!(".m{index}{element}{path}"), *ty)),
                );
            }
        }
        let (keyword, ours) = match is_union {
            true => ("union", self.module.c_union(&members).unwrap()),
            false => ("struct", self.module.c_struct(&members).unwrap()),
        };
        let name = format!("{keyword} t{}", self.source.len());
        let (size, align) =
            (self.module.size_of(ours).unwrap(), self.module.align_of(ours).unwrap());
        writeln!(self.source, "{name} {{ {body}}};").unwrap();
        writeln!(
            self.source,
            "_Static_assert(sizeof({name}) == {size} && _Alignof({name}) == {align}, \"\");"
        )
        .unwrap();
        Both { ours, name, leaves }
    }

    /// Gives C that fills the variable, and C that checks it.
    fn fill_and_check(&mut self, ty: &Both, variable: &str, number: u32) -> [String; 2] {
        let mut texts = [format!("{} {variable}; ", ty.name), String::new()];
        for (path, scalar) in &ty.leaves {
            let value = format!("({scalar}){}LL", self.random.word() as i64 >> 1);
            write!(texts[0], "{variable}{path} = {value}; ").unwrap();
            write!(
                texts[1],
                "if ({variable}{path} != {value}) fail({number}, \"{variable}{path}\"); "
            )
            .unwrap();
        }
        texts
    }

    fn function(&mut self, number: u32) {
        let count = 2 + self.random.below(12);
        let any = |_| {
            let depth = self.random.pick(&[0, 1, 2]);
            self.ty(depth, false)
        };
        let types: Vec<_> = (0..count).map(any).collect();
        let (result, params) = types.split_first().unwrap();
        let [mut fills, mut checks, mut declared, mut args] = [const { Vec::new() }; 4];
        for (index, param) in params.iter().enumerate() {
            let [fill, check] = self.fill_and_check(param, &format!("p{index}"), number);
            fills.push(fill);
            checks.push(check);
            declared.push(format!("{} p{index}", param.name));
            args.push(format!("p{index}"));
        }
        let [fill, check] = self.fill_and_check(result, "r", number);
        let reversed = declared.iter().rev().cloned().collect::<Vec<_>>().join(", ");
        let (name, declared, args) = (&result.name, declared.join(", "), args.join(", "));
        let (fills, checks) = (fills.concat(), checks.concat());
        let lines = [
            format!("{name} theirs{number}({reversed}) {{ {checks}{fill}return r; }}"),
            format!("{name} ours{number}({declared});"),
            format!("__attribute__((constructor)) void test{number}(void) {{"),
            format!("{fills}{name} r = ours{number}({args}); {check}{checks}passed++; }}\n"),
        ];
        self.source += &lines.join("\n");

        let module = &mut self.module;
        let mut types: Vec<_> = params.iter().map(|param| param.ours).collect();
        let [ours, theirs] =
            [("ours", Linkage::Export), ("theirs", Linkage::Import)].map(|(name, linkage)| {
                let signature = module.c_signature(&types, Some(result.ours)).unwrap();
                types.reverse();
                module.declare_function(&format!("{name}{number}"), signature, linkage).unwrap()
            });
        let noise = module.signature(&[], &[]);
        let noise = module.declare_function("overwrite", noise, Linkage::Import).unwrap();
        let mut f = module.build(ours).unwrap();
        let args: Vec<_> = (0..params.len()).rev().map(|index| f.param(index)).collect();
        let result = f.call(theirs, &args).get(0);
        f.call(noise, &[]);
        f.ret(&[result]);
        f.finish().unwrap();
    }
}

const COUNT: u32 = 150;

fn check(target: &Target, seed: u64, level: bisel::OptLevel) {
    let source = "#include <stdio.h>\nint passed;\nvoid fail(int n, char *what) { printf(\"%d: %s\\n\", n, what); }\n\
                  void overwrite(void) { char text[40]; snprintf(text, 40, \"%g%g%g%g\", 1.0 * passed, 2.0, 3.0, 4.0); volatile char first = *text; }\n\
                  int main(void) { printf(\"%d\\n\", passed); }\n";
    let mut generator = Generator {
        random: Random(seed),
        module: module_at(level, target, FileType::Object),
        source: source.into(),
    };
    (0..COUNT).for_each(|number| generator.function(number));
    let folder = tempfile::tempdir().unwrap();
    let [ours, source, theirs, program] =
        ["ours.o", "theirs.c", "theirs.o", "program"].map(|it| folder.path().join(it));
    std::fs::write(&source, generator.source).unwrap();
    save(generator.module, &ours);
    let mut clang = llvm("clang");
    run(clang
        .arg(format!("--target={}", target.triple))
        .args(["-w", "-O1", "-c", "-o"])
        .args([&theirs, &source]));
    target.link(&[ours, theirs], &program);
    assert_eq!(target.execute(&program), format!("{COUNT}\n"), "{}, seed {seed}", target.name);
}

#[test]
fn seeded_signatures_on_each_target() {
    let cases = LEVELS.into_iter().flat_map(|level| TARGETS.iter().map(move |it| (it, level)));
    let cases = cases.chain(LEVELS.map(|level| (&WASM32, level)));
    cases.zip(1..).for_each(|((target, level), seed)| check(target, seed, level));
}
