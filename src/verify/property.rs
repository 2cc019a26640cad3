//! Which cases of a property are examined: one of each orbit, each on its own quotient, or all of an invariant on one.

use super::case::{Answer, Case, Examined};
use super::claims::{claim_parts, for_some, mentions, premise};
use super::finding::Finding;
use super::hidden_symmetry;
use super::observer::Observer;
use super::tally::Tally;
use crate::group::Group;
use crate::ir::{Draft, Halt, Path, Rows, Runner, SINK, bits};
use crate::limits::{Limits, Stop};
use crate::marked::{Observed, System};
use crate::model::{Claim, Expr, ExprKind, Property, Structure};
use crate::quotient::{CaseOrbits, Cases, Representative, stabiliser, unconfirmed};

/// More cases than this take longer to evaluate in every state than one search for them all can save.
const MOST_CASES_TOGETHER: u64 = 1 << 12;
/// Together, the cases may read every input in every step. One alone reads few.
const MOST_INPUTS_TOGETHER: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    None,
    Symmetry,
}

impl Reduction {
    /// The permutations of states that the text of the model and of these claims allows. A design has no such text.
    pub fn group(self, system: System, claims: &[&Expr]) -> Group {
        match (self, system.design) {
            (Reduction::Symmetry, None) => Structure::with_claims(system.model, claims).group(),
            _ => Group::trivial(system.model.sorts.points()),
        }
    }
}

pub struct Plan<'s> {
    system: System<'s>,
    property: &'s Property,
    cases: Cases,
    /// What the text of the model and the claim allows.
    group: Group,
    orbits: CaseOrbits,
    /// The invariant, if one search checks all its cases. Fixing no case, that search keeps the whole group.
    joint: Option<&'s Expr>,
    /// How many of the representatives have been examined.
    done: usize,
    seeks_symmetry: bool,
}

fn use_group(finding: &mut Finding, group: &Group) {
    if !group.generators().is_empty() {
        (finding.method, finding.group) = ("symmetry".to_owned(), Some(group.clone()));
    }
}

impl<'s> Plan<'s> {
    /// `lists_inputs` is as for an [`Engine`](crate::marked::Engine).
    pub fn new(
        system: System<'s>,
        property: &'s Property,
        reduction: Reduction,
        lists_inputs: bool,
        tally: &mut Tally,
        limits: &Limits,
    ) -> Result<Plan<'s>, Stop> {
        limits.check()?;
        let (model, claim) = (system.model, &property.claim);
        let (cases, group) =
            (Cases::new(model, &property.binders, limits)?, reduction.group(system, &claim_parts(claim)));
        tally.finding.cases = cases.count();
        use_group(&mut tally.finding, &group);
        let is_joint = |invariant: &&Expr| {
            let inputs = model.inputs.iter().map(|input| model.elements(&input.axes)).sum::<usize>();
            let reads_few_inputs =
                inputs <= MOST_INPUTS_TOGETHER || !mentions(model, claim, |it| matches!(it, ExprKind::Input(..)));
            let with_binders = || reduction.group(system, &[&for_some(&property.binders, (*invariant).clone())]);
            reduction == Reduction::Symmetry
                && cases.count() > 1
                && (!lists_inputs || cases.count() <= MOST_CASES_TOGETHER && reads_few_inputs)
                && !mentions(model, claim, |it| matches!(it, ExprKind::Past(_)))
                && with_binders().order() == group.order()
        };
        let joint = if let Claim::Always(invariant) = claim { Some(invariant).filter(is_joint) } else { None };
        let seeks_symmetry = reduction == Reduction::Symmetry && system.design.is_none();
        Ok(Plan {
            system,
            property,
            orbits: cases.orbits(&group, limits)?,
            cases,
            group,
            joint,
            done: 0,
            seeks_symmetry,
        })
    }

    /// The first that has not been recorded.
    pub fn next_case(&self, tally: &Tally, limits: &Limits) -> Result<Option<Observer<'s>>, Stop> {
        let Plan { system, property, .. } = *self;
        let Some(case) = self.orbits.representatives.get(self.done).filter(|_| !tally.has_failed_without_run()) else {
            return Ok(None);
        };
        limits.check()?;
        Ok(Some(match self.joint {
            Some(invariant) => Observer::of_all_cases(system, property, invariant).under(self.group.clone()),
            None => {
                let fixing = stabiliser(system.model, &property.binders, &case.binding, &self.group, limits)?;
                Observer::new(system, property, &case.binding)?.under(fixing)
            }
        }))
    }

    pub fn record(&mut self, case: &Case, examined: Examined, tally: &mut Tally, limits: &Limits) -> Result<(), Stop> {
        if let Some(invariant) = self.joint {
            self.record_all(invariant, case, examined, tally, limits)?;
            self.done = self.orbits.representatives.len();
            return Ok(());
        }
        let (others, branches) = (self.orbits.representatives.len() - 1, examined.coverage.branches);
        tally.add(&self.orbits.representatives[self.done], examined, &case.observer, limits)?;
        self.done += 1;
        // The first case comes first under any group. It shows what the others would cost.
        if self.seeks_symmetry && self.done == 1 && others > 0 {
            match self.seek_symmetry(branches.saturating_mul(others), tally, limits) {
                Ok(()) | Err(Stop::Limit(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Takes fewer representatives, under a larger group than the text's, if that is worth `branches`.
    fn seek_symmetry(&mut self, branches: usize, tally: &mut Tally, limits: &Limits) -> Result<(), Stop> {
        let (model, property, count) = (self.system.model, self.property, self.orbits.representatives.len());
        let allowed = hidden_symmetry::claim_group(model, property);
        if self.cases.orbits(&allowed, limits)?.representatives.len() < count
            && let Some(found) = hidden_symmetry::find(model, property, [&self.group, &allowed], branches, limits)?
            && let fewer = self.cases.orbits(&found.group, limits)?
            && fewer.representatives.len() < count
        {
            use_group(&mut tally.finding, &found.group);
            tally.finding.doubt = found.doubt;
            tally.finding.notes.push(format!("the text hides this symmetry; {} shows it", found.evidence));
            tally.recount_idle(&fewer.representatives[0]);
            self.orbits = fewer;
        }
        Ok(())
    }

    /// The system, with a last output that says for which cases the condition holds.
    fn telling_cases(&self, condition: Expr) -> Observed<'s> {
        let mut model = self.system.model.clone();
        model.add_idle_move();
        self.cases.emit_where(&mut model, &self.property.binders, condition);
        Observed::new(self.system, model)
    }

    /// The first case that the last step of the path breaks.
    fn broken_case(&self, invariant: &Expr, path: &Path, limits: &Limits) -> Result<usize, Stop> {
        let (observed, last) = (self.telling_cases(invariant.clone().negated()), &path.steps[path.steps.len() - 1]);
        let (outputs, before) = (&observed.machine().alphabet().outputs, path.state(path.steps.len() - 1).clone());
        let own = outputs.first(outputs.families().len() - 1) as u32;
        let own_part = |letter: &[u32]| letter[..letter.partition_point(|&signal| signal < own)].to_vec();
        let branches =
            Runner::new(observed.machine(), limits).step(&Some(before), std::slice::from_ref(&last.input))?;
        let taken = branches.into_iter().find(|(letter, ..)| own_part(letter) == own_part(&last.letter));
        taken.and_then(|(letter, ..)| self.cases.emitted(outputs, letter.into_iter()).next()).ok_or_else(unconfirmed)
    }

    /// For each orbit of cases, whether no step from these states has its premise.
    fn idle_orbits(&self, premise: &Expr, states: &Rows, limits: &Limits) -> Result<Vec<bool>, Stop> {
        let observed = self.telling_cases(premise.clone());
        let (machine, mut is_idle) = (observed.machine(), vec![true; self.orbits.representatives.len()]);
        let (mut stepper, mut draft) = (machine.stepper(), Draft::new(machine, limits));
        for state in SINK + 1..states.len() as u32 {
            draft.clear();
            stepper.step(states.get(state), None, &mut draft).map_err(|halt| match halt {
                Halt::Fault(error, _) => Stop::Error(error),
                Halt::Limit(limit) => Stop::Limit(limit),
            })?;
            let signals = (0..draft.branch_count()).flat_map(|branch| bits(draft.branch(branch).0));
            for case in self.cases.emitted(&machine.alphabet().outputs, signals) {
                is_idle[self.orbits.of_case[case] as usize] = false;
            }
            if !is_idle.contains(&true) {
                break;
            }
        }
        Ok(is_idle)
    }

    fn record_all(
        &self,
        invariant: &Expr,
        joint: &Case,
        examined: Examined,
        tally: &mut Tally,
        limits: &Limits,
    ) -> Result<(), Stop> {
        let mut broken = 0;
        match (&examined.answer, premise(&self.property.claim), joint.searcher.listed_states()) {
            (Answer::Fails(Some(path), _), ..) => broken = self.broken_case(invariant, path, &limits.for_replay())?,
            (Answer::Holds, Some(premise), Some(states)) if examined.premise_seen => {
                let orbits = self.orbits.representatives.iter().zip(self.idle_orbits(premise, states, limits)?);
                orbits.filter(|orbit| orbit.1).for_each(|(case, _)| tally.add_idle(case));
            }
            _ => {}
        }
        let all = Representative { binding: self.cases.binding(broken), cases: self.cases.count() };
        // The run is replayed on the one case that it is said to break.
        tally.add(&all, examined, &Observer::new(self.system, self.property, &all.binding)?, limits)?;
        tally.finding.cases_checked = self.orbits.representatives.len() as u64;
        Ok(())
    }
}
