//! Compiles statements, rules and initial values.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Compiler;
use super::places::{Expected, Storage};
use crate::lower::code::{Closure, Code, Int};
use crate::lower::frame::{Eval, Frame};
use crate::model::{Domain, Fill, LocalId, Process, Setup, Statement, VariableId};

pub type Action = Closure<()>;

fn sequence(mut actions: Vec<Action>) -> Action {
    if actions.len() == 1 {
        return actions.remove(0);
    }
    Box::new(move |frame| actions.iter().try_for_each(|action| action(frame)))
}

/// The named axes of an array that is being filled: for each, its slot, stride, least value and extent.
struct AxisNames(Vec<(usize, usize, i64, usize)>);

impl AxisNames {
    fn fill(self, elements: usize, store: impl Fn(&mut Frame, usize) -> Eval<()> + Send + Sync + 'static) -> Action {
        match self.0[..] {
            [] if elements == 1 => Box::new(move |frame| store(frame, 0)),
            [(slot, 1, low, extent)] if extent == elements => Box::new(move |frame| {
                frame.spend(elements as u64)?;
                (0..elements).try_for_each(|element| {
                    frame.slots[slot] = low + element as i64;
                    store(frame, element)
                })
            }),
            _ => Box::new(move |frame| {
                frame.spend(elements as u64)?;
                (0..elements).try_for_each(|element| {
                    for &(slot, stride, low, extent) in &self.0 {
                        frame.slots[slot] = low + (element / stride % extent) as i64;
                    }
                    store(frame, element)
                })
            }),
        }
    }

    fn fill_slots(self, first: usize, elements: usize, value: Int) -> Action {
        self.fill(elements, move |frame, element| value.eval(frame).map(|value| frame.slots[first + element] = value))
    }
}

struct CompiledRule {
    /// The slots of its binders.
    binders: Vec<usize>,
    guard: Int,
    choice: Int,
    branches: Vec<Action>,
    fired: Arc<AtomicBool>,
}

pub struct CompiledProcess {
    /// The slot of the instance's own `proc`.
    own: Option<usize>,
    rules: Vec<CompiledRule>,
}

impl CompiledProcess {
    /// Runs one branch of the rule that [`CompiledProcess::enabled_rule`] gave.
    #[inline(always)]
    pub fn run(&self, frame: &mut Frame, own: i64, rule: usize) -> Eval<()> {
        if let Some(slot) = self.own {
            frame.slots[slot] = own;
        }
        let rule = &self.rules[rule];
        if !rule.fired.load(Relaxed) {
            rule.fired.store(true, Relaxed);
        }
        rule.branches[rule.choice.eval(frame)? as usize](frame)
    }

    /// The position of the rule that an instance takes.
    #[inline(always)]
    pub fn enabled_rule(&self, frame: &mut Frame, own: i64) -> Eval<Option<usize>> {
        if let Some(slot) = self.own {
            frame.slots[slot] = own;
        }
        for (position, rule) in self.rules.iter().enumerate() {
            if rule.guard.holds(frame)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    /// Under `schedule any`: whether a move is enabled. Its binders stay set for [`CompiledProcess::run`].
    #[inline(always)]
    pub fn is_enabled(&self, frame: &mut Frame, own: i64, rule: usize, binding: &[i64]) -> Eval<bool> {
        if let Some(slot) = self.own {
            frame.slots[slot] = own;
        }
        let rule = &self.rules[rule];
        rule.binders.iter().zip(binding).for_each(|(&slot, &value)| frame.slots[slot] = value);
        rule.guard.holds(frame)
    }

    pub fn note_fired(&self, rule: usize) {
        self.rules[rule].fired.store(true, Relaxed);
    }

    /// For each rule, whether any step evaluated so far has taken it.
    pub fn fired(&self) -> impl Iterator<Item = &AtomicBool> {
        self.rules.iter().map(|rule| &*rule.fired)
    }
}

impl Compiler<'_> {
    pub fn rules(&mut self, process: &Process) -> CompiledProcess {
        let model = self.model;
        let own = process.own.zip(model.instance_axis(process)).map(|(own, axis)| self.bind(own, model.bounds(axis)));
        let rules = process.rules.iter().map(|rule| CompiledRule {
            binders: rule.binders.iter().map(|&(local, domain)| self.bind(local, model.bounds(domain))).collect(),
            guard: self.int(&rule.guard),
            choice: self.branch_choice(rule.branches.iter().map(|branch| &branch.probability)),
            branches: rule.branches.iter().map(|branch| self.block(&branch.body)).collect(),
            fired: Arc::default(),
        });
        CompiledProcess { own, rules: rules.collect() }
    }

    pub fn block(&mut self, statements: &[Statement]) -> Action {
        sequence(statements.iter().map(|statement| self.statement(statement)).collect())
    }

    pub fn epilogue(&mut self) -> Action {
        let transient = self.layout.transient_slots(self.model).into_iter().map(|slot| self.layout.fields[slot]);
        let (transient, mut statements) = (Vec::from_iter(transient), self.block(&self.model.epilogue));
        if !transient.is_empty() {
            statements = Box::new(move |frame| {
                transient.iter().for_each(|field| field.set(&mut frame.next, 0));
                statements(frame)
            });
        }
        let Some(score) = self.model.score.clone() else { return statements };
        let (amount, first) = (self.code(&score.amount), self.alphabet.outputs.first(score.signal));
        self.may_fail_unless(score.may_be_negative);
        Box::new(move |frame| {
            statements(frame)?;
            let code = score.code(&amount.eval(frame)?).map_err(|error| frame.fail(error))?;
            let shifted = u128::from(code) << (first % 64);
            frame.letter[first / 64] |= shifted as u64;
            if shifted >> 64 != 0 {
                frame.letter[first / 64 + 1] |= (shifted >> 64) as u64;
            }
            Ok(())
        })
    }

    fn statement(&mut self, statement: &Statement) -> Action {
        match statement {
            &Statement::Assign { span, variable, ref indices, ref value } => {
                let slot = self.variable_address(variable, indices);
                let value = self.within(value, self.model.variables[variable].domain, Expected::Value(variable));
                self.may_fail_unless(!self.contested[variable]);
                match slot.as_constant() {
                    _ if self.contested[variable] => Box::new(move |frame| {
                        let (slot, value) = (slot.eval(frame)?, value.eval(frame)?);
                        frame.assign_contested(slot as usize, value, span)
                    }),
                    Some(slot) => {
                        let field = self.layout.fields[slot as usize];
                        Box::new(move |frame| value.eval(frame).map(|value| frame.assign(field, value)))
                    }
                    None => Box::new(move |frame| {
                        let (slot, value) = (slot.eval(frame)?, value.eval(frame)?);
                        frame.assign(frame.layout.fields[slot as usize], value);
                        Ok(())
                    }),
                }
            }
            Statement::Emit { signal, indices } => {
                let signal = self.output_address(*signal, indices);
                Box::new(move |frame| {
                    signal.eval(frame).map(|bit| frame.letter[bit as usize / 64] |= 1 << (bit as usize % 64))
                })
            }
            Statement::Let(local, fill) => self.fill_local(*local, fill),
            Statement::If(condition, then, otherwise) => {
                let (condition, then, otherwise) = (self.int(condition), self.block(then), self.block(otherwise));
                Box::new(move |frame| if condition.holds(frame)? { then(frame) } else { otherwise(frame) })
            }
            Statement::For(binders, body) if let Some(action) = self.row_assignment(binders, body) => action,
            Statement::For(binders, body) => {
                let (scan, body) = (self.scan(binders), self.block(body));
                Box::new(move |frame| scan.each(frame, &body))
            }
        }
    }

    fn axis_names(&mut self, axes: &[Domain], names: &[Option<LocalId>]) -> AxisNames {
        let named = names.iter().enumerate().filter_map(|(position, name)| {
            let (low, high) = self.model.bounds(axes[position]);
            let stride = self.model.elements(&axes[position + 1..]);
            Some((self.bind((*name)?, (low, high)), stride, low, (high - low + 1) as usize))
        });
        AxisNames(named.collect())
    }

    fn fill_local(&mut self, local: LocalId, fill: &Fill) -> Action {
        let axes = &self.model.locals[local].axes;
        let elements = self.model.elements(axes);
        let Fill::Each { names, value } = fill else {
            let (first, count) = (self.reserve_slots(elements), self.model.elements(&axes[axes.len() - 1..]));
            self.locals.insert(local, Storage::Shuffle { first });
            let is_eager = self.shuffles_at_once;
            return Box::new(move |frame| {
                frame.slots[first..first + elements].fill(0);
                if is_eager { frame.shuffle_rows(first..first + elements, count) } else { Ok(()) }
            });
        };
        let names = self.axis_names(axes, names);
        match self.code(value) {
            Code::Int(value) => {
                let first = self.reserve_slots(elements);
                self.locals.insert(local, Storage::Slots { first, bounds: value.bounds() });
                names.fill_slots(first, elements, value)
            }
            value => {
                let first = self.sizes.fractions;
                self.sizes.fractions += elements;
                self.locals.insert(local, Storage::Fractions { first });
                names.fill(elements, move |frame, element| {
                    value.eval(frame).map(|value| frame.fractions[first + element] = value)
                })
            }
        }
    }

    fn fill_variable(&mut self, id: VariableId, fill: &Fill) -> Action {
        let variable = &self.model.variables[id];
        let (first, elements) = (self.layout.slots.first(id), self.model.elements(&variable.axes));
        match fill {
            Fill::Each { names, value } => {
                let names = self.axis_names(&variable.axes, names);
                names.fill_slots(first, elements, self.within(value, variable.domain, Expected::Value(id)))
            }
            &Fill::Shuffle(span) => {
                let (count, domain) = (self.model.elements(&variable.axes[variable.axes.len() - 1..]), variable.domain);
                let (low, high) = self.model.bounds(domain);
                let misfit = [1, count as i64].into_iter().find(|number| !(low..=high).contains(number));
                self.may_fail_unless(misfit.is_none());
                Box::new(move |frame| {
                    if let Some(number) = misfit {
                        return Err(super::places::misfit(frame, number.into(), span, domain, Expected::Value(id)));
                    }
                    frame.slots[first..first + elements].fill(0);
                    frame.shuffle_rows(first..first + elements, count)
                })
            }
        }
    }

    /// Leaves the initial values in the variables' slots.
    pub fn setup(&mut self) -> Action {
        let actions = self.model.setup.iter().map(|setup| match setup {
            Setup::Variable(variable, fill) => self.fill_variable(*variable, fill),
            Setup::Init(local, fill) => self.fill_local(*local, fill),
        });
        sequence(actions.collect())
    }
}
