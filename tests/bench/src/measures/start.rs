//! The time from start to ready, and the memory at rest.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::model::Model;
use crate::report::{Row, Taken, Target};
use crate::server::{Program, Server};
use crate::talk::{self, median};
use crate::usage::Memory;
use crate::{Bench, baton, peers};

const BOTS: usize = 50;

#[derive(Serialize)]
pub struct Start {
    first_ms: f64,
    restarts_ms: Vec<f64>,
    idle: Memory,
}

pub fn take(bench: &Bench) -> Result<Taken> {
    let model = Model::instant()?;
    let program = baton::starter(bench, "start", &model)?;
    baton::grow(&program, BOTS)?;
    let (server, ours) = Start::of(bench, program, bench.size(9, 3))?;
    // A server that cannot answer was not ready.
    talk::warm_up(&server)?;
    drop(server);

    let peers = peers::figures(bench);
    let row = |measure: &str, figure: fn(&Start) -> f64, unit| {
        Row::new(measure, figure(&ours), unit).against_peers(peers, |peer| figure(&peer.start))
    };
    let rows = vec![
        row(&format!("Idle memory, our {BOTS} bots against their one"), |start| start.idle.rss_mib, "MiB")
            .target(Target::OneIn(3.0)),
        row("Start to ready", |start| median(start.restarts_ms.clone()), "ms").target(Target::OneIn(20.0)),
        row("Start to ready, the first time", |start| start.first_ms, "ms"),
    ];
    Ok(Taken { rows, raw: json!(ours) })
}

impl Start {
    /// Starts it, restarts it, and leaves it idle.
    pub fn of(bench: &Bench, program: Program, restarts: usize) -> Result<(Server, Self)> {
        let mut server = program.start()?;
        let (first_ms, mut restarts_ms) = (server.ready_ms, Vec::new());
        for _ in 0..restarts {
            server = server.stop()?.start()?;
            restarts_ms.push(server.ready_ms);
        }
        let idle = server.memory_after(Duration::from_secs(bench.size(30, 2)))?;
        Ok((server, Self { first_ms, restarts_ms, idle }))
    }
}
