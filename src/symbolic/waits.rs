//! How long the ports of an arbiter wait, and who starves, on sets of states.
//!
//! Each port gets a latch that says whether it waited in the last step. A wait is then a path among the states in
//! which that latch is set, so one relation serves all ports and no counter is needed: the sets of states from which a
//! port can wait 1, 2, 3, … more steps shrink until one is empty or two are equal.

use std::cell::OnceCell;

use super::cycles::Trap;
use super::diagram::Bdd;
use super::reachable::Reachable;
use super::relation::Relation;
use super::search::{Path, Rings, lost};
use super::system::{Role, System};
use crate::audit::{Bound, Part, Port, PortWaits, Run, Shown, Waits};
use crate::budget::Budget;
use crate::circuit::{Gates, Lit};
use crate::limits::Limit;

/// What only saves work later may take this much, or as much as all before it.
const SHORTCUT_WORK: u64 = 1 << 22;

/// Adds, for each port, the latch that says it waited, and the constraint that it then asks again.
pub fn hold_requests(gates: &mut Gates, ports: &[Port]) -> Vec<Lit> {
    let hold = |(number, port): (usize, &Port)| {
        let (request, grant) = (gates.input(port.request), gates.output(port.grant));
        let waited = gates.add_latch(format!("(waiting)[{number}]"), false);
        let (waits, gives_up) = (gates.netlist.aig.and(request, !grant), gates.netlist.aig.and(waited, !request));
        gates.set_next(waited, waits);
        gates.constrain(!gives_up);
        waited
    };
    ports.iter().enumerate().map(hold).collect()
}

/// An arbiter's reachable states.
struct Arbiter<'a> {
    gates: &'a Gates,
    system: System,
    any: Bdd,
    steps: Relation,
    reached: Reachable,
    /// Some or all of the reachable steps that leave the state as it is. Most endless waits can be one of these.
    standstills: Bdd,
    /// For each port, the reachable states after a step in which it waited.
    waiting: Vec<Bdd>,
    served: Vec<Lit>,
}

/// Some steps, whose relation is made once it is needed.
struct Steps {
    guard: Bdd,
    relation: OnceCell<Part<Relation>>,
}

impl From<Bdd> for Steps {
    fn from(guard: Bdd) -> Steps {
        Steps { guard, relation: OnceCell::new() }
    }
}

/// The steps by how many ports they serve.
struct Service {
    idle: Steps,
    /// Those that serve at least 1, 2, … ports, for as long as one is reachable.
    at_least: Vec<Steps>,
}

/// What rules out that ports are stuck.
struct WaysOut {
    /// Some reachable state has no allowed step.
    has_dead_ends: bool,
    can_drain: OnceCell<bool>,
}

/// For k = 0, 1, …, the states from which a count can reach k during a wait. If there is no bound, the last set holds
/// states from which it can reach any number without leaving that set.
struct Levels<T> {
    bound: Bound,
    sets: Vec<T>,
}

impl<'a> Arbiter<'a> {
    /// If the states are hard to find, it first puts what the nearest ones show in `early`.
    fn new(gates: &'a Gates, ports: &[Port], budget: Budget, early: &mut Waits) -> Result<Arbiter<'a>, Limit> {
        let mut held = gates.clone();
        let waited = hold_requests(&mut held, ports);
        let served = |port: &Port| held.netlist.aig.and(gates.input(port.request), gates.output(port.grant));
        let served: Vec<Lit> = ports.iter().map(served).collect();
        // A loop must close on every latch that can change.
        let changing = held.netlist.latches.iter().filter(|latch| latch.next != latch.lit).map(|latch| latch.lit);
        let roots: Vec<Lit> = served.iter().copied().chain(changing).collect();
        let system = System::new(&held, &roots, budget)?;
        let any = system.diagrams.constant(true);
        let steps = system.relation_in_parts().map_err(|limit| system.explain(limit))?;
        let (reached, is_complete) = Reachable::nearest(&system, &steps)?;
        let mut arbiter =
            Arbiter { gates, standstills: !&any, system, any, steps, reached, waiting: Vec::new(), served };
        if !is_complete {
            let found = arbiter.note_reached(&waited).and_then(|()| arbiter.find_endless_waits(early));
            found.map_err(|limit| arbiter.system.explain_at(limit, &arbiter.reached.progress()))?;
            arbiter.reached = Reachable::new(&arbiter.system, &arbiter.steps, &arbiter.hints(ports)?)?;
        }
        let Arbiter { system, steps, reached, .. } = &mut arbiter;
        *steps = system.relation_from(steps.clone(), &reached.all).map_err(|limit| system.explain(limit))?;
        arbiter.note_reached(&waited).map_err(|limit| arbiter.system.explain(limit))?;
        Ok(arbiter)
    }

    /// For each port, the steps in which it alone asks.
    fn hints(&self, ports: &[Port]) -> Result<Vec<Bdd>, Limit> {
        let requests = || ports.iter().filter_map(|port| self.system.variable(self.gates.input(port.request)));
        requests().map(|asking| self.system.diagrams.cube(requests().map(|it| (it, it == asking)))).collect()
    }

    fn note_reached(&mut self, waited: &[Lit]) -> Result<(), Limit> {
        let (system, diagrams, reached) = (&self.system, &self.system.diagrams, &self.reached.all);
        self.waiting =
            system.functions(waited)?.iter().map(|waited| diagrams.and(waited, reached)).collect::<Part<_>>()?;
        self.standstills = diagrams.attempt(SHORTCUT_WORK, || system.standstills(reached))?.unwrap_or(!&self.any);
        Ok(())
    }

    /// Fills in what the standstills among the states so far prove, whatever other states there are.
    fn find_endless_waits(&self, waits: &mut Waits) -> Result<(), Limit> {
        let (system, mut busy) = (&self.system, !&self.any);
        for served in system.functions(&self.served)? {
            busy = system.diagrams.or(&busy, &served)?;
        }
        let endless = |port: usize, mark: &Bdd| -> Part<Option<Shown<Bound>>> {
            let Some(states) = self.standing(port, mark)? else { return Ok(None) };
            Ok(Some(Shown { value: Bound::Unbounded, run: Some(self.endless_wait(port, &states, mark)?) }))
        };
        for (port, waits) in waits.ports.iter_mut().enumerate() {
            let Some(wait) = endless(port, &self.any)? else { continue };
            waits.wait = Ok(wait);
            let Some(overtakes) = endless(port, &busy)? else { continue };
            if system.coins.is_true() {
                waits.starves = Ok(Shown { value: true, run: overtakes.run.clone() });
            }
            waits.overtakes = Ok(overtakes);
        }
        Ok(())
    }

    fn service(&self) -> Result<Service, Limit> {
        let (system, diagrams) = (&self.system, &self.system.diagrams);
        let served = system.functions(&self.served)?;
        let possible = diagrams.and(&self.reached.all, &system.allowed)?;
        let mut at_least = Vec::new();
        // For each port, the steps that serve at least as many of the ports before it as `at_least` has entries.
        let mut before = vec![self.any.clone(); served.len()];
        loop {
            let mut one_more = diagrams.constant(false);
            for (served, before) in served.iter().zip(&mut before) {
                let with_this = diagrams.or(&one_more, &diagrams.and(served, before)?)?;
                *before = std::mem::replace(&mut one_more, with_this);
            }
            if !diagrams.intersects(&one_more, &possible)? {
                break;
            }
            at_least.push(Steps::from(one_more));
        }
        Ok(Service { idle: at_least.first().map_or(self.any.clone(), |busy| !&busy.guard).into(), at_least })
    }

    /// It holds only those from reachable states.
    fn relation<'s>(&self, steps: &'s Steps) -> Result<&'s Relation, Limit> {
        let make = || self.system.relation(&self.system.diagrams.and(&steps.guard, &self.reached.all)?);
        steps.relation.get_or_init(make).as_ref().map_err(Limit::clone)
    }

    fn stem(&self, goal: &Bdd) -> Result<Path, Limit> {
        self.reached.path_to(&self.system, &self.steps, goal)
    }

    fn lasso(&self, trap: &Trap) -> Result<Run, Limit> {
        let mut path = self.stem(&trap.states)?;
        let loop_start = self.system.close_loop(&mut path, trap)?;
        self.system.run(self.gates, &path, Some(loop_start))
    }

    /// A run that stays among those of these states in which the port has waited.
    fn endless_wait(&self, port: usize, states: &Bdd, mark: &Bdd) -> Result<Run, Limit> {
        let (states, guard) = (self.while_waiting(port, states)?, self.any.clone());
        self.lasso(&Trap { states, guard, relation: self.steps.clone(), mark: mark.clone() })
    }

    fn while_waiting(&self, port: usize, states: &Bdd) -> Result<Bdd, Limit> {
        self.system.diagrams.and(states, &self.waiting[port])
    }

    /// The reachable states from which the port can wait for one step of the relation and be in one of these.
    fn before_waiting(&self, port: usize, relation: &Relation, states: &Bdd) -> Result<Bdd, Limit> {
        let sources = self.system.preimage(relation, &self.while_waiting(port, states)?)?;
        self.system.diagrams.and(&sources, &self.reached.all)
    }

    /// Some states, if any, in which the port can wait for ever by repeating one step that satisfies the guard.
    fn standing(&self, port: usize, guard: &Bdd) -> Result<Option<Bdd>, Limit> {
        let states = self.system.diagrams.and_exists(&self.standstills, guard, &self.system.inputs_and_coins)?;
        Ok(Some(self.while_waiting(port, &states)?).filter(|states| !states.is_false()))
    }

    fn wait(&self, port: usize) -> Result<Levels<Bdd>, Limit> {
        if let Some(states) = self.standing(port, &self.any)? {
            return Ok(Levels { bound: Bound::Unbounded, sets: vec![states] });
        }
        let mut sets = vec![self.reached.all.clone()];
        loop {
            let longest = sets.len() - 1;
            let next = self.before_waiting(port, &self.steps, &sets[longest])?;
            if next.is_false() {
                return Ok(Levels { bound: Bound::Finite(longest as u64), sets });
            } else if next == sets[longest] {
                return Ok(Levels { bound: Bound::Unbounded, sets });
            }
            sets.push(next);
        }
    }

    fn show_wait(&self, port: usize, levels: &Levels<Bdd>) -> Result<Run, Limit> {
        let (worst, shorter) = levels.sets.split_last().expect("there is a level 0");
        if levels.bound == Bound::Unbounded {
            return self.endless_wait(port, worst, &self.any);
        }
        let mut path = self.stem(worst)?;
        for states in shorter.iter().rev() {
            let to = self.while_waiting(port, states)?;
            self.system.extend(&mut path, &self.any, &to)?.then_some(()).ok_or_else(lost)?;
        }
        self.system.run(self.gates, &path, None)
    }

    /// Each level is in rings, by the idle steps that come before the first one that serves.
    fn overtakes(&self, port: usize, service: &Service, waits: Option<Levels<Bdd>>) -> Result<Levels<Rings>, Limit> {
        let (diagrams, most) = (&self.system.diagrams, service.at_least.len());
        // With coins, whether the port starves is asked of all such states.
        if self.system.coins.is_true()
            && let Some(states) = self.standing(port, &!&service.idle.guard)?
        {
            return Ok(Levels { bound: Bound::Unbounded, sets: vec![Rings::new(states)] });
        }
        // If exactly one port is served in each step of a wait, the two counts are the same.
        if let Some(Levels { bound, sets }) =
            waits.filter(|waits| most == 1 && (waits.bound != Bound::Unbounded || self.system.coins.is_true()))
            && self.before_waiting(port, self.relation(&service.idle)?, &self.reached.all)?.is_false()
        {
            return Ok(Levels { bound, sets: sets.into_iter().map(Rings::new).collect() });
        }
        let mut sets = vec![Rings::new(self.reached.all.clone())];
        loop {
            let (count, mut first) = (sets.len(), diagrams.constant(false));
            for (steps, rest) in service.at_least.iter().zip(sets.iter().rev()) {
                first = diagrams.or(&first, &self.before_waiting(port, self.relation(steps)?, &rest.all)?)?;
            }
            if first.is_false() {
                return Ok(Levels { bound: Bound::Finite(count as u64 - 1), sets });
            }
            let mut level = Rings::new(first);
            while level.add(
                &self.system,
                &self.before_waiting(port, self.relation(&service.idle)?, level.frontier(&self.system))?,
            )? {}
            sets.push(level);
            // A level depends only on the `most` before it.
            if count >= most && sets[count].all == sets[count - most].all {
                return Ok(Levels { bound: Bound::Unbounded, sets });
            }
        }
    }

    fn show_overtakes(&self, port: usize, service: &Service, levels: &Levels<Rings>) -> Result<Run, Limit> {
        let (system, mut count) = (&self.system, levels.sets.len() - 1);
        if levels.bound == Bound::Unbounded {
            return self.endless_wait(port, &levels.sets[count].all, &!&service.idle.guard);
        }
        let mut path = self.stem(&levels.sets[count].all)?;
        'serving: while count > 0 {
            let rings = &levels.sets[count].rings;
            let idle_steps = rings.iter().position(|ring| system.contains(ring, path.end())).ok_or_else(lost)?;
            for ring in rings[..idle_steps].iter().rev() {
                let to = self.while_waiting(port, ring)?;
                system.extend(&mut path, &service.idle.guard, &to)?.then_some(()).ok_or_else(lost)?;
            }
            for (Steps { guard, .. }, rest) in service.at_least.iter().zip((0..count).rev()) {
                if system.extend(&mut path, guard, &self.while_waiting(port, &levels.sets[rest].all)?)? {
                    count = rest;
                    continue 'serving;
                }
            }
            return Err(lost());
        }
        system.run(self.gates, &path, None)
    }

    /// Whether every reachable state is known to lead to one in which no port waits. That settles all ports at once.
    fn can_drain(&self) -> bool {
        let (diagrams, reached) = (&self.system.diagrams, &self.reached.all);
        let drains = diagrams.attempt(SHORTCUT_WORK.max(diagrams.work()), || {
            let drained =
                self.waiting.iter().try_fold(reached.clone(), |rest, waiting| diagrams.and_not(&rest, waiting))?;
            Ok(self.system.explore_back(&drained, &self.steps, reached)?.all == *reached)
        });
        drains == Ok(Some(true))
    }

    /// The reachable states in which the port has waited, and from which it is never served.
    fn stuck(&self, port: usize) -> Result<Bdd, Limit> {
        let (diagrams, waiting) = (&self.system.diagrams, &self.waiting[port]);
        let hopeful = self.system.explore_back(&diagrams.and_not(&self.reached.all, waiting)?, &self.steps, waiting)?;
        diagrams.and_not(waiting, &hopeful.all)
    }

    fn most_at_once(&self, service: &Service) -> Part<Shown<usize>> {
        let mut run = None;
        if let [_, .., Steps { guard: most, .. }] = &service.at_least[..] {
            let mut path = self.stem(&self.system.enabling(most)?)?;
            self.system.extend(&mut path, most, &self.any)?.then_some(()).ok_or_else(lost)?;
            run = Some(self.system.run(self.gates, &path, None)?);
        }
        Ok(Shown { value: service.at_least.len(), run })
    }

    /// `earlier` are the answers of the ports before it.
    fn port(&self, service: &Part<Service>, ways_out: &WaysOut, earlier: &[PortWaits]) -> PortWaits {
        let port = earlier.len();
        let service = service.as_ref().map_err(Limit::clone);
        let mut waits = None;
        let wait = self.part(earlier.iter().map(|other| &other.wait), |is_new| {
            let levels = &*waits.insert(self.wait(port)?);
            let run = is_new(levels.bound).then(|| self.show_wait(port, levels)).transpose()?;
            Ok(Shown { value: levels.bound, run })
        });
        let mut overtaken = None;
        let overtakes = self.part(earlier.iter().map(|other| &other.overtakes), |is_new| {
            let service = service.clone()?;
            let mut levels = self.overtakes(port, service, waits)?;
            let run = is_new(levels.bound).then(|| self.show_overtakes(port, service, &levels)).transpose()?;
            overtaken = levels.sets.pop().filter(|_| levels.bound == Bound::Unbounded).map(|level| level.all);
            Ok(Shown { value: levels.bound, run })
        });
        let is_bounded = |part: &Part<Shown<Bound>>| part.as_ref().is_ok_and(|shown| shown.value != Bound::Unbounded);
        let starves = self.part(earlier.iter().map(|other| &other.starves), |is_new| {
            if is_bounded(&wait) || is_bounded(&overtakes) {
                return Ok(Shown { value: false, run: None });
            }
            overtakes.as_ref().map_err(Limit::clone)?;
            let (states, busy) = (overtaken.as_ref().ok_or_else(lost)?, !&service.clone()?.idle.guard);
            if self.system.coins.is_true() {
                let run = is_new(true).then(|| self.endless_wait(port, states, &busy)).transpose()?;
                return Ok(Shown { value: true, run });
            }
            let trap = self.system.sure_trap(&self.while_waiting(port, states)?, &!&self.any, &busy)?;
            let value = !trap.states.is_false();
            Ok(Shown { value, run: (value && is_new(true)).then(|| self.lasso(&trap)).transpose()? })
        });
        let stuck = self.part(earlier.iter().map(|other| &other.stuck), |is_new| {
            if is_bounded(&wait) && !ways_out.has_dead_ends || *ways_out.can_drain.get_or_init(|| self.can_drain()) {
                return Ok(Shown { value: false, run: None });
            }
            let states = self.stuck(port)?;
            let value = !states.is_false();
            let show = || self.system.run(self.gates, &self.stem(&states)?, None);
            Ok(Shown { value, run: (value && is_new(true)).then(show).transpose()? })
        });
        PortWaits { wait, overtakes, starves, stuck }
    }

    /// One part of a port's answer. `find` is told whether a value is one that no earlier port has. A part that hit a
    /// limit for one port is not tried for the next, where it would take as long to do the same.
    fn part<'p, T: PartialEq + 'p>(
        &self,
        earlier: impl Iterator<Item = &'p Part<Shown<T>>> + Clone,
        find: impl FnOnce(&dyn Fn(T) -> bool) -> Part<Shown<T>>,
    ) -> Part<Shown<T>> {
        if let Some(limit) = earlier.clone().find_map(|part| part.as_ref().err()) {
            return Err(limit.clone());
        }
        find(&|value| earlier.clone().flatten().all(|shown| shown.value != value))
    }

    fn bounds_of_waits(&self) -> Part<Waits> {
        let mut waits = Waits::undecided(self.waiting.len(), &Limit::Branches);
        for port in 0..self.waiting.len() {
            let levels = self.wait(port)?;
            let is_endless = levels.bound == Bound::Unbounded;
            let run = is_endless.then(|| self.show_wait(port, &levels)).transpose()?;
            waits.ports[port].wait = Ok(Shown { value: levels.bound, run });
            if is_endless {
                return Ok(waits);
            }
        }
        Ok(Waits { most_at_once: self.most_at_once(&self.service()?), ..waits })
    }

    fn waits(&self) -> Result<Waits, Limit> {
        let system = &self.system;
        let has_dead_ends = system.diagrams.intersects(&self.reached.all, &!system.enabling(&self.any)?)?;
        let ways_out = WaysOut { has_dead_ends, can_drain: OnceCell::new() };
        let service = self.service();
        let most_at_once = service.as_ref().map_err(Limit::clone).and_then(|service| self.most_at_once(service));
        let mut ports = Vec::new();
        while ports.len() < self.waiting.len() {
            ports.push(self.port(&service, &ways_out, &ports));
        }
        let mut waits = Waits { ports, most_at_once };
        let parts = waits.ports.iter_mut().flat_map(|PortWaits { wait, overtakes, starves, stuck }| {
            [wait.as_mut().err(), overtakes.as_mut().err(), starves.as_mut().err(), stuck.as_mut().err()]
        });
        parts
            .chain([waits.most_at_once.as_mut().err()])
            .flatten()
            .for_each(|limit| *limit = system.explain(limit.clone()));
        Ok(waits)
    }
}

/// The waits of all ports. The gates' constraint holds the assumptions.
pub fn audit(gates: &Gates, ports: &[Port], budget: Budget) -> Waits {
    let mut early = Waits::undecided(ports.len(), &Limit::Branches);
    let waits = Arbiter::new(gates, ports, budget, &mut early).and_then(|arbiter| arbiter.waits());
    early.fill(waits.unwrap_or_else(|limit| Waits::undecided(ports.len(), &limit)));
    early
}

/// Of an [`audit`], only the most ports at once, and the waits up to the first that has no bound, with its run.
pub fn bounds_of_waits(gates: &Gates, ports: &[Port], budget: &mut Budget) -> Part<Waits> {
    // A failure to set up the search has used the budget up, or would happen again.
    let whole = budget.clone();
    budget.spend(whole.left())?;
    let arbiter = Arbiter::new(gates, ports, whole, &mut Waits::undecided(ports.len(), &Limit::Branches))?;
    let waits = arbiter.bounds_of_waits();
    *budget = arbiter.system.diagrams.budget();
    waits
}

/// The inputs and the latches that affect the grants, in an order that keeps the diagrams of one step small.
pub fn order_of_sources(gates: &Gates, ports: &[Port], budget: Budget) -> Part<Vec<Lit>> {
    let (mut held, netlist) = (gates.clone(), &gates.netlist);
    let waited = hold_requests(&mut held, ports);
    let system = System::new(&held, &waited, budget)?;
    let source = |(variable, _)| match system.roles()[variable as usize] {
        Role::Input(pin) | Role::Coin(pin) => Some(netlist.inputs[pin].lit),
        Role::State(latch) => netlist.latches.get(latch).map(|latch| latch.lit),
        Role::Next(_) => None,
    };
    Ok(system.diagrams.widths().into_iter().filter_map(source).collect())
}
