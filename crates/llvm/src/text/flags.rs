//! Steps over the metadata at the top level, and finds the module flags in it.

use rustc_hash::FxHashMap;

use super::lexer::Lexer;
use crate::error::Res;
use crate::parsed::Flags;

#[derive(Debug, Default)]
pub struct Finder {
    /// The numbers of the nodes in `llvm.module.flags`.
    listed: Vec<u64>,
    /// For each node that starts as a flag does, where its key is.
    candidates: FxHashMap<u64, usize>,
}

impl Finder {
    /// Takes `!name = ...`.
    pub fn metadata(&mut self, lexer: &mut Lexer) -> Res<()> {
        let start = lexer.position;
        lexer.skip_metadata()?;
        let is_list = &lexer.input[lexer.since(start)] == b"!llvm.module.flags";
        lexer.expect(b'=')?;
        lexer.eat_word(b"distinct");
        let mut node = lexer.clone();
        lexer.skip_metadata()?;
        if !(node.eat(b'!') && node.eat(b'{')) {
            return Ok(());
        }
        if is_list {
            while node.eat(b'!') {
                self.listed.push(node.unsigned()?);
                node.eat(b',');
            }
        } else if node.eat_word(b"i32")
            && node.small_integer().is_some()
            && node.eat(b',')
            && node.eat(b'!')
            && node.peek() == b'"'
            && let Some((number, _)) = lexer.digits(start + 1)
        {
            self.candidates.insert(number, node.position);
        }
        Ok(())
    }

    pub fn read(mut self, input: &[u8], flags: &mut Flags) -> Res<()> {
        flags.any = !self.listed.is_empty();
        for position in self.listed.iter().filter_map(|number| self.candidates.remove(number)) {
            let mut node = Lexer::new(input, position);
            let key = node.string()?;
            node.expect(b',')?;
            if node.eat(b'!') && node.peek() == b'"' {
                flags.set_string(&key, &node.string()?);
            } else if node.eat_word(b"i32") {
                flags.set_number(&key, node.small_integer().unwrap_or(0));
            }
        }
        Ok(())
    }
}
