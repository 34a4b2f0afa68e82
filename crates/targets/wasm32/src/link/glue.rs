//! The functions that WebAssembly needs and the source does not have. They are made as IR.
//!
//! - A call must have its callee's very type, where C lets old code differ. Such a call goes through an
//!   *adapter*, which drops arguments or supplies zeros, and traps if a type cannot be converted.
//! - The C library calls `main` with two arguments, so one with none gets an adapter of that name.
//! - There are no destructors, so a constructor gives them to `__cxa_atexit`.

use bisel_ir::{
    AbiParam, Builder, CallInfo, Constructor, Function, FunctionInfo, IntPredicate, Linkage, Op,
    Signature, Symbol, SymbolKind, Type, Value, Visibility,
};
use rustc_hash::FxHashMap;

use super::{Linked, kind};
use crate::abi::{FunctionType, ValType};
use crate::{Batch, Compiler, Settings};

struct Glue<'a> {
    linked: &'a mut Linked,
    functions: Vec<Function>,
    /// By callee and the type that its caller expects.
    adapters: FxHashMap<(Symbol, u32), Symbol>,
}

pub fn add(linked: &mut Linked) -> Result<(), String> {
    let mut glue = Glue { linked, functions: Vec::new(), adapters: FxHashMap::default() };
    for index in 0..glue.linked.relocs.len() {
        let reloc = glue.linked.relocs[index];
        if let Some(callee) = reloc.symbol.filter(|_| reloc.elf == kind::FUNCTION_INDEX) {
            glue.linked.relocs[index].symbol = Some(glue.as_type(callee, reloc.addend as u32));
        }
    }
    glue.rename_main();
    glue.settle_constructors()?;
    let Glue { functions, .. } = glue;
    if functions.is_empty() {
        return Ok(());
    }
    let settings = Settings { listing: linked.is_listing, ..Settings::default() };
    let (mut compiler, mut batch) = (Compiler::new(settings), Batch::default());
    for (order, function) in functions.iter().enumerate() {
        compiler
            .compile(order, function, (&linked.module, linked.features), &mut batch)
            .map_err(|it| it.message)?;
    }
    linked.batches.push(batch);
    linked.take_functions(linked.batches.len() - 1);
    Ok(())
}

fn of_words(count: usize, result: Option<ValType>) -> FunctionType {
    FunctionType { params: std::iter::repeat_n(ValType::I32, count).collect(), result }
}

fn with_signature<T>(ty: &FunctionType, work: impl FnOnce(Signature) -> T) -> T {
    let all: Vec<_> = ty.params.iter().chain(&ty.result).map(|ty| AbiParam::new(ty.ir())).collect();
    let (params, results) = all.split_at(ty.params.len());
    work(Signature { params, results, info: CallInfo::default() })
}

fn call(out: &mut Builder, callee: Symbol, ty: &FunctionType, args: &[Value]) -> Value {
    let callee = out.symbol_addr(callee, 0);
    with_signature(ty, |signature| out.call(callee, args, signature))
}

impl Glue<'_> {
    fn define(
        &mut self,
        name: &[u8],
        ty: &FunctionType,
        body: impl FnOnce(&mut Builder),
    ) -> Symbol {
        let (kind, mut function) =
            (SymbolKind::Function(FunctionInfo::default()), Function::default());
        let name = [name, format!(".{}", self.linked.module.symbols.len()).as_bytes()].concat();
        let symbol = self.linked.add_symbol(&name, kind, Linkage::Internal);
        self.linked.type_of[symbol.index()] = self.linked.types.intern(ty.clone());
        with_signature(ty, |signature| {
            let mut out = Builder::new(&mut function, symbol, Type::I32, signature);
            body(&mut out);
            out.finish().expect("glue is well formed");
        });
        self.functions.push(function);
        symbol
    }

    /// The function itself if it has this type, else its adapter.
    #[inline]
    fn as_type(&mut self, callee: Symbol, wanted: u32) -> Symbol {
        if self.linked.type_of[callee.index()] == wanted {
            return callee;
        } else if let Some(&known) = self.adapters.get(&(callee, wanted)) {
            return known;
        }
        let adapter = self.adapter(callee, &self.linked.types.all[wanted as usize].clone());
        self.adapters.insert((callee, wanted), adapter);
        adapter
    }

    fn adapter(&mut self, callee: Symbol, outer: &FunctionType) -> Symbol {
        let inner = self.linked.types.all[self.linked.type_of[callee.index()] as usize].clone();
        let name = [&self.linked.name_of(callee), &b".adapter"[..]].concat();
        let mut pairs =
            outer.params.iter().zip(&inner.params).chain(outer.result.iter().zip(&inner.result));
        let is_possible = pairs.all(|(a, b)| a.ir().bits() == b.ir().bits());
        let convert = |out: &mut Builder, to: ValType, from: Option<(ValType, Value)>| match from {
            Some((from, value)) => out.convert(Op::Bitcast, to.ir(), from.ir(), value),
            None => out.zero(to.ir()),
        };
        self.define(&name, outer, |out| {
            if !is_possible {
                return out.unreachable();
            }
            let mut given = outer.params.iter().copied().zip((0..).map(Value));
            let args: Vec<_> =
                inner.params.iter().map(|&ty| convert(out, ty, given.next())).collect();
            let result = inner.result.zip(Some(call(out, callee, &inner, &args)));
            let result = outer.result.map(|ty| convert(out, ty, result));
            out.ret(result.as_slice());
        })
    }

    fn rename_main(&mut self) {
        let (linked, plain) = (&mut *self.linked, of_words(0, Some(ValType::I32)));
        let is_plain = |main: &Symbol| {
            linked.types.all.get(linked.type_of[main.index()] as usize) == Some(&plain)
        };
        let main = linked
            .find(b"main")
            .filter(is_plain)
            .filter(|&it| !linked.module.symbol(it).is_local());
        let Some(main) = main.filter(|_| linked.find(b"__original_main").is_none()) else { return };
        let (old, name) =
            (linked.module.symbol(main).clone(), linked.module.add_name(b"__original_main"));
        linked.module.symbols[main.index()].name = name;
        if old.is_defined() {
            let adapter = self.adapter(main, &of_words(2, plain.result));
            let data = &mut self.linked.module.symbols[adapter.index()];
            (data.name, data.linkage, data.visibility) = (old.name, old.linkage, old.visibility);
        }
    }

    fn settle_constructors(&mut self) -> Result<(), String> {
        let module = &mut self.linked.module;
        let [mut constructors, mut destructors] =
            [&mut module.constructors, &mut module.destructors].map(std::mem::take);
        for Constructor { function, .. } in constructors.iter_mut().chain(&mut destructors) {
            if !self.linked.is_function(*function) {
                let name = self.linked.module.display_name(*function);
                return Err(format!(
                    "`{name}` is to run before or after `main`, but it is no function"
                ));
            }
            let plain = self.linked.types.intern(FunctionType::default());
            *function = self.as_type(*function, plain);
        }
        // What is registered last runs first, as does the last destructor on other systems.
        constructors.extend(
            destructors
                .into_iter()
                .map(|it| Constructor { function: self.registration(it.function), ..it }),
        );
        self.linked.module.constructors = constructors;
        Ok(())
    }

    /// A function that registers the destructor. It is kept or dropped along with that.
    fn registration(&mut self, destructor: Symbol) -> Symbol {
        let (linked, register_type) = (&mut *self.linked, of_words(3, Some(ValType::I32)));
        let [with_argument, wanted] =
            [of_words(1, None), register_type.clone()].map(|ty| linked.types.intern(ty));
        let (known, register) = (linked.module.symbols.len(), linked.import(b"__cxa_atexit", true));
        let handle = linked.import(b"__dso_handle", false);
        if handle.index() >= known {
            let data = &mut linked.module.symbols[handle.index()];
            (data.linkage, data.visibility) = (Linkage::Weak, Visibility::Hidden);
        }
        if !std::mem::replace(&mut linked.is_used[register.index()], true)
            && !linked.module.symbol(register).is_defined()
        {
            linked.type_of[register.index()] = wanted;
        }
        let (register, callback) =
            (self.as_type(register, wanted), self.as_type(destructor, with_argument));
        let function = self.define(b"register_destructor", &FunctionType::default(), |out| {
            let zero = out.int(Type::I32, 0);
            let args = [out.symbol_addr(callback, 0), zero, out.symbol_addr(handle, 0)];
            let status = call(out, register, &register_type, &args);
            let (has_failed, [failed, done]) = (
                out.icmp(IntPredicate::Ne, Type::I32, status, zero),
                [(); 2].map(|()| out.create_block()),
            );
            out.branch(has_failed, failed, done);
            out.start_block(failed);
            out.unreachable();
            out.start_block(done);
            out.ret(&[]);
        });
        let symbols = &mut self.linked.module.symbols;
        symbols[function.index()].comdat = symbols[destructor.index()].comdat;
        function
    }
}
