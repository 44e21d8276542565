//! How long a search takes in two stores, of which one has ten times the messages.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::model::Model;
use crate::report::{Row, Taken, Target, count};
use crate::{Bench, baton, fill, talk};

pub fn take(bench: &Bench) -> Result<Taken> {
    let (model, small) = (Model::instant()?, bench.size(100_000, 4000));
    let (few, many) = (times(bench, &model, small)?, times(bench, &model, 10 * small)?);
    let slowest = many.iter().copied().fold(0.0, f64::max);
    let name = format!("A search over {} messages", count(10 * small));
    let rows = vec![
        Row::new(format!("{name}, median"), talk::median(many.clone()), "ms")
            .against(format!("over {}", count(small)), talk::median(few.clone()))
            .target(Target::Within(3.0)),
        Row::new(format!("{name}, the slowest"), slowest, "ms")
            .against("limit", 100.0)
            .target(Target::Within(1.0)),
    ];
    Ok(Taken { rows, raw: json!({ "few": few, "many": many }) })
}

/// Each question has six words, from one that a tenth of the messages have to a rare one.
fn times(bench: &Bench, model: &Model, messages: usize) -> Result<Vec<f64>> {
    let server = baton::starter(bench, &format!("search-{messages}"), model)?.start()?;
    talk::one_by_one(&server, 10)?;
    let program = server.stop()?;
    fill::grow(&program.path(baton::STORE), messages)?;
    let server = program.start()?;
    let mut client = server.client()?;
    let ask = |number: usize| {
        let words = [16, 64, 256, 1024, 4096, 16_384].map(|rank| format!("w{}", rank + number));
        let began = Instant::now();
        let found = client.get_json(&format!("/v1/memory/search?bot=lead&query={}", words.join("+")))?;
        ensure!(found["hits"].as_array().is_some_and(|hits| hits.len() == 10), "too few hits: {found}");
        Ok(began.elapsed().as_secs_f64() * 1e3)
    };
    (0..50).map(ask).collect()
}
