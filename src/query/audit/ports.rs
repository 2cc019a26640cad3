//! Which of a model's signals make up its ports.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::values::{self, has_a_signal_for_each, names_a_port, own_axes, places_among};
use crate::circuit::bus::{BusFlags, Condition, Expr, Named, Wire, compile, guess, is_held_inactive, may_accept};
use crate::circuit::names::{self, Vocabulary, has_term, is_active_low};
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::{Bus, Lit, Signal, Term};
use crate::group::{Group, Permutation};
use crate::ir::{Alphabet, Axis, Carries, Dice, Family, Input, Machine, Runner, Signals};
use crate::limits::{Limits, Stop};

const PROBED_STEPS: u64 = 64;

struct Role {
    noun: &'static str,
    direction: &'static str,
    /// A word of a signal's name that gives it this role.
    words: Vocabulary,
    example: &'static str,
}

const REQUEST: Role = Role { noun: "request", direction: "input", words: names::REQUEST, example: "req" };
const GRANT: Role = Role { noun: "grant", direction: "output", words: names::GRANT, example: "gnt" };

impl Role {
    fn choose(&self, signals: &Signals) -> Result<usize, Diagnostic> {
        let (families, Role { noun, direction, .. }) = (signals.families(), self);
        let name = |&family: &usize| families[family].name.as_str();
        let has_sort = |family: &usize| families[*family].axes.first().is_some_and(|axis| axis.sort().is_some());
        let mut fitting: Vec<usize> = (0..families.len()).filter(has_sort).collect();
        names::prefer(&mut fitting, |family| has_term(name(family), self.words));
        names::prefer(&mut fitting, |&family| families[family].axes.len() == 1);
        for words in [self.words, names::PLAINEST] {
            names::prefer(&mut fitting, |family| has_term(name(family), self.words) && has_term(name(family), words));
        }
        match &fitting[..] {
            [only] if has_term(name(only), self.words) && is_active_low(name(only)) => {
                Err(Diagnostic::error("E1303", format!("cannot tell whether `{}` is active when true", name(only)))
                    .help(format!("if it is, add `--{noun} {}`; a model's {noun} must be", name(only))))
            }
            [only] => Ok(*only),
            [] => Err(Diagnostic::error("E1303", format!("no {direction} can be the {noun} of a port"))
                .help(format!("an arbiter has one for each process, as in `{direction} {}[proc];`", self.example))),
            several => {
                let flags: Vec<String> = several.iter().map(|family| format!("`--{noun} {}`", name(family))).collect();
                Err(Diagnostic::error("E1303", format!("cannot tell which {direction} is the {noun}"))
                    .help(format!("add {}", flags.join(" or "))))
            }
        }
    }
}

fn signals_of(signals: &Signals, family: usize) -> Range<u32> {
    signals.first(family) as u32..signals.first(family + 1) as u32
}

/// A family of a model, and whether it is an output.
fn find<'a>(alphabet: &'a Alphabet, name: &str) -> Option<(&'a Family, Range<u32>, bool)> {
    [(&alphabet.inputs, false), (&alphabet.outputs, true)].into_iter().find_map(|(signals, is_output)| {
        let family = signals.families().iter().position(|family| family.name == name)?;
        Some((&signals.families()[family], signals_of(signals, family), is_output))
    })
}

/// Whether some sampled step has other grants once these inputs are flipped. It only chooses a reading.
fn acts_at_once(machine: &dyn Machine, inputs: Range<u32>, grants: &Range<u32>, limits: &Limits) -> Result<bool, Stop> {
    let (mut dice, runner) = (Dice::new(0), |seed| Runner::sampling(machine, limits, Dice::new(seed)));
    let mut place = runner(0).start()?.into_keys().next().flatten();
    for seed in 0..PROBED_STEPS {
        let all = &machine.alphabet().inputs;
        let mut low: Vec<u32> = all.all().filter(|&it| all.carrier(it).is_none() && dice.below(2) == 1).collect();
        low.extend(all.carriers().map(|it| it.signals.start + dice.below(it.signals.len() as u64) as u32));
        low.retain(|input| !inputs.contains(input));
        low.sort_unstable();
        let mut high = [low.clone(), inputs.clone().collect()].concat();
        high.sort_unstable();
        let step =
            |signals| runner(seed).step(&place, &[Input { mover: 0, signals }]).map(|mut all| all.swap_remove(0));
        let (low, high) = (step(low)?, step(high)?);
        let granted = |letter: &[u32]| Vec::from_iter(letter.iter().copied().filter(|it| grants.contains(it)));
        if low.1.is_some() && high.1.is_some() && granted(&low.0) != granted(&high.0) {
            return Ok(true);
        }
        place = high.1.or(low.1).or(place);
    }
    Ok(false)
}

/// The request or the grant, and the family that gives it its shape.
fn side<'a>(
    role: &Role,
    alphabet: &'a Alphabet,
    given: Option<&String>,
) -> Result<(Condition, &'a Family), Diagnostic> {
    let signals = if role.noun == "grant" { &alphabet.outputs } else { &alphabet.inputs };
    let text = match given {
        Some(text) => text.clone(),
        None => signals.families()[role.choose(signals)?].name.clone(),
    };
    let term = Term { flag: role.noun, text, is_inferred: given.is_none() };
    let condition = Condition::parse(term, &|name| find(alphabet, name).is_some())?;
    let names = condition.expr.names();
    let arrays = || signals.families().iter().filter(|family| !family.axes.is_empty());
    let named =
        names.iter().filter_map(|&(name, is_bare)| Some((arrays().find(|family| family.name == name)?, is_bare)));
    let Some((family, _)) = named.min_by_key(|(family, is_bare)| (!is_bare, std::cmp::Reverse(family.axes.len())))
    else {
        let (Role { noun, direction, .. }, given) = (role, &condition.term.text);
        let error = Diagnostic::error(
            "E1302",
            format!("`--{noun} {given}`: there is no {direction} of that name with an index"),
        );
        return Err(match closest(given, arrays().map(|family| &*family.name)) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None => error,
        });
    };
    Ok((condition, family))
}

/// The axes that number the ports. A request's value is one of them only if nothing else could be.
fn port_axes<'a>(request: &'a Family, grant: &Family) -> Result<&'a [Axis], Diagnostic> {
    let by_value = own_axes(request).is_empty() || grant.carries == Carries::Truth && grant.axes == request.axes;
    let axes = if by_value { &request.axes[..] } else { own_axes(request) };
    let message = match (own_axes(grant) == axes, names_a_port(grant, axes)) {
        (true, true) => format!("cannot tell whether the index or the value of `{}` is the port", grant.name),
        (false, false) if !has_a_signal_for_each(grant, axes) => {
            format!("the request `{}` and the grant `{}` have different indices", request.name, grant.name)
        }
        _ => return Ok(axes),
    };
    Err(Diagnostic::error("E1304", message).help("name two that match with `--request` and `--grant`"))
}

/// The family of a name, if this flag reads its values as numbers.
fn by_value<'a>(alphabet: &'a Alphabet, axes: &[Axis], flag: &str, name: &str) -> Option<&'a Family> {
    let (family, _, is_output) = find(alphabet, name).filter(|it| it.0.carries != Carries::Truth)?;
    let picks_ports = has_a_signal_for_each(family, axes) || is_output && names_a_port(family, axes);
    (flag == "sink" || own_axes(family) == axes || !picks_ports).then_some(family)
}

/// What a name means to the `ports`, which are one family.
fn wire(
    alphabet: &Alphabet,
    ports: &Signals,
    condition: &Condition,
    marked: &str,
    bus: &mut Bus,
) -> Result<Wire, Diagnostic> {
    let (term, name, axes) = (&condition.term, values::unmarked(marked), &ports.families()[0].axes);
    // An array over some of the ports' axes gives each port its element.
    let elements = |own: &[Axis]| {
        let places = places_among(own, axes).filter(|_| term.flag != "sink" && !own.is_empty())?;
        let element = |at: Vec<usize>| places.iter().fold(0, |outer, &it| outer * ports.extent(&axes[it]) + at[it]);
        Some(Vec::from_iter(ports.all().map(|port| element(ports.locate(port).1) as u32)))
    };
    if let Some((family, signals, is_output)) = find(alphabet, name) {
        let (all, signal) = if is_output {
            (&alphabet.outputs, Signal::Output as fn(u32) -> Signal)
        } else {
            (&alphabet.inputs, Signal::Input as _)
        };
        let mut wire = Wire { is_output, ..Wire::default() };
        if by_value(alphabet, axes, term.flag, name).is_some() {
            let carriers = Vec::from_iter(all.carriers().filter(|it| signals.contains(&it.signals.start)));
            wire.is_shared = own_axes(family).is_empty();
            let whole = (wire.is_shared || term.flag == "sink").then(|| (0..carriers.len() as u32).collect());
            let lacking = || term.error(&format!("`{name}` has no value for each port"));
            for element in elements(own_axes(family)).or(whole).ok_or_else(lacking)? {
                wire.bits.extend(values::read((all, signal), &carriers[element as usize], (condition, marked), bus)?);
            }
        } else if names_a_port(family, axes) && family.axes.len() > 1 {
            for port in ports.all() {
                let naming = signals.clone().skip(port as usize).step_by(ports.len());
                let naming = Vec::from_iter(naming.map(|at| bus.signal(signal(at))));
                wire.bits.push((format!("{name}={}", port + 1), bus.aig.any(naming)));
            }
        } else {
            let elements = elements(&family.axes).unwrap_or_else(|| (0..signals.len() as u32).collect());
            let signals = elements.into_iter().map(|element| signals.start + element);
            wire.bits = signals.map(|at| (all.name(at), values::truth((all, signal), at, bus))).collect();
        }
        return Ok(wire);
    }
    if let Some(constant) = values::constant(alphabet, name) {
        return Ok(constant);
    }
    let sort = alphabet.sorts().all().find(|&sort| alphabet.sorts().name(sort) == name && term.flag == "target");
    if let Some((sort, elements)) = sort.and_then(|sort| Some((sort, elements(&[Axis::Process(sort)])?))) {
        let digits = alphabet.sorts().size(sort).next_power_of_two().ilog2().max(1);
        let number = |at: u32| (0..digits).map(move |place| (String::new(), Lit::from(at >> place & 1 == 1)));
        return Ok(Wire { bits: elements.into_iter().flat_map(number).collect(), ..Wire::default() });
    }
    let error = Diagnostic::error("E1302", format!("`--{} {}`: there is no signal `{name}`", term.flag, term.text));
    let known = alphabet.inputs.families().iter().chain(alphabet.outputs.families()).map(|family| &*family.name);
    Err(match closest(name, known) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None if term.flag == "target" => {
            error.note("a sort can be the target if exactly one axis of the request has it")
        }
        None => error,
    })
}

/// The ports of a model, and how its `group` moves them.
pub fn declared(
    machine: &dyn Machine,
    flags: &BusFlags,
    group: &Group,
    limits: &Limits,
) -> Result<(Bus, Vec<Permutation>), Stop> {
    let alphabet = machine.alphabet();
    if !alphabet.movers.is_empty() {
        let error = Diagnostic::error("E1301", "`audit` needs a synchronous model")
            .note("it counts steps, and here a step moves only one instance")
            .help("state what should hold as a `leadsto` property, and run `ptxc verify`");
        return Err(error.into());
    }
    let (request, input) = side(&REQUEST, alphabet, flags.request.as_ref())?;
    let (mut grant, output) = side(&GRANT, alphabet, flags.grant.as_ref())?;
    let axes = port_axes(input, output)?;
    let ports = Signals::new(alphabet.sorts().clone(), vec![Family::new(&input.name, axes.to_vec())]);
    let (_, grants, _) = find(alphabet, &output.name).expect("it is the model's");
    if flags.target.is_none() && input.axes.len() > axes.len() && input.axes[axes.len()].sort().is_some() {
        let error = Diagnostic::error("E1303", format!("cannot tell whether `{}` names an output", input.name))
            .note("ports are rivals if they have the same target");
        return Err(error.help(format!("say `--target {}` or `--target none`", input.name)).into());
    }
    let (mut bus, mut named, is_name) = (Bus::default(), Vec::new(), |name: &str| find(alphabet, name).is_some());
    let is_read = |name: &str, conditions: &[&Condition]| {
        conditions.iter().any(|it| it.expr.names().iter().any(|it| it.0 == name))
    };
    for family in alphabet.inputs.families().iter().chain(alphabet.outputs.families()) {
        let (_, signals, is_output) = find(alphabet, &family.name).expect("it is the model's");
        if !is_read(&family.name, &[&request, &grant]) {
            let (name, all) = (family.name.clone(), if is_output { &alphabet.outputs } else { &alphabet.inputs });
            let width = match all.carrier(signals.start) {
                Some(carrier) => signals.len() / carrier.signals.len() * values::digits(all, family),
                None => signals.len(),
            };
            let may_accept = !is_output && may_accept(&name);
            let is_read_at_once = may_accept && acts_at_once(machine, signals, &grants, limits)?;
            let read = (!is_output).then(|| [(width / ports.len()).max(1) - 1, 0]);
            named.push(Named { spelling: name.clone(), name, is_output, width, read, is_read_at_once });
        }
    }
    let guessed = guess(flags, &named, [&input.name, &output.name], ports.len())?;
    match guessed.acceptance.map(|acceptance| format!("{} && {acceptance}", grant.term.text)) {
        Some(text) if grant.term.is_inferred => grant = Condition::parse(Term { text, ..grant.term }, &is_name)?,
        untaken => bus.untaken = untaken,
    }
    let others = guessed.terms.into_iter().map(|term| Condition::parse(term, &is_name));
    let mut conditions: Vec<Condition> =
        [Ok(request), Ok(grant)].into_iter().chain(others).collect::<Result<_, _>>()?;
    for Named { name, .. } in named.iter().filter(|it| !it.is_output && [1, ports.len()].contains(&it.width)) {
        if let Some(level) = is_held_inactive(name).filter(|_| !is_read(name, &Vec::from_iter(&conditions))) {
            let term =
                Term { flag: "assume", text: format!("{}{name}", if level { "" } else { "!" }), is_inferred: true };
            conditions.push(Condition { term, expr: Expr::level(name, !level) });
        }
    }
    // A value that names an output is never out of range.
    let reads_a_value =
        |it: &Condition| it.expr.names().iter().any(|name| by_value(alphabet, axes, "", name.0).is_some());
    conditions.retain(|it| !(it.term.flag == "assume" && it.term.is_inferred && reads_a_value(it)));
    let (mut wires, mut is_alike) = (FxHashMap::default(), true);
    for condition in &mut conditions {
        let flag = condition.term.flag;
        values::mark_readings(condition, &|name| by_value(alphabet, axes, flag, name));
        for (name, _) in condition.expr.names() {
            wires.insert(name.to_owned(), wire(alphabet, &ports, condition, name, &mut bus)?);
            // Renaming then maps each port's conditions to those of its image.
            let has_no_sort = |axes: &[Axis]| axes.iter().all(|axis| axis.sort().is_none());
            let is_constant = values::constant(alphabet, name).is_some();
            is_alike &= find(alphabet, values::unmarked(name)).map_or(is_constant, |(family, ..)| {
                family
                    .axes
                    .strip_prefix(axes)
                    .map_or(own_axes(family).is_empty() && has_no_sort(&family.axes), has_no_sort)
            });
        }
    }
    let bus = compile(bus, &conditions, &wires, ports.len(), alphabet)?;
    let on_ports = |generator: &Permutation| Permutation::from_images(ports.images(generator.images()));
    let is_alike = is_alike && bus.ports.len() == ports.len();
    Ok((bus, group.generators().iter().filter(|_| is_alike).map(on_ports).collect()))
}
