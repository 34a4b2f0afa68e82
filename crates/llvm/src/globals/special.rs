//! The variables that are messages to the code generator, not data.

use bisel_ir::Constructor;

use super::{Linker, Target};
use crate::constants::ConstId;
use crate::error::{Res, fail};
use crate::fold::Sum;
use crate::parsed::{Contents, Global, Link};

impl Linker<'_> {
    pub(super) fn is_special(&self, global: &Global) -> bool {
        let section = global.properties.section.map(|it| &*self.parsed.sections[it as usize]);
        let is_list = global.properties.link == Link::Appending
            && matches!(
                &*global.name,
                b"llvm.global_ctors" | b"llvm.global_dtors" | b"llvm.used" | b"llvm.compiler.used"
            );
        matches!(global.contents, Contents::Variable { .. })
            && (is_list || section == Some(b"llvm.metadata"))
    }

    pub(super) fn read_special(&mut self, global: &Global) -> Res<()> {
        let Contents::Variable { initializer: Some(list), .. } = global.contents else {
            return Ok(());
        };
        match &*global.name {
            b"llvm.global_ctors" => self.module.constructors = self.constructors(list)?,
            b"llvm.global_dtors" => self.module.destructors = self.constructors(list)?,
            b"llvm.used" => {
                for &entry in self.folder.list(list)? {
                    let global = self.folder.global_or_null(entry)?;
                    if let Some(Target::Symbol(symbol) | Target::ThreadLocal(symbol)) =
                        global.map(|index| self.globals[index as usize].target)
                    {
                        self.module.symbols[symbol.index()].retain = true;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn constructors(&self, list: ConstId) -> Res<Vec<Constructor>> {
        let mut constructors = Vec::new();
        for &entry in self.folder.list(list)? {
            let (priority, function, associated) = match *self.folder.list(entry)? {
                [] => break,
                [priority, function, associated] => (priority, function, associated),
                _ => fail!("a constructor is a priority, a function and a pointer"),
            };
            let Some(priority) = self.folder.sum(priority, 0)?.and_then(Sum::as_number) else {
                fail!("the priority of a constructor must be a number");
            };
            // A null function ends the list.
            let Some(function) = self.optional_symbol(function)? else { break };
            constructors.push(Constructor {
                function,
                priority: (priority as u32).min(u16::MAX.into()),
                associated: self.optional_symbol(associated)?,
            });
        }
        Ok(constructors)
    }
}
