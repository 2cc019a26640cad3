//! Runs as a value change dump, for a waveform viewer.

use std::io::{self, Write};
use std::ops::Range;

use vcd::{IdCode, ReferenceIndex, TimescaleUnit, Value, VarType, Writer};

use crate::ir::{Letter, Trace, TraceStep};

/// A step lasts this many nanoseconds, and the clock is high for the first half of it.
const PERIOD: u64 = 10;

/// One run. Every list has one entry a step.
#[derive(Clone, Debug, Default)]
pub struct Waveform {
    pub scope: String,
    pub wires: Vec<(String, Vec<bool>)>,
    pub values: Vec<(String, Vec<String>)>,
}

impl Waveform {
    fn of(scope: &str, trace: &Trace) -> Waveform {
        let (alphabet, steps) = (&trace.alphabet, &trace.steps);
        let inputs: Vec<Letter> = steps.iter().map(|step| alphabet.inputs.as_input(&step.input.signals)).collect();
        let outputs: Option<Vec<Letter>> = steps.iter().map(|step| step.outputs.clone()).collect();
        let (mut wires, mut values) = (Vec::new(), Vec::new());
        for (signals, word) in [(&alphabet.inputs, inputs)].into_iter().chain(outputs.map(|it| (&alphabet.outputs, it)))
        {
            let plain = signals.all().filter(|&signal| signals.carrier(signal).is_none());
            wires.extend(plain.map(|s| (signals.name(s), word.iter().map(|letter| letter.contains(&s)).collect())));
            values.extend(signals.carriers().map(|carrier| {
                (signals.carrier_name(&carrier), word.iter().map(|letter| signals.value_in(&carrier, letter)).collect())
            }));
        }
        let phase = |name: &str, range: Range<usize>| {
            (name.to_owned(), (0..steps.len()).map(|at| range.contains(&at)).collect())
        };
        let prefix = (trace.prefix > 0).then(|| phase("way_from_reset", 0..trace.prefix));
        let repeats = trace.repeats_from.map(|from| phase("repeats", from..steps.len()));

        let track = |name: &str, value: &dyn Fn(&TraceStep) -> Option<String>| {
            (name.to_owned(), steps.iter().map(|step| value(step).unwrap_or_default()).collect())
        };
        let moves =
            (!alphabet.movers.is_empty()).then(|| track("moves", &|step| Some(alphabet.movers.name(step.input.mover))));
        let variables = (trace.variables.iter().enumerate())
            .map(|(slot, name)| track(name, &|step| Some(step.state.as_ref()?.values[slot].clone())));
        let quantity = trace.quantity.map(|name| track(name, &|step| Some(step.so_far.as_ref()?.to_string())));
        Waveform {
            scope: scope.to_owned(),
            wires: wires.into_iter().chain(prefix).chain(repeats).collect(),
            values: values.into_iter().chain(moves).chain(variables).chain(quantity).collect(),
        }
    }
}

/// Each run has a title.
pub fn write_traces(out: &mut dyn Write, runs: &[(&str, &Trace)]) -> io::Result<()> {
    write(out, &runs.iter().map(|(title, trace)| Waveform::of(title, trace)).collect::<Vec<_>>())
}

/// VCD separates everything by white space, and its keywords start with a dollar.
fn token(text: &str) -> String {
    let token = text.replace(", ", ",").replace(|c: char| c.is_whitespace() || c.is_control() || c == '$', "_");
    if token.is_empty() { "_".to_owned() } else { token }
}

/// Viewers read `req[2]` as a bit of a vector, and misread any other use of brackets.
fn reference(name: &str) -> (String, Option<ReferenceIndex>) {
    let plain = |name: &str| token(name).replace('[', "(").replace(']', ")");
    let bit = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    match bit.and_then(|(stem, index)| Some((stem, index.parse::<u16>().ok()?))) {
        Some((stem, index)) => (plain(stem), Some(ReferenceIndex::BitSelect(index.into()))),
        None => (plain(name), None),
    }
}

/// The bits of a truth value, a natural number or a Verilog constant such as `4'b0010`, highest first.
fn binary(value: &str) -> Option<String> {
    match (value, value.split_once("'b")) {
        ("false", _) => Some("0".to_owned()),
        ("true", _) => Some("1".to_owned()),
        (_, Some((_, digits))) => digits.chars().all(|c| "01".contains(c)).then(|| digits.to_owned()),
        _ => value.parse::<u64>().ok().map(|number| format!("{number:b}")),
    }
}

struct Track {
    code: IdCode,
    /// Of a number; text has none.
    width: Option<usize>,
    steps: Vec<String>,
}

impl Track {
    fn declare(writer: &mut Writer<&mut dyn Write>, name: &str, values: &[String]) -> io::Result<Track> {
        let numbers: Option<Vec<String>> = values.iter().map(|value| binary(value)).collect();
        let width = numbers.as_ref().map(|numbers| numbers.iter().map(String::len).fold(1, usize::max));
        let (name, index) = match reference(name) {
            (stem, Some(ReferenceIndex::BitSelect(index))) if width != Some(1) => (format!("{stem}({index})"), None),
            other => other,
        };
        let kind = if width.is_some() { VarType::Wire } else { VarType::String };
        let code = writer.add_var(kind, width.unwrap_or(1) as u32, &name, index)?;
        Ok(Track { code, width, steps: numbers.unwrap_or_else(|| values.iter().map(|value| token(value)).collect()) })
    }

    fn write_change(&self, writer: &mut Writer<&mut dyn Write>, step: usize) -> io::Result<()> {
        let changed = self.steps.get(step).filter(|&value| step == 0 || *value != self.steps[step - 1]);
        match (changed, self.width) {
            (None, _) => Ok(()),
            (Some(bit), Some(1)) => writer.change_scalar(self.code, bit == "1"),
            (Some(bits), Some(_)) => writer.change_vector(self.code, bits.chars().map(|bit| Value::from(bit == '1'))),
            (Some(text), None) => writer.change_string(self.code, text),
        }
    }
}

/// Writes the runs side by side, each in a scope of its own, under one clock.
pub fn write(out: &mut dyn Write, runs: &[Waveform]) -> io::Result<()> {
    let mut writer = Writer::new(out);
    writer.version(concat!("ptxc ", env!("CARGO_PKG_VERSION")))?;
    writer.timescale(1, TimescaleUnit::NS)?;
    writer.add_module("ptxc")?;
    let clock = writer.add_wire(1, "clock")?;
    let mut tracks = Vec::new();
    for run in runs {
        writer.add_module(&token(&run.scope))?;
        for (name, levels) in &run.wires {
            tracks.push(Track::declare(&mut writer, name, &levels.iter().map(bool::to_string).collect::<Vec<_>>())?);
        }
        for (name, values) in &run.values {
            tracks.push(Track::declare(&mut writer, name, values)?);
        }
        writer.upscope()?;
    }
    writer.upscope()?;
    writer.enddefinitions()?;
    let steps = tracks.iter().map(|track| track.steps.len()).max().unwrap_or(0);
    for step in 0..steps {
        writer.timestamp(step as u64 * PERIOD)?;
        writer.change_scalar(clock, true)?;
        tracks.iter().try_for_each(|track| track.write_change(&mut writer, step))?;
        writer.timestamp(step as u64 * PERIOD + PERIOD / 2)?;
        writer.change_scalar(clock, false)?;
    }
    writer.timestamp(steps as u64 * PERIOD)
}

#[cfg(test)]
mod tests {
    use vcd::Command;

    use super::*;

    #[test]
    fn a_waveform_reads_back() {
        let texts = |values: [&str; 3]| values.map(str::to_owned).to_vec();
        let run = Waveform {
            scope: "renamed $end".to_owned(),
            wires: vec![("req[0]".to_owned(), vec![true, true, false])],
            values: vec![
                ("c[1].phase".to_owned(), texts(["idle", "a b", "a b"])),
                ("turn".to_owned(), texts(["0", "2", "2'b10"])),
            ],
        };
        let mut bytes = Vec::new();
        write(&mut bytes, &[run]).unwrap();
        let mut parser = vcd::Parser::new(&bytes[..]);
        let header = parser.parse_header().unwrap();
        let find = |name| header.find_var(&["ptxc", "renamed__end", name]).unwrap();
        let (request, phase, turn) = (find("req"), find("c(1).phase"), find("turn"));
        assert_eq!((request.index, turn.size), (Some(ReferenceIndex::BitSelect(0)), 2));
        let (mut time, mut changes) = (0, Vec::new());
        for command in parser {
            match command.unwrap() {
                Command::Timestamp(now) => time = now,
                Command::ChangeScalar(code, bit) if code == request.code => changes.push(format!("{time} req {bit}")),
                Command::ChangeString(code, text) if code == phase.code => changes.push(format!("{time} {text}")),
                Command::ChangeVector(_, bits) => changes.push(format!("{time} turn {bits}")),
                _ => {}
            }
        }
        assert_eq!(changes, ["0 req 1", "0 idle", "0 turn 0", "10 a_b", "10 turn 10", "20 req 0"]);
    }
}
