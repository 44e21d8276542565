//! Whether memory grows with the turns that a process has served.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::model::Model;
use crate::report::{Row, Taken, Target, count};
use crate::talk::{self, BRIEF};
use crate::{Bench, baton};

const TENTHS: usize = 10;

pub fn take(bench: &Bench) -> Result<Taken> {
    let turns = bench.size(10_000, 160);
    let model = Model::instant()?;
    let server = baton::starter(bench, "memory", &model)?.start()?;
    let (mut rounds, mut after) = (Vec::new(), Vec::new());
    for _ in 0..TENTHS {
        rounds.push(talk::at_once(&[&server], turns / BRIEF)?);
        after.push(server.memory_after(Duration::from_millis(200))?);
    }
    let row =
        Row::new(format!("Memory after {} turns", count(TENTHS * turns)), after[TENTHS - 1].rss_mib, "MiB")
            .against(format!("after {}", count(turns)), after[0].rss_mib)
            .target(Target::Within(1.1));
    Ok(Taken { rows: vec![row], raw: json!({ "rounds": rounds, "memory_after_each": after }) })
}
