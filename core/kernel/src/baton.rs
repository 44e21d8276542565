//! Who owns a thread in a room, and which runs work as its owner.

use baton_config::Room;
use baton_protocol::Name;
use baton_store::{Cause, Run};

/// Who has the baton. With no owner, or one that has left the room, it is the lead.
pub fn holder<'a>(room: &'a Room, owner: Option<&'a Name>) -> &'a Name {
    owner.filter(|owner| room.bots.contains(owner)).unwrap_or(&room.lead)
}

/// Whether the run answers a person directly, and so can be redirected by them.
pub fn is_turn(run: &Run) -> bool {
    matches!(run.cause, Cause::Addressed | Cause::ToOwner | Cause::AlsoNamed | Cause::Handoff { .. })
}

/// Whether the run, if it is in a room, works as the thread's owner.
pub(crate) fn holds_baton(run: &Run) -> bool {
    takes_baton(&run.cause)
}

pub(crate) fn takes_baton(cause: &Cause) -> bool {
    matches!(cause, Cause::Addressed | Cause::ToOwner | Cause::Handoff { .. })
}
