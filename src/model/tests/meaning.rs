//! What valid texts compile to.

use super::{codes, model_of};
use crate::diagnostic::Source;
use crate::group::PROC;
use crate::model::{Claim, Define, Domain, Expr, ExprKind, Fill, Setup, compile};

fn show(literal: &Expr) -> String {
    match &literal.kind {
        ExprKind::Number(value) => value.to_string(),
        ExprKind::Bool(value) => value.to_string(),
        other => panic!("not a literal: {other:?}"),
    }
}

#[test]
fn constants_follow_the_rules_of_evaluation() {
    let values = [
        ("1 - 2 - 3 * -4 / 8", "1/2"),
        ("-7 % 3 + floor(-0.5) + abs(-2) + pow(0, 0) + pow(2, -1)", "9/2"),
        ("false => false => false", "true"),
        ("true || 1 / 0 == 1 && false", "true"),
        ("sum(a in 1..4, b in a..4 where b != 3: b)", "21"),
        ("argmax(n in 0..5: -abs(n - 2)) + min(n in 3..4: n) + count(n in 2..1: true)", "5"),
        ("argmin(n in 0..2: if n == 2 { 0 } else { 1 })", "2"),
        ("exists(n in 0..1: 1 / n == 1) && !forall(n in 0..1: 1 / n == 2)", "true"),
        ("dist(proc(2), prev(next(proc(1)))) + sum(p in proc: id(p))", "4"),
        ("minus(minus(5, 1), minus(3, 2))", "3"),
        ("count(c in Colour, b in bool: b || c == red)", "3"),
    ];
    for (expr, value) in values {
        let model =
            model_of(&format!("const A = {expr}; def minus(a: 0..9, b: 0..9) = a - b; enum Colour {{ red, blue }}"));
        assert_eq!(show(&model.constants[0].value), value, "{expr}");
    }
    assert_eq!(codes("const A = exists(n in 0..1: 1 / n == 2);"), ["E0401"]);
    assert_eq!(codes("const A = f(4); def f(n: 0..3) = 1;"), ["E0311"]);
}

#[test]
fn a_define_replaces_a_constant_before_it_is_evaluated() {
    let source = Source::new("", "model m; const A = 1 / 0; const B = 2 * A; const C = false; processes 1;");
    let huge = "123456789012345678901234567890";
    for (value, doubled) in [("-1", "-2"), ("0.25", "1/2"), (" 1/3", "2/3"), (huge, "246913578024691357802469135780")] {
        let defines = ["A=7", &format!("A={value}"), "C=true", "OTHER=?"].map(|define| define.parse().unwrap());
        let (model, _) = compile(&source, &defines).unwrap();
        assert_eq!([show(&model.constants[1].value), show(&model.constants[2].value)], [doubled, "true"]);
    }
    assert!(["K", "=3", "K="].iter().all(|text| text.parse::<Define>().is_err()));
}

#[test]
fn members_of_a_replicated_process_gain_its_axis() {
    let model = model_of("process c[i] { init o = shuffle(); var x[p in proc]: 1..2 = o[p]; def f(n: 0..1) = x[i]; }");
    assert_eq!(model.variables[0].axes, [Domain::Proc(PROC); 2]);
    assert_eq!(
        model.defs[0].parameters.iter().map(|p| p.1).collect::<Vec<_>>(),
        [Domain::Proc(PROC), Domain::Range(0, 1)]
    );
    let [Setup::Init(order, Fill::Shuffle(_)), Setup::Variable(0, Fill::Each { names, .. })] = &model.setup[..] else {
        panic!("{:?}", model.setup)
    };
    assert_eq!(model.locals[*order].axes, [Domain::Proc(PROC); 2]);
    assert!(matches!(names[..], [Some(_), Some(_)]));
}

#[test]
fn what_the_language_allows_is_accepted() {
    let texts = [
        "var count: 0..2 = 0; var next: bool = false; assume count(p in proc: req[next(p)] == next) == count;",
        "def min(p: proc) = req[p]; assume min(proc(1));",
        "var state: bool = false; var on: bool = state; var before: bool = on; property before: before leadsto on before before;",
        "var größe: 0..1 = 0; var 順番[proc,]: bool = größe == 0; input a, b,; enum E { x, y, }",
        "assume later; def later = a.x; process a { var x: bool = false; } process b { var x: bool = a.x; }",
        "def sent = grant[proc(1)]; def was = past(sent); assume was => past(past(sent)); property m: always sent;",
        "process a { otherwise -> { if true { let x = 1; } let x = 2; for n in 0..uniform(k in 1..x) {} } }",
        "var p: proc = if flip(1/2) { none } else { proc(1) }; process a { when false -> { p' = proc(1 / 0); } }",
    ];
    texts.iter().for_each(|text| _ = model_of(text));
    assert!(matches!(model_of(texts[2]).properties[0].claim, Claim::Before { .. }));
}

#[test]
fn limits_on_reading_apply_through_defs() {
    let texts = [
        "def a = b; def b = req[proc(1)]; var x: bool = a;",
        "var x: bool = false; def a = x || z; var y: bool = a; var z: bool = false;",
        "var x: bool = x;",
        "def a = past(true); process p { when a -> {} }",
        "def a = moves(p); process p { when a -> {} }",
        "init n = 1; def a = n;",
        "process c[i] { def n = id(i); var x: 0..n = 0; }",
    ];
    texts.iter().for_each(|text| assert_eq!(codes(text), ["E0305"], "{text}"));
}
