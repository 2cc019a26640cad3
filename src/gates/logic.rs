//! The gates that some literals read in one step, laid out to be evaluated many times.

use std::collections::BTreeMap;

use super::bdd::{BOTTOM, Bdd, Bdds};
use super::{Gate, Lit, Netlist};
use crate::limits::Limit;
use crate::number::Rational;

/// A value's position, and whether it is inverted.
type Tap = (u32, bool);

#[derive(Clone, Copy)]
pub enum Origin {
    Input(usize),
    Latch(usize),
}

/// The values are false, the origins and then the gates.
#[derive(Clone)]
pub struct Logic {
    pub origins: Vec<Origin>,
    gates: Vec<[Tap; 2]>,
    roots: Vec<Tap>,
}

#[derive(Default)]
pub struct Scratch {
    values: Vec<Bdd>,
    open: Vec<u32>,
    needed: Vec<bool>,
}

impl Logic {
    pub fn new(netlist: &Netlist, roots: &[Lit]) -> Logic {
        let reached = netlist.reached(roots.iter().copied(), false);
        let (mut origins, mut gates, mut positions) = (Vec::new(), Vec::new(), vec![0; reached.len()]);
        let tap = |positions: &[u32], lit: Lit| (positions[lit.gate()], lit.is_inverted());
        // A settled netlist has its inputs and latches first.
        for (index, gate) in netlist.aig.gates.iter().enumerate().filter(|&(index, _)| reached[index]) {
            match *gate {
                Gate::Input(input) => origins.push(Origin::Input(input)),
                Gate::Latch(latch) => origins.push(Origin::Latch(latch)),
                Gate::And(a, b) => gates.push([tap(&positions, a), tap(&positions, b)]),
                Gate::False | Gate::Forward(_) => continue,
            }
            positions[index] = (origins.len() + gates.len()) as u32;
        }
        Logic { origins, gates, roots: roots.iter().map(|&root| tap(&positions, root)).collect() }
    }

    /// The roots as functions. Constants go first, so no diagram is built for a gate that they cut off.
    pub fn evaluate(
        &self,
        bdds: &mut Bdds,
        scratch: &mut Scratch,
        mut origin: impl FnMut(Origin) -> Bdd,
    ) -> Result<Vec<Bdd>, Limit> {
        let Scratch { values, open, needed } = scratch;
        let read = |values: &[Bdd], (position, inverted): Tap| values[position as usize].inverted_if(inverted);
        let first_gate = 1 + self.origins.len();
        values.clear();
        values.push(Bdd::FALSE);
        values.extend(self.origins.iter().map(|&from| origin(from)));
        values.resize(first_gate + self.gates.len(), Bdd::FALSE);
        open.clear();
        let values = &mut values[..];
        for (&[a, b], gate) in self.gates.iter().zip(0..) {
            let (a, b) = (read(values, a), read(values, b));
            let value = if a.min(b) == Bdd::FALSE { Bdd::FALSE } else { a.max(b).min(Bdd::OPEN) };
            if value == Bdd::OPEN {
                open.push(gate);
            }
            values[first_gate + gate as usize] = value;
        }
        needed.clear();
        needed.resize(values.len(), false);
        self.roots.iter().for_each(|&(position, _)| needed[position as usize] = true);
        for &gate in open.iter().rev() {
            if needed[first_gate + gate as usize] {
                self.gates[gate as usize].iter().for_each(|&(position, _)| needed[position as usize] = true);
            }
        }
        for &gate in open.iter().filter(|&&gate| needed[first_gate + gate as usize]) {
            let [a, b] = self.gates[gate as usize];
            values[first_gate + gate as usize] = bdds.and(read(values, a), read(values, b))?;
        }
        Ok(self.roots.iter().map(|&root| read(values, root)).collect())
    }
}

pub fn pack(values: &[Bdd], words: &mut [u64]) {
    for (word, values) in words.iter_mut().zip(values.chunks(64)) {
        *word = values.iter().rev().fold(0, |word, &value| word << 1 | u64::from(value == Bdd::TRUE));
    }
}

/// Gives each value that functions of fair coins take together, with its probability, in increasing order.
pub fn toss(
    bdds: &Bdds,
    functions: &[Bdd],
    max_outcomes: usize,
    outcome: impl FnMut(&[Bdd], Rational) -> Result<(), Limit>,
) -> Result<(), Limit> {
    let top = |functions: &[Bdd]| Ok(functions.iter().map(|&f| bdds.level(f)).min().unwrap_or(BOTTOM));
    toss_by(bdds, functions, top, max_outcomes, outcome)
}

/// Tosses the coin that `top` gives until that is [`BOTTOM`]. A function that depends on it must begin with it.
pub fn toss_by(
    bdds: &Bdds,
    functions: &[Bdd],
    mut top: impl FnMut(&[Bdd]) -> Result<u32, Limit>,
    max_outcomes: usize,
    mut outcome: impl FnMut(&[Bdd], Rational) -> Result<(), Limit>,
) -> Result<(), Limit> {
    let first = top(functions)?;
    if first == BOTTOM {
        return outcome(functions, Rational::ONE);
    }
    let mut waiting = BTreeMap::from([((first, functions.to_vec()), Rational::ONE)]);
    while let Some(((level, functions), mass)) = waiting.pop_first() {
        if level == BOTTOM {
            outcome(&functions, mass)?;
            continue;
        }
        bdds.limits.check_memory(waiting.len() * (functions.len() * 4 + 64))?;
        if waiting.len() > max_outcomes {
            return Err(Limit::Branches);
        }
        let half = &mass * &Rational::new(1, 2);
        for side in [0, 1] {
            let rest: Vec<Bdd> = functions.iter().map(|&f| bdds.cofactors(f, level)[side]).collect();
            *waiting.entry((top(&rest)?, rest)).or_default() += &half;
        }
    }
    Ok(())
}
