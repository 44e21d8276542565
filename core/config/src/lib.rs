//! Turns a folder of YAML into a validated [`Fleet`].
//!
//! A [`Source`] holds the files and an [`Environment`] what the machine offers. [`load`] does no
//! I/O, and is the one validator behind `baton check`, start-up and reload.
//!
//! To add a key, declare it in a `section!` under `sections/`, which reads it and puts it in the
//! JSON Schema. Then resolve it just below, show it in `view.rs`, and describe it in
//! `docs/fleet.md`.

mod catalog;
mod environment;
mod filter;
mod fleet;
mod hosts;
mod load;
mod ollama;
mod placeholder;
mod problem;
mod role;
mod schedule;
mod schema;
mod secrets;
mod sections;
mod source;
mod starter;
mod template;
mod units;
mod view;
mod yaml;
mod zone;

pub use environment::{Environment, Ollama, OllamaModel};
pub use filter::{CallFacts, Condition, Filter};
pub use fleet::*;
pub use hosts::HostPattern;
pub use load::stored::{
    Definition, Disclosure, IN_STORE, Keys, MASK, Recipe, SETTINGS, Settings, Shareable, Stored, Written,
};
pub use load::{Loaded, load};
pub use placeholder::{fill_secret_names, secret_name, secret_names};
pub use problem::{Problem, Problems};
pub use role::Role;
pub use schedule::Schedule;
pub use schema::{bot_schema, fleet_schema};
pub use sections::{DefaultModel, TOOLS, is_mail_address};
pub use source::{SkillFile, Source, read_text};
pub use starter::{starter_files, supporting_files};
pub use template::Template;
pub use units::{InvalidDuration, format_duration, format_size, parse_duration, parse_size};
pub use zone::{LocalTime, Zone};
