//! Random functions that strain the register allocator: tangled control flow, many live values,
//! fixed registers, calls and every kind of frame. Each folds its values into a checksum.

use crate::graph::Graph;
use crate::operations::{FLOAT_PREDICATES, INT_PREDICATES};
use crate::suite::{Suite, out_at};
use crate::support::Target;
use crate::types::{Domain, Type, float, floats, int};

const FUNCTIONS: usize = 60;
const WORD: Type = int(64);

pub fn generate(target: &'static Target, seed: u64) -> Suite {
    let mut suite = Suite::new(target, seed);
    suite.optimizes_oracle = target.name == "aarch64";
    suite.pool_size = 4;
    suite.declare("ptr @llvm.stacksave.p0()".into());
    suite.declare("void @llvm.stackrestore.p0(ptr)".into());
    for index in 0..if target.is_gpu() { FUNCTIONS / 10 } else { FUNCTIONS } {
        let random = &mut suite.random;
        let mut types = vec![int(1), int(32), WORD];
        let mut rare = [3, 8, 8, 16, 24, 48, 64, 100, 128].map(int).to_vec();
        rare.extend(floats(target).into_iter().chain([float(32), float(64), float(64)]));
        types.extend((0..random.below(6)).map(|_| random.pick(&rare)));
        let name = format!("program{index}");
        let has_calls = random.one_in(2);
        let program = Program {
            suite: &mut suite,
            name,
            types,
            has_calls,
            values: Vec::new(),
            slots: Vec::new(),
            text: String::new(),
            count: 0,
        };
        program.write();
    }
    suite
}

type Value = (Type, String);

struct Program<'a> {
    suite: &'a mut Suite,
    name: String,
    /// Those that this function computes with.
    types: Vec<Type>,
    has_calls: bool,
    /// The values that dominate the next instruction.
    values: Vec<Value>,
    /// Addresses that always hold a value of the type.
    slots: Vec<Value>,
    /// Of the current block.
    text: String,
    count: usize,
}

impl Program<'_> {
    fn write(mut self) {
        let params: Vec<Value> =
            (0..self.below(20)).map(|index| (self.any_type(), format!("%p{index}"))).collect();
        let count = 2 + self.below(24) as usize;
        let graph = Graph::new(count, &mut self.suite.random);
        let (mut phis, mut texts, mut at_end) = (Vec::new(), Vec::new(), Vec::<Vec<Value>>::new());
        for block in 0..count {
            let dominator = graph.dominators[block].checked_ilog2();
            self.values =
                dominator.map_or(&params, |dominator| &at_end[dominator as usize]).clone();
            let phi_count =
                if block == 0 { 0 } else { self.suite.random.pick(&[0, 0, 1, 3, 6, 24]) };
            let own: Vec<Value> = (0..phi_count)
                .map(|index| (self.any_type(), format!("%b{block}.{index}")))
                .collect();
            self.values.extend(own.clone());
            phis.push(own);
            if block == 0 {
                self.prologue();
            }
            (0..self.suite.random.pick(&[0, 0, 2, 6, 12, 40])).for_each(|_| self.instruction());
            self.terminator(block, &graph.successors[block]);
            texts.push(std::mem::take(&mut self.text));
            at_end.push(self.values.clone());
        }
        for (block, own) in phis.iter().enumerate() {
            let mut head = format!("b{block}:\n");
            for (ty, name) in own {
                let mut incoming = std::collections::BTreeMap::new();
                let entries = graph.predecessors(block).into_iter().map(|from| {
                    // Taking the block's own phis makes swaps and longer cycles.
                    let swaps = own.iter().all(|phi| at_end[from].contains(phi)) && self.one_in(2);
                    self.values.clone_from(if swaps { own } else { &at_end[from] });
                    let value = incoming.entry(from).or_insert_with(|| self.operand(*ty));
                    format!("[ {value}, %b{from} ]")
                });
                head += &format!("{name} = phi {ty} {}\n", entries.collect::<Vec<_>>().join(", "));
            }
            texts[block].insert_str(0, &head);
        }
        // The order in the file need not follow the flow.
        for _ in 0..self.below(3) * 4 {
            let [one, other] = [0; 2].map(|_| 1 + self.below(count as u32 - 1) as usize);
            texts.swap(one, other);
        }
        self.suite.module += &format!(
            "define internal i64 @SELF_{}({}) {{\n{}}}\n",
            self.name,
            list(&params),
            texts.concat()
        );
        self.entry_point(&params);
    }

    fn entry_point(&mut self, params: &[Value]) {
        self.values.clear();
        self.read_inputs("%in0", "%in1");
        self.text += &format!(
            "store i64 %first, ptr {}\nstore i64 %second, ptr {}\n",
            out_at(16),
            out_at(24)
        );
        let args: Vec<_> = params.iter().map(|&(ty, _)| (ty, self.converted(ty))).collect();
        let result = self.emit(format!("call i64 @SELF_{}({})", self.name, list(&args)));
        self.text += &format!("store i64 {result}, ptr {}\nret void\n", out_at(32));
        let input = Some((WORD, Domain::Any));
        self.suite.case(&self.name, [input, input, None], &self.text);
    }

    fn read_inputs(&mut self, first: &str, second: &str) {
        for (name, address) in [("%first", first), ("%second", second)] {
            self.text += &format!("{name} = load i64, ptr {address}\n");
            self.values.push((WORD, name.into()));
        }
    }

    fn below(&mut self, limit: u32) -> u32 {
        self.suite.random.below(limit)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.suite.random.one_in(count)
    }

    fn any_type(&mut self) -> Type {
        self.suite.random.pick(&self.types)
    }

    fn any_value(&mut self) -> Value {
        self.suite.random.pick(&self.values)
    }

    fn emit(&mut self, code: String) -> String {
        self.count += 1;
        self.text += &format!("%v{} = {code}\n", self.count);
        format!("%v{}", self.count)
    }

    /// Emits nothing. Recent values are favoured, so that some have a single use and fold into it.
    fn operand(&mut self, ty: Type) -> String {
        let random = &mut self.suite.random;
        let fitting: Vec<_> = self.values.iter().filter(|value| value.0 == ty).collect();
        match fitting.last() {
            Some(latest) if random.one_in(4) => latest.1.clone(),
            Some(_) if !random.one_in(7) => random.pick(&fitting).1.clone(),
            _ => ty.constant(if ty.is_float { Domain::Signed(12) } else { Domain::Any }, random),
        }
    }

    /// A value of any type, made into one of `to`.
    fn converted(&mut self, to: Type) -> String {
        let value = self.any_value();
        self.convert(value, to)
    }

    fn convert(&mut self, (from, value): Value, to: Type) -> String {
        let op = match (from.is_float, to.is_float) {
            _ if from == to => return value,
            (true, false) => {
                let bits = int(from.bits);
                let is_nan = self.emit(format!("fcmp uno {from} {value}, {value}"));
                let raw = self.emit(format!("bitcast {from} {value} to {bits}"));
                let clean = self.emit(format!("select i1 {is_nan}, {bits} 1, {bits} {raw}"));
                return self.convert((bits, clean), to);
            }
            (false, true) if from.bits > 64 => {
                let word = self.convert((from, value), WORD);
                return self.convert((WORD, word), to);
            }
            (false, true) => self.suite.random.pick_word("sitofp uitofp"),
            (true, true) if to.bits < from.bits => "fptrunc",
            (true, true) => "fpext",
            _ if to.bits < from.bits => "trunc",
            _ => self.suite.random.pick_word("zext sext"),
        };
        self.emit(format!("{op} {from} {value} to {to}"))
    }

    /// Folds a value into the checksum at `@out`.
    fn observe(&mut self, value: Value) {
        let bits = int(value.0.bits);
        let mut whole = self.convert(value, bits);
        if bits.bits > 64 {
            let high = self.emit(format!("lshr {bits} {whole}, 64"));
            whole = self.emit(format!("add {bits} {whole}, {high}"));
        }
        let word = self.convert((bits, whole), WORD);
        let sum = self.emit("load i64, ptr @out".into());
        let sum = self.emit(format!("mul i64 {sum}, 1000003"));
        let sum = self.emit(format!("add i64 {sum}, {word}"));
        self.text += &format!("store i64 {sum}, ptr @out\n");
    }

    fn prologue(&mut self) {
        self.read_inputs(&out_at(16), &out_at(24));
        self.text += &format!("store i32 40, ptr {}\n", out_at(8));
        for _ in 0..self.suite.random.pick(&[0, 2, 12]) {
            let (ty, align) = (self.any_type(), self.suite.random.pick(&[16, 16, 16, 16, 64, 256]));
            let length = self.suite.random.pick(&[1, 1, 1, 1, 1, 1, 40, 700, 9000]);
            let mut address = self.emit(if length == 1 {
                format!("alloca {ty}, align {align}")
            } else {
                format!("alloca [{length} x {ty}], align {align}")
            });
            if length > 1 {
                self.observe_alignment(&address, align);
                let index = self.below(length);
                address = self.emit(format!("getelementptr {ty}, ptr {address}, i32 {index}"));
            }
            self.add_slot(ty, address);
        }
        for _ in 0..self.suite.random.pick(&[3, 10, 50]) {
            let ty = self.any_type();
            let value = self.converted(ty);
            self.values.push((ty, value));
            self.instruction();
        }
        if self.one_in(5) {
            let (ty, address) = self.dynamic_slot();
            self.add_slot(ty, address);
        }
    }

    fn add_slot(&mut self, ty: Type, address: String) {
        let value = self.converted(ty);
        self.text += &format!("store {ty} {value}, ptr {address}\n");
        self.slots.push((ty, address));
    }

    fn observe_alignment(&mut self, address: &str, align: u32) {
        let number = self.emit(format!("ptrtoint ptr {address} to i64"));
        let excess = self.emit(format!("and i64 {number}, {}", align - 1));
        self.observe((WORD, excess));
    }

    /// The last element of a new array whose length is not a constant.
    fn dynamic_slot(&mut self) -> Value {
        let (ty, align) = (self.any_type(), self.suite.random.pick(&[16, 16, 128]));
        let (any, mask) = (self.converted(int(32)), self.suite.random.pick(&[7, 1023]));
        let last = self.emit(format!("and i32 {any}, {mask}"));
        let length = self.emit(format!("add i32 {last}, 1"));
        let array = self.emit(format!("alloca {ty}, i32 {length}, align {align}"));
        self.text += &format!("store i8 1, ptr {array}\n");
        self.observe_alignment(&array, align);
        (ty, self.emit(format!("getelementptr {ty}, ptr {array}, i32 {last}")))
    }

    fn instruction(&mut self) {
        let ty = self.any_type();
        let (a, b) = (self.operand(ty), self.operand(ty));
        let value = match self.below(24) {
            0 | 1 => (ty, self.converted(ty)),
            2 | 3 => (int(1), self.comparison()),
            4 | 5 => {
                let condition = self.condition();
                (ty, self.emit(format!("select i1 {condition}, {ty} {a}, {ty} {b}")))
            }
            6 | 7 => {
                let value = self.any_value();
                return self.observe(value);
            }
            8..12 if !self.slots.is_empty() => {
                let (ty, address) = self.suite.random.pick(&self.slots);
                let (new, old) = (self.operand(ty), self.emit(format!("load {ty}, ptr {address}")));
                if self.one_in(2) {
                    self.text += &format!("store {ty} {new}, ptr {address}\n");
                }
                (ty, old)
            }
            12 if self.has_calls => (ty, self.call(ty)),
            13 if self.one_in(12) => {
                let saved = self.emit("call ptr @llvm.stacksave.p0()".into());
                let (ty, address) = self.dynamic_slot();
                self.add_slot(ty, address.clone());
                (0..3).for_each(|_| self.instruction());
                self.slots.pop();
                let value = self.emit(format!("load {ty}, ptr {address}"));
                self.text += &format!("call void @llvm.stackrestore.p0(ptr {saved})\n");
                (ty, value)
            }
            _ if ty.is_float => {
                let op = self.suite.random.pick_word("fadd fsub fmul fdiv");
                (ty, self.emit(format!("{op} {ty} {a}, {b}")))
            }
            _ => (ty, self.integer(ty, &a, b)),
        };
        self.values.push(value);
    }

    fn integer(&mut self, ty: Type, a: &str, mut b: String) -> String {
        let ops = "add add sub sub mul xor xor and or shl lshr ashr udiv urem sdiv srem fshl umax smin sadd.sat overflow atomic";
        let op = self.suite.random.pick_word(if ty.bits == 1 { "and or xor xor add" } else { ops });
        let args = [(ty, a), (ty, &b.clone()), (ty, &self.operand(ty))];
        match op {
            "shl" | "lshr" | "ashr" => {
                b = self.emit(format!("and {ty} {b}, {}", (1 << ty.bits.ilog2()) - 1))
            }
            "udiv" | "urem" | "sdiv" | "srem" => {
                b = self.emit(format!("and {ty} {b}, -2"));
                b = self.emit(format!("or {ty} {b}, 2"));
            }
            "fshl" | "umax" | "smin" | "sadd.sat" => {
                let args = &args[..2 + usize::from(op == "fshl")];
                let call = self.suite.intrinsic(&ty.to_string(), &format!("{op}.{ty}"), args);
                return self.emit(call);
            }
            "overflow" => {
                let (pair, op) =
                    (format!("{{ {ty}, i1 }}"), self.suite.random.pick_word("uadd ssub umul smul"));
                let call =
                    self.suite.intrinsic(&pair, &format!("{op}.with.overflow.{ty}"), &args[..2]);
                let both = self.emit(call);
                let flag = self.emit(format!("extractvalue {pair} {both}, 1"));
                self.values.push((int(1), flag));
                return self.emit(format!("extractvalue {pair} {both}, 0"));
            }
            "atomic" if !matches!(ty.bits, 8 | 16 | 32 | 64) => {
                return self.emit(format!("freeze {ty} {a}"));
            }
            "atomic" if self.one_in(2) => {
                let both = self.emit(format!(
                    "cmpxchg ptr {}, {ty} {a}, {ty} {b} seq_cst seq_cst",
                    out_at(40)
                ));
                return self.emit(format!("extractvalue {{ {ty}, i1 }} {both}, 0"));
            }
            "atomic" => {
                let op = self.suite.random.pick_word("xchg add sub xor nand umin");
                return self.emit(format!("atomicrmw {op} ptr {}, {ty} {a} seq_cst", out_at(40)));
            }
            _ => {}
        }
        self.emit(format!("{op} {ty} {a}, {b}"))
    }

    fn comparison(&mut self) -> String {
        let ty = self.any_type();
        let (op, predicates) =
            if ty.is_float { ("fcmp", FLOAT_PREDICATES) } else { ("icmp", INT_PREDICATES) };
        let (predicate, a, b) =
            (self.suite.random.pick_word(predicates), self.operand(ty), self.operand(ty));
        self.emit(format!("{op} {predicate} {ty} {a}, {b}"))
    }

    fn condition(&mut self) -> String {
        if self.one_in(3) { self.operand(int(1)) } else { self.comparison() }
    }

    /// Calls a new function that observes all its arguments.
    fn call(&mut self, result: Type) -> String {
        let types: Vec<_> =
            (0..self.suite.random.pick(&[1, 3, 6, 22])).map(|_| self.any_type()).collect();
        let args: Vec<_> = types.iter().map(|&ty| (ty, self.operand(ty))).collect();
        let params: Vec<_> =
            types.iter().enumerate().map(|(index, &ty)| (ty, format!("%p{index}"))).collect();
        let outer =
            (std::mem::take(&mut self.text), std::mem::replace(&mut self.values, params.clone()));
        params.iter().for_each(|param| self.observe(param.clone()));
        let value = self.converted(result);
        let mut callee = format!("@SELF_{}.{}", self.name, self.count);
        self.suite.module += &format!(
            "define {result} {callee}({}) {{\n{}ret {result} {value}\n}}\n",
            list(&params),
            self.text
        );
        (self.text, self.values) = outer;
        if self.one_in(3) {
            callee = self.emit(format!("freeze ptr {callee}"));
        }
        self.emit(format!("call {result} {callee}({})", list(&args)))
    }

    fn terminator(&mut self, block: usize, targets: &[usize]) {
        let text = match targets {
            [] => {
                let rarity = self.suite.random.pick(&[1, 3, 20]);
                for value in self.values.clone() {
                    if self.one_in(rarity) {
                        self.observe(value);
                    }
                }
                format!("ret i64 {}", self.operand(WORD))
            }
            [only] => format!("br label %b{only}"),
            [first, second] if !self.one_in(8) => {
                let condition = self.condition();
                let condition = self.while_fuelled(block, targets, (int(1), condition), "0");
                if *second > block && self.one_in(2) {
                    format!("br i1 {condition}, label %b{first}, label %b{second}")
                } else {
                    format!("br i1 {condition}, label %b{second}, label %b{first}")
                }
            }
            // For WebAssembly `llc` joins these in one switch, and breaks the phis of their targets.
            // PTX has none.
            _ if self.one_in(3) && !self.suite.target.is_wasm() && !self.suite.target.is_gpu() => {
                self.indirect_branch(block, targets)
            }
            _ => self.switch(block, targets),
        };
        self.text += &(text + "\n");
    }

    /// Gives `choice`, or `onwards` if the branch could loop and has no fuel left.
    fn while_fuelled(
        &mut self,
        block: usize,
        targets: &[usize],
        (ty, choice): Value,
        onwards: &str,
    ) -> String {
        if targets.iter().all(|&target| target > block) {
            return choice;
        }
        let fuel = self.emit(format!("load i32, ptr {}", out_at(8)));
        let less = self.emit(format!("sub i32 {fuel}, 1"));
        self.text += &format!("store i32 {less}, ptr {}\n", out_at(8));
        let remains = self.emit(format!("icmp sgt i32 {fuel}, 0"));
        self.emit(format!("select i1 {remains}, {ty} {choice}, {ty} {onwards}"))
    }

    /// A number below `limit` that depends on the checksum, so that it varies between iterations.
    fn selector(&mut self, ty: Type, limit: usize) -> Value {
        let (any, sum) = (self.converted(WORD), self.emit("load i64, ptr @out".into()));
        let mixed = self.emit(format!("xor i64 {any}, {sum}"));
        let index = self.emit(format!("urem i64 {mixed}, {limit}"));
        (ty, self.convert((WORD, index), ty))
    }

    fn indirect_branch(&mut self, block: usize, targets: &[usize]) -> String {
        let name = format!("@SELF_{}", self.name);
        let entries: Vec<_> =
            targets.iter().map(|to| format!("ptr blockaddress({name}, %b{to})")).collect();
        self.suite.module += &format!(
            "{name}.table{block} = internal constant [{} x ptr] [{}]\n",
            targets.len(),
            entries.join(", ")
        );
        let index = self.selector(WORD, targets.len());
        let index = self.while_fuelled(block, targets, index, "0");
        let entry = self.emit(format!("getelementptr ptr, ptr {name}.table{block}, i64 {index}"));
        let address = self.emit(format!("load ptr, ptr {entry}"));
        let labels: Vec<_> = targets.iter().map(|to| format!("label %b{to}")).collect();
        format!("indirectbr ptr {address}, [{}]", labels.join(", "))
    }

    /// Case `index` has the value `base + index * stride`; the default takes the others.
    fn switch(&mut self, block: usize, targets: &[usize]) -> String {
        let ty = int(self.suite.random.pick(&[8, 13, 16, 32, 32, 64, 64, 128]));
        let (base, stride) = (
            ty.sample(Domain::Any, &mut self.suite.random),
            self.suite.random.pick(&[1, 1, 2, 1001]),
        );
        let index = self.selector(ty, targets.len() + 1);
        let index = self.while_fuelled(block, targets, index, "0");
        let scaled = self.emit(format!("mul {ty} {index}, {}", stride % (1u64 << ty.bits.min(32))));
        let selector = self.emit(format!("add {ty} {scaled}, {base}"));
        let cases = (0u64..).zip(targets).skip(1).map(|(index, to)| {
            let value = (&base + index * stride) % (num_bigint::BigUint::from(1u8) << ty.bits);
            format!("{ty} {value}, label %b{to}\n")
        });
        format!("switch {ty} {selector}, label %b{} [\n{}]", targets[0], cases.collect::<String>())
    }
}

fn list(values: &[Value]) -> String {
    values.iter().map(|(ty, name)| format!("{ty} {name}")).collect::<Vec<_>>().join(", ")
}
