//! What WebAssembly's linker needs to know of a function: its type even if it is only declared, and
//! the host's names for it.

use bisel_ir::{AbiParam, Interface, Prototype, Symbol, Type};

use super::Linker;
use crate::error::Res;
use crate::parsed::Global;
use crate::types::TypeId;

impl Linker<'_> {
    #[inline]
    pub(super) fn note_interface(
        &mut self,
        global: &Global,
        function: Symbol,
        attributes: u32,
    ) -> Res<()> {
        if self.module.pointer != Type::I32 {
            return Ok(());
        }
        let (parsed, mut names) = (self.parsed, [None; 3]);
        let indices = parsed.attributes[attributes as usize].function.host_names;
        for (name, index) in names.iter_mut().zip(indices) {
            if let Some(text) = parsed.attribute_strings.get((index as usize).wrapping_sub(1)) {
                self.take_room(text.len() as u64)?;
                *name = Some(self.module.add_name(text.as_bytes()));
            }
        }
        let prototype = if global.is_emitted() { None } else { self.prototype(global.ty) };
        if prototype.is_some() || indices != [0; 3] {
            let [import_module, import_name, export_name] = names;
            self.take_room(
                prototype
                    .as_ref()
                    .map_or(0, |it| size_of_val(&*it.params) + size_of_val(&*it.results))
                    as u64,
            )?;
            self.module.interfaces.push(Interface {
                function,
                prototype,
                import_module,
                import_name,
                export_name,
            });
        }
        Ok(())
    }

    /// `None` for C's `f()`, and for a type that no call could have.
    fn prototype(&self, ty: TypeId) -> Option<Prototype> {
        let (types, mut leaves) = (&self.parsed.types, Vec::new());
        let (result, is_variadic) = types.signature(ty).ok()?;
        let mut flatten = |all: &mut dyn Iterator<Item = TypeId>| {
            let mut params = Vec::new();
            for ty in all {
                types
                    .leaves(ty, &mut leaves)
                    .ok()
                    .filter(|()| params.len() <= usize::from(u16::MAX))?;
                params.extend(leaves.iter().map(|leaf| AbiParam::new(leaf.ty)));
            }
            Some(params)
        };
        let params = flatten(&mut types.members(ty).iter().map(|member| member.ty))?;
        let results = flatten(&mut [result].into_iter().filter(|&ty| ty != TypeId::VOID))?;
        (!is_variadic || !params.is_empty()).then_some(Prototype { params, results, is_variadic })
    }
}
