//! A skill in the Agent Skills format.

use std::collections::BTreeMap;

use crate::SkillFile;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skill {
    pub name: String,
    /// What it does and when to use it, on one line.
    pub description: String,
    /// The whole of `SKILL.md`.
    pub text: String,
    /// The folder's other files, by their paths within it.
    pub files: BTreeMap<String, SkillFile>,
}

impl Skill {
    /// Before a name in a bot's `skills`, this says that the skill is an approved draft, which the files
    /// know nothing of.
    pub const STORED: &str = "stored:";
    pub const NAME_RULE: &str = "at most 64 of a-z, 0-9 and single inner hyphens";
    pub const MAX_DESCRIPTION: usize = 1024;

    pub fn is_name(name: &str) -> bool {
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9'));
        name.len() <= 64 && name.split('-').all(is_word)
    }

    /// Where in a workspace its files are put, for a command that names the place.
    pub fn folder_on_computer(&self) -> String {
        format!(".skills/{}", self.name)
    }

    /// The instructions below the front matter.
    pub fn body(&self) -> &str {
        split(&self.text).map_or(self.text.as_str(), |(_, body)| body).trim()
    }
}

/// The front matter, with all before it so that its lines keep their numbers, and the body. Below a heading
/// or a comment, two rules count as front matter only if there is a description between them.
pub(crate) fn split(text: &str) -> Option<(&str, &str)> {
    let (mut offset, mut is_open, mut is_sure) = (0, false, true);
    for line in text.split_inclusive('\n') {
        match line.trim() {
            "---" | "..." if is_open && !line.starts_with([' ', '\t']) => {
                return text.get(..offset).zip(text.get(offset + line.len()..)).filter(|_| is_sure);
            }
            "---" => is_open = true,
            "" => {}
            key if is_open => is_sure |= key.to_lowercase().starts_with("description:"),
            _ => is_sure = false,
        }
        offset += line.len();
    }
    None
}
