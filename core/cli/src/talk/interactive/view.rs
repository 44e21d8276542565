//! What the chat shows of a thread: each message once, in order, streamed where it can be.

use baton_service::api::summary;
use std::collections::HashSet;

use anyhow::Result;
use baton_server::Streamed;
use baton_service::api::{
    Activity, MAX_PAGE, MessageView, PLATFORM, Page, Place, Receipt, RunState, Source, TaskId, TaskState,
    TriggerId,
};

use super::editor::Canvas;
use super::screen::Stroke;
use crate::talk::session::Session;
use crate::talk::tool_line;

/// How many earlier messages a chat opens with.
const RECAP: usize = 4;

pub struct View {
    canvas: Canvas,
    place: Place,
    /// The id of the last message that was shown.
    read: Option<String>,
    /// The id of a message that was in the store at the last look, and that no event has told of.
    unannounced: Option<String>,
    /// The ids of what was typed here, which is on the screen already.
    typed: HashSet<String>,
    triggers: HashSet<TriggerId>,
    streamed: Option<Streamed>,
    /// The tasks that had ended before the chat began, and are not counted.
    old_tasks: Option<HashSet<TaskId>>,
    tasks: Vec<TaskState>,
}

impl View {
    pub async fn open(session: &Session, canvas: Canvas) -> Result<Self> {
        let (to, thread) = (session.to.name.to_string(), Some(session.thread.clone()));
        let mut view = Self {
            canvas,
            place: Place { platform: PLATFORM.to_owned(), to, thread, person: None },
            read: None,
            unannounced: None,
            typed: HashSet::new(),
            triggers: HashSet::new(),
            streamed: None,
            old_tasks: None,
            tasks: Vec::new(),
        };
        let mut recap = Vec::new();
        loop {
            let Page { messages, next, .. } = view.page(session).await?;
            let is_last = messages.len() < MAX_PAGE as usize;
            view.read = next.or(view.read);
            recap.extend(messages);
            recap.drain(..recap.len().saturating_sub(RECAP));
            if is_last {
                break;
            }
        }
        view.aside(&greeting(session));
        recap.iter().for_each(|message| view.message(message));
        Ok(view)
    }

    pub fn sent(&mut self, receipt: Receipt) {
        self.typed.insert(receipt.id);
        self.triggers.extend(receipt.trigger);
    }

    pub fn concerns(&self, activity: &Activity) -> bool {
        match activity {
            Activity::Message { place, .. } => *place == self.place,
            Activity::Text { by, .. }
            | Activity::Retract { by }
            | Activity::Status { by, .. }
            | Activity::Tool { by, .. } => by.place == self.place,
            Activity::Run { trigger, .. } => self.triggers.contains(trigger),
            _ => false,
        }
    }

    pub fn show(&mut self, activity: &Activity) {
        match activity {
            Activity::Text { by, text, .. } => {
                let streamed =
                    self.streamed.take().filter(|streamed| streamed.is_by(by)).unwrap_or_else(|| {
                        self.canvas.draw(Stroke::Speaker(by.bot.to_string()));
                        Streamed::new(by)
                    });
                self.canvas.draw(Stroke::Text(self.streamed.insert(streamed).push(text).to_owned()));
            }
            Activity::Retract { by } if self.streamed.as_ref().is_some_and(|open| open.is_by(by)) => {
                self.streamed = None;
                self.canvas.draw(Stroke::Retract);
            }
            Activity::Tool { by, name, arguments } => {
                tool_line(by.bot.as_str(), name, arguments).inspect(|line| self.aside(line));
            }
            Activity::Run { bot, state: RunState::Running, .. } => {
                self.canvas.draw(Stroke::Working(Some(format!("{bot} is working…"))));
            }
            Activity::Status { by, text } => {
                self.canvas.draw(Stroke::Working(Some(format!("{} is {text}…", by.bot))))
            }
            Activity::Run { .. } => self.canvas.draw(Stroke::Working(None)),
            _ => {}
        }
    }

    pub async fn count_tasks(&mut self, session: &Session) -> Result<()> {
        let tasks = session.tasks().await?;
        let ended = tasks.iter().filter(|task| task.ended.is_some()).map(|task| task.id);
        let old = self.old_tasks.get_or_insert_with(|| ended.collect());
        let states: Vec<_> =
            tasks.iter().filter(|task| !old.contains(&task.id)).map(|task| task.state).collect();
        if states != self.tasks {
            self.canvas.draw(Stroke::Tasks(summary(states.iter().map(|state| (*state, 1)))));
            self.tasks = states;
        }
        Ok(())
    }

    pub fn has_open_tasks(&self) -> bool {
        self.tasks
            .iter()
            .any(|state| matches!(state, TaskState::Open | TaskState::Working | TaskState::Waiting))
    }

    pub fn aside(&mut self, text: &str) {
        self.streamed = None;
        self.canvas.draw(Stroke::Aside(text.to_owned()));
    }

    /// Shows the thread as far as this message and no further, since the streamed text of a later
    /// one may be among the events that are yet to be read.
    pub async fn read_to(&mut self, session: &Session, id: &str) -> Result<()> {
        let page = self.page(session).await?;
        self.show_to(&page, id);
        Ok(())
    }

    /// Shows what has been in the store since the last look, for the same reason.
    pub async fn catch_up(&mut self, session: &Session) -> Result<()> {
        let page = self.page(session).await?;
        let last = page.messages.last().map(|message| message.id.clone());
        if let Some(id) = std::mem::replace(&mut self.unannounced, last) {
            self.show_to(&page, &id);
        }
        Ok(())
    }

    async fn page(&mut self, session: &Session) -> Result<Page> {
        let page = session.page(self.read.as_deref()).await?;
        self.canvas.set_owner(&page.owner);
        Ok(page)
    }

    fn show_to(&mut self, page: &Page, id: &str) {
        let count = page.messages.iter().position(|message| message.id == id).map_or(0, |index| index + 1);
        for message in page.messages.iter().take(count) {
            self.read = Some(message.id.clone());
            if !self.typed.remove(&message.id) {
                self.message(message);
            }
        }
    }

    fn message(&mut self, message: &MessageView) {
        let text = self.streamed.take().and_then(|streamed| streamed.rest(message)).unwrap_or_else(|| {
            let is_typed = matches!(message.source, Source::Person | Source::Command);
            self.canvas.draw(Stroke::Speaker(if is_typed { "you".to_owned() } else { message.from.clone() }));
            &message.text
        });
        self.canvas.draw(Stroke::Text(text.to_owned()));
        self.canvas.draw(Stroke::End);
        for file in &message.files {
            self.aside(&format!("· {} ({} bytes): /v1/files/{}", file.name, file.size, file.id));
        }
    }
}

fn greeting(session: &Session) -> String {
    let Session { to, thread, client, .. } = session;
    let who = match to.bots.iter().map(|bot| bot.as_str()).collect::<Vec<_>>().as_slice() {
        [] => to.name.to_string(),
        bots => format!("{} ({})", to.name, bots.join(", ")),
    };
    let fleet = if session.runs_the_fleet() {
        "The fleet runs until you leave".to_owned()
    } else {
        format!("The fleet runs at {}", client.address())
    };
    format!(
        "Talking to {who} in thread {thread}.\n{fleet}.\n!help lists the commands, Ctrl-C stops an answer, Ctrl-D leaves."
    )
}
