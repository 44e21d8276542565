use std::time::Duration;

use baton_protocol::{Platform, Secret};
use url::Url;

/// One bot's account on one platform.
#[derive(Clone, Debug, PartialEq)]
pub enum Connection {
    Slack(SlackConnection),
    Matrix(MatrixConnection),
    Discord(DiscordConnection),
    X(XConnection),
    Email(EmailConnection),
    /// A person's own, which is only read.
    Mailbox(Mailbox),
}

impl Connection {
    pub fn platform(&self) -> Platform {
        Platform::new(match self {
            Self::Slack(_) => "slack",
            Self::Matrix(_) => "matrix",
            Self::Discord(_) => "discord",
            Self::X(_) => "x",
            Self::Email(_) => "email",
            Self::Mailbox(_) => "mailbox",
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlackConnection {
    /// What method names are appended to: `https://slack.com/api`.
    pub url: Url,
    pub bot_token: Secret,
    pub delivery: SlackDelivery,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SlackDelivery {
    SocketMode { app_token: Secret },
    EventsApi { signing_secret: Secret },
}

#[derive(Clone, Debug, PartialEq)]
pub struct MatrixConnection {
    pub url: Url,
    pub user: String,
    pub login: MatrixLogin,
    /// Opens the account's key backup, when this store has never held the account's keys.
    pub recovery_key: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MatrixLogin {
    Password(Secret),
    AccessToken(Secret),
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiscordConnection {
    /// What `/api/v10` is appended to: `https://discord.com`.
    pub url: Url,
    pub token: Secret,
}

#[derive(Clone, Debug, PartialEq)]
pub struct XConnection {
    /// What `/2` is appended to: `https://api.x.com`.
    pub url: Url,
    pub access_token: Secret,
    /// Comes with `client_id`.
    pub refresh_token: Option<Secret>,
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    /// The app's own token, which finds deleted posts without paid reads.
    pub bearer_token: Option<Secret>,
    pub premium: bool,
    pub poll: Duration,
    /// Whether replies may hold links, which X may bill at twenty times the price.
    pub links: bool,
    /// Whether to poll for DMs, which X bills too.
    pub dms: bool,
    pub spelling: XSpelling,
}

/// X's guides and its API description name the same request fields differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum XSpelling {
    Tweet,
    Post,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mailbox {
    /// In lower case.
    pub address: String,
    pub imap: Url,
    /// What it signs in as.
    pub user: String,
    pub password: Secret,
    pub folder: String,
    /// The receiving server's name in `Authentication-Results`.
    pub vouched_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EmailConnection {
    pub mailbox: Mailbox,
    pub smtp: Url,
    /// Mails in any 24 hours.
    pub max_per_day: u32,
}
