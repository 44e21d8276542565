//! Events that other systems post to us.

mod accept;
mod signature;

pub(crate) use accept::source;
pub use accept::{Accepted, MAX_WEBHOOK_BYTES, Rejected};
