//! Input words with few true signals, about one from each orbit, the simplest first.

use rustc_hash::FxHashSet;

use crate::group::{Permutation, Sorts};
use crate::ir::{Alphabet, Dice, Input, Letter, Signals};

/// A core has at most so many signals and movers, and so many cores have one size.
const LARGEST_CORE: usize = 4;
const CORES_OF_A_SIZE: usize = 256;
/// The steps that may follow a core, and how much less simple each makes it.
const TAILS: [(usize, usize); 4] = [(0, 0), (1, 1), (3, 3), (7, 5)];
const MOST_BACKGROUNDS: usize = 8;

/// The first steps of a word. It names the elements of each sort in the order of their first use.
#[derive(Clone)]
struct Core {
    word: Vec<Input>,
    size: usize,
    /// For each sort, how many it has named.
    used: Vec<usize>,
}

/// A signal or a mover, and each of its indices over a sort.
type Item = (u32, Vec<(usize, usize)>);

/// Those that a core may have. On an axis of another kind, they have one of the first two indices or the last.
fn items(signals: &Signals) -> Vec<Item> {
    let item = |signal: u32| {
        let ((family, position), mut points) = (signals.locate(signal), Vec::new());
        for (axis, index) in signals.families()[family].axes.iter().zip(position) {
            match axis.sort() {
                Some(sort) if index < LARGEST_CORE => points.push((sort, index)),
                None if index < 2 || index + 1 == signals.extent(axis) => {}
                Some(_) | None => return None,
            }
        }
        Some((signal, points))
    };
    signals.all().filter_map(item).collect()
}

impl Core {
    /// With the item's elements named, unless it skips one.
    fn naming(&self, (_, points): &Item) -> Option<Core> {
        let mut used = self.used.clone();
        for &(sort, index) in points {
            used[sort] = (index <= used[sort]).then_some(used[sort].max(index + 1))?;
        }
        Some(Core { word: self.word.clone(), size: self.size + 1, used })
    }

    /// With one more signal in its last step, or with one more step.
    fn grown<'a>(&'a self, signals: &'a [Item], movers: &'a [Item]) -> impl Iterator<Item = Core> {
        let joined = signals.iter().filter_map(|item| {
            let mut core = self.naming(item)?;
            let letter = &mut core.word.last_mut()?.signals;
            letter.insert(letter.binary_search(&item.0).err()?, item.0);
            Some(core)
        });
        let longer = if movers.is_empty() { signals } else { movers }.iter().filter_map(|item| {
            let mut core = self.naming(item)?;
            core.word.push(match movers {
                [] => Input { mover: 0, signals: vec![item.0] },
                _ => Input { mover: item.0, signals: Letter::new() },
            });
            Some(core)
        });
        joined.chain(longer)
    }
}

fn cores(alphabet: &Alphabet) -> Vec<Core> {
    let (signals, movers) = (items(&alphabet.inputs), items(&alphabet.movers));
    let word = if movers.is_empty() { vec![Input::default()] } else { Vec::new() };
    let mut cores = vec![Core { word, size: 0, used: vec![0; alphabet.sorts().all().len()] }];
    for size in 0..LARGEST_CORE {
        let (smaller, mut seen) = (cores.iter().filter(|core| core.size == size), FxHashSet::default());
        let grown = smaller.flat_map(|core| core.grown(&signals, &movers)).filter(|it| seen.insert(it.word.clone()));
        cores.extend(Vec::from_iter(grown.take(CORES_OF_A_SIZE)));
    }
    cores.retain(|core| !core.word.is_empty());
    cores
}

/// Whole inputs that are true throughout, since nothing may happen without an `enable` or a `ready`.
fn backgrounds(inputs: &Signals) -> Vec<Letter> {
    let (families, mut backgrounds) = (0..inputs.families().len(), vec![Letter::new()]);
    let of = |is_true: &dyn Fn(usize) -> bool| -> Letter {
        let signals = |family| inputs.first(family) as u32..inputs.first(family + 1) as u32;
        families.clone().filter(|&family| is_true(family)).flat_map(signals).collect()
    };
    let plain = of(&|family| inputs.families()[family].axes.iter().all(|axis| axis.sort().is_none()));
    let all_but_one = families.clone().map(|left_out| of(&|family| family != left_out));
    let only_one = families.clone().map(|only| of(&|family| family == only));
    for letter in [plain].into_iter().chain(all_but_one).chain([inputs.all().collect()]).chain(only_one) {
        if backgrounds.len() < MOST_BACKGROUNDS && !backgrounds.contains(&letter) {
            backgrounds.push(letter);
        }
    }
    backgrounds
}

struct Pattern {
    core: usize,
    background: usize,
    /// So many steps follow, with the signals of the core's last if it `is_held`, and otherwise with none.
    tail: usize,
    is_held: bool,
}

pub struct Words {
    cores: Vec<Core>,
    backgrounds: Vec<Letter>,
    patterns: Vec<Pattern>,
}

impl Words {
    /// An input takes `delay` steps to show.
    pub fn new(alphabet: &Alphabet, delay: usize) -> Words {
        let (cores, backgrounds, mut ranked) = (cores(alphabet), backgrounds(&alphabet.inputs), Vec::new());
        // Under an input of every process, the outputs turn on many draws.
        let weight = |background: usize| match &backgrounds[background][..] {
            [] => 0,
            letter if letter.iter().all(|&signal| alphabet.inputs.processes_of(signal).is_empty()) => 1,
            _ => 3,
        };
        let weights: Vec<usize> = (0..backgrounds.len()).map(weight).collect();
        for (core, Core { size, word, .. }) in cores.iter().enumerate() {
            let shows_on = |&background: &usize| {
                word.iter()
                    .flat_map(|it| &it.signals)
                    .all(|signal| backgrounds[background].binary_search(signal).is_err())
            };
            for (tail, cost) in TAILS.map(|(tail, cost)| (tail + delay, cost)) {
                let can_hold = tail > 0 && word.last().is_some_and(|last| !last.signals.is_empty());
                for is_held in [false].into_iter().chain(can_hold.then_some(true)) {
                    ranked.extend((0..backgrounds.len()).filter(shows_on).map(|background| {
                        (
                            (2 * size + cost + weights[background], word.len() + tail),
                            Pattern { core, background, tail, is_held },
                        )
                    }));
                }
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Words { cores, backgrounds, patterns: ranked.into_iter().map(|(_, pattern)| pattern).collect() }
    }

    pub fn get(&self, position: usize) -> Option<Vec<Input>> {
        let Pattern { core, background, tail, is_held } = *self.patterns.get(position)?;
        let mut word = self.cores[core].word.clone();
        let mut following = word[word.len() - 1].clone();
        following.signals.retain(|_| is_held);
        word.extend(std::iter::repeat_n(following, tail));
        for Input { signals, .. } in &mut word {
            signals.extend(&self.backgrounds[background]);
            signals.sort_unstable();
            signals.dedup();
        }
        Some(word)
    }
}

/// One of many ways to give a word's first elements other names. The first goes to those that the permutation moves,
/// above all to another of the `orbits` that the text has. Later ones go round each sort, or are random.
pub fn placing(sorts: &Sorts, orbits: &[usize], permutation: &Permutation, number: usize) -> Permutation {
    let (mut images, mut dice) = (Vec::new(), Dice::new(number as u64));
    for sort in sorts.all() {
        let mut points: Vec<u32> = sorts.range(sort).map(|point| point as u32).collect();
        points.sort_by_key(|&point| {
            let (point, image) = (point as usize, permutation.apply(point as usize));
            (orbits[point] == orbits[image], point == image)
        });
        if number.is_multiple_of(2) {
            points.rotate_left(number / 2 % sorts.size(sort));
        } else {
            (1..points.len()).for_each(|last| points.swap(last, dice.below(last as u64 + 1) as usize));
        }
        images.extend(points);
    }
    Permutation::from_images(images)
}
