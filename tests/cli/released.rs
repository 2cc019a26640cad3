//! Certificates that earlier releases wrote. `tests/certificates/released` has a folder for each release, which is never
//! written again. A file's name begins with its subject, and `subjects.txt` has the arguments that load that.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Run, ptxc_with_input};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/certificates/released");

fn recheck(arguments: &str, certificate: &str) -> Run {
    let place = |word: &str| if word.contains('.') { format!("{FOLDER}/subjects/{word}") } else { word.to_owned() };
    let arguments: Vec<String> = arguments.split(' ').map(place).collect();
    ptxc_with_input(
        &Vec::from_iter(["recheck"].into_iter().chain(arguments.iter().map(String::as_str)).chain(["-"])),
        certificate,
    )
}

fn try_certificate(arguments: &str, path: &Path) {
    let text = fs::read_to_string(path).unwrap();
    let expect = |exit: i32, certificate: &str| {
        let run = recheck(arguments, certificate);
        assert_eq!(run.exit, exit, "{}\n{certificate}\n{}", path.display(), run.transcript());
        run.stdout
    };
    let changed = |changes: &[(&str, Value)]| {
        let mut certificate: Value = serde_json::from_str(&text).unwrap();
        changes.iter().for_each(|(place, value)| *certificate.pointer_mut(place).unwrap() = value.clone());
        certificate.to_string()
    };
    let (said, stored) = (expect(0, &text), serde_json::from_str::<Value>(&text).unwrap());
    let Some(proof) = stored.get("proof") else {
        expect(1, &changed(&[("/witness/value", json!("1/7"))]));
        return;
    };
    // Each subject is symmetric from its own start, or from the other two.
    let false_start = ("/start", json!(if stored["start"] == "initial" { "uniform" } else { "initial" }));
    expect(1, &changed(std::slice::from_ref(&false_start)));
    let (copies, states) = (proof["classes"].as_array().unwrap().len(), proof["states"].as_array().unwrap().len());
    if said.contains("found again") {
        assert!(is_verilog(arguments), "{}\n{said}", path.display());
    } else {
        expect(1, &changed(&[("/proof/classes", json!(vec![vec![0; states]; copies]))]));
    }
    // Other names for a circuit's registers lose no true claim, and let no false one through.
    if arguments.contains(".aag") {
        let respelled = ("/proof/variables/0", json!("another name"));
        assert!(expect(0, &changed(std::slice::from_ref(&respelled))).contains("found again"));
        expect(1, &changed(&[respelled, false_start]));
    }
}

fn is_verilog(arguments: &str) -> bool {
    arguments.split(' ').any(|word| word.ends_with(".v"))
}

/// Gives how many files it has tried.
fn try_certificates(of_verilog: bool) -> usize {
    let (subjects, mut tried) = (fs::read_to_string(format!("{FOLDER}/subjects.txt")).unwrap(), 0);
    for release in ["0b038fa", "b41ae7d"] {
        for path in fs::read_dir(Path::new(FOLDER).join(release)).unwrap().map(|entry| entry.unwrap().path()) {
            let subject = path.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
            let arguments = subjects.lines().find_map(|line| line.strip_prefix(subject)?.strip_prefix(' ')).unwrap();
            if is_verilog(arguments) == of_verilog {
                try_certificate(arguments, &path);
                tried += 1;
            }
        }
    }
    tried
}

#[test]
fn stored_certificates_are_confirmed_until_they_are_tampered_with() {
    assert!(try_certificates(false) > 40);
}

mod circuits {
    #[test]
    #[ignore = "needs Yosys"]
    fn stored_certificates_of_verilog_are_confirmed_until_they_are_tampered_with() {
        assert!(super::try_certificates(true) > 20);
    }
}
