//! What a relaxed protocol settles, against the list with the whole protocol.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{SIGNALS, arbiter, waits_of};
use crate::audit::{Claim, Found, Held, Question, Relaxation, RelaxedAuditor, Tie, replay};
use crate::budget::Budget;
use crate::limits::Limits;
use crate::listing::Listing;
use crate::lower::Program;
use crate::marked::Bound;
use crate::testing::{compile, seeded};

/// Its steps name no port, or only the first. Its start may name them all.
fn random_symmetric_arbiter(rng: &mut Rng) -> String {
    let ports = rng.usize(3..=4);
    let mut one_of = |texts: &[&str]| texts[rng.usize(..texts.len())].replace('K', &ports.to_string());
    let start = one_of(&["order[p]", "id(p)", "K + 1 - id(p)"]);
    let asks = one_of(&["req[p]", "req[p]", "noted[p]", "req[p] && noted[p]", "req[p] && last != p", "(req[p] || go)"]);
    let guard = one_of(&["true", "true", "go", "(go || last == none)", "forall(p in proc: !noted[p] || req[p])"]);
    let pick = one_of(&["argmin(_: rank[p])", "argmin(_: rank[p])", "argmax(_: rank[p])", "uniform(_)"]);
    let pick = pick.replace('_', &format!("p in proc where {asks}"));
    let moves = one_of(&["true", "true", "true", "go", "flip(1/2)", "last != winner", "winner != proc(1)"]);
    let second = one_of(&["", "", "", "if last != none && go { emit gnt[last]; }"]);
    let notes = if asks.contains("noted") || guard.contains("noted") { "req[p]" } else { "false" };
    let assumption = one_of(&["", "", "", "", "assume go || !forall(p in proc: req[p]);"]);
    format!(
        "model random;\nprocesses {ports};\n{SIGNALS}process arbiter {{
  init order = shuffle();
  var rank[p in proc]: 1..{ports} = {start};
  var noted[proc]: bool = false;
  var last: proc? = none;
  when {guard} && exists(p in proc: {asks}) -> {{
    let winner = {pick};
    emit gnt[winner]; {second}
    last' = winner;
    for p in proc {{ noted[p]' = {notes} && p != winner; }}
    if {moves} {{
      rank[winner]' = {ports};
      for p in proc where rank[p] > rank[winner] {{ rank[p]' = max(1, rank[p] - 1); }}
    }}
  }}
  otherwise -> {{ last' = none; for p in proc {{ noted[p]' = {notes}; }} }}
}}\n{assumption}\n"
    )
}

#[test]
fn a_relaxed_protocol_gives_the_same_answers_or_none() {
    let (limits, mut seen, mut counts) = (Limits::default(), BTreeSet::new(), [0; 2]);
    for text in seeded(36, random_symmetric_arbiter) {
        let program = Program::new(compile(&text));
        let arbiter = arbiter(&program);
        // A tie could leave an assumption no step.
        let level = [None, Some(true), Some(false)][text.len() % 3].filter(|_| !text.contains("assume"));
        let ties = Vec::from_iter(level.map(|level| Tie { name: "go".to_owned(), level }));
        let Some(relaxation) = Relaxation::new(&Held::new(&arbiter, &ties)) else { continue };
        let expected = waits_of(Held::new(&arbiter, &ties), &Listing, false);
        for question in Question::all(&arbiter) {
            let (port, mut auditor) = (question.port(), RelaxedAuditor::new(&relaxation, question.port(), &Listing));
            let found = auditor.as_mut().unwrap().answer(question, &mut Budget::unbounded(&limits));
            counts[usize::from(found.is_ok())] += 1;
            let of_port = expected.ports[port].clone();
            match (question, found) {
                (_, Err(_)) => {}
                (_, Ok(Found::Count(count))) => {
                    let most = expected.most_at_once.clone().unwrap().value;
                    let (value, claim) = match question {
                        Question::Wait(_) => (of_port.wait.unwrap().value, Claim::Wait(port, count.value)),
                        Question::Overtakes(_) => {
                            (of_port.overtakes.unwrap().value, Claim::Overtakes(port, count.value))
                        }
                        _ => (Bound::Finite(most as u64), Claim::AtOnce(most)),
                    };
                    assert_eq!(count.value, value, "{question:?}\n{text}");
                    count.run.inspect(|run| assert!(replay(&arbiter, run, claim, &limits).is_ok(), "{text}"));
                    seen.insert(value);
                }
                (Question::Starves(_), Ok(found)) => {
                    assert_eq!(found.truth().value, of_port.starves.unwrap().value, "{text}")
                }
                (Question::Stuck(_), Ok(found)) => {
                    assert_eq!(found.truth().value, of_port.stuck.unwrap().value, "{text}")
                }
                (_, Ok(found)) => assert_eq!(found.truth().value, of_port.blocked.unwrap().value, "{text}"),
            }
        }
    }
    assert!(seen.len() >= 5 && counts[0] > 0 && counts[1] > 2 * counts[0], "{seen:?} {counts:?}");
}
