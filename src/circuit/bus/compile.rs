//! From conditions on names to gates on signals.

use rustc_hash::FxHashMap;

use super::{Condition, Expr};
use crate::diagnostic::Diagnostic;
use crate::gates::names::split_index;
use crate::gates::{Aig, Bus, Lit, Requester, Signal, Term};
use crate::ir::Alphabet;

/// What a name stands for.
#[derive(Clone, Default)]
pub struct Wire {
    /// Each with its name, port after port and lowest index first.
    pub bits: Vec<(String, Lit)>,
    pub is_output: bool,
    /// It has no fields, whatever its width is.
    pub is_shared: bool,
    /// Its lowest index is its highest digit.
    pub is_ascending: bool,
    /// Of a model's signal with values, whether each of its elements is true: not `none`, or else not 0.
    pub truths: Vec<Lit>,
}

pub type Wires = FxHashMap<String, Wire>;

impl Wire {
    fn has_fields(&self, count: usize) -> bool {
        !self.is_shared && self.bits.len().is_multiple_of(count)
    }

    /// Lowest digit first, each with the index that selects it: its own, if the field is a whole vector.
    fn field(&self, number: usize, count: usize) -> Vec<(i64, &(String, Lit))> {
        let width = if self.has_fields(count) { self.bits.len() / count } else { self.bits.len() };
        let first = if self.has_fields(count) { number * width } else { 0 };
        let stem = |at: usize| Some(split_index(&self.bits.get(at)?.0)?.0);
        let is_inside = |at: usize| stem(at).is_some() && stem(at) == stem(first);
        let is_vector =
            (first..first + width).all(is_inside) && !is_inside(first + width) && !is_inside(first.wrapping_sub(1));
        let mut bits = Vec::from_iter(&self.bits[first..first + width]);
        if self.is_ascending {
            bits.reverse();
        }
        let index = |place: i64, name: &str| split_index(name).filter(|_| is_vector).map_or(place, |it| it.1);
        (0..).zip(bits).map(|(place, bit)| (index(place, &bit.0), bit)).collect()
    }
}

/// One of so many ports, or outputs.
struct Reader<'a> {
    aig: &'a mut Aig,
    wires: &'a Wires,
    number: usize,
    count: usize,
}

impl Reader<'_> {
    fn select(&self, name: &str, slice: Option<[i64; 2]>) -> Result<Vec<&(String, Lit)>, String> {
        let field = self.wires[name].field(self.number, self.count);
        let Some([left, right]) = slice else { return Ok(field.into_iter().map(|(_, bit)| bit).collect()) };
        if let Some(missing) = [left, right].into_iter().find(|&end| field.iter().all(|&(index, _)| index != end)) {
            let whose = if field.len() < self.wires[name].bits.len() { "each port's part of " } else { "" };
            let (high, low) = (field[field.len() - 1].0, field[0].0);
            let remedy = if whose.is_empty() { String::new() } else { format!("; `--shared {name}` takes it whole") };
            return Err(format!("{whose}`{name}` is `[{high}:{low}]`, and has no bit {missing}{remedy}"));
        }
        let range = left.min(right)..=left.max(right);
        Ok(field.into_iter().filter(|(index, _)| range.contains(index)).map(|(_, bit)| bit).collect())
    }

    fn truth(&mut self, expr: &Expr) -> Result<Lit, String> {
        let digits = match expr {
            Expr::Name(name, None) if !self.wires[name].truths.is_empty() => {
                let Wire { truths, is_shared, .. } = &self.wires[name];
                let part =
                    if *is_shared { None } else { truths.chunks(truths.len().div_ceil(self.count)).nth(self.number) };
                part.unwrap_or(truths).to_vec()
            }
            _ => self.digits(expr, 0)?,
        };
        Ok(self.aig.any(digits))
    }

    fn width(&self, expr: &Expr) -> Result<usize, String> {
        Ok(match expr {
            Expr::Name(name, slice) => self.select(name, *slice)?.len(),
            Expr::Number(digits) => digits.len(),
            Expr::Unary("~", operand) => self.width(operand)?,
            Expr::Binary("&" | "|" | "^", operands) => self.width(&operands[0])?.max(self.width(&operands[1])?),
            Expr::Unary(..) | Expr::Binary(..) => 1,
        })
    }

    /// As in Verilog, `~` inverts as many digits as the `context` has, if its operand has fewer.
    fn digits(&mut self, expr: &Expr, context: usize) -> Result<Vec<Lit>, String> {
        let (operator, [left, right]) = match expr {
            Expr::Name(name, slice) => return Ok(self.select(name, *slice)?.into_iter().map(|bit| bit.1).collect()),
            Expr::Number(digits) => return Ok(digits.iter().map(|&digit| digit.into()).collect()),
            Expr::Unary("~", operand) => {
                let mut digits = self.digits(operand, context)?;
                digits.resize(digits.len().max(context), Lit::FALSE);
                return Ok(digits.into_iter().map(|digit| !digit).collect());
            }
            Expr::Unary("&", operand) => return self.digits(operand, 0).map(|digits| vec![self.aig.all(digits)]),
            Expr::Unary(operator, operand) => return Ok(vec![self.truth(operand)?.inverted_if(*operator == "!")]),
            Expr::Binary(operator, operands) => (*operator, &**operands),
        };
        if ["&&", "||", "=>"].contains(&operator) {
            let (left, right) = (self.truth(left)?.inverted_if(operator == "=>"), self.truth(right)?);
            return Ok(vec![if operator == "&&" { self.aig.and(left, right) } else { self.aig.or(left, right) }]);
        }
        let context = if ["&", "|", "^"].contains(&operator) { context } else { 0 };
        let context = context.max(self.width(left)?).max(self.width(right)?);
        let (left, right, aig) = (self.digits(left, context)?, self.digits(right, context)?, &mut *self.aig);
        let digit = |digits: &[Lit], place: usize| digits.get(place).copied().unwrap_or(Lit::FALSE);
        let pairs = (0..left.len().max(right.len())).map(|place| (digit(&left, place), digit(&right, place)));
        Ok(match operator {
            "&" => pairs.map(|(a, b)| aig.and(a, b)).collect(),
            "|" => pairs.map(|(a, b)| aig.or(a, b)).collect(),
            "^" => pairs.map(|(a, b)| aig.xor(a, b)).collect(),
            // The highest digit that differs decides.
            _ => vec![pairs.fold(Lit::from(["==", "<=", ">="].contains(&operator)), |lower, (a, b)| {
                let (differ, then) = match operator {
                    "==" | "!=" => (aig.xor(a, b), Lit::from(operator == "!=")),
                    _ => (aig.xor(a, b), if operator.starts_with('<') { b } else { a }),
                };
                if then == Lit::FALSE { aig.and(!differ, lower) } else { aig.mux(differ, then, lower) }
            })],
        })
    }

    /// The name of its first bit that is the port's own, and comes from this side.
    fn name(&self, expr: &Expr, is_output: bool) -> Option<String> {
        match expr {
            Expr::Name(name, slice) => {
                let is_own = self.wires[name].has_fields(self.count) && self.wires[name].is_output == is_output;
                Some(self.select(name, *slice).ok().filter(|_| is_own)?[0].0.clone())
            }
            Expr::Number(_) => None,
            Expr::Unary(operator, operand) => Some(self.name(operand, is_output)?).map(|name| match *operator {
                "!" | "~" if matches!(**operand, Expr::Name(..)) => format!("!{name}"),
                _ => name,
            }),
            Expr::Binary(_, operands) => operands.iter().find_map(|operand| self.name(operand, is_output)),
        }
    }
}

/// The narrowest output that stands as a truth value has a bit for each of them.
fn count_sinks(sink: &Expr, wires: &Wires) -> usize {
    let mut bare: Vec<&Wire> = sink.names().into_iter().filter(|name| name.1).map(|name| &wires[name.0]).collect();
    crate::circuit::names::prefer(&mut bare, |wire| wire.is_output);
    bare.into_iter()
        .map(|wire| if wire.truths.is_empty() { wire.bits.len() } else { wire.truths.len() })
        .min()
        .unwrap_or(1)
}

/// The conditions have a request and a grant. The `bus` has the signals of the `wires`, and nothing else yet.
pub fn compile<'w>(
    mut bus: Bus,
    conditions: &[Condition],
    wires: &dyn Fn(&Term) -> &'w Wires,
    count: usize,
    alphabet: &Alphabet,
) -> Result<Bus, Diagnostic> {
    let find = |flag: &str| conditions.iter().find(|condition| condition.term.flag == flag);
    for Condition { term, expr } in ["request", "hold", "target"].into_iter().filter_map(find) {
        if let Some((name, _)) = expr.names().into_iter().find(|(name, _)| wires(term)[*name].is_output) {
            return Err(term.error(&format!("a port sets this itself, and `{name}` is an output")));
        }
    }
    bus.is_held = find("hold").is_some();
    for number in 0..count {
        let mut truth = |Condition { term, expr }: &Condition| {
            Reader { aig: &mut bus.aig, wires: wires(term), number, count }.truth(expr).map_err(|it| term.error(&it))
        };
        let mut truth_of = |flag: &str, default: bool| find(flag).map_or(Ok(default.into()), &mut truth);
        let (asks, is_granted) = (truth_of("request", false)?, truth_of("grant", false)?);
        let (is_last, holds) = (truth_of("last", !bus.is_held)?, truth_of("hold", true)?);
        let assumed = conditions.iter().filter(|condition| condition.term.flag == "assume");
        let assumed: Vec<Lit> = assumed.map(truth).collect::<Result<_, _>>()?;
        let target = find("target").map(|Condition { term, expr }| {
            let mut reader = Reader { aig: &mut bus.aig, wires: wires(term), number, count };
            reader.digits(expr, 0).map_err(|cause| term.error(&cause))
        });
        let target = target.transpose()?.unwrap_or_default();
        let [request, grant] = [("request", false), ("grant", true)].map(|(flag, is_output)| {
            let condition = find(flag).expect("it has both");
            let reader = Reader { aig: &mut bus.aig, wires: wires(&condition.term), number, count };
            reader.name(&condition.expr, is_output).ok_or_else(|| {
                let side = if is_output { "output" } else { "input" };
                condition.term.error(&format!("it reads no {side} that has a part for each of the {count} ports"))
            })
        });
        bus.assumption = bus.aig.all(assumed.into_iter().chain([bus.assumption]));
        let name = |lit: Lit, otherwise: String| match bus.as_signal(lit) {
            Some(Signal::Input(input)) => alphabet.inputs.name(input),
            Some(Signal::Output(output)) => alphabet.outputs.name(output),
            None => otherwise,
        };
        let names = [name(asks, request?), name(is_granted, grant?)];
        // A port that is tied off is none.
        bus.ports.extend((asks != Lit::FALSE).then_some(Requester { names, asks, is_granted, is_last, holds, target }));
    }
    if bus.ports.is_empty() {
        return Err(find("request").expect("it has one").term.error("no port can ever ask"));
    }
    if let Some(Condition { term, expr }) = find("sink") {
        let (wires, count) = (wires(term), count_sinks(expr, wires(term)));
        let leaves =
            |number| Reader { aig: &mut bus.aig, wires, number, count }.truth(expr).map_err(|it| term.error(&it));
        bus.sinks = (0..count).map(leaves).collect::<Result<_, _>>()?;
    }
    if let Some((request, grant)) = find("other request").zip(find("other grant")) {
        let count = count_sinks(&grant.expr, wires(&grant.term));
        for number in 0..count {
            let mut read = |Condition { term, expr }: &Condition, is_output| {
                let mut reader = Reader { aig: &mut bus.aig, wires: wires(term), number, count };
                let name = reader.name(expr, is_output).unwrap_or_default();
                reader.truth(expr).map(|lit| (name, lit)).map_err(|cause| term.error(&cause))
            };
            let ((request, asks), (grant, is_granted)) = (read(request, false)?, read(grant, true)?);
            let (is_last, holds, target) = (Lit::TRUE, Lit::TRUE, Vec::new());
            bus.neighbours.push(Requester { names: [request, grant], asks, is_granted, is_last, holds, target });
        }
    }
    bus.stated = bus.assumption;
    bus.terms = conditions.iter().map(|condition| condition.term.clone()).collect();
    Ok(bus)
}
