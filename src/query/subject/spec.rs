//! `--spec`: a model with no process and no variable, whose signals are a circuit's.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use crate::budget::Budget;
use crate::circuit::{InputConditions, Wired};
use crate::diagnostic::{Diagnostic, Topic};
use crate::files;
use crate::gates::{Circuit, Gates, Lit, Netlist, Pin, Start};
use crate::ir::{Alphabet, Axis, Machine, Monitored};
use crate::limits::{Failure, Limit, Limits};
use crate::lower::Specification;
use crate::marked;
use crate::model::{self, Claim, Define, Domain, Expr, ExprKind, Model, Schedule};
use crate::query::Context;
use crate::verify::mentions;

/// For turning one assumption about the inputs into gates.
const CONDITION_WORK: u64 = 1 << 22;

/// Reads a specification, and refuses a model that has behaviour of its own.
pub fn read(path: &Path, defines: &[Define], context: &Context) -> Result<Model, Failure> {
    let (model, warnings) = model::compile(&files::read_source(path)?, defines)?;
    let process = model.processes.first().map(|process| {
        (format!("the process `{}`", process.name), process.rules.first().map_or(model.name_span, |rule| rule.span))
    });
    let variable = model.variables.iter().find(|variable| variable.is_declared());
    let variable = variable.map(|variable| (format!("the variable `{}`", variable.name), variable.span));
    let schedule = (model.schedule != Schedule::Synchronous).then(|| ("a `schedule`".to_owned(), model.name_span));
    let sort = (model.sorts.all().len() > 1).then(|| ("a `sort`".to_owned(), model.name_span));
    let deadlock = model.deadlock.map(|def| ("`deadlocked()`".to_owned(), model.defs[def].body.span));
    if let Some((what, span)) = process.or(variable).or(schedule).or(sort).or(deadlock) {
        let error =
            Diagnostic::error("E1005", format!("a specification only watches the circuit, but this one has {what}"))
                .at(span, "")
                .help("keep to signals, `def`, `assume`, properties, loads and measures; `past(E)` remembers a step")
                .note("`ptxc equiv` compares a circuit with a whole model");
        return Err(error.in_sources(&model.sources).into());
    }
    // It declares ports, and need neither read nor emit them.
    warnings.into_iter().filter(|warning| !warning.is_about(Topic::Unused)).for_each(|warning| context.warn(warning));
    Ok(model)
}

pub fn needs_circuit() -> Diagnostic {
    Diagnostic::error("E1006", "`--spec` goes with a circuit, and this is a .ptx model")
        .help("write the assumptions, properties and measures in the model itself")
}

/// The gates under a specification's assumptions, unless those may raise a run-time error.
pub fn as_gates(gates: &Gates, model: &Model, budget: &mut Budget) -> Result<Option<Gates>, Limit> {
    match marked::assuming(gates, model, budget) {
        Err(Limit::Other(_)) => Ok(None),
        gates => gates.map(Some),
    }
}

/// The assumptions that need no earlier step, and so can hold during the reset too.
pub fn input_conditions(model: &Model, alphabet: &Alphabet, limits: &Limits) -> Result<InputConditions, Limit> {
    let mut netlist = Netlist::default();
    alphabet.inputs.all().for_each(|signal| _ = netlist.add_input(alphabet.inputs.name(signal)));
    netlist.outputs = alphabet.outputs.all().map(|_| Pin { name: String::new(), lit: Lit::FALSE }).collect();
    let mut gates =
        Gates { netlist, alphabet: alphabet.clone(), start: Start::default(), bad: Vec::new(), chance: Vec::new() };
    let reads_more = |part: &ExprKind| matches!(part, ExprKind::Variable(..) | ExprKind::Output(..));
    let mut outputs = Vec::new();
    for assume in model.assumes.iter().filter(|&it| !mentions(model, &Claim::Always(it.clone()), reads_more)) {
        let alone = Model { assumes: vec![assume.clone()], epilogue: Vec::new(), ..model.clone() };
        let budget = &mut Budget::unbounded(limits);
        if let Some(Some(added)) = budget.attempt(CONDITION_WORK, |budget| as_gates(&gates, &alone, budget))? {
            outputs.push(Pin { name: String::new(), lit: added.constraint() });
            gates.netlist.aig = added.netlist.aig;
        }
    }
    Ok(InputConditions { aig: gates.netlist.aig, outputs })
}

/// Refuses a port whose lowest index is its highest digit, for one of the `numbers` that the model spells in binary.
pub fn refuse_ascending(model: &Model, numbers: &[usize], design: &Wired) -> Result<(), Diagnostic> {
    let Some(&number) = numbers.iter().find(|&&number| design.is_ascending(number)) else { return Ok(()) };
    let signal = model.inputs.iter().chain(&model.outputs).nth(number).expect("it is one of them");
    let error = Diagnostic::error("E1005", format!("the port for `{}` has its highest digit at index 0", signal.name))
        .at(signal.span, "")
        .help("declare its bits, as in `len[0..1]`, and name the value: `def size = 2 * int(len[0]) + int(len[1]);`");
    Err(error.in_sources(&model.sources))
}

/// Refuses an `assume` that a toss could break after the inputs are chosen.
pub fn refuse_tossed_outputs(model: &Model, gates: &Gates) -> Result<(), Diagnostic> {
    let outputs = &gates.alphabet.outputs;
    for (family, output) in model.outputs.iter().enumerate() {
        let is_it = |part: &ExprKind| matches!(part, ExprKind::Output(signal, _) if *signal == family);
        let Some(assume) = model.assumes.iter().find(|&it| mentions(model, &Claim::Always(it.clone()), is_it)) else {
            continue;
        };
        let signals = outputs.first(family) as u32..outputs.first(family + 1) as u32;
        let is_read = gates.netlist.reached(signals.map(|signal| gates.output(signal)), false);
        if let Some(coin) = gates.coins().iter().find(|coin| is_read[coin.lit.gate()]) {
            let error = Diagnostic::error("E1005", format!("an `assume` reads `{}`, which is random", output.name))
                .at(assume.span, format!("this depends on `{}` in the same step", coin.name))
                .note("an assumption restricts the inputs, and those are chosen before a coin is tossed")
                .help("read the step before, with `past(...)`");
            return Err(error.in_sources(&model.sources));
        }
    }
    Ok(())
}

/// Negates each reading of these inputs and outputs.
fn invert(expr: &mut Expr, families: &[Vec<usize>; 2]) {
    expr.each_child_mut(&mut |child| invert(child, families));
    match &expr.kind {
        ExprKind::Input(signal, _) if families[0].contains(signal) => *expr = expr.clone().negated(),
        ExprKind::Output(signal, _) if families[1].contains(signal) => *expr = expr.clone().negated(),
        _ => {}
    }
}

struct Shared(Arc<Circuit>);

impl Deref for Shared {
    type Target = dyn Machine;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

/// A circuit with a specification.
pub struct Specified {
    pub model: Model,
    /// The circuit under the `assume`s, if there are any.
    pub assuming: Option<Monitored<'static, Specification>>,
}

impl Specified {
    pub fn new(design: &Wired, mut model: Model) -> Specified {
        // An audit's request and grant are true when active, but to the assumptions a pin is true when it is high.
        let (circuit, opposite) = (&design.circuit, design.opposite_families());
        let defs = model.defs.iter_mut().map(|def| &mut def.body);
        model.assumes.iter_mut().chain(defs).for_each(|expr| invert(expr, &opposite));
        let statements = model.epilogue.iter_mut().chain(model.loads.iter_mut().flat_map(|load| &mut load.body));
        statements.for_each(|statement| statement.each_expr_mut(&mut |expr| invert(expr, &opposite)));
        // Flags can name outputs that the specification does not declare.
        let outputs = &circuit.alphabet().outputs;
        for family in &outputs.families()[model.outputs.len()..] {
            let domain = |axis: &Axis| match *axis {
                Axis::Process(sort) => Domain::Proc(sort),
                Axis::Range(low, high) => Domain::Range(low, high),
                Axis::Labels(ref labels) => Domain::Range(1, labels.len() as i64),
            };
            model.add_output(&family.name, family.axes.iter().map(domain).collect());
        }
        Specified::fitted(circuit, model)
    }

    /// The model has the circuit's signals already.
    pub fn fitted(circuit: &Arc<Circuit>, model: Model) -> Specified {
        let monitor = (!model.assumes.is_empty()).then(|| Specification::new(model.clone(), circuit.alphabet()));
        Specified { assuming: monitor.map(|monitor| Monitored::new(Shared(circuit.clone()), monitor)), model }
    }
}
