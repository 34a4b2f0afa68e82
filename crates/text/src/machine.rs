//! Machine SSA as text: a target's forms in its own dialect, and the rest in `machine`.
//!
//! An instruction's uses are the operands and its defs the results. Their roles and constraints are
//! written only where they are not the usual ones; see `shape`.
//!
//! In memory, an allocated function defines a value again wherever it moves. The text gives each
//! such def a name, and adds block arguments where they meet; see `Naming`. Names keep the numbers of
//! values and blocks, so that the passes after reading choose as they would have.

mod by_hand;
mod check;
mod edges;
pub mod effect;
mod encodable;
pub mod flags;
mod immediates;
pub mod mixed;
mod operations;
mod places;
mod read;
mod resolve;
mod shape;
mod values;
mod write;

use bisel_emit::{Class, Dialect, Features, Reg, Wide};
use bisel_ir::Type;
use bisel_machine::{FrameKind, Function, Place, Slot, SlotData, SlotKind, Stage};
use bisel_mlir::{self as mlir, Opaque};
use bisel_target::Description;

use crate::field::{Align, Read, record, variants};
pub use places::Places;
pub use read::{read, read_features};
pub use shape::Forms;
pub use write::{Encoding, write};

/// First in a block, it has what there is to say about the block and its arguments.
pub const BLOCK: &str = "machine.block";
const SLOT: &str = "machine.slot";
pub const JUMP: &str = "machine.jump";
pub const MOVE: &str = "machine.move";
pub const UNDEFINED: &str = "machine.undefined";

variants!(Stage {
    "selected" Selected, "calls_lowered" CallsLowered, "allocated" Allocated, "framed" Framed,
    "laid_out" LaidOut,
});
variants!(SlotKind = Variable { "variable" Variable, "exposed" Exposed, "guard" Guard, "spill" Spill });
variants!(FrameKind = Bare { "bare" Bare, "linked" Linked, "full" Full });
record!(SlotData { "size" size, "align" align_log2 as Align, "kind" kind });

/// What the type of a machine value says.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Class(Class),
    Reg(Reg),
    Slot(Slot),
}

impl Home {
    fn of(function: &Function, value: bisel_machine::Value, place: Place) -> Home {
        let data = function.values[value.index()];
        match (place, data.pin) {
            (Place::Slot(slot), _) => Home::Slot(slot),
            (Place::Reg(reg), _) | (_, Some(reg)) => Home::Reg(reg),
            _ => Home::Class((function.isa.class_of)(data.ty)),
        }
    }

    fn class(self) -> Option<Class> {
        match self {
            Home::Class(class) => Some(class),
            Home::Reg(reg) => Some(reg.class()),
            Home::Slot(_) => None,
        }
    }

    fn place(self) -> Place {
        match self {
            Home::Class(_) => Place::None,
            Home::Reg(reg) => Place::Reg(reg),
            Home::Slot(slot) => Place::Slot(slot),
        }
    }

    /// What a value here holds, unless its def says otherwise.
    fn usual_type(self, function: &Function) -> Type {
        // In a kept function, the type of a wide value says that it is.
        let features = if function.is_kept { Features::default() } else { function.features };
        (function.isa.widest)(self.class().unwrap_or(Class::INT), features)
    }

    fn write(self, dialect: &Dialect, wide: Option<&Wide>) -> mlir::Type<'static> {
        if let Some(wide) = wide {
            let body =
                self.place().reg().map(|reg| wide.registers[usize::from(reg.number())].into());
            return mlir::Type::Dialect(Opaque {
                name: format!("{}.{}", dialect.name, wide.name).into(),
                body,
            });
        }
        let of =
            |class: Class| format!("{}.{}", dialect.name, dialect.classes[class.index()].0).into();
        mlir::Type::Dialect(match self {
            Home::Class(class) => Opaque { name: of(class), body: None },
            Home::Reg(reg) => {
                Opaque { name: of(reg.class()), body: dialect.register_name(reg).map(Into::into) }
            }
            Home::Slot(slot) => Opaque { name: SLOT.into(), body: Some(slot.0.to_string().into()) },
        })
    }

    fn read(ty: &mlir::Type, dialect: &Dialect) -> Read<Home> {
        let unknown = || {
            format!("`{:.60}` is no type of a machine value on {}", ty.to_string(), dialect.name)
        };
        let mlir::Type::Dialect(Opaque { name, body }) = ty else { return Err(unknown()) };
        let body = body.as_deref().map(str::trim).filter(|body| !body.is_empty());
        if name == SLOT {
            return body
                .and_then(|it| it.parse().ok())
                .map(|it| Home::Slot(Slot(it)))
                .ok_or_else(unknown);
        }
        let class = name.strip_prefix(dialect.name).and_then(|rest| rest.strip_prefix('.'));
        let wide =
            dialect.wide.iter().find(|it| Some(it.name) == class).map(|_| Class::MAX_COUNT - 1);
        let class = dialect
            .classes
            .iter()
            .position(|it| Some(it.0) == class)
            .or(wide)
            .ok_or_else(unknown)?;
        let (class, Some(register)) = (Class(class as u8), body) else {
            return Ok(Home::Class(Class(class as u8)));
        };
        let reg = dialect.register_named(register).filter(|reg| reg.class() == class);
        reg.map(Home::Reg).ok_or_else(|| format!("`!{name}` has no register `{register:.40}`"))
    }
}

/// The width that a type gives its value, by its own name or by that of its register.
fn declared_width(ty: &mlir::Type, dialect: &Dialect) -> Option<&'static Wide> {
    let mlir::Type::Dialect(Opaque { name, body }) = ty else { return None };
    let (name, body) = (name.split_once('.')?.1, body.as_deref().unwrap_or_default().trim());
    dialect.wide.iter().rfind(|wide| wide.name == name || wide.registers.contains(&body))
}

/// What a value of this type holds, unless its def says otherwise.
fn declared_type(ty: &mlir::Type, function: &Function) -> Read<Type> {
    let dialect = &function.platform.dialect;
    let usual = Home::read(ty, dialect)?.usual_type(function);
    Ok(declared_width(ty, dialect).map_or(usual, |wide| wide.holds))
}

/// All of them, including those that only the compiler sets.
fn write_features(features: Features, description: &Description) -> String {
    let present = description.features.iter().filter(|feature| features.has(feature.bit));
    present.map(|it| it.name.unwrap_or(it.identifier)).collect::<Vec<_>>().join(",")
}

fn parse_features(list: &str, description: &Description) -> Read<Features> {
    list.split_terminator(',').try_fold(Features::default(), |features, name| {
        let known = description.features.iter().find(|it| it.name.unwrap_or(it.identifier) == name);
        known
            .map(|it| features.with(it.bit))
            .ok_or_else(|| format!("there is no feature `{name:.40}`"))
    })
}
