//! The transducer as a state diagram for Graphviz.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::Export;
use super::guards::{Guard, guards};
use super::names::one_line;
use crate::ir::{Edge, SINK, StateId};
use crate::number::Rational;

const SHOWN_CUBES: usize = 4;
const SHOWN_VARIABLES: usize = 12;
const OUTPUT_COLOUR: &str = "#0b6e4f";
const CHANCE_COLOUR: &str = "#b4451f";

const TABLE: &str = r##"<table border="0" cellspacing="0" cellpadding="2" bgcolor="#f3f4f6">"##;
const STYLE: &str = r##"  graph [fontname="Helvetica", bgcolor="white", nodesep=0.4, ranksep=0.4, pad=0.2];
  node [shape=box, style="rounded,filled", fillcolor="#e8f0fb", color="#35557f", fontname="Helvetica", fontsize=12];
  edge [color="#5b6675", arrowsize=0.7, fontname="Helvetica", fontsize=10];
  start [shape=plaintext, style=""];"##;

/// Labels are written in Graphviz's HTML form, where a backslash also starts an escape.
fn escape(text: &str) -> String {
    one_line(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\")
}

fn coloured(colour: &str, text: &str) -> String {
    format!("<font color=\"{colour}\">{}</font>", escape(text))
}

/// What picks a branch, and what the branch emits.
type Row = (String, Option<String>);

/// A shaded table, so that the labels of neighbouring arrows stay apart.
fn label(rows: &[Row]) -> String {
    if rows.iter().all(|(cause, outputs)| cause.is_empty() && outputs.is_none()) {
        return "label=\"\"".to_owned();
    }
    let row = |(cause, outputs): &Row| {
        let outputs = outputs.as_ref().map(|outputs| format!("<td align=\"left\">{outputs}</td>")).unwrap_or_default();
        format!("<tr><td align=\"right\" balign=\"right\">{cause}</td>{outputs}</tr>")
    };
    format!("label=<{TABLE}{}</table>>", rows.iter().map(row).collect::<String>())
}

fn guard_lines(export: Export, mover: u32, guard: &Guard) -> Vec<String> {
    let alphabet = &export.transducer.alphabet;
    let terms = if guard.is_always() { Vec::new() } else { guard.terms(&alphabet.inputs) };
    let mut lines: Vec<String> = terms.iter().take(SHOWN_CUBES).map(|term| escape(term)).collect();
    lines.extend((terms.len() > SHOWN_CUBES || !guard.complete).then(|| "...".to_owned()));
    lines.iter_mut().skip(1).for_each(|line| line.insert_str(0, "| "));
    if !alphabet.movers.is_empty() {
        lines.insert(0, format!("<i>{}</i>", escape(&alphabet.movers.name(mover))));
    }
    lines
}

fn output_line(export: Export, edge: Edge) -> Option<String> {
    let outputs = export.outputs(export.transducer.label(edge).letter);
    (!outputs.is_empty()).then(|| coloured(OUTPUT_COLOUR, &format!("/ {}", outputs.join(" "))))
}

fn write_state(out: &mut dyn Write, export: Export, state: StateId) -> io::Result<()> {
    let valuation = export.valuation(state);
    let mut lines: Vec<String> = valuation.iter().take(SHOWN_VARIABLES).map(|line| escape(line)).collect();
    if valuation.is_empty() || valuation.len() > SHOWN_VARIABLES {
        lines.push(format!("{}s{state}", if valuation.is_empty() { "" } else { "... " }));
    }
    writeln!(out, "  s{state} [label=<{}>];", lines.join("<br/>"))?;

    let step = export.transducer.step(state);
    // The sure moves to one state share an arrow, and so do the ways into one draw.
    let mut arrows: BTreeMap<String, Vec<Row>> = BTreeMap::new();
    for (mover, root) in export.movers(state) {
        for guard in guards(&step, root, &export.transducer.alphabet.inputs) {
            let (target, outputs) = match *step.leaf(guard.leaf) {
                [edge] => (format!("s{}", edge.next), output_line(export, edge)),
                _ => (format!("draw{state}_{}", guard.leaf), None),
            };
            arrows.entry(target).or_default().push((guard_lines(export, mover, &guard).join("<br/>"), outputs));
        }
    }
    arrows.iter().try_for_each(|(target, rows)| writeln!(out, "  s{state} -> {target} [{}];", label(rows)))?;
    for (leaf, edges) in step.leaves().enumerate().filter(|(_, edges)| edges.len() > 1) {
        writeln!(
            out,
            "  draw{state}_{leaf} [shape=point, width=0.09, color=\"{CHANCE_COLOUR}\", fillcolor=\"{CHANCE_COLOUR}\"];"
        )?;
        for &edge in edges {
            let probability = &export.transducer.label(edge).probability;
            write_chance(out, &format!("draw{state}_{leaf}"), edge.next, probability, output_line(export, edge))?;
        }
    }
    Ok(())
}

fn write_chance(
    out: &mut dyn Write,
    from: &str,
    to: StateId,
    probability: &Rational,
    outputs: Option<String>,
) -> io::Result<()> {
    let label = label(&[(coloured(CHANCE_COLOUR, &probability.to_string()), outputs)]);
    writeln!(out, "  {from} -> s{to} [style=dashed, color=\"{CHANCE_COLOUR}\", {label}];")
}

pub fn write(out: &mut dyn Write, export: Export) -> io::Result<()> {
    writeln!(out, "digraph \"{}\" {{\n{STYLE}", one_line(export.name).replace(['"', '\\'], "_"))?;
    for (state, probability) in &export.transducer.start {
        if probability.is_one() {
            writeln!(out, "  start -> s{state};")?;
        } else {
            write_chance(out, "start", *state, probability, None)?;
        }
    }
    export.states().try_for_each(|state| write_state(out, export, state))?;
    if export.reaches_sink() {
        writeln!(out, "  s{SINK} [label=\"sink\", fillcolor=\"#eeeeee\", color=\"#888888\"];")?;
    }
    writeln!(out, "}}")
}
