//! The type table.
//!
//! Some writers list every type that they know of, used or not, so a type that Bisel lacks is only
//! refused where a record names it.

use rustc_hash::FxHashMap;

use super::stream::{Block, Buffer, Operands, string};
use crate::error::{Error, Res, error, unsupported};
use crate::types::{TypeId, Types};

const ENTRY_COUNT: u64 = 1;
const VOID: u64 = 2;
const FLOAT: u64 = 3;
const DOUBLE: u64 = 4;
const LABEL: u64 = 5;
const OPAQUE: u64 = 6;
const INTEGER: u64 = 7;
const TYPED_POINTER: u64 = 8;
const HALF: u64 = 10;
const ARRAY: u64 = 11;
const VECTOR: u64 = 12;
const X86_FP80: u64 = 13;
const FP128: u64 = 14;
const PPC_FP128: u64 = 15;
const METADATA: u64 = 16;
const X86_MMX: u64 = 17;
const LITERAL_STRUCT: u64 = 18;
const STRUCT_NAME: u64 = 19;
const NAMED_STRUCT: u64 = 20;
const FUNCTION: u64 = 21;
const TOKEN: u64 = 22;
const BFLOAT: u64 = 23;
const X86_AMX: u64 = 24;
const POINTER: u64 = 25;
const TARGET_TYPE: u64 = 26;

/// The file's types by their numbers, or why one cannot be used.
#[derive(Debug, Default)]
pub struct TypeMap(Vec<Res<TypeId>>);

impl TypeMap {
    #[inline(always)]
    pub fn get(&self, index: u64) -> Res<TypeId> {
        match self.0.get(index as usize) {
            Some(Ok(id)) => Ok(*id),
            _ => Err(self.refusal(index)),
        }
    }

    #[cold]
    fn refusal(&self, index: u64) -> Box<Error> {
        match self.0.get(index as usize) {
            Some(Err(error)) => error.clone(),
            _ => error!("type {index} is not defined"),
        }
    }

    pub fn read(&mut self, block: Block, buffer: &mut Buffer, types: &mut Types) -> Res<()> {
        let mut reader = Reader { map: self, types, name: Vec::new(), early: FxHashMap::default() };
        block.for_each(buffer, |code, operands| {
            match code {
                ENTRY_COUNT => {}
                STRUCT_NAME => reader.name = string(operands),
                _ => {
                    let ty = reader.record(code, Operands(operands));
                    reader.map.0.push(ty);
                }
            }
            Ok(())
        })?;
        match reader.early.keys().min() {
            Some(index) => Err(error!("type {index} is used before it is defined")),
            None => Ok(()),
        }
    }
}

struct Reader<'a> {
    map: &'a mut TypeMap,
    types: &'a mut Types,
    /// That of the next named struct.
    name: Vec<u8>,
    /// Named structs that were mentioned before their records.
    early: FxHashMap<u64, TypeId>,
}

impl Reader<'_> {
    fn mention(&mut self, index: u64) -> Res<TypeId> {
        if index < self.map.0.len() as u64 {
            return self.map.get(index);
        }
        Ok(*self.early.entry(index).or_insert_with(|| self.types.named(b"")))
    }

    fn list(&mut self, operands: Operands) -> Res<Vec<TypeId>> {
        operands.0.iter().map(|&index| self.mention(index)).collect()
    }

    fn named(&mut self) -> TypeId {
        let name = std::mem::take(&mut self.name);
        match self.early.remove(&(self.map.0.len() as u64)) {
            Some(id) => {
                self.types.rename(id, &name);
                id
            }
            None => self.types.named(&name),
        }
    }

    fn record(&mut self, code: u64, mut operands: Operands) -> Res<TypeId> {
        match code {
            VOID => Ok(TypeId::VOID),
            LABEL => Ok(TypeId::LABEL),
            METADATA => Ok(TypeId::METADATA),
            HALF => Ok(TypeId::HALF),
            BFLOAT => Ok(TypeId::BFLOAT),
            FLOAT => Ok(TypeId::FLOAT),
            DOUBLE => Ok(TypeId::DOUBLE),
            X86_FP80 => Ok(TypeId::X86_FP80),
            FP128 => Ok(TypeId::FP128),
            INTEGER => self.types.int(operands.next()?),
            POINTER => self.types.pointer(operands.next()?),
            ARRAY | VECTOR => {
                let [count, element] = operands.array()?;
                let element = self.mention(element)?;
                match (code, operands.0) {
                    (ARRAY, _) => self.types.array(element, count),
                    (_, [] | [0, ..]) => self.types.vector(element, count),
                    _ => unsupported("a scalable vector"),
                }
            }
            OPAQUE => Ok(self.named()),
            LITERAL_STRUCT | NAMED_STRUCT => {
                let packed = operands.next()? != 0;
                let fields = self.list(operands)?;
                if code == LITERAL_STRUCT {
                    return self.types.structure(&fields, packed);
                }
                let id = self.named();
                self.types.define(id, &fields, packed).map(|()| id)
            }
            FUNCTION => {
                let [variadic, result] = operands.array()?;
                let (result, params) = (self.mention(result)?, self.list(operands)?);
                self.types.function(result, &params, variadic != 0)
            }
            TYPED_POINTER => unsupported("bitcode with typed pointers (from before LLVM 17)"),
            PPC_FP128 => unsupported("the type `ppc_fp128`"),
            X86_MMX => unsupported("the type `x86_mmx`"),
            X86_AMX => unsupported("the type `x86_amx`"),
            TOKEN => unsupported("the type `token`"),
            TARGET_TYPE => unsupported("a `target` extension type"),
            _ => unsupported(format_args!("the kind of type with code {code}")),
        }
    }
}
