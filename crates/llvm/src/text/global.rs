//! The syntax of variables, aliases and the headers of functions.

use std::borrow::Cow;
use std::ops::Range;

use bisel_ir::{TlsModel, Visibility};

use super::lexer::Name;
use super::parser::Parser;
use super::{BodyPlace, GLOBAL, TopLevel, intern};
use crate::attributes::AttributeList;
use crate::constants::{Constant, Form};
use crate::error::Res;
use crate::layout::align_log2;
use crate::parsed::{Contents, FunctionHeader, Global, Link, Parsed, Properties};
use crate::types::TypeId;

pub fn new_comdat(parsed: &mut Parsed, name: &Name) -> u32 {
    let name = match name {
        Name::Number(number) => number.to_string().into_bytes(),
        Name::Text(text) => text.to_vec(),
    };
    parsed.comdats.push((name.into(), true));
    parsed.comdats.len() as u32 - 1
}

fn link(word: &[u8]) -> Option<Link> {
    Some(match word {
        b"external" => Link::External,
        b"internal" => Link::Internal,
        b"private" => Link::Private,
        b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr" => Link::Weak,
        b"extern_weak" => Link::ExternWeak,
        b"common" => Link::Common,
        b"appending" => Link::Appending,
        b"available_externally" => Link::AvailableExternally,
        _ => return None,
    })
}

impl<'a> Parser<'a, TopLevel<'a>> {
    fn add_global(
        &mut self,
        (name, span): (Name<'a>, Range<usize>),
        ty: TypeId,
        contents: Contents,
        properties: Properties,
    ) -> Res<()> {
        let Parsed { constants, globals, .. } = &mut self.scope.parsed;
        let spelling = if let Name::Text(text) = &name { text.clone() } else { Cow::default() };
        let new = |_: &Name| constants.push(TypeId::PTR, Form::Gap);
        let id = self.scope.text.globals.define(GLOBAL, name, span.clone(), new)?;
        constants.items[id as usize] =
            Constant { ty: properties.address(), form: Form::Global(globals.len() as u32) };
        globals.push(Global { name: spelling, ty, contents, properties, span: Some(span) });
        Ok(())
    }

    /// The words between the linkage and the kind of a global, or after a function's parameters.
    fn qualifiers(&mut self, properties: &mut Properties) -> Res<()> {
        loop {
            let word = self.lexer.peek_word();
            match word {
                b"dso_local" => properties.dso_local = true,
                b"hidden" => properties.visibility = Visibility::Hidden,
                b"protected" => properties.visibility = Visibility::Protected,
                b"unnamed_addr" => properties.unnamed_addr = true,
                b"thread_local" => {
                    self.lexer.take(word);
                    properties.tls = Some(self.tls_model()?);
                    continue;
                }
                b"addrspace" => {
                    properties.pointer = Some(self.pointer_type()?);
                    continue;
                }
                b"dso_preemptable" | b"default" | b"dllimport" | b"dllexport" => {}
                b"externally_initialized" => properties.externally_initialized = true,
                b"local_unnamed_addr" => {}
                _ => return Ok(()),
            }
            self.lexer.take(word);
        }
    }

    fn tls_model(&mut self) -> Res<TlsModel> {
        if !self.lexer.eat(b'(') {
            return Ok(TlsModel::GeneralDynamic);
        }
        let model = self.lexer.keyword(|word| match word {
            b"localdynamic" => Some(TlsModel::LocalDynamic),
            b"initialexec" => Some(TlsModel::InitialExec),
            b"localexec" => Some(TlsModel::LocalExec),
            _ => None,
        });
        let model = model.ok_or_else(|| self.lexer.expected("a model of thread-local storage"))?;
        self.lexer.expect(b')').map(|()| model)
    }

    /// Takes a `section`, `comdat`, `align` or the like, if one comes next.
    fn placement(&mut self, name: &Name<'a>, properties: &mut Properties) -> Res<bool> {
        let (start, lexer) = (self.lexer.position, &mut self.lexer);
        let TopLevel { parsed, sections, comdats, .. } = &mut self.scope;
        if lexer.eat_word(b"align") {
            properties.align = Some(align_log2(lexer.unsigned()?)?);
        } else if lexer.eat_word(b"section") {
            let section = Some(lexer.string()?).filter(|section| !section.is_empty());
            let add = |section: &Cow<'a, [u8]>| parsed.sections.push(section.clone());
            properties.section = section.map(|section| intern(sections, section, add));
        } else if lexer.eat_word(b"comdat") {
            let mut name = name.clone();
            if lexer.eat(b'(') {
                name = lexer.name(b'$')?;
                lexer.expect(b')')?;
            }
            let new = |name: &Name| new_comdat(parsed, name);
            properties.comdat = Some(comdats.mention(name, lexer.since(start), new));
        } else if lexer.eat_word(b"partition") || lexer.eat_word(b"code_model") {
            lexer.string()?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn variable_or_alias(&mut self) -> Res<()> {
        let name = self.defined_name(b'@')?;
        let link = self.lexer.keyword(link);
        let mut properties = Properties { link: link.unwrap_or_default(), ..Properties::default() };
        self.qualifiers(&mut properties)?;
        let kind = self.lexer.peek_word();
        if !matches!(kind, b"global" | b"constant" | b"alias" | b"ifunc") {
            return Err(self.lexer.expected("`global`, `constant`, `alias` or `ifunc`"));
        }
        self.lexer.take(kind);
        let ty = self.ty()?;
        let contents = if let b"alias" | b"ifunc" = kind {
            self.lexer.expect(b',')?;
            let target = match self.lexer.peek_word() {
                b"getelementptr" | b"bitcast" | b"inttoptr" => self.constant(TypeId::PTR, 0)?,
                _ => self.typed_constant(0)?,
            };
            if kind == b"alias" { Contents::Alias(target) } else { Contents::Ifunc(target) }
        } else {
            let is_defined = !matches!(link, Some(Link::External | Link::ExternWeak));
            let initializer = is_defined.then(|| self.constant(ty, 0)).transpose()?;
            Contents::Variable { constant: kind == b"constant", initializer }
        };
        while self.lexer.eat(b',') {
            let word = self.lexer.peek_word();
            if self.lexer.peek() == b'!' {
                let index = self.scope.parsed.globals.len() as u32;
                self.scope
                    .attachments
                    .extend(self.lexer.debug_attachment()?.map(|node| (index, node)));
            } else if word.starts_with(b"no_sanitize_") || word.starts_with(b"sanitize_") {
                self.lexer.take(word);
            } else if !self.placement(&name.0, &mut properties)? {
                return Err(self.lexer.expected("a property of a global"));
            }
        }
        self.attributes()?;
        self.add_global(name, ty, contents, properties)
    }

    /// What follows `define` or `declare`.
    pub(super) fn function(&mut self, has_body: bool) -> Res<()> {
        while self.lexer.peek() == b'!' {
            self.lexer.skip_attachment()?;
        }
        let link = self.lexer.keyword(link).unwrap_or_default();
        let mut properties = Properties { link, ..Properties::default() };
        self.qualifiers(&mut properties)?;
        let mut header = FunctionHeader { convention: self.convention()?, ..Default::default() };
        let mut attributes = AttributeList::default();
        attributes.push(0, self.attributes()?);
        let (result, start) = (self.ty()?, self.lexer.position);
        let name = (self.lexer.name(b'@')?, self.lexer.since(start));

        let (parameters, mut params) = (self.lexer.position, Vec::new());
        let variadic = self.parameters(|parser| {
            params.push(parser.ty()?);
            attributes.push(params.len() as u32, parser.attributes()?);
            if parser.lexer.peek() == b'%' {
                parser.lexer.name(b'%')?;
            }
            Ok(())
        })?;
        let ty = self.scope.parsed.types.function(result, &params, variadic)?;

        self.qualifiers(&mut properties)?;
        self.scope.mentioned_groups.clear();
        attributes.function = self.attributes()?;
        properties.align = attributes.function.align;
        let TopLevel { parsed, mentioned_groups, pending_groups, .. } = &mut self.scope;
        header.attributes = parsed.attributes.len() as u32;
        pending_groups.extend(mentioned_groups.iter().map(|&id| (parsed.attributes.len(), id)));
        parsed.attributes.push(attributes);
        while self.placement(&name.0, &mut properties)? || self.function_extra(&mut header)? {}

        if has_body {
            while self.lexer.peek() == b'!' {
                header.subprogram = self.lexer.debug_attachment()?.or(header.subprogram);
            }
            let (start, bodies) = (self.lexer.position, &mut self.scope.text.bodies);
            self.lexer.skip_body()?;
            header.body = Some(bodies.len() as u32);
            bodies.push(BodyPlace {
                name: name.1.clone(),
                parameters,
                body: self.lexer.since(start),
            });
        }
        self.add_global(name, ty, Contents::Function(header), properties)
    }

    fn function_extra(&mut self, header: &mut FunctionHeader) -> Res<bool> {
        if self.lexer.eat_word(b"personality") {
            header.personality = Some(self.typed_constant(0)?);
        } else if self.lexer.eat_word(b"gc") {
            header.refused = self.lexer.string().map(|_| Some("`gc`"))?;
        } else if self.lexer.eat_word(b"prefix") {
            header.refused = self.typed_constant(0).map(|_| Some("`prefix` data"))?;
        } else if self.lexer.eat_word(b"prologue") {
            header.refused = self.typed_constant(0).map(|_| Some("`prologue` data"))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}
