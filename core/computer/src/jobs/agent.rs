//! A coding agent as a job: its worktree, what its sandbox shows, and its process.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use baton_ports::job::Outcome;
use baton_ports::outflow::Limits;
use baton_sandbox::{Access, is_shown_anyway, programs};

use super::acp::Session;
use super::job::{Job, unreached};
use super::permission::Folders;
use crate::shell::{Grants, Pipes, Process, Program, last_words, steers_launch};
use crate::workspace::{MOUNT_POINT, Workspace, tidy};
use crate::{AgentLaunch, Ending, Settings};

const WORKTREE: &str = include_str!("worktree.sh");
const IN_FOLDER: &str = r#"cd "$0" && exec "$@""#;
/// For an agent to save its session once its input has closed.
const PARTING_TIME: Duration = Duration::from_secs(3);
const UNCONFINED: &str = "this computer has no sandbox, and nobody has approved of that";

pub(super) async fn work(mut job: Job, settings: Settings, launch: AgentLaunch, limits: Limits) {
    let worked = run(&mut job, &settings, &launch, &limits).await;
    let (is_success, text) = worked.map_or_else(|why| (false, why), |result| (true, result));
    job.finish(Outcome { is_success, text }).await;
}

async fn run(
    job: &mut Job,
    settings: &Settings,
    launch: &AgentLaunch,
    limits: &Limits,
) -> Result<String, String> {
    let start = |workspace: &Workspace, program| {
        Process::start(settings, workspace, program, launch.caps, &launch.owned, limits)?
            .ok_or(UNCONFINED.to_owned())
    };
    let mut program = program(settings, launch)?;

    let words = ["/bin/sh", "-c", WORKTREE, "sh", &tidy(&launch.work.dir)?, &launch.work.worktree]
        .map(str::to_owned)
        .into();
    let workspace = job.tenant.workspace().await?;
    let (mut git, output) = start(
        &workspace,
        Program { words, variables: Default::default(), pipes: Pipes::Output, grants: Grants::default() },
    )?;
    let ending = job.watch(&mut git).await?;
    let (complaint, said) = (git.kill().await, last_words(output, 1 << 16).await);
    let said = String::from_utf8_lossy(&said);
    let Some(folder) = said.lines().last().filter(|_| ending == Ending::Exit(0)) else {
        return Err(format!("its folder could not be prepared: {}{complaint}", said.trim()));
    };
    let root = if settings.sandbox { Path::new(MOUNT_POINT) } else { workspace.path() };
    let folders = Folders::new(root, folder.as_ref(), &launch.work.worktree);
    job.reporter.update(|report| report.folder = Some(folders.shown(folder)));

    program.words.splice(..0, ["/bin/sh", "-c", IN_FOLDER, folder].map(str::to_owned));
    let (mut process, output) = start(&job.tenant.workspace().await?, program)?;
    let input = process.input.take().ok_or("it has no input")?;
    let session = Session::new(output, input, job.reporter.clone(), job.steering.clone(), folders);
    let worked = tokio::select! {
        worked = session.work(launch, folder) => worked,
        ending = job.watch(&mut process) => ending.and_then(|ending| Err(format!("it ended before its work was done. {ending}"))),
    };
    tokio::time::timeout(PARTING_TIME, job.watch(&mut process)).await.ok();
    let complaint = process.kill().await;
    let unreached = unreached(&process, "An admin can add that to the agent's `hosts`.");
    worked
        .map(|result| format!("{result}{unreached}"))
        .map_err(|why| format!("{why}{unreached}\n{complaint}").trim_end().to_owned())
}

fn program(settings: &Settings, launch: &AgentLaunch) -> Result<Program, String> {
    let mut variables = launch.env.0.clone();
    if let Some(name) =
        variables.keys().find(|name| steers_launch(name) && !["HOME", "PATH"].contains(&name.as_str()))
    {
        return Err(format!("its `env` cannot set {name}"));
    }
    let home = variables
        .get("HOME")
        .map(PathBuf::from)
        .or_else(env::home_dir)
        .ok_or("its user has no home folder")?;
    let own_path = variables.get("PATH").map(Into::into).or_else(|| env::var_os("PATH")).unwrap_or_default();
    let path = settings.programs.iter().map(|folder| folder.join("bin")).chain(env::split_paths(&own_path));
    let path = programs::real_path(&env::join_paths(path).unwrap_or(own_path));
    let in_home = |written: &str| written.strip_prefix("~/").map_or(written.into(), |rest| home.join(rest));
    let file = programs::find(&in_home(&launch.command).to_string_lossy(), &home, &path);
    let file = file.ok_or_else(|| format!("{} is not installed on its computer", launch.command))?;

    let read = programs::needed(&file, &path).into_iter().chain([home.join(".gitconfig")]);
    let script = launch
        .args
        .iter()
        .map(|argument| in_home(argument))
        .filter(|script| script.is_absolute() && script.is_file());
    let read = read.chain(script.flat_map(|script| programs::installation(&script)));
    let mut shown: Vec<_> = read
        .filter(|path| path.is_absolute() && !is_shown_anyway(path))
        .map(|path| (path, Access::Read))
        .collect();
    for path in launch.paths.iter().map(|path| in_home(path)) {
        // Without its folder, an agent would keep no session to go on with.
        if path.extension().is_none() {
            fs::create_dir_all(&path).ok();
        }
        shown.push((path, Access::Write));
    }
    let ours: Vec<PathBuf> =
        settings.hidden.iter().chain([&settings.folder]).filter_map(|it| it.canonicalize().ok()).collect();
    shown.retain(|(path, _)| {
        path.canonicalize().is_ok_and(|real| !ours.iter().any(|ours| real.starts_with(ours)))
    });
    // A folder comes before what is in it.
    shown.sort_by(|one, other| one.0.cmp(&other.0));
    shown.dedup();

    variables.extend(
        [("HOME", home.as_os_str()), ("PATH", &path)]
            .map(|(name, value)| (name.to_owned(), value.to_string_lossy().into_owned())),
    );
    let words =
        [file.to_string_lossy().into_owned()].into_iter().chain(launch.args.iter().cloned()).collect();
    let grants = Grants {
        home: Some(home).filter(|home| home.parent().is_some()),
        shown,
        hosts: launch.hosts.clone(),
    };
    Ok(Program { words, variables, pipes: Pipes::Protocol, grants })
}
