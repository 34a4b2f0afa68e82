//! What only WebAssembly's linker wants to know of a function.

use bisel_ir::{AbiParam, Symbol};

use super::constants::type_name;
use super::{Writer, commas, quoted};

impl Writer<'_> {
    /// The result and the parameters. The linker compares them with the definition's.
    pub(super) fn declared_type(&self, function: Symbol) -> Option<(String, String)> {
        let prototype = self.interfaces.get(&function)?.prototype.as_ref()?;
        let name = |leaf: &AbiParam| type_name(leaf.ty, false);
        let result = match &prototype.results[..] {
            [] => "void".into(),
            [only] => name(only),
            all => format!("{{ {} }}", commas(all.iter().map(name))),
        };
        let rest = prototype.is_variadic.then(|| "...".into());
        Some((result, commas(prototype.params.iter().map(name).chain(rest))))
    }

    /// As attributes, each with a space after it.
    pub(super) fn host_names(&self, function: Symbol) -> String {
        let Some(it) = self.interfaces.get(&function) else { return String::new() };
        let names = [
            ("import-module", it.import_module),
            ("import-name", it.import_name),
            ("export-name", it.export_name),
        ];
        let attribute = |(key, name): (&str, Option<_>)| {
            Some(format!("\"wasm-{key}\"={} ", quoted(self.program.module.name(name?))))
        };
        names.into_iter().filter_map(attribute).collect()
    }
}
