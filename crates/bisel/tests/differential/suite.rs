//! Compiles one module with both compilers, and links both objects with `driver.c` to compare them.
//!
//! In the module, `@SELF_name` is a symbol of whichever object is being built and `@PEER_name` is
//! the other's. A case is a function of pointers to three inputs that leaves its results in `@out`.

mod gpu;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use crate::support::{self, Target};
use crate::types::{Domain, Type};
use bisel_tools::Random;

pub const CASE_PARAMS: &str = "(ptr %in0, ptr %in1, ptr %in2)";

/// The bytes of an input. As many follow it, with the same value and noise above that.
pub const INPUT_SIZE: u32 = 64;

/// SelectionDAG: the two quicker selectors miscompile some of these programs on AArch64.
const ORACLE_FLAGS: [&str; 2] = ["-global-isel=0", "-fast-isel=0"];

pub type Inputs = [Option<(Type, Domain)>; 3];

pub struct Suite {
    pub target: &'static Target,
    pub random: Random,
    /// The definitions so far.
    pub module: String,
    /// How many values each input takes.
    pub pool_size: u32,
    /// How many bytes of `@out` are compared: a multiple of 32.
    pub out_size: u32,
    /// For both compilers, since they decide the ABI.
    pub shared_flags: &'static [&'static str],
    /// For modules that `llc` gets wrong at `-O0`.
    pub optimizes_oracle: bool,
    /// For a target that is too slow to take every case of a seed.
    pub keeps_one_in: u32,
    seed: u64,
    declarations: BTreeSet<String>,
    pools: BTreeMap<(Type, Domain), usize>,
    rows: Vec<Row>,
}

/// One of the driver's cases.
struct Row {
    name: String,
    symbols: [String; 2],
    pools: String,
}

impl Suite {
    pub fn new(target: &'static Target, seed: u64) -> Suite {
        Suite {
            target,
            random: Random(seed),
            module: "@out = external global [0 x i8], align 64\n".into(),
            pool_size: 32,
            out_size: 192,
            shared_flags: &[],
            optimizes_oracle: false,
            keeps_one_in: 1,
            seed,
            declarations: BTreeSet::new(),
            pools: BTreeMap::new(),
            rows: Vec::new(),
        }
    }

    pub fn declare(&mut self, declaration: String) {
        self.declarations.insert(format!("declare {declaration}\n"));
    }

    /// Declares an intrinsic, and gives the text of a call.
    pub fn intrinsic(&mut self, result: &str, name: &str, args: &[(Type, &str)]) -> String {
        let types: Vec<_> = args.iter().map(|arg| arg.0.to_string()).collect();
        let args: Vec<_> = args.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        self.declare(format!("{result} @llvm.{name}({})", types.join(", ")));
        format!("call {result} @llvm.{name}({})", args.join(", "))
    }

    /// Defines a case whose two compilations must agree.
    pub fn case(&mut self, name: &str, inputs: Inputs, body: &str) {
        if self.keeps_one_in > 1 && !self.random.one_in(self.keeps_one_in) {
            return;
        }
        let symbol = format!("case{}", self.rows.len());
        let text = format!("; {name}\ndefine void @SELF_{symbol}{CASE_PARAMS} {{\n{body}}}\n");
        self.module += &text;
        let symbols = ["ours", "llc"].map(|side| format!("{side}_{symbol}"));
        self.compare(&format!("{symbol}, {name}"), symbols, inputs);
    }

    /// The first symbol is tested against the second.
    pub fn compare(&mut self, name: &str, symbols: [String; 2], inputs: Inputs) {
        let pools = inputs.map(|input| {
            let next = self.pools.len();
            input.map_or("ptr null".into(), |key| {
                format!("ptr @pool{}", self.pools.entry(key).or_insert(next))
            })
        });
        self.rows.push(Row { name: name.into(), symbols, pools: pools.join(", ") });
    }

    /// The driver's tables, in IR that suits every target.
    fn tables(&mut self) -> String {
        let mut text = String::new();
        let mut define = |name: String, bytes: &[u8]| {
            let escaped: String = bytes.iter().map(|byte| format!("\\{byte:02X}")).collect();
            writeln!(text, "@{name} = constant [{} x i8] c\"{escaped}\", align 64", bytes.len())
                .unwrap();
        };
        for (&(ty, domain), index) in &self.pools {
            let mut bytes = Vec::new();
            for _ in 0..self.pool_size {
                let (clean, bits) = (ty.sample(domain, &mut self.random), ty.bits * ty.lanes);
                let dirty = self.random.bits(8 * INPUT_SIZE - bits) << bits | &clean;
                for value in [clean, dirty] {
                    bytes.extend(
                        value
                            .to_bytes_le()
                            .into_iter()
                            .chain([0].repeat(INPUT_SIZE as usize))
                            .take(INPUT_SIZE as usize),
                    );
                }
            }
            define(format!("pool{index}"), &bytes);
        }
        let sizes = [self.rows.len() as u32, self.pool_size, self.out_size];
        for (name, size) in ["case_count", "pool_size", "out_size"].into_iter().zip(sizes) {
            define(name.into(), &size.to_le_bytes());
        }
        let mut cases = Vec::new();
        for (index, Row { name, symbols: [tested, reference], pools }) in
            self.rows.iter().enumerate()
        {
            define(format!("name{index}"), format!("{name}\0").as_bytes());
            cases.push(format!(
                "[6 x ptr] [ptr @name{index}, ptr @{tested}, ptr @{reference}, {pools}]"
            ));
        }
        let symbols: BTreeSet<_> = self.rows.iter().flat_map(|row| &row.symbols).collect();
        text.extend(symbols.iter().map(|symbol| format!("declare void @{symbol}{CASE_PARAMS}\n")));
        text + &format!("@cases = constant [{} x [6 x ptr]] [{}]\n", cases.len(), cases.join(", "))
    }

    /// Fails unless every case agrees, with each set of flags for our compiler.
    pub fn check(mut self, feature_sets: &[&[&str]]) {
        let (target, seed) = (self.target, self.seed);
        let folder =
            tempfile::Builder::new().prefix("bisel-differential-").tempdir().unwrap().keep();
        println!("seed {seed} in {}", folder.display());
        let path = |name: &str| folder.join(name);
        let module = self.declarations.iter().fold(self.module.clone(), |text, line| text + line);
        for (own, peer) in [("ours", "llc"), ("llc", "ours")] {
            let text =
                module.replace("@SELF", &format!("@{own}")).replace("@PEER", &format!("@{peer}"));
            std::fs::write(path(&format!("{own}.ll")), text).unwrap();
        }
        std::fs::write(path("tables.ll"), self.tables()).unwrap();
        target.compile(support::llvm("llc"), &path("tables.ll"), &path("tables.o"), &[]);
        let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/differential/driver.c");
        support::run(target.cc().args(["-O1", "-c"]).arg(driver).current_dir(&folder));
        let mut report = String::new();
        // The optimising tier takes every other set, ending with the last.
        let optimized =
            feature_sets.iter().rev().step_by(2).map(|it| [support::OPTIMIZED, it].concat());
        for (index, flags) in feature_sets.iter().map(|it| it.to_vec()).chain(optimized).enumerate()
        {
            target.compile(
                support::bisel(),
                &path("ours.ll"),
                &path("ours.o"),
                &[self.shared_flags, &flags].concat(),
            );
            if index == 0 {
                target.compile(
                    support::llvm("llc"),
                    &path("llc.ll"),
                    &path("llc.o"),
                    &[
                        &ORACLE_FLAGS,
                        self.shared_flags,
                        &["-O1"][..usize::from(self.optimizes_oracle)],
                    ]
                    .concat(),
                );
            }
            target.link(&["driver.o", "tables.o", "ours.o", "llc.o"].map(path), &path("program"));
            // A processor that has these three has all that the feature implies.
            let has_zmm =
                ["avx512bw", "avx512dq", "avx512vl"].map(|it| support::can_run(target, it));
            if flags.contains(&"-mattr=+zmm-arithmetic") && has_zmm.contains(&false) {
                continue;
            }
            let output = target.execute(&path("program"));
            if output != format!("ran {}\n", self.rows.len()) {
                writeln!(report, "seed {seed} with {flags:?}:\n{output:.6000}").unwrap();
            }
        }
        assert!(report.is_empty(), "{report}");
        std::fs::remove_dir_all(folder).unwrap();
    }
}

/// The address of a byte of `@out`, as a constant.
pub fn out_at(offset: u32) -> String {
    format!("getelementptr (i8, ptr @out, i64 {offset})")
}
