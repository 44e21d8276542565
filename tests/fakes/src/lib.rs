//! The far end of every wire, for tests.

pub mod model;
pub mod stage;
