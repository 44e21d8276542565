//! What a model is sent. Prompts only grow: `transcript` appends to a conversation's history, and
//! each request is a `view` of it that extends the one before, unless it must be made to `fit`.
//! The step chooses and sizes that view, and `prompt` renders it once the step has committed.

mod fit;
mod listing;
mod old_steps;
pub mod paging;
mod prompt;
mod system;
mod transcript;
mod view;

pub use self::fit::{Size, room, room_for_results};
pub use self::paging::READ_ON;
pub(crate) use self::prompt::is_showable;
pub use self::prompt::{Prompt, Rendered};
pub use self::system::{introduce, room_of};
pub(crate) use self::transcript::{Unseen, catch_up};
pub use self::view::View;
pub(crate) use self::view::{answered, view, view_of_turn};
