//! An arbiter as a Markov chain, where fixing or tossing its requests is not enough to make one.
//!
//! In each step chance first says which ports ask. The inputs are then uniform among those that fit.

use super::rules::{Rules, set};
use super::systems::Chances;
use super::{Arbiter, Held};
use crate::gates::{Aig, Circuit, Gate, Lit, Signal};
use crate::ir::{Alphabet, Coins, Dice, Draft, Halt, Input, Loaded, Machine, Monitored, StepCost, Stepper, has_bit};
use crate::limits::{Limit, Limits};
use crate::marked::{Mark, Marked};
use crate::number::Rational;

/// A step is worked out for each set of the ports that chance decides on.
const MOST_DRAWN: usize = 20;

/// What the latch of each port stands for.
enum Draw {
    /// It is set after the port is served. It stays so with chance 1/2, and the port then lets go.
    LetsGo,
    /// The port asks: surely if it waited, which this bit of the state and those after it say.
    Asks { waited: usize, chance: Rational },
}

pub struct Scene<'a> {
    /// It takes the latches as they are.
    pub machine: Monitored<'a, Rules>,
    /// The bit of a state that is the first port's latch.
    first_latch: usize,
    ports: usize,
    draw: Draw,
    /// For each input signal, its level if that is the same in every step.
    pub levels: Vec<Option<bool>>,
    pub served: Vec<Mark>,
    chances: Chances,
}

/// Records the levels that a condition plainly forces, where there is none yet.
pub fn force(aig: &Aig, lit: Lit, levels: &mut [Option<bool>]) {
    match (aig.gates[lit.gate()], Signal::of(aig.gates[lit.gate()])) {
        (_, Some(Signal::Input(input))) => _ = levels[input as usize].get_or_insert(!lit.is_inverted()),
        (Gate::And(a, b), _) if !lit.is_inverted() => [a, b].into_iter().for_each(|it| force(aig, it, levels)),
        _ => {}
    }
}

impl<'a> Scene<'a> {
    /// `demand` gets a port and its latch, and gives what it asks of the inputs.
    fn new(
        arbiter: &Arbiter,
        base: &'a (dyn Machine + 'a),
        draw: Draw,
        demand: impl Fn(&mut Rules, usize, Lit) -> Lit,
    ) -> Scene<'a> {
        let bus = &arbiter.bus;
        let (mut rules, mut served) = (Rules::new(bus, base.alphabet().outputs.len()), Vec::new());
        let mut levels = vec![None; base.alphabet().inputs.len()];
        rules.require(bus.assumption);
        for (number, port) in bus.ports.iter().enumerate() {
            let (latch, is_served) =
                (rules.latch(format!("(drawn)[{number}]")), rules.aig.and(port.asks, port.is_granted));
            if bus.is_held && matches!(draw, Draw::LetsGo) {
                rules.set_next(latch, is_served);
            }
            let demanded = demand(&mut rules, number, latch);
            force(&rules.aig, demanded, &mut levels);
            rules.require(demanded);
            rules.require_if(port.asks, port.holds);
            served.push(rules.output(is_served));
        }
        for port in bus.neighbours.iter().filter(|_| matches!(draw, Draw::LetsGo)) {
            for signal in bus.support([port.asks]) {
                let Signal::Input(input) = signal else { unreachable!("a request reads only inputs") };
                levels[input as usize] = Some(false);
            }
        }
        let (fixed, even) = (levels.clone(), base.alphabet().inputs.even_chances());
        let chance = move |_: &[u64], input: u32| {
            Some(fixed[input as usize].map_or_else(|| even[input as usize].clone(), |level| i64::from(level).into()))
        };
        let (first_latch, ports, chances) = (64 * base.state_words(), served.len(), Coins(Box::new(chance) as _));
        Scene { machine: Monitored::new(base, rules), first_latch, ports, draw, levels, served, chances }
    }

    /// These ports keep asking for one target, and the others neither ask nor hold. Nor do the neighbours.
    pub fn of_set(held: &'a Held<'_>, ports: &[usize], target: u64) -> Scene<'a> {
        let (arbiter, bus) = (held.arbiter, &held.arbiter.bus);
        // Such ports keep to their protocol, so only dead ends need its memory.
        let base = if arbiter.dead_ends.is_empty() { arbiter.machine } else { held.machine() };
        Scene::new(arbiter, base, Draw::LetsGo, |rules, number, lets_go| {
            let port = &bus.ports[number];
            let rests = rules.aig.and(!port.asks, if bus.is_held { !port.holds } else { Lit::TRUE });
            let digits = (0..).zip(&port.target).map(|(place, digit)| digit.inverted_if(target >> place & 1 == 0));
            let asks = rules.aig.all(digits.chain([port.asks]));
            match ports.binary_search(&number) {
                Ok(_) if bus.is_held => rules.aig.mux(lets_go, rests, asks),
                Ok(_) => asks,
                Err(_) => rests,
            }
        })
    }

    /// A port that did not wait asks with this probability.
    pub fn under_load(held: &'a Held<'_>, chance: &Rational) -> Scene<'a> {
        let (arbiter, waited) = (held.arbiter, 64 * held.arbiter.machine.state_words());
        let draw = Draw::Asks { waited, chance: chance.clone() };
        Scene::new(arbiter, held.machine(), draw, |rules, port, asks| {
            rules.equal(&[asks], &[arbiter.bus.ports[port].asks])
        })
    }

    /// The same chain as gates, of a scene [of a set](Scene::of_set) on an arbiter with no dead end.
    pub fn circuit(&self, design: &Circuit) -> Circuit {
        let mut gates = design.gates().clone();
        self.machine.monitor.add_to(&mut gates);
        for place in self.first_latch..self.first_latch + self.ports {
            let is_served = gates.netlist.latches[place].next;
            if is_served != Lit::FALSE {
                let coin = gates.netlist.add_input(format!("(lets go)[{place}]"));
                gates.netlist.latches[place].next = gates.netlist.aig.and(is_served, coin);
            }
        }
        Circuit::from_gates(gates)
    }

    /// The probability that a port's latch is set in the step from this state.
    fn chance(&self, state: &[u64], port: usize) -> Rational {
        match &self.draw {
            Draw::LetsGo if has_bit(state, (self.first_latch + port) as u32) => Rational::new(1, 2),
            Draw::LetsGo => Rational::ZERO,
            Draw::Asks { waited, .. } if has_bit(state, (waited + port) as u32) => Rational::ONE,
            Draw::Asks { chance, .. } => chance.clone(),
        }
    }

    fn cleared(&self, state: &[u64]) -> Vec<u64> {
        let mut state = state.to_vec();
        state[self.first_latch / 64..].fill(0);
        state
    }

    /// The state as one draw leaves it.
    pub fn rolled(&self, state: &[u64], dice: &mut Dice) -> Vec<u64> {
        let mut rolled = self.cleared(state);
        for (port, chance) in (0..self.ports).map(|port| (port, self.chance(state, port))) {
            if dice.pick([&chance, &(&Rational::ONE - &chance)].into_iter()) == 0 {
                set(&mut rolled, self.first_latch + port);
            }
        }
        rolled
    }

    fn draws(&self, state: &[u64]) -> Result<Vec<(Vec<u64>, Rational)>, Limit> {
        let mut draws = vec![(self.cleared(state), Rational::ONE)];
        for (port, chance) in (0..self.ports).map(|port| (port, self.chance(state, port))).filter(|it| !it.1.is_zero())
        {
            if draws.len() >> MOST_DRAWN > 0 {
                return Err(Limit::Branches);
            }
            for (mut state, mass) in std::mem::take(&mut draws) {
                draws.extend((!chance.is_one()).then(|| (state.clone(), &mass * &(&Rational::ONE - &chance))));
                set(&mut state, self.first_latch + port);
                draws.push((state, &mass * &chance));
            }
        }
        Ok(draws)
    }

    fn loaded(&self) -> Loaded<'_> {
        Loaded::within_assumptions(&self.machine, &self.chances)
    }
}

impl Machine for Scene<'_> {
    fn alphabet(&self) -> &Alphabet {
        self.machine.alphabet()
    }

    fn state_words(&self) -> usize {
        self.machine.state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        let own = Draft::new(self, &Limits::default());
        Box::new(SceneStepper { scene: self, stepper: self.loaded().into_stepper(), own })
    }

    fn step_cost(&self) -> StepCost {
        self.loaded().step_cost()
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.machine.describe(state)
    }
}

struct SceneStepper<'s, 'a> {
    scene: &'s Scene<'a>,
    stepper: Box<dyn Stepper + 's>,
    own: Draft,
}

impl Stepper for SceneStepper<'_, '_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        self.stepper.start(draft)
    }

    /// If the assumptions rule out one draw, the whole step enters the sink.
    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        let mut branches = Vec::new();
        for (state, mass) in self.scene.draws(state)? {
            self.own.on_behalf_of(draft, |own| self.stepper.step(&state, None, own))?;
            if self.own.branch_count() == 0 {
                branches.clear();
                break;
            }
            let own = (0..self.own.branch_count()).map(|branch| self.own.branch(branch));
            branches.extend(own.map(|(letter, next, chance)| (letter.to_vec(), next.to_vec(), &mass * chance)));
            draft.limits.check_memory(branches.len() * (128 + 8 * state.len()))?;
        }
        branches.into_iter().try_for_each(|(letter, next, chance)| draft.add_branch(&letter, &next, chance))?;
        let leaf = draft.end_leaf();
        if input.is_none() {
            draft.add_root(leaf);
        }
        Ok(())
    }
}
