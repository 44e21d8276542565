//! Takes out of a model's reply what is not meant for a person: its thoughts, a label that it copied
//! from the prompt, and calls that it wrote as text. Pure, and the same for every model.

mod calls;
mod live;
mod prose;
#[cfg(test)]
mod tests;
mod thoughts;

pub use live::Live;
pub use prose::{is_acknowledgement, is_narration};

/// Each tag is judged by all that precedes it, so a reply made of tags must not be read to its end.
const MAX_TAGS: usize = 256;

#[derive(Debug, Default, PartialEq)]
pub struct Tidied {
    pub text: String,
    pub calls: Vec<Written>,
    /// It also holds a call that cannot be read.
    pub broken: bool,
}

/// A call that was written as text.
#[derive(Debug, PartialEq)]
pub struct Written {
    pub name: String,
    pub arguments: String,
}

/// `tools` are the names that the model was offered.
pub fn tidy(reply: &str, tools: &[&str]) -> Tidied {
    let spoken = thoughts::remove(prose::without_label(reply));
    let mut tidied = calls::extract(prose::without_label(&spoken), tools);
    tidied.text = tidied.text.trim().to_owned();
    tidied
}

/// The first of `tags` in `text`, and where it starts.
fn find_tag(text: &str, tags: impl Iterator<Item = &'static str> + Clone) -> Option<(usize, &'static str)> {
    text.match_indices(['<', '[', '◁']).find_map(|(at, _)| {
        let (_, rest) = text.split_at(at);
        tags.clone().find(|tag| rest.starts_with(tag)).map(|tag| (at, tag))
    })
}
