//! What keeps hostile input from using unbounded stack, memory or time.
//!
//! `docs/llvm-input.md` lists the same figures.

/// How deeply types and constants nest, and how long a chain of aliases is.
pub const MAX_NESTING: u32 = 1000;
/// Scalars and vectors in one aggregate that is used as a value.
pub const MAX_LEAVES: u32 = u16::MAX as u32;
pub const MAX_TYPE_BYTES: u64 = 1 << 61;
/// One zero-initialised writable variable, or one `alloca` of constant size.
pub const MAX_OBJECT_BYTES: u64 = 1 << 40;
/// One `byval` argument.
pub const MAX_BYVAL_BYTES: u64 = 1 << 30;
/// All that takes room in the object file besides code: data, its padding and names.
pub const MAX_FILE_BYTES: u64 = 1 << 30;
pub const MAX_DATA_RELOCS: usize = 1 << 24;
pub const MAX_ALIGN_LOG2: u8 = 32;
/// Constants visited in a module's initialisers. Bitcode shares constants, so a small file can
/// describe an exponentially large one.
pub const MAX_DATA_STEPS: u64 = 1 << 28;
/// Constants visited, leaves of aggregates handled and words of wide constants, in one function.
pub const MAX_BODY_STEPS: u64 = 1 << 25;
/// Operands in one abbreviation of the bitstream.
pub const MAX_ABBREVIATION_OPERANDS: u64 = 256;
/// Keeps every index into the tables within 32 bits.
pub const MAX_INPUT_BYTES: usize = 1 << 31;
