//! The value that `-D` gives a constant.

use super::{Expr, ExprKind, Type};
use crate::define::Define;
use crate::diagnostic::{Diagnostic, Source, Span, Topic, closest};
use crate::number::Rational;
use crate::syntax::{self, lexer};

impl Define {
    /// A `Bool` or a `Number`, whose span means nothing.
    pub fn evaluate(&self) -> Result<Expr, Diagnostic> {
        // A flag may write `1e-9`, which the language does not have.
        if let Ok(number) = self.value.parse::<Rational>()
            && self.value.contains(['e', 'E'])
        {
            return Ok(Expr { kind: ExprKind::Number(number), ty: Type::Number, span: Span::default() });
        }
        let source = Source::new("", format!("model define; processes 1; const _value = {};", self.value));
        let is_one = lexer::tokens(&self.value).all(|token| token.fixed() != ";");
        let cause = match is_one.then(|| super::compile(&source, &[])) {
            None => "it is not one expression".to_owned(),
            Some(Ok((mut model, _))) => return Ok(model.constants.swap_remove(0).value),
            Some(Err(errors)) if errors[0].is_about(Topic::Syntax) => {
                "it is not a number, `true` or `false`".to_owned()
            }
            Some(Err(errors)) => errors[0].message.clone(),
        };
        Err(Diagnostic::error("E0320", format!("the value in `-D {}=...` is not valid: {cause}", self.name))
            .help("write an exact number such as 3, 0.25 or 1/3, or `true` or `false`"))
    }

    /// One for each entry, if the value is a list.
    pub fn entries(&self) -> Option<Vec<Define>> {
        let source = Source::new("", format!("model define; const _value = {};", self.value));
        let (file, errors) = syntax::parse(&source);
        let [_, syntax::Item { kind: syntax::ItemKind::Const(_, value), .. }] = &file.items[..] else { return None };
        let syntax::ExprKind::List(entries) = &value.kind else { return None };
        let define = |entry: &syntax::Expr| Define { name: self.name.clone(), value: source.slice(entry.span).into() };
        errors.is_empty().then(|| entries.iter().map(define).collect())
    }

    /// The error for a name that is none of the `declared` constants.
    pub fn undeclared(&self, declared: &[&str]) -> Diagnostic {
        let error = Diagnostic::error("E0505", format!("`-D {}`: there is no constant of that name", self.name));
        match closest(&self.name, declared.iter().copied()) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None if declared.is_empty() => error.help(format!("declare it first, as in `const {} = 3;`", self.name)),
            None => error.note(format!("the constants are {}", declared.join(", "))),
        }
    }
}
