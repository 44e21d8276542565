//! Each bot's screen in its computer's browser. One job at a time has its `turn` on it, and a person can
//! look on `live` or take it over.

mod live;
pub(crate) mod turn;

pub use live::{Input, SCREEN, Screens, Sight};

/// The name of the tool that acts on a screen.
pub const TOOL: &str = "browser";
/// The page that a hand-over's link opens. The token follows a `#`, so that no proxy logs it.
const LINK_PATH: &str = "/console/hand-over.html";
