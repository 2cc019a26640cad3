//! A population of any size, and the case distinctions that a step forces on it.
//!
//! The members of a group are alike in all that has been asked so far, so one stands for all. When evaluation needs
//! something that a world leaves open, it stops with an [`Interrupt`]; the world is divided into cases that together
//! cover it, and evaluation starts again in each.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::value::{GroupId, Value};
use crate::base::{Linear, Polyhedron};
use crate::budget::Budget;
use crate::diagnostic::Span;
use crate::limits::Limit;
use crate::number::Rational;

/// The most case distinctions within one step.
const MAX_CASE_DEPTH: usize = 400;
/// Of a draw by all members of a group, this many outcomes are combined into special cases.
const LUCKY_OPTIONS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    MovingProcess,
    Rule,
    /// The value of the mover's own `proc`, or of a binder of its rule.
    Binding(usize),
    Pin(usize),
    Input(usize),
    /// Where the pointer in this slot points.
    Pointer(usize),
    ProcessWithId,
    /// The outcome of the draw or choice at this address in the model's tree.
    Outcome(usize),
    /// Which way the rule or the `flip` at this address goes.
    Toss(usize),
    /// Which process the draw or choice at this address gives.
    Chosen(usize),
    /// The value of the expression at this address, where evaluation could not tell it.
    Unknown(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Finite(i64),
    Number(Linear),
    Single(GroupId),
    /// The member of a group that the question is about.
    Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Question {
    pub topic: Topic,
    pub context: Vec<Key>,
}

impl From<Topic> for Question {
    fn from(topic: Topic) -> Question {
        Question { topic, context: Vec::new() }
    }
}

/// A number that is no linear form, and so has a symbol of its own.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Opaque {
    Floor(Linear),
    Product(Linear, Linear),
    Quotient(Linear, Linear),
    Id(GroupId),
    Cell(GroupId, usize),
    Answer(Question),
}

#[derive(Clone)]
pub struct Group {
    /// It may be 0.
    pub size: Linear,
    /// Whether this is one process with an identity.
    pub single: bool,
    pub cells: Rc<[i64]>,
    pub answers: Vec<(Question, i64)>,
}

#[derive(Clone, Default)]
pub struct World {
    pub space: Polyhedron,
    pub parameter: Linear,
    /// The number of processes.
    pub total: Linear,
    pub globals: Vec<Value>,
    pub groups: Vec<Group>,
    /// The processes that are followed through the whole run. Two pins may hold the same one.
    pub pins: Vec<GroupId>,
    pub answers: FxHashMap<Question, i64>,
    pub opaque: FxHashMap<Opaque, Linear>,
    /// Whether `form >= 0`, for the primitive forms of which that is known.
    signs: FxHashMap<Linear, bool>,
}

/// Something that may happen in a world and that a proof has to rule out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Alarm {
    Violation,
    /// A run-time error, as a noun phrase.
    Error(Span, &'static str),
    /// A construct outside the method, as a noun phrase.
    Unsupported(Span, &'static str),
}

pub enum Interrupt {
    /// Is this primitive form at least 0?
    Sign(Linear),
    /// One answer for the whole world. With `chance`, each has a positive probability.
    Choose {
        question: Question,
        options: Vec<i64>,
        chance: bool,
    },
    /// One process of one of these groups.
    Pick {
        question: Question,
        groups: Vec<GroupId>,
        chance: bool,
    },
    /// An answer for each member of the group. With `chance`, they draw theirs independently.
    Split {
        group: GroupId,
        question: Question,
        options: Vec<i64>,
        chance: bool,
    },
    /// The group is not empty; give one member an identity.
    Extract(GroupId),
    /// The answers given contradict each other, and another case has the right ones.
    Impossible,
    Alarm(Alarm),
    Limit(Limit),
}

pub type Eval<T> = Result<T, Interrupt>;

impl From<Alarm> for Interrupt {
    fn from(alarm: Alarm) -> Interrupt {
        Interrupt::Alarm(alarm)
    }
}

impl From<Limit> for Interrupt {
    fn from(limit: Limit) -> Interrupt {
        Interrupt::Limit(limit)
    }
}

/// The results of all cases.
pub enum Cases<T> {
    Leaf(T),
    /// One of these applies.
    Either(Vec<Cases<T>>),
    /// Each of these has a positive probability.
    Chance(Vec<Cases<T>>),
}

/// What becomes of a case once its evaluation has ended.
type Finish<'f, T, U> = dyn FnMut(World, Result<T, Alarm>, &mut Budget) -> Result<Cases<U>, Limit> + 'f;

impl World {
    /// An inequality with the same solutions as `form >= 0`, tightened if its symbols are whole.
    fn normal(&self, form: &Linear) -> Linear {
        let mut normal = form.primitive();
        if self.space.has_whole_symbols(&normal) {
            normal.constant = normal.constant.floor();
        }
        normal
    }

    /// A form that is at least 0 where the normal form is negative; and whether it is then even positive.
    fn opposite(&self, normal: &Linear) -> (Linear, bool) {
        if self.space.has_whole_symbols(normal) { ((-normal).plus(-1), false) } else { (-normal, true) }
    }

    /// Whether `form >= 0`, if the world settles that.
    pub fn sign(&mut self, form: &Linear) -> Option<bool> {
        if let Some(constant) = form.as_constant() {
            return Some(!constant.is_negative());
        }
        let normal = self.normal(form);
        if let Some(&known) = self.signs.get(&normal) {
            return Some(known);
        }
        let (opposite, strictly) = self.opposite(&normal);
        let sign = match self.space.allows(&normal, false) {
            true if self.space.allows(&opposite, strictly) => return None,
            possible => possible,
        };
        self.signs.insert(normal, sign);
        Some(sign)
    }

    /// Whether `form >= 0`.
    pub fn holds(&mut self, form: &Linear) -> Eval<bool> {
        self.sign(form).ok_or_else(|| Interrupt::Sign(self.normal(form)))
    }

    pub fn is_zero(&mut self, form: &Linear) -> Eval<bool> {
        Ok(self.holds(form)? && self.holds(&-form)?)
    }

    pub fn is_inhabited(&mut self, size: &Linear) -> Eval<bool> {
        self.holds(&size.plus(-1))
    }

    pub fn may_be_inhabited(&mut self, size: &Linear) -> bool {
        self.sign(&size.plus(-1)) != Some(false)
    }

    /// Keeps only the solutions in which `form >= 0` is `sign`.
    pub fn assume(&mut self, form: &Linear, sign: bool) -> Eval<()> {
        let feasible = match self.sign(form) {
            Some(known) => known == sign,
            None => {
                let normal = self.normal(form);
                let fact = if sign { normal.clone() } else { self.opposite(&normal).0 };
                self.signs.insert(normal, sign);
                self.space.assume(&fact)
            }
        };
        if feasible { Ok(()) } else { Err(Interrupt::Impossible) }
    }

    pub fn equate(&mut self, a: &Linear, b: &Linear) -> Eval<()> {
        self.assume(&(a - b), true).and_then(|()| self.assume(&(b - a), true))
    }

    pub fn add_group(&mut self, size: Option<Linear>, cells: Rc<[i64]>) -> GroupId {
        let single = size.is_none();
        self.groups.push(Group { size: size.unwrap_or(1.into()), single, cells, answers: Vec::new() });
        self.groups.len() - 1
    }

    /// One process of the group, with an identity.
    fn extract(&mut self, group: GroupId) -> Eval<GroupId> {
        if self.groups[group].single {
            return Ok(group);
        }
        let rest = self.groups[group].size.plus(-1);
        self.assume(&rest, true)?;
        self.groups[group].size = rest;
        self.groups.push(Group { size: 1.into(), single: true, ..self.groups[group].clone() });
        Ok(self.groups.len() - 1)
    }

    fn split(&mut self, group: GroupId, question: &Question, options: &[i64]) -> Eval<()> {
        for &option in &options[1..] {
            let mut part = Group { size: self.space.fresh(Some(Rational::ZERO), true), ..self.groups[group].clone() };
            part.answers.push((question.clone(), option));
            self.groups[group].size = &self.groups[group].size - &part.size;
            self.groups.push(part);
        }
        self.groups[group].answers.push((question.clone(), options[0]));
        self.assume(&self.groups[group].size.clone(), true)
    }

    /// A special case of a split: one member gives the first answer, and all others the second.
    fn split_off_one(&mut self, group: GroupId, question: &Question, one: i64, others: i64) -> Eval<()> {
        if one != others {
            let single = self.extract(group)?;
            self.groups[single].answers.push((question.clone(), one));
        }
        self.split(group, question, &[others])
    }

    /// The answer for one member of `subject`, or for the whole world.
    pub fn answer(&self, question: &Question, subject: Option<GroupId>) -> Option<i64> {
        let of_group = |group: GroupId, question: &Question| {
            self.groups[group].answers.iter().find(|(asked, _)| asked == question).map(|&(_, answer)| answer)
        };
        if let Some(group) = subject {
            return of_group(group, question);
        }
        // A process keeps the answers that it gave while it was still in a group.
        let inherited = |key: &Key| {
            let &Key::Single(group) = key else { return None };
            let context = question.context.iter().map(|it| if it == key { Key::Subject } else { it.clone() });
            of_group(group, &Question { topic: question.topic.clone(), context: context.collect() })
        };
        self.answers.get(question).copied().or_else(|| question.context.iter().find_map(inherited))
    }

    pub fn pick(&self, question: Question, groups: Vec<GroupId>, chance: bool) -> Eval<GroupId> {
        match self.answers.get(&question) {
            Some(&group) => Ok(group as GroupId),
            None => Err(Interrupt::Pick { question, groups, chance }),
        }
    }

    /// The first pin that holds this process.
    pub fn pin_of(&self, group: GroupId) -> Option<usize> {
        self.pins.iter().position(|&pinned| pinned == group)
    }

    /// Drops what held for one step only.
    pub fn forget_step(&mut self) {
        self.answers.clear();
        self.groups.iter_mut().for_each(|group| group.answers.clear());
        self.opaque.retain(|opaque, _| !matches!(opaque, Opaque::Cell(..) | Opaque::Answer(_)));
    }

    /// Runs `evaluate` to its end in every case, and hands each end to `finish`.
    pub fn each_case<T, U>(
        mut self,
        budget: &mut Budget,
        depth: usize,
        evaluate: &dyn Fn(&mut World, &mut Budget) -> Eval<T>,
        finish: &mut Finish<T, U>,
    ) -> Result<Cases<U>, Limit> {
        budget.spend(8 * (self.groups.len() as u64 + 4).pow(2))?;
        if depth > MAX_CASE_DEPTH {
            return Err(Limit::Work("telling the cases of one step apart"));
        }
        let interrupt = match evaluate(&mut self, budget) {
            Ok(result) => return finish(self, Ok(result), budget),
            Err(Interrupt::Alarm(alarm)) => return finish(self, Err(alarm), budget),
            Err(Interrupt::Limit(limit)) => return Err(limit),
            Err(interrupt) => interrupt,
        };
        let (count, chance) = match &interrupt {
            Interrupt::Sign(_) => (2, false),
            Interrupt::Choose { options, chance, .. } => (options.len(), *chance),
            Interrupt::Pick { groups, chance, .. } => (groups.len(), *chance),
            Interrupt::Split { options, chance: true, .. } => (1 + options.len().min(LUCKY_OPTIONS).pow(2), true),
            Interrupt::Split { .. } | Interrupt::Extract(_) => (1, false),
            Interrupt::Impossible => (0, false),
            Interrupt::Alarm(_) | Interrupt::Limit(_) => unreachable!("these end the case"),
        };
        let mut cases = Vec::with_capacity(count);
        for (case, mut world) in std::iter::repeat_n(self, count).enumerate() {
            cases.push(match world.narrow(&interrupt, case) {
                Ok(()) => world.each_case(budget, depth + 1, evaluate, finish)?,
                Err(Interrupt::Impossible) => Cases::Either(Vec::new()),
                Err(_) => unreachable!("narrowing only adds facts"),
            });
        }
        Ok(if chance && count > 0 { Cases::Chance(cases) } else { Cases::Either(cases) })
    }

    fn narrow(&mut self, interrupt: &Interrupt, case: usize) -> Eval<()> {
        let (question, answer) = match interrupt {
            Interrupt::Sign(form) => return self.assume(form, case > 0),
            Interrupt::Split { group, question, options, .. } => {
                let Some(lucky) = case.checked_sub(1) else { return self.split(*group, question, options) };
                let count = options.len().min(LUCKY_OPTIONS);
                return self.split_off_one(*group, question, options[lucky / count], options[lucky % count]);
            }
            Interrupt::Extract(group) => return self.extract(*group).map(drop),
            Interrupt::Choose { question, options, .. } => (question, options[case]),
            Interrupt::Pick { question, groups, .. } => (question, self.extract(groups[case])? as i64),
            Interrupt::Impossible | Interrupt::Alarm(_) | Interrupt::Limit(_) => unreachable!("these have no cases"),
        };
        self.answers.insert(question.clone(), answer);
        Ok(())
    }
}
