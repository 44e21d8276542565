//! Keeps one server up, and the store told of what it offers.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt as _;
use rmcp::model::Tool;
use rmcp::{Peer, RoleClient};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::process::Process;
use crate::shared::{Shared, State};
use crate::{connect, oauth};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// A server that stayed up this long starts again from the first pause.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Newer servers announce no changes unasked, and one on HTTP can go without a word.
const RECHECK_EVERY: Duration = Duration::from_secs(5 * 60);

/// What changes when a server would be given other credentials.
#[derive(PartialEq)]
struct Credentials {
    secrets: Vec<(String, i64, Vec<String>)>,
    login: Option<String>,
}

pub(crate) async fn keep_up(shared: Arc<Shared>, stopping: CancellationToken) {
    let mut failures = 0;
    while !stopping.is_cancelled() {
        shared.state.send_replace(State::Starting);
        let (given, began, mut process) = (credentials(&shared).await, Instant::now(), None);
        let ended = stopping.run_until_cancelled(serve(&shared, &mut process, given.as_ref())).await;
        let mut retry_at = Instant::now();
        if let Some(Err(why)) = ended {
            let why = match &mut process {
                Some(process) => process.explain(why, |text| scrub(&shared, text)).await,
                None => why,
            };
            if began.elapsed() > LONGEST_PAUSE {
                failures = 0;
            }
            let why = scrub(&shared, &why);
            if failures == 0 {
                tracing::warn!(server = %shared.name, %why, "an MCP server is down, and will be restarted");
            }
            report(&shared, Err(why.clone())).await;
            retry_at = Instant::now() + baton_http::backoff(FIRST_PAUSE, LONGEST_PAUSE, failures);
            shared.state.send_replace(State::Down { why, retry_at });
            failures += 1;
        }
        if let Some(process) = process {
            process.end().await;
        }
        tokio::select! {
            () = sleep_until(retry_at) => {}
            () = changed(&shared, given.as_ref()) => failures = 0,
            () = stopping.cancelled() => {}
        }
    }
}

/// One life of the server. `Ok`: it is to be started anew, with other credentials.
async fn serve(
    shared: &Shared,
    process: &mut Option<Process>,
    given: Option<&Credentials>,
) -> Result<(), String> {
    let session = connect::connect(shared, process).await?;
    let peer = session.peer().clone();
    let exit = async {
        match process {
            Some(process) => process.exited().await,
            None => pending().await,
        }
    };
    tokio::select! {
        why = follow(shared, peer) => Err(why),
        _ = session.waiting() => Err("the connection closed".to_owned()),
        () = exit => Err("it ended".to_owned()),
        () = changed(shared, given) => Ok(()),
    }
}

/// Keeps the list of tools current, until the server fails to give one.
async fn follow(shared: &Shared, peer: Peer<RoleClient>) -> String {
    let mut known: Option<Arc<[Tool]>> = None;
    loop {
        let tools: Arc<[Tool]> = match connect::list_tools(shared, &peer).await {
            Ok(tools) => tools.into(),
            Err(why) => return why,
        };
        if known.is_none() {
            tracing::info!(server = %shared.name, tools = tools.len(), "an MCP server is up");
        }
        if known.as_ref() != Some(&tools) {
            report(shared, Ok(tools.iter().map(|tool| tool.name.to_string()).collect())).await;
            shared.state.send_replace(State::Up(peer.clone(), tools.clone()));
            known = Some(tools);
        }
        // A server may announce changes without end.
        sleep(FIRST_PAUSE / 4).await;
        timeout(RECHECK_EVERY, shared.recheck.notified()).await.ok();
    }
}

/// Returns once the server's stored secrets or its login are no longer those `given`.
async fn changed(shared: &Shared, given: Option<&Credentials>) {
    let Some(mut changes) = shared.engine.upgrade().map(|engine| engine.secret_changes()) else {
        return pending().await;
    };
    loop {
        if let (Some(given), Some(now)) = (given, credentials(shared).await)
            && *given != now
        {
            return;
        }
        if changes.next().await.is_none() {
            return pending().await;
        }
    }
}

/// `None` while the store cannot be read.
async fn credentials(shared: &Shared) -> Option<Credentials> {
    let engine = shared.engine.upgrade()?;

    Some(Credentials {
        secrets: engine.secrets_of_server(&shared.name).await.ok()?,
        login: engine.mcp_login(&shared.name).await.ok().flatten().and_then(oauth::id_of),
    })
}

async fn report(shared: &Shared, tools: Result<Vec<String>, String>) {
    let Some(engine) = shared.engine.upgrade() else { return };
    if let Err(error) = engine.report_mcp_server(&shared.name, tools).await {
        tracing::warn!(server = %shared.name, %error, "an MCP server's state was not stored");
    }
}

fn scrub(shared: &Shared, text: &str) -> String {
    shared.engine.upgrade().map(|engine| engine.scrub(text)).unwrap_or_default()
}
