//! Yosys's cells for assertions and assumptions.

use rustc_hash::{FxHashMap, FxHashSet};

use super::assertions::Kind;
use super::cells::Builder;
use super::clocks::Clocked;
use super::json::{Bit, Cell, Module};
use super::marks::{unread, without_monitors};
use super::sources::Spot;
use crate::diagnostic::Diagnostic;
use crate::gates::names::pin_name;
use crate::gates::{Check, CheckKind, Gate, Lit};

impl<'a> Builder<'a> {
    /// Older versions of Yosys put registers before a clocked check, which would make it a cycle late. This gives the
    /// cell and the latch of each such bit.
    fn delays(&self, module: &Module) -> FxHashMap<Bit, (&'a Cell, usize)> {
        let wires = module.netnames.iter().filter(|(name, _)| name.contains("$formal$"));
        let delayed: FxHashSet<&Bit> = wires.flat_map(|(_, wire)| &wire.bits).collect();
        let clocked = self.registers.iter().filter(|(cell, _)| !cell.port("CLK").is_empty());
        let bits = clocked.flat_map(|&(cell, first)| {
            cell.result().iter().zip(first..).map(move |(&net, latch)| (net, (cell, latch)))
        });
        bits.filter(|(net, _)| delayed.contains(net)).collect()
    }

    /// Whether `$initstate` is among the conditions that must all hold.
    fn is_only_at_power_up(&self, enabled: Lit) -> bool {
        let (mut waiting, mut seen) = (Vec::from_iter(self.first_cycle.map(|_| enabled)), FxHashSet::default());
        while let Some(lit) = waiting.pop() {
            match self.netlist.aig.gates[lit.gate()] {
                _ if Some(lit) == self.first_cycle => return true,
                Gate::And(a, b) if !lit.is_inverted() && seen.insert(lit.gate()) => waiting.extend([a, b]),
                _ => {}
            }
        }
        false
    }

    /// Its label, or else its file and line, after the path of its instance.
    fn check_name(&self, name: &str, spot: Option<Spot>) -> String {
        let name = without_monitors(&name.trim_start_matches("$flatten").replace('\\', ""));
        let Some((path, _)) = name.split_once('$') else { return pin_name(&name) };
        let label = |spot| self.marks.get(&spot).and_then(|mark| mark.label.clone());
        let own = spot.map(|spot| label(spot).unwrap_or_else(|| self.sources.place(spot).to_string()));
        pin_name(&format!("{path}{}", own.as_deref().unwrap_or("assertion")))
    }

    pub fn add_checks(&mut self, module: &'a Module) {
        let mut cells: Vec<(&String, &Cell)> = module.cells.iter().filter(|(_, cell)| cell.is_check()).collect();
        cells.sort_by_cached_key(|(_, cell)| self.sources.spot(cell.source()));
        let mut reported = FxHashSet::default();
        let (delays, mut uses) = (self.delays(module), FxHashMap::<String, usize>::default());
        for (name, cell) in cells {
            let flavour = cell.text("FLAVOR").unwrap_or(&cell.kind[1..]);
            let spot = self.sources.spot(cell.source());
            let mark = spot.and_then(|spot| self.marks.get(&spot));
            let unmarked = if ["assume", "fair"].contains(&flavour) { Kind::Assumption } else { Kind::Assertion };
            let kind = mark.map_or(unmarked, |mark| mark.kind);
            let nets = ["A", "EN"].map(|port| cell.port(port).first().copied().unwrap_or(Bit::Constant('1')));
            let [holds, enabled] = nets.map(|net| match delays.get(&net) {
                Some(&(_, latch)) => self.netlist.latches[latch].next,
                None => self.read_for(cell, net),
            });
            let broken = self.netlist.aig.and(enabled, !holds);
            let is_initial =
                cell.flag("TRG_ENABLE") && cell.port("TRG").is_empty() || self.is_only_at_power_up(enabled);
            let is_unconditional = enabled.is_constant() || Some(enabled) == self.first_cycle;
            let cause = match flavour {
                "live" | "fair" => Some("it is about infinite runs"),
                _ if is_initial && !(holds.is_constant() && is_unconditional) => {
                    Some("it is about the power-up, and runs begin after the reset")
                }
                _ => None,
            };
            if let Some(cause) = mark.and_then(|mark| mark.unread.as_deref()).or(cause) {
                let is_due = enabled != Lit::FALSE && reported.insert(spot);
                self.unread.extend(is_due.then(|| unread(kind, cause, self.sources, spot)));
                continue;
            }
            let mut name = self.check_name(name, spot);
            let (timed, port) = delays.get(&nets[1]).map_or((cell, "TRG"), |&(register, _)| (register, "CLK"));
            // Of several edges, `order_edges` has put the clock first.
            if let &[clock, ..] = timed.port(port) {
                let (is_rising, source) = (timed.flag(&format!("{port}_POLARITY")), cell.source());
                self.clocked.push(Clocked { clock, is_rising, name: name.clone(), source, latches: 0..0 });
            }
            let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                name += &format!("#{count}");
            }
            let broken = if is_initial && enabled != Lit::FALSE { !holds } else { broken };
            let place = spot.map(|_| self.sources.mark(Diagnostic::remark(format!("this is `{name}`")), spot));
            let premise = if mark.is_some_and(|mark| mark.has_premise) { enabled } else { Lit::TRUE };
            let kind = match kind {
                Kind::Assumption => CheckKind::Assumption,
                Kind::Cover => CheckKind::Cover,
                Kind::Assertion | Kind::Other => CheckKind::Assertion,
            };
            self.netlist.checks.push(Check { name, kind, broken, premise, place });
        }
    }
}
