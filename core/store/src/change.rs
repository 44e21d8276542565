use baton_protocol::Address;

use crate::{Message, Run, Task};

/// What a commit did that someone may be waiting for.
#[derive(Clone, Debug)]
pub enum Change {
    Message(Address, Box<Message>),
    /// The run's state is new.
    Run(Box<Run>),
    Task(Box<Task>),
    /// There may be something to send.
    Outbox,
    /// There may be something to read from a platform.
    Fetch,
    Timer,
}
