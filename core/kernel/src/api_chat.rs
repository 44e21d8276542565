//! The chats of the terminal and the HTTP API, which need no adapter.

use baton_protocol::Address;

/// The terminal and the HTTP API are one platform, whose channels are the bots and the rooms.
pub const PLATFORM: &str = "api";
/// A bot's own chat with the admin.
pub const MAIN_THREAD: &str = "main";

/// A member's chats, which are as private as a DM.
pub fn of_member(person: &str, to: &str) -> Address {
    Address::channel(PLATFORM, person, to).direct_to(to.into())
}

pub(crate) fn address(to: &str, thread: &str) -> Address {
    Address::channel(PLATFORM, "", to).in_thread(thread)
}
