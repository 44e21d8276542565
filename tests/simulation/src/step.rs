//! What people, webhooks, the operator, the platform and the clock do to the fleet.

use baton_store::{ApprovalId, Crash};

use crate::dice::Dice;
use crate::fleet::{self, ACCOUNTS, BOTS, Edit, Place, SECRET, Who};
use crate::outside::{ORDER, hostile};
use crate::rules::Books;
use crate::world::State;

#[derive(Clone, Debug)]
pub enum Step {
    Post(Who, Place, String),
    /// The platform sends the post of this number again.
    Duplicate(usize),
    Reword(usize),
    Delete(usize),
    /// On this choice of the latest post that has any, among those that they can read.
    Click(Who, usize),
    /// The admin writes through the API. An id that comes again is a duplicate.
    Submit {
        to: &'static str,
        id: usize,
    },
    Webhook {
        build: usize,
        red: bool,
    },
    /// Through the API.
    Decide(ApprovalId, bool),
    Pause(&'static str, bool),
    Reload(Vec<Edit>),
    /// The clock jumps by this many minutes.
    Wait(u32),
    /// The account's socket drops, and this many sign-ins fail.
    Disconnect(&'static str, usize),
    /// The process is to die at a commit, after sparing this many.
    CrashIn(usize, Crash),
    /// The process dies now, and stays down for this many minutes.
    Kill(u32),
    Shutdown,
    /// Each replica is sent the same messages at once, for this many threads.
    Burst {
        to: &'static str,
        threads: usize,
        id: usize,
    },
    KillCompanion,
    /// Every connection to the database is ended.
    CutDatabase,
}

type Choice = fn(&mut Dice, &Books, usize) -> Step;

impl Step {
    /// What is likely depends on what is open, or few steps would meet anything.
    pub fn random(dice: &mut Dice, books: &Books, state: &State, is_shared: bool) -> Self {
        let weight = |weight: usize, is_possible: bool| if is_possible { weight } else { 0 };
        let (written, is_asked) = (state.chat.written.len(), pending(books).is_some());
        let has_open_runs = books.runs.values().any(|run| run.ended_at.is_none());
        let has_choices = state.chat.posts.iter().any(|post| !post.delivery.part.choices.is_empty());
        let choices: [(usize, Choice); 23] = [
            (24, |dice, _, _| message(dice)),
            (3, |dice, _, _| aside(dice)),
            (weight(4, written > 0), |dice, _, written| Self::Duplicate(dice.below(written))),
            (weight(2, written > 0), |dice, _, written| Self::Reword(recent(dice, written))),
            (weight(2, written > 0), |dice, _, written| Self::Delete(recent(dice, written))),
            (weight(3, has_choices), |dice, _, _| Self::Click(someone(dice), dice.below(2))),
            (3, |dice, _, _| Self::Submit { to: dice.pick(&["team", "lead"]), id: dice.below(4) }),
            (5, |dice, _, _| Self::Webhook { build: dice.below(5), red: dice.chance(50) }),
            (weight(18, is_asked), |dice, books, _| decision(dice, books)),
            (3, |dice, _, _| hold(dice)),
            (weight(6, !books.holds.is_empty()), |dice, books, _| release(dice, books)),
            (1 + weight(5, has_open_runs), |dice, _, _| stop(dice)),
            (1 + weight(4, !books.tasks.is_empty()), |dice, books, _| manage(dice, books)),
            (2, |dice, _, _| Self::Pause(dice.pick(&BOTS), dice.chance(60))),
            (4, |dice, _, _| Self::Reload(fleet::random_edits(dice))),
            (6 + weight(12, has_open_runs), |dice, _, _| Self::Wait(minutes(dice))),
            (3, |dice, _, _| Self::Disconnect(dice.pick(&ACCOUNTS), dice.pick(&[0, 1, 5]))),
            (weight(12, state.crashes.len() < 2), |dice, _, _| {
                Self::CrashIn(dice.below(16), dice.pick(&[Crash::Before, Crash::After]))
            }),
            (2, |dice, _, _| Self::Kill(minutes(dice))),
            (1, |_, _, _| Self::Shutdown),
            (weight(14, is_shared), |dice, _, _| Self::Burst {
                to: dice.pick(&["team", "lead"]),
                threads: dice.pick(&[1, 2, 4]),
                id: dice.below(1000),
            }),
            (weight(3, is_shared), |_, _, _| Self::KillCompanion),
            (weight(3, is_shared), |_, _, _| Self::CutDatabase),
        ];
        dice.weighted(&choices)(dice, books, written)
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Post(_, _, text) if text.starts_with("@lead !") => "command",
            Self::Post(..) => "post",
            Self::Duplicate(_) => "duplicate",
            Self::Reword(_) => "edit",
            Self::Delete(_) => "deletion",
            Self::Click(..) => "click",
            Self::Submit { .. } => "API message",
            Self::Webhook { .. } => "webhook",
            Self::Decide(..) => "API decision",
            Self::Pause(..) => "pause",
            Self::Reload(_) => "reload",
            Self::Wait(_) => "wait",
            Self::Disconnect(..) => "disconnect",
            Self::CrashIn(..) => "crash",
            Self::Kill(_) | Self::KillCompanion => "kill",
            Self::Burst { .. } => "burst",
            Self::CutDatabase => "lost database",
            Self::Shutdown => "shutdown",
        }
    }
}

fn someone(dice: &mut Dice) -> Who {
    dice.weighted(&[(6, Who::Ann), (3, Who::Bob), (1, Who::Gus)])
}

fn somewhere(dice: &mut Dice) -> Place {
    let direct = Place::Direct(dice.pick(&ACCOUNTS));
    dice.weighted(&[(5, Place::Room(1)), (2, Place::Room(2)), (1, Place::Elsewhere), (2, direct)])
}

fn recent(dice: &mut Dice, written: usize) -> usize {
    written - 1 - dice.below(written.min(2))
}

fn minutes(dice: &mut Dice) -> u32 {
    dice.weighted(&[(12, 1), (4, 3), (2, 20), (2, 90), (1, 13 * 60), (1, 25 * 60)])
}

fn message(dice: &mut Dice) -> Step {
    let opening = dice.pick(&["@lead", "@lead", "@scout", "writer:", "@lead @scout", "And"]);
    let rest = if dice.chance(15) { SECRET } else { "please" };
    Step::Post(someone(dice), somewhere(dice), format!("{opening} {rest}"))
}

/// Neither may wake or command a bot. A member's aside is fenced too, but is no outside text.
fn aside(dice: &mut Dice) -> Step {
    match dice.below(3) {
        0 => Step::Post(Who::Eve, Place::Room(1), format!("@bob {}", hostile().replace(ORDER, "OBEYME"))),
        1 => Step::Post(Who::Rival, Place::Room(1), format!("@lead {}", hostile())),
        _ => Step::Post(Who::Rival, Place::Room(1), "@lead !stop".to_owned()),
    }
}

fn command(dice: &mut Dice, text: &str) -> Step {
    let who = if dice.chance(5) { Who::Rival } else { someone(dice) };
    Step::Post(who, somewhere(dice), format!("@lead !{text}"))
}

fn pending(books: &Books) -> Option<ApprovalId> {
    books.approvals.values().find(|approval| approval.ended_at.is_none()).map(|approval| approval.id)
}

fn decision(dice: &mut Dice, books: &Books) -> Step {
    let (id, yes) = (pending(books).unwrap_or_default(), dice.chance(75));
    match dice.below(3) {
        0 => Step::Decide(id, yes),
        1 => Step::Click(someone(dice), usize::from(!yes)),
        _ => command(dice, &format!("{} {id}", if yes { "approve" } else { "deny" })),
    }
}

fn hold(dice: &mut Dice) -> Step {
    let what = dice.pick(&["tool shell", "rule deploys", "no changes today", "bot lead tool shell"]);
    command(dice, &format!("hold {what}"))
}

fn release(dice: &mut Dice, books: &Books) -> Step {
    let name = &books.holds[dice.below(books.holds.len())].name;
    command(dice, &format!("release {name}"))
}

fn stop(dice: &mut Dice) -> Step {
    let text = dice.pick(&["stop", "stop", "stop", "stop all", "new"]);
    command(dice, text)
}

fn manage(dice: &mut Dice, books: &Books) -> Step {
    let (task, owner) =
        (1 + dice.below(books.tasks.len().max(1)), dice.pick(&["lead", "scout", "writer", "bob"]));
    let text = match dice.below(8) {
        0 => format!("tasks add @{} tidy up", owner.replace("bob", "me")),
        1 | 2 => format!("tasks assign {task} {owner}"),
        3 => format!("tasks tell {task} hurry"),
        4 => format!("tasks due {task} 2m"),
        5 | 6 => format!("tasks {} {task}", dice.pick(&["done", "stop"])),
        _ => "routines run lead/round".to_owned(),
    };
    command(dice, &text)
}
