//! Orders for a circuit's inputs and latches, found from its gates.
//!
//! Diagrams stay small if all that belongs to a port stands together, and what is shared stands above the ports that
//! it governs. Only the ports' own signals are known at first. Any other input or latch belongs where the gates first
//! combine it with something that has its place: a mask bit with its request, a pointer with every request.

use rustc_hash::FxHashMap;

use crate::budget::Budget;
use crate::gates::{Gate, Lit, Netlist};
use crate::limits::Limit;

/// What has no place after this many rounds counts as shared.
const MAX_ROUNDS: usize = 48;

/// A literal that is known to belong to the port at a position.
pub type Anchor = (Lit, u32);

/// The first and the last of some ports.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Extent(u32, u32);

impl Extent {
    const ALL: Extent = Extent(0, u32::MAX - 1);

    fn width(self) -> u32 {
        self.1 - self.0 + 1
    }

    fn join(self, other: Extent) -> Extent {
        Extent(self.0.min(other.0), self.1.max(other.1))
    }
}

fn join(a: Option<Extent>, b: Option<Extent>) -> Option<Extent> {
    a.zip(b).map(|(a, b)| a.join(b)).or(a).or(b)
}

/// Of all the values that a gate is combined with, those that read the fewest ports: how many, and which in all.
#[derive(Clone, Copy)]
struct Meeting {
    width: u32,
    span: Extent,
}

impl Meeting {
    fn with(span: Extent) -> Meeting {
        Meeting { width: span.width(), span }
    }

    /// It meets several separate groups of ports, so it tells nothing about where other things belong.
    fn is_shared(self) -> bool {
        self.span.width() > 2 * self.width
    }
}

fn note(closest: &mut Option<Meeting>, meeting: Option<Meeting>) {
    *closest = match (*closest, meeting) {
        (Some(a), Some(b)) if a.width == b.width => Some(Meeting { width: a.width, span: a.span.join(b.span) }),
        (Some(a), Some(b)) => Some(if a.width < b.width { a } else { b }),
        (a, b) => a.or(b),
    };
}

/// The part of a netlist that some literals depend on, in any number of steps.
pub struct Cone<'a> {
    netlist: &'a Netlist,
    roots: &'a [Lit],
    /// Its gates, each after those that it reads.
    gates: Vec<usize>,
}

impl<'a> Cone<'a> {
    pub fn new(netlist: &'a Netlist, roots: &'a [Lit]) -> Cone<'a> {
        let reached = netlist.reached(roots.iter().copied(), true);
        Cone { netlist, roots, gates: (1..reached.len()).filter(|&gate| reached[gate]).collect() }
    }

    pub fn size(&self) -> usize {
        self.gates.len()
    }

    pub fn has(&self, lit: Lit) -> bool {
        self.gates.binary_search(&lit.gate()).is_ok()
    }

    fn gate(&self, gate: usize) -> Gate {
        self.netlist.aig.gates[gate]
    }

    /// The gates that are inputs or latches.
    fn sources(&self) -> impl Iterator<Item = usize> {
        self.gates.iter().copied().filter(|&gate| !matches!(self.gate(gate), Gate::And(..)))
    }

    /// For each gate, the ports that it reads through what has its place, unless it is itself a port's.
    fn spans(
        &self,
        anchored: &[Option<Extent>],
        places: &[Option<Meeting>],
        is_broadcast: &[bool],
    ) -> Vec<Option<Extent>> {
        let mut spans = vec![None; places.len()];
        for &gate in &self.gates {
            spans[gate] = match self.gate(gate) {
                Gate::And(..) if is_broadcast[gate] => None,
                Gate::And(a, b) => anchored[gate].or(join(spans[a.gate()], spans[b.gate()])),
                _ => places[gate].filter(|place| !place.is_shared()).map(|place| place.span),
            };
        }
        spans
    }

    /// Marks the gates that sum up many ports and go back out to each, such as "someone asks". What they are combined
    /// with still belongs to its own port. False if there are no new ones.
    fn find_broadcasts(&self, spans: &[Option<Extent>], is_broadcast: &mut [bool]) -> bool {
        let mut meetings = vec![None; spans.len()];
        for &gate in &self.gates {
            let Gate::And(a, b) = self.gate(gate) else { continue };
            note(&mut meetings[a.gate()], spans[b.gate()].map(Meeting::with));
            note(&mut meetings[b.gate()], spans[a.gate()].map(Meeting::with));
        }
        let goes_out = |&&gate: &&usize| {
            let pair = spans[gate].zip(meetings[gate]).filter(|_| matches!(self.gate(gate), Gate::And(..)));
            pair.is_some_and(|(span, meeting)| meeting.is_shared() && span.width() > 2 * meeting.width)
        };
        self.gates.iter().filter(goes_out).map(|&gate| is_broadcast[gate] = true).count() > 0
    }

    fn meetings(&self, anchored: &[Option<Extent>], spans: &[Option<Extent>]) -> Vec<Option<Meeting>> {
        let mut meetings = vec![None; spans.len()];
        for gate in self.sources() {
            if let Gate::Latch(latch) = self.gate(gate) {
                let next = self.netlist.latches[latch].next.gate();
                note(&mut meetings[next], spans[gate].map(Meeting::with));
                note(&mut meetings[gate], spans[next].map(Meeting::with));
            }
        }
        for &gate in self.gates.iter().rev() {
            let Gate::And(a, b) = self.gate(gate) else { continue };
            for (operand, other) in [(a.gate(), b.gate()), (b.gate(), a.gate())] {
                let meeting = anchored[gate].or(spans[other]).map(Meeting::with).or(meetings[gate]);
                if spans[operand].is_none() {
                    note(&mut meetings[operand], meeting);
                }
            }
        }
        meetings
    }

    /// The ports that each source belongs to or governs. The closest meetings are settled first, and lead to more.
    fn places(&self, anchors: &[Anchor], budget: &mut Budget) -> Result<Vec<Extent>, Limit> {
        let mut anchored = vec![None; self.netlist.aig.gates.len()];
        for &(lit, port) in anchors {
            anchored[lit.gate()] = join(anchored[lit.gate()], Some(Extent(port, port)));
        }
        let mut places: Vec<_> = anchored.iter().map(|span| span.map(|span| Meeting { width: 1, span })).collect();
        let mut is_broadcast = vec![false; places.len()];
        for _ in 0..MAX_ROUNDS {
            budget.spend(self.gates.len() as u64)?;
            let spans = self.spans(&anchored, &places, &is_broadcast);
            let meetings = self.meetings(&anchored, &spans);
            let open: Vec<(usize, Meeting)> = self
                .sources()
                .filter(|&gate| places[gate].is_none())
                .filter_map(|gate| Some((gate, meetings[gate]?)))
                .collect();
            let Some(closest) = open.iter().map(|(_, meeting)| meeting.width).min() else { break };
            if closest > 1 && self.find_broadcasts(&spans, &mut is_broadcast) {
                continue;
            }
            for (gate, meeting) in open.into_iter().filter(|(_, meeting)| meeting.width < 2 * closest) {
                places[gate] = Some(meeting);
            }
        }
        let shared = anchors.iter().map(|&(_, port)| Extent(port, port)).reduce(Extent::join).unwrap_or(Extent::ALL);
        Ok(places.into_iter().map(|place| place.map_or(shared, |place| place.span)).collect())
    }

    /// The sources, from the top. Those of one place are interleaved as by Fujii, Ootomo and Hori: in a depth-first
    /// walk, a new one goes just after the last one that was met. The bits of compared or copied words then alternate.
    pub fn order(&self, anchors: &[Anchor], budget: &mut Budget) -> Result<Vec<usize>, Limit> {
        let places = self.places(anchors, budget)?;
        let (mut is_seen, mut after) = (vec![false; places.len()], vec![None; places.len()]);
        // For each place, its first source and the one met last.
        let mut lists: FxHashMap<Extent, (usize, usize)> = FxHashMap::default();
        let mut starts: std::collections::VecDeque<usize> = self.roots.iter().map(|root| root.gate()).collect();
        while let Some(start) = starts.pop_front() {
            let mut pending = vec![start];
            while let Some(gate) = pending.pop() {
                let is_new = !std::mem::replace(&mut is_seen[gate], true);
                match self.gate(gate) {
                    Gate::And(a, b) if is_new => pending.extend([a.max(b).gate(), a.min(b).gate()]),
                    Gate::Input(_) | Gate::Latch(_) => {
                        let (_, last) = lists.entry(places[gate]).or_insert((gate, gate));
                        if is_new && *last != gate {
                            after[gate] = after[*last].replace(gate);
                        }
                        *last = gate;
                    }
                    Gate::And(..) | Gate::False | Gate::Forward(_) => {}
                }
                if let (Gate::Latch(latch), true) = (self.gate(gate), is_new) {
                    starts.extend([gate, self.netlist.latches[latch].next.gate()]);
                }
            }
        }
        let mut lists: Vec<(Extent, usize)> = lists.into_iter().map(|(span, (first, _))| (span, first)).collect();
        lists.sort_by_key(|&(span, _)| (span.0, std::cmp::Reverse(span.1)));
        Ok(lists.into_iter().flat_map(|(_, first)| std::iter::successors(Some(first), |&gate| after[gate])).collect())
    }
}
