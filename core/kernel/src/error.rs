//! Why something that a person or a bot asked for was not done.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{field}` {problem}")]
    Invalid { field: &'static str, problem: String },
    /// Its `problem` is a whole sentence.
    #[error("{problem}")]
    NotFound { field: &'static str, problem: String },
    #[error("{0}")]
    Forbidden(String),
    /// Someone else changed it first.
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Store(#[from] baton_store::Error),
}

impl Error {
    pub fn invalid(field: &'static str, problem: impl Into<String>) -> Self {
        Self::Invalid { field, problem: problem.into() }
    }
}

impl From<baton_config::Problem> for Error {
    fn from(problem: baton_config::Problem) -> Self {
        Self::invalid("yaml", format!("is refused:\n{problem}"))
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
