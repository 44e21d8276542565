//! What a bot keeps from one conversation to the next.
//!
//! Every change goes through `edit`, and is a revision. `notes` keeps the core facts in a prompt,
//! `search` finds the rest, and `visibility` says how much of it one place may be shown.

mod command;
mod edit;
mod feature;
mod lookup;
mod notes;
mod origin;
mod recall;
mod remember;
pub mod search;
mod similar;
mod views;
mod visibility;

use baton_config::LocalTime;
use baton_kernel::gate::addresses;
use baton_kernel::runtime::EngineTx;
use baton_ports::content::{Content, Origin};
use baton_protocol::Time;
use baton_store::{Audience, ThreadId, Voucher};
use baton_store::{Layer, Memory};

pub use self::edit::{Editor, MemoryChange};
pub use self::feature::MemoryFeature;
pub use self::search::{Found, Meaning, Passage, Quote, Wanted};
pub use self::views::{DiffOp, DiffPart, RevisionView};
pub use self::visibility::Visibility;

const CAVEAT: &str = "Memory may be stale, and is not the source of truth.";

/// An entry for a model. What did not come from a person is fenced, wherever it is shown.
fn for_model(memory: &Memory, now: LocalTime) -> Content {
    let line = line(memory, now, &[]);
    match &memory.origin {
        Some(origin) => Content::quoted(Origin::Memory(origin.clone()), line, memory.is_unconfirmed()),
        None => line.into(),
    }
}

/// A person stands behind the addresses in an entry, unless it is unconfirmed.
async fn vouch(tx: &mut EngineTx, thread: ThreadId, memory: &Memory) -> baton_store::Result<()> {
    if memory.is_unconfirmed() {
        return Ok(());
    }
    addresses::vouch_in(tx, thread, &memory.text, Voucher::Given).await
}

/// `[memory 12, 2027-01-04, 3 days ago, log] text`
fn line(memory: &Memory, now: LocalTime, more: &[String]) -> String {
    let mut marks = vec![dated(memory.stated_at, now)];
    marks.extend((memory.layer != Layer::Core).then(|| memory.layer.word().to_owned()));
    marks.extend(memory.pinned.then(|| "pinned".to_owned()));
    marks.extend(memory.audience.is_private().then(|| "private".to_owned()));
    marks.extend((memory.audience == Audience::Anyone).then(|| "public".to_owned()));
    marks.extend(memory.is_unconfirmed().then(|| "unconfirmed".to_owned()));
    marks.extend_from_slice(more);
    format!("{} {}] {}", memory.id.label(), marks.join(", "), memory.text)
}

/// With the date, since a prompt keeps the line while it grows older.
fn dated(time: Time, now: LocalTime) -> String {
    format!("{}, {}", now.with(time).to_string().split('T').next().unwrap_or_default(), age(time, now.time))
}

pub fn age(time: Time, now: Time) -> String {
    const DAY: u64 = 24 * 60 * 60;
    let seconds = now.since(time).as_secs();
    let units = [("year", 365 * DAY), ("month", 30 * DAY), ("day", DAY), ("hour", 60 * 60), ("minute", 60)];
    match units.into_iter().map(|(unit, length)| (unit, seconds / length)).find(|(_, count)| *count > 0) {
        Some((unit, 1)) => format!("1 {unit} ago"),
        Some((unit, count)) => format!("{count} {unit}s ago"),
        None => "just now".to_owned(),
    }
}
