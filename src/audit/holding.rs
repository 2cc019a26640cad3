//! The monitor that makes a port which waited ask again, and tells who is served and who waits.

use super::{Arbiter, Port};
use crate::ir::{Axis, Family, Letter, Monitor, Pause, Seen, Watcher, bits, has_bit};

fn set(words: &mut [u64], bit: usize) {
    words[bit / 64] |= 1 << (bit % 64);
}

/// How to read the states and letters of an arbiter's product with the monitor.
pub struct Signals {
    ports: Vec<Port>,
    port_of_input: Vec<Option<usize>>,
    own_words: usize,
    own_outputs: usize,
}

impl Signals {
    pub fn new(arbiter: &Arbiter) -> Signals {
        Signals {
            ports: arbiter.ports.clone(),
            port_of_input: arbiter.port_of_input(),
            own_words: arbiter.machine.state_words(),
            own_outputs: arbiter.machine.alphabet().outputs.len(),
        }
    }

    pub fn port_of(&self, input: u32) -> Option<usize> {
        self.port_of_input[input as usize]
    }

    pub fn own_state<'a>(&self, state: &'a [u64]) -> &'a [u64] {
        &state[..self.own_words]
    }

    pub fn own_outputs(&self, letter: &[u64]) -> Letter {
        bits(letter).take_while(|&signal| (signal as usize) < self.own_outputs).collect()
    }

    /// In the step that led to this state.
    pub fn has_waited(&self, state: &[u64], port: usize) -> bool {
        has_bit(&state[self.own_words..], port as u32)
    }

    pub fn is_served(&self, letter: &[u64], port: usize) -> bool {
        has_bit(letter, (self.own_outputs + port) as u32)
    }

    pub fn waits(&self, letter: &[u64], port: usize) -> bool {
        has_bit(letter, (self.own_outputs + self.ports.len() + port) as u32)
    }

    pub fn count_served(&self, letter: &[u64]) -> usize {
        let served = self.own_outputs..self.own_outputs + self.ports.len();
        bits(letter).filter(|&signal| served.contains(&(signal as usize))).count()
    }
}

#[derive(Clone, Copy)]
pub struct Holding<'a> {
    pub signals: &'a Signals,
    /// If set, the other ports do not make a request that the machine neither reads nor grants.
    pub focus: Option<usize>,
    /// Input signals that are held at a level.
    pub tied: &'a [(u32, bool)],
}

impl Monitor for Holding<'_> {
    fn signals(&self) -> Vec<Family> {
        let axes = vec![Axis::Range(0, self.signals.ports.len() as i64 - 1)];
        let family = |name: &str| Family { name: name.to_owned(), axes: axes.clone(), spellings: Vec::new() };
        vec![family("(served)"), family("(waits)")]
    }

    fn reads(&self, input: u32) -> bool {
        self.signals.port_of(input).is_some() || self.tied.iter().any(|&(signal, _)| signal == input)
    }

    fn memory_words(&self) -> usize {
        self.signals.ports.len().div_ceil(64)
    }

    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(*self)
    }

    fn describe(&self, _: &[u64]) -> Vec<(String, String)> {
        Vec::new()
    }
}

impl Watcher for Holding<'_> {
    fn step(&mut self, waited: &[u64], seen: &Seen, waits: &mut [u64], letter: &mut [u64]) -> Result<(), Pause> {
        let ports = &self.signals.ports;
        let held = bits(waited).map(|port| (ports[port as usize].request, true));
        for (signal, level) in held.chain(self.tied.iter().copied()) {
            if seen.input(signal)? != level {
                return Err(Pause::Reject);
            }
        }
        for (number, port) in ports.iter().enumerate() {
            let is_granted = seen.output(port.grant);
            let matters = is_granted || self.focus.is_none_or(|focus| focus == number);
            let asks = if matters { seen.input(port.request)? } else { seen.known(port.request) == Some(true) };
            if asks && is_granted {
                set(letter, number);
            } else if asks {
                set(letter, ports.len() + number);
                set(waits, number);
            }
        }
        Ok(())
    }
}
