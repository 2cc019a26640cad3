//! A second handshake beside the one that the names chose. Nothing says which of the two a question is about.

use super::guess::quoted;
use crate::circuit::names::{self, Vocabulary, are_request_and_grant, has_term, is_handshake_of_payload, is_payload};
use crate::circuit::roles::index_width;
use crate::diagnostic::Diagnostic;
use crate::limits::Stop;

/// An output with one of these may hold the number of the one that is served.
pub const WINNER: Vocabulary = "id idx index enc encoded num number winner owner master gnt grant granted sel selected";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Input,
    Output,
    /// An output that is read as a number, lowest digit first.
    Index,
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

impl Vector {
    fn may_be_handshake(&self) -> bool {
        let has = |known| has_term(&self.name, known);
        let is_data = is_payload(&self.name) || [names::SETTING, names::FIELD, names::RANDOM].into_iter().any(has);
        self.kind == Kind::Index
            || is_handshake_of_payload(&self.name)
            || !has(names::ENCODED) && (!is_data || has(names::PLAINEST))
    }

    fn fits(&self, input: &Vector) -> bool {
        match self.kind {
            Kind::Input => false,
            Kind::Output => self.bits.len() == input.bits.len(),
            Kind::Index => self.bits.len() == index_width(input.bits.len()),
        }
    }

    fn serves(&self, port: usize, step: &[bool]) -> bool {
        match self.kind {
            Kind::Index => self.bits.iter().enumerate().all(|(digit, &bit)| step[bit] == (port >> digit & 1 == 1)),
            _ => step[self.bits[port]],
        }
    }

    fn serves_one_at_a_time(&self, run: &Levels) -> bool {
        let served = |step: &Vec<bool>| self.bits.iter().filter(|&&bit| step[bit]).count();
        self.kind == Kind::Index || run.iter().map(served).max() == Some(1)
    }

    /// Whether it answers to who asks, in a run in which only the first port does, and one in which only the last does.
    fn follows(&self, [first_alone, last_alone]: &[Levels; 2], last: usize) -> bool {
        let serves = |port, steps: &[Vec<bool>]| steps.iter().any(|step| self.serves(port, step));
        if self.kind == Kind::Index {
            return serves(last, last_alone) && !serves(last, &first_alone[first_alone.len() / 2..]);
        }
        let differ = |(a, b): (&Vec<bool>, &Vec<bool>)| self.bits.iter().any(|&bit| a[bit] != b[bit]);
        (serves(0, first_alone) || serves(last, last_alone)) && first_alone.iter().zip(last_alone).any(differ)
    }
}

/// The one of `outputs` that chooses among the bits of `input`.
fn arbitrating<'a>(
    input: &Vector,
    mut outputs: Vec<&'a Vector>,
    sample: &impl Fn(&[(usize, bool)]) -> Result<Levels, Stop>,
) -> Result<Option<&'a Vector>, Stop> {
    let run = |asks: &dyn Fn(usize) -> bool| {
        sample(&Vec::from_iter(input.bits.iter().enumerate().map(|(port, &bit)| (bit, asks(port)))))
    };
    let crowded = run(&|_| true)?;
    outputs.retain(|output| output.serves_one_at_a_time(&crowded));
    if outputs.is_empty() {
        return Ok(None);
    }
    let last = input.bits.len() - 1;
    let alone = [run(&|port| port == 0)?, run(&|port| port == last)?];
    Ok(outputs.into_iter().find(|output| output.follows(&alone, last)))
}

/// Two that are named as a request and its grant, or else behave so.
///
/// `sample` runs the design with these inputs fixed and the chosen requests low. So a handshake that only follows the
/// chosen one, as a packet's data follows its header, is none.
pub fn other_handshake(
    vectors: &[Vector],
    sample: impl Fn(&[(usize, bool)]) -> Result<Levels, Stop>,
) -> Result<Option<[&Vector; 2]>, Stop> {
    let inputs = || vectors.iter().filter(|vector| vector.kind == Kind::Input);
    let fitting = |input: &Vector| Vec::from_iter(vectors.iter().filter(|output| output.fits(input)));
    for input in inputs() {
        if let Some(output) = fitting(input).into_iter().find(|it| are_request_and_grant(&input.name, &it.name)) {
            return Ok(Some([input, output]));
        }
    }
    for input in inputs().filter(|input| input.may_be_handshake()) {
        let mut outputs = fitting(input);
        outputs.retain(|output| output.may_be_handshake());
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
    let flags =
        |[request, grant]: [&str; 2], flag| format!("`--request {} --{flag} {}`", quoted(request), quoted(grant));
    let flag = if other[1].kind == Kind::Index { "index" } else { "grant" };
    Diagnostic::error(code, format!("{design} has two handshakes, and nothing says which is meant"))
        .note(flags(chosen, "grant") + " audits one")
        .note(flags(other.map(|vector| &*vector.spelling), flag) + " audits the other")
        .help("add one of these")
}
