//! Each bot's screen in its computer's browser.

mod live;

pub use live::{Input, SCREEN, Screens, Sight};
