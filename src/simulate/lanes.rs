//! Several runs that take their steps together. On a tape, one operation serves them all.

use std::array::from_fn;

use num_traits::ToPrimitive;

use super::plant::{Place, Plant, Runner};
use super::tape::{Instruction, Op, Short, Tape};
use crate::ir::{Stream, has_bit};
use crate::limits::{Limits, Stop};
use crate::number::Rational;

/// What stops the run in this lane.
pub type Mishap = (usize, Stop);

/// What a lane's run shows depends on its stream alone.
pub trait Batch {
    /// Draws a new start for one run.
    fn start(&mut self, lane: usize) -> Result<(), Mishap>;

    /// Takes a step of each run that is live, and gives for each probe its reading in each lane.
    fn step(&mut self, live: &[bool], readings: &mut [f64]) -> Result<(), Mishap>;
}

pub fn float(value: &Rational) -> f64 {
    match value.small_parts() {
        Some((top, bottom)) => top as f64 / bottom as f64,
        None => value.to_big().to_f64().unwrap_or(f64::NAN),
    }
}

/// One after another, by the plant's own runner.
pub struct InTurn<'p> {
    runner: Runner<'p>,
    pub places: Vec<Place>,
}

impl<'p> InTurn<'p> {
    pub fn new(plant: &'p Plant, streams: &[Stream], limits: &Limits) -> InTurn<'p> {
        InTurn { runner: plant.runner(limits), places: streams.iter().map(|&stream| plant.place(stream)).collect() }
    }

    fn step_one(&mut self, lane: usize, readings: &mut [f64]) -> Result<(), Mishap> {
        self.runner.step(&mut self.places[lane]).map_err(|stop| (lane, stop))?;
        let probes = readings.chunks_mut(self.places.len()).zip(&self.runner.walker.readings);
        probes.for_each(|(lanes, reading)| lanes[lane] = float(reading));
        Ok(())
    }
}

impl Batch for InTurn<'_> {
    fn start(&mut self, lane: usize) -> Result<(), Mishap> {
        self.runner.start(&mut self.places[lane]).map_err(|stop| (lane, stop))
    }

    fn step(&mut self, live: &[bool], readings: &mut [f64]) -> Result<(), Mishap> {
        (0..live.len()).filter(|&lane| live[lane]).try_for_each(|lane| self.step_one(lane, readings))
    }
}

/// It never straddles two lines of the cache.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Register<T, const WIDTH: usize>([T; WIDTH]);

impl<T: Short, const WIDTH: usize> Register<T, WIDTH> {
    /// With its operands by value and a constant operation, the loop becomes a few vector instructions.
    #[inline(always)]
    fn apply(op: Op, mut a: Self, b: Self, c: Self) -> Self {
        for lane in 0..WIDTH {
            a.0[lane] = T::apply(op, a.0[lane], b.0[lane], c.0[lane]);
        }
        a
    }

    /// Rolls in the lanes in which it is true.
    #[inline(never)]
    fn roll(mut self, streams: &mut [Stream; WIDTH], roll: impl Fn(&mut Stream, usize) -> i32) -> Self {
        for (lane, stream) in streams.iter_mut().enumerate() {
            let (rolls, mut rolled) = (self.get(lane), *stream);
            self.0[lane] = T::of(roll(&mut rolled, lane) & rolls.wrapping_neg());
            *stream = std::hint::select_unpredictable(rolls != 0, rolled, *stream);
        }
        self
    }

    fn get(&self, lane: usize) -> i32 {
        self.0[lane].into()
    }
}

pub struct Lanes<'p, T, const WIDTH: usize> {
    plant: &'p Plant<'p>,
    tape: &'p Tape,
    /// For starts, and for steps that are in doubt.
    in_turn: InTurn<'p>,
    registers: Vec<Register<T, WIDTH>>,
    cells: Vec<Register<T, WIDTH>>,
    streams: [Stream; WIDTH],
}

/// The numbers of runs that a tape can serve at once, from the quickest.
pub const WIDTHS: [usize; 3] = [32, 16, 8];

/// For one of the [`WIDTHS`] of streams.
pub fn on_tape<'p>(plant: &'p Plant, tape: &'p Tape, streams: &[Stream], limits: &Limits) -> Box<dyn Batch + 'p> {
    match (tape.is_narrow, streams.len()) {
        (true, 32) => Box::new(Lanes::<i16, 32>::new(plant, tape, streams, limits)),
        (true, 16) => Box::new(Lanes::<i16, 16>::new(plant, tape, streams, limits)),
        (true, _) => Box::new(Lanes::<i16, 8>::new(plant, tape, streams, limits)),
        (false, 32) => Box::new(Lanes::<i32, 32>::new(plant, tape, streams, limits)),
        (false, 16) => Box::new(Lanes::<i32, 16>::new(plant, tape, streams, limits)),
        (false, _) => Box::new(Lanes::<i32, 8>::new(plant, tape, streams, limits)),
    }
}

impl<'p, T: Short, const WIDTH: usize> Lanes<'p, T, WIDTH> {
    fn new(plant: &'p Plant, tape: &'p Tape, streams: &[Stream], limits: &Limits) -> Self {
        let full = |value| Register([T::of(value); WIDTH]);
        let mut registers = vec![full(0); tape.registers];
        registers[tape.cells..].iter_mut().zip(&tape.constants).for_each(|(register, &value)| *register = full(value));
        let (in_turn, cells) = (InTurn::new(plant, streams, limits), vec![full(0); tape.cells]);
        Lanes { plant, tape, in_turn, registers, cells, streams: from_fn(|lane| streams[lane]) }
    }

    fn take_over(&mut self, lane: usize) {
        let (place, fields) = (&self.in_turn.places[lane], &self.plant.sampler.layout.fields);
        let (variables, latches) = self.cells.split_at_mut(fields.len());
        variables
            .iter_mut()
            .zip(fields)
            .for_each(|(cell, field)| cell.0[lane] = T::of(field.get(&place.variables) as i32));
        latches
            .iter_mut()
            .zip(0..)
            .for_each(|(cell, latch)| cell.0[lane] = T::of(has_bit(&place.latches, latch).into()));
        self.streams[lane] = place.stream;
    }

    /// Gives the runner a lane as it was before the step.
    fn hand_back(&mut self, lane: usize, stream: Stream) {
        let (place, fields) = (&mut self.in_turn.places[lane], &self.plant.sampler.layout.fields);
        let (variables, latches) = self.registers[..self.tape.cells].split_at(fields.len());
        variables.iter().zip(fields).for_each(|(cell, field)| field.set(&mut place.variables, cell.get(lane).into()));
        place.latches.fill(0);
        latches
            .iter()
            .enumerate()
            .for_each(|(at, cell)| place.latches[at / 64] |= (cell.get(lane) as u64) << (at % 64));
        place.stream = stream;
    }

    #[inline(never)]
    fn play(&mut self) {
        let (registers, streams) = (&mut self.registers[..], &mut self.streams);
        for &Instruction { op, to, from } in &self.tape.instructions {
            let (to, a, b, c) = (to as usize, from[0] as usize, from[1] as usize, from[2] as usize);
            macro_rules! each_lane {
                ($($op:ident)*) => {
                    match op {
                        $(Op::$op => registers[to] = Register::apply(Op::$op, registers[a], registers[b], registers[c]),)*
                        Op::Roll => {
                            let bounds = registers[b];
                            let below = |stream: &mut Stream, lane| stream.below(bounds.get(lane).max(0) as u64) as i32;
                            registers[to] = registers[a].roll(streams, below);
                        }
                        Op::Flip(position) => {
                            let threshold = self.tape.thresholds[usize::from(position)];
                            registers[to] = registers[a].roll(streams, |stream, _| (stream.roll() >= threshold).into());
                        }
                    }
                };
            }
            each_lane!(Add Subtract Multiply Divide Min Max Less Equal And Or Select Around Outside);
        }
    }
}

impl<T: Short, const WIDTH: usize> Batch for Lanes<'_, T, WIDTH> {
    fn start(&mut self, lane: usize) -> Result<(), Mishap> {
        self.in_turn.places[lane].stream = self.streams[lane];
        self.in_turn.start(lane).map(|()| self.take_over(lane))
    }

    fn step(&mut self, live: &[bool], readings: &mut [f64]) -> Result<(), Mishap> {
        let streams = self.streams;
        self.registers[..self.tape.cells].copy_from_slice(&self.cells);
        self.play();
        let (next, rest) = self.tape.results.split_at(self.tape.cells);
        self.cells.iter_mut().zip(next).for_each(|(cell, &register)| *cell = self.registers[register as usize]);
        for (lanes, parts) in readings.chunks_exact_mut(WIDTH).zip(rest.chunks_exact(2)) {
            let (top, bottom) = (&self.registers[parts[0] as usize], &self.registers[parts[1] as usize]);
            (0..WIDTH).for_each(|lane| lanes[lane] = f64::from(top.get(lane)) / f64::from(bottom.get(lane)));
        }
        let doubts = self.registers[rest[rest.len() - 1] as usize];
        for lane in (0..WIDTH).filter(|&lane| doubts.get(lane) != 0 && live[lane]) {
            self.hand_back(lane, streams[lane]);
            self.in_turn.step_one(lane, readings)?;
            self.take_over(lane);
        }
        Ok(())
    }
}
