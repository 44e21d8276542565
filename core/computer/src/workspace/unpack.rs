//! Files that the fleet puts in the workspace for a command.

use std::collections::BTreeMap;
use std::io::{self, Write as _};
use std::sync::PoisonError;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cap_std::fs::OpenOptions;

use super::{Workspace, explain, tidy};
use crate::Response;

impl Workspace {
    pub fn unpack(&self, files: &BTreeMap<String, String>) -> Result<Response, String> {
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        for (path, base64) in files {
            let path = tidy(path)?;
            let bytes =
                BASE64_STANDARD.decode(base64).map_err(|error| format!("{path} was garbled: {error}."))?;
            self.put(&path, &bytes).map_err(|error| explain(&path, &error))?;
        }
        Ok(Response::Done)
    }

    /// By a rename, as another command may be running the file.
    fn put(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        const DRAFT: &str = ".unpacking";
        let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
        let folder = self.folder(parent, true)?;
        let mut options = OpenOptions::new();
        // Archives and ConfigMaps lose the mode, so a script is known by its first line.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, if bytes.starts_with(b"#!") { 0o755 } else { 0o644 });
        folder.remove_file(DRAFT).ok();
        folder.open_with(DRAFT, options.write(true).create_new(true))?.write_all(bytes)?;
        folder.rename(DRAFT, &folder, name)
    }
}
