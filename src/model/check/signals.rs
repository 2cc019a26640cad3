//! Signals. One that carries a value is a Boolean signal for each value, of which the one that is true says which.
//!
//! The engines let any set of inputs be true. Of a range or an enum the first value that is true counts, so each such
//! set is one of the real inputs over again. A sort has no first, so an `assume` rules out the sets that mean nothing.

use super::names::Meaning;
use super::values::{Axes, Form, Value, number};
use super::{Checker, MAX_SIGNAL_VALUES};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{DeclarationId, Role};
use crate::model::{
    Aggregate, Binders, Carries, Compare, DefId, Domain, Expr, ExprKind, LocalId, Logic, Shape, Signal, SignalId, Type,
};
use crate::syntax;

/// A range of more values than this is searched by a loop, and not by an `if` for each.
const FEW_VALUES: i64 = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Port {
    Input(SignalId),
    Output(SignalId),
}

/// The `def`s that give a signal's value, and whether it has one.
#[derive(Clone, Copy)]
pub struct Decoder {
    value: DefId,
    is_present: DefId,
}

fn is_true(port: Port, indices: Vec<Expr>, span: Span) -> Expr {
    match port {
        Port::Input(signal) => Expr::condition(ExprKind::Input(signal, indices), span),
        Port::Output(signal) => Expr::condition(ExprKind::Output(signal, indices), span),
    }
}

pub fn aggregate(kind: Aggregate, binders: Binders, body: Expr, ty: Type) -> Expr {
    Expr { span: body.span, ty, kind: ExprKind::Aggregate(kind, binders, Box::new(body)) }
}

impl<'a> Checker<'a> {
    pub(super) fn signal_of(&self, port: Port) -> &Signal {
        match port {
            Port::Input(signal) => &self.model.inputs[signal],
            Port::Output(signal) => &self.model.outputs[signal],
        }
    }

    /// Its axes as they were declared, and the values that it carries.
    pub(super) fn signal_axes(&self, port: Port) -> (Vec<Domain>, Option<Domain>) {
        let mut axes = self.signal_of(port).axes.clone();
        let values = axes.pop_if(|_| self.signal_of(port).carries != Carries::Truth);
        (axes, values)
    }

    fn carried(&mut self, written: &'a syntax::Domain) -> Option<(Carries, Option<Domain>, String)> {
        let shape = self.shape(written)?;
        let shown = format!(": {}", self.show_shape(&shape));
        let (carries, domain, ends) = match shape {
            Shape::Scalar(Domain::Bool, _) => return Some((Carries::Truth, None, String::new())),
            Shape::Scalar(Domain::MaybeProc(sort), _) => (Carries::OptionalValue, Domain::Proc(sort), None),
            Shape::Scalar(domain, ends) => (Carries::Value, domain, ends),
            Shape::Optional(ref inner) if let Shape::Scalar(domain, ends) = &**inner => {
                (Carries::OptionalValue, *domain, ends.clone())
            }
            _ => {
                let error =
                    Diagnostic::error("E0307", "a signal carries a range, an enum or a sort, or an optional one");
                return self.fail(error.at(written.span, "this has parts").help("declare a signal for each part"));
            }
        };
        ends.inspect(|ends| self.note_varying_ends(ends, "a signal whose range varies"));
        if self.size(&[domain]) > MAX_SIGNAL_VALUES {
            self.too_many(MAX_SIGNAL_VALUES, "values in one signal", written.span)?;
        }
        if let Domain::Enum(id) = domain {
            self.symbols[self.enums[id]].written = true;
            self.reach(self.model.enums[id].members.len(), written.span)?;
        }
        Some((carries, Some(domain), shown))
    }

    pub(super) fn signal(&mut self, id: DeclarationId, written: &'a syntax::Signal) -> Option<Meaning> {
        let array = &written.array;
        if let Some(name) = array.axes.iter().find_map(|axis| axis.name.as_ref()) {
            let error =
                Diagnostic::error("E0307", "a signal's axes have no names").at(name.span, "nothing can read this");
            self.report(error.help("write only the domain, as in `req[proc]`"));
        }
        let axes = self.axes(array);
        let plain = Some((Carries::Truth, None, String::new()));
        let (carries, values, shown) = written.domain.as_ref().map_or(plain, |domain| self.carried(domain))?;
        let mut axes = axes?;
        self.index.declarations[id].detail = self.show_axes(&axes) + &shown;
        axes.extend(values);
        self.count_signals(&axes, array.name.span)?;
        let signal = Signal { name: array.name.text.clone(), span: array.name.span, axes, carries };
        let port = if self.declaration(id).role == Role::Input {
            self.model.inputs.push(signal);
            Port::Input(self.model.inputs.len() - 1)
        } else {
            self.model.outputs.push(signal);
            Port::Output(self.model.outputs.len() - 1)
        };
        if let Some(values) = values {
            self.add_decoder(port, values);
            if let Port::Input(_) = port {
                let condition = self.has_one_value(port, values);
                match values {
                    Domain::Proc(_) => self.model.assumes.push(condition),
                    _ => self.expansions.one_value.push(condition),
                }
            }
        }
        Some(Meaning::Signal(port))
    }

    /// New locals for the declared axes.
    pub(super) fn any_element(&mut self, port: Port) -> Axes {
        self.index_locals(&self.signal_axes(port).0, self.signal_of(port).span)
    }

    /// A new binder over the values, and whether the element has the value that it holds.
    pub(super) fn any_value(&mut self, port: Port, element: &[(LocalId, Domain)], values: Domain) -> (Axes, Expr) {
        let span = self.signal_of(port).span;
        let value = self.index_locals(&[values], span);
        let has_it = is_true(port, self.read_axes(&[element, &value].concat()), span);
        (value, has_it)
    }

    pub(super) fn has_value(&mut self, port: Port, element: &[(LocalId, Domain)], values: Domain) -> Expr {
        let (value, has_it) = self.any_value(port, element, values);
        aggregate(Aggregate::Exists, Binders::over(value), has_it, Type::Bool)
    }

    fn add_decoder(&mut self, port: Port, values: Domain) {
        let (element, span) = (self.any_element(port), self.signal_of(port).span);
        let body = self.has_value(port, &element, values);
        let is_present = self.add_def(element, body);

        let (element, (low, high)) = (self.any_element(port), self.model.bounds(values));
        let indices = self.read_axes(&element);
        let has_one = Expr::condition(ExprKind::Call(is_present, indices.clone()), span);
        let (value, has_it) = self.any_value(port, &element, values);
        let (read, literal) = (self.model.read_local(value[0].0), |value| Expr::literal(values.ty(), value, span));
        let binders = Binders { filter: Some(Box::new(has_it)), ..Binders::over(value) };
        let body = match values {
            Domain::Proc(_) => {
                let only = aggregate(Aggregate::Argmin, binders, number(0, span), values.ty());
                let is_sure = matches!(port, Port::Input(_)) && self.signal_of(port).carries == Carries::Value;
                if is_sure { only } else { self.only_if(Some(has_one), only) }
            }
            Domain::Range(..) if high - low >= FEW_VALUES => {
                has_one.choosing(aggregate(Aggregate::Min, binders, read, Type::Number), literal(low))
            }
            _ => (low..=high).rfold(literal(low), |later, value| {
                is_true(port, [&indices[..], &[literal(value)]].concat(), span).choosing(literal(value), later)
            }),
        };
        let value = self.add_def(element, body);
        self.facts.def_fails.insert(value, false);
        self.decoders.insert(port, Decoder { value, is_present });
        let (Port::Input(signal) | Port::Output(signal)) = port;
        self.expansions.decoders.push((port == Port::Input(signal), signal, value));
    }

    /// Each element has one value, or at most one if it is optional.
    fn has_one_value(&mut self, port: Port, values: Domain) -> Expr {
        let (element, &Signal { span, carries, .. }) = (self.any_element(port), self.signal_of(port));
        let every = |axes: Axes, body: Expr| aggregate(Aggregate::Forall, Binders::over(axes), body, Type::Bool);
        let [(first, has_first), (second, has_second)] = [(); 2].map(|()| self.any_value(port, &element, values));
        // Pair by pair, a search can stop at the second value that is true.
        let mut condition = if values.ty().sort().is_some() || self.size(&[values]) <= FEW_VALUES as u128 {
            let is_same =
                self.model.read_local(first[0].0).compared(Compare::Equal, self.model.read_local(second[0].0));
            every(
                first,
                has_first.joined(Logic::Implies, every(second, is_same.joined(Logic::Or, has_second.negated()))),
            )
        } else {
            let count = aggregate(Aggregate::Count, Binders::over(first), has_first, Type::Number);
            count.compared(Compare::AtMost, number(1, span))
        };
        if carries == Carries::Value {
            condition = condition.joined(Logic::And, self.has_value(port, &element, values));
        }
        Expr { span, ..if element.is_empty() { condition } else { every(element, condition) } }
    }

    pub(super) fn read_signal(&mut self, port: Port, indices: Vec<Expr>, span: Span) -> Value {
        let Some(&Decoder { value, is_present }) = self.decoders.get(&port) else {
            return is_true(port, indices, span).into();
        };
        let ty = self.model.defs[value].body.ty;
        if self.signal_of(port).carries == Carries::Value || ty.sort().is_some() {
            return Expr { kind: ExprKind::Call(value, indices), ty, span }.into();
        }
        let indices: Vec<Expr> = indices.into_iter().map(|index| self.pin(index)).collect();
        let is_present = Expr::condition(ExprKind::Call(is_present, indices.clone()), span);
        let inner = Form::Scalar(Expr { kind: ExprKind::Call(value, indices), ty, span });
        Value::new(Form::Optional(is_present, Box::new(inner)), span)
    }

    /// `signal == other`, if that needs no more than one of the Booleans of a signal that carries a sort.
    pub(super) fn signal_is(&self, signal: &Expr, other: &Expr) -> Option<Expr> {
        let ExprKind::Call(def, indices) = &signal.kind else { return None };
        signal.ty.sort()?;
        let (&port, decoder) = self.decoders.iter().find(|(_, decoder)| decoder.value == *def)?;
        match (other.ty, &other.kind) {
            (Type::Proc(_), _) => {
                Some(is_true(port, [&indices[..], std::slice::from_ref(other)].concat(), signal.span))
            }
            (_, ExprKind::Value(_)) => {
                Some(Expr::condition(ExprKind::Call(decoder.is_present, indices.clone()), signal.span).negated())
            }
            _ => None,
        }
    }
}
