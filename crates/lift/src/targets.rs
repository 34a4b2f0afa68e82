//! What the lifter knows of each target besides its description.

mod aarch64;
mod riscv64;
mod x86_64;

use bisel_emit::{Form, Instruction, Reg};
use bisel_target::Backend;

use crate::Res;
use crate::step::{Plain, Step};

pub struct Knowledge {
    /// The operands have [`STACK`](crate::step::STACK) for the stack pointer.
    pub explain: fn(&'static [Form], &Instruction, Plain) -> Res<Vec<Step>>,
    /// Prefixes that change nothing on a jump, a call or a return.
    pub idle_prefixes: &'static [u8],
    /// By class: in how many registers C returns values.
    pub results: [usize; 2],
    /// How far below the stack pointer a function may keep things.
    pub red_zone: i64,
    /// Where a variadic callee is told how many vector registers it gets.
    pub vector_count: Option<Reg>,
    /// The name of the form that loads 64 bits.
    pub load_word: &'static str,
    /// The form that divides a distance in code by the size of an instruction, and log2 of that.
    pub index_shift: Option<(&'static str, u8)>,
}

pub fn knowledge(backend: &Backend) -> Res<&'static Knowledge> {
    match backend.architecture.names[0] {
        "x86_64" => Ok(&x86_64::KNOWLEDGE),
        "aarch64" => Ok(&aarch64::KNOWLEDGE),
        "riscv64" => Ok(&riscv64::KNOWLEDGE),
        other => Err(format!("assembly for {other} cannot be lifted")),
    }
}

fn unknown_relocation<T>() -> Res<T> {
    Err("this way to refer to a symbol is not supported; thread-locals and absolute addresses are not".into())
}
