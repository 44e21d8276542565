//! A test writes a fleet's [`Files`], starts a [`World`] from them, scripts its model, and says
//! something. Time stands still unless it is advanced. Most of the world's methods return once the
//! engine is [idle](World::idle), so what has not happened by then is not going to.

mod chat;
#[allow(dead_code, reason = "the store's tests use the rest")]
#[path = "../../../../store/tests/suite/database.rs"]
mod database;
mod files;
mod model;
mod pulse;
mod tasks;
mod tools;
mod world;

pub use chat::{Fate, dm, guest, member, thread};
pub use database::{Database, on_postgres};
pub use files::Files;
pub use model::{Seen, Step, calls, calls_all, fails, hands_off, says};
pub use pulse::Hold;
pub use tasks::delegates;
pub use world::{ON_POSTGRES, World};

pub const SECOND: std::time::Duration = std::time::Duration::from_secs(1);
pub const MINUTE: std::time::Duration = std::time::Duration::from_secs(60);
pub const HOUR: std::time::Duration = std::time::Duration::from_secs(60 * 60);

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in {text:?}");
}

/// The one item of a list.
#[track_caller]
pub fn only<T: std::fmt::Debug>(mut items: Vec<T>) -> T {
    assert_eq!(items.len(), 1, "{items:#?}");
    items.remove(0)
}
