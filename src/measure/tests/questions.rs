//! Random loads and measures for any model, as text and with a plain meaning of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fastrand::Rng;

use crate::model::{Domain, Model, PROC, SortId};
use crate::number::Rational;
use crate::testing::formulas::{Author, Formula, Moment};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Chance,
    Within(u64),
    Before,
    Steps,
    Total,
    Average,
}

/// How a load draws the elements `q` for which it emits.
#[derive(Clone, Copy, Debug)]
pub enum Draw {
    Independent,
    SharedCoin,
    OneMore,
    Burst,
}

/// It drives one input: for each `q` that it draws, the elements whose first index is `q`, or the plain signal.
pub struct Load {
    input: usize,
    sort: SortId,
    pub draw: Draw,
    pub condition: Formula,
}

type Letters = Vec<(BTreeSet<u32>, Rational)>;

impl Load {
    fn random(rng: &mut Rng, model: &Model) -> Option<Load> {
        let input = rng.choice(0..model.inputs.len())?;
        let sort = model.inputs[input].axes.first().and_then(|axis| axis.ty().sort()).unwrap_or(PROC);
        let draw = rng.choice([Draw::Independent, Draw::SharedCoin, Draw::OneMore, Draw::Burst])?;
        let (names, sorts, tells_apart) = (vec![2], [sort; 3], rng.usize(..5) == 0);
        let mut author = Author { rng, model, names, sorts, reads_variables: true, tells_apart, pasts: 1 };
        let condition = author.formula(1);
        let condition = if rng.bool() { Formula::Past(0, sort, condition.into()) } else { condition };
        Some(Load { input, sort, draw, condition })
    }

    fn text(&self, model: &Model) -> String {
        let (name, sort) = (&model.inputs[self.input].name, model.sorts.name(self.sort));
        let emit = match model.inputs[self.input].axes[..] {
            [] => format!("emit {name};"),
            [_] => format!("emit {name}[q];"),
            [_, Domain::Proc(other)] => format!("for r in {} {{ emit {name}[q, r]; }}", model.sorts.name(other)),
            _ => format!("for r in 0..1 {{ emit {name}[q, r]; }}"),
        };
        let each = |rest| format!("for q in {sort} {{ if {} {rest} {{ {emit} }} }}", self.condition.text(model));
        let body = match self.draw {
            Draw::Independent => each("|| flip(1/3)"),
            Draw::SharedCoin => format!("let coin = flip(1/3); {}", each("|| coin")),
            Draw::OneMore => format!("let chosen = uniform(r in {sort}); {}", each("|| q == chosen")),
            Draw::Burst => format!("if flip(3/4) {{ {} }}", each("|| flip(1/3)")),
        };
        format!("load traffic drives {name} {{ {body} }}\n")
    }

    pub fn signals(&self, model: &Model) -> Range<u32> {
        let before = |input| model.inputs[..input].iter().map(|it| model.elements(&it.axes) as u32).sum();
        before(self.input)..before(self.input + 1)
    }

    pub fn letters(&self, now: &Moment) -> Letters {
        let (size, signals) = (now.model.sorts.size(self.sort) as u32, self.signals(now.model));
        let coins = (0..1u32 << size).map(|set| (set, Rational::new(1 << (size - set.count_ones()), 3i64.pow(size))));
        let sets: Vec<(u32, Rational)> = match self.draw {
            Draw::Independent => coins.collect(),
            Draw::SharedCoin => vec![(0, Rational::new(2, 3)), (u32::MAX, Rational::new(1, 3))],
            Draw::OneMore => (0..size).map(|q| (1 << q, Rational::new(1, size.into()))).collect(),
            Draw::Burst => coins.map(|(set, chance)| (set, &chance * &Rational::new(3, 4))).collect(),
        };
        let mut letters = BTreeMap::new();
        if let Draw::Burst = self.draw {
            letters.insert(BTreeSet::new(), Rational::new(1, 4));
        }
        let (is_plain, width) = (now.model.inputs[self.input].axes.is_empty(), signals.len() as u32 / size);
        let of =
            |q| if is_plain { signals.clone() } else { signals.start + q * width..signals.start + (q + 1) * width };
        for (set, chance) in sets {
            let drawn = (0..size).filter(|&q| set >> q & 1 == 1 || self.condition.holds(now, [0, 0, q.into()]));
            *letters.entry(drawn.flat_map(of).collect()).or_default() += &chance;
        }
        letters.into_iter().collect()
    }
}

pub struct Question {
    pub kind: Kind,
    pub formulas: [Formula; 2],
    pub load: Option<Load>,
    pub text: String,
}

impl Question {
    /// Its load may read what no load may, so the text need not compile.
    pub fn random(rng: &mut Rng, model: &Model) -> Question {
        let kinds = [Kind::Chance, Kind::Within(rng.u64(..4)), Kind::Before, Kind::Steps, Kind::Total, Kind::Average];
        let (kind, last) = (rng.choice(kinds).unwrap(), model.sorts.all().last().unwrap());
        let load = Load::random(rng, model).filter(|_| rng.usize(..4) > 0);
        let pairs = format!("for i in proc, j in {}", model.sorts.name(last));
        let (binders, names) = match rng.usize(..4) {
            0 => ("", vec![]),
            1 if model.sorts.points() <= 4 => (&*pairs, vec![0, 1]),
            _ => ("for i in proc", vec![0]),
        };
        let (sorts, tells_apart) = ([PROC, last, rng.usize(model.sorts.all())], rng.usize(..5) == 0);
        let mut author = Author { rng, model, names, sorts, reads_variables: true, tells_apart, pasts: 1 };
        let formulas = [1, 1].map(|depth| author.formula(depth));
        let [p, q] = formulas.each_ref().map(|formula| formula.text(model));
        let quantity = match kind {
            Kind::Chance => format!("chance {p}"),
            Kind::Within(last) => format!("chance {p} within {last}"),
            Kind::Before => format!("chance {p} before {q}"),
            Kind::Steps => format!("total 1 until {p}"),
            Kind::Total => format!("total if {q} {{ 3/2 }} else {{ 0 }} until {p}"),
            Kind::Average => format!("average (if {p} {{ 3 }} else {{ 0 }} - if {q} {{ 1 }} else {{ 0 }}) / 2"),
        };
        let (declared, under) = load.as_ref().map_or((String::new(), ""), |load| (load.text(model), "under traffic"));
        let bound = if rng.bool() { "least" } else { "most" };
        let text = format!("{declared}measure amount {binders} {under}: {quantity} at {bound} 1/2;");
        Question { kind, formulas, load, text }
    }
}
