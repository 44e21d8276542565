//! A bot's own X display. A copy of this program runs inside the computer's sandbox, as the `session` that starts
//! the display and acts on it. The display's sockets are in that sandbox alone.

#[cfg(unix)]
mod display;
#[cfg(unix)]
mod keys;
mod notes;
#[cfg(unix)]
mod session;
#[cfg(unix)]
mod tree;
#[cfg(unix)]
mod windows;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use baton_sandbox::{Access, on_path};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

pub(crate) use self::notes::unlabelled;
#[cfg(unix)]
pub(crate) use self::session::serve;
use crate::lines::Lines;
use crate::privacy::{Tenant, Turn, Turns, Visit};
use crate::request::desktop::{Action, Seen};
use crate::shell::{self, Grants, Pipes, Process, Program};
use crate::workspace::Workspace;
use crate::{DesktopCall, Ending, Ran};

pub(crate) const ARGUMENT: &str = "run_desktop";
const IDLE: Duration = Duration::from_secs(30 * 60);
const COUNT_EVERY: Duration = Duration::from_secs(10);
const NOT_RUNNING: &str = "The desktop is not running.";
/// Each with its package on Debian.
const PROGRAMS: [(&str, &str); 3] =
    [("Xtigervnc", "tigervnc-standalone-server"), ("openbox", "openbox"), ("dbus-daemon", "dbus")];
const ACCESSIBILITY: &str = "/usr/share/dbus-1/services/org.a11y.Bus.service";
/// What desktop programs need of /etc.
const SETTINGS: [&str; 5] = ["/etc/X11", "/etc/dbus-1", "/etc/gtk-3.0", "/etc/libreoffice", "/etc/xdg"];

#[cfg(not(unix))]
pub(crate) async fn serve() -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

/// Names what is missing on this machine.
pub(crate) fn check() -> Result<(), String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let missing =
        PROGRAMS.iter().filter(|(program, _)| on_path(program, &path).is_none()).map(|(_, package)| *package);
    let missing: Vec<&str> =
        missing.chain((!std::path::Path::new(ACCESSIBILITY).exists()).then_some("at-spi2-core")).collect();
    if missing.is_empty() {
        Ok(())
    } else {
        Err(format!("The desktop is off until these are installed: {}.", missing.join(", ")))
    }
}

type Seat = tokio::sync::Mutex<Option<Desktop>>;

/// By screen. A bot has one for each set of readers, and the one that it used last is at the end.
#[derive(Default)]
pub(crate) struct Desktops(Mutex<HashMap<String, Seats>>);
type Seats = Vec<(Option<String>, Arc<Seat>)>;

struct Desktop {
    process: Process,
    lines: Lines<ChildStdout, ChildStdin>,
    tenant: Tenant,
    calls: u64,
    used_at: Instant,
}

impl Desktops {
    /// A person's request, to the desktop that was used last. `None` if that is not running.
    pub async fn show(&self, turns: &Turns, call: DesktopCall) -> Result<Option<Seen>, String> {
        let Some(seat) = self.lock().get(&call.screen).and_then(|seats| Some(seats.last()?.1.clone())) else {
            return Ok(None);
        };
        let Some(_turn) = take_turn(turns, &seat).await else { return Ok(None) };
        let mut held = seat.lock().await;
        if held.is_some() { exchange(&mut held, &call.action).await.map(Some) } else { Ok(None) }
    }

    /// A bot's call.
    pub async fn serve(&self, visit: Visit<'_>, call: DesktopCall) -> Result<(Seen, Ran), String> {
        let Visit { settings, workspace, turn, limits } = visit;
        if !shell::can_keep_to(settings, workspace, limits) {
            return Ok((Seen::default(), shell::not_run()));
        }
        let seat = self.seat(&call.screen, &limits.private_to);
        let mut held = seat.lock().await;
        // The fleet has turned `shared_files` on or off, and a tenant cannot change its place.
        held.take_if(|desktop| desktop.tenant.place().is_private() != turn.place.is_private());
        if let Some(desktop) = held.as_mut() {
            desktop.tenant.hide(workspace.hidden());
        } else {
            *held = Some(Desktop::start(visit, &call).await?);
            tokio::spawn(watch(turn.turns.clone(), Arc::downgrade(&seat)));
        }
        let action = call.action;
        // Only these pass the gate as a way out.
        if !matches!(action, Action::Read | Action::Screenshot | Action::Scroll { .. }) {
            held.iter().for_each(|desktop| desktop.process.limit_sites(limits.sites.as_deref()));
        }

        let before = workspace.with(Workspace::snapshot).await?;
        let seen = exchange(&mut held, &action).await?;
        let mut ran = Ran::ended(Ending::Exit(0));
        (ran.changed, ran.removed) = workspace.with(move |files| files.snapshot().since(&before)).await?;
        if let Some(desktop) = held.as_mut() {
            (ran.unreached, ran.refusals) = desktop.process.turned_away();
            ran.written = desktop.tenant.hand_in().await?;
        }
        Ok((seen, ran))
    }

    /// The one for these readers, which now counts as used last.
    fn seat(&self, screen: &str, readers: &Option<String>) -> Arc<Seat> {
        let mut all = self.lock();
        let seats = all.entry(screen.to_owned()).or_default();
        let known = seats.extract_if(.., |(theirs, _)| theirs == readers).last();
        let seat = known.map(|(_, seat)| seat).unwrap_or_default();
        seats.push((readers.clone(), seat.clone()));
        seat
    }

    pub fn is_empty(&self) -> bool {
        self.lock().values().flatten().all(|(_, seat)| seat.try_lock().is_ok_and(|held| held.is_none()))
    }

    pub fn close(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Seats>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Desktop {
    async fn start(visit: Visit<'_>, call: &DesktopCall) -> Result<Self, String> {
        let (Visit { settings, workspace, limits, .. }, DesktopCall { screen, caps, owned, .. }) =
            (visit, call);
        check()?;
        let caps = caps.ok_or("Only a bot can start a desktop.")?;
        let own = baton_sandbox::relay::own_program().ok_or("This program has no desktop.")?;
        let shown = SETTINGS
            .iter()
            .map(Into::into)
            .chain([own.to_owned()])
            .map(|path| (path, Access::Read))
            .collect();
        let words = vec![own.to_string_lossy().into_owned(), ARGUMENT.to_owned()];
        let program = Program {
            words,
            variables: Default::default(),
            pipes: Pipes::Protocol,
            grants: Grants { shown, ..Grants::default() },
        };
        let tenant = Tenant::begin(visit, notes::path(settings, limits, screen), drop).await?;
        let started = Process::start(settings, workspace, program, caps, owned, limits)?;
        let (mut process, output) = started.ok_or("The desktop cannot be kept to its limits.")?;
        process.limit_sites(Some(&[]));
        let lines = Lines::new(output, process.input.take().ok_or("The desktop has no input.")?);
        Ok(Self { process, lines, tenant, calls: 0, used_at: Instant::now() })
    }
}

/// The desktop goes on while this is held. `None` if it is not running.
async fn take_turn(turns: &Turns, seat: &Seat) -> Option<Arc<Turn>> {
    let place = seat.lock().await.as_ref()?.tenant.place().clone();
    Some(turns.for_call(place).await)
}

/// Has the desktop stand still or go on, as the turns require. One that cannot is taken out of its seat.
async fn follow_turns(seat: &mut Option<Desktop>) -> Result<&mut Desktop, String> {
    let desktop = seat.as_mut().ok_or(NOT_RUNNING)?;
    match desktop.tenant.follow(&mut desktop.process).await {
        Ok(()) if desktop.tenant.may_run() => desktop.process.go_on(),
        Ok(()) => {}
        Err(why) => {
            *seat = None;
            return Err(format!("The desktop has ended. {why}"));
        }
    }
    Ok(seat.as_mut().ok_or(NOT_RUNNING)?)
}

/// The caller has the turn. A desktop that has ended is taken out of its seat.
async fn exchange(seat: &mut Option<Desktop>, action: &Action) -> Result<Seen, String> {
    let desktop = follow_turns(seat).await?;
    desktop.calls += 1;
    if !matches!(action, Action::Watch) {
        desktop.used_at = Instant::now();
    }
    desktop.lines.send(&(desktop.calls, action)).await.ok();
    let ending = loop {
        tokio::select! {
            answer = desktop.lines.next::<(u64, Result<Seen, String>)>() => match answer {
                Some((call, answer)) if call == desktop.calls => return answer,
                // Its caller has stopped waiting.
                Some(_) => {}
                None => break String::new(),
            },
            ending = desktop.process.ending(COUNT_EVERY) => break ending.to_string(),
        }
    };
    let complaint = desktop.process.kill().await;
    *seat = None;
    Err(format!("The desktop has ended. {ending} {complaint}").trim_end().to_owned())
}

/// Keeps a desktop to its turns, and stops one that is idle or has outgrown its caps.
async fn watch(turns: Turns, seat: Weak<Seat>) -> Option<()> {
    let mut counting = interval_at(Instant::now() + COUNT_EVERY, COUNT_EVERY);
    counting.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let change = seat.upgrade()?.lock().await.as_ref()?.tenant.change();
        tokio::select! {
            () = change => follow_turns(&mut *seat.upgrade()?.lock().await).await.map(drop).ok()?,
            _ = counting.tick() => look_after(&turns, &seat.upgrade()?).await?,
        }
    }
}

async fn look_after(turns: &Turns, seat: &Arc<Seat>) -> Option<()> {
    let mut held = seat.lock().await;
    let desktop = held.as_mut()?;
    if timeout(Duration::from_millis(100), desktop.process.ending(COUNT_EVERY)).await.is_ok() {
        *held = None;
    } else if desktop.used_at.elapsed() > IDLE {
        desktop.used_at = Instant::now();
        // Apart, since the desktop has to keep to its turns while this waits for one.
        tokio::spawn(close(turns.clone(), seat.clone()));
    }
    Some(())
}

/// The desktop stays if a window would not close, as one with unsaved work does not.
async fn close(turns: Turns, seat: Arc<Seat>) {
    let _turn = take_turn(&turns, &seat).await;
    let mut held = seat.lock().await;
    if exchange(&mut held, &Action::Close).await.is_ok() {
        *held = None;
    }
}
