//! A bot's own X display. A copy of this program runs inside the computer's sandbox, as the `session` that starts
//! the display and acts on it. The display's sockets are in that sandbox alone.

#[cfg(unix)]
mod display;
#[cfg(unix)]
mod keys;
#[cfg(unix)]
mod session;
#[cfg(unix)]
mod tree;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use baton_ports::outflow::Limits;
use baton_sandbox::{Access, on_path};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::{Instant, sleep, timeout};

#[cfg(unix)]
pub(crate) use self::session::serve;
use crate::lines::Lines;
use crate::request::desktop::{Action, Seen};
use crate::shell::{self, Grants, Pipes, Process, Program};
use crate::workspace::Workspace;
use crate::{Caps, DesktopCall, Ending, Owned, Ran, Settings};

pub(crate) const ARGUMENT: &str = "run_desktop";
const IDLE: Duration = Duration::from_secs(30 * 60);
const COUNT_EVERY: Duration = Duration::from_secs(10);
const UNSAVED: &str = "A file has become private to another conversation, so the desktop has to start afresh, but a \
                       window has unsaved work. Press Ctrl+S, or `hand_over` for a person to save it. Then try again.";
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

type Place = tokio::sync::Mutex<Option<Desktop>>;

/// By screen. A bot has one for each set of readers, and the one that it used last is at the end.
#[derive(Default)]
pub(crate) struct Desktops(Mutex<HashMap<String, Places>>);
type Places = Vec<(Option<String>, Arc<Place>)>;

struct Desktop {
    process: Process,
    lines: Lines<ChildStdout, ChildStdin>,
    /// Its sandbox was made for these.
    hidden: Vec<String>,
    calls: u64,
    used_at: Instant,
}

impl Desktops {
    pub async fn serve(
        &self,
        settings: &Settings,
        workspace: Workspace,
        call: DesktopCall,
        limits: &Limits,
    ) -> Result<Option<(Seen, Ran)>, String> {
        let DesktopCall { screen, action, caps, owned } = call;
        let Some(place) = self.place(screen, caps.map(|_| &limits.private_to)) else { return Ok(None) };
        let mut held = place.lock().await;
        let Some(caps) = caps else {
            let seen = if held.is_some() { Some(exchange(&mut held, &action).await?) } else { None };
            return Ok(seen.map(|seen| (seen, Ran::ended(Ending::Exit(0)))));
        };
        if !shell::can_keep_to(settings, &workspace, limits) {
            return Ok(Some((Seen::default(), shell::not_run())));
        }
        // Its programs could reach a file that has become private since it started.
        let is_outdated = |desktop: &Desktop| {
            workspace.hidden_now().iter().any(|(path, _)| !desktop.hidden.iter().any(|known| known == path))
        };
        let was_closed = held.as_ref().is_some_and(is_outdated) && !action.opens_nothing();
        if was_closed && !close(&mut held).await {
            return Err(UNSAVED.to_owned());
        }
        if held.is_none() {
            *held = Some(Desktop::start(settings, &workspace, caps, &owned, limits)?);
            tokio::spawn(watch(Arc::downgrade(&place)));
        }
        // Only these pass the gate as a way out.
        if !matches!(action, Action::Read | Action::Screenshot | Action::Scroll { .. }) {
            held.iter().for_each(|desktop| desktop.process.limit_sites(limits.sites.as_deref()));
        }

        let before = workspace.with(Workspace::snapshot).await?;
        let mut seen = exchange(&mut held, &action).await?;
        if was_closed {
            seen.text.insert_str(
                0,
                "(The desktop was started afresh, as a file has become private to another conversation.)\n",
            );
        }
        let mut ran = Ran::ended(Ending::Exit(0));
        (ran.changed, ran.removed) = workspace.with(move |files| files.snapshot().since(&before)).await?;
        (ran.unreached, ran.refusals) =
            held.as_ref().map(|desktop| desktop.process.turned_away()).unwrap_or_default();
        Ok(Some((seen, ran)))
    }

    /// The place for these readers, or without any the one that was used last.
    fn place(&self, screen: String, readers: Option<&Option<String>>) -> Option<Arc<Place>> {
        let mut all = self.lock();
        let places = all.entry(screen).or_default();
        if let Some(readers) = readers {
            let known = places.extract_if(.., |(theirs, _)| theirs == readers).last();
            places.push(known.unwrap_or_else(|| (readers.clone(), Arc::default())));
        }
        places.last().map(|(_, place)| place.clone())
    }

    pub fn is_empty(&self) -> bool {
        self.lock().values().flatten().all(|(_, place)| place.try_lock().is_ok_and(|held| held.is_none()))
    }

    pub fn close(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Places>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Desktop {
    fn start(
        settings: &Settings,
        workspace: &Workspace,
        caps: Caps,
        owned: &[Owned],
        limits: &Limits,
    ) -> Result<Self, String> {
        check()?;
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
        let started = Process::start(settings, workspace, program, caps, owned, limits)?;
        let (mut process, output) = started.ok_or("The desktop cannot be kept to its limits.")?;
        process.limit_sites(Some(&[]));
        let lines = Lines::new(output, process.input.take().ok_or("The desktop has no input.")?);
        let hidden = workspace.hidden_now().into_iter().map(|(path, _)| path.to_owned()).collect();
        Ok(Self { process, lines, hidden, calls: 0, used_at: Instant::now() })
    }
}

/// A desktop that has ended is taken out of its place.
async fn exchange(place: &mut Option<Desktop>, action: &Action) -> Result<Seen, String> {
    let desktop = place.as_mut().ok_or("The desktop is not running.")?;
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
    *place = None;
    Err(format!("The desktop has ended. {ending} {complaint}").trim_end().to_owned())
}

/// False if a window would not close, as one with unsaved work does not. The desktop then stays.
async fn close(place: &mut Option<Desktop>) -> bool {
    if exchange(place, &Action::Close).await.is_ok() {
        *place = None;
    }
    place.is_none()
}

/// Stops a desktop that is idle, or that has outgrown its caps.
async fn watch(place: Weak<Place>) -> Option<()> {
    loop {
        sleep(COUNT_EVERY).await;
        let place = place.upgrade()?;
        let mut held = place.lock().await;
        let desktop = held.as_mut()?;
        let has_ended =
            timeout(Duration::from_millis(100), desktop.process.ending(COUNT_EVERY)).await.is_ok();
        if has_ended {
            *held = None;
        } else if desktop.used_at.elapsed() > IDLE {
            close(&mut held).await;
        }
    }
}
