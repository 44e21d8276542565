//! Makes `weights.bin` from the examples. It uses only arithmetic that rounds alike on every machine.
//!
//! To correct a mistake, add sentences to that language's file in `training/`, and train again. The words that name a
//! wait or announce a draft are in `patterns/`.
//!
//! ```text
//! cargo test -p baton-language write_weights -- --ignored               # trains
//! cargo test -p baton-language held_out -- --nocapture                  # scores each language
//! cargo test -p baton-language cross_validate -- --ignored --nocapture  # compares thresholds
//! ```

use super::classifier::{self, BIAS, BUCKET_BITS, SCALE};
use super::examples::{self, Example};

/// The buckets with the largest weights are kept.
const ROWS: usize = 40_000;
const PASSES: usize = 8;
/// Higher gives smaller weights and lets more examples be wrong.
const SLACK: f32 = 0.1;

fn train(examples: &[&Example]) -> Vec<u8> {
    let features: Vec<Vec<u32>> = examples.iter().map(|it| classifier::features(&it.words)).collect();
    let mut buckets = features.concat();
    buckets.sort_unstable();
    buckets.dedup();
    let fit_both = |buckets: &[u32]| [false, true].map(|closes| fit(examples, &features, buckets, closes));
    let first = fit_both(&buckets);
    let size = |bucket: &u32| first.iter().map(|weights| weights[*bucket as usize].abs()).sum::<f32>();
    buckets.sort_by(|a, b| size(b).total_cmp(&size(a)));
    buckets.truncate(ROWS);
    buckets.sort_unstable();
    // Fitted again, so that the buckets which stay make up for the others.
    let second = fit_both(&buckets);
    let row = |bucket: u32| {
        let [_, a, b, c] = bucket.to_be_bytes();
        let [inside, closing] = second.each_ref().map(|it| (it[bucket as usize] * SCALE).round() as i8 as u8);
        [a, b, c, inside, closing]
    };
    buckets.into_iter().flat_map(row).collect()
}

/// A support vector machine with squared hinge loss, by dual coordinate descent.
fn fit(examples: &[&Example], features: &[Vec<u32>], buckets: &[u32], closes: bool) -> Vec<f32> {
    let mut counts = vec![[0.0_f32; 2]; 1 << BUCKET_BITS];
    let mut totals = [0.0_f32; 2];
    for (example, features) in examples.iter().zip(features) {
        let side = usize::from(example.promises(closes));
        features.iter().for_each(|&bucket| counts[bucket as usize][side] += 1.0);
        totals[side] += features.len() as f32;
    }
    // A bucket learns faster the more it is seen on one side alone.
    let mut rates = vec![0.0_f32; 1 << BUCKET_BITS];
    for &bucket in buckets {
        let [no, yes] = counts[bucket as usize];
        let yes = yes * totals[0] / totals[1];
        rates[bucket as usize] = 0.05 + 2.0 * (yes - no).abs() / (yes + no + 3.0);
    }
    let mut weights = vec![0.0_f32; 1 << BUCKET_BITS];
    let mut pulls = vec![0.0_f32; examples.len()];
    for _ in 0..PASSES {
        for ((example, features), pull) in examples.iter().zip(features).zip(&mut pulls) {
            let sign = if example.promises(closes) { 1.0 } else { -1.0 };
            let length = (features.len() as f32).sqrt();
            let sum = |of: &[f32]| features.iter().map(|&bucket| of[bucket as usize]).sum::<f32>() / length;
            let short = 1.0 - sign * (sum(&weights) - BIAS) - SLACK * *pull;
            let step = (short / (sum(&rates) / length + SLACK)).max(-*pull);
            *pull += step;
            features.iter().for_each(|&it| weights[it as usize] += rates[it as usize] * step * sign / length);
        }
    }
    weights
}

#[test]
#[ignore = "writes weights.bin"]
fn write_weights() {
    let weights = train(&examples::all().iter().collect::<Vec<_>>());
    std::fs::write(format!("{}/weights.bin", examples::FOLDER), weights).unwrap();
}

/// Notices stale weights without the cost of training.
#[test]
fn the_weights_fit_the_written_examples() {
    let written: Vec<Example> = examples::all().into_iter().filter(|it| !it.from_pattern).collect();
    let wrong =
        written.iter().filter(|it| classifier::promises(&it.words, true) != it.promises(true)).count();
    assert!(wrong * 100 < written.len(), "{wrong} are wrong: train again, as this file's header says");
}

#[test]
#[ignore = "slow in a debug build"]
fn the_weights_are_what_the_examples_give() {
    let weights = train(&examples::all().iter().collect::<Vec<_>>());
    assert!(weights == classifier::WEIGHTS, "train again, as this file's header says");
}

/// Patterns are never held out, since their fillings are too much alike.
#[test]
#[ignore = "prints figures"]
fn cross_validate() {
    let all = examples::all();
    let mut scores = Vec::new();
    for fold in 0..5 {
        let (held, rest): (Vec<_>, Vec<_>) =
            all.iter().enumerate().partition(|(at, it)| at % 5 == fold && !it.from_pattern);
        let weights = train(&rest.into_iter().map(|(_, it)| it).collect::<Vec<_>>());
        scores.extend(held.iter().map(|(_, it)| (it.mark, classifier::score(&weights, &it.words, true))));
    }
    for threshold in [-0.25, -0.15, -0.05, 0.05, 0.15] {
        let shares = ['+', '~', '-', '='].map(|mark| {
            let above = |least: f32| scores.iter().filter(|it| it.0 == mark && it.1 > least).count() as f32;
            format!("{mark} {:.1}%", 100.0 * above(threshold) / above(f32::MIN))
        });
        println!("above {threshold}: {}", shares.join("  "));
    }
}
