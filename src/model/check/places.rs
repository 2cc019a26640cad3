//! What may be read, and where a draw may stand.

use super::Checker;
use crate::diagnostic::{Diagnostic, Span};
use crate::model::LocalId;

/// An offset in the model's text, and then the name in the declaration.
pub type Rank = (u32, Span);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// A constant, a bound in a type or an axis, or the number after a claim's `within`.
    #[default]
    Constant,
    /// The initial value of the variable or `init` of this rank.
    Initial(Rank),
    Def,
    Guard,
    Probability,
    Block,
    Assume,
    Claim,
    /// The block of a load.
    Load,
    /// The binders of a property or a measure.
    Binding,
    /// A number of a measure that may read its binders, with what to call it.
    Bound(&'static str),
    /// The argument of `past`.
    Past,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub place: Place,
    /// What forbids a draw although the place allows one.
    pub no_draws: Option<&'static str>,
    /// The locals before this one are bound outside a constant expression, and so cannot be read.
    pub first_local: LocalId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Variable(Rank),
    Init(Rank),
    Input,
    Output,
    Moves,
    Past,
    Deadlock,
}

/// One example of each kind of access, and among variables the one declared last.
#[derive(Clone, Default)]
pub struct Reads(Vec<(Access, Span)>);

impl Reads {
    fn add(&mut self, access: Access, span: Span) {
        let same_kind =
            |earlier: &&mut (Access, Span)| std::mem::discriminant(&earlier.0) == std::mem::discriminant(&access);
        match (self.0.iter_mut().find(same_kind), access) {
            (None, _) => self.0.push((access, span)),
            (Some(earlier), Access::Variable(new) | Access::Init(new)) if matches!(earlier.0, Access::Variable(old) | Access::Init(old) if old < new) =>
            {
                *earlier = (access, span);
            }
            _ => {}
        }
    }
}

impl Place {
    fn noun(self) -> &'static str {
        match self {
            Place::Constant => "a constant expression",
            Place::Initial(_) => "an initial value",
            Place::Def => "a `def`",
            Place::Guard => "a guard",
            Place::Probability => "a branch's probability",
            Place::Block => "a rule",
            Place::Assume => "an `assume`",
            Place::Claim => "a claim",
            Place::Load => "a load",
            Place::Binding => "a property's `for`",
            Place::Bound(noun) => noun,
            Place::Past => "`past`",
        }
    }

    /// Why the access is not allowed here: what it is, and what to do.
    fn objection(self, access: Access) -> Option<(&'static str, &'static str)> {
        let what = match access {
            Access::Variable(_) => "a variable",
            Access::Init(_) => "an `init`",
            Access::Input => "an input",
            Access::Output => "an output",
            Access::Moves => "`moves`",
            Access::Past => "`past`",
            Access::Deadlock => "`deadlocked`",
        };
        let help = match (self, access) {
            (Place::Initial(here), Access::Variable(declared) | Access::Init(declared)) if declared >= here => {
                return Some((
                    "what is not declared above it",
                    "initial values are computed in text order; move it up",
                ));
            }
            (Place::Initial(_), Access::Variable(_) | Access::Init(_)) => return None,
            (Place::Constant, _) => "it is computed before the model runs; a `def` can name a value that changes",
            (Place::Bound(_), _) => {
                "it is one number for the whole run; it may read constants and the measure's binders"
            }
            (Place::Binding, _) => "move the condition into the claim, as in `always condition => ...`",
            (_, Access::Init(_)) => "only initial values and later `init`s read one; keep its value in a `var`",
            (Place::Initial(_), _) => "it is computed before the first step",
            (Place::Claim | Place::Past, _) | (_, Access::Variable(_) | Access::Input) => return None,
            (Place::Def, _) | (Place::Assume | Place::Load, Access::Moves | Access::Past) => return None,
            (_, Access::Deadlock) => {
                "only claims and measures ask for it; in a process, `otherwise` covers what no guard does"
            }
            (Place::Load, Access::Output) => "it runs before anything is emitted; `past(...)` reads the last step",
            (Place::Assume, Access::Output) => {
                "it is tested before anything is emitted; `past(...)` reads the last step"
            }
            (_, Access::Output) => "only claims read outputs; to remember one, set a variable where it is emitted",
            (_, Access::Moves) => "only claims and `assume`s ask who moves; a rule runs only when its instance does",
            (_, Access::Past) => "only claims and `assume`s look back; elsewhere, keep the value in a variable",
        };
        Some((what, help))
    }
}

impl Checker<'_> {
    pub(super) fn at<T>(&mut self, position: Position, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope.position, position);
        let result = check(self);
        self.scope.position = outer;
        result
    }

    pub(super) fn in_place<T>(&mut self, place: Place, check: impl FnOnce(&mut Self) -> T) -> T {
        let first_local = if place == Place::Constant { self.model.locals.len() } else { 0 };
        self.at(Position { place, no_draws: None, first_local }, check)
    }

    pub(super) fn without_draws<T>(&mut self, within: &'static str, check: impl FnOnce(&mut Self) -> T) -> T {
        self.at(Position { no_draws: Some(within), ..self.scope.position }, check)
    }

    /// A model with no behaviour of its own watches a circuit, whose outputs are there before its `assume`s are tried.
    pub(super) fn is_specification(&self) -> bool {
        self.model.processes.is_empty() && self.model.variables.is_empty()
    }

    fn refusal(&self, access: Access, span: Span) -> Option<Diagnostic> {
        let place = self.scope.position.place;
        if (place, access) == (Place::Assume, Access::Output) && self.is_specification() {
            return None;
        }
        let (what, help) = place.objection(access)?;
        let verb = if matches!(access, Access::Moves | Access::Past | Access::Deadlock) { "use" } else { "read" };
        let error = Diagnostic::error("E0305", format!("{} cannot {verb} {what}", place.noun()));
        let error = error.at(span, "not allowed here").help(help);
        Some(match (place, access) {
            (Place::Initial(_), Access::Variable(declared) | Access::Init(declared)) => {
                error.also(declared.1, "declared here")
            }
            _ => error,
        })
    }

    /// What `past` reads belongs to the step before, and may be read wherever `past` may stand.
    fn record(&mut self, access: Access, span: Span) {
        if self.scope.position.place != Place::Past {
            self.scope.reads.add(access, span);
        }
    }

    pub(super) fn access(&mut self, access: Access, span: Span) -> Option<()> {
        self.record(access, span);
        self.refusal(access, span).map_or(Some(()), |error| self.fail(error))
    }

    /// A use of a `def` reads all that the `def` does.
    pub(super) fn access_through(&mut self, reads: &Reads, span: Span) -> Option<()> {
        for &(access, origin) in &reads.0 {
            self.record(access, origin);
            if let Some(error) = self.refusal(access, span) {
                let is_argument = self.scope.uses.iter().any(|used| used.holds(origin));
                let label = if is_argument { "the argument reads this" } else { "the `def` reads this" };
                return self.fail(error.also(origin, label));
            }
        }
        Some(())
    }

    pub(super) fn access_local(&mut self, local: LocalId, span: Span) -> Option<()> {
        if local >= self.scope.position.first_local {
            return Some(());
        }
        let error = Diagnostic::error("E0305", format!("`{}` is not a constant", self.model.locals[local].name));
        self.fail(error.at(span, "a constant is needed here").help("only a binder's range may depend on other names"))
    }

    pub(super) fn permit_draw(&mut self, span: Span) -> Option<()> {
        self.permit_draw_through(span, None)
    }

    /// `draw` is the one in the `def` that is used here.
    pub(super) fn permit_draw_through(&mut self, span: Span, draw: Option<Span>) -> Option<()> {
        let Position { place, no_draws, .. } = self.scope.position;
        let (within, help) = match (place, no_draws) {
            (Place::Block | Place::Load | Place::Initial(_), None) => return Some(()),
            (Place::Def, None) => {
                self.scope.draw.get_or_insert(draw.unwrap_or(span));
                return Some(());
            }
            (Place::Block | Place::Load | Place::Def, Some(within)) => {
                (within, "draw first, with `let`; a `let` array draws once for each element")
            }
            (Place::Initial(_), Some(within)) => (within, "draw first, with `init`"),
            (Place::Guard, _) => {
                (place.noun(), "draw in the block, or give the rule branches: `-> 1/2: { ... } | 1/2: {}`")
            }
            _ => (place.noun(), "draws stand in blocks, initial values and `init`s"),
        };
        let error = Diagnostic::error("E0306", format!("a draw cannot stand in {within}"));
        let error = error.at(span, "this is random").help(help);
        self.fail(draw.into_iter().fold(error, |error, draw| error.also(draw, "because of this draw")))
    }
}
