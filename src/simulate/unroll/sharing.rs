//! Writes quantifiers so that similar ones share their operations.
//!
//! "p is first if no other that asks comes before it" takes N comparisons for each p. As "p comes no later than the
//! least that asks", it takes one, and that least is the same wire for every p.

use std::collections::BTreeMap;

use crate::simulate::tape::{Builder, ONE, Op, Wire, ZERO};

/// Fewer comparisons with one value are not worth joining.
const FEWEST_JOINED: usize = 3;

/// Applies `Or`, `Min` or `Max` to them all. The tree's shape follows the wires' numbers, so that sets which
/// differ in one wire share all but one path of it.
pub fn reduce(tape: &mut Builder, op: Op, mut wires: Vec<Wire>) -> Option<Wire> {
    fn tree(tape: &mut Builder, op: Op, wires: &[Wire]) -> Wire {
        let Some(bit) = (wires[0].0 ^ wires[wires.len() - 1].0).checked_ilog2() else { return wires[0] };
        let (low, high) = wires.split_at(wires.partition_point(|wire| wire.0 >> bit & 1 == 0));
        let (low, high) = (tree(tape, op, low), tree(tape, op, high));
        tape.apply(op, low, high)
    }
    wires.sort_unstable();
    (!wires.is_empty()).then(|| tree(tape, op, &wires))
}

/// A Boolean wire, and whether it stands for itself and not for its negation.
type Literal = (Wire, bool);

fn literal(tape: &Builder, wire: Wire, holds: bool) -> Literal {
    tape.negated(wire).map_or((wire, holds), |other| (other, !holds))
}

/// Two literals whose conjunction is this Boolean.
fn factors(tape: &Builder, wire: Wire) -> [Literal; 2] {
    let (inner, holds) = literal(tape, wire, true);
    match (tape.operation(inner), holds) {
        (Some((Op::And, [a, b, _])), true) | (Some((Op::Or, [a, b, _])), false) => {
            [a, b].map(|it| literal(tape, it, holds))
        }
        (Some((Op::Less, [a, b, _])), true) if tape.range(a) == (0, 1) && tape.range(b) == (0, 1) => {
            [literal(tape, a, false), literal(tape, b, true)]
        }
        _ => [(inner, holds), (ONE, true)],
    }
}

/// A comparison of one value with some other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Test {
    value: Wire,
    /// It is `value < other`, and not `other < value`.
    is_left: bool,
    holds: bool,
}

/// Each way to read a Boolean as a test against another wire, under a condition.
fn readings(tape: &Builder, wire: Wire) -> Vec<(Test, Wire, Literal)> {
    let ([first, second], mut readings) = (factors(tape, wire), Vec::new());
    for ((comparison, holds), condition) in [(first, second), (second, first)] {
        if let Some((Op::Less, [left, right, _])) = tape.operation(comparison) {
            let sides = [(left, true, right), (right, false, left)].into_iter();
            let sides = sides.filter(|side| tape.as_constant(side.0).is_none());
            readings.extend(sides.map(|(value, is_left, other)| (Test { value, is_left, holds }, other, condition)));
        }
    }
    readings
}

/// Whether the test holds against some other whose condition is met. It then does against the extreme one.
fn against_extreme(tape: &mut Builder, test: Test, others: &[(Wire, Literal)]) -> Wire {
    let ((low, high), margin) = (tape.range(test.value), i64::from(!test.holds));
    let (op, failing) = if test.is_left == test.holds { (Op::Max, low - margin) } else { (Op::Min, high + margin) };
    let failing = tape.constant(failing);
    let masked = |&(other, (condition, holds)): &(Wire, Literal)| match holds {
        true => tape.select(condition, other, failing),
        false => tape.select(condition, failing, other),
    };
    let others = others.iter().map(masked).collect();
    let extreme = reduce(tape, op, others).unwrap_or(failing);
    let (left, right) = if test.is_left { (test.value, extreme) } else { (extreme, test.value) };
    let is_less = tape.apply(Op::Less, left, right);
    if test.holds { is_less } else { tape.not(is_less) }
}

/// Whether one of these Booleans is true.
pub fn any(tape: &mut Builder, wires: Vec<Wire>) -> Wire {
    let (readings, mut counts) = (Vec::from_iter(wires.iter().map(|&wire| readings(tape, wire))), BTreeMap::new());
    readings.iter().flatten().for_each(|reading| *counts.entry(reading.0).or_insert(0) += 1);
    let commonest = counts.into_iter().filter(|it| it.1 >= FEWEST_JOINED).max_by_key(|it| it.1).map(|it| it.0);
    let (mut others, mut rest) = (Vec::new(), Vec::new());
    for (wire, readings) in wires.into_iter().zip(readings) {
        match readings.into_iter().find(|reading| Some(reading.0) == commonest) {
            Some((_, other, condition)) => others.push((other, condition)),
            None => rest.push(wire),
        }
    }
    rest.extend(commonest.map(|test| against_extreme(tape, test, &others)));
    reduce(tape, Op::Or, rest).unwrap_or(ZERO)
}
