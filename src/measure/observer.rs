//! One case of a measure as a machine: the original, with outputs that say what the quantity makes of each step.

use super::load::TextLoad;
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::ir::{self, Loaded, Machine, has_bit};
use crate::marked::{Observed, System};
use crate::model::{Domain, Expr, ExprKind, Fill, Load, Logic, Model, Quantity, Score, Statement, Type, history};
use crate::number::Rational;
use crate::quotient::Quotient;

/// How a step ends the measurement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Goal,
    /// R of `chance P before R`.
    Rival,
}

enum Amount {
    Constant(Rational),
    Scored(Score),
    /// Two outputs say that a delay begins, which counts as 1, and that one outlasts the step.
    Delay,
}

pub struct Observer<'m> {
    observed: Observed<'m>,
    load: Option<TextLoad>,
    pub marks: Marks,
}

/// Reads what an observer adds to an output letter.
pub struct Marks {
    /// The outputs from here on are the two endings, and then those of the amount.
    pub first: u32,
    amount: Amount,
}

/// An expression of a measure as it was written, on one line.
pub fn part_text(model: &Model, part: &Expr) -> String {
    model.sources.slice(part.span).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Has the epilogue evaluate an expression, and gives what reads its value.
pub fn keep(model: &mut Model, value: Expr) -> Expr {
    let local = model.add_local(value.ty, Vec::new(), value.span);
    model.epilogue.push(Statement::Let(local, Fill::Each { names: Vec::new(), value }));
    model.read_local(local)
}

/// Adds a variable for whether a delay is running. It gives whether one begins in a step, and whether one outlasts it.
pub fn watch_delay(model: &mut Model, from: Expr, until: Expr) -> [Expr; 2] {
    let (span, name) = (from.span, format!("(waiting for {})", part_text(model, &until)));
    let variable = model.add_variable(name, Vec::new(), Domain::Bool, Expr::literal(Type::Bool, 0, span));
    let running = Expr::condition(ExprKind::Variable(variable, Vec::new()), span);
    let begins = keep(model, running.clone().negated().joined(Logic::And, from));
    let outlasts = keep(model, running.joined(Logic::Or, begins.clone()).joined(Logic::And, until.negated()));
    model.epilogue.push(Statement::Assign { span, variable, indices: Vec::new(), value: outlasts.clone() });
    [begins, outlasts]
}

/// Adds the outputs for a quantity, whose expressions read no binder and no `past`.
fn observe(model: &mut Model, quantity: Option<Quantity>) -> Amount {
    let [goal_mark, rival_mark] = ["(goal)", "(rival)"].map(|name| model.add_output(name, Vec::new()));
    let emit = |signal| vec![Statement::Emit { signal, indices: Vec::new() }];
    let mark = |condition, signal, otherwise| Statement::If(condition, emit(signal), otherwise);
    match quantity {
        None => {}
        Some(Quantity::Ratio { .. }) => unreachable!("a ratio is observed as two averages"),
        Some(Quantity::Delay { from, until, .. }) => {
            for (condition, name) in watch_delay(model, from, until).into_iter().zip(["(begins)", "(outlasts)"]) {
                let signal = model.add_output(name, Vec::new());
                model.epilogue.push(mark(condition, signal, Vec::new()));
            }
            return Amount::Delay;
        }
        Some(Quantity::Chance { goal, .. }) => model.epilogue.push(mark(goal, goal_mark, Vec::new())),
        Some(Quantity::ChanceBefore { goal, rival }) => {
            model.epilogue.push(mark(goal, goal_mark, vec![mark(rival, rival_mark, Vec::new())]));
        }
        Some(Quantity::Total { amount: Expr { kind: ExprKind::Number(amount), .. }, until })
            if !amount.is_negative() =>
        {
            model.epilogue.push(mark(until, goal_mark, Vec::new()));
            return Amount::Constant(amount);
        }
        Some(Quantity::Total { amount, until }) => {
            let (span, ends) = (amount.span, keep(model, until));
            model.epilogue.push(mark(ends.clone(), goal_mark, Vec::new()));
            let nothing = Expr::literal(Type::Number, 0, span);
            let kind = ExprKind::If(ends.into(), nothing.into(), amount.into());
            model.add_score(Expr { kind, ty: Type::Number, span }, false);
        }
        Some(Quantity::Average(amount)) => model.add_score(amount, true),
    }
    model.score.clone().map_or(Amount::Constant(Rational::ZERO), Amount::Scored)
}

impl<'m> Observer<'m> {
    /// The quantity reads no binder.
    pub fn new(
        measured: System<'m>,
        load: Option<&Load>,
        mut quantity: Option<Quantity>,
    ) -> Result<Observer<'m>, Diagnostic> {
        let mut model = measured.model.clone();
        let mut load = load.map(|load| model.adopt(load));
        model.add_idle_move();
        if let Some(load) = &mut load {
            history::record_block(&mut model, &mut load.body)?;
        }
        for part in quantity.iter_mut().flat_map(Quantity::parts_mut) {
            history::record(&mut model, std::slice::from_mut(part))?;
        }
        let load =
            load.map(|load| TextLoad::new(&model, &load, measured.design.map_or(0, |design| design.state_words())));
        let amount = observe(&mut model, quantity);
        let marks = 2 + match amount {
            Amount::Constant(_) => 0,
            Amount::Scored(_) => Score::BITS,
            Amount::Delay => 2,
        };
        let observed = Observed::new(measured, model);
        let mut observer = Observer { observed, load, marks: Marks { first: 0, amount } };
        observer.marks.first = observer.machine().alphabet().outputs.len() as u32 - marks;
        Ok(observer)
    }

    /// With all its inputs free.
    pub fn machine(&self) -> &dyn Machine {
        self.observed.machine()
    }

    #[cfg(test)]
    pub fn program(&self) -> &crate::lower::Program {
        let Observed::Model(program) = &self.observed else { panic!("it is of a design") };
        program
    }

    pub fn load(&self) -> Option<&dyn ir::Load> {
        self.load.as_ref().map(|load| load as &dyn ir::Load)
    }

    /// The words of a state that come before the text's variables.
    pub fn design_words(&self) -> usize {
        if let Observed::Specified(design, _) = &self.observed { design.state_words() } else { 0 }
    }

    pub fn load_may_fail(&self) -> bool {
        self.load.as_ref().is_some_and(TextLoad::may_fail)
    }

    pub fn loaded(&self) -> Option<Loaded<'_>> {
        self.load.as_ref().map(|load| Loaded::new(self.machine(), load))
    }

    /// Of this machine or its loaded form. A design has only the trivial group.
    pub fn quotient<'q>(&'q self, machine: &'q dyn Machine, group: &Group) -> Quotient<'q> {
        self.observed.quotient(machine, group, self.marks.first..machine.alphabet().outputs.len() as u32)
    }
}

impl Marks {
    pub fn ending(&self, letter: &[u64]) -> Option<Ending> {
        let mut endings = [Ending::Goal, Ending::Rival].into_iter().zip(self.first..);
        endings.find(|&(_, signal)| has_bit(letter, signal)).map(|(ending, _)| ending)
    }

    pub fn is_outlasted(&self, letter: &[u64]) -> bool {
        matches!(self.amount, Amount::Delay) && has_bit(letter, self.first + 3)
    }

    /// What a step with this output letter adds.
    pub fn amount(&self, letter: &[u64]) -> Rational {
        match &self.amount {
            _ if self.ending(letter).is_some() => Rational::ZERO,
            Amount::Constant(amount) => amount.clone(),
            Amount::Delay => i64::from(has_bit(letter, self.first + 2)).into(),
            Amount::Scored(score) => {
                let bit = |bit| u32::from(has_bit(letter, self.first + 2 + bit)) << bit;
                score.decode((0..Score::BITS).map(bit).sum())
            }
        }
    }
}
