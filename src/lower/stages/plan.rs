//! Cuts the text into stages and pieces.
//!
//! The instances of a process and the rounds of a `for` are pieces. A `let` that draws outside all of them is a stage,
//! whose elements are its pieces. So is the choice of a branch. All reads see the old state, so all assignments can
//! wait for one last stage.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Approach, Array, Body, Pieces, Sequence, Stage, Stages};
use crate::ir::{Signals, has_bit};
use crate::lower::Program;
use crate::lower::code::{Code, Int, Op};
use crate::lower::compile::{Compiler, Expected};
use crate::lower::layout::family;
use crate::model::{
    Aggregate, Binders, Domain, Expr, ExprKind, Fill, LocalId, Logic, Model, Over, Process, Schedule, Setup, SortId,
    Statement, VariableId,
};

/// A `for` with more rounds than this stays one piece.
const MAX_ROUNDS: usize = 1 << 12;

/// The way from the top of a step to a statement.
#[derive(Clone, Default)]
struct Way {
    binders: Vec<(usize, Range<i64>)>,
    approach: Vec<Approach>,
    /// The arrays that are read on it.
    reads: BTreeSet<usize>,
}

impl Way {
    fn rounds(&self) -> usize {
        self.binders.iter().map(|(_, values)| (values.end - values.start) as usize).fold(1, usize::saturating_mul)
    }

    /// On, where the test has this value.
    fn given(&self, test: &Arc<Int>, value: i64) -> Way {
        let (mut way, test) = (self.clone(), test.clone());
        way.approach.push(Arc::new(move |frame| Ok(test.eval(frame)? == value)));
        way
    }
}

/// Pieces, and the arrays that they read.
type Gathered = (Stage, BTreeSet<usize>);

struct Planner<'m> {
    model: &'m Model,
    compiler: Compiler<'m>,
    /// The variables, the inputs, the variables after the step, the outputs, and then locals.
    arrays: Vec<Array>,
    array_of_local: FxHashMap<LocalId, usize>,
    stages: Vec<Gathered>,
    effects: Gathered,
    is_driven: Vec<bool>,
}

fn note_assigned(block: &[Statement], assigned: &mut FxHashSet<VariableId>) {
    for statement in block {
        match statement {
            Statement::Assign { variable, .. } => _ = assigned.insert(*variable),
            Statement::If(_, then, otherwise) => [then, otherwise].iter().for_each(|it| note_assigned(it, assigned)),
            Statement::For(_, body) => note_assigned(body, assigned),
            Statement::Emit { .. } | Statement::Let(..) => {}
        }
    }
}

impl Planner<'_> {
    fn add_array(&mut self, first: usize, axes: &[Domain], holds: Option<SortId>, is_lazy: bool) -> usize {
        let elements = Signals::new(self.model.sorts.clone(), vec![family(self.model, "", axes)]);
        self.arrays.push(Array { first, elements, holds, is_lazy });
        self.arrays.len() - 1
    }

    fn first_output_array(&self) -> usize {
        2 * self.model.variables.len() + self.model.inputs.len()
    }

    fn note_reads(&self, expr: &Expr, reads: &mut BTreeSet<usize>) {
        let (mut pending, mut called) = (vec![expr], FxHashSet::default());
        while let Some(expr) = pending.pop() {
            match expr.kind {
                ExprKind::Variable(variable, _) => _ = reads.insert(variable),
                ExprKind::Input(signal, _) => _ = reads.insert(self.model.variables.len() + signal),
                ExprKind::Output(signal, _) => _ = reads.insert(self.first_output_array() + signal),
                ExprKind::Local(local, _) => reads.extend(self.array_of_local.get(&local)),
                ExprKind::Call(def, _) if called.insert(def) => pending.push(&self.model.defs[def].body),
                _ => {}
            }
            expr.each_child(&mut |child| pending.push(child));
        }
    }

    fn note_block_reads(&self, block: &[Statement], reads: &mut BTreeSet<usize>) {
        block.iter().for_each(|statement| statement.each_expr(&mut |expr| self.note_reads(expr, reads)));
    }

    /// Whether it draws, or reads what may have been drawn.
    fn is_random(&self, statement: &Statement) -> bool {
        let (mut reads, mut found) = (BTreeSet::new(), matches!(statement, Statement::Let(_, Fill::Shuffle(_))));
        statement.each_expr(&mut |expr| {
            found |= expr.draws();
            self.note_reads(expr, &mut reads);
        });
        found || reads.iter().any(|&array| self.arrays[array].is_lazy)
    }

    fn add_effects(&mut self, way: &Way, block: &[Statement]) {
        let (mut reads, body) = (way.reads.clone(), Body::Effects(self.compiler.block(block)));
        self.note_block_reads(block, &mut reads);
        self.effects.0.pieces.push(Pieces { binders: way.binders.clone(), approach: way.approach.clone(), body });
        self.effects.1.extend(reads);
    }

    fn add_stage(&mut self, Way { binders, approach, reads }: Way, body: Body) {
        self.stages.push((Stage { pieces: vec![Pieces { binders, approach, body }], ..Stage::default() }, reads));
    }

    fn add_shuffle(&mut self, first: usize, axes: &[Domain]) {
        let slots = first as u32..(first + self.model.elements(axes)) as u32;
        let shuffle = Some((slots, self.model.elements(&axes[axes.len() - 1..])));
        self.stages.push((Stage { shuffle, ..Stage::default() }, BTreeSet::new()));
    }

    fn bind(&mut self, way: &mut Way, local: Option<LocalId>, domain: Domain) {
        let (low, high) = self.model.bounds(domain);
        let slot = match local {
            Some(local) => self.compiler.bind(local, (low, high)),
            None => self.compiler.reserve_slots(1),
        };
        way.binders.push((slot, low..high + 1));
    }

    /// On to each element of an array.
    fn elements(&mut self, way: &Way, axes: &[Domain], names: &[Option<LocalId>], value: &Expr) -> Way {
        let mut way = way.clone();
        names.iter().zip(axes).for_each(|(&name, &axis)| self.bind(&mut way, name, axis));
        self.note_reads(value, &mut way.reads);
        way
    }

    /// Makes a stage of a local that draws. `None` if it may hold a fraction.
    fn add_local(&mut self, way: &Way, local: LocalId, fill: &Fill) -> Option<()> {
        let (axes, holds) = (&self.model.locals[local].axes, self.model.locals[local].ty.sort());
        let first = match fill {
            Fill::Shuffle(_) => {
                let first = self.compiler.bind_undrawn(local, (1, self.model.elements(&axes[axes.len() - 1..]) as i64));
                self.add_shuffle(first, axes);
                first
            }
            Fill::Each { names, value } => {
                let way = self.elements(way, axes, names, value);
                let Code::Int(value) = self.compiler.code(value) else { return None };
                let first = self.compiler.bind_undrawn(local, value.bounds());
                self.add_stage(way, Body::Element { value, first });
                first
            }
        };
        let array = self.add_array(first, axes, holds, true);
        self.array_of_local.insert(local, array);
        Some(())
    }

    /// Makes a stage of a choice that is drawn, and gives what reads the result.
    fn add_choice(&mut self, way: &mut Way, value: Int) -> Arc<Int> {
        let (first, bounds) = (self.compiler.reserve_slots(1), value.bounds());
        self.add_stage(way.clone(), Body::Element { value, first });
        way.reads.insert(self.add_array(first, &[], None, true));
        Arc::new(Int::new(bounds, move |frame| frame.read_undrawn(first)))
    }

    /// Each later piece works the local out again.
    fn pass_local(&mut self, way: &mut Way, statement: &Statement) {
        let block = std::slice::from_ref(statement);
        self.note_block_reads(block, &mut way.reads);
        let action = self.compiler.block(block);
        way.approach.push(Arc::new(move |frame| action(frame).map(|()| true)));
    }

    fn test(&mut self, way: &mut Way, condition: &Expr) -> Arc<Int> {
        self.note_reads(condition, &mut way.reads);
        let test = self.compiler.int(condition);
        if condition.draws() { self.add_choice(way, test) } else { Arc::new(test) }
    }

    /// On to each round, if there are few.
    fn rounds(&mut self, way: &Way, binders: &Binders) -> Option<Way> {
        let mut way = way.clone();
        for binder in &binders.binders {
            let Over::Domain(domain) = binder.over else { return None };
            self.bind(&mut way, Some(binder.local), domain);
        }
        if let Some(filter) = &binders.filter {
            let test = self.test(&mut way, filter);
            way = way.given(&test, 1);
        }
        (way.rounds() <= MAX_ROUNDS).then_some(way)
    }

    /// Each round of a `for` is one piece, unless it is only another `for`.
    fn add_rounds(&mut self, way: &Way, block: &[Statement]) {
        if let [only @ Statement::For(binders, body)] = block
            && self.is_random(only)
            && let Some(way) = self.rounds(way, binders)
        {
            return self.add_rounds(&way, body);
        }
        self.add_effects(way, block);
    }

    /// It always adds a piece that takes the whole way, so that no error on it goes unseen.
    fn split(&mut self, mut way: Way, block: &[Statement]) -> Option<()> {
        for (position, statement) in block.iter().enumerate() {
            if !block[position..].iter().any(|statement| self.is_random(statement)) {
                self.add_effects(&way, &block[position..]);
                return Some(());
            }
            match statement {
                Statement::Let(_, Fill::Each { value, .. }) if !value.draws() => self.pass_local(&mut way, statement),
                Statement::Let(local, fill) => self.add_local(&way, *local, fill)?,
                Statement::If(condition, then, otherwise) if self.is_random(statement) => {
                    let mut way = way.clone();
                    let test = self.test(&mut way, condition);
                    self.split(way.given(&test, 1), then)?;
                    self.split(way.given(&test, 0), otherwise)?;
                }
                _ => self.add_rounds(&way, std::slice::from_ref(statement)),
            }
        }
        if block.last().is_none_or(|last| matches!(last, Statement::Let(..))) {
            self.add_effects(&way, &[]);
        }
        Some(())
    }

    fn process(&mut self, process: &Process) -> Option<()> {
        let mut way = Way::default();
        if let Some(axis) = self.model.instance_axis(process) {
            self.bind(&mut way, None, axis);
            for rule in &process.rules {
                self.note_reads(&rule.guard, &mut way.reads);
                for branch in &rule.branches {
                    self.note_reads(&branch.probability, &mut way.reads);
                    self.note_block_reads(&branch.body, &mut way.reads);
                }
            }
            let (own, rules) = (way.binders[0].0, self.compiler.rules(process));
            let body = Body::Effects(Box::new(move |frame| {
                let own = frame.slots[own];
                rules.enabled_rule(frame, own)?.map_or(Ok(()), |rule| rules.run(frame, own, rule))
            }));
            self.effects.0.pieces.push(Pieces { binders: way.binders, approach: Vec::new(), body });
            self.effects.1.extend(way.reads);
            return Some(());
        }
        for rule in &process.rules {
            let guard = self.test(&mut way, &rule.guard);
            let mut taken = way.given(&guard, 1);
            rule.branches.iter().for_each(|branch| self.note_reads(&branch.probability, &mut taken.reads));
            let choice = match self.compiler.branch_choice(rule.branches.iter().map(|branch| &branch.probability)) {
                certain @ Int { op: Op::Constant(_), .. } => Arc::new(certain),
                choice => self.add_choice(&mut taken, choice),
            };
            for (branch, number) in rule.branches.iter().zip(0..) {
                self.split(taken.given(&choice, number), &branch.body)?;
            }
            way = way.given(&guard, 0);
        }
        Some(())
    }

    /// Cuts an assumption at each `&&`, and at its outermost `forall`.
    fn probes(&mut self, way: &Way, assume: &Expr) -> Vec<Pieces> {
        if let ExprKind::Logic(Logic::And, first, second) = &assume.kind {
            return [first, second].into_iter().flat_map(|part| self.probes(way, part)).collect();
        } else if let (ExprKind::Aggregate(Aggregate::Forall, binders, body), []) = (&assume.kind, &way.binders[..])
            && let Some(way) = self.rounds(way, binders)
        {
            return self.probes(&way, body);
        }
        let body = Body::Assumptions(vec![self.compiler.int(assume)]);
        vec![Pieces { binders: way.binders.clone(), approach: way.approach.clone(), body }]
    }

    fn step(&mut self) -> Option<()> {
        let (model, mut assigned) = (self.model, [FxHashSet::default(), FxHashSet::default()]);
        let branches = model.processes.iter().flat_map(|process| &process.rules).flat_map(|rule| &rule.branches);
        branches.for_each(|branch| note_assigned(&branch.body, &mut assigned[0]));
        note_assigned(&model.epilogue, &mut assigned[1]);
        // Conflicts are only looked for within a stage.
        if model.schedule != Schedule::Synchronous || !assigned[0].is_disjoint(&assigned[1]) {
            return None;
        }
        if !model.assumes.is_empty() {
            let mut way = Way::default();
            model.assumes.iter().for_each(|assume| self.note_reads(assume, &mut way.reads));
            let assumes = model.assumes.iter().map(|assume| self.compiler.int(assume)).collect();
            self.add_stage(way, Body::Assumptions(assumes));
            self.stages[0].0.probes = model.assumes.iter().flat_map(|it| self.probes(&Way::default(), it)).collect();
        }
        model.processes.iter().try_for_each(|process| self.process(process))?;
        self.effects.0.begins_next = true;
        self.stages.push(std::mem::take(&mut self.effects));
        if !model.epilogue.is_empty() {
            let (mut way, body) = (Way::default(), Body::Effects(self.compiler.epilogue()));
            self.note_block_reads(&model.epilogue, &mut way.reads);
            self.add_stage(way, body);
        }
        Some(())
    }

    fn start(&mut self) -> Option<()> {
        let (model, mut way) = (self.model, Way::default());
        for setup in &model.setup {
            match setup {
                Setup::Init(local, fill @ Fill::Each { value, .. }) if !value.draws() => {
                    self.pass_local(&mut way, &Statement::Let(*local, fill.clone()));
                }
                Setup::Init(local, fill) => self.add_local(&way, *local, fill)?,
                &Setup::Variable(id, Fill::Each { ref names, ref value }) => {
                    let way = self.elements(&way, &model.variables[id].axes, names, value);
                    let value = self.compiler.within(value, model.variables[id].domain, Expected::Value(id));
                    self.add_stage(way, Body::Element { value, first: self.arrays[id].first });
                }
                &Setup::Variable(id, Fill::Shuffle(_)) => {
                    let (axes, (low, high)) = (&model.variables[id].axes, model.bounds(model.variables[id].domain));
                    if low > 1 || high < model.elements(&axes[axes.len() - 1..]) as i64 {
                        return None;
                    }
                    self.add_shuffle(self.arrays[id].first, axes);
                }
            }
        }
        let nothing = Body::Effects(self.compiler.block(&[]));
        self.add_stage(way, nothing);
        Some(())
    }

    /// `results` are the arrays that matter in the end, and the resulting state begins at the slot `result`.
    fn sequence(&self, gathered: Vec<Gathered>, results: &[usize], result: usize) -> Sequence {
        let arrays = 0..self.arrays.len();
        let (mut stages, mut live) = (Vec::new(), vec![Vec::from_iter(arrays.clone().map(|it| results.contains(&it)))]);
        for (stage, reads) in gathered.into_iter().rev() {
            let is_copied = |array: usize| stage.begins_next && self.is_driven.get(array) == Some(&false);
            let later = &live[live.len() - 1];
            live.push(arrays.clone().map(|array| later[array] || reads.contains(&array) || is_copied(array)).collect());
            stages.push(Stage { reads: arrays.clone().map(|array| reads.contains(&array)).collect(), ..stage });
        }
        stages.reverse();
        live.reverse();
        Sequence { stages, live, result }
    }
}

impl Stages {
    /// `kept` has the outputs that matter, as bits. `memory` are the bits of a state that a load sets.
    pub fn new(program: &Program, kept: &[u64], memory: &[u32]) -> Stages {
        let (model, layout, alphabet) = (&*program.model, &*program.layout, &program.alphabet);
        let mut compiler = Compiler::new(model, layout, alphabet);
        let [first_input, first_next, first_output] =
            [alphabet.inputs.len(), layout.fields.len(), alphabet.outputs.len()].map(|it| compiler.reserve_slots(it));
        compiler.first_input_slot = Some(first_input);
        let (arrays, array_of_local, stages, effects) = Default::default();
        let mut is_driven = vec![false; model.variables.len()];
        memory.iter().for_each(|&bit| is_driven[layout.variable(layout.slot_of_bit(bit))] = true);
        let mut planner = Planner { model, compiler, arrays, array_of_local, stages, effects, is_driven };
        for (first, first_signal, signals, declared, is_lazy) in [
            (0, first_input, &alphabet.inputs, &model.inputs, true),
            (first_next, first_output, &alphabet.outputs, &model.outputs, false),
        ] {
            for (id, variable) in model.variables.iter().enumerate() {
                planner.add_array(first + layout.slots.first(id), &variable.axes, variable.domain.ty().sort(), false);
            }
            for (id, signal) in declared.iter().enumerate() {
                planner.add_array(first_signal + signals.first(id), &signal.axes, None, is_lazy);
            }
        }
        let [start, step] = [Planner::start, Planner::step].map(|plan| {
            let planned = plan(&mut planner);
            let stages = std::mem::take(&mut planner.stages);
            planned.map(|()| stages)
        });

        let (variables, outputs) = (model.variables.len(), planner.first_output_array());
        let is_kept = |&id: &usize| {
            (alphabet.outputs.first(id)..alphabet.outputs.first(id + 1)).any(|signal| has_bit(kept, signal as u32))
        };
        let kept = (0..model.outputs.len()).filter(is_kept).map(|id| outputs + id);
        let results: Vec<usize> = (outputs - variables..outputs).chain(kept).collect();
        let start = start.map(|stages| planner.sequence(stages, &Vec::from_iter(0..variables), 0));
        let step = step.map(|stages| planner.sequence(stages, &results, first_next));

        let Planner { compiler: Compiler { sizes, .. }, arrays, is_driven, .. } = planner;
        let (mut array_of, mut blank) = (vec![u32::MAX; sizes.slots], vec![0; sizes.slots]);
        for (array, number) in arrays.iter().zip(0..) {
            array_of[array.slots()].fill(number);
            blank[array.slots()].fill(array.blank());
        }
        Stages {
            model: program.model.clone(),
            layout: program.layout.clone(),
            sizes,
            arrays,
            array_of,
            is_driven,
            blank,
            first_input,
            first_next,
            outputs: first_output..first_output + alphabet.outputs.len(),
            start,
            step,
        }
    }
}
