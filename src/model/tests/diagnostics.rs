//! Each file in `cases` is a list of texts. `--- title` begins one that follows the prelude, `=== title` a whole file.

use super::PRELUDE;
use crate::diagnostic::{Diagnostic, Source};
use crate::model::{analyse, compile};

const FILES: [(&str, &str); 6] = [
    ("syntax", include_str!("cases/syntax.txt")),
    ("names", include_str!("cases/names.txt")),
    ("types", include_str!("cases/types.txt")),
    ("protocols", include_str!("cases/protocols.txt")),
    ("structures", include_str!("cases/structures.txt")),
    ("newcomers", include_str!("cases/newcomers.txt")),
];

fn cases(file: &str) -> Vec<(&str, String)> {
    let mut cases: Vec<(&str, String)> = Vec::new();
    for line in file.lines() {
        match line.split_once(' ') {
            Some(("---", title)) => cases.push((title, PRELUDE.to_owned())),
            Some(("===", title)) => cases.push((title, String::new())),
            _ => cases.last_mut().unwrap().1 += &format!("{line}\n"),
        }
    }
    cases
}

fn diagnostics(text: &str) -> Vec<Diagnostic> {
    analyse(&Source::new("test.ptx", text), &[]).diagnostics
}

#[test]
fn each_is_shown_with_its_source() {
    for (name, file) in FILES {
        let show = |(title, text): (&str, String)| {
            let rendered: String = diagnostics(&text).iter().map(|diagnostic| diagnostic.render(false)).collect();
            assert!(!rendered.is_empty(), "{title}");
            format!("======== {title}\n{text}--------\n{rendered}")
        };
        insta::assert_snapshot!(name, cases(file).into_iter().map(show).collect::<String>());
    }
}

#[test]
fn a_fix_removes_its_diagnostic() {
    let mut fixes = 0;
    for (title, text) in FILES.iter().flat_map(|(_, file)| cases(file)) {
        let before = diagnostics(&text);
        for (diagnostic, fix) in before.iter().filter_map(|found| Some((found, found.fix.as_ref()?))) {
            let mut mended = text.clone();
            mended.replace_range(fix.span.range(), &fix.replacement);
            let same =
                |other: &&Diagnostic| other.message == diagnostic.message && other.position() == diagnostic.position();
            assert!(diagnostics(&mended).iter().find(same).is_none(), "{title}: {}", diagnostic.message);
            fixes += 1;
        }
    }
    assert!(fixes > 40);
}

#[test]
fn line_endings_tabs_and_a_byte_order_mark_change_nothing() {
    let summary = |text: &str| {
        let line = |found: &Diagnostic| found.position().map(|(line, _)| line);
        diagnostics(text).iter().map(|found| (found.message.clone(), line(found))).collect::<Vec<_>>()
    };
    for (title, text) in FILES.iter().flat_map(|(_, file)| cases(file)) {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n").replace("  ", "\t"));
        assert_eq!(summary(&saved), summary(&text), "{title}");
    }
}

#[test]
fn a_bad_define_names_its_constant() {
    let source = Source::new("test.ptx", "model m;\nconst K = 2;\nprocesses K;\n");
    let show = |define: &str| {
        let errors = compile(&source, &[define.parse().unwrap()]).unwrap_err();
        format!("======== -D {define}\n{}", errors.iter().map(|error| error.render(false)).collect::<String>())
    };
    insta::assert_snapshot!(["K=0", "K=true", "K=three", "K=1/0", "K=3 4", "K=1; const A = 2"].map(show).concat());
}

#[test]
fn a_limit_on_the_text_is_named() {
    let texts = [" ".repeat(5 << 20), "(".repeat(5000), "9".repeat(1001), format!("input a[{}];", "bool,".repeat(100))];
    insta::assert_snapshot!(texts.map(|text| diagnostics(&format!("{PRELUDE}{text}"))[0].render(false)).concat());
}
