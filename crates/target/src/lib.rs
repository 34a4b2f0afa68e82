//! The contract between targets and tiers, and the lowering that all of them share.
//!
//! A target is a description, which `rulec` compiles into [`Rules`], and a [`Target`]: its calling
//! convention and the few instructions that frames and moves are made of. A tier implements
//! [`Match`] and [`Emit`], and thereby decides what running a rule means.

mod abi;
mod addressing;
mod backend;
mod by_value;
pub mod c;
pub mod catalogue;
pub mod choices;
mod description;
mod direct;
mod flags;
mod frame;
mod inline;
mod isa;
pub mod legalize;
mod linking;
mod moves;
pub mod native;
mod protector;
mod record;
mod select;
pub mod switch;
pub mod tape;
mod target;
mod timing;
mod tuning;

pub use abi::{Assignment, Location, Registers, VectorPassing};
pub use addressing::Addressing;
pub use backend::{Architecture, Backend, ByReference, Refusal, Tier};
pub use by_value::{MAX_UNROLLED_COPY, copy_to_stack};
pub use description::{Action, ActionEntry, Description, Feature};
pub use direct::{load_constant, load_number};
pub use flags::{Arithmetic, Calculation, FlagSet};
pub use frame::Frame;
pub use inline::InlineSite;
pub use isa::Isa;
pub use linking::{Linking, RelocationModel};
pub use moves::{Move, Moves, Source};
pub use protector::exposed_slots;
pub use record::Record;
pub use select::{
    Address, AddressBase, Context, Emit, Held, Match, Rules, key, symbol_ref, symbol_to_word,
    word_to_symbol,
};
pub use target::{Callee, Target, VarArgs, take_word};
pub use timing::{Core, Timing};
pub use tuning::{Branch, Moved, Tuning, Widening};
