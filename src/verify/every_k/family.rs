//! A model's text with one constant left to vary.

use std::str::FromStr;

use crate::diagnostic::{Diagnostic, Sources, Span, closest};
use crate::model::{self, Define, ExprKind, Identity, Model, OpenModel, SortId, Type};
use crate::verify::reading::walk_with_defs;

/// Unless the user gives the least value, the model has to compile for some value up to this one.
const LATEST_START: i64 = 64;
/// A longer piece of the text is cut when it is quoted.
const QUOTED_CHARACTERS: usize = 40;

/// The constant to vary, as `--for-all` takes it: `K`, or `K>=3`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Varying {
    pub constant: String,
    pub least: Option<u32>,
}

impl FromStr for Varying {
    type Err = String;

    fn from_str(text: &str) -> Result<Varying, String> {
        let (constant, bound) = text.split_at(text.find(['>', '<', '=']).unwrap_or(text.len()));
        let number = |digits: &str| digits.trim().parse::<u32>().ok();
        let least = match (bound.strip_prefix(">="), bound.strip_prefix('>')) {
            (Some(digits), _) => number(digits),
            (None, Some(digits)) => number(digits).and_then(|below| below.checked_add(1)),
            (None, None) => None,
        };
        if least.is_none() && !bound.is_empty() {
            return Err("write a constant's name, or its name and its least value, as in 'K>=3'".to_owned());
        }
        Ok(Varying { constant: constant.trim().to_owned(), least })
    }
}

impl std::fmt::Display for Varying {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.constant)?;
        self.least.map_or(Ok(()), |least| write!(formatter, " >= {least}"))
    }
}

#[derive(Clone)]
pub struct Family {
    sources: Sources,
    defines: Vec<Define>,
    pub constant: String,
    /// The values are this one and all above it.
    pub first: i64,
    /// If not, the text does not compile for a smaller value from 1 on.
    pub is_bounded_by_user: bool,
}

impl Family {
    /// `model` is the text as compiled with these `defines`.
    pub fn new(model: &Model, defines: &[Define], varying: &Varying) -> Result<Family, Diagnostic> {
        let constant = varying.constant.clone();
        let numbers = model.constants.iter().filter(|constant| constant.value.ty == Type::Number);
        let names: Vec<&str> = numbers.map(|constant| constant.name.as_str()).collect();
        if !names.contains(&constant.as_str()) {
            let message = format!("`--for-all {constant}`: the model has no such constant number");
            return Err(Diagnostic::error("E0515", message).help(match closest(&constant, names.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("write `const {constant} = 3;` and `processes {constant};`"),
            }));
        }
        let (sources, is_bounded_by_user) = (model.sources.clone(), varying.least.is_some());
        let mut family = Family { sources, defines: defines.to_vec(), constant, first: 1, is_bounded_by_user };
        let compiles = || (1..=LATEST_START).find(|&value| family.model(value).is_ok());
        family.first = varying.least.map(i64::from).or_else(compiles).unwrap_or(1);
        family.model(family.first).map(|_| family)
    }

    pub fn define(&self, value: i64) -> Define {
        Define { name: self.constant.clone(), value: value.to_string() }
    }

    fn defines_with(&self, value: i64) -> Vec<Define> {
        self.defines.iter().cloned().chain([self.define(value)]).collect()
    }

    /// Adds the value at which an error happens.
    pub fn at_value(&self, value: i64, error: Diagnostic) -> Diagnostic {
        error.note(format!("with {} = {value}", self.constant))
    }

    pub fn model(&self, value: i64) -> Result<Model, Diagnostic> {
        let compiled = model::compile(self.sources.first(), &self.defines_with(value));
        compiled.map(|(model, _)| model).map_err(|mut errors| self.at_value(value, errors.swap_remove(0)))
    }

    pub fn open(&self) -> Result<OpenModel, Diagnostic> {
        model::compile_open(self.sources.first(), &self.defines_with(self.first), &self.constant)
    }

    /// The calls that may tell processes apart for some value, in text order.
    pub fn suspects(&self) -> Result<Vec<(Span, SortId, Identity)>, Diagnostic> {
        let model = self.open()?.pruned();
        let (mut roots, mut suspects) = (Vec::new(), Vec::new());
        model.each_behaviour_expr(&mut |expr| roots.push(expr));
        walk_with_defs(&model, &roots, &mut |expr| {
            if let ExprKind::Identity(function, arguments) = &expr.kind {
                suspects.push((expr.span, Identity::sort(arguments, expr.ty), *function));
            }
        });
        suspects.sort_by_key(|suspect| suspect.0);
        Ok(suspects)
    }

    /// A piece of the text, with its line.
    pub fn quote(&self, span: Span) -> String {
        let mut text = self.sources.slice(span).split_whitespace().collect::<Vec<_>>().join(" ");
        if text.chars().count() > QUOTED_CHARACTERS {
            text = text.chars().take(QUOTED_CHARACTERS - 3).collect::<String>() + "...";
        }
        let source = self.sources.of(span);
        let file = if span.file > 0 { format!(" of {}", source.name) } else { String::new() };
        format!("`{text}`, line {}{file}", source.position(span).0)
    }
}
