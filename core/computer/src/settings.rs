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
    /// The file that the computer keeps, in one of its own folders, for a key that the fleet gave.
    pub(crate) fn keyed(&self, folder: &str, key: &str) -> Result<PathBuf, String> {
        let is_plain = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric());
        is_plain
            .then(|| self.folder.join(folder).join(key))
            .ok_or_else(|| "A key has only letters and digits.".to_owned())
    }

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
