//! `ptxc fmt`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::files;
use super::session::{Exit, Outcome, Report, Session};
use crate::diagnostic::{Diagnostic, Source};
use crate::syntax;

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

pub fn run(args: &Args, _session: &Session) -> Outcome {
    let mut report = Report { exit: Exit::Holds, text: String::new(), json: json!({}) };
    let (mut changed, mut errors) = (Vec::new(), Vec::new());
    for path in &args.files {
        let Ok(Formatted { text, first_change }) = format(path).map_err(|faults| errors.extend(faults)) else {
            continue;
        };
        let name = files::display_name(path);
        match first_change {
            Some(line) if args.check => {
                report.exit = Exit::Fails;
                report.text += &format!("{name}:{line}: not formatted\n");
            }
            _ if args.check => {}
            _ if files::is_stdin(path) => {
                report.text += &text;
                report.json["text"] = text.into();
            }
            Some(_) => errors.extend(files::write_whole(path, |file| file.write_all(text.as_bytes())).err()),
            None => {}
        }
        changed.extend(first_change.map(|_| name));
    }
    report.json["changed"] = changed.into();
    if errors.is_empty() { Ok(report) } else { Err(errors.into()) }
}
