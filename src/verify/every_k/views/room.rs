//! How many processes an instance needs so that it has every step, error and failure that a larger one has.

use std::collections::BTreeSet;

use super::cost::{Cost, Costs, FREE};
use super::witnesses::{Place, Use, Witnesses};
use crate::budget::Budget;
use crate::diagnostic::Span;
use crate::limits::{Limit, Limits};
use crate::model::history::outer_locals;
use crate::model::{
    Binders, Domain, Expr, ExprKind, Fill, LocalId, Process, Rule, Schedule, Setup, Statement, VariableId,
};
use crate::verify::every_k::problem::{Obstacle, Problem};

/// For reading the text, in which each call of a `def` counts anew.
const WORK: u64 = 2_000_000;

pub struct Room {
    /// The witnesses of a step or of the start, which come on top of the processes of a view.
    beside_view: u64,
    /// The witnesses of an error or of a failure of the claim.
    for_failure: u64,
    pub is_ordered: bool,
    /// The pointers that each rule of each process follows, and those that the claim does.
    pub followed_by_rules: Vec<Vec<BTreeSet<Place>>>,
    pub followed_by_claim: BTreeSet<Place>,
}

/// An assignment, with the further witnesses that it takes to show it in conflict with another.
struct Write {
    variable: VariableId,
    witnesses: u64,
    /// Several turns of a loop may write the same element.
    is_repeated: bool,
}

struct Reader<'a> {
    witnesses: Witnesses<'a>,
    /// The binders over processes of the enclosing loops, and all locals that vary with them.
    looping: Vec<LocalId>,
    varying: Vec<LocalId>,
    /// The witnesses of the effects within such loops that not every process has for itself.
    common_effects: Cost,
    writes: Vec<Write>,
}

type Found = Result<Costs, Limit>;

fn count(processes: usize) -> Cost {
    Cost::Processes(processes as u64)
}

impl Reader<'_> {
    fn is_process(&self, local: LocalId) -> bool {
        self.witnesses.problem.is_process(self.witnesses.model.locals[local].ty)
    }

    fn fill(&mut self, fill: &Fill, axes: &[Domain], domain: Option<Domain>, span: Span) -> Found {
        let witnesses = &mut self.witnesses;
        let on_processes = axes.iter().filter(|axis| witnesses.problem.is_process(axis.ty())).count();
        let element = match (fill, domain) {
            (Fill::Each { value, .. }, Some(domain)) => witnesses.fitted(value, domain, Use::Followed)?,
            (Fill::Each { value, .. }, None) => witnesses.expr(value)?,
            (Fill::Shuffle(span), _) if axes.last().is_some_and(|axis| witnesses.problem.is_process(axis.ty())) => {
                Costs::of(Cost::Unbounded(*span, "a `shuffle()`"))
            }
            (Fill::Shuffle(_), _) => Costs::of(FREE).may_fail(),
        };
        let elements = (on_processes == 0).then(|| witnesses.model.elements(axes) as u64);
        let error = count(on_processes).plus(element.error);
        Ok(Costs { error, ..Costs::of(element.value().repeated(elements, span)) })
    }

    /// Notes an effect on the element with these indices, and says whether several turns of a loop may have it.
    fn note_effect(&mut self, indices: &[Expr]) -> bool {
        let is_index = |binder: &LocalId| {
            indices.iter().any(|index| matches!(index.kind, ExprKind::Local(local, _) if local == *binder))
        };
        if self.looping.iter().all(is_index) {
            return false;
        }
        let varies = |index: &&Expr| {
            let mut draws = false;
            index.walk(&mut |part| draws |= matches!(part.kind, ExprKind::Flip(_) | ExprKind::Draw(..)));
            draws || outer_locals(index).iter().any(|local| self.varying.contains(local))
        };
        self.common_effects = self.common_effects.plus(match indices.iter().find(varies) {
            Some(index) => Cost::Unbounded(index.span, "a loop in which one process acts on another"),
            None => count(self.looping.len()),
        });
        true
    }

    fn for_loop(&mut self, binders: &Binders, body: &[Statement]) -> Found {
        let (looping, varying) = (self.looping.len(), self.varying.len());
        for binder in &binders.binders {
            self.looping.extend(self.is_process(binder.local).then_some(binder.local));
        }
        if !self.looping.is_empty() {
            self.varying.extend(binders.binders.iter().map(|binder| binder.local));
        }
        let span = self.witnesses.model.locals[binders.binders[0].local].span;
        let (scope, _) = self.witnesses.within(span, binders, |_| Ok(Costs::of(FREE)))?;
        let turn = scope.filter.choose(self.block(body)?, Costs::of(FREE));
        self.looping.truncate(looping);
        self.varying.truncate(varying);
        let mut value = turn.value().repeated(scope.bindings, span);
        if looping == 0 {
            value = value.plus(std::mem::replace(&mut self.common_effects, FREE));
        }
        Ok(Costs { error: scope.processes.plus(turn.error), ..Costs::of(value) })
    }

    fn statement(&mut self, statement: &Statement) -> Found {
        let model = self.witnesses.model;
        match statement {
            Statement::Assign { variable, indices, value, .. } => {
                let declared = &model.variables[*variable];
                // Two pointers to dropped processes look alike, so a conflict needs their targets.
                let is_copy = self.witnesses.problem.is_process(value.ty)
                    && !matches!(value.kind, ExprKind::Local(..) | ExprKind::Value(_));
                let witnesses = self.looping.len() as u64 + u64::from(is_copy);
                let is_repeated = self.note_effect(indices) || is_copy;
                self.writes.push(Write { variable: *variable, witnesses, is_repeated });
                let target = self.witnesses.indices(indices, &declared.axes, Use::Copied)?;
                Ok(target.then(self.witnesses.fitted(value, declared.domain, Use::Copied)?))
            }
            Statement::Emit { signal, indices } => {
                if self.witnesses.problem.steps_matter {
                    self.note_effect(indices);
                }
                self.witnesses.indices(indices, &model.outputs[*signal].axes, Use::Copied)
            }
            Statement::Let(local, fill) => {
                self.varying.extend((!self.looping.is_empty()).then_some(*local));
                self.fill(fill, &model.locals[*local].axes, None, model.locals[*local].span)
            }
            Statement::If(condition, then, otherwise) => {
                Ok(self.witnesses.expr(condition)?.choose(self.block(then)?, self.block(otherwise)?))
            }
            Statement::For(binders, body) => self.for_loop(binders, body),
        }
    }

    fn block(&mut self, statements: &[Statement]) -> Found {
        statements.iter().try_fold(Costs::of(FREE), |costs, statement| Ok(costs.then(self.statement(statement)?)))
    }

    /// A whole block, with the conflicts between its assignments.
    fn body(&mut self, statements: &[Statement]) -> Found {
        let costs = self.block(statements)?;
        let mut writes = std::mem::take(&mut self.writes);
        writes.sort_by_key(|write| (write.variable, write.witnesses));
        let with_itself = writes.iter().map(|write| write.witnesses * if write.is_repeated { 2 } else { 1 });
        let pairs = writes.windows(2).filter(|pair| pair[0].variable == pair[1].variable);
        let conflict = with_itself.chain(pairs.map(|pair| pair[0].witnesses + pair[1].witnesses)).max();
        let in_conflict = costs.value().plus(Cost::Processes(conflict.unwrap_or(0)));
        Ok(Costs { error: costs.error.or(in_conflict), ..costs })
    }

    /// Starts on a move, or a case of the claim, that has these locals. Returns how many processes they hold.
    fn begin(&mut self, locals: impl Iterator<Item = LocalId>) -> Cost {
        self.witnesses.aliases = locals.map(|local| (local, local)).collect();
        self.witnesses.known.clear();
        count(self.witnesses.aliases.keys().filter(|&&local| self.is_process(local)).count())
    }

    fn conjunction<'e>(&mut self, conditions: impl IntoIterator<Item = &'e Expr>, truth: bool) -> Found {
        conditions.into_iter().try_fold(Costs::constant(true), |costs, condition| {
            let condition = self.witnesses.expr(condition)?;
            Ok(costs.and(if truth { condition } else { condition.negated() }))
        })
    }

    /// A step in which `rule` is taken, or none if there is no such rule. `earlier` are the rules that it waits for.
    fn step(
        &mut self,
        process: &Process,
        earlier: &[Rule],
        rule: Option<&Rule>,
    ) -> Result<(Costs, BTreeSet<Place>), Limit> {
        let model = self.witnesses.model;
        let binders = rule.iter().flat_map(|rule| &rule.binders).map(|binder| binder.0);
        let movers = self.begin(process.own.into_iter().chain(binders));
        let earlier = || earlier.iter().map(|rule| &rule.guard);
        let assumes = self.conjunction(&model.assumes, true)?;
        let guard = self.conjunction(rule.map(|rule| &rule.guard), true)?;
        let mut guard_error = assumes.error;
        if guard.error != Cost::Impossible {
            guard_error = assumes.and(self.conjunction(earlier(), false)?).and(guard).error;
        }
        rule.inspect(|rule| self.witnesses.assume(&rule.guard));
        let taken = assumes.yes.plus(self.conjunction(earlier(), false)?.yes).plus(guard.yes);
        let (mut probabilities, mut body) = (Costs::of(FREE), Costs::of(FREE));
        for branch in rule.iter().flat_map(|rule| &rule.branches) {
            probabilities = probabilities.then(self.witnesses.expr(&branch.probability)?);
            body = body.or(self.body(&branch.body)?);
        }
        self.witnesses.known.clear();
        let effects = probabilities.may_fail().then(body).then(self.body(&model.epilogue)?);
        let followed = std::mem::take(&mut self.witnesses.followed);
        let kept = movers.plus(count(followed.len()));
        let error = kept.plus(guard_error.or(taken.plus(effects.error)));
        Ok((Costs { error, ..Costs::of(kept.plus(taken).plus(effects.value())) }, followed))
    }

    fn start(&mut self) -> Found {
        let (model, mut costs) = (self.witnesses.model, Costs::of(FREE));
        for setup in &model.setup {
            costs = costs.then(match setup {
                Setup::Variable(variable, fill) => {
                    let variable = &model.variables[*variable];
                    self.fill(fill, &variable.axes, Some(variable.domain), variable.span)?
                }
                Setup::Init(local, fill) => {
                    self.fill(fill, &model.locals[*local].axes, None, model.locals[*local].span)?
                }
            });
        }
        // Whatever a pointer holds by now is a witness already. Initial views come from real instances, so ids that
        // are used only here need no order.
        self.witnesses.followed.clear();
        self.witnesses.is_ordered = false;
        Ok(Costs::of(Cost::Processes(std::mem::take(&mut self.witnesses.named))).then(costs))
    }
}

impl Room {
    /// For the claim that `invariant` holds for all bindings.
    pub fn new(problem: &Problem, binders: &Binders, invariant: &Expr, limits: &Limits) -> Result<Room, Obstacle> {
        let model = &problem.open.model;
        let (aliases, known, followed) = Default::default();
        let budget = Budget::new("reading the model for views", WORK, limits);
        let witnesses = Witnesses { problem, model, budget, aliases, known, followed, is_ordered: false, named: 0 };
        let steps_matter = problem.steps_matter;
        let (looping, varying, writes) = Default::default();
        let mut reader = Reader { witnesses, looping, varying, common_effects: FREE, writes };

        let start = reader.start()?;
        let (mut step, mut followed_by_rules) = (Costs::of(FREE), Vec::new());
        for process in &model.processes {
            let mut followed = Vec::new();
            for (position, rule) in process.rules.iter().enumerate() {
                let earlier = if model.schedule == Schedule::Any { &[] } else { &process.rules[..position] };
                let (costs, pointers) = reader.step(process, earlier, Some(rule))?;
                step = step.or(costs);
                followed.push(pointers);
            }
            if steps_matter && model.schedule != Schedule::Any {
                step = step.or(reader.step(process, &process.rules, None)?.0);
            }
            followed_by_rules.push(followed);
        }
        if steps_matter && model.processes.is_empty() {
            step = reader.step(&Process { name: String::new(), own: None, rules: Vec::new() }, &[], None)?.0;
        }

        reader.begin(std::iter::empty());
        let (scope, claim) = reader.witnesses.within(invariant.span, binders, |witnesses| {
            witnesses.aliases.extend(binders.binders.iter().map(|binder| (binder.local, binder.local)));
            witnesses.expr(invariant)
        })?;
        let broken = scope.filter.and(claim.negated());
        let Witnesses { followed: followed_by_claim, is_ordered, named, .. } = reader.witnesses;
        let case = scope.processes.plus(count(followed_by_claim.len())).plus(broken.yes.or(broken.error));
        let failure = case.plus(if steps_matter { step.value() } else { FREE }).or(step.error);

        let number = |cost| match cost {
            Cost::Impossible => Ok(0),
            Cost::Processes(count) => Ok(count),
            Cost::Unbounded(span, what) => Err(Obstacle::Unsupported(span, what)),
        };
        let beside_view = number(step.value().plus(Cost::Processes(named)).or(start.value()))?;
        let for_failure = number(failure.plus(Cost::Processes(named)).or(start.error))?;
        Ok(Room { beside_view, for_failure, is_ordered, followed_by_rules, followed_by_claim })
    }

    /// The size of the instances to step, for views of this many processes.
    pub fn instance_size(&self, view_size: usize) -> u64 {
        self.beside_view.saturating_add(view_size as u64).max(self.for_failure)
    }
}
