//! The layout of expressions, domains and binders.

use super::writer::{CONTINUATION, Writer};
use crate::syntax::{Array, Binder, Binders, Domain, DomainKind, Expr, ExprKind, Indexed, Operator};

/// Operators of one level make one chain.
fn level(operator: Operator) -> Operator {
    match operator {
        Operator::Subtract => Operator::Add,
        Operator::Divide | Operator::Remainder => Operator::Multiply,
        Operator::NotEqual | Operator::Less | Operator::AtMost | Operator::Greater | Operator::AtLeast => {
            Operator::Equal
        }
        other => other,
    }
}

fn is_number(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Negate(operand) => matches!(operand.kind, ExprKind::Number(_)),
        kind => matches!(kind, ExprKind::Number(_)),
    }
}

impl Writer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Number(_) | ExprKind::Bool(_) | ExprKind::None | ExprKind::Missing => self.token(),
            ExprKind::Parenthesized(inner) => {
                self.token();
                self.expr(inner);
                self.token();
            }
            ExprKind::Not(operand) | ExprKind::Negate(operand) => {
                self.token();
                self.expr(operand);
            }
            ExprKind::Read(read) => self.indexed(read),
            ExprKind::Member(whole, member) => {
                self.expr(whole);
                self.token();
                self.indexed(member);
            }
            ExprKind::List(entries) => self.entries(entries),
            ExprKind::Comprehension(binders, element) => self.aggregate(binders, Some(element)),
            ExprKind::Record(_, fields) => {
                self.token();
                self.stacked(false, fields, |writer, (_, value)| {
                    writer.token();
                    writer.keyword();
                    writer.expr(value);
                });
            }
            ExprKind::Type(domain) => self.domain(domain),
            ExprKind::Lets(lets, result) => self.group(|writer| writer.lets(lets, result)),
            ExprKind::Call(_, arguments) => {
                self.token();
                self.operands(arguments, Self::expr);
            }
            ExprKind::Aggregate(_, binders, body) => {
                self.token();
                self.aggregate(binders, body.as_deref());
            }
            ExprKind::If(..) => self.group(|writer| writer.choice(expr)),
            ExprKind::Binary(Operator::Divide, top, bottom) if is_number(top) && is_number(bottom) => {
                self.expr(top);
                self.token();
                self.expr(bottom);
            }
            ExprKind::Binary(operator, ..) => self.group(|writer| writer.chain(level(*operator), expr)),
        }
    }

    /// A broken chain has each operator at the start of a line. A comparison is not broken.
    fn chain(&mut self, chained: Operator, expr: &Expr) {
        match &expr.kind {
            ExprKind::Binary(operator, left, right) if level(*operator) == chained => {
                self.chain(chained, left);
                if chained == Operator::Equal {
                    self.infix();
                    return self.expr(right);
                }
                self.indented(CONTINUATION, |writer| {
                    writer.gap();
                    writer.keyword();
                    if chained != Operator::Implies {
                        writer.expr(right);
                    }
                });
                if chained == Operator::Implies {
                    self.chain(chained, right);
                }
            }
            _ => self.expr(expr),
        }
    }

    fn choice(&mut self, expr: &Expr) {
        let ExprKind::If(condition, then, otherwise) = &expr.kind else { return };
        self.keyword();
        self.expr(condition);
        self.space();
        self.bracketed(true, |writer| writer.expr(then));
        self.infix();
        if self.peek() == "if" { self.choice(otherwise) } else { self.bracketed(true, |writer| writer.expr(otherwise)) }
    }

    /// Rows get a line each. Of other entries a line takes as many as fit, since a table can be long.
    fn entries(&mut self, entries: &[Expr]) {
        if entries.iter().all(|entry| matches!(entry.kind, ExprKind::List(_) | ExprKind::Record(..))) {
            return self.stacked(false, entries, Self::expr);
        }
        let fill = |writer: &mut Self| {
            for (index, entry) in entries.iter().enumerate() {
                if index > 0 {
                    writer.token();
                }
                writer.group(|writer| {
                    if index > 0 {
                        writer.gap();
                    }
                    writer.leading_comments();
                    writer.expr(entry);
                });
            }
            writer.list(&[], Self::expr);
        };
        self.group(|writer| writer.bracketed(false, fill));
    }

    /// A list in brackets: on one line, or else with a line for each entry.
    pub(super) fn stacked<T>(&mut self, space: bool, entries: &[T], mut write: impl FnMut(&mut Self, &T)) {
        if entries.is_empty() {
            return self.operands(entries, write);
        }
        // A comment above an entry is no reason to break the entry itself.
        let entry = |writer: &mut Self, entry: &T| {
            writer.leading_comments();
            write(writer, entry);
        };
        self.group(|writer| writer.bracketed(space, |writer| writer.list(entries, entry)));
    }

    fn lets(&mut self, lets: &[(Array, Expr)], result: &Expr) {
        if !lets.is_empty() {
            self.break_group();
        }
        self.bracketed(true, |writer| {
            for (array, value) in lets {
                writer.leading_comments();
                writer.keep_blank_line();
                writer.keyword();
                writer.array(array);
                writer.infix();
                writer.expr(value);
                writer.token();
                writer.gap();
            }
            writer.leading_comments();
            writer.keep_blank_line();
            writer.expr(result);
        });
    }

    /// From its opening bracket on.
    fn aggregate(&mut self, binders: &Binders, body: Option<&Expr>) {
        self.token();
        self.group(|writer| {
            writer.binders(binders);
            if let Some(body) = body {
                writer.token();
                writer.indented(CONTINUATION, |writer| {
                    writer.gap();
                    writer.expr(body);
                });
            }
        });
        self.token();
    }

    /// A list in round or square brackets. Its commas are the places to break it.
    pub(super) fn operands<T>(&mut self, operands: &[T], write: impl FnMut(&mut Self, &T)) {
        self.token();
        match operands {
            [] | [_] => self.list(operands, write),
            _ => self.group(|writer| writer.indented(CONTINUATION, |writer| writer.list(operands, write))),
        }
        self.token();
    }

    pub(super) fn indexed(&mut self, indexed: &Indexed) {
        self.token();
        if !indexed.indices.is_empty() {
            self.operands(&indexed.indices, Self::expr);
        }
    }

    pub(super) fn array(&mut self, array: &Array) {
        self.token();
        if !array.axes.is_empty() {
            self.operands(&array.axes, |writer, axis| {
                if axis.name.is_some() {
                    writer.token();
                    writer.infix();
                }
                writer.domain(&axis.domain);
            });
        }
    }

    pub(super) fn domain(&mut self, domain: &Domain) {
        match &domain.kind {
            DomainKind::Proc | DomainKind::Bool => self.token(),
            DomainKind::MaybeProc | DomainKind::MaybeBool | DomainKind::Maybe(_) => (0..2).for_each(|_| self.token()),
            DomainKind::Of(queue, element) => {
                self.expr(queue);
                self.infix();
                self.domain(element);
            }
            DomainKind::Named(name) => self.expr(name),
            DomainKind::Range(low, high) => self.range(low, Some(high)),
        }
    }

    pub(super) fn range(&mut self, low: &Expr, high: Option<&Expr>) {
        self.expr(low);
        if let Some(high) = high {
            self.token();
            self.expr(high);
        }
    }

    /// `name in domain` or `name: domain`.
    pub(super) fn binder(&mut self, binder: &Binder) {
        self.token();
        if self.peek() == "in" {
            self.infix()
        } else {
            self.keyword()
        }
        self.domain(&binder.domain);
    }

    pub(super) fn binders(&mut self, binders: &Binders) {
        self.group(|writer| {
            writer.indented(CONTINUATION, |writer| {
                writer.group(|writer| writer.list(&binders.binders, Self::binder));
                if let Some(filter) = &binders.filter {
                    writer.gap();
                    writer.keyword();
                    writer.expr(filter);
                }
            });
        });
    }
}
