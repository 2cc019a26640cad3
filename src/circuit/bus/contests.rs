//! A second handshake beside the one that the names chose. Nothing says which of the two a question is about.

use super::guess::quoted;
use crate::circuit::names::{self, Vocabulary, has_term, is_active_low, is_among, is_payload};
use crate::circuit::roles::index_width;
use crate::diagnostic::Diagnostic;
use crate::limits::Stop;

/// An output with one of these may hold the number of the one that is served.
pub const WINNER: Vocabulary =
    "id idx index enc encoded num number winner chosen owner master port gnt grant granted sel selected";
/// One with one of these is low for the one that is served.
const REFUSAL: Vocabulary = "stall wait waitrequest";

#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    Input,
    Output,
    /// An output that is read as a number, lowest digit first. It comes with the output that says when it is valid.
    Index(Option<String>),
}

/// A port or a family of signals that has no role.
#[derive(Clone)]
pub struct Vector {
    pub name: String,
    /// As a flag would have it.
    pub spelling: String,
    pub kind: Kind,
    /// Positions among the inputs, or the outputs.
    pub bits: Vec<usize>,
}

/// The level of each output in each step of a sampled run.
pub type Levels = Vec<Vec<bool>>;

/// The word that says what it is: `data` in `req_data_i`, and `pending` in `cfg_pending`.
fn head(name: &str) -> String {
    names::terms(name).into_iter().rfind(|word| !is_among(word, names::DIRECTION)).unwrap_or_default()
}

/// Whether the name leaves open that it is a request or a grant.
pub fn may_be_handshake(name: &str) -> bool {
    let (head, others) = (head(name), [names::ENCODED, names::SETTING, names::FIELD, names::RANDOM]);
    !is_payload(&head) && !others.into_iter().any(|known| is_among(&head, known))
}

fn is_named_as_request(name: &str) -> bool {
    has_term(name, names::REQUEST) || ["req", "valid"].iter().any(|ending| head(name).ends_with(ending))
}

impl Vector {
    fn is_low(&self) -> bool {
        is_active_low(&self.name) || self.kind == Kind::Output && has_term(&self.name, REFUSAL)
    }

    /// The value of `--index`, if it is one.
    pub fn as_index(&self) -> Option<String> {
        let Kind::Index(valid) = &self.kind else { return None };
        Some(valid.iter().fold(self.spelling.clone(), |index, valid| format!("{index}:{valid}")))
    }

    fn fits(&self, input: &Vector) -> bool {
        let ports = input.bits.len();
        match self.kind {
            Kind::Input => false,
            Kind::Output => self.bits.len() == ports,
            Kind::Index(_) => [ports, ports + 1].map(index_width).contains(&self.bits.len()),
        }
    }

    fn serves(&self, port: usize, step: &[bool]) -> bool {
        match self.kind {
            Kind::Index(_) => self.bits.iter().enumerate().all(|(digit, &bit)| step[bit] == (port >> digit & 1 == 1)),
            _ => step[self.bits[port]] != self.is_low(),
        }
    }

    fn serves_one_at_a_time(&self, run: &Levels) -> bool {
        let served = |step: &[bool]| (0..self.bits.len()).filter(|&port| self.serves(port, step)).count();
        self.kind != Kind::Output || run.iter().all(|step| served(step) <= 1)
    }

    /// Whether it answers to who asks, in runs in which one port asks alone. One port may be served by default.
    fn follows(&self, alone: &[(usize, Levels)]) -> bool {
        let serves = |port, steps: &[Vec<bool>]| steps.iter().any(|step| self.serves(port, step));
        let (first, (last_port, last)) = (&alone[0].1, &alone[alone.len() - 1]);
        if self.kind != Kind::Output {
            let mut from_0_or_1 = [*last_port, last_port + 1].into_iter().filter(|it| it >> self.bits.len() == 0);
            return from_0_or_1.any(|it| serves(it, last) && !serves(it, &first[first.len() / 2..]));
        }
        let differ = |(a, b): (&Vec<bool>, &Vec<bool>)| self.bits.iter().any(|&bit| a[bit] != b[bit]);
        alone.iter().filter(|(port, run)| serves(*port, run)).count() > 1 && first.iter().zip(last).any(differ)
    }
}

/// The one of `outputs` that chooses among the bits of `input`.
fn arbitrating<'a>(
    input: &Vector,
    mut outputs: Vec<&'a Vector>,
    sample: &impl Fn(&[(usize, bool)]) -> Result<Levels, Stop>,
) -> Result<Option<&'a Vector>, Stop> {
    let run = |asks: &dyn Fn(usize) -> bool| {
        sample(&Vec::from_iter(input.bits.iter().enumerate().map(|(port, &bit)| (bit, asks(port) != input.is_low()))))
    };
    let crowded = run(&|_| true)?;
    outputs.retain(|output| output.serves_one_at_a_time(&crowded));
    if outputs.is_empty() {
        return Ok(None);
    }
    let mut ports = vec![0, 1, input.bits.len() - 1];
    ports.dedup();
    let alone = ports.into_iter().map(|port| Ok((port, run(&|other| other == port)?)));
    let alone = alone.collect::<Result<Vec<_>, Stop>>()?;
    Ok(outputs.into_iter().find(|output| output.follows(&alone)))
}

/// Two that are named as a request and its grant, or else behave so. Beside a `chosen` request that is called `req`
/// and no more, only another that is named as one leaves a doubt.
///
/// `sample` runs the design with these inputs fixed and the chosen requests low. So a handshake that only follows the
/// chosen one, as a packet's data follows its header, is none.
pub fn other_handshake<'a>(
    chosen: &str,
    vectors: &'a [Vector],
    sample: impl Fn(&[(usize, bool)]) -> Result<Levels, Stop>,
) -> Result<Option<[&'a Vector; 2]>, Stop> {
    let inputs = || vectors.iter().filter(|vector| vector.kind == Kind::Input);
    let fitting = |input: &Vector| Vec::from_iter(vectors.iter().filter(|output| output.fits(input)));
    for input in inputs() {
        if let Some(output) = fitting(input).into_iter().find(|it| names::are_request_and_grant(&input.name, &it.name))
        {
            return Ok(Some([input, output]));
        }
    }
    let is_plain = has_term(chosen, "req reqs request requests") && names::qualifiers(chosen).is_empty();
    for input in inputs().filter(|it| may_be_handshake(&it.name) && (!is_plain || is_named_as_request(&it.name))) {
        let mut outputs = fitting(input);
        outputs.retain(|output| output.kind != Kind::Output || may_be_handshake(&output.name));
        if !outputs.is_empty()
            && let Some(output) = arbitrating(input, outputs, &sample)?
        {
            return Ok(Some([input, output]));
        }
    }
    Ok(None)
}

/// `code` is that of doubt, in a circuit or in a model.
pub fn ask_which(code: &'static str, design: &str, chosen: [&str; 2], other: [&Vector; 2]) -> Diagnostic {
    let [request, grant] = other.map(|it| quoted(&format!("{}{}", if it.is_low() { "!" } else { "" }, it.spelling)));
    let served = other[1].as_index().map_or(format!("--grant {grant}"), |index| format!("--index {}", quoted(&index)));
    Diagnostic::error(code, format!("{design} has two handshakes, and nothing says which is meant"))
        .note(format!("`--request {} --grant {}` audits one", quoted(chosen[0]), quoted(chosen[1])))
        .note(format!("`--request {request} {served}` audits the other"))
        .help("add one of these")
}
