//! The IR's structures and enumerations as fields. The strings here are the format: keep them.
//!
//! Each list is exhaustive, so what is added to the IR does not compile until it has a name here.

use bisel_ir::debug::{Entry, Flags, Global, Id, Location, Relation, Unit};
use bisel_ir::{
    AbiParam, AsmArgument, AsmInput, AsmOperand, AsmOutput, AsmPlan, CallConv, CallInfo, Clause,
    Constructor, Cpu, DataReloc, Extension, FloatPredicate, FramePointer, FunctionInfo, InlineAsm,
    IntPredicate, Landing, Linkage, Ordering, Role, SlotData, StackProtector, Tail, TlsModel, Type,
    Visibility,
};
use bisel_mlir::Attribute;

use super::{Align, Builder, Bytes, Field, Fields, Names, Read, Scope, Written, absent_is, wanted};

/// A structure whose fields can also stand among an operation's own attributes.
pub trait Record: Sized {
    fn put(&self, builder: &mut Builder);
    fn take(fields: &mut Fields) -> Read<Self>;

    fn to_dictionary(&self, names: &Names) -> Written {
        let mut builder = Builder::new(names);
        self.put(&mut builder);
        Attribute::Dictionary(builder.attributes)
    }

    fn from_dictionary(attribute: &Attribute, scope: &Scope) -> Read<Self> {
        let Attribute::Dictionary(entries) = attribute else {
            return Err(wanted("a dictionary", attribute));
        };
        let mut fields = Fields::new(entries, scope);
        let record = Self::take(&mut fields)?;
        fields.finish().map(|()| record)
    }
}

/// Makes a structure a [`Record`], and a [`Field`] that is a dictionary. `as` names a wrapper.
macro_rules! record {
    ($ty:ident { $($name:literal $field:ident $(as $via:ident)?),* $(,)? }) => {
        impl $crate::field::Record for $ty {
            fn put(&self, builder: &mut $crate::field::Builder) {
                let $ty { $($field),* } = self;
                $($(let $field = &$via($field.to_owned());)? builder.put($name, $field);)*
            }

            fn take(fields: &mut $crate::field::Fields) -> $crate::field::Read<$ty> {
                $(let $field = fields.get($name)?; $(let $via($field) = $field;)?)*
                Ok($ty { $($field),* })
            }
        }

        impl $crate::field::Field for $ty {
            fn write(&self, names: &$crate::field::Names) -> $crate::field::Written {
                $crate::field::Record::to_dictionary(self, names)
            }

            fn read(
                attribute: &bisel_mlir::Attribute,
                scope: &$crate::field::Scope,
            ) -> $crate::field::Read<$ty> {
                $crate::field::Record::from_dictionary(attribute, scope)
            }
        }
    };
}
pub(crate) use record;

/// Makes an enumeration a [`Field`]: a word, or an array of a word and what the variant holds.
macro_rules! variants {
    ($ty:ident $(= $default:ident)? {
        $($word:literal $variant:ident $(($($part:ident),*))?),* $(,)?
    }) => {
        impl $crate::field::Field for $ty {
            fn write(&self, _names: &$crate::field::Names) -> $crate::field::Written {
                match self {$(
                    $ty::$variant $(($($part),*))? => {
                        let word = bisel_mlir::Attribute::string($word);
                        $(let parts = vec![word, $($crate::field::Field::write($part, _names)),*];
                        let word = bisel_mlir::Attribute::Array(parts);)?
                        word
                    }
                )*}
            }

            fn read(
                attribute: &bisel_mlir::Attribute,
                _scope: &$crate::field::Scope,
            ) -> $crate::field::Read<$ty> {
                match attribute.as_array().unwrap_or(std::slice::from_ref(attribute)) {
                    $([word $($(, $part)*)?] if word.as_str() == Some($word) => {
                        Ok($ty::$variant $(($($crate::field::Field::read($part, _scope)?),*))?)
                    })*
                    _ => {
                        let what = concat!("one of", $(" \"", $word, "\""),*);
                        Err($crate::field::wanted(what, attribute))
                    }
                }
            }

            $($crate::field::absent_is!($ty::$default);)?
        }
    };
}
pub(crate) use variants;

variants!(IntPredicate {
    "eq" Eq, "ne" Ne, "ult" Ult, "uge" Uge, "ugt" Ugt, "ule" Ule,
    "slt" Slt, "sge" Sge, "sgt" Sgt, "sle" Sle,
});
variants!(FloatPredicate {
    "false" False, "oeq" Oeq, "ogt" Ogt, "oge" Oge, "olt" Olt, "ole" Ole, "one" One, "ord" Ord,
    "uno" Uno, "ueq" Ueq, "ugt" Ugt, "uge" Uge, "ult" Ult, "ule" Ule, "une" Une, "true" True,
});
variants!(Ordering = Relaxed {
    "relaxed" Relaxed, "acquire" Acquire, "release" Release, "acq_rel" AcqRel, "seq_cst" SeqCst,
});

// Signatures

variants!(CallConv = C { "c" C, "fast" Fast, "cold" Cold });
variants!(Extension = None { "none" None, "zero" Zero, "sign" Sign });
variants!(Role = Plain { "plain" Plain, "byval" ByVal, "sret" StructReturn, "nest" Nest });
variants!(Tail = No { "no" No, "allowed" Allowed, "required" Required });
record!(CallInfo {
    "convention" conv, "named_params" named_params, "tail" tail, "returns_twice" returns_twice,
    "cold" is_cold, "opaque" is_opaque,
});

impl Record for AbiParam {
    fn put(&self, builder: &mut Builder) {
        let AbiParam {
            ty,
            original,
            size_or_offset,
            part,
            parts,
            array_leaves,
            in_aggregate,
            is_pointer,
            align_log2,
            extension,
            role,
        } = self;
        builder.put("type", ty);
        builder.put_unless("original", original, ty);
        builder.put("role", role);
        builder.put(if *role == Role::ByVal { "size" } else { "offset" }, size_or_offset);
        builder.put("part", part);
        builder.put_unless("parts", parts, &1);
        builder.put("array_leaves", array_leaves);
        builder.put("in_aggregate", in_aggregate);
        builder.put("pointer", is_pointer);
        builder.put("align", &Align(*align_log2));
        builder.put("extension", extension);
    }

    fn take(fields: &mut Fields) -> Read<AbiParam> {
        let (ty, role) = (fields.get("type")?, fields.get("role")?);
        let param = AbiParam {
            ty,
            original: fields.given("original")?.unwrap_or(ty),
            size_or_offset: fields.get(if role == Role::ByVal { "size" } else { "offset" })?,
            part: fields.get("part")?,
            parts: fields.given("parts")?.unwrap_or(1),
            array_leaves: fields.get("array_leaves")?,
            in_aggregate: fields.get("in_aggregate")?,
            is_pointer: fields.get("pointer")?,
            align_log2: fields.get::<Align>("align")?.0,
            extension: fields.get("extension")?,
            role,
        };
        let is_address = role == Role::Plain || ty == Type::I64;
        super::require!(ty != Type::VOID && param.original != Type::VOID, "the type is missing");
        super::require!(param.part < param.parts, "there is no such part");
        super::require!(is_address, "only an address can have a role");
        Ok(param)
    }
}

/// A plain one is just its type, or `"ptr"`.
impl Field for AbiParam {
    fn write(&self, names: &Names) -> Written {
        match *self {
            param if param == AbiParam::new(self.ty) => self.ty.write(names),
            param if param == pointer() => Attribute::string("ptr"),
            _ => self.to_dictionary(names),
        }
    }

    fn read(attribute: &Attribute, scope: &Scope) -> Read<AbiParam> {
        match attribute {
            Attribute::Type(ty) => super::read_type(ty).map(AbiParam::new),
            _ if attribute.as_str() == Some("ptr") => Ok(pointer()),
            _ => AbiParam::from_dictionary(attribute, scope),
        }
    }
}

fn pointer() -> AbiParam {
    AbiParam { is_pointer: true, ..AbiParam::new(Type::I64) }
}

// A function's tables

record!(SlotData { "size" size, "align" align_log2 as Align });
variants!(Clause { "catch" Catch(descriptor), "filter" Filter(allowed) });
record!(Landing { "cleanup" cleanup, "clauses" clauses });
record!(InlineAsm {
    "text" text as Bytes, "constraints" constraints, "intel" intel_syntax, "arguments" arguments,
    "plan" plan,
});
record!(AsmArgument { "leaves" leaves, "pointee" pointee });
record!(AsmPlan {
    "inputs" inputs, "outputs" outputs, "operands" operands, "clobbers" clobbers,
    "before" before, "after" after, "exits" exits, "unwinds" unwinds,
});
variants!(AsmInput {
    "in" In(registers), "tied" Tied(output), "address" Address(registers), "anywhere" Anywhere,
});
record!(AsmOutput { "registers" registers, "early" is_early });
variants!(AsmOperand {
    "input" Input(index, ty), "output" Output(index, ty), "register" Register(number, ty),
    "memory" Memory(input), "stack" Stack(depth), "number" Number(number),
    "symbol" Symbol(symbol, offset), "block" Block(block), "exit" Exit(label), "nothing" Nothing,
});

// A module's tables

variants!(Linkage = External {
    "external" External, "internal" Internal, "private" Private, "weak" Weak, "common" Common,
});
variants!(Visibility = Default { "default" Default, "hidden" Hidden, "protected" Protected });
variants!(TlsModel {
    "general_dynamic" GeneralDynamic, "local_dynamic" LocalDynamic,
    "initial_exec" InitialExec, "local_exec" LocalExec,
});
variants!(StackProtector = None {
    "none" None, "basic" Basic, "strong" Strong, "required" Required,
});
variants!(FramePointer = None { "none" None, "non_leaf" NonLeaf, "all" All });
record!(Cpu { "name" name, "features" features, "tuned_for" tuned_for });
record!(FunctionInfo {
    "cpu" cpu, "personality" personality, "stack_protector" stack_protector,
    "probe_stack" probe_stack, "naked" naked, "frame_pointer" frame_pointer,
    "optimize_size" optimize_size, "cold" cold,
});
record!(DataReloc { "offset" offset, "size" size, "symbol" symbol, "addend" addend, "minus" minus });
record!(Constructor { "function" function, "priority" priority, "associated" associated });

// Debug information

macro_rules! numbers {
    ($($ty:ident)*) => {$(
        impl Field for $ty {
            fn write(&self, names: &Names) -> Written {
                self.0.write(names)
            }

            fn read(attribute: &Attribute, scope: &Scope) -> Read<$ty> {
                Field::read(attribute, scope).map($ty)
            }

            absent_is!($ty(0));
        }
    )*};
}
numbers!(Id Flags);

variants!(Relation = Value { "value" Value, "address" Address, "kept_address" KeptAddress });
record!(Location { "line" line, "column" column, "scope" scope, "inlined_at" inlined_at });
record!(Entry {
    "tag" tag, "code" code, "flags" flags, "name" name, "linkage_name" linkage_name,
    "scope" scope, "file" file, "line" line, "type" ty, "size" size, "offset" offset,
    "align" align, "children" children, "templates" templates, "value" value, "link" link,
});
record!(Global { "variable" variable, "expression" expression, "symbol" symbol });
record!(Unit {
    "dwarf_version" dwarf_version, "language" language, "file" file, "producer" producer,
    "kept" kept, "globals" globals,
});
