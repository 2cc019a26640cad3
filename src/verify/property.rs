//! Checks a property: one case of each orbit, each on its own quotient, or all cases of an invariant on one.

use std::sync::atomic::Ordering::Relaxed;

use super::claims::{claim_parts, for_some, mentions, objective, premise};
use super::finding::Finding;
use super::hidden_symmetry;
use super::marks::Objective;
use super::observer::{Observed, Observer, System};
use super::search::{Answer, Examined, examine};
use super::space::Space;
use super::tally::Tally;
use crate::group::Group;
use crate::ir::{Draft, Halt, Machine, Runner, bits};
use crate::limits::{Limits, Stop};
use crate::model::{Claim, Expr, ExprKind, Model, Property, Structure};
use crate::quotient::{CaseOrbits, Cases, Path, Representative, show_binding, stabiliser, unconfirmed};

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
    pub(super) fn group(self, system: System, claims: &[&Expr]) -> Group {
        match (self, system.design) {
            (Reduction::Symmetry, None) => Structure::with_claims(system.model, claims).group(),
            _ => Group::trivial(system.model.sorts.points()),
        }
    }
}

/// A search that does not list states. It gets the length that a counterexample has to beat.
pub type Engine<'e> = &'e dyn Fn(&Observer, usize) -> Result<Examined, Stop>;

/// Lists the states of the observer, one for each orbit of the group.
pub fn list_states(observer: &Observer, group: &Group, shorter_than: usize, limits: &Limits) -> Result<Examined, Stop> {
    let quotient = observer.quotient(group);
    let examined = examine(&mut Space::new(&quotient, limits), observer.objective, observer.may_fail(), shorter_than);
    // The memory is free again, though the watcher has not seen that yet.
    limits.progress.out_of_memory.store(false, Relaxed);
    examined
}

struct Checker<'c> {
    system: System<'c>,
    property: &'c Property,
    engine: Option<Engine<'c>>,
    cases: Cases,
    /// What the text of the model and the claim allows.
    group: Group,
    limits: &'c Limits,
}

fn use_group(finding: &mut Finding, group: &Group) {
    if !group.generators().is_empty() {
        (finding.method, finding.group) = ("symmetry".to_owned(), Some(group.clone()));
    }
}

impl Checker<'_> {
    /// Gives the number of branches that it took.
    fn check_case(&self, case: &Representative, tally: &mut Tally) -> Result<usize, Stop> {
        let Checker { system, property, limits, .. } = *self;
        limits.check()?;
        let observer = Observer::new(system, property, &case.binding)?;
        let examined = match self.engine {
            Some(engine) => engine(&observer, tally.shortest())?,
            None => {
                let fixing = stabiliser(system.model, &property.binders, &case.binding, &self.group, limits)?;
                list_states(&observer, &fixing, tally.shortest(), limits)?
            }
        };
        let branches = examined.branches;
        tally.add(case, examined, &observer, limits).map(|()| branches)
    }

    /// Fewer than `count` representatives, under a larger group than the text's, if that is worth `branches`.
    fn fewer_cases(
        &self,
        count: usize,
        branches: usize,
        finding: &mut Finding,
    ) -> Result<Option<Vec<Representative>>, Stop> {
        let Checker { system: System { model, .. }, property, limits, .. } = *self;
        let allowed = hidden_symmetry::claim_group(model, property);
        if self.cases.orbits(&allowed, limits)?.representatives.len() == count {
            return Ok(None);
        }
        let Some(found) = hidden_symmetry::find(model, property, [&self.group, &allowed], branches, limits)? else {
            return Ok(None);
        };
        let fewer = Some(self.cases.orbits(&found.group, limits)?.representatives).filter(|fewer| fewer.len() < count);
        if fewer.is_some() {
            use_group(finding, &found.group);
            finding.doubt = found.doubt;
            finding.notes.push(format!("the text hides this symmetry; {} shows it", found.evidence));
        }
        Ok(fewer)
    }

    fn check_each_case(
        &self,
        mut chosen: Vec<Representative>,
        seeks_symmetry: bool,
        tally: &mut Tally,
    ) -> Result<(), Stop> {
        // The first case comes first under any group. It shows what the others would cost.
        let branches = self.check_case(&chosen[0], tally)?.saturating_mul(chosen.len() - 1);
        if seeks_symmetry && chosen.len() > 1 {
            match self.fewer_cases(chosen.len(), branches, &mut tally.finding) {
                Ok(Some(fewer)) => {
                    tally.recount_idle(&fewer[0]);
                    chosen = fewer;
                }
                Ok(None) | Err(Stop::Limit(_)) => {}
                Err(error) => return Err(error),
            }
        }
        for case in &chosen[1..] {
            if matches!(tally.failure, Some((_, None))) {
                break;
            }
            self.check_case(case, tally)?;
        }
        Ok(())
    }

    /// The invariant, if one search can check all its cases. Fixing no case, that search keeps the whole group.
    fn joint_invariant(&self, reduction: Reduction) -> Option<&Expr> {
        let (model, claim) = (self.system.model, &self.property.claim);
        let Claim::Always(invariant) = claim else { return None };
        let inputs = model.inputs.iter().map(|input| model.elements(&input.axes)).sum::<usize>();
        let is_cheap = self.engine.is_some()
            || self.cases.count() <= MOST_CASES_TOGETHER
                && (inputs <= MOST_INPUTS_TOGETHER || !mentions(model, claim, |it| matches!(it, ExprKind::Input(..))));
        let with_binders = reduction.group(self.system, &[&for_some(&self.property.binders, invariant.clone())]);
        let suits = reduction == Reduction::Symmetry
            && self.cases.count() > 1
            && is_cheap
            && !mentions(model, claim, |it| matches!(it, ExprKind::Past(_)))
            && with_binders.order() == self.group.order();
        suits.then_some(invariant)
    }

    /// The system, with a last output that says for which cases the condition holds.
    fn telling_cases(&self, condition: Expr) -> Observed<'_> {
        let mut model = self.system.model.clone();
        model.add_idle_move();
        self.cases.emit_where(&mut model, &self.property.binders, condition);
        Observed::new(self.system, model)
    }

    /// The first case that the last step of the path breaks.
    fn broken_case(&self, invariant: &Expr, path: &Path) -> Result<usize, Stop> {
        let (observed, last) = (self.telling_cases(invariant.clone().negated()), &path.steps[path.steps.len() - 1]);
        let (outputs, before) = (&observed.machine().alphabet().outputs, path.state(path.steps.len() - 1).clone());
        let own = outputs.first(outputs.families().len() - 1) as u32;
        let own_part = |letter: &[u32]| letter[..letter.partition_point(|&signal| signal < own)].to_vec();
        let branches =
            Runner::new(observed.machine(), self.limits).step(&Some(before), std::slice::from_ref(&last.input))?;
        let taken = branches.into_iter().find(|(letter, ..)| own_part(letter) == own_part(&last.letter));
        taken.and_then(|(letter, ..)| self.cases.emitted(outputs, letter.into_iter()).next()).ok_or_else(unconfirmed)
    }

    /// For each orbit of cases, whether no step in the space has its premise.
    fn idle_orbits(&self, premise: &Expr, orbits: &CaseOrbits, space: &Space) -> Result<Vec<bool>, Stop> {
        let observed = self.telling_cases(premise.clone());
        let (machine, mut is_idle) = (observed.machine(), vec![true; orbits.representatives.len()]);
        let (mut stepper, mut draft) = (machine.stepper(), Draft::new(machine, self.limits));
        for state in space.expanded() {
            draft.clear();
            stepper.step(space.graph().states.get(state), None, &mut draft).map_err(|halt| match halt {
                Halt::Fault(error, _) => Stop::Error(error),
                Halt::Limit(limit) => Stop::Limit(limit),
            })?;
            let signals = (0..draft.branch_count()).flat_map(|branch| bits(draft.branch(branch).0));
            self.cases
                .emitted(&machine.alphabet().outputs, signals)
                .for_each(|case| is_idle[orbits.of_case[case] as usize] = false);
            if !is_idle.contains(&true) {
                break;
            }
        }
        Ok(is_idle)
    }

    fn check_together(&self, invariant: &Expr, orbits: &CaseOrbits, tally: &mut Tally) -> Result<(), Stop> {
        let observer = Observer::of_all_cases(self.system, self.property, invariant);
        let quotient = observer.quotient(&self.group);
        let mut space = Space::new(&quotient, self.limits);
        let examined = match self.engine {
            Some(engine) => engine(&observer, usize::MAX)?,
            None => examine(&mut space, observer.objective, observer.may_fail(), usize::MAX)?,
        };
        self.limits.progress.out_of_memory.store(false, Relaxed);
        let mut case = 0;
        match (&examined.answer, premise(&self.property.claim)) {
            (Answer::Fails(Some(path), _), _) => case = self.broken_case(invariant, path)?,
            (Answer::Holds, Some(premise)) if examined.premise_seen && space.is_complete() => {
                let orbits = orbits.representatives.iter().zip(self.idle_orbits(premise, orbits, &space)?);
                orbits.filter(|orbit| orbit.1).for_each(|(case, _)| tally.add_idle(case));
            }
            _ => {}
        }
        let all = Representative { binding: self.cases.binding(case), cases: self.cases.count() };
        // The run is replayed on the one case that it is said to break.
        tally.add(&all, examined, &Observer::new(self.system, self.property, &all.binding)?, self.limits)?;
        tally.finding.cases_checked = orbits.representatives.len() as u64;
        Ok(())
    }

    fn check(&self, reduction: Reduction, tally: &mut Tally) -> Result<(), Stop> {
        tally.finding.cases = self.cases.count();
        use_group(&mut tally.finding, &self.group);
        let orbits = self.cases.orbits(&self.group, self.limits)?;
        match self.joint_invariant(reduction) {
            Some(invariant) => self.check_together(invariant, &orbits, tally),
            None if orbits.representatives.is_empty() => Ok(()),
            None => {
                let seeks_symmetry = reduction == Reduction::Symmetry && self.system.design.is_none();
                self.check_each_case(orbits.representatives, seeks_symmetry, tally)
            }
        }
    }
}

/// A limit gives an undecided finding, so the only `Stop` is an error. With no engine, states are listed.
pub fn check_property_by(
    engine: Option<Engine>,
    system: System,
    property: &Property,
    reduction: Reduction,
    limits: &Limits,
) -> Result<Finding, Stop> {
    let (model, mut tally) = (system.model, Tally::new(objective(&property.claim)));
    let mut check = || {
        limits.check()?;
        let cases = Cases::new(model, &property.binders, limits)?;
        let group = reduction.group(system, &claim_parts(&property.claim));
        Checker { system, property, engine, cases, group, limits }.check(reduction, &mut tally)
    };
    match check() {
        Err(Stop::Limit(limit)) => tally.give_up(limit),
        other => other?,
    }
    tally.warn_of_emptiness(model, property);
    Ok(tally.conclude(model.process_count, |binding| show_binding(model, &property.binders, binding)))
}

pub fn check_property(
    model: &Model,
    property: &Property,
    reduction: Reduction,
    limits: &Limits,
) -> Result<Finding, Stop> {
    check_property_by(None, model.into(), property, reduction, limits)
}

/// That a design never emits this output.
pub fn check_assertion(
    engine: Option<Engine>,
    design: &dyn Machine,
    signal: u32,
    limits: &Limits,
) -> Result<Finding, Stop> {
    let (observer, alphabet) = (Observer::of_assertion(design, signal), design.alphabet());
    let examined = match engine {
        Some(engine) => engine(&observer, usize::MAX),
        None => list_states(&observer, &Group::trivial(alphabet.sorts().points()), usize::MAX, limits),
    };
    let (mut tally, only) = (Tally::new(Objective::Never), Representative { binding: Vec::new(), cases: 1 });
    tally.finding.cases = 1;
    match examined.and_then(|examined| tally.add(&only, examined, &observer, limits)) {
        Err(Stop::Limit(limit)) => tally.give_up(limit),
        other => other?,
    }
    Ok(tally.conclude(alphabet.processes, |_| Vec::new()))
}
