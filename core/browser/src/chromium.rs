//! Starts and ends the Chromium process.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::browser::{
    CloseParams, SetDownloadBehaviorBehavior as Downloads, SetDownloadBehaviorParams,
};
use chromiumoxide::cdp::browser_protocol::target::SetDiscoverTargetsParams;
use chromiumoxide::detection::{DetectionOptions, default_executable};
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::cdp::Cdp;
use crate::cookies::Jar;
use crate::{Failure, Result, Settings, Shared, proxy};
use baton_tools::line;

const START_TIME: Duration = Duration::from_secs(90);
const CLOSE_TIME: Duration = Duration::from_secs(15);

/// Chromium wants its pipes as descriptors 3 and 4, which a shell can arrange without unsafe code. Its
/// sandbox refuses to start as root. And it would honour for ever the lock of a killed pod, which had
/// another host name.
const WITH_PIPES: &str = r#"[ "$(id -u)" != 0 ] || set -- --no-sandbox "$@"
case $(readlink "$HOME/SingletonLock") in "$(uname -n)"-*) ;; *) rm -f "$HOME"/Singleton* ;; esac
exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;

const BASIC: &str = "--headless --remote-debugging-pipe --no-startup-window --no-first-run --disable-gpu \
    --no-default-browser-check --disable-dev-shm-usage --mute-audio --password-store=basic --use-mock-keychain \
    --disable-extensions --disable-default-apps --disable-component-extensions-with-background-pages \
    --deny-permission-prompts --disable-smooth-scrolling --disable-background-timer-throttling \
    --disable-backgrounding-occluded-windows --disable-renderer-backgrounding";
/// Closes the ways around the proxy.
const CONFINED: &str = "--proxy-bypass-list=<-loopback> --disable-quic \
    --webrtc-ip-handling-policy=disable_non_proxied_udp --force-webrtc-ip-handling-policy=disable_non_proxied_udp";
/// A cached page may hold a secret that its site repeated. Without a usable folder, nothing is cached.
const FORGETFUL: &str = "--disk-cache-dir=/dev/null";
/// Services without a switch are sent to port 1, to which Chromium refuses to connect.
const SILENT: &str = "--disable-background-networking --disable-component-update --disable-sync --no-pings \
    --disable-breakpad --disable-domain-reliability --disable-client-side-phishing-detection \
    --disable-field-trial-config --metrics-recording-only --allow-browser-signin=false \
    --gaia-url=https://off.invalid:1 --google-base-url=https://off.invalid:1 \
    --gcm-checkin-url=https://off.invalid:1 --component-updater=url-source=https://off.invalid:1 \
    --disable-features=AutofillServerCommunication,NetworkTimeServiceQuerying,OptimizationHints,Translate,\
    MediaRouter,DialMediaRouteProvider,WebRtcHideLocalIpsWithMdns,PreconnectToSearch,AimEnabled,\
    AimServerEligibilityEnabled,AimServerRequestOnStartupEnabled,BackForwardCache";

pub(crate) struct Chromium {
    pub cdp: Cdp,
    pub id: Option<u32>,
    child: Mutex<Child>,
    jar: Jar,
    _tasks: JoinSet<()>,
}

impl Chromium {
    pub async fn start(shared: &Arc<Shared>) -> Result<Self> {
        match Self::launch(shared, &[]).await {
            Err(Failure::Unavailable(why)) if !shared.settings.needs_sandbox => {
                tracing::warn!(why, "starting Chromium without its sandbox");
                Self::launch(shared, &["--no-sandbox"]).await
            }
            launched => launched,
        }
    }

    async fn launch(shared: &Arc<Shared>, flags: &[&str]) -> Result<Self> {
        let settings = &shared.settings;
        let mut tasks = JoinSet::new();
        let unavailable = |error: io::Error| Failure::Unavailable(error.to_string());
        let listener = proxy::listen().await.map_err(unavailable)?;
        let proxy = listener.local_addr().map_err(unavailable)?.port();
        let mut child = command(settings, proxy)
            .and_then(|mut command| command.args(flags).spawn())
            .map_err(unavailable)?;
        tasks.spawn(proxy::serve(shared.gateway.clone(), listener, child.id().unwrap_or_default()));
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { return Err(Failure::Stopped) };
        let last_words = tokio::spawn(last_words(stderr));
        let cdp = Cdp::connect(stdin, stdout, &mut tasks);
        let jar = Jar::new(shared.clone());
        let chromium = Self { cdp, id: child.id(), child: child.into(), jar, _tasks: tasks };
        match timeout(START_TIME, chromium.prepare(settings)).await {
            Ok(Ok(())) => Ok(chromium),
            Ok(Err(Failure::Stopped)) => {
                let said =
                    timeout(CLOSE_TIME, last_words).await.ok().and_then(Result::ok).unwrap_or_default();
                Err(Failure::Unavailable(format!("Chromium exited, saying: {said}")))
            }
            Ok(Err(failure)) => Err(failure),
            Err(_) => Err(Failure::Unavailable(format!("Chromium did not answer in {START_TIME:?}"))),
        }
    }

    async fn prepare(&self, settings: &Settings) -> Result<()> {
        self.cdp.call(SetDiscoverTargetsParams::new(true)).await?;
        let folder = settings.downloads.as_ref().and_then(|_| std::path::absolute(settings.incoming()).ok());
        let behavior = if folder.is_some() { Downloads::AllowAndName } else { Downloads::Deny };
        let mut downloads = SetDownloadBehaviorParams::new(behavior);
        downloads.download_path = folder.map(|folder| folder.to_string_lossy().into());
        downloads.events_enabled = Some(true);
        self.cdp.call(downloads).await?;
        self.jar.restore(&self.cdp).await
    }

    pub fn is_alive(&self) -> bool {
        self.cdp.is_alive()
    }

    /// Gives the sites that have new logins. A Chromium too stuck for this is killed, so that the next
    /// request gets another.
    pub async fn save_cookies(&self) -> Vec<String> {
        let saved = timeout(START_TIME, self.jar.save(&self.cdp)).await;
        if saved.is_err() {
            self.child.lock().await.kill().await.ok();
        }
        saved.unwrap_or_default()
    }

    pub async fn forget(&self, site: &str) -> Result<()> {
        timeout(START_TIME, self.jar.forget(&self.cdp, site)).await.unwrap_or(Err(Failure::Stopped))
    }

    pub async fn close(&self) {
        self.save_cookies().await;
        self.cdp.send(CloseParams::default()).ok();
        let mut child = self.child.lock().await;
        if timeout(CLOSE_TIME, child.wait()).await.is_err() {
            child.kill().await.ok();
        }
    }
}

fn command(settings: &Settings, proxy: u16) -> io::Result<Command> {
    let found = || default_executable(DetectionOptions::default()).ok();
    let missing = || io::Error::other("Chromium is not on PATH; install it, or name its executable");
    let executable = settings.executable.clone().or_else(found).ok_or_else(missing)?;
    let profile = std::path::absolute(&settings.profile)?;
    prepare_profile(&profile)
        .map_err(|error| io::Error::other(format!("cannot write to {}: {error}", profile.display())))?;

    // What an earlier Chromium left half fetched.
    std::fs::remove_dir_all(settings.incoming()).ok();

    let mut command = Command::new("/bin/sh");
    command.args(["-c", WITH_PIPES]).arg(executable);
    command.args([BASIC, CONFINED, FORGETFUL, SILENT].iter().flat_map(|flags| flags.split_whitespace()));
    command.arg(format!("--proxy-server=socks5://127.0.0.1:{proxy}"));
    command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    command.arg(format!("--user-data-dir={}", profile.display()));
    let passed = ["PATH", "LANG", "TZ"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(passed).env("HOME", &profile);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    Ok(command)
}

fn prepare_profile(profile: &Path) -> io::Result<()> {
    std::fs::create_dir_all(profile.join("Default"))?;
    #[cfg(unix)]
    std::fs::set_permissions(profile, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    // It would write cookies under a key that everyone knows. With a folder in the file's place, it keeps them in memory.
    for cookies in ["Default/Cookies", "Default/Network/Cookies"].map(|name| profile.join(name)) {
        std::fs::remove_file(&cookies).ok();
        std::fs::remove_file(cookies.with_file_name("Cookies-journal")).ok();
        std::fs::create_dir_all(cookies.join("none"))?;
    }
    // Chromium must not keep what is typed, nor ask anyone about it.
    let preferences = json!({
        "credentials_enable_service": false,
        "profile": {"password_manager_leak_detection": false},
        "autofill": {"profile_enabled": false, "credit_card_enabled": false},
        "safebrowsing": {"enabled": false},
        "search": {"suggest_enabled": false},
        "alternate_error_pages": {"enabled": false},
        "browser": {"enable_spellchecking": false},
        "spellcheck": {"dictionaries": [], "dictionary": ""},
        "net": {"network_prediction_options": 2},
        "webrtc": {"ip_handling_policy": "disable_non_proxied_udp"},
    });
    std::fs::write(profile.join("Default/Preferences"), preferences.to_string())
}

/// Drains what Chromium prints, and keeps the end to explain a failed start.
async fn last_words(mut stderr: ChildStderr) -> String {
    let (mut kept, mut chunk) = (Vec::new(), [0; 1024]);
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        kept.extend(chunk.iter().take(length));
        kept.drain(..kept.len().saturating_sub(600));
    }
    line(&String::from_utf8_lossy(&kept), 600)
}
