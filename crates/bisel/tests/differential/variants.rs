//! Wraps one operation in functions that differ in where its operands come from and in how its
//! result is used, since each of those takes other rules.

use crate::suite::{INPUT_SIZE, Suite, out_at};
use crate::types::{Domain, Type, int};

pub struct Operation<'a> {
    /// Defines `%r` from `$a`, `$b` and `$c`. It may use the memory at `%m`, which is compared too.
    pub code: String,
    pub operands: &'a [(Type, Domain)],
    pub result: Type,
    /// Whether the bits of a NaN result are specified.
    pub keeps_nan: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    /// With dirty bits above, if it is a scalar integer.
    Register,
    Memory,
    Constant,
}

impl Operation<'_> {
    pub fn add_to(&self, suite: &mut Suite) {
        use Source::*;
        let mut others = || [(); 3].map(|()| suite.random.pick(&[Register, Memory, Constant]));
        let variants = [[Register; 3], others(), [Register, Constant, Constant]];
        for sources in &variants[..self.operands.len().min(2) + 1] {
            self.add_variant(suite, sources);
        }
    }

    fn add_variant(&self, suite: &mut Suite, sources: &[Source; 3]) {
        let (mut code, mut inputs) = (self.code.clone(), [None; 3]);
        let mut body = String::from("%m = getelementptr i8, ptr @out, i64 64\n");
        for (index, (&(ty, domain), source)) in self.operands.iter().zip(sources).enumerate() {
            let letter = ["a", "b", "c"][index];
            let mut value = format!("%{letter}");
            match source {
                Source::Constant => value = ty.constant(domain, &mut suite.random),
                Source::Register if ty == int(ty.bits) && ty.bits % 64 != 0 => {
                    let wide = int(ty.bits.next_multiple_of(64));
                    body += &format!(
                        "{value}.at = getelementptr i8, ptr %in{index}, i64 {INPUT_SIZE}\n\
                         {value}.wide = load {wide}, ptr {value}.at\n\
                         {value} = trunc {wide} {value}.wide to {ty}\n"
                    );
                }
                Source::Register => {
                    body += &format!(
                        "{value}.in = load {ty}, ptr %in{index}\n{value} = freeze {ty} {value}.in\n"
                    );
                }
                Source::Memory => body += &format!("{value} = load {ty}, ptr %in{index}\n"),
            }
            inputs[index] = (*source != Source::Constant).then_some((ty, domain));
            code = code.replace(&format!("${letter}"), &value);
        }
        body += &format!("{code}\n{}", self.use_of_result(suite));
        // An operand that lives on must survive instructions that overwrite one of theirs.
        if let Some((ty, _)) =
            inputs[0].filter(|input| input.0.bits % 8 == 0 && suite.random.one_in(3))
        {
            body += &format!("store {ty} %a, ptr {}\n", out_at(32));
        }
        suite.case(&code.replace('\n', "; "), inputs, &(body + "ret void\n"));
    }

    fn use_of_result(&self, suite: &mut Suite) -> String {
        let (ty, random) = (self.result, &mut suite.random);
        if ty.is_float && !self.keeps_nan {
            let (mask, stand_in) = (int(1).times(ty.lanes), ty.literal(&1u8.into()));
            return format!(
                "%nan = fcmp uno {ty} %r, %r\n%s = select {mask} %nan, {ty} {stand_in}, {ty} %r\n\
                 store {ty} %s, ptr @out\n"
            );
        }
        let (mut text, mut condition) = (String::new(), "%r");
        if ty == int(ty.bits) && ty.bits > 1 && random.one_in(6) {
            text = format!("%t = icmp {} {ty} %r, 0\n", random.pick_word("eq ne slt sgt"));
            condition = "%t";
        } else if ty.is_float || (ty.bits % 8 == 0 && (ty.lanes > 1 || random.one_in(2))) {
            return format!("store {ty} %r, ptr @out\n");
        } else if ty != int(1) || random.one_in(3) {
            let bits = if ty.lanes > 1 {
                8
            } else {
                (ty.bits + 1).next_multiple_of(random.pick(&[8, 32, 64]))
            };
            let (extend, wide) = (random.pick_word("zext sext"), int(bits).times(ty.lanes));
            return format!("%s = {extend} {ty} %r to {wide}\nstore {wide} %s, ptr @out\n");
        }
        text + &if random.one_in(2) {
            format!(
                "br i1 {condition}, label %yes, label %no\nyes:\nstore i8 1, ptr @out\nbr label %no\nno:\n"
            )
        } else {
            let ty = random.pick_word("i8 i32 i64 double");
            let [yes, no] = if ty == "double" { ["1.0", "2.0"] } else { ["77", "0"] };
            format!("%s = select i1 {condition}, {ty} {yes}, {ty} {no}\nstore {ty} %s, ptr @out\n")
        }
    }
}
