//! What the server and the command line ask of the engine. Whoever asks here acts as an admin.

mod activity;
mod exchange;
mod messages;
mod platforms;
mod spend;
mod status;

use baton_protocol::Address;

pub use activity::{Activity, FileView, MessageView, Place, Speaker};
pub use baton_store::{FileId, RunId, RunState, Source, Tokens, TriggerId, Wait};
pub use exchange::{Exchange, Outcome};
pub use messages::{Earlier, Listing, MAX_PAGE, Page, Receipt, Submission};
pub use platforms::Diagnosis;
pub use spend::Spend;
pub(crate) use status::doing;
pub use status::{ConnectionStatus, Status};

/// The terminal and the HTTP API are one platform, whose channels are the bots and the rooms.
pub const PLATFORM: &str = "api";
/// A bot's own chat with the admin.
pub const MAIN_THREAD: &str = "main";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{field}` {problem}")]
    Invalid { field: &'static str, problem: String },
    #[error("`{field}` {problem}")]
    NotFound { field: &'static str, problem: String },
    #[error(transparent)]
    Store(#[from] baton_store::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn address(to: &str, thread: &str) -> Address {
    Address::channel(PLATFORM, "", to).in_thread(thread)
}
