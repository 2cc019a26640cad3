//! Runs the built binary as a user would. One module a command, in one test crate to keep linking quick.

mod support;

mod check;
mod circuits;
mod editors;
mod fmt;
mod law;
mod lsp;
mod manual;
mod registers;
mod verify;
