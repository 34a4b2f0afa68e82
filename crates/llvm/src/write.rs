//! Writes a program back out as LLVM text, for the tools that cut modules down.
//!
//! The text means what the program does and has the same ABI. What the reader drops is gone: types of
//! memory, names of values, debug information, and attributes that are only promises. Reading it gives
//! the same text again, except that `callbr` gains blocks each time.

mod body;
mod call;
mod constants;
mod globals;
mod instruction;
mod interface;
mod signature;

use std::collections::BTreeMap;

use bisel_ir::{Block, Function, Interface, Program, Symbol};
use rustc_hash::FxHashMap;

/// Appends formatted text to a string.
macro_rules! put {
    ($out:expr, $($format:tt)*) => { $out.push_str(&format!($($format)*)) };
}
use put;

struct Writer<'p> {
    program: &'p Program,
    /// By symbol, with the `@`. A label has its `blockaddress`.
    names: Vec<String>,
    interfaces: FxHashMap<Symbol, &'p Interface>,
    /// By name: what is called or mentioned, and its type as a function, once that is known.
    used: BTreeMap<String, Option<(String, String)>>,
}

pub fn write(program: &Program) -> String {
    let module = &program.module;
    let spell = |(symbol, data): (Symbol, &bisel_ir::SymbolData)| match module.name(data.name) {
        b"" => format!("@.unnamed.{}", symbol.0),
        // The mark says that the rest is the symbol's very name.
        name if name.starts_with(b"llvm.") || name[0] == 1 => sigil('@', &[b"\x01", name].concat()),
        name => sigil('@', name),
    };
    let mut names: Vec<_> = module.symbols().map(spell).collect();
    for function in program.functions.iter().filter(|function| !function.labels.is_empty()) {
        let (own, blocks) = (names[function.symbol.index()].clone(), block_numbers(function));
        for &(label, block) in &function.labels {
            names[label.index()] = format!("blockaddress({own}, %b{})", blocks[&block]);
        }
    }
    let interfaces = module.interfaces.iter().map(|it| (it.function, it)).collect();
    let mut writer = Writer { program, names, interfaces, used: BTreeMap::new() };
    let bodies = program.functions.iter().map(|it| (it.symbol, body::write(&mut writer, it)));
    let bodies = bodies.collect();
    writer.module(&bodies)
}

/// The reachable blocks in their order, and then the others that have an address.
fn written_blocks(function: &Function) -> impl Iterator<Item = Block> {
    let all = (0..function.block_count() as u32).map(Block);
    let others =
        all.filter(|&it| function.block(it).address_taken && !function.block(it).is_reachable());
    function.layout().iter().copied().chain(others)
}

fn block_numbers(function: &Function) -> FxHashMap<Block, usize> {
    written_blocks(function).zip(0..).collect()
}

fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => put!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}

/// A name with its sigil, in quotes if it needs them.
fn sigil(sigil: char, name: &[u8]) -> String {
    let is_plain = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._$".contains(byte));
    format!("{sigil}{}", if is_plain { String::from_utf8_lossy(name).into() } else { quoted(name) })
}

fn commas(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// An enum's variant in lower case.
fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

impl Writer<'_> {
    /// The symbol's address plus an offset, as a constant of type `ptr`.
    fn address(&mut self, symbol: Symbol, offset: i64) -> String {
        self.mention(self.names[symbol.index()].clone(), offset)
    }

    fn mention(&mut self, name: String, offset: i64) -> String {
        self.used.entry(name.clone()).or_default();
        if offset == 0 { name } else { format!("getelementptr (i8, ptr {name}, i64 {offset})") }
    }

    /// The first call of a function that is not defined here gives it its type.
    fn note_call(&mut self, name: &str, result: &str, params: &str) {
        self.used.entry(name.into()).or_default().get_or_insert((result.into(), params.into()));
    }
}
