//! One machine under examination. Its transducer is built once, and only as far as the questions need.

use super::decide::{self, Answer, Method, Proof, Question, explore_within};
use super::early::has_more_branches;
use super::field::{Doubt, Seed};
use super::{Blocks, Notion, Start, largest};
use crate::budget::Budget;
use crate::group::{Group, Permutation};
use crate::ir::{Digraph, Explorer, Machine, Renaming, SINK, SMALL_MODEL_BRANCHES, StateId};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::model::Structure;

/// If the text rules errors out, exploring only serves warnings, and gets this many instance steps.
const WARNING_SCAN_WORK: usize = 30_000;

/// A scan is costly if it does not end within this much work, of which each branch has taken more than the second number.
const QUICK_SCAN_WORK: u64 = 1 << 19;
const COSTLY_BRANCH_WORK: u64 = 64;
/// In place of the first number, if the states will be listed anyway.
const PATIENT_SCAN_WORK: u64 = 1 << 25;

const QUICK_SEARCH: u64 = 2_000;

/// What came of listing a model within some work.
#[derive(Clone, Copy, PartialEq)]
enum Scan {
    /// It is listed whole, or has too many branches.
    Ended,
    Cheap,
    Costly,
}

pub struct Study<'m> {
    pub explorer: Explorer<'m>,
    /// A group under which the machine is known to be symmetric without exploring it.
    pub known: Group,
    pub seed: Seed,
    /// A question that needs more branches than this ends with `Limit::Branches`.
    pub max_branches: usize,
    /// Each branch takes long to list.
    pub is_costly: bool,
    /// Then [`Study::finish_scan`] may yet find a run-time error of this model.
    unscanned: Option<&'m Program>,
    may_fail: bool,
    /// Of the initial distribution, if that rests on a bisimulation.
    pub(super) start_doubt: Doubt,
}

impl<'m> Study<'m> {
    /// For a machine that has no text to read symmetry from, and no run-time errors.
    pub fn of_machine(machine: &'m dyn Machine, seed: Seed, limits: &Limits) -> Study<'m> {
        let known = Group::trivial(machine.alphabet().sorts().points());
        Study {
            explorer: Explorer::new(machine, limits),
            known,
            seed,
            max_branches: usize::MAX,
            is_costly: false,
            unscanned: None,
            may_fail: false,
            start_doubt: Doubt::default(),
        }
    }

    /// Fails if the model is small and has a run-time error.
    pub fn of_model(program: &'m Program, limits: &Limits) -> Result<Study<'m>, Stop> {
        Study::of_wide_model(program, None, false, limits)
    }

    /// As [`Study::of_model`]. If its steps are costly to list, `has_no_error` may spare that, or else it is left due.
    pub fn of_wide_model(
        program: &'m Program,
        has_no_error: Option<&dyn Fn() -> Result<bool, Stop>>,
        explores: bool,
        limits: &Limits,
    ) -> Result<Study<'m>, Stop> {
        let model = &program.model;
        let constants = model.constants.iter().map(|constant| format!("{:?}", constant.value.kind));
        let tables = model.expansions.tables.values().map(|table| format!("{:?}", table.entries));
        let texts = model.sources.0.iter().fold(Seed::default(), |seed, source| seed.with(&source.text));
        let seed = constants.chain(tables).fold(texts, Seed::with);
        let known = Structure::of(model).group();
        let mut study = Study { known, may_fail: program.may_fail, ..Study::of_machine(program, seed, limits) };
        let affordable = WARNING_SCAN_WORK / (model.process_count * model.processes.len().max(1));
        let branches = if program.may_fail { SMALL_MODEL_BRANCHES } else { affordable };
        let work = if explores { PATIENT_SCAN_WORK } else { QUICK_SCAN_WORK };
        study.scanning(|study| {
            let scan = if has_no_error.is_some() { study.scan(branches, work)? } else { Scan::Cheap };
            study.is_costly = scan == Scan::Costly;
            match (scan, has_no_error) {
                (Scan::Costly, Some(has_no_error)) => study.may_fail = program.may_fail && !has_no_error()?,
                (Scan::Ended, _) if !program.may_fail => {}
                _ => drop(study.explorer.finish_if_small(branches)?),
            }
            study.unscanned = (study.is_costly && study.may_fail).then_some(program);
            Ok(())
        })?;
        Ok(study)
    }

    /// No answer may be given before this, unless errors are excluded.
    pub fn finish_scan(&mut self) -> Result<(), Stop> {
        let Some(program) = self.unscanned.filter(|_| self.may_fail) else { return Ok(()) };
        let is_large = has_more_branches(program, SMALL_MODEL_BRANCHES, &self.explorer.limits);
        if !matches!(is_large, Ok(true)) {
            // It has a shortest input for an error.
            self.scanning(|study| study.explorer.finish_if_small(SMALL_MODEL_BRANCHES).map(drop))?;
        }
        is_large.map(|_| self.unscanned = None)
    }

    /// Lists the model if that takes next to no work. The scan may have stopped short of that.
    pub fn glance(&mut self) -> Result<(), Stop> {
        if self.is_costly {
            return Ok(());
        }
        self.scanning(|study| study.scan(SMALL_MODEL_BRANCHES, QUICK_SCAN_WORK / 4).map(drop))
    }

    /// A scan has a bound of its own, and `--max-states` must not hide an error from it.
    fn scanning(&mut self, scan: impl FnOnce(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        let most = std::mem::replace(&mut self.explorer.limits.max_states, usize::MAX);
        let scanned = scan(self);
        (self.may_fail, self.explorer.limits.max_states) = (!self.errors_excluded(), most);
        if self.explorer.transducer().state_count() > most {
            self.explorer = Explorer::new(self.explorer.machine, &self.explorer.limits);
        }
        scanned
    }

    fn scan(&mut self, branches: usize, work: u64) -> Result<Scan, Stop> {
        let mut budget = Budget::new("the scan", work, &self.explorer.limits);
        while !self.explorer.is_complete() {
            match self.explorer.deepen(branches, &mut budget) {
                Err(Stop::Limit(Limit::Branches)) => break,
                Err(Stop::Limit(Limit::Work(_))) => {
                    let listed = self.explorer.transducer().branch_count() as u64;
                    return Ok(if work - budget.left() > COSTLY_BRANCH_WORK * listed {
                        Scan::Costly
                    } else {
                        Scan::Cheap
                    });
                }
                other => other?,
            }
        }
        Ok(Scan::Ended)
    }

    /// From now on only the transducer counts, not what the text shows.
    pub fn forget_text(&mut self) {
        self.known = Group::trivial(self.known.degree());
    }

    /// Any start but the machine's own takes all its states.
    pub fn start(&mut self, start: Start) -> Result<(), Stop> {
        if start == Start::Initial {
            return Ok(());
        }
        explore_within(&mut self.explorer, usize::MAX, self.max_branches)?;
        let transducer = self.explorer.transducer();
        let states =
            if start == Start::Steady { self.steady_states()? } else { (SINK + 1..transducer.expanded()).collect() };
        let blocks = Blocks::of(transducer, self.seed.with("start"), &self.explorer.limits)?;
        self.explorer.restart(blocks.uniform_start(&states));
        self.start_doubt = blocks.doubt;
        Ok(())
    }

    /// Those to which a run can always return, unless it enters the sink.
    fn steady_states(&self) -> Result<Vec<StateId>, Stop> {
        let transducer = self.explorer.transducer();
        let successors = |state| transducer.edges_of(state).iter().map(|edge| edge.next).filter(|&next| next != SINK);
        let graph: Digraph = (0..transducer.expanded()).map(successors).collect();
        let components = graph.components(&self.explorer.limits)?;
        let component = |state: StateId| components[state as usize] as usize;
        let mut can_be_left = vec![false; components.len()];
        for state in graph.nodes() {
            can_be_left[component(state)] |= successors(state).any(|next| component(next) != component(state));
        }
        Ok(graph.nodes().filter(|&state| state != SINK && !can_be_left[component(state)]).collect())
    }

    /// Whether no run of the machine can raise a run-time error.
    pub fn errors_excluded(&self) -> bool {
        !self.may_fail || self.explorer.is_complete()
    }

    /// Another method has seen every step.
    pub fn exclude_errors(&mut self) {
        self.may_fail = false;
    }

    fn question(&self, notion: Notion, depth: Option<usize>) -> Question {
        // What an earlier question covered says nothing about this one.
        self.explorer.limits.forget_steps();
        Question { notion, depth: depth.unwrap_or(usize::MAX), seed: self.seed, max_branches: self.max_branches }
    }

    fn doubting_start(&self, answer: Answer) -> Answer {
        match answer {
            Answer::Alike(proof) => Answer::Alike(Proof { doubt: proof.doubt.plus(self.start_doubt), ..proof }),
            different => different,
        }
    }

    /// Is it symmetric under each of the permutations, and so under their group? A witness gives the position of one.
    pub fn check(
        &mut self,
        permutations: &[Permutation],
        notion: Notion,
        depth: Option<usize>,
    ) -> Result<Answer, Stop> {
        let open: Vec<usize> = (0..permutations.len()).filter(|&at| !self.known.contains(&permutations[at])).collect();
        if open.is_empty() && !self.known.generators().is_empty() {
            return Ok(Answer::Alike(Proof::certain(Method::Structural)));
        }
        let unproved: Vec<Permutation> = open.iter().map(|&at| permutations[at].clone()).collect();
        let question = self.question(notion, depth);
        let mut answer = decide::under_permutations(&mut self.explorer, &unproved, question)?;
        if let Answer::Different(witness) = &mut answer {
            witness.renaming = open[witness.renaming];
        }
        Ok(self.doubting_start(answer))
    }

    /// Does it behave as `other` does on the signals that `matching` gives?
    pub fn compare(
        &mut self,
        other: &mut Study<'m>,
        matching: Renaming,
        notion: Notion,
        depth: Option<usize>,
    ) -> Result<Answer, Stop> {
        let question = Question { seed: self.seed.with(other.seed), ..self.question(notion, depth) };
        let answer = decide::between(&mut self.explorer, &mut other.explorer, matching, question)?;
        Ok(other.doubting_start(self.doubting_start(answer)))
    }

    pub fn largest_group(&mut self, notion: Notion, depth: Option<usize>) -> Result<(Group, Proof), Stop> {
        self.search_group(notion, depth, u64::MAX)
    }

    /// The largest group, if a short search finds it.
    pub fn largest_group_if_quick(&mut self, notion: Notion, depth: Option<usize>) -> Option<(Group, Proof)> {
        self.search_group(notion, depth, QUICK_SEARCH).ok()
    }

    fn search_group(&mut self, notion: Notion, depth: Option<usize>, most: u64) -> Result<(Group, Proof), Stop> {
        let question = self.question(notion, depth);
        let found = largest::largest(&mut self.explorer, &self.known, question, most);
        self.explorer.limits.forget_steps();
        found.map(|(group, proof)| (group, Proof { doubt: proof.doubt.plus(self.start_doubt), ..proof }))
    }
}
