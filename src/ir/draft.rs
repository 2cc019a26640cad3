//! One state's step while it is being worked out: next states and letters are still rows of words.

use std::ops::Range;

use hashbrown::HashTable;

use super::rows::{hash_words, mix, push_words, same_words};
use super::{Dice, Machine, Node, Ref};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// Up to this many branches of a leaf are searched one by one, which beats hashing them.
const SHORT_LEAF: usize = 8;
/// The same for the leaves of a step.
const FEW_LEAVES: usize = 16;
const FILTER_WORDS: usize = 32;
const BRANCHES_BETWEEN_CHECKS: usize = 1 << 10;

/// An output letter as bits, a next state and a probability.
pub type Branch<'d> = (&'d [u64], &'d [u64], &'d Rational);

/// Equal branches of a leaf are added up, and equal leaves and nodes are shared.
pub struct Draft {
    pub limits: Limits,
    /// If set, a stepper may roll for its draws and give only the branch that it rolled.
    pub dice: Option<Dice>,
    /// Inputs whose values are settled, in increasing order. A decision graph need not split on them, and then holds
    /// only for these values. Clearing the draft keeps them.
    pub given: Vec<(u32, bool)>,
    /// Empty, or for each mover itself or an earlier one. A stepper may give a mover the root of that one, and skip its
    /// own. Clearing the draft keeps them.
    pub repeats: Vec<u32>,
    /// More branches than this in one step stop the work with [`Limit::Branches`].
    pub max_branches: usize,
    /// So does more `work` than this. A step can take any amount of work and still have few branches.
    pub max_work: usize,
    /// Counts paths and like effort. Clearing the draft does not reset it.
    pub work: usize,
    /// The same for a circuit's own diagrams, in the units of a [`Budget`](crate::budget::Budget). With a bound, a
    /// stepper that is given none so far must forget what it has cached, so that the count is the same on any thread.
    pub effort: u64,
    pub max_effort: u64,
    letter_words: usize,
    key_words: usize,
    /// For each branch, its letter and then its next state.
    keys: Vec<u64>,
    probabilities: Vec<Rational>,
    pub leaf_ends: Vec<u32>,
    pub nodes: Vec<Node>,
    pub roots: Vec<Ref>,
    /// The leaf with no branch. Under `schedule any` most moves end there.
    sink: Option<Ref>,
    open_index: HashTable<u32>,
    /// A bit for a rough hash of each leaf. Most find theirs unset, so the indices are filled only when needed.
    leaf_filter: [u64; FILTER_WORDS],
    leaf_index: HashTable<(u64, u32)>,
    /// No node has a leaf from this one on as a child.
    first_free_leaf: usize,
    node_index: HashTable<u32>,
}

fn hash_node(node: &Node) -> u64 {
    mix(hash_words(&[u64::from(node.low.0) << 32 | u64::from(node.high.0)]), node.signal.into())
}

impl Draft {
    pub fn new(machine: &dyn Machine, limits: &Limits) -> Draft {
        let letter_words = machine.alphabet().letter_words();
        Draft {
            limits: limits.clone(),
            dice: None,
            given: Vec::new(),
            repeats: Vec::new(),
            max_branches: usize::MAX,
            max_work: usize::MAX,
            work: 0,
            effort: 0,
            max_effort: u64::MAX,
            letter_words,
            key_words: letter_words + machine.state_words(),
            keys: Vec::new(),
            probabilities: Vec::new(),
            leaf_ends: Vec::new(),
            nodes: Vec::new(),
            roots: Vec::new(),
            sink: None,
            open_index: HashTable::new(),
            leaf_filter: [0; FILTER_WORDS],
            leaf_index: HashTable::new(),
            first_free_leaf: 0,
            node_index: HashTable::new(),
        }
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.probabilities.clear();
        self.leaf_ends.clear();
        self.nodes.clear();
        self.roots.clear();
        self.sink = None;
        self.open_index.clear();
        self.leaf_filter = [0; FILTER_WORDS];
        self.leaf_index.clear();
        self.first_free_leaf = 0;
        self.node_index.clear();
    }

    #[inline]
    pub fn branch_count(&self) -> usize {
        self.probabilities.len()
    }

    #[inline]
    fn key(&self, branch: usize) -> &[u64] {
        &self.keys[branch * self.key_words..][..self.key_words]
    }

    #[inline]
    pub fn branch(&self, branch: usize) -> Branch<'_> {
        let (letter, next) = self.key(branch).split_at(self.letter_words);
        (letter, next, &self.probabilities[branch])
    }

    /// The branches of a leaf. A leaf with none enters the sink.
    #[inline]
    pub fn leaf(&self, leaf: usize) -> Range<usize> {
        leaf.checked_sub(1).map_or(0, |before| self.leaf_ends[before] as usize)..self.leaf_ends[leaf] as usize
    }

    /// The leaf with no branch, if there is one.
    pub(super) fn sink(&self) -> Option<usize> {
        self.sink.map(Ref::index)
    }

    /// The letter and the next state of each, and its probability, if the first two are one word long.
    #[inline]
    pub(super) fn short_branches(&self, branches: Range<usize>) -> Option<(&[[u64; 2]], &[Rational])> {
        (self.key_words == 2).then(|| (&self.keys.as_chunks().0[branches.clone()], &self.probabilities[branches]))
    }

    pub fn leaf_count(&self) -> usize {
        self.leaf_ends.len()
    }

    #[inline]
    fn open_start(&self) -> usize {
        self.leaf_ends.last().map_or(0, |&end| end as usize)
    }

    /// Adds a branch of positive probability to the open leaf.
    #[inline(always)]
    pub fn add_branch(&mut self, letter: &[u64], next: &[u64], probability: Rational) -> Result<(), Limit> {
        self.add_branch_or_mass(letter, next, probability).map(drop)
    }

    /// As [`Draft::add_branch`]. It is false if the leaf had such a branch, which then only became more likely.
    #[inline(always)]
    pub fn add_branch_or_mass(&mut self, letter: &[u64], next: &[u64], probability: Rational) -> Result<bool, Limit> {
        let branch = self.branch_count();
        self.push_key(letter, next);
        let twin = self.find_twin(branch);
        match twin {
            Some(twin) => {
                self.probabilities[twin] += &probability;
                self.keys.truncate(branch * self.key_words);
            }
            None => self.probabilities.push(probability),
        }
        self.count_paths(1, branch + 1).map(|()| twin.is_none())
    }

    /// As [`Draft::add_branch`], if the open leaf is sure to have no branch with this letter and next state.
    #[inline(always)]
    pub fn add_new_branch(&mut self, letter: &[u64], next: &[u64], probability: Rational) -> Result<(), Limit> {
        let branch = self.branch_count();
        self.push_key(letter, next);
        self.probabilities.push(probability);
        self.count_paths(1, branch + 1)
    }

    /// As [`Draft::add_new_branch`] for each probability, if a letter and a state are one word each.
    #[inline(always)]
    pub fn add_new_branches(&mut self, keys: impl Iterator<Item = [u64; 2]>, masses: &[Rational]) -> Result<(), Limit> {
        for key in keys {
            self.keys.extend_from_slice(&key);
        }
        self.probabilities.extend_from_slice(masses);
        self.count_paths(masses.len(), self.branch_count())
    }

    #[inline(always)]
    fn push_key(&mut self, letter: &[u64], next: &[u64]) {
        if let (&[letter], &[next]) = (letter, next) {
            self.keys.extend_from_slice(&[letter, next]);
        } else {
            push_words(&mut self.keys, letter);
            push_words(&mut self.keys, next);
        }
    }

    #[inline(always)]
    fn count_paths(&mut self, paths: usize, branches: usize) -> Result<(), Limit> {
        self.work += paths;
        let is_beyond = branches > self.max_branches || self.work > self.max_work;
        if is_beyond || self.work % BRANCHES_BETWEEN_CHECKS < paths { self.check() } else { Ok(()) }
    }

    /// Accounts for work that adds no branch.
    #[inline]
    pub fn spend(&mut self, work: usize) -> Result<(), Limit> {
        self.work += work;
        if self.work > self.max_work { Err(Limit::Branches) } else { Ok(()) }
    }

    #[cold]
    fn check(&self) -> Result<(), Limit> {
        if self.open_start().max(self.branch_count() - self.open_start()) > self.max_branches
            || self.work > self.max_work
        {
            return Err(Limit::Branches);
        }
        self.limits.check_memory(self.keys.len() * 8 + self.probabilities.len() * 32 + self.nodes.len() * 24)
    }

    /// An earlier branch of the open leaf with the same key as `branch`, whose key was just appended.
    #[inline]
    fn find_twin(&mut self, branch: usize) -> Option<usize> {
        let start = self.open_start();
        if branch - start < SHORT_LEAF {
            return (start..branch).find(|&earlier| same_words(self.key(earlier), self.key(branch)));
        }
        let (keys, width) = (&self.keys, self.key_words);
        let key = |branch: u32| &keys[branch as usize * width..][..width];
        for earlier in (start + self.open_index.len()) as u32..branch as u32 {
            self.open_index.insert_unique(hash_words(key(earlier)), earlier, |&other| hash_words(key(other)));
        }
        let wanted = key(branch as u32);
        self.open_index.find(hash_words(wanted), |&other| same_words(key(other), wanted)).map(|&twin| twin as usize)
    }

    /// Closes the open leaf. If it has no branch, it enters the sink.
    #[inline(always)]
    pub fn end_leaf(&mut self) -> Ref {
        if self.open_start() < self.branch_count() {
            return self.end_leaf_with_branches();
        }
        let sink = self.sink.unwrap_or_else(|| self.push_leaf());
        *self.sink.insert(sink)
    }

    #[inline]
    fn push_leaf(&mut self) -> Ref {
        self.leaf_ends.push(self.probabilities.len() as u32);
        Ref::leaf(self.leaf_ends.len() - 1)
    }

    #[inline(always)]
    fn end_leaf_with_branches(&mut self) -> Ref {
        if !self.open_index.is_empty() {
            self.open_index.clear();
        }
        let open = &self.keys[self.open_start() * self.key_words..];
        let ends = open[self.key_words - 1] ^ open[open.len() - 1].rotate_left(32);
        let rough = mix(mix(open[0], ends), open[self.letter_words]);
        let (word, bit) = (&mut self.leaf_filter[rough as usize / 64 % FILTER_WORDS], 1 << (rough % 64));
        if std::mem::replace(word, *word | bit) & bit == 0 { self.push_leaf() } else { self.share_or_push_leaf() }
    }

    /// The open leaf may be equal to an earlier one.
    #[inline(never)]
    fn share_or_push_leaf(&mut self) -> Ref {
        let start = self.open_start();
        let Some(twin) = self.find_leaf(start..self.branch_count()) else { return self.push_leaf() };
        self.keys.truncate(start * self.key_words);
        self.probabilities.truncate(start);
        twin
    }

    fn find_leaf(&mut self, branches: Range<usize>) -> Option<Ref> {
        let (keys, probabilities, width) = (&self.keys, &self.probabilities, self.key_words);
        let content =
            |branches: Range<usize>| (&keys[branches.start * width..branches.end * width], &probabilities[branches]);
        if self.leaf_count() <= FEW_LEAVES {
            let (keys, probabilities) = content(branches);
            let is_twin = |(other, chances): (&[u64], _)| same_words(other, keys) && chances == probabilities;
            return (0..self.leaf_count()).find(|&leaf| is_twin(content(self.leaf(leaf)))).map(Ref::leaf);
        }
        let hash = |(keys, probabilities): (&[u64], &[Rational])| {
            probabilities.iter().fold(hash_words(keys), |hash, value| mix(hash, value.quick_hash()))
        };
        for leaf in self.leaf_index.len()..self.leaf_count() {
            let hash = hash(content(self.leaf(leaf)));
            self.leaf_index.insert_unique(hash, (hash, leaf as u32), |&(hash, _)| hash);
        }
        let wanted = content(branches);
        let hash = hash(wanted);
        let is_twin = |&(other, leaf): &(u64, u32)| other == hash && content(self.leaf(leaf as usize)) == wanted;
        self.leaf_index.find(hash, is_twin).map(|&(_, twin)| Ref::leaf(twin as usize))
    }

    /// A decision on an input that nothing below reads again.
    #[inline]
    pub fn node(&mut self, signal: u32, low: Ref, high: Ref) -> Ref {
        if low == high {
            return low;
        }
        let node = Node { signal, low, high };
        let has_no_parent =
            if high.is_leaf() { high.index() >= self.first_free_leaf } else { high.index() + 1 == self.nodes.len() };
        if !has_no_parent && let Some(twin) = self.find_node(node) {
            return twin;
        }
        for leaf in [low, high].into_iter().filter(|child| child.is_leaf()) {
            self.first_free_leaf = self.first_free_leaf.max(leaf.index() + 1);
        }
        self.nodes.push(node);
        Ref(self.nodes.len() as u32 - 1)
    }

    fn find_node(&mut self, node: Node) -> Option<Ref> {
        let nodes = &self.nodes;
        for (id, unlisted) in nodes.iter().enumerate().skip(self.node_index.len()) {
            self.node_index.insert_unique(hash_node(unlisted), id as u32, |&other| hash_node(&nodes[other as usize]));
        }
        self.node_index.find(hash_node(&node), |&other| nodes[other as usize] == node).map(|&twin| Ref(twin))
    }

    /// Gives the next mover its graph. Every leaf and node of a draft lies below some root.
    #[inline]
    pub fn add_root(&mut self, root: Ref) {
        self.roots.push(root);
    }
}
