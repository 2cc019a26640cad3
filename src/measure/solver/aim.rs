//! Which extreme is wanted.

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Aim {
    Least,
    Most,
}

impl Aim {
    pub fn opposite(self) -> Aim {
        if self == Aim::Most { Aim::Least } else { Aim::Most }
    }

    #[inline]
    pub(super) fn prefers<T: PartialOrd>(self, value: &T, other: &T) -> bool {
        if self == Aim::Most { value > other } else { value < other }
    }
}
