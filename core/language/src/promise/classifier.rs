//! Scores a sentence with a linear model over hashed character n-grams and pairs of words.

use crate::script;

pub(super) const BUCKET_BITS: u32 = 22;
/// A weight of 1 is stored as this.
pub(super) const SCALE: f32 = 24.0;
/// Taken from every score, so that words which the model has never seen promise nothing.
pub(super) const BIAS: f32 = 1.0;
const THRESHOLD: f32 = -0.07;
/// How far apart the words of a pair may stand.
const PAIR_REACH: usize = 6;

/// Rows in order of bucket: three bytes of bucket, then a signed weight for a sentence that the reply goes on
/// after and one for a sentence that closes it.
pub(super) static WEIGHTS: &[u8] = include_bytes!("weights.bin");

/// "Let me check." promises only if it `closes` the reply. With an answer after it, it has been kept.
pub(super) fn promises(words: &str, closes: bool) -> bool {
    !words.ends_with('?') && score(WEIGHTS, words, closes) > THRESHOLD
}

pub(super) fn score(weights: &[u8], words: &str, closes: bool) -> f32 {
    let (rows, _) = weights.as_chunks::<5>();
    let features = features(words);
    let sum = features.iter().filter_map(|bucket| {
        let at = rows.binary_search_by_key(bucket, |&[a, b, c, ..]| u32::from_be_bytes([0, a, b, c])).ok()?;
        rows.get(at).map(|&[.., inside, closing]| f32::from(if closes { closing } else { inside } as i8))
    });
    sum.sum::<f32>() / SCALE / (features.len() as f32).sqrt() - BIAS
}

/// The distinct buckets of a sentence. A change here needs new weights.
pub(super) fn features(words: &str) -> Vec<u32> {
    let plain = words.chars().map(|c| if c.is_ascii_digit() { '0' } else { c });
    let chars: Vec<char> = ['^', ' '].into_iter().chain(plain).chain([' ', '$']).collect();
    let mut hashes = Vec::new();
    for start in 0..chars.len() {
        let (mut hash, mut width) = (1, 0);
        for &c in chars.iter().skip(start) {
            // A character of Chinese, Japanese or Korean says as much as several letters.
            width += if script::ends_name(c) { 2 } else { 1 };
            hash = mix(hash, c.into());
            match width {
                8.. => break,
                4.. => hashes.push(hash),
                _ => {}
            }
        }
    }
    let joins = |c: &char| (c.is_alphanumeric() || *c == '\'') && !script::ends_name(*c);
    let tokens = chars.chunk_by(|a, b| joins(a) && joins(b)).filter(|token| *token != [' ']);
    let tokens: Vec<u32> = tokens.map(|token| token.iter().fold(2, |hash, &c| mix(hash, c.into()))).collect();
    for (at, &token) in tokens.iter().enumerate() {
        hashes.push(token);
        hashes.extend(tokens.iter().skip(at + 1).take(PAIR_REACH).map(|&next| mix(mix(token, 3), next)));
    }
    let mut buckets: Vec<u32> = hashes.into_iter().map(|hash| hash >> (32 - BUCKET_BITS)).collect();
    buckets.sort_unstable();
    buckets.dedup();
    buckets
}

/// The standard hasher may change between releases of Rust, and the weights would not follow.
pub(super) fn mix(hash: u32, value: u32) -> u32 {
    (hash.rotate_left(13) ^ value).wrapping_mul(0x9e37_79b1)
}
