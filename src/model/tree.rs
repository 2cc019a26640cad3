//! The typed tree that the evaluator and the analyses read.
//!
//! Members of a replicated process are flattened: a variable or `init` gains a leading `proc` axis, and a `def` a
//! leading `proc` parameter. Nothing recurses, so every local has one id in the whole model.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Expansions, Part, Table};
use crate::diagnostic::{Sources, Span};
pub use crate::group::{PROC, SortId, Sorts};
use crate::number::Rational;
pub use crate::syntax::Schedule;

/// Positions in the [`Model`]'s tables of the same name.
pub type EnumId = usize;
pub type SignalId = usize;
pub type VariableId = usize;
pub type LocalId = usize;
pub type DefId = usize;
pub type ProcessId = usize;
pub type LoadId = usize;

/// Every value of a [`Domain`] is an `i64`: false and true are 0 and 1, enum members and the elements of each sort count from 0,
/// and this is `none`.
pub const NONE: i64 = -1;

#[derive(Clone, Debug)]
pub struct Model {
    pub sources: Sources,
    pub name: String,
    pub name_span: Span,
    /// K, the size of the sort `proc`.
    pub process_count: usize,
    pub sorts: Sorts,
    pub schedule: Schedule,
    /// Top-level constants with their values, `-D` applied. Expressions hold the values, not the names.
    pub constants: Vec<Constant>,
    pub enums: Vec<Enum>,
    pub inputs: Vec<Signal>,
    pub outputs: Vec<Signal>,
    pub variables: Vec<Variable>,
    pub locals: Table<Local>,
    pub defs: Table<Def>,
    /// The `init`s and the initial values of all variables, in text order.
    pub setup: Vec<Setup>,
    pub assumes: Vec<Expr>,
    pub processes: Vec<Process>,
    /// Runs at the end of every step in which the `assume`s hold. Alone among statements, these may read the
    /// step's outputs. The text cannot write one: they record `past` values and observe claims.
    pub epilogue: Vec<Statement>,
    pub score: Option<super::Score>,
    pub properties: Vec<Property>,
    pub loads: Table<Load>,
    pub measures: Vec<Measure>,
    /// The `def` that the text's `deadlocked()` calls, if it has any.
    pub deadlock: Option<DefId>,
    /// What the checker has expanded, as far as messages and the proof from the text need to know.
    pub expansions: Arc<Expansions>,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    /// A [`ExprKind::Bool`] or [`ExprKind::Number`].
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: String,
    pub members: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Number,
    Enum(EnumId),
    /// `proc`, or another sort.
    Proc(SortId),
    /// `proc?`. It may stand wherever a `proc` is needed, with no node to mark it: the user of the value checks.
    MaybeProc(SortId),
}

/// A finite set of values: an axis, or the type of a variable or a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    Bool,
    Enum(EnumId),
    Proc(SortId),
    /// Never an axis.
    MaybeProc(SortId),
    /// Both ends included, not empty, and within ±2^60.
    Range(i64, i64),
}

#[derive(Clone, Debug)]
pub struct Signal {
    pub name: String,
    pub span: Span,
    /// A signal with a value has one more axis, the last, on which the value is the index that is true.
    pub axes: Vec<Domain>,
    pub carries: Carries,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carries {
    Truth,
    Value,
    OptionalValue,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub span: Span,
    pub owner: Option<ProcessId>,
    pub axes: Vec<Domain>,
    pub domain: Domain,
    pub origin: Origin,
    /// Set if the text declares a record, a queue or an optional value, of which this holds one part.
    pub part: Option<Part>,
}

/// Why a variable exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Declared,
    /// It records a `past`, whose text is its name.
    Past,
    /// A pass that derives one model from another has added it.
    Derived,
    /// It is named after a signal, and assigned whether that is given a value or `none`, so that both together are a
    /// conflict. Nothing reads it, and it is false again after the step.
    Transient,
}

/// A binder, a named axis, a parameter, an instance's own `proc`, a `let` or an `init`.
#[derive(Clone, Debug)]
pub struct Local {
    pub name: String,
    pub span: Span,
    pub ty: Type,
    /// Empty except for a `let` or `init` array.
    pub axes: Vec<Domain>,
}

#[derive(Clone, Debug)]
pub struct Def {
    /// An argument outside its domain is a run-time error.
    pub parameters: Vec<(LocalId, Domain)>,
    /// Reads no local but the parameters and its own binders.
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub enum Setup {
    Variable(VariableId, Fill),
    Init(LocalId, Fill),
}

/// What gives every element of a variable or a local its value.
#[derive(Clone, Debug)]
pub enum Fill {
    /// Evaluated once for each element. `names` has one entry an axis: the local that holds the index, if any.
    Each { names: Vec<Option<LocalId>>, value: Expr },
    /// One independent `shuffle()` along the last axis for each index of the others.
    Shuffle(Span),
}

#[derive(Clone, Debug)]
pub struct Process {
    pub name: String,
    /// The instance's own `proc`, if there is one instance for each element of a sort.
    pub own: Option<LocalId>,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// From its start to the end of the guard.
    pub span: Span,
    /// As written, or else `rule3` for a process's third.
    pub name: String,
    pub is_named: bool,
    pub fair: bool,
    /// Whether it is `strong fair`. Then it is also `fair`.
    pub is_strong: bool,
    /// Empty except under `schedule any`, where each binding is a move of its own.
    pub binders: Vec<(LocalId, Domain)>,
    /// With the binders' `where`. For `otherwise` it is `true`; under `schedule any`, that no other guard holds.
    pub guard: Expr,
    /// A lone block is one branch of probability 1.
    pub branches: Vec<Branch>,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub probability: Expr,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Assign {
        span: Span,
        variable: VariableId,
        indices: Vec<Expr>,
        value: Expr,
    },
    Emit {
        signal: SignalId,
        indices: Vec<Expr>,
    },
    /// In scope for the rest of its block.
    Let(LocalId, Fill),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(Binders, Vec<Statement>),
}

#[derive(Clone, Debug)]
pub struct Binders {
    /// The bounds of a later binder may read an earlier one.
    pub binders: Vec<Binder>,
    pub filter: Option<Box<Expr>>,
}

#[derive(Clone, Debug)]
pub struct Binder {
    pub local: LocalId,
    pub over: Over,
}

#[derive(Clone, Debug)]
pub enum Over {
    Domain(Domain),
    /// A range whose bounds are not constant, or that is empty.
    Between(Box<Expr>, Box<Expr>),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Bool(bool),
    Number(Rational),
    /// An enum member or a `proc?` as its `i64`. The text writes no process this way, only `none`.
    Value(i64),
    Local(LocalId, Vec<Expr>),
    Variable(VariableId, Vec<Expr>),
    Input(SignalId, Vec<Expr>),
    Output(SignalId, Vec<Expr>),
    /// `moves(a)` or `moves(c[p])`; always true in a synchronous model.
    Moves(ProcessId, Option<Box<Expr>>),
    Call(DefId, Vec<Expr>),
    Unary(Unary, Box<Expr>),
    Logic(Logic, Box<Expr>, Box<Expr>),
    Compare(Compare, Box<Expr>, Box<Expr>),
    Arithmetic(Arithmetic, Box<Expr>, Box<Expr>),
    /// A function that tells the elements of a sort apart. Folding keeps it, even with constant arguments, unless it is dead.
    Identity(Identity, Vec<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Aggregate(Aggregate, Binders, Box<Expr>),
    Flip(Box<Expr>),
    /// `weighted(B: W)`, or `uniform(B)` if there is no weight.
    Draw(Binders, Option<Box<Expr>>),
    /// `past(E)`. It is replaced by a hidden variable before anything evaluates it.
    Past(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Not,
    Negate,
    Abs,
    Floor,
    /// A Boolean as 0 or 1, or 2 if evaluating it raises an error. The text cannot write it: it records `past`.
    Attempt,
    /// The Boolean that an [`Unary::Attempt`] gave, and an error for 2.
    Recall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Logic {
    And,
    Or,
    Implies,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    Id,
    Proc,
    Next,
    Prev,
    Dist,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aggregate {
    Forall,
    Exists,
    Count,
    Sum,
    Min,
    Max,
    Argmin,
    Argmax,
}

#[derive(Clone, Debug)]
pub struct Property {
    pub name: String,
    pub span: Span,
    /// Empty if there is no `for`.
    pub binders: Binders,
    pub claim: Claim,
}

#[derive(Clone, Debug)]
pub enum Claim {
    Always(Expr),
    Reachable(Expr),
    Leadsto {
        premise: Expr,
        goal: Expr,
        within: Option<u64>,
    },
    /// `premise leadsto goal before rival`.
    Before {
        premise: Expr,
        goal: Expr,
        rival: Expr,
    },
}

#[derive(Clone, Debug)]
pub struct Load {
    pub name: String,
    pub span: Span,
    /// Inputs. Outside `past`, the body reads none of them.
    pub drives: Vec<SignalId>,
    /// They are not among the model's until [`Model::adopt`] makes them so.
    pub variables: Vec<LoadVariable>,
    /// It assigns only its own variables, and the signal of each [`Statement::Emit`] is an input that it drives.
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct LoadVariable {
    /// What stands for it within its load, where no variable of the model has this id.
    pub id: VariableId,
    pub variable: Variable,
    pub initial: Fill,
}

#[derive(Clone, Debug)]
pub struct Measure {
    pub name: String,
    pub span: Span,
    /// Empty if there is no `for`.
    pub binders: Binders,
    pub load: Option<LoadId>,
    pub quantity: Quantity,
    pub bounds: Vec<Bound>,
}

/// Each amount is a number: a Boolean has been made 0 or 1. `within` and `quantile` are like a [`Bound`]'s value.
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
    /// A number that reads no state and no signal, but may read the measure's binders.
    pub value: Expr,
}

impl Type {
    /// The sort of a `proc` or a `proc?`.
    pub fn sort(self) -> Option<SortId> {
        match self {
            Type::Proc(sort) | Type::MaybeProc(sort) => Some(sort),
            Type::Bool | Type::Number | Type::Enum(_) => None,
        }
    }
}

impl Domain {
    /// Every integer that a bound or a binder may take.
    pub const WIDEST: Domain = Domain::Range(-super::check::MAX_BOUND, super::check::MAX_BOUND);

    pub fn ty(self) -> Type {
        match self {
            Domain::Bool => Type::Bool,
            Domain::Enum(id) => Type::Enum(id),
            Domain::Proc(sort) => Type::Proc(sort),
            Domain::MaybeProc(sort) => Type::MaybeProc(sort),
            Domain::Range(..) => Type::Number,
        }
    }
}

impl Identity {
    /// The sort that a call with these arguments and this result is about.
    pub fn sort(arguments: &[Expr], result: Type) -> SortId {
        result.sort().or(arguments[0].ty.sort()).expect("it takes or gives an element of a sort")
    }
}

impl Compare {
    #[inline]
    pub fn accepts(self, order: Ordering) -> bool {
        match self {
            Compare::Equal => order.is_eq(),
            Compare::NotEqual => order.is_ne(),
            Compare::Less => order.is_lt(),
            Compare::AtMost => order.is_le(),
            Compare::Greater => order.is_gt(),
            Compare::AtLeast => order.is_ge(),
        }
    }
}

impl Model {
    /// The least and greatest value of a domain.
    pub fn bounds(&self, domain: Domain) -> (i64, i64) {
        match domain {
            Domain::Bool => (0, 1),
            Domain::Enum(id) => (0, self.enums[id].members.len() as i64 - 1),
            Domain::Proc(sort) => (0, self.sorts.size(sort) as i64 - 1),
            Domain::MaybeProc(sort) => (NONE, self.sorts.size(sort) as i64 - 1),
            Domain::Range(low, high) => (low, high),
        }
    }

    /// How many elements an array over these axes has.
    pub fn elements(&self, axes: &[Domain]) -> usize {
        axes.iter().map(|&axis| self.bounds(axis)).map(|(low, high)| (high - low + 1) as usize).product()
    }

    /// A value as the user reads it: processes count from 1.
    pub fn show(&self, ty: Type, value: i64) -> String {
        match ty {
            Type::Bool => (value != 0).to_string(),
            Type::Number => value.to_string(),
            Type::Enum(id) => self.enums[id].members[value as usize].clone(),
            Type::MaybeProc(_) | Type::Proc(_) if value == NONE => "none".to_owned(),
            Type::MaybeProc(_) | Type::Proc(_) => (value + 1).to_string(),
        }
    }
}
