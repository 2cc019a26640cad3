//! Confirms a certificate in exact arithmetic, and trusts nothing in it.
//!
//! It takes the model's meaning from `ir`, and no method from `symmetry` or `group`: a fault in a prover cannot
//! be repeated here by sharing its code.

mod classes;
mod file;
mod group;
mod proof;
mod rejection;
mod starts;
mod states;
mod steps;
#[cfg(test)]
mod tests;
mod witness;

pub use self::file::{Certificate, LATEST_VERSION, Notion, Start, Verdict};
use self::file::{Proof, Witness};
use self::group::{Group, Images, images};
use self::proof::Copies;
pub use self::rejection::Rejection;
use self::rejection::{Checked, require};
use self::starts::Share;
use crate::ir::{Explorer, Machine, Runner, SINK, Spread, Transducer};
use crate::limits::Limits;

/// Who has chosen the variables by which a proof lists the states.
#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    /// The user, so a proof about others is about another model.
    Declared,
    /// The reader of a circuit, or the compiler. Another release may keep other variables, or spell them otherwise.
    Derived,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confirmed {
    AsWritten,
    /// The proof's states go by [`Names::Derived`] that no longer fit, so the classes and the basis were found again.
    Afresh {
        states: usize,
        vectors: usize,
    },
}

impl Certificate {
    /// `Ok` if all that the certificate claims is true of this machine.
    pub fn confirm(&self, machine: &dyn Machine, names: Names, limits: &Limits) -> Checked<Confirmed> {
        let (processes, sorts) = (machine.alphabet().processes, machine.alphabet().sorts());
        require(self.processes == processes, || {
            format!("it is about {} processes, and the model has {processes}", self.processes)
        })?;
        let mut declared = Vec::from_iter(sorts.all().skip(1).map(|sort| (sorts.name(sort), sorts.size(sort))));
        let mut stated = Vec::from_iter(self.sorts.iter().map(|sort| (sort.name.as_str(), sort.size)));
        declared.sort_unstable();
        stated.sort_unstable();
        require(stated == declared, || {
            "it is about other sorts, or sorts of other sizes, than the model has".to_owned()
        })?;
        limits.check_memory(self.group.generators.len() * sorts.points() * size_of::<u32>())?;
        let generators =
            self.group.generators.iter().map(|cycles| images(cycles, sorts)).collect::<Checked<Vec<_>>>()?;
        let group = Group::generated(&generators, sorts, limits)?;
        let order = group.order(limits)?.to_string();
        require(self.group.order == order, || {
            format!("its generators give a group of order {order}, not the order that it states")
        })?;
        require(self.epsilon.is_some() == (self.notion == Notion::Approx), || {
            "`epsilon` goes with `approx`, and only with it".to_owned()
        })?;
        match (self.verdict, &self.proof, &self.witness) {
            (Verdict::Symmetric, Some(proof), None) if self.notion == Notion::Exact => {
                self.confirm_proof(proof, &generators, machine, names, limits)
            }
            (Verdict::Asymmetric, None, Some(witness)) => {
                self.confirm_witness(witness, &group, machine, limits).map(|()| Confirmed::AsWritten)
            }
            _ => Err(Rejection::Refused(
                "its verdict is neither `asymmetric` with a witness, nor `exact` symmetry with a proof".to_owned(),
            )),
        }
    }

    fn start_in(&self, transducer: &Transducer, limits: &Limits) -> Checked<Vec<Share>> {
        match self.start {
            Start::Initial => Ok(transducer.start.iter().map(|(state, mass)| (vec![*state], mass.clone())).collect()),
            Start::Uniform => starts::among(SINK + 1..transducer.expanded(), transducer, limits),
            Start::Steady => starts::among(starts::steady_states(transducer, limits)?, transducer, limits),
        }
    }

    fn confirm_proof(
        &self,
        proof: &Proof,
        generators: &[Images],
        machine: &dyn Machine,
        names: Names,
        limits: &Limits,
    ) -> Checked<Confirmed> {
        let (alphabet, transducer) = (machine.alphabet(), Explorer::build(machine, limits)?);
        limits.check_memory(
            generators.len()
                * (alphabet.inputs.len() + alphabet.outputs.len() + alphabet.mover_count())
                * size_of::<u32>(),
        )?;
        let renamed = generators.iter().map(|generator| alphabet.images(generator).inverse());
        let renamings: Vec<_> = [alphabet.identity()].into_iter().chain(renamed).collect();
        let start = self.start_in(&transducer, limits)?;
        proof.check(machine, names, &Copies { transducer: &transducer, start: &start, renamings: &renamings, limits })
    }

    fn confirm_witness(&self, witness: &Witness, group: &Group, machine: &dyn Machine, limits: &Limits) -> Checked<()> {
        let (alphabet, permutation) = (machine.alphabet(), images(&witness.permutation, machine.alphabet().sorts())?);
        let stated = [witness.value.value(limits)?, witness.permuted_value.value(limits)?];
        require(group.contains(&permutation), || format!("{} is not in the group", witness.permutation.text))?;
        let start: Spread = if self.start == Start::Initial {
            Runner::new(machine, limits).start()?
        } else {
            let transducer = Explorer::build(machine, limits)?;
            let masses = self.start_in(&transducer, limits)?.into_iter();
            masses.map(|(states, mass)| (Some(transducer.states.get(states[0]).into()), mass)).collect()
        };
        let value = witness.value(self.notion, machine, &start, &alphabet.identity(), limits)?;
        let permuted = witness.value(self.notion, machine, &start, &alphabet.images(&permutation), limits)?;
        require(value == stated[0] && permuted == stated[1], || {
            format!("the witness comes to {value} and {permuted}, not to the values that it states")
        })?;
        let differs = match self.epsilon.as_ref().map(|epsilon| epsilon.value(limits)).transpose()? {
            Some(epsilon) => !epsilon.is_negative() && (&value - &permuted).abs() > epsilon,
            None if self.notion == Notion::Qualitative => value.is_zero() != permuted.is_zero(),
            None => value != permuted,
        };
        require(differs, || format!("{value} against {permuted} is no difference for this notion"))
    }
}
