//! Calls: built-in functions, aggregates and draws.

use super::expressions::Typed;
use super::names::{Meaning, suggest};
use super::places::{Access, Place};
use super::types::definite_sort;
use super::values::{Value, number};
use super::{Checker, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::builtins::{BUILT_INS, BuiltIn, Operation, QueueFunction};
use crate::model::index::{DeclarationId, Role};
use crate::model::{Aggregate, Arithmetic, Binders, Expr, ExprKind, Identity, PROC, Shape, SortId, Type};
use crate::syntax::{self, Name};

impl<'a> Checker<'a> {
    /// The `def` with parameters that has this name. It takes precedence over a built-in.
    fn function(&self, name: &Name) -> Option<DeclarationId> {
        self.find(&name.text).filter(|&id| self.symbols[id].callable)
    }

    pub(super) fn call(&mut self, name: &Name, arguments: &'a [syntax::Expr], span: Span) -> Option<Value> {
        if let Some(id) = self.function(name) {
            self.index.references.push((name.span, id));
            return self.call_def(id, self.own_instance(id, name.span), arguments, span);
        }
        let is_sort = self.find(&name.text).is_some_and(|id| self.declaration(id).role == Role::Sort);
        if let Some(Operation::Queue(function)) = BuiltIn::operation(&name.text, false).filter(|_| !is_sort)
            && arguments.len() == if function == QueueFunction::Push { 2 } else { 1 }
        {
            return self.queue_function(function, arguments, span);
        }
        let (kind, ty) = self.scalar_call(name, arguments, span)?;
        Some(Expr { kind, ty, span }.into())
    }

    fn scalar_call(&mut self, name: &Name, arguments: &'a [syntax::Expr], span: Span) -> Typed {
        if let (Some(id), [number]) = (self.find(&name.text), arguments)
            && let sort = self.as_sort(id, span)
            && (sort.is_some() || self.declaration(id).role == Role::Sort)
        {
            self.index.references.push((name.span, id));
            return self.element(sort?, number, span);
        }
        if let ("proc", [number]) = (name.text.as_str(), arguments) {
            return self.element(PROC, number, span);
        }
        let Some(operation) = BuiltIn::operation(&name.text, false) else { return self.refuse_call(name, span) };
        match (operation, arguments) {
            (Operation::Unary(operator), [operand]) => self.unary(operator, operand, Type::Number),
            (Operation::Arithmetic(operator), [a, b]) => self.arithmetic(operator, a, b),
            (Operation::Identity(function), _) if arguments.len() == if function == Identity::Dist { 2 } else { 1 } => {
                self.identity(function, arguments, span)
            }
            (Operation::Flip, [probability]) => {
                self.permit_draw(span)?;
                let probability =
                    self.without_draws("another draw", |checker| checker.expect(probability, Type::Number))?;
                Some((ExprKind::Flip(Box::new(probability)), Type::Bool))
            }
            (Operation::Moves, [syntax::Expr { kind: syntax::ExprKind::Read(instance), .. }]) => {
                self.access(Access::Moves, span)?;
                let (_, process, instance) = self.instance(instance)?;
                Some((ExprKind::Moves(process, instance.map(Box::new)), Type::Bool))
            }
            (Operation::Past, [condition]) => {
                self.access(Access::Past, span)?;
                let condition = self.in_place(Place::Past, |checker| checker.expect(condition, Type::Bool))?;
                Some((ExprKind::Past(Box::new(condition)), Type::Bool))
            }
            (Operation::Deadlocked, []) => self.deadlocked(span),
            (Operation::Int, [condition]) => self.int(condition, span),
            (Operation::Shuffle, [_]) if self.sort_of_shuffle(arguments).is_some() => {
                let (call, sort) = (self.quote(span), self.quote(arguments[0].span));
                let error = Diagnostic::error("E0308", format!("`{call}` gives a whole array over `{sort}`"));
                self.fail(error.at(span, "not allowed here").help(format!("write `let order = {call};`")))
            }
            (Operation::Shuffle, []) => {
                let error = Diagnostic::error("E0308", "`shuffle()` gives a whole array over `proc`")
                    .at(span, "not allowed here");
                self.fail(error.help(
                    "write `let order = shuffle();`, `init order = shuffle();` or `var rank[proc]: 1..K = shuffle();`",
                ))
            }
            _ => self.refuse_call(name, span),
        }
    }

    pub(super) fn refuse_call<T>(&mut self, name: &Name, span: Span) -> Option<T> {
        let text = name.text.as_str();
        if self.is_excused(name) && BuiltIn::named(text).is_none() {
            return None;
        }
        let error = match (self.find(text), BuiltIn::named(text)) {
            (Some(id), usage) if usage.is_none() || self.symbols[id].callable => {
                self.index.references.push((name.span, id));
                let declaration = self.declaration(id).clone();
                let (what, help) = match declaration.role {
                    Role::Def if self.symbols[id].callable => {
                        ("an aggregate", "give it one value for each parameter, in order".to_owned())
                    }
                    Role::Def => ("one with parameters", format!("write `{text}` without parentheses")),
                    Role::Sort => ("such a function", format!("`{text}(n)` is its element with the number n")),
                    Role::Record if let Some(Meaning::Type(Shape::Record(record))) = self.resolve(id, span) => {
                        ("a function", format!("name each field: `{}`", super::structures::usage(&record)))
                    }
                    Role::Type | Role::Record => {
                        ("a function", "a value needs no conversion to have its type".to_owned())
                    }
                    Role::Component => ("a function", format!("make a process from it: `process name = {text}(...);`")),
                    Role::Constant => ("a function", format!("write `{text}` without parentheses")),
                    _ => ("a function", format!("indices stand in square brackets: `{text}[...]`")),
                };
                Diagnostic::error("E0204", format!("`{text}` is {}, not {what}", declaration.role.noun()))
                    .at(span, "")
                    .also(declaration.span, "declared here")
                    .help(help)
            }
            (_, Some(built_in)) => Diagnostic::error("E0304", format!("`{text}` is not used this way"))
                .at(span, "")
                .note(format!("it gives {}", built_in.meaning))
                .help(format!("the form is `{}`", built_in.usage().join("` or `"))),
            _ => {
                self.report_name(self.unknown_function(name));
                return None;
            }
        };
        self.fail(error)
    }

    fn unknown_function(&self, name: &Name) -> Diagnostic {
        let error =
            Diagnostic::error("E0201", format!("unknown function `{}`", name.text)).at(name.span, "not declared");
        let help = match name.text.as_str() {
            _ if let Some(error) = self.missing_import(&name.text, &error) => return error,
            "eventually" => {
                "`true leadsto P` says that P comes again and again, and `Q leadsto P` that it follows each Q"
            }
            "pop" | "dequeue" | "rest" => {
                "`head(q)` is the first element of a queue, and `tail(q)` the queue without it"
            }
            "enqueue" | "append" => "write `push(q, x)`",
            "length" | "size" | "empty" | "full" | "is_empty" | "is_full" => "`len(q)` is the length of a queue",
            "front" | "peek" | "top" => "`head(q)` is the first element of a queue",
            "Some" | "Just" => "a value is its own optional form, and needs no wrapping",
            "ceil" => "write `-floor(-x)`",
            "round" => "write `floor(x + 1/2)`",
            "mod" => "write `a % n`",
            "any" | "some" => "write `exists(p in proc: ...)`",
            "all" | "every" => "write `forall(p in proc: ...)`",
            "rand" | "random" | "choose" | "bernoulli" => "the draws are `flip`, `uniform`, `weighted` and `shuffle`",
            _ => {
                let declared = self.visible_names();
                let functions = declared.filter(|name| self.find(name).is_some_and(|id| self.symbols[id].callable));
                return suggest(error, name, functions.chain(BUILT_INS.iter().map(|built_in| built_in.name)));
            }
        };
        error.help(help)
    }

    fn int(&mut self, condition: &'a syntax::Expr, span: Span) -> Typed {
        let condition = self.expr(condition)?;
        let other = match condition.ty {
            Type::Number => Some("`floor` rounds a number down"),
            Type::Proc(_) | Type::MaybeProc(_) => Some("`id` gives the number of a process"),
            Type::Bool | Type::Enum(_) => None,
        };
        if let Some(other) = other {
            let help = format!("`int` turns a Boolean into 1 or 0; {other}");
            return self.fail(self.mismatch(&condition, Type::Bool).help_instead(help));
        }
        Some((self.fit(condition, Type::Bool)?.choosing(number(1, span), number(0, span)).kind, Type::Number))
    }

    fn arithmetic(&mut self, operator: Arithmetic, a: &'a syntax::Expr, b: &'a syntax::Expr) -> Typed {
        let [a, b] = [a, b].map(|operand| self.expect(operand, Type::Number).map(Box::new));
        Some((ExprKind::Arithmetic(operator, a?, b?), Type::Number))
    }

    fn identity(&mut self, function: Identity, arguments: &'a [syntax::Expr], span: Span) -> Typed {
        let arguments = all(arguments.iter().map(|argument| self.expr(argument)))?;
        let sort = arguments.iter().find_map(definite_sort).unwrap_or(PROC);
        let arguments = all(arguments.into_iter().map(|argument| self.fit(argument, Type::Proc(sort))))?;
        let result = if matches!(function, Identity::Id | Identity::Dist) { Type::Number } else { Type::Proc(sort) };
        self.needs_size(sort, span).map(|()| (ExprKind::Identity(function, arguments), result))
    }

    /// `proc(n)` or `Sort(n)`.
    fn element(&mut self, sort: SortId, number: &'a syntax::Expr, span: Span) -> Typed {
        let number = self.expect(number, Type::Number)?;
        self.needs_size(sort, span).map(|()| (ExprKind::Identity(Identity::Proc, vec![number]), Type::Proc(sort)))
    }

    pub(super) fn aggregate(
        &mut self,
        name: &Name,
        binders: &'a syntax::Binders,
        body: Option<&'a syntax::Expr>,
        span: Span,
    ) -> Typed {
        // A draw is `None`. The type of the result is `None` where it is the binder's.
        let operation = BuiltIn::operation(&name.text, true).filter(|_| self.function(name).is_none());
        let (aggregate, body_type, ty) = match (operation, body, binders.binders.len()) {
            (Some(Operation::Aggregate(aggregate)), Some(_), count) => match aggregate {
                Aggregate::Forall | Aggregate::Exists => (Some(aggregate), Type::Bool, Some(Type::Bool)),
                Aggregate::Count => (Some(aggregate), Type::Bool, Some(Type::Number)),
                Aggregate::Sum | Aggregate::Min | Aggregate::Max => (Some(aggregate), Type::Number, Some(Type::Number)),
                Aggregate::Argmin | Aggregate::Argmax if count == 1 => (Some(aggregate), Type::Number, None),
                Aggregate::Argmin | Aggregate::Argmax => return self.refuse_call(name, span),
            },
            (Some(Operation::Uniform), None, 1) | (Some(Operation::Weighted), Some(_), 1) => (None, Type::Number, None),
            _ => return self.refuse_call(name, span),
        };
        if aggregate.is_none() {
            self.permit_draw(span)?;
        }
        let within = if aggregate.is_some() { "an aggregate" } else { "another draw" };
        let (binders, body) =
            self.without_draws(within, |checker| checker.bound_body(binders, body, body_type, span))?;
        let ty = ty.unwrap_or(self.model.locals[binders.binders[0].local].ty);
        Some(match aggregate {
            Some(aggregate) => (ExprKind::Aggregate(aggregate, binders, body?), ty),
            None => (ExprKind::Draw(binders, body), ty),
        })
    }

    fn bound_body(
        &mut self,
        binders: &'a syntax::Binders,
        body: Option<&'a syntax::Expr>,
        ty: Type,
        span: Span,
    ) -> Option<(Binders, Option<Box<Expr>>)> {
        // Evaluation recurses once for each binder.
        self.nested(binders.binders.len().min(super::MAX_AXES), span, |checker| {
            checker.scoped(span, |checker| {
                let binders = checker.binders(binders);
                let body = body.map_or(Some(None), |body| checker.expect(body, ty).map(Box::new).map(Some));
                binders.zip(body)
            })
        })
    }
}
