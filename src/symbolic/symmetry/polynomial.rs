//! What a notion sees of all words of one length, as a polynomial with a variable for each signal in each step.
//!
//! A true signal weighs r and a false one 1 - r, so one pass over a diagram sums over all words. Two sides agree on
//! those words exactly when their polynomials are equal, and a random point tells whether they are.

use rustc_hash::FxHashMap;

use super::unrolling::{Meaning, Unrolling};
use crate::budget::Budget;
use crate::ir::{Alphabet, Input, Letter, Renaming};
use crate::limits::Limit;
use crate::number::Rational;
use crate::symbolic::diagram::{Bdd, Variable};
use crate::symmetry::{Doubt, Field, Notion, Residue, Seed};

/// A weight for each input and for each output, by step.
#[derive(Clone)]
pub struct Point {
    field: Field,
    inputs: Vec<Vec<Residue>>,
    outputs: Vec<Vec<Residue>>,
}

impl Point {
    pub fn random(field: Field, alphabet: &Alphabet, notion: Notion, steps: usize, seed: Seed) -> Point {
        let draw = |stream: usize, count: usize| {
            let mut random = seed.stream(stream);
            (0..count).map(|_| field.draw(&mut random)).collect()
        };
        // With the same weights in every step, an output word weighs by its counts alone.
        let of_outputs = |step: usize| if notion == Notion::Parikh { 1 } else { 2 * step + 1 };
        Point {
            field,
            inputs: (0..steps).map(|step| draw(2 * step, alphabet.inputs.len())).collect(),
            outputs: (0..steps).map(|step| draw(of_outputs(step), alphabet.outputs.len())).collect(),
        }
    }

    /// Sets the weights of one kind to 0 or 1, 0 where it can, so that `differs` stays true. Gives those that are 1.
    fn settle(
        &mut self,
        weights: fn(&mut Point) -> &mut Vec<Vec<Residue>>,
        mut differs: impl FnMut(&Point) -> Result<bool, Limit>,
    ) -> Result<Vec<Letter>, Limit> {
        let mut word = vec![Letter::new(); weights(self).len()];
        for (step, letter) in word.iter_mut().enumerate() {
            for signal in 0..weights(self)[step].len() {
                weights(self)[step][signal] = Residue::ZERO;
                if !differs(self)? {
                    weights(self)[step][signal] = self.field.one;
                    letter.push(signal as u32);
                }
            }
        }
        Ok(word)
    }

    /// An input word on which two polynomials differ, given that they do here.
    pub fn settle_inputs(&mut self, differs: impl FnMut(&Point) -> Result<bool, Limit>) -> Result<Vec<Input>, Limit> {
        let word = self.settle(|point| &mut point.inputs, differs)?;
        Ok(word.into_iter().map(|signals| Input { mover: 0, signals }).collect())
    }

    /// Then an output word, if each step has weights of its own.
    pub fn settle_outputs(&mut self, differs: impl FnMut(&Point) -> Result<bool, Limit>) -> Result<Vec<Letter>, Limit> {
        self.settle(|point| &mut point.outputs, differs)
    }
}

/// A diagram times a coefficient, and for `expected` times the weight of an output.
struct Term {
    root: u32,
    coefficient: Residue,
    output: Option<Meaning>,
}

pub struct Polynomial {
    meanings: Vec<Meaning>,
    /// Children come first. Positions 0 and 1 are the constants, which are not listed.
    nodes: Vec<(Variable, [u32; 2])>,
    terms: Vec<Term>,
    half: Residue,
    /// For taking it to equal another like it because it does at a random point.
    pub doubt: Doubt,
}

/// The runs of `start`, each with its outputs in the variables for them.
fn with_outputs(unrolling: &Unrolling, start: &Bdd) -> Result<Bdd, Limit> {
    let diagrams = &unrolling.diagrams;
    let outputs = (0..).zip(&unrolling.meanings).filter_map(|(variable, meaning)| match *meaning {
        Meaning::Output { step, signal } => Some((step, signal, variable)),
        Meaning::Latch(_) | Meaning::Coin { .. } | Meaning::Input { .. } => None,
    });
    let mut outputs: Vec<(usize, usize, Variable)> = outputs.collect();
    outputs.sort_unstable();
    outputs.into_iter().try_fold(start.clone(), |runs, (step, signal, variable)| {
        let emits = diagrams.variable(variable)?;
        diagrams.ite(&unrolling.outputs[step][signal], &diagrams.and(&runs, &emits)?, &diagrams.and_not(&runs, &emits)?)
    })
}

impl Polynomial {
    pub fn new(unrolling: &Unrolling, notion: Notion, field: Field) -> Result<Polynomial, Limit> {
        let (diagrams, meanings) = (&unrolling.diagrams, unrolling.meanings.clone());
        let mut terms: Vec<(Bdd, Rational, Option<Meaning>)> = Vec::new();
        if notion == Notion::Qualitative {
            let is_hidden = |meaning: &Meaning| matches!(meaning, Meaning::Latch(_) | Meaning::Coin { .. });
            let hidden =
                diagrams.set((0..).zip(&meanings).filter(|(_, it)| is_hidden(it)).map(|(variable, _)| variable))?;
            terms.push((diagrams.exists(&with_outputs(unrolling, &unrolling.runs)?, &hidden)?, Rational::ONE, None));
        }
        for (start, weight) in &unrolling.starts {
            match notion {
                Notion::Qualitative => {}
                Notion::Exact | Notion::Parikh => terms.push((with_outputs(unrolling, start)?, weight.clone(), None)),
                Notion::Expected => {
                    let step = unrolling.outputs.len() - 1;
                    for (signal, emits) in unrolling.outputs[step].iter().enumerate() {
                        terms.push((
                            diagrams.and(start, emits)?,
                            weight.clone(),
                            Some(Meaning::Output { step, signal }),
                        ));
                    }
                }
            }
        }
        let bits =
            unrolling.starts.iter().map(|(_, weight)| u128::from(weight.bits())).sum::<u128>() + meanings.len() as u128;
        let doubt = Doubt::of_polynomial(meanings.len() as u128 + 1, 2 * bits);
        let half = field.embed([Rational::new(1, 2)].iter())?[0];
        let mut polynomial = Polynomial { meanings, nodes: Vec::new(), terms: Vec::new(), half, doubt };
        let mut positions = FxHashMap::default();
        for ((diagram, _, output), coefficient) in terms.iter().zip(field.embed(terms.iter().map(|term| &term.1))?) {
            let root = polynomial.list(unrolling, diagram, &mut positions)?;
            polynomial.terms.push(Term { root, coefficient, output: *output });
        }
        Ok(polynomial)
    }

    fn list(&mut self, unrolling: &Unrolling, f: &Bdd, positions: &mut FxHashMap<Bdd, u32>) -> Result<u32, Limit> {
        if let Some(&position) = positions.get(f) {
            return Ok(position);
        }
        let Some((variable, [low, high])) = unrolling.diagrams.open(f) else { return Ok(f.is_true().into()) };
        let children = [self.list(unrolling, &low, positions)?, self.list(unrolling, &high, positions)?];
        unrolling.diagrams.spend(8)?;
        self.nodes.push((variable, children));
        positions.insert(f.clone(), self.nodes.len() as u32 + 1);
        Ok(self.nodes.len() as u32 + 1)
    }

    /// Each signal takes the weight of its image under `source`.
    pub fn at(&self, point: &Point, source: &Renaming, budget: &mut Budget) -> Result<Residue, Limit> {
        budget.spend((self.nodes.len() + self.meanings.len()) as u64 / 2 + 1)?;
        let field = &point.field;
        let weight = |meaning: &Meaning| match *meaning {
            Meaning::Latch(_) | Meaning::Coin { .. } => self.half,
            Meaning::Input { step, signal } => point.inputs[step][source.inputs[signal] as usize],
            Meaning::Output { step, signal } => point.outputs[step][source.outputs[signal] as usize],
        };
        let weights: Vec<Residue> = self.meanings.iter().map(weight).collect();
        let mut values = Vec::with_capacity(self.nodes.len() + 2);
        values.extend([Residue::ZERO, field.one]);
        for &(variable, [low, high]) in &self.nodes {
            let (low, high) = (values[low as usize], values[high as usize]);
            values.push(field.add(low, field.mul(weights[variable as usize], field.sub(high, low))));
        }
        Ok(self.terms.iter().fold(Residue::ZERO, |sum, term| {
            let of_output = term.output.as_ref().map_or(field.one, weight);
            field.add(sum, field.mul(field.mul(term.coefficient, of_output), values[term.root as usize]))
        }))
    }
}
