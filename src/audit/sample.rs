//! A run that shows the shares of a set of ports, or the waits under a load.

use rustc_hash::FxHashMap;

use super::scene::Scene;
use super::walk::Walker;
use super::{Arbiter, Arrivals, Held, Moment, PortStep, SetRates};
use crate::ir::{Dice, Draft, Halt, Input, Machine, Path, Runner, Step, Trace, Transition};
use crate::limits::{Limits, Stop};

/// A sample has the first number of steps. A set's only run is cut off after the second if it has not come round.
const SAMPLE_STEPS: usize = 16;
const MOST_STEPS: usize = 1 << 12;
const SAMPLES: u64 = 16;
/// After so many inputs that break an assumption, the whole step is worked out, with at most so many branches.
const GUESSES: usize = 64;
const STEP_BRANCHES: usize = 1 << 20;

/// An input with these levels that keeps to the assumptions.
fn allowed_input(
    machine: &dyn Machine,
    state: &[u64],
    levels: &[Option<bool>],
    mut choose: impl FnMut(u64) -> u64,
    limits: &Limits,
) -> Result<Input, Stop> {
    let mut draft = Draft::new(machine, limits);
    draft.given = (0..).zip(levels).filter_map(|(signal, &level)| Some((signal, level?))).collect();
    draft.max_branches = STEP_BRANCHES;
    machine.stepper().step(state, None, &mut draft).map_err(|halt| match halt {
        Halt::Fault(error, _) => Stop::Error(error),
        Halt::Limit(limit) => Stop::Limit(limit),
    })?;
    let step = Step { roots: &draft.roots, nodes: &draft.nodes, leaf_ends: &draft.leaf_ends, edges: &[] };
    let mut inputs = step.inputs_given(&draft.given);
    inputs.retain(|(leaf, _)| !draft.leaf(*leaf).is_empty());
    (!inputs.is_empty())
        .then(|| inputs.swap_remove(choose(inputs.len() as u64) as usize).1)
        .ok_or(Trace::refusal().into())
}

/// Draws runs. Without a scene, the levels of the requests are all that it takes.
struct Sampler<'s, 'a> {
    arbiter: &'s Arbiter<'s>,
    scene: Option<&'s Scene<'a>>,
    levels: Vec<Option<bool>>,
    /// There is one run only.
    is_certain: bool,
    limits: &'s Limits,
}

/// If possible a sample in which the first port has more steps of some kind than the second.
fn telling(
    arbiter: &Arbiter,
    ports: [usize; 2],
    counts: fn(&PortStep) -> bool,
    sample: impl Fn(u64) -> Result<Path, Stop>,
) -> Result<Path, Stop> {
    let count = |run: &Path, port: usize| {
        let moments = run.steps.iter().map(|step| Moment::new(&arbiter.bus, None, &step.input, &step.letter));
        moments.filter(|moment| counts(&moment.ports[port])).count()
    };
    let mut run = sample(0)?;
    for seed in 1..SAMPLES {
        if count(&run, ports[0]) > count(&run, ports[1]) {
            break;
        }
        run = sample(seed)?;
    }
    Ok(arbiter.unmarked(run))
}

impl Sampler<'_, '_> {
    fn sample(&self, seed: u64) -> Result<Path, Stop> {
        let Sampler { arbiter, scene, ref levels, is_certain, limits } = *self;
        let machine = scene.map_or(arbiter.machine, |scene| &scene.machine);
        let (mut dice, mut draws) = (Dice::new(2 * seed), Dice::new(!seed));
        let mut runner = Runner::sampling(machine, limits, Dice::new(2 * seed + 1));
        let mut start = match arbiter.circuit {
            Some(circuit) => circuit.gates().start.states[0].0.clone(),
            None => runner.start()?.into_keys().flatten().next().expect("a machine starts somewhere").into(),
        };
        start.resize(machine.state_words(), 0);
        // Where there is one run, the other inputs change nothing, and are best left low.
        let mut choose = |choices| if is_certain { 0 } else { dice.below(choices) };
        let most_steps = if is_certain { MOST_STEPS } else { SAMPLE_STEPS };
        let (mut path, mut word, mut first_seen) = (Path::at(start.into()), Vec::new(), FxHashMap::default());
        loop {
            let steps = word.len();
            path.repeats_from = first_seen.insert(path.end().clone(), steps).filter(|_| is_certain);
            if path.repeats_from.is_some() || steps == most_steps {
                return Ok(path);
            }
            let state = scene.map_or_else(|| path.end().clone(), |scene| scene.rolled(path.end(), &mut draws).into());
            for guess in 0..=GUESSES {
                let high = (0..).zip(levels).filter(|(_, level)| level.unwrap_or_else(|| choose(2) == 1));
                let mut input = Input { mover: 0, signals: high.map(|(signal, _)| signal).collect() };
                if guess == GUESSES || guess > 0 && is_certain {
                    input = allowed_input(machine, &state, levels, &mut choose, limits)?;
                }
                word.push(input.clone());
                if let (letter, Some(next), _) = runner.step(&Some(state.clone()), &word)?.swap_remove(0) {
                    path.steps.push(Transition { input, letter, next });
                    break;
                }
                word.pop();
            }
            if word.len() == steps {
                return Err(Trace::refusal().into());
            }
        }
    }
}

impl SetRates {
    /// The set's only run, or else a sample, if possible one in which the favoured port does get more.
    pub fn run(&self, arbiter: &Arbiter, limits: &Limits) -> Result<Path, Stop> {
        let held = arbiter.handshakes().is_none().then(|| Held::new(arbiter, &[]));
        let scene = held.as_ref().map(|held| Scene::of_set(held, &self.ports, self.target));
        let levels = scene.as_ref().map_or_else(|| arbiter.levels(&self.ports), |scene| scene.levels.clone());
        let sampler = Sampler { arbiter, scene: scene.as_ref(), levels, is_certain: self.is_certain, limits };
        if self.is_certain {
            return Ok(arbiter.unmarked(sampler.sample(0)?));
        }
        telling(arbiter, self.extremes().map(|(port, _)| port), PortStep::is_served, |seed| sampler.sample(seed))
    }
}

/// A sample, if possible one in which the first of the ports waits more than the second.
pub fn run_under_load(arbiter: &Arbiter, arrivals: Arrivals, ports: [usize; 2], limits: &Limits) -> Result<Path, Stop> {
    match arrivals {
        Arrivals::Coins(load) => {
            let held = Held::new(arbiter, &[]);
            let scene = Scene::under_load(&held, load);
            let levels = scene.levels.clone();
            let sampler = Sampler { arbiter, scene: Some(&scene), levels, is_certain: false, limits };
            telling(arbiter, ports, PortStep::waits, |seed| sampler.sample(seed))
        }
        Arrivals::Under(under) => {
            let sample = |seed| Walker::start(arbiter, arrivals, Dice::new(seed).stream(), limits)?.path(SAMPLE_STEPS);
            let mut run = telling(arbiter, ports, PortStep::waits, sample)?;
            under.forget_load(&mut run);
            Ok(run)
        }
    }
}
