//! The attributes of a machine function: its features, its signature, its frame and its tables.

use bisel_emit::{Reg, RegSet};
use bisel_ir::{self as ir, Type};
use bisel_machine::authored::require_features;
use bisel_machine::{Block, Frame, Function, SlotData, SlotKind};
use bisel_mlir::Result;

use crate::debug::Tie;
use crate::field::{At, Fields, Hex, Read, require};
use crate::function::{Abi, Source, Tables};
use crate::machine::values::header;
use crate::machine::{declared_type, declared_width, parse_features};

const MAX_SLOT_BYTES: u64 = 1 << 40;
const MAX_RESERVED_BYTES: u32 = 1 << 30;

/// With a stage, the list is all that the function has. An author's adds to that, as wide types do.
pub fn read_features(source: &Source, function: &mut Function) -> Result<()> {
    let operation = source.operation;
    if let Some(list) = source.peek::<String>("features")? {
        let listed = parse_features(&list, function.isa.description).at(operation.span)?;
        match operation.attributes.get("stage") {
            Some(_) => function.features = listed,
            None => require_features(function, listed),
        }
    }
    let types = operation.definitions().map(|it| &it.ty).chain(source.result_types()?);
    for wide in types.filter_map(|ty| declared_width(ty, source.scope.dialect)) {
        require_features(function, wide.features.with(wide.marker));
    }
    Ok(())
}

/// Starts the generic function too. Gives the bindings.
pub fn read(source: &Source, function: &mut Function) -> Result<Vec<Tie>> {
    let (operation, entry) = (source.operation, &source.blocks[0]);
    let usual = |ty| declared_type(ty, function);
    let results: Vec<_> =
        source.result_types()?.iter().map(usual).collect::<Read<_>>().at(operation.span)?;
    let params = entry.arguments.iter().map(|it| usual(&it.ty).at(it.span));
    let mut params = params.collect::<Result<Vec<_>>>()?;
    if let Some(header) = header(entry).filter(|_| !params.is_empty()) {
        let mut fields = Fields::new(&header.attributes, &source.scope);
        let held = fields
            .get::<Vec<Type>>("holds")
            .or_else(|_| fields.get("holds").map(|only| vec![only]));
        params.iter_mut().zip(held.at(header.span)?).for_each(|(param, ty)| *param = ty);
    }
    let (abi, tables, ties) = Fields::of(operation, &source.scope, |fields| {
        fields.allow(&["stage", "kept", "features", "value_count", "block_count"]);
        for block in fields.get::<Vec<ir::Block>>("unreachable_addresses")? {
            function.block_mut(Block(block.0)).address_taken = true;
        }
        let saved = RegSet::of(&fields.get::<Vec<Reg>>("saved")?);
        function.frame =
            Frame { kind: fields.get("frame")?, saved, reserved: fields.get("reserved")? };
        let is_bare = function.frame.kind == bisel_machine::FrameKind::Bare;
        let most = if is_bare { MAX_RESERVED_BYTES } else { 0 };
        require!(function.frame.reserved <= most, "this frame can reserve at most {most} bytes");
        (function.slots, function.tables) = (fields.get("slots")?, fields.get("tables")?);
        let is_possible = |it: &SlotData| {
            (1..=MAX_SLOT_BYTES).contains(&it.size)
                && it.align_log2 <= bisel_target::Frame::ALIGN_LOG2
        };
        require!(
            function.slots.iter().all(is_possible),
            "a slot is empty, too large or aligned too far"
        );
        function.pool.extend(fields.get::<Vec<Hex>>("pool")?.into_iter().map(|it| it.0.into()));
        let abi = Abi::take([&params, &results], fields)?;
        Ok((abi, Tables::take(fields)?, fields.get::<Vec<Tie>>("bindings")?))
    })?;
    tables.start(&mut function.generic, source, &abi)?;
    source.read_nodes(&mut function.generic)?;
    let mut generic = ir::Builder::resume(&mut function.generic);
    for &SlotData { size, align_log2, .. } in
        function.slots.iter().take_while(|it| it.kind != SlotKind::Spill)
    {
        generic.create_slot(ir::SlotData { size, align_log2 });
    }
    if !ties.is_empty() && !function.generic.debug.is_present() {
        return Err(operation.span.error("a binding needs a subprogram"));
    }
    Ok(ties)
}
