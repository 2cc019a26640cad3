//! Safety questions about a circuit, with their monitors, as plain gates for other model checkers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::text::OwnGates;
use crate::audit::protocol;
use crate::budget::Budget;
use crate::gates::{Aig, Bus, Gate, Gates, Lit, Netlist, Pin};
use crate::ir::has_bit;
use crate::limits::{Limit, Stop};
use crate::lower::{Program, Specification};
use crate::marked::{Added, Observed, System, add_specification};
use crate::model::{Claim, ExprKind, Model, Property};
use crate::quotient::Cases;
use crate::verify::{Objective, Observer, mentions};

/// With its entry in the table of gates, and its copy.
const BYTES_A_GATE: usize = 96;

/// Numbers have their lowest bit first. The sum is one bit wider than the wider of the two.
fn sum(aig: &mut Aig, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
    let (mut carry, mut digits) = (Lit::FALSE, Vec::new());
    for place in 0..a.len().max(b.len()) {
        let [a, b] = [a, b].map(|number| number.get(place).copied().unwrap_or(Lit::FALSE));
        let differ = aig.xor(a, b);
        digits.push(aig.xor(differ, carry));
        carry = aig.mux(differ, carry, a);
    }
    digits.push(carry);
    digits
}

/// How many are true.
fn count(aig: &mut Aig, lits: &[Lit]) -> Vec<Lit> {
    if lits.len() < 2 {
        return lits.to_vec();
    }
    let (low, high) = lits.split_at(lits.len() / 2);
    let (low, high) = (count(aig, low), count(aig, high));
    sum(aig, &low, &high)
}

fn is_above(aig: &mut Aig, number: &[Lit], bound: u64) -> Lit {
    number.iter().zip(0..).fold(Lit::FALSE, |so_far, (&digit, place)| match bound.checked_shr(place) {
        Some(rest) if rest & 1 == 1 => aig.and(digit, so_far),
        _ => aig.or(digit, so_far),
    })
}

/// ABC refuses two things of one name. The bad steps keep theirs.
fn make_names_unique(netlist: &mut Netlist) {
    let pins = netlist.outputs.iter_mut().chain(&mut netlist.inputs).map(|pin| &mut pin.name);
    let (mut taken, mut uses) = (FxHashSet::default(), FxHashMap::<String, usize>::default());
    for name in pins.chain(netlist.latches.iter_mut().map(|latch| &mut latch.name)) {
        let stem = name.replace(|c: char| c.is_whitespace() || c.is_control(), "_");
        let count = uses.entry(stem.clone()).or_insert(1);
        name.clone_from(&stem);
        while !taken.insert(name.clone()) {
            *count += 1;
            *name = format!("{stem}#{count}");
        }
    }
}

/// A circuit under its assumptions, and the steps that it must not take.
pub struct Safety {
    gates: Gates,
    assumed: Option<Added>,
    own: Option<OwnGates>,
    bad: Vec<Pin>,
}

impl Safety {
    pub fn new(circuit: &Gates, assumed: Option<&Model>, budget: &mut Budget) -> Result<Safety, Limit> {
        let mut gates = circuit.clone();
        let assumed = assumed.map(|model| Specification::new(model.clone(), &circuit.alphabet));
        let assumed = assumed.map(|it| add_specification(&mut gates, &it, None, budget)).transpose()?;
        Ok(Safety { gates, assumed, own: None, bad: Vec::new() })
    }

    pub fn of_model(model: &Model, budget: &mut Budget) -> Result<Safety, Limit> {
        let mut model = model.without_questions();
        model.add_idle_move();
        let (gates, own) = OwnGates::new(&Program::new(model), budget)?;
        Ok(Safety { gates, assumed: None, own: Some(own), bad: Vec::new() })
    }

    /// Adds up an amount over steps in a row in which `lasts` holds, and says when the total passes the bound.
    /// `lasts` is told whether the total is above 0.
    fn exceeds(&mut self, name: &str, amount: &[Lit], bound: u64, lasts: impl FnOnce(&mut Aig, Lit) -> Lit) -> Lit {
        let places = 0..u64::BITS - bound.leading_zeros();
        let counter: Vec<Lit> = places.map(|place| self.gates.add_latch(format!("{name}[{place}]"), false)).collect();
        let aig = &mut self.gates.netlist.aig;
        let has_begun = aig.any(counter.iter().copied());
        let (lasts, total) = (lasts(aig, has_begun), sum(aig, &counter, amount));
        let is_too_much = is_above(aig, &total, bound);
        for (&latch, &digit) in counter.iter().zip(&total) {
            let next = self.gates.netlist.aig.and(lasts, digit);
            self.gates.set_next(latch, next);
        }
        self.gates.netlist.aig.and(lasts, is_too_much)
    }

    /// A bad step for each port and each bound. With no bound, the one in which two rivals are served.
    pub fn add_audit(&mut self, bus: &Bus, max_wait: Option<u64>, max_overtakes: Option<u64>) {
        let (rules, events) = protocol(bus, self.gates.alphabet.outputs.len());
        let mut images = rules.add_to(&mut self.gates);
        let events = events.map(&mut images, |images, lit| images.of(lit), |images, lit| images.of(lit));
        if max_wait.or(max_overtakes).is_none() {
            let aig = &mut self.gates.netlist.aig;
            let served: Vec<Vec<Lit>> = events.together.iter().map(|rivals| count(aig, rivals)).collect();
            let crowded: Vec<Lit> = served.iter().map(|served| is_above(aig, served, 1)).collect();
            self.bad.push(Pin { name: "multiple".to_owned(), lit: aig.any(crowded) });
        }
        for (finding, bound) in [("wait", max_wait), ("overtakes", max_overtakes)] {
            for (number, (port, bound)) in bus.ports.iter().filter_map(|port| Some((port, bound?))).enumerate() {
                let counted = if finding == "wait" { &[Lit::TRUE] } else { events.overtaking(number) };
                let (name, amount) =
                    (format!("{finding}({})", port.names[0]), count(&mut self.gates.netlist.aig, counted));
                let lit = self.exceeds(&name, &amount, bound, |_, _| events.waits[number]);
                self.bad.push(Pin { name, lit });
            }
        }
    }

    /// A bad step that the circuit emits itself.
    pub fn add_assertion(&mut self, name: &str, signal: u32) {
        self.bad.push(Pin { name: name.to_owned(), lit: self.gates.output(signal) });
    }

    /// Whether a finite run can break it.
    pub fn can_state(claim: &Claim) -> bool {
        match claim {
            Claim::Always(_) | Claim::Before { .. } | Claim::Leadsto { within: Some(_), .. } => true,
            Claim::Reachable(_) | Claim::Leadsto { within: None, .. } => false,
        }
    }

    /// One bad step for all cases of a property that it [can state](Safety::can_state).
    pub fn add_property(&mut self, system: System, property: &Property, budget: &mut Budget) -> Result<(), Stop> {
        let has_past = mentions(system.model, &property.claim, |it| matches!(it, ExprKind::Past(_)));
        let mut broken = Vec::new();
        if let (Claim::Always(invariant), false) = (&property.claim, has_past) {
            broken.push(self.broken(&property.name, &Observer::of_all_cases(system, property, invariant), budget)?);
        } else {
            let cases = Cases::new(system.model, &property.binders, &budget.limits)?;
            for case in 0..cases.count() as usize {
                let observer = Observer::new(system, property, &cases.binding(case))?;
                broken.push(self.broken(&format!("{}({case})", property.name), &observer, budget)?);
            }
        }
        self.bad.push(Pin { name: property.name.clone(), lit: self.gates.netlist.aig.any(broken) });
        Ok(())
    }

    /// A run-time error breaks it too.
    fn broken(&mut self, name: &str, case: &Observer, budget: &mut Budget) -> Result<Lit, Limit> {
        let (outputs, error) = match (&case.observed, &self.own) {
            (Observed::Model(program), Some(own)) => own.add(&mut self.gates, program, budget)?,
            (observed, _) => observed.add_to(&mut self.gates, self.assumed.as_ref(), budget)?,
        };
        let [premise, goal, decisive] = [case.premise, case.goal, case.decisive].map(|mark| {
            let lit = mark.output().map_or(Lit::TRUE, |output| outputs[output as usize]);
            lit.inverted_if(mark.is_negated())
        });
        let broken = match case.objective {
            Objective::Never => decisive,
            Objective::Within(bound) => self.exceeds(name, &[Lit::TRUE], bound, |aig, has_begun| {
                let is_due = aig.or(premise, has_begun);
                aig.and(is_due, !goal)
            }),
            Objective::Sometimes | Objective::Eventually => unreachable!("no finite run breaks it"),
        };
        budget.limits.check_memory(self.gates.netlist.aig.gates.len() * BYTES_A_GATE)?;
        Ok(self.gates.netlist.aig.or(broken, error))
    }

    /// Gives each latch its initial value, or has further inputs choose the first step's among the circuit's starts.
    fn settle_start(&mut self) {
        let Gates { netlist, start, .. } = &mut self.gates;
        let mut values: Vec<Lit> =
            (0..netlist.latches.len()).map(|at| has_bit(&start.states[0].0, at as u32).into()).collect();
        for (number, (state, _)) in start.states.iter().enumerate().skip(1) {
            let is_chosen = netlist.add_input(format!("start({number})"));
            for (latch, value) in values.iter_mut().enumerate() {
                *value = netlist.aig.mux(is_chosen, has_bit(state, latch as u32).into(), *value);
            }
        }
        for &latch in &start.unknown {
            values[latch] = netlist.add_input(format!("start({})", netlist.latches[latch].name));
        }
        let has_started = netlist.add_latch("(started)".to_owned(), Some(false));
        netlist.latches[values.len()].next = Lit::TRUE;
        for (latch, value) in values.into_iter().enumerate() {
            netlist.latches[latch].initial = Some(value == Lit::TRUE);
            if !value.is_constant() {
                let stored = netlist.aig.push(Gate::Latch(latch));
                let read = std::mem::replace(&mut netlist.latches[latch].lit, stored);
                netlist.aig.gates[read.gate()] = Gate::Forward(netlist.aig.mux(has_started, stored, value));
            }
        }
    }

    /// Its outputs are the bad steps. It has no constraint and no unknown latch, which not every checker honours.
    pub fn finish(mut self) -> Netlist {
        let error = self.own.as_ref().map_or(Lit::FALSE, |own| own.error);
        self.bad.iter_mut().for_each(|bad| bad.lit = self.gates.netlist.aig.or(bad.lit, error));
        let was_broken = self.gates.add_latch("(assumption_broken)".to_owned(), false);
        let netlist = &mut self.gates.netlist;
        let is_allowed = netlist.aig.and(std::mem::take(&mut netlist.constraint), !was_broken);
        self.bad.iter_mut().for_each(|bad| bad.lit = netlist.aig.and(bad.lit, is_allowed));
        self.gates.set_next(was_broken, !is_allowed);
        self.settle_start();
        let netlist = Netlist { outputs: self.bad, ..self.gates.netlist }.with_fixed(&[], &[]);
        let cone = netlist.cone_of_outputs(0..netlist.outputs.len());
        let kept = |is_kept: Vec<bool>| (0..is_kept.len()).filter(|&at| is_kept[at]).collect::<Vec<_>>();
        let mut netlist = netlist.only(&kept(cone.inputs), &kept(cone.latches));
        make_names_unique(&mut netlist);
        netlist
    }
}
