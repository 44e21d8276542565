//! The kernel keeps Baton's rules: who wakes, what a run may use, what it costs, and that what is said
//! arrives once. It knows no provider and no platform, and calls features only through
//! [`runtime::Feature`].
//!
//! A message passes through `inbox`, where `route` decides whom it wakes. A `run` then goes round one
//! loop: `context` builds its prompt, `policy` clears each call with the `ledger`, and what it says
//! leaves through the `outbox` and one of the `connections`.
//!
//! Those modules import each other in one direction: `runtime`, `gate`, `outbox`, `venue`, `ledger`, `policy`,
//! `context`, `run`, `inbox`, `connections`. All state is in the store, so any of them may be killed between two
//! commits. The `venue` decides what may enter a prompt, and the `gate` what may leave.

// Proving that a run's future is `Send` comes near the default, and incremental builds then crash the compiler.
#![recursion_limit = "256"]

pub mod activity;
pub mod api_chat;
pub mod backoff;
pub mod baton;
pub mod clock;
pub mod connections;
pub mod context;
pub mod error;
pub mod gate;
pub mod inbox;
pub mod ledger;
pub mod lifecycle;
pub mod masks;
pub mod outbox;
pub mod people;
pub mod policy;
mod replica;
mod route;
pub mod run;
pub mod runtime;
pub mod spans;
mod timers;
pub mod venue;
