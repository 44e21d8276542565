use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::*;

pub(super) fn kill(id: u32) {
    assert!(Command::new("kill").args(["-KILL", &id.to_string()]).status().expect("kill").success());
}

pub(super) async fn until(done: impl AsyncFn() -> bool) {
    let poll = async {
        while !done().await {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(LONG, poll).await.expect("it happens in time");
}

/// Whether any process names this profile, as Chromium and each of its children do.
fn is_in_use(profile: &Path) -> bool {
    let listed = Command::new("ps").args(["-A", "-ww", "-o", "args"]).output().expect("ps").stdout;
    String::from_utf8_lossy(&listed).contains(&*profile.to_string_lossy())
}

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn chromium_ends_when_idle_and_when_its_owner_is_killed() {
    const OWNER: &str = "BATON_TEST_OWN_PROFILE";
    if let Some(profile) = std::env::var_os(OWNER) {
        let browser = Browser::new(settings(&profile));
        Bot(&browser, "scout").page(Action::Read { part: 1 }).await;
        std::fs::write(Path::new(&profile).join("ready"), "").unwrap();
        return tokio::time::sleep(LONG).await;
    }
    let (_turn, folder) = turn().await;
    let mut owner = tokio::process::Command::new(std::env::current_exe().unwrap());
    owner.args(["--ignored", "when_its_owner_is_killed"]).env(OWNER, folder.path());
    let mut owner = owner.stdout(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    until(async || folder.path().join("ready").exists()).await;
    assert!(is_in_use(folder.path()));
    owner.kill().await.unwrap();
    until(async || !is_in_use(folder.path())).await;

    let browser = Browser::new(Settings { idle: Duration::from_secs(1), ..settings(folder.path()) });
    Bot(&browser, "scout").page(Action::Read { part: 1 }).await;
    until(async || !is_in_use(folder.path())).await;
}

#[tokio::test]
async fn a_failed_start_says_why_and_had_none_of_our_environment() {
    let folder = TempDir::new().unwrap();
    let program = folder.path().join("chromium");
    std::fs::write(&program, "#!/bin/sh\necho \"no display, ${CARGO_PKG_NAME:-no variable}\" >&2\n").unwrap();
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    assert!(std::env::var_os("CARGO_PKG_NAME").is_some());
    let browser = Browser::new(Settings { executable: Some(program), ..settings(folder.path()) });
    let failure = Bot(&browser, "scout").failure(Action::Back).await;
    assert_has(&failure.to_string(), "cannot start: Chromium exited, saying: no display, no variable");
}

#[tokio::test]
async fn the_sandbox_is_given_up_only_by_leave_and_after_a_failed_start() {
    let folder = TempDir::new().unwrap();
    let program = folder.path().join("chromium");
    let script = "#!/bin/sh\nfor last; do :; done\necho \"${last%%=*}\" >> \"$HOME/starts\"\n";
    std::fs::write(&program, script).unwrap();
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    for (needs_sandbox, starts) in [(true, "--user-data-dir\n"), (false, "--user-data-dir\n--no-sandbox\n")] {
        let profile = folder.path().join(needs_sandbox.to_string());
        let browser =
            Browser::new(Settings { executable: Some(program.clone()), needs_sandbox, ..settings(&profile) });
        Bot(&browser, "scout").failure(Action::Back).await;
        assert_eq!(std::fs::read_to_string(profile.join("starts")).unwrap(), starts);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn the_proxy_serves_no_other_process() {
    let (_turn, folder) = turn().await;
    let (browser, site) = (Browser::new(settings(folder.path())), baton_fakes::site::Site::start().await);
    Bot(&browser, "scout").page(Action::Read { part: 1 }).await;
    let listed = Command::new("ps").args(["-A", "-ww", "-o", "args"]).output().unwrap().stdout;
    let (listed, profile) = (String::from_utf8_lossy(&listed), folder.path().to_string_lossy());
    let mut arguments =
        listed.lines().filter(|line| line.contains(&*profile)).flat_map(str::split_whitespace);
    let proxy = arguments.find_map(|argument| argument.strip_prefix("--proxy-server=")).unwrap();

    let mut curl = tokio::process::Command::new("curl");
    let tried =
        curl.args(["-s", "--noproxy", "", "-x", proxy, &site.page("/a", "A")]).output().await.unwrap();
    assert!(!tried.status.success() && site.requests().is_empty(), "{tried:?}");
}
