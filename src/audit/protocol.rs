//! What the ports owe in each step, and what a step is to them.

use super::rules::Rules;
use crate::gates::{Bus, Lit, Requester};

/// Conditions on one step. The first four have one for each port.
pub struct Events<T> {
    pub served: Vec<T>,
    pub waits: Vec<T>,
    /// It waits, and no rival is served or pauses within a packet. A pause cannot last, and only being served ends a packet.
    pub idles: Vec<T>,
    /// It neither holds the resource nor is in the middle of a packet.
    pub lets_go: Vec<T>,
    /// For each port, or once for all if they have one target: whether each port that has the same target is served.
    pub together: Vec<Vec<T>>,
    /// The same, for beginning a transaction. A port that waits begins none, so these count how it is overtaken.
    overtaking: Vec<Vec<T>>,
    /// A rival is served within the transaction of a port that holds the resource.
    pub interrupted: T,
}

impl<T: Copy> Events<T> {
    pub fn overtaking(&self, port: usize) -> &[T] {
        &self.overtaking[port % self.overtaking.len()]
    }

    /// `first` converts those of the first three kinds, in their order.
    pub fn map<U, S>(&self, state: &mut S, first: fn(&mut S, T) -> U, rest: fn(&mut S, T) -> U) -> Events<U> {
        let mut all =
            |row: &Vec<T>, convert: fn(&mut S, T) -> U| Vec::from_iter(row.iter().map(|&it| convert(state, it)));
        Events {
            served: all(&self.served, first),
            waits: all(&self.waits, first),
            idles: all(&self.idles, first),
            lets_go: all(&self.lets_go, rest),
            together: self.together.iter().map(|row| all(row, rest)).collect(),
            overtaking: self.overtaking.iter().map(|row| all(row, rest)).collect(),
            interrupted: rest(state, self.interrupted),
        }
    }
}

/// The first latches say which ports waited.
pub fn protocol(bus: &Bus, outputs: usize) -> (Rules, Events<Lit>) {
    let mut rules = Rules::new(bus, outputs);
    rules.require(bus.assumption);
    let waited: Vec<Lit> = (0..bus.ports.len()).map(|number| rules.latch(format!("(waiting)[{number}]"))).collect();
    let [mut served, mut waits, mut begins, mut is_within, mut lets_go]: [Vec<Lit>; 5] = Default::default();
    for (number, port) in bus.ports.iter().enumerate() {
        let [is_served, is_waiting] = [port.is_granted, !port.is_granted].map(|it| rules.aig.and(port.asks, it));
        rules.set_next(waited[number], is_waiting);
        rules.require_if(waited[number], port.asks);
        rules.require_if(port.asks, port.holds);

        let went_on = (port.is_last != Lit::TRUE).then(|| rules.latch(format!("(transaction)[{number}]")));
        let aig = &mut rules.aig;
        let (is_open, ends) = (aig.and(went_on.unwrap_or(Lit::FALSE), port.holds), aig.and(is_served, port.is_last));
        let within = aig.or(is_open, is_served);
        let stays_open = if went_on.is_some() { aig.and(within, !ends) } else { Lit::FALSE };
        let (is_bound, stays_bound) = (aig.or(waited[number], is_open), aig.or(is_waiting, stays_open));
        begins.push(aig.and(is_served, !is_open));
        went_on.into_iter().for_each(|latch| rules.set_next(latch, stays_open));
        for (place, &digit) in port.target.iter().enumerate().filter(|(_, digit)| !digit.is_constant()) {
            let before = rules.latch(format!("(target)[{number}][{place}]"));
            let (is_same, kept) = (rules.equal(&[before], &[digit]), rules.aig.and(stays_bound, digit));
            rules.require_if(is_bound, is_same);
            rules.set_next(before, kept);
        }
        served.push(is_served);
        waits.push(is_waiting);
        is_within.push(within);
        lets_go.push(if bus.is_held { !port.holds } else { !stays_open });
    }

    for (number, port) in bus.neighbours.iter().enumerate() {
        let (waited, waits) =
            (rules.latch(format!("(also waiting)[{number}]")), rules.aig.and(port.asks, !port.is_granted));
        rules.set_next(waited, waits);
        rules.require_if(waited, port.asks);
    }

    let pauses = |(&lets_go, port): (&Lit, &Requester)| rules.aig.and(!lets_go, !port.asks);
    let pauses: Vec<Lit> = lets_go.iter().zip(&bus.ports).filter(|_| !bus.is_held).map(pauses).collect();
    let mut among_rivals = |events: &[Lit]| -> Vec<Vec<Lit>> {
        let row = |port: usize| {
            let event = |(other, &event): (usize, &Lit)| {
                let is_same = rules.equal(&bus.ports[port].target, &bus.ports[other].target);
                rules.aig.and(event, is_same)
            };
            events.iter().enumerate().map(event).collect()
        };
        (0..if bus.has_targets() { bus.ports.len() } else { 1 }).map(row).collect()
    };
    let [together, overtaking, pausing] = [&served, &begins, &pauses].map(|events| among_rivals(events));
    let aig = &mut rules.aig;
    let is_busy: Vec<Lit> =
        together.iter().zip(&pausing).map(|(served, pauses)| aig.any(served.iter().chain(pauses).copied())).collect();
    let idles = waits.iter().zip(is_busy.iter().cycle()).map(|(&waits, &is_busy)| aig.and(waits, !is_busy)).collect();
    let mut interrupted = Lit::FALSE;
    for (port, row) in (0..bus.ports.len()).zip(together.iter().cycle()).filter(|_| bus.is_held) {
        let rival = aig.any([&row[..port], &row[port + 1..]].concat());
        let intrudes = aig.and(is_within[port], rival);
        interrupted = aig.or(interrupted, intrudes);
    }
    (rules, Events { served, waits, idles, lets_go, together, overtaking, interrupted })
}
