//! One tab, and the watcher that deals with what its page does unasked.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::browser::CancelDownloadParams;
use chromiumoxide::cdp::browser_protocol::emulation::{
    SetDeviceMetricsOverrideParams, SetFocusEmulationEnabledParams,
};
use chromiumoxide::cdp::browser_protocol::target::{CloseTargetParams, CreateTargetParams};
use chromiumoxide::cdp::browser_protocol::{network, page};
use serde_json::Value;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::cdp::{Cdp, string};
use crate::element::Frame;
use crate::{Failure, Result, SCREEN, Shared, lock};
use baton_tools::line;

const ASKS_FOR_FILE: &str = "The page asked for a file. Give it one with `upload` on the same element.";
const MAX_NOTES: usize = 8;
const MAX_POPUPS: usize = 3;
const MAX_DOWNLOAD: f64 = 200e6;
/// A request that takes longer is probably a long poll.
const FETCH_TIME: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(60);

/// Closes when dropped.
pub(crate) struct Tab {
    pub cdp: Cdp,
    pub frame: Arc<Frame>,
    /// The sessions of frames that run in other processes.
    pub remote_frames: Mutex<HashMap<String, Cdp>>,
    activity: Arc<Mutex<Activity>>,
    _watcher: JoinSet<()>,
}

#[derive(Default)]
pub(crate) struct Activity {
    pub notes: Vec<String>,
    /// The answer to the next question.
    pub accept: Option<String>,
    pub popups: Vec<String>,
    pub closed: bool,
    /// The field that has last asked for a file.
    pub chooser: Option<i64>,
    loading: HashSet<String>,
    frames: HashSet<String>,
    fetches: HashMap<String, Instant>,
    downloads: HashMap<String, String>,
}

impl Tab {
    pub async fn create(browser: &Cdp, shared: &Arc<Shared>) -> Result<Self> {
        // In a window of its own, since Chromium does not draw a tab that is behind another.
        let create = CreateTargetParams { new_window: Some(true), ..CreateTargetParams::new("about:blank") };
        Self::adopt(browser, string(&browser.call(create).await?["targetId"]), shared).await
    }

    pub async fn adopt(browser: &Cdp, target: String, shared: &Arc<Shared>) -> Result<Self> {
        let mut events = browser.events();
        let cdp = browser.attach(&target).await?;
        let activity = Arc::new(Mutex::new(Activity::default()));
        let watcher = Watcher { cdp: cdp.clone(), target: target.clone(), shared: shared.clone() };
        let (mut task, watched) = (JoinSet::new(), activity.clone());
        task.spawn(async move {
            loop {
                match events.recv().await {
                    Ok(event) => watcher.see(&event, &mut lock(&watched)),
                    Err(RecvError::Lagged(_)) => lock(&watched).loading.clear(),
                    Err(RecvError::Closed) => return,
                }
            }
        });
        let frame = Arc::new(Frame { cdp: cdp.clone(), id: target, owner: None });
        let tab = Self { cdp, frame, remote_frames: Mutex::default(), activity, _watcher: task };
        tokio::try_join!(
            tab.cdp.call(page::EnableParams::default()),
            tab.cdp.call(network::EnableParams::default()),
            tab.cdp.call(page::SetInterceptFileChooserDialogParams::new(true)),
            tab.cdp.call(SetFocusEmulationEnabledParams::new(true)),
            tab.cdp.call(SetDeviceMetricsOverrideParams::new(SCREEN.0, SCREEN.1, 1.0, false)),
        )?;
        Ok(tab)
    }

    pub fn activity(&self) -> MutexGuard<'_, Activity> {
        lock(&self.activity)
    }

    pub fn is_open(&self) -> bool {
        self.cdp.is_alive() && !self.activity().closed
    }

    /// Waits until the page has been quiet twice running, or for `patience`.
    pub async fn settle(&self, patience: Duration) {
        let quiet = async {
            let mut times = 0;
            while times < 2 && self.is_open() {
                sleep(PAUSE).await;
                let ready = self.frame.evaluate("document.readyState == 'complete'").await;
                let activity = self.activity();
                let fetching = activity.fetches.values().any(|since| since.elapsed() < FETCH_TIME);
                let busy = fetching || !activity.loading.is_empty() || !activity.downloads.is_empty();
                times = if ready == Ok(true.into()) && !busy { times + 1 } else { 0 };
            }
        };
        if timeout(patience, quiet).await.is_err() {
            let mut activity = self.activity();
            activity.loading.clear();
            activity.note("The page is still loading.".into());
        }
    }

    /// A JPEG, in base64.
    pub async fn screenshot(&self) -> Result<String> {
        let format = Some(page::CaptureScreenshotFormat::Jpeg);
        let capture = page::CaptureScreenshotParams { format, quality: Some(70), ..Default::default() };
        Ok(string(&self.cdp.call(capture).await?["data"]))
    }

    /// False if there is nothing to go back to.
    pub async fn back(&self) -> Result<bool> {
        let history = self.cdp.call(page::GetNavigationHistoryParams::default()).await?;
        let before = history["currentIndex"].as_u64().and_then(|index| index.checked_sub(1));
        let Some(id) = before.and_then(|index| history["entries"][index as usize]["id"].as_i64()) else {
            return Ok(false);
        };
        self.cdp.call(page::NavigateToHistoryEntryParams::new(id)).await.map(|_| true)
    }

    /// The top frame's description: its `url`, its `loaderId`, and an `unreachableUrl` on an error page.
    pub async fn describe(cdp: &Cdp) -> Result<Value, Failure> {
        Ok(cdp.call(page::GetFrameTreeParams::default()).await?["frameTree"]["frame"].take())
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        let mut activity = self.activity();
        for target in activity.popups.drain(..).chain([self.frame.id.clone()]) {
            self.cdp.browser().send(CloseTargetParams::new(target)).ok();
        }
        // Nobody would be left to hold them to their limit.
        for (download, _) in activity.downloads.drain() {
            self.cdp.browser().send(CancelDownloadParams::new(download)).ok();
        }
    }
}

impl Activity {
    pub fn take_chooser(&mut self) -> Option<i64> {
        self.notes.retain(|note| note != ASKS_FOR_FILE);
        self.chooser.take()
    }

    pub fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

struct Watcher {
    cdp: Cdp,
    /// Also the id of the top frame.
    target: String,
    shared: Arc<Shared>,
}

impl Watcher {
    fn see(&self, event: &Value, activity: &mut Activity) {
        let session = event["sessionId"].as_str();
        if session.is_some() && session != self.cdp.session.as_deref() {
            return;
        }
        let (method, details) = (event["method"].as_str().unwrap_or_default(), &event["params"]);
        let field = |name: &str| string(&details[name]);
        match method {
            "Page.frameAttached" => _ = activity.frames.insert(field("frameId")),
            "Page.frameStartedLoading" => _ = activity.loading.insert(field("frameId")),
            "Page.frameStoppedLoading" | "Page.frameDetached" => {
                activity.loading.remove(&field("frameId"));
            }
            "Page.javascriptDialogOpening" => self.answer(details, activity),
            "Page.fileChooserOpened" => {
                activity.chooser = details["backendNodeId"].as_i64();
                activity.note(ASKS_FOR_FILE.into());
            }
            "Network.requestWillBeSent" if matches!(field("type").as_str(), "XHR" | "Fetch" | "Document") => {
                activity.fetches.retain(|_, since| since.elapsed() < FETCH_TIME);
                activity.fetches.insert(field("requestId"), Instant::now());
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                activity.fetches.remove(&field("requestId"));
            }
            "Target.targetCreated" if details["targetInfo"]["openerId"] == self.target => {
                let popup = string(&details["targetInfo"]["targetId"]);
                if activity.popups.len() < MAX_POPUPS {
                    activity.popups.push(popup);
                } else {
                    self.cdp.browser().send(CloseTargetParams::new(popup)).ok();
                }
            }
            "Target.targetDestroyed" | "Target.targetCrashed" if field("targetId") == self.target => {
                activity.closed = true;
            }
            "Browser.downloadWillBegin"
                if field("frameId") == self.target || activity.frames.contains(&field("frameId")) =>
            {
                activity.downloads.insert(field("guid"), self.tame(&details["suggestedFilename"], 80));
            }
            "Browser.downloadProgress" if activity.downloads.contains_key(&field("guid")) => {
                self.download(details, activity);
            }
            _ => {}
        }
    }

    /// A dialog stops its page, so it is answered at once: with no, unless a yes was given beforehand.
    fn answer(&self, dialog: &Value, activity: &mut Activity) {
        let message = self.tame(&dialog["message"], 300);
        let asks = matches!(dialog["type"].as_str(), Some("confirm" | "prompt"));
        let prompt_text = if asks { activity.accept.take() } else { Some(String::new()) };
        activity.note(match (asks, &prompt_text) {
            (false, _) => format!("The page said {message:?}."),
            (true, Some(_)) => format!("The page asked {message:?} and was told yes."),
            (true, None) => {
                format!("The page asked {message:?} and was told no. For yes, `accept` and repeat.")
            }
        });
        self.cdp.send(page::HandleJavaScriptDialogParams { accept: prompt_text.is_some(), prompt_text }).ok();
    }

    fn download(&self, progress: &Value, activity: &mut Activity) {
        let id = string(&progress["guid"]);
        if progress["state"] == "inProgress" {
            if progress["receivedBytes"].as_f64() > Some(MAX_DOWNLOAD) {
                self.cdp.browser().send(CancelDownloadParams::new(id)).ok();
            }
            return;
        }
        let name = activity.downloads.remove(&id).unwrap_or_default();
        activity.note(match &self.shared.settings.downloads {
            Some(folder) if progress["state"] == "completed" => {
                // The prefix keeps a site from choosing a name that means something, or is taken.
                let plain = name.replace(|letter: char| !letter.is_alphanumeric() && letter != '.', "-");
                let named = format!("{id:.8}-{plain}");
                let whole = self.shared.settings.incoming().join(&id);
                match std::fs::create_dir_all(folder)
                    .and_then(|()| std::fs::rename(whole, folder.join(&named)))
                {
                    Ok(()) => format!("Downloaded {named} to the downloads folder."),
                    Err(error) => format!("The download of {name:?} could not be kept: {error}."),
                }
            }
            Some(_) => format!("The download of {name:?} failed, or passed {} MB.", MAX_DOWNLOAD / 1e6),
            None => format!("The download of {name:?} was refused: this browser has no downloads folder."),
        });
    }

    fn tame(&self, text: &Value, max: usize) -> String {
        line(&self.shared.scrubber.scrub(&string(text)), max)
    }
}
