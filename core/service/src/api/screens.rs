//! Looking at a bot's screen, taking it over, and teaching by showing.

use std::time::Duration;

use baton_config::{Bot, Role, Skill};
use baton_features::screens::turn;
use baton_features::skills::{DraftView, draft};
use baton_kernel::error::{Error, Result};
use baton_kernel::runtime::FleetSnapshot;
use baton_ports::screen::{Input, Screens, Sight, TOOL};
use baton_ports::text;
use baton_protocol::Time;
use baton_store::{Reader, RunId, Screen, TouchKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;

/// A person who gives no input for so long loses the screen.
const IDLE: Duration = Duration::from_secs(10 * 60);
/// How often input renews that, since each time is a commit.
const RENEWAL: Duration = Duration::from_secs(30);
const MAX_INPUTS: usize = 100;

/// How a person comes to a screen.
#[derive(Clone, Copy)]
pub enum Seat<'a> {
    /// Signed in, naming the bot.
    Bot(&'a str),
    /// With the token of a hand-over's link, and a secret that the person's browser has made up.
    Link { token: &'a str, claim: &'a str },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ScreenView {
    pub bot: String,
    pub computer: String,
    pub holder: ScreenHolder,
    /// The job on it, which waits while a person has it.
    pub run: Option<RunId>,
    /// Who has taken it over.
    pub person: Option<String>,
    /// What the job has asked a person to do.
    pub wanted: Option<String>,
    pub recording: bool,
    /// When a person loses it, unless they do something.
    pub until: Option<String>,
    /// Whether it takes input from whoever asked.
    pub driving: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScreenHolder {
    Nobody,
    Run,
    Person,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LiveScreen {
    #[serde(flatten)]
    pub screen: ScreenView,
    #[serde(flatten)]
    pub sight: Sight,
    /// Names the image. Given back as `seen`, it has an unchanged one left out.
    pub frame: Option<String>,
}

/// A screen that the caller may look at.
struct Seated {
    bot: Bot,
    screen: Screen,
    view: ScreenView,
}

impl Engine {
    /// A member sees a screen only while it works for them.
    pub async fn screens(&self) -> Result<Vec<ScreenView>> {
        let (mut reader, mut views) = (self.runtime.store.read().await?, Vec::new());
        for bot in self.fleet().bots.values().filter(|bot| has_screen(bot)) {
            match self.seat(&mut reader, Seat::Bot(bot.name.as_str())).await {
                Err(Error::Forbidden(_)) => {}
                seated => views.push(seated?.view),
            }
        }
        Ok(views)
    }

    pub async fn look(&self, seat: Seat<'_>, seen: Option<&str>) -> Result<LiveScreen> {
        let Seated { bot, view, .. } = self.seated(seat).await?;
        let snapshot = self.runtime.snapshot();
        let mut sight = browser(&snapshot)?
            .look(&bot, view.driving)
            .await
            .map_err(|problem| failed(&snapshot, &problem))?;
        for text in sight.notes.iter_mut().chain([&mut sight.url]) {
            *text = snapshot.scrub(text);
        }
        let frame = sight.jpeg.as_deref().map(turn::digest);
        sight.jpeg = sight.jpeg.filter(|_| frame.as_deref() != seen);
        Ok(LiveScreen { screen: view, sight, frame })
    }

    /// Gives the caller the screen, and with `record` starts a demonstration. A job on it waits.
    pub async fn take_over(&self, bot: &str, record: bool) -> Result<ScreenView> {
        if record {
            // The browser is asked outside the transaction, so the same check comes before and after.
            let Seated { bot, .. } =
                self.free_to_take(&mut self.runtime.store.read().await?, bot, record).await?;
            let snapshot = self.runtime.snapshot();
            browser(&snapshot)?.record(&bot).await.map_err(|problem| failed(&snapshot, &problem))?;
        }
        let mut tx = self.runtime.begin("screen").await?;
        let Seated { screen, .. } = self.free_to_take(&mut tx, bot, record).await?;
        let left = if screen.hand_over.is_some() { screen.expires_at } else { Time::default() };
        let (person, expires_at) = (self.caller.person.clone(), left.max(tx.now() + IDLE));
        tx.audit("screen.taken", &person, bot, if record { "to teach" } else { "" }).await?;
        let recording = record || screen.recording;
        tx.save_screen(&Screen { driver: Some(person), recording, expires_at, ..screen }).await?;
        let view = self.seat(&mut tx, Seat::Bot(bot)).await?.view;
        tx.commit().await?;
        Ok(view)
    }

    /// Does them in order, and stops at the first that fails.
    pub async fn drive(&self, seat: Seat<'_>, inputs: Vec<Input>) -> Result<ScreenView> {
        if inputs.len() > MAX_INPUTS {
            return Err(Error::invalid("inputs", format!("may hold at most {MAX_INPUTS}")));
        }
        let Seated { bot, screen, view } = driving(self.seated(seat).await?)?;
        let leaves_page = |input: &Input| matches!(input, Input::Open { .. } | Input::Back);
        // The browser may be signed in to other sites, which are no business of whoever has the link.
        if matches!(seat, Seat::Link { .. }) && inputs.iter().any(leaves_page) {
            return Err(Error::Forbidden(
                "a link gives only the page that the bot needs help with".to_owned(),
            ));
        }
        if screen.expires_at + RENEWAL < self.runtime.clock.now() + IDLE {
            let mut tx = self.runtime.begin("screen").await?;
            let (screen, expires_at) = (driving(self.seat(&mut tx, seat).await?)?.screen, tx.now() + IDLE);
            tx.save_screen(&Screen { expires_at, ..screen }).await?;
            tx.commit().await?;
        }
        let snapshot = self.runtime.snapshot();
        for input in inputs {
            for site in
                browser(&snapshot)?.input(&bot, input).await.map_err(|problem| failed(&snapshot, &problem))?
            {
                let mut tx = self.runtime.begin("screen").await?;
                tx.add_touched(&bot.name, &bot.computer, TouchKind::Login, &text::line(&site, 255)).await?;
                tx.commit().await?;
            }
        }
        Ok(view)
    }

    /// The job goes on, and a recording is dropped.
    pub async fn hand_back(&self, seat: Seat<'_>) -> Result<ScreenView> {
        self.seated(seat).await?;
        let mut tx = self.runtime.begin("screen").await?;
        let Seated { bot, mut screen, .. } = driving(self.seat(&mut tx, seat).await?)?;
        (screen.driver, screen.recording) = (None, false);
        screen.hand_over.iter_mut().for_each(|hand_over| hand_over.done = true);
        turn::pass_on(&mut tx, &screen).await?;
        let view = ScreenView::of(&bot, &screen, tx.now(), false);
        tx.commit().await?;
        Ok(view)
    }

    /// Ends the demonstration, hands the screen back, and gives the draft. If the draft is refused, the
    /// caller keeps both and can try another name.
    pub async fn finish_teaching(&self, bot: &str, name: &str, description: &str) -> Result<DraftView> {
        if !Skill::is_name(name) {
            return Err(Error::invalid("name", format!("must have {}", Skill::NAME_RULE)));
        }
        if !(1..=Skill::MAX_DESCRIPTION).contains(&description.trim().chars().count()) {
            return Err(Error::invalid(
                "description",
                "must say when to use the skill, in at most 1024 characters",
            ));
        }
        let (seated, snapshot) = (driving(self.seated(Seat::Bot(bot)).await?)?, self.runtime.snapshot());
        if !seated.screen.recording {
            return Err(Error::Conflict("nothing is being recorded".to_owned()));
        }
        let recorded = browser(&snapshot)?.recorded(&seated.bot, name, description).await;
        let text = recorded.map_err(|problem| failed(&snapshot, &problem))?;

        let mut tx = self.runtime.begin("screen").await?;
        let Seated { screen, .. } = driving(self.seat(&mut tx, Seat::Bot(bot)).await?)?;
        let draft = draft::add(&mut tx, &text, &screen.bot, &self.caller.person, None).await?;
        turn::pass_on(&mut tx, &Screen { driver: None, recording: false, ..screen }).await?;
        let view = DraftView::of(&mut tx, draft).await?;
        tx.commit().await?;
        Ok(view)
    }

    async fn free_to_take(&self, reader: &mut Reader, bot: &str, record: bool) -> Result<Seated> {
        let seated = self.seat(reader, Seat::Bot(bot)).await?;
        // The computer's logins come with the screen, so a member gets it only when their job asks.
        if record || seated.view.wanted.is_none() {
            self.require_admin()?;
        }
        match &seated.screen {
            Screen { driver: Some(other), .. } if *other != self.caller.person => {
                Err(Error::Conflict(format!("{other} has this screen")))
            }
            Screen { run: Some(run), .. } if record => {
                Err(Error::Conflict(format!("run {run} has this screen; teach when it has ended")))
            }
            _ => Ok(seated),
        }
    }

    /// The first browser to use a link claims it.
    async fn seated(&self, seat: Seat<'_>) -> Result<Seated> {
        let seated = self.seat(&mut self.runtime.store.read().await?, seat).await?;
        let is_unclaimed = seated.screen.hand_over.as_ref().is_some_and(|it| it.claim.is_none());
        let (Seat::Link { claim, .. }, true) = (seat, is_unclaimed) else { return Ok(seated) };
        let mut tx = self.runtime.begin("screen").await?;
        let mut seated = self.seat(&mut tx, seat).await?;
        seated.screen.hand_over.iter_mut().for_each(|it| it.claim = Some(turn::digest(claim)));
        tx.save_screen(&seated.screen).await?;
        tx.commit().await?;
        Ok(seated)
    }

    async fn seat(&self, reader: &mut Reader, seat: Seat<'_>) -> Result<Seated> {
        let (fleet, now) = (self.fleet(), self.runtime.clock.now());
        let spent = || Error::Forbidden("this link has been used, or has expired".to_owned());
        let name = match seat {
            Seat::Bot(name) => name.to_owned(),
            Seat::Link { token, claim } => {
                let (digest, claim) = (turn::digest(token), turn::digest(claim));
                let is_linked = |screen: &Screen| {
                    let hand_over = screen.hand_over.as_ref();
                    hand_over.is_some_and(|it| {
                        it.digest == digest && it.claim.as_ref().is_none_or(|it| *it == claim)
                    })
                };
                reader
                    .handed_over_screens()
                    .await?
                    .into_iter()
                    .find(is_linked)
                    .ok_or_else(spent)?
                    .bot
                    .to_string()
            }
        };
        let bot = fleet.bots.get(name.as_str()).filter(|bot| has_screen(bot)).cloned();
        let problem = || format!("There is no bot {:?} with the browser tool", text::line(&name, 64));
        let bot = bot.ok_or_else(|| Error::NotFound { field: "bot", problem: problem() })?;
        let screen = turn::current(reader, &bot.name, now).await?;
        let is_driver = screen.driver.as_ref() == Some(&self.caller.person);
        let view = ScreenView::of(&bot, &screen, now, is_driver || matches!(seat, Seat::Link { .. }));
        match seat {
            Seat::Link { .. } if view.wanted.is_none() => Err(spent()),
            Seat::Bot(_)
                if self.caller.role != Role::Admin && !self.is_requester(reader, screen.run).await? =>
            {
                Err(Error::Forbidden("a member sees a screen only while it works for them".to_owned()))
            }
            _ => Ok(Seated { bot, screen, view }),
        }
    }

    async fn is_requester(&self, reader: &mut Reader, run: Option<RunId>) -> Result<bool> {
        let Some(run) = reader.open_run(run).await? else { return Ok(false) };
        Ok(reader.trigger(run.trigger_id).await?.requester.person == self.caller.person)
    }
}

impl ScreenView {
    fn of(bot: &Bot, screen: &Screen, now: Time, driving: bool) -> Self {
        let wanted = screen.hand_over.as_ref().filter(|hand_over| !hand_over.done && now < screen.expires_at);
        let holder = match screen.run {
            _ if screen.driver.is_some() => ScreenHolder::Person,
            Some(_) => ScreenHolder::Run,
            None => ScreenHolder::Nobody,
        };
        Self {
            bot: bot.name.to_string(),
            computer: bot.computer.clone(),
            holder,
            run: screen.run,
            person: screen.driver.clone(),
            wanted: wanted.map(|hand_over| hand_over.reason.clone()),
            recording: screen.recording,
            until: (holder == ScreenHolder::Person || wanted.is_some())
                .then(|| screen.expires_at.to_string()),
            driving,
        }
    }
}

fn driving(seated: Seated) -> Result<Seated> {
    if seated.view.driving {
        Ok(seated)
    } else {
        Err(Error::Conflict("you do not have this screen; take it over first".to_owned()))
    }
}

fn has_screen(bot: &Bot) -> bool {
    bot.tools.iter().any(|tool| tool == TOOL || tool == baton_ports::screen::DESKTOP)
}

fn browser(snapshot: &FleetSnapshot) -> Result<&dyn Screens> {
    let screens = snapshot.tools.get(TOOL).and_then(|tool| tool.screens());
    screens.ok_or_else(|| Error::Conflict("this process has no browser".to_owned()))
}

fn failed(snapshot: &FleetSnapshot, problem: &str) -> Error {
    Error::Conflict(snapshot.scrub(problem))
}
