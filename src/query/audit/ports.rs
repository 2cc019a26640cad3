//! Which of a model's signals make up its ports.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::circuit::bus::{BusFlags, Condition, Expr, Named, Wire, compile, guess, is_held_inactive, may_accept};
use crate::circuit::names::{self, Vocabulary, has_term, is_active_low};
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::{Bus, Lit, Signal, Term};
use crate::group::{Group, Permutation};
use crate::ir::{Alphabet, Axis, Dice, Family, Input, Machine, Runner, Signals};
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
        let others = machine.alphabet().inputs.all().filter(|input| !inputs.contains(input) && dice.below(2) == 1);
        let low: Vec<u32> = others.collect();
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

/// What a name means to the ports, which have the axes of the `request`.
fn wire(
    alphabet: &Alphabet,
    request: &Family,
    Condition { term, .. }: &Condition,
    name: &str,
    bus: &mut Bus,
) -> Result<Wire, Diagnostic> {
    let (_, ports, _) = find(alphabet, &request.name).expect("it is the model's");
    let only_axis = |is_it: &dyn Fn(&Axis) -> bool| {
        let mut axes = (0..request.axes.len()).filter(|&at| is_it(&request.axes[at]));
        axes.next().filter(|_| axes.next().is_none())
    };
    let along = |axis: usize| ports.clone().map(move |port| alphabet.inputs.locate(port).1[axis]);
    if let Some((family, signals, is_output)) = find(alphabet, name) {
        let (all, signal) = if is_output {
            (&alphabet.outputs, Signal::Output as fn(u32) -> Signal)
        } else {
            (&alphabet.inputs, Signal::Input as _)
        };
        // An array over one of several axes gives each port its element.
        let axis = only_axis(&|axis| family.axes == std::slice::from_ref(axis)).filter(|_| term.flag != "sink");
        let signals: Vec<u32> = axis.map_or_else(
            || signals.clone().collect(),
            |axis| along(axis).map(|at| signals.start + at as u32).collect(),
        );
        let bits = signals.into_iter().map(|at| (all.name(at), bus.signal(signal(at)))).collect();
        return Ok(Wire { bits, is_output, ..Wire::default() });
    }
    let is_sort = |axis: &Axis| axis.sort().is_some_and(|sort| alphabet.sorts().name(sort) == name);
    if let Some(axis) = only_axis(&is_sort).filter(|_| term.flag == "target") {
        let digits = alphabet.inputs.extent(&request.axes[axis]).next_power_of_two().ilog2().max(1);
        let bits =
            along(axis).flat_map(|at| (0..digits).map(move |place| (String::new(), Lit::from(at >> place & 1 == 1))));
        return Ok(Wire { bits: bits.collect(), ..Wire::default() });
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
    if input.axes != output.axes {
        let message = format!("the request `{}` and the grant `{}` have different indices", input.name, output.name);
        return Err(Diagnostic::error("E1304", message)
            .help("name two that match with `--request` and `--grant`")
            .into());
    }
    let [ports, grants] = [input, output].map(|family| find(alphabet, &family.name).expect("it is the model's").1);
    let (mut bus, mut named, is_name) = (Bus::default(), Vec::new(), |name: &str| find(alphabet, name).is_some());
    let is_read = |name: &str, conditions: &[&Condition]| {
        conditions.iter().any(|it| it.expr.names().iter().any(|it| it.0 == name))
    };
    for family in alphabet.inputs.families().iter().chain(alphabet.outputs.families()) {
        let (_, signals, is_output) = find(alphabet, &family.name).expect("it is the model's");
        if !is_read(&family.name, &[&request, &grant]) {
            let (name, width) = (family.name.clone(), signals.len());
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
    let (mut wires, mut is_alike) = (FxHashMap::default(), true);
    for condition in &conditions {
        for (name, _) in condition.expr.names() {
            wires.insert(name.to_owned(), wire(alphabet, input, condition, name, &mut bus)?);
            // Renaming then maps each port's conditions to those of its image.
            let has_no_sort = |axes: &[Axis]| axes.iter().all(|axis| axis.sort().is_none());
            is_alike &=
                find(alphabet, name).is_some_and(|(family, ..)| match family.axes.strip_prefix(&input.axes[..]) {
                    Some(field) => has_no_sort(field),
                    None => family.axes.is_empty(),
                });
        }
    }
    let bus = compile(bus, &conditions, &wires, ports.len(), alphabet)?;
    let on_ports = |generator| {
        let images = alphabet.renaming(generator).inputs;
        Permutation::from_images(ports.clone().map(|port| images[port as usize] - ports.start).collect())
    };
    let is_alike = is_alike && bus.ports.len() == ports.len();
    Ok((bus, group.generators().iter().filter(|_| is_alike).map(on_ports).collect()))
}
