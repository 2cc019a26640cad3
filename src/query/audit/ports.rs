//! Which signals are the requests and the grants.

use std::ops::Range;

use crate::audit::Port;
use crate::circuit::names::{self, Vocabulary, has_term, is_active_low};
use crate::diagnostic::{Diagnostic, closest};
use crate::group::{Group, Permutation};
use crate::ir::{Alphabet, Signals};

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
    fn choose(&self, signals: &Signals, given: Option<&str>) -> Result<usize, Diagnostic> {
        let (families, Role { noun, direction, .. }) = (signals.families(), self);
        let name = |&family: &usize| families[family].name.as_str();
        let arrays: Vec<usize> = (0..families.len()).filter(|&family| families[family].axes.len() == 1).collect();
        if let Some(given) = given {
            return arrays.iter().copied().find(|family| name(family) == given).ok_or_else(|| {
                let message = format!("`--{noun} {given}`: there is no {direction} of that name with one index");
                let error = Diagnostic::error("E1302", message);
                match closest(given, arrays.iter().map(name)) {
                    Some(near) => error.help(format!("did you mean `{near}`?")),
                    None => error,
                }
            });
        }
        let mut fitting: Vec<usize> = arrays.into_iter().filter(|&it| families[it].axes[0].sort().is_some()).collect();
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

/// Of a model, or of a circuit whose signals a specification declares.
pub fn declared(alphabet: &Alphabet, request: Option<&str>, grant: Option<&str>) -> Result<Vec<Port>, Diagnostic> {
    if !alphabet.movers.is_empty() {
        return Err(Diagnostic::error("E1301", "`audit` needs a synchronous model")
            .note("it counts steps, and here a step moves only one instance")
            .help("state what should hold as a `leadsto` property, and run `ptxc verify`"));
    }
    let (request, grant) = (REQUEST.choose(&alphabet.inputs, request)?, GRANT.choose(&alphabet.outputs, grant)?);
    let (input, output) = (&alphabet.inputs.families()[request], &alphabet.outputs.families()[grant]);
    if input.axes != output.axes {
        let message = format!("the request `{}` and the grant `{}` have different indices", input.name, output.name);
        return Err(Diagnostic::error("E1304", message).help("name two that match with `--request` and `--grant`"));
    }
    let pairs = signals_of(&alphabet.inputs, request).zip(signals_of(&alphabet.outputs, grant));
    Ok(pairs.map(|(request, grant)| Port::new(request, grant)).collect())
}

/// Of a circuit that was read as an arbiter.
pub fn wired(alphabet: &Alphabet) -> Vec<Port> {
    (0..alphabet.processes as u32).map(|port| Port::new(port, port)).collect()
}

/// How a group's generators move the ports, whose requests are consecutive and have the same index as their grants.
pub fn symmetries(alphabet: &Alphabet, ports: &[Port], group: &Group) -> Vec<Permutation> {
    let on_ports = |generator| {
        let images = alphabet.renaming(generator).inputs;
        Permutation::from_images(ports.iter().map(|port| images[port.input() as usize] - ports[0].input()).collect())
    };
    group.generators().iter().map(on_ports).collect()
}
