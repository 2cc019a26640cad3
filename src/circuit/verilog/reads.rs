//! Marks the blocks without a clock, so that `stale` can find them in the elaborated design.

use rustc_hash::{FxHashMap, FxHashSet};

use super::editor::{Editor, unsupported};
use super::keywords::is_name;
use super::outline::{declarations, mentions};
use super::sources::{Spot, Units};
use super::statements::{Assignment, Procedure, after_reference, assignment, simple_statements};
use super::tokens::Tokens;
use crate::diagnostic::Diagnostic;

/// What the name of a wire begins with that only one block tests. The number of that block follows.
pub const TESTED: &str = "ptxc_tested_";

pub struct Block {
    start: Spot,
    /// Where it first reads each name.
    reads: FxHashMap<String, Spot>,
    /// What it assigns only with `<=`, so that a change wakes it again.
    scheduled: FxHashSet<String>,
}

/// From the innermost outwards.
fn names(path: &str) -> impl Iterator<Item = &str> {
    path.trim_start_matches('\\').rsplit('.').filter_map(|name| name.split('[').next())
}

/// The variables that an assignment sets, and their members.
fn set_by<'a>(tokens: &Tokens<'a>, assignment: &Assignment) -> Vec<&'a str> {
    let members =
        |&at: &usize| (at..after_reference(tokens, at)).filter(move |&it| it == at || tokens.before(it, 1) == ".");
    assignment.targets.iter().flat_map(members).map(|at| tokens.get(at)).collect()
}

impl Block {
    /// Any call may set what is `set_by_calls`.
    fn new(editor: &Editor, procedure: &Procedure, set_by_calls: &FxHashSet<&str>) -> Block {
        let (tokens, body) = (editor.tokens, procedure.body(editor.tokens));
        let mut unread: FxHashSet<usize> = declarations(tokens, body.clone()).iter().map(|it| it.at).collect();
        let (mut scheduled, mut assigned) = (FxHashSet::default(), FxHashSet::default());
        for statement in simple_statements(tokens, body.clone()) {
            let Some(it) = assignment(tokens, statement.start) else {
                // A task may set what it is given.
                let is_call = is_name(tokens.get(statement.start));
                assigned.extend(statement.filter(|_| is_call).map(|at| tokens.get(at)));
                continue;
            };
            let is_at_once = it.is_blocking || procedure.keyword != "always";
            if is_at_once { &mut assigned } else { &mut scheduled }.extend(set_by(tokens, &it));
            unread.extend(it.targets.iter().filter(|_| it.operator.len() == 1 || !it.is_blocking));
        }
        scheduled.retain(|name| !assigned.contains(name) && !set_by_calls.contains(name));
        let reads = mentions(tokens, body).into_iter().rev().filter(|at| !unread.contains(at));
        Block {
            start: editor.spot(procedure.tokens.start),
            reads: reads.map(|at| (tokens.get(at).to_owned(), editor.spot(at))).collect(),
            scheduled: scheduled.into_iter().map(str::to_owned).collect(),
        }
    }

    pub fn is_woken_by(&self, variable: &str) -> bool {
        names(variable).next().is_some_and(|name| self.scheduled.contains(name))
    }

    pub fn early_read(&self, variable: &str, sources: &Units) -> Diagnostic {
        let read = names(variable).find_map(|name| self.reads.get_key_value(name));
        let name = read.map(|(name, _)| name.as_str()).or(names(variable).next()).unwrap_or_default();
        let error = unsupported(format!("this block reads `{name}` before it assigns it"))
            .note("a simulator reads the value from the block's last run, and synthesis the new one")
            .help("assign it on every path before it is read, or in a block of its own");
        sources.mark(error, Some(read.map_or(self.start, |(_, &spot)| spot)))
    }
}

/// Each block tests a wire of its own and sets a variable by it. That ties its process to its results.
pub fn mark_blocks(editor: &mut Editor, blocks: &mut Vec<Block>) {
    let tokens = editor.tokens;
    let subroutines = editor.outline.procedures.iter().filter(|it| it.is_subroutine());
    let called = subroutines.flat_map(|it| simple_statements(tokens, it.body(tokens)));
    let at_once = called.filter_map(|it| assignment(tokens, it.start)).filter(|it| it.is_blocking);
    let set_by_calls: FxHashSet<&str> = at_once.flat_map(|it| set_by(tokens, &it)).collect();
    for procedure in editor.outline.procedures.iter().filter(|it| it.is_always() && !it.is_clocked(tokens)) {
        let statements = simple_statements(tokens, procedure.body(tokens));
        if statements.iter().all(|it| ["assert", "assume", "cover"].contains(&tokens.get(it.start))) {
            continue;
        }
        let (start, last, number) = (procedure.tokens.start, procedure.tokens.end - 1, blocks.len());
        let (tested, set) = (format!("{TESTED}{number}"), format!("ptxc_set_{number}"));
        let is_alone_in_generate = [")", "else", ":", "default"].contains(&tokens.before(start, 1));
        let (begin, end) = if is_alone_in_generate { ("begin", "end") } else { ("", "") };
        if procedure.keyword == "always_latch" {
            // Yosys wants all that such a block sets to be a latch.
            editor.edited.replace(start, "always @*");
        }
        editor.edited.prepend(start, &format!(" {begin} wire {tested} = 0; reg {set}; "));
        editor.edited.prepend(procedure.body(tokens).start, &format!(" begin {set} = 0; if ({tested}) {set} = 1; "));
        editor.edited.append(last, &format!(" end {end} "));
        blocks.push(Block::new(editor, procedure, &set_by_calls));
    }
}
