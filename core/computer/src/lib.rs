//! Computers: a workspace, a shell and a browser, on the fleet's machine or on one that dials in.
//!
//! A tool turns a call into a [`Request`], and the [`Hub`] takes it to the bot's computer. There one
//! [`Machine`] serves it, whether it came by a function call or over the socket that [`join`] dials.

mod allowed;
mod browser;
mod hub;
mod join;
mod machine;
mod request;
mod settings;
mod shell;
mod tools;
mod workspace;

pub use allowed::{Ability, Allowed};
pub use hub::{Failure, Hub, Locals};
pub use join::{Parted, join};
pub use machine::Machine;
pub use request::*;
pub use settings::{BrowserSettings, Settings};
