//! What is asked of a desktop, and what it shows.

use baton_ports::screen::Input;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    Launch {
        command: String,
    },
    Read,
    Click {
        #[serde(flatten)]
        at: Target,
        #[serde(default)]
        text: String,
    },
    Type {
        #[serde(flatten)]
        at: Target,
        text: String,
    },
    Press {
        text: String,
    },
    Scroll {
        #[serde(flatten)]
        at: Target,
        #[serde(default)]
        text: String,
    },
    Drag {
        #[serde(flatten)]
        at: Target,
        to_x: f64,
        to_y: f64,
    },
    Screenshot,
    /// Asks each window to close, and fails if one stays. The computer itself does this.
    Close,
    /// These two are a person's.
    Watch,
    Person {
        input: Input,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Target {
    #[serde(rename = "ref")]
    pub element: Option<String>,
    pub x: Option<f64>,
    pub y: Option<f64>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub text: String,
    /// In base64.
    pub jpeg: Option<String>,
}
