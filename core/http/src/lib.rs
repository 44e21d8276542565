//! Makes every HTTP client and WebSocket in Baton, so that all of them follow the proxy variables.
//!
//! A caller starts from [`client`] or [`open_socket`]. One that goes where a model or a page says also
//! needs a [`Guard`]. `clippy.toml` keeps other crates from building a client of their own.

mod body;
mod client;
mod error;
mod gateway;
mod guard;
mod proxy;
mod resolver;
mod socket;
#[cfg(test)]
mod tests;
mod tunnel;
mod wait;

pub use body::{read_body, read_up_to};
pub use client::{blocking_client, client, client_for};
pub use error::{Refusal, SetupError, cause, root_cause};
pub use gateway::{Gateway, Turned};
pub use guard::Guard;
pub use proxy::{Proxies, is_loopback};
pub use resolver::resolver;
pub use socket::{Socket, SocketError, open_socket};
pub use tokio_tungstenite::tungstenite::{Error as FrameError, Message};
pub use tunnel::{Stream, Unconnected};
pub use wait::{backoff, retry_after};
