//! `baton init`, `check`, `connect` and `doctor`.

mod check;
#[cfg(all(unix, feature = "slack", feature = "matrix", feature = "discord", feature = "x"))]
mod connect;
#[cfg(all(feature = "slack", feature = "discord", feature = "x"))]
mod doctor;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use crate::harness::{Baton, Finished};

#[track_caller]
fn assert_says(text: &str, wanted: &[&str]) {
    for wanted in wanted {
        assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
    }
}

/// All that a command printed, which must have failed.
#[track_caller]
fn refusal(finished: Finished) -> String {
    assert_eq!(finished.code, Some(1), "{finished:#?}");
    finished.stdout + &finished.stderr
}

fn read(baton: &Baton, file: &str) -> String {
    fs::read_to_string(baton.fleet_folder().join(file)).unwrap()
}

fn files(baton: &Baton) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(baton.fleet_folder()).unwrap().map(Result::unwrap);
    let file =
        |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap());
    entries.map(file).collect()
}

/// Whether it succeeded.
fn git(baton: &Baton, arguments: &[&str]) -> bool {
    let mut git = Command::new("git");
    git.args(arguments)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .current_dir(baton.path(""));
    git.output().unwrap().status.success()
}

#[tokio::test]
async fn git_ignores_the_default_data_folder_and_no_other() {
    let mut baton = Baton::new().await;
    baton.bot("scout", "");
    assert!(git(&baton, &["init"]));
    for (folder, ignored) in [(".baton", true), ("mine", false)] {
        baton.set("BATON_DATA", baton.path(folder).display().to_string());
        baton.run(&["tasks"]).await.success();
        assert_eq!(git(&baton, &["check-ignore", &format!("{folder}/secret.key")]), ignored, "{folder}");
    }
}
