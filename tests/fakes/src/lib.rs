//! The far end of every wire, for tests.

pub mod collector;
pub mod discord;
pub mod mcp;
pub mod model;
pub mod search;
pub mod shop;
pub mod site;
pub mod slack;
pub mod stage;
pub mod synapse;
pub mod x;
