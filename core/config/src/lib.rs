//! Turns a folder of YAML into a validated [`Fleet`].

mod fleet;

pub use fleet::*;
