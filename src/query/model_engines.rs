//! How the engines share the work on a model. Listing goes first, since it alone uses the symmetry of the text, and
//! reads only the inputs that a state needs.

use super::Engine;
use super::engines::Started;
use super::model_inquiry::has_many_starts;
use super::portfolio::{FIRST_TURN, Terms};
use crate::ir::{Dice, Draft, Halt, Input, Machine, Runner};
use crate::limits::Limits;
use crate::lower::Program;
use crate::model::{Model, Structure};

/// So many inputs can give a state thousands of steps. Such a model is as likely to need gates as a circuit is.
const MANY_INPUTS: usize = 12;
/// What listing gets first: on such a model, with some more for each pair of inputs, as its gates cost; and on another.
const LEAD_ON_WIDE: u64 = 4 * FIRST_TURN;
const LEAD_FOR_A_PAIR: u64 = 256;
const LEAD_ON_NARROW: u64 = 64 * FIRST_TURN;
/// On that other, it then gets this many times as much as an engine that reads gates.
const SHARE_ON_NARROW: u64 = 24;

/// Gates go first if a step has more than so many paths for each input, unless a list can merge more than a few states
/// into one. So they do if there are too many starts to list.
const PATHS_AN_INPUT: usize = 32;
const PROBED_STEPS: usize = 4;
const FEW_RENAMINGS: u32 = 1 << 16;
const PRICE_OF_DENSE_STEPS: u64 = 4;

pub fn is_wide(model: &Model) -> bool {
    input_count(model) >= MANY_INPUTS
}

fn input_count(model: &Model) -> usize {
    model.inputs.iter().map(|input| model.elements(&input.axes)).sum()
}

/// The terms of an engine that reads gates, from those that it has on a circuit.
pub fn behind_listing(model: &Model, is_wide: bool, terms: Terms) -> Terms {
    let (lead, share) = match is_wide {
        true => (LEAD_ON_WIDE + LEAD_FOR_A_PAIR * input_count(model).pow(2) as u64, 1),
        false => (LEAD_ON_NARROW, SHARE_ON_NARROW),
    };
    Terms { handicap: terms.handicap + lead, price: terms.price * share, ..terms }
}

/// Whether some state on a short random run has far more paths through its step than there are inputs.
fn has_dense_steps(program: &Program, limits: &Limits) -> bool {
    let mut dice = Dice::new(0);
    let (alphabet, mut runner) = (program.alphabet(), Runner::sampling(program, limits, Dice::new(1)));
    let (mut stepper, mut draft) = (program.stepper(), Draft::new(program, limits));
    let mut place = runner.start().ok().and_then(|start| start.into_keys().next()?);
    draft.max_work = PATHS_AN_INPUT * alphabet.inputs.len() * alphabet.mover_count();
    draft.max_branches = draft.max_work;
    for _ in 0..PROBED_STEPS {
        let Some(state) = &place else { break };
        draft.clear();
        draft.work = 0;
        if matches!(stepper.step(state, None, &mut draft), Err(Halt::Limit(_))) {
            return true;
        }
        let signals = alphabet.inputs.all().filter(|_| dice.below(2) == 1).collect();
        let input = Input { mover: dice.below(alphabet.mover_count() as u64) as u32, signals };
        place = runner.step(&place, &[input]).ok().and_then(|mut branches| branches.pop()?.1).or(place);
    }
    false
}

impl Engine {
    /// Whoever limits the states of a model has asked for them to be listed.
    pub(crate) fn on_a_model(self, limits: &Limits) -> Engine {
        if self == Engine::Auto && limits.max_states < Limits::default().max_states { Engine::Explicit } else { self }
    }

    /// `merges_orbits` says whether a list would have one state for each orbit. Without that, it has no more hope than on
    /// a circuit.
    pub(crate) fn start_on_model(self, model: &Model, merges_orbits: bool, limits: &Limits) -> Vec<Started> {
        let mut engines = self.on_a_model(limits).start(true, 0);
        if engines.len() == 1 {
            return engines;
        }
        let has_few_orbits = || merges_orbits && Structure::of(model).group().order() > FEW_RENAMINGS.into();
        let program = Program::new(model.clone());
        let is_hard = has_many_starts(&program, limits) || is_wide(model) && has_dense_steps(&program, limits);
        let favours_gates = is_hard && !has_few_orbits();
        for Started { engine, terms } in &mut engines {
            match (engine.lists_inputs(), favours_gates) {
                (true, true) => terms.price *= PRICE_OF_DENSE_STEPS,
                (false, false) => *terms = behind_listing(model, is_wide(model) || !merges_orbits, *terms),
                _ => {}
            }
        }
        engines
    }
}
