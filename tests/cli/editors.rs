//! The editors' grammars against the compiler's words. `.ci/editors` runs them in the real tools.

use serde_json::Value;

/// One of the compiler's lists of words, which are private to its crate.
fn words(list: &str) -> Vec<&'static str> {
    let (_, rest) = include_str!("../../src/syntax/words.rs").split_once(&format!("const {list}:")).expect(list);
    let words: Vec<_> = rest.split_once("];").unwrap().0.split('"').skip(1).step_by(2).collect();
    assert!(!words.is_empty(), "{list}");
    words
}

/// The patterns of a TextMate grammar, without its scope names and comments.
fn patterns(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(patterns).collect(),
        Value::Object(fields) => (fields.iter())
            .map(|(key, value)| if key == "match" { value.as_str().unwrap().to_owned() + " " } else { patterns(value) })
            .collect(),
        _ => String::new(),
    }
}

/// A word that a pattern only rules out, in a negative look-ahead, is not highlighted by it.
fn without_exclusions(patterns: &str) -> String {
    let mut parts = patterns.split("(?!");
    let first = parts.next().unwrap();
    parts.fold(first.to_owned(), |kept, part| kept + " " + part.split_once(')').unwrap().1)
}

fn lines_starting(text: &str, starts: &[&str]) -> String {
    text.lines().filter(|line| starts.iter().any(|start| line.starts_with(start))).collect::<Vec<_>>().join("\n")
}

fn quoted(text: &str) -> String {
    text.split('"').skip(1).step_by(2).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_grammar_has_every_keyword_and_built_in() {
    let keywords = ["KEYWORDS", "CONTEXTUAL_KEYWORDS", "REGISTER_MODES"].map(words).concat();
    let rows = include_str!("../../src/model/builtins.rs").split("name: \"").skip(1);
    let built_ins: Vec<_> = rows.map(|row| row.split_once('"').unwrap().0).collect();
    assert!(built_ins.contains(&"uniform"));
    let all = [keywords.clone(), built_ins].concat();
    let textmate = serde_json::from_str(include_str!("../../editors/vscode/ptxc.tmLanguage.json")).unwrap();
    let vim = include_str!("../../editors/vim/syntax/ptxc.vim");
    for (grammar, text, wanted) in [
        ("TextMate", without_exclusions(&patterns(&textmate)).replace("\\b", " "), &all),
        ("Vim", lines_starting(vim, &["syntax ", "execute "]), &all),
        ("tree-sitter's queries", quoted(include_str!("../../editors/tree-sitter/queries/ptxc/highlights.scm")), &all),
        ("tree-sitter's grammar", quoted(include_str!("../../editors/tree-sitter/grammar.js")), &keywords),
    ] {
        let present: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).collect();
        let missing: Vec<_> = wanted.iter().filter(|word| !present.contains(word)).collect();
        assert!(missing.is_empty(), "{grammar} lacks {missing:?}");
    }
}
