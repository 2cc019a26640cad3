//! A group as every report gives it.

use serde::Serialize;

use crate::group::Group;

#[derive(Clone, Debug, Default, Serialize)]
pub struct GroupSummary {
    /// In cycle notation.
    pub generators: Vec<String>,
    /// `None` for a family of groups, such as `Sk` for every K.
    pub order: Option<String>,
    /// Processes count from 1.
    pub orbits: Vec<Vec<usize>>,
    pub name: Option<String>,
}

impl GroupSummary {
    pub fn of(group: &Group) -> GroupSummary {
        GroupSummary {
            generators: group.generators().iter().map(ToString::to_string).collect(),
            order: Some(group.order().to_string()),
            orbits: group.orbits().iter().map(|orbit| orbit.iter().map(|process| process + 1).collect()).collect(),
            name: group.name(),
        }
    }
}
