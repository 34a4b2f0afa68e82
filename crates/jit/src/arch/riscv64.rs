//! The relocations of the RISC-V psABI. Nothing is relaxed, so the padding for alignment stays too.

use object::elf::*;

use super::{Arch, HINT, Origin::*, POINTER, Rule, STATIC_THREAD_OFFSET, Subject::*};
use super::{fits, read, rule, scatter, signed, unsigned, wrapping};

pub static ARCH: Arch = Arch {
    name: "riscv64",
    elf_machine: EM_RISCV,
    rule: rule_for,
    // auipc t1, word; ld t1, word(t1); jr t1
    stub: &[0x17, 0x03, 0x00, 0x00, 0x03, 0x33, 0x03, 0x00, 0x67, 0x00, 0x03, 0x00],
    stub_patches: &[(0, 0, rule(Address, Place, pair))],
};

fn rule_for(kind: u32) -> Option<Rule> {
    const GOT32_PCREL: u32 = 41;
    let in_place = |write| rule(Address, Zero, write);
    Some(match kind {
        R_RISCV_NONE | R_RISCV_RELAX | R_RISCV_ALIGN => HINT,
        R_RISCV_64 => POINTER,
        R_RISCV_32 => in_place(unsigned::<4>),
        R_RISCV_32_PCREL => rule(Address, Place, signed::<4>),
        R_RISCV_PLT32 => rule(Callee, Place, signed::<4>),
        GOT32_PCREL => rule(Word, Place, signed::<4>),
        R_RISCV_BRANCH => rule(Address, Place, |bytes, value| {
            scatter::<4>(bytes, fits(value, 13)?, &[[12, 1, 31], [5, 6, 25], [1, 4, 8], [11, 1, 7]])
        }),
        R_RISCV_JAL => rule(Callee, Place, |bytes, value| {
            let fields = [[20, 1, 31], [1, 10, 21], [11, 1, 20], [12, 8, 12]];
            scatter::<4>(bytes, fits(value, 21)?, &fields)
        }),
        R_RISCV_RVC_BRANCH => rule(Address, Place, |bytes, value| {
            let fields = [[8, 1, 12], [3, 2, 10], [6, 2, 5], [1, 2, 3], [5, 1, 2]];
            scatter::<2>(bytes, fits(value, 9)?, &fields)
        }),
        R_RISCV_RVC_JUMP => rule(Address, Place, |bytes, value| {
            let value = fits(value, 12)?;
            scatter::<2>(bytes, value, &[[11, 1, 12], [4, 1, 11], [8, 2, 9], [10, 1, 8]])?;
            scatter::<2>(bytes, value, &[[6, 1, 7], [7, 1, 6], [1, 3, 3], [5, 1, 2]])
        }),
        R_RISCV_CALL | R_RISCV_CALL_PLT => rule(Callee, Place, pair),
        R_RISCV_PCREL_HI20 => rule(Address, Place, high),
        R_RISCV_GOT_HI20 => rule(Word, Place, high),
        R_RISCV_TLS_GD_HI20 => rule(ThreadIndex, Place, high),
        R_RISCV_PCREL_LO12_I => rule(Partner, Zero, low),
        R_RISCV_PCREL_LO12_S => rule(Partner, Zero, low_of_store),
        R_RISCV_HI20 => in_place(high),
        R_RISCV_LO12_I => in_place(low),
        R_RISCV_LO12_S => in_place(low_of_store),
        R_RISCV_ADD8 => in_place(add::<1, 1>),
        R_RISCV_ADD16 => in_place(add::<2, 1>),
        R_RISCV_ADD32 => in_place(add::<4, 1>),
        R_RISCV_ADD64 => in_place(add::<8, 1>),
        R_RISCV_SUB8 => in_place(add::<1, -1>),
        R_RISCV_SUB16 => in_place(add::<2, -1>),
        R_RISCV_SUB32 => in_place(add::<4, -1>),
        R_RISCV_SUB64 => in_place(add::<8, -1>),
        R_RISCV_SET6 => in_place(six_bits),
        R_RISCV_SUB6 => in_place(|bytes, it| six_bits(bytes, read::<1>(bytes)?.wrapping_sub(it))),
        R_RISCV_SET8 => in_place(wrapping::<1>),
        R_RISCV_SET16 => in_place(wrapping::<2>),
        R_RISCV_SET32 => in_place(wrapping::<4>),
        R_RISCV_SET_ULEB128 => in_place(|bytes, value| update_uleb(bytes, |_| value)),
        R_RISCV_SUB_ULEB128 => in_place(|bytes, it| update_uleb(bytes, |old| old.wrapping_sub(it))),
        R_RISCV_TLS_GOT_HI20 | R_RISCV_TPREL_HI20..=R_RISCV_TPREL_ADD => STATIC_THREAD_OFFSET,
        _ => return None,
    })
}

/// Rounded, since the low part is signed.
fn high(bytes: &mut [u8], value: i64) -> Option<()> {
    scatter::<4>(bytes, fits(value.wrapping_add(0x800), 32)?, &[[12, 20, 12]])
}

fn low(bytes: &mut [u8], value: i64) -> Option<()> {
    scatter::<4>(bytes, value, &[[0, 12, 20]])
}

fn low_of_store(bytes: &mut [u8], value: i64) -> Option<()> {
    scatter::<4>(bytes, value, &[[5, 7, 25], [0, 5, 7]])
}

fn pair(bytes: &mut [u8], value: i64) -> Option<()> {
    high(bytes, value).and_then(|()| low(&mut bytes[4..], value))
}

fn add<const N: usize, const SIGN: i64>(bytes: &mut [u8], value: i64) -> Option<()> {
    wrapping::<N>(bytes, read::<N>(bytes)?.wrapping_add(value.wrapping_mul(SIGN)))
}

fn six_bits(bytes: &mut [u8], value: i64) -> Option<()> {
    scatter::<1>(bytes, value, &[[0, 6, 0]])
}

/// The number keeps its length, and wraps.
fn update_uleb(bytes: &mut [u8], update: impl Fn(i64) -> i64) -> Option<()> {
    let last = bytes.iter().position(|byte| byte & 0x80 == 0)?;
    let number = &mut bytes[..=last];
    let mut value =
        update(number.iter().rev().fold(0, |all, byte| all << 7 | i64::from(byte & 0x7f)));
    for byte in number {
        *byte = *byte & 0x80 | value as u8 & 0x7f;
        value = (value as u64 >> 7) as i64;
    }
    Some(())
}
