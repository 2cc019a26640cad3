//! How many processes an instance needs so that it has every step, error and failure that a larger one has.

use std::collections::BTreeSet;

use super::cost::{Cost, Costs, FREE};
use super::witnesses::{Place, Use, Witnesses};
use crate::budget::Budget;
use crate::diagnostic::Span;
use crate::limits::{Limit, Limits};
use crate::model::history::outer_locals;
use crate::model::{
    Binders, Domain, Expr, ExprKind, Fill, LocalId, Process, Rule, Schedule, Setup, Statement, Variable, VariableId,
};
use crate::verify::every_k::problem::{Obstacle, Problem};
use crate::verify::reading::walk_with_defs;

/// For reading the text, in which each call of a `def` counts anew.
const WORK: u64 = 2_000_000;

pub struct Room {
    step: Need,
    start: Need,
    pub is_ordered: bool,
    pub uses_ring: bool,
    /// The pointers that each rule of each process follows, and those that the claim does.
    pub followed_by_rules: Vec<Vec<BTreeSet<Place>>>,
    pub followed_by_claim: BTreeSet<Place>,
}

/// The witnesses that are kept for the steps, or for the start.
struct Need {
    /// On top of the processes of a view: in all, and for each of them.
    beside_view: u64,
    beside_each: u64,
    /// Of an error, or of a failure of the claim.
    for_failure: u64,
}

/// What one rule needs.
struct Step {
    costs: Costs,
    /// The witnesses that lie outside a view which the step changes.
    beside_view: Cost,
    followed: BTreeSet<Place>,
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
    /// Each assignment of the step so far has at least this many of the move's processes as its indices.
    written_movers: Option<u64>,
}

type Found = Result<Costs, Limit>;

fn count(processes: usize) -> Cost {
    Cost::Processes(processes as u64)
}

impl Reader<'_> {
    fn is_process(&self, local: LocalId) -> bool {
        self.witnesses.problem.is_process(self.witnesses.model.locals[local].ty)
    }

    /// One element of an array.
    fn element(&mut self, fill: &Fill, axes: &[Domain], domain: Option<Domain>) -> Found {
        let witnesses = &mut self.witnesses;
        match (fill, domain) {
            (Fill::Each { value, .. }, Some(domain)) => witnesses.fitted(value, domain, Use::Followed),
            (Fill::Each { value, .. }, None) => witnesses.expr(value),
            (Fill::Shuffle(span), _) if axes.last().is_some_and(|axis| witnesses.problem.is_process(axis.ty())) => {
                Ok(Costs::of(Cost::Unbounded(*span, "a `shuffle()`")))
            }
            (Fill::Shuffle(_), _) => Ok(Costs::of(FREE).may_fail()),
        }
    }

    /// How many of the axes are over the processes, and how many elements the others make.
    fn extent(&self, axes: &[Domain]) -> (usize, u64) {
        let others = Vec::from_iter(axes.iter().copied().filter(|axis| !self.witnesses.problem.is_process(axis.ty())));
        (axes.len() - others.len(), self.witnesses.model.elements(&others) as u64)
    }

    /// All elements of an array.
    fn array(&self, element: Costs, axes: &[Domain], span: Span) -> Costs {
        let (on_processes, elements) = self.extent(axes);
        let value = element.value().repeated((on_processes == 0).then_some(elements), span);
        Costs { error: count(on_processes).plus(element.error), ..Costs::of(value) }
    }

    /// A `let` or an `init`.
    fn local(&mut self, local: LocalId, fill: &Fill) -> Found {
        let local = &self.witnesses.model.locals[local];
        let element = self.element(fill, &local.axes, None)?;
        Ok(self.array(element, &local.axes, local.span))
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
                let movers = indices.iter().filter_map(|index| self.witnesses.alias(index));
                let movers = movers.filter(|&local| self.is_process(local)).collect::<BTreeSet<_>>().len() as u64;
                self.written_movers = Some(self.written_movers.map_or(movers, |fewest| fewest.min(movers)));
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
                self.local(*local, fill)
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
    fn step(&mut self, process: &Process, earlier: &[Rule], rule: Option<&Rule>) -> Result<Step, Limit> {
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
        let value = kept.plus(taken).plus(effects.value());
        // A view changes only if it has the processes of an element that is written.
        let beside_view = self.written_movers.take().map_or(Cost::Impossible, |within| value.minus(within));
        Ok(Step { costs: Costs { error, ..Costs::of(value) }, beside_view, followed })
    }

    /// The costs of the start, and what each process of a view needs for its own initial values.
    fn start(&mut self) -> Result<(Costs, Cost), Limit> {
        let (model, mut costs, mut for_each) = (self.witnesses.model, Costs::of(FREE), FREE);
        let fills = model.setup.iter().map(|(Setup::Variable(_, fill) | Setup::Init(_, fill))| fill);
        let mut read = BTreeSet::new();
        walk_with_defs(model, &Vec::from_iter(fills.filter_map(Fill::value)), &mut |part| {
            if let ExprKind::Variable(variable, _) = part.kind {
                read.insert(variable);
            }
        });
        for setup in &model.setup {
            costs = costs.then(match setup {
                Setup::Init(local, fill) => self.local(*local, fill)?,
                Setup::Variable(id, fill) => {
                    let Variable { axes, domain, span, .. } = &model.variables[*id];
                    let mut element = self.element(fill, axes, Some(*domain))?;
                    // If no later value reads it, it matters only for the processes of the view.
                    if let ((1, elements), false) = (self.extent(axes), read.contains(id)) {
                        for_each = for_each.plus(element.value().repeated(Some(elements), *span));
                        element = Costs { error: element.error, ..Costs::of(FREE) };
                    }
                    self.array(element, axes, *span)
                }
            });
        }
        // Whatever a pointer holds by now is a witness already. Initial views come from real instances, so ids that
        // are used only here need no order.
        let witnesses = &mut self.witnesses;
        witnesses.followed.clear();
        (witnesses.is_ordered, witnesses.uses_ring, witnesses.is_at_start) = (false, false, false);
        Ok((Costs::of(Cost::Processes(std::mem::take(&mut witnesses.named))).then(costs), for_each))
    }

    /// For each process: a step for each rule, and then the one in which it takes none, if that matters.
    fn steps(&mut self) -> Result<Vec<Vec<Step>>, Limit> {
        let (model, mut all) = (self.witnesses.model, Vec::new());
        let nobody = Process { name: String::new(), own: None, rules: Vec::new() };
        for process in model.processes.iter().chain(model.processes.is_empty().then_some(&nobody)) {
            let mut steps = Vec::new();
            for (position, rule) in process.rules.iter().enumerate() {
                let earlier = if model.schedule == Schedule::Any { &[] } else { &process.rules[..position] };
                steps.push(self.step(process, earlier, Some(rule))?);
            }
            if self.witnesses.problem.steps_matter && model.schedule != Schedule::Any {
                steps.push(self.step(process, &process.rules, None)?);
            }
            all.push(steps);
        }
        Ok(all)
    }

    /// The witnesses of a binding for which the invariant is false or an error.
    fn broken_case(&mut self, binders: &Binders, invariant: &Expr) -> Result<Cost, Limit> {
        self.begin(std::iter::empty());
        let (scope, claim) = self.witnesses.within(invariant.span, binders, |witnesses| {
            witnesses.aliases.extend(binders.binders.iter().map(|binder| (binder.local, binder.local)));
            witnesses.expr(invariant)
        })?;
        let broken = scope.filter.and(claim.negated());
        Ok(scope.processes.plus(count(self.witnesses.followed.len())).plus(broken.yes.or(broken.error)))
    }
}

impl Need {
    fn new(costs: [Cost; 3]) -> Result<Need, Obstacle> {
        let [beside_view, beside_each, for_failure] = costs.map(|cost| match cost {
            Cost::Impossible => Ok(0),
            Cost::Processes(count) => Ok(count),
            Cost::Unbounded(span, what) => Err(Obstacle::Unsupported(span, what)),
        });
        Ok(Need { beside_view: beside_view?, beside_each: beside_each?, for_failure: for_failure? })
    }

    fn size(&self, view_size: usize) -> u64 {
        let with_theirs = self.beside_each.saturating_add(1).saturating_mul(view_size as u64);
        with_theirs.saturating_add(self.beside_view).max(self.for_failure)
    }
}

impl Room {
    /// For the claim that `invariant` holds for all bindings.
    pub fn new(problem: &Problem, binders: &Binders, invariant: &Expr, limits: &Limits) -> Result<Room, Obstacle> {
        let witnesses = Witnesses::new(problem, Budget::new("reading the model for views", WORK, limits));
        let (looping, varying, writes) = Default::default();
        let mut reader = Reader { witnesses, looping, varying, common_effects: FREE, writes, written_movers: None };
        let (start, for_each) = reader.start()?;
        let steps = reader.steps()?;
        let case = reader.broken_case(binders, invariant)?;
        let Witnesses { followed: followed_by_claim, is_ordered, uses_ring, named, .. } = reader.witnesses;

        let most = |cost: fn(&Step) -> Cost| steps.iter().flatten().map(cost).fold(FREE, Cost::or);
        let last_step = if problem.steps_matter { most(|step| step.costs.value()) } else { FREE };
        let (failure, named) = (case.plus(last_step).or(most(|step| step.costs.error)), Cost::Processes(named));
        let step = Need::new([most(|step| step.beside_view).plus(named), FREE, failure.plus(named)])?;
        // Two processes stay no neighbours if the one after each is kept.
        let start = Need::new([start.value(), for_each.plus(count(uses_ring.into())), start.error])?;
        let followed = |steps: Vec<Step>| steps.into_iter().map(|step| step.followed).collect();
        let followed_by_rules = steps.into_iter().map(followed).collect();
        Ok(Room { step, start, is_ordered, uses_ring, followed_by_rules, followed_by_claim })
    }

    /// The size of the instances to step, for views of this many processes.
    pub fn instance_size(&self, view_size: usize) -> u64 {
        self.step.size(view_size)
    }

    /// The initial states of more processes than this have no other views.
    pub fn start_size(&self, view_size: usize) -> u64 {
        self.start.size(view_size).max(self.instance_size(view_size))
    }
}
