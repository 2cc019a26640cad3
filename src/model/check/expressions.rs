//! Literals and operators.

use super::Checker;
use super::types::{adopt_sort, join};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::{Arithmetic, Compare, Expr, ExprKind, Logic, NONE, PROC, Type, Unary};
use crate::number::Rational;
use crate::syntax::{self, Operator};

/// An expression that still lacks its span.
pub type Typed = Option<(ExprKind, Type)>;

impl<'a> Checker<'a> {
    pub(super) fn expr(&mut self, expr: &'a syntax::Expr) -> Option<Expr> {
        let (kind, ty) = self.nested(1, expr.span, |checker| checker.typed(expr))?;
        Some(Expr { kind, ty, span: expr.span })
    }

    fn typed(&mut self, expr: &'a syntax::Expr) -> Typed {
        use syntax::ExprKind as Written;
        match &expr.kind {
            Written::Missing => None,
            Written::Number(digits) => self.number(digits, expr.span),
            Written::Bool(value) => Some((ExprKind::Bool(*value), Type::Bool)),
            Written::None => Some((ExprKind::Value(NONE), Type::MaybeProc(PROC))),
            Written::Parenthesized(inner) => self.expr(inner).map(|inner| (inner.kind, inner.ty)),
            Written::Read(read) => self.read(read),
            Written::Member(process, member) => self.member(process, member, expr.span),
            Written::Call(name, arguments) => self.call(name, arguments, expr.span),
            Written::Aggregate(name, binders, body) => self.aggregate(name, binders, body.as_deref(), expr.span),
            Written::If(condition, then, otherwise) => self.choice(condition, then, otherwise),
            Written::Not(operand) => self.unary(Unary::Not, operand, Type::Bool),
            Written::Negate(operand) => self.unary(Unary::Negate, operand, Type::Number),
            Written::Binary(operator, left, right) => {
                let (left, right) = (self.expr(left), self.expr(right));
                self.binary(*operator, left?, right?)
            }
        }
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

    fn choice(&mut self, condition: &'a syntax::Expr, then: &'a syntax::Expr, otherwise: &'a syntax::Expr) -> Typed {
        let (condition, then, otherwise) = (self.expect(condition, Type::Bool), self.expr(then), self.expr(otherwise));
        let (mut then, mut otherwise) = (then?, otherwise?);
        let ty = self.common_type(&mut then, &mut otherwise)?;
        Some((ExprKind::If(Box::new(condition?), Box::new(then), Box::new(otherwise)), ty))
    }

    fn common_type(&mut self, first: &mut Expr, second: &mut Expr) -> Option<Type> {
        adopt_sort(first, second.ty);
        adopt_sort(second, first.ty);
        join(first.ty, second.ty).or_else(|| {
            self.fail(self.mismatch(second, first.ty).also(first.span, format!("this is {}", self.describe(first.ty))))
        })
    }

    fn binary(&mut self, operator: Operator, mut left: Expr, mut right: Expr) -> Typed {
        let logic = |operator, a, b| (ExprKind::Logic(operator, a, b), Type::Bool);
        let compare = |operator, a, b| (ExprKind::Compare(operator, a, b), Type::Bool);
        let arithmetic = |operator, a, b| (ExprKind::Arithmetic(operator, a, b), Type::Number);
        let operands = match operator {
            Operator::Implies | Operator::Or | Operator::And => Type::Bool,
            Operator::Equal | Operator::NotEqual => self.common_type(&mut left, &mut right)?,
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
            Operator::Equal => compare(Compare::Equal, a, b),
            Operator::NotEqual => compare(Compare::NotEqual, a, b),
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
