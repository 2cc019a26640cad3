//! A model, or a design with its specification, under a load that drives all of it.

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::gates::{Circuit, Feed, Gate, Gates, Lit};
use crate::ir::{Input, Letter, Machine, Stream, has_bit, in_state};
use crate::limits::{Limits, Stop};
use crate::lower::{Rig, Sampler, Walker};
use crate::marked::System;
use crate::model::{Expr, Load, Model, Origin, Schedule, Statement, history};

/// What nobody would choose in a simulation: the inputs that the load does not drive, and whether there are moves.
pub fn undriven(system: System, load: Option<&Load>) -> (Vec<String>, bool) {
    let (model, is_driven) = (system.model, |input| load.is_some_and(|load| load.drives.contains(&input)));
    let declared = model.inputs.iter().enumerate().filter(|&(input, _)| !is_driven(input));
    let mut inputs: Vec<String> = declared.map(|(_, input)| input.name.clone()).collect();
    if let Some(design) = system.design {
        let all = &design.alphabet().inputs;
        let is_read = |&family: &usize| {
            design.feeds[all.first(family)..all.first(family + 1)].iter().any(|feed| !matches!(feed, Feed::Unread))
        };
        let undeclared = (model.inputs.len()..all.families().len()).filter(is_read);
        inputs.extend(undeclared.map(|family| all.families()[family].name.clone()));
    }
    let instances = model.processes.iter().map(|process| model.elements(model.instance_axis(process).as_slice()));
    let has_moves = match model.schedule {
        Schedule::Synchronous => false,
        Schedule::Interleaved => instances.sum::<usize>() > 1,
        Schedule::Any => true,
    };
    (inputs, has_moves)
}

fn require_driven(system: System, load: Option<&Load>) -> Result<(), Diagnostic> {
    let (inputs, has_moves) = undriven(system, load);
    let (names, quoted) = (inputs.join(", "), Vec::from_iter(inputs.iter().map(|name| format!("`{name}`"))).join(", "));
    let error = |what: &str| Diagnostic::error("E1209", format!("a simulation has no adversary to choose {what}"));
    let error = match load {
        _ if has_moves => error("who moves").help("use `schedule synchronous`, and draw who moves with `uniform`"),
        _ if inputs.is_empty() => return Ok(()),
        Some(load) => error(&quoted).at(load.span, "this load does not drive every input").help(match system.design {
            Some(_) => format!("declare {quoted} in the specification and drive it too, or use `--tie` or `--random`"),
            None => format!("add {quoted} to the list after `drives`"),
        }),
        None => error(&quoted).help(format!("measure `under` a load: `load traffic drives {names} {{ ... }}`")),
    };
    Err(error.in_sources(&system.model.sources))
}

fn redirect(block: &mut [Statement], first_output: usize) {
    for statement in block {
        match statement {
            Statement::Emit { signal, .. } => *signal += first_output,
            Statement::If(_, then, otherwise) => {
                [then, otherwise].into_iter().for_each(|it| redirect(it, first_output))
            }
            Statement::For(_, body) => redirect(body, first_output),
            Statement::Assign { .. } | Statement::Let(..) => {}
        }
    }
}

pub struct Plant<'s> {
    pub sampler: Sampler,
    pub design: Option<&'s Circuit>,
    load: Option<Load>,
}

/// Where one run stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub variables: Vec<u64>,
    pub latches: Vec<u64>,
    pub stream: Stream,
}

impl<'s> Plant<'s> {
    /// `probe` adds to the model what it needs, and gives the numbers to read in each step.
    pub fn new(
        system: System<'s>,
        load: Option<&Load>,
        probe: impl FnOnce(&mut Model) -> Result<Vec<Expr>, Stop>,
    ) -> Result<Plant<'s>, Stop> {
        require_driven(system, load)?;
        let mut model = system.model.clone();
        let mut drive = load.map_or(Vec::new(), |load| model.adopt(load).body);
        history::record_block(&mut model, &mut drive)?;
        let probes = probe(&mut model)?;
        model.assume_one_value_each();
        redirect(&mut drive, model.outputs.len());
        model.outputs.extend(model.inputs.clone());
        let sampler = Sampler::new(Rig { model: Arc::new(model), drive, probes });
        Ok(Plant { sampler, design: system.design, load: load.cloned() })
    }

    pub fn gates(&self) -> Option<&'s Gates> {
        self.design.map(Circuit::gates)
    }

    /// It has not started yet.
    pub fn place(&self, stream: Stream) -> Place {
        let latches = vec![0; self.gates().map_or(0, Gates::state_words)];
        Place { variables: vec![0; self.sampler.layout.words], latches, stream }
    }

    pub fn runner(&self, limits: &Limits) -> Runner<'_> {
        Runner { plant: self, walker: self.sampler.walker(limits), values: Vec::new() }
    }

    /// The design's registers, and the variables that the text declares.
    pub fn describe(&self, place: &Place) -> Vec<(String, String)> {
        let (model, layout) = (&self.sampler.rig.model, &self.sampler.layout);
        let declared = layout.describe_those(model, &place.variables, |variable| variable.origin == Origin::Declared);
        let registers = self.design.into_iter().flat_map(|design| design.describe(&place.latches));
        registers.chain(declared).collect()
    }

    /// The model's `assume` at this position is false, or else one of the design's own.
    fn broken(&self, assume: Option<usize>) -> Stop {
        let model = &self.sampler.rig.model;
        let misdriven = assume.and_then(|assume| Some(&model.inputs[model.input_behind(&model.assumes[assume])?]));
        if let (Some(input), Some(load)) = (misdriven, &self.load) {
            let error = Diagnostic::error("E0423", format!("a step does not give `{}` exactly one value", input.name))
                .at(load.span, "by this load")
                .help("emit each element once in every step, or at most once if its type is optional");
            return error.in_sources(&model.sources).into();
        }
        let error = Diagnostic::error("E1202", "a simulated run breaks an assumption");
        let error = match assume {
            Some(assume) => error.at(model.assumes[assume].span, "this is false"),
            None => error.note("it is one of the design's own"),
        };
        let error = match &self.load {
            Some(load) => error
                .also(load.span, "under this load")
                .help("make the load keep the assumptions; `past(req[p] && !grant[p]) || flip(1/4)` holds a request"),
            None => error.help("weaken the assumptions, so that runs go on for ever"),
        };
        error.in_sources(&model.sources).into()
    }
}

/// Takes the steps of one run at a time, for any model. It says what a step means: the tape only follows it.
pub struct Runner<'p> {
    plant: &'p Plant<'p>,
    pub walker: Walker<'p>,
    /// Of the design's gates.
    values: Vec<bool>,
}

fn value_of(values: &[bool], lit: Lit) -> bool {
    values[lit.gate()] != lit.is_inverted()
}

/// A coin is true from this roll on.
pub const HEADS: u64 = 1 << 63;

impl Runner<'_> {
    pub fn start(&mut self, place: &mut Place) -> Result<(), Stop> {
        if let Some(Gates { start, .. }) = self.plant.gates() {
            let state = &start.states[place.stream.pick(start.states.iter().map(|state| &state.1))].0;
            place.latches.copy_from_slice(state);
            for &latch in &start.unknown {
                place.latches[latch / 64] |= u64::from(place.stream.roll() >= HEADS) << (latch % 64);
            }
        }
        self.walker.start(&mut place.variables, &mut place.stream).map_err(|stop| match stop {
            Stop::Error(error) => error.note("this happens before the first step").into(),
            limit @ Stop::Limit(_) => limit,
        })
    }

    fn evaluate(&mut self, gates: &Gates, place: &mut Place) {
        let declared = (0..gates.alphabet.inputs.len()).map(|it| it < self.plant.sampler.inputs);
        let mut pins: Vec<bool> =
            declared.zip(0..).map(|(is_declared, it)| is_declared && self.walker.input(it)).collect();
        pins.extend(gates.coins().iter().map(|_| place.stream.roll() >= HEADS));
        self.values.clear();
        for gate in &gates.netlist.aig.gates {
            self.values.push(match *gate {
                Gate::False => false,
                Gate::Input(pin) => pins[pin],
                Gate::Latch(latch) => has_bit(&place.latches, latch as u32),
                Gate::And(a, b) => value_of(&self.values, a) & value_of(&self.values, b),
                Gate::Forward(lit) => value_of(&self.values, lit),
            });
        }
    }

    fn try_step(&mut self, place: &mut Place) -> Result<(), Stop> {
        self.walker.drive(&place.variables, &mut place.stream)?;
        let gates = self.plant.gates();
        if let Some(gates) = gates {
            self.evaluate(gates, place);
            if !value_of(&self.values, gates.constraint()) {
                return Err(self.plant.broken(None));
            }
            let outputs = gates.netlist.outputs.iter().take(self.plant.sampler.outputs).enumerate();
            outputs.filter(|(_, pin)| value_of(&self.values, pin.lit)).for_each(|(signal, _)| self.walker.emit(signal));
        }
        if let Some(assume) = self.walker.finish(&mut place.variables, &mut place.stream)? {
            return Err(self.plant.broken(Some(assume)));
        }
        place.latches.fill(0);
        for (position, latch) in gates.iter().flat_map(|gates| &gates.netlist.latches).enumerate() {
            place.latches[position / 64] |= u64::from(value_of(&self.values, latch.next)) << (position % 64);
        }
        Ok(())
    }

    pub fn step(&mut self, place: &mut Place) -> Result<(), Stop> {
        self.try_step(place).map_err(|stop| match stop {
            Stop::Error(error) => in_state(error, &self.plant.describe(place)).into(),
            limit @ Stop::Limit(_) => limit,
        })
    }

    /// Of the last step.
    pub fn letters(&self) -> (Input, Letter) {
        let Sampler { inputs, outputs, .. } = self.plant.sampler;
        let signals = (0..inputs as u32).filter(|&signal| self.walker.input(signal)).collect();
        (Input { mover: 0, signals }, (0..outputs as u32).filter(|&signal| self.walker.output(signal)).collect())
    }
}
