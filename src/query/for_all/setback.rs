//! Why a method gave no proof, and which of those reasons to give.

use crate::limits::Limit;
use crate::verify::every_k::{Family, Obstacle};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// What all of them need.
    Any,
    /// Of this many processes.
    Views(usize),
    Counting,
}

pub struct Setback {
    pub method: Method,
    pub obstacle: Obstacle,
}

/// From what tells the user least to what tells most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    NotCovered,
    TooMuchWork,
    TooCoarse,
    UsersLimit,
    FaultInPtxc,
}

impl Setback {
    pub fn cause(&self) -> Cause {
        match &self.obstacle {
            Obstacle::Unsupported(..) => Cause::NotCovered,
            Obstacle::Limit(limit) if limit.is_users() => Cause::UsersLimit,
            Obstacle::Limit(_) => Cause::TooMuchWork,
            Obstacle::Run { .. } | Obstacle::Cycle => Cause::TooCoarse,
            Obstacle::SelfCheck(..) => Cause::FaultInPtxc,
        }
    }

    fn is_by_views(&self) -> bool {
        matches!(self.method, Method::Views(_))
    }

    pub fn reason(&self, family: &Family) -> String {
        let method = match self.method {
            Method::Any => "the proof".to_owned(),
            Method::Views(_) if self.cause() == Cause::NotCovered => "view abstraction".to_owned(),
            Method::Views(size) => format!("view abstraction on {size} processes"),
            Method::Counting => "counter abstraction".to_owned(),
        };
        match &self.obstacle {
            Obstacle::Unsupported(span, what) => format!("{method} does not cover {what} ({})", family.quote(*span)),
            Obstacle::Run { error: None, .. } => format!("{method} cannot rule out a run that breaks the claim"),
            Obstacle::Run { error: Some((span, what)), .. } => {
                format!("{method} cannot rule out a run-time error: {what} ({})", family.quote(*span))
            }
            Obstacle::Cycle => format!("{method} has a fair cycle without the goal in which no process drops out"),
            Obstacle::SelfCheck(value, what) => format!(
                "{method} gave a proof that {what} for {} = {value}, which is a fault in ptxc; please report it",
                family.constant
            ),
            Obstacle::Limit(Limit::Work(_) | Limit::Branches) => format!("{method} takes too much work"),
            Obstacle::Limit(limit) => limit.to_string(),
        }
    }
}

/// The attempt that tells most, and the last one of the other method. Between equals, a run of views reads better
/// than one of counts; and counts cover more constructs, so what they do not is the real obstacle.
pub fn most_telling(attempts: &[Setback]) -> Option<(&Setback, Option<&Setback>)> {
    let is_preferred = |attempt: &Setback| attempt.is_by_views() == (attempt.cause() != Cause::NotCovered);
    let chief = attempts.iter().max_by_key(|attempt| (attempt.cause(), is_preferred(attempt)))?;
    Some((chief, attempts.iter().rfind(|attempt| attempt.is_by_views() != chief.is_by_views())))
}
