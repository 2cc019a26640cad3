//! The design while its reset is held, and the two readings of the inputs meanwhile.
//!
//! For claims and waits they are the adversary's. For shares they are at rest, which is right only if no other choice
//! can change an output; `miter` states that question.

use rustc_hash::FxHashSet;

use super::endings::{Bearing, Endings, Starts, Way};
use super::options::Wiring;
use super::roles::Roles;
use super::ternary::{Ternary, after_reset};
use crate::gates::{CheckKind, Gate, Lit, Netlist, Pin};
use crate::limits::{Limit, Limits};

/// So many latches that nothing reads before they are overwritten are listed with the others. If there are more, they
/// start as 0.
const MOST_UNREAD_LISTED: usize = 12;

pub struct Resetting {
    /// The reset is held, the ties are in place, and the outputs are the assumptions. Its numbers are the design's.
    pub netlist: Netlist,
    /// Of the latches that are kept, those that the reset does not surely set and that the first step reads.
    pub open: Vec<usize>,
    /// Those that it does not read.
    pub unread: Vec<usize>,
    /// The open ones that depend on how long it is, even with the inputs at rest.
    pub restless: Vec<usize>,
    has_reset: bool,
    /// The per-process inputs, each with the level at which it does not ask.
    pub idle: Vec<(usize, bool)>,
}

/// A specification's assumptions about the inputs of one step. The processes may still all be idle.
fn specified(netlist: &mut Netlist, wiring: &Wiring, roles: &Roles, idle: &[(usize, bool)]) -> Vec<Lit> {
    let Some((conditions, declared)) = wiring.input_conditions.as_ref().zip(wiring.declared.as_ref()) else {
        return Vec::new();
    };
    let signals = declared.inputs.families().iter().zip(&roles.declared).flat_map(|(family, (port, _))| {
        port.pins.iter().map(|&pin| netlist.inputs[pin].lit.inverted_if(wiring.is_inverse(&family.name)))
    });
    let signals: Vec<Lit> = signals.collect();
    let images = netlist.aig.import(&conditions.aig, |source| match source {
        Gate::Input(signal) => signals.get(signal).copied().unwrap_or(Lit::FALSE),
        _ => Lit::FALSE,
    });
    let at_rest: Vec<Lit> = idle.iter().map(|&(pin, level)| netlist.inputs[pin].lit.inverted_if(!level)).collect();
    let are_idle = netlist.aig.all(at_rest.iter().copied());
    let weakened = |pin: &Pin| {
        let reached = netlist.reached([images.of(pin.lit)], false);
        let excuse = if at_rest.iter().any(|lit| reached[lit.gate()]) { are_idle } else { Lit::FALSE };
        netlist.aig.or(images.of(pin.lit), excuse)
    };
    conditions.outputs.iter().map(weakened).collect()
}

impl Resetting {
    /// The `design` has only the assumptions that count. `running` is what it becomes after the reset.
    pub fn new(
        design: &Netlist,
        running: &Netlist,
        kept: &[usize],
        (wiring, roles): (&Wiring, &Roles),
        limits: &Limits,
    ) -> Result<Resetting, Limit> {
        let (mut netlist, idle) = (design.clone(), roles.idle());
        let own = std::mem::take(&mut netlist.checks).into_iter().filter(|check| check.kind == CheckKind::Assumption);
        let assumptions = own.map(|check| !check.broken).chain(specified(&mut netlist, wiring, roles, &idle));
        netlist.outputs = assumptions.map(|lit| Pin { name: String::new(), lit }).collect();
        let (netlist, has_reset) = (netlist.with_fixed(&roles.held(), &[]), !roles.resets.is_empty());

        let sure: Vec<Ternary> = after_reset(&netlist, roles, limits)?;
        let known: Vec<_> = kept.iter().filter_map(|&latch| Some((latch, sure[latch]?))).collect();
        let first = running.with_fixed(&[], &known);
        let nexts = kept.iter().map(|&latch| first.latches[latch].next);
        let read = first.reached(first.outputs.iter().map(|pin| pin.lit).chain(nexts).chain([first.constraint]), false);
        let unsure = kept.iter().filter(|&&latch| sure[latch].is_none());
        let (open, unread) = unsure.partition(|&&latch| read[first.latches[latch].lit.gate()]);
        Ok(Resetting { netlist, open, unread, restless: Vec::new(), has_reset, idle })
    }

    /// The latches that the adversary's starts leave at 0, though the reset need not.
    pub fn left_out(&self) -> &[usize] {
        if self.unread.len() > MOST_UNREAD_LISTED { &self.unread } else { &[] }
    }

    /// What bears on the adversary's starts, unless they are those of the inputs at rest.
    fn bearing(&self) -> Option<Bearing> {
        let listed = self.unread.iter().filter(|_| self.left_out().is_empty());
        let bearing = Bearing::on(&self.netlist, self.open.iter().chain(listed).copied());
        let has_say = !bearing.inputs.is_empty() || bearing.has_assumptions() || !self.restless.is_empty();
        (self.has_reset && has_say).then_some(bearing)
    }

    /// The inputs that can decide where the reset ends.
    pub fn sampled(&self) -> Vec<usize> {
        self.bearing().map(|bearing| bearing.inputs).unwrap_or_default()
    }

    /// Every state of the `kept` latches that the adversary can bring about. None if it has no say.
    pub fn any_start(&self, kept: &[usize], limits: &Limits) -> Result<Option<Starts>, Limit> {
        let Some(bearing) = self.bearing() else { return Ok(None) };
        let left_out: FxHashSet<&usize> = self.left_out().iter().collect();
        let latches: Vec<_> = kept.iter().map(|latch| (!left_out.contains(latch)).then_some(*latch)).collect();
        Endings::new(&self.netlist, &bearing, limits)?.starts(&latches).map(Some)
    }

    /// How the adversary brings about these values of the kept latches, if it has a say and can.
    pub fn way_to(&self, ending: &[(usize, bool)], resting: &[bool], limits: &Limits) -> Result<Option<Way>, Limit> {
        let Some(bearing) = self.bearing() else { return Ok(None) };
        let left_out: FxHashSet<&usize> = self.left_out().iter().collect();
        let ending: Vec<_> = ending.iter().copied().filter(|(latch, _)| !left_out.contains(latch)).collect();
        Endings::new(&self.netlist, &bearing, limits)?.way_to(&ending, resting)
    }

    /// The processes are idle, and what bears on the open latches then.
    pub fn with_idle_processes(&self) -> (Netlist, Bearing) {
        let netlist = self.netlist.with_fixed(&self.idle, &[]);
        let bearing = Bearing::on(&netlist, self.open.iter().copied().filter(|_| self.has_reset));
        (netlist, bearing)
    }

    /// The level of each input at rest: low, unless a tie, the reset or an assumption says otherwise.
    pub fn resting(&self, roles: &Roles, limits: &Limits) -> Result<Vec<bool>, Limit> {
        let mut levels = vec![false; self.netlist.inputs.len()];
        roles.held().into_iter().chain(self.idle.iter().copied()).for_each(|(pin, level)| levels[pin] = level);
        let (netlist, bearing) = self.with_idle_processes();
        if bearing.has_assumptions() && !bearing.inputs.is_empty() {
            let way = Endings::new(&netlist, &bearing, limits)?.way_to(&[], &levels)?;
            levels = way.and_then(|mut way| way.inputs.pop()).unwrap_or(levels);
        }
        Ok(levels)
    }
}
