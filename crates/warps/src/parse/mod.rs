//! Reads a module in one pass. Anything that is not understood is an error, with its line.

mod declaration;
mod function;
mod lexer;
mod operand;
mod scope;

pub use declaration::alignment;
pub use operand::{Literal, Operand};
pub use scope::{Builder, CARRY, Meaning, SINK};

use crate::Result;
use crate::program::{Function, Module, Preset, Space, Symbol};
use crate::run::BUILT_IN;
use declaration::Declaration;
use lexer::Tokens;
use rustc_hash::{FxHashMap, FxHashSet};

/// The module's names so far.
pub type Symbols<'a> = FxHashMap<&'a str, (Symbol, Space)>;

struct Parser<'a> {
    tokens: Tokens<'a>,
    module: Module,
    symbols: Symbols<'a>,
    undefined: FxHashSet<Symbol>,
}

impl Module {
    pub fn parse(text: &str) -> Result<Module> {
        let mut parser = Parser {
            tokens: Tokens::new(text)?,
            module: Module { text: text.into(), ..Module::default() },
            symbols: Symbols::default(),
            undefined: FxHashSet::default(),
        };
        if let Err(error) = parser.module() {
            return Err(format!("{}: {error}", parser.module.quote(parser.tokens.line)));
        }
        parser.check_definitions()?;
        Ok(parser.module)
    }

    /// Names a line for a report.
    pub(crate) fn quote(&self, line: u32) -> String {
        let text = self.text.lines().nth(line as usize - 1).unwrap_or("");
        let words: Vec<_> = text.split_whitespace().take(24).collect();
        format!("line {line}, `{}`", words.join(" "))
    }

    /// What the symbol's code or initial value names.
    pub(crate) fn references(&self, symbol: Symbol) -> Vec<Symbol> {
        match symbol {
            Symbol::Variable(index) => {
                self.variables[index].pointers.iter().map(|pointer| pointer.symbol).collect()
            }
            Symbol::Function(index) => (self.functions[index].presets.iter())
                .filter_map(|&(_, preset)| match preset {
                    Preset::Address(symbol) => Some(symbol),
                    _ => None,
                })
                .collect(),
        }
    }
}

impl Parser<'_> {
    fn module(&mut self) -> Result<()> {
        self.header()?;
        while !self.tokens.peek().is_empty() {
            let is_extern = self.tokens.eat(".extern");
            match self.tokens.take()? {
                ".visible" | ".weak" | ".common" => {}
                ".entry" => self.function(true)?,
                ".func" => self.function(false)?,
                ".global" => self.variable(Space::Global, is_extern)?,
                ".const" => self.variable(Space::Constant, is_extern)?,
                ".shared" => self.variable(Space::Shared, is_extern)?,
                // Debugging information and hints change no result.
                ".file" => self.tokens.skip_line(),
                ".section" => self.tokens.skip_past("}")?,
                ".pragma" => self.tokens.skip_past(";")?,
                other => return Err(format!("`{other}` is not supported outside a function")),
            }
        }
        Ok(())
    }

    fn header(&mut self) -> Result<()> {
        let tokens = &mut self.tokens;
        tokens.expect(".version")?;
        tokens.take()?;
        tokens.expect(".target")?;
        let target = tokens.name()?;
        let number = target.strip_prefix("sm_").and_then(|n| n.trim_end_matches('a').parse().ok());
        self.module.capability = number.ok_or_else(|| format!("`{target}` is not a target"))?;
        if tokens.eat(",") {
            tokens.expect("debug")?;
        }
        tokens.expect(".address_size")?;
        tokens.expect("64")
    }

    fn variable(&mut self, space: Space, is_extern: bool) -> Result<()> {
        let declaration = Declaration::parse(&mut self.tokens)?;
        let (name, count) = (declaration.name, self.module.variables.len());
        let (symbol, _) = *self.symbols.entry(name).or_insert((Symbol::Variable(count), space));
        let variable = declaration.variable(&mut self.tokens, space, is_extern, &self.symbols)?;
        let is_defined = !is_extern || space == Space::Shared;
        match symbol {
            Symbol::Variable(index) if index == count => self.module.variables.push(variable),
            Symbol::Variable(index) if self.undefined.remove(&symbol) => {
                self.module.variables[index] = variable;
            }
            _ => return Err(format!("`{name}` is defined twice")),
        }
        if !is_defined {
            self.undefined.insert(symbol);
        }
        Ok(())
    }

    fn function(&mut self, is_entry: bool) -> Result<()> {
        let name = self.tokens.function_name();
        let fresh = Symbol::Function(self.module.functions.len());
        let (symbol, _) = *self.symbols.entry(name).or_insert((fresh, Space::Generic));
        if symbol == fresh {
            self.module.functions.push(Function { name: name.into(), ..Function::default() });
            self.undefined.insert(symbol);
        }
        let Symbol::Function(index) = symbol else {
            return Err(format!("`{name}` is defined twice"));
        };
        let tokens = &mut self.tokens;
        let mut out = Builder::new(&self.symbols, is_entry);
        out.function.results = function::parameters(tokens, &mut out)?;
        out.function.name = tokens.name()?.into();
        out.function.parameters = function::parameters(tokens, &mut out)?;
        function::directives(tokens, &mut out.function)?;
        if tokens.eat(";") {
            return Ok(());
        }
        if !self.undefined.remove(&symbol) {
            return Err(format!("`{name}` is defined twice"));
        }
        function::body(tokens, &mut out, &mut self.module.variables)?;
        self.module.functions[index] = out.function;
        Ok(())
    }

    /// Nothing is linked, so what is used has to be here.
    fn check_definitions(&self) -> Result<()> {
        let module = &self.module;
        let functions = (0..module.functions.len()).map(Symbol::Function);
        let users = functions.chain((0..module.variables.len()).map(Symbol::Variable));
        for used in users.flat_map(|user| module.references(user)) {
            let name = match used {
                Symbol::Function(index) if BUILT_IN.contains(&&*module.functions[index].name) => {
                    continue;
                }
                Symbol::Function(index) => &module.functions[index].name,
                Symbol::Variable(index) => &module.variables[index].name,
            };
            if self.undefined.contains(&used) {
                return Err(format!("`{name}` is used, but the module does not define it"));
            }
        }
        Ok(())
    }
}
