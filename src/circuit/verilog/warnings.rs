//! The warnings of Yosys. Any that is not known to be harmless may mean that it read another circuit than was written.

use super::log::Message;
use super::sources::Units;
use super::statements::{enclosing, procedures};
use super::tokens::{Tokens, is_identifier};
use super::yosys::Ran;
use crate::diagnostic::Diagnostic;

const MOST_WARNINGS: usize = 10;

/// Slang's names for warnings about code that is odd, but whose meaning the standard gives and slang keeps.
const HARMLESS_KINDS: &str = "vector-overflow int-overflow real-underflow real-overflow unconnected-input-port \
    unconnected-output-port unconnected-inout-port unconnected-unnamed-port unconnected-port null-port \
    empty-input-connection empty-output-connection empty-inout-connection implicit-net-port port-width-trunc \
    port-width-expand width-trunc width-expand implicit-conv constant-conversion sign-conversion sign-compare \
    arith-op-mismatch bitwise-op-mismatch comparison-mismatch int-bool-conv float-bool-conv float-int-conv \
    int-float-conv float-narrow float-widen packed-array-conv case-type useless-cast ineffective-sign unsized-concat \
    shift-count-overflow shift-count-negative unsigned-arith-shift reversed-range enum-range explicit-static \
    static-skipped empty-body empty-member empty-stmt empty-pattern dup-import dup-attr unused-result \
    pointless-void-cast task-ignored warning-task finish-num missing-format format-real format-empty-arg \
    format-too-many-args unknown-escape-code nonstandard-escape-code nonstandard-generate nonstandard-foreach \
    nonstandard-sys-func nonstandard-inside nonstandard-string-concat literal-leading-underscore \
    misplaced-trailing-separator invalid-source-encoding missing-top case-gen-none case-gen-dup case-dup \
    case-overlap case-enum case-default case-outside-range case-redundant-default case-unreachable case-incomplete \
    case-wildcard-2state case-too-complex incomplete-return missing-return inferred-latch inferred-comb \
    bitwise-rel-precedence arith-in-shift logical-not-parentheses consecutive-comparison dangling-else \
    misleading-indentation divide-by-zero specify-param dup-timing-path negative-timing-limit specify-condition-expr \
    invalid-pulsestyle dpi-spec dpi-pure-task lifetime-prototype undefined-param-override seq-no-match";

/// Parts of those that have no name.
const HARMLESS_TEXTS: [&str; 18] = [
    // An x or a z becomes an unknown bit, and a write out of range does nothing.
    "out of bounds on signal",
    "Ignoring assignment to constant bits",
    "limited support for tri-state logic",
    "will be treated as undefined state",
    // These say how something is built, which keeps its meaning.
    "latch not inferred for variable",
    "asynchronous load value missing",
    "Async reset value",
    "Complex async reset",
    "Replacing memory",
    "Deep recursion in AST simplifier",
    "is assigned in a block",
    "is assigned in a continuous assignment",
    // A simulator cuts, extends and rounds in the same way.
    "Literal has a width of",
    "Resizing cell port",
    "converting real value",
    "doesn't match the range",
    "Path delay expressions",
    "$warning encountered",
];

const IMPLICIT: &str = "' is implicitly declared";

fn is_harmless(text: &str) -> bool {
    match text.strip_suffix(']').and_then(|text| text.rsplit_once("[-W")) {
        Some((_, kind)) => kind.starts_with("unused-") || HARMLESS_KINDS.split(' ').any(|known| known == kind),
        None => HARMLESS_TEXTS.iter().any(|part| text.contains(part)),
    }
}

/// The standard declares a name that is connected to a port, or assigned with `assign`. Yosys's own reader declares
/// any that it does not know, even a path into another module.
fn is_implicit_net(text: &str, unit: &str) -> bool {
    let name = text.split_once(IMPLICIT).and_then(|(before, _)| before.rsplit('`').next()).unwrap_or_default();
    let tokens = Tokens::new(unit);
    let (procedures, mut uses) = (procedures(&tokens), tokens.all().filter(|&at| tokens.get(at) == name));
    is_identifier(name)
        && uses.any(|at| {
            enclosing(&procedures, at).is_none()
                && ["assign", "(", ",", "{"].contains(&tokens.before(at, 1))
                && ["=", ")", ",", "}"].contains(&tokens.get(at + 1))
        })
}

impl Ran {
    /// The warnings that a user should see, or else the errors that the others amount to.
    pub fn warnings(&self, sources: &Units) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        let (mut shown, mut errors) = (Vec::new(), Vec::new());
        let warnings = self.messages(&["Warning: ", "warning: "], sources).into_iter();
        for Message { text, spot } in warnings.filter(|message| !is_harmless(&message.text)).take(1 << 10) {
            let unit = spot.map_or("", |(unit, _)| &sources.units[unit].expanded.text);
            if text.contains(IMPLICIT) && is_implicit_net(&text, unit) {
                shown.push(sources.mark(Diagnostic::warning("W0610", format!("Yosys: {text}")), spot));
            } else {
                let error = Diagnostic::error("E0647", format!("{} warns: {text}", self.program));
                errors.push(sources.mark(error.note("so it may not read the design as a simulator does"), spot));
            }
        }
        shown.truncate(MOST_WARNINGS);
        errors.truncate(MOST_WARNINGS);
        if errors.is_empty() { Ok(shown) } else { Err(errors) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_warning_is_harmless() {
        assert!(is_harmless("output port 'o' has no connection [-Wunconnected-output-port]"));
        assert!(is_harmless("Replacing memory \\m with list of registers."));
        assert!(!is_harmless("Replacing memory [-Wnew-in-this-version]"));
        assert!(!is_harmless("wait statement will not be synthesized"));
    }
}
