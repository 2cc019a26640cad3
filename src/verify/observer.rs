//! One case of a claim as a model: the original, with an epilogue that emits what the claim says of each step.

use crate::diagnostic::{Diagnostic, Span};
use crate::ir::{Machine, bits};
use crate::lower::Program;
use crate::model::{Claim, Domain, Expr, ExprKind, Fill, Logic, Model, Property, Signal, Statement, Type, history};

/// What a claim says of one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u8);

impl Marks {
    /// P of `P leadsto Q`, or of `always P => Q`.
    pub const PREMISE: Marks = Marks(1);
    /// Q of `P leadsto Q`.
    pub const GOAL: Marks = Marks(2);
    /// The step settles the claim: it refutes `always` or `before`, or it proves `reachable`.
    pub const DECISIVE: Marks = Marks(4);
    const NAMES: [&str; 3] = ["(premise)", "(goal)", "(decisive)"];

    #[inline]
    pub fn has(self, mark: Marks) -> bool {
        self.0 & mark.0 != 0
    }

    pub fn with(self, more: Marks) -> Marks {
        Marks(self.0 | more.0)
    }

    /// Whether a wait for the goal begins in this step and outlasts it.
    pub fn starts_wait(self) -> bool {
        self.has(Marks::PREMISE) && !self.has(Marks::GOAL)
    }
}

/// A claim's expressions, in text order.
pub fn claim_parts(claim: &Claim) -> Vec<&Expr> {
    match claim {
        Claim::Always(only) | Claim::Reachable(only) => vec![only],
        Claim::Leadsto { premise, goal, .. } => vec![premise, goal],
        Claim::Before { premise, goal, rival } => vec![premise, goal, rival],
    }
}

/// The condition without which a claim says nothing.
pub fn premise(claim: &Claim) -> Option<&Expr> {
    match claim {
        Claim::Leadsto { premise, .. } | Claim::Before { premise, .. } => Some(premise),
        Claim::Always(Expr { kind: ExprKind::Logic(Logic::Implies, premise, _), .. }) => Some(premise),
        Claim::Always(_) | Claim::Reachable(_) => None,
    }
}

/// Adds an output signal, and returns its id.
pub fn add_output(model: &mut Model, name: &str, axes: Vec<Domain>) -> usize {
    model.outputs.push(Signal { name: name.to_owned(), span: Span::default(), axes });
    model.outputs.len() - 1
}

pub struct Observer {
    pub program: Program,
    /// How many of the slots, and of the output signals, are the original model's. They come first.
    pub own_slots: usize,
    pub own_outputs: usize,
}

struct Builder {
    model: Model,
    first_mark: usize,
}

impl Builder {
    fn new(model: &Model) -> Builder {
        let (mut model, first_mark) = (model.clone(), model.outputs.len());
        for name in Marks::NAMES {
            add_output(&mut model, name, Vec::new());
        }
        Builder { model, first_mark }
    }

    fn mark_if(&mut self, mark: Marks, condition: Expr) {
        let signal = self.first_mark + mark.0.trailing_zeros() as usize;
        let emit = Statement::Emit { signal, indices: Vec::new() };
        self.model.epilogue.push(Statement::If(condition, vec![emit], Vec::new()));
    }

    /// Evaluates a condition once in every step, and returns an expression for the result.
    fn evaluate(&mut self, value: Expr) -> Expr {
        let local = self.model.add_local(Type::Bool, Vec::new(), value.span);
        self.model.epilogue.push(Statement::Let(local, Fill::Each { names: Vec::new(), value }));
        self.model.read_local(local)
    }

    fn always(&mut self, invariant: Expr) {
        let broken = match invariant.kind {
            ExprKind::Logic(Logic::Implies, premise, conclusion) => {
                let premise = self.evaluate(*premise);
                self.mark_if(Marks::PREMISE, premise.clone());
                premise.joined(Logic::And, conclusion.negated())
            }
            _ => invariant.negated(),
        };
        self.mark_if(Marks::DECISIVE, broken);
    }

    fn before(&mut self, [premise, goal, rival]: [Expr; 3]) {
        let span = premise.span;
        let variable = self.model.add_variable(
            "(waiting)".to_owned(),
            Vec::new(),
            Domain::Bool,
            Expr::literal(Type::Bool, 0, span),
        );
        let waited = Expr::condition(ExprKind::Variable(variable, Vec::new()), span);
        let waits = waited.joined(Logic::Or, premise.clone()).joined(Logic::And, goal.clone().negated());
        self.mark_if(Marks::GOAL, goal);
        self.mark_if(Marks::PREMISE, premise);
        self.mark_if(Marks::DECISIVE, waits.clone().joined(Logic::And, rival));
        self.model.epilogue.push(Statement::Assign { span, variable, indices: Vec::new(), value: waits });
    }

    fn finish(self, original: &Model) -> Observer {
        let program = Program::new(self.model);
        let own_slots = program.layout.slots.first(original.variables.len());
        let own_outputs = program.alphabet().outputs.first(self.first_mark);
        Observer { program, own_slots, own_outputs }
    }
}

impl Observer {
    pub fn new(model: &Model, property: &Property, binding: &[i64]) -> Result<Observer, Diagnostic> {
        let locals = property.binders.binders.iter().map(|binder| binder.local);
        let values: Vec<_> = locals.zip(binding.iter().copied()).collect();
        let mut parts: Vec<Expr> = claim_parts(&property.claim).into_iter().cloned().collect();
        parts.iter_mut().for_each(|part| part.substitute(&values));
        let mut builder = Builder::new(model);
        history::record(&mut builder.model, &mut parts)?;
        let mut parts = parts.into_iter();
        let mut next = || parts.next().expect("the claim has this part");
        match property.claim {
            Claim::Always(_) => builder.always(next()),
            Claim::Reachable(_) => builder.mark_if(Marks::DECISIVE, next()),
            Claim::Leadsto { .. } => [Marks::PREMISE, Marks::GOAL].into_iter().for_each(|m| builder.mark_if(m, next())),
            Claim::Before { .. } => {
                let parts = [(); 3].map(|()| builder.evaluate(next()));
                builder.before(parts);
            }
        }
        Ok(builder.finish(model))
    }

    /// Observes `true leadsto false`, which holds exactly when every run enters the sink.
    pub fn of_survival(model: &Model) -> Observer {
        let mut builder = Builder::new(model);
        builder.mark_if(Marks::PREMISE, Expr::literal(Type::Bool, 1, Span::default()));
        builder.finish(model)
    }

    /// The marks among the true signals of a step.
    pub fn marks_among(&self, signals: impl IntoIterator<Item = u32>) -> Marks {
        let marks = signals.into_iter().filter_map(|signal| (signal as usize).checked_sub(self.own_outputs));
        Marks(marks.map(|position| 1 << position).sum())
    }

    /// The marks in a letter given as bits.
    pub fn marks(&self, letter: &[u64]) -> Marks {
        self.marks_among(bits(letter))
    }

    /// The bits of a letter that are marks.
    pub fn mark_mask(&self) -> Vec<u64> {
        let mut mask = vec![0; self.program.alphabet().letter_words()];
        (self.own_outputs..self.own_outputs + Marks::NAMES.len()).for_each(|bit| mask[bit / 64] |= 1 << (bit % 64));
        mask
    }
}
