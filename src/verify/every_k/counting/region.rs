//! What an abstract state knows of its numbers: linear equations between them (Karr), and bounds on each.

use std::collections::BTreeMap;

use crate::base::{Linear, Polyhedron, Symbol};
use crate::number::Rational;

/// A bound that has to give way moves to the next integer within this distance of 0, or else is dropped.
const STEPWISE: i64 = 3;

/// The dimension of K.
pub const PARAMETER: Symbol = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub low: Option<i64>,
    pub high: Option<i64>,
}

impl Bounds {
    pub const ANY: Bounds = Bounds { low: None, high: None };
    const ZERO: Bounds = Bounds { low: Some(0), high: Some(0) };

    /// Rounded inwards for a form that is `whole`, and outwards for another.
    pub fn of(form: &Linear, whole: bool, space: &mut Polyhedron) -> Bounds {
        let mut top = |form: &Linear| {
            let value = space.greatest(form)?;
            let rounded = if whole { value.floor() } else { -&(-&value).floor() };
            rounded.to_i64().filter(|bound| bound.unsigned_abs() < 1 << 62)
        };
        Bounds { low: top(&-form).map(|bound| -bound), high: top(form) }
    }

    /// Whether that leaves a solution.
    pub fn impose(self, form: &Linear, space: &mut Polyhedron) -> bool {
        let facts = self.low.map(|low| form.plus(-low)).into_iter().chain(self.high.map(|high| (-form).plus(high)));
        facts.into_iter().all(|fact| !space.allows(&-&fact, true) || space.assume(&fact))
    }

    fn includes(self, other: Bounds) -> bool {
        self.low <= other.low && self.high.is_none_or(|high| other.high.is_some_and(|other| other <= high))
    }

    fn widened(self, other: Bounds) -> Bounds {
        let raise = |old: Option<i64>, new: Option<i64>| match (old?, new?) {
            (old, new) if new <= old => Some(old),
            (_, new) => (new <= STEPWISE).then_some(new.max(-STEPWISE)),
        };
        let negate = |bound: Option<i64>| bound.map(|bound| -bound);
        Bounds { low: negate(raise(negate(self.low), negate(other.low))), high: raise(self.high, other.high) }
    }
}

/// Vectors are forms over the dimensions. A dimension that is not listed is 0.
#[derive(Clone, Debug)]
pub struct Region {
    point: Linear,
    /// In reduced echelon form: each begins with a 1, in a dimension where the others are 0.
    directions: Vec<Linear>,
    pub bounds: BTreeMap<Symbol, Bounds>,
    /// Bounds on the model's own comparisons.
    pub measures: Vec<Bounds>,
}

impl Region {
    /// The values of whole forms, which come in the order of their dimensions.
    pub fn of(forms: &[(Symbol, Linear)], measures: Vec<Bounds>, space: &mut Polyhedron) -> Region {
        let (point, directions) = space.span(forms);
        let bounds = forms.iter().map(|(dimension, form)| (*dimension, Bounds::of(form, true, space))).collect();
        let mut region = Region { point, directions: Vec::new(), bounds, measures };
        directions.iter().for_each(|direction| region.add_direction(direction));
        region
    }

    fn remainder(&self, vector: &Linear) -> Linear {
        self.directions.iter().fold(vector.clone(), |rest, direction| match rest.coefficient(direction.terms[0].0) {
            part if part.is_zero() => rest,
            part => rest.add_scaled(direction, &-&part),
        })
    }

    fn add_direction(&mut self, vector: &Linear) {
        let rest = self.remainder(vector);
        let Some((lead, size)) = rest.terms.first() else { return };
        let unit = rest.times(&(&Rational::ONE / size));
        for direction in &mut self.directions {
            *direction = direction.add_scaled(&unit, &-&direction.coefficient(*lead));
        }
        self.directions.push(unit);
    }

    fn bounds_of(&self, dimension: Symbol) -> Bounds {
        self.bounds.get(&dimension).copied().unwrap_or(Bounds::ZERO)
    }

    pub fn includes(&self, other: &Region) -> bool {
        let spans = |vector: &Linear| self.remainder(vector).terms.is_empty();
        other.bounds.keys().chain(self.bounds.keys()).all(|&at| self.bounds_of(at).includes(other.bounds_of(at)))
            && self.measures.iter().zip(&other.measures).all(|(mine, theirs)| mine.includes(*theirs))
            && spans(&(&other.point - &self.point))
            && other.directions.iter().all(spans)
    }

    /// Grows to include `other`. That can happen only finitely often.
    pub fn widen(&mut self, other: &Region) {
        self.add_direction(&(&other.point - &self.point));
        other.directions.iter().for_each(|direction| self.add_direction(direction));
        // K's lower bound tells where a failure can first be, so it is kept exact.
        let least_parameter = self.bounds_of(PARAMETER).low.min(other.bounds_of(PARAMETER).low);
        let dimensions = self.bounds.keys().chain(other.bounds.keys());
        self.bounds = dimensions.map(|&at| (at, self.bounds_of(at).widened(other.bounds_of(at)))).collect();
        self.bounds.entry(PARAMETER).and_modify(|bounds| bounds.low = least_parameter);
        self.measures.iter_mut().zip(&other.measures).for_each(|(mine, theirs)| *mine = mine.widened(*theirs));
    }

    /// A form for each dimension, over new symbols of `space`; `None` if the region is empty.
    pub fn enter(&self, space: &mut Polyhedron) -> Option<BTreeMap<Symbol, Linear>> {
        let mut forms: BTreeMap<_, Linear> =
            self.bounds.keys().map(|&at| (at, self.point.coefficient(at).into())).collect();
        for direction in &self.directions {
            // The symbol is the leading dimension itself, which is whole.
            let lead = direction.terms[0].0;
            let value = space.fresh(self.bounds_of(lead).low.map(Rational::from), true);
            let distance = &value - &self.point.coefficient(lead).into();
            for (dimension, factor) in &direction.terms {
                forms.entry(*dimension).and_modify(|form| *form = form.add_scaled(&distance, factor));
            }
        }
        forms.iter().all(|(at, form)| self.bounds[at].impose(form, space)).then_some(forms)
    }
}
