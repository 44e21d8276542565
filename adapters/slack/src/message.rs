//! A message as Slack writes it, in events and in history alike.

use std::cmp::Ordering;

use baton_protocol::Time;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub ts: Ts,
    pub thread_ts: Option<Ts>,
    pub subtype: Option<String>,
    pub user: Option<String>,
    pub bot_id: Option<String>,
    /// The name of a bot that has no user.
    pub username: Option<String>,
    pub text: Option<String>,
    #[serde(default)]
    pub files: Vec<FileStub>,
    /// Not files, but cards: forwards, previews, pasted tables and alerts.
    #[serde(default)]
    pub attachments: Vec<serde_json::Value>,
    #[serde(default)]
    pub blocks: Vec<serde_json::Value>,
    pub edited: Option<Edit>,
    pub latest_reply: Option<Ts>,
    #[serde(default)]
    pub reply_users: Vec<String>,
    #[serde(default, skip_serializing)]
    pub metadata: serde_json::Value,
}

impl Message {
    /// Whether someone wrote it, as opposed to Slack's notes of joins, topics and the like.
    pub fn is_post(&self) -> bool {
        matches!(
            self.subtype.as_deref(),
            None | Some("file_share" | "thread_broadcast" | "me_message" | "bot_message")
        ) && (self.user.is_some() || self.bot_id.is_some())
    }

    /// What is left of a deleted post that has replies.
    pub fn is_tombstone(&self) -> bool {
        self.subtype.as_deref() == Some("tombstone")
    }

    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// The post that opens its thread, which may be itself.
    pub fn root(&self) -> &Ts {
        self.thread_ts.as_ref().unwrap_or(&self.ts)
    }

    pub fn is_reply(&self) -> bool {
        *self.root() != self.ts
    }
}

/// Slack leaves out all but the id for files from other organisations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileStub {
    pub id: String,
    pub name: Option<String>,
    pub mimetype: Option<String>,
    pub size: Option<u64>,
    pub mode: Option<String>,
    /// `slack_audio` for a clip that was recorded in Slack.
    pub subtype: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub ts: Ts,
}

#[derive(Deserialize)]
pub struct Id {
    pub id: String,
}

/// Seconds and microseconds: both a message's id, kept as written, and its time.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Ts {
    text: String,
    micros: i64,
}

impl Ts {
    pub fn at(time: Time) -> Self {
        let micros = time.millis().max(0).saturating_mul(1000);
        Self { text: format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000), micros }
    }

    pub fn time(&self) -> Time {
        Time::from_millis(self.micros / 1000)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl TryFrom<String> for Ts {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let micros = text.split_once('.').and_then(|(seconds, fraction)| {
            let digits = format!("{seconds}{fraction:0<6}");
            let plain = fraction.len() <= 6 && digits.bytes().all(|byte| byte.is_ascii_digit());
            digits.parse().ok().filter(|_| plain)
        });
        micros.map(|micros| Self { text, micros }).ok_or("not a Slack timestamp")
    }
}

impl From<Ts> for String {
    fn from(ts: Ts) -> Self {
        ts.text
    }
}

impl Ord for Ts {
    fn cmp(&self, other: &Self) -> Ordering {
        self.micros.cmp(&other.micros)
    }
}

impl PartialOrd for Ts {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ts {
    fn eq(&self, other: &Self) -> bool {
        self.micros == other.micros
    }
}

impl Eq for Ts {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_sort_as_numbers_and_keep_their_digits() {
        let ts = |text: &str| Ts::try_from(text.to_owned());
        assert!(ts("999999999.999999").unwrap() < ts("1700000000.000100").unwrap());
        assert_eq!(ts("1700000000.000100").unwrap().as_str(), "1700000000.000100");
        assert_eq!(Ts::at(Time::from_millis(1_700_000_000_012)).as_str(), "1700000000.012000");
        for bad in ["", "17", "-1.0", "1.1234567", "1e9.0", "99999999999999999999.0"] {
            assert!(ts(bad).is_err(), "{bad}");
        }
    }
}
