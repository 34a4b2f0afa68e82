//! The syntax tree of a description, after `for` has been expanded.

use crate::diagnostic::Span;

/// A name, possibly with dots: `add.i32`.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub enum Declaration {
    Class {
        name: Name,
        holds: Vec<Name>,
        features: Vec<Name>,
        registers: Vec<Name>,
    },
    /// Further types that a class holds, given the features.
    Hold {
        types: Vec<Name>,
        class: Name,
        features: Vec<Name>,
    },
    /// Other names for the registers of a class.
    View {
        name: Name,
        class: Name,
        names: Vec<Name>,
    },
    Enum {
        name: Name,
        /// Each with its spelling, if that is not its name.
        members: Vec<(Name, Option<Name>)>,
    },
    Feature {
        name: Name,
        spelling: Option<String>,
        implies: Vec<Name>,
    },
    Cpu {
        names: Vec<String>,
        /// Another processor, whose features these have too.
        like: Option<Name>,
        features: Vec<Name>,
    },
    Fixup {
        name: Name,
        elf: i64,
        patch: Option<(Param, Expr)>,
    },
    Function(Function),
    Inst {
        name: Name,
        forms: Vec<Form>,
    },
    Legal {
        operations: Vec<Name>,
        features: Vec<Name>,
    },
    Widen {
        operations: Vec<Name>,
        to: Name,
    },
    Fragment {
        name: Name,
        input: Name,
        result: TypeName,
        shared: bool,
        rules: Vec<Rule>,
    },
    /// More rules for a fragment.
    Extend {
        name: Name,
        rules: Vec<Rule>,
    },
    /// Whom the rules that follow in this file are for.
    Tier(Tier),
    Pointer(Name),
    Rule(Rule),
    Native(Native),
    Core(Core),
    Timing(Timing),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tier {
    #[default]
    Both,
    Fast,
    Optimizing,
}

impl Tier {
    pub fn includes(self, tier: Tier) -> bool {
        self == tier || self == Tier::Both
    }
}

#[derive(Debug)]
pub struct Core {
    pub name: Name,
    /// LLVM's name for a processor that has it.
    pub model: String,
    pub issue_width: i64,
    pub load_latency: i64,
    pub is_in_order: bool,
    pub cpus: Vec<Name>,
}

#[derive(Debug)]
pub struct Timing {
    /// Each an instruction or the start of its name, perhaps with the kinds of one form's inputs.
    pub subjects: Vec<(Name, Option<Vec<Name>>)>,
    /// By core: the latency, and the cycles between two starts as a fraction.
    pub columns: Vec<(i64, [i64; 2])>,
}

#[derive(Debug)]
pub struct Native {
    pub name: Name,
    pub params: Vec<NativeParam>,
    pub results: Vec<Name>,
    pub features: Vec<Name>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct NativeParam {
    pub name: Option<Name>,
    pub ty: Name,
    /// For a `const` parameter, the values that it may have.
    pub range: Option<TypeName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// Computes a number.
    Pure,
    /// Writes the bytes of an instruction.
    Encoding,
    /// Emits instructions.
    Sequence,
}

#[derive(Debug)]
pub struct Function {
    pub kind: FunctionKind,
    pub name: Name,
    pub params: Vec<Param>,
    pub result: Option<TypeName>,
    /// `None` if it is `extern`: written in Rust.
    pub body: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum TypeName {
    Named(Name),
    Range(i64, i64, Span),
}

impl TypeName {
    pub fn span(&self) -> Span {
        match self {
            TypeName::Named(name) => name.span,
            TypeName::Range(.., span) => *span,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Name,
    /// `out`, `early` or `inout`, on a form's operand.
    pub role: Option<Name>,
    pub ty: TypeName,
    /// Code that runs before the instruction and gives the operand that it really takes.
    pub prepare: Option<Expr>,
}

#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub effects: u8,
    pub commutes: bool,
    pub tabled: bool,
    pub cost: Option<i64>,
    pub features: Vec<Name>,
    pub clobbers: Vec<Name>,
    pub condition: Option<Expr>,
}

#[derive(Debug)]
pub struct Form {
    pub span: Span,
    pub operands: Vec<Param>,
    pub attributes: Attributes,
    pub syntax: Name,
    /// A target that writes text, or has an encoder of its own, needs none.
    pub encoding: Option<Expr>,
}

#[derive(Debug)]
pub struct Rule {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Variable(Name, Option<TypeName>),
    Literal(i64, Span),
    Operation(Name, Vec<Pattern>, Span),
}

impl Pattern {
    pub fn span(&self) -> Span {
        match self {
            Pattern::Variable(name, ty) => {
                ty.as_ref().map_or(name.span, |ty| name.span.to(ty.span()))
            }
            Pattern::Literal(_, span) | Pattern::Operation(.., span) => *span,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(i64, Option<u32>),
    Name(String),
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    /// `value[high:low]`
    Slice(Box<Expr>, u32, u32),
    /// `value:width`, an argument of `bits`.
    Field(Box<Expr>, u32),
    Call(Name, Vec<Expr>),
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    Block(Vec<Statement>),
}

/// `let NAMES = value`, or just the value.
#[derive(Clone, Debug)]
pub struct Statement {
    pub names: Vec<Name>,
    pub value: Expr,
}

impl Expr {
    /// The most times that any one path through this reads the variable.
    pub fn uses(&self, variable: &str) -> usize {
        match &self.kind {
            ExprKind::Int(..) => 0,
            ExprKind::Name(name) => usize::from(name == variable),
            ExprKind::Unary(_, a) | ExprKind::Slice(a, ..) | ExprKind::Field(a, _) => {
                a.uses(variable)
            }
            ExprKind::Binary(_, a, b) => a.uses(variable) + b.uses(variable),
            ExprKind::Call(_, args) => args.iter().map(|arg| arg.uses(variable)).sum(),
            ExprKind::If(condition, then, otherwise) => {
                let otherwise = otherwise.as_ref().map_or(0, |otherwise| otherwise.uses(variable));
                condition.uses(variable) + then.uses(variable).max(otherwise)
            }
            ExprKind::Block(statements) => {
                statements.iter().map(|each| each.value.uses(variable)).sum()
            }
        }
    }
}
