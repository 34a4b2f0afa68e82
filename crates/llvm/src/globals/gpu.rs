//! Finds a GPU module's kernels and their bounds, in attributes or in the older `nvvm.annotations`.

use bisel_ir::Symbol;
use bisel_ir::gpu::Bound;

use super::Linker;
use crate::attributes::Convention;
use crate::error::{Res, error, excerpt, fail, unsupported};
use crate::gpu::Annotation;
use crate::parsed::{Contents, Global};

/// In the order of [`Bound::ALL`]. An attribute has `nvvm.` before its name.
const BOUNDS: [&str; 4] = ["maxntid", "reqntid", "minctasm", "maxnreg"];

impl Linker<'_> {
    /// Once every symbol is declared.
    pub(super) fn describe_gpu(&mut self) -> Res<()> {
        let parsed = self.parsed;
        let mut annotations: Vec<_> = parsed.annotations.iter().collect();
        annotations.sort_by_key(|it| it.key != b"kernel");
        for (index, global) in (0..).zip(&parsed.globals) {
            let Ok(symbol) = self.symbol(index) else { continue };
            if let Some(space) = parsed.types.window(global.properties.address()) {
                self.module.gpu.spaces.insert(symbol, space);
            }
            if matches!(global.contents, Contents::Function(it) if it.convention == Convention::KERNEL)
            {
                self.add_kernel(global, symbol).map_err(|error| super::within(global, error))?;
            }
        }
        for annotation in annotations {
            if let Some(index) = self.folder.global_or_null(annotation.subject)? {
                let (global, symbol) = (&parsed.globals[index as usize], self.symbol(index)?);
                self.annotate(global, symbol, annotation)
                    .map_err(|it| super::within(global, it))?;
            }
        }
        Ok(())
    }

    fn add_kernel(&mut self, global: &Global, symbol: Symbol) -> Res<()> {
        let (Contents::Function(header), types) = (global.contents, &self.parsed.types) else {
            fail!("only a function can be a kernel");
        };
        for param in types.members(global.ty) {
            // The host would pass these otherwise than we take them.
            if types[param.ty].leaves == 0 || types.window(param.ty).is_some() {
                let ty = types.show(param.ty);
                return unsupported(format_args!("a kernel's parameter of type `{ty}`"));
            }
        }
        self.module.gpu.kernels.entry(symbol).or_default();
        let strings = &self.parsed.attribute_strings;
        let index = self.parsed.attributes[header.attributes as usize].function.bounds as usize;
        for line in strings.get(index.wrapping_sub(1)).into_iter().flat_map(|all| all.lines()) {
            let (name, numbers) = line.split_once('=').unwrap_or((line, ""));
            for (axis, number) in numbers.split(',').enumerate() {
                self.set_bound(symbol, name, axis, number.trim().parse().ok())?;
            }
        }
        Ok(())
    }

    fn annotate(&mut self, global: &Global, symbol: Symbol, annotation: &Annotation) -> Res<()> {
        match (&*excerpt(&annotation.key), annotation.value) {
            ("kernel", Some(0)) | ("grid_constant", _) => Ok(()),
            ("kernel", _) => self.add_kernel(global, symbol),
            (key, value) => {
                let axis = ['x', 'y', 'z'].iter().position(|&axis| key.ends_with(axis));
                let name = &key[..key.len() - usize::from(axis.is_some())];
                let name = if BOUNDS.contains(&name) { name } else { key };
                self.set_bound(symbol, name, axis.unwrap_or(0), value)
            }
        }
    }

    fn set_bound(
        &mut self,
        kernel: Symbol,
        name: &str,
        axis: usize,
        value: Option<i64>,
    ) -> Res<()> {
        let Some(bound) = BOUNDS.iter().position(|&it| it == name).map(|it| Bound::ALL[it]) else {
            return unsupported(format_args!("NVVM's property `{}`", excerpt(name.as_bytes())));
        };
        let axes = if matches!(bound, Bound::MostThreads | Bound::ExactThreads) { 3 } else { 1 };
        let value = value.and_then(|it| u32::try_from(it).ok()).filter(|&it| it > 0 && axis < axes);
        let value = value.ok_or_else(|| error!("the bound `{name}` is malformed"))?;
        // It says nothing about a function that is not launched.
        if let Some(bounds) = self.module.gpu.kernels.get_mut(&kernel) {
            let numbers = bounds.entry(bound).or_default();
            numbers.resize(numbers.len().max(axis + 1), 1);
            numbers[axis] = value;
        }
        Ok(())
    }
}
