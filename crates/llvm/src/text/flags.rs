//! Steps over the metadata at the top level, and notes where its nodes and the module flags are.

use std::ops::Range;

use bisel_ir::debug::Node;
use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Name};
use super::metadata::{NodeParser, Numbers};
use crate::constants::ConstId;
use crate::error::{Res, fail};
use crate::gpu::Annotation;
use crate::metadata::Metadata;
use crate::parsed::Flags;

#[derive(Debug, Default)]
pub struct Finder {
    /// The numbers of the nodes in `llvm.module.flags`.
    listed: Vec<u64>,
    /// For each node that starts as a flag does, where its key is.
    candidates: FxHashMap<u64, usize>,
    /// Each numbered node, and where it starts.
    definitions: Vec<(u64, usize)>,
    /// The numbers of the nodes in `llvm.dbg.cu`.
    units: Vec<u64>,
    /// And those in `nvvm.annotations`.
    annotated: Vec<u64>,
    /// The nodes that weigh the two edges of a branch, by their numbers.
    pub weights: FxHashMap<u64, [u32; 2]>,
}

impl Finder {
    /// Takes `!name = ...`.
    pub fn metadata(&mut self, lexer: &mut Lexer) -> Res<()> {
        let start = lexer.position;
        lexer.skip_metadata()?;
        let list = match &lexer.input[lexer.since(start)] {
            b"!llvm.module.flags" => Some(&mut self.listed),
            b"!llvm.dbg.cu" => Some(&mut self.units),
            b"!nvvm.annotations" => Some(&mut self.annotated),
            _ => None,
        };
        lexer.expect(b'=')?;
        lexer.eat_word(b"distinct");
        self.definitions
            .extend(lexer.digits(start + 1).map(|(number, _)| (number, lexer.position)));
        let mut node = lexer.clone();
        lexer.skip_metadata()?;
        if !(node.eat(b'!') && node.eat(b'{')) {
            return Ok(());
        }
        if let Some(list) = list {
            while node.eat(b'!') {
                list.push(node.unsigned()?);
                node.eat(b',');
            }
        } else if node.input[node.position..].starts_with(b"!\"branch_weights\"") {
            let number = lexer.digits(start + 1).map(|digits| digits.0);
            self.weights.extend(number.zip(two_weights(&mut node)));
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

    pub fn parse_all(self, input: &[u8], into: &mut Metadata) -> Res<Numbers> {
        let nodes = &mut into.nodes;
        let numbers: Numbers =
            self.definitions.iter().map(|it| (it.0, nodes.push(Node::None))).collect();
        let lexer = &mut Lexer::new(input, 0);
        let mut parser =
            NodeParser { lexer, nodes, numbers: &numbers, strings: FxHashMap::default() };
        for (number, start) in self.definitions {
            parser.lexer.advance_to(start);
            let node = parser.node(0).map_err(|error| error.at(parser.lexer.since(start)))?;
            parser.nodes.set(numbers[&number], node);
        }
        into.units = self.units.iter().filter_map(|number| numbers.get(number).copied()).collect();
        Ok(numbers)
    }

    /// Each node is a global, and then keys and values in turn.
    pub fn annotations<'a>(
        &self,
        input: &'a [u8],
        global: impl Fn(&Name<'a>, Range<usize>) -> Res<ConstId>,
    ) -> Res<Vec<Annotation>> {
        let starts: FxHashMap<_, _> = self.definitions.iter().copied().collect();
        let mut annotations = Vec::new();
        for number in &self.annotated {
            let Some(&start) = starts.get(number) else {
                fail!("the node `!{number}` is not defined")
            };
            let node = &mut Lexer::new(input, start);
            // That of a global which has been dropped starts with `null`.
            if !(node.eat(b'!') && node.eat(b'{') && node.eat_word(b"ptr")) {
                continue;
            } else if node.eat_word(b"addrspace") {
                node.skip_group()?;
            }
            let subject = global(&node.name(b'@')?, node.since(start))?;
            while node.eat(b',') {
                node.expect(b'!')?;
                let key = node.string()?.into_owned();
                node.expect(b',')?;
                let value = match node.eat_word(b"i32") {
                    true => node.small_integer(),
                    false => node.skip_metadata().map(|()| None)?,
                };
                annotations.push(Annotation { subject, key, value });
            }
        }
        Ok(annotations)
    }

    pub fn read(&mut self, input: &[u8], flags: &mut Flags) -> Res<()> {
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

/// Takes the operands of a node that starts with `!"branch_weights"`.
fn two_weights(node: &mut Lexer) -> Option<[u32; 2]> {
    while node.eat(b'!') {
        node.string().ok()?;
        node.eat(b',');
    }
    let mut weight = |end: u8| {
        let number = node.eat_word(b"i32").then(|| node.small_integer())??;
        node.eat(end).then_some(number as u32)
    };
    Some([weight(b',')?, weight(b'}')?])
}
