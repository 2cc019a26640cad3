//! Delays against a stopwatch that is built into the model, and a load's memory against the same in a process.

use fastrand::Rng;

use crate::limits::{Limits, Stop};
use crate::measure::{Accuracy, Bounds, Task, Value};
use crate::model::Model;
use crate::number::Rational;
use crate::testing::{compile, seeds};

/// For each binding, the least and the most.
fn values(model: &Model, name: &str, uses_symmetry: bool) -> Result<Vec<[Value; 2]>, &'static str> {
    let (measure, limits) = (model.measures.iter().find(|it| it.name == name).unwrap(), &Limits::default());
    let accuracy = &Accuracy::Exact;
    match (Task { measured: model.into(), measure, accuracy, uses_symmetry, wants_distribution: false, limits }).run() {
        Ok(found) => {
            let extremes = found.cases.iter().map(|case| found.orbits[case.orbit].extremes.clone());
            Ok(extremes.map(|both| both.map(|extreme| extreme.unwrap().value)).collect())
        }
        Err(Stop::Error(error)) => Err(error.code),
        Err(Stop::Limit(limit)) => panic!("{limit}"),
    }
}

fn exact(value: &Value) -> Rational {
    value.finite().and_then(Bounds::as_exact).unwrap().clone()
}

/// The stopwatch counts this far.
const LONGEST: usize = 5;

fn random_chain(rng: &mut Rng) -> String {
    let mut state = || rng.usize(..5);
    let rules = (0..5).map(|from| {
        format!("when x == {from} -> 1/2: {{ x' = {}; }} | 1/2: {{ x' = {}; }}\n", state(), state().max(from % 4))
    });
    let rules: String = rules.collect();
    let [from, until] = [(); 2].map(|()| format!("x == {} || x == {}", state(), state()));
    format!(
        "model chain; processes 1; input idle; var x: 0..4 = uniform(n in 0..1); var noise: bool = false;
         def from = {from}; def until = {until};
         process walk {{ {rules} }}
         process bystander {{ otherwise -> {{ noise' = idle; }} }}
         var age: 0..{LONGEST} = 0;
         process stopwatch {{ otherwise -> {{ age' = if (age > 0 || from) && !until {{ min(age + 1, {LONGEST}) }} else {{ 0 }}; }} }}
         measure begun: average age == 0 && from;
         measure waiting: average age > 0;
         measure longer for n in 0..{LONGEST} - 2: average age == n + 1;
         measure ratio: average age > 0 per age == 0 && from;
         measure mean: delay from until until;
         measure tail for n in 1..7: quantile n / 8 of delay from until until;"
    )
}

#[test]
fn delays_agree_with_a_stopwatch() {
    let mut seen = std::collections::BTreeSet::new();
    for seed in seeds(40) {
        let text = random_chain(&mut Rng::with_seed(seed));
        let model = compile(&text);
        let of = |name| values(&model, name, true).map(|all| Vec::from_iter(all.into_iter().map(|[least, _]| least)));
        let ([begun, waiting], mean) = (["begun", "waiting"].map(|name| exact(&of(name).unwrap()[0])), of("mean"));
        if mean == Ok(vec![Value::Infinite]) {
            assert_eq!(of("tail"), Ok(vec![Value::Infinite; 7]), "{text}");
            assert!(!waiting.is_zero(), "{text}");
            seen.insert("infinite");
        } else if begun.is_zero() {
            assert!(
                waiting.is_zero() && [mean, of("tail"), of("ratio")].iter().all(|it| *it == Err("E1208")),
                "{text}"
            );
            seen.insert("none");
        } else {
            assert_eq!(
                [mean, of("ratio")].map(|it| exact(&it.unwrap()[0])),
                [(); 2].map(|()| &waiting / &begun),
                "{text}"
            );
            let longer = Vec::from_iter(of("longer").unwrap().iter().map(|rate| &exact(rate) / &begun));
            for (quantile, eighths) in of("tail").unwrap().iter().zip(1..) {
                let allowed = Rational::new(8 - eighths, 8);
                let expected = longer.iter().position(|share| *share <= allowed).unwrap_or(longer.len());
                assert_eq!(exact(quantile).min((longer.len() as i64).into()), (expected as i64).into(), "{text}");
                seen.extend(longer.contains(&allowed).then_some("tie"));
            }
        }
    }
    assert_eq!(Vec::from_iter(seen), ["infinite", "none", "tie"]);
}

#[test]
fn a_far_quantile_is_the_one_of_the_closed_form() {
    // 0.999^(n + 1) is first at most 0.01 for n = 4602.
    let text = "model m; processes 1; output o; process p { otherwise -> { if flip(1/1000) { emit o; } } }
        measure tail: quantile 0.99 of delay true until o;";
    assert_eq!(exact(&values(&compile(text), "tail", true).unwrap()[0][0]), 4602.into());
}

#[test]
fn a_loads_memory_is_as_good_as_the_models() {
    let holds = "past(req[p] && !grant[p])";
    for (memory, update, asks) in [
        (
            "var on[proc]: bool = flip(1/4);",
            "for p in proc { if flip(1/5) { on[p]' = !on[p]; } }",
            "on[p] && flip(2/3)",
        ),
        (
            "var hot: proc = uniform(q in proc);",
            "if flip(1/3) { hot' = uniform(q in proc); }",
            "flip(if hot == p { 1 } else { 1/4 })",
        ),
        ("var on[proc]: bool = false;", "on[uniform(q in proc)]' = flip(1/2);", "on[p]"),
        ("var n: 1..3 = 2;", "for q in proc where stall { n' = n % 3 + 1; }", "flip(1 / n)"),
    ] {
        let text = |own: &str, shared: &str| {
            format!(
                "model m; processes 3; input req[proc], stall; output grant[proc]; {shared}
                 process a {{ when exists(p in proc: req[p]) -> {{ emit grant[uniform(p in proc where req[p])]; }} }}
                 load l drives req {{ {own} for p in proc {{ if {holds} || {asks} {{ emit req[p]; }} }} }}
                 measure share for i in proc under l: average grant[i] at least 1;
                 measure soon for i in proc under l: chance grant[i] within 2;
                 measure mean for i in proc under l: delay req[i] until grant[i];"
            )
        };
        let own = compile(&text(&format!("{memory} {update}"), ""));
        let shared = compile(&text("", &format!("{memory} process b {{ otherwise -> {{ {update} }} }}")));
        for (name, uses_symmetry) in ["share", "soon", "mean"].into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let expected = values(&shared, name, true);
            assert_eq!(expected.is_err(), name == "mean" && update.contains("stall"), "{update}");
            assert_eq!(values(&own, name, uses_symmetry), expected, "{name}: {update}");
        }
    }
}

#[test]
fn a_load_may_remember_what_it_draws_but_not_two_things_at_once() {
    let model = |body: &str| {
        compile(&format!(
            "model m; processes 2; input a; load l drives a {{ var last: bool = false; {body} }}
             measure twice under l: average a && past(a);"
        ))
    };
    let sticky = model("let now = flip(if last { 3/4 } else { 1/4 }); last' = now; if now { emit a; }");
    assert_eq!(exact(&values(&sticky, "twice", true).unwrap()[0][0]), Rational::new(3, 8));
    for body in ["for p in proc { last' = flip(1/2); }", "let now = flip(1/2); last' = now; last' = false;"] {
        assert_eq!(values(&model(body), "twice", true), Err("E0410"));
    }
}
