//! How much of a bot's past one place may be shown. It follows from the place and not from who is
//! asking, since everyone there reads the answer.

use baton_config::Role;
use baton_kernel::api_chat::PLATFORM;
use baton_kernel::people;
use baton_kernel::runtime::{Permit, Recipient, Step};
use baton_store::{Private, Reach, Requester, RunId, Thread};

use crate::routines;

#[derive(Clone, Default)]
pub struct Visibility {
    /// Whether memory is shown at all.
    pub memory: bool,
    /// Whose DM this is. What is learnt here stays with them.
    pub person: Option<String>,
    pub thread: Option<Thread>,
    every_channel: bool,
    run: Option<RunId>,
}

impl Visibility {
    /// A task runs in the thread that its chain began in, so delegating changes nothing here.
    pub fn of_run(step: &Step<'_>, permit: &Permit<'_>) -> Self {
        // A routine from the files is the fleet's own work, even if it reports to someone's DM.
        let fleets_own = routines::of(step).is_some_and(|known| known.state.made.is_none());
        if permit.kind.recipient == Recipient::Parent {
            return Self::default();
        } else if fleets_own && step.thread.address.is_direct() {
            return Self { memory: true, ..Self::default() };
        }
        let role = people::role_now(&step.snapshot.fleet, &step.trigger.requester);
        let visibility = Self::at(&step.thread, &Requester { role, ..step.trigger.requester.clone() });
        Self { run: Some(step.run.id), ..visibility }
    }

    pub fn at(thread: &Thread, asker: &Requester) -> Self {
        let (member, direct) = (asker.role > Role::Guest, thread.address.is_direct());
        Self {
            memory: member,
            person: (member && direct).then(|| asker.person.clone()),
            thread: Some(thread.clone()),
            every_channel: asker.role == Role::Admin && !direct && thread.address.platform == PLATFORM,
            run: None,
        }
    }

    /// For an answer that only the caller reads.
    pub fn of_caller(caller: &Requester) -> Self {
        let member = caller.role > Role::Guest;
        let person = member.then(|| caller.person.clone());
        Self { memory: member, person, every_channel: caller.role == Role::Admin, ..Self::default() }
    }

    pub fn private(&self) -> Private<'_> {
        self.person.as_deref().map_or(Private::Nobodys, Private::Of)
    }

    /// Platforms do not say who may read a channel, so one channel never hears of another.
    pub fn reach(&self) -> Reach<'_> {
        let address = self.thread.as_ref().map(|thread| &thread.address);
        Reach {
            thread: self.thread.as_ref().map(|thread| thread.id),
            channel: address.filter(|address| self.memory && !address.is_direct()),
            person: self.person.as_deref(),
            every_channel: self.every_channel,
            asker: self.run,
        }
    }
}
