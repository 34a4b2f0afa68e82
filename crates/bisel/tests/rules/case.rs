//! Gives a tree a function, which reads its inputs from memory and leaves its result there.
//!
//! All that the tree needs is computed first, so that its own instructions stand together as a rule
//! wants them.

use bisel_ir::{
    AbiParam, Builder, CallInfo, Function, Inst, MemFlags, Op, Shape, Signature, Symbol, Type,
    Value,
};
use bisel_tools::{Random, sample};

use crate::tree::{Range, Tree};

/// Two variables: one local, and one that is reached through the GOT.
pub const GLOBALS: [Symbol; 2] = [Symbol(0), Symbol(1)];
pub const GLOBAL_SIZE: u64 = 8192;
const MEMORY: Value = Value(0);
const UNALIGNED: MemFlags = MemFlags(0);

#[derive(Clone, Copy)]
pub struct Field {
    pub ty: Type,
    pub range: Range,
    pub offset: usize,
}

pub struct Case {
    pub function: Function,
    pub inputs: Vec<Field>,
    /// Its type is `void` if there is none.
    pub result: Field,
    pub size: usize,
}

struct Writer<'a> {
    out: Builder<'a>,
    random: &'a mut Random,
    inputs: Vec<Field>,
    size: usize,
    /// What is to be copied from a variable back into memory: to, from and the size.
    copies: Vec<[Value; 3]>,
    first_input: Option<Value>,
    shared: Vec<(usize, Value)>,
}

/// A tree whose leaves have been computed.
enum Prepared {
    Value(Value),
    Base,
    Node(Inst, Vec<Prepared>),
}

pub fn build(tree: &Tree, symbol: Symbol, pointer: Type, random: &mut Random) -> Case {
    let (mut function, params) = (Function::default(), [AbiParam::new(pointer)]);
    let signature = Signature { params: &params, results: &[], info: CallInfo::default() };
    let out = Builder::new(&mut function, symbol, pointer, signature);
    let (inputs, copies, shared) = Default::default();
    let mut writer = Writer { out, random, inputs, size: 0, copies, first_input: None, shared };
    let result = match writer.prepare(tree, Value::NONE) {
        Prepared::Node(inst, operands) if inst.op.is_terminator() => {
            writer.branch(inst.op, &operands[0])
        }
        prepared => writer.emit(&prepared, Value::NONE),
    };
    // Some rules are for an update whose old contents nobody wants.
    let is_update = matches!(tree, Tree::Node(inst, _) if inst.op.shape() == Shape::Update);
    let result =
        if is_update && writer.random.one_in(3) { writer.out.int(Type::I8, 0) } else { result };
    let result = writer.keep(result);
    // An operand that lives on must survive instructions that overwrite one of theirs.
    if let Some(input) = writer.first_input.filter(|_| writer.random.one_in(3)) {
        writer.keep(input);
    }
    for [to, from, size] in std::mem::take(&mut writer.copies) {
        writer.out.ternary(Op::MemCopy, Type::I8, to, from, size);
    }
    writer.out.ret(&[]);
    let Writer { out, inputs, size, .. } = writer;
    out.finish().unwrap();
    assert_eq!(bisel_ir::verify::all(&function), Ok(()), "{tree:?}");
    Case { function, inputs, result, size }
}

impl Writer<'_> {
    /// `spare` bytes follow it, in which a store that is too wide shows.
    fn field(&mut self, ty: Type, range: Range, spare: usize) -> (Field, Value) {
        let offset = self.size.next_multiple_of(if ty.bytes() > 8 { 16 } else { 8 });
        self.size = offset + (ty.bytes() as usize + spare).next_multiple_of(8);
        (Field { ty, range, offset }, self.out.offset(MEMORY, offset as i64))
    }

    fn keep(&mut self, value: Value) -> Field {
        let ty = self.out.type_of(value);
        let (field, address) = self.field(ty, Range::Any, 1);
        if ty != Type::VOID {
            // Otherwise the rule for this store could fold the instruction that is to be tested.
            let hidden = self.out.unary(Op::Freeze, ty, value);
            self.out.store(ty, hidden, address, UNALIGNED);
        }
        field
    }

    /// `place` is the address that is being computed, if one is.
    fn prepare(&mut self, tree: &Tree, place: Value) -> Prepared {
        let pointer = self.out.pointer();
        Prepared::Value(match *tree {
            Tree::Input(ty, range) => {
                let (field, address) = self.field(ty, range, 0);
                let whole =
                    if ty.is_int() { Type::int(ty.bits().next_multiple_of(64)) } else { ty };
                let loaded = self.out.load(whole, address, UNALIGNED);
                let hidden = self.out.unary(Op::Freeze, whole, loaded);
                self.inputs.push(field);
                let value = self.out.convert(Op::Trunc, ty, whole, hidden);
                let value = self.out.unary(Op::Freeze, ty, value);
                self.first_input.get_or_insert(value);
                value
            }
            Tree::Constant(ty, ref bits) => sample::constant(&mut self.out, ty, bits),
            Tree::Base => return Prepared::Base,
            Tree::Shared(number, ref inner) => match self.shared.iter().find(|it| it.0 == number) {
                Some(&(_, value)) => value,
                None => {
                    let prepared = self.prepare(inner, place);
                    let value = self.emit(&prepared, Value::NONE);
                    self.shared.push((number, value));
                    value
                }
            },
            Tree::Symbol { is_local, distance } => {
                let offset = self.random.pick(&[0, 0, 16, 2048, 4096 + 32]);
                let address = self.out.symbol_addr(GLOBALS[usize::from(!is_local)], offset);
                let size = self
                    .out
                    .int(pointer, (self.size - self.inputs[self.inputs.len() - 1].offset) as i64);
                let copy = self.out.offset(address, distance);
                self.out.ternary(Op::MemCopy, Type::I8, copy, place, size);
                self.copies.push([place, copy, size]);
                address
            }
            Tree::Address(ty, ref inner) => {
                let (field, place) = self.field(ty, Range::Any, 1);
                self.inputs.push(field);
                let (inner, zero) = (self.prepare(inner, place), self.out.int(pointer, 0));
                let rest = self.emit(&inner, zero);
                let base = self.out.binary(Op::Sub, pointer, place, rest);
                let base = self.out.unary(Op::Freeze, pointer, base);
                return inner.with_base(base);
            }
            Tree::Node(inst, ref operands) => {
                let mut operands: Vec<_> =
                    operands.iter().map(|it| self.prepare(it, place)).collect();
                if let (
                    Shape::ExtractLane | Shape::InsertLane | Shape::Bulk,
                    Some(Prepared::Value(last)),
                ) = (inst.op.shape(), operands.last_mut())
                {
                    *last = self.as_word(*last);
                }
                return Prepared::Node(inst, operands);
            }
        })
    }

    /// An index or a length, as wide as a pointer.
    fn as_word(&mut self, value: Value) -> Value {
        let (pointer, def) = (self.out.pointer(), *self.out.function().def(value));
        match def.op {
            Op::Const => self.out.int(pointer, def.bits()),
            _ => self.out.resize(pointer, def.result_type(), value, false),
        }
    }

    fn emit(&mut self, prepared: &Prepared, base: Value) -> Value {
        match prepared {
            Prepared::Value(value) => *value,
            Prepared::Base => base,
            Prepared::Node(inst, operands) => {
                let mut words = inst.words;
                words
                    .iter_mut()
                    .zip(operands)
                    .for_each(|(word, operand)| *word = self.emit(operand, base).0);
                self.out.push(inst.op, inst.ty(), words)
            }
        }
    }

    /// Gives a value that says which way it went. Either way may be the one that follows.
    fn branch(&mut self, op: Op, condition: &Prepared) -> Value {
        let (condition, [yes, no, join]) =
            (self.emit(condition, Value::NONE), [(); 3].map(|()| self.out.create_block()));
        if op == Op::Branch {
            self.out.branch(condition, yes, no);
        } else {
            let [one, other] = [yes, no].map(|block| self.out.block_addr(block));
            let address = self.out.select(self.out.pointer(), condition, one, other);
            self.out.indirect_jump(address, &[yes, no]);
        }
        for block in self.random.pick(&[[yes, no], [no, yes]]) {
            self.out.start_block(block);
            let mark = self.out.int(Type::I8, (block == yes).into());
            self.out.incoming(block, join, 0, mark);
            self.out.jump(join);
        }
        self.out.start_block(join);
        self.out.param(Type::I8)
    }
}

impl Prepared {
    fn with_base(self, base: Value) -> Prepared {
        match self {
            Prepared::Base => Prepared::Value(base),
            Prepared::Node(inst, operands) => {
                Prepared::Node(inst, operands.into_iter().map(|it| it.with_base(base)).collect())
            }
            value => value,
        }
    }
}
