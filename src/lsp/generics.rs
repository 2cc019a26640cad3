//! The names within a component or a generic `def`. The compiler knows their types and values only for one use, or
//! for made-up arguments, so an editor shows them as they are written.

use crate::diagnostic::{Source, Span};
use crate::model::Analysis;
use crate::model::index::{Declaration, Role};
use crate::syntax::lexer::{self, Kind};
use crate::syntax::{self, Item, ItemKind};

/// In tokens. A longer right side is left out.
const LONGEST_DETAIL: usize = 40;

/// All of it after its name, if a parameter is fixed when the model is compiled.
fn generic_part(source: &Source, item: &Item) -> Option<Span> {
    let (ItemKind::Component { name, parameters, .. } | ItemKind::Def { name, parameters, .. }) = &item.kind else {
        return None;
    };
    let is_fixed = |parameter: &syntax::Parameter| {
        parameter.domain.as_ref().is_none_or(|domain| matches!(source.slice(domain.span), "sort" | "type"))
    };
    parameters.iter().any(is_fixed).then_some(Span { start: name.span.end, ..item.span })
}

fn written(source: &Source, declaration: &Declaration) -> String {
    let rest = &source.text[declaration.span.end as usize..];
    let (mut depth, mut end, mut head) = (0, 0, 0);
    for (count, token) in lexer::tokens(rest).enumerate() {
        depth += token.opens();
        let ends = match token.fixed() {
            ";" | "," => depth == 0,
            "=" => depth == 0 && declaration.role == Role::Variable,
            ":" | "where" => depth == 0 && declaration.role == Role::Binder,
            "{" => declaration.role == Role::Binder,
            _ => false,
        };
        if ends || depth < 0 {
            break;
        }
        if depth == 0 && token.fixed() == "=" {
            head = end;
        }
        if count == LONGEST_DETAIL || token.kind == Kind::Comment {
            end = head;
            break;
        }
        end = token.span.end as usize;
    }
    let space = if rest[..end].starts_with(char::is_whitespace) { " " } else { "" };
    format!("{space}{}", rest[..end].split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn describe_as_written(Analysis { sources, index, .. }: &mut Analysis) {
    let parts = sources
        .0
        .iter()
        .flat_map(|source| syntax::parse(source).0.items.into_iter().filter_map(|item| generic_part(source, &item)));
    let parts: Vec<Span> = parts.collect();
    for declaration in &mut index.declarations {
        let nearest = parts[..parts.partition_point(|part| *part < declaration.span)].last();
        if nearest.is_some_and(|part| part.holds(declaration.span)) {
            declaration.detail = written(sources.of(declaration.span), declaration);
        }
    }
}
