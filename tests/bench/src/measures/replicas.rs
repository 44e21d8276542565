//! Turns on a PostgreSQL that is 5 ms away: one conversation against many, and one replica against two.

use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::json;

use crate::model::Model;
use crate::report::{Row, Taken, Target};
use crate::server::{Program, Server};
use crate::talk::{self, AT_ONCE, Round, median, median_of};
use crate::wire::Wire;
use crate::{Bench, baton};

const DELAY: Duration = Duration::from_millis(5);
/// Three of them write to threads, so that the load fills the pools of two replicas.
const FEW_CONNECTIONS: &str = "10";

pub fn take(bench: &Bench) -> Result<Taken> {
    let wire = Wire::to(bench.options.postgres.as_ref().context("there is no PostgreSQL")?, DELAY)?;
    let (model, rounds) = (Model::instant()?, bench.size(3, 1));
    let replica = |name, connections: Option<&str>| -> Result<Program> {
        let mut program = baton::starter(bench, name, &model)?;
        program
            .command
            .env("BATON_DATABASE", &wire.url)
            .envs(connections.map(|count| ("BATON_CONNECTIONS", count)));
        Ok(program)
    };
    let together = |replicas: &[&Server]| -> Result<Round> {
        // Each opens its connections to the database, and prepares its statements on them.
        talk::at_once(replicas, AT_ONCE)?;
        talk::at_once(replicas, AT_ONCE * bench.size(3, 1))
    };

    let usual = replica("replica", None)?.start()?;
    let (mut many, mut alone, mut trips) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..rounds {
        many.push(together(&[&usual])?);
        let (before, round) = (wire.trips(), talk::one_by_one(&usual, 2)?);
        trips.push((wire.trips() - before) as f64 / round.turns as f64);
        alone.push(round);
    }
    usual.stop()?;

    let first = replica("replica-1", Some(FEW_CONNECTIONS))?.start()?;
    let (mut stopped, mut one, mut two) =
        (replica("replica-2", Some(FEW_CONNECTIONS))?, Vec::new(), Vec::new());
    for _ in 0..rounds {
        one.push(together(&[&first])?);
        let second = stopped.start()?;
        two.push(together(&[&first, &second])?);
        stopped = second.stop()?;
    }
    let rate = |rounds: &[Round]| median_of(rounds, |round| round.turns_a_second);
    let rows = vec![
        Row::new("Round trips to PostgreSQL in a turn", median(trips.clone()), "")
            .against("aim", 30.0)
            .target(Target::Within(1.0)),
        Row::new(format!("Turns a second, PostgreSQL 5 ms away, {AT_ONCE} conversations"), rate(&many), "")
            .against("one", rate(&alone))
            .target(Target::AtLeast(6.0)),
        Row::new("Turns a second, two replicas whose pools are full", rate(&two), "")
            .against("one", rate(&one))
            .target(Target::AtLeast(1.6)),
        Row::new("A replica's CPU per turn", median_of(&many, |round| round.cpu_ms), "ms"),
    ];
    Ok(Taken { rows, raw: json!({ "trips": trips, "alone": alone, "many": many, "one": one, "two": two }) })
}
