//! What a model is sent. Prompts only grow: `transcript` appends to a conversation's history, and
//! each request is a `view` of it that extends the one before, unless it must be made to `fit`.

mod examples;
mod fit;
mod listing;
mod small;
mod system;
mod toolset;
mod transcript;
mod view;

pub(crate) use fit::{Size, room, room_for_results};
pub(crate) use small::steer;
pub(crate) use toolset::Toolsets;
pub(crate) use transcript::{catch_up, is_showable};
pub(crate) use view::{View, view};

/// Marks text as the fleet's own.
pub(crate) fn note(text: &str) -> String {
    format!("[Baton] {text}")
}
