//! Steps as a relation between states, kept as a conjunction so that images can quantify early.

use super::clusters::{CLUSTER_NODES, cluster, readers};
use super::diagram::{Bdd, Variable};
use super::encoding::{Encoding, Role};
use crate::limits::Limit;

/// A single diagram may be far larger than a cluster, since the images of like sets under it share most of their work.
const WHOLE_NODES: usize = 1 << 19;
const WHOLE_WORK: u64 = 1 << 22;

/// Some of a system's steps.
#[derive(Clone)]
pub struct Relation {
    clusters: Vec<Bdd>,
    /// The variables to quantify with each cluster, in an image and in a preimage.
    forward: Vec<Bdd>,
    backward: Vec<Bdd>,
}

fn is_latch(role: Role) -> bool {
    matches!(role, Role::State(_) | Role::Next(_))
}

impl Encoding {
    /// The allowed steps in which `guard` holds. It reads the state, the inputs and the coins.
    pub fn relation(&self, guard: &Bdd) -> Result<Relation, Limit> {
        self.relation_keeping(guard, is_latch, self.may_join_all.get())
    }

    /// All allowed steps, in small parts. Until the reachable states are known, most of a single diagram would be
    /// about the others.
    pub fn relation_in_parts(&self) -> Result<Relation, Limit> {
        self.relation_keeping(&self.diagrams.constant(true), is_latch, false)
    }

    /// As [`Encoding::relation`], but a preimage is the steps themselves: it reads the inputs and the coins too.
    pub fn relation_with_inputs(&self, guard: &Bdd) -> Result<Relation, Limit> {
        self.relation_keeping(guard, |_| true, false)
    }

    fn relation_keeping(
        &self,
        guard: &Bdd,
        is_kept: impl Fn(Role) -> bool,
        joins_all: bool,
    ) -> Result<Relation, Limit> {
        let diagrams = &self.diagrams;
        let parts = [&[diagrams.and(guard, &self.allowed)?], &self.updates[..]].concat();
        let is_hidden: Vec<bool> = self.roles.iter().map(|&role| !is_kept(role)).collect();
        let mut clusters = cluster(diagrams, parts, &is_hidden, CLUSTER_NODES)?;
        if clusters.len() > 1 && joins_all {
            match diagrams.attempt(WHOLE_WORK, || cluster(diagrams, clusters.clone(), &is_hidden, WHOLE_NODES))? {
                Some(whole) if whole.len() == 1 => clusters = whole,
                Some(_) | None => self.may_join_all.set(false),
            }
        }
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

    /// A relation that has all allowed steps from these states, as `all` does, and suits many images.
    pub fn relation_from(&self, all: Relation, states: &Bdd) -> Result<Relation, Limit> {
        let narrowed = self.relation(states)?;
        let cost = |it: &Relation| (it.clusters.len(), self.diagrams.size(&it.clusters[0]));
        Ok(if cost(&narrowed) < cost(&all) { narrowed } else { all })
    }

    /// The allowed steps from these states that leave the state as it is.
    pub fn standstills(&self, states: &Bdd) -> Result<Bdd, Limit> {
        let diagrams = &self.diagrams;
        let keep = |steps, update| diagrams.and(&steps, &diagrams.substitute(update, &self.to_state)?);
        self.updates.iter().try_fold(diagrams.and(states, &self.allowed)?, keep)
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
