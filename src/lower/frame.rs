//! The evaluator's working memory.
//!
//! One evaluation follows one path. An unknown input reads as false and is noted on a trail; the stepper then flips
//! the trail's entries one by one. Draws have a trail of their own, in `draws`.

use std::ops::Range;
use std::sync::Arc;

use super::draws::Draws;
use super::layout::{Field, Layout};
use super::recorder::{Operand, Recorder};
use super::stages::Undrawn;
use crate::budget::Budget;
use crate::diagnostic::{Diagnostic, Span, Topic};
use crate::ir::Input;
use crate::limits::{Limit, Limits, Stop};
use crate::model::Model;
use crate::number::Rational;

pub const NOBODY: u32 = u32::MAX;
const UNKNOWN: u8 = 2;

/// Evaluation has failed, and the frame knows why. It has no size, so results travel in registers.
pub struct Trap;

pub type Eval<T> = Result<T, Trap>;

/// A value that stays valid while the frame's clock for it shows `stamp`.
#[derive(Clone, Default)]
pub struct Remembered<T> {
    pub stamp: u64,
    pub value: T,
}

/// How much working memory a compiled model needs.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub slots: usize,
    pub fractions: usize,
    pub memos: usize,
    pub rankings: usize,
    pub inputs: usize,
    pub letter_words: usize,
}

pub struct Frame {
    pub model: Arc<Model>,
    pub layout: Arc<Layout>,
    /// Counts the work, and watches the user's limits.
    pub budget: Budget,
    /// The variables before the step, then the locals that are machine integers.
    pub slots: Vec<i64>,
    pub fractions: Vec<Rational>,
    inputs: Vec<u8>,
    /// The inputs that this path has decided, in order.
    pub input_trail: Vec<u32>,
    pub draws: Draws,
    pub undrawn: Undrawn,
    pub recorder: Recorder,
    /// An empty list with room, so that a draw allocates nothing.
    pub spare_options: Vec<(i64, Rational)>,
    pub mover: u32,
    /// The instance whose rule is running, numbered as movers are, or [`NOBODY`].
    pub instance: u32,
    /// The order in which quantifiers try processes.
    pub read_order: Vec<i64>,
    pub memos: Vec<Remembered<Rational>>,
    pub rankings: Vec<Remembered<Vec<(Rational, i64)>>>,
    /// Advances with each state.
    pub state_clock: u64,
    /// Advances with each path.
    pub path_clock: u64,
    pub next: Vec<u64>,
    pub letter: Vec<u64>,
    /// The bits of `next` that this path has assigned.
    pub written: Vec<u64>,
    writers: Vec<(Span, u32)>,
    /// Why the last [`Trap`] was raised, and whether a quantifier may look past it.
    pub cause: Option<(Stop, bool)>,
}

impl Frame {
    pub fn new(model: &Arc<Model>, layout: &Arc<Layout>, sizes: Sizes) -> Frame {
        Frame {
            model: model.clone(),
            layout: layout.clone(),
            budget: Budget::unbounded(&Limits::default()),
            slots: vec![0; sizes.slots],
            fractions: vec![Rational::ZERO; sizes.fractions],
            inputs: vec![UNKNOWN; sizes.inputs],
            input_trail: Vec::new(),
            draws: Draws::default(),
            undrawn: Undrawn::default(),
            recorder: Recorder::new(layout.fields.len(), sizes.inputs),
            spare_options: Vec::new(),
            mover: 0,
            instance: NOBODY,
            read_order: (0..model.process_count as i64).collect(),
            memos: vec![Remembered::default(); sizes.memos],
            rankings: vec![Remembered::default(); sizes.rankings],
            state_clock: 1,
            path_clock: 1,
            next: vec![0; layout.words],
            letter: vec![0; sizes.letter_words],
            written: vec![0; layout.words],
            writers: vec![Default::default(); layout.fields.len()],
            cause: None,
        }
    }

    /// The value in a slot that may be a variable's.
    #[inline(always)]
    pub fn read(&mut self, slot: usize) -> i64 {
        if slot < self.recorder.watched_slots {
            self.recorder.note(Operand::Variable { slot });
        }
        self.slots[slot]
    }

    /// The value in the slot at `offset` plus the value of the slot `index`.
    #[inline(always)]
    pub fn read_element(&mut self, offset: i64, index: usize) -> i64 {
        let slot = offset + self.read(index);
        self.read(slot as usize)
    }

    #[inline(always)]
    pub fn clock(&self, reads_signals: bool) -> u64 {
        if reads_signals { self.path_clock } else { self.state_clock }
    }

    #[inline(always)]
    pub fn recall(&self, entry: usize, reads_signals: bool) -> Option<&Rational> {
        Some(&self.memos[entry]).filter(|memo| memo.stamp == self.clock(reads_signals)).map(|memo| &memo.value)
    }

    /// Forgets every remembered value, since it would hide the reads that it came from.
    pub fn start_recording(&mut self) {
        self.state_clock += 1;
        self.path_clock += 1;
        self.recorder.start();
    }

    #[inline(always)]
    pub fn read_input(&mut self, signal: usize) -> i64 {
        if self.recorder.is_on {
            self.recorder.note(Operand::Input { signal });
        }
        if self.inputs[signal] == UNKNOWN {
            self.inputs[signal] = 0;
            self.input_trail.push(signal as u32);
        }
        self.inputs[signal].into()
    }

    /// Reads the inputs in order, up to the first that is true.
    pub fn first_true_input(&mut self, signals: Range<usize>) -> Option<usize> {
        // Each path reads again those that the paths before it have left false.
        let blocks = self.inputs[signals.clone()].as_chunks::<64>().0.iter();
        let passed = blocks.take_while(|&block| !self.recorder.is_on && *block == [0; 64]).count();
        (signals.start + 64 * passed..signals.end).find(|&signal| self.read_input(signal) == 1)
    }

    pub fn is_true(&self, signal: u32) -> bool {
        self.inputs[signal as usize] == 1
    }

    /// The input of this path, with whatever it has not read false.
    pub fn input(&self) -> Input {
        let mut signals: Vec<u32> = self.input_trail.iter().copied().filter(|&signal| self.is_true(signal)).collect();
        signals.sort_unstable();
        Input { mover: self.mover, signals }
    }

    pub fn set_input(&mut self, signal: u32, value: Option<bool>) {
        self.inputs[signal as usize] = value.map_or(UNKNOWN, u8::from);
    }

    /// Forgets the last path's effects, and what it computed from signals.
    #[inline]
    pub fn begin_path(&mut self, state: &[u64]) {
        self.path_clock += 1;
        self.undo_effects(state);
    }

    #[inline]
    pub fn undo_effects(&mut self, state: &[u64]) {
        self.draws.rewind();
        if let ([next], [written], [letter]) = (&mut *self.next, &mut *self.written, &mut *self.letter) {
            (*next, *written, *letter) = (state[0], 0, 0);
        } else {
            self.next.copy_from_slice(state);
            self.written.fill(0);
            self.letter.fill(0);
        }
    }

    /// Accounts for `amount` loop rounds, and now and then looks at the limits.
    #[inline]
    pub fn spend(&mut self, amount: u64) -> Eval<()> {
        self.budget.spend(amount).map_err(|limit| self.reach(limit))
    }

    /// Accounts for computing `value`, which takes long if it is long.
    #[inline]
    pub fn spend_on(&mut self, value: &Rational) -> Eval<()> {
        self.budget.spend_on(value).map_err(|limit| self.reach(limit))
    }

    /// The same for the probability of the path.
    #[inline]
    pub fn spend_on_mass(&mut self) -> Eval<()> {
        self.budget.spend_on(self.draws.mass()).map_err(|limit| self.reach(limit))
    }

    #[cold]
    fn reach(&mut self, limit: Limit) -> Trap {
        self.stop(limit.into())
    }

    /// A run-time error of the language.
    #[cold]
    pub fn fail(&mut self, error: Diagnostic) -> Trap {
        self.cause = Some((error.into(), true));
        Trap
    }

    /// A failure that no other candidate of a quantifier can make up for.
    #[cold]
    pub fn stop(&mut self, stop: Stop) -> Trap {
        self.cause = Some((stop, false));
        Trap
    }

    /// Adds to the error of this trap where the `def` that raised it is used.
    #[cold]
    pub fn mark_use(&mut self, trap: Trap, used: Option<Span>) -> Trap {
        if let (Some((Stop::Error(error), _)), Some(used)) = (&mut self.cause, used) {
            *error = error.clone().used_at(used);
        }
        trap
    }

    pub fn has_reached_limit(&self) -> bool {
        matches!(self.cause, Some((Stop::Limit(_), _)))
    }

    pub fn may_look_past_trap(&self) -> bool {
        self.cause.as_ref().is_some_and(|cause| cause.1)
    }

    #[inline(always)]
    pub fn assign(&mut self, field: Field, value: i64) {
        self.written[field.word as usize] |= field.mask;
        field.set(&mut self.next, value);
    }

    #[inline]
    pub fn assign_contested(&mut self, slot: usize, value: i64, span: Span) -> Eval<()> {
        let field = self.layout.fields[slot];
        if self.written[field.word as usize] & field.mask != 0 {
            return if field.get(&self.next) == value { Ok(()) } else { Err(self.conflict(slot, value, span)) };
        }
        self.writers[slot] = (span, self.instance);
        self.assign(field, value);
        Ok(())
    }

    #[cold]
    fn conflict(&mut self, slot: usize, value: i64, span: Span) -> Trap {
        let (model, layout) = (&self.model, &self.layout);
        let ty = model.variables[layout.variable(slot)].domain.ty();
        let instances = super::movers::instances(model);
        let writer = |instance| if instance == NOBODY { "the load".to_owned() } else { instances.name(instance) };
        let (first_span, first_instance) = self.writers[slot];
        if layout.is_transient(model, slot) {
            let emit = |instance, has_value| {
                format!("{} emits {} here", writer(instance), if has_value { "a value" } else { "`none`" })
            };
            let error = layout.none_and_value(model, slot).about(Topic::Conflict);
            return self.fail(
                error.at(span, emit(self.instance, value == 1)).also(first_span, emit(first_instance, value == 0)),
            );
        }
        let whole = layout.whole_name(model, slot);
        let write = |instance, value, which: &str| {
            let what = if whole.is_some() { which.to_owned() } else { model.show(ty, value) };
            format!("{} writes {what} here", writer(instance))
        };
        let name = whole.clone().unwrap_or_else(|| layout.name(model, slot));
        let message = format!("`{name}` is given two different values in one step");
        let error = Diagnostic::error("E0410", message)
            .about(Topic::Conflict)
            .at(span, write(self.instance, value, "another"))
            .also(first_span, write(first_instance, layout.fields[slot].get(&self.next), "one value"))
            .note("all assignments of a step take effect together, so a later one does not override an earlier one")
            .help("make the two conditions exclude each other, or let one process choose the value");
        self.fail(error)
    }
}

impl Frame {
    /// The outcome of a draw. `list` gives its options, and runs only if the path has not made this draw before.
    #[inline]
    pub fn draw(&mut self, list: impl FnOnce(&mut Frame, &mut Vec<(i64, Rational)>) -> Eval<()>) -> Eval<i64> {
        if let Some(value) = self.draws.repeat(false) {
            return Ok(value);
        }
        let mut options = std::mem::take(&mut self.spare_options);
        list(self, &mut options)?;
        let total = self.total_weight(&options)?;
        let value = self.draws.choose(&mut options, &total, false);
        self.spare_options = options;
        self.spend_on_mass().map(|()| value)
    }

    #[inline]
    fn total_weight(&mut self, options: &[(i64, Rational)]) -> Eval<Rational> {
        if let Some(whole) = options.iter().try_fold(0i64, |total, option| total.checked_add(option.1.to_i64()?)) {
            return Ok(whole.into());
        }
        let mut total = Rational::ZERO;
        for (_, weight) in options {
            total += weight;
            self.spend_on(&total)?;
        }
        Ok(total)
    }

    /// Draws every element of the shuffles in these slots, which hold 0.
    pub fn shuffle_rows(&mut self, slots: Range<usize>, length: usize) -> Eval<()> {
        for row in slots.step_by(length).map(|first| first..first + length) {
            self.spend(length as u64)?;
            row.clone().try_for_each(|slot| self.shuffled(row.clone(), slot).map(drop))?;
        }
        Ok(())
    }

    /// An element of the shuffle in the slots `row`, drawn when it is first read; until then its slot holds 0.
    pub fn shuffled(&mut self, row: Range<usize>, slot: usize) -> Eval<i64> {
        if self.slots[slot] != 0 {
            return Ok(self.slots[slot]);
        }
        self.slots[slot] = match self.draws.repeat(true) {
            Some(number) => number,
            None => {
                self.spend(row.len() as u64)?;
                let mut taken = vec![false; row.len() + 1];
                self.slots[row].iter().for_each(|&number| taken[number as usize] = true);
                let free = (1..taken.len()).filter(|&number| !taken[number]);
                let mut options: Vec<_> = free.map(|number| (number as i64, Rational::ONE)).collect();
                let total = Rational::from(options.len() as i64);
                let number = self.draws.choose(&mut options, &total, true);
                self.spend_on_mass()?;
                number
            }
        };
        Ok(self.slots[slot])
    }
}
