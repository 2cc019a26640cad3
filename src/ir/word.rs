//! Input words as users write them: `client[2] req[1]; ; req[2]`.

use rustc_hash::FxHashMap;

use super::{Alphabet, Input, Signals};
use crate::diagnostic::{Diagnostic, Source, Span, closest};

const MOST_FAMILIES: usize = 12;

fn index_by_name(signals: &Signals) -> FxHashMap<String, u32> {
    signals.all().map(|signal| (signals.name(signal), signal)).collect()
}

/// The names in one step, which starts at `offset`. White space and commas separate them, except inside brackets.
fn names_in(step: &str, offset: usize) -> Vec<(String, Span)> {
    let mut names: Vec<(String, Span)> = Vec::new();
    let (mut inside, mut open) = (false, false);
    for (at, character) in step.char_indices() {
        inside = matches!(character, '[' | '(') || (inside && !matches!(character, ']' | ')'));
        // White space around the `=` of a value separates nothing.
        open |= character == '=';
        if character.is_whitespace() && names.last().is_some_and(|(name, _)| name.ends_with('=')) {
            continue;
        }
        if character.is_whitespace() || (character == ',' && !inside) {
            open &= inside;
            continue;
        }
        let span = Span::new(offset + at, offset + at + character.len_utf8());
        match names.last_mut() {
            Some((name, so_far)) if open => {
                name.push(character);
                *so_far = so_far.to(span);
            }
            _ => names.push((character.to_string(), span)),
        }
        open = true;
    }
    names
}

fn summary(signals: &Signals) -> String {
    let ends = |family: usize| (signals.first(family) as u32, signals.first(family + 1) as u32 - 1);
    let spans = (0..signals.families().len()).map(ends).map(|(first, last)| match last - first {
        0 => signals.name(first),
        _ => format!("{} to {}", signals.name(first), signals.name(last)),
    });
    let more = (signals.families().len() > MOST_FAMILIES).then(|| "...".to_owned());
    spans.take(MOST_FAMILIES).chain(more).collect::<Vec<_>>().join(", ")
}

impl Alphabet {
    pub fn show_word(&self, word: &[Input]) -> String {
        word.iter().map(|input| self.input_names(input).join(" ")).collect::<Vec<_>>().join("; ")
    }

    pub fn parse_word(&self, source: &std::sync::Arc<Source>) -> Result<Vec<Input>, Diagnostic> {
        let (inputs, movers) = (index_by_name(&self.inputs), index_by_name(&self.movers));
        let mut word = Vec::new();
        let mut offset = 0;
        for step in source.text.split(';') {
            let (mut signals, mut moving) = (Vec::new(), Vec::new());
            for (name, span) in names_in(step, offset) {
                match (inputs.get(&name), movers.get(&name)) {
                    (Some(&signal), _) => signals.push(signal),
                    (_, Some(&mover)) => moving.push(mover),
                    _ if self.is_absent_value(&name) => {}
                    _ => {
                        let known = inputs.keys().chain(movers.keys()).map(String::as_str);
                        return Err(self.unknown_signal(&name, span, known).in_source(source));
                    }
                }
            }
            if !movers.is_empty() && moving.len() != 1 {
                let (what, rule) = match self.choice {
                    Some(_) => ("moves", "under `schedule any` a step is exactly one move"),
                    None => ("instances", "in an interleaved model exactly one instance moves"),
                };
                let message = format!("step {} names {} {what}, not one", word.len() + 1, moving.len());
                return Err(Diagnostic::error("E0521", message)
                    .at(Span::new(offset, offset + step.len()), rule)
                    .help(format!("name one of {}", summary(&self.movers)))
                    .in_source(source));
            }
            signals.sort_unstable();
            signals.dedup();
            let place = Span::new(offset, offset + step.len());
            self.check_values(&signals, word.len() + 1, place).map_err(|error| error.in_source(source))?;
            word.push(Input { mover: moving.first().copied().unwrap_or(0), signals });
            offset += step.len() + 1;
        }
        Ok(word)
    }

    /// `dest[1]=none`, which may be left out.
    fn is_absent_value(&self, name: &str) -> bool {
        let is_it = |name| self.inputs.carriers().any(|it| it.is_optional && self.inputs.carrier_name(&it) == name);
        name.strip_suffix("=none").is_some_and(is_it)
    }

    fn check_values(&self, signals: &[u32], step: usize, span: Span) -> Result<(), Diagnostic> {
        for carrier in self.inputs.carriers() {
            let what = match signals.iter().filter(|signal| carrier.signals.contains(signal)).count() {
                0 if !carrier.is_optional => "no value",
                0 | 1 => continue,
                _ => "more than one value",
            };
            let (name, example) = (self.inputs.carrier_name(&carrier), self.inputs.name(carrier.signals.start));
            let error = Diagnostic::error("E0522", format!("step {step} gives `{name}` {what}"));
            return Err(error.at(span, "in this step").help(format!("give it one, as in `{example}`")));
        }
        Ok(())
    }

    fn unknown_signal<'a>(&self, name: &str, span: Span, known: impl Iterator<Item = &'a str>) -> Diagnostic {
        if self.choice.is_some() {
            let error = Diagnostic::error("E0520", format!("the model has no move `{name}`")).at(span, "not a move");
            return match closest(name, known) {
                Some(near) => error.help(format!("did you mean `{near}`?")),
                None => error.note(format!("its moves are {}", summary(&self.movers))),
            };
        }
        let is_output = self.outputs.all().any(|signal| self.outputs.name(signal) == name);
        let label = if is_output { "this is an output" } else { "not an input" };
        let mut error = Diagnostic::error("E0520", format!("the model has no input `{name}`")).at(span, label);
        let element = name.split('=').next().unwrap_or(name);
        if let Some(super::Carrier { signals, is_optional, .. }) =
            self.inputs.carriers().find(|it| self.inputs.carrier_name(it) == element)
        {
            let [first, last] = [signals.start, signals.end - 1].map(|signal| self.inputs.name(signal));
            let absent = if is_optional { "; for `none`, leave it out" } else { "" };
            return error.help(format!("give it a value, from `{first}` to `{last}`{absent}"));
        }
        error = error.note(match self.inputs.len() {
            0 => "it has no inputs: a word only says how many steps there are, as \";;\" for three".to_owned(),
            _ => format!("its inputs are {}", summary(&self.inputs)),
        });
        if !self.movers.is_empty() {
            error = error.note(format!("its instances are {}", summary(&self.movers)));
        }
        let stem = |name: &str| name.split(['[', '=']).next().map(str::to_owned);
        match closest(name, known).filter(|near| stem(near) != stem(name)) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None => error,
        }
    }
}
