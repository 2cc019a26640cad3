mod unknowns;

use std::collections::BTreeMap;

use super::Wired;
use super::design::Design;
use super::{Purpose, Wiring};
use crate::diagnostic::Diagnostic;
use crate::formats::guards::guards;
use crate::gates::{Circuit, Gate, Lit, Netlist, Pin};
use crate::ir::{Draft, Explorer, Input, Letter, Machine, Runner, SINK, Transducer};
use crate::limits::{Limits, Stop};
use crate::number::Rational;

pub fn circuit(netlist: &Netlist, wiring: &Wiring) -> Circuit {
    (*Wired::new(&netlist.clone().into(), wiring, &Limits::default()).unwrap().0.circuit).clone()
}

fn read_aiger(file: &str, bytes: &[u8]) -> Result<Design, Diagnostic> {
    super::aiger::read_aiger(file, bytes, false, &Limits::default()).map_err(|stop| match stop {
        Stop::Error(error) => error,
        Stop::Limit(limit) => panic!("{limit}"),
    })
}

/// From `ports=a,b reset=rst`.
fn wiring(flags: &str) -> Wiring {
    let list = |flag: &str| {
        let values = flags.split(' ').filter_map(|given| given.strip_prefix(flag)?.strip_prefix('='));
        values.flat_map(|values| values.split(',')).map(str::to_owned).collect()
    };
    let [ports, clock, reset, reset_low, tie, random, shared, index] =
        ["ports", "clock", "reset", "reset-low", "tie", "random", "shared", "index"].map(list);
    let [request, grant] = ["request", "grant"].map(|flag| Vec::pop(&mut list(flag)));
    let purpose = if flags.starts_with("audit") {
        Purpose::Arbiter(super::bus::BusFlags { request, grant, ..Default::default() })
    } else {
        Purpose::Symmetry
    };
    Wiring { ports, clock, reset, reset_low, tie, random, shared, index, purpose, ..Wiring::default() }
}

const PROCESSES: usize = 3;
const SIGNALS: usize = PROCESSES + 1;
const COINS: usize = 2;

/// The inputs are the signals and then the coins.
fn random_netlist(random: &mut fastrand::Rng) -> Netlist {
    let mut netlist = Netlist::default();
    let names = ["req[0]", "req[1]", "req[2]", "go", "dice[0]", "dice[1]"];
    let mut lits: Vec<Lit> = names.iter().map(|name| netlist.add_input(name.to_string())).collect();
    let allowed = netlist.aig.any([lits[0], !lits[3], random.bool().into()]);
    netlist.constrain(allowed);
    lits.extend((0..random.usize(0..4)).map(|latch| netlist.add_latch(format!("q[{latch}]"), Some(random.bool()))));
    let mut pick = |lits: &[Lit]| lits[random.usize(..lits.len())].inverted_if(random.bool());
    for gate in 0..12 {
        let (a, b, c) = (pick(&lits), pick(&lits), pick(&lits));
        lits.push(if gate % 2 == 0 { netlist.aig.and(a, b) } else { netlist.aig.mux(a, b, c) });
    }
    netlist.latches.iter_mut().for_each(|latch| latch.next = pick(&lits));
    netlist.outputs = (0..PROCESSES).map(|process| Pin { name: format!("gnt[{process}]"), lit: pick(&lits) }).collect();
    netlist.settled().ok().unwrap()
}

fn value(netlist: &Netlist, lit: Lit, inputs: usize, latches: &[bool]) -> bool {
    lit.is_inverted()
        != match netlist.aig.gates[lit.gate()] {
            Gate::Input(input) => inputs >> input & 1 == 1,
            Gate::Latch(latch) => latches[latch],
            Gate::And(a, b) => value(netlist, a, inputs, latches) && value(netlist, b, inputs, latches),
            Gate::False | Gate::Forward(_) => false,
        }
}

type Words = BTreeMap<Vec<Letter>, Rational>;

/// Follows every run, given the branches from a place on a letter.
fn output_words<P>(
    start: P,
    word: &[usize],
    mut branches: impl FnMut(&P, usize) -> Vec<(Letter, P, Rational)>,
) -> Words {
    let mut runs = vec![(Vec::new(), start, Rational::ONE)];
    for &letter in word {
        for (outputs, place, mass) in std::mem::take(&mut runs) {
            let extend = |(emitted, next, chance)| ([&outputs[..], &[emitted]].concat(), next, &mass * &chance);
            runs.extend(branches(&place, letter).into_iter().map(extend));
        }
    }
    let mut words = Words::new();
    runs.into_iter().for_each(|(outputs, _, mass)| *words.entry(outputs).or_default() += &mass);
    words
}

fn simulate(netlist: &Netlist, word: &[usize]) -> Words {
    let start: Option<Vec<bool>> = netlist.latches.iter().map(|latch| latch.initial).collect();
    output_words(start, word, |place, letter| {
        let Some(latches) = place.as_ref().filter(|latches| value(netlist, netlist.constraint, letter, latches)) else {
            return vec![(Letter::new(), None, Rational::ONE)];
        };
        let branch = |coins: usize| {
            let read = |lit| value(netlist, lit, letter | coins << SIGNALS, latches);
            let emitted = (0..PROCESSES as u32).filter(|&output| read(netlist.outputs[output as usize].lit)).collect();
            (
                emitted,
                Some(netlist.latches.iter().map(|latch| read(latch.next)).collect()),
                Rational::new(1, 1 << COINS),
            )
        };
        (0..1 << COINS).map(branch).collect()
    })
}

fn input(letter: usize) -> Input {
    Input { mover: 0, signals: (0..SIGNALS as u32).filter(|signal| letter >> signal & 1 == 1).collect() }
}

fn random_circuits() -> impl Iterator<Item = (Netlist, Circuit, Transducer)> {
    (0..80).map(|seed| {
        let (netlist, limits) = (random_netlist(&mut fastrand::Rng::with_seed(seed)), Limits::default());
        let circuit = circuit(&netlist, &wiring("ports=req,gnt shared=go random=dice"));
        let transducer = Explorer::build(&circuit, &limits).unwrap();
        (netlist, circuit, transducer)
    })
}

#[test]
fn graphs_and_single_steps_agree_with_a_plain_simulation() {
    let mut random = fastrand::Rng::with_seed(1);
    for (netlist, circuit, transducer) in random_circuits() {
        let mut runner = Runner::new(&circuit, &Limits::default());
        for _ in 0..8 {
            let word = [0; 3].map(|_| random.usize(..1 << SIGNALS));
            let explored = output_words(transducer.start[0].0, &word, |&state, letter| {
                let edges =
                    transducer.step(state).on(&input(letter)).iter().map(|&edge| (transducer.label(edge), edge.next));
                edges
                    .map(|(label, next)| (transducer.signals(label.letter).collect(), next, label.probability.clone()))
                    .collect()
            });
            let start = runner.start().unwrap().into_keys().next().unwrap();
            let stepped = output_words(start, &word, |place, letter| runner.step(place, &[input(letter)]).unwrap());
            assert_eq!(explored, simulate(&netlist, &word));
            assert_eq!(stepped, explored);
        }
    }
}

#[test]
fn a_guard_holds_exactly_on_the_inputs_that_reach_its_leaf() {
    for (_, _, transducer) in random_circuits() {
        for step in (SINK..transducer.expanded()).map(|state| transducer.step(state)) {
            for (guard, letter) in guards(&step, step.roots[0], &transducer.alphabet.inputs)
                .iter()
                .flat_map(|guard| (0..1 << SIGNALS).map(move |l| (guard, l)))
            {
                let holds =
                    guard.cubes.iter().any(|cube| cube.iter().all(|&(signal, on)| (letter >> signal & 1 == 1) == on));
                assert_eq!(holds, std::ptr::eq(step.on(&input(letter)), step.leaf(guard.leaf)));
            }
        }
    }
}

/// A round robin with a one-hot pointer, which searches twice round the ring.
fn round_robin(ports: usize) -> Netlist {
    let mut netlist = Netlist::default();
    let requests: Vec<Lit> = (0..ports).map(|port| netlist.add_input(format!("req[{port}]"))).collect();
    let pointer: Vec<Lit> = (0..ports).map(|port| netlist.add_latch(format!("at[{port}]"), Some(port == 0))).collect();
    let (aig, mut grants, mut token) = (&mut netlist.aig, vec![Lit::FALSE; ports], Lit::FALSE);
    for (port, is_first_round) in (0..2 * ports).map(|step| (step % ports, step < ports)) {
        token = if is_first_round { aig.or(token, pointer[port]) } else { token };
        let wins = aig.and(token, requests[port]);
        (grants[port], token) = (aig.or(grants[port], wins), aig.and(token, !requests[port]));
    }
    for port in 0..ports {
        netlist.latches[port].next = aig.mux(token, pointer[port], grants[(port + ports - 1) % ports]);
        netlist.outputs.push(Pin { name: format!("gnt[{port}]"), lit: grants[port] });
    }
    netlist.settled().ok().unwrap()
}

#[test]
fn a_wide_round_robin_reads_its_requests_in_a_chain() {
    let circuit = circuit(&round_robin(66), &Wiring::default());
    let transducer = Explorer::build(&circuit, &Limits::default()).unwrap();
    assert_eq!(transducer.state_count(), 66);
    assert!((1..=66).all(|state| transducer.step(state).nodes.len() == 66));
}

/// From `a b:4 > c`: every output reads every input but the clocks, and a reset clears the one latch.
fn shell(ports: &str) -> Netlist {
    let bits = |side: &str| -> Vec<String> {
        let port = |port: &str| match port.split_once(':') {
            Some((name, width)) => (0..width.parse().unwrap()).map(|bit: u32| format!("{name}[{bit}]")).collect(),
            None => vec![port.to_owned()],
        };
        side.split_whitespace().flat_map(port).collect()
    };
    let (inputs, outputs) = ports.split_once('>').unwrap();
    let mut netlist = Netlist { name: "top".to_owned(), ..Netlist::default() };
    let (latch, mut running) = (netlist.add_latch("q".to_owned(), None), Lit::TRUE);
    let mut parity = latch;
    for name in bits(inputs) {
        let lit = netlist.add_input(name.clone());
        match &*name {
            "rst" | "init" | "soft_rst" => running = netlist.aig.and(running, !lit),
            "rst_n" => running = netlist.aig.and(running, lit),
            _ if name.starts_with("clk") || name.starts_with("data") => {}
            _ => parity = netlist.aig.xor(parity, lit),
        }
    }
    netlist.latches[0].next = netlist.aig.and(running, parity);
    netlist.outputs = bits(outputs).into_iter().map(|name| Pin { name, lit: latch }).collect();
    netlist.settled().ok().unwrap()
}

fn report(netlist: &Netlist, flags: &str) -> String {
    match Wired::new(&netlist.clone().into(), &wiring(flags), &Limits::default()) {
        Err(Stop::Error(error)) => error.render(false),
        Err(Stop::Limit(limit)) => limit.to_string(),
        Ok((wired, warnings)) => {
            let facts: Vec<String> =
                wired.facts().iter().map(|fact| format!("{}: {}", fact.role, fact.ports)).collect();
            let sides = [&wired.circuit.alphabet().inputs, &wired.circuit.alphabet().outputs];
            let of_second =
                sides.iter().flat_map(|side| side.all().filter(|&s| side.processes_of(s) == [1]).map(|s| side.name(s)));
            let warnings: String = warnings.iter().map(|warning| warning.render(false)).collect();
            format!("{}\nprocess 2: {}\n{warnings}", facts.join("; "), of_second.collect::<Vec<_>>().join(" "))
        }
    }
}

#[test]
fn ports_get_their_roles() {
    let cases = [
        ("clk rst_n req:4 ready data_in:32 > gnt:4 gnt_id:2 data_out:4 state:4", ""),
        ("r_10 r_9 r_2 rst > g2 g10 g9", ""),
        ("rst s0_valid s1_valid s0_prio:3 s1_prio:3 > s0_ready s1_ready m_valid", ""),
        ("rst cpu_req dma_req dma_lock cpu_lock > dma_gnt cpu_gnt", ""),
        ("rst req:3 weight:6 > gnt:3", ""),
        ("rst a:3 > b:3", ""),
        ("rst r0 r1 > g0 g1", "ports=r1,r0,g1,g0"),
        ("rst north south > up down", "ports=north,south,up,down"),
        ("rst north south lock:2 > ok_b ok_a", "ports=north+south,lock,ok_*"),
        ("rst req:3 extra:6 > gnt:3", "ports=req,extra,gnt"),
        ("rst req:4 > gnt:2", "ports=req:2,gnt"),
        ("rst req:3 mode:2 > who:2 busy", "index=who:busy tie=mode=2'b10"),
        ("clk_a clk_b rst req:2 > gnt:2", "clock=clk_a,clk_b"),
        ("req:2 > gnt:2", ""),
        ("rst a:3 b:4 > x:3 y:4", ""),
        ("rst req:4 > winner:2 valid", ""),
        ("rst req:2 extra:4 > gnt:2", ""),
        ("rst req:2 seed:3 > gnt:2", ""),
        ("rst req:2 ack:2 > gnt:2", "ports=req,gnt"),
        ("init req:2 > gnt:2", ""),
        ("rst soft_rst req:2 > gnt:2", ""),
        ("rst_n req:2 > gnt:2", "reset=rst_n"),
        ("clk_a clk_b rst req:2 > gnt:2", ""),
        ("rst request:2 > grant:2", "ports=request,gnt"),
        ("rst req:4 > gnt:3", "ports=req,gnt"),
        ("rst req:4 > gnt:4 id:2", "ports=req,gnt,id"),
        ("rst req:4 > gnt:4 busy", "ports=req,gnt,busy"),
        ("rst req:4 > gnt:4", "ports=req"),
        ("rst req:4 > gnt:4", "ports=req:0,gnt"),
        ("rst req:4 > gnt:4 id", "index=id ports=req"),
        ("rst req:4 > gnt:4", "tie=rst=2"),
        ("rst req:4 > gnt:4", "random=gnt"),
        ("rst req:4 > gnt:4", "reset=rst shared=rst"),
        ("rst a_cyc b_cyc a_sel:4 b_sel:4 ack > a_ack b_ack sel:4", ""),
        ("rst in_valid:2 in_dest:2 out_ready:2 > in_ready:2", ""),
        ("rst m0_req m1_req > m0_gnt m1_gnt aux_gnt", ""),
        ("rst request:4 acknowledge:4 > grant:4 grant_valid grant_encoded:2", "audit"),
        ("rst s_tvalid:3 s_tlast:3 m_tready > s_tready:3 m_tvalid", "audit"),
        ("rst in_valid:2 out_ready:2 > in_ready:2 out_valid:2", "audit"),
        ("rst s_awvalid:2 s_arvalid:2 > s_awready:2 s_arready:2", "audit"),
        ("rst s_awvalid:2 s_arvalid:2 > s_awready:2 s_arready:2", "audit request=s_arvalid"),
        ("rst req:2 > gnt:2 ack:2", "audit"),
        ("rst a:3 > b:3", "audit"),
        ("rst req:2 dma_req > gnt:2 dma_gnt", "audit"),
        ("rst req:2 dma_req > gnt:2 dma_gnt", "audit request=req[0]+req[1]+dma_req grant=gnt[0]+gnt[1]+dma_gnt"),
        ("rst req:4 noise:2 > winner:2 valid", "audit"),
        ("rst req:4 > winner:2 valid", "audit index=winner:valid"),
        ("rst req_n:2 > gnt_n:2", "audit"),
        ("rst req_n:2 > gnt_n:2", "audit request=!req_n grant=!gnt_n"),
    ];
    let reports =
        cases.map(|(ports, flags)| format!("# {ports}   {flags}\n{}\n", report(&shell(ports), flags).trim_end()));
    insta::assert_snapshot!(reports.join("\n"));
}

fn start_of(aiger: &str, flags: &str) -> (Vec<String>, Vec<String>) {
    let netlist = read_aiger("test.aag", aiger.as_bytes()).unwrap();
    let (Wired { circuit, .. }, warnings) = Wired::new(&netlist, &wiring(flags), &Limits::default()).unwrap();
    let mut draft = Draft::new(&*circuit, &Limits::default());
    circuit.stepper().start(&mut draft).unwrap();
    let start = draft.leaf(0).map(|branch| draft.branch(branch));
    let start = start.map(|(_, state, chance)| format!("{chance} {}", circuit.describe(state)[0].1));
    (start.collect(), warnings.iter().map(|warning| warning.message.clone()).collect())
}

#[test]
fn reset_is_held_until_the_state_is_known() {
    let symbols = "i0 rst\ni1 coin\nl0 q[0]\nl1 q[1]\no0 gnt[0]\no1 gnt[1]\n";
    let start = |first: u32, second: u32, flags: &str| {
        let aiger = format!("aag 5 2 2 2 1\n2\n4\n6 {first} 6\n8 {second} 8\n6\n8\n10 7 3\n{symbols}");
        start_of(&aiger, &format!("ports=gnt reset=rst {flags}"))
    };
    let texts = |texts: &[&str]| texts.iter().map(|text| text.to_string()).collect::<Vec<_>>();
    assert_eq!(start(10, 7, ""), (texts(&["1 2'b10"]), vec![]));
    assert_eq!(start(4, 5, "random=coin"), (texts(&["1/2 2'b10", "1/2 2'b01"]), vec![]));
    let unknown = texts(&["the reset leaves these latches unknown: q[1]"]);
    assert_eq!(start(10, 8, ""), (texts(&["1/2 2'b00", "1/2 2'b10"]), unknown));
}

#[test]
fn what_a_constant_latch_cuts_off_is_dropped() {
    let mut netlist = Netlist::default();
    let [setting, request, extra] = ["setting", "req", "extra"].map(|name| netlist.add_input(name.to_owned()));
    let [mode, delayed] = ["mode", "delayed"].map(|name| netlist.add_latch(name.to_owned(), Some(false)));
    (netlist.latches[0].next, netlist.latches[1].next) = (setting, extra);
    netlist.outputs.push(Pin { name: "gnt".to_owned(), lit: netlist.aig.mux(mode, delayed, request) });
    let kept = |flags| {
        let circuit = circuit(&netlist, &wiring(flags));
        circuit.gates().netlist.latches.iter().map(|latch| latch.name.clone()).collect::<Vec<_>>()
    };
    assert!(kept("ports=req,gnt tie=setting=0").is_empty());
    assert_eq!(kept("ports=req,gnt tie=setting=1"), ["delayed", "mode"]);
}

#[test]
fn bad_aiger_is_explained() {
    let files: [&[u8]; 14] = [
        b"aag 13 2 0 1 1\n2\n24\n26\n26 2 2",
        b"",
        b"aag 3 2 0 1 1\n2\n4\n6\n",
        b"aag 3 2 0 1 1\n2\n4\n6\n6 2 x\n",
        b"aag 4 2 0 1 1\n2\n4\n6\n6 2 8\n",
        b"aag 3 2 0 1 1\n2\n2\n6\n6 2 2\n",
        b"aag 3 1 0 1 2\n2\n6\n4 2 7\n6 2 4\n",
        b"aag 1 0 0 99999999999999 0\n",
        b"aag 2 2 0 0 0\n2\n4\ni0 a\ni1 a\n",
        b"aag 1 1 0 0 0\n2\nl0 a\n",
        b"aag 2 1 0 1 0 0 0 0 1\n2\n2\n3\n",
        b"aig 3 2 0 1 1\n6\n\x02",
        b"aig 99999999 99999999 0 0 0\n",
        b"aag 1 1 0 1 0 0 1\n2\n2\n0\ni0 req\no0 gnt\n",
    ];
    let explain = |file| {
        read_aiger("bad.aag", file)
            .map_or_else(|error| error.render(false), |netlist| report(&netlist, "ports=req,gnt"))
    };
    insta::assert_snapshot!(files.map(explain).concat());
}

#[test]
fn damaged_aiger_never_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    let originals: [&[u8]; 2] =
        [include_bytes!("../../tests/circuits/rr.aig"), include_bytes!("../../tests/circuits/wrap.aag")];
    let (mut refused, mut read) = (0, 0);
    for original in originals.iter().cycle().take(600) {
        let mut bytes = original.to_vec();
        let place = random.usize(..if bytes.len() > 1000 && refused % 3 == 0 { 60 } else { bytes.len() });
        match random.u8(..3) {
            0 => bytes.truncate(place),
            1 => bytes[place] = random.u8(..),
            _ => bytes[place] = random.u8(b'0'..=b'9'),
        }
        match read_aiger("damaged", &bytes) {
            Ok(netlist) => read += usize::from(!report(&netlist, "").is_empty()),
            Err(error) => refused += usize::from(error.render(false).contains("E060")),
        }
    }
    assert!(read > 20 && read + refused == 600, "{read} read, {refused} refused");
}
