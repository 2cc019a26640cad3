//! Runs statements for all inputs at once.
//!
//! A diagram of effects passes through them: at each leaf, the distribution of what the step has done so far.

use std::collections::{BTreeMap, BTreeSet};

use super::Wide;
use super::diagram::{Built, Diagram, Effect, Leaf, Refusal};
use super::values::integer;
use crate::model::{Fill, LocalId, Rule, Statement};
use crate::number::Rational;

fn effects(leaf: &Leaf) -> &[(Effect, Rational)] {
    let Leaf::Effects(effects) = leaf else { unreachable!("statements pass effects on") };
    effects
}

fn distribution(entries: impl Iterator<Item = (Effect, Rational)>) -> Leaf {
    let mut merged: BTreeMap<Effect, Rational> = BTreeMap::new();
    entries.for_each(|(effect, mass)| *merged.entry(effect).or_default() += &mass);
    if merged.is_empty() { Leaf::Outside } else { Leaf::Effects(merged.into_iter().collect()) }
}

fn with_write(leaf: &Leaf, key: u32, value: i64) -> Leaf {
    let mut written = Vec::new();
    for (effect, mass) in effects(leaf) {
        let effect = match effect.binary_search_by_key(&key, |write| write.0) {
            Ok(at) if effect[at].1 == value => effect.clone(),
            Ok(_) => return Leaf::Error,
            Err(at) => [&effect[..at], &[(key, value)], &effect[at..]].concat().into(),
        };
        written.push((effect, mass.clone()));
    }
    distribution(written.into_iter())
}

impl<'a> Wide<'a> {
    fn add(&mut self, a: Diagram, b: Diagram) -> Built {
        self.diagrams.union(a, b, |a, b| distribution(effects(a).iter().chain(effects(b)).cloned()))
    }

    /// The part of `before` where `condition` has this truth value.
    fn only_if(&mut self, before: Diagram, condition: Diagram, wanted: bool) -> Built {
        let part = self
            .diagrams
            .zip(before, condition, |leaf, c| if c.is_true() == wanted { leaf.clone() } else { Leaf::Outside })?;
        self.diagrams.refuse_errors(part)
    }

    /// Goes on once for each way in which the draws of `evaluate` can fall, and adds up the results.
    fn for_each_outcome(
        &mut self,
        before: Diagram,
        evaluate: &mut dyn FnMut(&mut Self, Diagram) -> Built<Vec<Diagram>>,
        then: &mut dyn FnMut(&mut Self, Diagram, &[Diagram]) -> Built,
    ) -> Built {
        let region = self.diagrams.region(before, |_| true)?;
        let mut outcomes: BTreeMap<Vec<Diagram>, Diagram> = BTreeMap::new();
        loop {
            (self.chance, self.next_choice) = (region, 0);
            let values = evaluate(self, region)?;
            let chance = self
                .diagrams
                .map(self.chance, |chance| if chance.is_true() { chance.clone() } else { Leaf::Outside })?;
            for &value in &values {
                let reached = self.diagrams.within(value, chance)?;
                self.diagrams.refuse_errors(reached)?;
            }
            let so_far = outcomes.entry(values).or_insert(self.nowhere);
            *so_far = self.diagrams.union(*so_far, chance, |a, b| match (a, b) {
                (Leaf::Number(a), Leaf::Number(b)) => Leaf::Number(a + b),
                _ => unreachable!("chances are numbers"),
            })?;
            if !self.advance_choices() {
                break;
            }
        }
        let mut after = self.nowhere;
        for (values, chance) in outcomes {
            let scale = |leaf: &Leaf, chance: &Leaf| match chance {
                Leaf::Number(chance) => {
                    Leaf::Effects(effects(leaf).iter().map(|(effect, mass)| (effect.clone(), mass * chance)).collect())
                }
                _ => unreachable!("chances are numbers"),
            };
            let part = if chance == region { before } else { self.diagrams.zip(before, chance, scale)? };
            if !self.diagrams.is_nowhere(part) {
                let part = then(self, part, &values)?;
                after = self.add(after, part)?;
            }
        }
        Ok(after)
    }

    /// Writes `value` at the key `first` plus `address`. A write is left out if `needless` says so.
    fn write(
        &mut self,
        before: Diagram,
        first: usize,
        [address, value]: [Diagram; 2],
        needless: impl Fn(&Self, usize, i64) -> bool,
    ) -> Built {
        let region = self.diagrams.region(before, |_| true)?;
        let after = self.split(address, region, &mut |wide, at, part| {
            wide.split(value, part, &mut |wide, value, part| {
                let (key, before) = (first + at as usize, wide.diagrams.within(before, part)?);
                if needless(wide, key, value) {
                    Ok(before)
                } else {
                    wide.diagrams.map(before, |leaf| with_write(leaf, key as u32, value))
                }
            })
        })?;
        self.diagrams.refuse_errors(after)
    }

    pub fn elements(&mut self, local: LocalId, fill: &'a Fill, region: Diagram) -> Built<Vec<Diagram>> {
        let Fill::Each { names, value } = fill else { return Err(Refusal::GiveUp) };
        let (model, axes) = (self.model, &self.model.locals[local].axes);
        let elements = (0..model.elements(axes)).map(|mut element| {
            for (name, &axis) in names.iter().zip(axes).rev() {
                let (low, extent) = (model.bounds(axis).0, model.elements(&[axis]));
                name.iter().for_each(|&name| self.bind(name, low + (element % extent) as i64));
                element /= extent;
            }
            self.value(value, region)
        });
        elements.collect()
    }

    pub fn block(&mut self, statements: &'a [Statement], mut state: Diagram) -> Built {
        for (position, statement) in statements.iter().enumerate() {
            if self.diagrams.is_nowhere(state) {
                break;
            }
            if let Statement::Let(local, fill) = statement {
                return self.for_each_outcome(
                    state,
                    &mut |wide, region| wide.elements(*local, fill, region),
                    &mut |wide, part, values| {
                        wide.locals[*local] = values.to_vec();
                        wide.block(&statements[position + 1..], part)
                    },
                );
            }
            state = self.statement(statement, state)?;
        }
        Ok(state)
    }

    fn statement(&mut self, statement: &'a Statement, before: Diagram) -> Built {
        let model = self.model;
        match statement {
            Statement::Assign { variable: id, indices, value, .. } => {
                let (variable, first) = (&model.variables[*id], self.program.layout.slots.first(*id));
                let needless =
                    |wide: &Self, slot: usize, value| !wide.program.contested[*id] && wide.slots[slot] == value;
                self.for_each_outcome(
                    before,
                    &mut |wide, region| {
                        Ok(vec![
                            wide.address(&variable.axes, indices, region)?,
                            wide.value_in(value, variable.domain, region)?,
                        ])
                    },
                    &mut |wide, part, values| wide.write(part, first, [values[0], values[1]], needless),
                )
            }
            Statement::Emit { signal, indices } => {
                let (first, yes) =
                    (self.output_key(self.alphabet.outputs.first(*signal)) as usize, self.diagrams.integer(1));
                self.for_each_outcome(
                    before,
                    &mut |wide, region| Ok(vec![wide.address(&model.outputs[*signal].axes, indices, region)?]),
                    &mut |wide, part, values| wide.write(part, first, [values[0], yes], |_, _, _| false),
                )
            }
            Statement::If(condition, then, otherwise) => self.for_each_outcome(
                before,
                &mut |wide, region| Ok(vec![wide.value(condition, region)?]),
                &mut |wide, part, values| wide.branch(part, values[0], then, otherwise),
            ),
            Statement::For(binders, body) => {
                let (mut state, region, no) =
                    (before, self.diagrams.region(before, |_| true)?, self.diagrams.integer(0));
                self.each_candidate(&binders.binders, binders, region, &mut |wide, candidate| {
                    let candidate = wide.diagrams.or_else(candidate, no)?;
                    state = wide.branch(state, candidate, body, &[])?;
                    Ok(())
                })?;
                Ok(state)
            }
            Statement::Let(..) => unreachable!("a block handles its own `let`s"),
        }
    }

    fn branch(
        &mut self,
        before: Diagram,
        condition: Diagram,
        then: &'a [Statement],
        otherwise: &'a [Statement],
    ) -> Built {
        let (yes, no) = (self.only_if(before, condition, true)?, self.only_if(before, condition, false)?);
        let (yes, no) = (self.block(then, yes)?, self.block(otherwise, no)?);
        self.add(yes, no)
    }

    fn branch_taken(&mut self, rule: &'a Rule, region: Diagram) -> Built {
        let (mut options, mut rest) = (Vec::new(), region);
        for (branch, position) in rule.branches.iter().zip(0..) {
            let probability = self.value(&branch.probability, region)?;
            options.push((position, probability));
            rest = self.diagrams.zip(rest, probability, |rest, probability| match (rest, probability) {
                (Leaf::Number(rest), Leaf::Number(probability)) => Leaf::Number(rest - probability),
                _ => unreachable!("probabilities are numbers"),
            })?;
        }
        let taken = self.draw(&options, region)?;
        self.diagrams.zip(taken, rest, |taken, rest| if rest.is_true() { Leaf::Error } else { taken.clone() })
    }

    /// One instance's move. `fired` hears of each rule that it takes on some input.
    pub fn rules(&mut self, rules: &'a [Rule], mut waiting: Diagram, fired: impl Fn(usize)) -> Built {
        let mut moved = self.nowhere;
        for (position, rule) in rules.iter().enumerate() {
            let region = self.diagrams.region(waiting, |_| true)?;
            let guard = self.value(&rule.guard, region)?;
            let enabled = self.only_if(waiting, guard, true)?;
            waiting = self.only_if(waiting, guard, false)?;
            if !self.diagrams.is_nowhere(enabled) {
                fired(position);
                let after = self.for_each_outcome(
                    enabled,
                    &mut |wide, region| Ok(vec![wide.branch_taken(rule, region)?]),
                    &mut |wide, part, taken| {
                        let taken = wide.diagrams.leaves(taken[0]).into_iter().find(|leaf| *leaf != Leaf::Error);
                        wide.block(&rule.branches[taken.as_ref().map_or(0, integer) as usize].body, part)
                    },
                )?;
                moved = self.add(moved, after)?;
            }
        }
        self.add(moved, waiting)
    }

    /// The epilogue reads the outputs, so it runs once for each output letter.
    pub fn epilogue(&mut self, mut before: Diagram) -> Built {
        let (first_output, transient) = (self.output_key(0), self.program.layout.transient_slots(self.model));
        if !transient.is_empty() {
            let lasts = |write: &(u32, i64)| transient.binary_search(&(write.0 as usize)).is_err();
            let lasting =
                |(effect, mass): &(Effect, Rational)| (effect.iter().copied().filter(lasts).collect(), mass.clone());
            before = self.diagrams.map(before, |leaf| distribution(effects(leaf).iter().map(lasting)))?;
        }
        let letter =
            |effect: &Effect| effect.iter().map(|write| write.0).filter(|&key| key >= first_output).collect::<Vec<_>>();
        let leaves = self.diagrams.leaves(before);
        let letters: BTreeSet<Vec<u32>> = leaves.iter().flat_map(effects).map(|entry| letter(&entry.0)).collect();
        let mut after = self.nowhere;
        for emitted in letters {
            let matching =
                |leaf: &Leaf| distribution(effects(leaf).iter().filter(|entry| letter(&entry.0) == emitted).cloned());
            let part = self.diagrams.map(before, matching)?;
            self.emitted = emitted;
            self.memo.clear();
            let part = self.block(&self.model.epilogue, part)?;
            let part = self.score(part)?;
            after = self.add(after, part)?;
        }
        Ok(after)
    }

    fn score(&mut self, before: Diagram) -> Built {
        let Some(score) = self.model.score.as_ref().filter(|_| !self.diagrams.is_nowhere(before)) else {
            return Ok(before);
        };
        let (first, region) =
            (self.output_key(self.alphabet.outputs.first(score.signal)), self.diagrams.region(before, |_| true)?);
        let amount = self.value(&score.amount, region)?;
        let after = self.diagrams.zip(before, amount, |leaf, amount| {
            let Leaf::Number(amount) = amount else { unreachable!("an amount is a number") };
            let Ok(code) = score.code(amount) else { return Leaf::Error };
            crate::ir::bits(&[code.into()]).fold(leaf.clone(), |leaf, bit| with_write(&leaf, first + bit, 1))
        })?;
        self.diagrams.refuse_errors(after)
    }

    pub fn take_as_given(&mut self, given: &[(u32, bool)]) {
        given.iter().for_each(|&(signal, value)| self.inputs[signal as usize] = self.diagrams.integer(value.into()));
    }
}
