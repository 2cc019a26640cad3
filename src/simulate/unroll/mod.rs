//! Writes a plant's step on a tape. Loops are unrolled, and both sides of a branch are taken.
//!
//! It rolls the same dice in the same order as the plant's own runner. It raises no error, but says where there may be
//! one, and the runner then takes that step.

mod aggregates;
mod draws;
mod expressions;
mod numbers;
mod sharing;
mod statements;

use rustc_hash::FxHashMap;

use self::numbers::{Fraction, Numbers};
use super::assemble::{Results, Tape, assemble};
use super::plant::{HEADS, Plant};
use super::tape::{Builder, ONE, Wire, ZERO};
use crate::gates::{Gate, Gates, Lit};
use crate::model::{Carries, DefId, LocalId, Model};

/// Beyond this many operations, a tape is too long for a cache.
const LONGEST_TAPE: usize = 1 << 21;
/// Nor is one written that takes more work than this.
const MOST_WORK: usize = 1 << 24;
/// An index that is not constant costs an operation for each element. With more than this many operations for each
/// part of the text that it goes through, the runner is quicker.
const OPERATIONS_FOR_A_PART: usize = 16;

/// The step is not for a tape.
struct Declined;

type Written<T> = Result<T, Declined>;

/// The next value of an element of a variable.
#[derive(Clone, Copy)]
struct Next {
    value: Wire,
    /// The last value that was assigned, and whether it was.
    last: (Wire, Wire),
    /// How many other values were. With two in all, there is doubt.
    earlier: Wire,
}

struct Unroller<'m> {
    model: &'m Model,
    numbers: Numbers,
    variables: Vec<Vec<Wire>>,
    next: Vec<Vec<Next>>,
    inputs: Vec<Vec<Wire>>,
    outputs: Vec<Vec<Wire>>,
    locals: Vec<Vec<Fraction>>,
    /// The value of each call so far, and its doubt.
    calls: FxHashMap<(DefId, Vec<Wire>), (Fraction, Wire)>,
    parts: usize,
    work: usize,
}

impl<'m> Unroller<'m> {
    fn spend(&mut self, work: usize) -> Written<()> {
        let tape = &self.numbers.tape;
        self.work += work;
        if tape.overflows || tape.size() > LONGEST_TAPE || self.work > MOST_WORK { Err(Declined) } else { Ok(()) }
    }

    /// Writes code that runs only if the condition holds. There is none if it never does.
    fn under<T>(&mut self, condition: Wire, write: impl FnOnce(&mut Self) -> Written<T>) -> Written<Option<T>> {
        match condition {
            ZERO => Ok(None),
            ONE => write(self).map(Some),
            _ => {
                let outer = self.numbers.enter(condition);
                let result = write(self)?;
                self.numbers.leave(condition, outer);
                Ok(Some(result))
            }
        }
    }

    fn bind(&mut self, local: LocalId, value: Wire) {
        self.locals[local].clear();
        self.locals[local].push(value.into());
    }

    /// Sets the outputs, and gives the next value of each latch.
    fn design(&mut self, gates: &Gates, latches: &[Wire]) -> Vec<Wire> {
        let mut pins = self.inputs.concat();
        pins.resize(gates.alphabet.inputs.len(), ZERO);
        pins.extend(gates.coins().iter().map(|_| self.numbers.roll_from(HEADS)));
        let (tape, mut values) = (&mut self.numbers.tape, Vec::new());
        let read = |tape: &mut Builder, values: &[Wire], lit: Lit| match lit.is_inverted() {
            true => tape.not(values[lit.gate()]),
            false => values[lit.gate()],
        };
        for gate in &gates.netlist.aig.gates {
            values.push(match *gate {
                Gate::False => ZERO,
                Gate::Input(pin) => pins[pin],
                Gate::Latch(latch) => latches[latch],
                Gate::And(a, b) => {
                    let (a, b) = (read(tape, &values, a), read(tape, &values, b));
                    tape.and(a, b)
                }
                Gate::Forward(lit) => read(tape, &values, lit),
            });
        }
        let own_outputs = self.outputs.len() - self.inputs.len();
        for (output, pin) in self.outputs[..own_outputs].iter_mut().flatten().zip(&gates.netlist.outputs) {
            *output = read(tape, &values, pin.lit);
        }
        let next = gates.netlist.latches.iter().map(|latch| read(tape, &values, latch.next)).collect();
        let is_allowed = read(tape, &values, gates.constraint());
        self.numbers.doubt_unless(is_allowed);
        self.parts += values.len();
        next
    }

    fn step(&mut self, plant: &'m Plant) -> Written<Results> {
        let (model, rig) = (self.model, &plant.sampler.rig);
        let latches = plant.gates().iter().flat_map(|gates| &gates.netlist.latches).count();
        let latches: Vec<Wire> = (0..latches).map(|_| self.numbers.tape.cell((0, 1))).collect();
        self.block(&rig.drive)?;
        self.inputs = self.outputs[model.outputs.len() - model.inputs.len()..].to_vec();
        let next_latches = plant.gates().map_or(Vec::new(), |gates| self.design(gates, &latches));
        for (input, wires) in model.inputs.iter().zip(&self.inputs).filter(|it| it.0.carries != Carries::Truth) {
            let (values, fewest) =
                (model.elements(&input.axes[input.axes.len() - 1..]), input.carries == Carries::Value);
            wires.chunks(values).for_each(|element| self.numbers.count_within(element, (fewest.into(), 1)));
        }
        for assume in model.written_assumes() {
            let holds = self.expr(assume)?.top;
            self.numbers.doubt_unless(holds);
        }
        self.processes()?;
        self.block(&model.epilogue)?;
        let probes = rig.probes.iter().map(|probe| self.expr(probe)).collect::<Written<Vec<_>>>()?;
        let mut next = Vec::new();
        for Next { value, last, earlier } in self.next.concat() {
            self.numbers.count_within(&[earlier, last.1], (0, 1));
            next.push(value);
        }
        next.extend(next_latches);
        let probes = probes.iter().map(|probe| [probe.top, probe.bottom]).collect();
        self.spend(0).map(|()| Results { next, probes, doubt: self.numbers.doubt.wire })
    }
}

/// Its cells are the variables' slots and then the latches.
pub fn unroll(plant: &Plant) -> Option<Tape> {
    let (model, mut numbers) = (&*plant.sampler.rig.model, Numbers::new());
    let cells = model.variables.iter().map(|variable| {
        (0..model.elements(&variable.axes)).map(|_| numbers.tape.cell(model.bounds(variable.domain))).collect()
    });
    let variables: Vec<Vec<Wire>> = cells.collect();
    let kept = |&value: &Wire| Next { value, last: (ZERO, ZERO), earlier: ZERO };
    let mut unroller = Unroller {
        model,
        numbers,
        next: variables.iter().map(|cells| cells.iter().map(kept).collect()).collect(),
        variables,
        inputs: Vec::new(),
        outputs: model.outputs.iter().map(|output| vec![ZERO; model.elements(&output.axes)]).collect(),
        locals: vec![Vec::new(); model.locals.len()],
        calls: FxHashMap::default(),
        parts: 0,
        work: 0,
    };
    let results = unroller.step(plant).ok()?;
    let tape = assemble(&unroller.numbers.tape, &results);
    (tape.operations() <= OPERATIONS_FOR_A_PART * (unroller.parts + tape.cells.len())).then_some(tape)
}
