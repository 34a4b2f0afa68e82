//! The relocations of ELF for AArch64.

use object::elf::*;

use super::{Arch, HINT, Origin::*, POINTER, Rule, STATIC_THREAD_OFFSET, Subject::*};
use super::{fits, rule, scatter, signed, unsigned, wrapping};

pub static ARCH: Arch = Arch {
    name: "aarch64",
    elf_machine: EM_AARCH64,
    rule: rule_for,
    // adrp x16, word; ldr x17, [x16, :lo12:word]; br x17
    stub: &[0x10, 0x00, 0x00, 0x90, 0x11, 0x02, 0x40, 0xf9, 0x20, 0x02, 0x1f, 0xd6],
    stub_patches: &[(0, 0, rule(Address, Page, page)), (4, 0, rule(Address, Zero, low::<3>))],
};

fn rule_for(kind: u32) -> Option<Rule> {
    const PLT32: u32 = 314;
    const GOTPCREL32: u32 = 315;
    Some(match kind {
        R_AARCH64_NONE | R_AARCH64_TLSDESC_CALL => HINT,
        R_AARCH64_ABS64 => POINTER,
        R_AARCH64_ABS32 => rule(Address, Zero, unsigned::<4>),
        R_AARCH64_PREL64 => rule(Address, Place, wrapping::<8>),
        R_AARCH64_PREL32 => rule(Address, Place, signed::<4>),
        R_AARCH64_PREL16 => rule(Address, Place, signed::<2>),
        PLT32 => rule(Callee, Place, signed::<4>),
        GOTPCREL32 => rule(Word, Place, signed::<4>),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => rule(Callee, Place, words::<26, 0>),
        R_AARCH64_CONDBR19 => rule(Callee, Place, words::<19, 5>),
        R_AARCH64_TSTBR14 => rule(Callee, Place, words::<14, 5>),
        R_AARCH64_LD_PREL_LO19 => rule(Address, Place, words::<19, 5>),
        R_AARCH64_ADR_PREL_LO21 => rule(Address, Place, adr),
        R_AARCH64_ADR_PREL_PG_HI21 => rule(Address, Page, page),
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => rule(Address, Zero, low::<0>),
        R_AARCH64_LDST16_ABS_LO12_NC => rule(Address, Zero, low::<1>),
        R_AARCH64_LDST32_ABS_LO12_NC => rule(Address, Zero, low::<2>),
        R_AARCH64_LDST64_ABS_LO12_NC => rule(Address, Zero, low::<3>),
        R_AARCH64_LDST128_ABS_LO12_NC => rule(Address, Zero, low::<4>),
        R_AARCH64_ADR_GOT_PAGE => rule(Word, Page, page),
        R_AARCH64_LD64_GOT_LO12_NC => rule(Word, Zero, low::<3>),
        R_AARCH64_TLSDESC_ADR_PAGE21 => rule(ThreadDescriptor, Page, page),
        R_AARCH64_TLSDESC_LD64_LO12 => rule(ThreadDescriptor, Zero, low::<3>),
        R_AARCH64_TLSDESC_ADD_LO12 => rule(ThreadDescriptor, Zero, low::<0>),
        R_AARCH64_TLSIE_MOVW_GOTTPREL_G1..=R_AARCH64_TLSLE_LDST64_TPREL_LO12_NC => {
            STATIC_THREAD_OFFSET
        }
        _ => return None,
    })
}

/// A distance in instructions.
fn words<const WIDTH: u32, const AT: u32>(bytes: &mut [u8], value: i64) -> Option<()> {
    scatter::<4>(bytes, fits(value, WIDTH + 2).filter(|it| it % 4 == 0)?, &[[2, WIDTH, AT]])
}

fn adr(bytes: &mut [u8], value: i64) -> Option<()> {
    scatter::<4>(bytes, fits(value, 21)?, &[[0, 2, 29], [2, 19, 5]])
}

fn page(bytes: &mut [u8], value: i64) -> Option<()> {
    adr(bytes, value >> 12)
}

/// The offset within the page, in units of the access.
fn low<const SCALE: u32>(bytes: &mut [u8], value: i64) -> Option<()> {
    let offset = Some(value & 0xfff).filter(|offset| offset % (1 << SCALE) == 0)?;
    scatter::<4>(bytes, offset, &[[SCALE, 12, 10]])
}
