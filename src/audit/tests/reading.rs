//! Random ways to read an arbiter's signals as a bus. The first inputs are requests, and then comes `go`.

use fastrand::Rng;

use crate::gates::{Bus, Lit, Requester, Signal};

/// True if all the signals of some row have their levels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Test(Vec<Vec<(Signal, bool)>>);

impl Test {
    fn always() -> Test {
        Test(vec![Vec::new()])
    }

    pub fn holds(&self, inputs: u32, outputs: u32) -> bool {
        let is_high = |signal| match signal {
            Signal::Input(input) => inputs >> input & 1 == 1,
            Signal::Output(output) => outputs >> output & 1 == 1,
        };
        self.0.iter().any(|row| row.iter().all(|&(signal, level)| is_high(signal) == level))
    }

    fn gates(&self, bus: &mut Bus) -> Lit {
        self.0.iter().fold(Lit::FALSE, |any, row| {
            let lits: Vec<Lit> = row.iter().map(|&(signal, level)| bus.signal(signal).inverted_if(!level)).collect();
            let all = bus.aig.all(lits);
            bus.aig.or(any, all)
        })
    }
}

#[derive(Clone, Debug)]
pub struct Port {
    pub asks: Test,
    pub is_granted: Test,
    pub is_last: Test,
    pub holds: Test,
    pub target: Option<Test>,
}

#[derive(Clone, Debug)]
pub struct Reading {
    pub ports: Vec<Port>,
    pub is_held: bool,
    pub sinks: Vec<Test>,
    pub assumption: Test,
}

impl Reading {
    pub fn plain(ports: usize) -> Reading {
        let port = |port| Port {
            asks: Test(vec![vec![(Signal::Input(port), true)]]),
            is_granted: Test(vec![vec![(Signal::Output(port), true)]]),
            is_last: Test::always(),
            holds: Test::always(),
            target: None,
        };
        Reading {
            ports: (0..ports as u32).map(port).collect(),
            is_held: false,
            sinks: Vec::new(),
            assumption: Test::always(),
        }
    }

    pub fn random(ports: usize, rng: &mut Rng) -> Reading {
        let (mut reading, go) = (Reading::plain(ports), |level| (Signal::Input(ports as u32), level));
        let [is_offer, is_held, has_packets, has_targets] = [4, 3, 3, 3].map(|one_in| rng.u8(..one_in) == 0);
        reading.is_held = is_held;
        for port in &mut reading.ports {
            port.is_granted.0[0].extend(is_offer.then(|| go(true)));
            port.asks.0[0].extend((rng.u8(..12) == 0).then(|| go(false)));
            if is_held {
                (port.holds, port.is_last) = (port.asks.clone(), Test::default());
                port.holds.0.extend((rng.u8(..6) == 0).then(|| vec![go(true)]));
            }
            if has_packets {
                port.is_last = Test(vec![vec![go(rng.u8(..4) > 0)]]);
            }
            let targets = [Test::default(), Test::default(), Test::always(), Test(vec![vec![go(true)]])];
            port.target = has_targets.then(|| targets[rng.usize(..targets.len())].clone());
        }
        let served = |port: &Port| [port.asks.0[0].clone(), port.is_granted.0[0].clone()].concat();
        reading.sinks = match rng.u8(..8) {
            0 => reading.ports.iter().map(|port| Test(vec![served(port)])).collect(),
            1 => vec![Test(reading.ports.iter().map(served).collect())],
            2 => vec![Test(reading.ports.iter().map(|port| port.is_granted.0[0].clone()).collect())],
            _ => Vec::new(),
        };
        if rng.u8(..4) == 0 {
            let other = [go(false), (Signal::Input(1), false)][rng.usize(..2)];
            reading.assumption = Test(vec![vec![other], vec![(Signal::Output(0), rng.bool())]]);
        }
        reading
    }

    /// The inputs that the ports set themselves, as bits.
    pub fn own_inputs(&self) -> u32 {
        let tests =
            self.ports.iter().flat_map(|port| [&port.asks, &port.is_last, &port.holds].into_iter().chain(&port.target));
        let bit = |&(signal, _): &(Signal, bool)| if let Signal::Input(input) = signal { 1 << input } else { 0 };
        tests.flat_map(|test| test.0.iter().flatten()).fold(0, |own, read| own | bit(read))
    }

    pub fn bus(&self) -> Bus {
        let mut bus = Bus::default();
        for (number, port) in self.ports.iter().enumerate() {
            let [asks, is_granted, is_last, holds] =
                [&port.asks, &port.is_granted, &port.is_last, &port.holds].map(|test| test.gates(&mut bus));
            let (names, target) =
                ([0, 1].map(|_| number.to_string()), port.target.iter().map(|it| it.gates(&mut bus)).collect());
            bus.ports.push(Requester { names, asks, is_granted, is_last, holds, target });
        }
        bus.sinks = self.sinks.iter().map(|test| test.gates(&mut bus)).collect();
        (bus.assumption, bus.is_held) = (self.assumption.gates(&mut bus), self.is_held);
        bus
    }
}
