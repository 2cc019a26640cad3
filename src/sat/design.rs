//! The part of a marked system's gates that its marks depend on, and the way back from a run of that part.

use std::sync::Arc;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use rustc_hash::{FxHashMap, FxHashSet};

use super::busy::Busy;
use super::guesses::Guesses;
use super::simulation::Inputs;
use super::solver::{Frame, Solver};
use super::system::{Held, Latch, Run, System, spread};
use super::work::Meter;
use crate::gates::{Gate, Gates, Lit};
use crate::ir::has_bit;
use crate::marked::{Mark, Marked, MarkedGates};

/// Where not every state of the cube is a start, so many starts are asked of the solver.
const SOLVED_STARTS: usize = 8;

pub struct Design {
    pub system: System,
    outputs: FxHashMap<u32, Lit>,
    pub error: Lit,
    /// The mark after which each of its held inputs is held.
    pub held_waits: Vec<Mark>,
    /// The other marks.
    pub events: Vec<Lit>,
    /// The inputs that chance sets.
    pub chance: Vec<usize>,
}

/// The number that each of the system's first latches and inputs has among the gates.
pub struct Places {
    latches: Vec<usize>,
    inputs: Vec<usize>,
}

impl Places {
    /// The start, and the values of all inputs and coins in each step.
    pub fn whole(&self, gates: &Gates, run: &Run) -> (Vec<u64>, Vec<Vec<bool>>) {
        let mut start = gates.start.states.first().map_or(Vec::new(), |(state, _)| state.clone());
        start.resize(gates.state_words(), 0);
        for (&latch, &value) in self.latches.iter().zip(&run.start) {
            start[latch / 64] = start[latch / 64] & !(1 << (latch % 64)) | u64::from(value) << (latch % 64);
        }
        let step = |values: &Vec<bool>| {
            let mut whole = vec![false; gates.netlist.inputs.len()];
            self.inputs.iter().zip(values).for_each(|(&input, &value)| whole[input] = value);
            whole
        };
        (start, run.inputs.iter().map(step).collect())
    }
}

/// The value that each latch has in all starts, if there is one.
fn common_start(gates: &Gates) -> Vec<Option<bool>> {
    let of_latch = |latch: usize| {
        let mut values = gates.start.states.iter().map(|(state, _)| has_bit(state, latch as u32));
        values.next().filter(|&first| values.all(|value| value == first))
    };
    let mut initial: Vec<_> = (0..gates.netlist.latches.len()).map(of_latch).collect();
    gates.start.unknown.iter().for_each(|&latch| initial[latch] = None);
    initial
}

/// Copies the gates of a cone, given its sources.
fn copy(
    system: &mut System,
    gates: &Gates,
    cone: &[bool],
    source: &dyn Fn(Gate) -> Lit,
) -> impl Fn(Lit) -> Lit + use<> {
    let of = |images: &[Lit], lit: Lit| images[lit.gate()].inverted_if(lit.is_inverted());
    let mut images = vec![Lit::FALSE; cone.len()];
    for (at, &gate) in gates.netlist.aig.gates.iter().enumerate().filter(|&(at, _)| cone[at]) {
        images[at] = match gate {
            Gate::False => Lit::FALSE,
            Gate::And(a, b) => system.aig.and(of(&images, a), of(&images, b)),
            Gate::Input(_) | Gate::Latch(_) => source(gate),
            Gate::Forward(_) => unreachable!("the gates are settled"),
        };
    }
    system.meter.charge(cone.len() as u64);
    move |lit| of(&images, lit)
}

fn add_free_latch(system: &mut System) -> Lit {
    let lit = system.add_latch();
    system.latches.last_mut().expect("it was just added").initial = None;
    lit
}

/// Gives the latches with no initial value their samples, among the states with `is_start`.
async fn sample_starts(system: &mut System, is_start: Lit) {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let sample = |latch: &Latch| latch.initial.map_or_else(|| random.next_u64(), spread);
    let mut samples: Vec<u64> = system.latches.iter().map(sample).collect();
    if is_start != Lit::TRUE {
        let (mut solver, mut frame) = (Solver::new(&system.meter), Frame::new(system));
        frame.add(&mut solver, &[is_start]);
        let free = system.latches.iter().enumerate().filter(|(_, latch)| latch.initial.is_none());
        let read: Vec<_> = free.filter_map(|(place, latch)| Some((place, frame.known(latch.lit)?))).collect();
        for first in 0..SOLVED_STARTS {
            let mut wishes: Vec<_> = read.iter().map(|&(place, it)| it ^ (samples[place] >> first & 1 == 0)).collect();
            while !solver.solve(&wishes).await && wishes.iter().any(|&wish| solver.needed(wish)) {
                wishes.retain(|&wish| !solver.needed(wish));
            }
            let lanes: u64 = (first..64).step_by(SOLVED_STARTS).map(|lane| 1 << lane).sum();
            for &(place, literal) in &read {
                samples[place] = samples[place] & !lanes | spread(solver.value(literal)) & lanes;
            }
        }
    }
    system.latches.iter_mut().zip(samples).for_each(|(latch, samples)| latch.samples = samples);
}

impl Design {
    /// The design comes with a little more work.
    pub fn new(
        marked: &dyn Marked,
        MarkedGates { gates, error, .. }: &MarkedGates,
        meter: &Meter,
    ) -> (Places, impl Future<Output = Arc<Design>> + use<>) {
        let (netlist, marks, initial) = (&gates.netlist, marked.marks(), common_start(gates));
        let roots = marks.iter().map(|&output| gates.output(output)).chain([*error, netlist.constraint]);
        let (cone, at_start) = (netlist.reached(roots, true), netlist.reached([netlist.start_condition], false));
        let is_listed = |&latch: &usize| initial[latch].is_none() && !gates.start.unknown.contains(&latch);
        let listed: Vec<usize> = (0..initial.len()).filter(is_listed).collect();
        let gate_of = |latch: usize| netlist.latches[latch].lit.gate();
        let (mut latches, others): (Vec<usize>, Vec<usize>) = (0..initial.len()).partition(|&it| cone[gate_of(it)]);
        let mut system = System { own: latches.len(), meter: meter.clone(), ..System::default() };
        latches.extend(others.into_iter().filter(|it| at_start[gate_of(*it)] || listed.binary_search(it).is_ok()));
        let inputs: Vec<usize> = (0..netlist.inputs.len()).filter(|&it| cone[netlist.inputs[it].lit.gate()]).collect();

        let (mut latch_lits, mut input_lits) =
            (vec![Lit::FALSE; initial.len()], vec![Lit::FALSE; netlist.inputs.len()]);
        inputs.iter().for_each(|&input| input_lits[input] = system.add_input());
        latches.iter().for_each(|&latch| latch_lits[latch] = system.add_latch());
        let source = |inputs: &[Lit], latches: &[Lit], gate| match gate {
            Gate::Input(input) => inputs[input],
            Gate::Latch(latch) => latches[latch],
            _ => unreachable!("it is a source"),
        };
        let image = copy(&mut system, gates, &cone, &|gate| source(&input_lits, &latch_lits, gate));
        for (place, &latch) in latches.iter().enumerate() {
            system.latches[place].initial = initial[latch];
            if place < system.own {
                system.latches[place].next = image(netlist.latches[latch].next);
            }
        }
        system.allowed = image(netlist.constraint);

        // The first step is allowed only from a real start. The coins that choose it are latches with no initial value.
        for (_, lit) in netlist.inputs.iter().zip(&mut input_lits).filter(|(pin, _)| at_start[pin.lit.gate()]) {
            *lit = add_free_latch(&mut system);
        }
        latch_lits.iter_mut().zip(&initial).for_each(|(lit, value)| *lit = value.map_or(*lit, Lit::from));
        let condition = copy(&mut system, gates, &at_start, &|gate| source(&input_lits, &latch_lits, gate));
        let mut is_listed = Lit::FALSE;
        for (state, _) in &gates.start.states {
            let is_this =
                system.aig.all(listed.iter().map(|&it| latch_lits[it].inverted_if(!has_bit(state, it as u32))));
            is_listed = system.aig.or(is_listed, is_this);
            meter.charge(listed.len() as u64);
        }
        let is_start = system.aig.and(is_listed, condition(netlist.start_condition));
        let vector =
            |input: usize| (input < gates.alphabet.inputs.len()).then(|| gates.alphabet.inputs.locate(input as u32).0);
        let begins =
            |at: usize| at == 0 || vector(inputs[at]).is_none() || vector(inputs[at]) != vector(inputs[at - 1]);
        system.driven = Arc::new(Inputs::new(&system, (0..inputs.len()).map(begins).collect()));
        if is_start != Lit::TRUE {
            system.begun = system.add_latch();
            system.set_next(system.begun, Lit::TRUE);
            let is_real = system.aig.or(system.begun, is_start);
            system.allowed = system.step_with(is_real);
        }

        let mut design = Design {
            system,
            outputs: marks.iter().map(|&output| (output, image(gates.output(output)))).collect(),
            error: image(*error),
            held_waits: Vec::new(),
            events: Vec::new(),
            chance: (0..inputs.len()).filter(|&at| gates.is_chance(inputs[at])).collect(),
        };
        for held in marked.held_inputs() {
            if let Ok(input) = inputs.binary_search(&(held.input as usize)) {
                let latch = design.system.recorded(design.lit(held.waits));
                design.system.held.push(Held { input, latch });
                design.held_waits.push(held.waits);
            }
        }
        let mut known: FxHashSet<Lit> = design.lits(&design.held_waits).into_iter().collect();
        let events = marks.iter().map(|output| design.outputs[output]);
        design.events = events.filter(|&lit| !lit.is_constant() && known.insert(lit)).collect();
        let finish = async move {
            sample_starts(&mut design.system, is_start).await;
            design.system.guessed = design.system.latches.len();
            design.system.guesses = Some(Guesses::new(&design.system));
            design.system.busy = Some(Busy::new(&mut design.system));
            Arc::new(design)
        };
        (Places { latches, inputs }, finish)
    }

    pub fn lit(&self, mark: Mark) -> Lit {
        mark.output().map_or(Lit::TRUE, |output| self.outputs[&output]).inverted_if(mark.is_negated())
    }

    pub fn lits(&self, marks: &[Mark]) -> Vec<Lit> {
        marks.iter().map(|&mark| self.lit(mark)).collect()
    }
}
