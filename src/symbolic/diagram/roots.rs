//! The diagrams that someone holds, which a collection must keep.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Weak};

use super::store::{Edge, NO, YES};

/// A Boolean function. Equal functions of one [`Diagrams`](super::Diagrams) are equal values.
#[derive(Clone)]
pub struct Bdd {
    pub(super) edge: Edge,
    /// Its node lives as long as this does. A constant needs none.
    hold: Option<Arc<()>>,
}

impl PartialEq for Bdd {
    fn eq(&self, other: &Bdd) -> bool {
        self.edge == other.edge
    }
}

impl Eq for Bdd {}

impl Hash for Bdd {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.edge.hash(hasher);
    }
}

impl std::ops::Not for &Bdd {
    type Output = Bdd;

    fn not(self) -> Bdd {
        self.inverted_if(true)
    }
}

impl std::ops::Not for Bdd {
    type Output = Bdd;

    fn not(self) -> Bdd {
        !&self
    }
}

impl Bdd {
    pub fn is_false(&self) -> bool {
        self.edge == NO
    }

    pub fn is_true(&self) -> bool {
        self.edge == YES
    }

    pub fn inverted_if(&self, invert: bool) -> Bdd {
        Bdd { edge: self.edge.inverted_if(invert), hold: self.hold.clone() }
    }
}

#[derive(Default)]
pub struct Roots(Vec<(Edge, Weak<()>)>);

impl Roots {
    pub fn hold(&mut self, edge: Edge) -> Bdd {
        if edge == YES || edge == NO {
            return Bdd { edge, hold: None };
        }
        if self.0.len() == self.0.capacity() {
            self.0.retain(|(_, hold)| hold.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        let hold = Arc::new(());
        self.0.push((edge, Arc::downgrade(&hold)));
        Bdd { edge, hold: Some(hold) }
    }

    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        self.0.iter().filter(|(_, hold)| hold.strong_count() > 0).map(|&(edge, _)| edge)
    }
}
