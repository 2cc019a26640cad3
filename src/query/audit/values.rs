//! A model's signals that carry values, as the conditions on its ports read them.
//!
//! The engines know a Boolean signal for each value. Here those become the digits of a number.

use crate::circuit::bus::{Condition, Expr, Wire};
use crate::diagnostic::Diagnostic;
use crate::gates::{Bus, Lit, Signal};
use crate::ir::{Alphabet, Axis, Carrier, Carries, Family, Signals};

/// The digit that is set in `none`, above those of any value.
const ABSENT: usize = 62;
/// After a name, these ask for whether it has a value, and for the value's position among all.
const PRESENCE: char = '?';
const POSITION: char = '#';

/// As they were declared.
pub fn own_axes(family: &Family) -> &[Axis] {
    &family.axes[..family.axes.len() - usize::from(family.carries != Carries::Truth)]
}

/// The positions among `all` of each of `some`, unless that is in doubt.
pub fn places_among(some: &[Axis], all: &[Axis]) -> Option<Vec<usize>> {
    let place = |axis: &Axis| {
        let mut places = (0..all.len()).filter(|&at| all[at] == *axis);
        places.next().filter(|_| places.next().is_none() && some.iter().filter(|it| *it == axis).count() == 1)
    };
    if some == all { Some((0..all.len()).collect()) } else { some.iter().map(place).collect() }
}

/// Whether each port is one value of one element, as in `winner: proc?`.
pub fn has_a_signal_for_each(family: &Family, ports: &[Axis]) -> bool {
    family.axes.len() == ports.len() && places_among(&family.axes, ports).is_some()
}

/// Whether any of its elements may name a port, as in `from[Out]: proc?`.
pub fn names_a_port(family: &Family, ports: &[Axis]) -> bool {
    family.carries != Carries::Truth && family.axes.ends_with(ports) && ports.len() == 1 && ports[0].sort().is_some()
}

/// How many digits the position of a value has.
pub fn digits(signals: &Signals, family: &Family) -> usize {
    signals.extent(&family.axes[family.axes.len() - 1]).next_power_of_two().ilog2().max(1) as usize
}

/// For each value, whether the element has it. Of an input's range or enum, the first that is true counts.
fn decode(carrier: &Carrier, signal: fn(u32) -> Signal, bus: &mut Bus) -> Vec<Lit> {
    let mut values: Vec<Lit> = carrier.signals.clone().map(|at| bus.signal(signal(at))).collect();
    if !carrier.is_of_sort && matches!(signal(0), Signal::Input(_)) {
        let mut is_open = Lit::TRUE;
        for value in &mut values {
            (*value, is_open) = (bus.aig.and(is_open, *value), bus.aig.and(is_open, !*value));
        }
        if !carrier.is_optional {
            values[0] = bus.aig.or(values[0], is_open);
        }
    }
    values
}

/// Whether a signal is true, or its element has the value that it stands for.
pub fn truth((signals, signal): (&Signals, fn(u32) -> Signal), at: u32, bus: &mut Bus) -> Lit {
    match signals.carrier(at) {
        Some(carrier) => decode(&carrier, signal, bus)[(at - carrier.signals.start) as usize],
        None => bus.signal(signal(at)),
    }
}

/// Marks each name of a signal that `is_optional` with what its place asks for.
fn mark(expr: &mut Expr, is_truth: bool, is_optional: &dyn Fn(&str) -> bool) {
    match expr {
        Expr::Name(name, None) if is_truth && is_optional(name) => name.push(PRESENCE),
        Expr::Name(..) | Expr::Number(_) => {}
        Expr::Unary(operator, operand) => mark(operand, is_truth || *operator == "!", is_optional),
        Expr::Binary(operator, operands) => {
            let is_truth = ["&&", "||", "=>"].contains(operator) || is_truth && ["&", "|", "^"].contains(operator);
            operands.iter_mut().for_each(|operand| mark(operand, is_truth, is_optional));
        }
    }
}

/// `by_value` gives the family of a name, if it is read as a value. Targets count from 0, as a circuit's do.
pub fn mark_readings<'a>(condition: &mut Condition, by_value: &dyn Fn(&str) -> Option<&'a Family>) {
    let is_target = condition.term.flag == "target";
    match &mut condition.expr {
        Expr::Name(name, None) if is_target && by_value(name).is_some() => name.push(POSITION),
        expr => mark(expr, !is_target, &|name| by_value(name).is_some_and(|it| it.carries == Carries::OptionalValue)),
    }
}

pub fn unmarked(name: &str) -> &str {
    name.trim_end_matches([PRESENCE, POSITION])
}

/// What `none` or a member of an enum stands for, if some signal can carry it.
pub fn constant(alphabet: &Alphabet, name: &str) -> Option<Wire> {
    let number = |family: &Family| match family.axes.last()? {
        _ if name == "none" => (family.carries == Carries::OptionalValue).then_some(1 << ABSENT),
        Axis::Labels(labels) if family.carries != Carries::Truth => {
            labels.iter().position(|it| it == name).map(|it| it as u64)
        }
        _ => None,
    };
    let number = alphabet.inputs.families().iter().chain(alphabet.outputs.families()).find_map(number)?;
    let bits = (0..=ABSENT).map(|place| (String::new(), Lit::from(number >> place & 1 == 1))).collect();
    Some(Wire { bits, is_shared: true, ..Wire::default() })
}

/// The digits of one element, as its marked `name` asks for them. The elements of a sort count from 1.
pub fn read(
    (signals, signal): (&Signals, fn(u32) -> Signal),
    carrier: &Carrier,
    (condition, name): (&Condition, &str),
    bus: &mut Bus,
) -> Result<Vec<(String, Lit)>, Diagnostic> {
    let family = &signals.families()[signals.locate(carrier.signals.start).0];
    let values = decode(carrier, signal, bus);
    let mut number = |first: i64, digits: usize| -> Vec<Lit> {
        let with_digit = |place: usize| (first..).zip(&values).filter(move |it| it.0 >> place & 1 == 1).map(|it| *it.1);
        (0..digits).map(|place| bus.aig.any(with_digit(place))).collect()
    };
    let lits = match (name.chars().last(), &family.axes[family.axes.len() - 1]) {
        (Some(PRESENCE), _) => vec![bus.aig.any(values)],
        (Some(POSITION), _) => number(0, digits(signals, family)),
        (_, &Axis::Range(low, _)) if low < 0 => {
            return Err(condition.term.error(&format!("`{name}` can be negative, and a condition's numbers cannot")));
        }
        (_, axis) => {
            let mut lits =
                number(if let Axis::Range(low, _) = axis { *low } else { axis.sort().is_some().into() }, ABSENT);
            lits.push(if carrier.is_optional { !bus.aig.any(values) } else { Lit::FALSE });
            lits
        }
    };
    Ok(lits.into_iter().map(|lit| (signals.carrier_name(carrier), lit)).collect())
}
