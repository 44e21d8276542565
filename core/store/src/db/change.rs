use baton_protocol::Address;
use serde::{Deserialize, Serialize};

use crate::{Charge, Message, Run, Task, Tx};

/// What a commit did that someone may be waiting for.
#[derive(Clone, Debug)]
pub enum Change {
    Message(Address, Box<Message>),
    /// The run's state is new.
    Run(Box<Run>),
    Task(Box<Task>),
    /// A reservation was settled.
    Charged(Box<Charge>),
    /// There may be something to send.
    Outbox,
    /// There may be something to read from a platform.
    Fetch,
    Timer,
    /// A computer's token, link or jobs, or a call that is relayed to it.
    Computers,
    /// A replica has come or gone, serves another fleet, or has let go of a connection.
    Replicas,
    Topic(Topic),
}

macro_rules! topics {
    ($($(#[$doc:meta])* $topic:ident,)+) => {
        /// A kind of record that is read afresh when any of it changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Topic {
            $($(#[$doc])* $topic,)+
        }

        impl Topic {
            pub const ALL: &[Self] = &[$(Self::$topic),+];
        }
    };
}

topics! {
    Approvals,
    Audit,
    Bots,
    Computers,
    Holds,
    Inbox,
    Jobs,
    Memory,
    Screens,
    Secrets,
    Skills,
    Tokens,
}

impl Tx {
    /// What it has done so far.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Tells the listeners, once this transaction has committed.
    pub fn touch(&mut self, topic: Topic) {
        if !self.changes.iter().any(|change| matches!(change, Change::Topic(known) if *known == topic)) {
            self.changes.push(Change::Topic(topic));
        }
    }
}
