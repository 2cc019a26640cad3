//! Several runs that take their steps together. On a tape, one operation serves them all.

use std::array::from_fn;

use num_traits::ToPrimitive;

use super::plant::{Place, Plant, Runner};
use super::tape::{Op, Tape};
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

pub struct Lanes<'p, const WIDTH: usize> {
    plant: &'p Plant<'p>,
    tape: &'p Tape,
    /// For starts, and for steps that are in doubt.
    in_turn: InTurn<'p>,
    registers: Vec<[i32; WIDTH]>,
    cells: Vec<[i32; WIDTH]>,
    streams: [Stream; WIDTH],
}

impl<'p, const WIDTH: usize> Lanes<'p, WIDTH> {
    pub fn new(plant: &'p Plant, tape: &'p Tape, streams: &[Stream], limits: &Limits) -> Lanes<'p, WIDTH> {
        let mut registers = vec![[0; WIDTH]; tape.registers];
        registers[tape.cells..].iter_mut().zip(&tape.constants).for_each(|(register, &value)| register.fill(value));
        let (in_turn, cells) = (InTurn::new(plant, streams, limits), vec![[0; WIDTH]; tape.cells]);
        Lanes { plant, tape, in_turn, registers, cells, streams: from_fn(|lane| streams[lane]) }
    }

    fn take_over(&mut self, lane: usize) {
        let (place, fields) = (&self.in_turn.places[lane], &self.plant.sampler.layout.fields);
        let (variables, latches) = self.cells.split_at_mut(fields.len());
        variables.iter_mut().zip(fields).for_each(|(cell, field)| cell[lane] = field.get(&place.variables) as i32);
        latches.iter_mut().zip(0..).for_each(|(cell, latch)| cell[lane] = has_bit(&place.latches, latch).into());
        self.streams[lane] = place.stream;
    }

    /// Gives the runner a lane as it was before the step.
    fn hand_back(&mut self, lane: usize, stream: Stream) {
        let (place, fields) = (&mut self.in_turn.places[lane], &self.plant.sampler.layout.fields);
        let (variables, latches) = self.registers[..self.tape.cells].split_at(fields.len());
        variables.iter().zip(fields).for_each(|(cell, field)| field.set(&mut place.variables, cell[lane].into()));
        place.latches.fill(0);
        latches.iter().enumerate().for_each(|(at, cell)| place.latches[at / 64] |= (cell[lane] as u64) << (at % 64));
        place.stream = stream;
    }

    fn play(&mut self) {
        let (registers, streams) = (&mut self.registers[..], &mut self.streams);
        for instruction in &self.tape.instructions {
            let [a, b, c] = instruction.from.map(|register| register as usize);
            let mut result = [0; WIDTH];
            // Each arm has its operation as a constant, so its loop becomes a few vector instructions.
            macro_rules! each_lane {
                ($($op:ident)*) => {
                    match instruction.op {
                        $(Op::$op => {
                            let (a, b, c) = (&registers[a], &registers[b], &registers[c]);
                            for lane in 0..WIDTH {
                                result[lane] = Op::$op.apply(a[lane], b[lane], c[lane]);
                            }
                        })*
                        op @ (Op::Roll | Op::Flip) => roll(op, [&registers[a], &registers[b], &registers[c]], streams, &mut result),
                    }
                };
            }
            each_lane!(Add Subtract Multiply Divide Min Max Less Equal And Or Select Around Outside);
            registers[instruction.to as usize] = result;
        }
    }
}

#[inline(never)]
fn roll<const WIDTH: usize>(
    op: Op,
    [rolls, b, c]: [&[i32; WIDTH]; 3],
    streams: &mut [Stream; WIDTH],
    result: &mut [i32; WIDTH],
) {
    let threshold = u64::from(b[0] as u32) << 32 | u64::from(c[0] as u32);
    for lane in 0..WIDTH {
        let mut rolled = streams[lane];
        let value = match op {
            Op::Flip => (rolled.roll() >= threshold).into(),
            _ => rolled.below(b[lane].max(0) as u64) as i32,
        };
        streams[lane] = std::hint::select_unpredictable(rolls[lane] != 0, rolled, streams[lane]);
        result[lane] = value & rolls[lane].wrapping_neg();
    }
}

impl<const WIDTH: usize> Batch for Lanes<'_, WIDTH> {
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
            (0..WIDTH).for_each(|lane| lanes[lane] = f64::from(top[lane]) / f64::from(bottom[lane]));
        }
        let doubts = self.registers[rest[rest.len() - 1] as usize];
        for lane in (0..WIDTH).filter(|&lane| doubts[lane] != 0 && live[lane]) {
            self.hand_back(lane, streams[lane]);
            self.in_turn.step_one(lane, readings)?;
            self.take_over(lane);
        }
        Ok(())
    }
}
