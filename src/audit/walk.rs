//! One random run of an arbiter under traffic. It lists no states.

use super::inputs::{Duties, Refusal, Settled, roll};
use super::traffic::{Arrivals, Traffic};
use super::{Arbiter, Moment};
use crate::budget::Budget;
use crate::gates::Signal;
use crate::ir::{
    self, Dice, Draft, Driver, Halt, Input, Load, Loaded, Machine, Path, Runner, Source, State, Stepper, Stream,
    Transition, bits, in_state,
};
use crate::limits::{Limit, Limits, Stop};
use crate::simulate::{self, Requests};

/// The inputs of one step are drawn at most so many times.
const MOST_TRIES: usize = 1 << 14;
/// A step in which no draw may break an assumption is worked out whole, with at most so many branches.
const STEP_BRANCHES: usize = 1 << 16;

pub struct Walker<'w> {
    arbiter: &'w Arbiter<'w>,
    arrivals: Arrivals<'w>,
    machine: &'w dyn Machine,
    duties: Duties<'w>,
    stepper: Box<dyn Stepper + 'w>,
    driver: Option<Box<dyn Driver + 'w>>,
    draft: Draft,
    budget: Budget,
    stream: Stream,
    state: State,
    /// Of the last step.
    moment: Option<Moment>,
}

impl<'w> Walker<'w> {
    pub fn start(
        arbiter: &'w Arbiter<'w>,
        arrivals: Arrivals<'w>,
        stream: Stream,
        limits: &Limits,
    ) -> Result<Walker<'w>, Stop> {
        let (mut dice, under) = (Dice::Quick(stream), arrivals.under());
        let machine = under.map_or(arbiter.machine, |under| under.arbiter.machine);
        let loaded = under.map(|under| Loaded::new(machine, under));
        let starter = loaded.as_ref().map_or(machine, |loaded| loaded as &dyn Machine);
        let start = Runner::sampling(starter, limits, Dice::Quick(dice.stream())).start()?;
        let reads_output =
            arbiter.bus.support([arbiter.bus.assumption]).iter().any(|it| matches!(it, Signal::Output(_)));
        let may_read_draw = reads_output || arbiter.has_assumptions && !arbiter.has_gates();
        let mut draft = Draft::new(machine, limits);
        (draft.dice, draft.max_branches) = ((!may_read_draw).then(|| Dice::Quick(dice.stream())), STEP_BRANCHES);
        Ok(Walker {
            arbiter,
            arrivals,
            machine,
            duties: Duties::new(arbiter),
            stepper: machine.stepper(),
            driver: under.map(Load::driver),
            draft,
            budget: Budget::unbounded(limits),
            stream: dice.stream(),
            state: start.into_keys().flatten().next().expect("a machine starts somewhere"),
            moment: None,
        })
    }

    fn placed(&self, halt: Halt) -> Stop {
        match halt {
            Halt::Fault(error, _) => in_state(error, &self.machine.describe(&self.state)).into(),
            Halt::Limit(limit) => limit.into(),
        }
    }

    /// The levels that a load gives, if there is one, and the bits of the state that it changes.
    fn drive(&mut self) -> Result<(Vec<Option<bool>>, Vec<u32>), Halt> {
        let inputs = self.machine.alphabet().inputs.len();
        let Some((under, driver)) = self.arrivals.under().zip(self.driver.as_mut()) else {
            return Ok((vec![None; inputs], Vec::new()));
        };
        let (mut sources, open, mut is_high) = (vec![Source::Free; inputs], vec![None; inputs], vec![false; inputs]);
        for element in &under.read.0 {
            roll(element, &open, &mut self.stream, &mut is_high);
            element.signals.clone().for_each(|it| sources[it as usize] = Source::Fixed(is_high[it as usize]));
        }
        sources.resize(inputs + under.memory().len(), Source::Fixed(false));
        let mut traffic = ir::Traffic { sources, inputs, joints: Vec::new() };
        driver.drive(&self.state, 0, &mut traffic, &mut self.budget)?;
        let mut levels = traffic.roll(&mut self.stream);
        let changes = levels.split_off(inputs).into_iter().zip(under.memory());
        Ok((levels, changes.filter(|change| change.0 == Some(true)).map(|change| *change.1).collect()))
    }

    /// One branch of the step on this input, unless any breaks an assumption.
    fn try_input(&mut self, input: Input) -> Result<Option<(Transition, Moment)>, Halt> {
        self.draft.clear();
        self.stepper.step(&self.state, Some(&input), &mut self.draft)?;
        let branches = (0..self.draft.branch_count()).map(|branch| self.draft.branch(branch));
        let moment =
            |letter| Moment::new(&self.arbiter.bus, self.moment.as_ref(), &input, &Vec::from_iter(bits(letter)));
        let mut moments: Vec<Moment> = branches.clone().map(|branch| moment(branch.0)).collect();
        if moments.is_empty() || !moments.iter().all(|moment| moment.is_legal) {
            return Ok(None);
        }
        let taken = if moments.len() == 1 { 0 } else { self.stream.pick(branches.map(|branch| branch.2)) };
        let (letter, next, _) = self.draft.branch(taken);
        Ok(Some((Transition { input, letter: bits(letter).collect(), next: next.into() }, moments.swap_remove(taken))))
    }

    pub fn step(&mut self) -> Result<Transition, Stop> {
        let (levels, changes) = self.drive().map_err(|halt| self.placed(halt))?;
        let before = self.moment.clone();
        let asks = |port: usize| match self.arrivals {
            _ if before.as_ref().is_some_and(|before| before.ports[port].waits()) => Some(true),
            Arrivals::Coins(load) => Some(self.stream.flip(load)),
            Arrivals::Under(_) => None,
        };
        let mut settled =
            Settled { before: before.as_ref(), asking: (0..self.arbiter.ports()).map(asks).collect(), levels };
        self.duties.settle(&mut settled);
        let mut tries = MOST_TRIES;
        let refusal = loop {
            let input = match self.duties.draw(&settled, &mut self.stream, &mut tries) {
                Ok(input) => input,
                Err(refusal) => break refusal,
            };
            if let Some((mut step, moment)) = self.try_input(input).map_err(|halt| self.placed(halt))? {
                changes.iter().for_each(|&bit| step.next[bit as usize / 64] ^= 1 << (bit % 64));
                (self.state, self.moment) = (step.next.clone(), Some(moment));
                return Ok(step);
            } else if !settled.levels.contains(&None) {
                break Refusal::Forbidden;
            }
        };
        Err(match refusal {
            Refusal::Forbidden => Traffic::refusal(self.arbiter),
            Refusal::OutOfTries => Limit::Other("random inputs too seldom keep to the assumptions".to_owned()),
        }
        .into())
    }

    /// Its next steps, on the machine with the load's memory.
    pub fn path(mut self, steps: usize) -> Result<Path, Stop> {
        let start = self.state.clone();
        Ok(Path { steps: (0..steps).map(|_| self.step()).collect::<Result<_, _>>()?, ..Path::at(start) })
    }
}

impl simulate::Queue for Walker<'_> {
    fn serve(&mut self, ports: &mut [Requests]) -> Result<(), Stop> {
        self.step()?;
        for (requests, step) in ports.iter_mut().zip(self.moment.iter().flat_map(|moment| &moment.ports)) {
            *requests = Requests { is_served: step.is_served(), waits: step.waits() };
        }
        Ok(())
    }
}
