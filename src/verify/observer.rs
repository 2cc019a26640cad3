//! One case of a claim, as a marked system.

use super::claims::{Marking, Role, for_some, objective, premise};
use super::reading::Reading;
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::gates::{Bad, Circuit};
use crate::group::Group;
use crate::ir::Machine;
use crate::limits::Limit;
use crate::marked::{Mark, Marked, MarkedGates, Observed, System, Wait};
use crate::model::{Claim, Expr, ExprKind, Property};
use crate::quotient::Quotient;

/// What is asked of the marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    /// No step is decisive.
    Never,
    /// Some step is.
    Sometimes,
    /// The goal surely comes within this many steps of each premise.
    Within(u64),
    /// It comes with probability 1, on every fair schedule.
    Eventually,
}

pub struct Observer<'s> {
    pub observed: Observed<'s>,
    pub objective: Objective,
    /// P of `P leadsto Q`, or of `always P => Q`.
    pub premise: Mark,
    /// Q of `P leadsto Q`.
    pub goal: Mark,
    /// The step settles the claim: it refutes `always` or `before`, or it proves `reachable`.
    pub decisive: Mark,
    /// It permutes a model's states and keeps the marks.
    pub group: Group,
    /// How many of the last outputs and variables are the claim's own, which a run does not show.
    pub(super) hidden_outputs: usize,
    pub(super) hidden_variables: usize,
    /// Whether a counterexample is about a premise in an earlier step.
    pub(super) waits: bool,
}

impl<'s> Observer<'s> {
    fn of_observed(observed: Observed<'s>, objective: Objective) -> Observer<'s> {
        Observer {
            group: Group::trivial(observed.machine().alphabet().sorts().points()),
            observed,
            objective,
            premise: Mark::Always,
            goal: Mark::Never,
            decisive: Mark::Never,
            hidden_outputs: 0,
            hidden_variables: 0,
            waits: false,
        }
    }

    fn of_marking(system: System<'s>, marking: Marking, claim: &Claim) -> Observer<'s> {
        let added = &marking.model.variables[system.model.variables.len()..];
        let hidden_variables = added.iter().map(|variable| marking.model.elements(&variable.axes)).sum();
        let observer = Observer::of_observed(Observed::new(system, marking.model), objective(claim));
        let first = observer.machine().alphabet().outputs.len() - Role::ALL.len();
        let [has_premise, goal, decisive] = Role::ALL.map(|role| Mark::With((first + role as usize) as u32));
        let premise = premise(claim).map_or(Mark::Always, |_| has_premise);
        let waits = !matches!(claim, Claim::Always(_));
        Observer { premise, goal, decisive, hidden_outputs: Role::ALL.len(), hidden_variables, waits, ..observer }
    }

    /// Of one case.
    pub fn new(
        system: impl Into<System<'s>>,
        property: &Property,
        binding: &[i64],
    ) -> Result<Observer<'s>, Diagnostic> {
        let (system, claim) = (system.into(), &property.claim);
        Ok(Observer::of_marking(system, Marking::of_case(system.model, claim, &property.binders, binding)?, claim))
    }

    /// Of all cases of an invariant that has no `past`.
    pub fn of_all_cases(system: System<'s>, property: &Property, invariant: &Expr) -> Observer<'s> {
        let mut marking = Marking::new(system.model);
        let premise = premise(&property.claim).map(|premise| (Role::Premise, premise.clone()));
        for (role, condition) in premise.into_iter().chain([(Role::Decisive, invariant.clone().negated())]) {
            // A program evaluates an aggregate once for each state. As gates, a loop is far smaller than a count.
            match system.design {
                None => marking.mark_if(role, for_some(&property.binders, condition)),
                Some(_) => marking.mark_if_any(role, &property.binders, condition),
            }
        }
        Observer::of_marking(system, marking, &property.claim)
    }

    /// Of one of a design's own assertions or covers.
    pub fn of_assertion(design: &'s Circuit, assertion: &Bad) -> Observer<'s> {
        let objective = if assertion.is_cover { Objective::Sometimes } else { Objective::Never };
        Observer {
            premise: assertion.premise.map_or(Mark::Always, Mark::With),
            decisive: Mark::With(assertion.signal),
            ..Observer::of_observed(Observed::Design(design), objective)
        }
    }

    /// Of `true leadsto false`, which fails exactly when some fair run can keep to the assumptions for ever.
    pub fn of_survival(observed: Observed<'s>) -> Observer<'s> {
        Observer::of_observed(observed, Objective::Eventually)
    }

    pub fn under(self, group: Group) -> Observer<'s> {
        Observer { group, ..self }
    }

    /// Whether the assumptions may let one instance move where they let another not.
    pub fn may_block_a_mover(&self) -> bool {
        let Observed::Model(program) = &self.observed else { return false };
        let (model, has_movers) = (&program.model, !self.machine().alphabet().movers.is_empty());
        let mover = Reading::new(model, |part| matches!(part.kind, ExprKind::Moves(..)));
        has_movers && model.assumes.iter().any(|assume| mover.within(assume))
    }

    /// For the goal, from a premise on.
    pub fn wait(&self) -> Wait {
        Wait { premise: self.premise, lasts: !self.goal }
    }
}

impl<'s> Marked<'s> for Observer<'s> {
    fn machine(&self) -> &dyn Machine {
        self.observed.machine()
    }

    fn marks(&self) -> Vec<u32> {
        [self.premise, self.goal, self.decisive].into_iter().filter_map(Mark::output).collect()
    }

    fn may_fail(&self) -> bool {
        self.observed.may_fail()
    }

    fn quotient(&self, _: Option<usize>) -> Quotient<'_> {
        let quotient = self.observed.quotient(self.machine(), &self.group, self.marks());
        match self.objective {
            Objective::Never | Objective::Sometimes | Objective::Within(_) => quotient.merging_choices(),
            Objective::Eventually => quotient,
        }
    }

    fn has_gates(&self) -> bool {
        true
    }

    fn gates(&self, budget: &mut Budget) -> Result<MarkedGates<'s>, Limit> {
        self.observed.gates(budget)
    }

    /// A fair schedule is shown by a loop.
    fn shows_loops(&self) -> bool {
        self.objective == Objective::Eventually && !self.machine().alphabet().movers.is_empty()
    }
}
