//! What the server, the terminal and the tools ask of a fleet.
//!
//! An [`Engine`] is the kernel with its features. Each method in [`api`] checks its caller, opens a
//! transaction, has a feature do the work, and gives a view of the result.

pub mod api;
mod engine;

pub use crate::engine::Engine;
pub use baton_kernel::clock::Clock;
pub use baton_kernel::outbox::CUT_SIGN;
pub use baton_kernel::runtime::{Setup, Wiring};
pub use baton_kernel::spans::TRACES;
