//! The runs of a model on one input word, however many starting states it has.
//!
//! The inputs are constants, so most of the text folds away, and the outputs turn on few draws. Only those are made.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::{Builder, Made};
use super::odds::{Odds, Taken, complete};
use super::values::Value;
use crate::budget::Budget;
use crate::gates::Lit;
use crate::ir::{Input, Letter, Machine, Runner, Spread, State, Trace};
use crate::limits::{Limit, Stop};
use crate::lower::Program;
use crate::number::Rational;

/// The probability of each output word that has one.
pub type OutputWords = BTreeMap<Vec<Letter>, Rational>;

/// A step, and the gates that there were before it.
#[derive(Clone)]
struct Unrolled {
    before: (Vec<Value>, usize),
    /// The signals that it may emit.
    emitted: Vec<(u32, Lit)>,
    errors: Vec<Lit>,
    /// It does not end in the sink.
    goes_on: Lit,
}

#[derive(Clone)]
pub struct Runs<'p> {
    builder: Builder<'p>,
    start_errors: Vec<Lit>,
    start_draws: usize,
    steps: Vec<Unrolled>,
    word: Vec<Input>,
    /// No step so far has entered the sink.
    is_alive: Lit,
}

impl<'p> Runs<'p> {
    /// On the empty word.
    pub fn new(program: &'p Program, budget: &mut Budget) -> Result<Runs<'p>, Limit> {
        let mut builder = Builder::new(program, None, budget.clone());
        let result = builder.set_up(|_, _, _| Ok(false));
        budget.clone_from(&builder.budget);
        let (start_errors, start_draws) = (builder.take_errors(), builder.draws.len());
        result.map(|()| Runs { builder, start_errors, start_draws, steps: vec![], word: vec![], is_alive: Lit::TRUE })
    }

    pub fn on(program: &'p Program, word: &[Input], budget: &mut Budget) -> Result<Runs<'p>, Limit> {
        Runs::new(program, budget)?.then(word, budget)
    }

    /// Of those on the empty word.
    pub fn then(&self, word: &[Input], budget: &mut Budget) -> Result<Runs<'p>, Limit> {
        budget.spend((self.builder.netlist.aig.gates.len() + self.builder.state.len()) as u64)?;
        let (mut runs, alphabet) = (self.clone(), self.builder.program.alphabet());
        for input in word {
            let mut signals = vec![Lit::FALSE; alphabet.inputs.len()];
            input.signals.iter().for_each(|&signal| signals[signal as usize] = Lit::TRUE);
            let movers: Vec<Lit> = (0..alphabet.mover_count() as u32).map(|it| (it == input.mover).into()).collect();
            runs.add_step(signals, &movers, budget)?;
        }
        Ok(Runs { word: word.to_vec(), ..runs })
    }

    /// For how many steps, up to `most`, it is plain from the text that a synchronous model emits nothing.
    pub fn silent_steps(program: &Program, most: usize, budget: &mut Budget) -> Result<usize, Limit> {
        let (mut silent, alphabet) = (0, program.alphabet());
        let mut runs = Runs::new(program, budget)?;
        while silent < most && alphabet.movers.is_empty() {
            let signals = alphabet.inputs.all().map(|_| runs.builder.netlist.add_input(String::new())).collect();
            match runs.add_step(signals, &[Lit::TRUE], budget) {
                Ok(()) if runs.steps[silent].emitted.is_empty() => silent += 1,
                Ok(()) | Err(Limit::Work(_) | Limit::Other(_)) => break,
                Err(limit) => return Err(limit),
            }
        }
        Ok(silent)
    }

    /// How many ways there are to make the draws of the start, at most.
    pub fn start_count(&self) -> usize {
        let draws = self.builder.draws[..self.start_draws].iter().enumerate();
        let options =
            draws.map(|(at, draw)| if draw.shuffle.is_empty() { draw.weights.len() } else { draw.shuffle.end - at });
        options.fold(1, usize::saturating_mul)
    }

    fn add_step(&mut self, signals: Vec<Lit>, movers: &[Lit], budget: &mut Budget) -> Made<()> {
        std::mem::swap(budget, &mut self.builder.budget);
        let step = self.unrolled(signals, movers);
        std::mem::swap(budget, &mut self.builder.budget);
        step.map(|step| self.steps.push(step))
    }

    fn unrolled(&mut self, signals: Vec<Lit>, movers: &[Lit]) -> Made<Unrolled> {
        let builder = &mut self.builder;
        let before = (builder.state.clone(), builder.netlist.aig.gates.len());
        let step = builder.step(signals, movers)?;
        let errors = step.errors.into_iter().map(|error| builder.and(error, self.is_alive)).collect();
        self.is_alive = builder.and(self.is_alive, step.allowed);
        for (slot, (is_assigned, value)) in step.assigned.into_iter().enumerate() {
            builder.state[slot] = builder.mux(is_assigned, value, before.0[slot].clone())?;
        }
        let emitted = (0..).zip(step.emitted).map(|(signal, lit)| (signal, builder.and(lit, self.is_alive)));
        Ok(Unrolled {
            emitted: emitted.filter(|&(_, lit)| lit != Lit::FALSE).collect(),
            before,
            errors,
            goes_on: self.is_alive,
        })
    }

    fn odds(&self, roots: &[Lit]) -> Odds<'_> {
        Odds::new(&self.builder.netlist.aig, &self.builder.draws, roots)
    }

    /// Draws that make one of these true, if any can.
    fn way_to(&self, conditions: &[Lit], budget: &mut Budget) -> Made<Option<Taken>> {
        let mut way = None;
        for &condition in conditions {
            self.odds(&[condition]).each(budget, &mut |values, taken, _| {
                way = values[0].then(|| taken.clone());
                way.is_none()
            })?;
            if way.is_some() {
                break;
            }
        }
        Ok(way)
    }

    /// The state before a step, after some draws that go with these.
    fn state(&self, step: usize, taken: Taken, budget: &mut Budget) -> Made<State> {
        let ((values, gates), layout) = (&self.steps[step].before, &self.builder.program.layout);
        budget.spend((gates / 4 + values.len()) as u64)?;
        let holds = complete(&self.builder.netlist.aig, *gates, &self.builder.draws, taken);
        let number = |value: &Value| match value {
            Value::Known(value) => value.to_i64(),
            Value::Bit(lit) => Some(holds(*lit).into()),
            Value::Cases(cases) => cases.values[cases.when.iter().position(|&when| holds(when))?].to_i64(),
            Value::Word(word) => {
                Some(word.low + word.bits.iter().rev().fold(0, |it, &bit| 2 * it + i64::from(holds(bit))))
            }
        };
        let mut state = vec![0; layout.words];
        layout.pack(&values.iter().map(number).collect::<Option<Vec<_>>>().ok_or_else(Trace::refusal)?, &mut state);
        Ok(state.into())
    }

    pub fn start_may_fail(&self, budget: &mut Budget) -> Result<bool, Limit> {
        Ok(self.way_to(&self.start_errors, budget)?.is_some())
    }

    /// Fails with the first run-time error that a run can raise, as the evaluator describes it.
    pub fn rule_out_errors(&self, budget: &mut Budget) -> Result<(), Stop> {
        if self.start_may_fail(budget)? {
            return Err(Limit::Other("an initial value raises a run-time error".to_owned()).into());
        }
        for (step, Unrolled { errors, .. }) in self.steps.iter().enumerate() {
            if let Some(taken) = self.way_to(errors, budget)? {
                let state = Some(self.state(step, taken, budget)?);
                Runner::new(self.builder.program, &budget.limits).step(&state, &self.word[..=step])?;
                return Err(Trace::refusal().into());
            }
        }
        Ok(())
    }

    /// The draws that it makes also settle the `further` conditions.
    fn each_output(
        &self,
        further: &[Lit],
        budget: &mut Budget,
        mut visit: impl FnMut(Vec<Letter>, &Taken, &Rational),
    ) -> Made<()> {
        let roots: Vec<Lit> = self
            .steps
            .iter()
            .flat_map(|step| &step.emitted)
            .map(|&(_, lit)| lit)
            .chain(further.iter().copied())
            .collect();
        self.odds(&roots).each(budget, &mut |values, taken, mass| {
            let mut values = values.iter();
            let letter = |step: &Unrolled| {
                step.emitted
                    .iter()
                    .zip(values.by_ref())
                    .filter(|(_, is_emitted)| **is_emitted)
                    .map(|it| it.0.0)
                    .collect()
            };
            visit(self.steps.iter().map(letter).collect(), taken, mass);
            true
        })
    }

    /// They mean nothing unless [errors are ruled out](Runs::rule_out_errors).
    pub fn outputs(&self, budget: &mut Budget) -> Result<OutputWords, Limit> {
        let mut words = OutputWords::new();
        self.each_output(&[], budget, |word, _, mass| *words.entry(word).or_default() += mass)?;
        Ok(words)
    }

    /// Some of the model's starts from which this word gives the same outputs, and enters the sink as likely, as from
    /// all: one for each way to make the draws that those turn on.
    pub fn telling_starts(&self, budget: &mut Budget) -> Result<Spread, Limit> {
        let mut needed = BTreeSet::new();
        self.each_output(&Vec::from_iter(self.steps.iter().map(|step| step.goes_on)), budget, |_, taken, _| {
            needed.extend(taken.keys().filter(|&&draw| draw < self.start_draws))
        })?;
        let first_option = |draw: usize| self.builder.netlist.inputs[self.builder.draws[draw].first_input].lit;
        let mut ways = Vec::new();
        self.odds(&Vec::from_iter(needed.into_iter().map(first_option))).each(budget, &mut |_, taken, mass| {
            ways.push((taken.clone(), mass.clone()));
            true
        })?;
        let mut starts = Spread::new();
        for (taken, mass) in ways {
            *starts.entry(Some(self.state(0, taken, budget)?)).or_default() += &mass;
        }
        Ok(starts)
    }
}
