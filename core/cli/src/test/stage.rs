//! The real engine on a throw-away store, with no platform, and a clock that only a step moves.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use baton_config::{Fleet, Role, Verify, Webhook, parse_duration};
use baton_protocol::{Address, File, Secret, Time};
use baton_service::api::{self, Listing, NewMemory, NewTask, PLATFORM, RoutineOrder, Submission, TaskChange};
use baton_service::{Clock, Engine, Setup};
use baton_store::{
    Approval, Body, EntryId, MessageId, Options, Requester, Run, RunId, RunState, Source, Store, Timer, Wait,
};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName};
use serde_saphyr::Spanned;
use tempfile::TempDir;
use tokio::time::timeout;

use super::report::Failure;
use super::scenario::{Earlier, Scenario, Step};
use super::script::{Asked, Mode, RealTools, Script};
use super::site::Site;
use super::workspace::Workspace;
use crate::flags::Flags;
use crate::wiring::Parts;

/// Monday 2027-01-04, 09:00 UTC.
const START: Time = Time::from_millis(1_799_053_200_000);
const THREAD: &str = "test";
/// Stands in for every webhook's secret, so that a scenario needs no signature.
const WEBHOOK_TOKEN: &str = "the-token-of-every-scenario";
/// In real time, for one step.
const PATIENCE: Duration = Duration::from_secs(10 * 60);
/// Not every commit is announced.
const LOOK_AGAIN: Duration = Duration::from_millis(20);

pub struct Stage {
    pub script: Script,
    engine: Engine,
    store: Store,
    clock: Clock,
    /// The bot or room of the last step that named one.
    to: Option<String>,
    /// How far the earlier steps have been read.
    read: (MessageId, EntryId, Vec<Run>),
    workspace: Option<Workspace>,
    _folder: TempDir,
}

/// What came of one step.
#[derive(Default)]
pub struct Seen {
    pub owner: Option<String>,
    /// What the fleet posted, anywhere.
    pub posts: Vec<Post>,
    /// The calls that got their result, in that order.
    pub calls: Vec<Call>,
    /// Why each run that failed did.
    pub failures: Vec<String>,
    /// The text of each file in the scenario's workspace.
    pub files: Vec<String>,
    pub asked: Asked,
}

pub struct Post {
    pub by_bot: bool,
    pub text: String,
}

pub struct Call {
    pub tool: String,
    pub error: Option<String>,
}

impl Stage {
    pub async fn open(flags: &Flags, fleet: &Fleet, scenario: &Scenario, mode: Mode) -> Result<Self> {
        let mut fleet = Fleet { check_in: None, retention: None, ..fleet.clone() };
        fleet.bots.values_mut().for_each(|bot| bot.connections.clear());
        fleet.people.values_mut().for_each(|person| person.mailbox = None);
        for webhook in fleet.webhooks.values_mut() {
            *webhook = Webhook { verify: Verify::Bearer, secret: Secret::from(WEBHOOK_TOKEN) };
        }
        if !matches!(mode, Mode::Real) {
            // One run at a time, so that the replies are always asked for in the same order.
            (fleet.limits.parallel_runs, fleet.triage, fleet.encoder) = (1, None, None);
        }
        let mut real = RealTools { files: scenario.workspace.is_some(), site: None };
        if let Some(pages) = &scenario.web {
            real.site.insert(Site::serve(pages).await?).stand_in(&mut fleet);
        }
        let workspace = scenario.workspace.as_ref().map(Workspace::holding).transpose()?;
        if let Some(workspace) = &workspace {
            workspace.stand_in(&mut fleet);
        }
        let folder = tempfile::Builder::new()
            .prefix("baton-test.")
            .tempdir()
            .context("cannot make a temporary folder")?;
        let store = Store::open(&Options::sqlite(folder.path())).await?;
        let clock =
            Clock::manual(scenario.time.as_ref().and_then(|time| time.value.parse().ok()).unwrap_or(START));
        let parts = Parts::new(&Flags { data: folder.path().to_owned(), ..flags.clone() });
        let script = Script::new(parts, &fleet, mode, real);
        let engine = Engine::new(Setup {
            store: store.clone(),
            fleet,
            wiring: Arc::new(script.clone()),
            clock: clock.clone(),
        });
        engine.start().await?;
        if !scenario.schedules {
            let mut tx = store.begin("scenario", || clock.now()).await?;
            for routine in tx.routines().await? {
                tx.clear_timer(&Timer::Schedule(routine.id)).await?;
            }
            tx.commit().await?;
        }
        Ok(Self {
            script,
            engine,
            store,
            clock,
            to: None,
            read: Default::default(),
            workspace,
            _folder: folder,
        })
    }

    pub async fn remember(&self, scenario: &Scenario) -> Result<(), Failure> {
        for (bot, facts) in &scenario.memory {
            for fact in facts {
                let new = NewMemory { bot: bot.clone(), text: fact.value.clone(), layer: None };
                self.engine.add_memory(&new).await.map_err(|error| Failure::at(fact, error.to_string()))?;
            }
        }
        Ok(())
    }

    /// Returns once nothing more can happen without another step.
    pub async fn play(&mut self, step: &Spanned<Step>) -> Result<Seen> {
        let step = &step.value;
        self.script.begin(step);
        self.to = step.to.clone().or(self.to.take());
        let played = async {
            let thread = self.deliver(step).await?;
            self.settle().await?;
            match thread {
                Some((engine, listing)) => Ok(Some(engine.messages(listing).await?.owner.to_string())),
                None => anyhow::Ok(None),
            }
        };
        let owner =
            timeout(PATIENCE, played).await.context("the fleet was still at work after 10 minutes")??;
        let seen = self.observe(step).await?;
        Ok(Seen { owner: owner.or(seen.owner), ..seen })
    }

    /// How long it is until the next timer.
    pub async fn next_timer(&self) -> Result<Option<Duration>> {
        Ok(self.store.read().await?.next_timer().await?.map(|due| due.since(self.clock.now())))
    }

    pub async fn pending_approval(&self) -> Result<Option<Approval>> {
        Ok(self.store.read().await?.pending_approvals().await?.into_iter().next())
    }

    /// Gives what the scenario cost, in dollars.
    pub async fn close(self) -> Result<f64> {
        let runs = self.engine.runs(None, None, None).await;
        self.engine.shutdown().await;
        Ok(runs?.iter().fold(0.0, |sum, run| sum + run.cost))
    }

    /// For a message, gives the way to read its thread.
    async fn deliver(&self, step: &Step) -> Result<Option<(Engine, Listing)>> {
        let engine = self.as_person(step.from.as_deref())?;
        let thread = step.thread.clone().unwrap_or_else(|| THREAD.to_owned());
        let to = || self.to.clone().context("give `to`: the bot or room that this is for");
        if let Some(text) = step.say.clone() {
            let files = step
                .files
                .iter()
                .flatten()
                .map(|(name, text)| File::new(name, "text/plain", text.clone()))
                .collect();
            let earlier = step.earlier.iter().flatten().map(|earlier| match earlier.clone() {
                Earlier::Person(text) => api::Earlier { by_bot: false, text },
                Earlier::Bot(text) => api::Earlier { by_bot: true, text },
            });
            let earlier = earlier.collect();
            engine
                .submit(Submission {
                    to: to()?,
                    thread: thread.clone(),
                    text,
                    files,
                    earlier,
                    ..Submission::default()
                })
                .await?;
            return Ok(Some((engine, Listing { to: to()?, thread: Some(thread), ..Listing::default() })));
        } else if let Some(goal) = step.task.clone() {
            let change = TaskChange { owner: Some(to()?), ..TaskChange::default() };
            engine.add_task(NewTask { id: None, goal, to: None, thread: Some(thread), change }).await?;
        } else if let Some(name) = &step.webhook {
            let body = step.body.as_ref().map_or_else(|| "{}".to_owned(), ToString::to_string);
            engine
                .webhook(name, &headers(step)?, body.as_bytes())
                .await
                .with_context(|| format!("webhook `{name}`"))?;
        } else if let Some(person) = &step.mail {
            anyhow::ensure!(engine.fleet().people.contains_key(person), "`mail` names nobody in `people`");
            engine.play_mail(person, &step.body.clone().unwrap_or_default()).await?;
        } else if let Some(name) = &step.routine {
            engine.order_routine(RoutineOrder::Run, name).await?;
        } else if let Some(span) = &step.wait {
            let end = self.clock.now() + parse_duration(span)?;
            while self.clock.now() < end {
                self.clock.advance(
                    self.next_timer().await?.unwrap_or(Duration::MAX).min(end.since(self.clock.now())),
                );
                self.settle().await?;
            }
        }
        Ok(None)
    }

    fn as_person(&self, from: Option<&str>) -> Result<Engine> {
        let (fleet, name) = (self.engine.fleet(), from.unwrap_or("admin"));
        let role = match (fleet.people.get(name), name) {
            (Some(person), _) => person.role,
            (None, "admin") => return Ok(self.engine.clone()),
            (None, "member") => Role::Member,
            (None, "guest") => Role::Guest,
            _ => bail!("`from` is someone in `people`, or else admin, member or guest"),
        };
        Ok(self.engine.acting_as(Requester {
            person: name.to_owned(),
            name: name.to_owned(),
            role,
            account: None,
        }))
    }

    async fn settle(&self) -> Result<()> {
        let mut activity = self.engine.subscribe();
        loop {
            // A transaction, so that no commit falls between two of these reads.
            let mut tx = self.store.begin("scenario", || self.clock.now()).await?;
            let at_work =
                tx.count_open_runs(RunState::Running).await? + tx.count_open_runs(RunState::Queued).await?;
            let next = tx.next_timer().await?.map(|due| due.since(self.clock.now()));
            let retrying = !tx.runs_waiting_for(Wait::Retry).await?.is_empty();
            drop(tx);
            match next {
                _ if at_work > 0 || next == Some(Duration::ZERO) => {
                    drop(timeout(LOOK_AGAIN, activity.recv()).await)
                }
                // A real provider has asked for a real pause.
                Some(pause) if retrying => {
                    tokio::time::sleep(pause).await;
                    self.clock.advance(pause);
                }
                _ => return Ok(()),
            }
        }
    }

    async fn observe(&mut self, step: &Step) -> Result<Seen> {
        let (fleet, mut reader) = (self.engine.fleet(), self.store.read().await?);
        let (last_message, last_entry, before) = &mut self.read;
        let files = self.workspace.as_ref().map(Workspace::texts).transpose()?.unwrap_or_default();
        let mut seen = Seen { asked: self.script.end(), files, ..Seen::default() };

        let mut messages = Vec::new();
        for name in fleet.bots.keys().chain(fleet.rooms.keys()) {
            // The admins' threads are in the workspace with no name, and each other person's in their own.
            for workspace in fleet
                .people
                .keys()
                .map(String::as_str)
                .chain(["", "member", "guest"])
                .collect::<BTreeSet<_>>()
            {
                let channel = Address::channel(PLATFORM, workspace, name.as_str());
                messages.extend(reader.channel_log(&channel, *last_message, u32::MAX).await?);
            }
        }
        messages.sort_by_key(|message| message.id);
        *last_message = messages.last().map_or(*last_message, |last| last.id);
        let posts = messages.into_iter().skip(step.earlier.as_ref().map_or(0, Vec::len));
        let posts = posts.filter(|message| !matches!(message.source, Source::Person | Source::Command));
        seen.posts =
            posts.map(|message| Post { by_bot: message.source == Source::Bot, text: message.text }).collect();

        let mut runs = reader.runs(None, RunId(i64::MAX), u32::MAX).await?;
        runs.reverse();
        let mut calls = Vec::new();
        for run in runs.iter().filter(|run| !before.contains(run)) {
            if run.parent.is_none() {
                seen.owner = Some(run.bot.to_string());
            }
            if run.state == RunState::Failed || run.waiting_for == Some(Wait::Provider) {
                let why = run.reason.as_deref().unwrap_or("its model is not available");
                seen.failures.push(format!("{} could not finish: {why}", run.bot));
            }
            let mut made = Vec::new();
            for entry in reader.entries_of(run).await? {
                match entry.body {
                    Body::Assistant { calls, .. } => made = calls,
                    Body::ToolResult { call_id, content, is_error, .. } if entry.id > *last_entry => {
                        let tool = made.iter().find(|call| call.id == call_id).map(|call| call.name.clone());
                        calls.push((
                            entry.id,
                            Call {
                                tool: tool.unwrap_or_default(),
                                error: is_error.then(|| content.render()),
                            },
                        ));
                    }
                    _ => {}
                }
            }
        }
        calls.sort_by_key(|(id, _)| *id);
        (*last_entry, *before) = (calls.last().map_or(*last_entry, |(id, _)| *id), runs);
        seen.calls = calls.into_iter().map(|(_, call)| call).collect();
        Ok(seen)
    }
}

fn headers(step: &Step) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in step.headers.iter().flatten() {
        let header = HeaderName::try_from(name).ok().zip(value.parse().ok());
        let (name, value) =
            header.with_context(|| format!("{name:?} with this value is not a valid header"))?;
        headers.insert(name, value);
    }
    headers.insert(AUTHORIZATION, format!("Bearer {WEBHOOK_TOKEN}").parse()?);
    Ok(headers)
}
