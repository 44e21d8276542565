//! Changing files. No change follows a link, so a path says truly whose folder it is in.

use std::io::{self, ErrorKind, Write as _};
use std::path::Path;
use std::sync::PoisonError;

use cap_std::fs::{Dir, OpenOptions, Permissions};

use super::read::{check_size, contents};
use super::{Workspace, refusal, version};
use crate::{Owned, Response};

impl Workspace {
    pub(super) fn write(
        &self,
        path: &str,
        text: &str,
        seen: Option<&str>,
        owned: &[Owned],
    ) -> io::Result<Response> {
        check_owner(path, owned)?;
        self.replace(path, seen, true, |_| Ok(text.to_owned()))
    }

    pub(super) fn edit(
        &self,
        path: &str,
        old: &str,
        new: &str,
        seen: Option<&str>,
        owned: &[Owned],
    ) -> io::Result<Response> {
        check_owner(path, owned)?;
        self.replace(path, seen, false, |before| {
            let before = String::from_utf8(before)
                .map_err(|_| refusal("is not UTF-8 text, so it can only be written whole."))?;
            match (before.find(old), before.rfind(old)) {
                (Some(first), Some(last)) if first == last => Ok(before.replacen(old, new, 1)),
                (Some(_), _) => Err(refusal("holds `old` more than once. Give more of the text around it.")),
                (None, _) => Err(refusal("does not hold `old`. Copy it exactly, with its spaces.")),
            }
        })
    }

    /// Removes a file, a link or an empty folder. One that is gone already is no error.
    pub(super) fn delete(&self, path: &str, owned: &[Owned]) -> io::Result<Response> {
        check_owner(path, owned)?;
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        let (parent, name) = split(path);
        let removed = self.folder(parent, false).and_then(|folder| {
            if folder.symlink_metadata(name)?.is_dir() {
                folder.remove_dir(name)
            } else {
                folder.remove_file(name)
            }
        });
        match removed {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(Response::Done),
        }
    }

    /// Opens a folder by a path that holds no link.
    pub fn folder(&self, path: &str, create: bool) -> io::Result<Dir> {
        let mut folder = self.root.try_clone()?;
        for part in path.split('/').filter(|part| *part != ".") {
            match folder.symlink_metadata(part) {
                Ok(found) if found.is_symlink() => return Err(through_link()),
                Err(_) if create => folder.create_dir_all(part)?,
                _ => {}
            }
            let opened = cap_primitives::fs::open_dir_nofollow(&folder.into_std_file(), Path::new(part))?;
            folder = Dir::from_std_file(opened);
        }
        Ok(folder)
    }

    fn replace(
        &self,
        path: &str,
        seen: Option<&str>,
        create: bool,
        change: impl FnOnce(Vec<u8>) -> io::Result<String>,
    ) -> io::Result<Response> {
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        let (parent, name) = split(path);
        let folder = self.folder(parent, create)?;
        let (before, permissions) = match folder.symlink_metadata(name) {
            Ok(found) if found.is_symlink() => return Err(through_link()),
            Ok(found) => (contents(&folder, name)?, Some(found.permissions())),
            Err(error) if error.kind() == ErrorKind::NotFound && create => (Vec::new(), None),
            Err(error) => return Err(error),
        };
        if permissions.is_some() && seen != Some(&version(&before)) {
            return Err(refusal(match seen {
                Some(_) => "has changed since you read it, and was left as it is. Read it again first.",
                None => "exists, and you have not read it. Read it first.",
            }));
        }
        let after = change(before)?;
        check_size(after.as_bytes())?;
        put(&folder, name, after.as_bytes(), permissions)?;
        Ok(Response::Written { version: version(after.as_bytes()) })
    }
}

/// A crash or a full disk leaves the old file whole.
fn put(folder: &Dir, name: &str, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    let draft = format!(".baton-{:016x}", rand::random::<u64>());
    let mut file = folder.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
    let written = (file.write_all(bytes))
        .and_then(|()| permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions)))
        .and_then(|()| file.sync_all())
        .and_then(|()| folder.rename(&draft, folder, name));
    written.inspect_err(|_| drop(folder.remove_file(&draft)))
}

/// What stands where an owned folder's parent would be counts too. Some file systems ignore case.
fn check_owner(path: &str, owned: &[Owned]) -> io::Result<()> {
    let path = path.to_lowercase();
    for Owned { folder, by } in owned {
        let theirs = folder.to_lowercase();
        if let Some(owner) = by
            && (Path::new(&path).starts_with(&theirs) || Path::new(&theirs).starts_with(&path))
        {
            return Err(refusal(format!(
                "cannot be changed: only {owner} may write in {folder}. Ask {owner}."
            )));
        }
    }
    Ok(())
}

fn through_link() -> io::Error {
    refusal("is a link, or lies behind one. Change a file by its real path, within the workspace.")
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or((".", path))
}
