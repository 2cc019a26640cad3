//! Runs the loops, and hands each state and transition to the builder.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evaluate::{Evaluator, too_large};
use super::program::{Family, Program, StateTerm, Statement, Term, TransitionTerm, Type};
use crate::budget::Budget;
use crate::diagnostic::{Diagnostic, Span, Topic};
use crate::registers::automaton::{Register, Transition};
use crate::registers::build::{Builder, Places, not_a_register};

const MAX_STATES: u64 = 1_000_000;
const MAX_TRANSITIONS: u64 = 2_000_000;
/// Summed over all states.
const MAX_REGISTERS: u64 = 20_000_000;

type Indices = SmallVec<[i64; 2]>;

struct Expander<'a, 'b> {
    program: &'a Program,
    builder: &'b mut Builder,
    /// For each family, its states by their indices.
    states: Vec<FxHashMap<Indices, usize>>,
    registers: u64,
    transitions: u64,
}

/// Returns the initial state and where it is named, unless an error has been reported.
pub fn expand(program: &Program, budget: Budget, builder: &mut Builder) -> Option<(usize, Span)> {
    let mut expander = Expander { program, builder, states: Vec::new(), registers: 0, transitions: 0 };
    let evaluator = &mut Evaluator::new(budget);
    let start = (program.families.iter().try_for_each(|family| expander.declare(evaluator, family)))
        .and_then(|()| expander.block(evaluator, &program.statements))
        .and_then(|()| expander.state(evaluator, &program.start));
    start.map(|start| (start, program.start.span)).map_err(|error| builder.report(error)).ok()
}

impl<'a> Expander<'a, '_> {
    fn declare(&mut self, evaluator: &mut Evaluator<'a>, family: &'a Family) -> Result<(), Diagnostic> {
        let mut states = FxHashMap::default();
        evaluator.each(&family.axes, &mut |evaluator| {
            if self.builder.states.len() as u64 == MAX_STATES {
                return Err(too_large("states", MAX_STATES, family.span));
            }
            let indices: Indices = evaluator.locals.iter().map(|&(_, value)| value).collect();
            let name = indexed(&family.name, family.axes.binders.iter().map(|axis| axis.bounds[0].ty), &indices);
            evaluator.spend(name.len() as u64 / 4, family.span)?;
            let registers = self.holdings(evaluator, family)?;
            states.insert(indices, self.builder.add_state(name, registers, family.span));
            Ok(())
        })?;
        self.states.push(states);
        Ok(())
    }

    fn holdings(&mut self, evaluator: &mut Evaluator<'a>, family: &'a Family) -> Result<Vec<Register>, Diagnostic> {
        let mut registers = Vec::new();
        for (first, last) in &family.holds {
            let last = last.as_ref().unwrap_or(first);
            let (low, high) = (evaluator.integer(first)?, evaluator.integer(last)?);
            if low <= high {
                let range = register(evaluator, low, first.span)?..=register(evaluator, high, last.span)?;
                self.registers += high.abs_diff(low) + 1;
                if self.registers > MAX_REGISTERS {
                    return Err(too_large(
                        "registers, summed over its states",
                        MAX_REGISTERS,
                        first.span.to(last.span),
                    ));
                }
                registers.extend(range);
            }
        }
        Ok(registers)
    }

    /// Goes on after a faulty statement, so that one run shows several errors.
    fn block(&mut self, evaluator: &mut Evaluator<'a>, statements: &'a [Statement]) -> Result<(), Diagnostic> {
        for statement in statements {
            match self.statement(evaluator, statement) {
                Err(error) if !error.is_about(Topic::TooLarge) && evaluator.locals.is_empty() => {
                    self.builder.report(error)
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn statement(&mut self, evaluator: &mut Evaluator<'a>, statement: &'a Statement) -> Result<(), Diagnostic> {
        match statement {
            Statement::On(transition) => self.transition(evaluator, transition),
            Statement::For(binders, body) => evaluator.each(binders, &mut |evaluator| self.block(evaluator, body)),
            Statement::If(arms, otherwise) => {
                for (condition, body) in arms {
                    if evaluator.holds(condition)? {
                        return self.block(evaluator, body);
                    }
                }
                self.block(evaluator, otherwise)
            }
        }
    }

    fn transition(&mut self, evaluator: &mut Evaluator<'a>, term: &'a TransitionTerm) -> Result<(), Diagnostic> {
        self.transitions += 1;
        if self.transitions > MAX_TRANSITIONS {
            return Err(too_large("transitions", MAX_TRANSITIONS, term.span));
        }
        let tag =
            indexed(&term.tag, term.tag_indices.iter().map(|index| index.ty), &indices(evaluator, &term.tag_indices)?);
        let number = evaluator.integer(&term.register)?;
        let register = register(evaluator, number, term.register.span)?;
        let (from, to) = (self.state(evaluator, &term.from)?, self.state(evaluator, &term.to)?);
        let compared = if from == to { 0 } else { self.builder.states[to].registers.len() };
        evaluator.spend((tag.len() + compared) as u64 / 4, term.span)?;
        let transition =
            Transition { from, tag: self.builder.tag(tag), mode: term.mode, register, to, span: term.span };
        let places = Places { register: term.register.span, to: term.to.span };
        self.builder.add_transition(transition, places).map_err(|error| evaluator.explained(error))
    }

    fn state(&self, evaluator: &mut Evaluator<'a>, term: &'a StateTerm) -> Result<usize, Diagnostic> {
        let (values, states) = (indices(evaluator, &term.indices)?, &self.states[term.family]);
        states.get(&values).copied().ok_or_else(|| {
            let family = &self.program.families[term.family];
            let name = |values: &Indices| indexed(&family.name, term.indices.iter().map(|index| index.ty), values);
            let declared = match states.keys().min().zip(states.keys().max()) {
                Some((first, last)) if first == last => format!("this declares only `{}`", name(first)),
                Some((first, last)) => format!("this declares `{}` to `{}`", name(first), name(last)),
                None => "this declares no state, since a range is empty".to_owned(),
            };
            let error = Diagnostic::error("E0706", format!("there is no state `{}`", name(&values)));
            evaluator.explained(error.at(term.span, "out of range").also(family.span, declared))
        })
    }
}

fn indices<'a>(evaluator: &mut Evaluator<'a>, terms: &'a [Term]) -> Result<Indices, Diagnostic> {
    terms.iter().map(|term| evaluator.integer(term)).collect()
}

fn register(evaluator: &Evaluator, number: i64, span: Span) -> Result<Register, Diagnostic> {
    number.try_into().map_err(|_| evaluator.explained(not_a_register(number, span)))
}

fn indexed(name: &str, types: impl Iterator<Item = Type>, values: &[i64]) -> String {
    let shown: Vec<String> = types.zip(values).map(|(ty, &value)| ty.show(value)).collect();
    if shown.is_empty() { name.to_owned() } else { format!("{name}[{}]", shown.join(",")) }
}
