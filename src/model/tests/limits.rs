//! Large models compile, and absurd ones get one error.

use super::{PRELUDE, codes, compiled, model_of, with_stack};
use crate::diagnostic::Source;
use crate::syntax::{self, MAX_DEPTH, MAX_ERRORS, MAX_SOURCE_BYTES};

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// Every way to nest `depth` levels deep.
fn deep_models(depth: usize) -> Vec<String> {
    let wrap = |open: &str, core: &str, close: &str| format!("{}{core}{}", open.repeat(depth), close.repeat(depth));
    let expressions = [
        wrap("(", "x", ")"),
        wrap("!", "x", ""),
        wrap("x || ", "x", ""),
        wrap("x => ", "x", ""),
        wrap("y[", "x", "]"),
        wrap("if x { x } else ", "{ x }", ""),
        wrap("abs(", "1", ")") + " == 1",
    ];
    let statements = [wrap("if x { ", "", "}"), wrap("if x {} else ", "{}", "")];
    let chains = [
        numbered(depth, |n| format!("def d{n} = d{};", n + 1)) + &format!("def d{depth} = x;"),
        "def d0 = x;".to_owned() + &numbered(depth, |n| format!("def d{} = d{n};", n + 1)),
        numbered(depth, |n| format!("const C{n} = C{};", n + 1)) + &format!("const C{depth} = 1;"),
    ];
    let expressions = expressions.map(|expr| format!("assume {expr};"));
    let statements = statements.map(|statement| format!("process a {{ otherwise -> {{ {statement} }} }}"));
    let all = expressions.into_iter().chain(statements).chain(chains);
    all.map(|items| format!("var x: bool = false; var y[bool]: bool = false; {items}")).collect()
}

#[test]
fn the_deepest_nesting_compiles_and_formats() {
    with_stack(|| {
        for items in deep_models(MAX_DEPTH - 5) {
            assert!(syntax::format(model_of(&items).sources.first()).is_ok());
        }
    });
}

#[test]
fn deeper_nesting_is_refused_once() {
    with_stack(|| deep_models(2 * MAX_DEPTH + 5).iter().for_each(|items| assert_eq!(codes(items), ["E0111"])));
}

#[test]
fn the_parser_builds_no_tree_that_is_too_deep_to_drop() {
    with_stack(|| {
        let text = format!("{PRELUDE}assume {}true;", "!".repeat(200_000));
        let (file, errors) = syntax::parse(&Source::new("", text));
        assert!(file.abandoned);
        assert_eq!(errors[0].code, "E0111");
    });
}

#[test]
fn thousands_of_rules_compile() {
    let rules = numbered(2000, |n| format!("when n == {n} -> {{ n' = {}; }}", (n + 1) % 2000));
    assert_eq!(model_of(&format!("process a {{ var n: 0..1999 = 0; {rules} }}")).processes[0].rules.len(), 2000);
}

#[test]
fn sizes_have_limits() {
    assert_eq!(compiled("model m; processes 100000; input req[proc];").unwrap().process_count, 100_000);
    assert_eq!(compiled("model m; processes 100001;").unwrap_err()[0].code, "E0312");
    assert_eq!(codes(&" ".repeat(MAX_SOURCE_BYTES)), ["E0110"]);
    assert_eq!(codes(&format!("const A = {};", "9".repeat(1001))), ["E0112"]);
    assert_eq!(codes(&format!("const {} = 1;", "A".repeat(1001))), ["E0112"]);
    assert_eq!(codes(&"(".repeat(MAX_DEPTH + 1)), ["E0111"]);
    assert_eq!(codes(&format!("input a[{}];", "0..0,".repeat(65))), ["E0314"]);
    assert_eq!(codes(&format!("input a[{}];", "0..pow(2, 60),".repeat(64))), ["E0315"]);
    let doubling = "def d0 = 1;".to_owned() + &numbered(60, |n| format!("def d{} = d{n} + d{n};", n + 1));
    assert_eq!(codes(&format!("{doubling} const A = d60;")), ["E0313"]);
}

#[test]
fn errors_are_capped() {
    assert_eq!(codes(&"assume x;".repeat(500)).len(), MAX_ERRORS);
    assert_eq!(codes(&"assume true & true;".repeat(500)).len(), MAX_ERRORS);
}
