//! Sorts the arguments of a C compiler into sources, outputs and the rest.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bisel::OptLevel;

use crate::wrapper::concat;

/// The flags whose value is the next argument. `-Xarch_*` and `-Xopenmp-target*` are so too.
const TAKE_VALUES: &str = "-A -B -D -F -G -I -L -MF -MJ -MQ -MT -T -U -Xanalyzer -Xassembler -Xclang \
    -Xlinker -Xpreprocessor -arch -b -cxx-isystem -dependency-dot -dependency-file -dumpdir -e \
    -fdebug-compilation-dir -fmodules-user-build-path -framework -idirafter -iframework -imacros \
    -imultilib -include -include-pch -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay \
    -iwithprefix -iwithprefixbefore -iwithsysroot -l -meabi -mllvm -mthread-model -o -resource-dir \
    -rpath -serialize-diagnostics -stdlib++-isystem -target -u -working-directory -x -z --config \
    --define-macro --for-linker --force-link --imacros --include --include-directory --language \
    --library-directory --output --param --prefix --rtlib --serialize-diagnostics --std --stdlib \
    --sysroot --undefine-macro";

/// With these, no machine code is made. A `*` stands for any rest.
const OTHER_GOALS: &str = "-E -M -MM -### -emit-ast -emit-llvm -fsyntax-only --analyze --precompile \
    --preprocess --dependencies --user-dependencies --help* -help --version -dumpmachine -dumpversion \
    -print-* --print-*";

/// These ask something of the backend that leaves no trace in the IR, or that Bisel does not read.
const REFUSED: &str = "-fbasic-block-sections=* -fcf-protection -fcf-protection=full \
    -fcf-protection=branch -femulated-tls -ffixed-* -fno-use-init-array -fstack-size-section \
    -fstack-usage -fwasm-exceptions -fxray-instrument -fzero-call-used-regs=* -mbranch-protection=* -mcmodel=kernel \
    -mcmodel=large -mexecute-only -mharden-sls=* -mindirect-branch* -mlvi-* -mretpoline* -save-temps* \
    --save-temps* -working-directory*";

const OPTIMIZE: &[u8] = b"--optimize=";

const EXTENSIONS: &str = "c i C cc CC cp cpp CPP cxx CXX c++ C++ ii cppm ccm cxxm c++m iim ll bc";
const LANGUAGES: &str = "c c++ cpp-output c++-cpp-output c++-module ir";

fn is_in(list: &str, word: &OsStr) -> bool {
    list.split(' ').any(|entry| match entry.strip_suffix('*') {
        Some(start) => word.as_bytes().starts_with(start.as_bytes()),
        None => word == entry,
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    #[default]
    Link,
    Object,
    Assembly,
    /// Nothing for Bisel to do.
    Other,
}

pub struct Source {
    pub path: PathBuf,
    /// From `-x`.
    pub language: Option<OsString>,
}

impl Source {
    /// Its name in the current folder, with another extension.
    pub fn renamed(&self, extension: &str) -> PathBuf {
        Path::new(self.path.file_name().unwrap_or_default()).with_extension(extension)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Everywhere,
    /// Makes the front end write a file.
    Dependencies,
    /// Inputs, outputs and goals, which each step states anew.
    Last,
    /// An index into the sources.
    Source(usize),
}

#[derive(Default)]
pub struct Invocation {
    pub goal: Goal,
    pub sources: Vec<Source>,
    pub has_other_inputs: bool,
    pub opt_level: OptLevel,
    pub function_sections: bool,
    pub data_sections: bool,
    pub refused: Option<OsString>,
    /// How many inputs are not just for the linker.
    translated: usize,
    output: Option<PathBuf>,
    words: Vec<(OsString, Use)>,
}

impl Invocation {
    pub fn parse(arguments: Vec<OsString>) -> Invocation {
        let (mut this, mut arguments) = (Invocation::default(), arguments.into_iter());
        let (mut language, mut has_flags, mut is_lto) = (None, true, false);
        while let Some(word) = arguments.next() {
            if !has_flags || word == "-" || !word.as_bytes().starts_with(b"-") {
                this.add_input(word, &language);
                continue;
            }
            let takes_value =
                is_in(TAKE_VALUES, &word) || is_in("-Xarch_* -Xopenmp-target*", &word);
            let value = takes_value.then(|| arguments.next());
            if value == Some(None) {
                this.goal = Goal::Other;
            }
            let value = value.flatten();
            let value_of = |short: &str, long: &str| match &value {
                Some(value) => (word == short || word == long).then(|| value.clone()),
                None => {
                    let long = word
                        .as_bytes()
                        .strip_prefix(long.as_bytes())
                        .and_then(|it| it.strip_prefix(b"="));
                    long.or(word.as_bytes().strip_prefix(short.as_bytes()))
                        .map(|it| OsStr::from_bytes(it).into())
                }
            };
            let mut usage = Use::Last;
            if let Some(output) = value_of("-o", "--output") {
                this.output = Some(output.into());
            } else if let Some(name) = value_of("-x", "--language") {
                language = Some(name).filter(|name| name != "none");
            } else if word == "--" {
                has_flags = false;
                continue;
            } else {
                is_lto = is_in("-flto -flto=*", &word) || (is_lto && word != "-fno-lto");
                usage = this.note_flag(&word);
            }
            if let Some(option) =
                value.as_ref().filter(|it| word == "-mllvm" && is_in("-wasm-* --wasm-*", it))
            {
                this.refused = Some(option.clone());
            }
            this.words.extend([word].into_iter().chain(value).map(|word| (word, usage)));
        }
        if is_lto {
            this.refused = Some("-flto".into());
        }
        let has_many_outputs = this.goal != Goal::Link && this.translated > 1;
        if this.sources.is_empty() || (has_many_outputs && this.output.is_some()) {
            this.goal = Goal::Other;
        }
        this
    }

    fn add_input(&mut self, mut word: OsString, language: &Option<OsString>) {
        let extension = Path::new(&word).extension().unwrap_or_default();
        let is_source = language
            .as_ref()
            .map_or_else(|| is_in(EXTENSIONS, extension), |it| is_in(LANGUAGES, it));
        self.translated +=
            usize::from(is_source || language.is_some() || is_in("s S sx h hh hpp", extension));
        if word.len() > 1 && word.as_bytes().starts_with(b"-") {
            word = concat("./", word);
        }
        if is_source {
            self.words.push((word.clone(), Use::Source(self.sources.len())));
            self.sources.push(Source { path: word.into(), language: language.clone() });
        } else {
            self.has_other_inputs = true;
            self.words.push((word, Use::Last));
        }
    }

    fn note_flag(&mut self, flag: &OsStr) -> Use {
        let is_off = flag.as_bytes().ends_with(b"=none") || flag.as_bytes().ends_with(b"=skip");
        match flag.as_bytes() {
            b"-c" | b"--compile" => self.goal = self.goal.max(Goal::Object),
            b"-S" | b"--assemble" => self.goal = self.goal.max(Goal::Assembly),
            b"-ffunction-sections" => self.function_sections = true,
            b"-fno-function-sections" => self.function_sections = false,
            b"-fdata-sections" => self.data_sections = true,
            b"-fno-data-sections" => self.data_sections = false,
            b"-O" | b"-Ofast" | b"-Og" | b"--optimize" => self.opt_level = OptLevel::Speed,
            [b'-', b'O', level @ ..] => self.note_level(level),
            flag if flag.starts_with(OPTIMIZE) => self.note_level(&flag[OPTIMIZE.len()..]),
            _ if is_in(OTHER_GOALS, flag) => self.goal = Goal::Other,
            _ if is_in(REFUSED, flag) && !is_off => self.refused = Some(flag.into()),
            _ => {}
        }
        match () {
            _ if is_in("-c --compile -S --assemble", flag) => Use::Last,
            _ if is_in("-M* -Wp,-M* --write-dependencies --write-user-dependencies", flag) => {
                Use::Dependencies
            }
            _ => Use::Everywhere,
        }
    }

    /// clang takes any higher number for 3, and has flags such as `-ObjC` that are no level.
    fn note_level(&mut self, level: &[u8]) {
        let level = String::from_utf8_lossy(level);
        let level = level.parse::<u32>().map_or(level, |number| number.min(3).to_string().into());
        self.opt_level = level.parse().unwrap_or(self.opt_level);
    }

    fn has(&self, list: &str) -> bool {
        self.words.iter().any(|(word, usage)| {
            matches!(usage, Use::Everywhere | Use::Dependencies) && is_in(list, word)
        })
    }

    /// The flags for compiling one source.
    pub fn flags(&self, is_front_end: bool) -> Vec<OsString> {
        let applies =
            |usage| usage == Use::Everywhere || (is_front_end && usage == Use::Dependencies);
        self.words.iter().filter(|word| applies(word.1)).map(|word| word.0.clone()).collect()
    }

    pub fn output_for(&self, source: &Source) -> PathBuf {
        let extension = if self.goal == Goal::Assembly { "s" } else { "o" };
        self.output.clone().unwrap_or_else(|| source.renamed(extension))
    }

    /// Names the files that clang would name after its output, which is a pipe here.
    pub fn side_outputs(&self, source: &Source) -> Vec<OsString> {
        let output = self.output.clone().unwrap_or_else(|| source.renamed("o"));
        let mut flags = Vec::<OsString>::new();
        if self.has("-MD -MMD -Wp,-MD* -Wp,-MMD* --write-dependencies --write-user-dependencies") {
            if !self.has("-MF* -Wp,-MD,* -Wp,-MMD,*") {
                flags.extend(["-MF".into(), output.with_extension("d").into()]);
            }
            if !self.has("-MT* -MQ*") {
                flags.extend(["-MQ".into(), output.clone().into()]);
            }
        }
        // One program has several sources, so then each one's name is part of its files' names.
        let beside = |extension| match self.goal {
            Goal::Link => {
                let program = self.output.as_deref().unwrap_or("a".as_ref()).as_os_str();
                PathBuf::from(
                    [program, "-".as_ref(), source.renamed(extension).as_ref()]
                        .into_iter()
                        .collect::<OsString>(),
                )
            }
            _ => output.with_extension(extension),
        };
        for (flag, extension) in [("-ftime-trace", "json"), ("-fmodule-output", "pcm")] {
            flags.extend(self.has(flag).then(|| concat(&format!("{flag}="), beside(extension))));
        }
        for (asking, flag, extension) in
            [("-ftest-coverage", "notes", "gcno"), ("-fprofile-arcs", "data", "gcda")]
        {
            if self.has(asking) || self.has("--coverage -coverage") {
                let path = std::path::absolute(beside(extension)).unwrap_or_default();
                flags.extend(["-Xclang".into(), concat(&format!("-coverage-{flag}-file="), path)]);
            }
        }
        flags
    }

    /// The arguments for the link, given each source's object; else those for the other inputs.
    pub fn rest(&self, objects: &[PathBuf]) -> Vec<OsString> {
        let replaced = |(word, usage): &(OsString, Use)| match *usage {
            Use::Source(_) if self.goal != Goal::Link => Vec::new(),
            Use::Source(index) => match &self.sources[index].language {
                Some(language) => {
                    vec!["-xnone".into(), objects[index].clone().into(), concat("-x", language)]
                }
                None => vec![objects[index].clone().into()],
            },
            _ => vec![word.clone()],
        };
        let mut words: Vec<_> = self.words.iter().flat_map(replaced).collect();
        // clang warns of a language that no input follows.
        words.push("-Wno-unused-command-line-argument".into());
        words
    }
}
