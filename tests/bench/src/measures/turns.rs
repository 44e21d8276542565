//! What a turn costs, against the peers and the floor.

use std::process;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::model::Model;
use crate::report::{Row, Taken, Target};
use crate::server::Server;
use crate::talk::{self, AT_ONCE, Round, median_of};
use crate::usage::Cpu;
use crate::{Bench, baton, peers, relay};

#[derive(Default, Serialize)]
pub struct Turns {
    first_turn_ms: f64,
    first_request_bytes: usize,
    /// One conversation at a time.
    pub alone: Vec<Round>,
    pub together: Vec<Round>,
    model_calls: usize,
    model_connections: usize,
}

pub fn take(bench: &Bench) -> Result<Taken> {
    let models = [Model::instant()?, Model::instant()?];
    let server = baton::starter(bench, "turns", &models[0])?.start()?;
    let relay = relay::program(bench, &models[1])?.start()?;
    let (mut ours, mut floor) = (Turns::begin(&server, &models[0])?, Turns::begin(&relay, &models[1])?);

    let own_cpu = Cpu::of(&[process::id()]);
    // In alternation, since the time of a commit drifts.
    for _ in 0..bench.size(5, 1) {
        for (server, turns) in [(&server, &mut ours), (&relay, &mut floor)] {
            turns.alone.push(talk::one_by_one(server, bench.size(25, 10))?);
        }
        for (server, turns) in [(&server, &mut ours), (&relay, &mut floor)] {
            turns.together.push(talk::at_once(&[server], AT_ONCE * bench.size(16, 6))?);
        }
    }
    let own_cpu = Cpu::of(&[process::id()]).since(&own_cpu);
    let own_cpu_ms = own_cpu.as_secs_f64() * 1e3 / (ours.count() + floor.count()) as f64;
    drop((server, relay));

    let (ours, floor, peers) = (ours.end(&models[0]), floor.end(&models[1]), peers::figures(bench));
    let row = |measure: &str, figure: fn(&Turns) -> f64, unit| {
        Row::new(measure, figure(&ours), unit).against_peers(peers, |peer| figure(&peer.turns))
    };
    let together = format!("{AT_ONCE} conversations");
    let rows = vec![
        row("CPU per turn", |turns| median_of(&turns.alone, |round| round.cpu_ms), "ms")
            .target(Target::OneIn(100.0)),
        row(
            &format!("CPU per turn, {together}"),
            |turns| median_of(&turns.together, |round| round.cpu_ms),
            "ms",
        ),
        row(&format!("Turns a second, {together}"), Turns::rate, "").target(Target::AtLeast(100.0)),
        Row::new("Added latency, median", ours.latency(), "ms")
            .against("floor", floor.latency())
            .target(Target::Within(4.0)),
        row("Added latency, median, beside the peers", Turns::latency, "ms"),
        row("First model request, starter lead", |turns| turns.first_request_bytes as f64 / 1e3, "kB")
            .target(Target::OneIn(12.0)),
    ];
    Ok(Taken { rows, raw: json!({ "baton": ours, "floor": floor, "load_and_model_cpu_ms": own_cpu_ms }) })
}

impl Turns {
    /// Takes the one turn that warms the server up.
    pub fn begin(server: &Server, model: &Model) -> Result<Self> {
        let first_turn_ms = talk::warm_up(server)?;
        Ok(Self { first_turn_ms, first_request_bytes: model.first_request(), ..Self::default() })
    }

    pub fn end(self, model: &Model) -> Self {
        Self { model_calls: model.calls(), model_connections: model.connections(), ..self }
    }

    pub fn latency(&self) -> f64 {
        median_of(&self.alone, |round| round.median_ms)
    }

    pub fn rate(&self) -> f64 {
        median_of(&self.together, |round| round.turns_a_second)
    }

    fn count(&self) -> usize {
        self.alone.iter().chain(&self.together).map(|round| round.turns).sum()
    }
}
