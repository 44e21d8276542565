//! Keeps a leading `<think>…</think>` out of the answer, wherever the stream cuts the tags.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub struct ThinkFilter {
    place: Place,
    held: String,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Thought,
    AfterThought,
    Answer,
}

impl ThinkFilter {
    /// Gives what is now known to belong to the answer.
    pub fn push(&mut self, piece: &str) -> String {
        // Leading space is dropped as it comes, so what is held stays as short as a tag.
        let leading = self.held.is_empty() && self.place != Place::Answer;
        self.held.push_str(if leading { piece.trim_start() } else { piece });
        if self.place == Place::Start {
            if self.held.starts_with(OPEN) {
                self.place = Place::Thought;
            } else if !OPEN.starts_with(&self.held) {
                self.place = Place::Answer;
            }
        }
        if self.place == Place::Thought {
            if let Some((_, rest)) = self.held.split_once(CLOSE) {
                (self.place, self.held) = (Place::AfterThought, rest.trim_start().into());
            } else {
                let tag = self.held.rfind('<').and_then(|start| self.held.get(start..));
                self.held = tag.filter(|tag| CLOSE.starts_with(tag)).unwrap_or_default().into();
            }
        }
        if self.place == Place::AfterThought && !self.held.is_empty() {
            self.place = Place::Answer;
        }
        if self.place == Place::Answer { std::mem::take(&mut self.held) } else { String::new() }
    }

    /// Gives what only looked like the start of a tag.
    pub fn finish(self) -> String {
        if self.place == Place::Start { self.held } else { String::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_leading_thought_is_removed_however_the_text_is_cut() {
        let cases = [
            ("\n<think>a < b, 語</thin </think>\n\nYes, a < b.", "Yes, a < b."),
            ("<think>cut off at the lim", ""),
            ("Use <think>tags</think> here", "Use <think>tags</think> here"),
            ("<table> it is", "<table> it is"),
            ("<thi", "<thi"),
        ];
        for (written, answer) in cases {
            let characters: Vec<char> = written.chars().collect();
            for size in 1..=characters.len() {
                let mut filter = ThinkFilter::default();
                let shown: String =
                    characters.chunks(size).map(|c| filter.push(&String::from_iter(c))).collect();
                assert_eq!(shown + &filter.finish(), answer, "{written:?} in pieces of {size}");
            }
        }
    }
}
