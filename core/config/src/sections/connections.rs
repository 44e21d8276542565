//! A bot's `connections`.

use super::mail::{self, EmailSection};
use std::collections::HashMap;
use std::time::Duration;

use baton_protocol::Secret;
use schemars::{Schema, json_schema};
use serde_json::{Value as Json, json};
use url::Url;

use super::people::{check_user_id, matrix_server};
use crate::problem::{Place, Report};
use crate::yaml::{Field, List, Node, Reader, Setting, Value, base_url, choice, section};
use crate::{
    Connection, DiscordConnection, MatrixConnection, MatrixLogin, SlackConnection, SlackDelivery,
    XConnection, XSpelling,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PlatformName {
    Slack,
    Matrix,
    Discord,
    X,
    Email,
}

choice!(PlatformName { "slack" => Slack, "matrix" => Matrix, "discord" => Discord, "x" => X, "email" => Email });
choice!(XSpelling { "tweet" => Tweet, "post" => Post });

section! {
    pub(super) struct SlackSection {
        /// Default: `https://slack.com/api`.
        url: Url,
        /// The bot token, which starts with xoxb-.
        bot_token: Secret,
        /// For Socket Mode: the app-level token, which starts with xapp-.
        app_token: Secret,
        /// For the Events API, in place of `app_token`.
        signing_secret: Secret,
    }
    required: [bot_token]
}

section! {
    pub(super) struct MatrixSection {
        /// The homeserver. Default: the server in `user`, over HTTPS.
        url: Url,
        /// Such as "@scout:example.org".
        user: String,
        /// The account's password.
        password: Secret,
        /// In place of `password`.
        access_token: Secret,
        /// Opens the account's existing key backup.
        recovery_key: Secret,
    }
    required: [user]
}

section! {
    pub(super) struct DiscordSection {
        /// Default: `https://discord.com`.
        url: Url,
        /// The bot token.
        token: Secret,
    }
    required: [token]
}

section! {
    pub(super) struct XSection {
        /// Default: `https://api.x.com`.
        url: Url,
        /// An OAuth 2 user token.
        access_token: Secret,
        /// Renews the access token. Needs `client_id`.
        refresh_token: Secret,
        /// The app's OAuth 2 client id.
        client_id: String,
        /// For a confidential client.
        client_secret: Secret,
        /// The app's own token, which finds deleted posts without paid reads.
        bearer_token: Secret,
        /// Whether the account may post more than 280 characters. Default: false.
        premium: bool,
        /// How often to look for mentions. Default: 30s.
        poll: Duration,
        /// Whether replies may hold links, which X may bill at a higher price. Default: false.
        links: bool,
        /// Whether to poll for direct messages, which X bills too. Default: false.
        dms: bool,
        /// Whether requests say `tweet.fields` or `post.fields`. Default: tweet.
        spelling: XSpelling,
    }
    required: [access_token]
}

/// One entry of `connections`. Its `platform` decides which other keys it takes.
#[derive(Clone)]
pub(super) enum ConnectionEntry {
    Slack(Box<SlackSection>),
    Matrix(Box<MatrixSection>),
    Discord(Box<DiscordSection>),
    X(Box<XSection>),
    Email(Box<EmailSection>),
}

impl Setting for ConnectionEntry {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let hint = "start each connection with `- platform:` and one of slack, matrix, discord, x, email";
        let Value::Map(mut entries) = node.value.clone() else {
            return reader.mismatch(node, place, "keys and values", hint);
        };
        let key = place.child("platform");
        let platform = match entries.remove("platform") {
            Some(entry) => Field::read(&entry, key.on_line(entry.line), reader),
            None => Field::absent(key),
        };
        let node = &Node::new(node.line, Value::Map(entries));
        Some(match platform.require(reader.report, hint)? {
            PlatformName::Slack => Self::Slack(SlackSection::read(node, place, reader)?.into()),
            PlatformName::Matrix => Self::Matrix(MatrixSection::read(node, place, reader)?.into()),
            PlatformName::Discord => Self::Discord(DiscordSection::read(node, place, reader)?.into()),
            PlatformName::Email => Self::Email(EmailSection::read(node, place, reader)?.into()),
            PlatformName::X => Self::X(XSection::read(node, place, reader)?.into()),
        })
    }

    fn schema() -> Schema {
        let variants = [
            (PlatformName::Slack, SlackSection::schema()),
            (PlatformName::Matrix, MatrixSection::schema()),
            (PlatformName::Discord, DiscordSection::schema()),
            (PlatformName::X, XSection::schema()),
            (PlatformName::Email, EmailSection::schema()),
        ];
        let variants = variants.map(|(platform, mut schema)| {
            if let Some(Json::Object(properties)) = schema.get_mut("properties") {
                properties.insert("platform".to_owned(), json!({ "const": platform.word() }));
            }
            if let Some(Json::Array(required)) = schema.get_mut("required") {
                required.insert(0, json!("platform"));
            }
            schema
        });
        json_schema!({ "oneOf": variants })
    }
}

/// Which bot holds each account and token. Two connections on one would split its events.
#[derive(Default)]
pub(super) struct Accounts {
    holders: HashMap<(&'static str, Secret), String>,
}

impl Accounts {
    pub fn connect(
        &mut self,
        bot: &str,
        field: &Field<List<ConnectionEntry>>,
        report: &mut Report,
    ) -> Vec<Connection> {
        let mut connections: Vec<Connection> = Vec::new();
        for (entry, place) in field.items() {
            let (connection, tokens) = match entry {
                ConnectionEntry::Slack(s) => (slack(s, report), vec![&s.bot_token, &s.app_token]),
                ConnectionEntry::Matrix(s) => (matrix(s, report), vec![&s.access_token]),
                ConnectionEntry::Discord(s) => (discord(s, report), vec![&s.token]),
                ConnectionEntry::Email(s) => (mail::account(s, report).map(Connection::Email), Vec::new()),
                ConnectionEntry::X(s) => (x(s, report), vec![&s.access_token, &s.refresh_token]),
            };
            let Some(connection) = connection else { continue };
            let platform = connection.platform();
            if connections.iter().any(|other| other.platform() == platform) {
                let hint = "a bot has one account per platform; give this one to another bot";
                report.refuse(place, format!("is a second connection to {platform}"), hint);
                continue;
            }
            let mut claims: Vec<_> = tokens
                .into_iter()
                .filter_map(|token| Some(("token", token.value.clone()?, &token.place)))
                .collect();
            let account = match entry {
                ConnectionEntry::Matrix(section) => Some(&section.user),
                ConnectionEntry::Email(section) => Some(&section.address),
                _ => None,
            };
            claims.extend(
                account.and_then(|it| Some(("account", Secret::new(it.get()?.to_lowercase()), &it.place))),
            );
            for (what, value, place) in claims {
                let holder = self.holders.entry((what, value)).or_insert_with(|| bot.to_owned());
                if holder != bot {
                    let hint =
                        "give each bot its own, or connect only the room's lead, who can post for the others";
                    report.refuse(
                        place,
                        format!("`{holder}` and `{bot}` use the same {platform} {what}"),
                        hint,
                    );
                }
            }
            connections.push(connection);
        }
        connections
    }
}

fn slack(section: &SlackSection, report: &mut Report) -> Option<Connection> {
    for (token, wrong) in [(&section.bot_token, "xapp-"), (&section.app_token, "xoxb-")] {
        if token.get().is_some_and(|token| token.expose().starts_with(wrong)) {
            let hint = "`bot_token` starts with xoxb-, and `app_token` with xapp-";
            report.refuse(&token.place, "is the wrong kind of token", hint);
        }
    }
    let bot_token = section.bot_token.require(report, "give the app's bot token, which starts with xoxb-");
    let delivery = if section.signing_secret.written && !section.app_token.written {
        SlackDelivery::EventsApi { signing_secret: section.signing_secret.value.clone()? }
    } else {
        section.signing_secret.forbid(report, "beside `app_token`, which selects Socket Mode");
        let hint = "give `app_token` for Socket Mode, or `signing_secret` for the Events API";
        SlackDelivery::SocketMode { app_token: section.app_token.require(report, hint)? }
    };
    let url = section.url.or(Url::parse("https://slack.com/api").ok()?);
    Some(Connection::Slack(SlackConnection { url, bot_token: bot_token?, delivery }))
}

fn matrix(section: &MatrixSection, report: &mut Report) -> Option<Connection> {
    let login = if section.access_token.written && !section.password.written {
        section.access_token.value.clone().map(MatrixLogin::AccessToken)
    } else {
        section.access_token.forbid(report, "beside `password`");
        section.password.require(report, "give `password` or `access_token`").map(MatrixLogin::Password)
    };
    let user = section.user.require(report, "write it like \"@scout:example.org\", in quotes")?;
    check_user_id(PlatformName::Matrix, &user, &section.user.place, report);
    let url = match base_url(&format!("https://{}", matrix_server(&user)?)) {
        Ok(url) => section.url.or(url),
        Err(_) => section.url.require(report, "give the homeserver's address")?,
    };
    let recovery_key = section.recovery_key.value.clone();
    Some(Connection::Matrix(MatrixConnection { url, user, login: login?, recovery_key }))
}

fn discord(section: &DiscordSection, report: &mut Report) -> Option<Connection> {
    Some(Connection::Discord(DiscordConnection {
        url: section.url.or(Url::parse("https://discord.com").ok()?),
        token: section.token.require(report, "give the token from the application's Bot page")?,
    }))
}

fn x(section: &XSection, report: &mut Report) -> Option<Connection> {
    if section.refresh_token.written {
        section.client_id.require(report, "X needs the app's client id to accept `refresh_token`");
    }
    Some(Connection::X(XConnection {
        url: section.url.or(Url::parse("https://api.x.com").ok()?),
        access_token: section.access_token.require(report, "give the account's OAuth 2 access token")?,
        refresh_token: section.refresh_token.value.clone(),
        client_id: section.client_id.value.clone(),
        client_secret: section.client_secret.value.clone(),
        bearer_token: section.bearer_token.value.clone(),
        premium: section.premium.or(false),
        poll: section.poll.or(Duration::from_secs(30)),
        links: section.links.or(false),
        dms: section.dms.or(false),
        spelling: section.spelling.or(XSpelling::Tweet),
    }))
}
