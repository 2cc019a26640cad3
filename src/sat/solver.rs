//! The SAT solver, counted in work, and a step's gates as its clauses.

use batsat::{Callbacks, ClauseKind, SolverInterface, SolverOpts, lbool};
use smallvec::{SmallVec, smallvec};

use super::system::System;
use super::work::{Memory, Meter};
use crate::gates::{Gate, Lit};

pub type Literal = batsat::Lit;

/// A propagation visits more clauses where there are more for each variable.
const PROPAGATION_WORK: (u64, u64) = (2, 8);
const CONFLICT_WORK: u64 = 128;
const VARIABLE_WORK: u64 = 4;
const VARIABLE_BYTES: usize = 160;
const CLAUSE_BYTES: usize = 48;
/// A search is interrupted after so many conflicts at first, and later after at most so many for each variable.
const FIRST_CONFLICTS: u64 = 64;
const CONFLICTS_TIMES_VARIABLES: u64 = 1 << 23;
const FEWEST_LEARNT_CLAUSES: i32 = 2000;

/// How many more conflicts a search may have.
struct Conflicts(u64);

impl Callbacks for Conflicts {
    fn on_new_clause(&mut self, _: &[Literal], _: ClauseKind) {
        self.0 = self.0.saturating_sub(1);
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}

pub struct Solver {
    inner: Box<batsat::Solver<Conflicts>>,
    meter: Meter,
    memory: Memory,
    /// The propagations that have been paid for, and the other work.
    paid: [u64; 2],
    switches: usize,
    clause: Vec<Literal>,
    truth: Literal,
}

impl Solver {
    pub fn new(meter: &Meter) -> Solver {
        let options = SolverOpts { min_learnts_lim: FEWEST_LEARNT_CLAUSES, ..SolverOpts::default() };
        let mut inner = Box::new(batsat::Solver::new(options, Conflicts(0)));
        let truth = Literal::new(inner.new_var_default(), true);
        inner.add_clause_reuse(&mut vec![truth]);
        Solver {
            inner,
            meter: meter.clone(),
            memory: meter.holding(),
            paid: [0; 2],
            switches: 0,
            clause: Vec::new(),
            truth,
        }
    }

    pub fn constant(&self, value: bool) -> Literal {
        self.truth ^ !value
    }

    pub fn variables(&self) -> usize {
        self.inner.num_vars() as usize
    }

    pub fn variable(&mut self) -> Literal {
        self.meter.charge(VARIABLE_WORK);
        Literal::new(self.inner.new_var_default(), true)
    }

    /// A variable that turns clauses on when it is assumed, and is otherwise tried off.
    pub fn switch(&mut self) -> Literal {
        self.switches += 1;
        Literal::new(self.inner.new_var(lbool::FALSE, true), true)
    }

    pub fn add(&mut self, clause: impl IntoIterator<Item = Literal>) {
        self.clause.clear();
        self.clause.extend(clause);
        self.meter.charge(2 + self.clause.len() as u64);
        self.inner.add_clause_reuse(&mut self.clause);
    }

    /// Whether the clauses can be met together with the assumptions.
    pub async fn solve(&mut self, assumptions: &[Literal]) -> bool {
        let mut conflicts = FIRST_CONFLICTS;
        loop {
            self.inner.cb_mut().0 = conflicts;
            let answer = self.inner.solve_limited(assumptions);
            let (inner, variables) = (&self.inner, self.variables());
            let done = [inner.num_propagations(), inner.num_decisions() + CONFLICT_WORK * inner.num_conflicts()];
            let density = inner.num_clauses() / (variables - self.switches) as u64;
            self.memory.set(VARIABLE_BYTES * variables + CLAUSE_BYTES * inner.num_clauses() as usize);
            let (paid, price) = (
                std::mem::replace(&mut self.paid, done),
                (density * 2 / 3).clamp(PROPAGATION_WORK.0, PROPAGATION_WORK.1),
            );
            let work = 8 + price * (done[0] - paid[0]) + done[1] - paid[1];
            self.meter.spend(work).await;
            if answer != lbool::UNDEF {
                return answer == lbool::TRUE;
            }
            conflicts =
                (conflicts + conflicts / 2).min(CONFLICTS_TIMES_VARIABLES / variables as u64).max(FIRST_CONFLICTS);
        }
    }

    /// In the last solution.
    pub fn value(&self, literal: Literal) -> bool {
        self.inner.value_lit(literal) == lbool::TRUE
    }

    /// Whether the last refutation needed this assumption.
    pub fn needed(&self, assumption: Literal) -> bool {
        self.inner.unsat_core().contains(&!assumption)
    }

    fn is_fixed(&self, literal: Literal) -> bool {
        self.inner.value_lvl_0(literal) == lbool::TRUE
    }

    fn all(&mut self, mut operands: SmallVec<[Literal; 8]>) -> Literal {
        operands.retain(|operand| !self.is_fixed(*operand));
        match operands[..] {
            _ if operands.iter().any(|&operand| self.is_fixed(!operand)) => self.constant(false),
            [] => self.constant(true),
            [only] => only,
            _ => {
                let all = self.variable();
                operands.iter().for_each(|&operand| self.add([!all, operand]));
                self.add(operands.iter().map(|&operand| !operand).chain([all]));
                all
            }
        }
    }

    fn mux(&mut self, select: Literal, high: Literal, low: Literal) -> Literal {
        if high == low || self.is_fixed(select) {
            return high;
        } else if self.is_fixed(!select) {
            return low;
        }
        let mux = self.variable();
        for (chosen, value) in [(select, high), (!select, low)] {
            self.add([!chosen, !value, mux]);
            self.add([!chosen, value, !mux]);
        }
        self.add([!high, !low, mux]);
        self.add([high, low, !mux]);
        mux
    }
}

/// The solver's literals for one step. A gate gets its clauses when it is first asked for.
pub struct Frame<'s> {
    system: &'s System,
    /// A gate that only one other reads is merged into that one.
    is_shared: Vec<bool>,
    literals: Vec<Option<Literal>>,
}

impl<'s> Frame<'s> {
    pub fn new(system: &'s System) -> Frame<'s> {
        let gates = &system.aig.gates;
        let (mut is_read, mut is_shared) = (vec![false; gates.len()], vec![false; gates.len()]);
        let mut read = |lit: Lit| is_shared[lit.gate()] |= std::mem::replace(&mut is_read[lit.gate()], true);
        system.latches.iter().for_each(|latch| read(latch.next));
        for gate in gates {
            if let Gate::And(a, b) = *gate {
                read(a);
                read(b);
            }
        }
        system.meter.charge(gates.len() as u64 / 8);
        Frame { system, is_shared, literals: vec![None; gates.len()] }
    }

    /// Begins another step, in which these latches have these values.
    pub fn renew(&mut self, latches: impl IntoIterator<Item = (Lit, Literal)>) {
        self.literals.fill(None);
        latches.into_iter().for_each(|(latch, literal)| self.literals[latch.gate()] = Some(literal));
    }

    pub fn known(&self, lit: Lit) -> Option<Literal> {
        self.literals[lit.gate()].map(|literal| literal ^ lit.is_inverted())
    }

    /// In the last solution. What has no clauses does not matter, and is false.
    pub fn value(&self, solver: &Solver, source: Lit) -> bool {
        self.known(source).is_some_and(|literal| solver.value(literal))
    }

    fn mergeable(&self, lit: Lit) -> Option<[Lit; 2]> {
        let Gate::And(a, b) = self.system.aig.gates[lit.gate()] else { return None };
        (!self.is_shared[lit.gate()] && self.literals[lit.gate()].is_none()).then_some([a, b])
    }

    /// The select and the two values, if the and of these is a multiplexer.
    fn as_mux(&self, a: Lit, b: Lit) -> Option<[Lit; 3]> {
        let [a, b] = [a, b].map(|lit| self.mergeable(lit).filter(|_| lit.is_inverted()));
        let (a, b) = a.zip(b)?;
        let (at, other) = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().find(|&(at, other)| a[at] == !b[other])?;
        Some([a[at], !a[1 - at], !b[1 - other]])
    }

    fn conjuncts(&self, a: Lit, b: Lit) -> SmallVec<[Lit; 8]> {
        let (mut conjuncts, mut at): (SmallVec<[Lit; 8]>, _) = (smallvec![a, b], 0);
        while let Some(&lit) = conjuncts.get(at) {
            match self.mergeable(lit).filter(|&[a, b]| !lit.is_inverted() && self.as_mux(a, b).is_none()) {
                Some([a, b]) => {
                    conjuncts[at] = a;
                    conjuncts.push(b);
                }
                None => at += 1,
            }
        }
        conjuncts
    }

    pub fn literal(&mut self, solver: &mut Solver, root: Lit) -> Literal {
        let mut path: SmallVec<[usize; 16]> = smallvec![root.gate()];
        while let Some(&gate) = path.last() {
            let literal = match self.system.aig.gates[gate] {
                _ if let Some(known) = self.literals[gate] => known,
                Gate::False => solver.constant(false),
                Gate::Input(_) | Gate::Latch(_) => solver.variable(),
                Gate::Forward(_) => unreachable!("the gates are settled"),
                Gate::And(a, b) => {
                    let mux = self.as_mux(a, b);
                    let operands = mux.map_or_else(|| self.conjuncts(a, b), |mux| SmallVec::from_slice(&mux));
                    let known: SmallVec<[Literal; 8]> = operands.iter().filter_map(|&lit| self.known(lit)).collect();
                    if known.len() < operands.len() {
                        path.extend(operands.iter().filter(|&&lit| self.known(lit).is_none()).map(|lit| lit.gate()));
                        continue;
                    }
                    if mux.is_some() { solver.mux(known[0], known[1], known[2]) } else { solver.all(known) }
                }
            };
            self.literals[gate] = Some(literal);
            path.pop();
        }
        self.known(root).expect("the root comes last")
    }

    pub fn literals(&mut self, solver: &mut Solver, lits: impl IntoIterator<Item = Lit>) -> Vec<Literal> {
        lits.into_iter().map(|lit| self.literal(solver, lit)).collect()
    }

    pub fn add(&mut self, solver: &mut Solver, clause: &[Lit]) {
        let clause = self.literals(solver, clause.iter().copied());
        solver.add(clause);
    }
}
