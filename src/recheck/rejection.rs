//! Why a certificate is not confirmed.

use crate::limits::{Limit, Stop};

pub enum Rejection {
    /// Why the certificate does not prove its claim about this model.
    Refused(String),
    Stop(Stop),
}

pub type Checked<T> = Result<T, Rejection>;

impl From<Stop> for Rejection {
    fn from(stop: Stop) -> Rejection {
        Rejection::Stop(stop)
    }
}

impl From<Limit> for Rejection {
    fn from(limit: Limit) -> Rejection {
        Rejection::Stop(limit.into())
    }
}

impl Rejection {
    pub(super) fn absent_state(position: usize) -> Rejection {
        Rejection::Refused(format!("state {position} of the proof is repeated, or the model does not reach it"))
    }

    pub(super) fn unlisted_state() -> Rejection {
        Rejection::Refused("the model reaches a state that the proof does not list".to_owned())
    }
}

pub fn require(condition: bool, otherwise: impl FnOnce() -> String) -> Checked<()> {
    if condition { Ok(()) } else { Err(Rejection::Refused(otherwise())) }
}
