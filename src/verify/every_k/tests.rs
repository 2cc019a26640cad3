use super::prover::{Proof, prove};
use super::*;
use crate::testing::{random_model, seeds};
use crate::verify::protocols::{Wish, random_protocol};

fn family(source: &Arc<Source>, reduction: Reduction) -> Family<'_> {
    Family { source, defines: &[], constant: "K", reduction }
}

/// Proves every property by abstraction alone, from K = 1, and checks what was proved by unreduced runs for K = 1 to
/// `largest`, as far as they are small. Returns how many were proved for every K.
fn compare_with_exact_runs(text: &str, largest: i64) -> usize {
    let (source, limits) = (Source::new("test.ptx", text), Limits::default());
    let family = family(&source, Reduction::None);
    let Ok(model) = family.model(1) else { return 0 };
    let proofs = (0..model.properties.len()).map(|property| {
        let open = model::compile_open(&source, &family.defines_with(1), "K").unwrap();
        let proof = prove(open, property, 1, WORK / 1000, &limits).unwrap();
        let safe_below = if let Proof::Partial { safe_below, .. } = proof { safe_below } else { i64::MAX };
        for size in 1..safe_below.min(largest + 1) {
            let (model, few) = (family.model(size).unwrap(), Limits { max_states: 2000 >> size, ..Limits::default() });
            match check_property(&model, &model.properties[property], Reduction::None, &few).map(|it| it.verdict) {
                Ok(Verdict::Holds) => {}
                Ok(Verdict::Undecided(_)) => break,
                Ok(Verdict::Fails(_)) => panic!("property {property} was proved, but fails for K = {size}\n{text}"),
                Err(error) => panic!("property {property} was proved, but K = {size} has an error: {error:?}\n{text}"),
            }
        }
        safe_below
    });
    proofs.filter(|&safe_below| safe_below == i64::MAX).count()
}

fn compare_protocols(count: u64, waits: bool) -> usize {
    let proved = seeds(count).map(|seed| {
        let wish = Wish { interleaved: seed % 4 < if waits { 3 } else { 2 }, uses_ids: seed % 3 == 0, waits };
        compare_with_exact_runs(
            &format!("// seed {seed}\n{}", random_protocol(&mut fastrand::Rng::with_seed(seed), wish)),
            6,
        )
    });
    proved.sum()
}

#[test]
fn proved_invariants_hold_in_unreduced_runs() {
    let proved = compare_protocols(12, false);
    assert!(proved >= 10, "only {proved} were proved");
}

#[test]
fn proved_waits_end_in_unreduced_runs() {
    let proved = compare_protocols(12, true);
    assert!(proved >= 10, "only {proved} were proved");
}

#[test]
fn proofs_are_sound_for_the_whole_language() {
    let claims = "property a: always true;\nproperty b: always count(p in proc: grant[p]) <= 1;\n\
                  property c for p in proc: always !grant[p];\nproperty d: true leadsto exists(p in proc: grant[p]);\n";
    let model = |seed| format!("// seed {seed}\n{}{claims}", random_model(&mut fastrand::Rng::with_seed(seed)));
    let proved: usize = seeds(30).map(|seed| compare_with_exact_runs(&model(seed), 3)).sum();
    assert!(proved >= 15, "only {proved} were proved");
}

const INTERLEAVED: &str = "schedule interleaved; ";

/// The verdict on each property: `holds`, `fails at 40`, or the reason why it is undecided.
fn verdicts(body: &str) -> Vec<String> {
    let source = Source::new("test.ptx", format!("model m; const K = 3; processes K; {body}"));
    let family = family(&source, Reduction::Symmetry);
    let verdict = |property| match family.check(property, &Limits::default()) {
        Ok((Finding { verdict: Verdict::Holds, .. }, _)) => "holds".to_owned(),
        Ok((Finding { verdict: Verdict::Fails(_), .. }, extent)) => format!("fails at {}", extent.holds_below.unwrap()),
        Ok((Finding { verdict: Verdict::Undecided(limit), .. }, _)) => limit.to_string(),
        Err(Stop::Error(error)) => format!("error {}", error.notes.last().unwrap()),
        Err(Stop::Limit(limit)) => panic!("{limit}"),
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

/// Following two processes refutes `on <= 1`, but must not change what `on` means elsewhere in the claim.
#[test]
fn a_count_that_is_read_twice_is_not_narrowed() {
    let body = "def on = count(p in proc: c[p].d); process c[i] { var d: bool = false; otherwise -> { d' = true; } }
                property p: always forall(n in 0..0 where on > 6: on <= 1);";
    assert_eq!(verdicts(body), ["fails at 7"]);
}
