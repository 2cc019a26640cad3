//! The syntax tree of a model or an automaton: what was written, with spans, and nothing resolved.
//!
//! Only the tree of a text with syntax errors holds an [`ExprKind::Missing`] or an empty [`Name`].

use crate::diagnostic::Span;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Model,
    Automaton,
}

#[derive(Clone, Debug, Default)]
pub struct File {
    pub form: Form,
    /// It begins with `library`, and is otherwise read as a model is.
    pub is_library: bool,
    /// Without syntax errors, the first is the only [`ItemKind::Header`].
    pub items: Vec<Item>,
    /// The names in text that error recovery skipped, which may have declared them.
    pub skipped_names: Vec<Span>,
    /// Where error recovery guessed what was meant, so that the tree may be wrong.
    pub guessed: Vec<Span>,
    /// The parser gave up before the end, so the items say little about the text.
    pub abandoned: bool,
}

impl File {
    /// The name after `model`, `library` or `automaton`.
    pub fn name(&self) -> Option<&Name> {
        self.items.iter().find_map(|item| if let ItemKind::Header(name) = &item.kind { Some(name) } else { None })
    }
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ItemKind {
    // In both forms.
    Header(Name),
    Const(Name, Expr),

    // In a model. A process or a component holds constants, `Var`s, `Init`s, `Def`s and `Rule`s, and a rule stands
    // nowhere else.
    Import {
        name: Name,
        is_file: bool,
    },
    /// A constant with axes.
    Table(Array, Expr),
    Type(Name, Domain),
    Record(Name, Vec<Binder>),
    Component {
        name: Name,
        parameters: Vec<Parameter>,
        body: Vec<Item>,
    },
    /// `process name = component(arguments);`
    Instance {
        name: Name,
        own: Option<Own>,
        component: Name,
        arguments: Vec<Expr>,
    },
    Processes(Expr),
    Schedule(Schedule),
    Sort(Name, Expr),
    Enum(Name, Vec<Name>),
    Inputs(Vec<Signal>),
    Outputs(Vec<Signal>),
    Assume(Expr),
    Process {
        name: Name,
        own: Option<Own>,
        body: Vec<Item>,
    },
    Property {
        name: Name,
        binders: Option<Binders>,
        claim: Claim,
    },
    Load(Load),
    Measure(Box<Measure>),
    Var(Array, Domain, Expr),
    Init(Array, Expr),
    Def {
        name: Name,
        parameters: Vec<Parameter>,
        body: Expr,
    },
    Rule(Rule),

    // In an automaton.
    State {
        array: Array,
        holds: Vec<Registers>,
    },
    Start(Indexed),
    /// An `On`, or a `For` or an `If` around more of them.
    Transitions(Statement),
}

/// Who moves in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// Every instance, by its first rule whose guard holds.
    Synchronous,
    /// One instance, likewise.
    Interleaved,
    /// One instance, by any one rule and binding whose guard holds.
    Any,
}

/// `i` or `o in Out`, after the name of a replicated process.
#[derive(Clone, Debug)]
pub struct Own {
    pub name: Name,
    pub sort: Option<Domain>,
}

#[derive(Clone, Debug)]
pub struct Signal {
    pub array: Array,
    pub domain: Option<Domain>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub array: Array,
    /// `None` for `const`. The words `sort` and `type` are read as names.
    pub domain: Option<Domain>,
}

/// `fair` or `strong fair`.
#[derive(Clone, Copy, Debug)]
pub struct Fair {
    pub span: Span,
    pub is_strong: bool,
}

#[derive(Clone, Debug)]
pub struct Load {
    pub name: Name,
    pub drives: Vec<Name>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Measure {
    pub name: Name,
    pub binders: Option<Binders>,
    pub load: Option<Name>,
    pub quantity: Quantity,
    pub bounds: Vec<Bound>,
}

#[derive(Clone, Debug)]
pub enum Quantity {
    Chance { goal: Expr, within: Option<Expr> },
    ChanceBefore { goal: Expr, rival: Expr },
    Total { amount: Expr, until: Expr },
    Average(Expr),
    Ratio { amount: Expr, per: Expr },
    Delay { quantile: Option<Expr>, from: Expr, until: Expr },
}

/// `at least` or `at most`.
#[derive(Clone, Debug)]
pub struct Bound {
    pub is_least: bool,
    pub value: Expr,
}

/// A declared name with its axes, if it has any.
#[derive(Clone, Debug)]
pub struct Array {
    pub name: Name,
    pub axes: Vec<Axis>,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub name: Option<Name>,
    pub domain: Domain,
}

#[derive(Clone, Debug)]
pub struct Domain {
    pub kind: DomainKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum DomainKind {
    Proc,
    MaybeProc,
    Maybe(Name),
    Bool,
    MaybeBool,
    /// Right only as `queue(n) of element`.
    Of(Expr, Box<Domain>),
    /// Right only if it is the name of a type.
    Named(Expr),
    Range(Expr, Expr),
}

#[derive(Clone, Debug)]
pub struct Binder {
    pub name: Name,
    pub domain: Domain,
}

#[derive(Clone, Debug)]
pub struct Binders {
    pub binders: Vec<Binder>,
    pub filter: Option<Box<Expr>>,
}

#[derive(Clone, Debug)]
pub enum Claim {
    Always(Expr),
    Reachable(Expr),
    Leadsto { premise: Expr, goal: Expr, within: Option<Expr> },
    Before { premise: Expr, goal: Expr, rival: Expr },
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// From its start to the end of the guard.
    pub head: Span,
    pub fair: Option<Fair>,
    pub name: Option<Name>,
    pub binders: Option<Binders>,
    pub guard: Option<Expr>,
    pub branches: Vec<Branch>,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub probability: Option<Expr>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub span: Span,
    pub(super) height: usize,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Assign(Indexed, Expr),
    Emit(Indexed, Option<Expr>),
    Let(Array, Expr),
    /// The `if` and each `else if`, then the `else`.
    If(Vec<(Expr, Block)>, Option<Block>),
    For(Binders, Block),
    /// Only in the outermost block of a load.
    Var(Box<(Array, Domain, Expr)>),
    /// Only in an automaton, which has no `Assign`, `Emit` or `Let`.
    On(Box<Transition>),
}

/// `on tag(mode register): from -> to;`
#[derive(Clone, Debug)]
pub struct Transition {
    pub tag: Indexed,
    pub mode: Name,
    pub register: Expr,
    pub from: Indexed,
    pub to: Indexed,
}

/// One register after `holds`, or the range `first..last`.
#[derive(Clone, Debug)]
pub struct Registers {
    pub first: Expr,
    pub last: Option<Expr>,
}

/// `name` or `name[indices]`.
#[derive(Clone, Debug)]
pub struct Indexed {
    pub name: Name,
    pub indices: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    pub(super) height: usize,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// The digits, such as `12` or `0.25`: at most [`super::MAX_WORD_BYTES`] of them.
    Number(String),
    Bool(bool),
    None,
    Parenthesized(Box<Expr>),
    Read(Indexed),
    /// `process[instance].member[indices]`, or a field of a record.
    Member(Box<Expr>, Box<Indexed>),
    List(Vec<Expr>),
    /// `[binders: element]`
    Comprehension(Binders, Box<Expr>),
    /// `name(field: value, ...)`
    Record(Name, Vec<(Name, Expr)>),
    /// An argument that can only be a type.
    Type(Box<Domain>),
    /// `{ let ...; result }`, the whole body of a `def`.
    Lets(Vec<(Array, Expr)>, Box<Expr>),
    /// Also `proc(n)`.
    Call(Name, Vec<Expr>),
    /// `name(binders)` or `name(binders: body)`
    Aggregate(Name, Binders, Option<Box<Expr>>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Implies,
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Domain {
    pub fn exprs(&self) -> Vec<&Expr> {
        match &self.kind {
            DomainKind::Proc
            | DomainKind::MaybeProc
            | DomainKind::Maybe(_)
            | DomainKind::Bool
            | DomainKind::MaybeBool => Vec::new(),
            DomainKind::Of(queue, element) => [vec![queue], element.exprs()].concat(),
            DomainKind::Named(name) => vec![name],
            DomainKind::Range(low, high) => vec![low, high],
        }
    }
}

impl Binders {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.binders.iter().flat_map(|binder| binder.domain.exprs()).chain(self.filter.as_deref())
    }
}

impl ExprKind {
    /// The direct subexpressions, in text order.
    pub fn children(&self) -> Vec<&Expr> {
        match self {
            ExprKind::Number(_) | ExprKind::Bool(_) | ExprKind::None | ExprKind::Missing => Vec::new(),
            ExprKind::Parenthesized(inner) | ExprKind::Not(inner) | ExprKind::Negate(inner) => vec![inner],
            ExprKind::Read(Indexed { indices: parts, .. }) | ExprKind::Call(_, parts) | ExprKind::List(parts) => {
                parts.iter().collect()
            }
            ExprKind::Member(whole, member) => [&**whole].into_iter().chain(&member.indices).collect(),
            ExprKind::Comprehension(binders, element) => binders.exprs().chain([&**element]).collect(),
            ExprKind::Record(_, fields) => fields.iter().map(|(_, value)| value).collect(),
            ExprKind::Type(domain) => domain.exprs(),
            ExprKind::Lets(lets, result) => {
                let parts = lets
                    .iter()
                    .flat_map(|(array, value)| array.axes.iter().flat_map(|axis| axis.domain.exprs()).chain([value]));
                parts.chain([&**result]).collect()
            }
            ExprKind::Aggregate(_, binders, body) => binders.exprs().chain(body.as_deref()).collect(),
            ExprKind::If(condition, then, otherwise) => vec![condition, then, otherwise],
            ExprKind::Binary(_, left, right) => vec![left, right],
        }
    }
}
