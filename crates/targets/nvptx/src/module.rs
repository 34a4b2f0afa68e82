//! Writes a module. PTX wants everything declared before it is named, so the order is: prototypes,
//! variables, runtime routines, and the bodies in the order of their symbols.

mod variables;

use std::collections::{BTreeMap, BTreeSet};

use bisel_emit::Features;
use bisel_ir::gpu::Bound;
use bisel_ir::{Linkage, Module, Symbol, SymbolData, SymbolKind};

use crate::abi::Prototype;
use crate::description::{DESCRIPTION, feature};
use crate::{Routine, names, put};

/// The first version of PTX that has all the processors but `sm_90a`, times ten.
const VERSION: u32 = 78;

/// The features of a processor. No other can stand in for one that is unknown.
pub fn processor(name: &str) -> Result<Features, String> {
    DESCRIPTION.cpu(name).ok_or_else(|| {
        let known: Vec<_> = DESCRIPTION.cpus.iter().map(|it| it.0).collect();
        format!("the GPU `{name}` is not supported; those that are: {}", known.join(", "))
    })
}

/// There is a routine for each function that the module defines.
pub fn write(
    module: &Module,
    routines: Vec<Routine>,
    features: Features,
) -> Result<String, String> {
    let asm = str::from_utf8(&module.asm).map_err(|_| "the module's assembly is not UTF-8")?;
    write_with(module, routines, features, asm)
}

/// `preamble` follows the header.
pub(crate) fn write_with(
    module: &Module,
    mut routines: Vec<Routine>,
    features: Features,
    preamble: &str,
) -> Result<String, String> {
    check(module)?;
    routines.sort_by_key(|routine| routine.symbol);
    let mut text = header(module, &routines, features) + preamble;
    let in_code = routines.iter().flat_map(|routine| &routine.needs.symbols).copied();
    let named: BTreeSet<_> = in_code.chain(module.data_relocs.iter().map(|it| it.symbol)).collect();
    let prototypes = prototypes(module, &routines)?;
    for &symbol in named.iter().filter(|&&symbol| is_function(module.symbol(symbol))) {
        // Of a function that is neither defined nor called, only the address matters.
        let unknown = Prototype { params: Vec::new(), result: None };
        let prototype = prototypes.get(&symbol).copied().unwrap_or(&unknown);
        put!(text, "{};", heading(module, symbol, prototype)?);
    }
    variables::write(module, &named, &mut text)?;
    let runtime: BTreeSet<_> = routines.iter().flat_map(|it| &it.needs.runtime).collect();
    text.extend(runtime.into_iter().flat_map(|definition| ["\n", definition]));
    for routine in &routines {
        put!(text, "\n{}", heading(module, routine.symbol, &routine.prototype)?);
        for (bound, numbers) in module.gpu.kernels.get(&routine.symbol).into_iter().flatten() {
            let numbers: Vec<_> = numbers.iter().map(u32::to_string).collect();
            put!(text, "{} {}", directive(*bound), numbers.join(", "));
        }
        text += &routine.body;
    }
    Ok(text)
}

fn check(module: &Module) -> Result<(), String> {
    if !module.constructors.is_empty() || !module.destructors.is_empty() {
        return Err("global constructors and destructors are not supported in PTX".into());
    }
    for (symbol, data) in module.symbols() {
        let what = match data.kind {
            _ if data.tls.is_some() => "the thread-local variable",
            SymbolKind::Alias { .. } => "the alias",
            SymbolKind::Ifunc { .. } => "the ifunc",
            SymbolKind::Label { .. } => return Err("`blockaddress` is not supported in PTX".into()),
            _ => continue,
        };
        return Err(format!("{what} `{}` is not supported in PTX", module.display_name(symbol)));
    }
    Ok(())
}

fn header(module: &Module, routines: &[Routine], features: Features) -> String {
    let mut version = if features.has(feature::SM_90A) { 80 } else { VERSION };
    // Our own instructions need no more, and an older version suits more drivers.
    if !module.asm.is_empty() || routines.iter().any(|routine| routine.needs.has_assembly) {
        let lists = module.cpus.iter().filter_map(|cpu| cpu.features.as_deref());
        let asked = lists.flat_map(|list| list.split(',')).filter_map(|it| it.strip_prefix("+ptx"));
        version = asked.filter_map(|it| it.parse().ok()).fold(version, u32::max);
    }
    let newest = DESCRIPTION.cpus.iter().rfind(|cpu| features.has(cpu.1));
    let target = newest.expect("the oldest processor needs no feature").0;
    format!(".version {}.{}\n.target {target}\n.address_size 64\n\n", version / 10, version % 10)
}

/// From a function's definition, or else from its calls.
fn prototypes<'a>(
    module: &Module,
    routines: &'a [Routine],
) -> Result<BTreeMap<Symbol, &'a Prototype>, String> {
    let mut known: BTreeMap<_, _> = routines.iter().map(|it| (it.symbol, &it.prototype)).collect();
    for routine in routines {
        for (callee, prototype) in &routine.needs.callees {
            if *known.entry(*callee).or_insert(prototype) != prototype {
                let [caller, callee] = [routine.symbol, *callee].map(|it| module.display_name(it));
                return Err(format!(
                    "`{caller}` calls `{callee}` with another type than it has elsewhere, which is not supported in PTX"
                ));
            }
        }
    }
    Ok(known)
}

fn heading(module: &Module, symbol: Symbol, prototype: &Prototype) -> Result<String, String> {
    let kind = if module.gpu.kernels.contains_key(&symbol) { "entry" } else { "func" };
    let rest = prototype.declare(&names::of(module, symbol)?);
    Ok(format!("{}.{kind} {rest}", linkage(module.symbol(symbol))))
}

fn directive(bound: Bound) -> &'static str {
    match bound {
        Bound::MostThreads => ".maxntid",
        Bound::ExactThreads => ".reqntid",
        Bound::FewestBlocksPerProcessor => ".minnctapersm",
        Bound::MostRegisters => ".maxnreg",
    }
}

fn linkage(data: &SymbolData) -> &'static str {
    match data.linkage {
        _ if !data.is_defined() => ".extern ",
        Linkage::External => ".visible ",
        Linkage::Weak | Linkage::Common => ".weak ",
        Linkage::Internal | Linkage::Private => "",
    }
}

pub(crate) fn is_function(data: &SymbolData) -> bool {
    matches!(data.kind, SymbolKind::Function(_) | SymbolKind::Declared { function: true })
}
