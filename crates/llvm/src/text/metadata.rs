//! Parses metadata into nodes. It runs only if something needs them; `flags` has found where they are.

use std::sync::LazyLock;

use bisel_ir::debug::{self, Flags, Id, Location, Node, Nodes};
use gimli::constants::*;
use rustc_hash::FxHashMap;

use super::lexer::Lexer;
use crate::error::{Res, fail};
use crate::limits::MAX_NESTING;
use crate::metadata::kinds::{ENUMERATOR, Field, Kind};

/// The ids of the nodes that are defined as `!N`.
pub type Numbers = FxHashMap<u64, Id>;

pub struct NodeParser<'p, 'a> {
    pub lexer: &'p mut Lexer<'a>,
    pub nodes: &'p mut Nodes,
    pub numbers: &'p Numbers,
    /// Equal strings share a node, as in bitcode.
    pub strings: FxHashMap<&'a [u8], Id>,
}

impl NodeParser<'_, '_> {
    /// A reference to a node, a node written in place, or a constant.
    pub fn operand(&mut self, depth: u32) -> Res<Id> {
        let (start, lexer) = (self.lexer.position, &mut *self.lexer);
        if let Some((number, end)) = lexer.digits(start + 1).filter(|_| lexer.peek() == b'!') {
            lexer.advance_to(end);
            return Ok(self.numbers.get(&number).copied().unwrap_or_default());
        } else if lexer.eat_word(b"null") {
            return Ok(Id::NONE);
        }
        let quote = start + usize::from(lexer.peek() == b'!');
        if lexer.byte(quote) != b'"' {
            let node = self.node(depth)?;
            return Ok(self.nodes.push(node));
        }
        lexer.position = quote;
        let text = lexer.string()?;
        let new = || {
            let node = self.nodes.new_text(&text);
            self.nodes.push(node)
        };
        Ok(*self.strings.entry(&lexer.input[quote..lexer.end]).or_insert_with(new))
    }

    pub fn node(&mut self, depth: u32) -> Res<Node> {
        if depth > MAX_NESTING {
            fail!("metadata is nested more than {MAX_NESTING} deep");
        }
        self.lexer.eat_word(b"distinct");
        if !self.lexer.eat(b'!') {
            return self.constant();
        }
        let name = self.lexer.peek_word();
        self.lexer.take(name);
        match (name, Kind::with_name(name)) {
            (_, Some(kind)) => self.entry(kind, depth),
            (b"DILocation", _) => self.location(depth),
            (b"DIExpression", _) => {
                let words = self.list(*b"()", |this| this.number().map(|word| word as u64))?;
                Ok(self.nodes.new_expression(&words))
            }
            (b"", _) => {
                let ids = self.list(*b"{}", |this| this.operand(depth + 1))?;
                Ok(self.nodes.new_list(ids))
            }
            _ => self.lexer.skip_group().map(|()| Node::None),
        }
    }

    /// Only integers are kept, with a type or without.
    fn constant(&mut self) -> Res<Node> {
        let parse = |word: &[u8]| str::from_utf8(word).ok()?.parse::<u32>().ok();
        let bits = self.lexer.keyword(|word| parse(word.strip_prefix(b"i")?));
        let node = match self.lexer.keyword(integer) {
            Some(number) => self.nodes.new_number(number, bits.unwrap_or(64)),
            None => Node::None,
        };
        self.lexer.skip_item().map(|()| node)
    }

    fn list<T>(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Res<T>,
    ) -> Res<Vec<T>> {
        let mut items = Vec::new();
        self.lexer.expect(open)?;
        while !self.lexer.eat(close) {
            if !items.is_empty() {
                self.lexer.expect(b',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn fields(&mut self, mut field: impl FnMut(&mut Self, &[u8]) -> Res<()>) -> Res<()> {
        let named = |this: &mut Self| {
            let name = this.lexer.peek_word();
            this.lexer.take(name);
            this.lexer.expect(b':')?;
            field(this, name)?;
            this.lexer.skip_item()
        };
        self.list(*b"()", named).map(drop)
    }

    /// Numbers and names joined by `|`. A name that changes nothing for us counts as zero.
    fn number(&mut self) -> Res<i128> {
        let mut value = 0;
        loop {
            let word = self.lexer.peek_word();
            self.lexer.take(word);
            value |= integer(word).or_else(|| NAMES.get(word).map(|&it| it.into())).unwrap_or(0);
            if !self.lexer.eat(b'|') {
                return Ok(value);
            }
        }
    }

    fn location(&mut self, depth: u32) -> Res<Node> {
        let mut location = Location::default();
        self.fields(|this, name| {
            match name {
                b"line" => location.line = this.number()? as u32,
                b"column" => location.column = this.number()? as u32,
                b"scope" => location.scope = this.operand(depth + 1)?,
                b"inlinedAt" => location.inlined_at = this.operand(depth + 1)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(Node::Location(location))
    }

    fn entry(&mut self, kind: &Kind, depth: u32) -> Res<Node> {
        let mut entry = kind.blank();
        self.fields(|this, name| {
            match kind.fields.iter().find(|field| field.0.as_bytes() == name).map(|field| field.1) {
                None => {}
                Some(Field::Value) if kind.code == ENUMERATOR => {
                    let value = this.number()?;
                    (entry.size, entry.offset) = (value as u64, (value >> 64) as u64);
                }
                Some(field) if field.is_reference() => {
                    field.set(&mut entry, this.operand(depth + 1)?.0.into())
                }
                Some(field) => field.set(&mut entry, this.number()? as u64),
            }
            Ok(())
        })?;
        Ok(self.nodes.new_entry(entry))
    }
}

fn integer(word: &[u8]) -> Option<i128> {
    match str::from_utf8(word).ok()? {
        "true" => Some(1),
        "false" => Some(0),
        text => text.parse().ok().or_else(|| text.parse::<u128>().ok().map(|large| large as i128)),
    }
}

static NAMES: LazyLock<FxHashMap<&[u8], u64>> = LazyLock::new(|| {
    let low = |flag: Flags| flag.0;
    let high = |flag: Flags| flag.0 >> 32;
    let own = [
        ("FullDebug", 1),
        ("LineTablesOnly", 2),
        ("DebugDirectivesOnly", 3),
        ("DW_OP_LLVM_fragment", debug::FRAGMENT),
        ("DW_OP_LLVM_convert", debug::CONVERT),
        ("DW_OP_LLVM_tag_offset", 0x1002),
        ("DW_OP_LLVM_entry_value", 0x1003),
        ("DW_OP_LLVM_arg", debug::ARGUMENT),
        ("DW_OP_LLVM_extract_bits_sext", 0x1006),
        ("DW_OP_LLVM_extract_bits_zext", 0x1007),
        ("DW_LANG_C_plus_plus_17", 0x2a),
        ("DW_LANG_C_plus_plus_20", 0x2b),
        ("DW_LANG_C17", 0x2c),
        ("DIFlagPrivate", low(Flags::PRIVATE)),
        ("DIFlagProtected", low(Flags::PROTECTED)),
        ("DIFlagPublic", low(Flags::PRIVATE) | low(Flags::PROTECTED)),
        ("DIFlagFwdDecl", low(Flags::DECLARATION)),
        ("DIFlagVirtual", low(Flags::VIRTUAL_BASE)),
        ("DIFlagArtificial", low(Flags::ARTIFICIAL)),
        ("DIFlagExplicit", low(Flags::EXPLICIT)),
        ("DIFlagPrototyped", low(Flags::PROTOTYPED)),
        ("DIFlagObjectPointer", low(Flags::OBJECT_POINTER)),
        ("DIFlagVector", low(Flags::VECTOR)),
        ("DIFlagStaticMember", low(Flags::STATIC_MEMBER)),
        ("DIFlagLValueReference", low(Flags::LVALUE_REFERENCE)),
        ("DIFlagRValueReference", low(Flags::RVALUE_REFERENCE)),
        ("DIFlagExportSymbols", low(Flags::EXPORT_SYMBOLS)),
        ("DIFlagBitField", low(Flags::BIT_FIELD)),
        ("DIFlagNoReturn", low(Flags::NO_RETURN)),
        ("DIFlagTypePassByValue", low(Flags::PASS_BY_VALUE)),
        ("DIFlagTypePassByReference", low(Flags::PASS_BY_REFERENCE)),
        ("DIFlagEnumClass", low(Flags::ENUM_CLASS)),
        ("DISPFlagVirtual", high(Flags::VIRTUAL)),
        ("DISPFlagPureVirtual", high(Flags::PURE_VIRTUAL)),
        ("DISPFlagLocalToUnit", high(Flags::LOCAL)),
        ("DISPFlagDefinition", high(Flags::DEFINITION)),
        ("DISPFlagMainSubprogram", high(Flags::MAIN)),
        ("DISPFlagDeleted", high(Flags::DELETED)),
    ];
    let dwarf = (0..=0xffu8).flat_map(|number| {
        let [wide, gnu] = [number.into(), 0x4100 + u16::from(number)];
        let names = [
            DwOp(number).static_string(),
            DwAte(number).static_string(),
            DwCc(number).static_string(),
            DwTag(wide).static_string(),
            DwLang(wide).static_string(),
        ];
        let numbered = names
            .into_iter()
            .map(move |name| (name, wide))
            .chain([(DwTag(gnu).static_string(), gnu)]);
        numbered.filter_map(|(name, number)| Some((name?, u64::from(number))))
    });
    dwarf.chain(own).map(|(name, number)| (name.as_bytes(), number)).collect()
});
