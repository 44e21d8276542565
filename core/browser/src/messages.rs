//! What is asked of a browser and what it answers. All of it can cross a socket.

use std::collections::BTreeMap;
use std::fmt;

use baton_ports::screen::{Input, Sight};
use serde::{Deserialize, Serialize};

use crate::Demonstration;

/// It names the secrets that it needs, and never holds their values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// One for each bot.
    pub screen: String,
    pub action: Action,
    /// The most bytes of tree in the answer.
    pub max_text: usize,
    /// The action is refused unless it still touches this site, as its preview said.
    #[serde(default)]
    pub site: Option<String>,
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
    /// Gives the file to a file field, or to the button that asks for one.
    Upload {
        element: String,
        file: Upload,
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
        /// The first step to do, from 1.
        from: usize,
    },
    /// What this action would touch. It changes nothing.
    Preview(Box<Action>),
    /// The screen as it is, for an onlooker. It changes nothing.
    Watch,
    /// The screen for the person who drives it, with the notes since the last view.
    View,
    Input(Input),
    /// Records what the person does, for at most ten minutes.
    StartRecording,
    /// Answers with the demonstration. So does asking again, until another is started.
    StopRecording,
}

/// As a model's call gives it, `name` is a path and the rest is empty. The caller fills it in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Upload {
    pub name: String,
    pub media_type: String,
    pub base64: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Text {
    Plain(String),
    /// By name.
    Secret(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Page(Page),
    Sight(Sight),
    Preview(baton_ports::outflow::Preview),
    Demonstration(Demonstration),
    Done {
        /// As [`Page::logins`].
        logins: Vec<String>,
    },
    Failed(Failure),
}

impl Response {
    pub const DONE: Self = Self::Done { logins: Vec::new() };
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
    /// A JPEG, in base64.
    pub screenshot: Option<String>,
    /// The sites that have set an `HttpOnly` cookie since the last answer, as a sign-in does.
    pub logins: Vec<String>,
    /// Where the caller has put the files that it found in [`Settings::downloads`](crate::Settings::downloads).
    pub downloads: Vec<String>,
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

/// Each says what to do next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    #[error("the browser cannot start: {0}")]
    Unavailable(String),
    #[error("the browser stopped, perhaps after the action took effect; open the page again and check")]
    Stopped,
    #[error("the page did not answer and was closed, perhaps after the action took effect; open it again")]
    Hung,
    #[error("{0} is not on the page now; read the page again")]
    Missing(String),
    /// Nothing was typed. `origin` is that of the field's own frame.
    #[error("the secret {secret:?} was not released for {origin}")]
    Wants { secret: String, origin: String },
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
