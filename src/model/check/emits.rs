//! `emit`, and the checks that a step gives a signal one value.
//!
//! To emit `none` sets none of a signal's Booleans, so they cannot show that it was given a value as well. Where the
//! text allows that, each `emit` also assigns a transient variable, and the two assignments conflict.

use super::Checker;
use super::conversions::none;
use super::signals::{Port, aggregate};
use super::storage::for_each;
use super::types::is_none;
use super::values::{Form, Value, number, truth};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{Declaration, DeclarationId};
use crate::model::{
    Aggregate, Binders, Carries, Compare, Domain, Expr, ExprKind, Fill, Load, LoadVariable, LocalId, Logic, Origin,
    Process, Schedule, Setup, Shape, Signal, SignalId, Statement, Type, Variable, VariableId,
};
use crate::syntax::{self, Indexed};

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

fn emits_none(block: &[Statement], signal: SignalId) -> bool {
    let mut emits = Vec::new();
    add_emits(block, signal, &mut emits);
    emits.iter().any(|indices| indices.last().is_some_and(is_none))
}

fn blocks_of(process: &Process) -> impl Iterator<Item = &Vec<Statement>> {
    process.rules.iter().flat_map(|rule| &rule.branches).map(|branch| &branch.body)
}

impl<'a> Checker<'a> {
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

    /// An `emit` of `none` stays among the statements until [`Checker::settle_nones`].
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
        let emit = |value: Expr| vec![Statement::Emit { signal, indices: [&indices[..], &[value]].concat() }];
        statements.extend(match form {
            Form::Optional(is_present, ref inner) if let Form::Scalar(value) = &**inner => {
                vec![Statement::If(self.only_if(check, is_present), emit(value.clone()), emit(none(span)))]
            }
            Form::Scalar(value) if matches!(value.ty, Type::MaybeProc(_)) => {
                let (local, absent) = (self.model.add_local(value.ty, Vec::new(), value.span), self.stand_in(&value));
                let read = Expr { span, ..self.model.read_local(local) };
                let is_present = read.clone().compared(Compare::NotEqual, absent);
                let value = Statement::Let(local, Fill::Each { names: Vec::new(), value });
                vec![value, Statement::If(is_present, emit(read), emit(none(span)))]
            }
            Form::Scalar(value) => emit(value),
            _ => unreachable!("it has been converted"),
        });
        Some(statements)
    }

    /// Whether the text shows that no step emits an element of the output twice.
    fn is_emitted_once(&self, signal: SignalId) -> bool {
        let together = self.model.schedule == Schedule::Synchronous;
        let most = |process: &Process| {
            let blocks = || blocks_of(process);
            let is_apart = !together || process.own.is_none_or(|own| keeps_apart(blocks(), signal, own));
            if is_apart { blocks().map(|block| most_emits(block, signal)).max().unwrap_or(0) } else { 2 }
        };
        let counts = self.model.processes.iter().map(most);
        (if together { counts.sum() } else { counts.max().unwrap_or(0) }) <= 1
    }

    /// Takes out each `emit` of `none`. The `flag`, if there is one, is assigned whether an `emit` has a value.
    fn settle_nones(&mut self, block: &mut Vec<Statement>, signal: SignalId, flag: Option<VariableId>) {
        for mut statement in std::mem::take(block) {
            match &mut statement {
                Statement::If(_, then, otherwise) => {
                    [then, otherwise].into_iter().for_each(|side| self.settle_nones(side, signal, flag));
                }
                Statement::For(_, body) => self.settle_nones(body, signal, flag),
                Statement::Emit { signal: own, indices } if *own == signal => {
                    let (value, element) = indices.split_last_mut().expect("the value is an index");
                    if let Some(variable) = flag {
                        block.extend(self.model.name_draws(element));
                        let (span, indices) = (value.span, element.to_vec());
                        block.push(Statement::Assign { span, variable, indices, value: truth(!is_none(value), span) });
                    }
                    if is_none(value) {
                        continue;
                    }
                }
                Statement::Emit { .. } | Statement::Assign { .. } | Statement::Let(..) => {}
            }
            block.push(statement);
        }
    }

    /// The variable that says whether each element of a signal is given a value, and its start.
    fn flag_for(&self, port: Port) -> (Variable, Fill) {
        let (Signal { name, span, .. }, axes) = (self.signal_of(port).clone(), self.signal_axes(port).0);
        let start = Fill::Each { names: vec![None; axes.len()], value: truth(false, span) };
        (Variable { name, span, owner: None, axes, domain: Domain::Bool, origin: Origin::Transient, part: None }, start)
    }

    pub(super) fn settle_nones_of_load(&mut self, load: &mut Load) {
        for signal in load.drives.clone() {
            if self.model.inputs[signal].carries == Carries::OptionalValue {
                let may_clash = emits_none(&load.body, signal) && most_emits(&load.body, signal) > 1;
                let flag = may_clash.then_some(self.model.variables.len() + load.variables.len());
                let (variable, initial) = self.flag_for(Port::Input(signal));
                load.variables.extend(flag.map(|id| LoadVariable { id, variable, initial }));
                self.settle_nones(&mut load.body, signal, flag);
            }
        }
    }

    fn settle_nones_of_output(&mut self, signal: SignalId) {
        let has_none = self.model.processes.iter().flat_map(blocks_of).any(|block| emits_none(block, signal));
        let flag = (has_none && !self.is_emitted_once(signal)).then_some(self.model.variables.len());
        if let Some(id) = flag {
            let (variable, start) = self.flag_for(Port::Output(signal));
            self.model.variables.push(variable);
            self.model.setup.push(Setup::Variable(id, start));
        }
        let mut processes = std::mem::take(&mut self.model.processes);
        for branch in processes.iter_mut().flat_map(|process| &mut process.rules).flat_map(|rule| &mut rule.branches) {
            self.settle_nones(&mut branch.body, signal, flag);
        }
        self.model.processes = processes;
    }

    /// Lets each step end by checking that every output has one value, or at most one if it is optional.
    pub(super) fn check_outputs(&mut self) {
        for signal in 0..self.model.outputs.len() {
            let (port, Signal { name, span, carries, .. }) = (Port::Output(signal), self.model.outputs[signal].clone());
            let Some(values) = self.signal_axes(port).1 else { continue };
            if carries == Carries::OptionalValue {
                self.settle_nones_of_output(signal);
            }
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
