//! The trail that enumerates the outcomes of draws.

use crate::ir::Dice;
use crate::number::Rational;

struct Choice {
    /// Where its options start and end in [`Draws::options`].
    first: usize,
    end: usize,
    taken: usize,
    /// The probability of getting here, divided by the options' total weight.
    scale: Rational,
    /// The probability of getting here and taking this option.
    mass: Rational,
    /// Made when an element of a `shuffle()` was first read, which can be inside another draw's arguments.
    lazy: bool,
}

/// The choices of the current path. A path repeats those of the one before, up to the last that had another option.
#[derive(Default)]
pub struct Draws {
    pub dice: Option<Dice>,
    choices: Vec<Choice>,
    /// Values with their positive weights.
    options: Vec<(i64, Rational)>,
    position: usize,
}

impl Draws {
    pub fn clear(&mut self) {
        self.choices.clear();
        self.options.clear();
    }

    #[inline]
    pub fn rewind(&mut self) {
        self.position = 0;
    }

    /// The probability of the path.
    #[inline]
    pub fn mass(&self) -> &Rational {
        self.choices.last().map_or(const { &Rational::ONE }, |choice| &choice.mass)
    }

    /// Prepares the next path, if there is one.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        while let Some(choice) = self.choices.last_mut() {
            choice.taken += 1;
            if choice.taken < choice.end {
                let weight = &self.options[choice.taken].1;
                if *weight != self.options[choice.taken - 1].1 {
                    choice.mass = &choice.scale * weight;
                }
                return true;
            }
            self.options.truncate(choice.first);
            self.choices.pop();
        }
        false
    }

    #[inline]
    pub fn repeat(&mut self, lazy: bool) -> Option<i64> {
        let choice = self.choices.get(self.position).filter(|choice| choice.lazy == lazy)?;
        self.position += 1;
        Some(self.options[choice.taken].0)
    }

    /// Chooses among `options`, whose weights add up to the positive `total`, and leaves that list empty.
    pub fn choose(&mut self, options: &mut Vec<(i64, Rational)>, total: &Rational, lazy: bool) -> i64 {
        if let Some(value) = self.repeat(lazy) {
            options.clear();
            return value;
        }
        if let Some(dice) = &mut self.dice {
            let rolled = dice.pick(options.iter().map(|option| &option.1));
            options.swap(0, rolled);
            options.truncate(1);
        }
        let (value, first) = (options[0].0, self.options.len());
        let (scale, mass) = if options.len() == 1 {
            (Rational::ZERO, self.mass().clone())
        } else {
            let scale = self.mass() / total;
            let mass = &scale * &options[0].1;
            (scale, mass)
        };
        self.options.append(options);
        self.choices.push(Choice { first, end: self.options.len(), taken: first, scale, mass, lazy });
        self.position += 1;
        value
    }
}
