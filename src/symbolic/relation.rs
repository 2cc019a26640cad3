//! Steps as a relation between states, kept as a conjunction so that images can quantify early.

use super::diagram::{Bdd, Diagrams, Variable};
use super::system::{Role, System};
use crate::limits::Limit;

/// Parts are joined while they have at most this many nodes together.
const CLUSTER_NODES: usize = 1 << 15;

/// Some of a system's steps.
#[derive(Clone)]
pub struct Relation {
    clusters: Vec<Bdd>,
    /// The variables to quantify with each cluster, in an image and in a preimage.
    forward: Vec<Bdd>,
    backward: Vec<Bdd>,
}

/// For each variable, the first and the last part that reads it.
fn readers(diagrams: &Diagrams, parts: &[Bdd], variables: usize) -> Vec<Option<(usize, usize)>> {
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
pub(super) fn cluster(diagrams: &Diagrams, parts: Vec<Bdd>, is_hidden: &[bool]) -> Result<Vec<Bdd>, Limit> {
    let readers = readers(diagrams, &parts, is_hidden.len());
    let local = |first: usize, last: usize| {
        let is_local = |&variable: &usize| readers[variable].is_some_and(|(from, to)| first <= from && to == last);
        diagrams
            .set((0..is_hidden.len()).filter(|&variable| is_hidden[variable]).filter(is_local).map(|v| v as Variable))
    };
    let (mut clusters, mut first) = (Vec::<Bdd>::new(), 0);
    for (index, part) in parts.into_iter().enumerate() {
        if let Some(open) = clusters.last_mut()
            && let Some(joined) = diagrams.try_and_exists(open, &part, &local(first, index)?, 4 * CLUSTER_NODES)?
            && diagrams.size(&joined) <= CLUSTER_NODES
        {
            *open = joined;
        } else {
            first = index;
            clusters.push(diagrams.exists(&part, &local(index, index)?)?);
        }
    }
    Ok(clusters)
}

impl System {
    /// The allowed steps in which `guard` holds. It reads the state, the inputs and the coins.
    pub fn relation(&self, guard: &Bdd) -> Result<Relation, Limit> {
        self.relation_keeping(guard, |role| matches!(role, Role::State(_) | Role::Next(_)))
    }

    /// As [`System::relation`], but a preimage is the steps themselves: it reads the inputs and the coins too.
    pub fn relation_with_inputs(&self, guard: &Bdd) -> Result<Relation, Limit> {
        self.relation_keeping(guard, |_| true)
    }

    fn relation_keeping(&self, guard: &Bdd, is_kept: impl Fn(Role) -> bool) -> Result<Relation, Limit> {
        let diagrams = &self.diagrams;
        let parts = [&[diagrams.and(guard, &self.allowed)?], &self.updates[..]].concat();
        let is_hidden: Vec<bool> = self.roles.iter().map(|&role| !is_kept(role)).collect();
        let clusters = cluster(diagrams, parts, &is_hidden)?;
        let readers = readers(diagrams, &clusters, is_hidden.len());
        let schedule = |is_source: fn(Role) -> bool| {
            let mut lists = vec![Vec::new(); clusters.len()];
            for (variable, &role) in self.roles.iter().enumerate() {
                if is_hidden[variable] || is_source(role) {
                    lists[readers[variable].map_or(0, |(_, last)| last)].push(variable as Variable);
                }
            }
            lists.into_iter().map(|list| diagrams.set(list)).collect::<Result<Vec<Bdd>, Limit>>()
        };
        let forward = schedule(|role| !matches!(role, Role::Next(_)))?;
        let backward = schedule(|role| matches!(role, Role::Next(_)))?;
        Ok(Relation { clusters, forward, backward })
    }

    fn product(&self, start: Bdd, clusters: &[Bdd], schedule: &[Bdd]) -> Result<Bdd, Limit> {
        let mut pairs = clusters.iter().zip(schedule);
        pairs.try_fold(start, |product, (cluster, variables)| self.diagrams.and_exists(&product, cluster, variables))
    }

    /// The states to which a step of the relation leads from one of these.
    pub fn image(&self, relation: &Relation, states: &Bdd) -> Result<Bdd, Limit> {
        let next = self.product(states.clone(), &relation.clusters, &relation.forward)?;
        self.diagrams.substitute(&next, &self.to_state)
    }

    /// The states from which a step of the relation leads to one of these.
    pub fn preimage(&self, relation: &Relation, states: &Bdd) -> Result<Bdd, Limit> {
        self.product(self.diagrams.substitute(states, &self.to_next)?, &relation.clusters, &relation.backward)
    }
}

impl Relation {
    pub fn is_empty(&self) -> bool {
        self.clusters.iter().any(Bdd::is_false)
    }

    pub fn sizes(&self, diagrams: &Diagrams) -> Vec<usize> {
        self.clusters.iter().map(|cluster| diagrams.size(cluster)).collect()
    }
}
