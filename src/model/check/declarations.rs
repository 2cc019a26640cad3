//! Resolves a declaration when it is first needed: constants, signals, variables, `init`s and `def`s.

use std::rc::Rc;

use super::items::brief;
use super::names::{Meaning, State, Summary, Written};
use super::places::Place;
use super::{Checker, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::constant::{Evaluator, Halt, MAX_CONSTANT_WORK};
use crate::model::index::{DeclarationId, Role};
use crate::model::{Def, Domain, Expr, ExprKind, Fill, LocalId, Origin, Setup, Signal, Type, Variable, VariableId};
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
        let meaning = self.inside(self.declaration(id).parent, |checker| match written {
            Written::Constant(value) => checker.constant(id, value),
            Written::Signal(array) => checker.signal(id, array),
            Written::Variable(array, domain) => checker.variable(id, array, domain),
            Written::Init(array, value) => checker.init(id, array, value),
            Written::Def(parameters, body) => checker.def(id, parameters, body),
        });
        self.resolving.pop();
        self.symbols[id].state = meaning.clone().map_or(State::Failed, State::Known);
        meaning
    }

    fn cycle(&self, id: DeclarationId, used_at: Span) -> Diagnostic {
        let declaration = self.declaration(id);
        let mut error = Diagnostic::error("E0203", format!("`{}` is defined in terms of itself", declaration.name))
            .at(used_at, "this use closes the cycle");
        let cycle = &self.resolving[self.resolving.iter().position(|step| step.0 == id).unwrap_or(0)..];
        for pair in cycle.windows(2).take(CYCLE_LABELS) {
            let [user, used] = [pair[0].0, pair[1].0].map(|id| &self.declaration(id).name);
            error = error.also(pair[1].1, format!("`{user}` needs `{used}`"));
        }
        match declaration.role {
            Role::Def => error.help("a `def` cannot be recursive; an aggregate such as `sum` can say what repeats"),
            _ => error,
        }
    }

    pub(super) fn evaluate(&mut self, expr: &Expr) -> Option<ExprKind> {
        match Evaluator::new(&self.model, &mut self.budget).literal(expr) {
            Ok(literal) => Some(literal),
            Err(Halt::Error(span, fault)) if span == expr.span => self.fail(fault.at(span)),
            Err(Halt::Error(span, fault)) => self.fail(fault.at(span).also(expr.span, "")),
            Err(Halt::Exhausted) => self.too_much_work(expr.span),
            // It needs K, which has an error of its own.
            Err(Halt::NotConstant) => None,
        }
    }

    pub(super) fn too_much_work<T>(&mut self, span: Span) -> Option<T> {
        let error = Diagnostic::error("E0313", "the constants take too long to compute");
        self.fail_once(error.at(span, format!("the limit of {MAX_CONSTANT_WORK} steps is passed here")))
    }

    pub(super) fn constant_number(&mut self, expr: &'a syntax::Expr) -> Option<Rational> {
        let written = expr.span;
        let expr = self.in_place(Place::Constant, |checker| checker.expect(expr, Type::Number))?;
        self.note_formula(written, &expr);
        if let ExprKind::Number(value) = self.evaluate(&expr)? { Some(value) } else { None }
    }

    fn constant(&mut self, id: DeclarationId, value: &'a syntax::Expr) -> Option<Meaning> {
        let value = self.in_place(Place::Constant, |checker| checker.expr(value))?;
        if !matches!(value.ty, Type::Bool | Type::Number) {
            let error = Diagnostic::error("E0310", "a constant is a number or a Boolean")
                .at(value.span, format!("this is {}", self.describe(value.ty)));
            return self.fail(error.help("a `def` can name any value"));
        }
        let kind = match self.defines.iter().rfind(|define| define.name == self.declaration(id).name) {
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

    fn signal(&mut self, id: DeclarationId, array: &'a syntax::Array) -> Option<Meaning> {
        if let Some(name) = array.axes.iter().find_map(|axis| axis.name.as_ref()) {
            let error =
                Diagnostic::error("E0307", "a signal's axes have no names").at(name.span, "nothing can read this");
            self.report(error.help("write only the domain, as in `req[proc]`"));
        }
        let axes = self.axes(array)?;
        self.count_signals(&axes, array.name.span)?;
        self.index.declarations[id].detail = self.show_axes(&axes);
        let signal = Signal { name: array.name.text.clone(), span: array.name.span, axes };
        Some(if self.declaration(id).role == Role::Input {
            self.model.inputs.push(signal);
            Meaning::Input(self.model.inputs.len() - 1)
        } else {
            self.model.outputs.push(signal);
            Meaning::Output(self.model.outputs.len() - 1)
        })
    }

    pub(super) fn variable(
        &mut self,
        id: DeclarationId,
        array: &'a syntax::Array,
        domain: &'a syntax::Domain,
    ) -> Option<Meaning> {
        self.bind_own();
        let (axes, domain) = (self.axes(array), self.domain(domain));
        let (mut axes, domain) = (axes?, domain?);
        self.index.declarations[id].detail = format!("{}: {}", self.show_axes(&axes), self.show_domain(domain));
        axes.splice(..0, self.own_axis(self.scope.process));
        self.count_elements(&axes, array.name.span)?;
        let owner = self.process(self.scope.process).map(|(process, _)| process);
        self.model.variables.push(Variable {
            name: array.name.text.clone(),
            span: array.name.span,
            owner,
            axes,
            domain,
            origin: Origin::Declared,
        });
        Some(Meaning::Variable(self.model.variables.len() - 1))
    }

    pub(super) fn initial_value(
        &mut self,
        id: VariableId,
        array: &'a syntax::Array,
        value: &'a syntax::Expr,
    ) -> Option<Fill> {
        let own = self.bind_own();
        let Variable { axes, domain, .. } = self.model.variables[id].clone();
        let axes = &axes[usize::from(own.is_some())..];
        let place = Place::Initial(array.name.span.start);
        let (fill, _) = self.in_place(place, |checker| checker.fill(array, axes, value, Some(domain.ty())))?;
        let count = self.model.elements(axes) as i64;
        if matches!(fill, Fill::Shuffle(_)) && !matches!(domain, Domain::Range(low, high) if low <= 1 && count <= high)
        {
            let error = Diagnostic::error("E0308", format!("`shuffle()` gives the numbers 1..{count}"));
            return self.fail(error.at(value.span, format!("they do not all fit `{}`", self.show_domain(domain))));
        }
        Some(for_each_instance(own, fill))
    }

    fn init(&mut self, id: DeclarationId, array: &'a syntax::Array, value: &'a syntax::Expr) -> Option<Meaning> {
        let own = self.bind_own();
        let place = Place::Initial(array.name.span.start);
        let (fill, ty, mut axes) = self.in_place(place, |checker| checker.named_value(array, value))?;
        let detail = format!("{}: {}", self.show_axes(&axes), self.show_type(ty));
        axes.splice(..0, self.own_axis(self.scope.process));
        self.count_elements(&axes, array.name.span)?;
        let local = self.add_local(id, ty, axes);
        self.index.declarations[id].detail = detail;
        // Nothing above an `init` may read it, so this is its turn in text order.
        self.model.setup.push(Setup::Init(local, for_each_instance(own, fill)));
        Some(Meaning::Local(local))
    }

    fn def(&mut self, id: DeclarationId, written: &'a [syntax::Binder], body: &'a syntax::Expr) -> Option<Meaning> {
        self.limit_axes(written.iter().map(|parameter| parameter.name.span))?;
        let own = self.bind_own();
        let (parameters, body) = self.scoped(body.span, |checker| {
            let parameters = all(written.iter().map(|parameter| {
                let domain = checker.domain(&parameter.domain);
                checker.bind_to(&parameter.name, Role::Parameter, domain).zip(domain)
            }));
            (parameters, checker.in_place(Place::Def, |checker| checker.expr(body)))
        });
        let (mut parameters, body) = (parameters?, body?);
        let show = |&(local, domain): &(LocalId, Domain)| {
            format!("{}: {}", self.model.locals[local].name, self.show_domain(domain))
        };
        let list = parameters.iter().map(show).collect::<Vec<_>>().join(", ");
        let list = if list.is_empty() { list } else { format!("({list})") };
        self.index.declarations[id].detail = format!("{list}: {}", self.show_type(body.ty));
        parameters.splice(..0, own.zip(self.own_axis(self.scope.process)));
        self.model.defs.push(Def { parameters, body });
        let summary = Summary { reads: self.scope.reads.clone(), height: self.scope.deepest - self.depth };
        Some(Meaning::Def(self.model.defs.len() - 1, Rc::new(summary)))
    }
}

/// Gives a member's fill the leading axis of its replicated process.
fn for_each_instance(own: Option<LocalId>, mut fill: Fill) -> Fill {
    if let (Some(own), Fill::Each { names, .. }) = (own, &mut fill) {
        names.insert(0, Some(own));
    }
    fill
}
