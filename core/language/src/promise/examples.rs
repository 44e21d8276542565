//! Reads the training data in `training/`. Each line starts with a mark:
//!
//! - `+` a sentence that promises, and `~` one that promises only if it closes the reply.
//! - `-` a sentence that comes close to a promise, and `=` an ordinary one.
//! - `$ name one|two` a list of wordings, and `#` a comment.
//!
//! A sentence with `{name}` or `{one|two}` in it is a pattern, which is filled in many times. That shows the
//! same words with and without what turns them into an offer, a refusal or another's promise.

use std::collections::HashMap;
use std::fs;

use super::classifier::mix;
use super::own_words;

pub(super) const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/promise");
const FILLINGS: usize = 200;

pub(super) struct Example {
    pub mark: char,
    pub words: String,
    pub from_pattern: bool,
}

impl Example {
    pub fn promises(&self, closes: bool) -> bool {
        self.mark == '+' || (self.mark == '~' && closes)
    }
}

/// Shuffled, the same way each time.
pub(super) fn all() -> Vec<Example> {
    let files = fs::read_dir(format!("{FOLDER}/training")).unwrap();
    let read = files.flat_map(|file| read(&fs::read_to_string(file.unwrap().path()).unwrap()));
    let mut examples: Vec<Example> = read.collect();
    examples.sort_by_cached_key(|it| (hash(&it.words), it.mark, it.from_pattern, it.words.clone()));
    examples.dedup_by(|a, b| (a.mark, &a.words) == (b.mark, &b.words));
    examples
}

fn read(file: &str) -> Vec<Example> {
    let mut lists = HashMap::new();
    let mut examples = Vec::new();
    for (mark, text) in file.lines().filter_map(|line| line.split_once(' ')) {
        match mark.parse().unwrap() {
            '#' => {}
            '$' => lists.extend(text.split_once(' ')),
            mark => {
                let (from_pattern, mut seed) = (text.contains('{'), hash(text));
                for _ in 0..if from_pattern { FILLINGS } else { 1 } {
                    let words = own_words::words(&fill(text, &lists, &mut seed));
                    examples.push(Example { mark, words, from_pattern });
                }
            }
        }
    }
    examples
}

fn fill(pattern: &str, lists: &HashMap<&str, &str>, seed: &mut u32) -> String {
    let mut text = pattern.to_owned();
    while let Some((before, rest)) = text.rsplit_once('{') {
        let (slot, after) = rest.split_once('}').unwrap();
        let choices: Vec<&str> = if slot.contains('|') { slot } else { lists[slot] }.split('|').collect();
        *seed = mix(*seed, 1);
        text = [before, choices[(*seed >> 16) as usize % choices.len()], after].concat();
    }
    text.replace(" ,", ",").replace(" .", ".")
}

fn hash(text: &str) -> u32 {
    text.bytes().fold(1, |hash, byte| mix(hash, byte.into()))
}
