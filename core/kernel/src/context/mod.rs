//! What a model is sent. Prompts only grow: `transcript` appends to a conversation's history, and
//! each request is a `view` of it that extends the one before, unless it must be made to `fit`.

mod fit;
mod listing;
mod note;
pub mod paging;
mod system;
mod transcript;
mod view;

pub use self::fit::{Size, room, room_for_results};
pub use self::paging::READ_ON;
pub use self::system::{introduce, room_of};
pub(crate) use self::transcript::{catch_up, is_showable};
pub use self::view::View;
pub(crate) use self::view::view;

/// Marks text as the fleet's own.
pub fn note(text: &str) -> String {
    format!("[Baton] {text}")
}
