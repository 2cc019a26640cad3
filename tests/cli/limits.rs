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
    fs::write(&design, "module m(input a, output b); assign b = a; endmodule").unwrap();
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    // In place of Yosys: `tail` keeps all of an endless line.
    for start in ["exec tail /dev/zero", "tail /dev/zero; exit 1"] {
        fs::write(&yosys, format!("#!/bin/sh\nulimit -v 2000000\n{start}\n")).unwrap();
        fs::set_permissions(&yosys, fs::Permissions::from_mode(0o755)).unwrap();
        let output = command().arg("build").arg(&design).args(["--max-memory", "60M"]).env("PATH", &path).output();
        let text = String::from_utf8_lossy(&output.as_ref().unwrap().stdout);
        assert!(text.starts_with("undecided: in Yosys, the memory limit of 60.00 MiB"), "{start}: {output:?}");
    }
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
fn an_output_that_cannot_be_written_is_refused_before_the_work() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    // The model is not there either, which any work would find first.
    let calls: [&[&str]; 10] = [
        &["audit", "none.ptx", "--html"],
        &["audit", "none.ptx", "--testbench"],
        &["check", "none.ptx", "--certificate"],
        &["check", "none.ptx", "--vcd"],
        &["equiv", "none.ptx", "none.ptx", "--vcd"],
        &["measure", "none.ptx", "--vcd"],
        &["verify", "none.ptx", "--vcd"],
        &["verify", "none.ptx", "--emit", "aiger", "-o"],
        &["audit", "none.ptx", "--emit", "aiger", "-o"],
        &["build", "none.ptx", "--emit", "dot", "-o"],
    ];
    for call in calls {
        let code = |output: &str| ptxc(&[call, &[output, "--json"]].concat()).json()["errors"][0]["code"].clone();
        for output in [path("no folder/x"), path(""), path("new/"), path(&"x".repeat(300))] {
            assert_eq!(code(&output), "E0504", "{call:?} {output}");
        }
        assert_eq!(code("-"), if call.contains(&"-o") { "E0503" } else { "E0504" }, "{call:?}");
        assert_eq!(code(&path("fine")), "E0503", "{call:?}");
    }
    let twice = ptxc(&["check", "none.ptx", "--vcd", &path("x"), "--certificate", &path("./x")]);
    assert!(twice.stderr.contains("E0516"), "{}", twice.transcript());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_does_not_lose_the_report() {
    for (question, flag) in [("audit", "--html"), ("check", "--vcd"), ("check", "--certificate")] {
        let run = ptxc(&[question, "examples/polling.ptx", flag, "/dev/full", "--json"]);
        let json = run.json();
        assert_eq!((run.exit, &json["model"], &json["errors"][0]["code"]), (2, &"polling".into(), &"E0504".into()));
    }
}

#[test]
fn a_run_that_does_not_fit_in_memory_does_not_lose_the_report() {
    // The states are small, but a run spells out a thousand variables in each of its steps.
    let model = "model m; const N = 1; processes 2; input req[proc]; output gnt[proc];
        process p { var x: 0..N - 1 = 0; var spare[1..1000]: bool = false;
          otherwise -> { emit gnt[proc(1)]; if x == 0 { emit gnt[proc(2)]; } x' = (x + 1) % N; } }
        property late: always p.x < N - 1; property easy: reachable gnt[proc(1)];";
    let report =
        |question, size| ptxc_with_input(&[question, "-", "-D", size, "--max-memory", "100M", "--json"], model).json();
    let properties = &report("verify", "N=5000")["properties"];
    assert_eq!([&properties[0]["verdict"], &properties[1]["verdict"]], ["undecided", "holds"]);
    // One run of the smaller size fits, but not all together, so the audit is ended from outside.
    for size in ["N=5000", "N=1700"] {
        let json = report("audit", size);
        assert_eq!((&json["ports"][0]["wait"], &json["most_at_once"]), (&0.into(), &2.into()), "{json}");
        assert!(json["undecided"][0]["reason"].as_str().unwrap().contains("100.00 MiB"), "{json}");
    }
}

#[test]
fn a_flag_takes_a_number_with_an_exponent() {
    let calls = [
        ["audit", "examples/polling.ptx", "--load", "{}"].as_slice(),
        &["check", "examples/coin_bits.ptx", "--notion", "approx", "--epsilon", "{}"],
        &["measure", "-", "-D", "P={}", "--precision", "{}"],
    ];
    let model = "model m; const P = 0; processes 1; output o; process p { otherwise -> { if flip(P) { emit o; } } }
        measure often: average o;";
    for call in calls {
        let run = |number: &str| {
            let words: Vec<String> = call.iter().map(|word| word.replace("{}", number)).collect();
            ptxc_with_input(&Vec::from_iter(words.iter().map(String::as_str)), model)
        };
        assert_eq!(run("25e-3").transcript(), run("1/40").transcript());
        assert_eq!([run("25e-3").exit < 2, run("1e-999999999").exit == 2], [true; 2], "{call:?}");
    }
}

#[test]
fn an_audit_says_what_it_leaves_out_of_a_specification() {
    let specification = "model s; processes 2; input req[proc]; output gnt[proc];
        property never: always false; measure share: average gnt[proc(1)] at least 1;";
    let circuit = "tests/certificates/released/subjects/turns.aag";
    let json = ptxc_with_input(&["audit", circuit, "--spec", "-", "--json"], specification).json();
    let said = json["warnings"].as_array().unwrap().iter().filter(|warning| warning["code"] == "W1310");
    let kinds = said.map(|warning| warning["message"].as_str().unwrap().rsplit(' ').next().unwrap());
    assert_eq!(Vec::from_iter(kinds), ["properties", "measures"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_limit_on_addresses_gives_an_answer_or_is_named() {
    let confined = |kilobytes: u32, arguments: &str| {
        let script = format!("ulimit -v {kilobytes}; exec \"$0\" {arguments} --threads 8");
        let mut shell = std::process::Command::new("sh");
        shell
            .args(["-c", &script, env!("CARGO_BIN_EXE_ptxc")])
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .output()
            .unwrap()
    };
    let output = confined(1_000_000, "audit tests/circuits/rr.aig --engine symbolic");
    assert_eq!(output.stdout, ptxc(&["audit", "tests/circuits/rr.aig"]).stdout.as_bytes(), "{output:?}");
    let output = confined(600_000, "check /dev/zero --max-memory 8G");
    assert_eq!(output.status.code(), Some(3), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("`ulimit -v` allows 585.94 MiB"), "{output:?}");
}

#[cfg(unix)]
fn send(signal: &str, child: &std::process::Child) {
    let kill = format!("kill -{signal} {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[test]
#[cfg(unix)]
fn ctrl_c_prints_what_is_decided() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;

    // The warning about the second measure shows that the first is done. The third has 2^30 states.
    let model = "model m; processes 1; output o;
        process p { var x: 0..1073741823 = 0; otherwise -> { emit o; x' = (x + 1) % 1073741824; } }
        measure quick: chance o within 0; measure empty for i in proc where false: chance o; measure slow: average p.x;";
    let piped = Stdio::piped;
    let mut child =
        command().args(["measure", "-", "--json"]).stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(model.as_bytes()).unwrap();
    let mut warnings = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(warnings.any(|line| line.unwrap().contains("W1201")));
    send("INT", &child);
    let output = child.wait_with_output().unwrap();
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.signal(), Some(2));
    assert_eq!(json["measures"][0]["results"].as_array().unwrap().len(), 1, "{json}");
    assert!(json["measures"][2]["reason"].as_str().unwrap().contains("cancelled"), "{json}");
}

#[test]
#[cfg(unix)]
fn a_signal_leaves_no_temporary_file() {
    use std::os::unix::process::ExitStatusExt;

    // Quick to explore and slow to write: every one of the 30,000 steps names 500 outputs.
    let model = "model m; processes 500; output a_signal_with_a_rather_long_name[proc];
        process p { var x: 0..29999 = 0; otherwise -> { for q in proc { emit a_signal_with_a_rather_long_name[q]; }
        x' = (x + 1) % 30000; } }";
    for (signal, number) in [("TERM", 15), ("HUP", 1), ("QUIT", 3)] {
        let folder = tempfile::tempdir().unwrap();
        // `nohup` around the tests would have the hang-up ignored, and a core dump would be a file.
        let mut command = command();
        // SAFETY: both calls are safe between `fork` and `exec`.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
                Ok(())
            })
        };
        let arguments = ["build", "-", "--emit", "ir", "-o"];
        let mut child = command.args(arguments).arg(folder.path().join("out")).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(model.as_bytes()).unwrap();
        let files = || fs::read_dir(&folder).unwrap().flatten();
        while !files().any(|file| file.metadata().is_ok_and(|metadata| metadata.len() > 0)) {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        send(signal, &child);
        assert_eq!((child.wait().unwrap().signal(), files().count()), (Some(number), 0));
    }
}
