//! One computer, on the machine that it is.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use baton_browser::Response as Answer;
use baton_config::Computer;
use baton_ports::outflow::Limits;
use futures::future::BoxFuture;

use crate::keeper::Kept;
use crate::privacy::writes::{self, Writes};
use crate::privacy::{Place, Visit};
use crate::workspace::Workspace;
use crate::{
    Browse, Caps, Command, Ending, Ran, Request, Response, Secrets, Settings, browser, desktop, keeper, shell,
};

/// Holds the note of what each private call wrote.
const CALL_NOTES: &str = "writes";

pub struct Machine {
    pub(crate) settings: Settings,
    browser: baton_browser::Browser,
    kept: Arc<Kept>,
    /// The screens on which a bot has used the browser later than a desktop.
    browsing: Mutex<HashSet<String>>,
    /// The program to start as its [`keeper`], which then has the jobs and desktops.
    keeper: Option<&'static Path>,
}

impl Machine {
    /// Nothing is made on the disk until the first request.
    pub fn new(settings: Settings) -> Self {
        Self {
            browser: browser::new(&settings),
            settings,
            kept: Arc::default(),
            browsing: Mutex::default(),
            keeper: None,
        }
    }

    /// Its jobs and desktops outlive this process.
    pub(crate) fn with_keeper(settings: Settings) -> Self {
        Self { keeper: baton_sandbox::relay::own_program(), ..Self::new(settings) }
    }

    /// What the keeper does with a request.
    pub(crate) fn serve_for(
        settings: Settings,
        kept: Arc<Kept>,
        request: Request,
    ) -> BoxFuture<'static, Result<Response, String>> {
        Box::pin(async move { Self { kept, ..Self::new(settings) }.serve(request).await })
    }

    /// An error is for a model to act on. Dropping the future ends a command with all its processes.
    pub async fn serve(&self, request: Request) -> Result<Response, String> {
        self.settings.allowed.check(&request)?;
        if self.is_behind_browser(&request) {
            return Ok(Response::Shown(None));
        }
        if let Some(program) =
            self.keeper.filter(|_| request.is_for_keeper(keeper::is_running(&self.settings)))
        {
            self.workspace()?;
            let asked = keeper::ask(program, &self.settings, request).await;
            return asked.map_err(|error| format!("The process that runs commands failed: {error}."))?;
        }
        let Kept { turns, jobs, desktops, .. } = &*self.kept;
        match request.split() {
            (Request::Tend(orders), _) => {
                jobs.tend(&self.settings, &self.workspace()?, orders).await.map(Response::Reports)
            }
            (Request::Written { key }, _) => {
                writes::noted(self.settings.keyed(CALL_NOTES, &key)?, &self.workspace()?)
                    .await
                    .map(Response::Paths)
            }
            (Request::Desktop(call), _) if call.caps.is_none() => {
                let seen = desktops.show(turns, *call).await?;
                Ok(Response::Shown(seen.map(|seen| (seen, Ran::ended(Ending::Exit(0))))))
            }
            (Request::Browse(browse), limits) => self.browse(*browse, &limits).await,
            (Request::Forget { host, cookie_key }, _) => {
                cookie_key.inspect(|key| self.browser.seal_cookies_with(&key.0));
                self.browser
                    .forget(&host)
                    .await
                    .map(|()| Response::Done)
                    .map_err(|failure| failure.to_string())
            }
            (request, limits) => self.take_turn(request, limits).await,
        }
    }

    /// What a person downloads stays with the browser until a bot's call, which says whose it is.
    async fn browse(&self, browse: Browse, limits: &Limits) -> Result<Response, String> {
        self.workspace()?;
        let mut answer = browser::serve(&self.browser, browse).await;
        if let Answer::Page(page) = &mut answer
            && browser::has_downloads(&self.settings)
        {
            match Box::pin(self.serve(Request::TakeDownloads.within(limits))).await {
                Ok(Response::Paths(paths)) => page.downloads = paths,
                failed => page.notes.extend(failed.err()),
            }
        }
        Ok(Response::Browsed(Box::new(answer)))
    }

    /// Serves a request that uses the workspace, when no other place is at work there.
    async fn take_turn(&self, request: Request, mut limits: Limits) -> Result<Response, String> {
        let (settings, workspace) = (&self.settings, self.workspace()?);
        let screen = if let Request::Desktop(call) = &request { Some(call.screen.as_str()) } else { None };
        let turn = self.kept.turns.for_call(Place::of(&limits, screen)).await;
        let mut unlabelled = self.kept.jobs.unlabelled(settings, &workspace, &limits).await?;
        unlabelled.extend(desktop::unlabelled(settings, &workspace, &turn.place).await?);
        for key in &limits.cut_off {
            unlabelled.extend(writes::noted(settings.keyed(CALL_NOTES, key)?, &workspace).await?);
        }
        limits.hidden.extend(unlabelled.into_iter().chain(turn.take_foreign()));
        let workspace = workspace.hiding(&limits.hidden);
        let visit = Visit { settings, workspace: &workspace, turn: &turn, limits: &limits };

        let Some(key) = limits.writes_key.as_ref().filter(|_| request.may_write()) else {
            return self.act(request, visit).await;
        };
        let writes = Writes::begin(settings.keyed(CALL_NOTES, key)?, workspace.clone(), turn.clone()).await?;
        let mut response = self.act(request, visit).await;
        let (written, gone) = writes.end().await?;
        if let Ok(Response::Ran(ran) | Response::Shown(Some((_, ran)))) = &mut response {
            ran.written.extend(written);
            ran.written.sort();
            ran.written.dedup();
            ran.removed.extend(gone);
        }
        response
    }

    async fn act(&self, request: Request, visit: Visit<'_>) -> Result<Response, String> {
        let (Kept { reader, jobs, desktops, .. }, Visit { settings, workspace, .. }) = (&*self.kept, visit);
        match request {
            Request::File { path, action } => workspace.act(reader, path, action).await,
            Request::Run(command) => jobs.run(visit, command).await.map(Response::Ran),
            Request::Start(command) => jobs.start(visit, command).await.map(Response::Ran),
            Request::Agent(launch) => jobs.start_agent(visit, *launch).await.map(|()| Response::Done),
            Request::Desktop(call) => desktops.serve(visit, *call).await.map(Some).map(Response::Shown),
            Request::Unpack { files } => {
                visit.turn.announce(&Vec::from_iter(files.keys().cloned()));
                workspace.with(move |workspace| workspace.unpack(&files)).await?
            }
            Request::TakeDownloads => browser::take_downloads(settings, workspace).await.map(Response::Paths),
            _ => Err("A request has one set of limits.".to_owned()),
        }
    }

    /// Notes what a screen shows. True for a person's request to a desktop that it does not show.
    fn is_behind_browser(&self, request: &Request) -> bool {
        let mut browsing = self.browsing.lock().unwrap_or_else(PoisonError::into_inner);
        match if let Request::Limited(request, _) = request { request } else { request } {
            Request::Desktop(call) if call.caps.is_none() => return browsing.contains(&call.screen),
            Request::Desktop(call) => drop(browsing.remove(&call.screen)),
            Request::Browse(browse) => drop(browsing.insert(browse.request.screen.clone())),
            _ => {}
        }
        false
    }

    /// Ends whatever outlasts a request, except what a keeper has.
    pub async fn close(&self) {
        self.kept.desktops.close();
        tokio::join!(self.browser.close(), self.kept.jobs.end_all());
    }

    /// Where the files are, once it is known that they can be offered.
    pub fn check_workspace(&self) -> Result<PathBuf, String> {
        Ok(self.workspace()?.path().to_owned())
    }

    /// Whether a command can run, or why not.
    pub async fn check_shell(&self) -> Result<(), String> {
        let caps = Caps { network: !self.settings.sandbox, ..Caps::from(&Computer::local("")) };
        let command = Command {
            script: ":".to_owned(),
            secrets: Secrets::default(),
            caps,
            owned: Vec::new(),
            slot: None,
        };
        shell::run(&self.settings, self.workspace()?, &command, &Limits::default()).await.map(drop)
    }

    fn workspace(&self) -> Result<Workspace, String> {
        let Settings { folder, workspace, hidden, .. } = &self.settings;
        let path = workspace.clone().unwrap_or_else(|| folder.join("workspace"));
        let opened = make_private(folder)
            .and_then(|()| make_private(&path))
            .and_then(|()| Workspace::open(path.canonicalize()?, self.kept.writing.clone()));
        let opened =
            opened.map_err(|error| format!("The workspace {} cannot be opened: {error}.", path.display()))?;
        let overlaps = |other: &PathBuf| other.starts_with(opened.path()) || opened.path().starts_with(other);
        let mut others = hidden.iter().chain([folder]).filter_map(|other| other.canonicalize().ok());
        match others.find(overlaps) {
            Some(other) if workspace.is_some() => Err(format!(
                "The workspace {} overlaps {}, which bots must not reach. Its operator has to choose another.",
                path.display(),
                other.display()
            )),
            _ => Ok(opened),
        }
    }
}

fn make_private(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
