//! From a design and the flags to the gates that the question needs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::design::{Design, Unread};
use super::first_step;
use super::options::{Purpose, Wiring};
use super::ports::{Port, split_numbers};
use super::reset::Reset;
use super::resetting::Resetting;
use super::roles::{Assigner, Fact, Index, Roles};
use super::wired::Wired;
use crate::diagnostic::Diagnostic;
use crate::gates::bdd::{Bdd, Bdds};
use crate::gates::logic::{Logic, Scratch};
use crate::gates::names::{abridge, vector_of};
use crate::gates::{Bad, Bus, Check, CheckKind, Circuit, Gates, Lit, Naming, Netlist, Pin, Signal};
use crate::group::{PROC, Sorts};
use crate::ir::{Alphabet, Axis, Family, Signals};
use crate::limits::{Limits, Stop};

/// Of the inputs and coins that are read, and of the latches that are kept. Diagrams recurse this deep.
const MAX_WIDTH: usize = 1 << 16;
/// A hint about an index is not worth a diagram over more inputs and latches.
const MOST_INDEX_SOURCES: usize = 18;

/// The assertions and the covers.
fn claims(design: &Netlist) -> impl Iterator<Item = &Check> {
    design.checks.iter().filter(|check| check.kind != CheckKind::Assumption)
}

/// Their signals come first, and then those of their premises.
fn bad_steps(design: &Netlist) -> Vec<Bad> {
    let mut premises = claims(design).count() as u32..;
    let bad = |(check, signal): (&Check, u32)| Bad {
        name: check.name.clone(),
        signal,
        is_cover: check.kind == CheckKind::Cover,
        premise: if check.premise == Lit::TRUE { None } else { premises.next() },
        place: check.place.clone(),
    };
    claims(design).zip(0..).map(bad).collect()
}

/// The design with its assumptions in the constraint, and its assertions as the last outputs if the purpose is to check
/// them. Also what it needs and lacks, and a warning about what it has no use for.
fn fit_to(wiring: &Wiring, design: &Design) -> (Netlist, Vec<Unread>, Option<Diagnostic>) {
    let (mut netlist, purpose) = (design.netlist.clone(), &wiring.purpose);
    if matches!(purpose, Purpose::Arbiter(_)) {
        design.interface.name_members(&mut netlist);
    }
    let asserts = matches!(purpose, Purpose::Assertions);
    netlist.checks.retain(|check| check.kind == CheckKind::Assumption && !wiring.ignores_assumptions);
    netlist.checks.clone().iter().for_each(|check| netlist.constrain(!check.broken));
    if asserts {
        netlist.outputs.extend(claims(design).map(|check| Pin { name: check.name.clone(), lit: check.broken }));
        let implications = claims(design).filter(|check| check.premise != Lit::TRUE);
        netlist.outputs.extend(implications.map(|it| Pin { name: format!("premise({})", it.name), lit: it.premise }));
    }
    let unread = design.unread.iter().filter(|unread| asserts || unread.is_assumption);
    let has_assertions = design.ignores_assertions
        || design.checks.iter().any(|check| check.kind == CheckKind::Assertion)
        || design.unread.iter().any(|unread| !unread.is_assumption);
    // Assertions change nothing, so they are no news beside an audit.
    let ignores_assertions = has_assertions && matches!(purpose, Purpose::Symmetry | Purpose::Specification);
    let what = match (ignores_assertions, !asserts && design.ignores_assumptions) {
        (true, true) => Some("assertions, and assumptions that are not for synthesis,"),
        (true, false) => Some("assertions"),
        (false, true) => Some("assumptions that are not for synthesis"),
        (false, false) => None,
    };
    let warning = what.map(|what| {
        Diagnostic::warning("W0605", format!("the design's own {what} are ignored here"))
            .help("`ptxc verify` without `--spec` reads them all")
    });
    (netlist, unread.cloned().collect(), warning)
}

/// A family of signals, and the pins that it is read from.
struct Bundle<'a> {
    port: &'a Port,
    axes: Vec<Axis>,
    index: Option<&'a Index>,
}

/// Those that the purpose declares come first, and have the shapes that it gives them.
fn bundles(roles: &Roles, is_output: bool) -> Vec<Bundle<'_>> {
    let range = |width: usize| (width > 1).then_some(Axis::Range(0, width as i64 - 1));
    let per_process = roles.per_process.iter().map(|port| {
        let axes = [Axis::Process(PROC)].into_iter().chain(range(port.width() / roles.processes));
        Bundle { port, axes: axes.collect(), index: None }
    });
    let shared =
        roles.shared.iter().map(|port| Bundle { port, axes: Vec::from_iter(range(port.width())), index: None });
    let indices = roles.indices.iter().map(|index| Bundle {
        port: &index.port,
        axes: vec![Axis::Process(PROC)],
        index: Some(index),
    });
    let mut bundles: Vec<Bundle> = per_process.chain(shared).chain(indices).collect();
    bundles.retain(|bundle| bundle.port.is_output == is_output);
    // No two ports share a pin.
    let key = |port: &Port| port.pins.iter().min().copied();
    let declared = roles.declared.iter().filter(|(port, _)| port.is_output == is_output).enumerate();
    let declared: FxHashMap<_, _> = declared.map(|(position, (port, axes))| (key(port), (position, axes))).collect();
    bundles.sort_by_cached_key(|bundle| declared.get(&key(bundle.port)).map_or(usize::MAX, |&(position, _)| position));
    for bundle in &mut bundles[..declared.len()] {
        bundle.axes.clone_from(declared[&key(bundle.port)].1);
    }
    bundles
}

/// A pin for each process that the index can name.
fn decode(netlist: &mut Netlist, index: &Index, processes: usize) -> Vec<Pin> {
    let lits = |pins: &[usize]| pins.iter().map(|&pin| netlist.outputs[pin].lit).collect::<Vec<_>>();
    let (digits, valid) = (lits(&index.digits), index.valid.as_ref().map(|valid| lits(&valid.pins)));
    let aig = &mut netlist.aig;
    let valid = valid.map_or(Lit::TRUE, |bits| aig.any(bits));
    let pin = |number: usize| {
        let is_clear = |place| number.checked_shr(place).unwrap_or(0) & 1 == 0;
        let matching = digits.iter().zip(0..).map(|(digit, place)| digit.inverted_if(is_clear(place)));
        Pin { name: format!("{}={number}", index.port.name), lit: aig.all(matching.chain([valid])) }
    };
    (index.first..index.first + processes).map(pin).collect()
}

/// A warning if the gates of one step show that the index is never 0 while it is valid.
fn unused_zero(netlist: &mut Netlist, index: &Index, limits: &Limits) -> Option<Diagnostic> {
    let is_zero = decode(netlist, index, 1)[0].lit;
    let logic = Logic::new(netlist, &[is_zero]);
    let (mut bdds, count) = (Bdds::new(0, limits), Some(logic.origins.len()).filter(|&it| it <= MOST_INDEX_SOURCES)?);
    let mut variables: Vec<Bdd> = (0..count as u32).map(|level| bdds.variable(level)).collect();
    let functions = logic.evaluate(&mut bdds, &mut Scratch::default(), |_| variables.pop().expect("each has one"));
    (functions.ok()? == [Bdd::FALSE]).then(|| {
        Diagnostic::warning("W0606", format!("`{}` is never 0 while it is valid", index.port.name))
            .help("if it numbers the processes from 1, say `--index-from 1`")
    })
}

/// The claims that only a cycle of the reset could break or hit, by their signals. No run has such a cycle.
fn only_about_reset(design: &Netlist, roles: &Roles) -> Vec<(u32, Unread)> {
    let [held, released] = [roles.held(), roles.released()].map(|fixed| design.with_fixed(&fixed, &[]));
    let pairs = claims(&held).zip(claims(&released)).zip(0..);
    let idle = pairs.filter(|((held, released), _)| released.broken == Lit::FALSE && held.broken != Lit::FALSE);
    let unread = |check: &Check| {
        let warning = Diagnostic::warning("W0607", format!("`{}` is not checked", check.name))
            .note("it applies only during the reset, and runs begin when that is released")
            .placed_as(check.place.as_ref(), "");
        Unread { is_assumption: false, warning }
    };
    idle.map(|((check, _), signal)| (signal, unread(check))).collect()
}

/// The signals of one direction, and their pins.
fn signals(netlist: &mut Netlist, bundles: &[Bundle], sorts: &Sorts) -> (Signals, Vec<Pin>) {
    let (mut families, mut all) = (Vec::new(), Vec::new());
    for Bundle { port, axes, index } in bundles {
        let pins = match index {
            Some(index) => decode(netlist, index, sorts.size(axes[0].sort().unwrap_or(PROC))),
            None => port.pins.iter().map(|&pin| netlist.pins(port.is_output)[pin].clone()).collect(),
        };
        let spellings = pins.iter().map(|pin| pin.name.clone()).collect();
        families.push(Family { spellings, ..Family::new(&port.name, axes.clone()) });
        all.extend(pins);
    }
    (Signals::new(sorts.clone(), families), all)
}

/// The design's pin for each signal, unless an index stands for it.
fn pins_of(bundles: &[Bundle], processes: usize) -> Vec<Option<usize>> {
    let pins = |bundle: &Bundle| match bundle.index {
        Some(_) => vec![None; processes],
        None => bundle.port.pins.iter().copied().map(Some).collect(),
    };
    bundles.iter().flat_map(pins).collect()
}

/// Makes what the bus assumes a constraint, unless a coin bears on it. The netlist's outputs are the signals.
fn take_assumption(netlist: &mut Netlist, bus: &mut Bus, inputs: &[usize], coins: &[usize]) {
    if bus.assumption == Lit::TRUE {
        return;
    }
    let images = netlist.aig.import(&bus.aig, |source| match Signal::of(source) {
        Some(Signal::Input(signal)) => netlist.inputs[inputs[signal as usize]].lit,
        Some(Signal::Output(signal)) => netlist.outputs[signal as usize].lit,
        None => unreachable!("a bus has no latch"),
    });
    let is_read = netlist.reached([images.of(bus.assumption)], false);
    if !coins.iter().any(|&pin| is_read[netlist.inputs[pin].lit.gate()]) {
        netlist.constrain(images.of(std::mem::take(&mut bus.assumption)));
    }
}

/// A latch that the file does not name takes the name of an output that shows it.
fn name_latches(netlist: &mut Netlist) {
    let shown: FxHashMap<Lit, &String> = netlist.outputs.iter().rev().map(|pin| (pin.lit, &pin.name)).collect();
    for latch in netlist.latches.iter_mut().filter(|latch| latch.naming == Naming::MadeUp) {
        if let Some(&name) = shown.get(&latch.lit) {
            latch.name = name.clone();
        }
    }
}

fn invert_low_pins(netlist: &mut Netlist, roles: &Roles) {
    if !roles.low_inputs.is_empty() {
        *netlist = netlist
            .substituted(roles.low_inputs.iter().map(|&pin| (netlist.inputs[pin].lit, !netlist.inputs[pin].lit)));
    }
    roles.low_inputs.iter().for_each(|&pin| netlist.inputs[pin].name.insert(0, '!'));
    for &pin in &roles.low_outputs {
        let Pin { name, lit } = &netlist.outputs[pin];
        netlist.outputs[pin] = Pin { name: format!("!{name}"), lit: !*lit };
    }
}

/// Those that matter, in the order of their names, so that states read the same from any version of Yosys.
fn kept_latches(netlist: &Netlist) -> Vec<usize> {
    let cone = netlist.cone_of_outputs(0..netlist.outputs.len());
    let mut kept: Vec<usize> = (0..netlist.latches.len()).filter(|&latch| cone.latches[latch]).collect();
    kept.sort_by_cached_key(|&latch| split_numbers(&netlist.latches[latch].name));
    kept
}

/// The gates with the unknown bits as further input signals, before the coins.
fn with_unknowns(running: &Netlist, pins: [&[usize]; 3], kept: &[usize], mut gates: Gates) -> Gates {
    let spellings: Vec<String> = pins[1].iter().map(|&pin| running.inputs[pin].name.clone()).collect();
    if !spellings.is_empty() {
        let axes = vec![Axis::Range(0, spellings.len() as i64 - 1)];
        let families = [gates.alphabet.inputs.families(), &[Family { spellings, ..Family::new("(unknown)", axes) }]];
        gates.alphabet.inputs = Signals::new(gates.alphabet.sorts().clone(), families.concat());
        gates.netlist = running.only(&pins.concat(), kept);
    }
    gates
}

/// The inputs that bear on where the reset ends, and the ports that play no part at all.
fn last_facts(design: &Netlist, sampled: &[usize], ignored: &[String]) -> Vec<Fact> {
    let pins = sampled.iter().filter(|&&pin| pin < design.port_inputs());
    let mut seen = FxHashSet::default();
    let names = pins.map(|&pin| vector_of(&design.inputs[pin].name)).filter(|name| seen.insert(*name));
    let sampled: Vec<String> = names.map(str::to_owned).collect();
    let ignored: Vec<String> = ignored.iter().filter(|name| !seen.contains(name.as_str())).cloned().collect();
    let lists = [("read in reset", sampled), ("ignored", ignored)].into_iter().filter(|(_, names)| !names.is_empty());
    lists.map(|(role, names)| Fact { role, ports: abridge(&names), is_inferred: false }).collect()
}

impl Wired {
    /// With warnings about it.
    pub fn new(design: &Design, wiring: &Wiring, limits: &Limits) -> Result<(Wired, Vec<Diagnostic>), Stop> {
        let (netlist, mut unread, ignored) = fit_to(wiring, design);
        let mut roles = Assigner::assign(&netlist, &design.interface, wiring, design.outputs.len(), limits)?;
        let mut running = Netlist { faults: Vec::new(), ..roles.running(&netlist) };
        name_latches(&mut running);
        invert_low_pins(&mut running, &roles);
        let in_constraint = running.reached([running.constraint], false);
        if let Some(coin) =
            roles.coins.iter().map(|&pin| &running.inputs[pin]).find(|pin| in_constraint[pin.lit.gate()])
        {
            let message =
                format!("the circuit's constraints cannot be honoured: they read the random input `{}`", coin.name);
            return Err(Diagnostic::error("E0604", message).into());
        }
        limits.check()?;

        let sorts = wiring.declared.as_ref().map_or(roles.processes.into(), |declared| declared.sorts().clone());
        let indices = roles.indices.iter().filter(|index| index.first == 0 && index.valid.is_some());
        let unused_zeroes: Vec<_> = indices.filter_map(|index| unused_zero(&mut running, index, limits)).collect();
        let input_bundles = bundles(&roles, false);
        let signal_pins: Vec<usize> = input_bundles.iter().flat_map(|bundle| &bundle.port.pins).copied().collect();
        let (inputs, _) = signals(&mut running, &input_bundles, &sorts);
        let output_bundles = bundles(&roles, true);
        let (outputs, output_pins) = signals(&mut running, &output_bundles, &sorts);
        running.outputs = output_pins;
        let movers = Signals::new(sorts, Vec::new());
        let alphabet = Alphabet { processes: roles.processes, inputs, outputs, movers, choice: None };
        let sources = [&input_bundles, &output_bundles].map(|bundles| pins_of(bundles, roles.processes));
        let mut bus = match wiring.purpose {
            Purpose::Arbiter(_) => {
                Some(roles.compile_bus((&netlist, &design.interface), [&sources[0], &sources[1]], &alphabet)?)
            }
            _ => None,
        };
        bus.iter_mut().for_each(|bus| take_assumption(&mut running, bus, &signal_pins, &roles.coins));
        let kept = kept_latches(&running);
        let is_read = running.cone_of_outputs(0..running.outputs.len()).inputs;
        let unknown_pins: Vec<usize> =
            (design.port_inputs()..design.inputs.len()).filter(|&pin| is_read[pin]).collect();

        let mut resetting = Resetting::new(&netlist, &running, &kept, (wiring, &roles), limits)?;
        let resting = resetting.resting(&roles, limits)?;
        let reset = Reset::hold(&netlist, &roles, &resting, &kept, limits)?;
        resetting.restless = reset.restless(&resetting.netlist, &resetting.open)?;
        let (start, left_unknown) = reset.start(&netlist, &kept)?;
        let mut warnings = Vec::from_iter(left_unknown);
        let any_start = match wiring.is_for_worst_case().then(|| resetting.any_start(&kept, limits)).transpose() {
            Err(limit) if matches!(wiring.purpose, Purpose::Assertions) => {
                let rest = design.without_checks_on(&resetting.restless, &limit, limits)?;
                return Wired::new(&rest.ok_or(limit)?, wiring, limits);
            }
            starts => starts?.flatten(),
        };
        if let Some(error) =
            first_step::refusal(&running, &kept, any_start.as_ref().map_or(&start, |it| &it.start), limits)?
        {
            return Err(error.into());
        }
        running.checks.clear();

        let mut input_pins = [&signal_pins[..], &roles.coins].concat();
        let at_rest = running.with_fixed(&Vec::from_iter(unknown_pins.iter().map(|&pin| (pin, false))), &[]);
        let mut gates =
            Gates { netlist: at_rest.only(&input_pins, &kept), alphabet, start, bad: Vec::new(), chance: Vec::new() };
        let pins = [&signal_pins[..], &unknown_pins, &roles.coins];
        let open = with_unknowns(&running, pins, &kept, gates.clone());
        let has_any_start = any_start.is_some();
        if wiring.is_for_worst_case() {
            (gates, input_pins) = (open.clone(), pins.concat());
        }
        if let Some(starts) = any_start {
            let has_condition = starts.condition.is_some();
            starts.impose_on(&mut gates, |place| place);
            gates.netlist = gates.netlist.with_fixed(&[], &[]);
            if has_condition && !gates.has_first_step(limits)? {
                return Err(first_step::no_first_step().into());
            }
        }
        let sampled = if has_any_start { resetting.sampled() } else { Vec::new() };
        roles.facts.extend(last_facts(design, &sampled, &roles.ignored));
        if let Purpose::Assertions = wiring.purpose {
            gates.bad = bad_steps(design);
            let (signals, idle): (Vec<u32>, Vec<Unread>) = only_about_reset(design, &roles).into_iter().unzip();
            gates.bad.retain(|bad| signals.binary_search(&bad.signal).is_err());
            unread.extend(idle);
        } else if running.outputs.iter().all(|pin| pin.lit.is_constant()) {
            warnings.push(Diagnostic::warning("W0603", "the named outputs never change, so a verdict says little"));
        }
        warnings.extend(unused_zeroes);
        if !roles.like_coins.is_empty() {
            let message =
                format!("these inputs are free, so the worst case chooses them: {}", abridge(&roles.like_coins));
            let help = format!("if they are random, say `--random {}`", roles.like_coins.join(","));
            warnings.push(Diagnostic::warning("W0604", message).help(help));
        }
        warnings.extend(ignored.into_iter().chain(unread.iter().map(|unread| unread.warning.clone())));
        let circuit = Circuit::from_gates(gates).showing(kept.len());
        if circuit.logic.origins.len() > MAX_WIDTH {
            let message = format!("the named outputs depend on more than {MAX_WIDTH} inputs and latches");
            return Err(Diagnostic::error("E0603", message).into());
        }
        let (design, wiring) = (design.clone(), wiring.clone());
        let wired = Wired {
            circuit: circuit.into(),
            bus,
            design,
            wiring,
            roles,
            input_pins,
            output_pins: sources[1].clone(),
            kept,
            unread,
            unknown_pins,
            open,
            resetting,
            resting,
            has_any_start,
        };
        Ok((wired, warnings))
    }
}
