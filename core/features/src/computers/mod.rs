//! What the engine knows of computers: how to reach a remote one, how a run waits for it, and what
//! calls leave behind there. What a request means is between its two ends.

mod away;
mod cut_off;
mod feature;
mod join;
mod link;
pub(crate) mod private;
mod relay;
mod trace;
pub(crate) mod turn;

use baton_ports::outflow::Limits;
use std::sync::Arc;

use baton_config::Computer;
use baton_kernel::runtime::Runtime;
use baton_kernel::runtime::Step;
use baton_ports::computer::Trace;
use baton_ports::computer::{FileHit, Unreached};
use baton_protocol::Name;
use baton_store::{Reader, Run, ToolCall};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use self::link::Link;

pub use self::feature::ComputersFeature;
pub use self::join::{Admission, admit_computer, digest};

/// The lines in a bot's workspace that hold the most of the query's words. It passes no gate, so
/// it leaves out a person's own machine, and a bot that cannot read files anyway.
pub(crate) async fn search_files(
    runtime: &Runtime,
    bot: &Name,
    query: &str,
    most: usize,
    limits: &Limits,
) -> Vec<FileHit> {
    let snapshot = runtime.snapshot();
    let reads = |bot: &baton_config::Bot| bot.tools.iter().any(|tool| tool == "files" || tool == "shell");
    let computer = snapshot.fleet.computer_of(bot.as_str()).filter(|computer| !computer.is_personal());
    let (Some(computers), Some(Computer { name, .. }), true) =
        (&snapshot.computers, computer, snapshot.fleet.bots.get(bot).is_some_and(reads))
    else {
        return Vec::new();
    };
    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let hits = computers.find(name, words.map(str::to_owned).collect(), most, limits).await;
    let hits = hits.inspect_err(|error| tracing::debug!(%bot, error, "the files were not searched"));
    hits.into_iter().flatten().map(|hit| FileHit { text: snapshot.scrub(&hit.text), ..hit }).collect()
}

/// Records what code is about to do on a run's computer, as it would a call of the bot's.
pub(crate) async fn note(step: &mut Step<'_>, trace: &Trace) -> baton_store::Result<()> {
    private::record(step, trace).await?;
    match step.snapshot.fleet.clone().computer_of(step.run.bot.as_str()) {
        Some(computer) => trace::keep(step, computer, trace).await,
        None => Ok(()),
    }
}

/// What a computer knows a call by. It is the same again after a crash.
pub(crate) fn call_key(run: &Run, call: &ToolCall) -> String {
    let (made, steps) = (run.created_at.millis(), run.progress.steps);
    let place = format!("{} {made} {steps} {} {}", run.id, call.id, call.arguments);
    hex::encode(Sha256::digest(place)).chars().take(24).collect()
}

/// Whether a remote computer is connected, here or to another replica.
pub async fn is_present(runtime: &Runtime, reader: &mut Reader, computer: &str) -> baton_store::Result<bool> {
    let here = runtime.local().of::<Links>().get(computer).is_some_and(|link| link.is_open());
    Ok(here
        || reader.computer_link(computer).await?.is_some_and(|link| runtime.store.is_held_elsewhere(&link)))
}

/// A remote computer is tended by the replica that it has dialled.
pub(crate) fn is_reachable(runtime: &Runtime, computer: &str) -> bool {
    let is_remote = runtime.snapshot().fleet.computers.get(computer).is_some_and(|it| it.remote.is_some());
    !is_remote || runtime.local().of::<Links>().get(computer).is_some_and(|link| link.is_open())
}

/// The remote computers that are connected to this process, by name.
pub type Links = std::collections::HashMap<String, Arc<Link>>;

pub async fn call_computer(
    runtime: &Arc<Runtime>,
    computer: &str,
    request: Value,
) -> Result<Value, Unreached> {
    let link = runtime.local().of::<Links>().get(computer).cloned();
    match link {
        Some(link) if link.is_awake().await => link.call(request).await.ok_or(Unreached::Lost),
        Some(_) => Err(Unreached::Away),
        None => relay::call(runtime, computer, &request).await,
    }
}
