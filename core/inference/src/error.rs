use std::fmt::Display;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// One line that says what is wrong with the model's files, or with a grammar.
    #[error("{0}")]
    Unusable(String),
    /// The caller no longer wanted the answer.
    #[error("it was stopped")]
    Stopped,
}

impl Error {
    pub(crate) fn unusable(cause: impl Display) -> Self {
        // candle puts a backtrace under its messages, and llguidance the grammar.
        Self::Unusable(cause.to_string().lines().next().unwrap_or_default().to_owned())
    }
}

impl From<candle_core::Error> for Error {
    fn from(cause: candle_core::Error) -> Self {
        Self::unusable(cause)
    }
}
