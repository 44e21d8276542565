//! The chat in a terminal. The prompt is always open, and the thread is written above it.

mod editor;
mod screen;
mod typing;
mod view;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use baton_server::Event;
use baton_service::api::{Activity, Receipt};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

pub use self::editor::Editor;
use self::editor::Input;
use self::view::View;
use super::session::Session;
use crate::client::{Events, Unavailable};
use crate::signals::Signals;

/// Events tell only of one replica's work, and can be missed, so a quiet thread is also read.
const QUIET: Duration = Duration::from_secs(1);
/// Many changes to tasks within this time are counted once.
const RECOUNT: Duration = Duration::from_millis(300);

pub async fn run(session: &mut Session, editor: Editor, signals: &mut Signals) -> Result<ExitCode> {
    let events = session.client.stream("/v1/events", None).await?;
    let view = View::open(session, editor.canvas()).await?;
    let chat = Chat {
        session,
        view,
        events: Some(events),
        look_at: Instant::now() + QUIET,
        count_at: Some(Instant::now()),
    };
    tokio::select! {
        left = chat.run(editor) => left.map(|()| ExitCode::SUCCESS),
        signal = signals.next() => Ok(signal.status().into()),
    }
}

struct Chat<'a> {
    session: &'a mut Session,
    view: View,
    /// `None` while the fleet is away.
    events: Option<Events>,
    look_at: Instant,
    /// When the thread's tasks are to be counted again.
    count_at: Option<Instant>,
}

impl Chat<'_> {
    async fn run(mut self, editor: Editor) -> Result<()> {
        let mut keyboard = editor.start();
        loop {
            let step = tokio::select! {
                input = keyboard.next() => match input? {
                    Input::Line(line) => self.send(&line).await,
                    Input::Typing => self.typing().await,
                    Input::Interrupt => self.stop().await,
                    Input::Leave => return Ok(()),
                },
                Some(event) = async { Some(self.events.as_mut()?.next().await) } => self.receive(event).await,
                () = sleep_until(self.look_at) => self.look().await,
                () = sleep_until(self.count_at.unwrap_or(self.look_at)), if self.count_at.is_some() => {
                    self.count_at = None;
                    self.view.count_tasks(self.session).await
                }
            };
            match step {
                Err(error) if error.is::<Unavailable>() => {
                    if self.events.take().is_some() {
                        self.view.aside(
                            "The fleet is not answering. Wait for it, or send a message to run it here.",
                        );
                    }
                }
                Err(error) => self.view.aside(&format!("error: {error:#}")),
                Ok(()) => {}
            }
        }
    }

    async fn send(&mut self, text: &str) -> Result<()> {
        let message = self.session.message(text);
        let mut sent = self.session.client.post::<Receipt>("/v1/messages", &message).await;
        if sent.as_ref().is_err_and(|error| error.is::<Unavailable>()) {
            sent = async {
                self.session.recover().await?;
                self.listen().await?;
                self.session.client.post("/v1/messages", &message).await
            }
            .await;
        }
        match sent {
            Ok(receipt) => self.view.sent(receipt),
            Err(error) => self.view.aside(&format!("Not sent: {error:#}. The up arrow brings it back.")),
        }
        Ok(())
    }

    async fn typing(&mut self) -> Result<()> {
        let place = json!({ "to": self.session.to.name, "thread": self.session.thread });
        self.session.client.post::<Value>("/v1/typing", &place).await.map(drop)
    }

    async fn stop(&mut self) -> Result<()> {
        let receipt = self.session.client.post("/v1/messages", &self.session.message("!stop")).await?;
        self.view.sent(receipt);
        Ok(())
    }

    async fn receive(&mut self, event: Result<Event>) -> Result<()> {
        let event = event?;
        // A task's state follows that of its run.
        let recount = match &event {
            Event::Activity(Activity::Task { .. }) => true,
            Event::Activity(Activity::Run { .. }) => self.view.has_open_tasks(),
            _ => false,
        };
        if recount {
            self.count_at.get_or_insert(Instant::now() + RECOUNT);
        }
        match event {
            Event::Activity(activity) if self.view.concerns(&activity) => {
                self.look_at = Instant::now() + QUIET;
                match activity {
                    Activity::Message { message, .. } => self.view.read_to(self.session, &message.id).await?,
                    activity => self.view.show(&activity),
                }
            }
            Event::Error { message } => return Err(Unavailable(message).into()),
            _ => {}
        }
        Ok(())
    }

    async fn look(&mut self) -> Result<()> {
        self.look_at = Instant::now() + QUIET;
        if self.events.is_none() {
            if !self.session.find_again().await {
                return Ok(());
            }
            self.listen().await?;
        }
        if self.view.has_open_tasks() {
            self.count_at.get_or_insert(Instant::now());
        }
        self.view.catch_up(self.session).await
    }

    async fn listen(&mut self) -> Result<()> {
        let events = self.session.client.stream("/v1/events", None).await?;
        if self.events.replace(events).is_none() {
            self.view.aside("The fleet is back.");
        }
        Ok(())
    }
}
