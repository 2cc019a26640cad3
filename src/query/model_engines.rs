//! How the engines share the work on a model. Listing goes first, since it alone uses the symmetry of the text, and
//! reads only the inputs that a state needs.

use super::Engine;
use super::engines::Started;
use super::portfolio::{FIRST_TURN, Terms};
use crate::limits::Limits;
use crate::model::Model;

/// So many inputs can give a state thousands of steps. Such a model is as likely to need gates as a circuit is.
const MANY_INPUTS: usize = 12;
/// What listing gets first: on such a model, with some more for each pair of inputs, as its gates cost; and on another.
const LEAD_ON_WIDE: u64 = 4 * FIRST_TURN;
const LEAD_FOR_A_PAIR: u64 = 256;
const LEAD_ON_NARROW: u64 = 64 * FIRST_TURN;
/// On that other, it then gets this many times as much as an engine that reads gates.
const SHARE_ON_NARROW: u64 = 24;

pub fn is_wide(model: &Model) -> bool {
    input_count(model) >= MANY_INPUTS
}

fn input_count(model: &Model) -> usize {
    model.inputs.iter().map(|input| model.elements(&input.axes)).sum()
}

/// The terms of an engine that reads gates, from those that it has on a circuit.
pub fn behind_listing(model: &Model, Terms { handicap, price }: Terms) -> Terms {
    match is_wide(model) {
        true => Terms { handicap: handicap + LEAD_ON_WIDE + LEAD_FOR_A_PAIR * input_count(model).pow(2) as u64, price },
        false => Terms { handicap: handicap + LEAD_ON_NARROW, price: price * SHARE_ON_NARROW },
    }
}

impl Engine {
    /// Whoever limits the states of a model has asked for them to be listed.
    pub(crate) fn on_a_model(self, limits: &Limits) -> Engine {
        if self == Engine::Auto && limits.max_states < Limits::default().max_states { Engine::Explicit } else { self }
    }

    pub(crate) fn start_on_model(self, model: &Model, limits: &Limits) -> Vec<Started> {
        let mut engines = self.on_a_model(limits).start(true, 0);
        for started in engines.iter_mut().filter(|it| self == Engine::Auto && !it.engine.lists_inputs()) {
            started.terms = behind_listing(model, started.terms);
        }
        engines
    }
}
