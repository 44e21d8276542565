//! An admin sees everything. A member sees only what is theirs: their threads, and the runs and
//! tasks that they asked for or own.

use std::collections::HashMap;

use baton_config::LocalTime;
use baton_config::Role;
use baton_features::tasks;
use baton_kernel::activity::{Activity, Place};
use baton_kernel::api_chat::PLATFORM;
use baton_kernel::error::{Error, Result};
use baton_kernel::people;
use baton_protocol::Address;
use baton_store::{Owner, Reader, Requester, Task, TaskId, TriggerId};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{self, Receiver};

use crate::engine::Engine;

const TRIGGERS_REMEMBERED: usize = 1024;

/// What happens in the fleet, as far as one caller may know of it.
pub struct Feed {
    engine: Engine,
    activity: Receiver<Activity>,
    /// Where each recent trigger is answered, if it is the caller's.
    triggers: HashMap<TriggerId, Option<Place>>,
}

impl Engine {
    pub fn feed(&self) -> Feed {
        Feed { engine: self.clone(), activity: self.subscribe(), triggers: HashMap::new() }
    }

    /// An engine for reading a member's threads.
    pub fn in_threads_of(&self, person: &str) -> Result<Self> {
        if person == self.caller.person {
            return Ok(self.clone());
        }
        self.require_admin()?;
        let (person, name) = (person.to_owned(), person.to_owned());
        Ok(self.acting_as(Requester { person, name, role: Role::Member, ..people::admin() }))
    }

    /// The caller, unless they are an admin.
    pub(crate) fn member(&self) -> Option<&str> {
        (self.caller.role < Role::Admin).then_some(&self.caller.person)
    }

    /// On the caller's clocks.
    pub(crate) fn now(&self) -> LocalTime {
        baton_kernel::people::zone(&self.fleet(), &self.caller).at(self.runtime.clock.now())
    }

    /// The admins share their threads. A member's are their own, and as private as a DM.
    pub(crate) fn channel(&self, to: &str) -> Address {
        match self.member() {
            Some(person) => baton_kernel::api_chat::of_member(person, to),
            None => Address::channel(PLATFORM, "", to),
        }
    }

    pub(crate) async fn sees_trigger(&self, reader: &mut Reader, trigger: TriggerId) -> Result<bool> {
        let Some(person) = self.member() else { return Ok(true) };
        Ok(reader.trigger(trigger).await?.requester.person == person)
    }

    /// Another's task is refused in the same words as one that does not exist.
    pub(crate) async fn seen_task(&self, reader: &mut Reader, id: TaskId) -> Result<Task> {
        let own = Owner::Person(self.caller.person.clone());
        match reader.task(id).await? {
            Some(task) if task.owner == own || self.sees_trigger(reader, task.trigger_id).await? => Ok(task),
            _ => Err(tasks::not_found(id)),
        }
    }
}

impl Feed {
    /// Dropping the future may lose one event.
    pub async fn next(&mut self) -> Result<Activity, RecvError> {
        loop {
            let activity = self.activity.recv().await?;
            match self.shows(&activity).await {
                Ok(true) => return Ok(activity),
                Ok(false) | Err(Error::NotFound { .. }) => {}
                Err(_) => return Err(RecvError::Lagged(1)),
            }
        }
    }

    async fn shows(&mut self, activity: &Activity) -> Result<bool> {
        let Some(person) = self.engine.member() else { return Ok(true) };
        Ok(match activity {
            Activity::Message { place, .. } if place.person.as_deref() == Some(person) => true,
            // What a bot sends elsewhere on their behalf is for whoever is there.
            Activity::Message { place, message } => match message.trigger {
                Some(trigger) => self.answered_at(trigger).await? == Some(place),
                None => false,
            },
            Activity::Text { by, .. }
            | Activity::Retract { by }
            | Activity::Status { by, .. }
            | Activity::Tool { by, .. } => self.answered_at(by.trigger).await?.is_some(),
            Activity::Run { trigger, .. } => self.answered_at(*trigger).await?.is_some(),
            Activity::Task { task, .. } => {
                self.engine.seen_task(&mut self.engine.runtime.store.read().await?, *task).await?;
                true
            }
            Activity::Changed { .. } | Activity::Lagged { .. } => true,
        })
    }

    async fn answered_at(&mut self, id: TriggerId) -> Result<Option<&Place>> {
        if !self.triggers.contains_key(&id) {
            if self.triggers.len() >= TRIGGERS_REMEMBERED {
                self.triggers.clear();
            }
            let mut reader = self.engine.runtime.store.read().await?;
            let trigger = reader.trigger(id).await?;
            let place = if trigger.requester.person == self.engine.caller.person {
                Some(Place::of(&reader.thread(trigger.thread).await?.address))
            } else {
                None
            };
            self.triggers.insert(id, place);
        }
        Ok(self.triggers.get(&id).and_then(Option::as_ref))
    }
}

impl Engine {
    /// Everything that happens on any replica from now on. A listener that lags misses some.
    pub fn subscribe(&self) -> broadcast::Receiver<Activity> {
        self.runtime.activity.subscribe()
    }
}
