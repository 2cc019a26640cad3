use super::{Family, Varying, check_property};
use crate::diagnostic::Source;
use crate::limits::Limits;
use crate::model::{self, Schedule};
use crate::testing::{random_model, random_values, seeded, seeds};
use crate::verify::every_k::{Obstacle, Problem, counting, views};
use crate::verify::protocols::{Wish, random_family};
use crate::verify::{self, Finding, Reduction, Verdict};

const WORK: u64 = 150_000;

pub(super) fn family(text: &str, varying: &str) -> Option<Family> {
    let (model, _) = model::compile(&Source::new("test.ptx", text), &[]).ok()?;
    Family::new(&model, &[], &varying.parse().unwrap()).ok()
}

/// The values that one method proves the claim for, with no exact check beside it.
type Method = fn(&Problem) -> (std::ops::Range<i64>, Option<Obstacle>);

const COUNTING: Method = |problem| match counting::prove(problem, problem.family.first, WORK, &Limits::default()) {
    Ok(proof) => (proof.from..i64::MAX, None),
    Err(partial) => (problem.family.first..partial.holds_below, Some(partial.obstacle)),
};
const VIEWS: Method = |problem| match views::prove(problem, 2, problem.family.first, 4 * WORK, &Limits::default()) {
    Ok(proof) => (proof.from..i64::MAX, None),
    Err(obstacle) => (0..0, Some(obstacle)),
};

/// Checks what a method proves by unreduced runs up to `largest`, as far as they are small. No proof may need its
/// own check to stop it. Returns how many properties were proved for all large values.
fn compare_with_exact_runs(text: &str, constant: &str, method: Method, largest: i64) -> usize {
    let Some(family) = family(text, constant) else { return 0 };
    let is_proved = |&property: &usize| {
        let Ok(problem) = Problem::new(&family, family.open().unwrap(), property) else { return false };
        let (proved, obstacle) = method(&problem);
        assert!(!matches!(obstacle, Some(Obstacle::SelfCheck(..))), "property {property}: {obstacle:?}\n{text}");
        for value in proved.start..proved.end.min(largest + 1) {
            let (model, few) = (family.model(value).unwrap(), Limits::default().with_max_states(Some(4000 >> value)));
            match verify::check_property(&model, &model.properties[property], Reduction::None, &few)
                .map(|it| it.verdict)
            {
                Ok(Verdict::Holds) => {}
                Ok(Verdict::Undecided(_)) => break,
                Ok(Verdict::Fails(_)) => panic!("property {property} was proved, but fails at {value}\n{text}"),
                Err(error) => panic!("property {property} was proved, but {value} has an error: {error:?}\n{text}"),
            }
        }
        obstacle.is_none()
    };
    (0..family.model(family.first).unwrap().properties.len()).filter(is_proved).count()
}

fn compare_protocols(count: u64, constant: &str, method: Method, reads_k: bool, waits: bool) -> usize {
    let proved = seeds(count).map(|seed| {
        let schedules = [Schedule::Interleaved, Schedule::Any, Schedule::Synchronous];
        let schedule = schedules[seed as usize % if reads_k { 3 } else { 2 }];
        let (has_links, has_sort) = (!reads_k && seed % 11 < 3, constant == "D" || seed % 7 < 3);
        let wish = Wish { schedule, uses_ids: seed % 5 < 2, reads_k, has_links, has_sort, waits };
        let text = format!("// seed {seed}\n{}", random_family(&mut fastrand::Rng::with_seed(seed), wish));
        compare_with_exact_runs(&text, constant, method, 6)
    });
    proved.sum()
}

#[test]
fn invariants_proved_by_counting_hold_in_unreduced_runs() {
    let proved = compare_protocols(12, "K", COUNTING, true, false);
    assert!(proved >= 5, "only {proved} were proved");
}

#[test]
fn invariants_proved_by_views_hold_in_unreduced_runs() {
    let proved = compare_protocols(12, "K", VIEWS, false, false);
    assert!(proved >= 4, "only {proved} were proved");
}

#[test]
fn proved_waits_end_in_unreduced_runs() {
    let proved = compare_protocols(12, "K", COUNTING, true, true);
    assert!(proved >= 5, "only {proved} were proved");
}

#[test]
fn proofs_are_sound_for_the_size_of_another_sort() {
    let proved = [COUNTING, VIEWS].map(|method| compare_protocols(6, "D", method, false, false));
    assert!(proved.iter().all(|&proved| proved >= 2), "only {proved:?} were proved");
}

#[test]
fn proofs_are_sound_for_the_whole_language() {
    let claims = "property a: always true;\nproperty b: always count(p in proc: grant[p]) <= 1;\n\
                  property c for p in proc: always !grant[p];\nproperty d: true leadsto exists(p in proc: grant[p]);\n";
    let both = |text: String| {
        [COUNTING, VIEWS].map(|method| compare_with_exact_runs(&(text.clone() + claims), "K", method, 4))
    };
    let proved: usize = seeded(12, random_model).chain(seeded(6, random_values)).flat_map(both).sum();
    assert!(proved >= 4, "only {proved} were proved");
}

#[test]
fn the_least_value_is_read() {
    let least = |text: &str| text.parse::<Varying>().map(|varying| (varying.constant, varying.least)).ok();
    assert_eq!(["K", "K>=3", " K > 2"].map(least), [None, Some(3), Some(3)].map(|least| Some(("K".to_owned(), least))));
    assert_eq!(["K<3", "K=3", "K>=", "K>=-1", "K>=x"].map(least), [const { None }; 5]);
}

const INTERLEAVED: &str = "schedule interleaved; ";

/// The verdict on each property: `holds`, `fails at 40`, or the reason why it is undecided.
fn verdicts(body: &str) -> Vec<String> {
    let family = family(&format!("model m; const K = 3; processes K; {body}"), "K").unwrap();
    let verdict = |property| match check_property(&family, property, Reduction::Symmetry, &Limits::default()) {
        Ok((Finding { verdict: Verdict::Holds, .. }, _)) => "holds".to_owned(),
        Ok((Finding { verdict: Verdict::Fails(_), .. }, values)) => format!("fails at {}", values.fails_at.unwrap()),
        Ok((Finding { verdict: Verdict::Undecided(limit), .. }, _)) => limit.to_string(),
        Err(error) => format!("error {}", error.notes.last().unwrap()),
    };
    (0..family.model(3).unwrap().properties.len()).map(verdict).collect()
}

#[test]
fn a_late_failure_is_found_at_its_least_size() {
    let once = "process c[i] { var d: bool = false; when !d -> { d' = true; EFFECT } }";
    for (shared, effect, claim, expected) in [
        ("", "", "count(p in proc: c[p].d) < 40", "fails at 40"),
        ("var bad: bool = false;", "bad' = K == 40;", "!bad", "fails at 40"),
        ("const N = 2 * K - 1; var bad: bool = false;", "bad' = N > 600;", "!bad", "fails at 301"),
        ("const N = count(p in proc: true); var bad: bool = false;", "bad' = N == 40;", "!bad", "fails at 40"),
        ("var n: 0..K = 0;", "n' = n + 1;", "n != 40", "fails at 40"),
        ("var bad: bool = false;", "bad' = id(i) == 9;", "!bad", "fails at 9"),
        ("var n: 0..39 = 0;", "n' = n + 1;", "true", "error with K = 40"),
        ("var n: 0..min(K, 39) = 0;", "n' = n + 1;", "true", "error with K = 40"),
        ("def f(n: 0..50 - K) = n;", "", "f(11) == 11", "error with K = 40"),
    ] {
        let text = format!("{INTERLEAVED}{shared} {} property p: always {claim};", once.replace("EFFECT", effect));
        assert_eq!(verdicts(&text), [expected], "{text}");
    }
}

#[test]
fn counters_owners_and_ids_are_proved() {
    for body in [
        // A counter of K values that equals a count.
        "var n: 0..K = 0; const HALF = floor(K / 2);
         process c[i] { var on: bool = false;
           when !on && n < HALF -> { on' = true; n' = n + 1; } when on -> { on' = false; n' = n - 1; } }
         property p: always 2 * count(p in proc: c[p].on) <= K;",
        // Two majorities cannot both form.
        "input v; var yes: 0..K = 0; var no: 0..K = 0;
         process c[i] { var d: bool = false; when !d -> { d' = true; if v { yes' = yes + 1; } else { no' = no + 1; } } }
         property p: always 2 * yes <= K || 2 * no <= K;",
        "var owner: proc? = none;
         process c[i] { var on: bool = false; when owner == none -> { owner' = i; }
           when owner == i && !on -> { on' = true; } when on -> { on' = false; owner' = none; } }
         property p for i in proc, j in proc where i != j: always !(c[i].on && c[j].on);",
        // A token ring.
        "var token[p in proc]: bool = id(p) == 1;
         process c[i] { when token[i] && K > 1 -> { token[i]' = false; token[next(i)]' = true; } }
         property p: always count(p in proc: token[p]) == 1;",
        // The lower half of the ids may share.
        "def shares(p: proc) = 2 * id(p) <= K;
         process c[i] { var on: bool = false; when on -> { on' = false; }
           when forall(p in proc where c[p].on: shares(p) && shares(i)) -> { on' = true; } }
         property p for i in proc, j in proc where i != j: always c[i].on && c[j].on => shares(i);",
        // An election by id.
        "process c[i] { var on: bool = true; when on && exists(p in proc: c[p].on && id(p) > id(i)) -> { on' = false; } }
         property p: true leadsto count(p in proc: c[p].on) == 1;",
        "var left: 0..K = K;
         process c[i] { var on: bool = true; when on && left > 1 -> { if flip(1 / left) { on' = false; left' = left - 1; } } }
         property p: true leadsto left == 1;",
    ] {
        assert_eq!(verdicts(&format!("{INTERLEAVED}{body}")), ["holds"], "{body}");
    }
}

#[test]
fn synchronous_models_are_proved() {
    for body in [
        "input r[proc]; output g[proc];
         process c[i] { when r[i] && forall(p in proc where id(p) < id(i): !r[p]) -> { emit g[i]; } }
         property p: always count(p in proc: g[p]) <= 1;",
        "process c[i] { var on: bool = true; var heads: bool = false;
           when on && !heads && exists(p in proc: c[p].on && c[p].heads) -> { on' = false; }
           when on -> { heads' = flip(1/2); } }
         property p: true leadsto count(p in proc: c[p].on) == 1;",
    ] {
        assert_eq!(verdicts(body), ["holds"], "{body}");
    }
}

#[test]
fn an_election_that_can_stall_is_not_proved() {
    let election = |rule: &str| {
        verdicts(&format!(
            "{INTERLEAVED} input stay; def left = count(p in proc: c[p].on);
             process c[i] {{ var on: bool = true; when on && left > 1 {rule} }} property p: true leadsto left == 1;"
        ))
    };
    assert_eq!(election("-> 1/2: { on' = false; } | 1/2: {}"), ["holds"]);
    assert_eq!(election("&& !stay -> { on' = false; }"), ["fails at 2"]);
    assert_eq!(election("&& left != 12 -> { on' = false; }"), ["fails at 12"]);
    assert_eq!(election("-> { if flip(abs(left - 9) / (K + 9)) { on' = false; } }"), ["fails at 9"]);
}

#[test]
fn only_a_fair_rule_has_to_fire() {
    let served = |fair: &str, claim: &str| {
        verdicts(&format!(
            "schedule any; output served[proc];
             process c[i] {{ var waits: bool = true;
               rule spin when waits -> {{}} {fair} rule go when waits -> {{ emit served[i]; waits' = false; }} }}
             property p for i in proc: c[i].waits leadsto {claim};"
        ))
    };
    for claim in ["!c[i].waits", "served[i]"] {
        assert_eq!([served("fair", claim), served("", claim)], [["holds"], ["fails at 1"]], "{claim}");
    }
}

/// From K = 9 on, one process emits for ever and the others are blocked.
#[test]
fn a_blocked_process_makes_no_silent_step() {
    let body = "schedule any; output busy; var boss: proc = uniform(p in proc);
                process c[i] { when i == boss && K > 8 -> { emit busy; } } property p: true leadsto !busy;";
    assert_eq!(verdicts(body), ["fails at 9"]);
}

/// Following two processes refutes `on <= 1`, but must not change what `on` means elsewhere in the claim.
#[test]
fn a_count_that_is_read_twice_is_not_narrowed() {
    let body = "def on = count(p in proc: c[p].d); process c[i] { var d: bool = false; otherwise -> { d' = true; } }
                property p: always forall(n in 0..0 where on > 6: on <= 1);";
    assert_eq!(verdicts(body), ["fails at 7"]);
}

#[test]
fn the_greatest_over_an_enum_loses_no_step() {
    let body = "enum Side { left, right } var side[proc]: Side = left;
                def load = max(s in Side: sum(p in proc where side[p] == s: id(p)));
                property light: always load <= 10; property eventually: true leadsto load <= 10;";
    assert_eq!(verdicts(body), ["fails at 5"; 2]);
}

/// Each process has its own winner, which is an element of the other sort and no process.
#[test]
fn the_best_of_another_sort_may_be_any_of_its_elements() {
    for key in ["id(d)", "-id(d)", "dist(D(1), d)"] {
        let body = format!(
            "schedule interleaved; sort D = 2; var got[proc]: D? = none; var want[proc, d in D]: bool = id(d) == 2;
             process a {{ when K > 11 -> {{ for p in proc {{ got[p]' = argmin(d in D where want[p, d]: {key}); }} }} }}
             property p: always forall(p in proc: got[p] != D(2)); property q: always true;"
        );
        assert_eq!(verdicts(&body), ["fails at 12", "holds"], "{key}");
    }
}

#[test]
fn past_keeps_the_check_of_a_parameter_whose_range_varies() {
    let body = "input a; def was(n: 0..max(9 - K, 0)) = past(a) || n > 0; property p: always was(3);";
    assert_eq!(verdicts(body), ["error with K = 7"]);
}

#[test]
fn past_may_be_read_through_a_def_with_constant_arguments() {
    let body = "input a; def was(n: 0..3) = past(a) || n > 0; def twice = was(3) && was(2); property p: always twice;";
    assert_eq!(verdicts(body), ["holds"]);
}

/// Each of these starts is bad only for processes that are far apart.
#[test]
fn initial_views_are_those_of_every_size() {
    for (variable, far) in [
        ("", "next(i) != j && next(j) != i"),
        ("var peer[p in proc]: proc = uniform(q in proc where q != p);", "peer[i] != j && peer[j] != i"),
        ("var peer[p in proc]: proc = next(next(p));", "peer[i] != j && peer[j] != i && peer[i] != i"),
    ] {
        let text = format!(
            "model m; const K = 3; processes K; schedule interleaved; {variable}
             property p for i in proc, j in proc where i != j: always !({far});"
        );
        let family = family(&text, "K").unwrap();
        let result = views::prove(
            &Problem::new(&family, family.open().unwrap(), 0).unwrap(),
            2,
            1,
            100 * WORK,
            &Limits::default(),
        );
        assert!(matches!(result, Err(Obstacle::Run { .. })), "{text}");
    }
}

/// Each is false for some K that the views have to stand for, and only because of the witnesses that a step needs.
#[test]
fn views_leave_room_for_every_witness() {
    let stages = |guard: &str, effect: &str, claim: &str| {
        let if_read = |name: &str, code: &'static str| if [guard, effect].concat().contains(name) { code } else { "" };
        let remember = if_read("c[a]", "if n == 1 { a' = i; } if n == 2 { b' = i; }");
        let point = if_read("peer", "rule point(j in proc) when s == 3 -> { peer' = j; }");
        format!(
            "model m; const K = 3; processes K; schedule any;
             var bad: bool = false; var a: proc? = none; var b: proc? = none;
             process c[i] {{ var s: 0..4 = 0; var peer: proc? = none;
               rule go(n in 1..4) when s == 0 -> {{ s' = n; {remember} }} {point}
               when s == 4 && {guard} -> {{ {effect} }} }}
             property p: always {claim};"
        )
    };
    let has = |stage| format!("exists(j{stage} in proc: c[j{stage}].s == {stage})");
    let texts = [
        stages(&[1, 2, 3].map(has).join(" && "), "bad' = true;", "!bad"),
        stages("count(j in proc: c[j].s == 1) >= 4", "bad' = true;", "!bad"),
        stages("count(j in proc: c[j].s == 1) == 4", "bad' = true;", "!bad"),
        stages(&has(3), "if a != none && b != none && a != b && c[a].s != c[b].s { bad' = true; }", "!bad"),
        stages("exists(j in proc: c[j].peer != none && c[c[j].peer].s == 1)", &format!("bad' = {};", has(2)), "!bad"),
        stages(&[1, 2].map(has).join(" && "), "for j in proc where c[j].s == 3 { bad' = true; }", "!bad"),
        stages(&[1, 2].map(has).join(" && "), "for j in proc where c[j].s == 3 { a' = j; }", "true"),
        stages("id(i) > 2", "bad' = true;", "!bad"),
        stages("c[next(next(next(i)))].s == 1 && c[next(i)].s == 2 && c[prev(i)].s == 3", "bad' = true;", "!bad"),
        stages("false", "", "sum(j in proc: 1 / (5 - count(k in proc: c[k].s == 1))) > 0 || true"),
        stages("false", "", "count(j in proc: c[j].s == 1) <= 5"),
    ];
    let finds_a_run = |text: &&String| {
        let family = family(text, "K").unwrap();
        let problem = Problem::new(&family, family.open().unwrap(), 0).unwrap();
        let result = views::prove(&problem, 2, 1, 4 * WORK, &Limits::default()).err();
        assert!(!matches!(result, None | Some(Obstacle::SelfCheck(..))), "{result:?}\n{text}");
        matches!(result, Some(Obstacle::Run { .. }))
    };
    assert!(texts.iter().filter(finds_a_run).count() >= 5);
}
