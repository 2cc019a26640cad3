//! The transducer as a Markov decision process, which is what PRISM and Storm read.
//!
//! Their labels sit on states, so a state there is a state here with the letter that was emitted on the way in. One
//! more state comes first, and draws from the initial distribution.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::Export;
use super::guards::{Guard, decisions, guards, point};
use super::names::{Identifiers, one_line};
use crate::ir::{Edge, Ref, SINK, StateId};
use crate::number::Rational;

/// A longer guard gives its action a number for a name.
const LONGEST_SPELT_GUARD: usize = 60;

/// The words of PRISM's and Storm's languages, and the names that the exports use themselves.
const RESERVED: &str = "A bool C ceil clock const ctmc ctmdp deadlock double dtmc E endinit endinvariant endmodule \
    endobservables endplayer endrewards endsystem F false filter floor formula func G global I init int invariant label \
    log ma max mdp min mod module nondeterministic observable observables of P player Pmax Pmin pomdp popta pow prob \
    probabilistic pta R rate rewards Rmax Rmin round S smg stochastic system true U W X sink start";

pub struct Mdp<'a> {
    pub export: Export<'a>,
    /// The label and the reward structure of each output.
    pub outputs: Vec<String>,
    /// Each action's name, and the inputs that it stands for.
    actions: Vec<(String, String)>,
    /// For each shape, its actions with their leaves.
    choices: FxHashMap<u32, Vec<(usize, usize)>>,
    /// The decision graphs that actions refer to because their guards are too long.
    graphs: Vec<String>,
    /// The sink if it is reached, and the other states.
    pub states: std::ops::Range<StateId>,
}

impl<'a> Mdp<'a> {
    pub fn new(export: Export<'a>) -> Mdp<'a> {
        let (transducer, signals) = (export.transducer, &export.transducer.alphabet.outputs);
        let mut names = Identifiers::avoiding(RESERVED);
        let outputs = signals.all().map(|signal| names.fresh(&signals.name(signal))).collect();
        let states = if export.reaches_sink() { SINK..transducer.expanded() } else { export.states() };
        let mut mdp =
            Mdp { export, outputs, actions: Vec::new(), choices: FxHashMap::default(), graphs: Vec::new(), states };
        let mut known = FxHashMap::default();
        for state in mdp.states.clone() {
            if !mdp.choices.contains_key(&transducer.shape(state)) {
                mdp.add_shape(state, &mut names, &mut known);
            }
        }
        mdp
    }

    fn add_shape(&mut self, state: StateId, names: &mut Identifiers, known: &mut FxHashMap<String, usize>) {
        let (transducer, alphabet) = (self.export.transducer, &self.export.transducer.alphabet);
        let (step, mut choices, mut needs_graph) = (transducer.step(state), Vec::new(), false);
        for (&root, mover) in step.roots.iter().zip(0..) {
            for guard in guards(&step, root) {
                needs_graph |= !guard.complete;
                let meaning = self.meaning(state, mover, &guard);
                choices.push((
                    *known.entry(meaning).or_insert_with_key(|meaning| self.add_action(meaning, names)),
                    guard.leaf,
                ));
            }
        }
        if needs_graph {
            self.graphs.extend(decisions(&step, &alphabet.inputs).iter().map(|line| format!("graph {state}: {line}")));
        }
        self.choices.insert(transducer.shape(state), choices);
    }

    fn meaning(&self, state: StateId, mover: u32, guard: &Guard) -> String {
        let alphabet = &self.export.transducer.alphabet;
        let inputs = if guard.is_always() {
            "any input".to_owned()
        } else if guard.complete {
            guard.text(&alphabet.inputs)
        } else {
            let root = point(self.export.transducer.step(state).roots[mover as usize]);
            format!("what leads from {root} to {} in graph {state}", point(Ref::leaf(guard.leaf)))
        };
        if alphabet.movers.is_empty() { inputs } else { format!("{}, {inputs}", alphabet.movers.name(mover)) }
    }

    fn add_action(&mut self, meaning: &str, names: &mut Identifiers) -> usize {
        let name = if meaning.len() > LONGEST_SPELT_GUARD || meaning.contains(" in graph ") {
            format!("class {}", self.actions.len() + 1)
        } else {
            format!("on {}", meaning.replace('!', "not ").replace('&', "and").replace('|', "or"))
        };
        self.actions.push((names.fresh(&name), meaning.to_owned()));
        self.actions.len() - 1
    }

    /// Each action of a state, with its branches.
    pub fn choices(&self, state: StateId) -> impl ExactSizeIterator<Item = (&str, &'a [Edge])> {
        let (transducer, step) = (self.export.transducer, self.export.transducer.step(state));
        self.choices[&transducer.shape(state)]
            .iter()
            .map(move |&(action, leaf)| (&*self.actions[action].0, step.leaf(leaf)))
    }

    /// The probability of each output that these branches may emit.
    pub fn rewards(&self, edges: &[Edge]) -> BTreeMap<u32, Rational> {
        let mut rewards: BTreeMap<u32, Rational> = BTreeMap::new();
        for label in edges.iter().map(|&edge| self.export.transducer.label(edge)) {
            for signal in self.export.transducer.signals(label.letter) {
                *rewards.entry(signal).or_default() += &label.probability;
            }
        }
        rewards
    }

    /// The comment that opens the file and explains its names.
    pub fn write_legend(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "// {}, exported by ptxc.", one_line(self.export.name))?;
        writeln!(out, "// The first transition draws the initial state, so step n of the model is transition n + 1.")?;
        writeln!(out, "// An output's label holds after a step that emits it, and its reward counts those steps.")?;
        for (label, signal) in self.outputs.iter().zip(0..) {
            writeln!(out, "// label {label}: {}", self.export.transducer.alphabet.outputs.name(signal))?;
        }
        self.actions.iter().try_for_each(|(name, meaning)| writeln!(out, "// action {name}: {meaning}"))?;
        self.graphs.iter().try_for_each(|line| writeln!(out, "// {line}"))
    }
}
