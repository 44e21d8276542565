//! One replica against two, on one PostgreSQL.

use anyhow::{Context as _, Result};
use serde_json::json;

use super::turns::Turns;
use crate::model::Model;
use crate::report::{Row, Taken};
use crate::server::{Program, Server};
use crate::talk::{self, AT_ONCE};
use crate::{Bench, baton};

pub fn take(bench: &Bench) -> Result<Taken> {
    let database = bench.options.postgres.as_ref().context("there is no PostgreSQL")?;
    let model = Model::instant()?;
    let replica = |name| -> Result<Program> {
        let mut program = baton::starter(bench, name, &model)?;
        program.command.env("BATON_DATABASE", database);
        Ok(program)
    };
    let round = |turns: &mut Turns, replicas: &[&Server]| -> Result<()> {
        // Each opens its connections to the database, and prepares its statements on them.
        talk::at_once(replicas, AT_ONCE)?;
        turns.alone.push(talk::one_by_one(replicas[0], 2)?);
        turns.together.push(talk::at_once(replicas, AT_ONCE * bench.size(3, 1))?);
        Ok(())
    };

    let (first, mut stopped) = (replica("replica-1")?.start()?, replica("replica-2")?);
    let (mut one, mut two) = (Turns::default(), Turns::default());
    for _ in 0..bench.size(3, 1) {
        round(&mut one, &[&first])?;
        let second = stopped.start()?;
        round(&mut two, &[&first, &second])?;
        stopped = second.stop()?;
    }
    let row = |measure: &str, figure: fn(&Turns) -> f64, unit| {
        Row::new(format!("{measure}, two replicas on PostgreSQL"), figure(&two), unit)
            .against("one", figure(&one))
    };
    let rows = vec![row("Turns a second", Turns::rate, ""), row("Added latency", Turns::latency, "ms")];
    let raw = |turns: Turns| json!({ "alone": turns.alone, "together": turns.together });
    Ok(Taken { rows, raw: json!({ "one": raw(one), "two": raw(two) }) })
}
