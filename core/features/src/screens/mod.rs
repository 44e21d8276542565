//! Each bot's screen in its computer's browser. One job at a time has its `turn` on it, and a person can
//! look on or take it over.

mod feature;
pub mod turn;

pub use self::feature::ScreensFeature;

/// The page that a hand-over's link opens. The token follows a `#`, so that no proxy logs it.
const LINK_PATH: &str = "/console/hand-over.html";
