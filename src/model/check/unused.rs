//! Warnings about names that nothing uses, and rules that nothing reaches.

use rustc_hash::FxHashMap;

use super::Checker;
use crate::diagnostic::{Diagnostic, Topic};
use crate::model::index::{Declaration, DeclarationId, Role};
use crate::syntax::{Item, ItemKind, MAX_ERRORS, Schedule};

fn rule_after_otherwise(process: &Item) -> Option<Diagnostic> {
    let (ItemKind::Process { body, .. } | ItemKind::Component { body, .. }) = &process.kind else { return None };
    let mut rules =
        body.iter().filter_map(|item| if let ItemKind::Rule(rule) = &item.kind { Some(rule) } else { None });
    let otherwise = rules.find(|rule| rule.guard.is_none())?;
    let warning = Diagnostic::warning("W0202", "this rule is never tried")
        .at(rules.next()?.head, "")
        .also(otherwise.head, "this one always fires first");
    Some(warning.help("an instance takes only its first rule whose guard holds; put `otherwise` last"))
}

impl Checker<'_> {
    pub(super) fn unused(&self) -> Vec<Diagnostic> {
        let mut used: Vec<_> = self.symbols.iter().map(|symbol| symbol.read).collect();
        for (id, declaration) in self.index.declarations.iter().enumerate() {
            if let (Role::EnumMember, Some(parent)) = (declaration.role, declaration.parent) {
                used[parent] |= used[id];
            }
        }
        // A name in a component or a template is declared once for each use, and the first stands for all.
        let (mut firsts, mut written) = (FxHashMap::default(), vec![false; used.len()]);
        for (id, declaration) in self.index.declarations.iter().enumerate() {
            let first = *firsts.entry(declaration.span).or_insert(id);
            used[first] |= used[id];
            written[first] |= self.symbols[id].written;
        }
        let is_due = |&id: &DeclarationId| {
            let Declaration { span, role, .. } = self.declaration(id);
            let is_offered = self.file.is_library && !matches!(role, Role::Let | Role::Parameter);
            span.file == 0 && firsts[span] == id && !is_offered
        };
        let names = (0..self.first_trial).filter(is_due).filter_map(|id| self.warning(id, &used, written[id]));
        let is_ordered = self.model.schedule != Schedule::Any;
        self.file
            .items
            .iter()
            .filter(|_| is_ordered)
            .filter_map(rule_after_otherwise)
            .chain(names)
            .take(MAX_ERRORS)
            .collect()
    }

    fn warning(&self, id: DeclarationId, used: &[bool], written: bool) -> Option<Diagnostic> {
        let declaration = self.declaration(id);
        let (name, role) = (&declaration.name, declaration.role);
        let never = match role {
            _ if name.starts_with('_') => return None,
            // A binder has to be named even where only the number of its elements matters.
            Role::Binder | Role::Process | Role::Field => return None,
            // A variable that is only assigned still shows in traces, and counts among the states.
            Role::Output | Role::Variable if written => return None,
            Role::Output => "emitted",
            _ if used[id] => return None,
            Role::EnumMember
                if declaration.parent.is_some_and(|parent| !used[parent] || self.symbols[parent].written) =>
            {
                return None;
            }
            Role::Input => "read",
            _ => "used",
        };
        let noun = role.noun().split_once(' ').map_or("", |(_, noun)| noun);
        let warning = Diagnostic::warning("W0201", format!("the {noun} `{name}` is never {never}"))
            .about(Topic::Unused)
            .at(declaration.span, "")
            .help(format!("remove it, or call it `_{name}` if it is meant to stay"));
        Some(if used[id] { warning } else { warning.fix(declaration.span, format!("_{name}")) })
    }
}
