//! The `!` commands, which work in any chat and call no model.

mod approvals;
mod console;
mod holds;
mod memory;
mod overview;
mod routines;
mod skills;
pub(crate) mod stop;
mod tasks;

use baton_config::Role;
use baton_store::{ConnectionId, EventId, MessageId, Requester, Result, Thread};

use crate::budget::Period;
use crate::runtime::Work;
use crate::{api, run};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    Console,
    Help,
    Status,
    Stop,
    StopAll,
    /// Yes or no, with the text that follows.
    Decide(bool, String),
    Hold(String),
    Release(String),
    New,
    Spend(Period),
    Memory(String),
    Routines(String),
    Skills(String),
    /// With the text that follows.
    Tasks(String),
    Unknown(String),
}

/// Who gave a command, and where.
pub(crate) struct Given<'a> {
    pub event: EventId,
    pub thread: &'a Thread,
    pub by: &'a Requester,
    pub via: Option<&'a ConnectionId>,
    pub message: MessageId,
}

impl Given<'_> {
    /// Who gave it, unless they are an admin. A member is not told what is another's.
    fn member(&self) -> Option<&str> {
        (self.by.role < Role::Admin).then_some(&self.by.person)
    }
}

const HELP: &str = "\
!status: who is at work here, and how the fleet is doing
!stop: stop the work and the tasks of this thread (!stop all halts the fleet)
!approve, !deny: answer a request for approval
!hold, !release: hold work back, and let it go on (!hold help)
!new: start afresh, without the earlier messages
!tasks: this thread's tasks (!tasks help for more)
!routines: list, pause, resume and run them (!routines help)
!skills: list them, and approve drafts (!skills help)
!memory: what the bot remembers (!memory help)
!spend: where the money went today, or this `month`
!console: in a DM, a link that signs you in to the console
!help: this list";

const GUEST_HELP: &str = "!stop: stop what you asked for\n!help: this list";

impl Command {
    pub fn parse(text: &str) -> Option<Self> {
        let (name, rest) =
            first_word(text.strip_prefix('!').filter(|text| !text.starts_with(char::is_whitespace))?);
        let name = name.trim_end_matches(['.', '!']).to_lowercase();
        let alone = rest.is_empty() && (1..=20).contains(&name.len());
        Some(match name.as_str() {
            "console" => Self::Console,
            "help" => Self::Help,
            "status" => Self::Status,
            "stop" if rest.trim_end_matches(['.', '!']).eq_ignore_ascii_case("all") => Self::StopAll,
            "stop" => Self::Stop,
            "approve" | "deny" => Self::Decide(name == "approve", rest.to_owned()),
            "hold" | "holds" => Self::Hold(rest.to_owned()),
            "release" => Self::Release(rest.to_owned()),
            "new" => Self::New,
            "spend" => {
                Self::Spend(if rest.eq_ignore_ascii_case("month") { Period::Month } else { Period::Day })
            }
            "memory" => Self::Memory(rest.to_owned()),
            "routines" | "routine" => Self::Routines(rest.to_owned()),
            "skills" | "skill" => Self::Skills(rest.to_owned()),
            "tasks" | "task" => Self::Tasks(rest.to_owned()),
            // A lone word is a mistyped command. A sentence is meant for the bot.
            _ if alone && name.chars().all(|c| c.is_ascii_alphabetic()) => Self::Unknown(name),
            _ => return None,
        })
    }

    /// Whether it concerns only the conversation that it is given in.
    pub fn is_talk(&self) -> bool {
        matches!(self, Self::Help | Self::Stop | Self::New | Self::Unknown(_))
    }

    /// Carries the command out, and gives the answer.
    pub async fn run(&self, work: &mut Work, given: &Given<'_>) -> Result<String> {
        let (crew, thread) = (work.crew.clone(), given.thread);
        let room = crew.room_at(&thread.address);
        let guest = given.by.role == Role::Guest;
        Ok(match self {
            Self::Stop => stop::thread(work, thread.id, given.by).await?,
            Self::StopAll => match stop::fleet(work, given.by).await {
                Err(api::Error::Forbidden(why)) => {
                    format!("{} {why}.", stop::thread(work, thread.id, given.by).await?)
                }
                halted => answer(halted.map(|halted| halted.to_string()))?,
            },
            Self::Help if guest => GUEST_HELP.to_owned(),
            Self::Unknown(name) => format!("There is no command !{name}. !help lists them."),
            _ if guest => "That command is for members. Guests have !help and !stop.".to_owned(),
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
            Self::Console => console::run(work, given).await?,
            Self::New => {
                // Tasks go on, since a promise outlives the conversation that made it.
                stop::runs(work, thread.id, given.by, run::is_turn).await?;
                work.restart_thread(thread.id, given.message, room.map(|room| &room.lead)).await?;
                "Starting afresh.".to_owned()
            }
            Self::Status => overview::status(work, given).await?,
            Self::Decide(yes, rest) => answer(approvals::run(work, given, *yes, rest).await)?,
            Self::Hold(rest) => answer(holds::place(work, given, rest).await)?,
            Self::Release(rest) => answer(holds::release(work, given, rest).await)?,
            Self::Memory(rest) => answer(memory::run(work, given, rest).await)?,
            Self::Routines(rest) => answer(routines::run(work, given, rest).await)?,
            Self::Skills(rest) => answer(skills::run(work, given, rest).await)?,
            Self::Spend(period) => overview::spend(work, given, *period).await?,
            Self::Tasks(rest) => answer(tasks::run(work, given, rest).await)?,
        })
    }
}

/// A person's mistake is answered. Only the store's failure is passed on.
fn answer(result: api::Result<String>) -> Result<String> {
    match result {
        Ok(answer) => Ok(answer),
        Err(api::Error::Store(error)) => Err(error),
        Err(mistake) => Ok(format!("{}.", mistake.to_string().trim_end_matches('.'))),
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (first, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (first, rest.trim_start())
}
