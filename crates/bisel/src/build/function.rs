//! The builder of one function: its handles' checks, its variables, and its end.
//!
//! The first error is kept for [`FunctionBuilder::finish`]. Until then calls go on, giving default
//! handles, and what they append is never compiled.

mod aggregates;
mod arithmetic;
mod calls;
mod control;
mod memory;

use std::fmt;
use std::panic::Location as Caller;

use bisel_ir::debug::Location;
use bisel_ir::{self as ir, BuildError, Builder, Op};

use super::handles::Owner;
use super::{Module, SourceFile, Type, Value, Variable};
use crate::Error;

pub use calls::Results;

/// Appends instructions to a function, one block at a time. [`Module::build`] makes one, which
/// starts in the entry block.
///
/// A misuse does not stop the work: the call gives a default handle, and [`finish`](Self::finish)
/// gives the first error, with the place in your source that caused it.
///
/// ```
/// use bisel::{Compiler, Condition, Jit, Linkage, Type};
///
/// let mut module = Compiler::for_host()?.module("example");
/// let signature = module.signature(&[Type::I64], &[Type::I64]);
/// let factorial = module.declare_function("factorial", signature, Linkage::Export)?;
///
/// let mut f = module.build(factorial)?;
/// let [count, product] = [Type::I64; 2].map(|ty| f.variable(ty));
/// let [test, body, done] = [(); 3].map(|()| f.new_block());
/// let one = f.int(Type::I64, 1);
/// let argument = f.param(0);
/// f.set(count, argument);
/// f.set(product, one);
/// f.jump(test);
///
/// f.start_block(test);
/// let (n, so_far) = (f.get(count), f.get(product));
/// let goes_on = f.compare(Condition::SGt, n, one);
/// f.branch(goes_on, body, done);
///
/// f.start_block(body);
/// let (less, more) = (f.sub(n, one), f.mul(so_far, n));
/// f.set(count, less);
/// f.set(product, more);
/// f.jump(test);
///
/// f.start_block(done);
/// f.ret(&[so_far]);
/// f.finish()?;
///
/// // SAFETY: there are no constructors, and the function has this type.
/// let code = unsafe { Jit::new().load(module) }?;
/// assert_eq!(unsafe { code.function::<extern "C" fn(i64) -> i64>("factorial") }?(5), 120);
/// # Ok::<(), bisel::Error>(())
/// ```
#[must_use = "the function stays undefined until `finish` is called"]
pub struct FunctionBuilder<'m> {
    module: &'m mut Module,
    draft: Box<Draft>,
}

/// What is known of the function so far. Its buffers are reused.
#[derive(Default)]
pub(super) struct Draft {
    function: ir::Function,
    variables: ir::Variables,
    owner: Owner,
    module_owner: Owner,
    signature: u32,
    /// The user's view of the parameters, and the address for a result in memory.
    params: Vec<ir::Value>,
    result_address: Option<ir::Value>,
    block: ir::Block,
    is_open: bool,
    /// The instructions from here on are in the current block, and those before there in the entry.
    block_start: u32,
    entry_end: u32,
    /// The call at hand, and that of each use of a value outside its block.
    caller: Option<&'static Caller<'static>>,
    far_callers: Vec<Option<&'static Caller<'static>>>,
    /// That of the instructions from this one on.
    location: (u32, Location),
    error: Option<Error>,
    values: Vec<ir::Value>,
    targets: Vec<ir::Block>,
    cases: Vec<i64>,
}

impl<'m> FunctionBuilder<'m> {
    pub(super) fn new(module: &'m mut Module, symbol: ir::Symbol, signature: u32) -> Self {
        let mut draft = module.workshop.drafts.pop().unwrap_or_default();
        let data = &module.signatures[signature as usize];
        Builder::new(&mut draft.function, symbol, module.ir.pointer, data.lowered());
        draft.variables.clear();
        draft.far_callers.clear();
        (draft.owner, draft.module_owner, draft.signature) =
            (Owner::new(), module.owner, signature);
        (draft.block, draft.is_open) = (Builder::ENTRY, true);
        (draft.block_start, draft.entry_end, draft.location) = Default::default();
        draft.receive_params(data);
        FunctionBuilder { module, draft }
    }

    /// The module, for what a body turns out to need: a constant, a declaration, or a whole other
    /// function.
    pub fn module(&mut self) -> &mut Module {
        self.module
    }

    /// The parameter with this index. It may be used anywhere in the function.
    #[inline]
    #[track_caller]
    pub fn param(&mut self, index: usize) -> Value {
        self.attempt("param", |f| match f.draft.params.get(index) {
            Some(&param) => Ok(f.draft.handle(param)),
            None => fail!("the function has no parameter {index}"),
        })
    }

    /// The type of a value, or `None` if it is not one of this function's.
    #[inline]
    pub fn type_of(&self, value: Value) -> Option<Type> {
        self.draft.definition(value).ok().map(|(.., ty)| Type(ty))
    }

    /// Makes a mutable local, which is zero until it is set. It has no address: Bisel turns it into
    /// SSA values, so it lives in registers. Variables also carry values to where paths join.
    #[inline]
    pub fn variable(&mut self, ty: Type) -> Variable {
        Variable::new(self.draft.owner, self.draft.variables.declare(ty.0))
    }

    /// The variable's value at this point.
    #[inline]
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Value {
        self.value("get", |draft| {
            let (variable, _) = draft.variable(variable)?;
            Ok(draft.variables.read(&mut Builder::resume(&mut draft.function), variable))
        })
    }

    /// Gives the variable a new value of its type.
    #[inline]
    #[track_caller]
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.append("set", |draft| {
            let (variable, ty) = draft.variable(variable)?;
            let value = draft.operand_of(value, ty)?;
            draft.variables.write(draft.block, variable, value);
            Ok(())
        })
    }

    /// Says where in the source the instructions from here on come from. Lines and columns count from
    /// 1, and 0 is none. The first location is also that of the function itself.
    #[track_caller]
    pub fn set_location(&mut self, file: SourceFile, line: u32, column: u32) {
        self.attempt("set_location", |f| {
            f.draft.end_location();
            let Draft { function, location, .. } = &mut *f.draft;
            let next = f.module.location(function, location.1, file, [line, column])?;
            *location = (function.insts().len() as u32, next);
            Ok(())
        })
    }

    /// Checks the function and compiles it. After an error it is still undefined, and may be built anew.
    pub fn finish(mut self) -> Result<(), Error> {
        let symbol = self.draft.function.symbol;
        if self.module.owner != self.draft.module_owner {
            fail!("the function's module has been replaced");
        }
        let outcome = self.compile();
        let module = self.module;
        module.workshop.drafts.push(self.draft);
        outcome.map_err(|error| error.in_function(Some(module.ir.display_name(symbol).into())))
    }

    fn compile(&mut self) -> Result<(), Error> {
        let (module, draft) = (&mut *self.module, &mut *self.draft);
        draft.error.take().map_or(Ok(()), Err)?;
        module.check_definable(draft.function.symbol)?;
        if draft.is_open {
            fail!("the last block does not end with a jump or a return");
        }
        draft.end_location();
        let never_started = draft.close_unstarted_blocks();
        draft.variables.finish(&mut draft.function).map_err(|flaw| match flaw {
            BuildError::NotDominated { far_use } => {
                let error = Error::new("a value is used on a path that does not compute it");
                draft.far_callers[far_use].into_iter().fold(error, Error::called_at)
            }
            flaw => Error::new(flaw),
        })?;
        if never_started.iter().any(|&block| draft.function.block(block).is_reachable()) {
            fail!("a block is jumped to but never started");
        }
        debug_assert_eq!(ir::verify::all(&draft.function), Ok(()));
        let symbol = draft.function.symbol;
        module.submit(&mut draft.function).map_err(Error::new)?;
        module.declarations[symbol.index()].is_defined = true;
        Ok(())
    }

    /// Runs the body of a public method, and keeps its error.
    #[inline(always)]
    #[track_caller]
    fn attempt<T: Default>(
        &mut self,
        name: &str,
        body: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> T {
        self.draft.caller = Some(Caller::caller());
        body(self).unwrap_or_else(|error| {
            self.draft.keep(name, error);
            T::default()
        })
    }

    /// The same for one that needs an open block.
    #[inline(always)]
    #[track_caller]
    fn append<T: Default>(
        &mut self,
        name: &str,
        body: impl FnOnce(&mut Draft) -> Result<T, Error>,
    ) -> T {
        self.attempt(name, |f| f.draft.check_open().and_then(|()| body(&mut f.draft)))
    }

    #[inline(always)]
    #[track_caller]
    fn value(
        &mut self,
        name: &str,
        body: impl FnOnce(&mut Draft) -> Result<ir::Value, Error>,
    ) -> Value {
        self.append(name, |draft| body(draft).map(|value| draft.handle(value)))
    }
}

impl Draft {
    #[cold]
    fn keep(&mut self, name: &str, error: Error) {
        if self.error.is_none() {
            let error = error.within(format_args!("`{name}`"));
            self.error = Some(self.caller.into_iter().fold(error, Error::called_at));
        }
    }

    #[inline]
    fn check_open(&self) -> Result<(), Error> {
        if self.is_open { Ok(()) } else { fail!("the block has ended; start another first") }
    }

    #[inline]
    fn ir(&mut self) -> Builder<'_> {
        Builder::resume(&mut self.function)
    }

    #[inline]
    fn handle(&self, value: ir::Value) -> Value {
        Value::new(self.owner, value.0)
    }

    #[inline(always)]
    fn definition(&self, value: Value) -> Result<(ir::Value, &ir::Inst, ir::Type), Error> {
        value.look_up(self.owner, |raw| {
            let value = ir::Value(raw);
            let all =
                if value.is_constant() { self.function.constants() } else { self.function.insts() };
            let def = all.get(value.index())?;
            Some((value, def, def.result_type())).filter(|&(.., ty)| ty != ir::Type::VOID)
        })
    }

    /// Checks a use of the value in the current block, and gives its type.
    #[inline(always)]
    fn operand(&mut self, value: Value) -> Result<(ir::Value, ir::Type), Error> {
        let (value, def, ty) = self.definition(value)?;
        let is_read_elsewhere = (def.op == Op::Placeholder) & (def.words[1] != self.block.0);
        let is_earlier = value.0.wrapping_sub(self.entry_end) < self.block_start - self.entry_end;
        if is_read_elsewhere | is_earlier {
            self.note_far_use(value);
        }
        Ok((value, ty))
    }

    #[inline(never)]
    fn note_far_use(&mut self, value: ir::Value) {
        self.variables.note_far_use(value, self.block);
        self.far_callers.push(self.caller);
    }

    #[inline(always)]
    fn operand_of(&mut self, value: Value, expected: ir::Type) -> Result<ir::Value, Error> {
        match self.operand(value)? {
            (value, ty) if ty == expected => Ok(value),
            (_, ty) => Err(wrong_type(ty, expected)),
        }
    }

    #[inline]
    fn variable(&self, variable: Variable) -> Result<(u32, ir::Type), Error> {
        variable.look_up(self.owner, |index| Some((index, self.variables.type_of(index)?)))
    }

    fn end_location(&mut self) {
        let (start, end) = (ir::Value(self.location.0), self.ir().next_value());
        if self.function.debug.is_present() {
            self.function.debug.locate(start..end, self.location.1);
        }
    }
}

#[cold]
fn wrong_type(found: ir::Type, expected: ir::Type) -> Error {
    Error::new(format!("a value is `{found}` where `{expected}` is needed"))
}

impl fmt::Debug for FunctionBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FunctionBuilder").field("error", &self.draft.error).finish_non_exhaustive()
    }
}
