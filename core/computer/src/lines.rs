//! JSON, one value to a line, as the keeper, coding agents and desktops speak it.

use std::io;

use baton_ports::computer::MAX_MESSAGE_BYTES;
use futures::StreamExt as _;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt as _};
use tokio_util::codec::{FramedRead, LinesCodec};

pub(crate) struct Lines<Input, Output> {
    input: FramedRead<Input, LinesCodec>,
    output: Output,
}

impl<Input: AsyncRead + Unpin, Output: AsyncWrite + Unpin> Lines<Input, Output> {
    pub fn new(input: Input, output: Output) -> Self {
        Self { input: FramedRead::new(input, LinesCodec::new_with_max_length(MAX_MESSAGE_BYTES)), output }
    }

    /// Passes over lines that are no `T`. `None` at the end. It can be cancelled and called again.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            if let Ok(value) = serde_json::from_str(&self.input.next().await?.ok()?) {
                return Some(value);
            }
        }
    }

    pub async fn send(&mut self, value: &(impl Serialize + Sync)) -> io::Result<()> {
        self.output.write_all((serde_json::to_string(value)? + "\n").as_bytes()).await?;
        self.output.flush().await
    }
}
