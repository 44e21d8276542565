//! All that outlives a crash, other than the store.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use baton_protocol::Time;
use baton_service::Clock;
use baton_store::{Crash, RunId};
use tokio::sync::Notify;
use tokio::sync::futures::Notified;

use crate::dice::Dice;
use crate::outside::Chat;
use crate::rules::{Broken, Witness};
use crate::scenario::Script;
use crate::tally::{Group, Tally};

/// The clock moves in whole minutes, which hides the jitter in the engine's shorter pauses.
pub const MINUTE: Duration = Duration::from_secs(60);
/// Monday 2027-01-04, 23:00 UTC: an hour before the day's budget renews and a routine is due.
const START: Time = Time::from_millis(1_799_103_600_000);

pub struct World {
    pub clock: Clock,
    /// Stands in for the model's dice, in a scenario.
    pub script: Option<Script>,
    seed: u64,
    state: Mutex<State>,
    /// Wakes those who wait in the order in which they came, where a `watch` would shuffle them.
    pulse: Notify,
}

#[derive(Default)]
pub struct State {
    pub weather: Weather,
    pub chat: Chat,
    pub witness: Witness,
    pub tally: Tally,
    pub journal: Vec<String>,
    /// The first rule that a call broke.
    pub broken: Option<Broken>,
    /// The crashes to come, each with the number of commits that it spares first.
    pub crashes: VecDeque<(usize, Crash)>,
    /// The calls under way. A slow one has its run, and the time at which it returns.
    pub calls: BTreeMap<usize, Option<(RunId, Time)>>,
    /// How often [`World::change`] has been called.
    pub changes: u64,
    /// How often each decision has come up.
    rolls: BTreeMap<String, usize>,
}

/// Each in percent of calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weather {
    pub model_faults: usize,
    pub platform_faults: usize,
    pub slow_calls: usize,
    /// Replies that call tools.
    pub zeal: usize,
    /// Texts that are long enough to be shown as drafts.
    pub long_texts: usize,
}

impl Weather {
    /// Some trials have none of a fault, and so get further with the others.
    pub fn random(dice: &mut Dice) -> Self {
        Self {
            model_faults: dice.pick(&[0, 10, 25, 60]),
            platform_faults: dice.pick(&[0, 10, 25, 60]),
            slow_calls: dice.pick(&[0, 25, 60]),
            zeal: dice.pick(&[45, 65]),
            long_texts: dice.pick(&[10, 10, 70]),
        }
    }
}

impl World {
    pub fn new(seed: u64, script: Option<Script>) -> Self {
        Self { clock: Clock::manual(START), script, seed, state: Mutex::default(), pulse: Default::default() }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, and has whoever waits on it look again.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        state.changes += 1;
        self.pulse.notify_waiters();
        change(&mut state)
    }

    /// Ends at the first change after this call, even if it is awaited later.
    pub fn changed(&self) -> Notified<'_> {
        self.pulse.notified()
    }

    /// Also gives how often this decision has come up, this time included.
    pub fn dice(&self, decision: &str) -> (Dice, usize) {
        let nth = self.state().roll(decision);
        (Dice::new(self.seed, &format!("{decision} {nth}")), nth)
    }

    pub fn count(&self, group: Group, what: &str) {
        self.state().tally.count(group, what);
    }

    pub fn note(&self, line: String) {
        self.state().journal.push(format!("      {line}"));
    }

    /// For the parts that the engine calls, which have nobody to return it to.
    pub fn report(&self, broken: Broken) {
        self.change(|state| state.broken = state.broken.take().or(Some(broken)));
    }

    pub fn crash_at(&self, label: &'static str) -> Option<Crash> {
        let crash = self.change(|state| {
            state.tally.count(Group::Commit, label);
            let (spared, _) = state.crashes.front_mut()?;
            match spared.checked_sub(1) {
                Some(fewer) => *spared = fewer,
                None => return state.crashes.pop_front(),
            }
            None
        });
        let (_, crash) = crash?;
        self.count(if crash == Crash::Before { Group::CrashBefore } else { Group::CrashAfter }, label);
        self.note(format!("CRASH: {crash:?} the commit {label:?}"));
        Some(crash)
    }

    pub fn begin_call(&self) -> Call<'_> {
        let mut state = self.state();
        let number = state.roll("a call");
        state.calls.insert(number, None);
        Call { world: self, number }
    }
}

impl State {
    fn roll(&mut self, decision: &str) -> usize {
        let rolls = self.rolls.entry(decision.to_owned()).or_default();
        *rolls += 1;
        *rolls
    }
}

/// A call to a model or a tool, for as long as it is under way.
pub struct Call<'a> {
    world: &'a World,
    number: usize,
}

impl Call<'_> {
    /// A slow call lasts until the clock moves, so the next steps happen in the middle of it.
    pub async fn take_time(&self, run: RunId, dice: &mut Dice) {
        let slow_calls = self.world.state().weather.slow_calls;
        if dice.chance(slow_calls) {
            let due = self.world.clock.now() + MINUTE * dice.pick(&[1, 2, 4]);
            self.world.change(|state| state.calls.insert(self.number, Some((run, due))));
            self.world.clock.sleep_until(due).await;
        }
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.world.change(|state| state.calls.remove(&self.number));
    }
}
