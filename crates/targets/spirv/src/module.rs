//! The sections of a module. Types, constants, built-ins and capabilities are declared at their first
//! use, and only once.

use std::collections::BTreeSet;

use bisel_ir::Type;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::words::{Id, Section, Storage, capability, decoration, mode, op, string};

const MAGIC: u32 = 0x0723_0203;
const VERSION: u32 = 0x0001_0500;
const PHYSICAL_STORAGE_BUFFER_64: u32 = 5348;
const GLSL_MEMORY_MODEL: u32 = 1;
const GL_COMPUTE: u32 = 5;

/// The id of the extended instructions.
pub const GLSL: Id = 1;

#[derive(Default)]
pub struct Module {
    last_id: Id,
    capabilities: BTreeSet<u32>,
    entry_points: Section,
    modes: Section,
    decorations: Section,
    declarations: Section,
    pub functions: Section,
    /// By opcode, and operands other than the result.
    declared: FxHashMap<(u16, SmallVec<[u32; 4]>), Id>,
    built_ins: FxHashMap<u16, Id>,
    watch_address: Option<Id>,
}

/// What the function at hand uses, and its entry point must name.
#[derive(Default)]
pub struct Interface {
    pub variables: BTreeSet<Id>,
    pub float_widths: BTreeSet<u32>,
}

impl Module {
    pub fn new() -> Module {
        let capabilities = [capability::SHADER, capability::PHYSICAL_STORAGE_BUFFER_ADDRESSES];
        Module { last_id: GLSL, capabilities: capabilities.into(), ..Module::default() }
    }

    pub fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capabilities: impl IntoIterator<Item = u32>) {
        self.capabilities.extend(capabilities);
    }

    pub fn decorate(&mut self, id: Id, decoration: &[u32]) {
        self.decorations.put(op::DECORATE, &[&[id], decoration].concat());
    }

    /// The result's id goes between `before` and `after`.
    fn declare(&mut self, opcode: u16, before: &[u32], after: &[u32]) -> Id {
        let key = (opcode, before.iter().chain(after).copied().collect());
        *self.declared.entry(key).or_insert_with(|| {
            self.last_id += 1;
            self.declarations.put(opcode, &[before, &[self.last_id], after].concat());
            self.last_id
        })
    }

    /// Of a legal type, of `void`, or of a built-in's vector.
    pub fn type_of(&mut self, ty: Type) -> Id {
        self.require(match ty {
            Type::I8 => Some(capability::INT8),
            Type::I16 => Some(capability::INT16),
            Type::I64 => Some(capability::INT64),
            Type::F64 => Some(capability::FLOAT64),
            _ => None,
        });
        match ty {
            Type::VOID => self.declare(op::TYPE_VOID, &[], &[]),
            Type::I1 => self.declare(op::TYPE_BOOL, &[], &[]),
            _ if ty.is_int() => self.declare(op::TYPE_INT, &[], &[ty.bits(), 0]),
            _ if ty.is_float() => self.declare(op::TYPE_FLOAT, &[], &[ty.bits()]),
            _ => {
                let element = self.type_of(ty.element());
                self.declare(op::TYPE_VECTOR, &[], &[element, ty.lanes()])
            }
        }
    }

    pub fn pointer_to(&mut self, storage: Storage, pointee: Id) -> Id {
        self.declare(op::TYPE_POINTER, &[], &[storage as u32, pointee])
    }

    /// Bits beyond the type are dropped.
    pub fn constant(&mut self, ty: Type, bits: i64) -> Id {
        let (id, bits) = (self.type_of(ty), bits as u64 & u64::MAX >> (64 - ty.bits()));
        let words = [bits as u32, (bits >> 32) as u32];
        match ty {
            Type::I1 if bits == 0 => self.declare(op::CONSTANT_FALSE, &[id], &[]),
            Type::I1 => self.declare(op::CONSTANT_TRUE, &[id], &[]),
            _ => self.declare(op::CONSTANT, &[id], &words[..ty.bits().div_ceil(32) as usize]),
        }
    }

    fn variable(&mut self, storage: Storage, ty: Id) -> Id {
        let (pointer, id) = (self.pointer_to(storage, ty), self.new_id());
        self.declarations.put(op::VARIABLE, &[pointer, id, storage as u32]);
        id
    }

    pub fn built_in(&mut self, number: u16, ty: Type) -> Id {
        if let Some(&known) = self.built_ins.get(&number) {
            return known;
        }
        let ty = self.type_of(ty);
        let id = self.variable(Storage::Input, ty);
        self.decorate(id, &[decoration::BUILT_IN, number.into()]);
        self.built_ins.insert(number, id);
        id
    }

    /// Specialization constant 0, which is null unless the host sets it.
    pub fn watch_address(&mut self) -> Id {
        let ty = self.type_of(Type::I64);
        let id = self.declare(op::SPEC_CONSTANT, &[ty], &[0, 0]);
        if self.watch_address.replace(id).is_none() {
            self.decorate(id, &[decoration::SPEC_ID, 0]);
        }
        id
    }

    /// A new array of words.
    pub fn shared_memory(&mut self, bytes: u32) -> Id {
        let (word, length) =
            (self.type_of(Type::I32), self.constant(Type::I32, bytes.div_ceil(4).into()));
        let array = self.declare(op::TYPE_ARRAY, &[], &[word, length]);
        self.variable(Storage::Workgroup, array)
    }

    /// A new block of that many `i64`s.
    pub fn push_constants(&mut self, count: u32) -> Id {
        let (member, block) = (self.type_of(Type::I64), self.new_id());
        self.declarations
            .put(op::TYPE_STRUCT, &[vec![block], vec![member; count as usize]].concat());
        self.decorate(block, &[decoration::BLOCK]);
        for index in 0..count {
            self.decorations
                .put(op::MEMBER_DECORATE, &[block, index, decoration::OFFSET, 8 * index]);
        }
        self.variable(Storage::PushConstant, block)
    }

    pub fn begin_function(&mut self) -> Id {
        let void = self.type_of(Type::VOID);
        let (ty, id) = (self.declare(op::TYPE_FUNCTION, &[], &[void]), self.new_id());
        self.functions.put(op::FUNCTION, &[void, id, 0, ty]);
        id
    }

    pub fn end_function(&mut self, function: Id, name: &str, threads: u32, interface: Interface) {
        self.functions.put(op::FUNCTION_END, &[]);
        let operands =
            [vec![GL_COMPUTE, function], string(name), Vec::from_iter(interface.variables)];
        self.entry_points.put(op::ENTRY_POINT, &operands.concat());
        self.modes.put(op::EXECUTION_MODE, &[function, mode::LOCAL_SIZE, threads, 1, 1]);
        for width in interface.float_widths {
            self.require([capability::SIGNED_ZERO_INF_NAN_PRESERVE, capability::ROUNDING_MODE_RTE]);
            for mode in [mode::SIGNED_ZERO_INF_NAN_PRESERVE, mode::ROUNDING_MODE_RTE] {
                self.modes.put(op::EXECUTION_MODE, &[function, mode, width]);
            }
        }
    }

    pub fn finish(self) -> Vec<u32> {
        let mut start = Section(vec![MAGIC, VERSION, 0, self.last_id + 1, 0]);
        self.capabilities.iter().for_each(|&it| start.put(op::CAPABILITY, &[it]));
        start.put(op::EXT_INST_IMPORT, &[vec![GLSL], string("GLSL.std.450")].concat());
        start.put(op::MEMORY_MODEL, &[PHYSICAL_STORAGE_BUFFER_64, GLSL_MEMORY_MODEL]);
        let Module { entry_points, modes, decorations, declarations, functions, .. } = self;
        [start, entry_points, modes, decorations, declarations, functions].map(|it| it.0).concat()
    }
}
