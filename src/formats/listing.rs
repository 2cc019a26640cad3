//! The transducer as text: every state, its guards and its exact branches.

use std::io::{self, Write};

use super::Export;
use super::guards::{Guard, decisions, guards, point};
use super::names::one_line;
use crate::ir::{Edge, Ref, SINK, Signals, StateId};

fn state_name(state: StateId) -> String {
    if state == SINK { "sink".to_owned() } else { format!("s{state}") }
}

fn write_signals(out: &mut dyn Write, kind: &str, signals: &Signals) -> io::Result<()> {
    if signals.is_empty() {
        return Ok(());
    }
    writeln!(out, "{kind} {}", signals.all().map(|signal| signals.name(signal)).collect::<Vec<_>>().join(" "))
}

fn write_case(out: &mut dyn Write, export: Export, heading: &str, edges: &[Edge]) -> io::Result<()> {
    let branch = |edge: Edge| match export.outputs(export.transducer.label(edge).letter) {
        outputs if outputs.is_empty() => state_name(edge.next),
        outputs => format!("{} emit {}", state_name(edge.next), outputs.join(" ")),
    };
    if let [edge] = *edges {
        return writeln!(out, "  {heading} -> {}", branch(edge));
    }
    writeln!(out, "  {heading} ->")?;
    edges
        .iter()
        .try_for_each(|&edge| writeln!(out, "    {}: {}", export.transducer.label(edge).probability, branch(edge)))
}

fn write_state(out: &mut dyn Write, export: Export, state: StateId) -> io::Result<()> {
    let (step, alphabet) = (export.transducer.step(state), &export.transducer.alphabet);
    let valuation = export.valuation(state).join(", ");
    writeln!(out, "\nstate s{state}{}{valuation}", if valuation.is_empty() { "" } else { ": " })?;
    let mover = |mover: u32| if alphabet.movers.is_empty() { String::new() } else { alphabet.movers.name(mover) + " " };
    let of_mover = |(index, root)| guards(&step, root, &alphabet.inputs).into_iter().map(move |guard| (index, guard));
    let guards: Vec<(u32, Guard)> = export.movers(state).flat_map(of_mover).collect();
    if guards.is_empty() {
        return writeln!(out, "  deadlock");
    }
    if guards.iter().all(|(_, guard)| guard.complete) {
        for (index, guard) in guards {
            let when =
                if guard.is_always() { "always".to_owned() } else { format!("when {}", guard.text(&alphabet.inputs)) };
            write_case(out, export, &(mover(index) + &when), step.leaf(guard.leaf))?;
        }
        return Ok(());
    }
    for (&root, index) in step.roots.iter().zip(0..) {
        writeln!(out, "  {}decide {}", mover(index), point(root))?;
    }
    decisions(&step, &alphabet.inputs).iter().try_for_each(|line| writeln!(out, "  {line}"))?;
    step.leaves().enumerate().try_for_each(|(leaf, edges)| write_case(out, export, &point(Ref::leaf(leaf)), edges))
}

pub fn write(out: &mut dyn Write, export: Export) -> io::Result<()> {
    let (transducer, alphabet) = (export.transducer, &export.transducer.alphabet);
    writeln!(out, "transducer {}\nprocesses {}", one_line(export.name), alphabet.processes)?;
    let sorts = alphabet.sorts();
    sorts.all().skip(1).try_for_each(|sort| writeln!(out, "sort {} {}", sorts.name(sort), sorts.size(sort)))?;
    write_signals(out, if export.has_moves() { "moves" } else { "instances" }, &alphabet.movers)?;
    write_signals(out, "inputs", &alphabet.inputs)?;
    write_signals(out, "outputs", &alphabet.outputs)?;
    writeln!(out, "states {}\n\nstart", transducer.state_count())?;
    for (state, probability) in &transducer.start {
        writeln!(out, "  {probability}: {}", state_name(*state))?;
    }
    export.states().try_for_each(|state| write_state(out, export, state))
}
