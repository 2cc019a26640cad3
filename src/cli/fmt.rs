//! `ptxc fmt`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::session::{Outcome, Session};
use crate::diagnostic::{Diagnostic, Source};
use crate::query::Status;
use crate::{files, syntax};

const EXAMPLES: &str = "\
Examples:
  ptxc fmt arbiter.ptx           Rewrite it in place
  ptxc fmt --check *.ptx         Change nothing; exit 1 if a file is not formatted
  ptxc fmt - < arbiter.ptx       Print the formatted text";

/// Format models and automata in the one canonical style
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The files to rewrite; `-` reads standard input and prints the result
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Only say which files are not formatted
    #[arg(long)]
    check: bool,
}

struct Formatted {
    text: String,
    /// The first line that differs from the file's.
    first_change: Option<usize>,
}

fn format(path: &Path) -> Result<Formatted, Vec<Diagnostic>> {
    let bytes = files::read_bytes(path).map_err(|error| vec![error])?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let source = Source::new(files::display_name(path), text);
    let text = syntax::format(&source)?;
    if malformed {
        let error = Diagnostic::error("E0113", "the file is not valid UTF-8, so formatting would damage its comments");
        return Err(vec![error.help("save it as UTF-8").in_source(&source)]);
    }
    let same_lines =
        text.split_inclusive('\n').zip(source.text.split_inclusive('\n')).take_while(|(new, old)| new == old);
    let first_change = (text != source.text).then_some(same_lines.count() + 1);
    Ok(Formatted { text, first_change })
}

#[derive(Default, Serialize)]
struct Report {
    /// The formatted text of standard input.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    changed: Vec<String>,
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let (mut report, mut complaints, mut errors) = (Report::default(), String::new(), Vec::new());
    for path in &args.files {
        let Ok(Formatted { text, first_change }) = format(path).map_err(|faults| errors.extend(faults)) else {
            continue;
        };
        let name = files::display_name(path);
        match first_change {
            Some(line) if args.check => complaints += &format!("{name}:{line}: not formatted\n"),
            _ if args.check => {}
            _ if files::is_stdin(path) => report.text = Some(text),
            Some(_) => errors.extend(files::write_whole(path, |file| file.write_all(text.as_bytes())).err()),
            None => {}
        }
        report.changed.extend(first_change.map(|_| name));
    }
    if !errors.is_empty() {
        return Err(errors.into());
    }
    let status = if complaints.is_empty() { Status::Holds } else { Status::Fails };
    session.present(status, &report, || report.text.clone().unwrap_or(complaints))
}
