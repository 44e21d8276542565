//! Baton as it is measured: the starter fleet, with the scripted model at a price, so that every
//! call goes through the budget.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use crate::Bench;
use crate::http::TOKEN;
use crate::model::{self, Model};
use crate::server::Program;

pub const STORE: &str = "data/baton.db";

pub fn starter(bench: &Bench, name: &str, model: &Model) -> Result<Program> {
    starter_with(bench, name, model, [])
}

/// `settings` are further keys of `fleet.yaml`.
pub fn starter_with<const N: usize>(
    bench: &Bench,
    name: &str,
    model: &Model,
    settings: [(&str, Value); N],
) -> Result<Program> {
    let mut program = Program::new(bench, name, &bench.options.baton)?;
    let init =
        Command::new(&bench.options.baton).arg("init").arg(program.path("bots")).env_clear().output()?;
    ensure!(init.status.success(), "baton init: {}", String::from_utf8_lossy(&init.stderr));

    let price = json!({ "input": 1, "output": 10 });
    let default =
        json!({ "name": model::NAME, "url": model.url(), "context": model::CONTEXT, "price": price });
    let fleet = [
        ("models", json!({ "default": default })),
        ("search", json!([{ "api": "searxng", "url": model.url() }])),
        ("budget", json!({ "per_day": 100_000 })),
        ("rooms", json!({ "team": { "bots": ["lead", "scout", "writer"] } })),
    ];
    let fleet: Map<_, _> =
        fleet.into_iter().chain(settings).map(|(key, value)| (key.into(), value)).collect();
    program.write("bots/fleet.yaml", &Value::Object(fleet))?;

    let listen = format!("127.0.0.1:{}", program.port);
    program.command.args(["serve", "--fleet", "bots", "--data", "data", "--listen", &listen]);
    program.command.env("BATON_TOKEN", TOKEN);
    Ok(program)
}

/// Adds copies of the lead until the fleet has `total` bots, and gives their names.
pub fn grow(program: &Program, total: usize) -> Result<Vec<String>> {
    let files = fs::read_dir(program.path("bots"))?.flatten().map(|file| file.path());
    let bots =
        files.filter(|path| path.extension().is_some_and(|it| it == "yaml") && !path.ends_with("fleet.yaml"));
    let names: Vec<String> = (bots.count()..total).map(|number| format!("lead-{number:04}")).collect();
    for name in &names {
        copy_lead(program, name, "")?;
    }
    Ok(names)
}

/// Writes the bot `name`, which is the lead with `more` lines of YAML.
pub fn copy_lead(program: &Program, name: &str, more: &str) -> Result<()> {
    let lead = fs::read_to_string(program.path("bots/lead.yaml"))?;
    let copy = lead.replace("name: lead\n", &format!("name: {name}\n"));
    program.write(&format!("bots/{name}.yaml"), &format!("{copy}{more}\n"))
}
