//! What to call a group, and what it means for the processes.

use num_bigint::BigUint;
use num_integer::Integer;

use super::{Form, Group, PROC, Permutation, chain, polygon_motion};
use crate::limits::Limits;

/// A longer list of processes is abridged.
const LISTED: usize = 12;

/// A group that moves one orbit as the corners of a polygon.
struct Ring {
    corners: Vec<usize>,
    reflections: bool,
}

/// What the points of a sort are called.
struct Noun {
    one: &'static str,
    many: &'static str,
}

const PROCESS: Noun = Noun { one: "process", many: "processes" };
const ELEMENT: Noun = Noun { one: "element", many: "elements" };

impl Group {
    /// The usual name, up to the numbering of the points. `Dn` has order 2n.
    pub fn name(&self) -> Option<String> {
        let orbits = self.moved_orbits();
        if orbits.is_empty() {
            return Some("trivial".to_owned());
        }
        let names: Option<Vec<String>> = match self.symmetric_blocks() {
            Some(_) => Some(orbits.iter().map(|orbit| format!("S{}", orbit.len())).collect()),
            None => self.factors(&orbits).and_then(|factors| factors.iter().map(Group::transitive_name).collect()),
        };
        match names {
            Some(names) if names.len() == 1 => Some(names.concat()),
            Some(names) => Some(names.iter().map(|name| bracketed(name)).collect::<Vec<_>>().join(" × ")),
            None => self.is_cyclic().then(|| format!("C{}", self.order())),
        }
    }

    /// Says in plain words which processes, and which elements of other sorts, can take each other's place.
    pub fn describe(&self) -> String {
        let Some(sorts) = &self.sorts else { return sentences(self.clauses(&PROCESS)) };
        let (mut clauses, mut independent) = (Vec::new(), BigUint::from(1u8));
        for sort in sorts.all() {
            let part = Group::part(sorts.size(sort), self.generators.iter().map(|g| sorts.restrict(sort, g)));
            independent *= part.order();
            clauses.extend(match sort {
                PROC => part.clauses(&PROCESS),
                _ => part.clauses(&ELEMENT).iter().map(|it| format!("in `{}`, {it}", sorts.name(sort))).collect(),
            });
        }
        clauses.extend((independent != self.order()).then(|| "the sorts cannot be renamed independently".to_owned()));
        sentences(clauses)
    }

    fn clauses(&self, noun @ Noun { one, many }: &Noun) -> Vec<String> {
        let orbits = self.moved_orbits();
        if orbits.is_empty() {
            return vec![match self.degree {
                1 => format!("there is only one {one}"),
                _ => format!("no two {many} are interchangeable"),
            }];
        }
        let mut clauses = if self.symmetric_blocks().is_some() {
            vec![interchangeable(&orbits, noun)]
        } else if let Some(factors) = self.factors(&orbits) {
            factors.iter().zip(&orbits).map(|(factor, orbit)| factor.describe_orbit(orbit, noun)).collect()
        } else {
            let sets = sets(&orbits);
            vec![format!(
                "{many} can take each other's place within {sets}, but the sets cannot all be renamed independently"
            )]
        };
        let fixed: Vec<usize> = self.orbits().into_iter().filter(|orbit| orbit.len() == 1).flatten().collect();
        match fixed[..] {
            [] => {}
            [alone] => clauses.push(format!("{one} {} is like no other", alone + 1)),
            _ => clauses.push(format!("{many} {} are each like no other", listed(&fixed))),
        }
        clauses
    }

    /// What a group does on some of its orbits. That costs no more than the group did, so it needs no limits.
    fn part(degree: usize, generators: impl Iterator<Item = Permutation>) -> Group {
        Group::generated(degree, generators.collect(), &Limits::default()).expect("no limit is set")
    }

    fn moved_orbits(&self) -> Vec<Vec<usize>> {
        self.orbits().into_iter().filter(|orbit| orbit.len() > 1).collect()
    }

    /// The action on each orbit, if the group is the direct product of those.
    fn factors(&self, orbits: &[Vec<usize>]) -> Option<Vec<Group>> {
        if orbits[0].len() == self.degree {
            return Some(vec![self.clone()]);
        }
        let on = |orbit: &Vec<usize>| {
            let place = |point: usize| orbit.partition_point(|&other| other < point);
            let restrict = |g: &Permutation| Permutation::from_fn(orbit.len(), |index| place(g.apply(orbit[index])));
            Group::part(orbit.len(), self.generators.iter().map(restrict))
        };
        let factors: Vec<Group> = orbits.iter().map(on).collect();
        (factors.iter().map(Group::order).product::<BigUint>() == self.order()).then_some(factors)
    }

    fn transitive_name(&self) -> Option<String> {
        let degree = self.degree;
        if self.symmetric_blocks().is_some() {
            Some(format!("S{degree}"))
        } else if let Some(ring) = self.ring() {
            Some(format!("{}{degree}", if ring.reflections { 'D' } else { 'C' }))
        } else if let Form::Blocks { partition, top } = &self.form {
            Some(format!("S{} wr {}", partition.blocks[0].len(), bracketed(&top.transitive_name()?)))
        } else if self.is_alternating() {
            Some(format!("A{degree}"))
        } else {
            // Of the transitive groups on four points, only Klein's is left.
            (degree == 4).then(|| "V4".to_owned())
        }
    }

    /// For a transitive group whose point `i` stands for process `orbit[i]`.
    fn describe_orbit(&self, orbit: &[usize], noun @ Noun { many, .. }: &Noun) -> String {
        let processes = |points: &[usize]| points.iter().map(|&point| orbit[point]).collect::<Vec<_>>();
        let all = listed(orbit);
        if self.symmetric_blocks().is_some() {
            interchangeable(&[orbit.to_vec()], noun)
        } else if let Some(Ring { corners, reflections }) = self.ring() {
            let motions = if reflections { "rotations and reflections" } else { "rotations" };
            let order = if corners.is_sorted() { "" } else { ", in that order," };
            format!(
                "{many} {}{order} form a ring: they are alike under its {motions} only",
                listed(&processes(&corners))
            )
        } else if let Form::Blocks { partition, top } = &self.form {
            let teams: Vec<_> = partition.blocks.iter().map(|block| processes(block)).collect();
            let how = if top.symmetric_blocks().is_some() { "" } else { " in some ways" };
            format!("{many} are interchangeable within {}, and whole sets can change places{how}", sets(&teams))
        } else if self.is_alternating() {
            format!("{many} {all} are alike under an even number of swaps, but not under a single swap")
        } else {
            format!("any of {many} {all} can take the place of any other, but only if others move too")
        }
    }

    /// The symmetric group has no other subgroup of index 2.
    fn is_alternating(&self) -> bool {
        matches!(self.form, Form::Alternating(_)) || self.order() == chain::product(&Vec::from_iter(3..=self.degree))
    }

    /// An abelian group is cyclic when its exponent is its order.
    fn is_cyclic(&self) -> bool {
        let lengths = self.generators.iter().flat_map(Permutation::cycles).map(|cycle| BigUint::from(cycle.len()));
        lengths.fold(BigUint::from(1u8), |exponent, length| exponent.lcm(&length)) == self.order()
            && self.generators.iter().all(|a| self.generators.iter().all(|b| a.then(b) == b.then(a)))
    }

    fn ring(&self) -> Option<Ring> {
        let degree = self.degree;
        let reflections = [degree, 2 * degree].iter().position(|&order| self.order() == order.into())? == 1;
        let in_order = Vec::from_iter(0..degree);
        let corners = if self.contains(&Permutation::cycle(degree, &in_order)) {
            in_order
        } else if matches!(self.form, Form::Blocks { .. }) {
            // A square with its corners out of order reads better as two pairs.
            return None;
        } else {
            self.elements().flat_map(|element| element.cycles()).find(|cycle| cycle.len() == degree)?
        };
        let numbering = Permutation::from_fn(degree, |place| corners[place]);
        let is_motion = |g: &Permutation| polygon_motion(&numbering.then(g).then(&numbering.inverse())).is_some();
        self.generators.iter().all(is_motion).then_some(Ring { corners, reflections })
    }
}

fn bracketed(name: &str) -> String {
    if name.contains(' ') { format!("({name})") } else { name.to_owned() }
}

fn sentences(clauses: Vec<String>) -> String {
    clauses
        .iter()
        .map(|clause| format!("{}{}.", clause[..1].to_uppercase(), &clause[1..]))
        .collect::<Vec<_>>()
        .join(" ")
}

fn interchangeable(blocks: &[Vec<usize>], Noun { many, .. }: &Noun) -> String {
    let first = listed(&blocks[0]);
    match &blocks[1..] {
        [] => format!("{many} {first} are interchangeable"),
        [second] => format!("{many} {first} are interchangeable, and so are {}", listed(second)),
        _ => format!("{many} are interchangeable within {}", sets(blocks)),
    }
}

fn sets(blocks: &[Vec<usize>]) -> String {
    format!("each of {}", in_words(blocks.iter().map(|block| format!("{{{}}}", runs(block).join(", "))).collect()))
}

fn listed(points: &[usize]) -> String {
    in_words(runs(points))
}

fn runs(points: &[usize]) -> Vec<String> {
    let mut runs: Vec<String> = (points.chunk_by(|a, b| a + 1 == *b))
        .flat_map(|run| match run {
            [first, _, .., last] => vec![format!("{} to {}", first + 1, last + 1)],
            _ => run.iter().map(|point| (point + 1).to_string()).collect(),
        })
        .collect();
    if runs.len() > LISTED {
        runs.splice(LISTED - 2..runs.len() - 1, ["...".to_owned()]);
    }
    runs
}

fn in_words(mut items: Vec<String>) -> String {
    if items.len() > LISTED {
        let others = items.drain(LISTED - 1..).count();
        items.push(format!("{others} more"));
    }
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}
