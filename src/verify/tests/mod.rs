mod brute_force;
mod random;

use super::{Case, Finding, Observer, Reduction, Run, Vacuity, Verdict, check_property};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits};
use crate::listing::Listing;
use crate::marked::{Bound, Observed};
use crate::model::Model;
use crate::testing::searches::finish;
use crate::testing::{compile, formulas, protocols};

fn check_under(text: &str, reduction: Reduction, limits: &Limits) -> Result<Finding, Diagnostic> {
    let model = compile(&format!("model m; {text}"));
    check_property(&model, &model.properties[0], reduction, limits)
}

fn every_run_ends(model: &Model) -> bool {
    let observer = Observer::of_survival(Observed::new(model.into(), model.clone()));
    let mut case = Case::open(observer.under(Reduction::Symmetry.group(model.into(), &[])), &Listing).unwrap();
    !finish(true, |budget| budget.turn(|budget| case.can_survive(budget)))
}

fn check(text: &str) -> Finding {
    check_under(text, Reduction::Symmetry, &Limits::default()).unwrap()
}

fn holds(text: &str) -> bool {
    let [plain, reduced] = [Reduction::None, Reduction::Symmetry].map(|reduction| {
        match check_under(text, reduction, &Limits::default()).unwrap().verdict {
            Verdict::Undecided(limit) => panic!("{limit}"),
            verdict => matches!(verdict, Verdict::Holds),
        }
    });
    assert_eq!(plain, reduced, "{text}");
    reduced
}

fn error(text: &str) -> Diagnostic {
    check_under(text, Reduction::Symmetry, &Limits::default()).unwrap_err()
}

fn run(finding: Finding) -> Run {
    let Verdict::Fails(counterexample) = finding.verdict else { panic!("{finding:?}") };
    counterexample.run.unwrap()
}

#[test]
fn fairness_follows_instances_through_renamings() {
    let token = |rules: &str| {
        format!(
            "processes 3; schedule interleaved; output done; var holder: proc = uniform(p in proc);
             process node[i] {{ {rules} }} property p: true leadsto done;"
        )
    };
    // In both, the quotient is one state on which the holder's move is a loop.
    assert!(holds(&token("when holder != i -> { emit done; }")));
    assert!(!holds(&token("when holder != i -> { emit done; } otherwise -> { holder' = next(i); }")));
    // The token goes back and forth between two processes, so the third never moves unless it is done.
    let pair = "var other: proc = uniform(p in proc where p != holder); process node[i] {
        when holder == i -> { holder' = other; other' = i; } otherwise -> { emit done; } }";
    assert!(holds(&token("").replace("process node[i] {  }", pair)));
}

#[test]
fn hidden_symmetry_is_used_only_where_it_is_sound() {
    let checked = |model: &str, claim: &str| {
        let text = format!("processes 2; {model} property p for i in proc: {claim};");
        (holds(&text), check(&text).cases_checked)
    };
    let lottery = "output win[proc]; process a { otherwise -> { emit win[weighted(p in proc: id(p))]; } }";
    assert_eq!(checked(lottery, "reachable win[i]"), (true, 1));
    assert_eq!(checked(lottery, "reachable win[i] && id(i) == 1"), (false, 2));

    // Both processes win half the time, but only the coin of process 2 can be seen before the bet.
    let early = "input bet[proc]; output win[proc]; var coin: bool = flip(1/2); process a { otherwise -> {
        coin' = flip(1/2); for p in proc { if bet[p] == (if id(p) == 2 { coin } else { flip(1/2) }) { emit win[p]; } } } }";
    assert_eq!(checked(early, "true leadsto win[i]"), (false, 2));
    assert_eq!(checked(early, "true leadsto win[i] within 1"), (false, 1));

    let hidden = "output tick[proc]; var odd[p in proc]: bool = id(p) == 1;
        process a { otherwise -> { for p in proc { emit tick[p]; } } }";
    assert_eq!(checked(hidden, "true leadsto tick[i]"), (true, 1));
    assert_eq!(checked(hidden, "reachable odd[i]"), (false, 2));
    assert_eq!(checked(&hidden.replace("id(p) == 1", "id(p) % 3 != 0"), "reachable odd[i]"), (true, 1));

    // Nothing is ever emitted, and only the sink tells the two apart.
    assert_eq!(checked("input req[proc]; assume !req[proc(2)];", "reachable req[i]"), (false, 2));
}

const OWNED: &str = "processes 2; input req[proc]; output grant[proc]; var owner: proc? = none;
    process a { when exists(p in proc: req[p]) -> {
        let w = uniform(p in proc where req[p]); emit grant[w]; owner' = w; } }";

#[test]
fn past_is_false_at_first_and_then_one_step_behind() {
    let always = |claim: &str| holds(&format!("{OWNED} property p for i in proc: always {claim};"));
    assert!(!always("past(true)"));
    assert!(always("past(grant[i]) => owner == i"));
    assert!(always("past(past(grant[i])) => past(owner == i)"));
    assert!(!always("past(past(grant[i])) => owner == i"));
    let by_def = |claim: &str| {
        holds(&format!("{OWNED} def was(p: proc?) = past(owner == p); property p: always past(true) => {claim};"))
    };
    assert!(by_def("was(none) != exists(p in proc: was(p))"));
    assert!(!by_def("was(owner)"));
    let twenty = "processes 20; input req[proc]; def held(p: proc) = past(req[p]) && req[p];";
    assert_eq!(check(&format!("{twenty} property p for i in proc: always held(i) => req[i];")).states, 2);
    let counted = "processes 1; var n: 0..3 = 0; process a { when n < 3 -> { n' = n + 1; } }";
    assert!(holds(&format!("{counted} property p: always n > 0 => exists(m in 0..n: past(n == m));")));
}

#[test]
fn an_error_in_past_counts_only_when_it_is_read() {
    assert!(holds(&format!("{OWNED} property p: always past(owner != none) && past(grant[owner]) => owner != none;")));
    assert_eq!(error(&format!("{OWNED} property p: always !past(grant[owner]) || true == true;")).code, "E0418");
    let lanes = "processes 1; input a[0..2]; assume forall(n in 0..2 where n > 0: past(a[n - 1]) => a[n]);";
    assert!(holds(&format!("{lanes} property p: always past(past(a[0])) => a[2];")));
}

#[test]
fn past_refuses_what_it_cannot_remember() {
    let claim = |claim: &str| error(&format!("processes 1; var n: 0..9 = 1; property p: always {claim};")).code;
    assert_eq!(claim("exists(m in 0..n * n: past(n == m))"), "E1001");
    assert_eq!(claim("exists(m in 0..9999999: past(n == m))"), "E1002");
}

#[test]
fn before_lets_a_tie_pass_and_promises_no_goal() {
    let claim =
        |assume: &str| holds(&format!("processes 1; input p, q, r; {assume} property x: p leadsto q before r;"));
    assert!(claim("assume r => q;"));
    assert!(claim("assume !q && !r;"));
    assert!(!claim("assume !q && (p == r);"));
}

#[test]
fn an_error_on_the_quotient_comes_with_a_real_input() {
    let text = "processes 3; schedule interleaved;
        process c[i] { var n: 0..2 = 0; otherwise -> { n' = n + 1; } } property p: always true;";
    let inputs = error(text).inputs.clone().unwrap();
    assert!(inputs.len() == 3 && inputs.iter().all(|step| *step == inputs[0]), "{inputs:?}");
    // The claim fails in the first step, and has no value in the second.
    let late = "processes 1; var n: 0..1 = 1; process a { otherwise -> { n' = 0; } } property p: always 1 / n == 2;";
    assert_eq!(error(late).code, "E0401");
}

#[test]
fn bounds_of_binders_may_read_earlier_ones() {
    let finding = check("processes 4; property p for i in proc, n in 2..id(i), m in n..3: always n + m < 9;");
    assert_eq!((finding.cases, finding.cases_checked), (8, 3));
    assert_eq!(check("processes 2; property p for n in 3..2, m in n..4: always false;").warnings[0].code, "W1002");
}

#[test]
fn empty_successes_are_pointed_out() {
    let idle = check(&format!("{OWNED} property p for i in proc: grant[i] && !req[i] leadsto false;"));
    assert_eq!(idle.warnings[0].code, "W1001");
    assert!(check(&format!("{OWNED} property p for i in proc: always grant[i] => req[i];")).warnings.is_empty());
    let sinks = |text: &str| every_run_ends(&compile(&format!("model m; processes 2; var ok: bool = true; {text}")));
    assert!(sinks("assume ok; process a { otherwise -> { ok' = flip(0.99); } }"));
    assert!(!sinks("input go; assume ok; process a { when go -> { ok' = false; } }"));
    assert!(sinks("schedule interleaved; assume ok; process a { otherwise -> { ok' = false; } } process b {}"));
}

#[test]
fn a_huge_bound_is_refuted_by_a_loop() {
    let finding = check(&format!("{OWNED} property p for i in proc: req[i] leadsto grant[i] within 1000000000000;"));
    assert_eq!(finding.least_bound, Some(Bound::Unbounded));
    let run = run(finding);
    assert_eq!((run.trace.steps.len(), run.trace.repeats_from), (2, Some(1)));
}

#[test]
fn a_limit_leaves_a_claim_undecided_unless_it_has_failed_already() {
    let within_limit = |claim: &str| {
        let counter = "processes 1; input go; var n: 0..999 = 0; process a { when go -> { n' = min(n + 1, 999); } }";
        let limits = Limits { max_states: 50, ..Limits::default() };
        check_under(&format!("{counter} property p: {claim};"), Reduction::Symmetry, &limits).unwrap()
    };
    for claim in ["always n < 999", "reachable n == 999", "go leadsto past(go)", "n == 99 leadsto false within 1"] {
        assert!(matches!(within_limit(claim).verdict, Verdict::Undecided(Limit::States(50))), "{claim}");
    }
    assert_eq!(run(within_limit("always n < 9")).trace.steps.len(), 10);
    assert_eq!(run(within_limit("n == 2 leadsto n == 3 within 4")).trace.steps.len(), 7);
    let starved = within_limit("n == 2 leadsto n == 3");
    assert_eq!((starved.notes.len(), run(starved).trace.steps.len()), (1, 3));
}

#[test]
fn a_trap_stays_small_where_its_end_component_is_huge() {
    let text = "processes 20; schedule interleaved; var locked: bool = false;
        process w[i] { var phase: 0..2 = 0;
          when phase == 0 -> { phase' = 1; }
          when phase == 1 && !locked -> { phase' = 2; locked' = true; }
          when phase == 2 -> { phase' = 0; locked' = false; } }
        property p for i in proc: w[i].phase == 1 leadsto w[i].phase == 2;";
    let trap = run(check(text)).trap.unwrap();
    assert!(trap.is_whole && trap.states.len() <= 3 * 20, "{}", trap.states.len());
}

#[test]
fn a_shuffled_start_is_not_listed_whole() {
    let ranked = |claim: &str| check(&format!("processes 30; var rank[proc]: 1..30 = shuffle(); property p {claim};"));
    let distinct = ranked("for i in proc, j in proc where i != j: true leadsto rank[i] != rank[j]");
    assert!(matches!(distinct.verdict, Verdict::Holds) && distinct.states == 30 * 29);
    assert_eq!(
        run(ranked("for i in proc: true leadsto rank[i] != 17 within 0")).trace.state(0).unwrap().values[0],
        "17"
    );
}

#[test]
fn an_invariant_costs_no_more_states_with_for_than_with_forall() {
    let lock = "processes 5; schedule interleaved; process n[i] { var s: 0..3 = 0;
        when s < 2 || s == 2 && forall(p in proc: n[p].s != 3) -> { s' = s + 1; } when s == 3 -> { s' = 0; } }";
    let states = |claim: &str| check(&format!("{lock} property p {claim};")).states;
    let quantified = states(": always forall(p in proc, q in proc where p != q: n[p].s + n[q].s < 6)");
    assert_eq!(states("for p in proc, q in proc where p != q: always n[p].s + n[q].s < 6"), quantified);
    let idle = check(&format!("{lock} property p for p in proc, q in proc: always n[p].s + n[q].s == 6 => p == q;"));
    assert_eq!((idle.states, idle.cases_checked), (quantified, 2));
    assert_eq!(idle.notes, ["the premise is never true in 20 of the cases, as for p = 1, q = 2"]);
}

#[test]
fn only_enabled_moves_are_owed() {
    let toggle = |done: &str| {
        holds(&format!(
            "processes 2; schedule any; output done[proc]; var open: bool = false;
             process gate {{ when true -> {{ open' = !open; }} }}
             process n[i] {{ rule spin when true -> {{}} {done} -> {{ emit done[i]; }} }}
             property p for i in proc: true leadsto done[i];"
        ))
    };
    assert!(toggle("fair rule finish when true"));
    assert!(!toggle("rule finish when true"));
    assert!(!toggle("fair rule finish when open"));
    let stops = "processes 2; schedule any; process n[i] { var s: 0..2 = 0; when s < 2 -> { s' = s + 1; } }";
    assert!(holds(&format!("{stops} property p: true leadsto deadlocked();")));
    assert!(!holds(&format!("{stops} property p: deadlocked() leadsto !deadlocked();")));
    assert_eq!(check(&format!("{stops} property p: always true;")).steps_to_deadlock, Some(4));
}

#[test]
fn a_wait_that_only_a_broken_assumption_ends_is_undecided() {
    let warnings = |leaves: &str| {
        let finding = check(&format!(
            "processes 2; schedule interleaved; input leave; def free = forall(p in proc: n[p].pc != 2);
             assume forall(p in proc: moves(n[p]) => n[p].pc != 1 || free);
             process n[i] {{ var pc: 0..2 = 0; when pc < 2 -> {{ pc' = pc + 1; }} when {leaves} -> {{ pc' = 0; }} }}
             property p: exists(p in proc: n[p].pc == 1) leadsto free;"
        ));
        assert_eq!(matches!(finding.verdict, Verdict::Holds), finding.warnings.is_empty());
        finding.warnings.iter().map(|warning| warning.code).collect::<Vec<_>>()
    };
    assert_eq!(warnings("leave"), ["W1005"]);
    assert!(warnings("true").is_empty());
}

#[test]
fn a_randomised_step_leaves_its_doubt() {
    let finding = check(
        "processes 3; input req[proc]; output grant[proc];
         process a { var t: proc = proc(1); otherwise -> { t' = next(t); for p in proc where req[p] { emit grant[p]; } } }
         process b { var z: bool = false; when req[proc(1)] -> { z' = !z; } }
         property p for i in proc: req[i] leadsto grant[i];",
    );
    assert!(finding.cases_checked == 1 && finding.doubt.exponent().is_some_and(|bits| bits >= 64));
}

#[test]
fn cases_that_are_too_many_to_count_are_not_called_one() {
    let finding = check("processes 1; property p for a in 0..99999, b in 0..99999: always a + b >= 0;");
    assert!(matches!(finding.verdict, Verdict::Undecided(_)) && finding.cases == 0 && finding.warnings.is_empty());
}

#[test]
fn a_leadsto_is_undecided_if_no_run_lasts() {
    let check = |claim: &str| check(&format!("processes 1; input a; assume !past(true); property p: {claim};"));
    let endless = check("a leadsto false");
    assert!(matches!(endless.verdict, Verdict::Undecided(_)) && endless.vacuity == Some(Vacuity::EveryRunEnds));
    assert!(matches!(check("a leadsto false within 0").verdict, Verdict::Fails(_)));
}

#[test]
fn an_invariant_fails_for_one_case_after_the_premise_of_another() {
    let finding = check(
        "processes 2; output grant[proc];
         process a { var turn: proc = uniform(p in proc); var late: bool = false;
           otherwise -> { emit grant[turn]; turn' = next(turn); late' = true; } }
         property early for i in proc: always grant[i] => !a.late;",
    );
    assert_eq!(run(finding).trace.steps.len(), 2);
}
