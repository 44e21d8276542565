//! Events that other systems post to us. Each is checked, stored once, and published to the features that
//! wait for one. A request comes through the service, so this feature needs no hook.

mod accept;
mod signature;

pub use self::accept::{Accepted, MAX_WEBHOOK_BYTES, Rejected, accept, source};
