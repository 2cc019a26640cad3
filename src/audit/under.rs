//! An arbiter under a load of its model or its specification.

use std::collections::BTreeSet;

use super::Arbiter;
use crate::budget::Budget;
use crate::group::{self, Group, Permutation};
use crate::ir::{Carrier, Draft, Driver, Halt, Letter, Load, Path, Source, State, Traffic};
use crate::lower::Layout;
use crate::measure::Observer;
use crate::model::{self, ExprKind, Model, SignalId, Structure};
use crate::number::Rational;

/// Some inputs, of which each takes all its values alike.
pub(super) struct Uniform(pub Vec<Carrier>);

impl Load for Uniform {
    fn driver(&self) -> Box<dyn Driver + '_> {
        Box::new(self)
    }
}

impl Driver for &Uniform {
    fn drive(&mut self, _: &[u64], _: u32, traffic: &mut Traffic, budget: &mut Budget) -> Result<Option<u32>, Halt> {
        for Carrier { signals, is_optional, .. } in &self.0 {
            signals.clone().for_each(|signal| traffic.sources[signal as usize] = Source::Fixed(false));
            let letters = is_optional.then(Letter::new).into_iter().chain(signals.clone().map(|signal| vec![signal]));
            let chance = Rational::new(1, signals.len() as i64 + i64::from(*is_optional));
            traffic.add(letters.map(|letter| (letter, chance.clone())).collect(), budget)?;
        }
        Ok(None)
    }
}

/// In each step, chance first sets the inputs that the load reads. Then the load runs, and then chance sets the rest.
pub struct Under<'a> {
    /// Its machine also remembers the load's variables and `past`s. It knows of no dead end.
    pub(super) arbiter: Arbiter<'a>,
    load: &'a dyn Load,
    pub(super) read: Uniform,
    /// For each input signal, whether the load reads or drives it.
    pub(super) is_taken: Vec<bool>,
    /// The driven signals that are true when the load leaves their pins low.
    inverted: Vec<u32>,
    /// The bits of a state that the arbiter has without the load.
    own_bits: Vec<u64>,
    /// For each port, the first that the load's text treats alike.
    pub alike: Vec<usize>,
}

/// The inputs whose values in the same step a load reads.
fn inputs_read(model: &Model, load: &model::Load) -> BTreeSet<SignalId> {
    let (mut pending, mut called, mut read) = (load.parts(), BTreeSet::new(), BTreeSet::new());
    while let Some(expr) = pending.pop() {
        match expr.kind {
            ExprKind::Past(_) => continue,
            ExprKind::Input(input, _) => _ = read.insert(input),
            ExprKind::Call(def, _) if called.insert(def) => pending.push(&model.defs[def].body),
            _ => {}
        }
        expr.each_child(&mut |child| pending.push(child));
    }
    read
}

fn on_requests(arbiter: &Arbiter, group: &Group) -> Vec<Permutation> {
    let (alphabet, bus) = (arbiter.machine.alphabet(), &arbiter.bus);
    let images = |generator| bus.renamed_ports(&alphabet.renaming(generator), |port| vec![port.asks]);
    let permutation = |images: Vec<usize>| Permutation::from_images(images.into_iter().map(|it| it as u32).collect());
    group.generators().iter().filter_map(images).map(permutation).collect()
}

impl<'a> Under<'a> {
    /// The observer has the arbiter's system and this load. `opposite` are the inputs that are true when low.
    pub fn new(
        own: &Arbiter<'a>,
        observer: &'a Observer<'_>,
        (model, load): (&Model, &model::Load),
        opposite: &[SignalId],
    ) -> Under<'a> {
        let (machine, inputs) = (observer.machine(), &own.machine.alphabet().inputs);
        let signals = |&input: &SignalId| inputs.first(input) as u32..inputs.first(input + 1) as u32;
        let read: Vec<u32> = inputs_read(model, load).iter().flat_map(signals).collect();
        let mut is_taken = vec![false; inputs.len()];
        load.drives.iter().flat_map(signals).chain(read.clone()).for_each(|signal| is_taken[signal as usize] = true);

        let (layout, mut own_bits) = (Layout::new(model), vec![0; own.machine.state_words()]);
        let design_words = observer.design_words();
        own_bits[..design_words].fill(u64::MAX);
        for field in &layout.fields {
            own_bits.get_mut(design_words + field.word as usize).into_iter().for_each(|word| *word |= field.mask);
        }

        let symmetries = match own.symmetries.is_empty() {
            true => Vec::new(),
            false => on_requests(own, &Structure::with_claims(model, &load.parts()).group()),
        };
        let of_load = on_requests(own, &Structure::with_claims(&model.without_behaviour(), &load.parts()).group());
        Under {
            arbiter: Arbiter {
                machine,
                circuit: None,
                program: None,
                dead_ends: Default::default(),
                symmetries,
                ..own.clone()
            },
            load: observer.load().expect("it has the load"),
            read: Uniform(inputs.elements().filter(|it| read.contains(&it.signals.start)).collect()),
            is_taken,
            inverted: load.drives.iter().filter(|input| opposite.contains(input)).flat_map(signals).collect(),
            own_bits,
            alike: group::firsts(own.ports(), &of_load),
        }
    }

    /// A run with the load's memory, as one without.
    pub(super) fn forget_load(&self, path: &mut Path) {
        let own = |state: &State| state.iter().zip(&self.own_bits).map(|(word, own)| word & own).collect();
        path.start = own(&path.start);
        path.steps.iter_mut().for_each(|step| step.next = own(&step.next));
    }
}

impl Load for Under<'_> {
    fn driver(&self) -> Box<dyn Driver + '_> {
        Box::new(Inverting { driver: self.load.driver(), inverted: &self.inverted })
    }

    fn memory(&self) -> &[u32] {
        self.load.memory()
    }
}

struct Inverting<'u> {
    driver: Box<dyn Driver + 'u>,
    inverted: &'u [u32],
}

impl Driver for Inverting<'_> {
    fn drive(
        &mut self,
        state: &[u64],
        mover: u32,
        traffic: &mut Traffic,
        budget: &mut Budget,
    ) -> Result<Option<u32>, Halt> {
        let needed = self.driver.drive(state, mover, traffic, budget)?;
        self.inverted.iter().for_each(|&signal| traffic.invert(signal));
        Ok(needed)
    }

    fn start(&mut self, draft: &mut Draft) -> Result<Option<Vec<(Letter, Rational)>>, Halt> {
        self.driver.start(draft)
    }
}
