//! A group as every report gives it.

use serde::Serialize;

use crate::group::{Group, PROC, SortId};

#[derive(Clone, Debug, Default, Serialize)]
pub struct GroupSummary {
    /// In cycle notation.
    pub generators: Vec<String>,
    /// `None` for a family of groups, such as `Sk` for every K.
    pub order: Option<String>,
    /// Processes count from 1.
    pub orbits: Vec<Vec<usize>>,
    /// The sorts other than `proc`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sorts: Vec<SortOrbits>,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SortOrbits {
    pub name: String,
    pub orbits: Vec<Vec<usize>>,
}

impl GroupSummary {
    pub fn of(group: &Group) -> GroupSummary {
        let (all, sorts) = (group.orbits(), group.sorts());
        let orbits = |sort: SortId| {
            let own = all.iter().filter(|orbit| sorts.sort_of(orbit[0]) == sort);
            own.map(|orbit| orbit.iter().map(|point| point - sorts.first(sort) + 1).collect()).collect()
        };
        let of_sort = |sort| SortOrbits { name: sorts.name(sort).to_owned(), orbits: orbits(sort) };
        GroupSummary {
            generators: group.generators().iter().map(|generator| sorts.show(generator)).collect(),
            order: Some(group.order().to_string()),
            orbits: orbits(PROC),
            sorts: sorts.all().skip(1).map(of_sort).collect(),
            name: group.name(),
        }
    }
}
