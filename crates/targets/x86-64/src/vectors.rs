//! Moves of vector registers at each width, and the state of their upper halves.
//!
//! SSE code is slow while those are in use. So a function with wide values uses only VEX forms, and
//! clears the upper halves wherever it hands over to other code and passes nothing in them.

use bisel_emit::{Class, Code, Features, Mem, Reg};
use bisel_ir::{AbiParam, Function, Type};

use crate::description::{feature, form};

#[inline]
pub fn note_widths(function: &Function, features: Features) -> Features {
    if !features.has(feature::AVX) {
        return features;
    }
    let types = function.insts().iter().chain(function.constants()).map(|inst| inst.ty());
    if !Type::any_is_vector(types.clone()) {
        return features;
    }
    types.fold(features, |features, ty| match ty {
        _ if ty == Type::I64.filling(32) => features.with(feature::USES_YMM),
        _ if ty == Type::I64.filling(64) && features.has(feature::AVX512F) => {
            features.with(feature::USES_YMM).with(feature::USES_ZMM)
        }
        _ => features,
    })
}

#[inline]
pub fn widest(features: Features) -> Type {
    let doublings =
        [feature::USES_YMM, feature::USES_ZMM].map(|each| u32::from(features.has(each)));
    Type::I64.filling(16 << (doublings[0] + doublings[1]))
}

#[inline]
pub fn clear_upper_halves(code: &mut Code, passed: &[AbiParam]) {
    if code.features.has(feature::USES_YMM) && passed.iter().all(|param| param.ty.bits() <= 128) {
        form::vzeroupper(code);
    }
}

pub fn copy(code: &mut Code, to: Reg, from: Reg, ty: Type) {
    let encode = match (ty.bits(), code.features.has(feature::AVX)) {
        (_, false) if to.class() == Class::INT => form::movq_x,
        (_, true) if to.class() == Class::INT => form::movq_x_avx,
        (_, false) if from.class() == Class::INT => form::movq_g,
        (_, true) if from.class() == Class::INT => form::movq_g_avx,
        (_, false) => form::movaps_x,
        (..=128, _) => form::movaps_x_avx,
        (..=256, _) => form::movaps_y_x,
        _ => form::movaps_z_x,
    };
    encode(code, to, from);
}

pub fn load(code: &mut Code, to: Reg, from: Mem, ty: Type) {
    let encode = match (ty.bits(), code.features.has(feature::AVX)) {
        (..=32, false) => form::movss_m,
        (..=64, false) => form::movsd_m,
        (_, false) => form::movups_m,
        (..=32, _) => form::movss_m_avx,
        (..=64, _) => form::movsd_m_avx,
        (..=128, _) => form::movups_m_avx,
        (..=256, _) => form::movups_y_m,
        _ => form::movups_z_m,
    };
    encode(code, to, from);
}

pub fn store(code: &mut Code, to: Mem, from: Reg, ty: Type) {
    let encode = match (ty.bits(), code.features.has(feature::AVX)) {
        (..=32, false) => form::movss_mx,
        (..=64, false) => form::movsd_mx,
        (_, false) => form::movups_mx,
        (..=32, _) => form::movss_mx_avx,
        (..=64, _) => form::movsd_mx_avx,
        (..=128, _) => form::movups_mx_avx,
        (..=256, _) => form::movups_y_mx,
        _ => form::movups_z_mx,
    };
    encode(code, to, from);
}
