//! Instructions as words, and the numbers that the tier writes itself. The description has the others.

pub type Id = u32;

pub mod op {
    pub const EXT_INST_IMPORT: u16 = 11;
    pub const EXT_INST: u16 = 12;
    pub const MEMORY_MODEL: u16 = 14;
    pub const ENTRY_POINT: u16 = 15;
    pub const EXECUTION_MODE: u16 = 16;
    pub const CAPABILITY: u16 = 17;
    pub const TYPE_VOID: u16 = 19;
    pub const TYPE_BOOL: u16 = 20;
    pub const TYPE_INT: u16 = 21;
    pub const TYPE_FLOAT: u16 = 22;
    pub const TYPE_VECTOR: u16 = 23;
    pub const TYPE_ARRAY: u16 = 28;
    pub const TYPE_STRUCT: u16 = 30;
    pub const TYPE_POINTER: u16 = 32;
    pub const TYPE_FUNCTION: u16 = 33;
    pub const CONSTANT_TRUE: u16 = 41;
    pub const CONSTANT_FALSE: u16 = 42;
    pub const CONSTANT: u16 = 43;
    pub const SPEC_CONSTANT: u16 = 50;
    pub const FUNCTION: u16 = 54;
    pub const FUNCTION_END: u16 = 56;
    pub const VARIABLE: u16 = 59;
    pub const LOAD: u16 = 61;
    pub const STORE: u16 = 62;
    pub const ACCESS_CHAIN: u16 = 65;
    pub const DECORATE: u16 = 71;
    pub const MEMBER_DECORATE: u16 = 72;
    pub const COMPOSITE_EXTRACT: u16 = 81;
    pub const CONVERT_U_TO_PTR: u16 = 120;
    pub const I_ADD: u16 = 128;
    pub const LOGICAL_AND: u16 = 167;
    pub const I_EQUAL: u16 = 170;
    pub const I_NOT_EQUAL: u16 = 171;
    pub const U_LESS_THAN: u16 = 176;
    pub const PHI: u16 = 245;
    pub const LOOP_MERGE: u16 = 246;
    pub const SELECTION_MERGE: u16 = 247;
    pub const LABEL: u16 = 248;
    pub const BRANCH: u16 = 249;
    pub const BRANCH_CONDITIONAL: u16 = 250;
    pub const RETURN: u16 = 253;
}

pub mod capability {
    pub const SHADER: u32 = 1;
    pub const FLOAT64: u32 = 10;
    pub const INT64: u32 = 11;
    pub const INT16: u32 = 22;
    pub const INT8: u32 = 39;
    pub const SIGNED_ZERO_INF_NAN_PRESERVE: u32 = 4466;
    pub const ROUNDING_MODE_RTE: u32 = 4467;
    pub const PHYSICAL_STORAGE_BUFFER_ADDRESSES: u32 = 5347;
}

pub mod decoration {
    pub const SPEC_ID: u32 = 1;
    pub const BLOCK: u32 = 2;
    pub const BUILT_IN: u32 = 11;
    pub const OFFSET: u32 = 35;
    pub const NO_CONTRACTION: u32 = 42;
}

pub mod mode {
    pub const LOCAL_SIZE: u32 = 17;
    pub const SIGNED_ZERO_INF_NAN_PRESERVE: u32 = 4461;
    pub const ROUNDING_MODE_RTE: u32 = 4462;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Input = 1,
    Workgroup = 4,
    PushConstant = 9,
    PhysicalStorageBuffer = 5349,
}

/// A run of whole instructions.
#[derive(Default)]
pub struct Section(pub Vec<u32>);

impl Section {
    pub fn put(&mut self, opcode: u16, operands: &[u32]) {
        let length =
            u16::try_from(operands.len() + 1).expect("only names are long, and they are checked");
        self.0.push(u32::from(length) << 16 | u32::from(opcode));
        self.0.extend_from_slice(operands);
    }
}

/// With its final zero.
pub fn string(text: &str) -> Vec<u32> {
    let mut words = vec![0; text.len() / 4 + 1];
    for (index, byte) in text.bytes().enumerate() {
        words[index / 4] |= u32::from(byte) << (index % 4 * 8);
    }
    words
}
