//! The kinds of debug nodes, and where in an [`Entry`] each of their fields goes.

use bisel_ir::debug::{Entry, Flags, Id};
use gimli::constants::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Ignored,
    Tag,
    Code,
    Line,
    Align,
    /// Since LLVM 21, these two are nodes in bitcode.
    Size,
    Offset,
    /// Flags that start at this bit.
    Bits(u32),
    Flag(Flags),
    Name,
    LinkageName,
    Scope,
    File,
    Type,
    Children,
    Templates,
    Value,
    Link,
}

impl Field {
    pub fn is_reference(self) -> bool {
        use Field::*;
        !matches!(self, Ignored | Tag | Code | Line | Align | Size | Offset | Bits(_) | Flag(_))
    }

    /// A reference is given as its id.
    #[inline(always)]
    pub fn set(self, entry: &mut Entry, number: u64) {
        let id = Id(u32::try_from(number).unwrap_or(0));
        match self {
            Field::Ignored => {}
            Field::Tag => entry.tag = number as u16,
            Field::Code => entry.code = number as u32,
            Field::Line => entry.line = number as u32,
            Field::Align => entry.align = number as u32,
            Field::Size => entry.size = number,
            Field::Offset => entry.offset = number,
            Field::Bits(first) => entry.flags.0 |= u64::from(number as u32) << first,
            Field::Flag(flag) => entry.flags.0 |= if number == 0 { 0 } else { flag.0 },
            Field::Name => entry.name = id,
            Field::LinkageName => entry.linkage_name = id,
            Field::Scope => entry.scope = id,
            Field::File => entry.file = id,
            Field::Type => entry.ty = id,
            Field::Children => entry.children = id,
            Field::Templates => entry.templates = id,
            Field::Value => entry.value = id,
            Field::Link => entry.link = id,
        }
    }
}

pub struct Kind {
    pub name: &'static str,
    pub code: u64,
    tag: DwTag,
    /// As they follow a record's first operand; any that only text has come last.
    pub fields: &'static [(&'static str, Field)],
    pub in_record: usize,
}

pub const ENUMERATOR: u64 = 14;
pub const COMPOSITE_TYPE: u64 = 18;
const BLOCK_FILE: u64 = 23;
pub const NAMESPACE: u64 = 24;

impl Kind {
    const fn new(
        name: &'static str,
        code: u64,
        tag: DwTag,
        fields: &'static [(&'static str, Field)],
    ) -> Kind {
        Kind { name, code, tag, fields, in_record: fields.len() }
    }

    const fn in_record(self, in_record: usize) -> Kind {
        Kind { in_record, ..self }
    }

    #[inline]
    pub fn with_code(code: u64) -> Option<&'static Kind> {
        KINDS.iter().find(|kind| kind.code == code)
    }

    pub fn with_name(name: &[u8]) -> Option<&'static Kind> {
        KINDS.iter().find(|kind| kind.name.as_bytes() == name)
    }

    pub fn blank(&self) -> Entry {
        let flags = if self.code == BLOCK_FILE { Flags::TRANSPARENT } else { Flags::default() };
        Entry { tag: self.tag.0, flags, ..Entry::default() }
    }
}

use Field::*;
const TAG: (&str, Field) = ("tag", Tag);
const NAME: (&str, Field) = ("name", Name);
const LINKAGE_NAME: (&str, Field) = ("linkageName", LinkageName);
const SCOPE: (&str, Field) = ("scope", Scope);
const FILE: (&str, Field) = ("file", File);
const LINE: (&str, Field) = ("line", Line);
const TYPE: (&str, Field) = ("type", Type);
const BASE: (&str, Field) = ("baseType", Type);
const SIZE: (&str, Field) = ("size", Size);
const ALIGN: (&str, Field) = ("align", Align);
const OFFSET: (&str, Field) = ("offset", Offset);
const FLAGS: (&str, Field) = ("flags", Bits(0));
const TEMPLATES: (&str, Field) = ("templateParams", Templates);
const OTHER: (&str, Field) = ("", Ignored);

/// The most frequent come first.
#[rustfmt::skip]
static KINDS: [Kind; 18] = [
    Kind::new("DILocalVariable", 28, DW_TAG_variable, &[SCOPE, NAME, FILE, LINE, TYPE, ("arg", Code), FLAGS, ALIGN]),
    Kind::new("DILexicalBlock", 22, DW_TAG_lexical_block, &[SCOPE, FILE, LINE]),
    Kind::new("DIDerivedType", 17, DW_TAG_null, &[
        TAG, NAME, FILE, LINE, SCOPE, BASE, SIZE, ALIGN, OFFSET, FLAGS, ("extraData", Value),
    ]),
    Kind::new("DISubprogram", 21, DW_TAG_subprogram, &[
        SCOPE, NAME, LINKAGE_NAME, FILE, LINE, TYPE, ("scopeLine", Code), OTHER, ("spFlags", Bits(32)),
        ("virtualIndex", Offset), FLAGS, OTHER, TEMPLATES, ("declaration", Link), ("retainedNodes", Children),
    ]),
    Kind::new("DICompositeType", COMPOSITE_TYPE, DW_TAG_null, &[
        TAG, NAME, FILE, LINE, SCOPE, BASE, SIZE, ALIGN, OFFSET, FLAGS, ("elements", Children), OTHER,
        ("vtableHolder", Link), TEMPLATES, OTHER, ("discriminator", Value),
    ]),
    Kind::new("DISubroutineType", 19, DW_TAG_subroutine_type, &[FLAGS, ("types", Children), ("cc", Code)]),
    Kind::new("DITemplateTypeParameter", 25, DW_TAG_template_type_parameter, &[NAME, TYPE]),
    Kind::new("DITemplateValueParameter", 26, DW_TAG_template_value_parameter, &[TAG, NAME, TYPE, OTHER, ("value", Value)]),
    Kind::new("DINamespace", NAMESPACE, DW_TAG_namespace, &[SCOPE, NAME, ("exportSymbols", Flag(Flags::EXPORT_SYMBOLS))]).in_record(2),
    Kind::new("DILexicalBlockFile", BLOCK_FILE, DW_TAG_lexical_block, &[SCOPE, FILE]),
    Kind::new("DIEnumerator", ENUMERATOR, DW_TAG_enumerator, &[
        OTHER, NAME, ("value", Value), ("isUnsigned", Flag(Flags::UNSIGNED)),
    ]).in_record(2),
    Kind::new("DISubrange", 13, DW_TAG_subrange_type, &[("count", Value), ("lowerBound", Link), ("upperBound", Children)]),
    Kind::new("DIBasicType", 15, DW_TAG_base_type, &[TAG, NAME, SIZE, ALIGN, ("encoding", Code)]),
    Kind::new("DIFile", 16, DW_TAG_file_type, &[("filename", Name), ("directory", Scope)]),
    Kind::new("DIGlobalVariable", 27, DW_TAG_variable, &[
        SCOPE, NAME, LINKAGE_NAME, FILE, LINE, TYPE, ("isLocal", Flag(Flags::LOCAL)),
        ("isDefinition", Flag(Flags::DEFINITION)), ("declaration", Link), TEMPLATES, ALIGN,
    ]),
    Kind::new("DIGlobalVariableExpression", 37, DW_TAG_null, &[("var", Link), ("expr", Value)]),
    Kind::new("DIImportedEntity", 31, DW_TAG_null, &[TAG, SCOPE, ("entity", Link), LINE, NAME, FILE]),
    // Only `Metadata::unit` reads these entries.
    Kind::new("DICompileUnit", 20, DW_TAG_compile_unit, &[
        ("language", Code), FILE, ("producer", Name), OTHER, OTHER, OTHER, OTHER, ("emissionKind", Line),
        ("enums", Templates), ("retainedTypes", Value), OTHER, ("globals", Children), ("imports", Link),
    ]),
];
