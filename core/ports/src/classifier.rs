//! What the engine asks of a classifier: which of a few options a text belongs to.

use async_trait::async_trait;

#[async_trait]
pub trait Classifier: Send + Sync {
    /// The caller sets the time limit, by dropping the future.
    async fn choose(&self, question: &Question) -> Result<Advice, String>;
}

/// Which of the options does the text belong to, if any?
///
/// | Decision | Options |
/// |---|---|
/// | Is it worth a wake? | One |
/// | Which bot takes it? | One for each bot |
/// | Is it the same topic? | One, whose examples are the conversation's latest messages |
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Question {
    pub text: String,
    pub options: Vec<Candidate>,
    /// Examples that fit no option.
    pub nobody: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub name: String,
    pub description: String,
    pub examples: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Advice {
    pub verdict: Verdict,
    /// From 0 to 1, on the back end's own scale. It is for people to read; code follows the verdict.
    pub score: f32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// The name of one of the question's options.
    Chosen(String),
    Nobody,
    /// The default route applies.
    Unsure,
}
