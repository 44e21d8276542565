//! What happens in the fleet, as listeners are told it.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use baton_protocol::{Address, Name};
use baton_store::{
    FileId, Message, Run, RunId, RunState, Source, Task, TaskEnding, TaskId, Topic, TriggerId, Wait,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::api_chat::PLATFORM;

/// The ids of the fleet's own messages start with this. Those that clients choose may not.
pub const OWN_ID: &str = "baton-";
/// A browser sends a fragment to nobody, so the code reaches no proxy's log, and no preview spends it.
pub const SIGN_IN_PATH: &str = "/#sign-in=";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Activity {
    /// A message was stored. If its text was streamed, this is the whole of it.
    Message {
        #[serde(flatten)]
        place: Place,
        #[serde(flatten)]
        message: MessageView,
    },
    /// The next piece of an answer.
    Text {
        #[serde(flatten)]
        by: Speaker,
        text: String,
        /// How many characters came before it.
        #[serde(default)]
        at: usize,
    },
    /// What this run has streamed will not be delivered after all.
    Retract {
        #[serde(flatten)]
        by: Speaker,
    },
    /// What a model that runs in the process is doing.
    Status {
        #[serde(flatten)]
        by: Speaker,
        text: String,
    },
    /// A call to a tool has begun.
    Tool {
        #[serde(flatten)]
        by: Speaker,
        name: String,
        arguments: Value,
    },
    Run {
        run: RunId,
        trigger: TriggerId,
        #[schemars(with = "String")]
        bot: Name,
        state: RunState,
        waiting_for: Option<Wait>,
        reason: Option<String>,
    },
    /// A task was made, changed or ended.
    Task { task: TaskId, trigger: TriggerId, owner: String, ending: Option<TaskEnding> },
    /// Records of this kind are worth reading again.
    Changed { topic: Topic },
    /// This replica was out of touch with the others. How much it missed is not known, and given as 0.
    Lagged { missed: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub platform: String,
    /// A bot or a room in the API, and elsewhere a channel.
    pub to: String,
    pub thread: Option<String>,
    /// The member whose own thread in the API this is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Speaker {
    #[serde(flatten)]
    pub place: Place,
    pub run: RunId,
    pub trigger: TriggerId,
    #[schemars(with = "String")]
    pub bot: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MessageView {
    pub id: String,
    /// A person, a bot, or `baton` for the fleet's own notices.
    pub from: String,
    pub text: String,
    pub source: Source,
    /// RFC 3339.
    pub time: String,
    /// The trigger that it answers.
    pub trigger: Option<TriggerId>,
    /// Given in listings, and to a caller who waits for a reply that was cut.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileView>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileView {
    pub id: FileId,
    pub name: String,
    pub media_type: String,
    pub size: u64,
}

impl FileView {
    pub fn of(file: baton_store::FileInfo) -> Self {
        Self { id: file.id, name: file.name, media_type: file.media_type, size: file.size }
    }
}

impl Activity {
    pub fn message(address: &Address, message: Message) -> Self {
        Self::Message { place: Place::of(address), message: MessageView::of(message) }
    }

    pub fn task(task: Task) -> Self {
        Self::Task {
            task: task.id,
            trigger: task.trigger_id,
            owner: task.owner.to_string(),
            ending: task.ending,
        }
    }

    pub fn run(run: Run) -> Self {
        let Run { id, trigger_id, bot, state, waiting_for, reason, .. } = run;
        Self::Run { run: id, trigger: trigger_id, bot, state, waiting_for, reason }
    }
}

impl Place {
    pub fn of(address: &Address) -> Self {
        Self {
            platform: address.platform.to_string(),
            to: address.channel.clone(),
            thread: address.thread.clone(),
            person: (address.platform == PLATFORM && address.is_direct()).then(|| address.workspace.clone()),
        }
    }
}

impl Speaker {
    pub fn new(address: &Address, run: &Run) -> Self {
        Self { place: Place::of(address), run: run.id, trigger: run.trigger_id, bot: run.bot.clone() }
    }
}

impl MessageView {
    pub fn of(message: Message) -> Self {
        let Message { id, post, author, text, source, sent_at, trigger_id, .. } = message;
        let id = post.map_or_else(|| format!("{OWN_ID}{id}"), |post| post.to_string());
        Self {
            id,
            from: author,
            text: if source == Source::Notice { hide_link(text) } else { text },
            source,
            time: sent_at.to_string(),
            trigger: trigger_id,
            files: Vec::new(),
        }
    }
}

/// A link that was sent to someone's DM must not reach whoever else may watch the fleet.
fn hide_link(text: String) -> String {
    match text.split_once(SIGN_IN_PATH) {
        Some((before, _)) => format!("{before}{SIGN_IN_PATH}…"),
        None => text,
    }
}

#[derive(Default)]
pub struct Followers(Mutex<HashMap<TriggerId, Vec<mpsc::Sender<Activity>>>>);

impl Followers {
    /// One who has fallen too far behind misses it, and finds what matters in the store.
    pub fn send(&self, activity: &Activity) {
        let all = self.lock();
        let send = |followers: &Vec<mpsc::Sender<Activity>>| {
            for follower in followers {
                follower.try_send(activity.clone()).ok();
            }
        };
        let trigger = match activity {
            Activity::Text { by, .. }
            | Activity::Retract { by }
            | Activity::Status { by, .. }
            | Activity::Tool { by, .. } => Some(by.trigger),
            Activity::Message { message, .. } => message.trigger,
            Activity::Run { state: RunState::Queued | RunState::Running, .. } => None,
            Activity::Run { trigger, .. } => Some(*trigger),
            Activity::Lagged { .. } => return all.values().for_each(send),
            _ => None,
        };
        if let Some(followers) = trigger.and_then(|trigger| all.get(&trigger)) {
            send(followers);
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, HashMap<TriggerId, Vec<mpsc::Sender<Activity>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The answers that are being written, for someone who comes in the middle of one.
#[derive(Default)]
pub struct Writing(Mutex<HashMap<RunId, String>>);

impl Writing {
    pub fn hear(&self, activity: &Activity) {
        match activity {
            Activity::Text { by, text, .. } if by.place.platform == PLATFORM => {
                self.lock().entry(by.run).or_default().push_str(text);
            }
            Activity::Retract { by: Speaker { run, .. } } => drop(self.lock().remove(run)),
            Activity::Run { run, state, .. } if *state != RunState::Running => drop(self.lock().remove(run)),
            Activity::Lagged { .. } => self.lock().clear(),
            _ => {}
        }
    }

    pub fn so_far(&self, run: RunId) -> String {
        self.lock().get(&run).cloned().unwrap_or_default()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<RunId, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
