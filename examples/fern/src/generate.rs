//! The tree into builder calls.
//!
//! Every function takes its closure and then its arguments, all as words, so any can be called
//! through a closure, and a call in tail position takes no stack.

mod checks;
mod expressions;

use std::collections::HashMap;

use bisel::{Block, Contents, Data, DataKind, Function, FunctionBuilder, Linkage, Module};
use bisel::{Signature, SourceFile, Type, Value, Variable};

use crate::Result;
use crate::runtime::{self, ObjectKind, Runtime, WORD, item, tagged};
use crate::syntax::{Definition, Expr, Place};

/// With the closure, that many fit in registers on every target.
const MAX_PARAMS: usize = 5;

struct Program {
    runtime: Runtime,
    file: SourceFile,
    /// By the number of parameters.
    signatures: [Signature; MAX_PARAMS + 1],
    globals: HashMap<String, Global>,
    /// One string for each tag and field, so that tags compare by address.
    names: HashMap<String, Data>,
}

#[derive(Clone, Copy)]
struct Global {
    function: Function,
    closure: Data,
    params: usize,
}

/// One function on its way.
struct Body<'p, 'm> {
    program: &'p mut Program,
    f: FunctionBuilder<'m>,
    /// The innermost is last.
    locals: Vec<(String, Value)>,
}

/// What becomes of an expression's value.
#[derive(Clone, Copy)]
enum Destination {
    Return,
    Join(Variable, Block),
}

fn error<T>((line, column): Place, message: String) -> Result<T> {
    Err(format!("{line}:{column}: {message}").into())
}

pub fn program(module: &mut Module, file: SourceFile, definitions: &[Definition]) -> Result<()> {
    let signatures = std::array::from_fn(|count| module.signature(&vec![WORD; count + 1], &[WORD]));
    let (globals, names) = Default::default();
    let mut program =
        Program { runtime: Runtime::declare(module)?, file, signatures, globals, names };
    for Definition { name, params, place, .. } in definitions {
        let signature = program.signature(params.len(), *place)?;
        if program.globals.contains_key(name) {
            return error(*place, format!("`{name}` is defined twice"));
        }
        // The prefix keeps programs' names apart from C's.
        let function =
            module.declare_function(&format!("fern.{name}"), signature, Linkage::Local)?;
        let closure = module.declare_data("", DataKind::Constant, Linkage::Local)?;
        let mut contents = Contents::new(8);
        contents.bytes(&(ObjectKind::Closure as u32).to_le_bytes()).bytes(&1u32.to_le_bytes());
        let padding = 8 - u64::from(module.pointer_type().bits() / 8);
        contents
            .address(function, 0)
            .zeros(padding)
            .bytes(&tagged(params.len() as i64).to_le_bytes());
        module.define_data(closure, &contents)?;
        program.globals.insert(name.clone(), Global { function, closure, params: params.len() });
    }
    for Definition { name, params, body, .. } in definitions {
        program.define(module, program.globals[name].function, &[], params, body)?;
    }
    match program.globals.get("main") {
        Some(&Global { function, params: 0, .. }) => entry_point(module, function),
        _ => error((1, 1), "the program needs `fun main()`".into()),
    }
}

/// C's `main`, which calls the program's.
fn entry_point(module: &mut Module, start: Function) -> Result<()> {
    let signature = module.signature(&[], &[Type::I32]);
    let main = module.declare_function("main", signature, Linkage::Export)?;
    let mut f = module.build(main)?;
    let (no_closure, success) = (f.int(WORD, 0), f.int(Type::I32, 0));
    f.call(start, &[no_closure]);
    f.ret(&[success]);
    Ok(f.finish()?)
}

impl Program {
    fn signature(&self, params: usize, place: Place) -> Result<Signature> {
        match self.signatures.get(params) {
            Some(&signature) => Ok(signature),
            None => error(place, format!("a function has at most {MAX_PARAMS} parameters")),
        }
    }

    fn define(
        &mut self,
        module: &mut Module,
        function: Function,
        captured: &[String],
        params: &[String],
        expression: &Expr,
    ) -> Result<()> {
        let mut body = Body { program: self, f: module.build(function)?, locals: Vec::new() };
        body.locate(expression);
        let closure = body.f.param(0);
        for (index, name) in captured.iter().enumerate() {
            body.locals
                .push((name.clone(), runtime::load(&mut body.f, WORD, closure, item(1 + index))));
        }
        for (index, name) in params.iter().enumerate() {
            body.locals.push((name.clone(), body.f.param(1 + index)));
        }
        body.deliver(expression, Destination::Return)?;
        Ok(body.f.finish()?)
    }
}

impl Body<'_, '_> {
    fn locate(&mut self, expression: &Expr) {
        self.f.set_location(self.program.file, expression.place.0, expression.place.1);
    }

    fn local(&self, name: &str) -> Option<Value> {
        self.locals.iter().rev().find(|local| local.0 == name).map(|local| local.1)
    }

    /// The name as a C string.
    fn interned(&mut self, name: &str) -> Result<Data> {
        if !self.program.names.contains_key(name) {
            let data = self.f.module().constant(format!("{name}\0").as_bytes(), 1)?;
            self.program.names.insert(name.into(), data);
        }
        Ok(self.program.names[name])
    }
}
