//! Joins the parts of a conjunction into fewer diagrams.

use super::diagram::{Bdd, Diagrams, Variable};
use crate::limits::Limit;

/// Parts are joined while they have at most this many nodes together.
pub const CLUSTER_NODES: usize = 1 << 15;

/// For each variable, the first and the last part that reads it.
pub fn readers(diagrams: &Diagrams, parts: &[Bdd], variables: usize) -> Vec<Option<(usize, usize)>> {
    let mut readers = vec![None; variables];
    for (index, part) in parts.iter().enumerate() {
        for variable in diagrams.support(part) {
            readers[variable as usize].get_or_insert((index, index)).1 = index;
        }
    }
    readers
}

/// Joins neighbouring parts while they stay small. A variable that `is_hidden` is quantified once one cluster alone
/// reads it.
pub fn cluster(diagrams: &Diagrams, parts: Vec<Bdd>, is_hidden: &[bool], max_nodes: usize) -> Result<Vec<Bdd>, Limit> {
    let readers = readers(diagrams, &parts, is_hidden.len());
    let local = |first: usize, last: usize| {
        let is_local = |&variable: &usize| readers[variable].is_some_and(|(from, to)| first <= from && to == last);
        diagrams
            .set((0..is_hidden.len()).filter(|&variable| is_hidden[variable]).filter(is_local).map(|v| v as Variable))
    };
    let (mut clusters, mut first) = (Vec::<Bdd>::new(), 0);
    for (index, part) in parts.into_iter().enumerate() {
        if let Some(open) = clusters.last_mut()
            && let Some(joined) = diagrams.try_and_exists(open, &part, &local(first, index)?, 2 * max_nodes)?
            && diagrams.size(&joined) <= max_nodes
        {
            *open = joined;
        } else {
            first = index;
            clusters.push(diagrams.exists(&part, &local(index, index)?)?);
        }
    }
    Ok(clusters)
}
