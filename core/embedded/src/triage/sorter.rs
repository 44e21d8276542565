//! Scores a vector against each option's examples, and derives from them how high a score must be.
//!
//! The constants were chosen by cross-validation on CLINC150's examples: see `docs/triage.md`.

use baton_ports::classifier::{Advice, Verdict};

use super::encoder::Vector;

/// How many of an option's nearest texts are blended into the one that a message is compared with.
const NEAREST: usize = 3;
/// Two scores this close are a tie.
const TIE: f32 = 0.01;
/// The share of mistakes that each threshold allows.
const TOLERATED: f32 = 0.1;
/// With fewer examples than this, a tenth of them is less than one.
const ENOUGH: usize = 10;
/// Holding out more of a group's examples than this would cost time and change little.
const HELD_OUT: usize = 50;

pub struct Group {
    /// The examples, then the description if there is one.
    pub vectors: Vec<Vector>,
    pub examples: usize,
}

pub struct Sorter {
    options: Vec<(String, Group)>,
    nobody: Group,
    /// For the options that have enough examples.
    derived: Thresholds,
}

/// Under `low` a text does not belong, and from `high` it does. Between them is doubt.
#[derive(Clone, Copy)]
struct Thresholds {
    low: f32,
    high: f32,
}

impl Sorter {
    pub fn new(options: Vec<(String, Group)>, nobody: Group) -> Self {
        let groups: Vec<&Group> = options.iter().map(|(_, group)| group).collect();
        Self { derived: Thresholds::derive(&groups, &nobody), options, nobody }
    }

    pub fn sort(&self, text: &[f32]) -> Advice {
        let mut ranked: Vec<_> = (self.options.iter())
            .map(|(name, group)| (group.score(text, None), name, self.thresholds(group)))
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some(&(best, name, thresholds)) = ranked.first() else {
            return Advice { verdict: Verdict::Nobody, score: 0.0 };
        };
        let nobody = self.nobody.score(text, None);
        let rival = ranked.get(1).map_or(nobody, |second| second.0.max(nobody));
        let fits_none = ranked.iter().all(|(score, _, thresholds)| *score < thresholds.low);
        let verdict = if fits_none || (nobody > best + TIE && nobody >= self.thresholds(&self.nobody).high) {
            Verdict::Nobody
        } else if best >= thresholds.high && best > rival + TIE {
            Verdict::Chosen(name.clone())
        } else {
            Verdict::Unsure
        };
        Advice { verdict, score: best }
    }

    fn thresholds(&self, group: &Group) -> Thresholds {
        if group.examples >= ENOUGH { self.derived } else { Thresholds::usual(group.vectors.len()) }
    }
}

impl Group {
    /// The cosine between `text` and the blend of its nearest texts, each weighted by its nearness.
    fn score(&self, text: &[f32], without: Option<usize>) -> f32 {
        let others = self.vectors.iter().enumerate().filter(|(index, _)| Some(*index) != without);
        let mut nearest: Vec<_> = others.map(|(_, vector)| (dot(text, vector), vector)).collect();
        nearest.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut blend = vec![0.0; text.len()];
        for (nearness, vector) in nearest.into_iter().take(NEAREST).filter(|(nearness, _)| *nearness > 0.0) {
            blend.iter_mut().zip(vector.iter()).for_each(|(sum, value)| *sum += nearness * value);
        }
        let length = dot(&blend, &blend).sqrt();
        if length > 0.0 { (dot(text, &blend) / length).min(1.0) } else { 0.0 }
    }

    fn held_out(&self) -> impl Iterator<Item = (usize, &Vector)> {
        spread(self.examples, HELD_OUT).filter_map(|index| Some((index, self.vectors.get(index)?)))
    }
}

impl Thresholds {
    /// What [`Self::derive`] would aim for with this many texts, as measured on samples of that size.
    fn usual(texts: usize) -> Self {
        match texts {
            0..=1 => Self { low: 0.1, high: 0.28 },
            2..=4 => Self { low: 0.15, high: 0.37 },
            _ => Self { low: 0.2, high: 0.42 },
        }
    }

    /// An example scored against the rest of its option shows what belonging looks like. Scored against
    /// the other options, as if its own did not exist, it shows what a stranger looks like.
    fn derive(options: &[&Group], nobody: &Group) -> Self {
        let usual = Self::usual(ENOUGH);
        let best_except = |text: &[f32], own: Option<usize>| {
            let others =
                options.iter().enumerate().filter(|(at, group)| Some(*at) != own && group.examples >= ENOUGH);
            others.map(|(_, group)| group.score(text, None)).reduce(f32::max)
        };
        let (mut members, mut strangers) = (Vec::new(), Vec::new());
        for (own, group) in options.iter().enumerate() {
            for (index, text) in group.held_out() {
                members.extend((group.examples >= ENOUGH).then(|| group.score(text, Some(index))));
                strangers.extend(best_except(text, Some(own)));
            }
        }
        for (index, text) in nobody.held_out() {
            let Some(score) = best_except(text, None) else { break };
            // One that its fellows claim needs no threshold to stop it.
            let claimed = nobody.score(text, Some(index)) > score + TIE;
            strangers.push(if claimed { score.min(usual.high) } else { score });
        }

        let low = quantile(members, TOLERATED).unwrap_or(usual.low);
        match quantile(strangers, 1.0 - TOLERATED) {
            Some(high) if high < low => Self { low: low.midpoint(high), high: low.midpoint(high) },
            Some(high) => Self { low, high },
            None => Self { low: low.min(usual.high), high: usual.high },
        }
    }
}

/// Up to `most` indexes below `count`, evenly apart, as lists tend to be grouped by subject.
pub fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> + Send {
    let taken = count.min(most);
    (0..taken).map(move |index| index * count / taken)
}

fn quantile(mut scores: Vec<f32>, share: f32) -> Option<f32> {
    let last = (scores.len() >= ENOUGH).then(|| scores.len() - 1)?;
    scores.sort_by(f32::total_cmp);
    scores.get((last as f32 * share).round() as usize).copied()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On a circle, a score is the cosine of an angle.
    fn at(degrees: f32) -> Vector {
        [degrees.to_radians().cos(), degrees.to_radians().sin()].into()
    }

    /// `count` examples, a tenth of a degree apart.
    fn near(degrees: f32, count: usize) -> Group {
        Group { vectors: (0..count).map(|n| at(degrees + n as f32 / 10.0)).collect(), examples: count }
    }

    fn verdicts<const N: usize>(options: Vec<Group>, nobody: Group, texts: [f32; N]) -> [String; N] {
        let sorter =
            Sorter::new(["a", "b", "c"].map(String::from).into_iter().zip(options).collect(), nobody);
        texts.map(|degrees| match sorter.sort(&at(degrees)).verdict {
            Verdict::Chosen(name) => name,
            other => format!("{other:?}"),
        })
    }

    #[test]
    fn few_examples_leave_room_for_doubt() {
        assert_eq!(
            verdicts(vec![near(0.0, 1)], near(0.0, 0), [60.0, 80.0, 89.0, 180.0]),
            ["a", "Unsure", "Nobody", "Nobody"]
        );
    }

    #[test]
    fn a_tie_is_doubt() {
        assert_eq!(
            verdicts(vec![near(0.0, 1), near(40.0, 1)], near(0.0, 0), [10.0, 20.0, 30.0]),
            ["a", "Unsure", "b"]
        );
    }

    #[test]
    fn options_that_lie_close_together_raise_the_threshold() {
        let with_b_at =
            |degrees| verdicts(vec![near(0.0, 10), near(degrees, 10)], near(0.0, 0), [-10.0, -45.0]);
        assert_eq!(with_b_at(120.0), ["a", "a"]);
        assert_eq!(with_b_at(30.0), ["a", "Nobody"]);
    }

    #[test]
    fn an_option_with_few_examples_is_not_held_to_the_threshold_of_those_with_many() {
        let options = vec![near(0.0, 10), near(30.0, 10), near(180.0, 1)];
        assert_eq!(verdicts(options, near(0.0, 0), [-45.0, 225.0]), ["Nobody", "c"]);
    }

    #[test]
    fn examples_of_nobody_claim_what_is_nearer_to_them() {
        for count in [1, 10] {
            assert_eq!(
                verdicts(vec![near(0.0, count)], near(30.0, count), [-30.0, 5.0, 25.0]),
                ["a", "a", "Nobody"]
            );
        }
    }
}
