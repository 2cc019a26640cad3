//! The inputs that lead to each leaf of a decision graph, as a sum of cubes.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::ir::{Carrier, Ref, Signals, Step};

/// A graph of linear size can have exponentially many paths, so no more than this many to one leaf are followed.
const MAX_PATHS: usize = 32;

/// The inputs that must have a value, in increasing order.
pub type Cube = Vec<(u32, bool)>;

pub struct Guard {
    pub leaf: usize,
    pub cubes: Vec<Cube>,
    /// If not, the cubes are only some of the inputs that lead to the leaf.
    pub complete: bool,
}

impl Guard {
    pub fn is_always(&self) -> bool {
        self.cubes.iter().any(Vec::is_empty)
    }

    /// Each cube as `req[1] & !req[2]`.
    pub fn terms(&self, inputs: &Signals) -> Vec<String> {
        let term = |cube: &Cube| literals(cube, inputs).into_iter().reduce(|term, next| term + " & " + &next);
        self.cubes.iter().map(|cube| term(cube).unwrap_or("true".to_owned())).collect()
    }

    pub fn text(&self, inputs: &Signals) -> String {
        self.terms(inputs).join(" | ") + if self.complete { "" } else { " | ..." }
    }
}

/// What a cube says. Of a signal with a value that is the value, or those that it has not.
fn literals(cube: &Cube, inputs: &Signals) -> Vec<String> {
    let literal = |&(signal, value): &(u32, bool)| match inputs.name(signal) {
        name if value => name,
        name if inputs.carrier(signal).is_some() => name.replacen('=', "!=", 1),
        name => format!("!{name}"),
    };
    let alike = cube.chunk_by(|a, b| inputs.carrier(a.0).is_some_and(|carrier| carrier.signals.contains(&b.0)));
    let said = alike.flat_map(|alike| match (inputs.carrier(alike[0].0), alike.iter().find(|literal| literal.1)) {
        (_, Some(value)) => vec![literal(value)],
        (Some(carrier), None) if alike.len() == carrier.signals.len() => {
            vec![format!("{}=none", inputs.carrier_name(&carrier))]
        }
        _ => alike.iter().map(literal).collect(),
    });
    said.collect()
}

/// Whether a signal with a value may be given this one more literal: it has one value, or at most one.
fn allows(cube: &Cube, (signal, value): (u32, bool), inputs: &Signals) -> bool {
    let Some(carrier) = inputs.carrier(signal) else { return true };
    let alike = cube.iter().filter(|other| other.1 == value && carrier.signals.contains(&other.0)).count();
    if value { alike == 0 } else { carrier.is_optional || alike + 1 < carrier.signals.len() }
}

fn implies(cube: &Cube, (signal, value): (u32, bool), inputs: &Signals) -> bool {
    let rules_out =
        |it: Carrier| cube.iter().any(|&(other, is_set)| is_set && other != signal && it.signals.contains(&other));
    cube.contains(&(signal, value)) || !value && inputs.carrier(signal).is_some_and(rules_out)
}

/// The guard of each leaf that some input leads to from a root, in the order of the leaves.
pub fn guards(step: &Step, root: Ref, inputs: &Signals) -> Vec<Guard> {
    let parents = parents(step, root);
    let guard = |leaf: Ref| {
        let mut paths = Vec::new();
        collect_paths((step, inputs), &parents, leaf, &mut Vec::new(), &mut paths);
        let complete = paths.len() <= MAX_PATHS;
        paths.truncate(if complete { paths.len() } else { 1 });
        let mut cubes: Vec<Cube> = paths.into_iter().map(|path| widen((step, inputs), root, leaf, path)).collect();
        cubes.sort_by_key(|cube| (cube.len(), cube.iter().map(|&(signal, value)| (signal, !value)).collect::<Cube>()));
        cubes.dedup();
        for position in (0..cubes.len()).rev() {
            let cube = cubes.remove(position);
            if !cubes.iter().any(|wider| wider.iter().all(|&literal| implies(&cube, literal, inputs))) {
                cubes.insert(position, cube);
            }
        }
        Guard { leaf: leaf.index(), cubes, complete }
    };
    parents.keys().copied().filter(|at| at.is_leaf()).map(guard).filter(|guard| !guard.cubes.is_empty()).collect()
}

/// For everything below the root, the nodes that point to it and the value on which they do.
type Parents = BTreeMap<Ref, Vec<(Ref, bool)>>;

fn parents(step: &Step, root: Ref) -> Parents {
    let mut parents = Parents::from([(root, Vec::new())]);
    let mut waiting = vec![root];
    while let Some(at) = waiting.pop() {
        if at.is_leaf() {
            continue;
        }
        let node = step.nodes[at.index()];
        for (child, value) in [(node.high, true), (node.low, false)] {
            let known = parents.entry(child).or_default();
            waiting.extend(known.is_empty().then_some(child));
            known.push((at, value));
        }
    }
    parents
}

/// Collects the paths from the root to `at`, up to one more than [`MAX_PATHS`].
fn collect_paths(
    (step, inputs): (&Step, &Signals),
    parents: &Parents,
    at: Ref,
    below: &mut Cube,
    paths: &mut Vec<Cube>,
) {
    if parents[&at].is_empty() {
        paths.push(below.clone());
    }
    for &(parent, value) in &parents[&at] {
        if paths.len() > MAX_PATHS {
            return;
        }
        let literal = (step.nodes[parent.index()].signal, value);
        if allows(below, literal, inputs) {
            below.push(literal);
            collect_paths((step, inputs), parents, parent, below, paths);
            below.pop();
        }
    }
}

/// Drops the literals that the path only has because of the order in which the graph reads.
fn widen((step, inputs): (&Step, &Signals), root: Ref, leaf: Ref, mut cube: Cube) -> Cube {
    cube.sort_unstable();
    // A value says more than those that a signal has not, so it is dropped last.
    let mut order = Vec::from_iter(cube.iter().copied().rev());
    order.sort_by_key(|&(signal, value)| value && inputs.carrier(signal).is_some());
    for literal in order {
        let wider = Vec::from_iter(cube.iter().copied().filter(|&other| other != literal));
        let mut search = Search { step, inputs, leaf, cube: &wider, seen: FxHashSet::default() };
        if search.finds_no_other(root, Values::default()) {
            cube = wider;
        }
    }
    cube
}

/// What a path has just read of one signal with a value.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Values {
    first: Option<u32>,
    has_one: bool,
    ruled_out: usize,
}

/// For an input within the cube that leads to another leaf.
struct Search<'a> {
    step: &'a Step<'a>,
    inputs: &'a Signals,
    leaf: Ref,
    cube: &'a Cube,
    seen: FxHashSet<(Ref, Values)>,
}

impl Search<'_> {
    fn finds_no_other(&mut self, at: Ref, mut values: Values) -> bool {
        if at.is_leaf() || !self.seen.insert((at, values)) {
            return !at.is_leaf() || at == self.leaf;
        }
        let (node, cube) = (self.step.nodes[at.index()], self.cube);
        let carrier = self.inputs.carrier(node.signal);
        if values.first != carrier.as_ref().map(|it| it.signals.start) {
            let has_one =
                carrier.iter().any(|it| cube.iter().any(|&(signal, value)| value && it.signals.contains(&signal)));
            values = Values { first: carrier.as_ref().map(|it| it.signals.start), has_one, ruled_out: 0 };
        }
        let [may_be_low, may_be_high] = match (cube.binary_search_by_key(&node.signal, |literal| literal.0), &carrier) {
            (Ok(found), _) => [!cube[found].1, cube[found].1],
            (_, Some(it)) => [it.is_optional || values.ruled_out + 1 < it.signals.len(), !values.has_one],
            (_, None) => [true; 2],
        };
        let is_carried = carrier.is_some();
        (!may_be_high || self.finds_no_other(node.high, Values { has_one: is_carried, ruled_out: 0, ..values }))
            && (!may_be_low
                || self.finds_no_other(
                    node.low,
                    Values { ruled_out: values.ruled_out + usize::from(is_carried), ..values },
                ))
    }
}

/// `n3` for a node and `case 2` for a leaf.
pub fn point(at: Ref) -> String {
    if at.is_leaf() { format!("case {}", at.index() + 1) } else { format!("n{}", at.index() + 1) }
}

/// The graph itself, one line a node, for where its guards are too long.
pub fn decisions(step: &Step, inputs: &Signals) -> Vec<String> {
    let line = |(index, node): (usize, &crate::ir::Node)| {
        format!("n{} = if {} then {} else {}", index + 1, inputs.name(node.signal), point(node.high), point(node.low))
    };
    step.nodes.iter().enumerate().rev().map(line).collect()
}
