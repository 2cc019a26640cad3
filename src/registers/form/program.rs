//! An automaton's text with its names resolved, its types checked and its constants replaced by their values.

use crate::diagnostic::Span;
use crate::model::{Arithmetic, Compare, Unary};
use crate::number::Rational;
use crate::registers::Mode;

/// A Boolean is held as 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Number,
    Boolean,
}

impl Type {
    pub fn described(self) -> &'static str {
        if self == Type::Number { "a number" } else { "a Boolean" }
    }

    pub fn show(self, value: i64) -> String {
        if self == Type::Number { value.to_string() } else { (value != 0).to_string() }
    }
}

pub struct Term {
    pub kind: TermKind,
    pub ty: Type,
    pub span: Span,
}

pub enum TermKind {
    Constant(Rational),
    /// The binder with this many binders around it.
    Local(usize),
    Unary(Unary, Box<Term>),
    Arithmetic(Arithmetic, Box<[Term; 2]>),
    Compare(Compare, Box<[Term; 2]>),
    /// The connectives too, since they stop early.
    If(Box<[Term; 3]>),
    Aggregate(Aggregate, Box<(Binders, Term)>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aggregate {
    Forall,
    Exists,
    Fold(Arithmetic),
}

pub struct Binder {
    pub name: Option<String>,
    /// Both have the binder's type.
    pub bounds: [Term; 2],
}

pub struct Binders {
    pub binders: Vec<Binder>,
    pub filter: Option<Term>,
}

/// One `state` declaration.
pub struct Family {
    pub name: String,
    pub span: Span,
    pub axes: Binders,
    /// Each is a register, or the first and the last of a range.
    pub holds: Vec<(Term, Option<Term>)>,
}

pub struct StateTerm {
    pub family: usize,
    pub indices: Vec<Term>,
    pub span: Span,
}

pub struct TransitionTerm {
    pub tag: String,
    pub tag_indices: Vec<Term>,
    pub mode: Mode,
    pub register: Term,
    pub from: StateTerm,
    pub to: StateTerm,
    pub span: Span,
}

pub enum Statement {
    On(TransitionTerm),
    For(Binders, Vec<Statement>),
    If(Vec<(Term, Vec<Statement>)>, Vec<Statement>),
}

pub struct Program {
    pub constants: Vec<String>,
    pub families: Vec<Family>,
    pub start: StateTerm,
    pub statements: Vec<Statement>,
}
