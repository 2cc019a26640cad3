//! Finds where a block without a clock reads what it has yet to assign.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::choices::{Choice, choices};
use super::editor::Editor;
use super::outline::{declarations, mentions, reference};
use super::statements::{after_reference, assignment, loops, simple_statements};
use super::turns::Count;

/// Where a block without a clock gives a variable, or a part of it, a value at once.
struct Write {
    at: usize,
    reference: String,
    /// Where the value has arrived, as far as the branches around it show.
    reach: Range<usize>,
    /// The later branches that are taken only after its own.
    also: Vec<Range<usize>>,
    /// An argument of a task may only be read.
    is_certain: bool,
}

impl Write {
    fn reaches(&self, at: usize) -> bool {
        self.reach.contains(&at) || self.also.iter().any(|branch| branch.contains(&at))
    }
}

/// Whether one of two references is a part of the other.
pub fn covers(whole: &str, part: &str) -> bool {
    part.strip_prefix(whole).is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', '.']))
}

/// As with `t[0]` and `t[1]`.
fn are_apart(a: &str, b: &str) -> bool {
    let index = |it: &str| it.split_once('[')?.1.split(']').next()?.parse::<u64>().ok();
    index(a).zip(index(b)).is_some_and(|(a, b)| a != b)
}

/// Which of the writes lie in the range.
fn within(writes: &[Write], range: &Range<usize>) -> Range<usize> {
    let [start, end] = [range.start, range.end].map(|at| writes.partition_point(|write| write.at < at));
    start..end
}

/// Shortens the reach of each write to its branch. It goes on after the choice if every branch assigns the variable.
fn confine(editor: &Editor, body: Range<usize>, writes: &mut [Write]) {
    let tokens = editor.tokens;
    let leaves =
        |branch: &Range<usize>| branch.clone().any(|at| ["disable", "break", "continue"].contains(&tokens.get(at)));
    // For each block and test, where it last began, and the writes that are made if it fails and if it holds.
    let mut tested = FxHashMap::<(usize, String), (usize, [Vec<usize>; 2])>::default();
    for Choice { head, branches, test } in choices(editor, body) {
        let lasting = |branch| within(writes, branch).filter(|&it| writes[it].reach.end == usize::MAX).collect();
        let own: Vec<Vec<usize>> = branches.iter().map(lasting).collect();
        let mut made = own.clone();
        if let Some((key, is_negated)) = test {
            let sides = [usize::from(!is_negated), usize::from(is_negated)];
            let is_changed = |since: usize| {
                let mut between = writes[within(writes, &(since..head.start))].iter();
                between.any(|write| head.clone().any(|at| tokens.get(at) == tokens.get(write.at)))
            };
            let (_, earlier) = tested.remove(&key).filter(|(since, _)| !is_changed(*since)).unwrap_or_default();
            for (branch, side) in sides.into_iter().enumerate() {
                earlier[side].iter().for_each(|&it| writes[it].also.push(branches[branch].clone()));
                made[branch].extend(&earlier[side]);
            }
            tested.insert(key, (head.start, sides.map(|branch| made[branch].clone())));
        }
        let staying = branches.iter().zip(&made).filter(|(branch, _)| !leaves(branch));
        let names = |made: &Vec<usize>| made.iter().map(|&it| tokens.get(writes[it].at)).collect::<FxHashSet<_>>();
        let common = staying.map(|(_, made)| names(made)).reduce(|a, b| &a & &b);
        let end = branches.iter().map(|branch| branch.end).max().unwrap_or(head.end);
        for (branch, own) in branches.iter().zip(own) {
            for write in own {
                let write = &mut writes[write];
                if common.as_ref().is_none_or(|common| common.contains(tokens.get(write.at))) {
                    write.also.push(write.reach.start..branch.end);
                    write.reach.start = end;
                } else {
                    write.reach.end = branch.end;
                }
            }
        }
    }
}

/// A read of what the block has not yet assigned, but will.
pub fn early_read(editor: &Editor, body: Range<usize>, is_task: impl Fn(&str) -> bool) -> Option<usize> {
    let tokens = editor.tokens;
    // Each target with the end of its assignment, and the names whose value is not used.
    let mut set: Vec<(usize, usize)> = loops(tokens, body.clone()).into_iter().map(|(at, _)| (at, at + 1)).collect();
    let mut unread: FxHashSet<usize> = set.iter().map(|&(at, _)| at).collect();
    for declaration in declarations(tokens, body.clone()) {
        let at = declaration.at;
        set.extend((tokens.get(after_reference(tokens, at)) == "=").then_some((at, at + 1)));
        unread.insert(at);
    }
    for statement in simple_statements(tokens, body.clone()) {
        let head = tokens.get(statement.start);
        if let Some(it) = assignment(tokens, statement.start) {
            set.extend(it.targets.iter().filter(|_| it.is_blocking).map(|&at| (at, statement.end)));
            unread.extend(it.targets.iter().filter(|_| it.operator.len() == 1 || !it.is_blocking));
            // `q = q` is how some write a latch.
            let value = it.operator.end;
            let keeps = after_reference(tokens, value) + 1 == statement.end
                && reference(tokens, value) == reference(tokens, statement.start);
            unread.extend(keeps.then_some(value));
        } else if is_task(head) {
            // A task may set what it is given.
            let arguments = statement.filter(|&at| ["(", ","].contains(&tokens.before(at, 1)));
            for at in arguments {
                set.push((at, at));
                unread.insert(at);
            }
        } else if head.starts_with('$') {
            unread.extend(statement);
        }
    }
    set.sort();
    let write = |(at, end)| Write {
        at,
        reference: reference(tokens, at),
        reach: end..usize::MAX,
        also: Vec::new(),
        is_certain: end > at,
    };
    let mut writes: Vec<Write> = set.into_iter().map(write).collect();
    confine(editor, body.clone(), &mut writes);
    let mut by_name = FxHashMap::<&str, Vec<&Write>>::default();
    writes.iter().for_each(|write| by_name.entry(tokens.get(write.at)).or_default().push(write));

    let counts: Vec<Count> = loops(tokens, body.clone()).into_iter().filter_map(|it| Count::new(tokens, it)).collect();
    mentions(tokens, body.clone()).into_iter().filter(|at| !unread.contains(at)).find(|&at| {
        let Some(writes) = by_name.get(tokens.get(at)) else { return false };
        let (read, (before, after)) =
            (reference(tokens, at), writes.split_at(writes.partition_point(|it| it.at <= at)));
        let arrived = || before.iter().filter(|it| it.reaches(at) && !are_apart(&it.reference, &read));
        let is_assigned = |it: &&Write| it.is_certain && (covers(&it.reference, &read) || covers(&read, &it.reference));
        let is_ahead = |count: &Count| {
            let is_late = |it: &&Write| it.is_certain && count.writes_later(editor, at, it.at);
            writes.iter().any(is_late) && !arrived().any(|it| count.may_prepare(editor, at, it.at))
        };
        arrived().next().is_none() && after.iter().any(is_assigned)
            || counts.iter().filter(|count| count.tokens.contains(&at)).any(is_ahead)
    })
}
