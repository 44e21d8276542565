//! One computer, on the machine that it is.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use baton_config::Computer;
use baton_ports::outflow::Limits;

use crate::Settings;
use crate::keeper::Kept;
use crate::workspace::Workspace;
use crate::writes::{self, Writes};
use crate::{Caps, Command, Request, Response, Secrets, browser, keeper, shell};
use futures::future::BoxFuture;

pub struct Machine {
    pub(crate) settings: Settings,
    /// Makes comparing a file's version and replacing it one step.
    writing: Arc<Mutex<()>>,
    browser: baton_browser::Browser,
    reader: baton_files::Reader,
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
            writing: Arc::default(),
            reader: baton_files::Reader::default(),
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
        if let Some(program) = self.keeper.filter(|_| request.is_for_keeper()) {
            self.workspace()?;
            let asked = keeper::ask(program, &self.settings, request).await;
            return asked.map_err(|error| format!("The process that runs commands failed: {error}."))?;
        }
        let (request, mut limits) = request.split();
        if !request.uses_files() {
            return self.act(request, &limits).await;
        }
        let pauses = Arc::new(self.kept.jobs.pause_private(&mut limits).await);
        for key in &limits.cut_off {
            limits.hidden.extend(writes::of(&self.settings, self.workspace()?, key).await?);
        }
        let Some(key) = limits.writes_key.as_ref().filter(|_| request.may_write()) else {
            return self.act(request, &limits).await;
        };
        let writes =
            Writes::begin(&self.settings, self.workspace()?, key, limits.hidden.clone(), pauses).await?;
        let mut response = self.act(request, &limits).await;
        let (written, gone) = writes.end().await?;
        if let Ok(Response::Ran(ran) | Response::Shown(Some((_, ran)))) = &mut response {
            ran.written = written;
            ran.removed.extend(gone);
        }
        response
    }

    async fn act(&self, request: Request, limits: &Limits) -> Result<Response, String> {
        let Kept { jobs, desktops } = &*self.kept;
        let workspace = || self.workspace().map(|workspace| workspace.hiding(&limits.hidden));
        match request {
            Request::Limited(..) => Err("A request has one set of limits.".to_owned()),
            Request::File { path, action } => workspace()?.act(&self.reader, path, action).await,
            Request::Run(command) => {
                jobs.run(&self.settings, workspace()?, command, limits).await.map(Response::Ran)
            }
            Request::Start(command) => {
                jobs.start(&self.settings, workspace()?, command, limits).await.map(Response::Ran)
            }
            Request::Agent(launch) => jobs
                .start_agent(&self.settings, workspace()?, *launch, limits.clone())
                .await
                .map(|()| Response::Done),
            Request::Tend(orders) => Ok(Response::Reports(jobs.tend(&self.settings, orders).await)),
            Request::Desktop(call) => {
                desktops.serve(&self.settings, workspace()?, *call, limits).await.map(Response::Shown)
            }
            Request::Written { key } => {
                writes::of(&self.settings, self.workspace()?, &key).await.map(Response::Paths)
            }
            Request::Unpack { files } => {
                self.workspace()?.with(move |workspace| workspace.unpack(&files)).await?
            }
            Request::Browse(browse) => browser::serve(&self.browser, self.workspace()?, *browse).await,
            Request::Forget { host, cookie_key } => {
                cookie_key.inspect(|key| self.browser.seal_cookies_with(&key.0));
                self.browser
                    .forget(&host)
                    .await
                    .map(|()| Response::Done)
                    .map_err(|failure| failure.to_string())
            }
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
            .and_then(|()| Workspace::open(path.canonicalize()?, self.writing.clone()));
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
