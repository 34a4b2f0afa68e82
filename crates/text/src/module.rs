//! A module's tables: its attributes, and an operation for each symbol and debug node.
//!
//! Symbols keep their order, which the object shows. One whose name is empty or not its own gets
//! another in the text, and keeps the real one in `name`. Functions that come last, and about
//! which there is no more to say than `private`, declare themselves.

mod check;

use bisel_ir::debug::Id;
use bisel_ir::{
    Comdat, Data, DataReloc, FunctionInfo, Linkage, Module, Name, Symbol, SymbolData, SymbolKind,
    Type,
};
use bisel_mlir::{Attribute, Dictionary, Operation, Result, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::field::{Align, At, Builder, Bytes, Fields, Names, Read, Record, Scope, require};
use crate::{FORMAT, Settings, debug, syntax};

pub const TRIPLE: &str = "bisel.triple";
const FORMAT_NAME: &str = "bisel.format";
const KINDS: [&str; 6] =
    ["bisel.declare", "bisel.code", "bisel.data", "bisel.alias", "bisel.ifunc", "bisel.label"];

/// By symbol: its name in the text.
pub fn unique_names(module: &Module) -> Vec<Vec<u8>> {
    let own = |data: &SymbolData| module.name(data.name);
    let all: FxHashSet<_> = module.symbols.iter().map(own).collect();
    let mut taken = FxHashSet::from_iter([&[][..]]);
    let unique = |(symbol, data): (Symbol, &SymbolData)| {
        let mut name = own(data).to_vec();
        if !taken.insert(own(data)) {
            name = format!("unnamed.{}", symbol.0).into();
            while all.contains(&name[..]) {
                name.push(b'_');
            }
        }
        name
    };
    module.symbols().map(unique).collect()
}

pub fn write_attributes(
    module: &Module,
    settings: &Settings,
    names: &Names,
) -> Dictionary<'static> {
    let (mut out, text) = (Builder::new(names), |name| Bytes(module.name(name).into()));
    let comdats = module.comdats.iter().map(|it| (text(it.name), it.deduplicate));
    out.put(FORMAT_NAME, &FORMAT);
    out.put("bisel.after", &settings.after);
    out.put(TRIPLE, &settings.triple);
    out.put("bisel.cpu", &settings.cpu);
    out.put("bisel.features", &settings.features);
    out.put("bisel.abi", &settings.abi);
    out.put("bisel.executable", &settings.is_executable);
    out.put("bisel.for_size", &settings.for_size);
    out.put("bisel.source", &module.source_name.map(text));
    out.put("bisel.cpus", &module.cpus[1..].to_vec());
    out.put("bisel.comdats", &comdats.collect::<Vec<_>>());
    out.put("bisel.constructors", &module.constructors);
    out.put("bisel.destructors", &module.destructors);
    out.put("bisel.asm", &Bytes(module.asm.clone()));
    out.put("bisel.unit", &module.unit);
    out.attributes
}

pub fn write_operations<'n>(
    module: &'n Module,
    names: &'n Names<'n>,
) -> impl Iterator<Item = Operation<'static>> + 'n {
    let symbols =
        (0..listed_count(module, names)).map(|it| write_symbol(module, Symbol(it), names));
    symbols.chain(debug::write_nodes(&module.nodes, Id(1), names))
}

/// How many symbols come before those that declare themselves.
pub fn listed_count(module: &Module, names: &Names) -> u32 {
    let needs_listing = |&symbol: &u32| {
        let (operation, data) =
            (write_symbol(module, Symbol(symbol), names), module.symbol(Symbol(symbol)));
        let is_private = data.linkage == Linkage::Internal && data.dso_local;
        operation.name != "bisel.code"
            || operation.attributes.0.len() != if is_private { 3 } else { 1 }
    };
    (0..module.symbols.len() as u32).rfind(needs_listing).map_or(0, |last| last + 1)
}

fn write_symbol(module: &Module, symbol: Symbol, names: &Names) -> Operation<'static> {
    let SymbolData {
        name,
        kind,
        linkage,
        visibility,
        dso_local,
        unnamed_addr,
        retain,
        no_plt,
        align_log2,
        tls,
        section,
        comdat,
    } = module.symbol(symbol);
    let (mut out, text) = (Builder::new(names), |name: &Name| Bytes(module.name(*name).into()));
    out.immediate(&symbol);
    out.put_unless("name", &text(name), &Bytes(names.symbols[symbol.index()].clone()));
    out.put("linkage", linkage);
    out.put("visibility", visibility);
    out.put("dso_local", dso_local);
    out.put("unnamed_addr", unnamed_addr);
    out.put("retain", retain);
    out.put("no_plt", no_plt);
    out.put("align", &Align(*align_log2));
    out.put("tls", tls);
    out.put("section", &section.as_ref().map(text));
    out.put("comdat", comdat);
    let name = write_kind(module, kind, &mut out);
    out.operation(name)
}

/// Gives the name of the operation.
fn write_kind(module: &Module, kind: &SymbolKind, out: &mut Builder) -> &'static str {
    match kind {
        SymbolKind::Declared { function } => {
            out.put("function", function);
            "bisel.declare"
        }
        SymbolKind::Function(info) => {
            info.put(out);
            "bisel.code"
        }
        SymbolKind::Data(Data { size, bytes, relocs, read_only, string_unit }) => {
            out.put("read_only", read_only);
            out.put("string_unit", string_unit);
            out.put("size", size);
            out.put("bytes", &Bytes(module.data[bytes.clone()].into()));
            out.put("relocations", &module.data_relocs[relocs.clone()].to_vec());
            "bisel.data"
        }
        SymbolKind::Alias { target, offset, size } => {
            out.put("target", target);
            out.put("offset", offset);
            out.put("size", size);
            "bisel.alias"
        }
        SymbolKind::Ifunc { resolver } => {
            out.put("resolver", resolver);
            "bisel.ifunc"
        }
        SymbolKind::Label { function } => {
            out.put("function", function);
            "bisel.label"
        }
        SymbolKind::Assembled { .. } => unreachable!("only the writers meet one"),
    }
}

pub fn check_format(module: &Operation) -> Result<()> {
    match module.attributes.get(FORMAT_NAME) {
        Some(given) if given.as_integer() != Some(FORMAT.into()) => {
            Err(module.span.error(format!(
                "the text has format {:.20}, and this version of Bisel reads format {FORMAT}",
                given.untyped().to_string()
            )))
        }
        _ => Ok(()),
    }
}

/// The operation that declares each symbol, and the symbols by name.
pub struct Declarations<'o> {
    operations: Vec<&'o Operation<'o>>,
    pub symbols: FxHashMap<Vec<u8>, Symbol>,
}

pub fn function_name<'o>(function: &'o Operation) -> Result<&'o [u8]> {
    let name = function.attributes.get(syntax::NAME).and_then(Attribute::as_bytes);
    name.ok_or_else(|| function.span.error("the function has no name"))
}

fn declared_name<'o>(operation: &'o Operation) -> Result<&'o [u8]> {
    match syntax::immediates(operation) {
        _ if syntax::is_function(operation) => function_name(operation),
        [Attribute::Symbol(path)] if path.len() == 1 => Ok(&path[0]),
        _ => Err(operation.span.error("expected the one symbol that this declares")),
    }
}

impl<'o> Declarations<'o> {
    /// A function that nothing declares declares itself.
    pub fn find(all: &'o [Operation<'o>]) -> Result<Declarations<'o>> {
        let mut found = Declarations { operations: Vec::new(), symbols: FxHashMap::default() };
        let (functions, others): (Vec<_>, _) = all.iter().partition(|it| syntax::is_function(it));
        for operation in others.into_iter().filter(|it| it.name != debug::NODE).chain(functions) {
            let is_function = syntax::is_function(operation);
            let has_values = !operation.results.is_empty() || !operation.operands.is_empty();
            if has_values || !(is_function || KINDS.contains(&&*operation.name)) {
                let message = format!("this `{}` cannot stand in a module", operation.name);
                return Err(operation.span.error(message));
            }
            let name = declared_name(operation)?;
            if !found.symbols.contains_key(name) {
                found.symbols.insert(name.into(), Symbol(found.operations.len() as u32));
                found.operations.push(operation);
            } else if !is_function {
                return Err(operation.span.error("the symbol is declared twice"));
            }
        }
        Ok(found)
    }

    pub fn span(&self, symbol: Symbol) -> Span {
        self.operations[symbol.index()].span
    }

    /// `outer` has the module's attributes, and `all` are its operations.
    pub fn read(
        &self,
        outer: &Operation,
        all: &[Operation],
        scope: &Scope,
    ) -> Result<(Module, Settings)> {
        let mut module = Module::new(Type::I64);
        let settings = Fields::of(outer, scope, |fields| read_attributes(fields, &mut module))?;
        for &operation in &self.operations {
            let name = module.add_name(declared_name(operation)?);
            let data = if syntax::is_function(operation) {
                let visibility = operation.attributes.get(syntax::VISIBILITY);
                let is_private = visibility.and_then(Attribute::as_str) == Some("private");
                let linkage = if is_private { Linkage::Internal } else { Linkage::External };
                let data = SymbolData::new(name, SymbolKind::Function(FunctionInfo::default()));
                SymbolData { linkage, dso_local: is_private, ..data }
            } else {
                Fields::of(operation, scope, |it| {
                    read_symbol(&operation.name, name, it, &mut module)
                })?
            };
            module.add_symbol(data);
        }
        for node in all.iter().filter(|operation| operation.name == debug::NODE) {
            debug::read_node(node, scope, &mut module.nodes)?;
        }
        let mut checker = check::Checker::new(&module);
        module.symbols().try_for_each(|(it, data)| checker.symbol(data).at(self.span(it)))?;
        checker.tables().at(outer.span)?;
        Ok((module, settings))
    }
}

fn read_attributes(fields: &mut Fields, module: &mut Module) -> Read<Settings> {
    fields.allow(&[syntax::NAME]);
    module.source_name = fields.given("bisel.source")?.map(|Bytes(name)| module.add_name(&name));
    module.cpus.extend(fields.get::<Vec<_>>("bisel.cpus")?);
    for (Bytes(name), deduplicate) in fields.get::<Vec<_>>("bisel.comdats")? {
        let name = module.add_name(&name);
        module.comdats.push(Comdat { name, deduplicate });
    }
    module.constructors = fields.get("bisel.constructors")?;
    module.destructors = fields.get("bisel.destructors")?;
    module.asm = fields.get::<Bytes>("bisel.asm")?.0;
    module.unit = fields.get("bisel.unit")?;
    Ok(Settings {
        after: fields.get("bisel.after")?,
        triple: fields.get(TRIPLE)?,
        cpu: fields.get("bisel.cpu")?,
        features: fields.get("bisel.features")?,
        abi: fields.get("bisel.abi")?,
        is_executable: fields.get("bisel.executable")?,
        for_size: fields.get("bisel.for_size")?,
    })
}

fn read_symbol(
    kind: &str,
    name: Name,
    fields: &mut Fields,
    module: &mut Module,
) -> Read<SymbolData> {
    fields.immediate::<Symbol>()?;
    Ok(SymbolData {
        kind: read_kind(kind, fields, module)?,
        name: fields.given("name")?.map_or(name, |Bytes(name)| module.add_name(&name)),
        linkage: fields.get("linkage")?,
        visibility: fields.get("visibility")?,
        dso_local: fields.get("dso_local")?,
        unnamed_addr: fields.get("unnamed_addr")?,
        retain: fields.get("retain")?,
        no_plt: fields.get("no_plt")?,
        align_log2: fields.get::<Align>("align")?.0,
        tls: fields.get("tls")?,
        section: fields.given("section")?.map(|Bytes(name)| module.add_name(&name)),
        comdat: fields.get("comdat")?,
    })
}

fn read_kind(kind: &str, fields: &mut Fields, module: &mut Module) -> Read<SymbolKind> {
    Ok(match kind {
        "bisel.declare" => SymbolKind::Declared { function: fields.get("function")? },
        "bisel.code" => SymbolKind::Function(FunctionInfo::take(fields)?),
        "bisel.alias" => SymbolKind::Alias {
            target: fields.get("target")?,
            offset: fields.get("offset")?,
            size: fields.get("size")?,
        },
        "bisel.ifunc" => SymbolKind::Ifunc { resolver: fields.get("resolver")? },
        "bisel.label" => SymbolKind::Label { function: fields.get("function")? },
        _ => {
            let (Bytes(bytes), size) = (fields.get("bytes")?, fields.get("size")?);
            require!(bytes.len() as u64 <= size, "there are more bytes than the size allows");
            let (first_byte, first_reloc) = (module.data.len(), module.data_relocs.len());
            module.data.extend(bytes);
            module.data_relocs.extend(fields.get::<Vec<DataReloc>>("relocations")?);
            SymbolKind::Data(Data {
                size,
                bytes: first_byte..module.data.len(),
                relocs: first_reloc..module.data_relocs.len(),
                read_only: fields.get("read_only")?,
                string_unit: fields.get("string_unit")?,
            })
        }
    })
}
