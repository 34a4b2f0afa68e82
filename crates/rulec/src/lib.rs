//! The compiler for target descriptions; `docs/description-language.md` defines the language.
//!
//! ```text
//! lex → expand `for` → parse → declare, in order: check each body and translate it to Rust
//!                              → order the rules by cost, check coverage → selector and tables
//! ```
//!
//! Everything is declared before it is used, so one pass over the declarations suffices. The
//! output is one Rust module, which a target's build script writes and its crate includes.

mod ast;
mod body;
mod catalogue;
mod choices;
mod declare;
mod diagnostic;
mod expand;
mod forms;
mod legality;
mod lex;
mod model;
mod natives;
mod parse;
mod pattern;
mod rules;
mod rust;
mod selector;
mod tabled;
mod tables;
mod timing;
mod types;

use std::path::Path;
use std::{env, fs, process};

/// One file of a description.
pub struct Source {
    pub name: String,
    pub text: String,
}

/// Translates the files, in order, to Rust. An error comes rendered, with its source lines.
pub fn compile(sources: &[Source]) -> Result<String, String> {
    let mut expander = expand::Expander::default();
    translate(sources, &mut expander).map_err(|error| error.render(sources, expander.contexts()))
}

fn translate(sources: &[Source], expander: &mut expand::Expander) -> diagnostic::Result<String> {
    let mut model = model::Model::default();
    for (file, source) in sources.iter().enumerate() {
        let tokens = expander.expand(&lex::lex(file, &source.text)?)?;
        model.tier = ast::Tier::Both;
        for declaration in parse::parse(&tokens)? {
            model.declare(declaration)?;
        }
    }
    rules::order(&mut model)?;
    legality::check(&model)?;
    model.natives.sort_by(|a, b| a.name.cmp(&b.name));
    let place = |span: diagnostic::Span| span.place(sources, expander.contexts());
    let sections = [
        tables::generate(&model),
        selector::generate(&model),
        choices::generate(&model, &place)?,
        catalogue::generate(&model, &place),
    ];
    Ok(rust::indent(sections.iter().flatten().chain(&model.functions)))
}

/// A target's whole build script: compiles these files of its `description` folder into
/// `$OUT_DIR/description.rs`, or prints the error and fails the build.
pub fn build(files: &[&str]) {
    let read = |file: &&str| {
        let name = format!("description/{file}");
        println!("cargo::rerun-if-changed={name}");
        let text = fs::read_to_string(&name).map_err(|error| format!("error: {name}: {error}"))?;
        Ok(Source { name, text })
    };
    let write = |rust: String| {
        let folder = env::var_os("OUT_DIR").ok_or("error: OUT_DIR is not set")?;
        fs::write(Path::new(&folder).join("description.rs"), rust)
            .map_err(|error| format!("error: {error}"))
    };
    let sources: Result<Vec<Source>, String> = files.iter().map(read).collect();
    if let Err(message) = sources.and_then(|sources| compile(&sources)).and_then(write) {
        eprintln!("{message}");
        process::exit(1);
    }
}
