//! Prints a module's symbols and data, one per line.

use std::fmt::{self, Display, Formatter};

use super::{Offset, word};
use crate::{Data, FunctionInfo, Module, StackProtector, SymbolData, SymbolKind, Visibility};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(triple) = &self.triple {
            writeln!(f, "triple {triple}")?;
        }
        if let Some(abi) = &self.abi {
            writeln!(f, "abi {abi}")?;
        }
        if self.pic || self.pie {
            writeln!(f, "{}", if self.pie { "pie" } else { "pic" })?;
        }
        if !self.asm.is_empty() {
            writeln!(f, "asm \"{}\"", self.asm.escape_ascii())?;
        }
        for (symbol, data) in self.symbols() {
            write!(f, "@{}:", self.display_name(symbol))?;
            self.write_attributes(f, data)?;
            self.write_kind(f, &data.kind)?;
            writeln!(f)?;
        }
        for (kind, list) in [("constructor", &self.constructors), ("destructor", &self.destructors)]
        {
            for entry in list {
                write!(f, "{kind} {} @{}", entry.priority, self.display_name(entry.function))?;
                if let Some(associated) = entry.associated {
                    write!(f, " with @{}", self.display_name(associated))?;
                }
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

impl Module {
    fn write_attributes(&self, f: &mut Formatter<'_>, data: &SymbolData) -> fmt::Result {
        write!(f, " {}", word(data.linkage))?;
        if data.visibility != Visibility::Default {
            write!(f, " {}", word(data.visibility))?;
        }
        let flags = [
            (data.dso_local, "dso_local"),
            (data.unnamed_addr, "unnamed_addr"),
            (data.retain, "retain"),
            (data.no_plt, "no_plt"),
        ];
        flags.iter().filter(|flag| flag.0).try_for_each(|flag| write!(f, " {}", flag.1))?;
        if data.align_log2 != 0 {
            write!(f, " align({})", 1u64 << data.align_log2)?;
        }
        if let Some(model) = data.tls {
            write!(f, " tls({})", word(model))?;
        }
        if let Some(section) = data.section {
            write!(f, " section({})", self.name(section).escape_ascii())?;
        }
        if let Some(comdat) = data.comdat.map(|index| &self.comdats[index as usize]) {
            let kind = if comdat.deduplicate { "comdat" } else { "group" };
            write!(f, " {kind}({})", self.name(comdat.name).escape_ascii())?;
        }
        Ok(())
    }

    fn write_kind(&self, f: &mut Formatter<'_>, kind: &SymbolKind) -> fmt::Result {
        let name = |symbol| self.display_name(symbol);
        match kind {
            SymbolKind::Declared { function: true } => f.write_str(" declared function"),
            SymbolKind::Declared { function: false } => f.write_str(" declared data"),
            SymbolKind::Function(info) => self.write_function(f, info),
            SymbolKind::Data(data) => self.write_data(f, data),
            SymbolKind::Alias { target, offset, size } => {
                write!(f, " alias({size}) @{}{}", name(*target), Offset(*offset))
            }
            SymbolKind::Ifunc { resolver } => write!(f, " ifunc @{}", name(*resolver)),
            SymbolKind::Assembled { .. } => f.write_str(" assembled"),
            SymbolKind::Label { function } => write!(f, " label in @{}", name(*function)),
        }
    }

    fn write_function(&self, f: &mut Formatter<'_>, info: &FunctionInfo) -> fmt::Result {
        f.write_str(" function")?;
        f.write_str(if info.naked { " naked" } else { "" })?;
        let cpu = &self.cpus[info.cpu as usize];
        cpu.name.iter().try_for_each(|name| write!(f, " cpu({name})"))?;
        cpu.features.iter().try_for_each(|features| write!(f, " features({features})"))?;
        if let Some(personality) = info.personality {
            write!(f, " personality(@{})", self.display_name(personality))?;
        }
        if info.stack_protector != StackProtector::None {
            write!(f, " protector({})", word(info.stack_protector))?;
        }
        if info.frame_pointer != crate::FramePointer::None {
            write!(f, " frame_pointer({})", word(info.frame_pointer))?;
        }
        f.write_str(if info.optimize_size { " optimize_size" } else { "" })?;
        f.write_str(if info.probe_stack { " probe_stack" } else { "" })
    }

    fn write_data(&self, f: &mut Formatter<'_>, data: &Data) -> fmt::Result {
        write!(f, " {}({})", if data.read_only { "constant" } else { "variable" }, data.size)?;
        if let Some(unit) = data.string_unit {
            write!(f, " string({unit})")?;
        }
        let bytes = &self.data[data.bytes.clone()];
        if let Some(last) = bytes.iter().rposition(|&byte| byte != 0) {
            write!(f, " \"{}\"", bytes[..=last].escape_ascii())?;
        }
        for reloc in &self.data_relocs[data.relocs.clone()] {
            let target = self.display_name(reloc.symbol);
            write!(f, " [{}:{} = @{target}{}", reloc.offset, reloc.size, Offset(reloc.addend))?;
            if let Some(minus) = reloc.minus {
                write!(f, " - @{}", self.display_name(minus))?;
            }
            f.write_str("]")?;
        }
        Ok(())
    }
}
