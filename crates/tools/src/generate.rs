//! Seeded programs whose every result is defined, for LLVM as well as for us.
//!
//! A program is an entry, which takes the address of some memory, and the functions that it calls. Each
//! folds its values into that memory. A function only calls later ones, and every edge that goes
//! backwards uses up fuel, so a program ends.

mod calls;
mod control;
mod memory;
mod values;

use bisel_ir::{Builder, Data, Function, FunctionInfo, Linkage, Module, Program, Symbol};
use bisel_ir::{SymbolData, SymbolKind, Type, Value, Variables};

use crate::Random;
use calls::Interface;

const MEMORY_SIZE: u32 = 512;
/// No type is larger.
const MAX_BYTES: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repertoire {
    Everything,
    /// What `llc` gets right if it compiles the functions with odd numbers. That rules out 16-bit floats,
    /// vectors of odd widths, integers beyond 128 bits, `va_arg` in those, and `fastcc` through the PLT.
    Portable,
}

pub struct Generated {
    pub program: Program,
    pub entry: Symbol,
    pub memory: Vec<u8>,
}

/// What a program's functions share.
struct Plan {
    pointer: Type,
    types: Vec<Type>,
    interfaces: Vec<Interface>,
    /// A variable, and a constant, as large as the memory.
    globals: [Symbol; 2],
}

/// One function on its way.
struct Body<'a> {
    plan: &'a Plan,
    random: &'a mut Random,
    out: Builder<'a>,
    /// Its place among the interfaces.
    number: usize,
    memory: Value,
    variables: Variables,
    variable_types: Vec<Type>,
    /// The values at hand: those of the entry, and then those of this block.
    pool: Vec<Value>,
    /// Stack slots, which have been filled.
    slots: Vec<Value>,
    calls_left: u32,
}

fn scalar_type(random: &mut Random, repertoire: Repertoire) -> Type {
    let halves = if repertoire == Repertoire::Everything { 5 } else { 3 };
    match random.below(12) {
        0..5 => random.pick(&[Type::I1, Type::I8, Type::I16, Type::I32, Type::I64]),
        5 | 6 => Type::int(2 + random.below(62)),
        7 => Type::I128,
        8 => Type::int(
            65 + random.below(if repertoire == Repertoire::Everything { 192 } else { 63 }),
        ),
        9 => random.pick(&[Type::F32, Type::F64, Type::F128, Type::F16, Type::BF16][..halves]),
        _ => random.pick(&[Type::F32, Type::F64]),
    }
}

fn any_type(random: &mut Random, repertoire: Repertoire) -> Type {
    let element = scalar_type(random, repertoire);
    let lanes = if random.one_in(3) { 1 + random.below(9) } else { 2 << random.below(5) };
    let is_usual = element.bits().is_power_of_two() || repertoire == Repertoire::Everything;
    let vector = Type::vector(element, lanes).filter(|it| it.bytes() <= MAX_BYTES && is_usual);
    vector.filter(|_| random.one_in(3)).unwrap_or(element)
}

/// For a target with 64-bit pointers.
pub fn generate(seed: u64, repertoire: Repertoire) -> Generated {
    generate_for(Type::I64, seed, repertoire)
}

/// Its symbols' names contain the seed, so programs can be linked together.
pub fn generate_for(pointer: Type, seed: u64, repertoire: Repertoire) -> Generated {
    let (random, mut module) = (&mut Random(seed), Module::new(pointer));
    let mut types = vec![Type::I32, Type::I64];
    types.extend((0..1 + random.below(6)).map(|_| any_type(random, repertoire)));
    let mut noise = || (0..MEMORY_SIZE).map(|_| random.word() as u8).collect::<Vec<_>>();
    let memory = noise();
    let add = |module: &mut Module, name: &str, kind, linkage| {
        let name = module.add_name(format!("{name}_{seed}").as_bytes());
        module.add_symbol(SymbolData { linkage, align_log2: 4, ..SymbolData::new(name, kind) })
    };
    let globals = [("variable", false), ("table", true)].map(|(name, read_only)| {
        module.data.extend(noise());
        let bytes = module.data.len() - MEMORY_SIZE as usize..module.data.len();
        let data = Data { size: MEMORY_SIZE.into(), bytes, read_only, ..Data::default() };
        let linkage = if read_only { Linkage::Internal } else { Linkage::External };
        add(&mut module, name, SymbolKind::Data(data), linkage)
    });
    let mut interfaces = Vec::new();
    for number in 0..1 + random.below(5) {
        let linkage = if number == 0 || (random.one_in(4) && repertoire == Repertoire::Everything) {
            Linkage::External
        } else {
            Linkage::Internal
        };
        let symbol = add(
            &mut module,
            &format!("f{number}"),
            SymbolKind::Function(FunctionInfo::default()),
            linkage,
        );
        interfaces.push(if number == 0 {
            Interface::entry(symbol, pointer)
        } else {
            Interface::random(
                symbol,
                pointer,
                &types,
                repertoire == Repertoire::Everything || number % 2 == 0,
                random,
            )
        });
    }
    let plan = Plan { pointer, types, interfaces, globals };
    let functions =
        (0..plan.interfaces.len()).map(|number| function(&plan, number, random)).collect();
    Generated { program: Program { module, functions }, entry: plan.interfaces[0].symbol, memory }
}

fn function(plan: &Plan, number: usize, random: &mut Random) -> Function {
    let (mut function, interface) = (Function::default(), &plan.interfaces[number]);
    let mut body = Body {
        plan,
        random,
        out: Builder::new(&mut function, interface.symbol, plan.pointer, interface.definition()),
        number,
        memory: Value(interface.memory as u32),
        variables: Variables::default(),
        variable_types: Vec::new(),
        pool: Vec::new(),
        slots: Vec::new(),
        calls_left: 3,
    };
    body.receive();
    body.blocks();
    let mut variables = body.variables;
    variables.finish(&mut function).expect("the structure is valid");
    function
}
