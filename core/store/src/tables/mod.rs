//! One file per group of tables: its records, its reads on `Reader` and its writes on `Tx`.

mod advice;
mod audit;
mod connections;
mod conversations;
mod events;
mod history;
mod leases;
mod ledger;
mod marks;
mod messages;
mod outbox;
mod payloads;
mod progress;
mod retention;
mod routines;
mod runs;
mod tasks;
mod threads;
mod timers;

pub use advice::*;
pub use audit::*;
pub use connections::*;
pub use conversations::*;
pub use events::*;
pub use history::*;
pub use leases::*;
pub use ledger::*;
pub use messages::*;
pub use outbox::*;
pub use payloads::*;
pub use progress::*;
pub use routines::*;
pub use runs::*;
pub use tasks::*;
pub use threads::*;
pub use timers::*;
