//! A command ends at its limits whatever it is doing, and never damages or leaves behind a file.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use super::support::{command, ptxc, ptxc_with_input};

#[test]
fn the_time_limit_ends_a_command_that_never_looks_at_it() {
    let piped = Stdio::piped;
    let arguments = ["check", "-", "--timeout", "0.01", "--json"];
    let mut child = command().args(arguments).stdin(piped()).stdout(piped()).spawn().unwrap();
    // Standard input stays open, so the command waits in a read.
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"model m;").unwrap();
    let output = child.wait_with_output().unwrap();
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &json["verdict"]), (Some(3), &"undecided".into()));
    assert!(json["reason"].as_str().unwrap().contains("--timeout"));
}

#[test]
#[cfg(unix)]
fn the_memory_limit_ends_a_command_that_never_looks_at_it() {
    let run = ptxc(&["check", "/dev/zero", "--max-memory", "20M"]);
    assert_eq!(run.exit, 3, "{}", run.transcript());
    assert!(run.stdout.starts_with("undecided: the memory limit of 20.00 MiB"), "{}", run.stdout);
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_limit_holds_for_yosys_too() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let (yosys, design) = (folder.path().join("yosys"), folder.path().join("m.v"));
    // In place of Yosys: `tail` keeps all of an endless line.
    fs::write(&yosys, "#!/bin/sh\nulimit -v 2000000\nexec tail /dev/zero\n").unwrap();
    fs::set_permissions(&yosys, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(&design, "module m(input a, output b); assign b = a; endmodule").unwrap();
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let output = command().arg("build").arg(design).args(["--max-memory", "60M"]).env("PATH", path).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.starts_with("undecided: in Yosys, the memory limit of 60.00 MiB"), "{output:?}");
}

#[test]
fn an_output_never_replaces_an_input() {
    let folder = tempfile::tempdir().unwrap();
    let (path, text) = (folder.path().join("m.ptx"), include_str!("../../examples/polling.ptx"));
    fs::write(&path, text).unwrap();
    let alias = folder.path().join(".").join("m.ptx");
    let (model, alias) = (path.to_str().unwrap(), alias.to_str().unwrap());
    let calls: [&[&str]; 4] = [
        &["check", model, "--certificate", alias],
        &["check", model, "--vcd", alias],
        &["build", model, "--emit", "dot", "-o", alias],
        &["equiv", "examples/round_robin.ptx", model, "--vcd", alias],
    ];
    for call in calls {
        let run = ptxc(call);
        assert!(run.exit == 2 && run.stderr.contains("E0516"), "{}", run.transcript());
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    // An older output is replaced as before.
    assert_eq!(ptxc_with_input(&["check", "-", "--certificate", model], text).exit, 1);
    assert!(fs::read_to_string(&path).unwrap().contains("ptxc certificate"));
}

#[test]
#[cfg(unix)]
fn an_interrupt_leaves_no_temporary_file() {
    use std::os::unix::process::ExitStatusExt;

    let folder = tempfile::tempdir().unwrap();
    // Quick to explore and slow to write: every one of the 30,000 steps names 500 outputs.
    let model = "model m; processes 500; output a_signal_with_a_rather_long_name[proc];
        process p { var x: 0..29999 = 0; otherwise -> { for q in proc { emit a_signal_with_a_rather_long_name[q]; }
        x' = (x + 1) % 30000; } }";
    let arguments = ["build", "-", "--emit", "ir", "-o"];
    let mut child = command().args(arguments).arg(folder.path().join("out")).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(model.as_bytes()).unwrap();
    let files = || fs::read_dir(&folder).unwrap().count();
    while files() == 0 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(
        std::process::Command::new("sh")
            .arg("-c")
            .arg(format!("kill -TERM {}", child.id()))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!((child.wait().unwrap().signal(), files()), (Some(15), 0));
}
