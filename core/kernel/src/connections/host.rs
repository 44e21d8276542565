//! The engine, as one adapter sees it.

use crate::inbox::Arrival;
use crate::runtime::{Command, FleetEvent};
use async_trait::async_trait;
use baton_config::Role;
use baton_ports::text;
use baton_protocol::{AgendaItem, Post};
use baton_protocol::{Author, Event, Fee, Host, HostError, Money, StateChange, Time};
use baton_store::{ChargeId, Error, Extent, Priority, Tags, Tokens};
use tokio::sync::watch;

use crate::ledger::{self, Keep, Purchase};
use crate::runtime::{LeasedConnection, within};
use crate::{inbox, people};

/// Kinds are named by the platform, so their number needs a bound.
const MAX_SKIPPED_KINDS: usize = 50;

pub struct ConnectionHost {
    held: LeasedConnection,
    ready_since: watch::Sender<Option<Time>>,
}

impl ConnectionHost {
    pub fn new(held: LeasedConnection) -> Self {
        Self { held, ready_since: watch::Sender::new(None) }
    }

    pub fn ready_since(&self) -> Option<Time> {
        *self.ready_since.borrow()
    }

    pub async fn until_ready(&self) {
        self.ready_since.subscribe().wait_for(Option::is_some).await.ok();
    }
}

pub(super) fn host_error(error: Error) -> HostError {
    match error {
        Error::LeaseLost => HostError::LeaseLost,
        error => HostError::Store(error.to_string()),
    }
}

/// Only new posts in one thread are sure to stay there.
fn extent_of(events: &[Event]) -> Extent {
    let of = |event: &Event| match event {
        Event::Posted(post) => Extent::ThreadAt(post.address.clone()),
        _ => Extent::Whole,
    };
    let same = |one, other| if one == other { one } else { Extent::Whole };
    events.iter().map(of).reduce(same).unwrap_or(Extent::NoThread)
}

#[async_trait]
impl Host for ConnectionHost {
    async fn commit(&self, events: Vec<Event>, changes: Vec<StateChange>) -> Result<(), HostError> {
        let (events, changes) = (&events, &changes);
        let committed = within(extent_of(events), |extent| async move {
            let mut tx = self.held.begin_within(extent, "events").await?;
            for event in events {
                inbox::accept(&mut tx, &self.held.lease.id, event.clone()).await?;
            }
            for change in changes {
                tx.change_private_state(&self.held.lease.id, change.clone()).await?;
            }
            tx.commit().await
        });
        committed.await.map_err(host_error)
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, HostError> {
        self.held.runtime.store.private_value(&self.held.lease.id, key).await.map_err(host_error)
    }

    async fn scan(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, HostError> {
        self.held.runtime.store.private_values(&self.held.lease.id, prefix).await.map_err(host_error)
    }

    async fn reserve_fee(&self, most: Money) -> Result<Option<Fee>, HostError> {
        let id = &self.held.lease.id;
        let (bot, connection) = (id.bot.clone(), Some(id.clone()));
        let tags =
            Tags { bot, room: None, routine: None, person: None, trigger: None, run: None, connection };
        let item = format!("fee:{}", id.platform);
        let reserved = async {
            let mut tx = self.held.begin("fee").await?;
            let purchase = Purchase {
                item: &item,
                most,
                estimate: most,
                tags: &tags,
                priority: Priority::Member,
                keep: Keep::default(),
            };
            let charge = ledger::reserve(&mut tx, purchase).await?.ok();
            tx.commit().await.map(|()| charge.map(|charge| Fee::new(charge.0)))
        };
        reserved.await.map_err(host_error)
    }

    async fn settle_fee(&self, fee: Fee, cost: Money) -> Result<(), HostError> {
        let settled = async {
            let mut tx = self.held.begin("fee").await?;
            ledger::settle(&mut tx, ChargeId(fee.id()), Some(cost), Tokens::default()).await?;
            tx.commit().await
        };
        settled.await.map_err(host_error)
    }

    fn welcomes(&self, inviter: &Author) -> bool {
        let who =
            people::identify(&self.held.runtime.snapshot().fleet, &self.held.lease.id.platform, inviter);
        if who.role == Role::Guest {
            tracing::info!(inviter = %inviter.id, "an invitation was not accepted: its sender is not a member in `people`");
        }
        who.role > Role::Guest
    }

    fn ready(&self) {
        let now = self.now();
        self.ready_since.send_modify(|since| *since = since.or(Some(now)));
    }

    fn skipped(&self, kind: &str) {
        let mut local = self.held.runtime.local();
        let counts = local.skipped.entry(self.held.lease.id.clone()).or_default();
        let kind = text::line(kind, 60);
        let kind = if counts.len() < MAX_SKIPPED_KINDS || counts.contains_key(&kind) {
            kind
        } else {
            "other".to_owned()
        };
        *counts.entry(kind).or_default() += 1;
    }

    fn now(&self) -> Time {
        self.held.runtime.clock.now()
    }

    fn commands(&self) -> Vec<(String, String)> {
        let named = |command: &Command| {
            let help =
                command.help.map_or("", |(_, help)| help.split_once(": ").map_or(help, |(_, what)| what));
            Some(((*command.names.first()?).to_owned(), help.to_owned()))
        };
        self.held.runtime.snapshot().commands().filter_map(named).collect()
    }

    async fn command(&self, post: Post) -> Result<String, HostError> {
        let answered = async {
            let mut tx = self.held.begin("command").await?;
            let arrival = Arrival::from_platform(&tx.snapshot, &self.held.lease.id, post);
            if arrival.from.role > Role::Guest {
                tx.publish(FleetEvent::MemberSeen).await?;
            }
            let answer = inbox::accept_command(&mut tx, &arrival).await?;
            tx.commit().await.map(|()| answer)
        };
        answered.await.map_err(host_error)
    }

    async fn agenda(&self, person: &Author) -> Result<Vec<AgendaItem>, HostError> {
        let listed = async {
            let mut tx = self.held.begin("agenda").await?;
            let (person, mut items) =
                (people::identify(&tx.snapshot.fleet, &self.held.lease.id.platform, person), Vec::new());
            for feature in tx.snapshot.features.iter().filter(|_| person.role > Role::Guest) {
                items.extend(feature.agenda(&mut tx, &person).await?);
            }
            Ok(items)
        };
        listed.await.map_err(host_error)
    }

    async fn keep_login(&self, changes: Vec<StateChange>) -> Result<bool, HostError> {
        let kept = async {
            let mut tx = self.held.runtime.begin("login").await?;
            let is_kept = tx.begin_private_state(&self.held.lease.id, changes).await?;
            tx.commit().await.map(|()| is_kept)
        };
        kept.await.map_err(host_error)
    }
}
