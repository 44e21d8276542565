//! A message that gives a command.

use crate::runtime::command::first_word;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    /// In lower case.
    pub name: String,
    pub rest: String,
}

impl CommandLine {
    pub fn parse(text: &str, is_command: &dyn Fn(&str) -> bool) -> Option<Self> {
        let (name, rest) =
            first_word(text.strip_prefix('!').filter(|text| !text.starts_with(char::is_whitespace))?);
        let name = name.trim_end_matches(['.', '!']).to_lowercase();
        // A lone word is a mistyped command. A sentence is meant for the bot.
        let is_lone_word = rest.is_empty()
            && (1..=20).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphabetic());
        (is_lone_word || is_command(&name)).then(|| Self { name, rest: rest.to_owned() })
    }
}
