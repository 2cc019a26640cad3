//! Types as the text writes them.

use std::sync::Arc;

use super::items::brief;
use super::names::{Meaning, State};
use super::{Checker, MAX_BOUND, MAX_PARTS, MAX_QUEUE, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{Declaration, DeclarationId, Role};
use crate::model::{Domain, Expr, PROC, Record, RecordField, Shape, SortId};
use crate::syntax::{self, DomainKind, ExprKind, Name, Operator};

pub fn is_type(role: Role) -> bool {
    matches!(role, Role::Sort | Role::Enum | Role::Type | Role::Record)
}

/// The name that an expression is, if it is no more.
pub fn plain_name(expr: &syntax::Expr) -> Option<&Name> {
    if let ExprKind::Read(read) = &expr.kind { read.indices.is_empty().then_some(&read.name) } else { None }
}

impl<'a> Checker<'a> {
    pub(super) fn shape(&mut self, domain: &'a syntax::Domain) -> Option<Shape> {
        let scalar = |domain| Shape::Scalar(domain, None);
        let shape = match &domain.kind {
            DomainKind::Bool => scalar(Domain::Bool),
            DomainKind::MaybeBool => scalar(Domain::Bool).optional(),
            DomainKind::Proc => self.needs_size(PROC, domain.span).map(|()| scalar(Domain::Proc(PROC)))?,
            DomainKind::MaybeProc => self.needs_size(PROC, domain.span).map(|()| scalar(Domain::MaybeProc(PROC)))?,
            DomainKind::Maybe(name) => {
                let id = self.lookup(name)?;
                let role = self.declaration(id).role;
                if !is_type(role) {
                    let error = Diagnostic::error("E0307", "only a type can take a `?`");
                    return self.fail(error.at(domain.span, format!("`{}` is {}", name.text, role.noun())));
                }
                self.declared_shape(id, domain.span)?.optional()
            }
            DomainKind::Named(name) => self.named_shape(name)?,
            DomainKind::Of(queue, element) => {
                let (size, element) =
                    (self.queue_size(queue), self.nested(1, domain.span, |checker| checker.shape(element)));
                Shape::Queue(size?, Box::new(element?))
            }
            DomainKind::Range(low, high) => {
                let (low, high) = (self.bound(low), self.bound(high));
                let ((low, first), (high, last)) = (low?, high?);
                if low > high {
                    let error = Diagnostic::error("E0309", format!("the range {low}..{high} is empty"));
                    let help = "a type or an axis needs a value; a range runs upwards and includes both ends";
                    return self.fail(error.at(domain.span, "no value lies in it").help(help));
                }
                let varies = self.varies(&first) || self.varies(&last);
                Shape::Scalar(Domain::Range(low, high), varies.then(|| Arc::new([first, last])))
            }
        };
        self.limit_parts(shape, domain.span)
    }

    fn limit_parts(&mut self, shape: Shape, span: Span) -> Option<Shape> {
        if shape.parts() <= MAX_PARTS {
            return Some(shape);
        }
        let error = Diagnostic::error("E0314", format!("this type has more than {MAX_PARTS} parts"));
        self.fail(error.at(span, "each field, queue and `?` within it is one"))
    }

    /// With its formula.
    fn bound(&mut self, bound: &'a syntax::Expr) -> Option<(i64, Expr)> {
        let (value, formula) = self.constant_formula(bound)?;
        let end = value.to_i64().filter(|value| (-MAX_BOUND..=MAX_BOUND).contains(value));
        end.map(|end| (end, formula)).or_else(|| {
            let error = Diagnostic::error("E0309", format!("a range cannot end at {}", brief(&value)));
            self.fail(match value.is_integer() {
                true => error.at(bound.span, "a bound lies between -2^60 and 2^60"),
                false => {
                    error.at(bound.span, "this is not an integer").help("`/` is exact; round down with `floor(...)`")
                }
            })
        })
    }

    fn queue_size(&mut self, queue: &'a syntax::Expr) -> Option<i64> {
        let size = match &queue.kind {
            ExprKind::Missing => return None,
            ExprKind::Call(name, arguments) if name.text == "queue" && arguments.len() == 1 => &arguments[0],
            _ => {
                let error = Diagnostic::error("E0307", "`of` follows `queue(n)`").at(queue.span, "expected `queue(n)`");
                return self.fail(error.help("write `queue(4) of proc`; an array is `var name[axis]: type`"));
            }
        };
        let (value, formula) = self.constant_formula(size)?;
        if self.varies(&formula) {
            self.note_varying_size(queue.span, "a queue whose size varies");
        }
        value.to_i64().filter(|size| (1..=MAX_QUEUE).contains(size)).or_else(|| {
            let error = Diagnostic::error("E0312", format!("the size of this queue is {}", brief(&value)));
            self.fail(error.at(size.span, format!("it must be an integer from 1 to {MAX_QUEUE}")))
        })
    }

    /// Of a declaration that is a type.
    fn declared_shape(&mut self, id: DeclarationId, span: Span) -> Option<Shape> {
        self.symbols[id].read = true;
        match self.nested(1, span, |checker| checker.resolve(id, span))? {
            Meaning::Sort(sort) => self.needs_size(sort, span).map(|()| Shape::Scalar(Domain::Proc(sort), None)),
            Meaning::Enum(id) => Some(Shape::Scalar(Domain::Enum(id), None)),
            Meaning::Type(shape) => Some(shape),
            _ => unreachable!("its role is that of a type"),
        }
    }

    /// The sort that a declaration is, if it is one.
    pub(super) fn as_sort(&mut self, id: DeclarationId, span: Span) -> Option<SortId> {
        match matches!(self.declaration(id).role, Role::Sort | Role::Type).then(|| self.declared_shape(id, span))?? {
            Shape::Scalar(Domain::Proc(sort), _) => Some(sort),
            _ => None,
        }
    }

    /// A type that was read as an expression, as a name and an argument are.
    pub(super) fn named_shape(&mut self, written: &'a syntax::Expr) -> Option<Shape> {
        let (size, help) = (self.quote(written.span), "write `queue(4) of proc`, with the type of its elements");
        let range = format!("write `proc` for the processes, or a range with both ends, such as `1..{size}`");
        let help = match &written.kind {
            ExprKind::Missing => return None,
            ExprKind::Type(domain) => return self.shape(domain),
            ExprKind::Call(name, _) if name.text == "queue" => help.to_owned(),
            ExprKind::Read(read) if read.name.text == "queue" && self.find("queue").is_none() => help.to_owned(),
            ExprKind::Binary(Operator::Or, ..) => "named values are an enum: `enum Phase { idle, busy }`".to_owned(),
            ExprKind::Read(read) => {
                let id = self.lookup(&read.name)?;
                let Declaration { role, detail, .. } = self.declaration(id);
                match (is_type(*role), read.indices.is_empty()) {
                    (true, true) => return self.declared_shape(id, written.span),
                    (true, false) => "an array's axes follow its name, as in `busy[proc]: bool`".to_owned(),
                    (false, true) if detail.starts_with('[') => "go through an array by its axis".to_owned(),
                    _ if detail.contains(": queue(") => format!("a queue has the positions `0..len({size}) - 1`"),
                    _ => range,
                }
            }
            _ => range,
        };
        let error = Diagnostic::error("E0307", "expected `proc`, `bool`, a range or the name of a type");
        self.fail(error.at(written.span, "this is none of them").help(help))
    }

    /// What follows `in` in the head of a process.
    pub(super) fn named_sort(&mut self, domain: &'a syntax::Domain) -> Option<SortId> {
        let errors = self.errors.len();
        match &domain.kind {
            DomainKind::Proc => return Some(PROC),
            DomainKind::Named(written) if let Some(name) = plain_name(written) => {
                let id = self.lookup(name)?;
                let sort = self.as_sort(id, name.span);
                if sort.is_some() || self.errors.len() > errors || matches!(self.symbols[id].state, State::Failed) {
                    return sort;
                }
            }
            _ => {}
        }
        let error = Diagnostic::error("E0307", "a process has one instance for each element of a sort");
        self.fail(error.at(domain.span, "this is not a sort").help("declare one, as in `sort Out = 4;`"))
    }

    /// A type that is gone through element by element, with the ends of its range if they vary.
    pub(super) fn elements_of(&mut self, axis: &'a syntax::Domain) -> Option<(Domain, Option<Arc<[Expr; 2]>>)> {
        let name = self.quote(axis.span);
        let (domain, ends) = match self.shape(axis)? {
            Shape::Scalar(Domain::MaybeProc(_), _) | Shape::Optional(_) => {
                let error =
                    Diagnostic::error("E0307", format!("`{name}` is only the type of a variable or a parameter"));
                let error = error.at(axis.span, "");
                return self.fail(match name.strip_suffix('?').map(str::trim_end) {
                    Some(plain) => error.help(format!("write `{plain}`")).fix(axis.span, plain),
                    None => error.note("it has the value `none`"),
                });
            }
            Shape::Scalar(domain, ends) => (domain, ends),
            Shape::Record(_) | Shape::Queue(..) => {
                let error = Diagnostic::error("E0307", format!("`{name}` cannot be gone through"));
                return self
                    .fail(error.at(axis.span, "an axis or a binder is over a sort, `bool`, an enum or a range"));
            }
        };
        if let Domain::Enum(id) = domain {
            // Going through an enum uses each member.
            self.symbols[self.enums[id]].written = true;
        }
        Some((domain, ends))
    }

    pub(super) fn axis(&mut self, axis: &'a syntax::Domain) -> Option<Domain> {
        let (domain, ends) = self.elements_of(axis)?;
        if let Some(ends) = ends {
            self.note_varying_ends(&ends, "an axis whose length varies");
        }
        Some(domain)
    }

    pub(super) fn type_name(&mut self, id: DeclarationId, domain: &'a syntax::Domain) -> Option<Meaning> {
        let shape = self.shape(domain)?;
        self.index.declarations[id].detail = format!(" = {}", self.show_shape(&shape));
        Some(Meaning::Type(shape))
    }

    pub(super) fn record_type(&mut self, id: DeclarationId, fields: &'a [syntax::Binder]) -> Option<Meaning> {
        self.refuse_repeats("fields", fields.iter().map(|field| (field.name.text.as_str(), field.name.span)));
        let fields = all(fields.iter().map(|syntax::Binder { name, domain }| {
            let field = self.add_symbol(name, Role::Field, name.span, State::Failed);
            self.index.declarations[field].parent = Some(id);
            self.fields.insert(name.span, field);
            let shape = self.shape(domain)?;
            self.index.declarations[field].detail = format!(": {}", self.show_shape(&shape));
            Some(RecordField { name: name.text.clone(), span: name.span, shape })
        }))?;
        let shown: Vec<_> =
            fields.iter().map(|field| format!("{}: {}", field.name, self.show_shape(&field.shape))).collect();
        self.index.declarations[id].detail = format!(" {{ {} }}", shown.join(", "));
        let (name, span) = (self.declaration(id).name.clone(), self.declaration(id).span);
        self.limit_parts(Shape::Record(Arc::new(Record { name, span, fields })), span).map(Meaning::Type)
    }
}
