//! Who is behind a user id, and whether Slack vouches for them.

use std::collections::HashMap;
use std::time::Duration;

use baton_protocol::{Author, Time};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::adapter::Slack;
use crate::api::{Failure, patiently};

/// So long may someone who was made a guest still pass for a member.
const FRESH_FOR: Duration = Duration::from_secs(300);
const MAX_REMEMBERED: usize = 50_000;
const FEW: usize = 20;

#[derive(Default)]
pub struct People(Mutex<HashMap<String, (Time, Author)>>);

impl Slack {
    pub async fn author(&self, user: &str) -> Result<Author, Failure> {
        let now = self.host.now();
        if let Some((asked, author)) = self.people.0.lock().await.get(user)
            && now.since(*asked) < FRESH_FOR
        {
            return Ok(author.clone());
        }
        let form = [("user", user)];
        let author = match patiently(|| self.api.call::<Answer>("users.info", &form)).await {
            Ok(answer) => answer.user.into_author(user, &self.me.team_id),
            Err(Failure::Refused { .. }) => Author::person(user, user),
            Err(failure) => return Err(failure),
        };
        let mut known = self.people.0.lock().await;
        if known.len() >= MAX_REMEMBERED {
            known.clear();
        }
        known.insert(user.to_owned(), (now, author.clone()));
        Ok(author)
    }

    /// Reads the workspace's whole list, where that takes fewer requests than asking about each of `users`.
    pub async fn learn_of(&self, users: &[String]) -> Result<(), Failure> {
        let now = self.host.now();
        let unknown = {
            let known = self.people.0.lock().await;
            users
                .iter()
                .filter(|id| known.get(*id).is_none_or(|(asked, _)| now.since(*asked) >= FRESH_FOR))
                .count()
        };
        if unknown > FEW {
            let listed: Vec<User> = self.pages("users.list", &[]).await?.unwrap_or_default();
            let entry = |user: User| {
                let id = user.id.clone();
                let author = user.into_author(&id, &self.me.team_id);
                (id, (now, author))
            };
            self.people.0.lock().await.extend(listed.into_iter().map(entry));
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Answer {
    user: User,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    id: String,
    team_id: Option<String>,
    name: Option<String>,
    profile: Profile,
    deleted: bool,
    is_bot: bool,
    /// A guest in several channels.
    is_restricted: bool,
    /// A guest in one channel.
    is_ultra_restricted: bool,
    is_stranger: bool,
    tz: Option<String>,
    enterprise_user: Option<Enterprise>,
}

/// On Enterprise Grid, `team_id` is only one of a person's workspaces.
#[derive(Deserialize)]
struct Enterprise {
    #[serde(default)]
    teams: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Profile {
    display_name: Option<String>,
    real_name: Option<String>,
}

impl User {
    fn into_author(self, id: &str, team: &str) -> Author {
        let names = [self.profile.display_name, self.profile.real_name, self.name];
        let name = names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or_else(|| id.to_owned());
        // Slackbot does not call itself a bot.
        if self.is_bot || id == "USLACKBOT" {
            return Author::bot(id, name);
        }
        let mut author = Author::person(id, name);
        let mut teams =
            self.team_id.into_iter().chain(self.enterprise_user.into_iter().flat_map(|it| it.teams));
        author.timezone = self.tz;
        author.is_member = teams.any(|own| own == team)
            && !(self.deleted || self.is_restricted || self.is_ultra_restricted || self.is_stranger);
        author
    }
}
