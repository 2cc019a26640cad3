//! The names of rules, properties, loads and measures. No expression can use them, so the compiler indexes none.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::diagnostic::{Source, Span};
use crate::model::index::{Declaration, DeclarationId, Index, Role};
use crate::model::{self, Analysis};
use crate::syntax::{ItemKind, Name};

/// A longer text is not repeated after the name.
const LONGEST_DETAIL: usize = 200;

/// The compiler's analysis of a model, with these names added.
pub fn analyse(source: &Arc<Source>, overlay: &dyn Fn(&Path) -> Option<String>) -> Analysis {
    let mut analysis = model::analyse_with(source, &[], overlay);
    let (items, index) = (&analysis.file.items, &mut analysis.index);
    let mut loads = FxHashMap::default();
    for item in items {
        let mut declare = |name: &Name, role, end| declare(index, source, name, role, end);
        match &item.kind {
            ItemKind::Property { name, .. } => _ = declare(name, Role::Property, item.span.end),
            ItemKind::Measure(measure) => _ = declare(&measure.name, Role::Measure, item.span.end),
            ItemKind::Load(load) => {
                loads.insert(&load.name.text, declare(&load.name, Role::Load, load.body.span.start));
            }
            ItemKind::Process { body, .. } | ItemKind::Component { body, .. } => {
                for member in body {
                    if let ItemKind::Rule(rule) = &member.kind
                        && let Some(name) = &rule.name
                    {
                        declare(name, Role::Rule, rule.head.end);
                    }
                }
            }
            _ => {}
        }
    }
    for item in items {
        if let ItemKind::Measure(measure) = &item.kind {
            index.references.extend(measure.load.as_ref().and_then(|load| Some((load.span, *loads.get(&load.text)?))));
        }
    }
    analysis
}

/// The text from the name up to `end` is its detail.
fn declare(index: &mut Index, source: &Source, name: &Name, role: Role, end: u32) -> DeclarationId {
    let rest =
        source.slice(Span { start: name.span.end, end: end.max(name.span.end), ..name.span }).trim_end_matches(';');
    let words = if rest.len() <= LONGEST_DETAIL { rest.split_whitespace().collect() } else { vec!["..."] };
    let detail = format!("{}{}", if rest.starts_with(['(', ':']) { "" } else { " " }, words.join(" "));
    let (name, span) = (name.text.clone(), name.span);
    index.declarations.push(Declaration { name, span, role, scope: span, parent: None, detail });
    index.declarations.len() - 1
}
