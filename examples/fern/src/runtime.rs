//! What generated code knows of `builtins.c`: its functions, and the layout of its values.

use bisel::{CScalar, Conversion, Error, Function, FunctionBuilder, Linkage, Module, Type, Value};

/// A value has 64 bits, even where an address has 32.
pub const WORD: Type = Type::I64;

/// The offsets in `struct object`.
pub const KIND: i64 = 0;
pub const COUNT: i64 = 4;
/// A pointer, with padding if that has 32 bits.
const LABEL: i64 = 8;

pub const fn item(index: usize) -> i64 {
    16 + 8 * index as i64
}

pub const fn tagged(number: i64) -> i64 {
    number << 1 | 1
}

/// A closure's first item is its number of parameters, and the rest are what it captures.
#[derive(Clone, Copy)]
pub enum ObjectKind {
    List = 1,
    Record,
    Tag,
    Closure,
}

pub struct Runtime {
    pub fail: Function,
    pub make: Function,
    pub string: Function,
    pub push: Function,
    pub split: Function,
    pub field: Function,
    pub append: Function,
    pub compare: Function,
    /// Those that programs call by name. Each takes one value.
    pub named: [(&'static str, Function); 3],
    /// The offsets of `first` and `rest` in `struct split`.
    pub split_offsets: [i64; 2],
}

impl Runtime {
    pub fn declare(module: &mut Module) -> Result<Runtime, Error> {
        let scalars = [CScalar::Bool, CScalar::I32, CScalar::I64, CScalar::Pointer];
        let [bool, int, value, pointer] = scalars.map(|scalar| module.c_scalar(scalar));
        let text = module.c_struct(&[pointer, value])?;
        let split = module.c_struct(&[bool, value, value])?;
        let split_offsets =
            [module.offset_of(split, 1)? as i64, module.offset_of(split, 2)? as i64];
        let mut import = |name: &str, params: &[_], result| {
            let signature = module.c_signature(params, result)?;
            module.declare_function(&format!("fern_{name}"), signature, Linkage::Import)
        };
        let mut named = |name| import(name, &[value], Some(value)).map(|function| (name, function));
        Ok(Runtime {
            named: [named("length")?, named("show")?, named("print")?],
            fail: import("fail", &[text], None)?,
            make: import("make", &[int, int, pointer], Some(value))?,
            string: import("string", &[text], Some(value))?,
            push: import("push", &[value, value], Some(value))?,
            split: import("split", &[value], Some(split))?,
            field: import("field", &[value, pointer], Some(value))?,
            append: import("append", &[value, value], Some(value))?,
            compare: import("compare", &[value, value], Some(int))?,
            split_offsets,
        })
    }

    pub fn object(
        &self,
        f: &mut FunctionBuilder,
        kind: ObjectKind,
        label: Value,
        items: &[Value],
    ) -> Value {
        let [kind, count] =
            [kind as i64, items.len() as i64].map(|number| f.int(Type::I32, number));
        let object = f.call(self.make, &[kind, count, label]).get(0);
        let address = to_address(f, object);
        items.iter().enumerate().for_each(|(index, &value)| f.store(value, address, item(index)));
        object
    }
}

fn to_address(f: &mut FunctionBuilder, object: Value) -> Value {
    let pointer = f.module().pointer_type();
    if pointer == WORD { object } else { f.convert(Conversion::Trunc, pointer, object) }
}

/// The value for the object at an address.
pub fn to_value(f: &mut FunctionBuilder, address: Value) -> Value {
    if f.module().pointer_type() == WORD {
        address
    } else {
        f.convert(Conversion::ZExt, WORD, address)
    }
}

/// A field of an object.
pub fn load(f: &mut FunctionBuilder, ty: Type, object: Value, offset: i64) -> Value {
    let address = to_address(f, object);
    f.load(ty, address, offset)
}

pub fn label(f: &mut FunctionBuilder, object: Value) -> Value {
    let pointer = f.module().pointer_type();
    load(f, pointer, object, LABEL)
}

/// The address of a `struct text`, which a call then passes by value.
pub fn text(f: &mut FunctionBuilder, text: &str) -> Result<Value, Error> {
    let bytes = f.module().constant(text.as_bytes(), 1)?;
    let (bytes, size) = (f.address(bytes), f.int(WORD, text.len() as i64));
    let slot = f.stack_slot(16, 8);
    f.store(bytes, slot, 0);
    f.store(size, slot, 8);
    Ok(slot)
}
