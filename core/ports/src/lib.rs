//! The traits that models, tools, classifiers and computers implement, and what they are handed.
//!
//! An implementation depends on this crate and never on the kernel, so each builds and is tested alone.

pub mod arguments;
pub mod classifier;
pub mod computer;
pub mod content;
pub mod encoder;
pub mod files;
pub mod host;
pub mod job;
pub mod json;
pub mod label;
pub mod model;
pub mod outflow;
pub mod price;
pub mod screen;
pub mod text;
pub mod tool;
