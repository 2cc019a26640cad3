//! Runs every `console` block of the README and the docs, and compares its standard output.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    let paths = files_in(&Path::new(ROOT).join("docs")).into_iter().chain([Path::new(ROOT).join("README.md")]);
    let markdown = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    markdown.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn matches(expected: &[&str], actual: &[&str]) -> bool {
    match expected.split_first() {
        None => actual.is_empty(),
        Some((&"...", rest)) => (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..])),
        Some((line, rest)) => actual.first() == Some(line) && matches(rest, &actual[1..]),
    }
}

/// A page's blocks share a scratch folder that holds a copy of the examples.
fn scratch_folder() -> tempfile::TempDir {
    let scratch = tempfile::tempdir().unwrap();
    for example in files_in(&Path::new(ROOT).join("examples")) {
        let copy = scratch.path().join(example.strip_prefix(ROOT).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(&example, copy).unwrap();
    }
    scratch
}

fn run_blocks(wanted: impl Fn(&str) -> bool) {
    let binary = Path::new(env!("CARGO_BIN_EXE_ptxc")).parent().unwrap();
    let path = format!("{}:{}", binary.display(), std::env::var("PATH").unwrap());
    let (mut blocks, mut failures) = (0, String::new());
    for (page, text) in pages() {
        let scratch = scratch_folder();
        for block in text.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let (commands, expected): (Vec<&str>, Vec<&str>) = block.lines().partition(|line| line.starts_with("$ "));
            let script: String = commands.iter().map(|command| format!("{}\n", &command[2..])).collect();
            let script = script.replace("cargo run --release --", "ptxc");
            if !wanted(&script) {
                continue;
            }
            let output =
                Command::new("bash").args(["-c", &script]).current_dir(&scratch).env("PATH", &path).output().unwrap();
            let actual = String::from_utf8(output.stdout).unwrap();
            if !matches(&expected, &actual.lines().collect::<Vec<_>>()) {
                let errors = String::from_utf8_lossy(&output.stderr);
                failures += &format!("\n== {}\n{script}printed:\n{actual}{errors}", page.display());
            }
            blocks += 1;
        }
    }
    assert!(blocks > 0 && failures.is_empty(), "{blocks} blocks{failures}");
}

fn needs_tools(script: &str) -> bool {
    script.split_whitespace().any(|word| word.ends_with(".v") || word.ends_with(".sv") || word == "dot")
}

#[test]
fn the_commands_print_what_the_manual_shows() {
    run_blocks(|script| !needs_tools(script));
}

#[test]
#[ignore = "needs Yosys"]
fn the_commands_on_verilog_print_what_the_manual_shows() {
    run_blocks(needs_tools);
}

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(text: &str) -> Vec<String> {
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    headings.map(|heading| heading.to_lowercase().chars().filter(kept).collect::<String>().replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for (page, text) in pages() {
        for link in text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            if !link.contains(['.', '#']) || link.contains([':', ' ', '(']) {
                continue;
            }
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|known| known == anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{} links to {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_diagnostic_code_is_documented() {
    let manual: String = pages().into_iter().map(|page| page.1).collect();
    let sources =
        files_in(&Path::new(ROOT).join("src")).into_iter().filter(|path| path.extension().is_some_and(|e| e == "rs"));
    let sources: String = sources.map(|path| fs::read_to_string(path).unwrap()).collect();
    let is_code =
        |text: &&str| text.len() == 5 && text.starts_with(['E', 'W']) && text[1..].bytes().all(|b| b.is_ascii_digit());
    let missing: std::collections::BTreeSet<&str> =
        sources.split('"').filter(is_code).filter(|code| !manual.contains(code)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
