//! Symmetry between cases that the text does not show. What is enough depends on the claim:
//!
//! - one that reads variables needs a permutation of the states;
//! - `leadsto` with no bound needs a bisimulation, since its adversary sees the state;
//! - any other depends only on which words are possible.
//!
//! The model is given one more output, a badge, in every step outside the sink. That makes the sink visible, and the
//! badge is drawn so that only the permutations which the claim's own text allows keep it.

use super::claims::{claim_parts, mentions};
use crate::budget::Budget;
use crate::group::{self, Group, Membership, Permutation};
use crate::ir::Explorer;
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::model::{Claim, Domain, Expr, ExprKind, Model, Property, Statement, Structure, Type};
use crate::quotient::Cells;
use crate::symmetry::{Blocks, Doubt, Fingerprints, Notion, Seed, Study, permutes_states};

/// A model with this many branches is explored for its symmetry even if checking every case would be cheaper.
const ALWAYS_AFFORDABLE: usize = 1 << 17;
/// A pass over a built graph is about this much cheaper than building it.
const PASSES_FOR_ONE_BUILD: usize = 64;
/// Comparing possible words can take exponential time, so a larger model gets a bisimulation.
const MOST_STATES_FOR_WORDS: usize = 5000;
const LEAST_PASS_COST: usize = 1 << 10;

/// The permutations that keep the meaning of the claim, whatever the model.
pub fn claim_group(model: &Model, property: &Property) -> Group {
    Structure::with_claims(&model.without_behaviour(), &claim_parts(&property.claim)).group()
}

/// On each sort, `allowed` is a product of symmetric groups or some rotations, as [`Structure::group`] gives.
fn with_badges(model: &Model, allowed: &Group) -> Model {
    let (mut badged, span, orbits) = (model.clone(), model.name_span, allowed.orbits());
    badged.add_idle_move();
    for sort in model.sorts.all() {
        let (points, size) = (model.sorts.range(sort), model.sorts.size(sort));
        let own: Vec<_> = orbits.iter().filter(|orbit| points.contains(&orbit[0])).collect();
        let is_free =
            |orbit: &&Vec<usize>| allowed.contains(&Permutation::cycle(allowed.degree(), &orbit[..orbit.len().min(2)]));
        let is_ring = !own.iter().all(is_free);
        let in_orbits =
            own.iter().zip(0..).flat_map(|(orbit, number)| orbit.iter().map(move |p| (p - points.start, number)));
        let badges: [(_, _, Vec<_>); 2] = [
            (!is_ring || own.len() > 1, Domain::Range(0, own.len() as i64 - 1), in_orbits.collect()),
            (is_ring, Domain::Proc(sort), (0..size).map(|p| (p, (p + 1) % size)).collect()),
        ];
        for (_, second_axis, pairs) in badges.into_iter().filter(|badge| badge.0) {
            let signal = badged.add_output("(badge)", vec![Domain::Proc(sort), second_axis]);
            badged.epilogue.extend(pairs.into_iter().map(|(first, second)| {
                let indices = [(Type::Proc(sort), first), (second_axis.ty(), second)];
                Statement::Emit { signal, indices: indices.map(|(ty, at)| Expr::literal(ty, at as i64, span)).into() }
            }));
        }
    }
    badged
}

/// Permuting the states or, where that is enough, being bisimilar.
struct Likeness<'e, 'm> {
    explorer: &'e mut Explorer<'m>,
    known: &'e Group,
    /// The state's cells, if the states must be permuted.
    cells: Option<Cells>,
    fingerprints: Fingerprints,
    seed: Seed,
    /// In passes over the graph.
    budget: Budget,
    doubt: Doubt,
}

impl Likeness<'_, '_> {
    fn holds_for(&mut self, permutation: &Permutation) -> Result<bool, Limit> {
        self.budget.spend(1)?;
        self.explorer.limits.check()?;
        let sorts = self.explorer.machine.alphabet().sorts();
        if (0..sorts.points()).any(|point| sorts.sort_of(point) != sorts.sort_of(permutation.apply(point))) {
            return Ok(false);
        }
        let (graph, limits) = (self.explorer.transducer(), &self.explorer.limits);
        if self.known.contains(permutation) || permutes_states(self.explorer.machine, graph, permutation, limits) {
            return Ok(true);
        }
        if self.cells.is_some() {
            return Ok(false);
        }
        let blocks = Blocks::joint(graph, graph, &graph.alphabet.renaming(permutation), self.seed, limits)?;
        let is_bisimilar = blocks.start_alike(graph, graph);
        self.doubt = self.doubt.plus(blocks.doubt);
        self.budget.spend(PASSES_FOR_ONE_BUILD as u64 / 4).map(|()| is_bisimilar)
    }
}

impl group::Property for Likeness<'_, '_> {
    fn test(&mut self, permutations: &[Permutation]) -> Result<Membership, Stop> {
        for permutation in permutations {
            if !self.holds_for(permutation)? {
                return Ok(Membership::Outside);
            }
        }
        Ok(Membership::Inside)
    }

    fn fingerprint(&mut self, _: &[usize], colours: &[u32]) -> Result<u64, Stop> {
        self.budget.spend(self.fingerprints.steps as u64)?;
        let states = &self.explorer.transducer().states;
        let summary = |cells: &Cells| {
            let summaries = (1..states.len() as u32).map(|state| cells.summary(states.get(state), colours));
            summaries.fold(0, u64::wrapping_add)
        };
        Ok(self.cells.as_ref().map_or(0, summary) ^ self.fingerprints.of(self.explorer, colours)?)
    }
}

fn search(
    program: &Program,
    claim: &Claim,
    known: &Group,
    budget: usize,
    limits: &Limits,
) -> Result<Option<Found>, Stop> {
    let limits = Limits { max_states: limits.max_states.min(budget), ..limits.clone() };
    let seed = Seed::default().with(&program.model.sources.first().text);
    let mut study = Study::of_machine(program, seed, &limits);
    if !study.explorer.finish_if_small(budget)? {
        return Ok(None);
    }
    let (graph, reads_variables) =
        (study.explorer.transducer(), mentions(&program.model, claim, |part| matches!(part, ExprKind::Variable(..))));
    let passes = budget.saturating_mul(PASSES_FOR_ONE_BUILD) / graph.branch_count().max(LEAST_PASS_COST);
    let words_suffice = !reads_variables && !matches!(claim, Claim::Leadsto { within: None, .. });
    if words_suffice && graph.state_count() <= MOST_STATES_FOR_WORDS {
        study.known = known.clone();
        if let Some((group, proof)) = study.largest_group_if_quick(Notion::Qualitative, None) {
            return Ok(Some(Found { group, evidence: "comparing the possible words", doubt: proof.doubt }));
        }
    }
    let mut fingerprints = Fingerprints::new(&study.explorer, Notion::Exact, seed);
    fingerprints.steps = known.degree().clamp(4, 8);
    let cells = reads_variables.then(|| Cells::of(program));
    let (budget, doubt) = (Budget::new("the search for a group", passes as u64, &limits), Doubt::default());
    let mut likeness = Likeness { explorer: &mut study.explorer, known, cells, fingerprints, seed, budget, doubt };
    let group = Group::search(&program.model.sorts, &mut likeness, &limits)?;
    let evidence = if reads_variables { "renaming the states" } else { "a bisimulation" };
    Ok(Some(Found { group, evidence, doubt: likeness.doubt }))
}

pub struct Found {
    pub group: Group,
    /// What showed it, and the chance that this is wrong.
    pub evidence: &'static str,
    pub doubt: Doubt,
}

/// The largest group within `allowed` that is sound for the cases of this claim, if finding it costs less than
/// `branches`, which is what the cases would. It contains `known`.
pub fn find(
    model: &Model,
    property: &Property,
    [known, allowed]: [&Group; 2],
    branches: usize,
    limits: &Limits,
) -> Result<Option<Found>, Stop> {
    let program = Program::new(with_badges(model, allowed));
    match search(&program, &property.claim, known, (branches / 2).max(ALWAYS_AFFORDABLE), limits) {
        Err(Stop::Limit(_)) => Ok(None),
        other => other,
    }
}
