//! Runs the built binary as a user would. One module a command, in one test crate to keep linking quick.

mod support;

mod arbiters;
mod audit;
mod beyond;
mod buses;
mod certificates;
mod check;
mod circuits;
mod editors;
mod estimates;
mod examples;
mod fmt;
mod gap;
mod handshakes;
mod large;
mod law;
mod library;
mod limits;
mod loads;
mod lsp;
mod manual;
mod measure;
mod registers;
mod released;
mod reuse;
mod run;
mod structure;
mod sweep;
mod symmetry;
mod unknowns;
mod vacuity;
mod values;
mod verify;
mod wide;
