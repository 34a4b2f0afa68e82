//! Takes an object apart into its functions, so that code which has run already need not run again.

use std::collections::HashMap;
use std::ops::Range;

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use wasmparser::{
    KnownCustom, Linking, Parser, Payload, RelocationType, SymbolInfo, TypeRef, Validator,
};

/// By name: each function's bytes, and the names that it refers to.
type Functions = HashMap<String, Vec<u8>>;

/// The error is for WebAssembly that is not valid.
pub fn by_name(object: &[u8]) -> Result<Functions, String> {
    if !Parser::is_core_wasm(object) {
        return Ok(of_elf(object));
    }
    let wasm = Wasm::read(object).map_err(|error| format!("the object is damaged: {error}"))?;
    if let Err(error) = Validator::new().validate_all(object) {
        let culprit = wasm.bodies.iter().find(|body| body.1.contains(&error.offset()));
        return Err(format!("`{}` is not valid: {error}", culprit.map_or("the object", |it| it.0)));
    }
    let code = |(name, range): &(&str, Range<usize>)| {
        let first = wasm.references.partition_point(|it| it.0 < range.start);
        let own = wasm.references[first..].iter().take_while(|it| it.0 < range.end);
        let bytes = object[range.clone()].iter().chain(own.flat_map(|it| it.1.as_bytes()));
        (name.to_string(), bytes.copied().collect())
    };
    Ok(wasm.bodies.iter().map(code).collect())
}

fn of_elf(object: &[u8]) -> Functions {
    let file = object::File::parse(object).unwrap();
    let text = file.section_by_name(".text").unwrap();
    let name = |target| {
        if let RelocationTarget::Symbol(it) = target {
            file.symbol_by_index(it).unwrap().name_bytes().unwrap()
        } else {
            b""
        }
    };
    let mut names: Vec<_> =
        text.relocations().map(|(offset, it)| (offset, name(it.target()))).collect();
    names.sort();
    let code = |symbol: object::Symbol| {
        let (start, end) = (symbol.address(), symbol.address() + symbol.size());
        let own =
            names[names.partition_point(|it| it.0 < start)..].iter().take_while(|it| it.0 < end);
        let bytes = text.data().unwrap()[start as usize..end as usize]
            .iter()
            .chain(own.flat_map(|it| it.1));
        (symbol.name().unwrap().into(), bytes.copied().collect())
    };
    file.symbols().filter(|symbol| symbol.section_index() == Some(text.index())).map(code).collect()
}

/// Places are offsets in the file.
#[derive(Default)]
struct Wasm<'a> {
    bodies: Vec<(&'a str, Range<usize>)>,
    /// In order: the symbols that the code names.
    references: Vec<(usize, &'a str)>,
}

impl<'a> Wasm<'a> {
    fn read(object: &'a [u8]) -> wasmparser::Result<Wasm<'a>> {
        let (mut wasm, mut imports, mut symbols, mut start) =
            (Wasm::default(), Vec::new(), Vec::new(), 0);
        for payload in Parser::new(0).parse_all(object) {
            match payload? {
                Payload::ImportSection(all) => {
                    for import in all {
                        let import = import?;
                        imports
                            .extend(matches!(import.ty, TypeRef::Func(_)).then_some(import.name));
                    }
                }
                Payload::CodeSectionStart { range, .. } => start = range.start,
                Payload::CodeSectionEntry(body) => wasm.bodies.push(("", body.range())),
                Payload::CustomSection(section) => match section.as_known() {
                    KnownCustom::Linking(parts) => {
                        for part in parts {
                            let Linking::SymbolTable(table) = part? else { continue };
                            for symbol in table {
                                symbols.push(wasm.name(symbol?, &imports));
                            }
                        }
                    }
                    KnownCustom::Reloc(all) if section.name() == "reloc.CODE" => {
                        for entry in all.entries() {
                            let entry = entry?;
                            if entry.ty != RelocationType::TypeIndexLeb {
                                wasm.references.push((
                                    start + entry.offset as usize,
                                    symbols[entry.index as usize],
                                ));
                            }
                        }
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(wasm)
    }

    /// Also gives it to the symbol's body.
    fn name(&mut self, symbol: SymbolInfo<'a>, imports: &[&'a str]) -> &'a str {
        match symbol {
            SymbolInfo::Func { index, name, .. } => {
                match (index as usize).checked_sub(imports.len()) {
                    None => imports[index as usize],
                    Some(body) => {
                        self.bodies[body].0 = name.expect("a definition has a name");
                        self.bodies[body].0
                    }
                }
            }
            SymbolInfo::Data { name, .. } => name,
            _ => "",
        }
    }
}
