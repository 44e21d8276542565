//! Scores a vector against each option's examples, and derives from them how high a score must be.
//!
//! A score is the text's likeness to an option, less part of its likeness to everyday talk. `docs/performance.md`
//! names the data on which the constants were chosen.

use baton_inference::dot;
use baton_ports::classifier::{Advice, Verdict};

use crate::encoder::Vector;

/// A text's likeness to a group is the mean over this many of the group's nearest texts.
const NEAREST: usize = 3;
/// Or else its likeness to the nearest alone, less this. So a correction holds for the same message again.
const ALONE: f32 = 0.25;
const EVERYDAY_WEIGHT: f32 = 0.5;
/// Two scores this close are a tie.
const TIE: f32 = 0.002;
/// New messages score lower than examples do among their fellows, since one person wrote those at one sitting.
const NEW_TO_EXAMPLE: f32 = 0.73;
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
    everyday: Vec<Vector>,
    /// An option with enough examples is not meant under this score.
    low_for_many: f32,
    low_for_few: f32,
    /// Under this score the answer is never an option.
    high: f32,
}

impl Sorter {
    pub fn new(options: Vec<(String, Group)>, nobody: Group, everyday: Vec<Vector>) -> Self {
        let sorter = Self { options, nobody, everyday, low_for_many: 0.0, low_for_few: 0.0, high: 0.0 };
        let mut members = Vec::new();
        for (_, group) in sorter.options.iter().filter(|(_, group)| group.examples >= ENOUGH) {
            let held_out = spread(group.examples, HELD_OUT).filter_map(|index| group.vectors.get(index));
            members.extend(held_out.map(|example| sorter.best_among_others(example)));
        }
        let strangers: Vec<f32> = sorter.everyday.iter().map(|text| sorter.best_among_others(text)).collect();
        Self {
            low_for_many: NEW_TO_EXAMPLE * quantile(members, 0.1),
            low_for_few: quantile(strangers.clone(), 0.7),
            high: quantile(strangers, 0.8),
            ..sorter
        }
    }

    pub fn sort(&self, text: &[f32]) -> Advice {
        let usual = EVERYDAY_WEIGHT * likeness(text, &self.everyday);
        let score = |group: &Group| likeness(text, &group.vectors) - usual;
        let low = |group: &Group| if group.examples >= ENOUGH { self.low_for_many } else { self.low_for_few };
        let mut ranked: Vec<_> =
            self.options.iter().map(|(name, group)| (score(group), name, low(group))).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let closest = ranked.first().map_or(0.0, |(score, ..)| score.clamp(0.0, 1.0));
        ranked.retain(|(score, _, low)| score >= low);

        let nobody = score(&self.nobody);
        let rival = ranked.get(1).map_or(nobody, |second| second.0.max(nobody));
        let verdict = match ranked.first() {
            None => Verdict::Nobody,
            Some((best, ..)) if nobody > best + TIE && nobody >= self.high => Verdict::Nobody,
            Some((best, name, _)) if *best >= self.high && *best > rival + TIE => {
                Verdict::Chosen(name.to_string())
            }
            Some(_) => Verdict::Unsure,
        };
        Advice { verdict, score: closest }
    }

    /// The best score of one of its own texts, as if that were new.
    fn best_among_others(&self, text: &Vector) -> f32 {
        let among =
            |vectors: &[Vector]| likeness(text, vectors.iter().filter(|it| !Vector::ptr_eq(it, text)));
        let best = self.options.iter().map(|(_, group)| among(&group.vectors)).fold(-1.0, f32::max);
        best - EVERYDAY_WEIGHT * among(&self.everyday)
    }
}

fn likeness<'a>(text: &[f32], others: impl IntoIterator<Item = &'a Vector>) -> f32 {
    let mut nearest: Vec<f32> = others.into_iter().map(|other| dot(text, other)).collect();
    nearest.sort_by(|a, b| b.total_cmp(a));
    nearest.truncate(NEAREST);
    let mean = nearest.iter().sum::<f32>() / nearest.len() as f32;
    nearest.first().map_or(-1.0, |first| mean.max(first - ALONE))
}

/// Up to `most` indexes below `count`, evenly apart, as lists tend to be grouped by subject.
pub fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> + Send {
    let taken = count.min(most);
    (0..taken).map(move |index| index * count / taken)
}

fn quantile(mut scores: Vec<f32>, share: f32) -> f32 {
    scores.sort_by(f32::total_cmp);
    let place = (scores.len().saturating_sub(1) as f32 * share).round() as usize;
    scores.get(place).copied().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On a circle, a likeness is the cosine of an angle.
    fn at(degrees: f32) -> Vector {
        [degrees.to_radians().cos(), degrees.to_radians().sin()].into()
    }

    /// `count` examples, a tenth of a degree apart.
    fn near(degrees: f32, count: usize) -> Group {
        Group { vectors: (0..count).map(|n| at(degrees + n as f32 / 10.0)).collect(), examples: count }
    }

    /// Everyday talk lies all round.
    fn verdicts<const N: usize>(options: Vec<Group>, nobody: Group, texts: [f32; N]) -> [String; N] {
        let everyday = (0..360).map(|degrees| at(degrees as f32)).collect();
        let sorter =
            Sorter::new(["a", "b"].map(String::from).into_iter().zip(options).collect(), nobody, everyday);
        texts.map(|degrees| match sorter.sort(&at(degrees)).verdict {
            Verdict::Chosen(name) => name,
            other => format!("{other:?}"),
        })
    }

    #[test]
    fn few_examples_leave_room_for_doubt_and_many_narrow_an_option() {
        assert_eq!(
            verdicts(vec![near(0.0, 1)], near(0.0, 0), [20.0, 45.0, 120.0]),
            ["a", "Unsure", "Nobody"]
        );
        assert_eq!(verdicts(vec![near(0.0, 10)], near(0.0, 0), [20.0, 60.0]), ["a", "Nobody"]);
    }

    #[test]
    fn a_tie_is_doubt() {
        let options = vec![near(0.0, 1), near(20.0, 1)];
        assert_eq!(verdicts(options, near(0.0, 0), [5.0, 10.0, 15.0]), ["a", "Unsure", "b"]);
    }

    #[test]
    fn options_with_few_examples_and_with_many_each_have_their_own_threshold() {
        let options = vec![near(0.0, 10), near(180.0, 1)];
        assert_eq!(verdicts(options, near(0.0, 0), [-28.5, 208.5]), ["Unsure", "Nobody"]);
    }

    #[test]
    fn examples_of_nobody_claim_what_is_nearer_to_them() {
        for count in [1, 10] {
            assert_eq!(verdicts(vec![near(0.0, count)], near(30.0, count), [5.0, 25.0]), ["a", "Nobody"]);
        }
    }

    #[test]
    fn one_example_is_enough_for_the_same_text_again() {
        let mut corrected = near(180.0, 10);
        corrected.vectors.push(at(50.0));
        assert!(likeness(&at(50.0), &corrected.vectors) > likeness(&at(50.0), &near(0.0, 10).vectors));
    }
}
