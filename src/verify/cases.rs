//! The bindings of a property's `for`, and their orbits under a group.

use fixedbitset::FixedBitSet;

use super::finding::Binding;
use super::observer::add_output;
use crate::group::{Group, Permutation};
use crate::ir::{Draft, Halt, Input, Machine, Runner, Signals, bits};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::model::{Aggregate, Binder, Binders, Domain, Expr, ExprKind, Model, Over, Property, Statement, Type};

/// The most combinations of values that a `for` may range over, before its `where`.
const MAX_COMBINATIONS: usize = 1 << 24;

/// Every combination of the binders' values is a signal, and the cases are those that `where` lets through.
pub struct Cases {
    combinations: Signals,
    /// The least value on each axis.
    lows: Vec<i64>,
    chosen: Vec<u32>,
}

/// One case for each orbit, and how many cases it stands for.
pub struct Representative {
    pub binding: Binding,
    pub cases: u64,
}

/// The model's constants and `def`s, with nothing to do.
pub fn inert(model: &Model) -> Model {
    let mut inert = Model { schedule: crate::model::Schedule::Synchronous, ..model.clone() };
    inert.variables.clear();
    inert.outputs.clear();
    inert.setup.clear();
    inert.assumes.clear();
    inert.processes.clear();
    inert.epilogue.clear();
    inert
}

/// A domain that holds every value of the binder at `position`.
fn hull(model: &Model, binders: &[Binder], position: usize, limits: &Limits) -> Result<Domain, Stop> {
    let (low, high) = match &binders[position].over {
        Over::Domain(domain) => return Ok(*domain),
        Over::Between(low, high) => (low, high),
    };
    let mut probe = inert(model);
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

impl Cases {
    pub fn new(model: &Model, property: &Property, limits: &Limits) -> Result<Cases, Stop> {
        let binders = &property.binders.binders;
        let axes = (0..binders.len()).map(|position| hull(model, binders, position, limits));
        let axes = axes.collect::<Result<Vec<_>, _>>()?;
        if axes.iter().map(|&axis| model.elements(&[axis])).fold(1, usize::saturating_mul) > MAX_COMBINATIONS {
            return Err(Limit::Other(format!("its `for` ranges over more than {MAX_COMBINATIONS} bindings")).into());
        }
        let lows = axes.iter().map(|&axis| model.bounds(axis).0).collect();
        let mut probe = inert(model);
        let indices = binders.iter().map(|binder| model.read_local(binder.local)).collect();
        let emit = Statement::Emit { signal: add_output(&mut probe, "", axes), indices };
        probe.epilogue.push(Statement::For(property.binders.clone(), vec![emit]));
        let program = Program::new(probe);
        let mut draft = Draft::new(&program, limits);
        program.stepper().step(&[0], Some(&Input::default()), &mut draft).map_err(|halt| match halt {
            Halt::Fault(error, _) => Stop::Error(error),
            Halt::Limit(limit) => Stop::Limit(limit),
        })?;
        let chosen = bits(draft.branch(0).0).collect();
        Ok(Cases { combinations: program.alphabet().outputs.clone(), lows, chosen })
    }

    pub fn count(&self) -> u64 {
        self.chosen.len() as u64
    }

    fn binding(&self, combination: u32) -> Binding {
        let position = self.combinations.locate(combination).1;
        position.into_iter().zip(&self.lows).map(|(index, low)| index as i64 + low).collect()
    }

    /// The first case of each orbit, in order. `where` need not be symmetric: cases are alike if their claims are.
    pub fn representatives(&self, group: &Group, limits: &Limits) -> Result<Vec<Representative>, Limit> {
        let image = |generator: &Permutation| self.combinations.images(generator.images());
        let images: Vec<Vec<u32>> = group.generators().iter().map(image).collect();
        let chosen: FixedBitSet = self.chosen.iter().map(|&case| case as usize).collect();
        let mut seen = FixedBitSet::with_capacity(self.combinations.len());
        let (mut representatives, mut waiting) = (Vec::new(), Vec::new());
        for &first in &self.chosen {
            if seen.put(first as usize) {
                continue;
            }
            limits.check()?;
            let mut cases = 0;
            waiting.push(first as usize);
            while let Some(member) = waiting.pop() {
                cases += u64::from(chosen.contains(member));
                waiting.extend(images.iter().map(|images| images[member] as usize).filter(|&image| !seen.put(image)));
            }
            representatives.push(Representative { binding: self.binding(first), cases });
        }
        Ok(representatives)
    }
}
