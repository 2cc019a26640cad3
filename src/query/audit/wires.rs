//! What a name in a condition stands for in a model.
//!
//! A signal with values is a number: its own, the place of an enum's member from 0, or that of a sort's element from 1.
//! `none` is greater than all of them.

use std::ops::Range;

use crate::circuit::bus::Wire;
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::{Bus, Lit, Signal, Term};
use crate::ir::{Alphabet, Axis, Carries, Family, Signals};

/// A family of a model's signals.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub family: &'a Family,
    pub is_output: bool,
    all: &'a Signals,
    position: usize,
}

impl<'a> Declared<'a> {
    pub fn all(alphabet: &'a Alphabet) -> impl Iterator<Item = Declared<'a>> {
        [(&alphabet.inputs, false), (&alphabet.outputs, true)].into_iter().flat_map(|(all, is_output)| {
            all.families().iter().enumerate().map(move |(position, family)| Declared {
                family,
                is_output,
                all,
                position,
            })
        })
    }

    pub fn find(alphabet: &'a Alphabet, name: &str) -> Option<Declared<'a>> {
        Declared::all(alphabet).find(|declared| declared.family.name == name)
    }

    pub fn signals(self) -> Range<u32> {
        self.all.first(self.position) as u32..self.all.first(self.position + 1) as u32
    }

    pub fn values(self) -> Option<&'a Axis> {
        self.family.axes.last().filter(|_| self.family.carries != Carries::Truth)
    }

    /// The axes but for that of the values.
    pub fn indices(self) -> &'a [Axis] {
        &self.family.axes[..self.family.axes.len() - usize::from(self.values().is_some())]
    }

    pub fn elements(self) -> usize {
        self.signals().len() / self.values().map_or(1, |values| self.all.extent(values))
    }

    /// Those of the ports that it would give as a request. `who: proc?` gives one for each process.
    pub fn port_axes(self) -> &'a [Axis] {
        if self.indices().is_empty() { &self.family.axes } else { self.indices() }
    }

    /// Whether its value is one of the indices of the ports, as with `winner: proc?`.
    pub fn names_ports(self, ports: &[Axis]) -> bool {
        let is_once = |axis: &Axis| ports.iter().filter(|&it| it == axis).count() == 1;
        let is_index = |values: &Axis| values.sort().is_some() && (self.family.axes == ports || is_once(values));
        self.values().is_some_and(is_index) && !self.indices().starts_with(ports)
    }

    fn lit(self, signal: u32, bus: &mut Bus) -> Lit {
        bus.signal(if self.is_output { Signal::Output(signal) } else { Signal::Input(signal) })
    }

    /// Each value as a number and as it is written, and then `none` if it is one. None if some are negative.
    pub fn numbers(self) -> Option<Vec<(u64, String)>> {
        let mut numbers = numbers(self.all, self.values()?)?;
        let none = (numbers.last()?.0 + 1, "none".to_owned());
        numbers.extend((self.family.carries == Carries::OptionalValue).then_some(none));
        Some(numbers)
    }

    /// The digits of one element, and whether it is true.
    fn number(self, element: usize, numbers: &[(u64, String)], bus: &mut Bus) -> (Vec<(String, Lit)>, Lit) {
        let carrier =
            self.all.carrier(self.signals().start + (element * self.signals().len() / self.elements()) as u32);
        let carrier = carrier.expect("it has values");
        let mut lits = Vec::from_iter(carrier.signals.clone().map(|signal| self.lit(signal, bus)));
        let has_value = bus.aig.any(lits.iter().copied());
        // Unless they are a sort's, an input's signals may be true together or not at all. The first counts then.
        if !self.is_output && !carrier.is_of_sort {
            let mut has_earlier = Lit::FALSE;
            for lit in &mut lits {
                (*lit, has_earlier) = (bus.aig.and(*lit, !has_earlier), bus.aig.or(*lit, has_earlier));
            }
            lits[0] = bus.aig.or(lits[0], if carrier.is_optional { Lit::FALSE } else { !has_value });
        }
        lits.extend(carrier.is_optional.then_some(!has_value));
        let digit =
            |place| bus.aig.any(lits.iter().zip(numbers).filter(|(_, it)| it.0 >> place & 1 == 1).map(|it| *it.0));
        let digits: Vec<Lit> = (0..width(numbers)).map(digit).collect();
        let is_true = if carrier.is_optional { has_value } else { bus.aig.any(digits.iter().copied()) };
        (digits.into_iter().map(|digit| (self.all.carrier_name(&carrier), digit)).collect(), is_true)
    }
}

fn numbers(signals: &Signals, axis: &Axis) -> Option<Vec<(u64, String)>> {
    let counted = |first: u64| (first..).take(signals.extent(axis)).map(|it| (it, it.to_string())).collect();
    match axis {
        Axis::Process(_) => Some(counted(1)),
        Axis::Range(low, _) => u64::try_from(*low).ok().map(counted),
        Axis::Labels(labels) => Some((0..).zip(labels.iter().cloned()).collect()),
    }
}

fn width(numbers: &[(u64, String)]) -> u32 {
    numbers.last().map_or(1, |last| last.0.max(1).ilog2() + 1)
}

fn constant(number: u64, width: u32) -> impl Iterator<Item = (String, Lit)> {
    (0..width).map(move |place| (String::new(), Lit::from(number >> place & 1 == 1)))
}

/// There is a port for each element of an array with these axes.
pub struct Ports<'a> {
    pub alphabet: &'a Alphabet,
    pub axes: &'a [Axis],
}

impl Ports<'_> {
    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| self.alphabet.inputs.extent(axis)).product()
    }

    /// Each port's position on one axis.
    fn along(&self, axis: usize) -> impl Iterator<Item = usize> + use<> {
        let (stride, extent) =
            (Ports { axes: &self.axes[axis + 1..], ..*self }.count(), self.alphabet.inputs.extent(&self.axes[axis]));
        (0..self.count()).map(move |port| port / stride % extent)
    }

    fn only_axis(&self, is_it: impl Fn(&Axis) -> bool) -> Option<usize> {
        let mut axes = (0..self.axes.len()).filter(|&at| is_it(&self.axes[at]));
        axes.next().filter(|_| axes.next().is_none())
    }

    /// Each port's element of an array over some of the ports' axes, in whatever order.
    fn elements(&self, axes: &[Axis]) -> Option<Vec<usize>> {
        let mut elements = vec![0; self.count()];
        for axis in axes {
            let is_once = axes.iter().filter(|&it| it == axis).count() == 1;
            let along = self.along(self.only_axis(|it| it == axis).filter(|_| is_once)?);
            elements.iter_mut().zip(along).for_each(|(it, at)| *it = *it * self.alphabet.inputs.extent(axis) + at);
        }
        Some(elements).filter(|_| !axes.is_empty())
    }

    fn axis_of_sort(&self, name: &str) -> Option<usize> {
        self.only_axis(|axis| axis.sort().is_some_and(|sort| self.alphabet.sorts().name(sort) == name))
    }

    /// The values of a target that is this name, if they are known.
    pub fn targets(&self, name: &str) -> Option<Vec<(u64, String)>> {
        match Declared::find(self.alphabet, name) {
            Some(declared) => declared.numbers().filter(|_| !declared.names_ports(self.axes)),
            None => numbers(&self.alphabet.inputs, &self.axes[self.axis_of_sort(name)?]),
        }
    }

    /// For each port, whether some element that shares its indices names it.
    fn named_by(&self, declared: Declared, bus: &mut Bus) -> Vec<(String, Lit)> {
        let axes = &declared.family.axes;
        let own = |at: usize| if axes == self.axes { Some(at) } else { self.only_axis(|axis| *axis == axes[at]) };
        let positions =
            Vec::from_iter((0..axes.len()).filter_map(|at| Some((at, Vec::from_iter(self.along(own(at)?))))));
        let signals = Vec::from_iter(declared.signals().map(|signal| (signal, declared.all.locate(signal).1)));
        let bit = |port: usize| {
            let naming = signals.iter().filter(|(_, it)| positions.iter().all(|(at, ports)| it[*at] == ports[port]));
            let lits = Vec::from_iter(naming.clone().map(|&(signal, _)| declared.lit(signal, bus)));
            (naming.take(1).map(|&(signal, _)| declared.all.name(signal)).collect(), bus.aig.any(lits))
        };
        (0..self.count()).map(bit).collect()
    }

    fn of_signal(&self, declared: Declared, is_for_sink: bool, bus: &mut Bus) -> Option<Wire> {
        let mut wire = Wire { is_output: declared.is_output, ..Wire::default() };
        if declared.names_ports(self.axes) && !is_for_sink {
            return Some(Wire { bits: self.named_by(declared, bus), ..wire });
        }
        let elements = self.elements(declared.indices()).filter(|_| !is_for_sink);
        let elements = elements.unwrap_or_else(|| (0..declared.elements()).collect());
        if declared.values().is_none() {
            let signals = elements.into_iter().map(|element| declared.signals().start + element as u32);
            return Some(Wire {
                bits: signals.map(|it| (declared.all.name(it), declared.lit(it, bus))).collect(),
                ..wire
            });
        }
        let numbers = declared.numbers()?;
        wire.is_shared = if is_for_sink { elements.len() == 1 } else { !elements.len().is_multiple_of(self.count()) };
        for element in elements {
            let (digits, is_true) = declared.number(element, &numbers, bus);
            wire.bits.extend(digits);
            wire.truths.push(is_true);
        }
        Some(wire)
    }

    pub fn wire(&self, term: &Term, name: &str, bus: &mut Bus) -> Result<Wire, Diagnostic> {
        let error = |cause: String| Diagnostic::error("E1302", format!("`--{} {}`: {cause}", term.flag, term.text));
        if let Some(declared) = Declared::find(self.alphabet, name) {
            let wire = self.of_signal(declared, term.flag == "sink", bus);
            return wire.ok_or_else(|| error(format!("`{name}` can be negative, and a condition has no such numbers")));
        }
        if let Some((axis, numbers)) = self.axis_of_sort(name).zip(self.targets(name)).filter(|_| term.flag == "target")
        {
            let bits = self.along(axis).flat_map(|at| constant(numbers[at].0, width(&numbers)));
            return Ok(Wire { bits: bits.collect(), ..Wire::default() });
        }
        let mut members = Declared::all(self.alphabet).filter_map(Declared::numbers).flatten();
        if let Some((number, _)) = members.find(|(_, member)| member == name && name != "none") {
            let bits = constant(number, number.max(1).ilog2() + 1).collect();
            return Ok(Wire { bits, is_shared: true, ..Wire::default() });
        }
        let error = error(format!("there is no signal `{name}`"));
        Err(match closest(name, Declared::all(self.alphabet).map(|declared| &*declared.family.name)) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None if term.flag == "target" => {
                error.note("a sort can be the target if exactly one axis of the request has it")
            }
            None => error,
        })
    }
}
