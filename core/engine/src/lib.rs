//! Routing, runs, the gate, rooms, budgets and the outbox. Knows no provider and no platform.
//!
//! An event passes through `inbox`, where `route` decides whom it wakes. Each `run` then passes the
//! `gate` before every model call and tool call, and what it says leaves through the `outbox`.
//! All state is in the store: any of these may be killed between two commits.

pub mod api;
pub mod arguments;
pub mod computer;
pub mod json;
pub mod mention;
pub mod model;
pub mod screen;
pub mod tool;
pub mod triage;

mod answers;
mod budget;
mod builtin;
mod clock;
mod commands;
mod connection;
mod crew;
mod engine;
mod gate;
mod grant;
mod inbox;
mod manage;
mod memory;
mod outbox;
mod people;
mod promise;
mod prompt;
mod replica;
mod route;
mod routine;
mod run;
mod runtime;
mod secret;
mod skill;
mod task;
mod telemetry;
mod text;
mod tidy;
mod token;
mod upkeep;
mod webhook;

pub use clock::Clock;
pub use crew::Wiring;
pub use engine::{Engine, Setup, WeakEngine};
pub use outbox::CUT_SIGN;
pub use telemetry::TRACES;
