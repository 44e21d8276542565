//! Events that other systems post to us.

pub mod signature;
