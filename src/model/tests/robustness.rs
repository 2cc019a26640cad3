//! No text makes the front end panic, and what it reports can be shown.

use proptest::prelude::*;
use proptest::sample::select;

use crate::diagnostic::Source;
use crate::model::analyse;
use crate::model::builtins::BUILT_INS;
use crate::syntax::words::{CONTEXTUAL_KEYWORDS, KEYWORDS};
use crate::syntax::{self, lexer};
use crate::testing::{random_model, random_structured};

fn survives(text: &str) {
    let source = Source::new("test.ptx", text);
    let analysis = analyse(&source, &[]);
    assert_eq!(analysis.model.is_none(), analysis.diagnostics.iter().any(|diagnostic| diagnostic.is_error()));
    for diagnostic in &analysis.diagnostics {
        diagnostic.render(false);
        diagnostic.fix.iter().for_each(|fix| _ = source.slice(fix.span));
    }
    assert!(syntax::format(&source).is_ok() || analysis.model.is_none());
}

#[test]
fn one_slip_gives_one_error() {
    let slips = [
        "var : bool = false; assume x && x;",
        "assume req[proc(1) && req[proc(2)];",
        "assume count(p in proc: req[p] <= 1;",
        "var x: proc = uniform(p in proc p != proc(1));",
        "process a { when req[proc(1)] -> emit grant[proc(1)]; } }",
        "process a { when true -> { if true {} \n otherwise -> {} }",
    ];
    slips.iter().for_each(|text| assert_eq!(super::codes(text).len(), 1, "{text}"));
}

fn word() -> impl Strategy<Value = &'static str> {
    let others =
        "; ( ) [ ] { } ' = , : -> == && || ! + - * / % < | . ? => .. 0 1 0.5 x K me req grant main é & # \n /* //";
    let built_ins: Vec<_> = BUILT_INS.iter().map(|built_in| built_in.name).collect();
    select([KEYWORDS, CONTEXTUAL_KEYWORDS, &built_ins, &others.split(' ').collect::<Vec<_>>().repeat(3)].concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_characters(text in "(model m;)?(?s:.){0,60}") {
        survives(&text);
    }

    #[test]
    fn any_words(header in select(&["", "model m; processes 2;", "automaton a;"][..]), words in prop::collection::vec(word(), 0..30)) {
        survives(&format!("{header}{}", words.join(" ")));
    }

    #[test]
    fn a_damaged_model(seed: u64, edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3, word()), 1..4)) {
        let write = if seed % 3 == 0 { random_structured } else { random_model };
        let text = write(&mut fastrand::Rng::with_seed(seed));
        let mut words: Vec<_> = lexer::tokens(&text).map(|token| &text[token.span.range()]).collect();
        for (place, kind, word) in edits {
            let at = place.index(words.len());
            match kind {
                0 => _ = words.remove(at),
                1 => words.insert(at, word),
                _ => words[at] = word,
            }
        }
        survives(&words.join(" "));
    }
}
