//! The far end of every wire, for tests.

pub mod stage;
