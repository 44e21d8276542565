//! Offers this machine to a fleet: dials out, serves what comes, and dials again when the line drops.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use baton_http::{Message, Socket, SocketError, backoff, open_socket};
use baton_ports::computer::{ABOUT_HEADER, Answer, JOIN_PATH, MAX_MESSAGE_BYTES, Order, SILENCE};
use baton_protocol::Secret;
use futures::{SinkExt as _, StreamExt as _};
use reqwest::StatusCode;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::{Machine, Request};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Why there is no use in dialling again.
#[derive(Debug, thiserror::Error)]
pub enum Parted {
    #[error("the fleet's address must begin with http:// or https://")]
    Address,
    #[error("the fleet refused the token; `baton computer token NAME`, run beside the fleet, makes one")]
    Refused,
    #[error("the fleet dismissed this computer: {}", .0.escape_debug())]
    Dismissed(String),
}

/// Serves the fleet at `fleet` until `stopping` is cancelled. Only jobs outlast their connection.
pub async fn join(
    machine: Arc<Machine>,
    fleet: &Url,
    token: &Secret,
    stopping: &CancellationToken,
) -> Result<(), Parted> {
    let (url, headers) = (address(fleet)?, greeting(&machine, token)?);
    let (mut failures, mut last_problem) = (0, String::new());
    while let Some(dialled) = stopping.run_until_cancelled(dial(&url, headers.clone())).await {
        let problem = match dialled? {
            Ok(socket) => {
                tracing::info!(fleet = fleet.origin().ascii_serialization(), "joined");
                let (joined, mut calls) = (Instant::now(), JoinSet::new());
                let ended = stopping.run_until_cancelled(serve(&machine, socket, &mut calls)).await;
                calls.shutdown().await;
                if joined.elapsed() > LONGEST_PAUSE {
                    failures = 0;
                }
                last_problem.clear();
                ended.unwrap_or(Ok(()))?;
                "the connection was lost".to_owned()
            }
            Err(problem) => problem,
        };
        if problem != last_problem && !stopping.is_cancelled() {
            tracing::warn!("{problem}; dialling again");
            last_problem = problem;
        }
        let pause = backoff(FIRST_PAUSE, LONGEST_PAUSE, failures);
        stopping.run_until_cancelled(sleep(pause.mul_f64(rand::random_range(0.5..1.0)))).await;
        failures += 1;
    }
    Ok(())
}

fn address(fleet: &Url) -> Result<Url, Parted> {
    if !matches!(fleet.scheme(), "http" | "https" | "ws" | "wss") {
        return Err(Parted::Address);
    }
    let mut url = fleet.clone();
    url.set_path(&format!("{}{JOIN_PATH}", fleet.path().trim_end_matches('/')));
    Ok(url)
}

fn greeting(machine: &Machine, token: &Secret) -> Result<HeaderMap, Parted> {
    if !token.expose().chars().all(|c| c.is_ascii_graphic()) {
        return Err(Parted::Refused);
    }
    let confinement = if machine.settings.sandbox { "" } else { baton_ports::computer::UNCONFINED };
    let about = format!("{}: {}{confinement}", std::env::consts::OS, machine.settings.allowed);
    let mut bearer =
        HeaderValue::try_from(format!("Bearer {}", token.expose())).map_err(|_| Parted::Refused)?;
    bearer.set_sensitive(true);
    let mut headers = HeaderMap::from_iter([(AUTHORIZATION, bearer)]);
    if let Ok(about) = about.try_into() {
        headers.insert(ABOUT_HEADER, about);
    }
    Ok(headers)
}

/// The inner error may pass.
async fn dial(url: &Url, headers: HeaderMap) -> Result<Result<Socket, String>, Parted> {
    match timeout(SILENCE, open_socket(url, headers, MAX_MESSAGE_BYTES)).await {
        Ok(Ok(socket)) => Ok(Ok(socket)),
        Ok(Err(SocketError::Refused(StatusCode::UNAUTHORIZED))) => Err(Parted::Refused),
        Ok(Err(error)) => Ok(Err(format!("the fleet cannot be reached ({error})"))),
        Err(_) => Ok(Err("the fleet does not answer".to_owned())),
    }
}

async fn serve(machine: &Arc<Machine>, socket: Socket, calls: &mut JoinSet<()>) -> Result<(), Parted> {
    let (mut outgoing, mut incoming) = socket.split();
    let (answers, mut to_send) = mpsc::unbounded_channel::<Answer>();
    let sending = async {
        while let Some(Ok(text)) = to_send.recv().await.map(|answer| serde_json::to_string(&answer)) {
            if outgoing.send(Message::text(text)).await.is_err() {
                break;
            }
        }
        // What the fleet said last is still to be read, and may be why.
        sleep(SILENCE).await;
    };
    let hearing = async {
        let mut under_way: HashMap<u64, AbortHandle> = HashMap::new();
        // The fleet pings far more often than this.
        while let Ok(Some(Ok(message))) = timeout(SILENCE, incoming.next()).await {
            while calls.try_join_next().is_some() {}
            under_way.retain(|_, call| !call.is_finished());
            let Message::Text(text) = message else { continue };
            match serde_json::from_str(&text) {
                Ok(Order::Call { id, request }) => {
                    let (machine, answers) = (machine.clone(), answers.clone());
                    let call = async move {
                        drop(answers.send(Answer { id, body: answer(&machine, request).await }))
                    };
                    under_way.insert(id, calls.spawn(call));
                }
                Ok(Order::Cancel { id }) => under_way.remove(&id).iter().for_each(AbortHandle::abort),
                Ok(Order::Ping { id }) => drop(answers.send(Answer { id, body: Value::Null })),
                Ok(Order::Dismiss { reason }) => return Err(Parted::Dismissed(reason)),
                Err(_) => tracing::warn!("the fleet sent something that this version does not understand"),
            }
        }
        Ok(())
    };
    tokio::select! {
        heard = hearing => heard,
        () = sending => Ok(()),
    }
}

/// The log lets the machine's owner see what is done there.
async fn answer(machine: &Machine, request: Value) -> Value {
    let request = serde_json::from_value(request);
    let asked = match &request {
        Ok(Request::Limited(request, _)) => Ok(&**request),
        request => request.as_ref(),
    };
    match asked {
        Ok(Request::Agent(agent)) => {
            tracing::info!(agent.command, ?agent.paths, ?agent.hosts, "asked to start a coding agent")
        }
        Ok(Request::Run(command) | Request::Start(command)) => {
            tracing::info!(command = ?command.script, "asked to run")
        }
        Ok(Request::File { path, action }) => tracing::info!(?path, "asked to {}", action.verb()),
        _ => {}
    }
    let served = match request {
        Ok(request) => machine.serve(request).await,
        Err(_) => Err("This computer does not understand the request. It may run an older Baton.".to_owned()),
    };
    serde_json::to_value(served).unwrap_or_default()
}
