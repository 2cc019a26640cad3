//! The bindings of a `for`, and their orbits under a group.

use fixedbitset::FixedBitSet;

use crate::budget::Budget;
use crate::group::{Group, Permutation};
use crate::ir::{Draft, Halt, Input, Machine, Runner, Signals, bits};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::model::{Aggregate, Binder, Binders, Domain, Expr, ExprKind, Model, Over, Statement, Type};

/// The most combinations of values that a `for` may range over, before its `where`.
const MAX_COMBINATIONS: usize = 1 << 24;

/// A value for each binder, in order. The elements of a sort count from 0.
pub type Binding = Vec<i64>;

/// Every combination of the binders' values is a signal, and the cases are those that `where` lets through.
pub struct Cases {
    combinations: Signals,
    axes: Vec<Domain>,
    /// The least value on each axis.
    lows: Vec<i64>,
    chosen: Vec<u32>,
}

/// One case for each orbit, and how many cases it stands for.
pub struct Representative {
    pub binding: Binding,
    pub cases: u64,
}

/// The cases, sorted into orbits.
pub struct CaseOrbits {
    /// The first case of each orbit, in order.
    pub representatives: Vec<Representative>,
    /// For each case, in order, the position of its representative.
    pub of_case: Vec<u32>,
}

/// Each binder's name, and its value as the user reads it.
pub fn show_binding(model: &Model, binders: &Binders, binding: &[i64]) -> Vec<(String, String)> {
    let locals = binders.binders.iter().map(|binder| &model.locals[binder.local]);
    locals.zip(binding).map(|(local, &value)| (local.name.clone(), model.show(local.ty, value))).collect()
}

/// The elements of the group that keep a binding as it is.
pub fn stabiliser(
    model: &Model,
    binders: &Binders,
    binding: &[i64],
    group: &Group,
    limits: &Limits,
) -> Result<Group, Limit> {
    let sorts = binders.binders.iter().map(|binder| model.locals[binder.local].ty.sort());
    let points = sorts.zip(binding).filter_map(|(sort, &value)| Some(model.sorts.first(sort?) + value as usize));
    group.stabiliser(&points.collect::<Vec<_>>(), limits)
}

/// The output letter, as bits, of a model with no behaviour but an epilogue that reads no input.
pub fn probe_letter(probe: &Program, limits: &Limits) -> Result<Vec<u64>, Stop> {
    let mut draft = Draft::new(probe, limits);
    probe.stepper().step(&[0], Some(&Input::default()), &mut draft).map_err(|halt| match halt {
        Halt::Fault(error, _) => Stop::Error(error),
        Halt::Limit(limit) => Stop::Limit(limit),
    })?;
    Ok(draft.branch(0).0.to_vec())
}

/// A domain that holds every value of the binder at `position`.
fn hull(model: &Model, binders: &[Binder], position: usize, limits: &Limits) -> Result<Domain, Stop> {
    let (low, high) = match &binders[position].over {
        Over::Domain(domain) => return Ok(*domain),
        Over::Between(low, high) => (low, high),
    };
    let mut probe = model.without_behaviour();
    for (aggregate, bound) in [(Aggregate::Min, low), (Aggregate::Max, high)] {
        let (span, mut value) = (bound.span, (**bound).clone());
        if position > 0 {
            let earlier = Binders { binders: binders[..position].to_vec(), filter: None };
            let over =
                |kind, body, ty| Box::new(Expr { kind: ExprKind::Aggregate(kind, earlier.clone(), body), ty, span });
            let any = over(Aggregate::Exists, Box::new(Expr::literal(Type::Bool, 1, span)), Type::Bool);
            let extreme = over(aggregate, Box::new(value), Type::Number);
            let kind = ExprKind::If(any, extreme, Box::new(Expr::literal(Type::Number, 0, span)));
            value = Expr { kind, ty: Type::Number, span };
        }
        let name = model.locals[binders[position].local].name.clone();
        probe.add_variable(name, Vec::new(), Domain::WIDEST, value);
    }
    let program = Program::new(probe);
    let start = Runner::new(&program, limits).start()?.into_keys().flatten().next().expect("there is a start");
    let [low, high] = [0, 1].map(|slot| program.layout.fields[slot].get(&start));
    Ok(Domain::Range(low, high.max(low)))
}

/// Adds an output over the axes, which the epilogue emits for each binding that meets the condition.
fn emit_cases(model: &mut Model, binders: &Binders, axes: &[Domain], condition: Expr) {
    let indices = binders.binders.iter().map(|binder| model.read_local(binder.local)).collect();
    let emit = Statement::Emit { signal: model.add_output("", axes.to_vec()), indices };
    model.epilogue.push(Statement::For(binders.clone(), vec![Statement::If(condition, vec![emit], Vec::new())]));
}

impl Cases {
    pub fn new(model: &Model, binders: &Binders, limits: &Limits) -> Result<Cases, Stop> {
        let axes = (0..binders.binders.len()).map(|position| hull(model, &binders.binders, position, limits));
        let axes = axes.collect::<Result<Vec<_>, _>>()?;
        if axes.iter().map(|&axis| model.elements(&[axis])).fold(1, usize::saturating_mul) > MAX_COMBINATIONS {
            return Err(Limit::Other(format!("its `for` ranges over more than {MAX_COMBINATIONS} bindings")).into());
        }
        let lows = axes.iter().map(|&axis| model.bounds(axis).0).collect();
        let mut probe = model.without_behaviour();
        emit_cases(&mut probe, binders, &axes, Expr::literal(Type::Bool, 1, model.name_span));
        let program = Program::new(probe);
        let chosen = bits(&probe_letter(&program, limits)?).collect();
        Ok(Cases { combinations: program.alphabet().outputs.clone(), axes, lows, chosen })
    }

    pub fn count(&self) -> u64 {
        self.chosen.len() as u64
    }

    /// Of the case at this position.
    pub fn binding(&self, case: usize) -> Binding {
        let position = self.combinations.locate(self.chosen[case]).1;
        position.into_iter().zip(&self.lows).map(|(index, low)| index as i64 + low).collect()
    }

    /// Adds a last output to the model, which says for which cases the condition holds in a step.
    pub fn emit_where(&self, model: &mut Model, binders: &Binders, condition: Expr) {
        emit_cases(model, binders, &self.axes, condition);
    }

    /// The cases among the true signals of a model that [`Cases::emit_where`] has added to.
    pub fn emitted(&self, outputs: &Signals, letter: impl Iterator<Item = u32>) -> impl Iterator<Item = usize> {
        let first = (outputs.len() - self.combinations.len()) as u32;
        letter.filter_map(move |signal| self.chosen.binary_search(&signal.checked_sub(first)?).ok())
    }

    /// `where` need not be symmetric: cases are alike if what is said of them is.
    pub fn orbits(&self, group: &Group, limits: &Limits) -> Result<CaseOrbits, Limit> {
        let image = |generator: &Permutation| self.combinations.images(generator.images());
        let images: Vec<Vec<u32>> = group.generators().iter().map(image).collect();
        let mut seen = FixedBitSet::with_capacity(self.combinations.len());
        let mut orbits = CaseOrbits { representatives: Vec::new(), of_case: vec![0; self.chosen.len()] };
        let mut budget = Budget::unbounded(limits);
        for (first, &combination) in self.chosen.iter().enumerate() {
            if seen.put(combination as usize) {
                continue;
            }
            let (mut cases, mut waiting) = (0, vec![combination]);
            while let Some(member) = waiting.pop() {
                budget.spend(1)?;
                if let Ok(case) = self.chosen.binary_search(&member) {
                    orbits.of_case[case] = orbits.representatives.len() as u32;
                    cases += 1;
                }
                let next = images.iter().map(|images| images[member as usize]);
                waiting.extend(next.filter(|&image| !seen.put(image as usize)));
            }
            orbits.representatives.push(Representative { binding: self.binding(first), cases });
        }
        Ok(orbits)
    }
}
