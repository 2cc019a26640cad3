//! What the names around a request and a grant say of the bus. Where they could say two things, it asks.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::BusFlags;
use crate::circuit::names::{self, Vocabulary, has_term, is_active_low, is_among, qualifiers, terms, words};
use crate::circuit::roles::{ask, index_width};
use crate::diagnostic::Diagnostic;
use crate::gates::Term;

pub(super) const VALID: Vocabulary = "valid vld val v";
pub(super) const READY: Vocabulary = "ready rdy yumi";
const LAST: Vocabulary = "last tail eop endofpacket";
const DESTINATION: Vocabulary = "dest dst destination";
pub(super) const ADDRESS: Vocabulary = "addr adr address";
const ACCEPTANCE: Vocabulary = "yumi take taken accept accepted update advance";
const ACKNOWLEDGEMENT: Vocabulary = "ack acknowledge";
/// Such an input may accept an offer, or say something of the resource.
const READINESS: Vocabulary = "ready rdy ack acknowledge en enable ce done next consume fire pop deq";
/// With one of these, an input that updates or enables is about something else than an offer.
const OTHER_SUBJECT: Vocabulary = "cfg config weight weights limit credit credits quantum mask";
/// What an input may say that it flushes or clears.
const CLEARED: Vocabulary = "arb arbiter rr ptr pointer prio priority state fifo queue pipe pipeline";
/// Of a sampled run that helps to choose a reading.
pub const PROBED_STEPS: u64 = 128;
/// These tell no handshake from another.
const FILLER: Vocabulary = "v yumi and is flit pkt packet beat t id";
const CHANNELS: Vocabulary = "aw ar w b read a d rsp resp response";
/// What a bus writes before the name of a signal, in the same word.
const PREFIXES: Vocabulary = "t m s aw ar w r wb wbm wbs";

/// An input or an output that has no role yet.
#[derive(Clone, Debug, Default)]
pub struct Named {
    pub name: String,
    /// As a flag would have it.
    pub spelling: String,
    pub is_output: bool,
    pub width: usize,
    /// The highest and the lowest bit of a port's part of it on which the grants depend, if they do.
    pub read: Option<[usize; 2]>,
    /// The grants of the same step depend on it.
    pub is_read_at_once: bool,
    /// It [`may_be_readiness`], and the grants can go on for ever while it stays low. A buffer would fill up.
    pub is_needless: bool,
    /// It is a model's signal with a value for each of its `width` elements.
    pub has_values: bool,
}

/// What stands before one of these in some word of the name: `aw` in `s_awaddr`, and nothing in `s_addr`.
pub(super) fn prefix(name: &str, known: Vocabulary) -> Option<String> {
    let before = |word: &String| {
        let mut prefixes = known.split(' ').filter_map(|known| word.strip_suffix(known));
        prefixes.find(|prefix| prefix.is_empty() || is_among(prefix, PREFIXES)).map(str::to_owned)
    };
    words(name).iter().find_map(before)
}

/// What the two halves of a handshake have in common.
pub(super) fn interface(name: &str) -> Vec<String> {
    qualifiers(name).into_iter().filter(|word| !is_among(word, FILLER)).collect()
}

/// The last word that names one, if any: `a` in `tl_d_o.a_valid`.
pub(super) fn channel(name: &str) -> Vec<String> {
    terms(name).into_iter().rfind(|word| is_among(word, CHANNELS)).into_iter().collect()
}

/// Whether an input is used too seldom to be part of the traffic. It gives the level at which it does nothing.
pub fn is_held_inactive(name: &str) -> Option<bool> {
    // `flush_done` and `clear_to_send` neither flush nor clear.
    let head = words(name)
        .into_iter()
        .rfind(|word| !is_among(word, "i in io n ni b l all en sync") && !is_among(word, CLEARED))?;
    let is_part_of_traffic = [names::GRANT, names::COMPANION]
        .iter()
        .any(|known| terms(name).iter().any(|word| word.len() > 2 && is_among(word, known)));
    (is_among(&head, "flush clear clr") && !is_part_of_traffic).then(|| is_active_low(name))
}

/// Whether an input is named as one that accepts an offer.
pub fn may_accept(name: &str) -> bool {
    has_term(name, ACCEPTANCE) && !has_term(name, OTHER_SUBJECT)
        || has_term(name, "gnt grant") && has_term(name, names::READY)
        || has_term(name, ACKNOWLEDGEMENT) && interface(name).is_empty()
}

pub fn may_be_readiness(name: &str) -> bool {
    has_term(name, READINESS) && !has_term(name, OTHER_SUBJECT) && !is_active_low(name)
}

/// It is given each state of a run, and whether the step from there has a grant. It says if a loop with one has closed.
pub fn loop_of_grants<State: Hash + Eq>() -> impl FnMut(State, bool) -> bool {
    let (mut first_met, mut grants) = (FxHashMap::default(), 0u64);
    move |state, is_granted| {
        let closes = *first_met.entry(state).or_insert(grants) < grants;
        grants += u64::from(is_granted);
        closes
    }
}

/// The flags that a bus is read with, but for the request and the grant.
#[derive(Default)]
pub struct Guessed {
    pub terms: Vec<Term>,
    /// The input that accepts an offer.
    pub acceptance: Option<String>,
}

struct Guesser<'a> {
    wires: &'a [Named],
    request: &'a str,
    grant: &'a str,
    ports: usize,
}

/// The value of a flag, for a shell.
pub(super) fn quoted(text: &str) -> String {
    if text.contains([' ', '[', '!', '*']) { format!("'{text}'") } else { text.to_owned() }
}

/// `readings` has the value of the flag for each.
pub fn doubt(question: &str, flag: &str, readings: impl IntoIterator<Item = String>) -> Diagnostic {
    let flags: Vec<String> = readings.into_iter().map(|text| format!("`--{flag} {}`", quoted(&text))).collect();
    ask(format!("cannot tell {question}")).help(format!("say {}", flags.join(" or ")))
}

impl<'a> Guesser<'a> {
    fn inputs(&self) -> impl Iterator<Item = &'a Named> + use<'a> {
        self.wires.iter().filter(|wire| !wire.is_output)
    }

    /// The inputs that matter, are named as one of these, and otherwise only as the request is.
    fn beside_request(&self, known: Vocabulary) -> Vec<&'a Named> {
        let own = terms(self.request);
        let is_beside = |wire: &&Named| {
            let Some(prefix) = prefix(&wire.name, known) else { return false };
            let others = interface(&wire.name).into_iter().filter(|word| self::prefix(word, known).is_none());
            let prefix = if prefix == "r" { "read".to_owned() } else { prefix };
            let is_own = |word: String| word.is_empty() || own.contains(&word) || is_among(&word, "t m s");
            let is_across = others.clone().any(|word| !own.contains(&word) && is_among(&word, names::SIDE));
            !is_across && others.chain([prefix]).all(is_own) && !has_term(&wire.name, "gnt grant granted winner")
        };
        self.inputs().filter(|wire| wire.read.is_some()).filter(is_beside).collect()
    }

    fn last(&self) -> Result<Option<String>, Diagnostic> {
        let mut lasts = self.beside_request(LAST);
        lasts.retain(|wire| [1, self.ports].contains(&wire.width));
        names::prefer(&mut lasts, |wire| wire.width == self.ports);
        match &lasts[..] {
            [] => Ok(None),
            [only] => Ok(Some(only.spelling.clone())),
            _ => {
                let readings = lasts.iter().map(|wire| wire.spelling.clone()).chain(["true".to_owned()]);
                Err(doubt("which input ends a packet", "last", readings))
            }
        }
    }

    fn hold(&self) -> Option<String> {
        prefix(self.request, "stb")?;
        let mut cycles = self.inputs().filter(|wire| wire.width == self.ports && prefix(&wire.name, "cyc").is_some());
        cycles.next().filter(|_| cycles.next().is_none()).map(|wire| wire.spelling.clone())
    }

    /// Each output that says that something is valid, with the input that takes it.
    fn offers(&self) -> impl Iterator<Item = [&'a Named; 2]> {
        let valids = self.wires.iter().filter(|wire| wire.is_output && has_term(&wire.name, VALID));
        valids.flat_map(|valid| {
            let takes = move |ready: &&Named| {
                has_term(&ready.name, READY)
                    && ready.width == valid.width
                    && interface(&ready.name) == interface(&valid.name)
            };
            self.inputs().filter(takes).map(move |ready| [valid, ready])
        })
    }

    /// The inputs without which no grant is offered, whatever is valid.
    fn enables(&self) -> impl Iterator<Item = &'a Named> + use<'a> {
        let is_named = |name: &str| has_term(name, "en enable") && has_term(name, names::GRANT) && !is_active_low(name);
        self.inputs().filter(move |wire| wire.width == 1 && wire.is_read_at_once && is_named(&wire.name))
    }

    /// One that goes on with the request's channel. An offer that the grant is part of is none.
    fn sink(&self, acceptance: Option<&Named>) -> Option<[&'a Named; 2]> {
        let mut sinks = self.offers().filter(|[valid, ready]| {
            let is_offer = has_term(&ready.name, "gnt grant") || acceptance.is_some_and(|it| it.name == ready.name);
            // An input that the grants do not heed takes something else.
            channel(&valid.name) == channel(self.request) && ready.read.is_some() && !is_offer
        });
        sinks.next().filter(|_| sinks.next().is_none())
    }

    fn acceptances(&self) -> Vec<&'a Named> {
        let is_sinks = |wire: &Named| has_term(self.grant, READY) && self.offers().any(|[_, it]| it.name == wire.name);
        let accepts = |wire: &&Named| {
            // One that all ports share, or that of a bus, answers for a transfer that has been made.
            let is_answer = has_term(&wire.name, ACKNOWLEDGEMENT) && (wire.width == 1 || self.hold().is_some());
            let is_heeded = wire.read.is_some() || !has_term(&wire.name, ACKNOWLEDGEMENT);
            let is_late = is_heeded && !wire.is_read_at_once && [1, self.ports].contains(&wire.width);
            is_late && may_accept(&wire.name) && !is_answer && !is_sinks(wire)
        };
        self.inputs().filter(accepts).collect()
    }

    /// Those that act as an acceptance does, and whose names do not settle that they are one.
    fn possible_acceptances(&self) -> Vec<&'a Named> {
        // The ready of a valid is a transfer, and no offer.
        let is_offer = !has_term(self.grant, "ready rdy yumi ack acks acknowledge stall");
        let may_accept = |wire: &&Named| {
            // The arbiter that moves on whatever becomes of its offer does not heed it.
            let is_ready = has_term(&wire.name, names::READY) && channel(&wire.name) == channel(self.request);
            wire.is_needless && !wire.is_read_at_once && wire.width == 1 && (wire.read.is_some() || is_ready)
        };
        self.inputs().filter(|_| is_offer).filter(may_accept).collect()
    }

    /// The target, and what must be assumed of it. `outputs` says how many there are, if that is known.
    fn target(&self, outputs: Option<usize>) -> Result<Option<(String, Option<String>)>, Diagnostic> {
        let fields =
            |known| Vec::from_iter(self.beside_request(known).into_iter().filter(|it| it.width % self.ports == 0));
        let (mut destinations, mut addresses) = (fields(DESTINATION), fields(ADDRESS));
        for select in fields("sel select").into_iter().filter(|_| outputs > Some(1)) {
            let numbers_outputs = outputs.map(index_width) == Some(select.width / self.ports);
            if numbers_outputs && addresses.is_empty() { &mut destinations } else { &mut addresses }.push(select);
        }
        let read = |wire: &Named| match wire.read {
            Some([high, low]) if high - low + 1 < wire.width / self.ports => format!("{}[{high}:{low}]", wire.spelling),
            _ => wire.spelling.clone(),
        };
        let digits = |wire: &Named| wire.read.map_or(0, |[high, low]| high - low + 1);
        match (&destinations[..], outputs) {
            (_, Some(1)) => Ok(None),
            ([only], _) if only.has_values => Ok(Some((only.spelling.clone(), None))),
            ([], None) if self.hold().is_none() => Ok(None),
            ([], _) if addresses.is_empty() => Ok(None),
            ([only], None) => Ok(Some((read(only), None))),
            ([only], Some(outputs)) if digits(only) == index_width(outputs) => {
                let is_in_range = format!("{} < {outputs}", read(only));
                Ok(Some((read(only), Some(is_in_range).filter(|_| !outputs.is_power_of_two()))))
            }
            _ => {
                let readings = destinations.iter().chain(&addresses).map(|wire| read(wire)).chain(["none".to_owned()]);
                let note = "ports are rivals if they have the same target, so it should have one value for each output";
                let error = doubt("which output a port asks for", "target", readings).note(note);
                let inside = "a crossbar may be too large as a whole, and `--all` audits the arbiters inside it";
                Err(if outputs.is_some() && addresses.iter().any(|it| !it.has_values) {
                    error.note(inside)
                } else {
                    error
                })
            }
        }
    }
}

/// Whether a flag has given the input a role. An assumption gives none.
fn is_named_in(flags: &BusFlags, name: &str) -> bool {
    let mut texts = flags.given().filter(|(flag, _)| *flag != "assume").map(|(_, text)| text);
    texts.any(|text| text.split(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).any(|word| word == name))
}

/// `request` and `grant` are the names of the first wires that those read. A flag whose value is `none` is left out.
pub fn guess(
    flags: &BusFlags,
    wires: &[Named],
    [request, grant]: [&str; 2],
    ports: usize,
) -> Result<Guessed, Diagnostic> {
    let (guesser, mut guessed) = (Guesser { wires, request, grant, ports }, Guessed::default());
    let given = flags.given().filter(|(flag, text)| !["request", "grant"].contains(flag) && *text != "none");
    guessed.terms.extend(given.map(|(flag, text)| Term { flag, text: text.clone(), is_inferred: false }));
    let mut add =
        |flag, text: Option<String>| guessed.terms.extend(text.map(|text| Term { flag, text, is_inferred: true }));

    let hold = guesser.hold().filter(|_| flags.hold.is_none());
    if flags.last.is_none() && hold.is_none() && flags.hold.as_ref().is_none_or(|hold| hold == "none") {
        add("last", guesser.last()?);
    }
    let is_held = hold.is_some() || flags.hold.as_ref().is_some_and(|hold| hold != "none");
    add("hold", hold);
    let mut acceptances = guesser.acceptances();
    let mut is_unsure = acceptances.len() > 1 || acceptances.iter().any(|wire| is_active_low(&wire.name));
    if acceptances.is_empty() && flags.grant.is_none() && !is_held {
        acceptances = guesser.possible_acceptances();
        acceptances.retain(|wire| !is_named_in(flags, &wire.name));
        is_unsure = !acceptances.is_empty();
    }
    let joined = |wire: &Named| format!("{}{}", if is_active_low(&wire.name) { "!" } else { "" }, wire.spelling);
    if flags.grant.is_none() && is_unsure {
        let readings = acceptances.iter().map(|wire| format!("{grant} && {}", joined(wire))).chain([grant.to_owned()]);
        return Err(doubt("whether a grant is an offer, and which input accepts it", "grant", readings));
    }
    let sink = guesser.sink(acceptances.first().copied());
    let condition = |[valid, ready]: [&Named; 2]| format!("{} && {}", valid.spelling, ready.spelling);
    add("sink", sink.map(condition).filter(|_| flags.sink.is_none()));
    if flags.target.is_none()
        && let Some((target, assumption)) = guesser.target(sink.map(|[valid, _]| valid.width))?
    {
        add("target", Some(target));
        add("assume", assumption);
    }
    for [valid, yumi] in guesser.offers().filter(|[_, ready]| has_term(&ready.name, "yumi") && ready.read.is_some()) {
        let offered = Vec::from_iter([valid].into_iter().chain(guesser.enables()).map(|wire| &*wire.spelling));
        let assumption = format!("{} => {}", yumi.spelling, offered.join(" && "));
        add("assume", [1, ports].contains(&valid.width).then_some(assumption));
    }
    Ok(Guessed { acceptance: acceptances.first().map(|wire| joined(wire)), ..guessed })
}
