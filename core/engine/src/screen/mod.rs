//! Each bot's screen in its computer's browser.

mod live;

pub use live::{Input, SCREEN, Screens, Sight};

/// The name of the tool that acts on a screen.
pub const TOOL: &str = "browser";
