use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use baton_ports::outflow::Preview;
use baton_protocol::Time;
use serde::{Deserialize, Serialize};

use crate::sql::json_column;
use crate::{ApprovalId, Clip, EntryId, HoldId, SendId, TaskId, ToolCall};

/// A purchase that has to wait for other calls to settle.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wanted {
    pub most: baton_protocol::Money,
    pub ceilings: Vec<crate::Ceiling>,
}

/// What a run must remember between steps, beyond its history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// It has had its turn in the lane and passed the checks made then.
    pub begun: bool,
    /// Who was found to read its reply. Until then, the time at which it stops waiting to hear that.
    pub venue: Option<crate::Venue>,
    #[serde(skip_serializing_if = "is_default")]
    pub readers_by: Option<Time>,
    /// It ended because its model, and each fallback, turned the call down.
    #[serde(skip_serializing_if = "is_default")]
    pub is_turned_down: bool,
    /// What it last waited to reserve.
    #[serde(skip_serializing_if = "is_default")]
    pub wanted: Option<Wanted>,
    /// Replies received from the model.
    pub steps: u32,
    /// How many of them a person's new message overtook. These do not count against the limit.
    #[serde(skip_serializing_if = "is_default")]
    pub redirects: u32,
    /// Nor do these: one for each task that it has given out, and for each time that news of them woke it.
    #[serde(skip_serializing_if = "is_default")]
    pub task_steps: u32,
    /// The tasks that it was woken to tell of, besides that of its cause.
    #[serde(skip_serializing_if = "is_default")]
    pub also_ended: Vec<TaskId>,
    /// Where it tells of several, those that its last word has named.
    #[serde(skip_serializing_if = "is_default")]
    pub named_endings: Vec<TaskId>,
    /// How many replies wrote a call as text that could not be made.
    #[serde(skip_serializing_if = "is_default")]
    pub broken_calls: u32,
    /// How many of them a model declined.
    #[serde(skip_serializing_if = "is_default")]
    pub refusals: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub unposted: Unposted,
    /// The last reply's calls that have no result yet.
    pub calls: Vec<ToolCall>,
    /// The ids of the effectful ones among them that have been started.
    pub started: Vec<String>,
    /// What it has sent to its own thread since it was last told something.
    pub sent: Vec<String>,
    /// It has posted in its own thread.
    pub said: bool,
    /// It has made a task.
    pub promised: bool,
    /// Its last word, kept while the tasks that it gave out are open.
    pub concluded: Option<String>,
    /// It has nothing to do until one of them ends.
    pub resting: bool,
    pub panel: Option<Panel>,
    pub away: Option<Away>,
    #[serde(skip_serializing_if = "is_default")]
    pub in_workspace: Option<InWorkspace>,
    /// The messages that hold the files that it has fetched from its computer, to send.
    pub fetched: Vec<crate::MessageId>,
    /// The files that it is about to be shown, each with its path in the workspace or why it has none.
    #[serde(skip_serializing_if = "is_default")]
    pub placed: Vec<(crate::FileId, Result<String, String>)>,
    /// As in [`Prefix`](crate::Prefix), at its last request.
    #[serde(skip_serializing_if = "is_default")]
    pub added_tools: BTreeSet<String>,
    /// The questions that triage has been asked.
    pub triaged: Vec<String>,
    /// Triage found a new topic, so the next request leaves out the earlier turns.
    pub new_topic: bool,
    /// A routine's run has been given its prompt and its events.
    pub briefed: bool,
    /// How long its conversation may be quiet before it is compacted, if it has grown long.
    pub compact_after: Option<Duration>,
    /// The post that shows its answer while it is being written.
    pub draft: Option<SendId>,
    /// The steps that the draft shows, and whether they are all that it shows.
    #[serde(skip_serializing_if = "is_default")]
    pub draft_steps: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub draft_is_wordless: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub gate: AtGate,
    /// The number of the reply whose call waits for the screen, and until when.
    pub screen_wait: Option<(u32, Time)>,
    #[serde(skip_serializing_if = "is_default")]
    pub retry: Retry,
    #[serde(skip_serializing_if = "is_default")]
    pub checks: Checks,
}
json_column!(Progress);

impl Progress {
    /// A new message may ask something else.
    pub fn forget_question(&mut self) {
        self.sent.clear();
        self.unposted = Unposted::default();
        let checks = &mut self.checks;
        (checks.need, checks.held, checks.judgement, checks.lookup) = (None, None, None, Lookup::NotOrdered);
        checks.links.clear();
    }
}

/// Most runs never fill these in, and a run's progress is read and written at every step.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Text that the model wrote beside its calls, and that may be its answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unposted {
    pub text: String,
    /// The model has looked something up since.
    pub outdated: bool,
    /// The model has yet to hear that it was not delivered.
    pub untold: bool,
}

/// How the open calls stand at the gate, by their ids.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AtGate {
    pub approvals: BTreeMap<String, ApprovalId>,
    /// The holds that the run has met, and when.
    pub held: Vec<(HoldId, Time)>,
    /// The call that the reviewing model is reading.
    pub reviewing: Option<String>,
    /// Its concern with each call that it has read, if it has one.
    pub reviews: BTreeMap<String, Option<String>>,
    /// What each action on a page would touch.
    pub previews: BTreeMap<String, Option<Preview>>,
    /// The calls that have been counted as a hop.
    pub hopped: Vec<String>,
    /// What the model has been refused: addresses, and commands with the sites that they missed. If it asks
    /// for one again, a person is asked.
    pub refused: BTreeMap<String, Vec<String>>,
}

/// A call that waits for a remote computer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Away {
    pub computer: String,
    /// Stands for the wait on the board.
    pub task: TaskId,
}

/// A call that is under way on a computer, and whose files have yet to be labelled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InWorkspace {
    pub computer: String,
    pub call: String,
    pub venue: crate::Venue,
    /// Until it is known what a private call wrote.
    pub writes_key: Option<String>,
}

/// The research panel that a leader has convened.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Panel {
    /// The id of the call that waits for it.
    pub call: String,
    pub first_round: Vec<TaskId>,
    pub second_round: Vec<TaskId>,
    pub over: bool,
}

/// How the current model call has fared so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Retry {
    /// How far down each chain of fallback models it is, by the chain's first model.
    pub fallbacks: BTreeMap<String, usize>,
    /// Failures in a row on that model.
    pub failures: u32,
    /// A model earlier in the chain is down rather than refusing, so waiting may help.
    pub outage: Option<String>,
    /// When that model said to come back.
    pub not_before: Time,
    pub down_since: Option<Time>,
    /// Times that the provider found the prompt too long.
    pub overflows: u32,
    /// The next request must be smaller.
    pub shrink: bool,
    /// A request with images was refused, so they are left out.
    pub without_images: bool,
    /// What to go back to, if a rejected request fares no better when it is shortened.
    pub before_trial: Option<Window>,
    /// The last reply used up its output before it said anything, so the next may be longer.
    pub more_room: bool,
}

/// How much of its history a prompt shows, as in [`Prefix`](crate::Prefix).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub first: EntryId,
    pub clip: Option<Clip>,
    pub images_after: EntryId,
    #[serde(default)]
    pub images_skipped: usize,
}

/// Where an answer that needs evidence stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checks {
    pub searched: bool,
    pub failed: u32,
    pub asked_about_figures: bool,
    pub asked_for_shorter: bool,
    /// The last search or page failed.
    pub tool_failed: bool,
    /// Pages were opened since the last request.
    pub has_new_pages: bool,
    pub need: Option<Need>,
    /// A final text that has yet to be judged.
    pub held: Option<String>,
    /// What the second reader said of the answer that is waiting.
    pub judgement: Option<String>,
    pub lookup: Lookup,
    /// The last search's queries, and its best results that are yet to be opened.
    pub queries: String,
    pub links: Vec<String>,
    pub passages: Vec<Passage>,
}

/// What an answer must rest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Evidence,
    /// It only retells what was said.
    Thread,
    /// It is small talk.
    Nothing,
}

/// The next of the calls that code makes for the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lookup {
    #[default]
    NotOrdered,
    Search,
    Browse,
    Done,
}

/// A stretch of a page that the model was shown under a number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    pub number: u32,
    /// Its place among the run's pages.
    pub page: usize,
    pub range: Range<usize>,
}
