//! Symmetry between cases that the text does not show. What is enough depends on the claim:
//!
//! - one that reads variables needs a permutation of the states;
//! - `leadsto` with no bound needs a bisimulation, since its adversary sees the state;
//! - any other depends only on which words are possible.
//!
//! The model is given one more output, a badge, in every step outside the sink. That makes the sink visible, and the
//! badge is drawn so that only the permutations which the claim's own text allows keep it.

use super::canonical::Cells;
use super::cases::inert;
use super::observer::{add_output, claim_parts};
use crate::group::PROC;
use crate::group::{self, Group, Membership, Permutation};
use crate::ir::Explorer;
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::model::{Claim, Domain, Expr, ExprKind, Model, Property, Statement, Structure, Type};
use crate::symmetry::{Blocks, Fingerprints, Notion, Seed, Study, permutes_states};

/// A model with this many branches is explored for its symmetry even if checking every case would be cheaper.
const ALWAYS_AFFORDABLE: usize = 1 << 17;
/// A pass over a built graph is about this much cheaper than building it.
const PASSES_FOR_ONE_BUILD: usize = 64;
/// Comparing possible words can take exponential time, so a larger model gets a bisimulation.
const MOST_STATES_FOR_WORDS: usize = 5000;
const LEAST_PASS_COST: usize = 1 << 10;

/// The permutations that keep the meaning of the claim, whatever the model.
pub fn claim_group(model: &Model, property: &Property) -> Group {
    Structure::with_claims(&inert(model), &claim_parts(&property.claim)).group()
}

fn reads_variables(model: &Model, claim: &Claim) -> bool {
    let (mut waiting, mut called, mut reads) = (claim_parts(claim), vec![false; model.defs.len()], false);
    while let Some(expr) = waiting.pop() {
        expr.walk(&mut |part| match part.kind {
            ExprKind::Variable(..) => reads = true,
            ExprKind::Call(def, _) if !std::mem::replace(&mut called[def], true) => waiting.push(&model.defs[def].body),
            _ => {}
        });
    }
    reads
}

/// `allowed` is a product of symmetric groups or the rotations, as [`Structure::group`] gives.
fn with_badge(model: &Model, property: &Property, allowed: &Group) -> Model {
    let (second_axis, pairs): (Domain, Vec<(usize, usize)>) = match allowed.symmetric_blocks() {
        Some(blocks) => {
            let pairs = blocks.iter().zip(0..).flat_map(|(block, number)| block.iter().map(move |&p| (p, number)));
            (Domain::Range(0, blocks.len() as i64 - 1), pairs.collect())
        }
        None => (Domain::Proc(PROC), (0..allowed.degree()).map(|p| (p, (p + 1) % allowed.degree())).collect()),
    };
    let (mut badged, span) = (model.clone(), property.span);
    let signal = add_output(&mut badged, "(badge)", vec![Domain::Proc(PROC), second_axis]);
    badged.epilogue.extend(pairs.into_iter().map(|(process, second)| {
        let indices = [(Type::Proc(PROC), process), (second_axis.ty(), second)];
        Statement::Emit { signal, indices: indices.map(|(ty, at)| Expr::literal(ty, at as i64, span)).into() }
    }));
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
    passes_left: usize,
}

impl Likeness<'_, '_> {
    fn spend(&mut self, passes: usize) -> Result<(), Limit> {
        self.passes_left = self.passes_left.checked_sub(passes).ok_or(Limit::Branches)?;
        self.explorer.limits.check()
    }

    fn holds_for(&mut self, permutation: &Permutation) -> Result<bool, Limit> {
        self.spend(1)?;
        let (graph, limits) = (self.explorer.transducer(), &self.explorer.limits);
        if self.known.contains(permutation) || permutes_states(self.explorer.machine, graph, permutation, limits) {
            return Ok(true);
        }
        if self.cells.is_some() {
            return Ok(false);
        }
        let blocks = Blocks::joint(graph, graph, &graph.alphabet.renaming(permutation), self.seed, limits)?;
        let is_bisimilar = blocks.start_alike(graph, graph);
        self.spend(PASSES_FOR_ONE_BUILD / 4).map(|()| is_bisimilar)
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
        self.spend(self.fingerprints.steps)?;
        let states = &self.explorer.transducer().states;
        let summary = |cells: &Cells| {
            let summaries = (1..states.len() as u32).map(|state| cells.summary(states.get(state), colours));
            summaries.fold(0, u64::wrapping_add)
        };
        Ok(self.cells.as_ref().map_or(0, summary) ^ self.fingerprints.of(self.explorer, colours)?)
    }
}

fn search(program: &Program, claim: &Claim, known: &Group, budget: usize, limits: &Limits) -> Result<Found, Stop> {
    let limits = Limits { max_states: limits.max_states.min(budget), ..limits.clone() };
    let seed = Seed::default().with(&program.model.source.text);
    let mut study = Study::of_machine(program, seed, &limits);
    if !study.explorer.finish_if_small(budget)? {
        return Ok(None);
    }
    let (graph, reads_variables) = (study.explorer.transducer(), reads_variables(&program.model, claim));
    let passes_left = budget.saturating_mul(PASSES_FOR_ONE_BUILD) / graph.branch_count().max(LEAST_PASS_COST);
    let words_suffice = !reads_variables && !matches!(claim, Claim::Leadsto { within: None, .. });
    if words_suffice && graph.state_count() <= MOST_STATES_FOR_WORDS {
        study.known = known.clone();
        if let Some(group) = study.largest_group_if_quick(Notion::Qualitative, None) {
            return Ok(Some((group, "comparing the possible words")));
        }
    }
    let mut fingerprints = Fingerprints::new(&study.explorer, Notion::Exact, seed);
    fingerprints.steps = known.degree().clamp(4, 8);
    let cells = reads_variables.then(|| Cells::new(program));
    let mut likeness = Likeness { explorer: &mut study.explorer, known, cells, fingerprints, seed, passes_left };
    let group = Group::search(known.degree(), &mut likeness, &limits)?;
    Ok(Some((group, if reads_variables { "renaming the states" } else { "a bisimulation" })))
}

/// A group, and what showed it.
type Found = Option<(Group, &'static str)>;

/// The largest group within `allowed` that is sound for the cases of this claim, if finding it costs less than
/// `branches`, which is what the cases would. It contains `known`.
pub fn find(
    model: &Model,
    property: &Property,
    [known, allowed]: [&Group; 2],
    branches: usize,
    limits: &Limits,
) -> Result<Found, Stop> {
    let program = Program::new(with_badge(model, property, allowed));
    match search(&program, &property.claim, known, (branches / 2).max(ALWAYS_AFFORDABLE), limits) {
        Err(Stop::Limit(_)) => Ok(None),
        other => other,
    }
}
