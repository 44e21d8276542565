//! The measures. Each sets up its own servers, and gives its rows of the table.

mod background;
mod board;
mod connections;
mod files;
mod memory;
mod replicas;
mod scale;
mod search;
pub mod start;
pub mod turns;
mod verified;

use std::fmt;

use anyhow::Result;
use clap::ValueEnum;

use crate::Bench;
use crate::report::Taken;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Measure {
    Turns,
    Start,
    Verified,
    Background,
    Bots,
    Messages,
    Search,
    Board,
    Conversations,
    Memory,
    Connections,
    Replicas,
    Files,
}

impl Measure {
    /// Those that are named, or else all.
    pub fn among(named: &[Self]) -> Vec<Self> {
        if named.is_empty() { Self::value_variants() } else { named }.to_vec()
    }

    pub fn take(self, bench: &Bench) -> Result<Taken> {
        match self {
            Self::Turns => turns::take(bench),
            Self::Start => start::take(bench),
            Self::Verified => verified::take(bench),
            Self::Background => background::take(bench),
            Self::Bots => scale::bots(bench),
            Self::Messages => scale::messages(bench),
            Self::Search => search::take(bench),
            Self::Board => board::take(bench),
            Self::Conversations => scale::conversations(bench),
            Self::Memory => memory::take(bench),
            Self::Connections => connections::take(bench),
            Self::Replicas => replicas::take(bench),
            Self::Files => files::take(bench),
        }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
