//! Numbers about a model: chances, expected totals and long-run averages, at their least and most.

mod solver;

pub use solver::{Accuracy, Aim, Bounds, Mdp, MdpBuilder, Objective, Solver, Value, shares};
