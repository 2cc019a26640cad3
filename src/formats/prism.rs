//! The transducer in the PRISM language.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::Export;
use super::mdp::Mdp;
use crate::ir::SINK;
use crate::number::Rational;

/// PRISM's integers have 32 bits, so a longer one is written as a decimal, which Storm still reads exactly.
fn fraction(value: &Rational) -> String {
    let part = |digits: &str| if digits.parse::<i32>().is_ok() { digits.to_owned() } else { format!("{digits}.0") };
    value.to_string().split('/').map(part).collect::<Vec<_>>().join("/")
}

/// Balanced, since parsers recurse on a long chain.
fn join(terms: &[String]) -> String {
    match terms.len() {
        0 => "false".to_owned(),
        1..=16 => terms.join(" | "),
        many => format!("({}) | ({})", join(&terms[..many / 2]), join(&terms[many / 2..])),
    }
}

fn write_command(
    out: &mut dyn Write,
    head: &str,
    branches: impl Iterator<Item = (String, u32, u32)>,
) -> io::Result<()> {
    let updates = branches.map(|(chance, state, letter)| format!("{chance} : (s'={state}) & (o'={letter})"));
    writeln!(out, "  {head} -> {};", updates.collect::<Vec<_>>().join(" + "))
}

pub fn write(out: &mut dyn Write, export: Export) -> io::Result<()> {
    let (mdp, transducer) = (Mdp::new(export), export.transducer);
    let before = transducer.expanded();
    mdp.write_legend(out)?;
    writeln!(out, "\nmdp\n\nmodule transducer")?;
    writeln!(
        out,
        "  s : [0..{before}] init {before}; // the state: {SINK} is the sink, {before} comes before the start"
    )?;
    writeln!(out, "  o : [0..{}] init 0; // the outputs of the last step\n", transducer.letters.len().max(2) - 1)?;
    let start = transducer.start.iter().map(|(state, probability)| (fraction(probability), *state, 0));
    write_command(out, &format!("[start] s={before}"), start)?;
    let mut rewards = vec![String::new(); mdp.reward_names.len()];
    for state in mdp.states.clone() {
        let valuation = if state == SINK { "the sink".to_owned() } else { export.valuation(state).join(", ") };
        if !valuation.is_empty() {
            writeln!(out, "  // {valuation}")?;
        }
        for (action, edges) in mdp.choices(state) {
            let head = format!("[{action}] s={state}");
            let labelled = edges.iter().map(|&edge| (transducer.label(edge), edge.next));
            write_command(
                out,
                &head,
                labelled.map(|(label, next)| (fraction(&label.probability), next, label.letter)),
            )?;
            for (signal, reward) in mdp.rewards(&edges) {
                writeln!(rewards[signal as usize], "  {head} : {};", fraction(&reward)).map_err(io::Error::other)?;
            }
        }
    }
    writeln!(out, "endmodule\n\nlabel \"sink\" = s={SINK};")?;
    let mut letters = vec![Vec::new(); mdp.outputs.len()];
    for letter in 0..transducer.letters.len() as u32 {
        transducer.signals(letter).for_each(|signal| letters[signal as usize].push(format!("o={letter}")));
    }
    for (name, letters) in mdp.outputs.iter().zip(&letters) {
        writeln!(out, "label \"{name}\" = {};", join(letters))?;
    }
    for (name, _, states) in &mdp.state_labels {
        writeln!(
            out,
            "label \"{name}\" = {};",
            join(&Vec::from_iter(states.iter().map(|state| format!("s={state}"))))
        )?;
    }
    for (name, items) in mdp.reward_names.iter().zip(&rewards) {
        writeln!(out, "\nrewards \"{name}\"\n{}endrewards", if items.is_empty() { "  true : 0;\n" } else { items })?;
    }
    Ok(())
}
