//! Tests of values. Each goes on in a new block if it passes, and else leaves for another.

use bisel::{BinaryOp, Block, Condition, Type, Value};

use super::Body;
use crate::Result;
use crate::runtime::{self, COUNT, KIND, ObjectKind, WORD, item, tagged};
use crate::syntax::Pattern;

impl Body<'_, '_> {
    pub fn test(&mut self, condition: Condition, value: Value, number: i64, otherwise: Block) {
        let ty = self.f.type_of(value).unwrap_or(WORD);
        let number = self.f.int(ty, number);
        self.test_values(condition, value, number, otherwise);
    }

    fn test_values(&mut self, condition: Condition, a: Value, b: Value, otherwise: Block) {
        let (holds, next) = (self.f.compare(condition, a, b), self.f.new_block());
        self.f.branch(holds, next, otherwise);
        self.f.start_block(next);
    }

    pub fn low_bit(&mut self, value: Value) -> Value {
        let one = self.f.int(WORD, 1);
        self.f.binary(BinaryOp::And, value, one)
    }

    pub fn test_kind(&mut self, value: Value, kind: ObjectKind, otherwise: Block) {
        let is_number = self.low_bit(value);
        self.test(Condition::Eq, is_number, 0, otherwise);
        let found = runtime::load(&mut self.f, Type::I32, value, KIND);
        self.test(Condition::Eq, found, kind as i64, otherwise);
    }

    /// Ends the block, and the program.
    pub fn fail(&mut self, message: &str) -> Result<()> {
        let message = runtime::text(&mut self.f, message)?;
        self.f.call(self.program.runtime.fail, &[message]);
        self.f.unreachable();
        Ok(())
    }

    /// Fails with the message unless the tests pass.
    pub fn require(&mut self, message: &str, tests: impl FnOnce(&mut Self, Block)) -> Result<()> {
        let (failed, passed) = (self.f.new_block(), self.f.new_block());
        tests(self, failed);
        self.f.jump(passed);
        self.f.start_block(failed);
        self.fail(message)?;
        self.f.start_block(passed);
        Ok(())
    }

    /// Adds the pattern's names to the locals.
    pub fn test_pattern(
        &mut self,
        pattern: &Pattern,
        value: Value,
        otherwise: Block,
    ) -> Result<()> {
        match pattern {
            Pattern::Name(name) => self.locals.push((name.clone(), value)),
            Pattern::Number(number) => self.test(Condition::Eq, value, tagged(*number), otherwise),
            Pattern::Tag(name, items) => {
                self.test_kind(value, ObjectKind::Tag, otherwise);
                let name = self.interned(name)?;
                let (name, label) = (self.f.address(name), runtime::label(&mut self.f, value));
                self.test_values(Condition::Eq, label, name, otherwise);
                let count = runtime::load(&mut self.f, Type::I32, value, COUNT);
                self.test(Condition::Eq, count, items.len() as i64, otherwise);
                for (index, pattern) in items.iter().enumerate() {
                    let inner = runtime::load(&mut self.f, WORD, value, item(index));
                    self.test_pattern(pattern, inner, otherwise)?;
                }
            }
            Pattern::List(items, rest) => {
                let mut list = value;
                for pattern in items {
                    let [first, rest] = self.split(list, true, otherwise);
                    self.test_pattern(pattern, first, otherwise)?;
                    list = rest;
                }
                match rest {
                    Some(pattern) => self.test_pattern(pattern, list, otherwise)?,
                    None => _ = self.split(list, false, otherwise),
                }
            }
        }
        Ok(())
    }

    /// The builtin returns a structure, which the builder gives as its address.
    fn split(&mut self, list: Value, needs_first: bool, otherwise: Block) -> [Value; 2] {
        let split = self.f.call(self.program.runtime.split, &[list]).get(0);
        let has_first = self.f.load(Type::I8, split, 0);
        self.test(Condition::Eq, has_first, needs_first.into(), otherwise);
        self.program.runtime.split_offsets.map(|offset| self.f.load(WORD, split, offset))
    }
}
