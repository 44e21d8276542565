//! A hub on loopback that serves the tiny model, with ranges and ETags, and fails on request.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Response};
use axum::routing::get;
use baton_config::ModelConfig;
use futures::{StreamExt, stream};
use tempfile::TempDir;

use super::{config, tiny};
use crate::safetensors::WEIGHTS;

/// What goes wrong with one request for the weights.
pub enum Fault {
    Status(u16),
    /// Sends this many bytes, then nothing.
    StallAfter(usize),
    /// Ends the body after this many bytes, having stated no length for it.
    EndAfter(usize),
    IgnoreRange,
}

pub struct Hub {
    url: String,
    pub folder: TempDir,
    pub script: Mutex<Script>,
}

#[derive(Default)]
pub struct Script {
    pub faults: VecDeque<Fault>,
    pub version: u32,
    pub token: Option<&'static str>,
    /// The offset that each request for the weights asked for.
    pub offsets: Vec<usize>,
}

impl Hub {
    pub async fn start(faults: impl IntoIterator<Item = Fault>) -> Arc<Self> {
        Self::serving(tiny::folder(), faults).await
    }

    pub async fn serving(folder: TempDir, faults: impl IntoIterator<Item = Fault>) -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let hub = Arc::new(Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            folder,
            script: Mutex::new(Script { faults: faults.into_iter().collect(), ..Script::default() }),
        });
        let routes =
            Router::new().route("/test/tiny/resolve/main/{file}", get(serve)).with_state(hub.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        hub
    }

    pub fn config(&self) -> ModelConfig {
        config(&self.url, "test/tiny")
    }

    pub fn offsets(&self) -> Vec<usize> {
        self.script.lock().unwrap().offsets.clone()
    }
}

async fn serve(State(hub): State<Arc<Hub>>, Path(file): Path<String>, headers: HeaderMap) -> Response<Body> {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap());
    let refuse = |status: u16| Response::builder().status(status).body(Body::empty()).unwrap();
    let mut script = hub.script.lock().unwrap();
    if header("authorization").and_then(|value| value.strip_prefix("Bearer ")) != script.token {
        return refuse(401);
    }
    let Ok(bytes) = std::fs::read(hub.folder.path().join(&file)) else { return refuse(404) };
    let mut from = header("range").map_or(0, |range| range["bytes=".len()..range.len() - 1].parse().unwrap());
    let mut fault = None;
    if file == WEIGHTS {
        script.offsets.push(from);
        fault = script.faults.pop_front();
    }
    match fault {
        Some(Fault::Status(status)) => return refuse(status),
        Some(Fault::IgnoreRange) => from = 0,
        _ if from >= bytes.len() => return refuse(416),
        _ => {}
    }

    let mut response = Response::builder().header("etag", format!("\"{}\"", script.version));
    if from > 0 {
        let range = format!("bytes {from}-{}/{}", bytes.len() - 1, bytes.len());
        response = response.status(206).header("content-range", range);
    }
    let first = |count| stream::iter([Ok::<_, std::io::Error>(bytes[from..from + count].to_vec())]);
    let body = match fault {
        Some(Fault::StallAfter(count)) => Body::from_stream(first(count).chain(stream::pending())),
        Some(Fault::EndAfter(count)) => Body::from_stream(first(count)),
        _ => Body::from(bytes[from..].to_vec()),
    };
    response.body(body).unwrap()
}
