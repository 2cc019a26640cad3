//! The names of pins and latches, whose bits are told apart by an index.

use rustc_hash::FxHashMap;

const MOST_LISTED: usize = 16;

/// A name that can stand in an input word and on one line.
pub fn pin_name(raw: &str) -> String {
    raw.trim().trim_start_matches('\\').replace(|c: char| c.is_whitespace() || c.is_control() || ";,".contains(c), "_")
}

/// A list for a message, with the bits of one vector counted instead of listed.
pub fn abridge(names: &[String]) -> String {
    let runs = names.chunk_by(|a, b| a.ends_with(']') && vector_of(a) == vector_of(b));
    let mut items: Vec<String> = runs
        .map(|run| if let [first, _, _, .., last] = run { format!("{first} to {last}") } else { run.join(", ") })
        .collect();
    if items.len() > MOST_LISTED {
        let more = items.split_off(MOST_LISTED).len();
        items.push(format!("and {more} more"));
    }
    items.join(", ")
}

/// `a` for `a[1][0]`.
pub fn vector_of(mut name: &str) -> &str {
    while let Some((stem, _)) = split_index(name) {
        name = stem;
    }
    name
}

pub fn split_index(name: &str) -> Option<(&str, i64)> {
    let (stem, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    Some((stem, index.parse().ok()?))
}

/// The items with equal keys, in the order in which the keys first occur.
pub fn grouped<T, K: Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut positions) = (Vec::<Vec<T>>::new(), FxHashMap::default());
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(item);
    }
    groups
}
