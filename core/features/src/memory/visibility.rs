//! How much of a bot's past one place may be shown. It follows from the place and not from who is
//! asking, since everyone there reads the answer.

use baton_config::Role;
use baton_kernel::api_chat::PLATFORM;
use baton_kernel::runtime::{Permit, Recipient, Step};
use baton_kernel::{people, venue};
use baton_store::{
    Audience, OtherChannels, Reach, Readable, Reader, Requester, Result, RunId, Thread, Venue,
};

#[derive(Clone)]
pub struct Visibility {
    pub venue: Venue,
    pub thread: Option<Thread>,
    /// A guest is shown nothing of other threads.
    is_member: bool,
    others: OtherChannels,
    run: Option<RunId>,
}

impl Visibility {
    /// A task runs in the thread that its chain began in, so delegating changes nothing here.
    pub fn of_run(step: &Step<'_>, permit: &Permit<'_>) -> Self {
        let mut visibility =
            Self { run: Some(step.run.id), ..Self::at(step.venue(), &step.thread, step.role()) };
        let asker = &step.trigger.requester;
        if venue::is_own_console(&step.snapshot.fleet, &step.thread.address, asker) {
            visibility.venue.readable.push(Audience::Person(asker.person.clone()));
        }
        let is_helper = permit.kind.recipient == Recipient::Parent;
        if is_helper {
            visibility.venue.readable.clear();
        }
        // A routine from the files may report to someone's DM, and is no party to it.
        if is_helper || (step.thread.address.is_direct() && step.trigger.requester == people::admin()) {
            (visibility.thread, visibility.is_member) = (None, false);
        }
        visibility
    }

    pub fn at(venue: Venue, thread: &Thread, role: Role) -> Self {
        let is_admins_chat =
            role == Role::Admin && !thread.address.is_direct() && thread.address.platform == PLATFORM;
        let others = if is_admins_chat { OtherChannels::Team } else { OtherChannels::None };
        Self { venue, thread: Some(thread.clone()), is_member: role > Role::Guest, others, run: None }
    }

    /// For an answer that only the caller, a member or an admin, reads. No model is shown it.
    pub async fn of_caller(reader: &mut Reader, caller: &Requester) -> Result<Self> {
        let (mut venue, mut others) = (venue::of_member(reader, &caller.person).await?, OtherChannels::None);
        if caller.role == Role::Admin {
            venue.readable.extend(reader.remembered_channels().await?);
            others = OtherChannels::All;
        }
        Ok(Self { venue, thread: None, is_member: true, others, run: None })
    }

    pub(super) fn keep_to_thread(&mut self) {
        self.venue.readable.clear();
        self.is_member = false;
    }

    pub fn readable(&self) -> Readable<'_> {
        Readable::Only(&self.venue.readable)
    }

    pub fn reach(&self) -> Reach<'_> {
        let address = self.thread.as_ref().map(|thread| &thread.address);
        let person = self.venue.readable.iter().find_map(|audience| match audience {
            Audience::Person(person) if self.is_member => Some(person.as_str()),
            _ => None,
        });
        Reach {
            thread: self.thread.as_ref().map(|thread| thread.id),
            channel: address.filter(|address| self.is_member && !address.is_direct()),
            person,
            others: if self.is_member { self.others } else { OtherChannels::None },
            asker: self.run,
        }
    }
}
