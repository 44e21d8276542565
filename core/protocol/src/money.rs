use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

use serde::{Deserialize, Serialize};

const NANOS_PER_DOLLAR: f64 = 1e9;

/// US dollars in whole billionths, since one cached token costs far less than a millionth.
/// Arithmetic saturates: figures from a provider cannot overflow it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Money(i64);

impl Money {
    pub const ZERO: Self = Self(0);

    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    pub const fn from_dollars(dollars: f64) -> Self {
        Self((dollars * NANOS_PER_DOLLAR).round() as i64)
    }

    pub const fn nanos(self) -> i64 {
        self.0
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / NANOS_PER_DOLLAR
    }
}

/// Cents, or two more places for a sum that cents would misstate.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cent = Self::from_dollars(0.01).0;
        let places = if self.0.unsigned_abs() < 10 * cent as u64 && self.0 % cent != 0 { 4 } else { 2 };
        f.pad(&format!("${:.places$}", self.dollars()))
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Money {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Money {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u64> for Money {
    type Output = Self;

    fn mul(self, count: u64) -> Self {
        Self(self.0.saturating_mul(i64::try_from(count).unwrap_or(i64::MAX)))
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(sums: I) -> Self {
        sums.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_sums_do_not_read_as_nothing() {
        let shown = [0.0, 0.0042, 0.05, 0.42, 5.0].map(|dollars| Money::from_dollars(dollars).to_string());
        assert_eq!(shown, ["$0.00", "$0.0042", "$0.05", "$0.42", "$5.00"]);
    }

    #[test]
    fn absurd_figures_saturate() {
        assert_eq!((Money::from_dollars(1.0) * u64::MAX + Money::from_nanos(1)).nanos(), i64::MAX);
    }
}
