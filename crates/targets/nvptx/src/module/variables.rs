//! Declares a module's variables, each after those whose addresses it holds.

use std::collections::BTreeSet;

use bisel_ir::gpu::Space;
use bisel_ir::{Data, DataReloc, Module, Symbol, SymbolKind};

use super::{is_function, linkage};
use crate::{names, put};

/// For a declaration that states none: enough for any access.
const ANY_ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    Started,
    Written,
}

/// A variable that is only declared is left out unless it is `named`.
pub fn write(module: &Module, named: &BTreeSet<Symbol>, text: &mut String) -> Result<(), String> {
    let mut progress = vec![Progress::Waiting; module.symbols.len()];
    let wanted = module.symbols().filter(|(symbol, it)| it.is_defined() || named.contains(symbol));
    for (root, _) in wanted {
        // Each with how many of its addresses have been followed.
        let mut path = vec![(root, 0)];
        while let Some((symbol, followed)) = path.pop() {
            if is_function(module.symbol(symbol)) || progress[symbol.index()] == Progress::Written {
                continue;
            }
            let failed = |cause| {
                format!("{cause} is not supported in PTX (in `@{}`)", module.display_name(symbol))
            };
            progress[symbol.index()] = Progress::Started;
            match relocs(module, symbol).get(followed) {
                Some(next) if progress[next.symbol.index()] == Progress::Started => {
                    return Err(failed("a cycle of addresses in initialisers"));
                }
                Some(next) => path.extend([(symbol, followed + 1), (next.symbol, 0)]),
                None => {
                    check(module, symbol).map_err(failed)?;
                    put!(text, "{};", declaration(module, symbol)?);
                    progress[symbol.index()] = Progress::Written;
                }
            }
        }
    }
    Ok(())
}

fn relocs(module: &Module, symbol: Symbol) -> &[DataReloc] {
    match &module.symbol(symbol).kind {
        SymbolKind::Data(data) => &module.data_relocs[data.relocs.clone()],
        _ => &[],
    }
}

fn space(module: &Module, symbol: Symbol) -> Space {
    module.gpu.spaces.get(&symbol).copied().unwrap_or_default()
}

fn check(module: &Module, symbol: Symbol) -> Result<(), &'static str> {
    let is_set =
        matches!(&module.symbol(symbol).kind, SymbolKind::Data(it) if !it.bytes.is_empty());
    match space(module, symbol) {
        Space::Local => return Err("a global variable in local memory"),
        Space::Shared if is_set => return Err("an initialiser for shared memory"),
        _ => {}
    }
    for reloc in relocs(module, symbol) {
        if reloc.size != 8 || reloc.offset % 8 != 0 || reloc.minus.is_some() {
            return Err("an address in an initialiser that is not one aligned pointer");
        } else if space(module, reloc.symbol) == Space::Shared {
            return Err("the address of shared memory in an initialiser");
        } else if reloc.addend != 0 && is_function(module.symbol(reloc.symbol)) {
            return Err("an offset from a function in an initialiser");
        }
    }
    Ok(())
}

fn declaration(module: &Module, symbol: Symbol) -> Result<String, String> {
    let (data, name) = (module.symbol(symbol), names::of(module, symbol)?);
    let start = format!("{}.{}", linkage(data), space(module, symbol).name());
    let align = 1u64 << data.align_log2;
    let SymbolKind::Data(contents) = &data.kind else {
        let align = if align == 1 { ANY_ALIGNMENT } else { align };
        return Ok(format!("{start} .align {align} .b8 {name}[]"));
    };
    let bytes = &module.data[contents.bytes.clone()];
    let (ty, unit, items) = match contents.relocs.is_empty() {
        true => ("b8", 1, bytes.iter().map(u8::to_string).collect()),
        false => ("u64", 8, words(module, contents)?),
    };
    let (align, count) = (align.max(unit), contents.size.div_ceil(unit).max(1));
    let rows: Vec<_> = items.chunks(24).map(|row: &[String]| row.join(", ")).collect();
    let values =
        if rows.is_empty() { String::new() } else { format!(" = {{{}}}", rows.join(",\n\t")) };
    Ok(format!("{start} .align {align} .{ty} {name}[{count}]{values}"))
}

fn words(module: &Module, data: &Data) -> Result<Vec<String>, String> {
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte));
    let mut words: Vec<_> =
        module.data[data.bytes.clone()].chunks(8).map(|it| number(it).to_string()).collect();
    for reloc in &module.data_relocs[data.relocs.clone()] {
        let name = names::of(module, reloc.symbol)?;
        words[reloc.offset as usize / 8] = match reloc.addend {
            _ if is_function(module.symbol(reloc.symbol)) => name.into_owned(),
            0 => format!("generic({name})"),
            addend => format!("generic({name})+{addend}"),
        };
    }
    Ok(words)
}
