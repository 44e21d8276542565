//! Chooses each token: the likeliest, with a nudge away from those just written.

const RECENT: usize = 64;
/// Mild, since names, figures and code must be able to recur.
const PENALTY: f32 = 1.1;
/// A loop is one passage written this many times running, over at least `LOOP_TOKENS` in all.
const LOOP_REPEATS: usize = 3;
const LOOP_TOKENS: usize = 32;

pub fn discourage_repeats(scores: &mut [f32], written: &[u32]) {
    let mut recent: Vec<_> = written.iter().rev().take(RECENT).collect();
    recent.sort_unstable();
    recent.dedup();
    for &token in recent {
        if let Some(score) = scores.get_mut(token as usize) {
            *score = if *score > 0.0 { *score / PENALTY } else { *score * PENALTY };
        }
    }
}

/// `None` if the scores are not numbers.
pub fn likeliest(scores: &[f32]) -> Option<u32> {
    let (mut best, mut highest) = (None, f32::NEG_INFINITY);
    for (token, &score) in (0..).zip(scores) {
        if score > highest {
            (best, highest) = (Some(token), score);
        }
    }
    best
}

pub fn is_looping(written: &[u32]) -> bool {
    let backwards = || written.iter().rev();
    (1..=written.len() / LOOP_REPEATS).any(|period| {
        let echoed = backwards().zip(backwards().skip(period)).take_while(|(a, b)| a == b).count();
        echoed + period >= LOOP_TOKENS.max(LOOP_REPEATS * period)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(mut scores: Vec<f32>, written: &[u32]) -> Option<u32> {
        discourage_repeats(&mut scores, written);
        likeliest(&scores)
    }

    #[test]
    fn a_recent_token_loses_a_close_race_but_not_a_clear_one() {
        assert_eq!(choose(vec![10.0, 9.5], &[]), Some(0));
        assert_eq!(choose(vec![10.0, 9.5], &[0]), Some(1));
        assert_eq!(choose(vec![-10.0, -10.5], &[0]), Some(1));
        assert_eq!(choose(vec![10.0, 9.0], &[0, 0, 0]), Some(0));
        assert_eq!(choose(vec![f32::NAN; 2], &[]), None);
    }

    #[test]
    fn a_passage_may_come_twice_but_a_third_time_is_a_loop() {
        let passage: Vec<u32> = (0..20).collect();
        assert!(!is_looping(&passage.repeat(2)));
        assert!(is_looping(&[vec![99, 98], passage.repeat(3)].concat()));
        assert!(!is_looping(&[7; 31]));
        assert!(is_looping(&[7; 32]));
    }
}
