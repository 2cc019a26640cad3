//! The transducer in Storm's explicit format.

use std::io::{self, Write};

use super::Export;
use super::mdp::Mdp;
use crate::ir::{Edge, SINK, StateId};
use crate::number::Rational;

/// A state with the letter that was emitted on the way in.
type Arrival = (StateId, u32);

fn write_action<'a>(
    out: &mut dyn Write,
    name: &str,
    rewards: Vec<String>,
    branches: impl Iterator<Item = (usize, &'a Rational)>,
) -> io::Result<()> {
    let rewards = if rewards.is_empty() { String::new() } else { format!(" [{}]", rewards.join(", ")) };
    writeln!(out, "\taction {name}{rewards}")?;
    let mut branches: Vec<_> = branches.collect();
    branches.sort_by_key(|&(target, _)| target);
    branches.iter().try_for_each(|(target, probability)| writeln!(out, "\t\t{target} : {probability}"))
}

pub fn write(out: &mut dyn Write, export: Export) -> io::Result<()> {
    let (mdp, transducer) = (Mdp::new(export), export.transducer);
    let arrival = |edge: &Edge| (edge.next, transducer.label(*edge).letter);
    let mut arrivals: Vec<Arrival> = transducer.start.iter().map(|&(state, _)| (state, 0)).collect();
    for (_, edges) in export.states().flat_map(|state| mdp.choices(state)) {
        arrivals.extend(edges.iter().map(arrival));
    }
    arrivals.sort_unstable();
    arrivals.dedup();
    let number = |arrival: Arrival| 1 + arrivals.partition_point(|&other| other < arrival);
    let choices: usize = arrivals.iter().map(|&(state, _)| mdp.choices(state).len()).sum();

    mdp.write_legend(out)?;
    writeln!(out, "@type: MDP\n@parameters\n\n@reward_models\n{}", mdp.reward_names.join(" "))?;
    writeln!(out, "@nr_states\n{}\n@nr_choices\n{}\n@model\nstate 0 init", arrivals.len() + 1, choices + 1)?;
    let nothing = vec!["0".to_owned(); mdp.reward_names.len()];
    let start = transducer.start.iter().map(|(state, probability)| (number((*state, 0)), probability));
    write_action(out, "start", nothing.clone(), start)?;
    for (index, &(state, letter)) in arrivals.iter().enumerate() {
        let of_state = mdp.state_labels.iter().filter(|(.., states)| states.binary_search(&state).is_ok());
        let names =
            transducer.signals(letter).map(|signal| &mdp.outputs[signal as usize]).chain(of_state.map(|it| &it.0));
        let labels: String = names.flat_map(|name| [" ", name]).collect();
        writeln!(out, "state {}{labels}{}", index + 1, if state == SINK { " sink" } else { "" })?;
        for (action, edges) in mdp.choices(state) {
            let mut rewards = nothing.clone();
            mdp.rewards(&edges).iter().for_each(|(&signal, reward)| rewards[signal as usize] = reward.to_string());
            let branches = edges.iter().map(|edge| (number(arrival(edge)), &transducer.label(*edge).probability));
            write_action(out, action, rewards, branches)?;
        }
    }
    Ok(())
}
