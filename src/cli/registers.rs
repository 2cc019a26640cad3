//! `ptxc equiv` on two register automata.

use std::fmt::Write;
use std::sync::Arc;

use serde_json::json;

use super::session::{Exit, Outcome, Report, Session, Tone};
use crate::diagnostic::{Diagnostic, Source, closest};
use crate::model::Define;
use crate::registers::{self, Automaton, Letter, Refusal, Run, Verdict, Witness, xml};
use crate::syntax;

const METHOD: &str = "symbolic bisimulation";
/// Of a longer witness the screen shows this many steps at each end.
const STEPS_AT_EACH_END: usize = 8;
const REGISTERS_SHOWN: usize = 4;

pub fn is_automaton(source: &Source) -> bool {
    xml::is_xml(&source.text) || syntax::is_automaton(&source.text)
}

pub fn equiv(a: &Arc<Source>, b: &Arc<Source>, defines: &[Define], session: &Session) -> Outcome {
    let mut automata = compile_both([a, b], defines, session)?;
    let spelling = match_spelling(&mut automata);
    let automata = automata.each_ref();
    let mut report = match registers::compare(automata, &session.limits)? {
        Verdict::Equivalent { tuples } => {
            let verdict = session.paint(Tone::Good, "equivalent");
            let text = format!(
                "{verdict}: {} and {} accept the same words\n  proved by {METHOD}, from {}\n",
                a.name,
                b.name,
                counted(tuples, "tuple")
            );
            Report { exit: Exit::Holds, text, json: json!({ "verdict": "equivalent", "method": METHOD }) }
        }
        Verdict::Different(witness) => difference(automata, &witness, session),
    };
    report.text.extend(spelling);
    Ok(report)
}

fn compile_both(
    sources: [&Arc<Source>; 2],
    defines: &[Define],
    session: &Session,
) -> Result<[Automaton; 2], Vec<Diagnostic>> {
    let compile = |source: &Arc<Source>| match xml::is_xml(&source.text) {
        true => xml::read(source),
        false => registers::compile(source, defines),
    };
    let compiled = match rayon::join(|| compile(sources[0]), || compile(sources[1])) {
        (Ok(first), Ok(second)) => [first, second],
        (Err(errors), _) if sources[0] == sources[1] => return Err(errors),
        (first, second) => return Err([first.err(), second.err()].into_iter().flatten().flatten().collect()),
    };
    let constants: Vec<&str> = compiled.iter().flat_map(|one| &one.constants).map(String::as_str).collect();
    if let Some(Define { name, .. }) = defines.iter().find(|define| !constants.contains(&define.name.as_str())) {
        let error = Diagnostic::error("E0720", format!("-D {name}: neither automaton has a constant `{name}`"));
        return Err(vec![match closest(name, constants) {
            Some(similar) => error.help(format!("did you mean `{similar}`?")),
            None => error,
        }]);
    }
    let distinct = if sources[0] == sources[1] { &compiled[..1] } else { &compiled[..] };
    distinct.iter().flat_map(|one| &one.warnings).for_each(|warning| session.warn(warning.clone()));
    Ok(compiled.map(|one| one.automaton))
}

/// XML has no indexed tags, so `t[1]` is written `t1` there. Returns a line that says so, if it applies.
fn match_spelling([first, second]: &mut [Automaton; 2]) -> Option<String> {
    let (form, document) = match [&first, &second].map(|automaton| xml::is_xml(&automaton.source.text)) {
        [false, true] => (first, second),
        [true, false] => (second, first),
        _ => return None,
    };
    let renamed = form.adopt_spelling(document);
    let (indexed, flat) = renamed.first()?;
    let others = if renamed.len() > 1 { ", and so on" } else { "" };
    Some(format!("  the tag `{indexed}` is taken to be the XML file's `{flat}`{others}\n"))
}

fn difference(automata: [&Automaton; 2], witness: &Witness, session: &Session) -> Report {
    let [accepts, rejects] = [witness.accepted_by, 1 - witness.accepted_by].map(|side| &automata[side].source.name);
    let word: Vec<_> = witness.word.iter().map(|letter| json!({ "tag": letter.tag, "datum": letter.datum })).collect();
    let json = json!({
        "verdict": "different",
        "method": METHOD,
        "witness": { "word": word, "accepted_by": accepts, "rejected_by": rejects },
    });
    let mut text = format!(
        "{}: {accepts} accepts a word of {} that {rejects} rejects; no shorter word tells them apart\n\n",
        session.paint(Tone::Bad, "different"),
        counted(word.len(), "step"),
    );
    if !session.json {
        let mut runs = automata.map(Run::new);
        text += &table(&rows(&mut runs, automata, &witness.word), session);
        text += &last_step(runs, automata, witness, session);
    }
    Report { exit: Exit::Fails, text, json }
}

/// Both runs side by side. They are left just before the last letter.
fn rows(runs: &mut [Run; 2], automata: [&Automaton; 2], word: &[Letter]) -> Vec<[String; 4]> {
    let row = |step: &str, letter: &str, [first, second]: [String; 2]| [step.into(), letter.into(), first, second];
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

fn table(rows: &[[String; 4]], session: &Session) -> String {
    let [steps, letters, firsts] =
        [0, 1, 2].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let mut text = String::new();
    for (index, [step, letter, first, second]) in rows.iter().enumerate() {
        let line = format!("  {step:>steps$}  {letter:letters$}   {first:firsts$}   {second}");
        let is_strong = index == 0 || index == rows.len() - 1;
        let _ = writeln!(
            text,
            "{}",
            if is_strong { session.paint(Tone::Strong, line.trim_end()) } else { line.trim_end().into() }
        );
    }
    text
}

/// Points at the transition that takes the last letter, and says why the other automaton has none.
fn last_step(mut runs: [Run; 2], automata: [&Automaton; 2], witness: &Witness, session: &Session) -> String {
    let (word, mut text) = (&witness.word, String::from("\n"));
    let Some(letter @ Letter { tag, datum }) = word.last() else { return text };
    for side in [witness.accepted_by, 1 - witness.accepted_by] {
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

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
