//! The complete test for `exact`, `parikh` and `expected` (Tzeng; Kiefer, Murawski, Ouaknine, Wachter and Worrell).
//!
//! Both sides take the same random steps. Their totals after n steps are equal as polynomials exactly when they agree
//! on all words of n steps, so the first n at which the totals differ is the length of a shortest witness.

use rayon::prelude::*;

use super::field::{Field, Residue, Seed};
use super::weights::{Letters, Matrix, Vector, Weights, total};
use super::{Notion, Sides};
use crate::base::Subspace;
use crate::budget::Budget;
use crate::ir::{Alphabet, Renaming, Transducer};
use crate::limits::{Limit, Limits};

/// With fewer states than this in a vector, a step is too short to share between threads.
const PARALLEL_STATES: usize = 256;

/// The random weights of each step, for one notion.
#[derive(Clone)]
pub struct RandomSteps {
    pub field: Field,
    pub notion: Notion,
    pub seed: Seed,
    /// For `parikh`: with the same output weights in every step, a word weighs by its counts alone.
    fixed_outputs: Vec<Residue>,
}

impl RandomSteps {
    pub fn new(notion: Notion, alphabet: &Alphabet, seed: Seed) -> RandomSteps {
        assert_ne!(notion, Notion::Qualitative, "it is not a linear question");
        let field = Field::random(seed);
        let fixed_outputs = Weights::random(&field, alphabet, &mut seed.with("counts").stream(0)).outputs;
        RandomSteps { field, notion, seed, fixed_outputs }
    }

    pub fn weights(&self, alphabet: &Alphabet, step: usize) -> Weights {
        let weights = Weights::random(&self.field, alphabet, &mut self.seed.stream(step));
        match self.notion {
            Notion::Parikh => Weights { outputs: self.fixed_outputs.clone(), ..weights },
            Notion::Expected => Weights { letters: Letters::Ignored, ..weights },
            _ => weights,
        }
    }

    /// The weights of a step as the last of a word. Expected counts agree exactly when each last step's marginals do.
    pub fn as_last(&self, weights: &Weights) -> Weights {
        let letters = if self.notion == Notion::Expected { Letters::Sum } else { weights.letters };
        Weights { letters, ..weights.clone() }
    }
}

/// One side's forward vector.
pub struct Lane {
    pub matrix: Matrix,
    pub vector: Vector,
    /// For each of this side's signals, the signal whose weight it takes.
    pub source: Renaming,
}

impl Lane {
    pub fn new(field: Field, transducer: &Transducer, source: Renaming) -> Result<Lane, Limit> {
        let matrix = Matrix::new(field);
        Ok(Lane { vector: matrix.start(transducer)?, matrix, source })
    }

    /// The left side, then the right side under one renaming.
    pub fn pair(field: Field, sides: Sides, renaming: usize) -> Result<[Lane; 2], Limit> {
        let left = Lane::new(field, sides.left, sides.left.alphabet.identity())?;
        Ok([left, Lane::new(field, sides.right, sides.renamings[renaming].inverse())?])
    }

    pub fn set(&mut self, transducer: &Transducer, weights: &Weights) -> Result<(), Limit> {
        self.matrix.set(transducer, weights.through(&self.source))
    }

    /// Takes a step, and gives the total of the words that end with it.
    pub fn advance(
        &mut self,
        transducer: &Transducer,
        random_steps: &RandomSteps,
        weights: &Weights,
    ) -> Result<Residue, Limit> {
        let mut marginals = None;
        if random_steps.notion == Notion::Expected {
            self.set(transducer, &random_steps.as_last(weights))?;
            marginals = Some(self.matrix.between(transducer, &self.vector, |_| random_steps.field.one));
        }
        self.set(transducer, weights)?;
        self.vector = self.matrix.forward(transducer, &self.vector);
        Ok(marginals.unwrap_or_else(|| total(&random_steps.field, &self.vector)))
    }
}

/// Compares the sides one word length after another, under all renamings together.
pub struct Walk {
    /// The left side, then the right side once for each renaming.
    lanes: Vec<Lane>,
    /// The sides agree on all words of up to this many steps.
    pub steps: usize,
}

impl Walk {
    pub fn new(sides: Sides, random_steps: &RandomSteps) -> Result<Walk, Limit> {
        let left = Lane::new(random_steps.field, sides.left, sides.left.alphabet.identity());
        let rights =
            sides.renamings.iter().map(|renaming| Lane::new(random_steps.field, sides.right, renaming.inverse()));
        Ok(Walk { lanes: [left].into_iter().chain(rights).collect::<Result<_, _>>()?, steps: 0 })
    }

    /// The nodes and edges that the left side has visited.
    pub fn work(&self) -> usize {
        self.lanes[0].matrix.work
    }

    /// Tries the next length, and gives the first renaming under which the sides differ on it.
    pub fn step(&mut self, sides: Sides, random_steps: &RandomSteps, limits: &Limits) -> Result<Option<usize>, Limit> {
        let weights = random_steps.weights(&sides.left.alphabet, self.steps);
        let per_task = if self.lanes[0].vector.len() < PARALLEL_STATES { usize::MAX } else { 1 };
        let advance = |(position, lane): (usize, &mut Lane)| {
            limits.check()?;
            lane.advance(if position == 0 { sides.left } else { sides.right }, random_steps, &weights)
        };
        let totals: Vec<Residue> =
            self.lanes.par_iter_mut().enumerate().with_min_len(per_task).map(advance).collect::<Result<_, _>>()?;
        let differing = totals[1..].iter().position(|total| *total != totals[0]);
        if differing.is_none() {
            self.steps += 1;
            limits.covered_steps(self.steps);
        }
        Ok(differing)
    }

    /// Walks complete transducers until no longer word can tell them apart, or up to `depth` steps.
    ///
    /// If the sides first differ at step n, the first n + 1 forward vectors are independent. So the walk can end at
    /// the sides' combined number of states, or as soon as a vector depends on those before it. Elimination finds
    /// that out, and is given up once it costs more than walking on would.
    pub fn finish(
        &mut self,
        sides: Sides,
        random_steps: &RandomSteps,
        depth: usize,
        limits: &Limits,
    ) -> Result<Option<usize>, Limit> {
        let dimension = sides.left.states.len() + sides.right.states.len();
        let last = depth.min(dimension);
        let mut spans = vec![Some(Subspace::new(random_steps.field)); sides.renamings.len()];
        let budget = &mut Budget::unbounded(limits);
        while self.steps < last {
            if let Some(renaming) = self.step(sides, random_steps, limits)? {
                return Ok(Some(renaming));
            }
            let rest_of_walk = (self.work() / self.steps + 1).saturating_mul(last - self.steps);
            let rank = spans.iter().flatten().map(Subspace::rank).max().unwrap_or(0);
            let affordable = rank * dimension * spans.len() * size_of::<(u32, Residue)>()
                < MAX_ELIMINATION_BYTES.min(limits.max_memory / 4);
            if rank * rank * dimension < rest_of_walk && affordable {
                for (span, right) in spans.iter_mut().zip(&self.lanes[1..]) {
                    let vector = (0..).zip(joined(sides, [&self.lanes[0].vector, &right.vector])).collect();
                    if let Some(open) = span
                        && open.insert(vector, budget)?.is_none()
                    {
                        *span = None;
                    }
                }
                if spans.iter().all(Option::is_none) {
                    break;
                }
            }
        }
        Ok(None)
    }
}

const MAX_ELIMINATION_BYTES: usize = 1 << 28;

/// The two sides' vectors as one dense vector, the left side's states first.
pub fn joined(sides: Sides, vectors: [&Vector; 2]) -> Vec<Residue> {
    let mut dense = vec![Residue::ZERO; sides.left.states.len() + sides.right.states.len()];
    for (offset, vector) in [0, sides.left.states.len()].into_iter().zip(vectors) {
        vector.iter().for_each(|&(state, weight)| dense[offset + state as usize] = weight);
    }
    dense
}
