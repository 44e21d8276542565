//! What is asked of a browser and what it answers. All of it can cross a socket.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{BoundSecret, Demonstration};

/// Serialised, a request holds its secrets in clear: send it, but never store or log it in that form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// One for each bot.
    pub screen: String,
    /// A screen serves one job at a time. A person's requests name the job that handed it over.
    pub job: String,
    pub action: Action,
}

/// An `element` is a ref from the tree, such as `e12`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Open {
        url: String,
    },
    /// Parts count from 1.
    Read {
        part: usize,
    },
    Click {
        element: String,
    },
    ClickAt {
        x: f64,
        y: f64,
    },
    /// Replaces what the field holds, then presses Enter if `submit`.
    Type {
        element: String,
        text: Text,
        submit: bool,
    },
    Select {
        element: String,
        option: String,
    },
    /// Such as `Enter` or `Shift+Tab`.
    Press {
        key: String,
    },
    /// To the element, or else by most of a screen.
    Scroll {
        element: Option<String>,
        up: bool,
    },
    Back,
    /// Until the page shows `text`, or for all of `seconds` without one.
    Wait {
        text: Option<String>,
        seconds: u64,
    },
    Screenshot,
    /// Says yes to the question that the next action raises, with `text` for a prompt.
    Accept {
        text: Option<String>,
    },
    Replay {
        demonstration: Demonstration,
        inputs: BTreeMap<String, Text>,
    },
    /// As [`Browser::release`](super::Browser::release).
    Release,
    /// Gives the screen to a person, until [`Input::Done`] or ten minutes without input.
    HandOver,
    /// What the person sees.
    View,
    Input(Input),
    /// Hands the screen over, and records what the person does for at most ten minutes.
    StartRecording,
    /// Takes the screen back, and answers with the demonstration.
    StopRecording,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Text {
    Plain(String),
    Secret(BoundSecret),
}

/// What a person does, as the viewer posts it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Input {
    Down {
        x: f64,
        y: f64,
    },
    Move {
        x: f64,
        y: f64,
        held: bool,
    },
    Up {
        x: f64,
        y: f64,
    },
    Wheel {
        x: f64,
        y: f64,
        down: f64,
    },
    Key {
        key: String,
    },
    Paste {
        text: String,
    },
    /// One of [`View::options`].
    Choose {
        option: String,
    },
    Open {
        url: String,
    },
    Back,
    Accept,
    Done,
}

/// Any key may be part of a password.
impl fmt::Debug for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Input(..)")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Page(Page),
    View(View),
    Demonstration(Demonstration),
    Done,
    /// The person has finished, and the job has the screen again.
    HandedBack,
    Failed(Failure),
}

/// Displayed, it is the text for a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub url: String,
    pub title: String,
    pub tree: String,
    pub part: usize,
    pub parts: usize,
    /// What happened beside the page: dialogs, new tabs, downloads.
    pub notes: Vec<String>,
    pub screenshot: Option<Image>,
}

impl fmt::Display for Page {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(out, "Note: {note}"))?;
        write!(out, "{:?} at {}\n{}", self.title, self.url, self.tree)?;
        if self.parts > 1 {
            write!(out, "(Part {} of {}. `read` takes a `part`.)", self.part, self.parts)?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub url: String,
    pub image: Image,
    /// Those of the drop-down list just clicked, which Chromium draws outside the image.
    pub options: Vec<String>,
    pub notes: Vec<String>,
    pub recording: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    #[error("another job")]
    Job,
    #[error("a person")]
    Person,
}

/// Each says what to do next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    #[error("{0} is using this screen; try again later")]
    Busy(Holder),
    #[error("this screen is not handed over to a person")]
    NotHandedOver,
    #[error("the browser cannot start: {0}")]
    Unavailable(String),
    #[error("the browser stopped, perhaps after the action took effect; open the page again and check")]
    Stopped,
    #[error("the page did not answer and was closed, perhaps after the action took effect; open it again")]
    Hung,
    #[error("{0} is not on the page now; read the page again")]
    Missing(String),
    /// By a rule, so that trying again will not help.
    #[error("{0}")]
    Refused(String),
    /// The request makes no sense, or not on this page.
    #[error("{0}")]
    Invalid(String),
    #[error("the page failed: {0}")]
    Page(String),
    #[error("step {step} failed, and those before it were done: {cause}")]
    Step { step: usize, cause: Box<Failure> },
}
