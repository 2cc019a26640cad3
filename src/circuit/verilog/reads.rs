//! Marks the blocks without a clock, so that `stale` can find them in the elaborated design.

use rustc_hash::{FxHashMap, FxHashSet};

use super::editor::{Editor, unsupported};
use super::outline::{declarations, mentions};
use super::sources::{Spot, Units};
use super::statements::{Procedure, assignment, simple_statements};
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

impl Block {
    fn new(editor: &Editor, procedure: &Procedure) -> Block {
        let (tokens, body) = (editor.tokens, procedure.body(editor.tokens));
        let mut unread: FxHashSet<usize> = declarations(tokens, body.clone()).iter().map(|it| it.at).collect();
        let (mut scheduled, mut assigned) = (FxHashSet::default(), FxHashSet::default());
        for it in simple_statements(tokens, body.clone()).into_iter().filter_map(|it| assignment(tokens, it.start)) {
            let is_at_once = it.is_blocking || procedure.keyword != "always";
            if is_at_once { &mut assigned } else { &mut scheduled }.extend(it.targets.iter().map(|&at| tokens.get(at)));
            unread.extend(it.targets.iter().filter(|_| it.operator.len() == 1 || !it.is_blocking));
        }
        let reads = mentions(tokens, body).into_iter().rev().filter(|at| !unread.contains(at));
        Block {
            start: editor.spot(procedure.tokens.start),
            reads: reads.map(|at| (tokens.get(at).to_owned(), editor.spot(at))).collect(),
            scheduled: scheduled.difference(&assigned).map(|&name| name.to_owned()).collect(),
        }
    }

    pub fn is_woken_by(&self, variable: &str) -> bool {
        names(variable).any(|name| self.scheduled.contains(name))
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
        blocks.push(Block::new(editor, procedure));
    }
}
