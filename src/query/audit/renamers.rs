//! Renamings of an arbiter's states that keep its steps, for the chain of `--load`.

use crate::audit::{Arbiter, Renamer, Starts, Symmetries};
use crate::budget::Budget;
use crate::gates::{Bus, Gates};
use crate::group::{self, Group, Permutation};
use crate::ir::{Alphabet, Draft, Machine, State, has_bit};
use crate::limits::Limits;
use crate::lower::Program;
use crate::model::Structure;
use crate::query::Subject;
use crate::quotient::Quotient;
use crate::symbolic::symmetry::commuting_latches;

/// For each proof from the netlist.
const NETLIST_WORK: u64 = 1 << 26;
/// A model's starts may fall into this many orbits, and take so much work.
const START_ORBITS: usize = 1 << 12;
const START_WORK: usize = 1 << 22;

/// Where a renaming takes each port, if it keeps each request with its grant.
fn on_ports(alphabet: &Alphabet, bus: &Bus, permutation: &Permutation) -> Option<Vec<usize>> {
    bus.renamed_ports(&alphabet.renaming(permutation), |port| vec![port.asks, port.is_granted])
}

/// `None` if the group does not keep the ports, or if there are too many.
fn starts(program: &Program, group: &Group, bus: &Bus, limits: &Limits) -> Option<Starts> {
    let permutation = |generator| {
        let images = on_ports(program.alphabet(), bus, generator)?;
        Some(Permutation::from_images(images.into_iter().map(|port| port as u32).collect()))
    };
    let generators: Vec<Permutation> = group.generators().iter().map(permutation).collect::<Option<_>>()?;
    let (quotient, mut draft) = (Quotient::of_program(program, program, group, []), Draft::new(program, limits));
    (draft.max_branches, draft.max_work) = (START_ORBITS, START_WORK);
    quotient.machine().stepper().start(&mut draft).ok()?;
    let states = (0..draft.branch_count()).map(|branch| State::from(draft.branch(branch).1)).collect();
    Some(Starts { states, alike: group::firsts(bus.ports.len(), &generators) })
}

fn of_model<'s>(program: &'s Program, bus: &Bus, limits: &Limits) -> Symmetries<'s> {
    let (group, sorts) = (Structure::of(&program.model).group(), &program.model.sorts);
    let mut candidates = Vec::new();
    for points in sorts.all().map(|sort| sorts.range(sort)).filter(|points| points.len() <= bus.ports.len()) {
        let rotation = Permutation::cycle(sorts.points(), &Vec::from_iter(points.clone()));
        let powers = std::iter::successors(Some(rotation.clone()), |power| Some(power.then(&rotation)));
        candidates.extend(powers.take(points.len() - 1));
        for b in points.clone() {
            candidates.extend((points.start..b).map(|a| Permutation::transposition(sorts.points(), a, b)));
        }
    }
    let renamer = |permutation: &Permutation| {
        let ports = on_ports(program.alphabet(), bus, permutation)?;
        Some(Renamer { ports, state: program.state_renamer(permutation)? })
    };
    let renamers = candidates.iter().filter(|candidate| group.contains(candidate)).filter_map(renamer).collect();
    Symmetries { renamers, starts: starts(program, &group, bus, limits) }
}

/// A renaming of the processes, with where it takes each latch and whether it negates that.
#[derive(Clone)]
struct Moving {
    processes: Permutation,
    latches: Vec<(usize, bool)>,
}

impl Moving {
    fn then(&self, next: &Moving) -> Moving {
        let image = |&(latch, negated): &(usize, bool)| (next.latches[latch].0, next.latches[latch].1 != negated);
        Moving { processes: self.processes.then(&next.processes), latches: self.latches.iter().map(image).collect() }
    }

    fn rename(&self, state: &[u64], image: &mut [u64]) {
        for (from, &(to, negated)) in (0..).zip(&self.latches) {
            let word = &mut image[to / 64];
            *word = *word & !(1 << (to % 64)) | u64::from(has_bit(state, from) != negated) << (to % 64);
        }
    }
}

/// The rotations and the swaps, as far as they follow from one of each.
fn of_circuit<'s>(gates: &Gates, bus: &Bus, limits: &Limits) -> Symmetries<'s> {
    let (alphabet, count) = (&gates.alphabet, gates.alphabet.processes);
    let prove = |points: &[usize]| {
        let processes = Permutation::cycle(alphabet.sorts().points(), points);
        let budget = &mut Budget::new("the proof from the netlist", NETLIST_WORK, limits);
        Some(Moving { latches: commuting_latches(gates, &alphabet.renaming(&processes), budget).ok()??, processes })
    };
    let Some(rotation) = (count > 1).then(|| prove(&Vec::from_iter(0..count))).flatten() else {
        return Symmetries::default();
    };
    let powers = std::iter::successors(Some(rotation.clone()), |power| Some(power.then(&rotation)));
    let mut all: Vec<Moving> = powers.take(count - 1).collect();
    if let Some(first) = prove(&[0, 1]) {
        let shifted = (1..count - 1).map(|by| all[count - 1 - by].then(&first).then(&all[by - 1]));
        let neighbours: Vec<Moving> = [first.clone()].into_iter().chain(shifted).collect();
        for (low, swap) in neighbours.iter().enumerate() {
            all.push(swap.clone());
            for next in &neighbours[low + 1..] {
                all.push(next.then(&all[all.len() - 1]).then(next));
            }
        }
    }
    let renamer = |moving: Moving| {
        let ports = on_ports(alphabet, bus, &moving.processes)?;
        Some(Renamer { ports, state: Box::new(move |state, image| moving.rename(state, image)) })
    };
    Symmetries { renamers: all.into_iter().filter_map(renamer).collect(), starts: None }
}

/// None, unless the arbiter's machine is the subject's model or its circuit.
pub fn symmetries<'s>(subject: &'s Subject, arbiter: &Arbiter, limits: &Limits) -> Symmetries<'s> {
    match (subject.program(), subject.gates()) {
        (Some(program), _) if std::ptr::addr_eq(arbiter.machine, program) => of_model(program, &arbiter.bus, limits),
        (None, Some(circuit)) if std::ptr::addr_eq(arbiter.machine, circuit) => {
            of_circuit(circuit.gates(), &arbiter.bus, limits)
        }
        _ => Symmetries::default(),
    }
}
