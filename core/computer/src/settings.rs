//! How one machine is set up.

use std::path::PathBuf;

use crate::Allowed;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    /// Holds the browser's profile, and the workspace unless that is given.
    pub folder: PathBuf,
    pub workspace: Option<PathBuf>,
    /// Whether the shell runs under bubblewrap.
    pub sandbox: bool,
    /// Folders that the sandbox may read, besides the system's programs.
    pub programs: Vec<PathBuf>,
    /// Folders that must stay out of reach, wherever they lie.
    pub hidden: Vec<PathBuf>,
    pub allowed: Allowed,
    pub browser: BrowserSettings,
}

impl Settings {
    /// In a sandbox, and with nothing else held back.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let (programs, hidden, allowed) = (Vec::new(), Vec::new(), Allowed::everything());
        Self {
            folder: folder.into(),
            workspace: None,
            sandbox: true,
            programs,
            hidden,
            allowed,
            browser: BrowserSettings::default(),
        }
    }
}

/// Set by the machine's owner. No request can change them.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct BrowserSettings {
    /// Without one, Chromium is looked for on `PATH`.
    pub executable: Option<PathBuf>,
    /// For commands too.
    pub allow_private: Vec<String>,
    /// Pages reach only what `allow_private` lists.
    pub offline: bool,
}
