//! xDSL's dialects for RISC-V: `riscv`, `rv64`, `riscv_func` and `riscv_cf`, as of its version 0.75.
//!
//! They are another spelling of our operations. `read` turns a tree in theirs into one in ours, before
//! anything else looks at it. `write` does the opposite for every operation that xDSL has, so reading
//! that gives what was written.

mod flow;
mod read;
mod syntax;
mod table;
mod write;

pub use read::{flatten_module, read};
pub use syntax::{parse, parse_keywords, print};
pub use write::{write, write_declaration};

pub const DIALECT: &str = "riscv";
/// For our operations that have the name of one of xDSL's, but take what that cannot.
const EXTENDED: &str = "riscv_ext";
const CALL: &str = "riscv_func.call";
const RETURN: &str = "riscv_func.return";
const LABEL: &str = "riscv.label";
const LOAD_IMMEDIATE: &str = "rv64.li";
const GET_REGISTER: &str = "rv64.get_register";
const PARALLEL_MOVE: &str = "riscv.parallel_mov";
const SECTION: &str = "riscv.assembly_section";
const WIDTHS: &str = "input_widths";
const SEGMENTS: &str = "operandSegmentSizes";
/// On a jump whose block is only there because xDSL's branches fall into the next one.
const DETOUR: &str = "bisel.detour";
/// On a `riscv.mv` or a `riscv.fmv.d`: the type that it copies, unless that is the whole register's.
const COPIED: &str = "bisel.copied";

/// Whether xDSL has an operation for some forms of this name.
pub fn has_instruction(dialect: &str, name: &str) -> bool {
    dialect == DIALECT && table::Table::get().ours(&format!("{DIALECT}.{name}")).next().is_some()
}

pub fn has_dialect(name: &str) -> bool {
    [DIALECT, EXTENDED, "rv32", "rv64", "riscv_func", "riscv_cf"].contains(&name)
}
