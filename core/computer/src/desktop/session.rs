//! The program inside a desktop's sandbox. It starts the display, the buses and the window manager, and then
//! carries out one action for each line of its input.

use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use baton_ports::screen::{Input, SCREEN};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt as _, BufReader};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

use super::display::{Display, LEFT, RIGHT, WHEEL_DOWN, WHEEL_UP};
use super::tree::Tree;
use crate::lines::Lines;
use crate::request::desktop::{Action, Seen, Target};

pub(super) type Result<T> = std::result::Result<T, Box<dyn Error>>;

const START_TIME: Duration = Duration::from_secs(60);
const CLOSE_TIME: Duration = Duration::from_secs(10);
const LOOK_AGAIN: Duration = Duration::from_millis(50);
/// For a program to show what an action has done. A menu of GTK's may ignore a click in its first half second.
const SETTLE: Duration = Duration::from_millis(600);
const MAX_TYPED: usize = 20_000;
const COOKIE_KIND: &[u8] = b"MIT-MAGIC-COOKIE-1";

struct Session {
    display: Display,
    tree: Tree,
    variables: Vec<(&'static str, String)>,
    folder: TempDir,
}

pub(crate) async fn serve() -> io::Result<()> {
    let started = timeout(START_TIME, Session::start()).await?;
    let mut session = started.map_err(|error| io::Error::other(error.to_string()))?;
    let mut lines = Lines::new(tokio::io::stdin(), tokio::io::stdout());
    while let Some((call, action)) = lines.next::<(u64, Action)>().await {
        lines.send(&(call, session.act(action).await.map_err(|error| error.to_string()))).await?;
    }
    Ok(())
}

impl Session {
    async fn start() -> Result<Self> {
        let (folder, cookie) = (tempfile::tempdir()?, rand::random::<[u8; 16]>());
        std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let in_folder = |name: &str| folder.path().join(name).to_string_lossy().into_owned();
        // For any address and display. Where there is no sandbox, it is what keeps other users out.
        let fields = [b"", &b""[..], COOKIE_KIND, &cookie]
            .map(|field| [&(field.len() as u16).to_be_bytes(), field].concat());
        std::fs::write(in_folder("authority"), [vec![0xff; 2], fields.concat()].concat())?;
        std::fs::create_dir_all("/tmp/.X11-unix").ok();

        let mut server = Command::new("Xtigervnc");
        server.args([
            "-displayfd",
            "1",
            "-auth",
            &in_folder("authority"),
            "-nolisten",
            "tcp",
            "-depth",
            "24",
        ]);
        server.args(["-geometry", &format!("{}x{}", SCREEN.0, SCREEN.1), "-SecurityTypes", "None"]);
        let number = first_line(server.args(["-rfbport", "-1", "-rfbunixpath", &in_folder("vnc")])).await?;
        let display = Display::connect(&number, COOKIE_KIND, &cookie)?;

        let mut variables = vec![
            ("DISPLAY", format!(":{number}")),
            ("XAUTHORITY", in_folder("authority")),
            ("XDG_RUNTIME_DIR", in_folder("")),
        ];
        variables.extend(
            [
                ("GTK_MODULES", "gail:atk-bridge"),
                ("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1"),
                ("ACCESSIBILITY_ENABLED", "1"),
            ]
            .map(|(name, value)| (name, value.to_owned())),
        );
        let mut bus = Command::new("dbus-daemon");
        bus.args([
            "--session",
            "--nofork",
            "--print-address",
            &format!("--address=unix:path={}", in_folder("bus")),
        ]);
        let address = first_line(bus.envs(variables.clone())).await?;
        let tree = Tree::connect(&address).await?;
        variables.push(("DBUS_SESSION_BUS_ADDRESS", address));

        // It claims the display well before it is ready, and can overlook a window that opens in between.
        first_line(Command::new("openbox").args(["--startup", "echo ready"]).envs(variables.clone())).await?;
        Ok(Self { display, tree, variables, folder })
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join("log")
    }

    fn spawn(&self, command: &str) -> io::Result<Child> {
        let log = std::fs::File::create(self.log())?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).envs(self.variables.clone());
        shell.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()
    }

    async fn act(&mut self, action: Action) -> Result<Seen> {
        match action {
            Action::Watch => return Ok(Seen { text: String::new(), jpeg: Some(self.display.picture()?) }),
            Action::Person { input } => return self.obey(input).await.map(|()| Seen::default()),
            Action::Screenshot => {
                return Ok(Seen { text: self.tree.read().await?, jpeg: Some(self.display.picture()?) });
            }
            Action::Read => return Ok(Seen { text: self.tree.read().await?, jpeg: None }),
            Action::Close => return self.close_windows().await.map(|()| Seen::default()),
            Action::Launch { command } => self.launch(&command).await?,
            Action::Click { at, text } => {
                self.point_at(&at).await?.then_some(()).ok_or("Give `ref`.")?;
                self.display.click(
                    if text == "right" { RIGHT } else { LEFT },
                    if text == "double" { 2 } else { 1 },
                )?;
            }
            Action::Type { at, text } => {
                if self.point_at(&at).await? {
                    self.display.click(LEFT, 1)?;
                    self.settle().await?;
                }
                self.write(&text).await?;
            }
            Action::Press { text } => self.display.press(&text).await?,
            Action::Scroll { at, text } => {
                self.point_at(&at).await?;
                self.display.click(if text == "up" { WHEEL_UP } else { WHEEL_DOWN }, 5)?;
            }
            Action::Drag { at, to_x, to_y } => {
                self.point_at(&at).await?.then_some(()).ok_or("Give `ref`, or `x` and `y`.")?;
                self.display.button(LEFT, true)?;
                // A program starts a drag at one movement, and follows it from the next.
                for nudge in [1.0, 0.0] {
                    sleep(LOOK_AGAIN).await;
                    self.display.point(to_x + nudge, to_y)?;
                }
                self.display.button(LEFT, false)?;
            }
        }
        self.settle().await?;
        Ok(Seen { text: self.tree.read().await?, jpeg: None })
    }

    async fn settle(&self) -> Result<()> {
        self.display.catch_up().await?;
        sleep(SETTLE).await;
        // A window that the action has opened.
        self.display.catch_up().await
    }

    /// Waits for a new window, unless the program ends without one.
    async fn launch(&mut self, command: &str) -> Result<()> {
        let (windows, mut child, mut deadline) =
            (self.display.windows()?, self.spawn(command)?, Instant::now() + START_TIME);
        while Instant::now() < deadline
            && self.display.windows()?.iter().all(|window| windows.contains(window))
        {
            match child.try_wait()? {
                Some(status) if !status.success() => {
                    let log = std::fs::read(self.log()).unwrap_or_default();
                    return Err(format!(
                        "It ended with {status}.\n{}",
                        baton_ports::job::tail(&String::from_utf8_lossy(&log), 1000)
                    )
                    .into());
                }
                // It may have left the work to another process.
                Some(_) => deadline = deadline.min(Instant::now() + Duration::from_secs(3)),
                None => {}
            }
            sleep(LOOK_AGAIN).await;
        }
        Ok(())
    }

    async fn close_windows(&mut self) -> Result<()> {
        let (windows, deadline) = (self.display.windows()?, Instant::now() + CLOSE_TIME);
        windows.iter().try_for_each(|window| self.display.close(*window))?;
        loop {
            let left = self.display.windows()?;
            if left.is_empty() {
                return Ok(());
            }
            let is_asking = left.iter().any(|window| !windows.contains(window));
            if is_asking || Instant::now() > deadline {
                // This takes back the question whether to save.
                self.settle().await?;
                self.display.press("Escape").await?;
                self.settle().await?;
                return Err("A window has stayed open.".into());
            }
            sleep(LOOK_AGAIN).await;
        }
    }

    /// False if `target` names no place.
    async fn point_at(&mut self, target: &Target) -> Result<bool> {
        let (x, y) = match (target.element.as_deref().filter(|name| !name.is_empty()), target.x.zip(target.y))
        {
            (Some(element), _) => self.tree.centre_of(element).await?,
            (None, Some(place)) => place,
            (None, None) => return Ok(false),
        };
        self.display.point(x, y).map(|()| true)
    }

    async fn write(&mut self, text: &str) -> Result<()> {
        if text.len() > MAX_TYPED {
            return Err(format!("At most {MAX_TYPED} bytes are typed at once.").into());
        }
        self.display.write(&text.replace("\r\n", "\n")).await
    }

    async fn obey(&mut self, input: Input) -> Result<()> {
        let display = &mut self.display;
        match input {
            Input::Down { x, y } => display.point(x, y).and_then(|()| display.button(LEFT, true)),
            Input::Move { x, y, .. } => display.point(x, y),
            Input::Up { x, y } => display.point(x, y).and_then(|()| display.button(LEFT, false)),
            Input::Wheel { x, y, down } => {
                display.point(x, y)?;
                display.click(
                    if down < 0.0 { WHEEL_UP } else { WHEEL_DOWN },
                    (down.abs() / 50.0).clamp(1.0, 20.0) as u8,
                )
            }
            Input::Key { key } => display.press(&key).await,
            Input::Paste { text } => self.write(&text).await,
            _ => Err("That can be done only in the browser, and this screen shows a desktop.".into()),
        }
    }
}

/// Starts a server, which prints a line once it is ready.
async fn first_line(server: &mut Command) -> Result<String> {
    let name = server.as_std().get_program().to_string_lossy().into_owned();
    let mut child = server
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("{name}: {error}"))?;
    let mut lines = BufReader::new(child.stdout.take().ok_or("it has no output")?).lines();
    let first = lines.next_line().await?.ok_or(format!("{name} did not start"))?;
    // What it starts may print there too.
    tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
    Ok(first)
}
