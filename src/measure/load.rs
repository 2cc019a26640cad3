//! A `load` of the text, as a load on a machine.
//!
//! Its block is cut into parts that draw independently, such as the rounds of a `for`. Each is evaluated alone, so that
//! K coins are never multiplied out into 2^K letters.

use rustc_hash::FxHashSet;

use crate::budget::Budget;
use crate::ir::{Draft, Driver, Halt, Load, Machine, Source, Stepper, Traffic, bits};
use crate::limits::Limits;
use crate::lower::Program;
use crate::model::{self, Binders, Compare, Domain, Expr, ExprKind, Fill, Model, Over, Schedule, Statement, Type};

/// A `for` with more rounds than this stays one part.
const MAX_PARTS: usize = 1 << 14;

type Block = Vec<Statement>;

fn draws(expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |part| found |= matches!(part.kind, ExprKind::Flip(_) | ExprKind::Draw(..)));
    found
}

fn statement_draws(statement: &Statement) -> bool {
    match statement {
        Statement::Let(_, fill) => fill.value().is_none_or(draws),
        Statement::Emit { indices, .. } => indices.iter().any(draws),
        Statement::If(condition, then, otherwise) => {
            draws(condition) || then.iter().chain(otherwise).any(statement_draws)
        }
        Statement::For(_, body) => body.iter().any(statement_draws),
        Statement::Assign { .. } => unreachable!("a load assigns nothing"),
    }
}

/// For each binding, the `let`s that make it. `None` if the domains are not constant, or too large.
fn rounds(model: &Model, binders: &Binders, most: usize) -> Option<Vec<Block>> {
    binders.binders.iter().try_fold(vec![Block::new()], |rounds, binder| {
        let Over::Domain(domain) = binder.over else { return None };
        let ((low, high), span) = (model.bounds(domain), model.locals[binder.local].span);
        let bind = |round: &Block, value| {
            let fill = Fill::Each { names: Vec::new(), value: Expr::literal(domain.ty(), value, span) };
            [&round[..], &[Statement::Let(binder.local, fill)]].concat()
        };
        let fits = rounds.len().saturating_mul(model.elements(&[domain])) <= most;
        fits.then(|| rounds.iter().flat_map(|round| (low..=high).map(|value| bind(round, value))).collect())
    })
}

/// Blocks that share no draw, and together do what this one does.
fn split(model: &Model, block: &[Statement]) -> Vec<Block> {
    let (mut parts, mut lets) = (Vec::new(), Block::new());
    for (position, statement) in block.iter().enumerate() {
        let pieces = match statement {
            _ if !block[position..].iter().any(statement_draws) => None,
            Statement::Let(..) if statement_draws(statement) => None,
            Statement::Let(..) => {
                lets.push(statement.clone());
                continue;
            }
            _ => Some(split_statement(model, statement).unwrap_or_else(|| vec![vec![statement.clone()]])),
        };
        let Some(pieces) = pieces else {
            parts.push([&lets, &block[position..]].concat());
            break;
        };
        parts.extend(pieces.into_iter().map(|piece| [lets.clone(), piece].concat()));
    }
    parts
}

fn split_statement(model: &Model, statement: &Statement) -> Option<Vec<Block>> {
    match statement {
        _ if !statement_draws(statement) => None,
        Statement::If(condition, then, otherwise) if !draws(condition) => {
            let branch = |then, otherwise| vec![Statement::If(condition.clone(), then, otherwise)];
            let then = split(model, then).into_iter().map(|part| branch(part, Block::new()));
            Some(then.chain(split(model, otherwise).into_iter().map(|part| branch(Block::new(), part))).collect())
        }
        Statement::For(binders, body) => {
            let filtered = |part| match &binders.filter {
                Some(filter) => vec![Statement::If((**filter).clone(), part, Block::new())],
                None => part,
            };
            let body: Vec<Block> = split(model, body).into_iter().map(filtered).collect();
            let rounds = rounds(model, binders, MAX_PARTS / body.len())?;
            Some(rounds.iter().flat_map(|round| body.iter().map(|part| [&round[..], part].concat())).collect())
        }
        Statement::If(..) | Statement::Emit { .. } | Statement::Let(..) | Statement::Assign { .. } => None,
    }
}

/// Runs the part whose number, counted from `first`, the `selector` holds.
fn select(mut parts: Vec<Block>, first: usize, selector: &Expr) -> Block {
    if parts.len() <= 1 {
        return parts.pop().unwrap_or_default();
    }
    let later = parts.split_off(parts.len() / 2);
    let middle = first + parts.len();
    let line = Expr::literal(Type::Number, middle as i64, selector.span);
    let is_early =
        Expr::condition(ExprKind::Compare(Compare::Less, selector.clone().into(), line.into()), selector.span);
    vec![Statement::If(is_early, select(parts, first, selector), select(later, middle, selector))]
}

fn reads_mover(model: &Model, block: &[Statement]) -> bool {
    let (mut pending, mut called) = (Vec::new(), FxHashSet::default());
    block.iter().for_each(|statement| statement.each_expr(&mut |expr| pending.push(expr)));
    while let Some(expr) = pending.pop() {
        match expr.kind {
            ExprKind::Moves(..) => return true,
            ExprKind::Call(def, _) if called.insert(def) => pending.push(&model.defs[def].body),
            _ => {}
        }
        expr.each_child(&mut |child| pending.push(child));
    }
    false
}

pub struct TextLoad {
    /// It has the model's variables and then one that selects a part. Its outputs are the model's inputs.
    pub program: Program,
    parts: usize,
    driven: Vec<u32>,
    /// Where the model's variables begin in a state of the loaded machine.
    first_word: usize,
}

impl TextLoad {
    /// `model` has recorded every `past` of the load.
    pub fn new(model: &Model, load: &model::Load, first_word: usize) -> TextLoad {
        let parts = split(model, &load.body);
        let mut driver = Model { outputs: model.inputs.clone(), assumes: Vec::new(), score: None, ..model.clone() };
        driver.processes.iter_mut().for_each(|process| process.rules.clear());
        if !reads_mover(model, &load.body) {
            driver.schedule = Schedule::Synchronous;
        }
        let (count, zero) = (parts.len(), Expr::literal(Type::Number, 0, load.span));
        let variable = driver.add_variable(String::new(), Vec::new(), Domain::Range(0, count as i64), zero.clone());
        driver.epilogue = select(parts, 0, &Expr { kind: ExprKind::Variable(variable, Vec::new()), ..zero });
        let program = Program::new(driver);
        let inputs = &program.alphabet().inputs;
        let driven =
            load.drives.iter().flat_map(|&family| inputs.first(family) as u32..inputs.first(family + 1) as u32);
        TextLoad { driven: driven.collect(), program, parts: count, first_word }
    }
}

impl Load for TextLoad {
    fn driver(&self) -> Box<dyn Driver + '_> {
        let (stepper, draft) = (self.program.stepper(), Draft::new(&self.program, &Limits::default()));
        Box::new(TextDriver { load: self, stepper, draft, state: Vec::new() })
    }
}

struct TextDriver<'l> {
    load: &'l TextLoad,
    stepper: Box<dyn Stepper + 'l>,
    draft: Draft,
    state: Vec<u64>,
}

impl Driver for TextDriver<'_> {
    fn drive(
        &mut self,
        state: &[u64],
        mover: u32,
        traffic: &mut Traffic,
        budget: &mut Budget,
    ) -> Result<Option<u32>, Halt> {
        let TextLoad { program, parts, driven, first_word } = self.load;
        driven.iter().for_each(|&signal| traffic.sources[signal as usize] = Source::Fixed(false));
        self.draft.limits.clone_from(&budget.limits);
        self.draft.given.clear();
        let inputs = program.alphabet().inputs.len() as u32;
        self.draft.given.extend(traffic.fixed().filter(|(signal, _)| *signal < inputs && !driven.contains(signal)));
        self.state.clear();
        self.state.extend(&state[*first_word..]);
        self.state.resize(program.state_words(), 0);
        let selector = program.layout.fields.last().expect("the selector is a variable");
        for part in 0..*parts {
            selector.set(&mut self.state, part as i64);
            self.draft.clear();
            self.stepper.step(&self.state, None, &mut self.draft).map_err(|halt| match halt {
                Halt::Fault(error, input) => Halt::Fault(error, crate::ir::Input { mover, ..input }),
                limit @ Halt::Limit(_) => limit,
            })?;
            let root = *self.draft.roots.get(mover as usize).unwrap_or(&self.draft.roots[0]);
            if !root.is_leaf() {
                return Ok(Some(self.draft.nodes[root.index()].signal));
            }
            let branches = self.draft.leaf(root.index()).map(|branch| self.draft.branch(branch));
            traffic
                .add(branches.map(|(letter, _, chance)| (bits(letter).collect(), chance.clone())).collect(), budget)?;
        }
        Ok(None)
    }
}
