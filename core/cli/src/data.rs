//! The files in the data folder by which a command finds the running fleet.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read as _, Write as _};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use baton_protocol::Secret;
use baton_store::make_private_folder;
use tempfile::NamedTempFile;

use crate::flags::{DEFAULT_DATA, Flags, variable};

const TOKEN: &str = "token";
const ADDRESS: &str = "address";

pub struct DataFolder(PathBuf);

/// The address file. Its lock tells it from one that a killed process left behind, whose port
/// another program may have taken since, and must not be sent the token.
pub struct Published {
    path: PathBuf,
    _locked: File,
}

impl DataFolder {
    pub fn new(path: &Path) -> Self {
        Self(path.to_owned())
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// `BATON_TOKEN`, or the one that the first start made.
    pub fn token(&self) -> Result<Option<Secret>> {
        let path = self.join(TOKEN);
        let (token, origin) = match variable("BATON_TOKEN") {
            Some(token) => (token, "BATON_TOKEN".to_owned()),
            None => match fs::read_to_string(&path) {
                Ok(token) => (token, path.display().to_string()),
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                Err(error) => return Err(error).context(format!("cannot read {}", path.display())),
            },
        };
        let token = token.trim();
        ensure!(
            !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "{origin} must hold one word of ASCII letters, digits and punctuation"
        );
        Ok(Some(token.into()))
    }

    /// Gives the token that the folder then holds.
    pub fn keep_token(&self, token: &Secret) -> Result<Secret> {
        let path = self.join(TOKEN);
        match self.draft(token.expose()).and_then(|draft| Ok(draft.persist_noclobber(&path)?)) {
            Ok(_) => tracing::info!("made the API token, and kept it in {}", path.display()),
            // A replica that shares this folder was quicker.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error).context(format!("cannot write {}", path.display())),
        }
        self.token()?.with_context(|| format!("{} has vanished", path.display()))
    }

    pub fn publish(&self, address: SocketAddr) -> Result<Published> {
        let path = self.join(ADDRESS);
        let locked = self.draft(&reachable(address).to_string()).and_then(|draft| {
            draft.as_file().lock_shared()?;
            Ok(draft.persist(&path)?)
        });
        Ok(Published { _locked: locked.with_context(|| format!("cannot write {}", path.display()))?, path })
    }

    /// Where the process that runs on this folder listens.
    pub fn address(&self) -> Option<SocketAddr> {
        let mut file = File::open(self.join(ADDRESS)).ok()?;
        let Err(TryLockError::WouldBlock) = file.try_lock() else { return None };
        let mut text = String::new();
        file.read_to_string(&mut text).ok()?;
        text.trim().parse().ok()
    }

    /// The default folder lies in the working folder, often a checkout, and holds the token, the key
    /// and every conversation. One with another name may hold the user's own files too.
    pub fn hide_from_git(&self) {
        if self.0.ends_with(DEFAULT_DATA) {
            File::create_new(self.join(".gitignore")).and_then(|mut file| file.write_all(b"*\n")).ok();
        }
    }

    /// A file that only its owner can read, to be moved into place whole.
    fn draft(&self, line: &str) -> io::Result<NamedTempFile> {
        make_private_folder(&self.0)?;
        self.hide_from_git();
        let mut draft = NamedTempFile::new_in(&self.0)?;
        writeln!(draft, "{line}")?;
        draft.as_file().sync_all()?;
        Ok(draft)
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// A server that listens on every interface is reached on loopback.
pub fn reachable(address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => address,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}

impl Flags {
    pub fn data_folder(&self) -> DataFolder {
        DataFolder::new(&self.data)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_counts_only_while_its_process_lives() {
        let folder = tempfile::tempdir().unwrap();
        let data = DataFolder::new(folder.path());
        let published = data.publish("0.0.0.0:4321".parse().unwrap()).unwrap();
        assert_eq!(data.address(), "127.0.0.1:4321".parse().ok());

        drop(published);
        fs::write(data.join(ADDRESS), "127.0.0.1:4321\n").unwrap();
        assert_eq!(data.address(), None);
    }
}
