//! Accepts connections, and keeps those that only hold a place from using up the process's files.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::serve::Listener;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{self, AsyncRead, AsyncWrite, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tokio::time::timeout;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::refusal::Refusal;

const MAX_OPEN: u64 = 10_000;
/// So many more are told why they are refused. The rest are just closed.
const MAX_REFUSING: usize = 16;
const REFUSAL_WITHIN: Duration = Duration::from_secs(1);
/// The second is longer than proxies keep an idle connection, so that none is closed just as it is used again.
const PATIENCE: Patience = Patience { first: Duration::from_secs(60), later: Duration::from_secs(15 * 60) };
/// How long a shutdown waits for a client that neither finishes its request nor reads the answer.
const GRACE: Duration = Duration::from_secs(3);

/// How long a connection may go without beginning a request.
struct Patience {
    first: Duration,
    later: Duration,
}

pub(crate) async fn serve(mut listener: TcpListener, routes: Router, stopping: CancellationToken) {
    let (attended, sockets) = (TaskTracker::new(), TaskTracker::new());
    let refusing = Arc::new(Semaphore::new(MAX_REFUSING));
    while let Some((socket, _)) = stopping.run_until_cancelled(Listener::accept(&mut listener)).await {
        let limit = most_open();
        if sockets.len() < limit {
            // Streamed text comes in pieces far smaller than a packet.
            socket.set_nodelay(true).ok();
            // The socket carries its count, since as a WebSocket it outlives `attend`.
            let counted = sockets.token();
            let socket = InspectReader::new(socket, move |_| _ = &counted);
            attended.spawn(attend(socket, routes.clone(), PATIENCE, stopping.clone()));
        } else if let Ok(turn) = refusing.clone().try_acquire_owned() {
            tokio::spawn(async move {
                timeout(REFUSAL_WITHIN, refuse(socket, limit)).await.ok();
                drop(turn);
            });
        }
    }
    drop(listener);
    attended.close();
    timeout(GRACE, attended.wait()).await.ok();
}

/// Leaves a quarter of the process's files to the store, the platforms, the models and the tools.
fn most_open() -> usize {
    #[cfg(unix)]
    let files = rlimit::Resource::NOFILE.get_soft().unwrap_or(u64::MAX);
    #[cfg(not(unix))]
    let files = u64::MAX;
    MAX_OPEN.min(files - files / 4) as usize
}

async fn attend<S>(socket: S, routes: Router, patience: Patience, stopping: CancellationToken)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let (routes, asked) = (TowerToHyperService::new(routes), Notify::new());
    let service = service_fn(|request| {
        asked.notify_one();
        routes.call(request)
    });
    // Gives whether any request came.
    let quiet = async {
        let is_used = timeout(patience.first, asked.notified()).await.is_ok();
        while is_used && timeout(patience.later, asked.notified()).await.is_ok() {}
        is_used
    };
    let builder = Builder::new(TokioExecutor::new());
    let mut connection = pin!(builder.serve_connection_with_upgrades(TokioIo::new(socket), service));
    tokio::select! {
        _ = connection.as_mut() => return,
        is_used = stopping.run_until_cancelled(quiet) => if is_used == Some(false) { return },
    }
    // An answer under way is finished first, however long it takes.
    connection.as_mut().graceful_shutdown();
    connection.await.ok();
}

async fn refuse(mut socket: TcpStream, limit: usize) -> io::Result<()> {
    let (status, problem) =
        (StatusCode::SERVICE_UNAVAILABLE, format!("{limit} connections are open already; send it again"));
    let body = serde_json::to_string(&Refusal::new(status, problem).body())?;
    let head = "content-type: application/json\r\nconnection: close\r\nretry-after: 1";
    let answer = format!("HTTP/1.1 {status}\r\n{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    // Not before the request, or the client may take it for noise.
    socket.readable().await?;
    socket.write_all(answer.as_bytes()).await?;
    socket.shutdown().await?;
    // Closing with the request unread would reset the connection, and the answer could be lost.
    io::copy(&mut socket, &mut io::sink()).await.map(drop)
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::io::AsyncReadExt as _;

    use super::*;

    const BRIEF: Duration = Duration::from_millis(5);
    const HOUR: Duration = Duration::from_secs(60 * 60);

    /// What a client that sends `bytes`, and nothing more, has received when its connection is closed.
    async fn after_sending(bytes: &str, patience: Patience) -> String {
        let slow = async || {
            tokio::time::sleep(10 * BRIEF).await;
            "At last."
        };
        let routes = Router::new().route("/", get("Hello.")).route("/slow", get(slow));
        let ((mut client, socket), mut received) = (io::duplex(4096), String::new());
        client.write_all(bytes.as_bytes()).await.unwrap();
        tokio::spawn(attend(socket, routes, patience, CancellationToken::new()));
        timeout(PATIENCE.first, client.read_to_string(&mut received)).await.expect("it is closed").unwrap();
        received
    }

    #[tokio::test]
    async fn a_connection_that_brings_no_whole_request_is_closed() {
        for start in ["", "G", "PRI * HTTP", "GET / HTTP/1.1\r\nhost: a"] {
            assert_eq!(after_sending(start, Patience { first: BRIEF, later: HOUR }).await, "", "{start:?}");
        }
    }

    #[tokio::test]
    async fn so_is_one_that_brings_no_second() {
        for next in ["", "GET / HT"] {
            let bytes = format!("GET / HTTP/1.1\r\nhost: a\r\n\r\n{next}");
            assert!(after_sending(&bytes, Patience { first: HOUR, later: BRIEF }).await.ends_with("Hello."));
        }
    }

    #[tokio::test]
    async fn a_slow_answer_is_not_cut_off() {
        let bytes = "GET /slow HTTP/1.1\r\nhost: a\r\n\r\n";
        assert!(after_sending(bytes, Patience { first: HOUR, later: BRIEF }).await.ends_with("At last."));
    }
}
