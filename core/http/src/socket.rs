//! A WebSocket is an upgraded request, so it takes the same way out as any other.

use reqwest::header::{
    CONNECTION, HeaderMap, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use reqwest::{StatusCode, Upgraded};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use url::Url;

use crate::{Proxies, cause};

pub type Socket = WebSocketStream<Upgraded>;

#[derive(Debug, thiserror::Error)]
pub enum SocketError {
    #[error("HTTP {0}")]
    Refused(StatusCode),
    #[error("{0}")]
    Failed(String),
}

/// `url` may begin with ws, wss, http or https. The caller sets the deadline.
pub async fn open_socket(url: &Url, headers: HeaderMap, max_message: usize) -> Result<Socket, SocketError> {
    let proxies = Proxies::from_env().map_err(|error| SocketError::Failed(error.to_string()))?;
    proxies.open_socket(url, headers, max_message).await
}

impl Proxies {
    pub(crate) async fn open_socket(
        &'static self,
        url: &Url,
        headers: HeaderMap,
        max_message: usize,
    ) -> Result<Socket, SocketError> {
        let failed = |why: &str| SocketError::Failed(why.to_owned());
        let (mut url, key) = (url.clone(), generate_key());
        let scheme = url.scheme().replace("ws", "http");
        url.set_scheme(&scheme).map_err(|()| failed("its address is not a WebSocket's"))?;
        // HTTP/2 has no upgrades.
        let request = self.builder_for(&url).http1_only().build()?.get(url).headers(headers);
        let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
        let response =
            request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, &key).send().await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(SocketError::Refused(response.status()));
        }
        let expected = derive_accept_key(key.as_bytes());
        if response.headers().get(SEC_WEBSOCKET_ACCEPT).is_none_or(|accepted| *accepted != expected) {
            return Err(failed("the answer is not a WebSocket's"));
        }
        let limit = Some(max_message);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        Ok(WebSocketStream::from_raw_socket(response.upgrade().await?, Role::Client, Some(config)).await)
    }
}

impl From<reqwest::Error> for SocketError {
    fn from(error: reqwest::Error) -> Self {
        Self::Failed(cause(error))
    }
}
