//! The far end of every wire, for tests.

#![allow(clippy::disallowed_methods, reason = "a test's own client must not follow the proxy variables")]

pub mod collector;
pub mod conversations;
pub mod discord;
pub mod mail;
pub mod mcp;
pub mod model;
pub mod proxy;
pub mod samples;
pub mod search;
pub mod shop;
pub mod site;
pub mod slack;
pub mod stage;
pub mod synapse;
pub mod x;
