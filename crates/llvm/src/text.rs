//! Reads the top level of a text file in one pass, and notes where the bodies are.
//!
//! Anything may be mentioned before it is defined. A mention makes an empty entry, and what is
//! still empty at the end is reported where it was first mentioned.

mod body;
mod constant;
mod flags;
mod global;
mod lexer;
mod metadata;
mod number;
mod parser;
mod skip;

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::ops::Range;

use bisel_ir::Module;
use rustc_hash::FxHashMap;

pub use body::BodyReader;
use lexer::{Lexer, Name};
use parser::{Parser, Scope};

use crate::attributes::{AttributeList, Attributes};
use crate::constants::{ConstId, Constant, Constants, Form};
use crate::error::{Res, error, fail};
use crate::globals::{self, Tables};
use crate::gpu;
use crate::layout::DataLayout;
use crate::parsed::{Global, Parsed};
use crate::types::{TypeId, Types};

#[derive(Clone, Debug)]
struct BodyPlace {
    name: Range<usize>,
    parameters: usize,
    /// From brace to brace.
    body: Range<usize>,
}

#[derive(Debug)]
struct Mention<T> {
    id: T,
    /// The first mention, until there is a definition.
    span: Range<usize>,
    defined: bool,
}

/// Names of one kind.
#[derive(Debug)]
struct Names<'a, T>(FxHashMap<Name<'a>, Mention<T>>);

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Names(FxHashMap::default())
    }
}

impl<'a, T: Copy> Names<'a, T> {
    fn mention(&mut self, name: Name<'a>, span: Range<usize>, new: impl FnOnce(&Name) -> T) -> T {
        let entry = self.0.entry(name);
        entry.or_insert_with_key(|name| Mention { id: new(name), span, defined: false }).id
    }

    /// `what` is a noun and a sigil, such as ``type `%``.
    fn define(
        &mut self,
        what: &str,
        name: Name<'a>,
        span: Range<usize>,
        new: impl FnOnce(&Name) -> T,
    ) -> Res<T> {
        let mention = match self.0.entry(name) {
            Entry::Occupied(known) if known.get().defined => {
                return Err(error!("the {what}{}` is defined twice", known.key()).at(span));
            }
            entry => entry.or_insert_with_key(|name| Mention {
                id: new(name),
                span: 0..0,
                defined: true,
            }),
        };
        (mention.span, mention.defined) = (span, true);
        Ok(mention.id)
    }

    fn check_defined(&self, what: &str) -> Res<()> {
        let missing = self.0.iter().filter(|(_, mention)| !mention.defined);
        match missing.min_by_key(|(_, mention)| mention.span.start) {
            Some((name, it)) => Err(error!("the {what}{name}` is not defined").at(it.span.clone())),
            None => Ok(()),
        }
    }

    #[inline]
    fn get(&self, what: &str, name: &Name<'a>, span: Range<usize>) -> Res<T> {
        match self.0.get(name) {
            Some(mention) => Ok(mention.id),
            None => Err(error!("the {what}{name}` is not defined").at(span)),
        }
    }
}

const TYPE: &str = "type `%";
const GLOBAL: &str = "global `@";
const COMDAT: &str = "comdat `$";

/// What a body's reader needs besides the module's tables.
#[derive(Debug, Default)]
pub struct Text<'a> {
    input: &'a [u8],
    types: Names<'a, TypeId>,
    globals: Names<'a, ConstId>,
    groups: FxHashMap<u64, Attributes>,
    bodies: Vec<BodyPlace>,
    nodes: metadata::Numbers,
    /// By the numbers of their nodes.
    weights: FxHashMap<u64, [u32; 2]>,
    /// The blocks that initialisers take the addresses of, by their numbers.
    blocks: Vec<(Name<'a>, Range<usize>)>,
}

impl Text<'_> {
    pub fn weight(&self, body: usize) -> usize {
        const BYTES_PER_INSTRUCTION: usize = 45;
        self.bodies[body].body.len() / BYTES_PER_INSTRUCTION + 1
    }

    pub fn header(&self, body: usize) -> Range<usize> {
        self.bodies[body].name.clone()
    }
}

#[derive(Default)]
struct TopLevel<'a> {
    parsed: Parsed<'a>,
    text: Text<'a>,
    /// The triple that is to replace the module's.
    asked: Option<String>,
    layout: Option<DataLayout>,
    comdats: Names<'a, u32>,
    sections: FxHashMap<Cow<'a, [u8]>, u32>,
    blocks: FxHashMap<Name<'a>, u32>,
    /// The groups that the latest attributes named.
    mentioned_groups: Vec<u64>,
    /// Attribute lists, each with a group that it is still to get.
    pending_groups: Vec<(usize, u64)>,
    flags: flags::Finder,
    /// Variables by their index, each with the number of a `!dbg` node.
    attachments: Vec<(u32, u64)>,
}

/// The number of a key among those seen so far. `add` is called if it is new.
fn intern<K: Hash + Eq>(known: &mut FxHashMap<K, u32>, key: K, add: impl FnOnce(&K)) -> u32 {
    let next = known.len() as u32;
    *known.entry(key).or_insert_with_key(|key| {
        add(key);
        next
    })
}

impl<'a> Scope<'a> for TopLevel<'a> {
    fn types(&mut self) -> &mut Types {
        &mut self.parsed.types
    }

    fn pool(&mut self) -> &mut Constants {
        &mut self.parsed.constants
    }

    fn named_type(&mut self, name: Name<'a>, span: Range<usize>) -> Res<TypeId> {
        let new = |name: &Name| self.parsed.types.named(name.to_string().as_bytes());
        Ok(self.text.types.mention(name, span, new))
    }

    fn global(&mut self, name: Name<'a>, span: Range<usize>) -> Res<ConstId> {
        Ok(self
            .text
            .globals
            .mention(name, span, |_| self.parsed.constants.push(TypeId::PTR, Form::Gap)))
    }

    fn block(&mut self, name: Name<'a>, span: Range<usize>) -> Res<u32> {
        Ok(intern(&mut self.blocks, name, |name| self.text.blocks.push((name.clone(), span))))
    }

    fn attribute_group(&mut self, id: u64) -> Attributes {
        self.mentioned_groups.push(id);
        Attributes::default()
    }

    fn attribute_strings(&mut self) -> Option<&mut Vec<String>> {
        Some(&mut self.parsed.attribute_strings)
    }
}

pub fn read<'a>(input: &'a [u8], triple: Option<&str>) -> Res<((Module, Tables), Text<'a>)> {
    const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
    let start = if input.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let mut parser = Parser { lexer: Lexer::new(input, start), scope: TopLevel::default() };
    parser.scope.text.input = input;
    parser.scope.asked = triple.map(String::from);
    parser.scope.parsed.types.is_for_gpu = gpu::is_target(triple, b"");
    parser.scope.parsed.attributes.push(AttributeList::default());
    while !parser.lexer.is_at_end() {
        let start = parser.lexer.position;
        parser.entity().map_err(|error| error.at(parser.lexer.since(start)))?;
    }
    parser.scope.finish(triple)
}

/// The module's own, if nothing but its name and layout comes before it.
pub fn triple(input: &[u8]) -> Option<Vec<u8>> {
    let mut lexer = Lexer::new(input, 0);
    while lexer.eat_word(b"source_filename") || lexer.eat_word(b"target") {
        let is_triple = !lexer.eat_word(b"datalayout") && lexer.eat_word(b"triple");
        let value = lexer.expect(b'=').and_then(|()| lexer.string()).ok()?;
        if is_triple {
            return Some(value.into_owned());
        }
    }
    None
}

impl<'a> TopLevel<'a> {
    fn finish(self, triple: Option<&str>) -> Res<((Module, Tables), Text<'a>)> {
        let TopLevel {
            mut parsed,
            mut text,
            layout,
            comdats,
            pending_groups,
            mut flags,
            attachments,
            ..
        } = self;
        text.types.check_defined(TYPE)?;
        text.globals.check_defined(GLOBAL)?;
        comdats.check_defined(COMDAT)?;
        let layout = DataLayout::settle(layout, triple, &parsed.triple);
        parsed.types.settle(layout).map_err(|(ty, error)| {
            let named = text.types.0.values().find(|mention| mention.id == ty);
            error.at(named.map_or(0..0, |mention| mention.span.clone()))
        })?;
        for (list, id) in pending_groups {
            let own = &mut parsed.attributes[list].function;
            *own = own.or(text.groups.get(&id).copied().unwrap_or_default());
        }
        flags.read(text.input, &mut parsed.flags)?;
        if parsed.types.is_for_gpu {
            parsed.annotations =
                flags.annotations(text.input, |name, span| text.globals.get(GLOBAL, name, span))?;
        }
        text.weights = std::mem::take(&mut flags.weights);
        if parsed.needs_metadata() {
            text.nodes = flags.parse_all(text.input, &mut parsed.metadata)?;
            let attach = |(global, number)| Some((global, *text.nodes.get(&number)?));
            parsed.metadata.attachments = attachments.into_iter().filter_map(attach).collect();
        }

        // Bodies spell their constants out, so of the module's they need only the globals.
        let global = |(index, it): (u32, &Global)| Constant {
            ty: it.properties.address(),
            form: Form::Global(index),
        };
        let items = (0..).zip(&parsed.globals).map(global).collect();
        let (module, mut tables) = globals::build(parsed)?;
        for mention in text.globals.0.values_mut() {
            if let Form::Global(index) = tables.constants.items[mention.id as usize].form {
                mention.id = index;
            }
        }
        tables.constants = Constants { items, ..Constants::default() };
        Ok(((module, tables), text))
    }
}

impl<'a> Parser<'a, TopLevel<'a>> {
    fn entity(&mut self) -> Res<()> {
        match self.lexer.peek() {
            b'@' => return self.variable_or_alias(),
            b'%' => return self.type_definition(),
            b'$' => return self.comdat_definition(),
            b'!' => return self.scope.flags.metadata(&mut self.lexer),
            b'^' => return self.summary(),
            _ => {}
        }
        let word = self.lexer.peek_word();
        let rest: fn(&mut Self) -> Res<()> = match word {
            b"define" => |parser| parser.function(true),
            b"declare" => |parser| parser.function(false),
            b"attributes" => Self::group_definition,
            b"target" => Self::target,
            b"source_filename" => |parser| {
                parser.scope.parsed.source_name = Some(parser.assigned_string()?.into_owned());
                Ok(())
            },
            b"module" => Self::module_asm,
            b"uselistorder" | b"uselistorder_bb" => |parser| parser.lexer.skip_use_list_order(),
            _ => return Err(self.lexer.expected("a definition or declaration of LLVM IR")),
        };
        self.lexer.take(word);
        rest(self)
    }

    fn assigned_string(&mut self) -> Res<Cow<'a, [u8]>> {
        self.lexer.expect(b'=')?;
        self.lexer.string()
    }

    fn target(&mut self) -> Res<()> {
        if self.lexer.eat_word(b"triple") {
            let own = self.assigned_string()?.into_owned();
            self.scope.parsed.types.is_for_gpu = gpu::is_target(self.scope.asked.as_deref(), &own);
            self.scope.parsed.triple = own;
        } else {
            self.lexer.expect_word(b"datalayout")?;
            self.scope.layout = DataLayout::stated(&self.assigned_string()?)?;
        }
        Ok(())
    }

    fn module_asm(&mut self) -> Res<()> {
        self.lexer.expect_word(b"asm")?;
        let asm = &mut self.scope.parsed.asm;
        asm.extend_from_slice(&self.lexer.string()?);
        if asm.last().is_some_and(|&last| last != b'\n') {
            asm.push(b'\n');
        }
        Ok(())
    }

    /// `name =`, with the span of the name.
    fn defined_name(&mut self, sigil: u8) -> Res<(Name<'a>, Range<usize>)> {
        let start = self.lexer.position;
        let name = self.lexer.name(sigil)?;
        let span = self.lexer.since(start);
        self.lexer.expect(b'=').map(|()| (name, span))
    }

    fn type_definition(&mut self) -> Res<()> {
        let (name, span) = self.defined_name(b'%')?;
        self.lexer.expect_word(b"type")?;
        let opaque = self.lexer.eat_word(b"opaque");
        let fields = if opaque { None } else { self.fields(0)? };
        // Any other type only gets a second name.
        let alias = if opaque || fields.is_some() { None } else { Some(self.ty()?) };
        let types = &mut self.scope.parsed.types;
        let new = |name: &Name| alias.unwrap_or_else(|| types.named(name.to_string().as_bytes()));
        let id = self.scope.text.types.define(TYPE, name, span, new)?;
        match fields {
            Some((fields, packed)) => types.define(id, &fields, packed),
            None if alias.is_none_or(|alias| alias == id) => Ok(()),
            None => fail!("only a struct can be used before it is defined, or contain itself"),
        }
    }

    fn comdat_definition(&mut self) -> Res<()> {
        let (name, span) = self.defined_name(b'$')?;
        self.lexer.expect_word(b"comdat")?;
        let deduplicate = self.lexer.keyword(|word| match word {
            b"any" | b"exactmatch" | b"largest" | b"samesize" => Some(true),
            b"nodeduplicate" => Some(false),
            _ => None,
        });
        let deduplicate = deduplicate.ok_or_else(|| self.lexer.expected("a kind of comdat"))?;
        let TopLevel { comdats, parsed, .. } = &mut self.scope;
        let index = comdats.define(COMDAT, name, span, |name| global::new_comdat(parsed, name))?;
        parsed.comdats[index as usize].1 = deduplicate;
        Ok(())
    }

    fn group_definition(&mut self) -> Res<()> {
        self.lexer.expect(b'#')?;
        let id = self.lexer.unsigned()?;
        self.lexer.expect(b'=')?;
        self.lexer.expect(b'{')?;
        let attributes = self.attributes()?;
        if !self.lexer.eat(b'}') {
            return Err(self.lexer.expected("an attribute"));
        }
        self.scope.text.groups.insert(id, attributes);
        Ok(())
    }

    /// Steps over `^0 = kind: ...`, which is for link-time optimisation.
    fn summary(&mut self) -> Res<()> {
        self.defined_name(b'^')?;
        self.lexer.label()?;
        if self.lexer.peek() == b'(' {
            self.lexer.skip_group()
        } else {
            self.lexer.unsigned().map(drop)
        }
    }
}
