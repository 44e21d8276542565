//! The `!` commands, which work in any chat and call no model.

use baton_config::Role;
use baton_store::{Message, Requester, Result, Thread};

use crate::run::{Ending, Step};
use crate::runtime::Work;
use crate::{api, route};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    Help,
    Status,
    Stop,
    New,
    Spend,
    Unknown(String),
}

const HELP: &str = "\
!status: who is at work here, and how the fleet is doing
!stop: stop the work in this thread
!new: stop, and start afresh without the earlier messages
!spend: today's spending
!help: this list";

const GUEST_HELP: &str = "!stop: stop what you asked for\n!help: this list";

impl Command {
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.strip_prefix('!')?.split(char::is_whitespace);
        let name = words.next()?.trim_end_matches(['.', '!']).to_lowercase();
        let alone = words.all(str::is_empty) && (1..=20).contains(&name.len());
        Some(match name.as_str() {
            "help" => Self::Help,
            "status" => Self::Status,
            "stop" => Self::Stop,
            "new" => Self::New,
            "spend" => Self::Spend,
            // A lone word is a mistyped command. A sentence is meant for the bot.
            _ if alone && name.chars().all(|c| c.is_ascii_alphabetic()) => Self::Unknown(name),
            _ => return None,
        })
    }

    /// Carries the command out, and gives the answer.
    pub async fn run(
        &self,
        work: &mut Work,
        thread: &Thread,
        who: &Requester,
        message: &Message,
    ) -> Result<String> {
        let crew = work.crew.clone();
        let room = crew.room_at(&thread.address);
        Ok(match self {
            Self::Stop => match stop(work, thread, who).await?.as_slice() {
                [] => "Nothing is running here.".to_owned(),
                bots => format!("Stopped {}.", bots.join(", ")),
            },
            Self::Help if who.role == Role::Guest => GUEST_HELP.to_owned(),
            Self::Unknown(name) => format!("There is no command !{name}. !help lists them."),
            _ if who.role == Role::Guest => {
                "That command is for members. Guests have !help and !stop.".to_owned()
            }
            Self::Help => match room {
                Some(room) => {
                    let bots: Vec<&str> = room.bots.iter().map(|bot| bot.as_str()).collect();
                    format!(
                        "In this room: {}. Start with `name:` or say @name to pick one.\n{HELP}",
                        bots.join(", ")
                    )
                }
                None => HELP.to_owned(),
            },
            Self::New => {
                stop(work, thread, who).await?;
                work.restart_thread(thread.id, message.id, room.map(|room| &room.lead)).await?;
                "Starting afresh.".to_owned()
            }
            Self::Status => {
                let mut lines = Vec::new();
                if let Some(room) = room {
                    lines.push(format!("{} holds the baton.", route::holder(room, thread.owner.as_ref())));
                }
                for run in work.open_runs_in(thread.id).await? {
                    lines.push(format!("{} is {}.", run.bot, api::doing(&run)));
                }
                let runtime = work.runtime.clone();
                lines.push(api::Status::read(&runtime, work).await?.to_string());
                lines.join("\n")
            }
            Self::Spend => {
                let now = work.now();
                api::Spend::read(&crew.fleet, work, now).await?.to_string()
            }
        })
    }
}

/// Ends the thread's runs, or a guest's own among them. Gives the bots that were stopped.
async fn stop(work: &mut Work, thread: &Thread, who: &Requester) -> Result<Vec<String>> {
    let mut stopped = Vec::new();
    for run in work.open_runs_in(thread.id).await? {
        let mut step = Step::of(work, run).await?;
        if who.role == Role::Guest && step.trigger.requester.person != who.person {
            continue;
        }
        step.end(Ending::Stopped(format!("stopped by {}", who.name))).await?;
        let bot = step.run.bot.to_string();
        if !stopped.contains(&bot) {
            stopped.push(bot);
        }
    }
    Ok(stopped)
}
