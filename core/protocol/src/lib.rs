//! The contract between Baton and its platform adapters. Does no I/O.
//!
//! An adapter translates: a platform's events into [`Event`]s, and an [`Outgoing`] message into
//! the platform's calls. Deduplication, ownership, permissions and retries stay in Baton, which
//! the adapter sees as a [`Host`]. Start at [`Connector`].
//!
//! This is the one crate that is offered to other programs. Its types are `#[non_exhaustive]` and
//! built through constructors, so that a later release can add to them without breaking anyone.
//!
//! Besides what each method says, an adapter keeps these rules:
//!
//! - Committing an event twice is safe, so do that when in doubt.
//! - Another replica may take over at any moment, so all state is kept in the [`Host`].
//! - Every account gives a post the same id and address. A top-level post's thread is its own id, and only a DM's
//!   address names the account.
//! - No text may ping anyone. Describe the platform's markup to `baton-markup` as a `Dialect`, and mention only those
//!   in a message's `notify`.
//! - A post's `text` is only what its author typed. Forwards, embeds, tables, polls and the post that it replies to
//!   go in `extras`, and a voice note is an attachment with `is_voice`. A post that answers another has `replies_to`.

mod adapter;
mod address;
mod event;
mod host;
mod ids;
mod money;
mod outgoing;
mod secret;
mod time;

pub use adapter::{
    Account, Adapter, AdapterError, Capabilities, Connector, Finding, OtherReaders, Rate, Readers,
    SendOutcome, Severity,
};
pub use address::Address;
pub use event::{Attachment, Author, Choice, Event, Extra, Mention, Post};
pub use host::{AgendaItem, Fee, Host, HostError, StateChange};
pub use ids::{DeliveryKey, Name, Platform, PostId, UserId};
pub use money::Money;
pub use outgoing::{Delivery, Draft, File, Outgoing, Part};
pub use secret::Secret;
pub use time::Time;
