//! The memory that a platform's connections add: the same fleet with none, one and two of them, after
//! each has answered a mention. Matrix is a real Synapse, and the others are the tests' fakes.

use std::time::Duration;

use anyhow::{Result, ensure};
use baton_fakes::discord::FakeDiscord;
use baton_fakes::slack::{FakeSlack, Mode};
use baton_fakes::stage::{Bot, Say, Stage};
use baton_fakes::synapse::Synapse;
use baton_fakes::x::FakeX;
use serde_json::{Map, json};
use tokio::runtime::Runtime;

use crate::model::{Model, Reply};
use crate::report::{Row, Taken};
use crate::server::{Server, wait_until};
use crate::talk::{self, median};
use crate::usage::Memory;
use crate::{Bench, baton};

const PLATFORMS: [&str; 4] = ["Slack", "Matrix", "Discord", "X"];
const MENTION: &str = "are you listening?";
const ANSWER: &str = "Loud and clear";

pub fn take(bench: &Bench) -> Result<Taken> {
    let runtime = Runtime::new()?;
    let model = Model::start(|request| {
        Reply::Text(if request.contains(MENTION) { ANSWER.to_owned() } else { talk::answer_to(request) })
    })?;
    let (mut rows, mut raw) = (Vec::new(), Map::new());
    for platform in PLATFORMS {
        let repeat = |_| with_none_one_and_two(bench, &runtime, &model, platform);
        let repeats = (0..bench.size(3, 1)).map(repeat).collect::<Result<Vec<_>>>()?;
        let added = |connection: usize, figure: fn(&Memory) -> f64| {
            median(repeats.iter().map(|with| figure(&with[connection]) - figure(&with[connection - 1])))
        };
        let first = added(1, |memory| memory.rss_mib);
        // The first brings in the adapter's code. How much of the program is paged in varies from
        // start to start by more than a further one adds, so that is judged without it.
        let row = Row::new(format!("Memory that the first {platform} connection adds"), first, "MiB")
            .against("without code", added(1, |memory| memory.anonymous_mib))
            .against("the second, without code", added(2, |memory| memory.anonymous_mib));
        rows.push(row);
        raw.insert(platform.to_owned(), json!(repeats));
    }
    Ok(Taken { rows, raw: raw.into() })
}

fn with_none_one_and_two(
    bench: &Bench,
    runtime: &Runtime,
    model: &Model,
    platform: &str,
) -> Result<Vec<Memory>> {
    let mut fleets = Vec::new();
    for connections in 0..=2 {
        let stage = runtime.block_on(stage(platform));
        let accounts = &Bot::BOTH[..connections];
        let server = start(bench, model, &*stage, accounts)?;
        talk::warm_up(&server)?;
        for account in accounts {
            let replies = runtime.block_on(async {
                stage.replies(&stage.say(Say::text(MENTION).mentioning(*account)).await, 1).await
            });
            ensure!(replies.iter().any(|reply| reply.text.contains(ANSWER)), "{platform}: {replies:?}");
        }
        fleets.push((server, stage));
    }
    std::thread::sleep(Duration::from_millis(500));
    fleets.iter().map(|(server, _)| server.memory_after(Duration::ZERO)).collect()
}

async fn stage(platform: &str) -> Box<dyn Stage> {
    match platform {
        "Slack" => Box::new(FakeSlack::start(Mode::Socket).await),
        "Matrix" => Box::new(Synapse::start().await),
        "Discord" => Box::new(FakeDiscord::start().await),
        _ => Box::new(FakeX::polled_every(Duration::from_millis(250)).await),
    }
}

/// Returns once `accounts` are listening.
pub fn start(bench: &Bench, model: &Model, stage: &dyn Stage, accounts: &[Bot]) -> Result<Server> {
    let people = json!({ "member": { stage.platform().to_string(): stage.person().to_string() } });
    let name = format!("connections-{}-{}", stage.platform(), accounts.len());
    let program = baton::starter_with(bench, &name, model, [("people", people)])?;
    for (account, bot) in Bot::BOTH.into_iter().zip(["first", "second"]) {
        let connection = format!("connections: [{}]", stage.connection(account));
        baton::copy_lead(&program, bot, if accounts.contains(&account) { &connection } else { "" })?;
    }
    let server = program.start()?;
    let mut client = server.client()?;
    wait_until(&format!("{name} is live"), || {
        let status = client.get_json("/v1/status")?;
        let connections = status["connections"].as_array().into_iter().flatten();
        Ok(connections.filter(|connection| connection["live"] == true).count() == accounts.len())
    })?;
    Ok(server)
}
