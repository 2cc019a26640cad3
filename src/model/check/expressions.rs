//! Literals and operators.

use super::Checker;
use super::conversions::none;
use super::types::{adopt_sort, join};
use super::values::{Form, Value};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::{Arithmetic, Compare, Expr, ExprKind, Logic, Type, Unary};
use crate::number::Rational;
use crate::syntax::{self, Operator};

/// An expression that still lacks its span.
pub type Typed = Option<(ExprKind, Type)>;

impl<'a> Checker<'a> {
    /// Of any scalar type.
    pub(super) fn expr(&mut self, expr: &'a syntax::Expr) -> Option<Expr> {
        let value = self.value(expr)?;
        self.scalar(value, "a single value")
    }

    /// A scalar comes with no check beside it.
    pub(super) fn value(&mut self, expr: &'a syntax::Expr) -> Option<Value> {
        let span = if let syntax::ExprKind::Lets(_, result) = &expr.kind { result.span } else { expr.span };
        let value = Value { span, ..self.nested(1, expr.span, |checker| checker.any_value_of(expr))? };
        if matches!(value.form, Form::Scalar(_)) { self.scalar(value, "").map(Value::from) } else { Some(value) }
    }

    fn any_value_of(&mut self, expr: &'a syntax::Expr) -> Option<Value> {
        use syntax::ExprKind as Written;
        let span = expr.span;
        let (kind, ty) = match &expr.kind {
            Written::Missing => None,
            Written::Number(digits) => self.number(digits, span),
            Written::Bool(value) => Some((ExprKind::Bool(*value), Type::Bool)),
            Written::Aggregate(name, binders, body) => self.aggregate(name, binders, body.as_deref(), span),
            Written::Not(operand) => self.unary(Unary::Not, operand, Type::Bool),
            Written::Negate(operand) => self.unary(Unary::Negate, operand, Type::Number),
            Written::Binary(operator, left, right) => self.operation(*operator, left, right),
            Written::None => return Some(none(span).into()),
            Written::Parenthesized(inner) => return self.value(inner),
            Written::Read(read) => return self.read(read),
            Written::Member(whole, member) => return self.member(whole, member, span),
            Written::Call(name, arguments) => return self.call(name, arguments, span),
            Written::If(condition, then, otherwise) => return self.choice(condition, then, otherwise),
            Written::List(entries) => return self.list(entries, span),
            Written::Comprehension(binders, element) => return self.comprehension(binders, element, span),
            Written::Record(name, fields) => return self.record_value(name, fields, span),
            Written::Lets(lets, result) => return self.lets(lets, result, span),
            Written::Type(_) => {
                let error =
                    Diagnostic::error("E0204", "this is a type, not a value").at(span, "a value is needed here");
                self.fail(error.help(format!("go through it with a binder, as in `x in {}`", self.quote(span))))
            }
        }?;
        Some(Expr { kind, ty, span }.into())
    }

    fn operation(&mut self, operator: Operator, left: &'a syntax::Expr, right: &'a syntax::Expr) -> Typed {
        if let Operator::Equal | Operator::NotEqual = operator {
            let (left, right) = (self.value(left), self.value(right));
            let operator = if operator == Operator::Equal { Compare::Equal } else { Compare::NotEqual };
            return self.equality(operator, left?, right?).map(|result| (result.kind, Type::Bool));
        }
        if !matches!(operator, Operator::And | Operator::Or | Operator::Implies) {
            let [left, right] =
                [left, right].map(|side| self.value(side).and_then(|side| self.scalar(side, "a number")));
            return self.binary(operator, left?, right?);
        }
        let (left, (drawn, right)) = (self.value(left), self.hoisting(|checker| checker.value(right)));
        let [left, right] = [left?, right?].map(|side| self.scalar_of(side, Type::Bool));
        let left =
            self.draw_by(left?, if operator == Operator::Or { [Vec::new(), drawn] } else { [drawn, Vec::new()] });
        self.binary(operator, left, right?)
    }

    fn number(&mut self, digits: &str, span: Span) -> Typed {
        let value = match digits.parse::<i64>() {
            Ok(small) => small.into(),
            Err(_) if self.budget.spend(digits.len() as u64 * (digits.len() as u64 / 20)).is_err() => {
                return self.too_much_work(span);
            }
            Err(_) => digits.parse::<Rational>().expect("the lexer admits only decimals"),
        };
        Some((ExprKind::Number(value), Type::Number))
    }

    pub(super) fn unary(&mut self, operator: Unary, operand: &'a syntax::Expr, ty: Type) -> Typed {
        Some((ExprKind::Unary(operator, Box::new(self.expect(operand, ty)?)), ty))
    }

    fn choice(
        &mut self,
        condition: &'a syntax::Expr,
        then: &'a syntax::Expr,
        otherwise: &'a syntax::Expr,
    ) -> Option<Value> {
        let condition = self.expect(condition, Type::Bool);
        let [(first, then), (second, otherwise)] =
            [then, otherwise].map(|side| self.hoisting(|checker| checker.value(side)));
        let is_known = condition.is_some();
        let condition = self.draw_by(condition.unwrap_or(super::values::truth(true, Span::default())), [first, second]);
        self.merge(condition, then?, otherwise?).filter(|_| is_known)
    }

    pub(super) fn common_type(&mut self, first: &mut Expr, second: &mut Expr) -> Option<Type> {
        adopt_sort(first, second.ty);
        adopt_sort(second, first.ty);
        join(first.ty, second.ty).or_else(|| {
            self.fail(self.mismatch(second, first.ty).also(first.span, format!("this is {}", self.describe(first.ty))))
        })
    }

    fn binary(&mut self, operator: Operator, left: Expr, right: Expr) -> Typed {
        let logic = |operator, a, b| (ExprKind::Logic(operator, a, b), Type::Bool);
        let compare = |operator, a, b| (ExprKind::Compare(operator, a, b), Type::Bool);
        let arithmetic = |operator, a, b| (ExprKind::Arithmetic(operator, a, b), Type::Number);
        let operands = match operator {
            Operator::Implies | Operator::Or | Operator::And => Type::Bool,
            _ if left.ty.sort().or(right.ty.sort()).is_some() => {
                return self.fail(self.process_as_number(operator, &left, &right));
            }
            _ => Type::Number,
        };
        let (a, b) = (self.fit(left, operands), self.fit(right, operands));
        let (a, b) = (Box::new(a?), Box::new(b?));
        Some(match operator {
            Operator::Implies => logic(Logic::Implies, a, b),
            Operator::Or => logic(Logic::Or, a, b),
            Operator::And => logic(Logic::And, a, b),
            Operator::Equal | Operator::NotEqual => unreachable!("these take values with structure"),
            Operator::Less => compare(Compare::Less, a, b),
            Operator::AtMost => compare(Compare::AtMost, a, b),
            Operator::Greater => compare(Compare::Greater, a, b),
            Operator::AtLeast => compare(Compare::AtLeast, a, b),
            Operator::Add => arithmetic(Arithmetic::Add, a, b),
            Operator::Subtract => arithmetic(Arithmetic::Subtract, a, b),
            Operator::Multiply => arithmetic(Arithmetic::Multiply, a, b),
            Operator::Divide => arithmetic(Arithmetic::Divide, a, b),
            Operator::Remainder => arithmetic(Arithmetic::Remainder, a, b),
        })
    }

    fn process_as_number(&self, operator: Operator, left: &Expr, right: &Expr) -> Diagnostic {
        let (process, other) = if left.ty.sort().is_some() { (left, right) } else { (right, left) };
        let what = self.describe(process.ty);
        let (name, other_name) = (self.quote(process.span), self.quote(other.span));
        let error =
            Diagnostic::error("E0302", format!("{what} is not a number")).at(process.span, format!("this is {what}"));
        let (help, replacement) = match operator {
            Operator::Add if other_name == "1" => ("the next one in the ring is", format!("next({name})")),
            Operator::Subtract if self.quote(right.span) == "1" => {
                ("the one before it in the ring is", format!("prev({name})"))
            }
            Operator::Subtract if other.ty.sort().is_some() => {
                ("the number of steps round the ring is", format!("dist({other_name}, {name})"))
            }
            _ => return error.help(format!("its number is `id({name})`, but using that usually breaks the symmetry")),
        };
        let error = error.help(format!("{help} `{replacement}`"));
        if replacement.contains("...") { error } else { error.fix(left.span.to(right.span), replacement) }
    }
}
