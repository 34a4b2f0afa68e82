//! The relocations of the x86-64 System V ABI.

use object::elf::*;

use super::{Arch, HINT, Origin::*, POINTER, Rule, STATIC_THREAD_OFFSET, Subject::*};
use super::{rule, signed, unsigned, wrapping};

pub static ARCH: Arch = Arch {
    name: "x86_64",
    elf_machine: EM_X86_64,
    rule: rule_for,
    // jmp *word(%rip)
    stub: &[0xff, 0x25, 0, 0, 0, 0, 0xcc, 0xcc],
    stub_patches: &[(2, -4, rule(Address, Place, signed::<4>))],
};

fn rule_for(kind: u32) -> Option<Rule> {
    /// With a REX2 prefix.
    const CODE_4_GOTPCRELX: u32 = 43;
    Some(match kind {
        R_X86_64_NONE => HINT,
        R_X86_64_64 => POINTER,
        R_X86_64_32 => rule(Address, Zero, unsigned::<4>),
        R_X86_64_32S => rule(Address, Zero, signed::<4>),
        R_X86_64_PC8 => rule(Address, Place, signed::<1>),
        R_X86_64_PC16 => rule(Address, Place, signed::<2>),
        R_X86_64_PC32 => rule(Address, Place, signed::<4>),
        R_X86_64_PC64 => rule(Address, Place, wrapping::<8>),
        R_X86_64_PLT32 => rule(Callee, Place, signed::<4>),
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX | CODE_4_GOTPCRELX => {
            rule(Word, Place, signed::<4>)
        }
        R_X86_64_TLSGD => rule(ThreadIndex, Place, signed::<4>),
        R_X86_64_TLSLD => rule(ThreadBlock, Place, signed::<4>),
        R_X86_64_DTPOFF32 => rule(ThreadOffset, Zero, signed::<4>),
        R_X86_64_DTPOFF64 => rule(ThreadOffset, Zero, wrapping::<8>),
        R_X86_64_GOTTPOFF | R_X86_64_TPOFF32 | R_X86_64_TPOFF64 => STATIC_THREAD_OFFSET,
        _ => return None,
    })
}
