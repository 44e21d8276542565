//! How long it takes to list the tasks of one state, on a short board and on a long one.

use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

use crate::model::Model;
use crate::report::{Row, Taken, Target, count};
use crate::{Bench, baton, talk};

const FEW: usize = 200;
/// The oldest stay open, so that they are the hardest to find.
const OPEN: usize = 100;
const STATES: [&str; 4] = ["open", "waiting", "done", "failed"];

pub fn take(bench: &Bench) -> Result<Taken> {
    let (model, tasks) = (Model::instant()?, bench.size(10_000, 1000));
    let (few, many) = (times(bench, &model, FEW)?, times(bench, &model, tasks)?);
    let slowest = |times: &[f64]| times.iter().copied().fold(0.0, f64::max);
    let row = Row::new(format!("Listing one state of {} tasks", count(tasks)), slowest(&many), "ms")
        .against(format!("of {FEW}"), slowest(&few))
        .target(Target::Within(1.25));
    Ok(Taken { rows: vec![row], raw: json!({ "states": STATES, "few": few, "many": many }) })
}

/// The median for each state.
fn times(bench: &Bench, model: &Model, tasks: usize) -> Result<Vec<f64>> {
    let server = baton::starter(bench, &format!("board-{tasks}"), model)?.start()?;
    let mut client = server.client()?;
    for number in 0..tasks {
        let task = json!({ "goal": format!("Chore {number}"), "thread": format!("t{}", number / 20) });
        let added: Value = serde_json::from_str(&client.post("/v1/tasks", "", &task.to_string())?)?;
        if number >= OPEN {
            client.post(&format!("/v1/tasks/{}/close", added["id"]), "", "{}")?;
        }
    }
    let mut list = |state: &str| {
        let began = Instant::now();
        client.get(&format!("/v1/tasks?state={state}&limit={OPEN}"))?;
        Ok(began.elapsed().as_secs_f64() * 1e3)
    };
    let mut median = |state| Ok(talk::median((0..50).map(|_| list(state)).collect::<Result<Vec<_>>>()?));
    STATES.iter().map(|state| median(state)).collect()
}
