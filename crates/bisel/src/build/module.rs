//! A module under construction: its names, and the code of the functions that are finished.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;

use bisel_emit::Features;
use bisel_ir::{self as ir, FunctionInfo, SymbolData, SymbolKind, Visibility};
use bisel_target::Refusal;
use bisel_target::legalize::is_runtime_routine;
use rustc_hash::FxHashMap;

use super::c_types::CTypeData;
use super::compiler::Workshop;
use super::crew::{self, Crew, Outline};
use super::handles::Owner;
use super::signatures::SignatureData;
use super::{Compiler, DataKind, Function, FunctionBuilder, Signature, Symbol, Type, merge};
use crate::worker::{Compiled, Setting};
use crate::{Error, FileType, OptLevel, write};

/// Who defines a name, and who can see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Linkage {
    /// Defined elsewhere: by the host, another module, or [merged](Module::merge) bitcode.
    Import,
    /// Defined here, for all to see.
    Export,
    /// Defined here, for this module alone. Its name may be empty.
    Local,
    /// Defined here, for the executable or shared library that the module is linked into.
    Hidden,
    /// Exported, but a definition elsewhere may take its place.
    Weak,
}

impl Linkage {
    /// All of them, in the order in which the C header numbers them.
    pub const ALL: &[Linkage] =
        &[Linkage::Import, Linkage::Export, Linkage::Local, Linkage::Hidden, Linkage::Weak];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// With the index of its signature.
    Function(u32),
    Data(DataKind),
}

pub(super) struct Declaration {
    pub kind: Kind,
    pub linkage: Linkage,
    pub is_defined: bool,
    pub is_used: bool,
}

/// Functions and data that are compiled together. [`Compiler::module`] makes one.
///
/// Declare things in any order, define those that are not imports, and then [`write`](Module::write)
/// the module or [`load`](crate::Jit::load) it. A call that fails leaves the module usable.
///
/// Once a module has a few thousand instructions, other threads compile its finished functions while
/// you build the next, as far as [`Options::jobs`](crate::Options::jobs) allows. They end with the
/// module, which a forked child therefore must not use.
///
/// ```
/// use bisel::{Compiler, FileType, Linkage, Options, Type};
///
/// let mut options = Options::default();
/// options.triple = Some("aarch64-unknown-linux-gnu".into());
/// options.file_type = FileType::Assembly;
/// let mut module = Compiler::new(&options)?.module("hello");
///
/// let puts = module.signature(&[module.pointer_type()], &[Type::I32]);
/// let puts = module.declare_function("puts", puts, Linkage::Import)?;
/// let main = module.signature(&[], &[Type::I32]);
/// let main = module.declare_function("main", main, Linkage::Export)?;
///
/// let mut f = module.build(main)?;
/// let text = f.module().constant(b"Hello\0", 1)?;
/// let text = f.address(text);
/// f.call(puts, &[text]);
/// let zero = f.int(Type::I32, 0);
/// f.ret(&[zero]);
/// f.finish()?;
///
/// let mut assembly = Vec::new();
/// module.write(&mut assembly)?;
/// assert!(String::from_utf8_lossy(&assembly).contains("bl\tputs"));
/// # Ok::<(), bisel::Error>(())
/// ```
pub struct Module {
    pub(super) compiler: Compiler,
    pub(super) owner: Owner,
    pub(super) ir: ir::Module,
    /// Both by symbol, but merged symbols have no declaration.
    pub(super) direct: Vec<bool>,
    pub(super) declarations: Vec<Declaration>,
    pub(super) names: FxHashMap<Box<[u8]>, ir::Symbol>,
    pub(super) signatures: Vec<SignatureData>,
    pub(super) c_types: Vec<CTypeData>,
    pub(super) source_files: Vec<ir::debug::Id>,
    /// By this thread, and by the crew once it has finished.
    pub(super) compiled: Compiled,
    pub(super) compiled_by_crew: Vec<Compiled>,
    crew: Option<Crew>,
    /// Only kept up for the optimiser, and for WebAssembly.
    outline: Outline,
    /// Of the functions that are finished.
    function_count: usize,
    weight: usize,
    libraries: Vec<Cow<'static, [u8]>>,
    pub(super) workshop: Workshop,
}

impl Module {
    pub(super) fn new(compiler: Compiler, name: &str) -> Module {
        let pointer = compiler.0.target.architecture.pointer;
        let mut ir = ir::Module::new(pointer);
        ir.source_name = Some(ir.add_name(name.as_bytes()));
        Module {
            workshop: compiler.lend(),
            compiler,
            owner: Owner::new(),
            ir,
            direct: Vec::new(),
            declarations: Vec::new(),
            names: FxHashMap::default(),
            signatures: Vec::new(),
            c_types: Vec::new(),
            source_files: Vec::new(),
            compiled: Compiled::default(),
            compiled_by_crew: Vec::new(),
            crew: None,
            outline: Outline::new(pointer),
            function_count: 0,
            weight: 0,
            libraries: Vec::new(),
        }
    }

    /// The integer type of addresses and of sizes.
    #[inline]
    pub fn pointer_type(&self) -> Type {
        Type(self.ir.pointer)
    }

    /// Makes a function known, so that it can be called and [built](Module::build). To declare it
    /// again in the same way gives the same handle.
    pub fn declare_function(
        &mut self,
        name: &str,
        signature: Signature,
        linkage: Linkage,
    ) -> Result<Function, Error> {
        let (index, data) = self.signature_data(signature)?;
        if data.is_variadic() && linkage != Linkage::Import {
            fail!("`{name}` is variadic, and such a function can only be imported");
        }
        let info = FunctionInfo { probe_stack: true, ..FunctionInfo::default() };
        let is_typed_import =
            linkage == Linkage::Import && self.compiler.0.target.architecture.checks_signatures;
        let prototype = is_typed_import.then(|| {
            let ir::Signature { params, results, .. } = data.lowered();
            ir::Prototype {
                params: params.into(),
                results: results.into(),
                is_variadic: data.is_variadic(),
            }
        });
        let symbol =
            self.declare(name, Kind::Function(index), linkage, SymbolKind::Function(info))?;
        if prototype.is_some() {
            self.ir.interfaces.push(ir::Interface {
                function: symbol,
                prototype,
                ..Default::default()
            });
        }
        Ok(Function::new(self.owner, symbol.0))
    }

    pub(super) fn declare(
        &mut self,
        name: &str,
        kind: Kind,
        linkage: Linkage,
        definition: SymbolKind,
    ) -> Result<ir::Symbol, Error> {
        if let Some(&known) = self.names.get(name.as_bytes()) {
            let old = &self.declarations[known.index()];
            let is_same_kind = match (old.kind, kind) {
                (Kind::Function(a), Kind::Function(b)) => {
                    self.signatures[a as usize] == self.signatures[b as usize]
                }
                (a, b) => a == b,
            };
            if !is_same_kind || old.linkage != linkage {
                fail!("`{name}` is already declared in another way");
            }
            return Ok(known);
        } else if name.contains('\0') {
            fail!("the name `{}` contains a zero byte", name.escape_debug());
        } else if name.is_empty() && linkage != Linkage::Local {
            fail!("only a local function or variable may have an empty name");
        }
        // A local `fmod` must not catch the calls that `FRem` makes.
        let spelling = match linkage == Linkage::Local && is_runtime_routine(name) {
            true => self.ir.add_name(format!("{name}.{}", self.ir.symbols.len()).as_bytes()),
            false => self.ir.add_name(name.as_bytes()),
        };
        let mut data = SymbolData::new(spelling, definition);
        match linkage {
            Linkage::Import => {
                data.kind = SymbolKind::Declared { function: matches!(kind, Kind::Function(_)) }
            }
            Linkage::Export => data.dso_local = true,
            Linkage::Local if name.is_empty() => data.linkage = ir::Linkage::Private,
            Linkage::Local => data.linkage = ir::Linkage::Internal,
            Linkage::Hidden => data.visibility = Visibility::Hidden,
            Linkage::Weak => data.linkage = ir::Linkage::Weak,
        }
        data.tls =
            (kind == Kind::Data(DataKind::ThreadLocal)).then_some(ir::TlsModel::GeneralDynamic);
        let symbol = self.add_symbol(data);
        self.declarations.push(Declaration { kind, linkage, is_defined: false, is_used: false });
        if !name.is_empty() {
            self.names.insert(name.as_bytes().into(), symbol);
        }
        Ok(symbol)
    }

    pub(super) fn add_symbol(&mut self, data: SymbolData) -> ir::Symbol {
        self.direct.push(self.compiler.0.target.relocation_model.is_direct(&data));
        self.ir.add_symbol(data)
    }

    /// Notes that something refers to the symbol.
    #[inline]
    pub(super) fn use_symbol(&mut self, symbol: Symbol) -> Result<(ir::Symbol, Kind), Error> {
        symbol.look_up(self.owner, |index| {
            let declaration = self.declarations.get_mut(index as usize)?;
            declaration.is_used = true;
            Some((ir::Symbol(index), declaration.kind))
        })
    }

    /// Refuses a second definition, and one of an import.
    pub(super) fn check_definable(&self, symbol: ir::Symbol) -> Result<(), Error> {
        let (declaration, name) =
            (&self.declarations[symbol.index()], || self.ir.display_name(symbol));
        if declaration.linkage == Linkage::Import {
            fail!("`{}` is an import, so it cannot be defined here", name());
        } else if declaration.is_defined {
            fail!("`{}` is already defined", name());
        }
        Ok(())
    }

    /// Starts the body of a function. It stays undefined until [`finish`](FunctionBuilder::finish)
    /// succeeds.
    pub fn build(&mut self, function: Function) -> Result<FunctionBuilder<'_>, Error> {
        let (symbol, signature) = function.look_up(self.owner, |index| {
            match self.declarations.get(index as usize)?.kind {
                Kind::Function(signature) => Some((ir::Symbol(index), signature)),
                Kind::Data(_) => None,
            }
        })?;
        self.check_definable(symbol)?;
        Ok(FunctionBuilder::new(self, symbol, signature))
    }

    /// Compiles a function of merged IR.
    pub(super) fn compile(
        &mut self,
        function: &ir::Function,
        features: Features,
    ) -> Result<(), Refusal> {
        let setting = Setting {
            features,
            ..self.compiler.0.setting(self.function_count, &self.ir, &self.direct)
        };
        self.function_count += 1;
        self.workshop.worker.compile(setting, None, function, &mut self.compiled)
    }

    /// Compiles a function that was built here, or has it compiled. Another may be left in its place.
    pub(super) fn submit(&mut self, function: &mut ir::Function) -> Result<(), Refusal> {
        let (shared, order) = (&*self.compiler.0, self.function_count);
        let Workshop { worker, spares, .. } = &mut self.workshop;
        worker.prepare(function, shared.features)?;
        self.function_count += 1;
        if shared.options.opt_level == OptLevel::None {
            self.weight += crew::weight(function);
        } else {
            self.weight += crew::OPTIMIZED_WEIGHT * crew::weight(function);
        }
        if shared.options.opt_level != OptLevel::None || shared.target.backend.is_none() {
            self.outline.learn(&self.ir.symbols);
        }
        // A listing and a log need the names, which the crew does not have.
        let needs_names = shared.options.file_type != FileType::Object
            || shared.options.control.records_decisions;
        if self.weight >= crew::WEIGHT_TO_START && !needs_names {
            let crew = self.crew.get_or_insert_with(|| Crew::new(&self.compiler));
            if crew.wants(function) {
                crew.take(order, function, &self.ir, spares);
                return Ok(());
            }
        }
        worker.generate(
            shared.setting(order, &self.ir, &self.direct),
            &self.outline.0,
            function,
            &mut self.compiled,
        )
    }

    fn dismiss_crew(&mut self) -> Result<(), Error> {
        let Some(crew) = self.crew.take() else { return Ok(()) };
        let (shared, Workshop { worker, spares, .. }) = (&*self.compiler.0, &mut self.workshop);
        let outcome = crew.finish(spares, |order, function| {
            worker.generate(
                shared.setting(order, &self.ir, &self.direct),
                &self.outline.0,
                function,
                &mut self.compiled,
            )
        });
        self.compiled_by_crew = outcome.map_err(|failure| {
            let name = self.ir.display_name(failure.symbol);
            Error::new(failure.refusal).in_function(Some(name.into()))
        })?;
        Ok(())
    }

    /// Offers LLVM IR, as bitcode or as text, to define the module's imports. When the module is
    /// written or loaded, whatever it reaches of that is compiled into it, and the rest is left out.
    ///
    /// The copies are local to this module, variables included. They may call what it exports.
    ///
    /// ```
    /// use bisel::{Compiler, Jit, Linkage, Type};
    ///
    /// let mut module = Compiler::for_host()?.module("example");
    /// module.merge(b"define i32 @seven() { ret i32 7 }".as_slice());
    /// let signature = module.signature(&[], &[Type::I32]);
    /// let seven = module.declare_function("seven", signature, Linkage::Import)?;
    /// let main = module.declare_function("main", signature, Linkage::Export)?;
    ///
    /// let mut f = module.build(main)?;
    /// f.tail_call(seven, &[]);
    /// f.finish()?;
    ///
    /// // SAFETY: there are no constructors, and the function has this type.
    /// let code = unsafe { Jit::new().load(module) }?;
    /// assert_eq!(unsafe { code.function::<extern "C" fn() -> i32>("main") }?(), 7);
    /// # Ok::<(), bisel::Error>(())
    /// ```
    pub fn merge(&mut self, ir: impl Into<Cow<'static, [u8]>>) {
        self.libraries.push(ir.into());
    }

    /// Writes an object or assembly, as the compiler's options say. Nothing is written unless all
    /// that was declared here has been defined.
    pub fn write(mut self, output: &mut dyn Write) -> Result<(), Error> {
        let is_missing = |it: &Declaration| !it.is_defined && it.linkage != Linkage::Import;
        if let Some(index) = self.declarations.iter().position(is_missing) {
            fail!(
                "`{}` is declared but never defined",
                self.ir.display_name(ir::Symbol(index as u32))
            );
        }
        self.dismiss_crew()?;
        let libraries = std::mem::take(&mut self.libraries);
        let module_asm = merge::run(&mut self, &libraries)?;
        let Module { compiler, ir, compiled, compiled_by_crew: mut all, workshop, .. } = self;
        all.push(compiled);
        compiler.take_back(workshop);
        let (target, options) = (&compiler.0.target, &compiler.0.options);
        write::write(ir, module_asm, all, target, options, output).map(drop)
    }

    pub(crate) fn file_type(&self) -> FileType {
        self.compiler.0.options.file_type
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.ir.source_name.map(|name| String::from_utf8_lossy(self.ir.name(name)));
        f.debug_struct("Module").field("name", &name.unwrap_or_default()).finish_non_exhaustive()
    }
}
