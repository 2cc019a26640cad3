//! Makes an index that is out of range mean to Yosys's own reader what it means to a simulator.
//!
//! That reader drops the high bits and the sign of an array's index, runs the dimensions of an array together, and
//! misplaces a write to a vector that is not numbered down to 0, or that is partly outside.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::classic::needs_slang;
use super::editor::Editor;
use super::outline::{Declaration, Meaning, Module, continuous_assignments, mentions};
use super::statements::{Assignment, after_reference, assignment, loops, simple_statements};

/// Of arrays in the indices of arrays. The text grows fivefold with each.
const DEEPEST_INDEX: usize = 4;

struct Selects<'e, 'a> {
    editor: &'e mut Editor<'a>,
    module: &'a Module<'a>,
    /// The loops of each variable. Yosys unrolls them, so that it is a constant there.
    loops: FxHashMap<&'a str, Vec<Range<usize>>>,
    /// The assignments, by their start, each with its end.
    assignments: FxHashMap<usize, (Assignment, usize)>,
    targets: FxHashSet<usize>,
}

/// The value of an index, with a sign and with room to spare.
fn signed(index: &str) -> String {
    format!("(({index}) < 1'sb0 ? $signed({index}) : $signed({{1'b0, $unsigned({index})}}))")
}

impl Selects<'_, '_> {
    fn signals(&self, at: usize) -> impl Iterator<Item = &Declaration> {
        self.module.declarations(self.editor.tokens.get(at)).iter().filter(|it| it.meaning == Meaning::Signal)
    }

    fn dimensions_of(&self, declaration: &Declaration) -> usize {
        let named_type = self.editor.tokens.before(declaration.first, 1);
        declaration.dimensions + self.editor.shared.type_dimensions(Some(self.module), named_type).unwrap_or(0)
    }

    /// Of the declaration that is nearest before it.
    fn dimensions(&self, at: usize) -> usize {
        let is_visible = |declaration: &&Declaration| {
            self.editor.outline.procedure(declaration.at).is_none_or(|procedure| procedure.tokens.contains(&at))
        };
        let visible = || self.signals(at).filter(is_visible);
        visible().filter(|it| it.at < at).last().or(visible().next()).map_or(0, |it| self.dimensions_of(it))
    }

    fn counts_down_to_zero(&self, declaration: &Declaration) -> bool {
        let tokens = self.editor.tokens;
        match declaration.packed(tokens) {
            Some(range) => [tokens.before(range.end, 2), tokens.before(range.end, 1)] == [":", "0"],
            None => {
                self.editor.shared.type_dimensions(Some(self.module), tokens.before(declaration.first, 1)).is_none()
            }
        }
    }

    /// What is in each pair of brackets after the name.
    fn selects(&self, at: usize) -> Vec<Range<usize>> {
        let (tokens, end) = (self.editor.tokens, after_reference(self.editor.tokens, at));
        let next = |open: usize| tokens.inside(open).filter(|_| open < end && tokens.get(open) == "[");
        std::iter::successors(next(at + 1), |select| next(select.end + 1)).collect()
    }

    fn varies(&self, select: &Range<usize>) -> bool {
        let is_counter = |at: usize| {
            self.loops.get(self.editor.tokens.get(at)).into_iter().flatten().any(|range| range.contains(&at))
        };
        self.editor
            .variables(select.clone())
            .into_iter()
            .any(|at| !is_counter(at) && self.editor.tokens.get(at + 1) != "(")
    }

    /// The indices of the array's word that is named here, if they may be out of range unseen.
    fn doubtful_indices(&self, at: usize) -> Option<Vec<Range<usize>>> {
        let (mut selects, dimensions) = (self.selects(at), self.dimensions(at));
        let is_declared_here = self.module.declarations(self.editor.tokens.get(at)).iter().any(|it| it.at == at);
        if dimensions == 0 || selects.len() < dimensions || is_declared_here {
            return None;
        }
        selects.truncate(dimensions);
        let is_counted = |select: &Range<usize>| dimensions > 1 && !self.editor.variables(select.clone()).is_empty();
        selects.iter().any(|select| self.varies(select) || is_counted(select)).then_some(selects)
    }

    /// The condition that its indices are in range, and the word. Nothing if they lie too deep.
    fn word(&self, at: usize, indices: &[Range<usize>], depth: usize) -> Option<(String, String)> {
        let name = self.editor.tokens.line(at..at + 1);
        let (mut conditions, mut word) = (Vec::new(), name.clone());
        for (index, dimension) in indices.iter().zip(1..) {
            let index = self.guarded(index.clone(), depth + 1)?;
            conditions.push(format!(
                "!(({index}) < 1'sb0) && $unsigned({index}) >= $low({name}, {dimension}) \
                 && $unsigned({index}) <= $high({name}, {dimension})"
            ));
            word += &format!("[$unsigned({index})]");
        }
        Some((conditions.join(" && "), word))
    }

    /// The expression, with an x for each word that is out of range.
    fn guarded(&self, range: Range<usize>, depth: usize) -> Option<String> {
        let (tokens, mut text, mut copied) = (self.editor.tokens, String::new(), range.start);
        for at in mentions(tokens, range.clone()) {
            if let Some(indices) = self.doubtful_indices(at).filter(|_| at >= copied) {
                let (condition, word) = (depth < DEEPEST_INDEX).then(|| self.word(at, &indices, depth))??;
                let (rest, end) = (indices.last()?.end + 1, after_reference(tokens, at));
                let value = word + &self.guarded(rest..end, depth + 1)?;
                text += &format!("{}({condition} ? {value} : $signed({{{value}}} + 1'bx))", tokens.line(copied..at));
                copied = end;
            }
        }
        Some(text + &tokens.line(copied..range.end))
    }

    /// The last select of the target here, if it is of a vector and Yosys may misplace it.
    fn doubtful_part(&self, at: usize) -> Option<Range<usize>> {
        let (selects, dimensions) = (self.selects(at), self.dimensions(at));
        let last = selects.last().filter(|last| selects.len() == dimensions + 1 && self.varies(last))?;
        let is_plain = self.part(last).is_none() && self.signals(at).all(|it| self.counts_down_to_zero(it));
        (!is_plain).then(|| last.clone())
    }

    /// Where the `+:` or `-:` of a select is.
    fn part(&self, select: &Range<usize>) -> Option<usize> {
        let (tokens, mut last) = (self.editor.tokens, "");
        let mut is_part = |token| ["+", "-"].contains(&std::mem::replace(&mut last, token)) && token == ":";
        let mut outer =
            std::iter::successors(Some(select.start), |&at| Some(tokens.after(at)).filter(|&it| it < select.end));
        outer.find(|&at| is_part(tokens.get(at))).map(|colon| colon - 1)
    }

    /// A write to some bits of `vector`, as one to each bit under a mask.
    fn write_part(&self, at: usize, vector: &str, select: Range<usize>, operator: &str, value: &str) -> Option<String> {
        let (tokens, sign) = (self.editor.tokens, self.part(&select));
        let index = signed(&self.guarded(select.start..sign.unwrap_or(select.end), 1)?);
        let width = sign.map_or("1".to_owned(), |sign| tokens.line(sign + 2..select.end));
        let width = format!("$signed({{1'b0, $unsigned({width})}})");
        let lowest =
            if sign.is_some_and(|it| tokens.get(it) == "-") { format!("({index} - {width} + 1)") } else { index };
        let (name, dimension) = (tokens.line(at..at + 1), self.dimensions(at) + 1);
        let [left, right] = ["left", "right"].map(|end| format!("$signed(${end}({name}, {dimension}))"));
        let size = format!("({left} < {right} ? {right} - {left} + 1 : {left} - {right} + 1)");
        Some(format!(
            "begin (* nosync *) reg [{width} - 1:0] ptxc_value; (* nosync *) reg signed [65:0] ptxc_by; \
             (* nosync *) reg [{size} + {width} - 1:0] ptxc_mask, ptxc_data; (* nosync *) integer ptxc_bit; \
             ptxc_value = {value}; ptxc_by = {left} < {right} ? {right} - {lowest} + 1 : {lowest} - {right} + {width}; \
             ptxc_mask = {{{width}{{1'b1}}}} << ptxc_by; ptxc_data = ptxc_value << ptxc_by; \
             for (ptxc_bit = 0; ptxc_bit < {size}; ptxc_bit = ptxc_bit + 1) if (ptxc_mask[ptxc_bit + {width}]) \
             {vector}[{left} < {right} ? {right} - ptxc_bit : {right} + ptxc_bit] {operator} ptxc_data[ptxc_bit + {width}]; end"
        ))
    }

    /// The statement that begins with this target, and its end. Nothing if it has no such form.
    fn write(&self, at: usize) -> Option<(String, usize)> {
        let (tokens, (assignment, end)) = (self.editor.tokens, self.assignments.get(&at)?);
        let (operator, mut start) = (tokens.line(assignment.operator.clone()), assignment.operator.end);
        start = if tokens.get(start) == "#" { tokens.after(start + 1) } else { start };
        let value = self.guarded(start..end - 1, 0)?;
        let words = self.selects(at).into_iter().take(self.dimensions(at)).collect::<Vec<_>>();
        let (condition, word) = self.word(at, &words, 0)?;
        let statement = match self.doubtful_part(at) {
            Some(_) if !["=", "<="].contains(&operator.trim()) => return None,
            Some(select) => self.write_part(at, &word, select, &operator, &value)?,
            None => format!(
                "{word}{} {operator} {value};",
                self.guarded(words.last()?.end + 1..assignment.operator.start, 1)?
            ),
        };
        Some((if words.is_empty() { statement } else { format!("begin if ({condition}) {statement} end") }, *end))
    }

    /// The text from the name here on, and its end, if it needs another.
    fn rewritten(&self, at: usize) -> Option<Option<(String, usize)>> {
        let (is_word, end) = (self.doubtful_indices(at).is_some(), after_reference(self.editor.tokens, at));
        if self.targets.contains(&at) {
            (is_word || self.doubtful_part(at).is_some()).then(|| self.write(at))
        } else {
            is_word.then(|| Some((self.guarded(at..end, 0)?, end)))
        }
    }

    /// What Yosys would misread in the selects here, and no rewriting mends.
    fn obstacle(&self, at: usize) -> Option<&'static str> {
        let (tokens, is_target) = (self.editor.tokens, self.targets.contains(&at));
        let mut members = (at..after_reference(tokens, at)).filter(|&member| tokens.before(member, 1) == ".");
        let is_doubtful = |member| match self.signals(at).next() {
            Some(_) => self.selects(member).iter().any(|select| self.varies(select)),
            None => self.doubtful_indices(member).is_some() || is_target && self.doubtful_part(member).is_some(),
        };
        let (selects, dimensions) = (self.selects(at), self.dimensions(at));
        if members.any(is_doubtful) {
            Some("a variable index into a member")
        } else if dimensions > 0
            && selects.len() > dimensions
            && !self.signals(at).all(|it| self.counts_down_to_zero(it))
        {
            Some("a select in an array's word that is not numbered down to 0")
        } else if is_target && !self.assignments.contains_key(&at) && selects.iter().any(|it| self.varies(it)) {
            Some("a variable index in such a place")
        } else {
            None
        }
    }

    fn guard_declaration(&mut self, declaration: &Declaration) {
        let tokens = self.editor.tokens;
        let name = tokens.line(declaration.at..declaration.at + 1);
        let end = tokens.find(declaration.at..self.module.tokens.end, |token| [";", ")"].contains(&token));
        let Some(end) = end.filter(|&end| tokens.get(end) == ";") else { return };
        let is_negative = (1..=self.dimensions_of(declaration)).map(|it| format!("$signed($low({name}, {it})) < 0"));
        let error = needs_slang("an array with a negative index");
        let refusal = self.editor.refusal_if(&is_negative.collect::<Vec<_>>().join(" || "), declaration.at, error);
        self.editor.edited.append(end, &refusal);
    }

    /// It would gather all the continuous assignments to arrays in one block, where the last to a word wins.
    fn separate_drivers(&mut self, at: usize) {
        let (tokens, assignments) = (self.editor.tokens, continuous_assignments(self.editor.tokens, at));
        let sets_word = |(_, it): &(usize, Assignment)| it.targets.iter().any(|&target| self.dimensions(target) > 0);
        let is_sole_item = [")", "else", ":"].contains(&tokens.before(at, 1));
        if assignments.iter().any(sets_word) && tokens.get(at + 1) != "(" {
            self.editor.edited.replace(at, if is_sole_item { "begin always @*" } else { "always @*" });
            assignments[1..].iter().for_each(|(start, _)| self.editor.edited.replace(start - 1, "; always @* "));
            let end = tokens.find(at..self.module.tokens.end, |token| token == ";").filter(|_| is_sole_item);
            end.into_iter().for_each(|end| self.editor.edited.append(end, " end "));
        }
    }

    fn rewrite(&mut self) {
        let (tokens, module, mut done) = (self.editor.tokens, self.module, 0);
        for at in mentions(tokens, module.tokens.clone()) {
            if let Some(what) = self.obstacle(at) {
                self.editor.refuse(at, needs_slang(what));
            }
            match (at >= done).then(|| self.rewritten(at)).flatten() {
                Some(Some((text, end))) => {
                    self.editor.edited.replace_all(at..end, text);
                    done = end;
                }
                Some(None) => self.editor.refuse(at, needs_slang("a variable index in such a place")),
                None => {}
            }
        }
        let is_continuous = |&at: &usize| tokens.get(at) == "assign" && self.editor.outline.procedure(at).is_none();
        module
            .tokens
            .clone()
            .filter(is_continuous)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|at| self.separate_drivers(at));
        let signals = module.declared.values().flatten().filter(|it| it.meaning == Meaning::Signal);
        let mut arrays: Vec<&Declaration> = signals.filter(|it| self.dimensions_of(it) > 0).collect();
        arrays.sort_by_key(|declaration| declaration.at);
        arrays.into_iter().for_each(|declaration| self.guard_declaration(declaration));
    }
}

pub fn guard_selects(editor: &mut Editor) {
    let (tokens, outline) = (editor.tokens, editor.outline);
    for module in &outline.modules {
        let (loops_of, assignments, targets) = Default::default();
        let mut selects = Selects { editor, module, loops: loops_of, assignments, targets };
        for procedure in outline.within(module) {
            for (variable, range) in loops(tokens, procedure.body(tokens)) {
                selects.loops.entry(tokens.get(variable)).or_default().push(range);
            }
            for statement in simple_statements(tokens, procedure.body(tokens)) {
                let Some(assignment) = assignment(tokens, statement.start) else { continue };
                selects.targets.extend(&assignment.targets);
                selects.assignments.insert(statement.start, (assignment, statement.end));
            }
        }
        selects.rewrite();
    }
}
