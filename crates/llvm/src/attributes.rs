//! The attributes and calling conventions that change the code; all others are dropped.
//!
//! One that Bisel cannot honour is remembered by name, and refused if a call or a definition has it.

use bisel_ir::{CallConv, Extension, FramePointer, Role, StackProtector};

use crate::error::{Res, unsupported};
use crate::layout::align_log2;
use crate::types::TypeId;

/// An attribute that is named by a keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Align,
    AlignStack,
    ByVal,
    Cold,
    NoBuiltin,
    ElementType,
    Naked,
    StrictFloats,
    Nest,
    NonLazyBind,
    NoReturn,
    OptimizeSize,
    ReturnsTwice,
    SignExt,
    StructReturn,
    ZeroExt,
    Protector(StackProtector),
    /// An index into [`REFUSED`].
    Refused(u8),
    Ignored,
}

/// Each with its code in bitcode; those without one are strings.
const REFUSED: [(&str, Option<u64>); 19] = [
    ("inreg", Some(5)),
    ("inalloca", Some(38)),
    ("safestack", Some(44)),
    ("swiftself", Some(46)),
    ("swifterror", Some(47)),
    ("shadowcallstack", Some(58)),
    ("speculative_load_hardening", Some(59)),
    ("preallocated", Some(65)),
    ("swiftasync", Some(75)),
    ("fn_ret_thunk_extern", Some(84)),
    ("fentry-call", None),
    ("instrument-function-entry-inlined", None),
    ("instrument-function-exit-inlined", None),
    ("interrupt", None),
    ("no_caller_saved_registers", None),
    ("patchable-function-entry", None),
    ("split-stack", None),
    ("stackrealign", None),
    ("use-soft-float", None),
];

fn refused(name: &[u8]) -> Option<u8> {
    REFUSED.iter().position(|entry| entry.0.as_bytes() == name).map(|index| index as u8)
}

impl Keyword {
    pub fn from_code(code: u64) -> Keyword {
        match code {
            1 => Keyword::Align,
            3 => Keyword::ByVal,
            6 | 19 => Keyword::OptimizeSize,
            7 => Keyword::Naked,
            8 => Keyword::Nest,
            10 => Keyword::NoBuiltin,
            15 => Keyword::NonLazyBind,
            17 => Keyword::NoReturn,
            23 => Keyword::ReturnsTwice,
            24 => Keyword::SignExt,
            25 => Keyword::AlignStack,
            26 => Keyword::Protector(StackProtector::Basic),
            27 => Keyword::Protector(StackProtector::Required),
            28 => Keyword::Protector(StackProtector::Strong),
            29 => Keyword::StructReturn,
            34 => Keyword::ZeroExt,
            36 => Keyword::Cold,
            54 => Keyword::StrictFloats,
            77 => Keyword::ElementType,
            _ => match REFUSED.iter().position(|entry| entry.1 == Some(code)) {
                Some(index) => Keyword::Refused(index as u8),
                None => Keyword::Ignored,
            },
        }
    }

    /// `None` if the word is no attribute.
    #[rustfmt::skip]
    pub fn from_name(name: &[u8]) -> Option<Keyword> {
        Some(match name {
            b"align" => Keyword::Align,
            b"alignstack" => Keyword::AlignStack,
            b"byval" => Keyword::ByVal,
            b"cold" => Keyword::Cold,
            b"elementtype" => Keyword::ElementType,
            b"naked" => Keyword::Naked,
            b"strictfp" => Keyword::StrictFloats,
            b"nest" => Keyword::Nest,
            b"nobuiltin" => Keyword::NoBuiltin,
            b"nonlazybind" => Keyword::NonLazyBind,
            b"noreturn" => Keyword::NoReturn,
            b"optsize" | b"minsize" => Keyword::OptimizeSize,
            b"returns_twice" => Keyword::ReturnsTwice,
            b"signext" => Keyword::SignExt,
            b"sret" => Keyword::StructReturn,
            b"ssp" => Keyword::Protector(StackProtector::Basic),
            b"sspreq" => Keyword::Protector(StackProtector::Required),
            b"sspstrong" => Keyword::Protector(StackProtector::Strong),
            b"zeroext" => Keyword::ZeroExt,
            b"fn_ret_thunk_extern" | b"inalloca" | b"inreg" | b"preallocated"
            | b"safestack" | b"shadowcallstack" | b"speculative_load_hardening" | b"swiftasync"
            | b"swifterror" | b"swiftself" => Keyword::Refused(refused(name)?),
            b"allocalign" | b"allockind" | b"allocptr" | b"allocsize" | b"alwaysinline"
            | b"argmemonly" | b"builtin" | b"byref" | b"captures" | b"convergent"
            | b"coro_elide_safe" | b"coro_only_destroy_when_complete" | b"dead_on_return"
            | b"dead_on_unwind" | b"dereferenceable" | b"dereferenceable_or_null"
            | b"disable_sanitizer_instrumentation" | b"hot" | b"hybrid_patchable"
            | b"immarg" | b"inaccessiblemem_or_argmemonly" | b"inaccessiblememonly"
            | b"initializes" | b"inlinehint" | b"jumptable" | b"memory"
            | b"mustprogress" | b"noalias" | b"nocallback" | b"nocapture"
            | b"nocf_check" | b"nocreateundeforpoison" | b"nodivergencesource" | b"noduplicate"
            | b"noext" | b"nofpclass" | b"nofree" | b"noimplicitfloat" | b"noinline" | b"nomerge"
            | b"nonnull" | b"noprofile" | b"norecurse" | b"noredzone"
            | b"nosanitize_bounds" | b"nosanitize_coverage" | b"nosync" | b"noundef" | b"nounwind"
            | b"null_pointer_is_valid" | b"optdebug" | b"optforfuzzing" | b"optnone"
            | b"presplitcoroutine" | b"range" | b"readnone" | b"readonly" | b"returned"
            | b"sanitize_address" | b"sanitize_alloc_token" | b"sanitize_hwaddress"
            | b"sanitize_memory" | b"sanitize_memtag" | b"sanitize_numerical_stability"
            | b"sanitize_realtime" | b"sanitize_realtime_blocking" | b"sanitize_thread"
            | b"sanitize_type" | b"skipprofile" | b"speculatable" | b"uwtable"
            | b"vscale_range" | b"willreturn" | b"writable" | b"writeonly" => Keyword::Ignored,
            _ => return None,
        })
    }
}

/// The attributes of one parameter, of a result or of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub extension: Extension,
    pub role: Role,
    pub byval: TypeId,
    /// What an indirect operand of inline assembly points to.
    pub pointee: TypeId,
    pub naked: bool,
    pub strict_floats: bool,
    pub align: Option<u8>,
    pub stack_align: Option<u8>,
    pub returns_twice: bool,
    pub cold: bool,
    pub no_builtin: bool,
    pub no_return: bool,
    pub optimize_size: bool,
    pub frame_pointer: FramePointer,
    pub no_plt: bool,
    pub probe_stack: bool,
    pub protector: StackProtector,
    /// Indices into the module's attribute strings, plus one.
    pub cpu: u32,
    pub features: u32,
    pub tuned_for: u32,
    /// The same for WebAssembly's import module, import name and export name.
    pub host_names: [u32; 3],
    /// The same for a kernel's attributes that start with `nvvm.`, as lines of `name=value`.
    pub bounds: u32,
    refused: Option<u8>,
}

impl Attributes {
    /// `number` and `ty` are the argument, for the keywords that take one.
    pub fn add(&mut self, keyword: Keyword, number: u64, ty: TypeId) -> Res<()> {
        match keyword {
            Keyword::Align => self.align = Some(align_log2(number)?),
            Keyword::AlignStack => self.stack_align = Some(align_log2(number)?),
            Keyword::ByVal => (self.role, self.byval) = (Role::ByVal, ty),
            Keyword::ElementType => self.pointee = ty,
            Keyword::Cold => self.cold = true,
            Keyword::NoBuiltin => self.no_builtin = true,
            Keyword::NoReturn => self.no_return = true,
            Keyword::OptimizeSize => self.optimize_size = true,
            Keyword::Naked => self.naked = true,
            Keyword::StrictFloats => self.strict_floats = true,
            Keyword::Nest => self.role = Role::Nest,
            Keyword::StructReturn => self.role = Role::StructReturn,
            Keyword::SignExt => self.extension = Extension::Sign,
            Keyword::ZeroExt => self.extension = Extension::Zero,
            Keyword::NonLazyBind => self.no_plt = true,
            Keyword::ReturnsTwice => self.returns_twice = true,
            Keyword::Protector(level) => self.protector = stronger(self.protector, level),
            Keyword::Refused(index) => self.refused = Some(index),
            Keyword::Ignored => {}
        }
        Ok(())
    }

    /// Adds `"key"="value"`. Only a module's reader has `strings`; calls have no use for them.
    pub fn add_string(&mut self, key: &[u8], value: &[u8], strings: Option<&mut Vec<String>>) {
        let field = match key {
            b"target-cpu" => &mut self.cpu,
            b"target-features" => &mut self.features,
            b"tune-cpu" => &mut self.tuned_for,
            b"wasm-import-module" => &mut self.host_names[0],
            b"wasm-import-name" => &mut self.host_names[1],
            b"wasm-export-name" => &mut self.host_names[2],
            b"frame-pointer" => {
                return self.frame_pointer = match value {
                    b"all" => FramePointer::All,
                    b"non-leaf" | b"non-leaf-no-reserve" => FramePointer::NonLeaf,
                    _ => FramePointer::None,
                };
            }
            b"probe-stack" => return self.probe_stack = true,
            _ if key.starts_with(b"nvvm.") => return self.add_bound(key, value, strings),
            _ if matches!(value, b"false" | b"0") => return,
            _ => return self.refused = refused(key).or(self.refused),
        };
        if let Some(strings) = strings {
            strings.push(String::from_utf8_lossy(value).into_owned());
            *field = strings.len() as u32;
        }
    }

    #[cold]
    fn add_bound(&mut self, key: &[u8], value: &[u8], strings: Option<&mut Vec<String>>) {
        // A parameter that is promised not to change is compiled like any other.
        let Some(strings) = strings.filter(|_| key != b"nvvm.grid_constant") else { return };
        if self.bounds == 0 {
            strings.push(String::new());
            self.bounds = strings.len() as u32;
        }
        let line = [&key[b"nvvm.".len()..], b"=", value, b"\n"].concat();
        strings[self.bounds as usize - 1] += &String::from_utf8_lossy(&line);
    }

    /// These attributes, with those of `other` where they say nothing.
    pub fn or(self, other: Attributes) -> Attributes {
        fn either<T: Default + PartialEq>(first: T, second: T) -> T {
            if first == T::default() { second } else { first }
        }
        Attributes {
            extension: either(self.extension, other.extension),
            role: either(self.role, other.role),
            byval: either(self.byval, other.byval),
            pointee: either(self.pointee, other.pointee),
            naked: self.naked | other.naked,
            strict_floats: self.strict_floats | other.strict_floats,
            align: self.align.or(other.align),
            stack_align: self.stack_align.or(other.stack_align),
            returns_twice: self.returns_twice | other.returns_twice,
            cold: self.cold | other.cold,
            no_builtin: self.no_builtin | other.no_builtin,
            no_return: self.no_return | other.no_return,
            optimize_size: self.optimize_size | other.optimize_size,
            frame_pointer: either(self.frame_pointer, other.frame_pointer),
            no_plt: self.no_plt | other.no_plt,
            probe_stack: self.probe_stack | other.probe_stack,
            protector: stronger(self.protector, other.protector),
            cpu: either(self.cpu, other.cpu),
            features: either(self.features, other.features),
            tuned_for: either(self.tuned_for, other.tuned_for),
            host_names: [0, 1, 2].map(|at| either(self.host_names[at], other.host_names[at])),
            bounds: either(self.bounds, other.bounds),
            refused: self.refused.or(other.refused),
        }
    }

    #[inline]
    pub fn is_rarely_called(&self) -> bool {
        self.cold | self.no_return
    }

    pub fn check_supported(&self) -> Res<()> {
        let Some(index) = self.refused else { return Ok(()) };
        unsupported(format_args!("the attribute `{}`", REFUSED[index as usize].0))
    }

    fn changes_abi(&self) -> bool {
        Attributes { align: None, ..*self } != Attributes::default()
    }
}

fn stronger(a: StackProtector, b: StackProtector) -> StackProtector {
    if a as u8 > b as u8 { a } else { b }
}

/// The attributes of a function or a call.
#[derive(Clone, Debug, Default)]
pub struct AttributeList {
    pub function: Attributes,
    /// By position, in order: 0 is the result, and the parameters count from 1.
    values: Vec<(u32, Attributes)>,
    /// Whether any value has more than an alignment.
    pub changes_abi: bool,
}

impl AttributeList {
    pub fn clear(&mut self) {
        self.function = Attributes::default();
        self.values.clear();
        self.changes_abi = false;
    }

    /// Positions must be given in order.
    #[inline]
    pub fn push(&mut self, position: u32, attributes: Attributes) {
        if attributes != Attributes::default() {
            self.changes_abi |= attributes.changes_abi();
            self.values.push((position, attributes));
        }
    }

    pub fn at(&self, position: usize) -> Attributes {
        let found = self.values.binary_search_by_key(&position, |entry| entry.0 as usize);
        found.map(|index| self.values[index].1).unwrap_or_default()
    }
}

/// The conventions that have a keyword and that a front end for our targets might use.
const CONVENTIONS: [(u32, &str); 30] = [
    (0, "ccc"),
    (8, "fastcc"),
    (9, "coldcc"),
    (10, "ghccc"),
    (13, "anyregcc"),
    (14, "preserve_mostcc"),
    (15, "preserve_allcc"),
    (16, "swiftcc"),
    (17, "cxx_fast_tlscc"),
    (18, "tailcc"),
    (19, "cfguard_checkcc"),
    (20, "swifttailcc"),
    (21, "preserve_nonecc"),
    (64, "x86_stdcallcc"),
    (65, "x86_fastcallcc"),
    (70, "x86_thiscallcc"),
    (71, "ptx_kernel"),
    (72, "ptx_device"),
    (75, "spir_func"),
    (76, "spir_kernel"),
    (77, "intel_ocl_bicc"),
    (78, "x86_64_sysvcc"),
    (79, "win64cc"),
    (80, "x86_vectorcallcc"),
    (83, "x86_intrcc"),
    (91, "amdgpu_kernel"),
    (92, "x86_regcallcc"),
    (97, "aarch64_vector_pcs"),
    (98, "aarch64_sve_vector_pcs"),
    (110, "riscv_vector_cc"),
];

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Convention(pub u32);

impl Convention {
    pub const KERNEL: Convention = Convention(71);
    pub const DEVICE: Convention = Convention(72);

    pub fn from_name(name: &[u8]) -> Option<Convention> {
        let entry = CONVENTIONS.iter().find(|entry| entry.1.as_bytes() == name);
        entry.map(|entry| Convention(entry.0))
    }

    #[inline]
    pub fn lower(self) -> Res<CallConv> {
        match self.0 {
            // `x86_64_sysvcc` is the C convention wherever objects are ELF.
            0 | 78 => Ok(CallConv::C),
            8 => Ok(CallConv::Fast),
            9 => Ok(CallConv::Cold),
            number => match CONVENTIONS.iter().find(|entry| entry.0 == number) {
                Some((_, name)) => unsupported(format_args!("the calling convention `{name}`")),
                None => unsupported(format_args!("the calling convention `cc {number}`")),
            },
        }
    }
}
