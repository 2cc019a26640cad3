//! `ptxc equiv` on two register automata.

use std::sync::Arc;

use super::session::{Outcome, Session, Tone};
use super::text::{counted, table};
use crate::diagnostic::{Diagnostic, Source, closest};
use crate::model::Define;
use crate::query::registers::{self, Report, Witness};
use crate::registers::{Automaton, Letter, Refusal, Run};

/// Of a longer witness the screen shows this many steps at each end.
const STEPS_AT_EACH_END: usize = 8;
const REGISTERS_SHOWN: usize = 4;

pub fn equiv(sources: [&Arc<Source>; 2], defines: &[Define], session: &Session) -> Outcome {
    let report = registers::answer(sources, [defines; 2], session)?;
    session.present(report.status(), &report, || text(&report, session))
}

fn text(report: &Report, session: &Session) -> String {
    let automata = report.automata.each_ref();
    let mut text = match &report.witness {
        None => {
            let ([first, second], tuples) = (automata.map(|it| &it.source.name), counted(report.tuples, "tuple"));
            let (verdict, method) = (session.paint(Tone::Good, "equivalent"), report.method);
            format!("{verdict}: {first} and {second} accept the same words\n  proved by {method}, from {tuples}\n")
        }
        Some(witness @ Witness { word, accepted_by, rejected_by, .. }) => {
            let (verdict, mut runs) = (session.paint(Tone::Bad, "different"), automata.map(Run::new));
            format!(
                "{verdict}: {accepted_by} accepts a word of {} that {rejected_by} rejects; no shorter word tells them \
                 apart\n\n{}{}",
                counted(word.len(), "step"),
                table(&rows(&mut runs, automata, word)),
                last_step(runs, automata, witness, session),
            )
        }
    };
    if let Some((indexed, flat)) = report.respelt.first() {
        let others = if report.respelt.len() > 1 { ", and so on" } else { "" };
        text += &format!("  the tag `{indexed}` is taken to be the XML file's `{flat}`{others}\n");
    }
    text
}

/// Both runs side by side. They are left just before the last letter.
fn rows(runs: &mut [Run; 2], automata: [&Automaton; 2], word: &[Letter]) -> Vec<Vec<String>> {
    let row = |step: &str, letter: &str, [first, second]: [String; 2]| vec![step.into(), letter.into(), first, second];
    let mut rows = vec![
        row("step", "letter", automata.map(|automaton| automaton.source.name.clone())),
        row("", "", runs.each_ref().map(|run| configuration(run, 0))),
    ];
    let hidden = STEPS_AT_EACH_END + 1..=word.len().saturating_sub(STEPS_AT_EACH_END);
    let is_abridged = hidden.clone().count() > 2;
    for (step, letter) in (1..).zip(word) {
        let runs = if step == word.len() { &mut runs.clone() } else { &mut *runs };
        let accepted = runs.each_mut().map(|run| run.step(letter).is_ok());
        if !(is_abridged && hidden.contains(&step)) {
            let cell =
                |side: usize| if accepted[side] { configuration(&runs[side], letter.datum) } else { "rejects".into() };
            rows.push(row(
                &step.to_string(),
                &format!("{} d{}", letter.tag.escape_debug(), letter.datum),
                [0, 1].map(cell),
            ));
        } else if step == *hidden.start() {
            rows.push(row("...", "", [format!("({} more in --json)", hidden.clone().count()), String::new()]));
        }
    }
    rows
}

/// The state and its registers. Of many registers, the first few and the one with `datum` are shown.
fn configuration(run: &Run, datum: usize) -> String {
    let held = run.state().registers.len();
    let mut cells: Vec<String> = (run.contents().enumerate())
        .map(|(slot, (register, content))| match held <= REGISTERS_SHOWN || slot < 2 || content == datum {
            true => format!("{register}: d{content}"),
            false => "...".to_owned(),
        })
        .collect();
    cells.dedup();
    let name = run.state().name.escape_debug();
    if held == 0 { name.to_string() } else { format!("{name} {{{}}}", cells.join(", ")) }
}

/// Points at the transition that takes the last letter, and says why the other automaton has none.
fn last_step(mut runs: [Run; 2], automata: [&Automaton; 2], witness: &Witness, session: &Session) -> String {
    let (word, mut text) = (&witness.word, String::from("\n"));
    let Some(letter @ Letter { tag, datum }) = word.last() else { return text };
    for side in [witness.accepting_side, 1 - witness.accepting_side] {
        let (source, state) = (&automata[side].source, runs[side].state());
        let (name, step) = (&state.name, format!("`{tag} d{datum}`"));
        let rejects = Diagnostic::remark(format!("{} rejects {step}", source.name));
        let remark = match runs[side].step(letter) {
            Ok(transition) => Diagnostic::remark(format!("{} takes {step}", source.name)).at(transition.span, ""),
            Err(Refusal::UnknownTag) => {
                let rejects =
                    rejects.at(state.span, format!("neither `{name}` nor any other state has the tag `{tag}`"));
                let is_theirs_alone = |other: &&str| !automata[1 - side].tags.iter().any(|known| known == other);
                match closest(tag, automata[side].tags.iter().map(String::as_str)).filter(is_theirs_alone) {
                    Some(similar) => rejects.help(format!("it has `{similar}`; is that meant to be the same tag?")),
                    None => rejects,
                }
            }
            Err(Refusal::NoTransition) => rejects.at(state.span, format!("`{name}` has no transition on `{tag}`")),
            Err(Refusal::NotRead(register)) => rejects.at(
                state.span,
                format!("`{name}` holds d{datum} in register {register}, which `{tag}` does not read there"),
            ),
            Err(Refusal::NotHeld) => rejects
                .at(state.span, format!("`{name}` does not hold d{datum}, and `{tag}` only reads registers there")),
            Err(Refusal::NotNew(transition)) => {
                let first = 1 + word.iter().take_while(|earlier| earlier.datum != *datum).count();
                rejects
                    .at(transition.span, format!("this needs a datum never seen before, but step {first} had d{datum}"))
            }
        };
        text += &remark.in_source(source).render(session.colour);
    }
    text.trim_end().to_owned() + "\n"
}
