//! Checks an invariant, whoever found it. It has a solver and clauses of its own.

use super::solver::{Literal, Solver};
use super::stages::stages;
use super::system::{Clause, System};
use crate::gates::{Gate, Lit};
use crate::limits::Limit;

/// A question that takes more work is also tried in stages.
pub const PLAIN_WORK: u64 = 1 << 16;

fn refusal() -> Limit {
    Limit::Other("a proof did not survive its check, which is a fault in ptxc; please report it".to_owned())
}

/// One step from a state in which some clauses hold.
struct Step {
    solver: Solver,
    literals: Vec<Literal>,
}

impl Step {
    /// Only these `lits` can be asked about.
    fn new(system: &System, clauses: &[&Clause], lits: impl IntoIterator<Item = Lit>) -> Step {
        let is_read = system.cone(clauses.iter().copied().flatten().copied().chain(lits), false);
        let solver = Solver::new(&system.meter);
        let mut step = Step { literals: vec![solver.constant(false); is_read.len()], solver };
        for gate in (1..is_read.len()).filter(|&gate| is_read[gate]) {
            step.literals[gate] = step.solver.variable();
            if let Gate::And(a, b) = system.aig.gates[gate] {
                step.define(system, step.literals[gate], a, b);
            }
        }
        clauses.iter().for_each(|clause| step.require(clause));
        step
    }

    fn define(&mut self, system: &System, both: Literal, a: Lit, b: Lit) {
        self.solver.add([!both, self.of(a)]);
        self.solver.add([!both, self.of(b)]);
        self.solver.add([both, !self.of(a), !self.of(b)]);
        // Where `both` is `!(s & high) & !(!s & low)`, two more follow from those, and save a split on `s`.
        let [first, second] = [a, b].map(|lit| system.aig.gates[lit.gate()]);
        let (Gate::And(p, q), Gate::And(r, s), true) = (first, second, a.is_inverted() && b.is_inverted()) else {
            return;
        };
        for (select, high, other, low) in [(p, q, r, s), (p, q, s, r), (q, p, r, s), (q, p, s, r)] {
            if select == !other {
                self.solver.add([!self.of(high), !self.of(low), !both]);
                self.solver.add([self.of(high), self.of(low), both]);
            }
        }
    }

    fn of(&self, lit: Lit) -> Literal {
        self.literals[lit.gate()] ^ lit.is_inverted()
    }

    fn require(&mut self, clause: &[Lit]) {
        let clause: Vec<Literal> = clause.iter().map(|&lit| self.of(lit)).collect();
        self.solver.add(clause);
    }

    /// Whether all of the first can be false, and one of the others too.
    async fn can_fail(&mut self, all: &[Lit], one_of: impl Iterator<Item = Lit>) -> bool {
        let switch = self.solver.switch();
        let some: Vec<Literal> = one_of.map(|lit| !self.of(lit)).chain([!switch]).collect();
        self.solver.add(some);
        let assumptions: Vec<Literal> = all.iter().map(|&lit| !self.of(lit)).chain([switch]).collect();
        let can_fail = self.solver.solve(&assumptions).await;
        self.solver.add([!switch]);
        can_fail
    }
}

/// Whether no step is bad where the clauses hold. Each stage that is ruled out helps with the next, whatever it says.
pub async fn excludes_in_stages(system: &System, clauses: &[&Clause], bad: Lit) -> bool {
    let (system, stages) = stages(system, bad).await;
    let mut ruled_out = Lit::FALSE;
    for stage in stages.into_iter().chain([bad]) {
        let mut step = Step::new(&system, clauses, [stage, ruled_out]);
        if !step.can_fail(&[ruled_out], [!stage].into_iter()).await {
            ruled_out = stage;
        }
    }
    ruled_out == bad
}

/// That the clauses hold at the start, that every allowed step keeps them, and that no step is bad where they hold.
/// The `facts` have been confirmed before.
pub async fn confirm(system: &System, facts: &[Clause], clauses: &[Clause], bad: Lit) -> Result<(), Limit> {
    let latch = |lit: Lit| match system.aig.gates[lit.gate()] {
        Gate::Latch(place) => Ok(&system.latches[place]),
        _ => Err(refusal()),
    };
    let mut afterwards = Vec::new();
    for clause in clauses {
        let (mut holds_at_start, mut next) = (false, Vec::new());
        for &lit in clause {
            holds_at_start |= latch(lit)?.initial.is_some_and(|value| value != lit.is_inverted());
            next.push(latch(lit)?.next.inverted_if(lit.is_inverted()));
        }
        afterwards.push(holds_at_start.then_some(next).ok_or_else(refusal)?);
    }

    let (all, meter): (Vec<&Clause>, _) = (facts.iter().chain(clauses).collect(), &system.meter);
    let mut step = Step::new(system, &all, afterwards.iter().flatten().copied().chain([bad, system.allowed]));
    let plain = async { !step.can_fail(&[], [!bad].into_iter()).await };
    let in_stages = Box::pin(excludes_in_stages(system, &all, bad));
    if !meter.race_after(PLAIN_WORK, [1, 1], plain, in_stages).await.either() {
        return Err(refusal());
    }
    step.require(&[system.allowed]);
    // Clauses that differ only in their last literal are asked about together.
    for alike in afterwards.chunk_by(|a, b| a[..a.len() - 1] == b[..b.len() - 1]) {
        let last = alike[0].len() - 1;
        if step.can_fail(&alike[0][..last], alike.iter().map(|clause| clause[last])).await {
            return Err(refusal());
        }
    }
    Ok(())
}
