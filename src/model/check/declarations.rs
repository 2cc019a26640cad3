//! Resolves a declaration when it is first needed, and computes constants.

use super::Checker;
use super::items::brief;
use super::names::{Meaning, State, Written};
use super::places::Place;
use crate::diagnostic::{Diagnostic, Span};
use crate::model::constant::{Evaluator, Halt, MAX_CONSTANT_WORK};
use crate::model::index::{DeclarationId, Role};
use crate::model::{Define, Expr, ExprKind, LocalId, Setup, Type};
use crate::number::Rational;
use crate::syntax;

/// The most steps of a cycle that an error marks.
const CYCLE_LABELS: usize = 6;

impl<'a> Checker<'a> {
    pub(super) fn resolve(&mut self, id: DeclarationId, used_at: Span) -> Option<Meaning> {
        let written = match &self.symbols[id].state {
            State::Known(meaning) => return Some(meaning.clone()),
            State::Failed => return None,
            State::Resolving => return self.fail(self.cycle(id, used_at)),
            State::Waiting(written) => *written,
        };
        self.symbols[id].state = State::Resolving;
        self.resolving.push((id, used_at));
        // What a trial needs is checked in earnest, unless it has the trial's arguments.
        let is_on_trial = self.is_on_trial;
        self.is_on_trial &= self.declaration(id).parent.is_some_and(|parent| parent >= self.first_trial);
        let meaning = self.within(self.scope_of(id), |checker| match written {
            Written::Constant(value) => checker.constant(id, value),
            Written::Table(array, value) => checker.table(id, array, value),
            Written::Type(domain) => checker.type_name(id, domain),
            Written::Record(fields) => checker.record_type(id, fields),
            Written::Signal(signal) => checker.signal(id, signal),
            Written::Variable(array, domain) => checker.variable(id, array, domain),
            Written::Init(array, value) => checker.init(id, array, value),
            Written::Def(parameters, body) => checker.def(id, parameters, body),
            Written::Component(..) => Some(Meaning::Component),
            Written::Argument(parameter, argument) => checker.component_parameter(id, parameter, argument),
        });
        self.is_on_trial = is_on_trial;
        self.resolving.pop();
        self.symbols[id].state = meaning.clone().map_or(State::Failed, State::Known);
        meaning
    }

    /// With its process, if that is made from a component.
    fn full_name(&self, id: DeclarationId) -> String {
        let declaration = self.declaration(id);
        match declaration.parent.filter(|parent| self.instances.contains_key(parent)) {
            Some(process) => format!("{}.{}", self.declaration(process).name, declaration.name),
            None => declaration.name.clone(),
        }
    }

    pub(super) fn cycle(&self, id: DeclarationId, used_at: Span) -> Diagnostic {
        let cycle = &self.resolving[self.resolving.iter().position(|step| step.0 == id).unwrap_or(0)..];
        let mut steps: Vec<_> = cycle.windows(2).map(|pair| (pair[1].1, pair[0].0, pair[1].0)).collect();
        steps.extend(cycle.last().map(|last| (used_at, last.0, id)));
        // The place of the fault is one that the user can change.
        let last = steps.iter().rposition(|step| step.0.file == 0).map_or(0, |last| last + 1);
        steps.rotate_left(last);
        let (closing, _, first) = steps.pop().unwrap_or((used_at, id, id));
        let mut error =
            Diagnostic::error("E0203", format!("`{}` is defined in terms of itself", self.full_name(first)))
                .at(closing, "this use closes the cycle");
        for &(span, user, used) in steps.iter().take(CYCLE_LABELS) {
            error = error.also(span, format!("`{}` needs `{}`", self.full_name(user), self.full_name(used)));
        }
        match self.declaration(id).role {
            _ if cycle.iter().any(|step| matches!(self.symbols[step.0].text, Some(Written::Argument(..)))) => {
                error.help("arguments and `def`s are about the same step; a variable can keep one of them for the next")
            }
            Role::Def => error.help("a `def` cannot be recursive; an aggregate such as `sum` can say what repeats"),
            Role::Record | Role::Type => error.help("a type cannot hold itself"),
            _ => error,
        }
    }

    pub(super) fn evaluate(&mut self, expr: &Expr) -> Option<ExprKind> {
        self.evaluate_at(expr, &[])
    }

    pub(super) fn evaluate_at(&mut self, expr: &Expr, locals: &[(LocalId, i64)]) -> Option<ExprKind> {
        let evaluator = Evaluator::new(&self.model, &mut self.budget).knowing(&self.expansions, locals);
        match evaluator.literal(expr) {
            Ok(literal) => Some(literal),
            Err(Halt::Error(span, fault)) if span == expr.span => self.fail(fault.at(span)),
            Err(Halt::Error(span, fault)) => self.fail(fault.at(span).also(expr.span, "")),
            Err(Halt::Exhausted) => self.too_much_work(expr.span),
            // It needs K, which has an error of its own.
            Err(Halt::NotConstant) if !self.errors.is_empty() => None,
            Err(Halt::NotConstant) => {
                self.fail(Diagnostic::error("E0305", "this is not a constant").at(expr.span, "one is needed here"))
            }
        }
    }

    pub(super) fn too_much_work<T>(&mut self, span: Span) -> Option<T> {
        let error = Diagnostic::error("E0313", "the constants take too long to compute");
        self.fail_once(error.at(span, format!("the limit of {MAX_CONSTANT_WORK} steps is passed here")))
    }

    pub(super) fn constant_number(&mut self, expr: &'a syntax::Expr) -> Option<Rational> {
        self.constant_formula(expr).map(|(value, _)| value)
    }

    /// A constant number, and how it was computed.
    pub(super) fn constant_formula(&mut self, expr: &'a syntax::Expr) -> Option<(Rational, Expr)> {
        let expr = self.in_place(Place::Constant, |checker| checker.expect(expr, Type::Number))?;
        if let ExprKind::Number(value) = self.evaluate(&expr)? { Some((value, expr)) } else { None }
    }

    pub(super) fn refuse_other_constants(&mut self, value: &Expr) -> Option<()> {
        if matches!(value.ty, Type::Bool | Type::Number) {
            return Some(());
        }
        let error = Diagnostic::error("E0310", "a constant is a number or a Boolean")
            .at(value.span, format!("this is {}", self.describe(value.ty)));
        self.fail(error.help("a `def` can name any value"))
    }

    pub(super) fn constant_expr(&mut self, written: &'a syntax::Expr) -> Option<Expr> {
        let value = self.in_place(Place::Constant, |checker| checker.value(written))?;
        if value.form.is_list() {
            let error = Diagnostic::error("E0310", "a constant without axes is a number or a Boolean");
            return self
                .fail(error.at(value.span, "this is a list").help("a table has axes: `const W[proc] = [...];`"));
        }
        let value = self.scalar(value, "a number or a Boolean")?;
        self.refuse_other_constants(&value).map(|()| value)
    }

    /// Whether `-D` can name a constant: one that the model declares, or imports from a file.
    pub(super) fn is_definable(&self, id: DeclarationId) -> bool {
        let declaration = self.declaration(id);
        let is_imported = |file: u32| {
            self.units[0].imports.iter().any(|import| import.0 == file) && !self.units[file as usize].is_standard
        };
        (declaration.span.file == 0 || is_imported(declaration.span.file))
            && declaration.parent.is_none_or(|parent| !self.instances.contains_key(&parent))
    }

    pub(super) fn define_for(&self, id: DeclarationId) -> Option<&'a Define> {
        self.defines.iter().rfind(|define| define.name == self.declaration(id).name).filter(|_| self.is_definable(id))
    }

    fn constant(&mut self, id: DeclarationId, value: &'a syntax::Expr) -> Option<Meaning> {
        self.bind_own();
        let value = self.constant_expr(value)?;
        let kind = match self.define_for(id) {
            None => self.evaluate(&value)?,
            Some(define) => match define.evaluate() {
                Ok(given) if given.ty == value.ty => given.kind,
                Ok(given) => {
                    let message = format!("`-D {}={}` gives {}", define.name, define.value, self.describe(given.ty));
                    let label = format!("but `{}` is {}", define.name, self.describe(value.ty));
                    return self.fail(Diagnostic::error("E0320", message).at(value.span, label));
                }
                Err(error) => return self.fail(error.at(self.declaration(id).span, "the value is for this constant")),
            },
        };
        self.index.declarations[id].detail = match &kind {
            ExprKind::Number(number) => format!(" = {}", brief(number)),
            other => format!(" = {}", matches!(other, ExprKind::Bool(true))),
        };
        Some(Meaning::Literal(Expr { kind: self.open_constant(id, &value, kind), ..value }))
    }

    fn init(&mut self, id: DeclarationId, array: &'a syntax::Array, value: &'a syntax::Expr) -> Option<Meaning> {
        let own = self.bind_own().zip(self.own_axis(self.scope.process));
        self.scope.repeats = Vec::from_iter(own);
        let filling = self.in_place(Place::Initial(self.rank(id)), |checker| checker.named_value(array, value))?;
        let (locals, value) = self.keep(id, own.as_slice(), filling)?;
        let meaning = self.kept(&locals, own, value);
        // Nothing above an `init` may read it, so this is its turn in text order.
        let all = std::mem::take(&mut self.scope.hoisted).into_iter().chain(locals);
        self.model.setup.extend(all.map(|(local, fill)| Setup::Init(local, fill)));
        Some(meaning)
    }
}
