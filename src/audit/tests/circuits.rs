//! Random arbiters as gates: round robins that chance has stalled, biased or broken.

use fastrand::Rng;
use num_traits::ToPrimitive;

use super::brute_force::{Game, Outcome};
use super::reading::Reading;
use crate::circuit::bus::BusFlags;
use crate::circuit::{Purpose, Wiring};
use crate::gates::{Circuit, Gate, Lit, Netlist, Pin};

fn random_netlist(rng: &mut Rng) -> Netlist {
    let (mut netlist, ports) = (Netlist::default(), rng.usize(2..=3));
    let requests: Vec<Lit> = (0..ports).map(|port| netlist.add_input(format!("req[{port}]"))).collect();
    let [go, dice] = ["go", "dice"].map(|name| netlist.add_input(name.to_owned()));
    let first: Vec<Lit> = (0..ports).map(|port| netlist.add_latch(format!("first[{port}]"), Some(port == 0))).collect();
    let initial = |rng: &mut Rng| [None, Some(false), Some(true)][rng.usize(..3)];
    let flags: Vec<Lit> =
        (0..rng.usize(..=2)).map(|flag| netlist.add_latch(format!("q{flag}"), initial(rng))).collect();
    let pool = [&requests[..1], &first[..1], &[go, go, dice], &flags, &flags].concat();
    let pick = |rng: &mut Rng| pool[rng.usize(..pool.len())].inverted_if(rng.bool());
    let mostly = |lit: Lit, rng: &mut Rng| if rng.u8(..3) == 0 { pick(rng) } else { lit };
    let (enabled, advances, aig) = (mostly(Lit::TRUE, rng), mostly(Lit::TRUE, rng), &mut netlist.aig);

    let mut grants = vec![Lit::FALSE; ports];
    for (from, &is_first) in first.iter().enumerate() {
        let mut is_open = aig.and(is_first, enabled);
        for port in (from..from + ports).map(|port| port % ports) {
            let wins = aig.and(is_open, requests[port]);
            (grants[port], is_open) = (aig.or(grants[port], wins), aig.and(is_open, !requests[port]));
        }
    }
    let is_busy = aig.any(grants.clone());
    let (moves, passed) = (aig.and(is_busy, advances), if rng.u8(..4) == 0 { &first } else { &grants });
    let mut nexts: Vec<Lit> =
        (0..ports).map(|it| aig.mux(moves, passed[(it + ports - 1) % ports], first[it])).collect();
    for &flag in &flags {
        let kept = mostly(flag, rng);
        nexts.push(aig.mux(mostly(is_busy, rng), pick(rng), kept));
    }
    match rng.u8(..6) {
        0 => grants[0] = aig.or(grants[0], pick(rng)),
        1 | 2 => grants[1] = aig.and(grants[1], pick(rng)),
        _ => {}
    }
    if rng.u8(..4) == 0 {
        let flag = flags.first().map_or(go, |&flag| flag);
        let allowed = aig.any([!requests[0], !requests[ports - 1], flag, if rng.bool() { go } else { Lit::FALSE }]);
        netlist.constrain(allowed);
    }
    netlist.latches.iter_mut().zip(nexts).for_each(|(latch, next)| latch.next = next);
    netlist.outputs = (0..).zip(grants).map(|(port, lit)| Pin { name: format!("gnt[{port}]"), lit }).collect();
    netlist.settled().ok().unwrap()
}

fn wired(netlist: &Netlist, wiring: Wiring) -> Circuit {
    let purpose = Purpose::Arbiter(BusFlags {
        request: Some("req".to_owned()),
        grant: Some("gnt".to_owned()),
        ..BusFlags::default()
    });
    crate::circuit::tests::circuit(netlist, &Wiring { purpose, ..wiring })
}

pub fn random_circuit(seed: u64) -> Circuit {
    // Without its flag, `go` is now and then taken for a reset.
    let wiring = Wiring { random: vec!["dice".to_owned()], shared: vec!["go".to_owned()], ..Wiring::default() };
    wired(&random_netlist(&mut Rng::with_seed(seed)), wiring)
}

/// A token goes round, and its port is granted if its input `go` was high one step before.
pub fn storing(ports: usize) -> Circuit {
    let mut netlist = Netlist::default();
    let tokens: Vec<Lit> =
        (0..ports).map(|port| netlist.add_latch(format!("token[{port}]"), Some(port == 0))).collect();
    for port in 0..ports {
        let [request, go] = ["req", "go"].map(|name| netlist.add_input(format!("{name}[{port}]")));
        let stored = netlist.add_latch(format!("stored[{port}]"), Some(false));
        netlist.latches[port].next = tokens[(port + 1) % ports];
        netlist.latches[ports + port].next = go;
        let lit = netlist.aig.all([request, tokens[port], stored]);
        netlist.outputs.push(Pin { name: format!("gnt[{port}]"), lit });
    }
    wired(&netlist.settled().ok().unwrap(), Wiring::default())
}

/// Inputs and latches are bits of a number.
fn simulate(netlist: &Netlist, inputs: u32, latches: usize) -> impl Fn(Lit) -> bool + use<> {
    let read = |values: &[bool], lit: Lit| values[lit.gate()] != lit.is_inverted();
    let mut values = Vec::new();
    for gate in &netlist.aig.gates {
        values.push(match *gate {
            Gate::Input(input) => inputs >> input & 1 == 1,
            Gate::Latch(latch) => latches >> latch & 1 == 1,
            Gate::And(a, b) => read(&values, a) && read(&values, b),
            Gate::False | Gate::Forward(_) => false,
        });
    }
    move |lit| read(&values, lit)
}

pub fn game(circuit: &Circuit, reading: &Reading) -> Game {
    let gates = circuit.gates();
    let (netlist, signals, tosses) = (&gates.netlist, gates.alphabet.inputs.len(), 1u32 << gates.coins().len());
    let mut start: Vec<(usize, f64)> =
        gates.start.states.iter().map(|(state, mass)| (state[0] as usize, mass.to_big().to_f64().unwrap())).collect();
    for latch in &gates.start.unknown {
        start = start.iter().flat_map(|&(state, mass)| [0, 1].map(|it| (state | it << latch, mass / 2.0))).collect();
    }
    Game::new(reading, signals, start, |state, inputs| {
        let outcome = |coins: u32| {
            let value = simulate(netlist, inputs | coins << signals, state);
            let packed = |lits: Vec<Lit>| (0..).zip(lits).map(|(bit, lit)| u32::from(value(lit)) << bit).sum::<u32>();
            value(netlist.constraint).then(|| Outcome {
                outputs: packed(netlist.outputs.iter().map(|pin| pin.lit).collect()),
                next: packed(netlist.latches.iter().map(|latch| latch.next).collect()) as usize,
                probability: 1.0 / f64::from(tosses),
            })
        };
        (0..tosses).filter_map(outcome).collect()
    })
}
