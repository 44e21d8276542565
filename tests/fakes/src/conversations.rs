//! The long conversations in `tests/data/recall`.

use std::collections::HashMap;

use baton_protocol::Time;

pub struct Conversation {
    /// Each with its time, its speaker and its text.
    pub messages: Vec<(Time, String, String)>,
    /// Each with the places in `messages` of those that it needs.
    pub questions: Vec<(String, Vec<usize>)>,
}

impl Conversation {
    pub fn read(name: &str) -> Self {
        let file = format!("{}/../data/recall/{name}.txt", env!("CARGO_MANIFEST_DIR"));
        let (text, mut places) = (std::fs::read_to_string(file).expect("the set"), HashMap::new());
        let (mut time, mut read) = (Time::default(), Self { messages: Vec::new(), questions: Vec::new() });
        for (mark, rest) in text.lines().filter_map(|line| line.split_once(' ')) {
            if mark == "=" {
                time = format!("{}:00Z", rest.replace(' ', "T")).parse().expect("a time");
            } else if mark == "?" {
                let (ids, question) = rest.split_once(" | ").expect("a question");
                read.questions.push((question.to_owned(), ids.split(' ').map(|id| places[id]).collect()));
            } else {
                let (speaker, said) = rest.split_once(": ").expect("a message");
                places.insert(mark, read.messages.len());
                read.messages.push((time, speaker.to_owned(), said.to_owned()));
            }
        }
        read
    }

    /// The percentage of the needed messages that are among the first ten of each question's `hits`.
    pub fn recalled(&self, hits: &[Vec<String>]) -> f64 {
        let share = |((_, needed), hits): (&(String, Vec<usize>), &Vec<String>)| {
            let is_found = |place: &&usize| hits.iter().take(10).any(|hit| *hit == self.messages[**place].2);
            needed.iter().filter(is_found).count() as f64 / needed.len() as f64
        };
        100.0 * self.questions.iter().zip(hits).map(share).sum::<f64>() / self.questions.len() as f64
    }
}
