use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::{ptxc, ptxc_with_input};

const UNTIDY: &str = "model m;\nprocesses  2;// two\n";
const TIDY: &str = "model m;\nprocesses 2; // two\n";

/// Runs `ptxc fmt` on files with these contents, and returns the run and their contents afterwards.
fn format_files(flags: &[&str], contents: &[&[u8]]) -> (crate::support::Run, Vec<Vec<u8>>) {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..contents.len()).map(|n| folder.path().join(format!("{n}.ptx"))).collect();
    paths.iter().zip(contents).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    let names: Vec<_> = paths.iter().map(|path| path.to_str().unwrap()).collect();
    (ptxc(&[&["fmt"], flags, &names].concat()), paths.iter().map(|path| fs::read(path).unwrap()).collect())
}

#[test]
fn rewrites_files_quietly() {
    let (run, after) = format_files(&[], &[UNTIDY.as_bytes(), TIDY.as_bytes()]);
    assert_eq!(run.transcript(), "[exit 0]\n");
    assert_eq!(after, [TIDY.as_bytes(); 2]);
}

#[test]
fn check_names_the_untidy_files_and_changes_nothing() {
    let files = [TIDY.as_bytes(), UNTIDY.as_bytes()];
    let (run, after) = format_files(&["--check"], &files);
    assert_eq!((run.exit, run.stdout.lines().count()), (1, 1));
    assert!(run.stdout.ends_with("1.ptx:2: not formatted\n"), "{}", run.stdout);
    assert_eq!(after, files);
}

#[test]
fn filters_standard_input() {
    assert_eq!(ptxc_with_input(&["fmt", "-"], UNTIDY).stdout, TIDY);
    assert_eq!(ptxc_with_input(&["fmt", "-"], TIDY).stdout, TIDY);
    assert_eq!(ptxc_with_input(&["fmt", "--check", "-"], TIDY).transcript(), "[exit 0]\n");
    assert_eq!(
        ptxc_with_input(&["fmt", "--json", "-"], UNTIDY).json(),
        json!({ "text": TIDY, "changed": ["<stdin>"] })
    );
}

#[test]
fn leaves_what_it_cannot_read_and_formats_the_rest() {
    let (broken, latin1, nvidia) = (b"model m;\nprocesses  2\n", b"model  m; // caf\xe9\n", b".version  7.0\n");
    let (run, after) = format_files(&[], &[broken, latin1, nvidia, UNTIDY.as_bytes()]);
    assert_eq!(run.exit, 2);
    assert!(["E0102", "E0113", "E0100"].iter().all(|code| run.stderr.contains(code)), "{}", run.stderr);
    assert_eq!(after, [broken, &latin1[..], nvidia, TIDY.as_bytes()]);
}

#[test]
fn a_file_saved_on_windows_keeps_its_line_endings() {
    let windows = |text: &str| text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{}", windows(TIDY));
    let (_, after) = format_files(&[], &[windows(UNTIDY).as_bytes(), marked.as_bytes()]);
    assert_eq!(after, [windows(TIDY).as_bytes(), marked.as_bytes()]);
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "ptx")).collect()
}

#[test]
fn the_examples_are_formatted() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let examples =
        [sources(&root.join("examples")), sources(&root.join("library")), vec![root.join("tests/models/forms.ptx")]]
            .concat();
    let names: Vec<_> = examples.iter().map(|path| path.to_str().unwrap()).collect();
    assert_eq!(ptxc(&[&["fmt", "--check"], &names[..]].concat()).transcript(), "[exit 0]\n");
}

#[test]
fn the_model_in_the_language_reference_is_formatted_and_symmetric() {
    let manual = include_str!("../../docs/language.md");
    let model = manual.split_once("```ptx\n").unwrap().1.split_once("```").unwrap().0;
    assert_eq!(ptxc_with_input(&["fmt", "-"], model).stdout, model);
    let check = ptxc_with_input(&["check", "-"], model);
    assert_eq!((check.exit, check.stderr.as_str()), (0, ""));
}
