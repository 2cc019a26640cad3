//! Several runs that take their steps together. On a tape, one operation serves them all.

use std::array::from_fn;

use num_traits::ToPrimitive;

use super::assemble::{Bank, Slot, Stretch, Tape};
use super::plant::{Place, Plant, Runner};
use super::tape::{Op, Short};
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

/// It is aligned for vector instructions.
#[derive(Clone, Copy)]
#[repr(align(32))]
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

    #[inline(always)]
    fn execute<U: Short>(
        stretch: &Stretch,
        (own, other): (&mut [Self], &[Register<U, WIDTH>]),
        streams: &mut [Stream; WIDTH],
        thresholds: &[u64],
    ) {
        let instructions = stretch.instructions.iter().map(|it| it.map(|register| register as usize));
        macro_rules! each_lane {
            ($($binary:ident)*; $($ternary:ident)*) => {
                match stretch.op {
                    $(Op::$binary => for [to, a, b, _] in instructions {
                        own[to] = Register::apply(Op::$binary, own[a], own[b], own[b]);
                    })*
                    $(Op::$ternary => for [to, a, b, c] in instructions {
                        own[to] = Register::apply(Op::$ternary, own[a], own[b], own[c]);
                    })*
                    Op::Convert => for [to, a, ..] in instructions {
                        let source = other[a];
                        own[to] = Register(from_fn(|lane| T::of(source.get(lane))));
                    }
                    Op::Roll => for [to, a, b, _] in instructions {
                        let bounds = own[b];
                        let below = |stream: &mut Stream, lane| stream.below(bounds.get(lane).max(0) as u64) as i32;
                        own[to] = own[a].roll(streams, below);
                    }
                    Op::Flip(position) => for [to, a, ..] in instructions {
                        let threshold = thresholds[usize::from(position)];
                        own[to] = own[a].roll(streams, |stream, _| (stream.roll() >= threshold).into());
                    }
                }
            };
        }
        each_lane!(Add Subtract Multiply Divide Min Max Less Equal And Or; Select Around Outside);
    }

    fn update(registers: &mut [Self], updates: &[(u32, u32)]) {
        updates.iter().for_each(|&(cell, next)| registers[cell as usize] = registers[next as usize]);
    }
}

struct Banks<T, const WIDTH: usize> {
    bytes: Vec<Register<i8, WIDTH>>,
    wide: Vec<Register<T, WIDTH>>,
}

impl<T: Short, const WIDTH: usize> Banks<T, WIDTH> {
    fn new(tape: &Tape) -> Self {
        let [bytes, wide] = tape.registers;
        let mut banks =
            Banks { bytes: vec![Register([0; WIDTH]); bytes], wide: vec![Register([T::of(0); WIDTH]); wide] };
        tape.constants.iter().for_each(|&(slot, value)| (0..WIDTH).for_each(|lane| banks.set(slot, lane, value)));
        banks
    }

    fn get(&self, Slot { bank, register }: Slot, lane: usize) -> i32 {
        match bank {
            Bank::Bytes => self.bytes[register as usize].get(lane),
            Bank::Wide => self.wide[register as usize].get(lane),
        }
    }

    fn set(&mut self, Slot { bank, register }: Slot, lane: usize, value: i32) {
        match bank {
            Bank::Bytes => self.bytes[register as usize].0[lane] = i8::of(value),
            Bank::Wide => self.wide[register as usize].0[lane] = T::of(value),
        }
    }

    #[inline(never)]
    fn play(&mut self, tape: &Tape, streams: &mut [Stream; WIDTH]) {
        let (bytes, wide) = (&mut self.bytes[..], &mut self.wide[..]);
        for stretch in &tape.stretches {
            match stretch.bank {
                Bank::Bytes => Register::execute(stretch, (&mut *bytes, &*wide), streams, &tape.thresholds),
                Bank::Wide => Register::execute(stretch, (&mut *wide, &*bytes), streams, &tape.thresholds),
            }
        }
    }
}

pub struct Lanes<'p, T, const WIDTH: usize> {
    plant: &'p Plant<'p>,
    tape: &'p Tape,
    /// For starts, and for steps that are in doubt.
    in_turn: InTurn<'p>,
    banks: Banks<T, WIDTH>,
    streams: [Stream; WIDTH],
}

/// The numbers of runs that a tape can serve at once, from the quickest.
pub const WIDTHS: [usize; 3] = [32, 16, 8];

/// For one of the [`WIDTHS`] of streams.
pub fn on_tape<'p>(plant: &'p Plant, tape: &'p Tape, streams: &[Stream], limits: &Limits) -> Box<dyn Batch + 'p> {
    match (tape.fits_16_bits, streams.len()) {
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
        let (in_turn, banks) = (InTurn::new(plant, streams, limits), Banks::new(tape));
        Lanes { plant, tape, in_turn, banks, streams: from_fn(|lane| streams[lane]) }
    }

    fn take_over(&mut self, lane: usize) {
        let (place, fields) = (&self.in_turn.places[lane], &self.plant.sampler.layout.fields);
        let variables = fields.iter().map(|field| field.get(&place.variables) as i32);
        let values = variables.chain((0..).map(|latch| has_bit(&place.latches, latch).into()));
        self.tape.cells.iter().zip(values).for_each(|(&cell, value)| self.banks.set(cell, lane, value));
        self.streams[lane] = place.stream;
    }

    /// Gives the runner a lane's cells, and its stream as it was before the step.
    fn hand_back(&mut self, lane: usize, stream: Stream) {
        let (place, fields) = (&mut self.in_turn.places[lane], &self.plant.sampler.layout.fields);
        let mut values = self.tape.cells.iter().map(|&cell| self.banks.get(cell, lane));
        fields.iter().zip(&mut values).for_each(|(field, value)| field.set(&mut place.variables, value.into()));
        place.latches.fill(0);
        values.enumerate().for_each(|(latch, value)| place.latches[latch / 64] |= (value as u64) << (latch % 64));
        place.stream = stream;
    }
}

impl<T: Short, const WIDTH: usize> Batch for Lanes<'_, T, WIDTH> {
    fn start(&mut self, lane: usize) -> Result<(), Mishap> {
        self.in_turn.places[lane].stream = self.streams[lane];
        self.in_turn.start(lane).map(|()| self.take_over(lane))
    }

    fn step(&mut self, live: &[bool], readings: &mut [f64]) -> Result<(), Mishap> {
        let (tape, streams) = (self.tape, self.streams);
        self.banks.play(tape, &mut self.streams);
        for (lanes, &(top, bottom)) in readings.as_chunks_mut::<WIDTH>().0.iter_mut().zip(&tape.probes) {
            let top = self.banks.wide[top as usize];
            *lanes = match bottom.map(|bottom| self.banks.wide[bottom as usize]) {
                Some(bottom) => from_fn(|lane| f64::from(top.get(lane)) / f64::from(bottom.get(lane))),
                None => from_fn(|lane| f64::from(top.get(lane))),
            };
        }
        let doubts = self.banks.bytes[tape.doubt as usize];
        let in_doubt = (0..WIDTH).filter(|&lane| doubts.get(lane) != 0 && live[lane]);
        for lane in in_doubt.clone() {
            self.hand_back(lane, streams[lane]);
            self.in_turn.step_one(lane, readings)?;
        }
        Register::update(&mut self.banks.bytes, &tape.updates[Bank::Bytes as usize]);
        Register::update(&mut self.banks.wide, &tape.updates[Bank::Wide as usize]);
        in_doubt.for_each(|lane| self.take_over(lane));
        Ok(())
    }
}
