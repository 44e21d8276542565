use serde::{Deserialize, Serialize};

use crate::{Platform, UserId};

/// Where a conversation takes place. The baton, the thread's log and the order of sending belong
/// to it, so every account that sees a post must work out the same address for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Address {
    pub platform: Platform,
    /// A Slack team or a Discord guild. Empty where channel ids need no such scope.
    pub workspace: String,
    pub channel: String,
    /// The thread that replies belong in. For a top-level post in a channel this is the post's own
    /// id, although the thread may not exist yet. `None` is the channel or the DM itself.
    pub thread: Option<String>,
    /// The bot's account, for a DM and for nothing else.
    pub account: Option<UserId>,
}

impl Address {
    pub fn channel(
        platform: impl Into<Platform>,
        workspace: impl Into<String>,
        channel: impl Into<String>,
    ) -> Self {
        Self {
            platform: platform.into(),
            workspace: workspace.into(),
            channel: channel.into(),
            thread: None,
            account: None,
        }
    }

    #[must_use]
    pub fn in_thread(self, thread: impl Into<String>) -> Self {
        Self { thread: Some(thread.into()), ..self }
    }

    /// Marks this as a DM between one person and the bot's `account`.
    #[must_use]
    pub fn direct_to(self, account: UserId) -> Self {
        Self { account: Some(account), ..self }
    }

    pub fn is_direct(&self) -> bool {
        self.account.is_some()
    }
}
