//! A message that gives a command.

use crate::runtime::command::first_word;
use baton_language::script::narrow;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    /// In lower case.
    pub name: String,
    pub rest: String,
}

impl CommandLine {
    pub fn parse(text: &str, is_command: &dyn Fn(&str) -> bool) -> Option<Self> {
        let text = text.strip_prefix(['!', '！']).filter(|text| !text.starts_with(char::is_whitespace))?;
        // Numbers and names that were typed wide, but not the marks within a sentence.
        let narrowed: String = text.chars().map(narrow).collect();
        let text =
            if narrowed.is_ascii() && !text.is_ascii() { narrowed.trim_end_matches('.') } else { text };
        let (name, rest) = match first_word(text) {
            (word, "") if word.ends_with(|c: char| c.is_ascii_digit()) => {
                word.split_at(word.trim_end_matches(|c: char| c.is_ascii_digit()).len())
            }
            words => words,
        };
        let name =
            String::from_iter(name.chars().map(narrow)).trim_end_matches(['.', '!', ':', ',']).to_lowercase();
        // A lone word is a mistyped command. A sentence is meant for the bot.
        let is_lone_word = rest.is_empty()
            && (1..=20).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphabetic());
        (is_lone_word || is_command(&name)).then(|| Self { name, rest: rest.to_owned() })
    }
}
