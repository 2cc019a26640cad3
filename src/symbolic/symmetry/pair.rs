//! Two circuits side by side on the same inputs: where they part, and which of their states are bisimilar.

use num_bigint::BigUint;
use num_integer::Integer;

use super::copies::{Transfer, copy_step, moved};
use super::side::{Distribution, Side};
use crate::budget::Budget;
use crate::gates::{Gates, Lit, Netlist, Pin};
use crate::ir::{Input, Renaming};
use crate::limits::Limit;
use crate::number::Rational;
use crate::symbolic::diagram::{Bdd, Diagrams, Variable};
use crate::symbolic::encoding::Encoding;
use crate::symbolic::runs::input;
use crate::symbolic::search::{Rings, lost};
use crate::symmetry::Start;

pub struct Pair<'s> {
    sides: [&'s Side<'s>; 2],
    gates: Gates,
    pub encoding: Encoding,
    /// For each side, each variable of its state in its own system and here.
    latches: [Vec<(Variable, Variable)>; 2],
    /// Each side tosses its own.
    coins: [Vec<Variable>; 2],
    /// The steps in which the outputs differ.
    differing: Bdd,
    /// Whether it matters only which classes of states are possible, and not how likely they are.
    pub is_qualitative: bool,
}

/// A natural number that depends on variables, as its bits from the lowest.
type Number = Vec<Bdd>;

/// A weight for each value of some variables.
struct Weighted<'v> {
    weight: Number,
    variables: &'v [Variable],
}

fn plus(diagrams: &Diagrams, a: &Number, b: &Number) -> Result<Number, Limit> {
    let zero = diagrams.constant(false);
    let (mut sum, mut carry) = (Number::new(), zero.clone());
    for place in 0..a.len().max(b.len()) {
        let [a, b] = [a, b].map(|number| number.get(place).unwrap_or(&zero));
        let unequal = diagrams.xor(a, b)?;
        sum.push(diagrams.xor(&unequal, &carry)?);
        carry = diagrams.ite(&unequal, &carry, a)?;
    }
    sum.extend((!carry.is_false()).then_some(carry));
    Ok(sum)
}

/// `value` where `condition` holds, and otherwise 0.
fn number_where(diagrams: &Diagrams, condition: &Bdd, value: &BigUint) -> Number {
    (0..value.bits()).map(|place| if value.bit(place) { condition.clone() } else { diagrams.constant(false) }).collect()
}

impl Weighted<'_> {
    /// The total weight of the values that satisfy `condition`.
    fn total(&self, diagrams: &Diagrams, condition: &Bdd) -> Result<Number, Limit> {
        let mut total: Number = self.weight.iter().map(|bit| diagrams.and(bit, condition)).collect::<Result<_, _>>()?;
        for &variable in self.variables.iter().rev() {
            let high = diagrams.variable(variable)?;
            let [when_low, when_high] = [!&high, high.clone()].map(|value| {
                total.iter().map(|bit| diagrams.and_exists(bit, &value, &high)).collect::<Result<Number, _>>()
            });
            total = plus(diagrams, &when_low?, &when_high?)?;
        }
        Ok(total)
    }
}

/// Where two distributions, of the same total weight, give each class the same. `alike` relates the values of the one
/// to the values of the other that are in their class.
fn agree(diagrams: &Diagrams, alike: &Bdd, [left, right]: [Weighted; 2]) -> Result<Bdd, Limit> {
    let zero = diagrams.constant(false);
    let [of_left, of_right] = [&left, &right].map(|side| diagrams.set(side.variables.iter().copied()));
    let (of_left, of_right) = (of_left?, of_right?);
    let occurs = left.weight.iter().try_fold(zero.clone(), |any, bit| diagrams.or(&any, bit))?;
    let mut fails = diagrams.and_exists(&occurs, &!diagrams.exists(alike, &of_right)?, &of_left)?;
    let (left, right, both) =
        (left.total(diagrams, alike)?, right.total(diagrams, alike)?, diagrams.and(&of_left, &of_right)?);
    for place in 0..left.len().max(right.len()) {
        let unequal = diagrams.xor(left.get(place).unwrap_or(&zero), right.get(place).unwrap_or(&zero))?;
        fails = diagrams.or(&fails, &diagrams.and_exists(alike, &unequal, &both)?)?;
    }
    Ok(!fails)
}

/// As [`agree`], where both have the same classes. `alike` relates only values that have weight.
fn have_same_classes(diagrams: &Diagrams, alike: &Bdd, sides: [Weighted; 2]) -> Result<Bdd, Limit> {
    let [left, right] = sides.each_ref().map(|side| diagrams.set(side.variables.iter().copied()));
    let (variables, mut fails) = ([left?, right?], diagrams.constant(false));
    for (side, Weighted { weight, .. }) in sides.iter().enumerate() {
        let occurs = weight.iter().try_fold(diagrams.constant(false), |any, bit| diagrams.or(&any, bit))?;
        let is_alone = !diagrams.exists(alike, &variables[1 - side])?;
        fails = diagrams.or(&fails, &diagrams.and_exists(&occurs, &is_alone, &variables[side])?)?;
    }
    Ok(!fails)
}

impl<'s> Pair<'s> {
    /// The renaming leads from the signals of the left side to those of the right one.
    pub fn new(sides: [&'s Side<'s>; 2], renaming: &Renaming, budget: Budget) -> Result<Pair<'s>, Limit> {
        let (alphabet, mut netlist) = (&sides[0].gates.alphabet, Netlist::default());
        let signals: Vec<Lit> =
            alphabet.inputs.all().map(|signal| netlist.add_input(alphabet.inputs.name(signal))).collect();
        let coins =
            sides.map(|side| Vec::from_iter(side.gates.coins().iter().map(|pin| netlist.add_input(pin.name.clone()))));
        let states = sides.map(|side| {
            Vec::from_iter(side.gates.netlist.latches.iter().map(|latch| netlist.add_latch(latch.name.clone(), None)))
        });
        let inputs = [[&signals[..], &coins[0]].concat(), [&moved(&signals, &renaming.inputs)[..], &coins[1]].concat()];
        let [left, right] =
            [0, 1].map(|side| copy_step(&mut netlist.aig, &sides[side].gates, &inputs[side], &states[side]));
        netlist.latches.iter_mut().zip([left.next, right.next].concat()).for_each(|(latch, next)| latch.next = next);
        let answers = moved(&right.outputs, &renaming.inverse().outputs);
        let unequal: Vec<Lit> = left.outputs.iter().zip(&answers).map(|(&a, &b)| netlist.aig.xor(a, b)).collect();
        let differing = netlist.aig.any(unequal);

        // Both sides' outputs are named, since they tell the order which port a gate belongs to.
        netlist.outputs = left.outputs.iter().map(|&lit| Pin { name: String::new(), lit }).collect();
        let mut gates = Gates {
            netlist,
            alphabet: alphabet.clone(),
            start: Default::default(),
            bad: Vec::new(),
            chance: Vec::new(),
        };
        for (position, family) in alphabet.outputs.families().iter().enumerate() {
            let own = &answers[alphabet.outputs.first(position)..alphabet.outputs.first(position + 1)];
            gates.add_output(family.clone(), own.iter().copied());
        }
        let in_use = |side: usize| {
            sides[side].encoding.latches().map(|(latch, own)| (own, states[side][latch])).collect::<Vec<_>>()
        };
        let roots: Vec<Lit> =
            [differing].into_iter().chain([0, 1].into_iter().flat_map(in_use).map(|(_, lit)| lit)).collect();
        let encoding = Encoding::new(&gates, &roots, budget)?;
        let here = |(own, lit)| (own, encoding.variable(lit).expect("it is a root"));
        Ok(Pair {
            sides,
            latches: [0, 1].map(|side| in_use(side).into_iter().map(here).collect()),
            coins: coins.map(|lits| lits.into_iter().filter_map(|lit| encoding.variable(lit)).collect()),
            differing: encoding.function(differing)?,
            is_qualitative: false,
            gates,
            encoding,
        })
    }

    fn agree(&self, alike: &Bdd, sides: [Weighted; 2]) -> Result<Bdd, Limit> {
        (if self.is_qualitative { have_same_classes } else { agree })(&self.encoding.diagrams, alike, sides)
    }

    /// A set of one side's states.
    fn import(&self, side: usize, states: &Bdd) -> Result<Bdd, Limit> {
        let pairs = self.latches[side].iter().copied();
        Transfer::renaming(&self.sides[side].encoding.diagrams, &self.encoding.diagrams, pairs)?.of(states)
    }

    fn variables(&self, side: usize) -> Vec<Variable> {
        let mut variables: Vec<Variable> = self.latches[side].iter().map(|&(_, variable)| variable).collect();
        variables.sort_unstable();
        variables
    }

    /// For deterministic sides: a shortest word of at most `depth` steps on which their outputs differ.
    pub fn shortest_difference(&self, depth: usize) -> Result<Option<Vec<Input>>, Limit> {
        let (encoding, diagrams) = (&self.encoding, &self.encoding.diagrams);
        let [left, right] = [0, 1].map(|side| self.import(side, &self.sides[side].encoding.start));
        let (mut rings, parting) = (Rings::new(diagrams.and(&left?, &right?)?), encoding.enabling(&self.differing)?);
        let mut relation = None;
        while !diagrams.intersects(rings.last(), &parting)? {
            if rings.rings.len() == depth {
                return Ok(None);
            }
            let relation = match &relation {
                Some(relation) => relation,
                None => relation.insert(encoding.relation(&diagrams.constant(true))?),
            };
            if !rings.advance(encoding, relation).map_err(|limit| encoding.explain_at(limit, &rings.progress(false)))? {
                return Ok(None);
            }
        }
        let path = encoding.path_ending_in(&rings, &self.differing)?.ok_or_else(lost)?;
        Ok(Some(path.inputs.iter().map(|values| input(&self.gates, values)).collect()))
    }

    /// The pairs of bisimilar states. `None` as soon as some pairs that include them are not `enough`.
    fn bisimilar(&self, enough: impl Fn(&Bdd) -> Result<bool, Limit>) -> Result<Option<Bdd>, Limit> {
        let (encoding, diagrams) = (&self.encoding, &self.encoding.diagrams);
        let [left, right] = [0, 1].map(|side| self.import(side, &self.sides[side].visited()?));
        let (visited, anything) = (diagrams.and(&left?, &right?)?, diagrams.constant(true));
        if !encoding.coins.is_true() {
            let (steps, mut alike) = (encoding.relation_with_inputs(&anything)?, visited);
            while enough(&alike)? {
                let matched =
                    diagrams.and_not(&diagrams.and(&encoding.preimage(&steps, &alike)?, &alike)?, &self.differing)?;
                let tosses = [0, 1].map(|side| Weighted {
                    weight: number_where(diagrams, &anything, &(BigUint::from(1u8) << self.coins[1 - side].len())),
                    variables: &self.coins[side],
                });
                let kept = diagrams.forall(&self.agree(&matched, tosses)?, &encoding.inputs_and_coins)?;
                if std::mem::replace(&mut alike, kept) == alike {
                    return Ok(Some(alike));
                }
            }
            return Ok(None);
        }
        let mut parted = diagrams.and_exists(&visited, &self.differing, &encoding.inputs_and_coins)?;
        let (mut alike, mut relation) = (diagrams.and_not(&visited, &parted)?, None);
        while enough(&alike)? {
            if parted.is_false() {
                return Ok(Some(alike));
            }
            let relation = match &relation {
                Some(relation) => relation,
                // Without the guard, a preimage is mostly about states that are never reached.
                None => relation.insert(encoding.relation(&alike)?),
            };
            parted = diagrams.and(&encoding.preimage(relation, &parted)?, &alike)?;
            alike = diagrams.and_not(&alike, &parted)?;
        }
        Ok(None)
    }

    /// Whether both sides start in each class of bisimilar states with the same probability.
    pub fn starts_alike(&self) -> Result<bool, Limit> {
        let (diagrams, variables) = (&self.encoding.diagrams, [self.variables(0), self.variables(1)]);
        if self.sides[0].start != Start::Initial {
            // Every class counts once, so it is enough that both sides have the same classes.
            let counted = [self.import(0, self.sides[0].counted()?)?, self.import(1, self.sides[1].counted()?)?];
            let has_partners = |alike: &Bdd, side: usize| {
                let others = diagrams.set(variables[1 - side].iter().copied())?;
                let partnered = diagrams.and_exists(alike, &counted[1 - side], &others)?;
                Ok(diagrams.and_not(&counted[side], &partnered)?.is_false())
            };
            return Ok(self.bisimilar(|alike| Ok(has_partners(alike, 0)? && has_partners(alike, 1)?))?.is_some());
        }
        let mut parts = Vec::new();
        for side in [0, 1] {
            for (states, mass) in self.sides[side].initial_distribution()? {
                let states = self.import(side, &states)?;
                let denominator = mass.to_big().denom().magnitude() * diagrams.count(&states, variables[side].len())?;
                parts.push((side, states, mass.to_big().numer().magnitude().clone(), denominator));
            }
        }
        let scale = parts.iter().fold(BigUint::from(1u8), |scale, (.., denominator)| scale.lcm(denominator));
        let (mut weights, mut starts) = ([Number::new(), Number::new()], [false; 2].map(|no| diagrams.constant(no)));
        for (side, states, numerator, denominator) in parts {
            let weight = number_where(diagrams, &states, &(numerator * &scale / denominator));
            (weights[side], starts[side]) =
                (plus(diagrams, &weights[side], &weight)?, diagrams.or(&starts[side], &states)?);
        }
        let starts = diagrams.and(&starts[0], &starts[1])?;
        let Some(alike) = self.bisimilar(|alike| diagrams.intersects(alike, &starts))? else { return Ok(false) };
        let sides = [0, 1].map(|side| Weighted { weight: weights[side].clone(), variables: &variables[side] });
        Ok(self.agree(&diagrams.and(&alike, &starts)?, sides)?.is_true())
    }

    /// For a side beside itself: the least of its counted states in each class, all with the same probability.
    pub fn uniform_distribution(&self) -> Result<Distribution, Limit> {
        let (diagrams, side) = (&self.encoding.diagrams, self.sides[0]);
        let alike = self.bisimilar(|_| Ok(true))?.ok_or_else(lost)?;
        let mut twins: Vec<_> =
            self.latches[0].iter().zip(&self.latches[1]).map(|(left, right)| (left.1, right.1)).collect();
        twins.sort_unstable();
        // From the first latch on: the pairs that agree so far, and the states for which a lesser one has been seen.
        let (mut tied, others) =
            (diagrams.and(&alike, &self.import(1, side.counted()?)?)?, diagrams.set(self.variables(1))?);
        let mut least = self.import(0, side.counted()?)?;
        for (left, right) in twins {
            let lesser = diagrams.and_exists(&tied, &diagrams.cube([(left, true), (right, false)])?, &others)?;
            least = diagrams.and_not(&least, &lesser)?;
            tied = diagrams.and_not(&tied, &diagrams.xor(&diagrams.variable(left)?, &diagrams.variable(right)?)?)?;
        }
        let back = self.latches[0].iter().map(|&(own, here)| (here, own));
        Ok(vec![(Transfer::renaming(diagrams, &side.encoding.diagrams, back)?.of(&least)?, Rational::ONE)])
    }
}
