//! One question at each of several values of some constants.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;

use rayon::prelude::*;

use super::{Context, File, Loading, Subject};
use crate::define::Define;
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::limits::{Failure, Stop};
use crate::number::Rational;

const MAX_POINTS: usize = 10_000;

/// A constant or a parameter, and its values as `-D` takes them.
#[derive(Clone)]
pub struct Sweep {
    pub name: String,
    values: Vec<String>,
}

/// `from..to`, or `from..to:step`. It includes `to` if a step lands there.
fn range(from: &str, rest: &str) -> Result<Vec<String>, String> {
    let (to, step) = rest.split_once(':').unwrap_or((rest, "1"));
    // Verilog divides 1.0 and 1 differently, so a range of reals stays one.
    let is_real = [from, step].iter().any(|text| text.contains(['.', 'e', 'E']));
    let written = |value: Rational| match value.to_string() {
        text if is_real && !text.contains('/') => text + ".0",
        text => text,
    };
    let (from, to, step): (Rational, Rational, Rational) = (from.parse()?, to.parse()?, step.parse()?);
    if step <= Rational::ZERO || to < from {
        return Err("a range goes up, by a step above 0, as in 0.1..0.9:0.1".to_owned());
    }
    let values = std::iter::successors(Some(from), |value| Some(value + &step)).take_while(|value| *value <= to);
    Ok(values.take(MAX_POINTS + 1).map(written).collect())
}

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Sweep, String> {
        const FORM: &str = "expected a name and its values, such as K=2,4,8 or P=0.1..0.9:0.1";
        let Define { name, value } = text.parse().map_err(|_| FORM)?;
        let mut values = Vec::new();
        // The commas within a table's brackets are its own.
        let mut depth = 0;
        let separates = |character: char| {
            depth += i32::from(character == '[') - i32::from(character == ']');
            character == ',' && depth == 0
        };
        for item in value.split(separates).map(str::trim) {
            match item.split_once("..") {
                _ if item.is_empty() => return Err(FORM.to_owned()),
                Some((from, rest)) => values.extend(range(from, rest)?),
                None => values.push(item.to_owned()),
            }
            if values.len() > MAX_POINTS {
                return Err(format!("it has more than {MAX_POINTS} values"));
            }
        }
        Ok(Sweep { name, values })
    }
}

/// Every combination of values. The last constant varies fastest.
pub fn points(sweeps: &[Sweep], fixed: &[Define]) -> Result<Vec<Vec<Define>>, Diagnostic> {
    let mut points = vec![Vec::new()];
    for Sweep { name, values } in sweeps {
        if fixed.iter().chain(&points[0]).any(|define| define.name == *name) {
            return Err(Diagnostic::error("E0530", format!("`--sweep {name}`: it is given a value twice")));
        } else if points.len() * values.len() > MAX_POINTS {
            return Err(Diagnostic::error("E0530", format!("the sweep has more than {MAX_POINTS} points")));
        }
        let with =
            |point: &[Define], value: &String| [point, &[Define { name: name.clone(), value: value.clone() }]].concat();
        points = points.iter().flat_map(|point| values.iter().map(move |value| with(point, value))).collect();
    }
    Ok(points)
}

/// Each point reads these files anew, and would find a stream empty.
fn refuse_streams(loading: &Loading, more: &[PathBuf]) -> Result<(), Diagnostic> {
    let verilog = &loading.circuit.verilog;
    let mut paths = more.iter().chain(&loading.spec).chain(&verilog.sources).chain(&verilog.file_lists);
    paths.find(|path| files::is_stream(path)).map_or(Ok(()), |path| {
        let message =
            format!("a sweep reads {} at each point, but it can be read only once", files::display_name(path));
        Err(Diagnostic::error("E0530", message).help("save it in a file"))
    })
}

pub struct Answered<T> {
    pub answer: Result<T, Failure>,
    pub warnings: Vec<Diagnostic>,
}

/// Asks at each point, side by side, and tells the `listener` each position and its answer as soon as there is one.
pub fn run<T>(
    points: &[Vec<Define>],
    (loading, paths): (&Loading, &[PathBuf]),
    context: &Context,
    ask: impl Fn(&Subject, &Context) -> Result<T, Stop> + Sync,
    listener: impl Fn(usize, Answered<T>) + Sync,
) -> Result<(), Diagnostic> {
    let more = paths.get(1..).unwrap_or_default();
    refuse_streams(loading, more)?;
    let (first, progress) = (paths.first().map(|path| File::read(path)).transpose()?, &context.limits.progress);
    progress.points.store(points.len(), Relaxed);
    // Small values usually come first and cost least, so the points begin in their order.
    points.iter().enumerate().par_bridge().for_each(|(position, point)| {
        let (sender, warnings) = mpsc::channel();
        let context = Context::new(context.limits.clone(), move |warning| drop(sender.send(warning)));
        let loading = Loading { defines: [&loading.defines[..], point].concat(), ..loading.clone() };
        let answer = || -> Result<T, Failure> {
            context.limits.check()?;
            let subject = loading.load_files(first.as_ref(), more, &context)?;
            Ok(ask(&subject, &context)?)
        };
        listener(position, Answered { answer: answer(), warnings: warnings.try_iter().collect() });
        progress.points_done.fetch_add(1, Relaxed);
    });
    Ok(())
}
