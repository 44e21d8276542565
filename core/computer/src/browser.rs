//! A computer's browser: its profile beside the workspace, and its downloads in it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use baton_browser::{Action, BoundSecret, Browser, Response as Answer};
use cap_std::fs::OpenOptions;

use crate::BrowserSettings;
use crate::workspace::Workspace;
use crate::{Ability, Browse, Released, Settings};

/// In the workspace.
pub(crate) const DOWNLOADS: &str = "downloads";

pub(crate) fn new(settings: &Settings) -> Browser {
    let BrowserSettings { executable, allow_private, offline } = settings.browser.clone();
    // Chromium is outside the sandbox, so it never writes where a command could have left a link.
    let downloads = settings.allowed.abilities.contains(&Ability::Files).then(|| downloaded(settings));
    let usual = baton_browser::Settings::new(settings.folder.join("browser"));
    Browser::new(baton_browser::Settings {
        executable,
        allow_private,
        needs_sandbox: settings.sandbox,
        internet: !offline,
        downloads,
        ..usual
    })
}

fn downloaded(settings: &Settings) -> PathBuf {
    settings.folder.join("downloaded")
}

pub(crate) async fn serve(browser: &Browser, browse: Browse) -> Answer {
    let secret = browse.secret.map(|Released { name, origin, value }| BoundSecret {
        name,
        origin,
        value: value.as_str().into(),
    });
    browse.cookie_key.inspect(|key| browser.seal_cookies_with(&key.0));
    browser.handle(browse.request, secret.as_ref()).await
}

/// Whether Chromium starts. It gets a profile of its own, since a running fleet may hold the real one.
pub(crate) async fn check(settings: &Settings) -> Result<(), String> {
    let mut trial = Settings { folder: settings.folder.join("trial"), ..settings.clone() };
    trial.browser.offline = true;
    let browser = new(&trial);
    let read = baton_browser::Request {
        screen: String::new(),
        action: Action::Read { part: 1 },
        max_text: 100,
        site: None,
    };
    let answer = browser.handle(read, None).await;
    browser.close().await;
    tokio::fs::remove_dir_all(&trial.folder).await.ok();
    if let Answer::Failed(failure) = answer { Err(failure.to_string()) } else { Ok(()) }
}

pub(crate) fn has_downloads(settings: &Settings) -> bool {
    fs::read_dir(downloaded(settings)).is_ok_and(|mut entries| entries.next().is_some())
}

/// Gives their paths in the workspace.
pub(crate) async fn take_downloads(
    settings: &Settings,
    workspace: &Workspace,
) -> Result<Vec<String>, String> {
    let folder = downloaded(settings);
    let taken = workspace.with(move |workspace| move_all(&folder, workspace)).await?;
    taken.map_err(|error| format!("A download cannot be put in {DOWNLOADS}/: {error}"))
}

fn move_all(folder: &Path, workspace: &Workspace) -> io::Result<Vec<String>> {
    let mut taken = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        // Two screens may look at once. The one that removes a file has it.
        let opened = File::open(entry.path()).and_then(|file| fs::remove_file(entry.path()).map(|()| file));
        let Ok(mut from) = opened else { continue };
        let name = entry.file_name().to_string_lossy().into_owned();
        let mut to = workspace
            .folder(DOWNLOADS, true)?
            .open_with(&name, OpenOptions::new().write(true).create_new(true))?;
        io::copy(&mut from, &mut to)?;
        taken.push(format!("{DOWNLOADS}/{name}"));
    }
    Ok(taken)
}
