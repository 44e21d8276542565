//! One trial, from an empty store to the final reckoning.

use std::sync::Arc;
use std::time::{Duration, Instant};

use baton_config::Fleet;
use baton_protocol::{Choice, Event};
use baton_service::api::Decision;
use baton_service::api::{self, Rejected, RoutineOrder, Submission};
use baton_store::Crash;
use http::{HeaderMap, HeaderName};
use serde_json::json;

use crate::companion::Companion;
use crate::dice::Dice;
use crate::fleet::{self, BOTS, WEBHOOK_TOKEN};
use crate::outside::{hostile, log};
use crate::process::Process;
use crate::rules::{self, Books, Broken, Rule, ensure};
use crate::scenario::Scenario;
use crate::step::Step;
use crate::storage::Storage;
use crate::tally::Group;
use crate::world::{MINUTE, State, Weather, World};
use crate::{Failure, Passed};

const STEPS: usize = 24;
/// Of the steps, in percent: the next one comes while the engine is still at work on it.
const HASTY: usize = 25;
/// How often the clock may have to move, at the end, before all work is done.
const MOST_WAITS: usize = 100;
const COMPANIONS: usize = 2;
/// Real time, in which the engine must be back after its connections were cut.
const RECONNECTING: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub enum Plan {
    Seed(u64),
    /// With one crash, after `spared` commits.
    Scenario {
        scenario: &'static Scenario,
        spared: usize,
        crash: Crash,
    },
}

pub fn run(plan: Plan, postgres: Option<&str>) -> Result<Passed, Box<Failure>> {
    let (world, trial, replay) = match plan {
        Plan::Seed(seed) => {
            let store = if postgres.is_some() { " --postgres URL" } else { "" };
            (World::new(seed, None), format!("seed {seed}"), format!("--seeds {seed} --repeat 20{store}"))
        }
        Plan::Scenario { scenario: Scenario { name, script, .. }, spared, crash } => {
            let trial = format!("scenario {name} with a crash {crash:?} commit {}", spared + 1);
            (World::new(0, Some(*script)), trial, format!("--sweep {name}"))
        }
    };
    let (world, storage) = (Arc::new(world), Storage::new(postgres));
    log::follow(&world);
    let result = Trial { world: world.clone(), books: Books::default(), process: None, storage }.play(plan);

    let state = std::mem::take(&mut *world.state());
    match result {
        Ok(()) => Ok(Passed { tally: state.tally, journal: state.journal }),
        Err(broken) => Err(Box::new(Failure { trial, broken, journal: state.journal, replay })),
    }
}

struct Trial {
    world: Arc<World>,
    books: Books,
    process: Option<Process>,
    storage: Storage,
}

impl Trial {
    fn play(mut self, plan: Plan) -> Result<(), Broken> {
        match plan {
            Plan::Seed(seed) => self.improvise(seed)?,
            Plan::Scenario { scenario, spared, crash } => {
                self.world.count(Group::Trial, scenario.name);
                self.world.state().crashes.push_back((spared, crash));
                self.set_fleet(&[]);
                self.settle()?;
                (scenario.steps)()
                    .iter()
                    .try_for_each(|step| self.take(step).and_then(|()| self.settle()))?;
            }
        }
        self.wind_down()?;
        self.kill();
        ensure!(Secrets, !self.storage.holds_secret(), "the store holds a secret");
        if let Plan::Scenario { scenario, .. } = plan {
            let tally = &self.world.state().tally;
            let missed = scenario.reaches.iter().find(|what| tally.get(Group::Reached, what) == 0);
            ensure!(Stored, missed.is_none(), "the scenario never comes to {missed:?}");
        }
        Ok(())
    }

    fn improvise(&mut self, seed: u64) -> Result<(), Broken> {
        let mut dice = Dice::new(seed, "the start");
        let (weather, edits) = (Weather::random(&mut dice), fleet::random_edits(&mut dice));
        self.world.count(Group::Trial, "seeds");
        self.world.note(format!("{weather:?}, {edits:?}"));
        self.world.state().weather = weather;
        self.set_fleet(&edits);
        self.settle()?;
        for _ in 0..STEPS {
            let (mut dice, _) = self.world.dice("a step");
            let step = Step::random(&mut dice, &self.books, &self.world.state(), self.is_shared());
            self.take(&step)?;
            if dice.chance(HASTY) {
                let turns = dice.below(30);
                self.world.note(format!("the next step comes after {turns} turns of the scheduler"));
                self.attempt(async |it| {
                    for _ in 0..turns {
                        tokio::task::yield_now().await;
                    }
                    if it.store.is_shared() {
                        tokio::time::sleep(Duration::from_millis(turns as u64)).await;
                    }
                    Ok(())
                })?;
            } else if !matches!(step, Step::CrashIn(..)) {
                self.settle()?;
            }
        }
        self.settle()
    }

    fn take(&mut self, step: &Step) -> Result<(), Broken> {
        let (world, now) = (self.world.clone(), self.world.clock.now());
        world.count(Group::Step, step.kind());
        world.state().journal.push(format!("{now} {step:?}"));
        match *step {
            Step::Post(who, place, ref text) => {
                world.change(|state| state.chat.write(who.author(), place.address(who), text, now));
            }
            Step::Duplicate(post) | Step::Reword(post) | Step::Delete(post) => world.change(|state| {
                let mut post = state.chat.written[post].clone();
                let address = post.address.clone();
                let event = match step {
                    Step::Duplicate(_) => Event::Posted(post),
                    Step::Reword(_) => {
                        (post.text, post.sent_at) = (post.text + " now", now);
                        Event::Edited(post)
                    }
                    _ => {
                        state.chat.deleted.insert(post.id.clone());
                        Event::Deleted { address: address.clone(), post: post.id }
                    }
                };
                state.chat.announce(&address, &event);
            }),
            Step::Click(who, index) => world.change(|state| {
                let mut seen = state.chat.posts.iter().filter(|post| who.reads(&post.delivery.address));
                let offer = seen.rfind(|post| !post.delivery.part.choices.is_empty());
                if let Some((address, post)) = offer.map(|it| (it.delivery.address.clone(), it.id.clone())) {
                    state.chat.announce(
                        &address,
                        &Event::Chosen(Choice::new(address.clone(), post, index, who.author())),
                    );
                }
            }),
            Step::Submit { to, id } => {
                let (to, thread, id) = (to.to_owned(), "t".to_owned(), Some(format!("m{id}")));
                let submission =
                    Submission { to, thread, id, text: "Please".to_owned(), ..Submission::default() };
                self.attempt(async |it| answered(it.engine.submit(submission.clone()).await))?;
            }
            Step::Webhook { build, red } => self.webhook(format!("build{build}"), red)?,
            Step::Decide(id, yes) => self.attempt(async |it| {
                answered(it.engine.decide(id, if yes { Decision::Yes(None) } else { Decision::No }, "").await)
            })?,
            Step::Pause(bot, paused) => {
                self.attempt(async |it| pause(it, bot, paused).await)?;
            }
            Step::Reload(ref edits) => {
                let fleet = self.set_fleet(edits);
                self.attempt(async |it| {
                    it.engines().iter().for_each(|(engine, _)| engine.reload(Ok(fleet.clone())));
                    Ok(())
                })?;
            }
            Step::Wait(minutes) => world.clock.advance(minutes * MINUTE),
            Step::Disconnect(account, outage) => world.change(|state| {
                let link = state.chat.link(account);
                (link.cut, link.outage) = (true, outage);
            }),
            Step::CrashIn(spared, crash) => world.state().crashes.push_back((spared, crash)),
            Step::Kill(minutes) => {
                self.kill();
                world.clock.advance(minutes * MINUTE);
            }
            Step::Burst { to, threads, id } => self.attempt(async |it| burst(it, to, threads, id).await)?,
            Step::KillCompanion => {
                let killed = self.process.as_mut().and_then(|process| process.companions.pop());
                killed.into_iter().for_each(|companion| self.bury(companion));
            }
            Step::CutDatabase => self.storage.cut(),
            Step::Shutdown => {
                self.settle()?;
                self.attempt(async |it| {
                    it.engine.shutdown().await;
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn webhook(&mut self, build: String, red: bool) -> Result<(), Broken> {
        let headers =
            [("authorization", format!("Bearer {WEBHOOK_TOKEN}")), ("idempotency-key", build.clone())];
        let headers =
            headers.map(|(name, value)| (HeaderName::from_static(name), value.parse().expect("ASCII")));
        let (headers, body) =
            (HeaderMap::from_iter(headers), json!({ "build": build, "red": red, "log": hostile() }));
        self.attempt(async |it| {
            match it.engine.webhook("ci", &headers, body.to_string().as_bytes()).await {
                Ok(_) => Ok(()),
                Err(Rejected::Store(error)) => Err(error.into()),
                Err(rejected) => Err(Rule::Stored.broken(format!("a webhook is rejected: {rejected}"))),
            }
        })?;
        self.world.state().witness.builds.insert(build);
        Ok(())
    }

    /// Ends the faults, lifts what only a person can, and lets the clock run until all work is done.
    fn wind_down(&mut self) -> Result<(), Broken> {
        let world = self.world.clone();
        world.change(|state| {
            state.journal.push("The faults stop.".to_owned());
            state.weather = Weather::default();
            state.chat.accounts.values_mut().for_each(|link| link.outage = 0);
        });
        for waits in 0.. {
            self.attempt(let_go)?;
            self.settle()?;
            let done = self.attempt_on_books(async |it, books| {
                let open = rules::is_all_done(&world, &it.store, books).await.err();
                match open {
                    Some(open) if open.rule == Rule::Sound || waits == MOST_WAITS => Err(open),
                    Some(_) => Ok(Some(it.store.read().await?.next_timer().await?)),
                    None => rules::reckon(&world, &it.store, books).await.map(|()| None),
                }
            })?;
            let Some(next_timer) = done else { break };
            let is_waiting = |state: &State| {
                !state.calls.is_empty() || state.chat.accounts.values().any(|link| !link.listening)
            };
            let wait =
                next_timer.filter(|_| !is_waiting(&world.state())).map(|due| due.since(world.clock.now()));
            let minutes = wait.unwrap_or(MINUTE).as_millis().div_ceil(MINUTE.as_millis()) as u32;
            self.take(&Step::Wait(minutes))?;
        }
        Ok(())
    }

    fn set_fleet(&self, edits: &[fleet::Edit]) -> Fleet {
        let fleet = fleet::edited(edits);
        self.world.state().witness.fleets.push(Arc::new(fleet.clone()));
        fleet
    }

    /// Lets the engine come to rest, and checks the rules.
    fn settle(&mut self) -> Result<(), Broken> {
        let world = self.world.clone();
        self.attempt_on_books(async |it, books| {
            it.rest().await?;
            rules::audit(&world, &it.store, books, true).await
        })
    }

    /// Asks again after each crash or lost connection, as any client would.
    fn attempt<T>(&mut self, ask: impl AsyncFn(&Process) -> Result<T, Broken>) -> Result<T, Broken> {
        self.attempt_on_books(async |process, _| ask(process).await)
    }

    fn attempt_on_books<T>(
        &mut self,
        ask: impl AsyncFn(&Process, &mut Books) -> Result<T, Broken>,
    ) -> Result<T, Broken> {
        let mut refused_at = None;
        loop {
            let wanted = if self.is_shared() { COMPANIONS } else { 0 };
            match &self.process {
                Some(process) if process.has_crashed() || process.companions.len() < wanted => self.mend()?,
                Some(process) => match process.run(ask(process, &mut self.books)) {
                    Ok(Some(answer)) => return Ok(answer),
                    Ok(None) => {}
                    Err(broken)
                        if log::is_from_a_cut(&self.world, &broken.to_string())
                            && refused_at.get_or_insert_with(Instant::now).elapsed() < RECONNECTING =>
                    {
                        process.run_until(async { tokio::time::sleep(RECONNECTING / 1000).await });
                    }
                    Err(broken) => return Err(broken),
                },
                None => self.process = Some(self.start(true)?),
            }
        }
    }

    fn is_shared(&self) -> bool {
        self.storage.options.database.is_some()
    }

    /// Starts one replica in the place of one that has died. The others work on meanwhile.
    fn mend(&mut self) -> Result<(), Broken> {
        let Some(mut process) = self.process.take() else { return Ok(()) };
        let mut companions = std::mem::take(&mut process.companions);
        for dead in Vec::from_iter(companions.extract_if(.., |companion| companion.store.is_closed())) {
            self.bury(dead);
        }
        if process.store.is_closed() {
            let holder = process.store.holder().to_owned();
            process.kill();
            self.storage.expire(&holder);
            process = self.start(true)?;
        } else {
            // It may be within a transaction, which the new one would wait for.
            let (started, is_done) = tokio::sync::oneshot::channel::<()>();
            let (world, running) = (self.world.clone(), &process);
            let new = std::thread::scope(|scope| {
                scope.spawn(move || {
                    log::follow(&world);
                    running.run_until(is_done);
                });
                let new = self.start(false);
                drop(started);
                new
            });
            companions.push(Companion::of(new?, self.world.clone()));
        }
        process.companions = companions;
        self.process = Some(process);
        Ok(())
    }

    /// With `audits`, it checks the rules on what the last process left behind, before it can mend anything.
    fn start(&mut self, audits: bool) -> Result<Process, Broken> {
        let fleet = self.world.state().witness.fleets.last().map(|fleet| Fleet::clone(fleet));
        let process = Process::open(&self.world, &self.storage.options, fleet.expect("a fleet is set"))?;
        let starting = async {
            if audits {
                rules::audit(&self.world, &process.store, &mut self.books, false).await?;
            }
            Ok(process.engine.start().await?)
        };
        process.run(starting)?;
        Ok(process)
    }

    fn bury(&self, companion: Companion) {
        let holder = companion.store.holder().to_owned();
        drop(companion);
        self.storage.expire(&holder);
    }

    /// Every replica.
    fn kill(&mut self) {
        let Some(mut process) = self.process.take() else { return };
        let (holder, companions) =
            (process.store.holder().to_owned(), std::mem::take(&mut process.companions));
        process.kill();
        self.storage.expire(&holder);
        companions.into_iter().for_each(|companion| self.bury(companion));
    }
}

async fn burst(process: &Process, to: &str, threads: usize, id: usize) -> Result<(), Broken> {
    let mut sent = Vec::new();
    for (number, (engine, runtime)) in process.engines().into_iter().enumerate() {
        for thread in 0..threads {
            // Two of the three send the same message.
            let (thread, id) = (format!("b{thread}"), Some(format!("m{id}-{}", number / 2)));
            let submission = Submission {
                to: to.to_owned(),
                thread,
                id,
                text: "Please".to_owned(),
                ..Submission::default()
            };
            let engine = engine.clone();
            sent.push(runtime.spawn(async move { engine.submit(submission).await }));
        }
    }
    for answer in futures::future::join_all(sent).await {
        answered(answer.unwrap_or_else(|_| Err(baton_store::Error::Closed.into())))?;
    }
    Ok(())
}

/// Releases the holds and resumes the bots, and pauses the schedules, which would never end.
async fn let_go(process: &Process) -> Result<(), Broken> {
    let mut reader = process.store.read().await?;
    let (holds, pauses, routines) = (reader.holds().await?, reader.pauses().await?, reader.routines().await?);
    drop(reader);
    for hold in holds {
        answered(process.engine.release_hold(&hold.name).await)?;
    }
    for bot in BOTS.into_iter().filter(|bot| pauses.iter().any(|pause| pause.bot == *bot)) {
        pause(process, bot, false).await?;
    }
    for routine in routines.iter().filter(|routine| routine.next_at.is_some()) {
        answered(process.engine.order_routine(RoutineOrder::Pause, &routine.id).await)?;
    }
    Ok(())
}

async fn pause(process: &Process, bot: &str, paused: bool) -> Result<(), Broken> {
    // Managing a bot takes the fleet's files, which are too slow to read at each start. They lack the edits.
    let (engine, edited) = (&process.engine, Fleet::clone(&process.engine.fleet()));
    // So for a moment the fleet without them is in force.
    process.world.state().witness.fleets.extend([fleet::edited(&[]), edited.clone()].map(Arc::new));
    engine.load_files(fleet::recipe()).await?.map_err(|problems| Rule::Sound.broken(problems))?;
    engine.reload(Ok(edited));
    answered(engine.pause_bot(bot, paused).await)
}

/// A refusal is an answer too, as when an approval has ended meanwhile.
fn answered<T>(result: api::Result<T>) -> Result<(), Broken> {
    match result {
        Err(api::Error::Store(error)) => Err(error.into()),
        _ => Ok(()),
    }
}
