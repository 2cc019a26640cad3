//! Yosys's word-level cells as gates.
//!
//! Yosys can do this itself, but it folds no constants on the way: one `% N` on an `integer` becomes a full divider,
//! and a 32-port arbiter takes it minutes and gigabytes. Bits are listed lowest first.

use crate::gates::{Aig, Lit};

/// The cells that [`apply`] knows. Yosys breaks all others down into these.
pub const OPERATORS: &str = "$not $pos $buf $neg $and $or $xor $xnor $reduce_and $reduce_or $reduce_bool $reduce_xor \
    $reduce_xnor $logic_not $logic_and $logic_or $eq $eqx $ne $nex $lt $le $gt $ge $add $sub $mul $div $mod $shl $sshl \
    $pow $tribuf $_TBUF_ $shr $sshr $shift $shiftx $mux $pmux $bmux $bwmux $demux $_NOT_ $_AND_ $_OR_ $_XOR_ $_XNOR_ \
    $_MUX_";

#[derive(Default)]
pub struct Operand {
    pub bits: Vec<Lit>,
    pub signed: bool,
    /// Which bits are written as x or z.
    pub unknown: Vec<bool>,
}

impl Operand {
    fn fill(&self) -> Lit {
        self.bits.last().copied().filter(|_| self.signed).unwrap_or(Lit::FALSE)
    }

    pub fn is_unknown(&self, place: usize) -> bool {
        self.unknown.get(place).or(self.unknown.last().filter(|_| self.signed)) == Some(&true)
    }

    pub fn resized(&self, width: usize) -> Vec<Lit> {
        self.bits.iter().copied().chain(std::iter::repeat(self.fill())).take(width).collect()
    }
}

fn inverted(bits: &[Lit]) -> Vec<Lit> {
    bits.iter().map(|&bit| !bit).collect()
}

fn bitwise(aig: &mut Aig, a: &[Lit], b: &[Lit], gate: fn(&mut Aig, Lit, Lit) -> Lit) -> Vec<Lit> {
    a.iter().zip(b).map(|(&a, &b)| gate(aig, a, b)).collect()
}

fn choose(aig: &mut Aig, select: Lit, high: &[Lit], low: &[Lit]) -> Vec<Lit> {
    high.iter().zip(low).map(|(&high, &low)| aig.mux(select, high, low)).collect()
}

/// The sum and the carry out of it.
fn add(aig: &mut Aig, a: &[Lit], b: &[Lit], mut carry: Lit) -> (Vec<Lit>, Lit) {
    let digit = |(&a, &b): (&Lit, &Lit)| {
        let differ = aig.xor(a, b);
        let sum = aig.xor(differ, carry);
        let (generated, passed) = (aig.and(a, b), aig.and(differ, carry));
        carry = aig.or(generated, passed);
        sum
    };
    (a.iter().zip(b).map(digit).collect(), carry)
}

/// The difference, and whether `a` is at least `b` as a natural number.
fn subtract(aig: &mut Aig, a: &[Lit], b: &[Lit]) -> (Vec<Lit>, Lit) {
    add(aig, a, &inverted(b), Lit::TRUE)
}

fn negated_if(aig: &mut Aig, negate: Lit, bits: &[Lit]) -> Vec<Lit> {
    let negated = subtract(aig, &vec![Lit::FALSE; bits.len()], bits).0;
    choose(aig, negate, &negated, bits)
}

fn multiply(aig: &mut Aig, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
    let mut product = vec![Lit::FALSE; a.len()];
    for (place, &digit) in b.iter().enumerate().filter(|(_, digit)| **digit != Lit::FALSE) {
        let row: Vec<Lit> = a.iter().map(|&bit| aig.and(bit, digit)).collect();
        let sum = add(aig, &product[place..], &row, Lit::FALSE).0;
        product[place..].copy_from_slice(&sum);
    }
    product
}

/// The quotient, rounded towards zero, and the remainder.
fn divide(aig: &mut Aig, a: &Operand, b: &Operand, width: usize) -> (Vec<Lit>, Vec<Lit>) {
    let dividend = negated_if(aig, a.fill(), &a.resized(width));
    let mut divisor = negated_if(aig, b.fill(), &b.resized(width));
    // The remainder has no more bits than the divisor.
    divisor.truncate(divisor.iter().rposition(|&bit| bit != Lit::FALSE).map_or(0, |highest| highest + 1));
    let (mut quotient, mut remainder) = (vec![Lit::FALSE; width], vec![Lit::FALSE; divisor.len()]);
    divisor.push(Lit::FALSE);
    for place in (0..width).rev() {
        remainder.insert(0, dividend[place]);
        let (reduced, fits) = subtract(aig, &remainder, &divisor);
        remainder = choose(aig, fits, &reduced, &remainder);
        remainder.pop();
        quotient[place] = fits;
    }
    remainder.resize(width, Lit::FALSE);
    let signs_differ = aig.xor(a.fill(), b.fill());
    (negated_if(aig, signs_differ, &quotient), negated_if(aig, a.fill(), &remainder))
}

/// With a negative exponent, only the powers of 1 and -1 are not 0.
fn power(aig: &mut Aig, a: &Operand, b: &Operand, width: usize) -> Vec<Lit> {
    let (mut square, zero) = (a.resized(width), vec![Lit::FALSE; width]);
    let one: Vec<Lit> = (0..width).map(|place| Lit::from(place == 0)).collect();
    let is_one = aig.all(square.iter().zip(&one).map(|(&bit, &digit)| bit.inverted_if(digit == Lit::FALSE)));
    let is_minus_one = aig.all(square.iter().copied().chain([a.signed.into()]));
    let mut result = one;
    let used = b.bits.iter().rposition(|&bit| bit != Lit::FALSE).map_or(0, |highest| highest + 1);
    for &digit in &b.bits[..used] {
        let product = multiply(aig, &result, &square);
        result = choose(aig, digit, &product, &result);
        square = multiply(aig, &square, &square);
    }
    let is_whole = aig.any([!b.fill(), is_one, is_minus_one]);
    choose(aig, is_whole, &result, &zero)
}

fn shift_right(aig: &mut Aig, mut bits: Vec<Lit>, amount: &[Lit], fill: Lit) -> Vec<Lit> {
    for (place, &digit) in amount.iter().enumerate().filter(|(_, digit)| **digit != Lit::FALSE) {
        let moved = bits.iter().copied().skip(1 << place.min(30)).chain(std::iter::repeat(fill));
        bits = choose(aig, digit, &moved.take(bits.len()).collect::<Vec<_>>(), &bits);
    }
    bits
}

fn shift_left(aig: &mut Aig, bits: &[Lit], amount: &[Lit]) -> Vec<Lit> {
    shift_right(aig, bits.iter().rev().copied().collect(), amount, Lit::FALSE).into_iter().rev().collect()
}

/// To the right, or to the left by a negative amount.
fn shift(aig: &mut Aig, bits: Vec<Lit>, amount: &Operand) -> Vec<Lit> {
    let distance = negated_if(aig, amount.fill(), &amount.bits);
    let left = if amount.fill() == Lit::FALSE { bits.clone() } else { shift_left(aig, &bits, &distance) };
    let right = shift_right(aig, bits, &amount.bits, Lit::FALSE);
    choose(aig, amount.fill(), &left, &right)
}

fn less(aig: &mut Aig, a: &Operand, b: &Operand) -> Lit {
    let width = a.bits.len().max(b.bits.len()) + 1;
    subtract(aig, &a.resized(width), &b.resized(width)).0[width - 1]
}

/// The cells whose result is one bit.
fn test(aig: &mut Aig, kind: &str, a: &Operand, b: &Operand) -> Option<Lit> {
    let any = |aig: &mut Aig, operand: &Operand| aig.any(operand.bits.iter().copied());
    Some(match kind {
        "$reduce_and" => aig.all(a.bits.iter().copied()),
        "$reduce_or" | "$reduce_bool" => any(aig, a),
        "$logic_not" => !any(aig, a),
        "$reduce_xor" | "$reduce_xnor" => a.bits.iter().fold((kind == "$reduce_xnor").into(), |x, &y| aig.xor(x, y)),
        "$logic_and" | "$logic_or" => {
            let both = [any(aig, a), any(aig, b)];
            if kind == "$logic_and" { aig.all(both) } else { aig.any(both) }
        }
        "$eq" | "$eqx" | "$ne" | "$nex" => {
            let width = a.bits.len().max(b.bits.len());
            let mut differences = bitwise(aig, &a.resized(width), &b.resized(width), Aig::xor);
            for place in (0..width).filter(|&place| a.is_unknown(place) || b.is_unknown(place)) {
                // An x is identical only to an x. It makes `==` unknown, and it does not make `!=` true.
                let is_identical = a.is_unknown(place) == b.is_unknown(place);
                differences[place] = (if kind.ends_with('x') { !is_identical } else { kind == "$eq" }).into();
            }
            aig.any(differences).inverted_if(kind.starts_with("$eq"))
        }
        "$lt" => less(aig, a, b),
        "$gt" => less(aig, b, a),
        "$le" => !less(aig, b, a),
        "$ge" => !less(aig, a, b),
        _ => return None,
    })
}

/// Where at most one selector is high, this is its word of `words`.
fn select_one(aig: &mut Aig, default: &[Lit], words: &[Lit], selectors: &[Lit]) -> Vec<Lit> {
    let cases = words.chunks(default.len().max(1)).zip(selectors).rev();
    cases.fold(default.to_vec(), |otherwise, (word, &selector)| choose(aig, selector, word, &otherwise))
}

/// For each bit of a cell's result, when it is neither x nor z, given that its operands are not.
pub fn defined(aig: &mut Aig, kind: &str, a: &Operand, b: &Operand, selectors: &[Lit], width: usize) -> Vec<Lit> {
    let whole = match kind {
        "$neg" | "$add" | "$sub" | "$mul" | "$div" | "$mod" | "$pow"
            if a.unknown.contains(&true) || b.unknown.contains(&true) =>
        {
            Lit::FALSE
        }
        "$tribuf" | "$_TBUF_" => selectors.first().copied().unwrap_or(Lit::FALSE),
        "$div" | "$mod" => aig.any(b.bits.iter().copied()),
        "$pow" => aig.any(a.bits.iter().copied().chain([!b.fill()])),
        "$shiftx" => return (0..width).map(|place| is_within(aig, b, -(place as i64), a.bits.len())).collect(),
        _ => Lit::TRUE,
    };
    vec![whole; width]
}

/// Whether the value is one of so many numbers from the first on.
pub fn is_within(aig: &mut Aig, value: &Operand, first: i64, count: usize) -> Lit {
    let constant = |number: i64| Operand {
        bits: (0..64).map(|place| (number >> place & 1 == 1).into()).collect(),
        signed: true,
        unknown: vec![],
    };
    let (is_below, is_before_end) =
        (less(aig, value, &constant(first)), less(aig, value, &constant(first + count as i64)));
    aig.and(!is_below, is_before_end)
}

/// The `width` bits of a cell's port Y, given its ports A, B and S, where they are [`defined`].
pub fn apply(aig: &mut Aig, kind: &str, a: &Operand, b: &Operand, selectors: &[Lit], width: usize) -> Option<Vec<Lit>> {
    let (left, right, widest) = (a.resized(width), b.resized(width), a.bits.len().max(width));
    let mut bits = match kind {
        "$lt" | "$le" | "$gt" | "$ge" if a.unknown.contains(&true) || b.unknown.contains(&true) => Vec::new(),
        "$pow" => power(aig, a, b, widest),
        "$pos" | "$buf" | "$tribuf" | "$_TBUF_" => left,
        "$not" | "$_NOT_" => inverted(&left),
        "$neg" => negated_if(aig, Lit::TRUE, &left),
        "$and" | "$_AND_" => bitwise(aig, &left, &right, Aig::and),
        "$or" | "$_OR_" => bitwise(aig, &left, &right, Aig::or),
        "$xor" | "$_XOR_" => bitwise(aig, &left, &right, Aig::xor),
        "$xnor" | "$_XNOR_" => bitwise(aig, &left, &inverted(&right), Aig::xor),
        "$add" => add(aig, &left, &right, Lit::FALSE).0,
        "$sub" => subtract(aig, &left, &right).0,
        "$mul" => multiply(aig, &left, &right),
        "$div" => divide(aig, a, b, widest.max(b.bits.len())).0,
        "$mod" => divide(aig, a, b, widest.max(b.bits.len())).1,
        "$shl" | "$sshl" => shift_left(aig, &left, &b.bits),
        "$shr" => shift_right(aig, a.resized(widest), &b.bits, Lit::FALSE),
        "$sshr" => shift_right(aig, a.resized(widest), &b.bits, a.fill()),
        "$shift" => shift(aig, a.resized(widest), b),
        "$shiftx" => shift(aig, Operand { bits: a.bits.clone(), ..Operand::default() }.resized(widest), b),
        "$mux" | "$_MUX_" | "$pmux" => select_one(aig, &left, &b.bits, selectors),
        "$bmux" => selectors.iter().rev().fold(a.bits.clone(), |words, &selector| {
            let (low, high) = words.split_at(words.len() / 2);
            choose(aig, selector, high, low)
        }),
        "$bwmux" => (0..width).map(|place| aig.mux(selectors[place], right[place], left[place])).collect(),
        "$demux" => selectors.iter().fold(a.bits.clone(), |words, &selector| {
            let halves = [!selector, selector].into_iter().flat_map(|half| words.iter().map(move |&bit| (half, bit)));
            halves.map(|(half, bit)| aig.and(half, bit)).collect()
        }),
        _ => vec![test(aig, kind, a, b)?],
    };
    bits.resize(width, Lit::FALSE);
    Some(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operand(value: i64, width: usize, signed: bool) -> Operand {
        Operand {
            bits: (0..width).map(|place| Lit::from(value >> place & 1 == 1)).collect(),
            signed,
            unknown: Vec::new(),
        }
    }

    #[test]
    fn operators_agree_with_machine_arithmetic() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let (signed, [a_width, b_width, width]) = (random.bool(), [0; 3].map(|_| random.usize(1..6)));
            let mut draw = |width: usize| random.i64(0..1 << width) - if signed { 1 << (width - 1) } else { 0 };
            let (a, b) = (draw(a_width), draw(b_width));
            let (distance, extended) = (b & ((1 << b_width) - 1), a & ((1 << a_width.max(width)) - 1));
            let either_way = |bits: i64| if b < 0 { bits << -b } else { bits >> b };
            let results = [
                ("$neg", -a),
                ("$xnor", !(a ^ b)),
                ("$add", a + b),
                ("$sub", a - b),
                ("$mul", a * b),
                ("$div", a.checked_div(b).unwrap_or(0)),
                ("$mod", a.checked_rem(b).unwrap_or(0)),
                ("$pow", if b < 0 && a.abs() != 1 { 0 } else { a.wrapping_pow(b.unsigned_abs() as u32) }),
                ("$shl", a << distance),
                ("$shr", extended >> distance),
                ("$sshr", a >> distance),
                ("$shift", either_way(extended)),
                ("$shiftx", either_way(a & ((1 << a_width) - 1))),
                ("$lt", (a < b).into()),
                ("$le", (a <= b).into()),
                ("$ne", (a != b).into()),
                ("$logic_and", (a != 0 && b != 0).into()),
            ];
            let (left, right) = (operand(a, a_width, signed), operand(b, b_width, signed));
            for (kind, result) in results {
                let bits = apply(&mut Aig::default(), kind, &left, &right, &[], width).unwrap();
                let is_defined = |place: usize| match kind {
                    "$div" | "$mod" => b != 0,
                    "$pow" => a != 0 || b >= 0,
                    "$shiftx" => (0..a_width as i64).contains(&(b + place as i64)),
                    _ => true,
                };
                let found = defined(&mut Aig::default(), kind, &left, &right, &[], width).into_iter().zip(bits);
                let found: Vec<_> = found.map(|(is_defined, bit)| (is_defined == Lit::TRUE).then_some(bit)).collect();
                let expected = operand(result, width, false).bits.into_iter().enumerate();
                let expected: Vec<_> = expected.map(|(place, bit)| is_defined(place).then_some(bit)).collect();
                assert_eq!(found, expected, "{a} {kind} {b} in {width} bits");
            }
        }
    }
}
