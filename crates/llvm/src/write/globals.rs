//! Everything outside the bodies. A declaration is written only if something mentions it.

use bisel_ir::{Constructor, Data, DataReloc, Function, Linkage, StackProtector, Symbol};
use bisel_ir::{SymbolData, SymbolKind, TlsModel, Type, Visibility};
use rustc_hash::FxHashMap;

use super::{Writer, commas, put, quoted, sigil, word};

const WASM32_LAYOUT: &str = "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20";

/// Ends with a space, unless it is empty.
fn prefix(data: &SymbolData) -> String {
    let mut text = String::from(match (data.linkage, &data.kind) {
        (Linkage::Weak, SymbolKind::Declared { .. }) => "extern_weak ",
        (_, SymbolKind::Declared { function: false }) => "external ",
        (Linkage::External, _) => "",
        (Linkage::Internal, _) => "internal ",
        (Linkage::Private, _) => "private ",
        (Linkage::Weak, _) => "weak ",
        (Linkage::Common, _) => "common ",
    });
    if data.visibility != Visibility::Default && !data.is_local() {
        put!(text, "{} ", word(data.visibility));
    } else if data.dso_local && !data.is_local() {
        text += "dso_local ";
    }
    match data.tls {
        None => {}
        Some(TlsModel::GeneralDynamic) => text += "thread_local ",
        Some(model) => put!(text, "thread_local({}) ", word(model)),
    }
    text
}

fn unnamed_addr(data: &SymbolData) -> &'static str {
    if data.unnamed_addr { "unnamed_addr " } else { "" }
}

impl Writer<'_> {
    pub(super) fn module(&mut self, bodies: &FxHashMap<Symbol, String>) -> String {
        let module = &self.program.module;
        let definitions: Vec<_> =
            module.symbols().map(|(symbol, data)| self.definition(symbol, data, bodies)).collect();
        let lists =
            self.list("ctors", &module.constructors) + &self.list("dtors", &module.destructors);
        let retained = module.symbols().filter(|(_, data)| data.retain);
        let retained: Vec<_> =
            retained.map(|(it, _)| format!("ptr {}", self.address(it, 0))).collect();

        // The reader numbers variables first, then functions, aliases and ifuncs.
        let (mut head, mut parts) = (self.head(), [const { String::new() }; 4]);
        for ((symbol, data), definition) in module.symbols().zip(definitions) {
            let name = &self.names[symbol.index()];
            let (usage, start) = (self.used.remove(name), prefix(data));
            match (&data.kind, usage) {
                (SymbolKind::Declared { function: false }, Some(_)) => {
                    put!(parts[0], "{name} = {start}global i8\n")
                }
                (SymbolKind::Declared { .. }, Some(ty)) => {
                    let lazy = if data.no_plt { " nonlazybind" } else { "" };
                    let (ty, names) = (self.declared_type(symbol).or(ty), self.host_names(symbol));
                    let whole = format!("{start}{}{lazy} {names}", prototype(name, ty));
                    put!(parts[1], "\ndeclare {}\n", whole.trim_end());
                }
                (SymbolKind::Data(_), _) => parts[0] += &definition,
                (SymbolKind::Function(_), _) => parts[1] += &definition,
                (SymbolKind::Alias { .. }, _) => parts[2] += &definition,
                _ => parts[3] += &definition,
            }
        }
        let (intrinsics, routines): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.used).into_iter().partition(|it| it.0.starts_with("@llvm."));
        for (name, ty) in routines.into_iter().chain(intrinsics) {
            put!(parts[1], "\ndeclare {}\n", prototype(&name, ty));
        }
        if !retained.is_empty() {
            let (count, all) = (retained.len(), commas(retained));
            put!(
                parts[0],
                "@llvm.used = appending global [{count} x ptr] [{all}], section \"llvm.metadata\"\n"
            );
        }
        head += &(parts.concat() + &lists + &self.flags());
        head.trim_start().into()
    }

    fn head(&self) -> String {
        let (module, mut text) = (&self.program.module, String::new());
        if let Some(name) = module.source_name {
            put!(text, "source_filename = {}\n", quoted(module.name(name)));
        }
        // Without one, the reader takes pointers to have 64 bits.
        if module.pointer == Type::I32 {
            put!(text, "target datalayout = \"{WASM32_LAYOUT}\"\n");
        }
        if let Some(triple) = &module.triple {
            put!(text, "target triple = {}\n", quoted(triple.as_bytes()));
        }
        for line in module.asm.split_inclusive(|&byte| byte == b'\n') {
            put!(text, "module asm {}\n", quoted(line.strip_suffix(b"\n").unwrap_or(line)));
        }
        let mut is_written = vec![false; module.comdats.len()];
        for index in module.symbols.iter().filter_map(|data| data.comdat) {
            let comdat = &module.comdats[index as usize];
            if !std::mem::replace(&mut is_written[index as usize], true) {
                let kind = if comdat.deduplicate { "any" } else { "nodeduplicate" };
                put!(text, "{} = comdat {kind}\n", sigil('$', module.name(comdat.name)));
            }
        }
        text + "\n"
    }

    fn flags(&self) -> String {
        let (module, mut flags) = (&self.program.module, Vec::new());
        flags.extend(module.pic.then(|| "i32 8, !\"PIC Level\", i32 2".to_string()));
        flags.extend(module.pie.then(|| "i32 7, !\"PIE Level\", i32 2".to_string()));
        let abi = module.abi.iter().map(|abi| quoted(abi.as_bytes()));
        flags.extend(abi.map(|abi| format!("i32 1, !\"target-abi\", !{abi}")));
        if flags.is_empty() && !module.has_flags {
            return String::new();
        } else if flags.is_empty() {
            // Only beside another flag does the lack of a PIC level mean something.
            flags.push("i32 1, !\"wchar_size\", i32 4".into());
        }
        let numbers = commas((0..flags.len()).map(|number| format!("!{number}")));
        let nodes =
            flags.iter().enumerate().map(|(number, flag)| format!("!{number} = !{{{flag}}}\n"));
        format!("\n!llvm.module.flags = !{{{numbers}}}\n{}", nodes.collect::<String>())
    }

    fn list(&mut self, kind: &str, entries: &[Constructor]) -> String {
        const TYPE: &str = "{ i32, ptr, ptr }";
        let items = commas(entries.iter().map(|entry| {
            let associated = entry.associated.map_or("null".into(), |it| self.address(it, 0));
            let function = self.address(entry.function, 0);
            format!("{TYPE} {{ i32 {}, ptr {function}, ptr {associated} }}", entry.priority)
        }));
        match entries.len() {
            0 => String::new(),
            count => {
                format!("@llvm.global_{kind} = appending global [{count} x {TYPE}] [{items}]\n")
            }
        }
    }

    fn definition(
        &mut self,
        symbol: Symbol,
        data: &SymbolData,
        bodies: &FxHashMap<Symbol, String>,
    ) -> String {
        let start =
            format!("{} = {}{}", self.names[symbol.index()], prefix(data), unnamed_addr(data));
        match data.kind {
            SymbolKind::Function(_) => format!("\ndefine {}{}", prefix(data), bodies[&symbol]),
            SymbolKind::Data(ref contents) => {
                let kind = if contents.read_only { "constant" } else { "global" };
                let places: String =
                    self.placement(data).iter().map(|it| format!(", {it}")).collect();
                format!(
                    "{start}{kind} {}{places}, align {}\n",
                    self.contents(contents),
                    1u64 << data.align_log2
                )
            }
            SymbolKind::Alias { target, offset, size } => {
                let is_code =
                    matches!(self.program.module.symbol(target).kind, SymbolKind::Function(_));
                let ty = if is_code { "void ()".into() } else { format!("[{size} x i8]") };
                let typed = if offset == 0 { "ptr " } else { "" };
                format!("{start}alias {ty}, {typed}{}\n", self.address(target, offset))
            }
            SymbolKind::Ifunc { resolver } => {
                format!("{start}ifunc void (), ptr {}\n", self.address(resolver, 0))
            }
            _ => String::new(),
        }
    }

    fn placement(&self, data: &SymbolData) -> Vec<String> {
        let module = &self.program.module;
        let section = data.section.map(|name| format!("section {}", quoted(module.name(name))));
        let comdat = data.comdat.map(|index| module.name(module.comdats[index as usize].name));
        section
            .into_iter()
            .chain(comdat.map(|name| format!("comdat({})", sigil('$', name))))
            .collect()
    }

    /// What follows a definition's parameters.
    pub(super) fn function_attributes(&mut self, function: &Function) -> String {
        let module = &self.program.module;
        let (data, info) = (module.symbol(function.symbol), module.function_info(function.symbol));
        let cpu = &module.cpus[info.cpu as usize];
        let mut text = format!(" {}", unnamed_addr(data));
        text += match info.stack_protector {
            StackProtector::None => "",
            StackProtector::Basic => "ssp ",
            StackProtector::Strong => "sspstrong ",
            StackProtector::Required => "sspreq ",
        };
        let flags = [
            (info.naked, "naked "),
            (info.cold, "cold "),
            (function.has_strict_floats, "strictfp "),
            (info.optimize_size, "optsize "),
            (data.no_plt, "nonlazybind "),
            (info.probe_stack, "\"probe-stack\"=\"inline-asm\" "),
        ];
        text.extend(flags.iter().filter(|flag| flag.0).map(|flag| flag.1));
        // Without it, LLVM keeps no chain of frames to walk.
        let walks = function.insts().iter().any(|inst| inst.op == bisel_ir::Op::FrameAddress);
        if walks || info.frame_pointer == bisel_ir::FramePointer::All {
            text += "\"frame-pointer\"=\"all\" ";
        } else if info.frame_pointer == bisel_ir::FramePointer::NonLeaf {
            text += "\"frame-pointer\"=\"non-leaf\" ";
        }
        for (key, value) in [
            ("target-cpu", &cpu.name),
            ("target-features", &cpu.features),
            ("tune-cpu", &cpu.tuned_for),
        ] {
            value.iter().for_each(|value| put!(text, "\"{key}\"={} ", quoted(value.as_bytes())));
        }
        text += &self.host_names(function.symbol);
        self.placement(data).iter().for_each(|place| put!(text, "{place} "));
        if data.align_log2 > 0 {
            put!(text, "align {} ", 1u64 << data.align_log2);
        }
        if let Some(personality) = info.personality {
            put!(text, "personality ptr {} ", self.address(personality, 0));
        }
        text
    }

    /// The type, and then the value.
    fn contents(&mut self, data: &Data) -> String {
        let module = &self.program.module;
        let bytes = &module.data[data.bytes.clone()];
        if let Some(unit @ 2..) = data.string_unit.map(usize::from) {
            let letter =
                |part: &[u8]| part.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte));
            let letters =
                bytes.chunks(unit).map(letter).chain([0]).map(|it| format!("i{} {it}", 8 * unit));
            return format!("[{} x i{}] [{}]", data.size / unit as u64, 8 * unit, commas(letters));
        }
        let (mut parts, mut next) = (Vec::new(), 0);
        let plain = |parts: &mut Vec<(String, String)>, start: u64, end: u64| {
            let own = bytes.get(start as usize..bytes.len().min(end as usize)).unwrap_or_default();
            let mut own =
                own[..own.iter().rposition(|&byte| byte != 0).map_or(0, |it| it + 1)].to_vec();
            // A few zeros stay with the text before them, so that a string is one array.
            if !own.is_empty() && end - start - (own.len() as u64) < 16 {
                own.resize((end - start) as usize, 0);
            }
            let zeros = end - start - own.len() as u64;
            parts.extend(
                (!own.is_empty())
                    .then(|| (format!("[{} x i8]", own.len()), format!("c{}", quoted(&own)))),
            );
            parts
                .extend((zeros > 0).then(|| (format!("[{zeros} x i8]"), "zeroinitializer".into())));
        };
        for reloc in &module.data_relocs[data.relocs.clone()] {
            plain(&mut parts, next, reloc.offset);
            parts.push(self.reloc(reloc));
            next = reloc.offset + u64::from(reloc.size);
        }
        plain(&mut parts, next, data.size);
        let typed = |(ty, value): &(String, String)| format!("{ty} {value}");
        match &parts[..] {
            [] => "[0 x i8] zeroinitializer".into(),
            [only] => typed(only),
            _ => format!(
                "<{{ {} }}> <{{ {} }}>",
                commas(parts.iter().map(|it| it.0.clone())),
                commas(parts.iter().map(typed))
            ),
        }
    }

    fn reloc(&mut self, reloc: &DataReloc) -> (String, String) {
        let (address, ty) =
            (self.address(reloc.symbol, reloc.addend), format!("i{}", 8 * reloc.size));
        let word = self.program.module.pointer;
        let is_whole = u32::from(reloc.size) == word.bytes();
        let Some(minus) = reloc.minus.map(|minus| self.address(minus, 0)) else {
            let narrow = format!("ptrtoint (ptr {address} to {ty})");
            return if is_whole { ("ptr".into(), address) } else { (ty, narrow) };
        };
        let wide = Type::int(word.bits().max(8 * u32::from(reloc.size)));
        let difference = format!(
            "sub ({wide} ptrtoint (ptr {address} to {wide}), {wide} ptrtoint (ptr {minus} to {wide}))"
        );
        let value = if u32::from(reloc.size) == wide.bytes() {
            difference
        } else {
            format!("trunc ({wide} {difference} to {ty})")
        };
        (ty, value)
    }
}

fn prototype(name: &str, ty: Option<(String, String)>) -> String {
    let (result, params) = ty.unwrap_or(("void".into(), String::new()));
    format!("{result} {name}({params})")
}
