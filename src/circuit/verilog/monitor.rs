//! Writes a concurrent assertion as registers and an immediate assertion, since Yosys reads no temporal operator.
//!
//! A property is a chain of conditions and delays. `now` says that some attempt has come this far in this cycle, and bit
//! n of a register that one did n cycles ago. After the last implication, an attempt that misses a condition is `bad`.

use std::ops::Range;

use super::assertions::Kind;
use super::tokens::Tokens;

/// What the names of a monitor's block and registers begin with.
pub const MONITOR: &str = "ptxc_monitor";

const ENDLESS: &str = "it is about infinite runs";
const ENDLESS_OPERATORS: &str = "s_eventually s_until s_until_with s_always s_nexttime strong";
const OTHER_OPERATORS: &str = "and or not iff implies if case until until_with always eventually nexttime weak within \
    throughout intersect first_match accept_on reject_on sync_accept_on sync_reject_on disable dist ## |-> |=> @ # ;";

/// The clock and the `disable iff` of a property that has none of its own.
#[derive(Clone, Default)]
pub struct Defaults {
    pub clock: Option<String>,
    pub off: Option<String>,
}

/// How many cycles, as constant expressions.
enum Count {
    Exactly(String),
    Between(String, String),
    AtLeast(String),
}

enum Link {
    Delay(Count),
    /// It holds in so many cycles in a row, or else in one.
    Condition(String, Option<Count>),
}

struct Writer<'a> {
    tokens: &'a Tokens<'a>,
    name: &'a str,
    own: Defaults,
    declarations: String,
    statements: String,
    registers: usize,
    /// It is hit where its last sequence matches, as an assertion of `not` that sequence fails.
    is_cover: bool,
    has_premise: bool,
}

pub struct Monitor {
    pub text: String,
    /// Its check is enabled only where the last antecedent matches, or where it fails.
    pub has_premise: bool,
}

fn refusal(operator: &str) -> String {
    format!("it uses `{operator}` in a way that is not supported")
}

impl Writer<'_> {
    fn condition(&self, range: Range<usize>) -> Result<String, String> {
        for at in range.clone() {
            let (token, next) = (self.tokens.get(at), self.tokens.get(at + 1));
            if ENDLESS_OPERATORS.split(' ').any(|operator| operator == token) {
                return Err(ENDLESS.to_owned());
            } else if OTHER_OPERATORS.split(' ').any(|operator| operator == token) && self.tokens.before(at, 1) != "." {
                return Err(refusal(token));
            } else if token == "[" && (["*", "="].contains(&next) || self.tokens.get(at + 2) == ">" && next == "-") {
                return Err(refusal(&format!("[{}", next.replace('-', "->"))));
            }
        }
        Ok(format!("|({})", self.tokens.line(range)))
    }

    /// From `3`, `1:N`, `1:$`, `*` or `+`.
    fn count(&self, range: Range<usize>) -> Count {
        let bound = |range| format!("({})", self.tokens.line(range).trim());
        match &self.tokens.split(range.clone(), ":")[..] {
            [least, most] if self.tokens.get(most.start) == "$" => Count::AtLeast(bound(least.clone())),
            [least, most] => Count::Between(bound(least.clone()), bound(most.clone())),
            _ if range.is_empty() || self.tokens.get(range.start) == "*" => Count::AtLeast("(0)".to_owned()),
            _ if range.len() == 1 && self.tokens.get(range.start) == "+" => Count::AtLeast("(1)".to_owned()),
            _ => Count::Exactly(bound(range)),
        }
    }

    /// `b`, `b[*2]`, or a sequence in parentheses.
    fn term(&self, range: Range<usize>, links: &mut Vec<Link>) -> Result<(), String> {
        let tokens = self.tokens;
        let is_last = |&at: &usize| tokens.inside(at).is_some_and(|inside| inside.end + 1 == range.end);
        let repeat = range.clone().find(is_last).filter(|&at| tokens.get(at) == "[");
        match repeat.map(|at| (at, tokens.get(at + 1), tokens.get(at + 2))) {
            Some((at, sign @ "*", _) | (at, sign @ "+", "]")) => {
                let count = self.count(at + 1 + usize::from(sign == "*")..range.end - 1);
                links.push(Link::Condition(self.condition(range.start..at)?, Some(count)));
            }
            _ if tokens.bare(range.clone()) != range => self.sequence(tokens.bare(range), links)?,
            _ => links.push(Link::Condition(self.condition(range)?, None)),
        }
        Ok(())
    }

    fn sequence(&self, range: Range<usize>, links: &mut Vec<Link>) -> Result<(), String> {
        let parts = self.tokens.split(range, "##");
        for (position, mut part) in parts.iter().cloned().enumerate() {
            if position > 0 {
                let inside = self.tokens.inside(part.start);
                let delay = inside.clone().unwrap_or(part.start..part.start + 1);
                part.start = delay.end + usize::from(inside.is_some());
                links.push(Link::Delay(self.count(delay)));
            }
            if position > 0 || !part.is_empty() || parts.len() == 1 {
                self.term(part, links)?;
            }
        }
        Ok(())
    }

    /// Declares a register of bits `top` to 0, and shifts `now` into the variable that is its next value.
    fn shift(&mut self, top: &str) -> (String, String) {
        self.registers += 1;
        let [held, next] = ["pending", "next"].map(|part| format!("{MONITOR}_{}_{part}{}", self.name, self.registers));
        self.declarations += &format!("reg [{top}:0] {held} = 0; reg [{top}:0] {next}; ");
        self.statements += &format!("{next} = {held} << 1 | {MONITOR}_now; ");
        (held, next)
    }

    /// `is_owed` says that every attempt must get through.
    fn chain(&mut self, links: &[Link], is_owed: bool) -> Result<(), String> {
        let [now, bad, holds, off] = ["now", "bad", "holds", "off"].map(|name| format!("{MONITOR}_{name}"));
        for (position, link) in links.iter().enumerate() {
            if let Link::Condition(condition, _) = link {
                self.statements += &format!("{holds} = {condition}; ");
            }
            let (count, is_repeat) = match link {
                Link::Condition(_, None) => {
                    self.statements +=
                        &if is_owed { format!("{bad} = {bad} | {now} & !{holds}; ") } else { String::new() };
                    self.statements += &format!("{now} = {now} & {holds}; ");
                    continue;
                }
                Link::Condition(_, Some(count)) => (count, true),
                Link::Delay(count) => (count, false),
            };
            let (Count::Exactly(least) | Count::Between(least, _) | Count::AtLeast(least)) = count;
            let most = if let Count::Between(_, most) = count { most } else { least };
            if is_repeat && least == "(0)" {
                return Err(refusal("[*0]"));
            } else if is_repeat {
                self.declarations += &format!("if ({least} < 1) begin an_empty_repetition_is_not_supported u(); end ");
            }
            let [least, most] = [least, most].map(|bound| format!("({bound} - {})", u8::from(is_repeat)));
            let (held, next) = self.shift(&most);
            let keep = format!("{held} <= {off} ? 0 : {next}; ");
            match (count, &links[position + 1..]) {
                (Count::AtLeast(_), _) if is_owed && !is_repeat => return Err(ENDLESS.to_owned()),
                (Count::AtLeast(_), _) if !is_owed => {
                    self.statements += &format!("{next}[{most}] = {next}[{most}] | {held}[{most}]; ");
                }
                (Count::Between(..), [Link::Condition(awaited, None)]) if is_owed && !is_repeat => {
                    self.statements += &format!(
                        "{holds} = {awaited}; if ({holds}) {next} = {next} & ~({{({most} + 1){{1'b1}}}} << {least}); \
                         {keep} {bad} = {bad} | {next}[{most}]; "
                    );
                    return Ok(());
                }
                (Count::AtLeast(_) | Count::Between(..), _) if is_owed => {
                    return Err("a range of cycles that it waits for is not just before its last condition".to_owned());
                }
                (Count::Exactly(_) | Count::AtLeast(_) | Count::Between(..), _) => {}
            }
            if is_repeat {
                self.statements +=
                    &if is_owed { format!("{bad} = {bad} | (|{next}) & !{holds}; ") } else { String::new() };
                self.statements += &format!("if (!{holds}) {next} = 0; ");
            }
            self.statements += &format!("{keep} {now} = |({next} >> {least}); ");
        }
        Ok(())
    }

    /// Takes the clock and the `disable iff` off the front.
    fn head(&mut self, mut range: Range<usize>) -> Result<Range<usize>, String> {
        loop {
            range = self.tokens.bare(range);
            let (slot, open) = match self.tokens.get(range.start) {
                "@" => (&mut self.own.clock, range.start + 1),
                "disable" if self.statements.is_empty() => (&mut self.own.off, range.start + 2),
                _ => return Ok(range),
            };
            let inside = self.tokens.inside(open).ok_or_else(|| refusal(self.tokens.get(range.start)))?;
            if self.tokens.find(inside.clone(), |token| ["or", ","].contains(&token)).is_some() {
                return Err("it waits for more than one edge".to_owned());
            }
            let text = self.tokens.line(inside.clone());
            if slot.replace(text.clone()).is_some_and(|other| other != text) {
                return Err("it has two clocks, or two `disable iff`".to_owned());
            }
            range.start = inside.end + 1;
        }
    }

    fn property(&mut self, mut range: Range<usize>) -> Result<(), String> {
        loop {
            let mut links = Vec::new();
            range = self.head(range)?;
            let is_negated = self.tokens.get(range.start) == "not";
            let arrow =
                self.tokens.find(range.clone(), |token| ["|->", "|=>"].contains(&token)).filter(|_| !is_negated);
            self.sequence(range.start + usize::from(is_negated)..arrow.unwrap_or(range.end), &mut links)?;
            if is_negated && self.is_cover {
                return Err(refusal("not"));
            }
            let awaits_match = is_negated || self.is_cover && arrow.is_none();
            self.chain(&links, arrow.is_none() && !awaits_match)?;
            if awaits_match {
                self.statements += &format!("{MONITOR}_bad = {MONITOR}_now; ");
            }
            let Some(arrow) = arrow else { return Ok(()) };
            self.has_premise = true;
            self.statements += &format!("{MONITOR}_premise = {MONITOR}_now; ");
            if self.tokens.get(arrow) == "|=>" {
                self.chain(&[Link::Delay(Count::Exactly("1".to_owned()))], false)?;
            }
            range.start = arrow + 1;
        }
    }
}

/// What stands for `head property (text)`, or why nothing can. `number` tells its block from the others, and its
/// registers are called after `name`.
pub fn monitor(
    text: &str,
    defaults: &Defaults,
    (head, kind): (&str, Kind),
    name: &str,
    number: usize,
) -> Result<Monitor, String> {
    let (tokens, (own, declarations, statements, registers, has_premise)) = (&Tokens::new(text), Default::default());
    let is_cover = kind == Kind::Cover;
    let mut writer = Writer { tokens, name, own, declarations, statements, registers, is_cover, has_premise };
    writer.property(tokens.all())?;
    let off = writer.own.off.as_ref().or(defaults.off.as_ref()).map_or("1'b0", String::as_str).to_owned();
    let Some(clock) = writer.own.clock.clone().or(defaults.clock.clone()) else {
        // In a procedure it has the procedure's clock, and Yosys takes one without any to hold always.
        let body = writer.head(tokens.all()).and_then(|body| writer.condition(body));
        let body = body.map_err(|_| "it has no clock of its own".to_owned())?;
        let sign = if is_cover { "!" } else { "" };
        return Ok(Monitor { text: format!("{head} property (({off}) || {sign}({body}));"), has_premise: false });
    };
    let Writer { declarations, statements, has_premise, .. } = writer;
    let (m, has_premise) = (MONITOR, has_premise && kind == Kind::Assertion);
    let enable = if has_premise { format!("if (!{m}_off && ({m}_premise || {m}_bad))") } else { String::new() };
    let text = format!(
        "if (1) begin : {m}{number} reg {m}_now, {m}_bad, {m}_holds, {m}_off, {m}_premise; {declarations} \
         always @({clock}) begin {m}_off = |({off}); {m}_now = 1; {m}_bad = 0; {statements} \
         {enable} {head} ({m}_off || !{m}_bad); end end else begin end"
    );
    Ok(Monitor { text, has_premise })
}
