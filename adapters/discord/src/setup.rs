//! What `baton connect` and `baton doctor` need. Nothing here writes, or opens the gateway.

use crate::message::User;
use crate::rest::Failure;
use baton_protocol::{AdapterError, Finding};
use serde::Deserialize;
use serenity::model::Permissions;
use serenity::model::application::ApplicationFlags;
use serenity::model::id::ApplicationId;
use url::Url;

use crate::Settings;
use crate::guild::Guild;
use crate::rest::Rest;

pub(crate) const NO_CONTENT_INTENT: &str = "the Message Content intent is off, so the bot reads only DMs and the posts \
                                            that mention it. Switch it on in the developer portal, under Bot, \
                                            Privileged Gateway Intents";

/// With their names in Discord's settings.
const NEEDED: [(Permissions, &str); 8] = [
    (Permissions::VIEW_CHANNEL, "View Channels"),
    (Permissions::SEND_MESSAGES, "Send Messages"),
    (Permissions::SEND_MESSAGES_IN_THREADS, "Send Messages in Threads"),
    (Permissions::CREATE_PUBLIC_THREADS, "Create Public Threads"),
    (Permissions::READ_MESSAGE_HISTORY, "Read Message History"),
    (Permissions::ADD_REACTIONS, "Add Reactions"),
    (Permissions::ATTACH_FILES, "Attach Files"),
    (Permissions::EMBED_LINKS, "Embed Links"),
];

#[derive(Deserialize)]
pub(crate) struct Application {
    pub id: ApplicationId,
    #[serde(default)]
    flags: ApplicationFlags,
    interactions_endpoint_url: Option<String>,
}

impl Application {
    pub async fn get(rest: &Rest) -> Result<Self, Failure> {
        rest.get("oauth2/applications/@me", &[]).await
    }

    pub fn may_read_content(&self) -> bool {
        self.flags.intersects(
            ApplicationFlags::GATEWAY_MESSAGE_CONTENT | ApplicationFlags::GATEWAY_MESSAGE_CONTENT_LIMITED,
        )
    }
}

/// The page on which a server's manager adds the bot, with the permissions that it needs.
/// Asks Discord for the application's id, and so also checks the token.
pub async fn invite_link(settings: &Settings) -> Result<Url, AdapterError> {
    let application = Application::get(&Rest::new(settings)?).await?;
    Ok(invitation(settings, &application))
}

fn invitation(settings: &Settings, application: &Application) -> Url {
    let permissions = NEEDED.iter().fold(0, |all, (permission, _)| all | permission.bits());
    let mut link = settings.url.clone();
    link.set_path("/oauth2/authorize");
    link.set_query(Some(&format!("client_id={}&scope=bot&permissions={permissions}", application.id)));
    link
}

pub(crate) async fn diagnose(settings: &Settings) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Err(error) = examine(settings, &mut findings).await {
        findings.push(Finding::problem(error.to_string()));
    }
    findings
}

async fn examine(settings: &Settings, findings: &mut Vec<Finding>) -> Result<(), AdapterError> {
    let rest = Rest::new(settings)?;
    let me: User = rest.get("users/@me", &[]).await?;
    findings.push(Finding::ok(format!("signed in as {} ({})", me.name, me.id)));

    let application = Application::get(&rest).await?;
    findings.push(if application.may_read_content() {
        Finding::ok("the Message Content intent is on")
    } else {
        Finding::warning(NO_CONTENT_INTENT)
    });
    if application.interactions_endpoint_url.as_ref().is_some_and(|url| !url.is_empty()) {
        findings.push(Finding::problem(
            "commands and clicks on buttons go elsewhere. Clear the Interactions Endpoint URL in the developer portal",
        ));
    }

    let link = invitation(settings, &application);
    let guilds = Guild::all(&rest, me.id).await?;
    if guilds.is_empty() {
        findings.push(Finding::warning(format!("the bot is in no server yet. Invite it: {link}")));
    }
    findings.extend(guilds.iter().flat_map(|guild| examine_guild(guild, &link)));
    Ok(())
}

fn examine_guild(guild: &Guild, link: &Url) -> Vec<Finding> {
    let server = &guild.name;
    let channels = guild.channels.iter().filter(|channel| channel.has_threads());
    let channels = channels.map(|channel| (channel, guild.permissions_in(channel)));
    // Hiding a channel from the bot is a choice, not a fault.
    let visible: Vec<_> = channels.filter(|(_, held)| held.view_channel()).collect();
    if visible.is_empty() {
        return vec![Finding::problem(format!(
            "in {server} the bot sees no channel. Give it View Channels in one"
        ))];
    }
    let anywhere = visible.iter().fold(Permissions::empty(), |anywhere, (_, held)| anywhere | *held);
    if let Some(names) = missing(anywhere) {
        let mend = format!("Allow that for its role and in the channel, or invite it again: {link}");
        return vec![Finding::problem(format!("in {server} the bot lacks {names}. {mend}"))];
    }
    let warnings = visible.iter().filter_map(|(channel, held)| {
        let name = channel.name.as_deref().unwrap_or_default();
        Some(Finding::warning(format!("in #{name} of {server} the bot lacks {}", missing(*held)?)))
    });
    let complete = visible.iter().filter(|(_, held)| missing(*held).is_none()).count();
    let summary =
        format!("in {server} the bot can work in {complete} of the {} channels it sees", visible.len());
    [Finding::ok(summary)].into_iter().chain(warnings).collect()
}

fn missing(held: Permissions) -> Option<String> {
    let names: Vec<_> =
        NEEDED.iter().filter(|(needed, _)| !held.contains(*needed)).map(|(_, name)| *name).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
