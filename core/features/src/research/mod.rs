//! Research: a leader splits a question among a panel of helpers, and writes one checked report.
//!
//! The leader and its helpers are ordinary tasks, and the report passes the checks in `answers`.

mod feature;
mod panel;
mod tool;

pub use self::feature::ResearchFeature;
