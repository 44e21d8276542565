//! Tidies a reply while it arrives. At the first thing that may be a call or a thought it shows no
//! more, since only the whole reply can tell, and the post brings the rest.

use super::prose::{is_narration, is_quoted, last_line, without_label};
use super::{MAX_TAGS, calls, find_tag, thoughts};

/// The longest that the time in a label is, with its brackets.
const LABEL_TIME_BYTES: usize = 80;

#[derive(Default)]
pub struct Live {
    /// `NAME (`, in lower case, for each name that the model may copy a label of.
    labels: Vec<String>,
    /// `TOOL(`, for each tool.
    calls: Vec<String>,
    place: Place,
    held: String,
    shown: String,
    /// How many tags have been shown as part of some code.
    quoted: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Thought {
        close: &'static str,
    },
    Answer,
    Stopped,
}

impl Live {
    pub fn new(speakers: &[&str], tools: &[&str]) -> Self {
        let labels = ["assistant"].iter().chain(speakers).map(|name| format!("{} (", name.to_lowercase()));
        let calls = tools.iter().flat_map(|tool| [format!("{tool}("), format!("[{tool}(")]);
        Self { labels: labels.collect(), calls: calls.collect(), ..Self::default() }
    }

    /// Gives what is now known to be fit to show.
    pub fn push(&mut self, piece: &str) -> &str {
        let from = self.shown.len();
        if self.place != Place::Stopped {
            self.held.push_str(piece);
            while self.advance() {}
        }
        self.shown.split_at(from).1
    }

    /// False once it needs more text.
    fn advance(&mut self) -> bool {
        match self.place {
            Place::Start => self.start(),
            Place::Thought { close } => self.skip_thought(close),
            Place::Answer => self.answer(),
            Place::Stopped => false,
        }
    }

    fn start(&mut self) -> bool {
        self.held = without_label(&self.held).trim_start().to_owned();
        let (held, lower) = (self.held.as_str(), self.held.to_lowercase());
        let may_be_label = |label: &String| {
            label.starts_with(&lower)
                || (lower.starts_with(label) && lower.len() < label.len() + LABEL_TIME_BYTES)
        };
        if let Some((_, close)) = thoughts::TAGS.iter().find(|(open, _)| held.starts_with(open)) {
            self.place = Place::Thought { close };
        } else if self.calls.iter().any(|call| held.starts_with(call)) {
            self.place = Place::Stopped;
        } else if thoughts::tags().any(|tag| tag.starts_with(held))
            || self.calls.iter().any(|call| call.starts_with(held))
            || self.labels.iter().any(may_be_label)
        {
            return false;
        } else {
            self.place = Place::Answer;
        }
        true
    }

    fn skip_thought(&mut self, close: &str) -> bool {
        let Some(at) = self.held.find(close) else {
            // Only the start of the closing tag need be kept.
            self.held.drain(..self.held.floor_char_boundary(self.held.len().saturating_sub(close.len())));
            return false;
        };
        self.held.drain(..at + close.len());
        self.place = Place::Start;
        true
    }

    fn answer(&mut self) -> bool {
        let plain = self.held.find(['<', '[', '◁', '{', '`']).unwrap_or(self.held.len());
        self.shown.extend(self.held.drain(..plain));
        let Some(first) = self.held.chars().next() else { return false };
        let (held, tags) = (self.held.as_str(), thoughts::tags().chain(calls::tags()));
        let starts_line = self.shown.is_empty() || self.shown.ends_with('\n');
        let is_json = starts_line && held.trim_start_matches('[').trim_start().starts_with('{');
        let is_tag = find_tag(held.split_at(held.floor_char_boundary(64)).0, tags.clone())
            .is_some_and(|(at, _)| at == 0);
        let is_suspect = if held.starts_with("```") {
            is_narration(&self.shown)
        } else if is_json || is_tag {
            self.quoted += 1;
            self.quoted > MAX_TAGS || !is_quoted(&self.shown)
        } else {
            let may_be_fence = "```".starts_with(held) && !last_line(&self.shown).contains('`');
            let may_be_list = starts_line && held.trim_end() == "[" && held.len() < 64;
            if may_be_fence || may_be_list || tags.clone().any(|tag| tag.starts_with(held)) {
                return false;
            }
            false
        };
        if is_suspect {
            self.place = Place::Stopped;
            return false;
        }
        self.shown.extend(self.held.drain(..first.len_utf8()));
        true
    }
}
