//! Whether a figure that no source gives can be worked out from those that they do give.

/// Every pair of them is tried, so with more, nearly any figure would be the result of some sum.
const MAX_OPERANDS: usize = 6;
/// Feet in a metre, miles in a kilometre, inches in a centimetre, pounds in a kilogram, gallons in a
/// litre and acres in a hectare; minutes in an hour; and thousands.
const FACTORS: [f64; 8] = [3.280_84, 0.621_371, 0.393_701, 2.204_62, 0.264_172, 2.471_05, 60.0, 1000.0];
/// A rounded figure is within this share of the exact one.
const CLOSE: f64 = 0.02;

/// `figure` is in its one spelling, with a point for decimals.
pub(super) fn follows(figure: &str, known: &[f64]) -> bool {
    let Ok(value) = figure.parse::<f64>() else { return false };
    let step = match figure.split_once('.') {
        Some((_, decimals)) => 0.1_f64.powi(decimals.len() as i32),
        None => 10_f64.powi((figure.len() - figure.trim_end_matches('0').len()) as i32),
    };
    let rounds_to = |exact: f64| (exact - value).abs() <= (step / 2.0).min(value * CLOSE);
    let converted = |&a: &f64| {
        let scaled = FACTORS.into_iter().flat_map(move |factor| [a * factor, a / factor]);
        scaled.chain([a, a * 1.8 + 32.0, (a - 32.0) / 1.8])
    };
    let operands = if known.len() <= MAX_OPERANDS { known } else { &[] };
    let is_sum = |(at, a): (usize, &f64)| {
        operands
            .iter()
            .skip(at + 1)
            .any(|b| [a + b, (a - b).abs(), a * b].iter().any(|exact| (exact - value).abs() < 1e-9))
    };
    known.iter().flat_map(converted).any(rounds_to) || operands.iter().enumerate().any(is_sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conversion_a_rounding_and_a_sum_follow_and_a_guess_does_not() {
        for (figure, known) in
            [("1083", [330.0, 4.0]), ("1.34", [1340.0, 4.0]), ("8800", [8849.0, 1.0]), ("25", [143.0, 168.0])]
        {
            assert!(follows(figure, &known), "{figure}");
        }
        for (figure, known) in
            [("5", [4.0, 2019.0]), ("300", [330.0, 1.0]), ("1988", [1987.0, 70.0]), ("3.1.4", [3.1, 4.0])]
        {
            assert!(!follows(figure, &known), "{figure}");
        }
    }
}
