use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

pub struct Run {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {}{}", self.stdout, self.stderr))
    }

    /// Everything that the user sees, for a snapshot.
    pub fn transcript(&self) -> String {
        format!("{}{}[exit {}]\n", self.stderr, self.stdout, self.exit)
    }
}

pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxc"));
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

/// Runs `ptxc` in the crate's root.
pub fn ptxc(args: &[&str]) -> Run {
    ptxc_with_input(args, "")
}

pub fn ptxc_with_input(args: &[&str], input: impl AsRef<[u8]>) -> Run {
    let piped = Stdio::piped;
    let mut child = command().args(args).stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
    // A command that refuses its arguments ends without reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { exit: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}
