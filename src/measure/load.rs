//! A `load` of the text, as a load on a machine.
//!
//! Its block is cut into parts that draw independently, such as the rounds of a `for`. Each is evaluated alone, so that
//! K coins are never multiplied out into 2^K letters.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::budget::Budget;
use crate::diagnostic::{Diagnostic, Span, Topic};
use crate::ir::{Carrier, Draft, Driver, Halt, Input, Letter, Load, Machine, Source, Stepper, Traffic, bits, has_bit};
use crate::limits::Limits;
use crate::lower::Program;
use crate::model::{
    self, Binders, Compare, Domain, Expr, ExprKind, Fill, Model, Over, Schedule, SignalId, Statement, Type, VariableId,
};
use crate::number::Rational;

/// A `for` with more rounds than this stays one part.
const MAX_PARTS: usize = 1 << 14;

type Block = Vec<Statement>;

fn statement_draws(statement: &Statement) -> bool {
    match statement {
        Statement::Let(_, fill) => fill.value().is_none_or(Expr::draws),
        Statement::Emit { indices, .. } => indices.iter().any(Expr::draws),
        Statement::If(condition, then, otherwise) => {
            condition.draws() || then.iter().chain(otherwise).any(statement_draws)
        }
        Statement::For(_, body) => body.iter().any(statement_draws),
        Statement::Assign { indices, value, .. } => indices.iter().chain([value]).any(Expr::draws),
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
        Statement::If(condition, then, otherwise) if !condition.draws() => {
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

/// Makes each assignment also emit its variable's signal, since parts must agree even on a value that changes nothing.
fn announce_writes(model: &mut Model, block: Block, signal_of: &dyn Fn(VariableId) -> SignalId) -> Block {
    let mut announced = Block::new();
    for statement in block {
        match statement {
            Statement::Assign { span, variable, mut indices, value } => {
                announced.extend(model.name_draws(&mut indices));
                announced.push(Statement::Assign { span, variable, indices: indices.clone(), value });
                announced.push(Statement::Emit { signal: signal_of(variable), indices });
            }
            Statement::If(condition, then, otherwise) => {
                let [then, otherwise] = [then, otherwise].map(|block| announce_writes(model, block, signal_of));
                announced.push(Statement::If(condition, then, otherwise));
            }
            Statement::For(binders, body) => {
                announced.push(Statement::For(binders, announce_writes(model, body, signal_of)));
            }
            Statement::Emit { .. } | Statement::Let(..) => announced.push(statement),
        }
    }
    announced
}

pub struct TextLoad {
    /// It has the model's variables and then one that selects a part. Its outputs are the model's inputs, and then one
    /// for each of the load's own slots, which says that it is assigned.
    program: Program,
    own_slots: Range<usize>,
    /// Their bits, in a state of the loaded machine.
    memory: Vec<u32>,
    parts: usize,
    driven: Vec<u32>,
    /// Where the model's variables begin in a state of the loaded machine.
    first_word: usize,
    /// The elements of the driven inputs that have values.
    carriers: Vec<Carrier>,
    span: Span,
}

impl TextLoad {
    /// `model` has adopted the load, and recorded every `past` of it.
    pub fn new(model: &Model, load: &model::Load, first_word: usize) -> TextLoad {
        let mut driver = Model { outputs: model.inputs.clone(), assumes: Vec::new(), score: None, ..model.clone() };
        driver.processes.iter_mut().for_each(|process| process.rules.clear());
        if !reads_mover(model, &load.body) {
            driver.schedule = Schedule::Synchronous;
        }
        let first_own = load.variables.first().map_or(0, |own| own.id);
        load.variables.iter().for_each(|own| _ = driver.add_output("", own.variable.axes.clone()));
        let signal_of = |variable| model.inputs.len() + variable - first_own;
        let parts = split(model, &load.body).into_iter();
        let parts: Vec<Block> = parts.map(|part| announce_writes(&mut driver, part, &signal_of)).collect();
        let (count, zero) = (parts.len(), Expr::literal(Type::Number, 0, load.span));
        let variable = driver.add_variable(String::new(), Vec::new(), Domain::Range(0, count as i64), zero.clone());
        driver.epilogue = select(parts, 0, &Expr { kind: ExprKind::Variable(variable, Vec::new()), ..zero });
        let program = Program::new(driver);
        let inputs = &program.alphabet().inputs;
        let driven =
            load.drives.iter().flat_map(|&family| inputs.first(family) as u32..inputs.first(family + 1) as u32);
        let slots = &program.layout.slots;
        let own_slots = slots.first(first_own)..slots.first(first_own + load.variables.len());
        let lasting = own_slots.clone().filter(|&slot| !program.layout.is_transient(&program.model, slot));
        let memory = lasting.map(|slot| program.layout.fields[slot]).flat_map(|field| {
            let first = 64 * (first_word as u32 + field.word) + field.shift;
            first..first + field.mask.count_ones()
        });
        let carriers =
            inputs.carriers().filter(|it| load.drives.contains(&inputs.locate(it.signals.start).0)).collect();
        let (driven, memory) = (driven.collect(), memory.collect());
        TextLoad { driven, memory, own_slots, program, parts: count, first_word, carriers, span: load.span }
    }

    pub fn may_fail(&self) -> bool {
        self.program.may_fail || !self.own_slots.is_empty() || !self.carriers.is_empty()
    }

    /// The places in its memory at which two states of its program differ.
    fn differences<'a>(&'a self, state: &'a [u64], next: &'a [u64]) -> impl Iterator<Item = usize> + 'a {
        let bits = self.memory.iter().map(|bit| bit - 64 * self.first_word as u32);
        bits.enumerate().filter(|&(_, bit)| has_bit(state, bit) != has_bit(next, bit)).map(|(place, _)| place)
    }

    fn conflict(&self, slot: usize, values: [i64; 2]) -> Diagnostic {
        let Program { model, layout, .. } = &self.program;
        let variable = &model.variables[layout.variable(slot)];
        if variable.is_transient() {
            return layout.none_and_value(model, slot).at(self.span, "by this load").in_sources(&model.sources);
        }
        let [first, second] = values.map(|value| model.show(variable.domain.ty(), value));
        Diagnostic::error("E0410", format!("`{}` is given two different values in one step", layout.name(model, slot)))
            .about(Topic::Conflict)
            .at(variable.span, format!("the load writes both {first} and {second}"))
            .help("make the conditions of the two assignments exclude each other")
            .in_sources(&model.sources)
    }

    /// The error of a step that can give an input two values, or none though it needs one.
    fn misdriven(&self, traffic: &Traffic) -> Option<Diagnostic> {
        self.carriers.iter().find_map(|carrier| {
            let name = || self.program.alphabet().inputs.carrier_name(carrier);
            let error = match traffic.how_many(&carrier.signals) {
                [_, most] if most > 1 => {
                    Diagnostic::error("E0423", format!("`{}` is given two different values in one step", name()))
                        .help("make the conditions of its `emit`s exclude each other")
                }
                [0, _] if !carrier.is_optional => {
                    Diagnostic::error("E0424", format!("a step gives `{}` no value", name()))
                        .help("emit it in every case, or make its type optional with `?`")
                }
                _ => return None,
            };
            Some(error.at(self.span, "by this load").in_sources(&self.program.model.sources))
        })
    }
}

impl Load for TextLoad {
    fn driver(&self) -> Box<dyn Driver + '_> {
        let (stepper, draft) = (self.program.stepper(), Draft::new(&self.program, &Limits::default()));
        Box::new(TextDriver { load: self, stepper, draft, state: Vec::new() })
    }

    fn memory(&self) -> &[u32] {
        &self.memory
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
        let TextLoad { program, parts, driven, first_word, own_slots, .. } = self.load;
        let mut written = FxHashMap::<usize, Vec<(i64, usize)>>::default();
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
                Halt::Fault(error, input) => Halt::Fault(error, Input { mover, ..input }),
                limit @ Halt::Limit(_) => limit,
            })?;
            let root = *self.draft.roots.get(mover as usize).unwrap_or(&self.draft.roots[0]);
            if !root.is_leaf() {
                return Ok(Some(self.draft.nodes[root.index()].signal));
            }
            let mut letters = std::collections::BTreeMap::<Letter, Rational>::new();
            for (letter, next, chance) in self.draft.leaf(root.index()).map(|branch| self.draft.branch(branch)) {
                for slot in bits(letter).filter_map(|it| it.checked_sub(inputs)).map(|it| own_slots.start + it as usize)
                {
                    let (value, earlier) = (program.layout.fields[slot].get(next), written.entry(slot).or_default());
                    if let Some(other) = earlier.iter().find(|other| other.0 != value && other.1 != part) {
                        return Err(Halt::Fault(self.load.conflict(slot, [other.0, value]), traffic.input(mover)));
                    } else if !earlier.contains(&(value, part)) {
                        earlier.push((value, part));
                    }
                }
                let changes = self.load.differences(&self.state, next).map(|place| (traffic.inputs + place) as u32);
                *letters.entry(bits(letter).filter(|&it| it < inputs).chain(changes).collect()).or_default() += chance;
            }
            traffic.add(letters.into_iter().collect(), budget)?;
        }
        self.load.misdriven(traffic).map_or(Ok(None), |error| Err(Halt::Fault(error, traffic.input(mover))))
    }

    fn start(&mut self, outer: &mut Draft) -> Result<Option<Vec<(Letter, Rational)>>, Halt> {
        // A model's own start covers the load's variables, but a specification's memory starts as zeroes.
        if self.load.first_word == 0 || self.load.memory.is_empty() {
            return Ok(None);
        }
        let (mut draft, zeroes) =
            (Draft::new(&self.load.program, &outer.limits), vec![0; self.load.program.state_words()]);
        draft.on_behalf_of(outer, |draft| self.stepper.start(draft))?;
        let ones = |state| self.load.differences(&zeroes, state).map(|place| self.load.memory[place]).collect();
        Ok(Some(draft.leaf(0).map(|branch| draft.branch(branch)).map(|it| (ones(it.1), it.2.clone())).collect()))
    }
}
