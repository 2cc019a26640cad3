//! Weighs decision graphs by the traffic. What is left is a graph over the free inputs, which are chosen first.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::traffic::{Source, Traffic};
use crate::budget::Budget;
use crate::ir::{Draft, Node, Ref};
use crate::limits::Limit;
use crate::number::Rational;

/// Some inputs with their values, in order.
type Known = Vec<(u32, bool)>;

/// The probability of being at each place of the graphs, apart by what has been seen of joints that are still to be read.
pub type Frontier = BTreeMap<(Ref, Known), Rational>;

/// What becomes of a draw that breaks an assumption.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AtSink {
    /// The adversary may not make the choice that allows it.
    Forbid,
    /// It is drawn again.
    Redraw,
}

pub struct Weigher<'a> {
    at_sink: AtSink,
    graphs: &'a Draft,
    traffic: &'a mut Traffic,
    /// For each node, the inputs that are read there or below. Empty if all inputs are coins or fixed.
    supports: Vec<FixedBitSet>,
    done: FxHashMap<(Frontier, Known), Ref>,
    budget: &'a mut Budget,
}

impl<'a> Weigher<'a> {
    pub fn new(
        graphs: &'a Draft,
        traffic: &'a mut Traffic,
        at_sink: AtSink,
        budget: &'a mut Budget,
    ) -> Result<Weigher<'a>, Limit> {
        let mut supports: Vec<FixedBitSet> = Vec::new();
        let is_plain = |node: &Node| !matches!(traffic.sources[node.signal as usize], Source::Free | Source::Joint(_));
        if !graphs.nodes.iter().all(is_plain) {
            for node in &graphs.nodes {
                budget.spend(2 + traffic.sources.len() as u64 / 256)?;
                let mut support = FixedBitSet::with_capacity(traffic.sources.len());
                support.insert(node.signal as usize);
                for child in [node.low, node.high].into_iter().filter(|child| !child.is_leaf()) {
                    support.union_with(&supports[child.index()]);
                }
                supports.push(support);
            }
        }
        Ok(Weigher { at_sink, graphs, traffic, supports, done: FxHashMap::default(), budget })
    }

    /// Forgets the joints of which nothing below is read, so that equal places merge.
    fn still_relevant(&self, at: Ref, mut known: Known) -> Known {
        let sources = &self.traffic.sources;
        let is_read = |source| self.supports[at.index()].ones().any(|signal| sources[signal] == source);
        known.retain(|&(signal, _)| !at.is_leaf() && is_read(sources[signal as usize].clone()));
        known
    }

    /// Moves all mass down to leaves, and to nodes that read a free input. `None` if the sink rules the choice out.
    fn advance(&mut self, mut moving: Frontier) -> Result<Option<Frontier>, Limit> {
        let mut resting = moving.split_off(&(Ref::leaf(0), Known::new()));
        // Parents come after their children, so each node has all its mass when its turn comes.
        while let Some(((at, known), mass)) = moving.pop_last() {
            self.budget.spend(4)?;
            self.budget.spend_on(&mass)?;
            let Node { signal, low, high } = self.graphs.nodes[at.index()];
            let (chance, is_joint) = match &self.traffic.sources[signal as usize] {
                Source::Free => {
                    resting.insert((at, known), mass);
                    continue;
                }
                Source::Fixed(value) => (i64::from(*value).into(), false),
                Source::Coin(chance) => (chance.clone(), false),
                Source::Joint(joint) => {
                    self.budget.spend(self.traffic.joints[*joint].len() as u64)?;
                    (self.traffic.joint_chance(*joint, signal, &known), true)
                }
            };
            let sides = [(low, false, &Rational::ONE - &chance), (high, true, chance)];
            for (child, value, chance) in sides.into_iter().filter(|side| !side.2.is_zero()) {
                let mut known = known.clone();
                if is_joint {
                    known.insert(known.partition_point(|other| other.0 < signal), (signal, value));
                }
                let place = (child, self.still_relevant(child, known));
                *(if child.is_leaf() { &mut resting } else { &mut moving }).entry(place).or_default() +=
                    &(&mass * &chance);
            }
        }
        let is_sink = |at: Ref| at.is_leaf() && self.graphs.leaf(at.index()).is_empty();
        let places = resting.len();
        resting.retain(|(at, _), _| !is_sink(*at));
        Ok(Some(resting)
            .filter(|rest| if self.at_sink == AtSink::Forbid { rest.len() == places } else { !rest.is_empty() }))
    }

    /// `chosen` are the free inputs that have been split on so far.
    pub fn weigh(&mut self, frontier: Frontier, chosen: &Known, draft: &mut Draft) -> Result<Ref, Limit> {
        let Some(frontier) = self.advance(frontier)? else { return Ok(draft.end_leaf()) };
        let blocked = || frontier.keys().map(|place| place.0).filter(|at| !at.is_leaf());
        let Some(highest) = blocked().next_back() else {
            let allowed = (self.at_sink == AtSink::Redraw).then(|| frontier.values().sum::<Rational>());
            for ((leaf, _), mass) in &frontier {
                let mass = &allowed.as_ref().map_or_else(|| mass.clone(), |allowed| mass / allowed);
                for (letter, next, probability) in self.graphs.leaf(leaf.index()).map(|at| self.graphs.branch(at)) {
                    let probability = mass * probability;
                    self.budget.spend_on(&probability)?;
                    draft.add_branch(letter, next, probability)?;
                }
            }
            return Ok(draft.end_leaf());
        };
        let is_read = |signal: u32| blocked().any(|at| self.supports[at.index()].contains(signal as usize));
        let relevant: Known = chosen.iter().copied().filter(|&(signal, _)| is_read(signal)).collect();
        let key = (frontier, relevant);
        if let Some(&done) = self.done.get(&key) {
            return Ok(done);
        }
        let signal = self.graphs.nodes[highest.index()].signal;
        let mut side = |value| {
            self.traffic.sources[signal as usize] = Source::Fixed(value);
            self.weigh(key.0.clone(), &[&key.1[..], &[(signal, value)]].concat(), draft)
        };
        let (low, high) = (side(false)?, side(true)?);
        self.traffic.sources[signal as usize] = Source::Free;
        let node = draft.node(signal, low, high);
        self.done.insert(key, node);
        Ok(node)
    }
}

pub fn inverted(state: &[u64], bits: &[u32]) -> Vec<u64> {
    let mut state = state.to_vec();
    bits.iter().for_each(|&bit| state[bit as usize / 64] ^= 1 << (bit % 64));
    state
}

/// Copies the part of a graph that the fixed inputs leave, with the `changed` bits of each next state inverted.
pub fn import(
    from: &Draft,
    at: Ref,
    traffic @ (sources, changed): (&[Source], &[u32]),
    copies: &mut FxHashMap<Ref, Ref>,
    to: &mut Draft,
) -> Result<Ref, Limit> {
    if let Some(&copy) = copies.get(&at) {
        return Ok(copy);
    }
    let copy = if at.is_leaf() {
        for (letter, next, probability) in from.leaf(at.index()).map(|branch| from.branch(branch)) {
            match changed {
                [] => to.add_branch(letter, next, probability.clone())?,
                _ => to.add_branch(letter, &inverted(next, changed), probability.clone())?,
            }
        }
        to.end_leaf()
    } else {
        let Node { signal, low, high } = from.nodes[at.index()];
        if let Source::Fixed(value) = sources[signal as usize] {
            import(from, if value { high } else { low }, traffic, copies, to)?
        } else {
            let (low, high) = (import(from, low, traffic, copies, to)?, import(from, high, traffic, copies, to)?);
            to.node(signal, low, high)
        }
    };
    copies.insert(at, copy);
    Ok(copy)
}
