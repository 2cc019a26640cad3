//! The inputs of a step. Those of a load are open factors, and so are the next values of its variables.
//! The adversary's are decided one at a time, and two ways of
//! deciding the first ones share the rest of their graph if a renaming that leaves the others alone maps one onto the
//! other.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::draws::{Merger, Refusal};
use super::tidy::Blocks;
use crate::budget::Budget;
use crate::ir::{Draft, Halt, Machine, Ref, Source, Traffic};
use crate::lower::{Factor, Field, Row};
use crate::number::Rational;

impl Merger<'_> {
    /// The load's factors, and the inputs that it leaves free.
    fn traffic(&self, state: &[u64], draft: &Draft) -> Result<(Vec<Factor>, Vec<u32>), Refusal> {
        let (program, memory, stages) = (self.merging.program, self.merging.memory(), &self.plan.stages);
        let (inputs, layout) = (program.alphabet().inputs.len(), &program.layout);
        let sources = [vec![Source::Free; inputs], vec![Source::Fixed(false); memory.len()]].concat();
        let mut traffic = Traffic { sources, inputs, joints: Vec::new() };
        if let Some(load) = self.merging.load {
            match load.driver().drive(state, 0, &mut traffic, &mut Budget::unbounded(&draft.limits)) {
                Ok(None) => {}
                Ok(Some(_)) | Err(Halt::Fault(..)) => return Err(Refusal::Unfit),
                Err(Halt::Limit(limit)) => return Err(limit.into()),
            }
        }
        let bit_of = |signal: &u32| Some(memory[(*signal as usize).checked_sub(inputs)?]);
        let (mut parts, mut free, mut next) = (traffic.joints, Vec::new(), state.to_vec());
        for (signal, source) in (0..).zip(traffic.sources) {
            match (source, bit_of(&signal)) {
                (Source::Free, _) => free.push(signal),
                (Source::Fixed(false) | Source::Joint(_), _) => {}
                (Source::Fixed(true), Some(bit)) => next[bit as usize / 64] ^= 1 << (bit % 64),
                (Source::Fixed(true), None) => parts.push(vec![(vec![signal], Rational::ONE)]),
                (Source::Coin(chance), _) => {
                    parts.push(vec![(vec![], &Rational::ONE - &chance), (vec![signal], chance)])
                }
            }
        }
        // Each of the load's variables is written by one factor, in every outcome.
        let (mut factors, mut unwritten) =
            (Vec::new(), BTreeSet::from_iter(memory.iter().map(|&it| layout.slot_of_bit(it))));
        let written = |slot: usize, letter: &[u32]| {
            let (field, changes) = (layout.fields[slot], letter.iter().filter_map(bit_of));
            let own = changes.filter(|bit| bit / 64 == field.word);
            let word = own.fold(next[field.word as usize], |word, bit| word ^ 1 << (bit % 64));
            (stages.next_cell(slot), Field { word: 0, ..field }.get(&[word]))
        };
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            let signals = || part.iter().flat_map(|(letter, _)| letter);
            let slots = BTreeSet::from_iter(signals().filter_map(bit_of).map(|bit| layout.slot_of_bit(bit)));
            if !slots.iter().all(|slot| unwritten.remove(slot)) {
                return Err(Refusal::Unfit);
            }
            let row = |letter: &[u32]| -> Row {
                let driven = letter.iter().filter(|it| bit_of(it).is_none()).map(|&it| (stages.input_cell(it), 1));
                driven.chain(slots.iter().map(|&slot| written(slot, letter))).collect()
            };
            let origin = if signals().all(|it| bit_of(it).is_some()) { Factor::MEMORY } else { Factor::LOAD };
            factors
                .push(Factor::new(part.iter().map(|(letter, chance)| (row(letter), chance.clone())).collect(), origin));
        }
        let certain = unwritten.into_iter().map(|slot| written(slot, &[])).collect();
        factors.push(Factor::new(vec![(certain, Rational::ONE)], Factor::MEMORY));
        Ok((factors, free))
    }

    pub fn step(&mut self, state: &[u64], draft: &mut Draft) -> Result<(), Refusal> {
        let (stages, inputs) = (&self.plan.stages, &self.merging.program.alphabet().inputs);
        let (load, mut free) = self.traffic(state, draft)?;
        let load: Vec<Arc<Factor>> = load.into_iter().map(Arc::new).collect();
        free.retain(|&signal| stages.is_live(self.sequence, 0, stages.input_cell(signal)));
        free.sort_by_cached_key(|&signal| inputs.processes_of(signal));
        let letters = 2usize.saturating_pow(free.len() as u32);
        self.expect_paths(letters);
        // For each point, how many inputs are decided once none is left that has it on an axis.
        let mut settled = vec![0; self.merging.blocks.first.len()];
        for (decided, &signal) in (1..).zip(&free) {
            inputs.processes_of(signal).into_iter().for_each(|point| settled[point] = decided);
        }

        // The rows keep their real names, which the load's factors have too.
        let (mut rows, mut levels) = (vec![stages.row_of(state)], Vec::new());
        for (decided, &signal) in (1..).zip(&free) {
            let mut leaders = FxHashMap::default();
            let first = (0..).zip(&self.merging.blocks.first).map(|(point, &block)| {
                if settled[point as usize] <= decided { *leaders.entry(block).or_insert(point) } else { point }
            });
            let (blocks, mut numbers) = (Blocks::new(first.collect()), FxHashMap::<Row, usize>::default());
            let (mut next_rows, mut children) = (Vec::new(), Vec::new());
            for (row, value) in rows.iter().flat_map(|row| [(row, 0), (row, 1)]) {
                let mut next = Row::new();
                stages.apply(row, &[(stages.input_cell(signal), value)], &mut next);
                let mut key = next.clone();
                self.tidy(&blocks, &mut key, numbers.len(), 2usize.saturating_pow(decided))?;
                children.push(*numbers.entry(key).or_insert_with(|| {
                    next_rows.push(next);
                    next_rows.len() - 1
                }));
            }
            levels.push(children);
            rows = next_rows;
        }
        let leaves = rows.into_iter().map(|row| self.leaf(row, load.clone(), letters, draft));
        let mut below: Vec<Ref> = leaves.collect::<Result<_, _>>()?;
        for (&signal, children) in free.iter().zip(levels).rev() {
            below = children.chunks(2).map(|pair| draft.node(signal, below[pair[0]], below[pair[1]])).collect();
        }
        draft.add_root(below[0]);
        Ok(())
    }
}
