//! Regroups a signature's leaves into LLVM's parameters, in types that the ABI treats alike.

use std::ops::Range;

use bisel_ir::{AbiParam, CallConv, Extension, Role, Signature};

use super::constants::type_name;
use super::{commas, put};

/// One parameter, or the result.
pub struct Group {
    pub leaves: Range<usize>,
    pub ty: String,
    /// With a space before each.
    pub attributes: String,
    /// If it is an aggregate: each leaf's indices in it.
    pub paths: Vec<String>,
}

pub fn leaf_type(leaf: &AbiParam) -> String {
    type_name(leaf.ty, leaf.is_pointer || leaf.role != Role::Plain)
}

pub fn convention(signature: Signature) -> &'static str {
    match signature.info.conv {
        CallConv::C => "",
        CallConv::Fast => " fastcc",
        CallConv::Cold => " coldcc",
    }
}

fn attributes(leaf: &AbiParam) -> String {
    let align = 1u64 << leaf.align_log2;
    let mut text = match leaf.role {
        Role::Plain => String::new(),
        Role::ByVal => return format!(" byval([{} x i8]) align {align}", leaf.size_or_offset),
        Role::StructReturn => " sret(i8)".into(),
        Role::Nest => " nest".into(),
    };
    match leaf.extension {
        Extension::None => {}
        Extension::Zero => text += " zeroext",
        Extension::Sign => text += " signext",
    }
    if align > 1 {
        put!(text, " alignstack({align})");
    }
    text
}

/// `all[leaves]` as one value. A result's leaves keep their offsets.
pub fn group(all: &[AbiParam], leaves: Range<usize>, is_result: bool) -> Group {
    let own = &all[leaves.clone()];
    let mut group =
        Group { leaves, ty: "void".into(), attributes: String::new(), paths: Vec::new() };
    let Some(first) = own.first() else { return group };
    group.attributes = attributes(first);
    let is_array = usize::from(first.array_leaves) == own.len();
    if own.len() == 1 && !first.in_aggregate {
        group.ty = leaf_type(first);
    } else if is_array && own.iter().all(|leaf| leaf_type(leaf) == leaf_type(first)) {
        group.ty = format!("[{} x {}]", own.len(), leaf_type(first));
        group.paths = (0..own.len()).map(|index| index.to_string()).collect();
    } else {
        let (mut members, mut end, mut is_packed) = (Vec::new(), 0u32, false);
        for leaf in own {
            let size = leaf.ty.bytes().next_power_of_two();
            let (natural, offset) = (end.next_multiple_of(size), leaf.size_or_offset);
            // An empty array adds alignment, and no leaf.
            if is_result && offset > natural {
                members.push(format!("[0 x <{} x i8>]", 1u32 << (offset ^ natural).ilog2()));
            }
            is_packed |= is_result && offset < natural && offset == end;
            group.paths.push(format!("{}{}", if is_array { "0, " } else { "" }, members.len()));
            members.push(leaf_type(leaf));
            end = offset + size;
        }
        let (open, close) = if is_packed { ("<{", "}>") } else { ("{", "}") };
        group.ty = format!("{open} {} {close}", commas(members));
        if is_array {
            group.ty = format!("[1 x {}]", group.ty);
        }
    }
    group
}

/// No convention tells one structure from several that follow each other.
pub fn params(signature: Signature) -> Vec<Group> {
    let (all, mut groups, mut start) = (signature.params, Vec::new(), 0);
    while let Some(first) = all.get(start) {
        let count = usize::from(first.array_leaves).max(1);
        groups.push(group(all, start..start + count, false));
        start += count;
    }
    groups
}

/// As in a function's type.
pub fn param_types(groups: &[Group], signature: Signature) -> String {
    let named = signature.info.named_params.map_or(usize::MAX, |count| count as usize);
    let types = groups.iter().filter(|group| group.leaves.start < named).map(|it| it.ty.clone());
    commas(types.chain(signature.info.named_params.map(|_| "...".into())))
}
