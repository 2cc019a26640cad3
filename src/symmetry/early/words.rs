//! Input words with few true signals, about one from each orbit, the simplest first.

use rustc_hash::FxHashSet;

use crate::group::{Permutation, Sorts};
use crate::ir::{Alphabet, Carrier, Dice, Input, Letter, Signals};

/// A core has at most so many signals and movers, and so many cores have one size.
const LARGEST_CORE: usize = 4;
const CORES_OF_A_SIZE: usize = 256;
const CANDIDATES_FOR_A_CORE: usize = 4;
/// The steps that may follow a core, and how much less simple each makes it.
const TAILS: [(usize, usize); 4] = [(0, 0), (1, 1), (3, 3), (7, 5)];
const MOST_BACKGROUNDS: usize = 8;

/// The first steps of a word. It names the elements of each sort in the order of their first use.
#[derive(Clone)]
struct Core {
    word: Vec<Input>,
    size: usize,
    /// How much less simple it is than the empty one.
    cost: usize,
    /// For each sort, how many it has named.
    used: Vec<usize>,
}

/// A signal or a mover, and each of its indices over a sort.
pub type Item = (u32, Vec<(usize, usize)>);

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

/// Makes letters in which each signal that carries a value has at most one, and has one if it must.
pub struct Letters {
    /// For each input signal, the first value of its element, or else itself.
    elements: Vec<u32>,
    /// The values that have to be there: the first of a range, and the last of a sort, which cores leave unnamed.
    pub plain: Letter,
}

impl Letters {
    pub fn new(inputs: &Signals) -> Letters {
        let (mut elements, mut plain) = (Vec::from_iter(inputs.all()), Letter::new());
        for Carrier { signals, is_optional, is_of_sort } in inputs.carriers() {
            elements[signals.start as usize..signals.end as usize].fill(signals.start);
            plain.extend((!is_optional).then_some(if is_of_sort { signals.end - 1 } else { signals.start }));
        }
        Letters { elements, plain }
    }

    /// Each element has the first value that these give it.
    pub fn of<'a>(&'a self, signals: impl IntoIterator<Item = &'a u32>) -> Letter {
        let mut letter: Letter = signals.into_iter().chain(&self.plain).copied().collect();
        letter.sort_by_key(|&signal| self.elements[signal as usize]);
        letter.dedup_by_key(|signal| self.elements[*signal as usize]);
        letter
    }

    pub fn is_plain(&self, signal: u32) -> bool {
        self.plain.binary_search(&signal).is_ok()
    }
}

/// Whether they differ in one element alone, as two requests for the same thing do. Those are worth most.
fn are_rivals((_, one): &Item, (_, other): &Item) -> bool {
    one.len() == other.len() && one.iter().zip(other).filter(|(a, b)| a != b).count() == 1
}

impl Core {
    /// With the item's elements named, unless it skips one.
    fn naming(&self, (_, points): &Item) -> Option<Core> {
        let mut used = self.used.clone();
        for &(sort, index) in points {
            used[sort] = (index <= used[sort]).then_some(used[sort].max(index + 1))?;
        }
        Some(Core { word: self.word.clone(), size: self.size + 1, cost: self.cost + 2, used })
    }

    /// With one more signal in its last step, or with one more step.
    fn grown<'a>(&'a self, [signals, movers]: [&'a [Item]; 2], letters: &'a Letters) -> impl Iterator<Item = Core> {
        let joined = signals.iter().filter_map(|item| {
            let mut core = self.naming(item)?;
            let letter = &mut core.word.last_mut()?.signals;
            let has_rival = |other: &Item| letter.contains(&other.0) && are_rivals(item, other);
            core.cost -= usize::from(signals.iter().any(has_rival));
            let element = |&signal: &u32| letters.elements[signal as usize];
            letter.insert(letter.binary_search_by_key(&element(&item.0), element).err()?, item.0);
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

fn cores(alphabet: &Alphabet, [signals, movers]: [&[Item]; 2], letters: &Letters) -> Vec<Core> {
    let word = if movers.is_empty() { vec![Input::default()] } else { Vec::new() };
    let mut cores = vec![Core { word, size: 0, cost: 0, used: vec![0; alphabet.sorts().all().len()] }];
    for size in 0..LARGEST_CORE {
        let (smaller, mut seen) = (cores.iter().filter(|core| core.size == size), FxHashSet::default());
        let grown =
            smaller.flat_map(|core| core.grown([signals, movers], letters)).filter(|it| seen.insert(it.word.clone()));
        let mut grown = Vec::from_iter(grown.take(CANDIDATES_FOR_A_CORE * CORES_OF_A_SIZE));
        grown.sort_by_key(|core| core.cost);
        cores.extend(grown.into_iter().take(CORES_OF_A_SIZE));
    }
    cores.retain(|core| !core.word.is_empty());
    cores
}

/// Whole inputs that are true throughout, or have their last value, since nothing may happen without an `enable` or a
/// `ready`.
fn backgrounds(inputs: &Signals, letters: &Letters) -> Vec<Letter> {
    let (families, mut backgrounds) = (0..inputs.families().len(), vec![letters.plain.clone()]);
    let of = |is_true: &dyn Fn(usize) -> bool| -> Letter {
        let signals = |family| inputs.first(family) as u32..inputs.first(family + 1) as u32;
        letters.of(&Vec::from_iter(families.clone().filter(|&family| is_true(family)).flat_map(signals).rev()))
    };
    let plain = of(&|family| inputs.families()[family].axes.iter().all(|axis| axis.sort().is_none()));
    let all_but_one = families.clone().map(|left_out| of(&|family| family != left_out));
    let only_one = families.clone().map(|only| of(&|family| family == only));
    for letter in [plain].into_iter().chain(all_but_one).chain([of(&|_| true)]).chain(only_one) {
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
    pub letters: Letters,
    pub signals: Vec<Item>,
    pub movers: Vec<Item>,
    cores: Vec<Core>,
    backgrounds: Vec<Letter>,
    patterns: Vec<Pattern>,
}

impl Words {
    /// An input takes `delay` steps to show.
    pub fn new(alphabet: &Alphabet, delay: usize) -> Words {
        let (letters, movers) = (Letters::new(&alphabet.inputs), items(&alphabet.movers));
        let signals = Vec::from_iter(items(&alphabet.inputs).into_iter().filter(|item| !letters.is_plain(item.0)));
        let (cores, mut ranked) = (cores(alphabet, [&signals, &movers], &letters), Vec::new());
        let backgrounds = backgrounds(&alphabet.inputs, &letters);
        // Under an input of every process, the outputs turn on many draws.
        let is_light = |&signal: &u32| letters.is_plain(signal) || alphabet.inputs.processes_of(signal).is_empty();
        let weight = |background: usize| match background {
            0 => 0,
            _ if backgrounds[background].iter().all(is_light) => 1,
            _ => 3,
        };
        let weights: Vec<usize> = (0..backgrounds.len()).map(weight).collect();
        for (core, Core { cost: own, word, .. }) in cores.iter().enumerate() {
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
                            (own + cost + weights[background], word.len() + tail),
                            Pattern { core, background, tail, is_held },
                        )
                    }));
                }
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let patterns = ranked.into_iter().map(|(_, pattern)| pattern).collect();
        Words { letters, signals, movers, cores, backgrounds, patterns }
    }

    pub fn get(&self, position: usize) -> Option<Vec<Input>> {
        let Pattern { core, background, tail, is_held } = *self.patterns.get(position)?;
        let mut word = self.cores[core].word.clone();
        let mut following = word[word.len() - 1].clone();
        following.signals.retain(|_| is_held);
        word.extend(std::iter::repeat_n(following, tail));
        for Input { signals, .. } in &mut word {
            *signals = self.letters.of(signals.iter().chain(&self.backgrounds[background]));
        }
        Some(word)
    }
}

/// One of many ways to give a word's first elements other names. The first goes to those that the permutation moves,
/// above all to another of the `orbits` that the text has. Later ones go round each sort in steps of two, from its
/// end, and every fourth is random.
pub fn placing(sorts: &Sorts, orbits: &[usize], permutation: &Permutation, number: usize) -> Permutation {
    let (mut images, mut dice) = (Vec::new(), Dice::new(number as u64));
    for sort in sorts.all() {
        let mut points: Vec<u32> = sorts.range(sort).map(|point| point as u32).collect();
        points.sort_by_key(|&point| {
            let (point, image) = (point as usize, permutation.apply(point as usize));
            (orbits[point] == orbits[image], point == image)
        });
        if number % 4 == 3 {
            dice.shuffle(&mut points);
        } else {
            let (back, size) = (2 * (number - number / 4), sorts.size(sort));
            points.rotate_right((back + back / size * usize::from(size.is_multiple_of(2))) % size);
        }
        images.extend(points);
    }
    Permutation::from_images(images)
}
