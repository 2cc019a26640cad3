//! Which of a model's signals make up its ports.

use std::ops::Range;

use super::wires::{Declared, Ports};
use crate::circuit::bus::{
    BusFlags, Condition, Expr, Kind, Levels, Named, PROBED_STEPS, Vector, Wires, ask_which, compile, doubt, guess,
    is_held_inactive, loop_of_grants, may_accept, may_be_readiness, other_handshake,
};
use crate::circuit::names::{self, Vocabulary, has_term, is_active_low};
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::{Bus, Term};
use crate::group::{Group, Permutation};
use crate::ir::{Alphabet, Axis, Carries, Dice, Input, Letter, Machine, Place, Runner};
use crate::limits::{Limits, Stop};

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
    fn candidates<'a>(&self, alphabet: &'a Alphabet) -> impl Iterator<Item = Declared<'a>> + use<'a> {
        let is_output = self.direction == "output";
        Declared::all(alphabet).filter(move |it| it.is_output == is_output && !it.family.axes.is_empty())
    }

    fn choose<'a>(&self, alphabet: &'a Alphabet) -> Result<&'a str, Diagnostic> {
        let Role { noun, direction, .. } = self;
        let name = |declared: &Declared<'a>| declared.family.name.as_str();
        let can_rest = |it: &Declared| it.family.carries != Carries::Value || it.is_output && it.indices().is_empty();
        let has_sort = |it: &Declared| it.family.axes[0].sort().is_some();
        let mut fitting: Vec<Declared> = self.candidates(alphabet).filter(has_sort).filter(can_rest).collect();
        names::prefer(&mut fitting, |family| has_term(name(family), self.words));
        names::prefer(&mut fitting, |family| family.port_axes().len() == 1);
        for words in [self.words, names::PLAINEST] {
            names::prefer(&mut fitting, |family| has_term(name(family), self.words) && has_term(name(family), words));
        }
        match &fitting[..] {
            [only] if has_term(name(only), self.words) && is_active_low(name(only)) => {
                Err(Diagnostic::error("E1303", format!("cannot tell whether `{}` is active when true", name(only)))
                    .help(format!("if it is, add `--{noun} {}`; a model's {noun} must be", name(only))))
            }
            [only] => Ok(name(only)),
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

/// Sampled runs of a model. They only choose a reading.
struct Probe<'a> {
    machine: &'a dyn Machine,
    requests: Range<u32>,
    grants: Range<u32>,
    limits: &'a Limits,
}

impl Probe<'_> {
    /// Random inputs but for those that are `low`, with one value for each signal that has values.
    fn inputs(&self, low: &Range<u32>, all_ask: bool, dice: &mut Dice) -> Letter {
        let inputs = &self.machine.alphabet().inputs;
        let mut letter =
            Vec::from_iter(inputs.carriers().map(|it| it.signals.start + dice.below(it.signals.len() as u64) as u32));
        let plain = inputs.all().filter(|input| !low.contains(input) && inputs.carrier(*input).is_none());
        letter.extend(plain.filter(|input| all_ask && self.requests.contains(input) || dice.below(2) == 1));
        letter.sort_unstable();
        letter
    }

    fn start(&self) -> Result<Place, Stop> {
        Ok(Runner::sampling(self.machine, self.limits, Dice::new(0)).start()?.into_keys().next().flatten())
    }

    /// A step with a run-time error is not taken. The audit will report it, with a run that gets there.
    fn step(&self, place: &Place, signals: Letter, seed: u64) -> Result<(Letter, Place), Stop> {
        match Runner::sampling(self.machine, self.limits, Dice::new(seed)).step(place, &[Input { mover: 0, signals }]) {
            Err(Stop::Error(_)) => Ok((Letter::new(), None)),
            branches => branches.map(|mut all| all.swap_remove(0)).map(|(outputs, next, _)| (outputs, next)),
        }
    }

    /// `test` gets the state before a step, and its grants with the input low and high. The run goes on with it `at_level`.
    fn any_step(
        &self,
        input: Range<u32>,
        at_level: bool,
        mut test: impl FnMut(&Place, [Option<Letter>; 2]) -> bool,
    ) -> Result<bool, Stop> {
        let (mut dice, mut place) = (Dice::new(0), self.start()?);
        for number in 0..PROBED_STEPS {
            let low = self.inputs(&input, !at_level, &mut dice);
            let mut high = [low.clone(), input.clone().collect()].concat();
            high.sort_unstable();
            let (low, high) = (self.step(&place, low, number)?, self.step(&place, high, number)?);
            let granted = |letter: &[u32]| Vec::from_iter(letter.iter().copied().filter(|it| self.grants.contains(it)));
            if test(&place, [&low, &high].map(|step| step.1.as_ref().map(|_| granted(&step.0)))) {
                return Ok(true);
            }
            place = high.1.filter(|_| at_level).or(low.1).or(place);
        }
        Ok(false)
    }

    /// A run in which no port asks, wherever the assumptions allow that.
    fn sampled_run(&self, fixed: &[(usize, bool)]) -> Result<Levels, Stop> {
        let (mut dice, mut place, mut levels) = (Dice::new(0), self.start()?, Levels::new());
        for number in 0..PROBED_STEPS {
            let mut signals = self.inputs(&(0..0), false, &mut dice);
            signals.retain(|&signal| !fixed.iter().any(|known| known.0 == signal as usize));
            signals.extend(fixed.iter().filter(|it| it.1).map(|it| it.0 as u32));
            signals.sort_unstable();
            let idle = signals.iter().copied().filter(|signal| !self.requests.contains(signal)).collect();
            let (outputs, next) = match self.step(&place, idle, number)? {
                (_, None) => self.step(&place, signals, number)?,
                taken => taken,
            };
            levels.push(self.machine.alphabet().outputs.all().map(|output| outputs.contains(&output)).collect());
            place = next.or(place);
        }
        Ok(levels)
    }

    /// The names chose a request and a grant among several, and the `conditions` follow from those.
    fn ask_about_other_handshake(&self, conditions: &[Condition]) -> Result<(), Stop> {
        let is_open = |it: &Declared| {
            let is_vector = it.signals().len() > 1
                && it.values().is_none_or(|values| values.sort().is_some() && it.indices().is_empty());
            is_vector && !conditions.iter().any(|condition| reads(condition, &it.family.name))
        };
        let vector = |it: Declared| Vector {
            name: it.family.name.clone(),
            spelling: it.family.name.clone(),
            kind: if it.is_output { Kind::Output } else { Kind::Input },
            bits: it.signals().map(|signal| signal as usize).collect(),
        };
        let vectors = Vec::from_iter(Declared::all(self.machine.alphabet()).filter(is_open).map(vector));
        let Some(other) = other_handshake(&conditions[0].term.text, &vectors, |fixed| self.sampled_run(fixed))? else {
            return Ok(());
        };
        Err(ask_which("E1303", "the model", [0, 1].map(|side| &*conditions[side].term.text), other).into())
    }

    fn named(&self, declared: Declared, ports: usize) -> Result<Named, Stop> {
        let (name, is_output, width) = (declared.family.name.clone(), declared.is_output, declared.elements());
        let has_values = declared.values().is_some();
        let is_plain_input = !is_output && !has_values;
        let differs =
            |_: &Place, grants: [Option<Letter>; 2]| grants.iter().all(Option::is_some) && grants[0] != grants[1];
        let mut closes_loop = loop_of_grants();
        let goes_on = |place: &Place, [low, _]: [Option<Letter>; 2]| {
            closes_loop(place.clone(), low.is_some_and(|it| !it.is_empty()))
        };
        let is_needless =
            is_plain_input && may_be_readiness(&name) && self.any_step(declared.signals(), false, goes_on)?;
        let is_read_at_once = has_values
            || is_plain_input
                && (is_needless || may_accept(&name))
                && self.any_step(declared.signals(), true, differs)?;
        let read = (!is_output).then(|| [(width / ports).max(1) - 1, 0]);
        Ok(Named { spelling: name.clone(), name, is_output, width, read, is_read_at_once, is_needless, has_values })
    }
}

/// The request or the grant, and the family that gives it its shape.
fn side<'a>(
    role: &Role,
    alphabet: &'a Alphabet,
    given: Option<&String>,
) -> Result<(Condition, Declared<'a>), Diagnostic> {
    let text = given.map_or_else(|| role.choose(alphabet), |text| Ok(text))?.to_owned();
    let term = Term { flag: role.noun, text, is_inferred: given.is_none() };
    let condition = Condition::parse(term, &|name| Declared::find(alphabet, name).is_some())?;
    let names = condition.expr.names();
    let find = |name: &str| role.candidates(alphabet).find(|it| it.family.name == name);
    let named = names.iter().filter_map(|&(name, is_bare)| Some((find(name)?, is_bare)));
    let Some((declared, _)) = named.min_by_key(|(it, is_bare)| (!is_bare, std::cmp::Reverse(it.port_axes().len())))
    else {
        let (Role { noun, direction, .. }, given) = (role, &condition.term.text);
        let error = Diagnostic::error(
            "E1302",
            format!("`--{noun} {given}`: there is no {direction} of that name with an index"),
        );
        return Err(match closest(given, role.candidates(alphabet).map(|it| &*it.family.name)) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None => error,
        });
    };
    Ok((condition, declared))
}

fn reads(condition: &Condition, name: &str) -> bool {
    condition.expr.names().iter().any(|it| it.0 == name)
}

/// The request, the grant and the rest. `input` and `output` give the first two their shape.
fn conditions(
    ([request, mut grant], [input, output]): ([Condition; 2], [Declared; 2]),
    flags: &BusFlags,
    probe: &Probe,
    bus: &mut Bus,
) -> Result<Vec<Condition>, Stop> {
    let alphabet = probe.machine.alphabet();
    let (count, is_name) =
        (Ports { alphabet, axes: input.port_axes() }.count(), |it: &str| Declared::find(alphabet, it).is_some());
    // A request with a value may be its own target.
    let is_open =
        |it: &Declared| !reads(&grant, &it.family.name) && (!reads(&request, &it.family.name) || it.values().is_some());
    let named: Vec<Named> =
        Declared::all(alphabet).filter(is_open).map(|it| probe.named(it, count)).collect::<Result<_, _>>()?;
    let guessed = guess(flags, &named, [&input.family.name, &output.family.name], count)?;
    let may_be_target = |it: &Declared| {
        !it.is_output && it.indices() == input.port_axes() && it.values().is_some_and(|values| values.sort().is_some())
    };
    let targets = Vec::from_iter(Declared::all(alphabet).filter(may_be_target).map(|it| it.family.name.clone()));
    if flags.target.is_none() && guessed.terms.iter().all(|term| term.flag != "target") && !targets.is_empty() {
        return Err(
            doubt("which output a port asks for", "target", targets.into_iter().chain(["none".to_owned()])).into()
        );
    }
    if let Some(acceptance) = guessed.acceptance {
        let text = grant.and(&acceptance);
        match grant.term.is_inferred {
            true => grant = Condition::parse(Term { text, ..grant.term }, &is_name)?,
            false => bus.untaken = Some(text),
        }
    }
    let others = guessed.terms.into_iter().map(|term| Condition::parse(term, &is_name));
    let mut conditions: Vec<Condition> =
        [Ok(request), Ok(grant)].into_iter().chain(others).collect::<Result<_, _>>()?;
    for Named { name, .. } in
        named.iter().filter(|it| !it.is_output && !it.has_values && [1, count].contains(&it.width))
    {
        let has_role = flags.shared.contains(name) || conditions.iter().any(|it| reads(it, name));
        if let Some(level) = is_held_inactive(name).filter(|_| !has_role) {
            let term =
                Term { flag: "assume", text: format!("{}{name}", if level { "" } else { "!" }), is_inferred: true };
            conditions.push(Condition { term, expr: Expr::level(name, !level) });
        }
    }
    Ok(conditions)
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
    let (grant, output) = side(&GRANT, alphabet, flags.grant.as_ref())?;
    let ports = Ports { alphabet, axes: input.port_axes() };
    if output.indices() == ports.axes && output.values().map(std::slice::from_ref) == Some(ports.axes) {
        let message = format!("cannot tell whether the index or the value of `{}` is the port", output.family.name);
        return Err(Diagnostic::error("E1304", message)
            .help("name an output with only one of them as `--grant`")
            .into());
    }
    if ![ports.axes, &input.family.axes].contains(&output.indices()) && !output.names_ports(ports.axes) {
        let [input, output] = [input, output].map(|it| &it.family.name);
        return Err(Diagnostic::error(
            "E1304",
            format!("the request `{input}` and the grant `{output}` have different indices"),
        )
        .help("name two that match with `--request` and `--grant`")
        .into());
    }
    let (mut bus, probe) =
        (Bus::default(), Probe { machine, requests: input.signals(), grants: output.signals(), limits });
    for name in &flags.shared {
        ports.wire(&Term { flag: "shared", text: name.clone(), is_inferred: false }, name, &mut Bus::default())?;
    }
    let conditions = conditions(([request, grant], [input, output]), flags, &probe, &mut bus)?;
    if flags.request.is_none() && flags.grant.is_none() {
        probe.ask_about_other_handshake(&conditions)?;
    }
    // A sink counts outputs, and the others ports.
    let (mut wires, mut is_alike) = ([Wires::default(), Wires::default()], input.family.axes == ports.axes);
    for Condition { term, expr } in &conditions {
        for (name, _) in expr.names() {
            let (mut wire, is_shared) = (ports.wire(term, name, &mut bus)?, flags.shared.iter().any(|it| it == name));
            (wire.is_shared, is_alike) = (wire.is_shared || is_shared, is_alike && !is_shared);
            wires[usize::from(term.flag == "sink")].insert(name.to_owned(), wire);
            // Renaming then maps each port's conditions to those of its image.
            let has_no_sort = |axes: &[Axis]| axes.iter().all(|axis| axis.sort().is_none());
            is_alike &=
                Declared::find(alphabet, name).is_some_and(|it| match it.family.axes.strip_prefix(ports.axes) {
                    Some(field) => has_no_sort(field),
                    None => it.family.axes.is_empty(),
                });
        }
        if let ("target", Expr::Name(name, None)) = (term.flag, expr) {
            bus.targets = ports.targets(name).unwrap_or_default();
            bus.targets.retain(|(_, value)| value != "none" || !reads(&conditions[0], name));
        }
    }
    let bus = compile(bus, &conditions, &|term| &wires[usize::from(term.flag == "sink")], ports.count(), alphabet)?;
    let on_ports = |generator| {
        let (images, requests) = (alphabet.renaming(generator).inputs, input.signals());
        Permutation::from_images(requests.clone().map(|port| images[port as usize] - requests.start).collect())
    };
    let is_alike = is_alike && bus.ports.len() == ports.count();
    Ok((bus, group.generators().iter().filter(|_| is_alike).map(on_ports).collect()))
}
