//! Pairs the signals of the two sides of `equiv`.

use rustc_hash::FxHashMap;

use super::{Context, Subject};
use crate::circuit::names::differ_in_level;
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::names::abridge;
use crate::ir::{Alphabet, Renaming, Signals};

/// A name on one side, and its name on the other.
pub type Pair = (String, String);

fn family_names(signals: &Signals) -> impl Iterator<Item = &str> {
    signals.families().iter().map(|family| &*family.name)
}

/// What the second side calls each family of the first. With `guess`, two that are alone in their shape are paired,
/// unless one is named as active low.
fn partners(sides: [&Signals; 2], pairs: &[Pair], guess: bool, context: &Context) -> Vec<String> {
    let partner = |name: &str| {
        let paired = pairs.iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        let mut candidates = paired.filter(|&(a, b)| a == name && family_names(sides[1]).any(|other| other == b));
        candidates.next().map_or(name, |(_, b)| b).to_owned()
    };
    let mut partners: Vec<String> = family_names(sides[0]).map(partner).collect();
    let shape = |side: usize, family: usize| {
        let axes = sides[side].families()[family].axes.iter().filter(|axis| axis.sort().is_some());
        (axes.count(), sides[side].first(family + 1) - sides[side].first(family))
    };
    let others: Vec<&str> = family_names(sides[1]).collect();
    let left: Vec<usize> = (0..partners.len()).filter(|&family| !others.contains(&&*partners[family])).collect();
    let right: Vec<usize> =
        (0..others.len()).filter(|&family| !partners.iter().any(|name| name == others[family])).collect();
    for &family in left.iter().filter(|_| guess) {
        let alike = |side: usize, families: &[usize]| -> Vec<usize> {
            families.iter().copied().filter(|&other| shape(side, other) == shape(0, family)).collect()
        };
        if let ([_], [other]) = (&alike(0, &left)[..], &alike(1, &right)[..])
            && !differ_in_level(&partners[family], others[*other])
        {
            let remark = format!("matching `{}` with `{}` (inferred)", partners[family], others[*other]);
            context.warn(Diagnostic::remark(remark));
            partners[family] = others[*other].to_owned();
        }
    }
    partners
}

/// What must be equal for two signals to match. A circuit's bits have no labels, so there only their order counts.
/// An input's bits mean a value only on a side that reads them as one, but the output `w=1` is `w[1]`.
fn keys(signals: &Signals, names: &[String], by_position: bool, are_inputs: bool) -> Vec<String> {
    let key = |signal: u32| {
        let family = signals.locate(signal).0;
        let place = match by_position {
            true => format!(" {:?} {}", signals.processes_of(signal), signal as usize - signals.first(family)),
            false => {
                let indices = signals.indexed_name(signal).split_off(signals.families()[family].name.len());
                indices.replace(['[', '='], ",").replace(']', "")
            }
        };
        let carrier = signals.carrier(signal).filter(|carrier| are_inputs || by_position && !carrier.is_of_sort);
        format!("{}{place} {:?}", names[family], carrier.map(|carrier| (carrier.is_optional, carrier.is_of_sort)))
    };
    signals.all().map(key).collect()
}

/// For each key of `from`, the position of the same in `to`. No position is given twice.
fn positions(from: &[String], to: &[String]) -> Vec<Option<u32>> {
    let mut by_key: FxHashMap<&String, u32> = to.iter().zip(0..).collect();
    from.iter().map(|key| by_key.remove(key)).collect()
}

fn refuse_unknown_names(alphabets: [&Alphabet; 2], pairs: &[Pair]) -> Result<(), Diagnostic> {
    let known = || alphabets.into_iter().flat_map(|a| [&a.inputs, &a.outputs, &a.movers]).flat_map(family_names);
    let Some(name) = pairs.iter().flat_map(|(a, b)| [a, b]).find(|name| known().all(|known| known != *name)) else {
        return Ok(());
    };
    let error = Diagnostic::error("E0508", format!("`--match`: neither side has a signal `{name}`"));
    Err(match closest(name, known()) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None => error.note(format!("the signals are {}", abridge(&known().map(str::to_owned).collect::<Vec<_>>()))),
    })
}

/// The signal of the second subject for each of the first.
pub fn match_signals(subjects: [&Subject; 2], pairs: &[Pair], context: &Context) -> Result<Renaming, Diagnostic> {
    let alphabets = subjects.map(Subject::alphabet);
    refuse_unknown_names(alphabets, pairs)?;
    let has_pins = subjects.iter().any(|subject| subject.has_pins());
    let has_moves = alphabets.iter().any(|alphabet| alphabet.choice.is_some());
    let kinds = [
        ("inputs", alphabets.map(|alphabet| &alphabet.inputs)),
        ("outputs", alphabets.map(|alphabet| &alphabet.outputs)),
        (if has_moves { "moves" } else { "interleaved instances" }, alphabets.map(|alphabet| &alphabet.movers)),
    ];
    let mut notes = Vec::new();
    let [inputs, outputs, movers] = kinds.map(|(kind, sides)| {
        let names = [partners(sides, pairs, has_pins, context), family_names(sides[1]).map(str::to_owned).collect()];
        let keys = [0, 1].map(|side| keys(sides[side], &names[side], has_pins, kind == "inputs"));
        let found = [positions(&keys[0], &keys[1]), positions(&keys[1], &keys[0])];
        for side in [0, 1] {
            let unmatched: Vec<u32> =
                sides[side].all().filter(|&signal| found[side][signal as usize].is_none()).collect();
            let listed = abridge(&sides[side].names(&unmatched));
            notes.extend(
                (!unmatched.is_empty()).then(|| format!("{kind} only in {}: {listed}", subjects[side].arguments[0])),
            );
        }
        found[0].iter().flatten().copied().collect::<Vec<u32>>()
    });
    if notes.is_empty() {
        return Ok(Renaming { inputs, outputs, movers: if movers.is_empty() { vec![0] } else { movers } });
    }
    let error =
        notes.into_iter().fold(Diagnostic::error("E0508", "the two do not have the same signals"), Diagnostic::note);
    Err(error.help(match alphabets.map(|alphabet| alphabet.processes) {
        [first, second] if first != second => {
            format!("one has {first} processes and the other {second}; `-D` sets them")
        }
        _ if alphabets[0].choice.is_some() != alphabets[1].choice.is_some() => {
            "only one has `schedule any`, under which the moves are the inputs".to_owned()
        }
        _ if has_pins => {
            "`--match grant=gnt` pairs two names; `--ports`, `--shared` and `--tie` choose a circuit's signals"
                .to_owned()
        }
        _ => "`--match A=B` pairs two names".to_owned(),
    }))
}
