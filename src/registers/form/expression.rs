//! Resolves expressions and binders, and checks their types.

use super::evaluate::truth;
use super::program::{Aggregate, Binder, Binders, Term, TermKind, Type};
use super::resolve::{Global, Resolver, all, suggest, type_of};
use crate::diagnostic::{Diagnostic, Span, closest};
use crate::model::{Arithmetic, Compare, Unary};
use crate::syntax::{self, Domain, DomainKind, Expr, ExprKind, Indexed, MAX_DEPTH, Name, Operator};

const FUNCTIONS: [(&str, usize); 5] = [("abs", 1), ("floor", 1), ("min", 2), ("max", 2), ("pow", 2)];
/// Each with the type of its body, and of its result.
const AGGREGATES: [(&str, Aggregate, Type, Type); 6] = [
    ("forall", Aggregate::Forall, Type::Boolean, Type::Boolean),
    ("exists", Aggregate::Exists, Type::Boolean, Type::Boolean),
    ("count", Aggregate::Fold(Arithmetic::Add), Type::Boolean, Type::Number),
    ("sum", Aggregate::Fold(Arithmetic::Add), Type::Number, Type::Number),
    ("min", Aggregate::Fold(Arithmetic::Min), Type::Number, Type::Number),
    ("max", Aggregate::Fold(Arithmetic::Max), Type::Number, Type::Number),
];

fn boolean(value: bool, span: Span) -> Term {
    Term { kind: TermKind::Constant(truth(value)), ty: Type::Boolean, span }
}

fn unavailable(what: &str, span: Span) -> Diagnostic {
    Diagnostic::error("E0716", format!("an automaton has no {what}")).at(span, "")
}

impl<'a> Resolver<'a> {
    /// Forgets the binders that `inside` adds.
    pub fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (locals, depth) = (self.locals.len(), self.depth);
        let result = inside(self);
        self.locals.truncate(locals);
        self.depth = depth;
        result
    }

    fn descend(&mut self, span: Span) -> Option<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { self.fail(syntax::too_deep(span)) } else { Some(()) }
    }

    pub fn bind(&mut self, name: Option<&'a Name>, domain: &'a Domain) -> Option<Binder> {
        self.descend(domain.span)?;
        let bounds = match &domain.kind {
            DomainKind::Bool => Some([false, true].map(|value| boolean(value, domain.span))),
            DomainKind::Range(low, high) => self.pair(low, high, Type::Number).map(|bounds| *bounds),
            _ => self.fail(
                Diagnostic::error("E0716", "this is not a range")
                    .at(domain.span, "expected `LOW..HIGH` or `bool`")
                    .help("a range includes both ends, as in `1..N`"),
            ),
        };
        let is_new = name.map_or(Some(()), |name| self.check_is_new(name));
        self.locals.push((name, type_of(&domain.kind)));
        is_new.and(bounds).map(|bounds| Binder { name: name.map(|name| name.text.clone()), bounds })
    }

    pub fn binders(&mut self, binders: &'a syntax::Binders) -> Option<Binders> {
        let bound = all(binders.binders.iter().map(|binder| self.bind(Some(&binder.name), &binder.domain)));
        let filter = self.optional(binders.filter.as_deref(), Type::Boolean);
        Some(Binders { binders: bound?, filter: filter? })
    }

    pub fn optional(&mut self, expression: Option<&'a Expr>, ty: Type) -> Option<Option<Term>> {
        expression.map_or(Some(None), |expression| self.typed(expression, ty).map(Some))
    }

    pub fn typed(&mut self, expression: &'a Expr, ty: Type) -> Option<Term> {
        let term = self.term(expression)?;
        if term.ty == ty {
            return Some(term);
        }
        let help = match ty {
            Type::Number => "turn it into a number with `if ... { 1 } else { 0 }`",
            Type::Boolean => "compare it with something, as in `n != 0`",
        };
        let error = Diagnostic::error("E0301", format!("expected {}, found {}", ty.described(), term.ty.described()));
        self.fail(error.at(term.span, format!("this is {}", term.ty.described())).help(help))
    }

    fn pair(&mut self, left: &'a Expr, right: &'a Expr, ty: Type) -> Option<Box<[Term; 2]>> {
        let (left, right) = (self.typed(left, ty), self.typed(right, ty));
        Some(Box::new([left?, right?]))
    }

    /// Two terms of one type, whichever it is.
    fn alike(&mut self, left: &'a Expr, right: &'a Expr) -> Option<[Term; 2]> {
        let Some(left) = self.term(left) else { return self.term(right).and(None) };
        self.typed(right, left.ty).map(|right| [left, right])
    }

    pub fn term(&mut self, expression: &'a Expr) -> Option<Term> {
        let span = expression.span;
        let (kind, ty) = self.scoped(|this| this.descend(span).and_then(|()| this.kind(&expression.kind, span)))?;
        Some(Term { kind, ty, span })
    }

    fn kind(&mut self, expression: &'a ExprKind, span: Span) -> Option<(TermKind, Type)> {
        Some(match expression {
            ExprKind::Number(digits) => {
                (TermKind::Constant(digits.parse().expect("the lexer read a number")), Type::Number)
            }
            ExprKind::Bool(value) => (TermKind::Constant(truth(*value)), Type::Boolean),
            ExprKind::Parenthesized(inner) => self.term(inner).map(|inner| (inner.kind, inner.ty))?,
            ExprKind::Read(name) => self.read(name)?,
            ExprKind::Call(name, arguments) => (self.call(name, arguments, span)?, Type::Number),
            ExprKind::Aggregate(name, binders, body) => self.aggregate(name, binders, body.as_deref(), span)?,
            ExprKind::If(condition, then, otherwise) => {
                let (condition, [then, otherwise]) =
                    self.typed(condition, Type::Boolean).zip(self.alike(then, otherwise))?;
                let ty = then.ty;
                (TermKind::If(Box::new([condition, then, otherwise])), ty)
            }
            ExprKind::Not(inner) => (self.unary(Unary::Not, inner, Type::Boolean)?, Type::Boolean),
            ExprKind::Negate(inner) => (self.unary(Unary::Negate, inner, Type::Number)?, Type::Number),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right, span)?,
            ExprKind::None | ExprKind::Member(..) | ExprKind::Missing => self.fail(unavailable("processes", span))?,
            ExprKind::List(_)
            | ExprKind::Comprehension(..)
            | ExprKind::Record(..)
            | ExprKind::Type(_)
            | ExprKind::Lets(..) => self.fail(unavailable("lists, records or types", span))?,
        })
    }

    fn unary(&mut self, operator: Unary, inner: &'a Expr, ty: Type) -> Option<TermKind> {
        Some(TermKind::Unary(operator, Box::new(self.typed(inner, ty)?)))
    }

    fn compare(&mut self, operator: Compare, left: &'a Expr, right: &'a Expr) -> Option<(TermKind, Type)> {
        let operands = match matches!(operator, Compare::Equal | Compare::NotEqual) {
            true => Box::new(self.alike(left, right)?),
            false => self.pair(left, right, Type::Number)?,
        };
        Some((TermKind::Compare(operator, operands), Type::Boolean))
    }

    fn binary(&mut self, operator: Operator, left: &'a Expr, right: &'a Expr, span: Span) -> Option<(TermKind, Type)> {
        let arithmetic = match operator {
            Operator::Add => Arithmetic::Add,
            Operator::Subtract => Arithmetic::Subtract,
            Operator::Multiply => Arithmetic::Multiply,
            Operator::Divide => Arithmetic::Divide,
            Operator::Remainder => Arithmetic::Remainder,
            Operator::Equal => return self.compare(Compare::Equal, left, right),
            Operator::NotEqual => return self.compare(Compare::NotEqual, left, right),
            Operator::Less => return self.compare(Compare::Less, left, right),
            Operator::AtMost => return self.compare(Compare::AtMost, left, right),
            Operator::Greater => return self.compare(Compare::Greater, left, right),
            Operator::AtLeast => return self.compare(Compare::AtLeast, left, right),
            Operator::Implies | Operator::Or | Operator::And => {
                let [left, right] = *self.pair(left, right, Type::Boolean)?;
                let parts = match operator {
                    Operator::Or => [left, boolean(true, span), right],
                    _ => [left, right, boolean(operator == Operator::Implies, span)],
                };
                return Some((TermKind::If(Box::new(parts)), Type::Boolean));
            }
        };
        Some((TermKind::Arithmetic(arithmetic, self.pair(left, right, Type::Number)?), Type::Number))
    }

    fn read(&mut self, Indexed { name, indices, span }: &'a Indexed) -> Option<(TermKind, Type)> {
        let local = self.locals.iter().rposition(|(local, _)| local.is_some_and(|local| local.text == name.text));
        let value = match (local, self.globals.get(name.text.as_str())) {
            (Some(index), _) => (TermKind::Local(index), self.locals[index].1),
            (_, Some((Global::Constant(_), _))) => {
                self.constant(name).map(|(value, ty)| (TermKind::Constant(value), ty))?
            }
            (_, Some(&(Global::Family(..), declared))) => {
                let error = Diagnostic::error("E0301", format!("`{}` is a state, not a value", name.text));
                return self
                    .fail(error.at(*span, "a number or a Boolean is needed here").also(declared, "declared here"));
            }
            (None, None) => return self.unknown(name),
        };
        if !indices.is_empty() {
            let error = Diagnostic::error("E0303", format!("`{}` takes no index", name.text));
            return self.fail(error.at(*span, format!("it is {}", value.1.described())));
        }
        Some(value)
    }

    fn unknown<T>(&mut self, name: &Name) -> Option<T> {
        if self.is_swamped() {
            return None;
        }
        let locals = self.locals.iter().filter_map(|&(local, _)| Some(local?.text.as_str()));
        let constants = self.globals.iter().filter(|(_, (global, _))| matches!(global, Global::Constant(_)));
        let error = Diagnostic::error("E0201", format!("unknown name `{}`", name.text))
            .at(name.span, "not a constant, an axis or a loop variable")
            .help(format!(
                "declare it with `const {0} = ...;`, or put this inside `for {0} in LOW..HIGH {{ ... }}`",
                name.text
            ));
        self.fail(suggest(error, name, closest(&name.text, locals.chain(constants.map(|(&name, _)| name)))))
    }

    fn call(&mut self, name: &Name, arguments: &'a [Expr], span: Span) -> Option<TermKind> {
        let Some(&(function, arity)) = FUNCTIONS.iter().find(|(function, _)| *function == name.text) else {
            return self.no_such("function", name, &FUNCTIONS.map(|(function, _)| function));
        };
        Some(match (function, arguments) {
            ("abs", [inner]) => self.unary(Unary::Abs, inner, Type::Number)?,
            ("floor", [inner]) => self.unary(Unary::Floor, inner, Type::Number)?,
            ("min", [a, b]) => TermKind::Arithmetic(Arithmetic::Min, self.pair(a, b, Type::Number)?),
            ("max", [a, b]) => TermKind::Arithmetic(Arithmetic::Max, self.pair(a, b, Type::Number)?),
            ("pow", [a, b]) => TermKind::Arithmetic(Arithmetic::Power, self.pair(a, b, Type::Number)?),
            _ => {
                let wanted = if arity == 1 { "one argument" } else { "two arguments" };
                let error = Diagnostic::error("E0303", format!("`{function}` takes {wanted}"));
                self.fail(error.at(span, format!("this has {}", arguments.len())))?
            }
        })
    }

    fn aggregate(
        &mut self,
        name: &Name,
        binders: &'a syntax::Binders,
        body: Option<&'a Expr>,
        span: Span,
    ) -> Option<(TermKind, Type)> {
        let Some(&(word, aggregate, inner, result)) = AGGREGATES.iter().find(|(word, ..)| *word == name.text) else {
            return self.no_such("aggregate", name, &AGGREGATES.map(|(word, ..)| word));
        };
        let Some(body) = body else {
            let error = Diagnostic::error("E0303", format!("`{word}` needs a body")).at(span, "");
            return self.fail(error.help(format!("write `{word}(i in LOW..HIGH: ...)`")));
        };
        let parts = self.binders(binders).zip(self.typed(body, inner))?;
        Some((TermKind::Aggregate(aggregate, Box::new(parts)), result))
    }

    fn no_such<T>(&mut self, kind: &str, name: &Name, known: &[&str]) -> Option<T> {
        let error = unavailable(&format!("{kind} `{}`", name.text), name.span)
            .note(format!("its {kind}s are {}", known.join(", ")));
        self.fail(suggest(error, name, closest(&name.text, known.iter().copied())))
    }
}
