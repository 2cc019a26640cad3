//! Signals. One that carries a value is a Boolean signal for each value, of which the one that is true says which.
//!
//! The engines let any set of inputs be true. Of a range or an enum the first value that is true counts, so each such
//! set is one of the real inputs over again. A sort has no first, so an `assume` rules out the sets that mean nothing.

use super::names::Meaning;
use super::storage::for_each;
use super::values::{Axes, Form, Value, number, truth};
use super::{Checker, MAX_SIGNAL_VALUES};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{Declaration, DeclarationId, Role};
use crate::model::{
    Aggregate, Binders, Carries, Compare, DefId, Domain, Expr, ExprKind, Fill, LocalId, Logic, Process, Schedule,
    Shape, Signal, SignalId, Statement, Type,
};
use crate::syntax::{self, Indexed};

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

fn aggregate(kind: Aggregate, binders: Binders, body: Expr, ty: Type) -> Expr {
    Expr { span: body.span, ty, kind: ExprKind::Aggregate(kind, binders, Box::new(body)) }
}

fn add_emits<'s>(block: &'s [Statement], signal: SignalId, emits: &mut Vec<&'s [Expr]>) {
    for statement in block {
        match statement {
            Statement::Emit { signal: own, indices } if *own == signal => emits.push(indices),
            Statement::If(_, then, otherwise) => {
                [then, otherwise].into_iter().for_each(|it| add_emits(it, signal, emits))
            }
            Statement::For(_, body) => add_emits(body, signal, emits),
            Statement::Emit { .. } | Statement::Assign { .. } | Statement::Let(..) => {}
        }
    }
}

/// Whether the blocks emit different elements of the signal for different values of the local.
fn keeps_apart<'s>(blocks: impl Iterator<Item = &'s Vec<Statement>>, signal: SignalId, local: LocalId) -> bool {
    let mut emits = Vec::new();
    blocks.for_each(|block| add_emits(block, signal, &mut emits));
    let is_on =
        |axis: usize| emits.iter().all(|emit| matches!(emit[axis].kind, ExprKind::Local(index, _) if index == local));
    emits.first().is_none_or(|first| (0..first.len() - 1).any(is_on))
}

/// How often one run of the block can emit one element of the signal. More than once may be counted as 2.
fn most_emits(block: &[Statement], signal: SignalId) -> usize {
    let most = |statement: &Statement| match statement {
        Statement::Emit { signal: own, .. } => usize::from(*own == signal),
        Statement::If(_, then, otherwise) => most_emits(then, signal).max(most_emits(otherwise, signal)),
        Statement::For(binders, body) => {
            let is_apart = binders.binders.iter().all(|binder| keeps_apart([body].into_iter(), signal, binder.local));
            if is_apart { most_emits(body, signal) } else { 2 }
        }
        Statement::Assign { .. } | Statement::Let(..) => 0,
    };
    block.iter().map(most).sum()
}

impl<'a> Checker<'a> {
    fn signal_of(&self, port: Port) -> &Signal {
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
        ends.inspect(|ends| self.note_varying_ends(ends));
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
    fn any_element(&mut self, port: Port) -> Axes {
        self.index_locals(&self.signal_axes(port).0, self.signal_of(port).span)
    }

    /// A new binder over the values, and whether the element has the value that it holds.
    fn any_value(&mut self, port: Port, element: &[(LocalId, Domain)], values: Domain) -> (Axes, Expr) {
        let span = self.signal_of(port).span;
        let value = self.index_locals(&[values], span);
        let has_it = is_true(port, self.read_axes(&[element, &value].concat()), span);
        (value, has_it)
    }

    fn has_value(&mut self, port: Port, element: &[(LocalId, Domain)], values: Domain) -> Expr {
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

    /// The error of an `emit` that gives the signal's value as an index, or its last index as a value.
    fn value_for_index(
        &self,
        id: DeclarationId,
        target: &Indexed,
        value: Option<&syntax::Expr>,
        (axes, has_value): (usize, bool),
    ) -> Option<Diagnostic> {
        let parts: Vec<&str> = target.indices.iter().chain(value).map(|part| self.quote(part.span)).collect();
        if parts.len() != axes + usize::from(has_value) || value.is_some() == has_value {
            return None;
        }
        let Declaration { name, span, detail, .. } = self.declaration(id);
        let indices = if axes == 0 { String::new() } else { format!("[{}]", parts[..axes].join(", ")) };
        let (what, rest) = match parts.get(axes) {
            Some(value) => ("needs a value", format!(" = {value}")),
            None => ("carries no value", String::new()),
        };
        let error = Diagnostic::error("E0205", format!("`{name}` {what}")).at(target.span, "");
        Some(
            error
                .also(*span, format!("declared as `{name}{detail}`"))
                .help(format!("write `emit {name}{indices}{rest};`")),
        )
    }

    pub(super) fn emit(
        &mut self,
        (id, port): (DeclarationId, Port),
        target: &'a Indexed,
        value: Option<&'a syntax::Expr>,
        span: Span,
    ) -> Option<Vec<Statement>> {
        let (Port::Input(signal) | Port::Output(signal), (axes, values)) = (port, self.signal_axes(port));
        if let Some(error) = self.value_for_index(id, target, value, (axes.len(), values.is_some())) {
            return self.fail(error);
        }
        let (indices, declared) = (self.indices(id, None, target, &axes), self.declaration(id).span);
        let (name, text) = (&target.name.text, self.quote(target.span));
        let (values, value) = match (values, value) {
            (None, None) => return Some(vec![Statement::Emit { signal, indices: indices? }]),
            (Some(values), Some(value)) => (values, self.value(value)?),
            (None, Some(value)) => {
                let error = Diagnostic::error("E0205", format!("`{name}` carries no value"))
                    .at(value.span, "it is true where it is emitted")
                    .also(declared, "declared without a type");
                return self.fail(error.help(format!("write `if condition {{ emit {text}; }}`, or give it a type")));
            }
            (Some(_), None) => {
                let error = Diagnostic::error("E0205", format!("`{name}` needs a value")).at(span, "it has none here");
                return self
                    .fail(error.also(declared, "declared with a type").help(format!("write `emit {text} = ...;`")));
            }
        };
        let shape = Shape::Scalar(values, None);
        let is_optional = self.signal_of(port).carries == Carries::OptionalValue;
        let shape = if is_optional && values.ty().sort().is_some() { shape.optional() } else { shape };
        let may_be_absent = !matches!(&value.form, Form::Scalar(expr) if expr.ty.sort().is_none());
        let shape = if is_optional && may_be_absent { shape.optional() } else { shape };
        let Value { check, form, .. } = self.convert(value, &shape, (name, declared))?;
        self.emits.push((port, span));
        let (mut indices, mut statements) = (indices?, Vec::new());
        if !matches!(&form, Form::Scalar(value) if !matches!(value.ty, Type::MaybeProc(_))) {
            // An index is evaluated even where the value is `none`.
            for (index, &axis) in indices.iter_mut().zip(&axes) {
                let title = format!("an index of {name}");
                let value = self.narrowed(index.clone(), &Shape::Scalar(axis, None), (&title, declared));
                if self.may_fail(&value) {
                    let local = self.index_local(axis, value.span);
                    *index = self.model.read_local(local);
                    statements.push(Statement::Let(local, Fill::Each { names: Vec::new(), value }));
                }
            }
        }
        let emit = |value: Expr| Statement::Emit { signal, indices: [indices, vec![value]].concat() };
        statements.extend(match form {
            Form::Optional(is_present, ref inner) if let Form::Scalar(value) = &**inner => {
                vec![Statement::If(self.only_if(check, is_present), vec![emit(value.clone())], Vec::new())]
            }
            Form::Scalar(value) if matches!(value.ty, Type::MaybeProc(_)) => {
                let (local, absent) = (self.model.add_local(value.ty, Vec::new(), value.span), self.stand_in(&value));
                let read = self.model.read_local(local);
                let is_present = read.clone().compared(Compare::NotEqual, absent);
                let value = Statement::Let(local, Fill::Each { names: Vec::new(), value });
                vec![value, Statement::If(is_present, vec![emit(read)], Vec::new())]
            }
            Form::Scalar(value) => vec![emit(value)],
            _ => unreachable!("it has been converted"),
        });
        Some(statements)
    }

    /// Whether the text shows that no step emits an element of the output twice.
    fn is_emitted_once(&self, signal: SignalId) -> bool {
        let together = self.model.schedule == Schedule::Synchronous;
        let most = |process: &Process| {
            let blocks = || process.rules.iter().flat_map(|rule| &rule.branches).map(|branch| &branch.body);
            let is_apart = !together || process.own.is_none_or(|own| keeps_apart(blocks(), signal, own));
            if is_apart { blocks().map(|block| most_emits(block, signal)).max().unwrap_or(0) } else { 2 }
        };
        let counts = self.model.processes.iter().map(most);
        (if together { counts.sum() } else { counts.max().unwrap_or(0) }) <= 1
    }

    /// Lets each step end by checking that every output has one value, or at most one if it is optional.
    pub(super) fn check_outputs(&mut self) {
        for signal in 0..self.model.outputs.len() {
            let (port, Signal { name, span, carries, .. }) = (Port::Output(signal), self.model.outputs[signal].clone());
            let Some(values) = self.signal_axes(port).1 else { continue };
            let (element, mut checks) = (self.any_element(port), Vec::new());
            if self.is_specification() || !self.is_emitted_once(signal) {
                let emits = self.emits.iter().filter(|emit| emit.0 == port);
                let error = Diagnostic::error("E0423", format!("`{name}` is given two different values in one step"));
                let error = match self.is_specification() {
                    true => error.at(span, "at most one bit of its port may be set"),
                    false => (emits.fold(error, |error, emit| error.at(emit.1, "emitted here")))
                        .help("make the conditions exclude each other, or let one process choose the value"),
                };
                let (value, has_it) = self.any_value(port, &element, values);
                let count = aggregate(Aggregate::Count, Binders::over(value), has_it, Type::Number);
                checks.push(self.require(count.compared(Compare::AtMost, number(1, span)), error, Some(signal)));
            }
            if carries == Carries::Value {
                let error = Diagnostic::error("E0424", format!("a step gives `{name}` no value"))
                    .at(span, "it has one in every step")
                    .help("emit it in every rule, with an `otherwise`, or make its type optional with `?`");
                let is_idle =
                    if self.model.schedule == Schedule::Any { self.model.deadlocked(span) } else { truth(false, span) };
                let has_one = self.has_value(port, &element, values).joined(Logic::Or, is_idle);
                checks.push(self.require(has_one, error, Some(signal)));
            }
            let check = super::values::all_of(checks).map(|check| Statement::If(check, Vec::new(), Vec::new()));
            self.model.epilogue.extend(check.map(|check| for_each(element, check)));
        }
    }
}
