//! The transducer as a Markov decision process, which is what PRISM and Storm read.
//!
//! Their labels sit on states, so a state there is a state here with the letter that was emitted on the way in. One
//! more state comes first, and draws from the initial distribution. A model with `schedule any` asks about its
//! variables and its steps, so it gets labels and a reward for those too.

use std::borrow::Cow;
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
const RESERVED_WITH_MOVES: &str = "idle steps deadlocked";

pub struct Mdp<'a> {
    pub export: Export<'a>,
    /// The label and the reward structure of each output.
    pub outputs: Vec<String>,
    /// Further labels, each with its meaning and its states in increasing order.
    pub state_labels: Vec<(String, String, Vec<StateId>)>,
    /// The reward structures: the outputs', and then perhaps `steps`.
    pub reward_names: Vec<String>,
    /// Each action's name, and the inputs that it stands for.
    actions: Vec<(String, String)>,
    /// For each shape, its actions with their leaves.
    choices: FxHashMap<u32, Vec<(usize, usize)>>,
    /// The decision graphs that actions refer to because their guards are too long.
    graphs: Vec<String>,
    /// The sink if it is reached, and the other states.
    pub states: std::ops::Range<StateId>,
}

/// `deadlocked`, and one for each value that a variable takes, `false` aside.
fn state_labels(export: Export, names: &mut Identifiers) -> Vec<(String, String, Vec<StateId>)> {
    let mut holders: BTreeMap<(usize, String, String), Vec<StateId>> = BTreeMap::new();
    for state in export.states() {
        let variables = export.machine.describe(export.transducer.states.get(state)).into_iter().enumerate();
        for (slot, (name, value)) in variables.filter(|(_, (_, value))| value != "false") {
            holders.entry((slot, name, value)).or_default().push(state);
        }
    }
    let of_values = holders.into_iter().map(|((_, name, value), states)| {
        let meaning = if value == "true" { name } else { format!("{name} = {value}") };
        (names.fresh(&meaning.replace("= -", "minus ")), one_line(&meaning), states)
    });
    let stuck = export.states().filter(|&state| export.movers(state).next().is_none()).collect();
    [("deadlocked".to_owned(), "no move is enabled".to_owned(), stuck)].into_iter().chain(of_values).collect()
}

impl<'a> Mdp<'a> {
    pub fn new(export: Export<'a>) -> Mdp<'a> {
        let (transducer, signals) = (export.transducer, &export.transducer.alphabet.outputs);
        let mut names =
            Identifiers::avoiding(&[RESERVED, if export.has_moves() { RESERVED_WITH_MOVES } else { "" }].join(" "));
        let outputs: Vec<String> = signals.all().map(|signal| names.fresh(&signals.name(signal))).collect();
        let reward_names = outputs.iter().cloned().chain(export.has_moves().then(|| "steps".to_owned())).collect();
        let state_labels = if export.has_moves() { state_labels(export, &mut names) } else { Vec::new() };
        let states = if export.reaches_sink() { SINK..transducer.expanded() } else { export.states() };
        let mut mdp = Mdp {
            export,
            outputs,
            state_labels,
            reward_names,
            actions: Vec::new(),
            choices: FxHashMap::default(),
            graphs: Vec::new(),
            states,
        };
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
            for guard in guards(&step, root, &alphabet.inputs) {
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
        let inputs = if self.export.has_moves() && !alphabet.movers.is_empty() {
            return alphabet.movers.name(mover);
        } else if guard.is_always() {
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

    /// Each action of a state, with its branches. A deadlock has one that changes nothing.
    pub fn choices(&self, state: StateId) -> Vec<(&str, Cow<'a, [Edge]>)> {
        let (transducer, step) = (self.export.transducer, self.export.transducer.step(state));
        let shown =
            self.choices[&transducer.shape(state)].iter().filter(|&&(_, leaf)| self.export.is_shown(state, leaf));
        let choices: Vec<_> = shown.map(|&(action, leaf)| (&*self.actions[action].0, step.leaf(leaf).into())).collect();
        if choices.is_empty() { vec![("idle", vec![Edge { label: 0, next: state }].into())] } else { choices }
    }

    /// What these branches earn on average, by position in [`Mdp::reward_names`].
    pub fn rewards(&self, edges: &[Edge]) -> BTreeMap<u32, Rational> {
        let mut rewards =
            BTreeMap::from_iter(self.export.has_moves().then_some((self.outputs.len() as u32, Rational::ONE)));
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
        self.state_labels.iter().try_for_each(|(name, meaning, _)| writeln!(out, "// label {name}: {meaning}"))?;
        self.actions.iter().try_for_each(|(name, meaning)| writeln!(out, "// action {name}: {meaning}"))?;
        self.graphs.iter().try_for_each(|line| writeln!(out, "// {line}"))
    }
}
