//! A specification, which is a model with no process, as a monitor of another machine.

use rustc_hash::FxHashMap;

use super::Program;
use super::layout::Layout;
use crate::ir::{
    Alphabet, Draft, Family, Halt, Input, Machine, Monitor, Node, Pause, Ref, Seen, Stepper, Watcher, bits,
};
use crate::limits::{Limit, Limits};
use crate::model::{Binders, Branch, Domain, Expr, ExprKind, Model, Process, Rule, Statement, Type, VariableId};

/// A watcher forgets its decision graphs once they have this many nodes and leaves.
const MAX_REMEMBERED: usize = 1 << 19;
/// For each unit of work. Most conditions are decided early.
const OPERATIONS_A_UNIT: u64 = 8;

/// The design's outputs are handed to the program as variables, which a process of its own emits again.
pub struct Specification {
    pub program: Program,
    /// How many of the program's outputs are the design's.
    outputs: usize,
    /// The variables that it remembers. Those for the outputs follow.
    memory: Layout,
    path_cost: u64,
}

/// Adds a variable for an output, and gives the statement that emits the output where the variable is true.
fn echo(model: &mut Model, signal: usize) -> Statement {
    let (axes, span) = (model.outputs[signal].axes.clone(), model.name_span);
    let variable = model.add_variable(String::new(), axes.clone(), Domain::Bool, Expr::literal(Type::Bool, 0, span));
    let locals: Vec<_> = axes.into_iter().map(|axis| (model.add_local(axis.ty(), Vec::new(), span), axis)).collect();
    let indices: Vec<Expr> = locals.iter().map(|&(local, _)| model.read_local(local)).collect();
    let is_set = Expr::condition(ExprKind::Variable(variable, indices.clone()), span);
    let emit = Statement::If(is_set, vec![Statement::Emit { signal, indices }], Vec::new());
    if locals.is_empty() { emit } else { Statement::For(Binders::over(locals), vec![emit]) }
}

/// The `assume`s come before the echo, so they read the variables that it echoes, which begin at `first`.
fn read_variables(expr: &mut Expr, outputs: usize, first: VariableId) {
    expr.each_child_mut(&mut |child| read_variables(child, outputs, first));
    if let ExprKind::Output(signal, indices) = &mut expr.kind
        && *signal < outputs
    {
        expr.kind = ExprKind::Variable(first + *signal, std::mem::take(indices));
    }
}

impl Specification {
    /// The model's inputs are the design's first. The design's outputs are the model's first; the epilogue may emit more.
    pub fn new(mut model: Model, design: &Alphabet) -> Specification {
        let outputs = design.outputs.len();
        let (memory, span) = (Layout::new(&model), model.name_span);
        let (mut body, mut echoed, first_echo) = (Vec::new(), 0, model.variables.len());
        while echoed < outputs {
            echoed += model.elements(&model.outputs[body.len()].axes);
            body.push(echo(&mut model, body.len()));
        }
        let defs = model.defs.iter_mut().map(|def| &mut def.body);
        model.assumes.iter_mut().chain(defs).for_each(|expr| read_variables(expr, body.len(), first_echo));
        let rule = Rule {
            span,
            name: String::new(),
            is_named: false,
            fair: false,
            is_strong: false,
            binders: Vec::new(),
            guard: Expr::literal(Type::Bool, 1, span),
            branches: vec![Branch { probability: Expr::literal(Type::Number, 1, span), body }],
        };
        model.processes.push(Process { name: "design".to_owned(), own: None, rules: vec![rule] });
        let operations = model.size_of_watching().min(u32::MAX.into());
        let path_cost = 2 + (design.inputs.len() + outputs) as u64 + operations / OPERATIONS_A_UNIT;
        Specification { program: Program::new(model), outputs, memory, path_cost }
    }
}

impl Monitor for Specification {
    fn signals(&self) -> Vec<Family> {
        let all = &self.program.alphabet().outputs;
        let added = (0..all.families().len()).filter(|&family| all.first(family) >= self.outputs);
        added.map(|family| all.families()[family].clone()).collect()
    }

    fn reads(&self, input: u32) -> bool {
        (input as usize) < self.program.alphabet().inputs.len()
    }

    fn path_cost(&self) -> u64 {
        self.path_cost
    }

    fn memory_words(&self) -> usize {
        self.memory.words
    }

    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(SpecificationWatcher {
            specification: self,
            stepper: self.program.stepper(),
            draft: Draft::new(&self.program, &Limits::default()),
            state: vec![0; self.program.state_words()],
            graphs: FxHashMap::default(),
            remembered: 0,
        })
    }

    fn describe(&self, memory: &[u64]) -> Vec<(String, String)> {
        self.memory.describe(&self.program.model, memory)
    }
}

/// The added outputs and the next memory, or `None` for the sink. A specification draws nothing.
type Outcome = Option<(Vec<u32>, Vec<u64>)>;

/// What the specification does on each input, given its memory and the design's outputs.
struct Graph {
    root: Ref,
    nodes: Vec<Node>,
    leaves: Vec<Outcome>,
    /// What it took, so that a step meets the same limits whether or not it is remembered.
    work: usize,
}

struct SpecificationWatcher<'s> {
    specification: &'s Specification,
    stepper: Box<dyn Stepper + 's>,
    draft: Draft,
    state: Vec<u64>,
    /// `None` where some input raises an error. The design may never pair that input with these outputs.
    graphs: FxHashMap<Vec<u64>, Option<Graph>>,
    remembered: usize,
}

impl SpecificationWatcher<'_> {
    fn evaluate(&mut self, input: Option<&Input>, seen: &Seen) -> Result<(), Halt> {
        self.draft.clear();
        (self.draft.limits, self.draft.max_work, self.draft.work) = (seen.limits.clone(), seen.max_work, 0);
        self.stepper.step(&self.state, input, &mut self.draft)
    }

    fn outcome(&self, leaf: usize) -> Outcome {
        let Specification { memory, outputs, .. } = self.specification;
        let (letter, state, _) = self.draft.branch(self.draft.leaf(leaf).next()?);
        let mut next = vec![0; memory.words];
        memory.fields.iter().for_each(|field| field.set(&mut next, field.get(state)));
        Some((bits(letter).filter_map(|signal| signal.checked_sub(*outputs as u32)).collect(), next))
    }

    fn remember_graph(&mut self, seen: &Seen) -> Result<(), Pause> {
        let graph = match self.evaluate(None, seen) {
            Ok(()) => Some(Graph {
                root: self.draft.roots[0],
                nodes: self.draft.nodes.clone(),
                leaves: (0..self.draft.leaf_count()).map(|leaf| self.outcome(leaf)).collect(),
                work: self.draft.work,
            }),
            Err(Halt::Fault(..)) => None,
            Err(Halt::Limit(limit)) => return Err(Pause::Limit(limit)),
        };
        if self.remembered > MAX_REMEMBERED {
            (self.graphs, self.remembered) = Default::default();
        }
        self.remembered += 1 + self.draft.nodes.len() + self.draft.leaf_count();
        self.graphs.insert(self.state.clone(), graph);
        Ok(())
    }

    fn on_whole_input(&mut self, seen: &Seen) -> Result<Outcome, Pause> {
        let mut input = Input::default();
        for signal in self.specification.program.alphabet().inputs.all() {
            input.signals.extend(seen.input(signal)?.then_some(signal));
        }
        match self.evaluate(Some(&input), seen) {
            Ok(()) => Ok(self.outcome(0)),
            Err(Halt::Fault(error, _)) => Err(Pause::Fault(error)),
            Err(Halt::Limit(limit)) => Err(Pause::Limit(limit)),
        }
    }
}

fn write(outcome: &Outcome, next: &mut [u64], letter: &mut [u64]) -> Result<(), Pause> {
    let (signals, memory) = outcome.as_ref().ok_or(Pause::Reject)?;
    signals.iter().for_each(|&signal| letter[signal as usize / 64] |= 1 << (signal % 64));
    next.copy_from_slice(memory);
    Ok(())
}

impl Watcher for SpecificationWatcher<'_> {
    fn step(&mut self, memory: &[u64], seen: &Seen, next: &mut [u64], letter: &mut [u64]) -> Result<(), Pause> {
        let specification = self.specification;
        self.state[..memory.len()].copy_from_slice(memory);
        let echoes = &specification.program.layout.fields[specification.memory.fields.len()..];
        for (field, signal) in echoes.iter().zip(0..) {
            field.set(&mut self.state, seen.output(signal).into());
        }
        if seen.whole.is_none() && !self.graphs.contains_key(&self.state) {
            self.remember_graph(seen)?;
        }
        let Some(Some(graph)) = self.graphs.get(&self.state) else {
            return write(&self.on_whole_input(seen)?, next, letter);
        };
        if graph.work > seen.max_work && seen.whole.is_none() {
            return Err(Pause::Limit(Limit::Branches));
        }
        let mut at = graph.root;
        while !at.is_leaf() {
            let node = graph.nodes[at.index()];
            at = if seen.input(node.signal)? { node.high } else { node.low };
        }
        write(&graph.leaves[at.index()], next, letter)
    }
}
