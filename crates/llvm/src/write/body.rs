//! One function: its values' names, its blocks and its terminators.
//!
//! The IR has no pointers, so each value is given the kind that needs few casts. The body is written
//! twice. The first time only learns the names, and which values are also wanted as the other kind;
//! the second casts each of those right where it is defined.

use bisel_ir::{Block, Builder, Edge, Function, Inst, Op, Shape, Slot, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::{number, type_name};
use super::signature::{self, Group};
use super::{Writer, block_numbers, commas, put, sigil, written_blocks};

pub struct Body<'w, 'p> {
    pub writer: &'w mut Writer<'p>,
    pub function: &'p Function,
    pub text: String,
    /// By instruction.
    is_pointer: Vec<bool>,
    numbers: FxHashMap<Value, usize>,
    needs_cast: FxHashSet<Value>,
    blocks: FxHashMap<Block, usize>,
    /// The label of the lines at hand, and that from which each edge leaves.
    pub label: String,
    sources: FxHashMap<(Block, Block), String>,
    /// What constants need, at the start of the entry: each instruction, and its name.
    preamble: Vec<String>,
    hoisted: FxHashMap<String, String>,
    /// What an `invoke` leaves to the start of the block that it returns to.
    pub postponed: FxHashMap<Block, String>,
    temporaries: usize,
}

/// From the calling convention on.
pub fn write<'p>(writer: &mut Writer<'p>, function: &'p Function) -> String {
    let mut body = Body {
        writer,
        function,
        text: String::new(),
        is_pointer: find_pointers(function),
        numbers: FxHashMap::default(),
        needs_cast: FxHashSet::default(),
        blocks: block_numbers(function),
        label: String::new(),
        sources: FxHashMap::default(),
        preamble: Vec::new(),
        hoisted: FxHashMap::default(),
        postponed: FxHashMap::default(),
        temporaries: 0,
    };
    body.all();
    body.all()
}

fn find_pointers(function: &Function) -> Vec<bool> {
    let mut all = vec![false; function.insts().len()];
    let values = || function.layout().iter().flat_map(|&block| function.block(block).values());
    // Backwards: what is used as an address.
    for value in values().rev() {
        let (inst, is_wanted) = (function.def(value), all[value.index()]);
        let mut want =
            |operand: Value| all.get_mut(operand.0 as usize).into_iter().for_each(|it| *it = true);
        let list = function.list_of(inst).iter().copied();
        let typed = match inst.op {
            Op::Call => function.call_signature(inst).params,
            Op::Return => function.signature().results,
            _ => &[],
        };
        list.zip(typed).filter(|(_, param)| param.is_pointer).for_each(|(arg, _)| want(arg));
        match inst.op.shape() {
            Shape::Load | Shape::Effect | Shape::CompareSwap | Shape::Call => want(inst.arg(0)),
            Shape::Store | Shape::Update => want(inst.arg(1)),
            Shape::Bulk => {
                inst.args().take(if inst.op == Op::MemSet { 1 } else { 2 }).for_each(want)
            }
            _ if inst.op == Op::IndirectJump || (is_wanted && inst.op == Op::Add) => {
                want(inst.arg(0))
            }
            _ => {}
        }
    }
    // Forwards: what has no choice.
    for value in values() {
        let inst = function.def(value);
        let is_address = |it: Value| {
            all.get(it.0 as usize).copied().unwrap_or_else(|| is_address(function.def(it)))
        };
        let leaf =
            |leaf: &bisel_ir::AbiParam| signature::leaf_type(leaf) != type_name(leaf.ty, false);
        all[value.index()] = match inst.op {
            Op::Param if function.block(Builder::ENTRY).contains(value) => {
                leaf(&function.signature().params[value.index()])
            }
            Op::Result => match function.def(Value(value.0 - inst.words[0] - 1)) {
                call if call.op == Op::Call => {
                    leaf(&function.call_signature(call).results[inst.words[0] as usize])
                }
                _ => inst.words[0] == 0,
            },
            Op::Alloca
            | Op::StackSave
            | Op::FrameAddress
            | Op::ReturnAddress
            | Op::TlsAddress
            | Op::ThreadPointer => true,
            _ if inst.ty() != function.pointer => false,
            // The reader only takes this promise from a `getelementptr`.
            Op::Add if inst.words[2] == Inst::NO_WRAP => true,
            Op::Add => all[value.index()] || is_address(inst.arg(0)),
            Op::Param | Op::Load | Op::Select | Op::Freeze => all[value.index()],
            _ => false,
        };
    }
    all
}

fn is_address(constant: &Inst) -> bool {
    matches!(constant.op, Op::SymbolAddr | Op::SlotAddr | Op::BlockAddr)
}

impl Body<'_, '_> {
    fn all(&mut self) -> String {
        let (function, signature) = (self.function, self.function.signature());
        (self.temporaries, self.label) = (0, "b0".into());
        self.preamble.clear();
        self.hoisted.clear();
        let mut params = Vec::new();
        for group in signature::params(signature) {
            let first = Value(group.leaves.start as u32);
            params.push(format!(
                "{}{} {}",
                group.ty,
                group.attributes,
                self.name_for(&group, first)
            ));
            let whole = self.latest_temporary();
            self.take_apart(&group, &whole, first);
        }
        params.extend(signature.info.named_params.map(|_| "...".into()));
        let mut edges = FxHashMap::<Block, Vec<(Block, Edge)>>::default();
        for &from in function.layout() {
            function
                .edges(from)
                .iter()
                .for_each(|&edge| edges.entry(edge.target).or_default().push((from, edge)));
        }
        written_blocks(function)
            .for_each(|block| self.block(block, edges.get(&block).map_or(&[], Vec::as_slice)));

        let result = signature::group(signature.results, 0..signature.results.len(), true);
        let start =
            format!("{}{} {}", signature::convention(signature), result.attributes, result.ty);
        let attributes = self.writer.function_attributes(function);
        let (name, preamble) =
            (&self.writer.names[function.symbol.index()], self.preamble.concat());
        let text = std::mem::take(&mut self.text);
        format!(
            "{} {name}({}){attributes}{{\nb0:\n{preamble}{text}}}\n",
            start.trim_start(),
            commas(params)
        )
    }

    fn block(&mut self, block: Block, entries: &[(Block, Edge)]) {
        let (function, data) = (self.function, self.function.block(block));
        if block != Builder::ENTRY {
            self.start_label(format!("b{}", self.blocks[&block]));
            if !data.is_reachable() {
                return self.line("unreachable");
            }
            for (index, param) in data.param_values().enumerate() {
                let is_pointer = self.is_pointer(param);
                let incoming = commas(entries.iter().map(|&(from, edge)| {
                    let value = self.operand(function.edge_args(edge)[index], is_pointer);
                    format!(
                        "[ {value}, %{} ]",
                        self.sources.get(&(from, block)).map_or("", String::as_str)
                    )
                }));
                let line =
                    format!("{} = phi {} {incoming}", self.new_name(param), self.own_type(param));
                self.line(&line);
            }
            let mut first = Value(data.start + data.params);
            if function.def(first).op == Op::LandingPad {
                self.landing_pad(first);
                first = first.plus(3);
            }
            data.param_values().for_each(|param| self.cast_if_needed(param));
            self.text += &self.postponed.remove(&block).unwrap_or_default();
            return self.instructions(block, first);
        }
        self.instructions(block, Value(data.params));
    }

    fn instructions(&mut self, block: Block, mut next: Value) {
        let end = self.function.block(block).terminator();
        while next < end {
            next = next.plus(match self.function.def(next).op {
                Op::Call => self.call(block, next),
                _ => self.instruction(next),
            });
        }
        if next == end {
            self.terminator(block, self.function.def(end));
        }
    }

    fn terminator(&mut self, block: Block, inst: &Inst) {
        let (function, edges) = (self.function, self.function.edges(block));
        let labels: Vec<_> = edges.iter().map(|&edge| self.edge(block, edge)).collect();
        let line = match inst.op {
            Op::Jump => format!("br {}", labels[0]),
            Op::Branch => format!("br {}, {}", self.typed(inst.arg(0), false), commas(labels)),
            Op::Switch => {
                let cases = function.list_of(inst).iter().zip(&labels[1..]);
                let cases: String = cases
                    .map(|(&case, label)| format!("    {}, {label}\n", self.typed(case, false)))
                    .collect();
                format!("switch {}, {} [\n{cases}  ]", self.typed(inst.arg(0), false), labels[0])
            }
            Op::IndirectJump => {
                format!("indirectbr {}, [{}]", self.typed(inst.arg(0), true), commas(labels))
            }
            Op::Return => match function.signature().results {
                [] => "ret void".into(),
                results => {
                    let group = signature::group(results, 0..results.len(), true);
                    format!(
                        "ret {} {}",
                        group.ty,
                        self.put_together(&group, results, function.list_of(inst))
                    )
                }
            },
            _ => "unreachable".into(),
        };
        self.line(&line);
    }

    /// Notes that the edge leaves from the lines at hand.
    pub fn edge(&mut self, from: Block, edge: Edge) -> String {
        self.sources.insert((from, edge.target), self.label.clone());
        format!("label %b{}", self.blocks[&edge.target])
    }

    pub fn start_label(&mut self, label: String) {
        put!(self.text, "{label}:\n");
        self.label = label;
    }

    pub fn line(&mut self, line: &str) {
        put!(self.text, "  {line}\n");
    }

    pub fn is_pointer(&self, value: Value) -> bool {
        self.is_pointer
            .get(value.0 as usize)
            .copied()
            .unwrap_or_else(|| is_address(self.function.def(value)))
    }

    pub fn own_type(&self, value: Value) -> String {
        type_name(self.function.type_of(value), self.is_pointer(value))
    }

    fn new_name(&mut self, value: Value) -> String {
        let next = self.numbers.len();
        format!("%v{}", self.numbers.entry(value).or_insert(next))
    }

    pub fn new_temporary(&mut self) -> String {
        self.temporaries += 1;
        self.latest_temporary()
    }

    fn latest_temporary(&self) -> String {
        format!("%t{}", self.temporaries)
    }

    pub fn temporary(&mut self, instruction: &str) -> String {
        let name = self.new_temporary();
        self.line(&format!("{name} = {instruction}"));
        name
    }

    pub fn define(&mut self, value: Value, instruction: &str) {
        let name = self.new_name(value);
        self.line(&format!("{name} = {instruction}"));
        self.cast_if_needed(value);
    }

    fn cast_if_needed(&mut self, value: Value) {
        if self.needs_cast.contains(&value) {
            let (name, is_pointer) = (self.new_name(value), self.is_pointer(value));
            let (cast, to) = (
                if is_pointer { "ptrtoint" } else { "inttoptr" },
                type_name(self.function.type_of(value), !is_pointer),
            );
            self.line(&format!("{name}.cast = {cast} {} {name} to {to}", self.own_type(value)));
        }
    }

    /// The name for a parameter or a call whose leaves are the values from `first` on.
    pub fn name_for(&mut self, group: &Group, first: Value) -> String {
        if group.paths.is_empty() { self.new_name(first) } else { self.new_temporary() }
    }

    /// Follows the definition of that name, `whole`.
    pub fn take_apart(&mut self, group: &Group, whole: &str, first: Value) {
        if group.paths.is_empty() && !group.leaves.is_empty() {
            self.cast_if_needed(first);
        }
        for (index, path) in group.paths.iter().enumerate() {
            self.define_if_used(
                first.plus(index),
                &format!("extractvalue {} {whole}, {path}", group.ty),
            );
        }
    }

    /// For what the reader makes by itself, used or not.
    pub fn define_if_used(&mut self, value: Value, instruction: &str) {
        if self.function.use_count(value) > 0 {
            self.define(value, instruction);
        }
    }

    /// `leaves` and `values` are the whole signature's.
    pub fn put_together(
        &mut self,
        group: &Group,
        leaves: &[bisel_ir::AbiParam],
        values: &[Value],
    ) -> String {
        let mut whole = "poison".to_string();
        for (position, index) in group.leaves.clone().enumerate() {
            let ty = signature::leaf_type(&leaves[index]);
            let leaf = self.operand(values[index], ty.contains("ptr"));
            let Some(path) = group.paths.get(position) else { return leaf };
            whole =
                self.temporary(&format!("insertvalue {} {whole}, {ty} {leaf}, {path}", group.ty));
        }
        whole
    }

    pub fn typed(&mut self, value: Value, as_pointer: bool) -> String {
        format!(
            "{} {}",
            type_name(self.function.type_of(value), as_pointer),
            self.operand(value, as_pointer)
        )
    }

    pub fn operand(&mut self, value: Value, as_pointer: bool) -> String {
        if value.is_constant() {
            return self.constant(self.function.def(value), as_pointer);
        }
        let number = self.numbers.get(&value).copied().unwrap_or_default();
        if as_pointer == self.is_pointer(value) {
            return format!("%v{number}");
        }
        self.needs_cast.insert(value);
        format!("%v{number}.cast")
    }

    /// `key` tells apart instructions that read alike.
    fn hoist(&mut self, key: Option<Slot>, instruction: String) -> String {
        let name = format!("%s{}", self.preamble.len());
        let line = format!("  {name} = {instruction}\n");
        let entry = self.hoisted.entry(format!("{key:?}{instruction}"));
        entry
            .or_insert_with(|| {
                self.preamble.push(line);
                name
            })
            .clone()
    }

    pub fn symbol_name(&self, constant: &Inst) -> String {
        match constant.symbol().as_import() {
            Some(index) => sigil('@', self.function.imports[index].as_bytes()),
            None => self.writer.names[constant.symbol().index()].clone(),
        }
    }

    fn constant(&mut self, def: &Inst, as_pointer: bool) -> String {
        let (function, ty) = (self.function, def.ty());
        let own = type_name(ty, false);
        let text = match def.op {
            Op::Const if def.is_selector() => {
                let descriptor = function.selector_types[def.bits() as usize - 1];
                let descriptor = descriptor.map_or("null".into(), |it| self.writer.address(it, 0));
                let call = self.intrinsic("eh.typeid.for.p0", "i32", &[("ptr".into(), descriptor)]);
                self.hoist(None, call)
            }
            Op::Const if as_pointer && def.bits() == 0 => return "null".into(),
            Op::Const => number(ty, &def.bits().to_le_bytes()),
            Op::Bytes => number(ty, function.bytes_of(def)),
            Op::SymbolAddr => self.writer.mention(self.symbol_name(def), def.bits()),
            Op::BlockAddr => {
                let name = &self.writer.names[function.symbol.index()];
                format!("blockaddress({name}, %b{})", self.blocks[&Block(def.words[0])])
            }
            Op::SlotAddr => return self.slot_address(def, as_pointer),
            _ => return "undef".into(),
        };
        match (is_address(def), as_pointer) {
            (true, false) => format!("ptrtoint (ptr {text} to {own})"),
            (false, true) => format!("inttoptr ({own} {text} to {})", type_name(ty, true)),
            _ => text,
        }
    }

    fn slot_address(&mut self, def: &Inst, as_pointer: bool) -> String {
        let (slot, pointer): (Slot, Type) = (Slot(def.words[0]), def.ty());
        let data = self.function.slot(slot);
        let mut name = self.hoist(
            Some(slot),
            format!("alloca [{} x i8], align {}", data.size, 1u64 << data.align_log2),
        );
        if def.bits() != 0 {
            name = self.hoist(None, format!("getelementptr i8, ptr {name}, i64 {}", def.bits()));
        }
        if as_pointer {
            name
        } else {
            self.hoist(None, format!("ptrtoint ptr {name} to {pointer}"))
        }
    }
}
