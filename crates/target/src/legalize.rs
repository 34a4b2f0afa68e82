//! Rewrites a function so that the target has a rule for each of its instructions.
//!
//! Most functions need nothing, and cost one look-up per instruction. The others are copied, with
//! each illegal instruction going through `Rewriter::op`. That takes operands of any type, and
//! what it expands to goes through it again, so every expansion is written once, for all widths,
//! in terms of simpler operations.
//!
//! | type | becomes |
//! | --- | --- |
//! | an integer of unusual width | the next wider one, with unspecified bits above (`promote`) |
//! | an integer beyond 64 bits | 64-bit limbs, least significant first (`limbs`) |
//! | a float that no register holds | the integer of its width, and calls (`float`, `runtime`) |
//! | a vector | register-sized chunks, or its lanes (`vector`, `native`) |

mod asm;
mod atomic;
mod bulk;
mod call;
mod debug;
mod float;
mod integer;
mod limbs;
mod native;
mod objection;
mod passing;
mod promote;
mod rewrite;
mod runtime;
mod table;
mod values;
mod vector;

use bisel_emit::Features;
use bisel_ir::{
    AbiParam, Builder, CallConv, Function, Inst, Op, Role, Signature, Tail, Type, Value,
};

use crate::{Action, Architecture, ByReference, Frame, Refusal, VectorPassing};
pub use runtime::is_runtime_routine;
use table::Table;
use values::Shape;

/// Rules and frames may add the offsets of address constants up to this without overflow, and
/// every target's relocations reach this far beyond a symbol.
const MAX_FOLDED_OFFSET: u64 = 1 << 20;

pub struct Legalizer {
    table: Table,
    output: Function,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    /// By instruction of the input: what stands for it in the output.
    map: Vec<Value>,
    /// The limbs or lanes of the values that have several; see `values`.
    pieces: Vec<Value>,
    /// By block: the last block that passed it arguments.
    latest_source: Vec<bisel_ir::Block>,
    /// By their first piece: the types of the vectors whose lanes are known to be all the same.
    broadcasts: rustc_hash::FxHashMap<Value, Type>,
    /// Whether no code may be added for a debugger's sake.
    spares_debugger_code: bool,
    /// The vectors whose lanes, as that type has them, are known to hold small numbers.
    small_lanes: rustc_hash::FxHashMap<(Value, Type), vector::Small>,
}

struct Rewriter<'a> {
    input: &'a Function,
    out: Builder<'a>,
    table: &'a Table,
    buffers: &'a mut Buffers,
    /// Where the results go, if they do not fit in registers.
    result_address: Option<Value>,
    /// A slot for reinterpreting bits, and its size.
    scratch: Option<(Value, u32)>,
    /// The first thing that could not be done. Until it is noticed, undefined values stand in.
    refusal: Option<String>,
}

impl Legalizer {
    pub fn new(architecture: &'static Architecture) -> Legalizer {
        Legalizer {
            table: Table::new(architecture),
            output: Function::default(),
            buffers: Buffers::default(),
        }
    }

    /// One whose code is the same with and without debug information.
    pub fn for_optimizing(architecture: &'static Architecture) -> Legalizer {
        let mut legalizer = Legalizer::new(architecture);
        legalizer.buffers.spares_debugger_code = true;
        legalizer
    }

    pub fn run<'a>(
        &'a mut self,
        function: &'a Function,
        features: Features,
    ) -> Result<&'a Function, Refusal> {
        self.table.select(features);
        let needs_slots = !self.buffers.spares_debugger_code && debug::needs_slots(function);
        if self.table.accepts(function) && !needs_slots {
            return Ok(function);
        }
        rewrite::rewrite(function, &self.table, &mut self.buffers, &mut self.output)?;
        debug_assert_eq!(bisel_ir::verify::all(&self.output), Ok(()));
        Ok(&self.output)
    }

    /// Running a function also does this.
    pub fn select(&mut self, features: Features) {
        self.table.select(features);
    }

    /// Whether the target has a rule for this, with the features that were selected last.
    #[inline]
    pub fn is_legal(&self, inst: &Inst) -> bool {
        self.table.is_legal(inst)
    }

    /// The parameters and results that a function with this signature really has, with the features
    /// that were selected last.
    pub fn legal_signature<T>(
        &self,
        signature: Signature,
        inspect: impl FnOnce(Signature) -> T,
    ) -> Result<T, Refusal> {
        let lowered = call::Lowered::new(signature, &self.table).map_err(Refusal::new)?;
        Ok(inspect(lowered.borrow()))
    }

    /// The same as [`run`](Legalizer::run), but the legal function takes the place of the original, and keeps its debug nodes.
    pub fn run_in_place(
        &mut self,
        function: &mut Function,
        features: Features,
    ) -> Result<(), Refusal> {
        if !std::ptr::eq(self.run(function, features)?, function) {
            std::mem::swap(&mut self.output.debug.nodes, &mut function.debug.nodes);
            std::mem::swap(&mut self.output, function);
        }
        Ok(())
    }
}

impl Table {
    fn accepts(&self, function: &Function) -> bool {
        function.insts().iter().all(|inst| self.is_legal(inst))
            && !function.constants().iter().any(|it| it.op != Op::Const && needs_code(it, function))
            && function.signatures().all(|signature| self.accepts_signature(signature))
    }

    /// Whether an argument goes as the address of a copy. `fastcc` passes all values directly.
    #[inline]
    fn is_by_reference(&self, param: &AbiParam, conv: CallConv) -> bool {
        let is_large = || match param.ty.is_vector() {
            true => matches!(self.vector_passing(param.ty), VectorPassing::IndirectLanes(_)),
            false => param.ty.bits() > 128,
        };
        match self.architecture.by_reference {
            ByReference::Nothing => false,
            ByReference::ByVal => param.role == Role::ByVal,
            ByReference::ByValAndLarge => {
                param.role == Role::ByVal || (conv != CallConv::Fast && is_large())
            }
        }
    }

    #[inline]
    fn accepts_signature(&self, signature: Signature) -> bool {
        signature.params.iter().chain(signature.results).all(|param| self.holds(param.ty))
            && (signature.results.len() < 2
                || (self.architecture.returns_in_registers)(signature.results, signature.info.conv))
            && !signature
                .params
                .iter()
                .any(|param| self.is_by_reference(param, signature.info.conv))
            && signature.info.tail != Tail::Required
    }
}

/// Whether a constant cannot stay one, whatever its type.
#[inline]
fn needs_code(constant: &Inst, function: &Function) -> bool {
    let is_far = constant.bits().unsigned_abs() >= MAX_FOLDED_OFFSET;
    match constant.op {
        Op::SymbolAddr => is_far,
        Op::SlotAddr => {
            is_far || function.slots()[constant.words[0] as usize].align_log2 > Frame::ALIGN_LOG2
        }
        op => matches!(op, Op::Asm | Op::Intrinsic),
    }
}

impl Rewriter<'_> {
    /// Emits legal instructions that do what this one would.
    fn op(&mut self, inst: Inst) -> Value {
        let (ty, source) = (inst.ty(), inst.source_type());
        let action = self.table.action(&inst);
        if action == Some(Action::Legal) {
            return self.out.push(inst.op, ty, inst.words);
        } else if self.refusal.is_some() {
            return self.undefined(inst.result_type());
        }
        let result = match (action, self.shape(ty), self.shape(source)) {
            _ if ty.is_vector() || source.is_vector() => self.vector(inst),
            _ if inst.op == Op::Bitcast => Some(self.reinterpret(ty, source, inst.arg(0))),
            (Some(Action::Widen { ty, source }), ..) => self.promote(inst, ty, source),
            (_, Shape::Promoted(_), _) | (_, _, Shape::Promoted(_)) => {
                self.promote(inst, self.container(ty), self.container(source))
            }
            (_, Shape::Limbs(_), _) | (_, _, Shape::Limbs(_)) => self.split(inst),
            _ => None,
        };
        result.or_else(|| self.expand(inst)).unwrap_or_else(|| {
            let types =
                [ty, source].into_iter().filter(|&ty| ty != Type::VOID).map(|ty| format!(".{ty}"));
            self.refuse(format!("the operation `{}{}`", inst.op.name(), types.collect::<String>()));
            self.undefined(inst.result_type())
        })
    }

    fn expand(&mut self, inst: Inst) -> Option<Value> {
        self.bulk(inst)
            .or_else(|| self.atomic(inst))
            .or_else(|| self.integer(inst))
            .or_else(|| self.float(inst))
            .or_else(|| self.runtime(inst))
    }

    fn refuse(&mut self, what: String) {
        self.refusal.get_or_insert(format!("{what} is not supported"));
    }
}
