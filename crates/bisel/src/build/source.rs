//! The debug nodes behind source locations: one unit, its files, and a subprogram per function.

use bisel_ir as ir;
use bisel_ir::debug::{Entry, Flags, Id, Location, Unit};

use super::{Module, SourceFile};
use crate::Error;

const LEXICAL_BLOCK: u16 = 0x0b;
const FILE: u16 = 0x29;
const SUBPROGRAM: u16 = 0x2e;
/// Debuggers know no language of the user's, and do best with C.
const C99: u16 = 0x0c;

impl Module {
    /// Names a file for [`set_location`](crate::FunctionBuilder::set_location). A relative path counts
    /// from `directory`. A module with any source file gets DWARF line tables.
    pub fn source_file(&mut self, directory: &str, path: &str) -> Result<SourceFile, Error> {
        if directory.contains('\0') || path.contains('\0') {
            fail!("the path of a source file contains a zero byte");
        }
        let [scope, name] = [directory, path].map(|text| self.debug_text(text.as_bytes()));
        let file = self.debug_entry(Entry { tag: FILE, name, scope, ..Entry::default() });
        if self.ir.unit.is_none() {
            let producer = self.debug_text(concat!("Bisel ", env!("CARGO_PKG_VERSION")).as_bytes());
            self.ir.unit =
                Some(Unit { dwarf_version: 4, language: C99, file, producer, ..Unit::default() });
        }
        self.source_files.push(file);
        Ok(SourceFile::new(self.owner, self.source_files.len() as u32 - 1))
    }

    /// The first location describes the function itself. `previous` is the last one given.
    pub(super) fn location(
        &mut self,
        function: &mut ir::Function,
        previous: Location,
        file: SourceFile,
        [line, column]: [u32; 2],
    ) -> Result<Location, Error> {
        let file =
            file.look_up(self.owner, |index| self.source_files.get(index as usize).copied())?;
        if !function.debug.is_present() {
            let data = self.ir.symbol(function.symbol);
            let flags =
                Flags(Flags::DEFINITION.0 | if data.is_local() { Flags::LOCAL.0 } else { 0 });
            let name = self.ir.display_name(function.symbol).into_owned();
            let name = self.debug_text(name.as_bytes());
            function.debug.subprogram = self.debug_entry(Entry {
                tag: SUBPROGRAM,
                name,
                file,
                line,
                flags,
                ..Entry::default()
            });
            function.debug.nodes.reset(Id::BEYOND);
        }
        let own = function.debug.subprogram;
        let is_in_file = |scope: &Id| self.ir.nodes.entry(*scope).is_some_and(|it| it.file == file);
        let scope = [own, previous.scope].into_iter().find(is_in_file).unwrap_or_else(|| {
            let flags = Flags::TRANSPARENT;
            self.debug_entry(Entry {
                tag: LEXICAL_BLOCK,
                scope: own,
                file,
                flags,
                ..Entry::default()
            })
        });
        Ok(Location { line, column, scope, inlined_at: Id::NONE })
    }

    fn debug_text(&mut self, text: &[u8]) -> Id {
        let node = self.ir.nodes.new_text(text);
        self.ir.nodes.push(node)
    }

    fn debug_entry(&mut self, entry: Entry) -> Id {
        let node = self.ir.nodes.new_entry(entry);
        self.ir.nodes.push(node)
    }
}
