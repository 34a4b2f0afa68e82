//! Puts the author's operations, values and order of blocks back into a selected function.

use bisel_mlir::{self as mlir, Attribute, Operation, Result, Text};
use rustc_hash::FxHashMap;

use super::{LATER, Marker, Mixed, PREFIX, is_machine, variant_of};
use crate::machine::BLOCK;
use crate::syntax::{FUNCTION_TYPE, IMMEDIATE};

/// By name.
type Replacements<'a> = FxHashMap<Text<'a>, mlir::Value<'a>>;

impl<'a> Mixed<'a> {
    fn marker(&self, operation: &Operation) -> Option<&Marker<'a>> {
        let Some(Attribute::Symbol(path)) = operation.attributes.get(IMMEDIATE) else {
            return None;
        };
        let number = str::from_utf8(path.get(1)?).ok()?.strip_prefix(PREFIX)?;
        self.markers.get(number.parse::<usize>().ok()?)
    }

    /// `selected` is the outline after selection, written as a kept function.
    pub fn splice(&self, mut selected: Operation<'a>) -> Result<Operation<'a>> {
        selected.for_each_value(|value| value.name = variant_of(&value.name, usize::MAX));
        let (authors, generic) = self.match_values(&selected)?;
        selected.for_each_value(|value| {
            if let Some(own) = authors.get(&value.name) {
                value.clone_from(own);
            }
        });
        // By label: the place of the author's block that it is a part of.
        let mut places = FxHashMap::default();
        for block in &mut selected.regions[0].blocks {
            let starts = block.operations.iter().find_map(|it| self.marker(it)?.starts);
            let place = starts.or(places.get(&block.label).copied()).unwrap_or(0);
            places.insert(block.label.clone(), place);
            self.splice_block(block, &generic);
            let successors = block.operations.last().map_or(&[][..], |it| &it.successors);
            for (index, successor) in successors.iter().enumerate() {
                let is_detour = index == 0 && successors.len() == 2;
                places.entry(successor.label.clone()).or_insert(if is_detour {
                    usize::MAX
                } else {
                    place
                });
            }
        }
        selected.regions[0].blocks.sort_by_key(|block| places[&block.label]);
        self.restore_attributes(&mut selected);
        Ok(selected)
    }

    /// Gives the author's machine values by the selected ones' names, and the selected values by the
    /// names of the author's generic ones.
    fn match_values(
        &self,
        selected: &Operation<'a>,
    ) -> Result<(Replacements<'a>, Replacements<'a>)> {
        let (mut authors, mut generic) = (Replacements::default(), Replacements::default());
        for (call, marker) in selected.body().filter_map(|it| Some((it, self.marker(it)?))) {
            if [call.operands.len(), call.results.len()]
                != [marker.operands.len(), marker.result.iter().len()]
            {
                return Err(marker.span.error("a generic type here does not fit in one register"));
            }
            let arguments =
                call.operands.iter().zip(&marker.operands).filter(|_| marker.starts.is_some());
            for (given, own) in arguments.chain(call.results.iter().zip(&marker.result)) {
                if is_machine(&own.ty) {
                    authors.insert(given.name.clone(), own.clone());
                } else {
                    generic.insert(
                        own.name.clone(),
                        mlir::Value { name: own.name.clone(), ..given.clone() },
                    );
                    authors.insert(given.name.clone(), generic[&own.name].clone());
                }
            }
        }
        Ok((authors, generic))
    }

    fn splice_block(&self, block: &mut mlir::Block<'a>, generic: &Replacements<'a>) {
        let (mut span, mut old) =
            (self.original.span, std::mem::take(&mut block.operations).into_iter());
        while let Some(mut operation) = old.next() {
            let Some(marker) = self.marker(&operation) else {
                let is_form = !operation.name.starts_with("machine.")
                    && !operation.name.starts_with("bisel.")
                    && !operation.name.ends_with(".return");
                operation
                    .attributes
                    .0
                    .extend(is_form.then(|| ("selected".into(), Attribute::Bool(true))));
                block.operations.push(Operation { span, ..operation });
                continue;
            };
            span = marker.span;
            block.span = if marker.starts.is_some() { span } else { block.span };
            let Some(mut own) = marker.operation.clone() else { continue };
            if own.name == BLOCK {
                let header = block.operations.first_mut().filter(|it| it.name == BLOCK);
                match header {
                    Some(header) => header.attributes.0.append(&mut own.attributes.0),
                    None => block.operations.insert(0, own),
                }
                continue;
            }
            for (operand, given) in own.operands.iter_mut().zip(operation.operands) {
                if !is_machine(&operand.ty) {
                    *operand = mlir::Value { span: operand.span, ..given };
                }
            }
            for result in own.results.iter_mut().filter(|it| !is_machine(&it.ty)) {
                result.ty = generic[&result.name].ty.clone();
            }
            if !own.successors.is_empty() {
                // The rest of the block only tests the marker's condition.
                own.successors = old.by_ref().last().map(|it| it.successors).unwrap_or_default();
                own.successors.iter_mut().for_each(|successor| successor.span = span);
            }
            block.operations.push(own);
        }
    }

    fn restore_attributes(&self, selected: &mut Operation<'a>) {
        let inputs =
            selected.regions[0].blocks[0].arguments.iter().map(|it| it.ty.clone()).collect();
        let mut inputs = Some(inputs);
        for (name, attribute) in &mut selected.attributes.0 {
            match (&**name, attribute, self.original.attributes.get(FUNCTION_TYPE)) {
                ("imports", Attribute::Array(names), _) => {
                    names.retain(|it| !it.as_str().is_some_and(|name| name.starts_with(PREFIX)));
                }
                (
                    FUNCTION_TYPE,
                    Attribute::Type(mlir::Type::Function(params, results)),
                    Some(Attribute::Type(mlir::Type::Function(_, own))),
                ) => {
                    *params = inputs.take().unwrap_or_default();
                    if own.len() == results.len() {
                        let declared = results.iter_mut().zip(own).filter(|it| is_machine(it.1));
                        declared.for_each(|(result, own)| result.clone_from(own));
                    }
                }
                _ => {}
            }
        }
        let later = self.original.attributes.0.iter().filter(|it| LATER.contains(&&*it.0));
        selected.attributes.0.extend(later.cloned());
        selected.span = self.original.span;
    }
}
