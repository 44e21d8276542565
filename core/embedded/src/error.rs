use std::fmt::Display;
use std::io;
use std::path::Path;

use baton_ports::model::{ModelError, ModelErrorKind};

/// Every message is one line that names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A setting is wrong, or the hub refuses it.
    #[error("{0}")]
    Setup(String),
    /// The hub has no such file.
    #[error("{0}")]
    Missing(String),
    /// Another try may get further.
    #[error("{0}")]
    Network(String),
    #[error("{0}")]
    Disk(String),
    /// The model's files are broken, or describe a model that cannot run here.
    #[error("the embedded model cannot be used: {0}")]
    Unusable(String),
    #[error("the prompt does not fit the embedded model's context of {0} tokens")]
    Overflow(usize),
    #[error("the embedded model was stopped")]
    Stopped,
}

impl Error {
    /// For `map_err`: `verb` is what could not be done to `path`.
    pub(crate) fn disk(verb: &str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Disk(format!("cannot {verb} {}: {cause}", path.display()))
    }

    pub(crate) fn unusable(cause: impl Display) -> Self {
        // candle puts a backtrace under its messages.
        Self::Unusable(cause.to_string().lines().next().unwrap_or_default().to_owned())
    }
}

impl From<candle_core::Error> for Error {
    fn from(cause: candle_core::Error) -> Self {
        Self::unusable(cause)
    }
}

impl From<baton_inference::Error> for Error {
    fn from(cause: baton_inference::Error) -> Self {
        match cause {
            baton_inference::Error::Unusable(why) => Self::Unusable(why),
            baton_inference::Error::Stopped => Self::Stopped,
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(cause: tokio::task::JoinError) -> Self {
        if cause.is_cancelled() { Self::Stopped } else { Self::unusable(cause) }
    }
}

impl From<Error> for ModelError {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Network(_) | Error::Stopped => ModelErrorKind::Transient,
            Error::Overflow(_) => ModelErrorKind::Overflow,
            Error::Setup(_) | Error::Missing(_) | Error::Disk(_) | Error::Unusable(_) => {
                ModelErrorKind::Permanent
            }
        };
        Self::new(kind, error.to_string())
    }
}
