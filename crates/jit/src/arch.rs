//! What each processor's relocations mean: those of position-independent code in the small model.

mod aarch64;
mod riscv64;
mod x86_64;

pub struct Arch {
    pub name: &'static str,
    pub elf_machine: u16,
    pub rule: fn(u32) -> Option<Rule>,
    /// Jumps through a word. Each patch has its offset and its addend.
    pub stub: &'static [u8],
    pub stub_patches: &'static [(usize, i64, Rule)],
}

pub static ALL: [&Arch; 3] = [&x86_64::ARCH, &aarch64::ARCH, &riscv64::ARCH];

pub fn host() -> Option<&'static Arch> {
    ALL.into_iter().find(|arch| arch.name == std::env::consts::ARCH)
}

/// What a relocation wants of its symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// It is a hint, which may be ignored.
    Nothing,
    Address,
    /// The address, or that of a stub if it may be far away.
    Callee,
    /// A word that holds the address.
    Word,
    /// The argument of `__tls_get_addr` for the variable, or for the start of its block.
    ThreadIndex,
    ThreadBlock,
    /// The variable's offset in its block.
    ThreadOffset,
    /// A function and its argument, which give the variable's offset from the thread pointer.
    ThreadDescriptor,
    /// That offset as a constant, which only the system's own loader can arrange.
    StaticThreadOffset,
    /// The value of the relocation that the symbol points at.
    Partner,
}

/// What is subtracted from the subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Zero,
    Place,
    /// The place's 4 KiB page, from the subject's.
    Page,
}

/// Puts a value at the start of the bytes. `None` if it does not fit, or they are too few.
pub type Write = fn(&mut [u8], i64) -> Option<()>;

#[derive(Clone, Copy)]
pub struct Rule {
    pub subject: Subject,
    pub origin: Origin,
    pub write: Write,
}

const fn rule(subject: Subject, origin: Origin, write: Write) -> Rule {
    Rule { subject, origin, write }
}

const HINT: Rule = rule(Subject::Nothing, Origin::Zero, |_, _| Some(()));
const STATIC_THREAD_OFFSET: Rule = Rule { subject: Subject::StaticThreadOffset, ..HINT };
pub const POINTER: Rule = rule(Subject::Address, Origin::Zero, wrapping::<8>);

fn fits(value: i64, bits: u32) -> Option<i64> {
    (value << (64 - bits) >> (64 - bits) == value).then_some(value)
}

fn wrapping<const N: usize>(bytes: &mut [u8], value: i64) -> Option<()> {
    bytes.get_mut(..N).map(|field| field.copy_from_slice(&value.to_le_bytes()[..N]))
}

fn signed<const N: usize>(bytes: &mut [u8], value: i64) -> Option<()> {
    wrapping::<N>(bytes, fits(value, 8 * N as u32)?)
}

fn unsigned<const N: usize>(bytes: &mut [u8], value: i64) -> Option<()> {
    wrapping::<N>(bytes, Some(value).filter(|value| value >> (8 * N) == 0)?)
}

fn read<const N: usize>(bytes: &[u8]) -> Option<i64> {
    Some(bytes.get(..N)?.iter().rev().fold(0, |value, &byte| value << 8 | i64::from(byte)))
}

/// Replaces fields of an instruction of `N` bytes. Each is its lowest bit in the value, its width,
/// and its lowest bit in the instruction.
fn scatter<const N: usize>(bytes: &mut [u8], value: i64, fields: &[[u32; 3]]) -> Option<()> {
    let word = fields.iter().fold(read::<N>(bytes)?, |word, &[from, width, to]| {
        let mask = (1 << width) - 1;
        word & !(mask << to) | (value >> from & mask) << to
    });
    wrapping::<N>(bytes, word)
}
