//! What a server's program sees: the files that it takes to run, its `paths`, and a home folder of its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use baton_config::McpProgram;
use baton_sandbox::{Access, Sandbox, is_shown_anyway, programs};
use tokio::process::Command;

pub(crate) const OPT_OUT: &str = "Install bubblewrap 0.8 or later, or give the server `sandbox: false` to run it with all of Baton's own rights";
const SCRATCH_BYTES: u64 = 1 << 30;
/// Where its home is, unless its `env` says otherwise.
const HOME: &str = "/home/server";
/// They tell `npx` and `uvx` where to get packages.
const SETTINGS: [&str; 3] = ["/etc/npmrc", "/etc/pip.conf", "/etc/uv"];
const OWN_SETTINGS: [&str; 3] = [".npmrc", ".config/pip", ".config/uv/uv.toml"];

/// The folders that no server may read.
#[derive(Clone, Debug, Default)]
pub struct Folders {
    pub data: PathBuf,
    pub fleet: Option<PathBuf>,
}

/// The command for a server, with `PATH` and `HOME` set but without its arguments.
pub(crate) fn command(name: &str, program: &McpProgram, folders: &Folders) -> Result<Command, String> {
    let variable = |name: &str| program.env.get(name).map(|value| OsString::from(value.expose()));
    let path = variable("PATH").or_else(|| env::var_os("PATH")).unwrap_or_default();
    let absolute = |path: &Path| std::path::absolute(path).map_err(|error| error.to_string());
    let dir = absolute(Path::new(program.dir.as_deref().unwrap_or(".")))?;
    let file = programs::find(&program.command, &dir, &path);
    let file = file.ok_or_else(|| format!("cannot run {}: it was not found", program.command))?;

    let own_home = folders.data.join("mcp").join(name);
    fs::create_dir_all(&own_home).map_err(|error| format!("cannot make {}: {error}", own_home.display()))?;
    let data = folders.data.canonicalize().map_err(|error| error.to_string())?;
    let is_data = |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(&data));
    if let Some(path) = program.paths.iter().find(|path| is_data(path) || !path.exists()) {
        return Err(format!("its `paths` name {}, which is missing or is Baton's own data", path.display()));
    }
    let sandbox = Sandbox::new([&folders.data].into_iter().chain(&folders.fleet), SCRATCH_BYTES);
    let mut sandbox =
        sandbox.ok_or_else(|| format!("it needs a sandbox, and bwrap is not installed. {OPT_OUT}"))?;
    sandbox.share_network();
    let home = variable("HOME").map_or(HOME.into(), PathBuf::from);
    sandbox.mount(&absolute(&own_home)?, &home, Access::Write);
    for setting in OWN_SETTINGS {
        let own = env::home_dir().map(|real| real.join(setting)).filter(|own| own.exists());
        own.inspect(|own| sandbox.mount(own, &home.join(setting), Access::Read));
    }

    let script = program.args.iter().find(|argument| !argument.starts_with('-')).map(|first| dir.join(first));
    let mut read = programs::needed(&file, &path);
    read.extend(
        script.iter().filter(|script| script.is_file()).flat_map(|script| programs::installation(script)),
    );
    read.extend(SETTINGS.map(PathBuf::from).into_iter().chain(program.dir.as_ref().map(|_| dir.clone())));
    read.retain(|path| path.is_absolute() && !is_shown_anyway(path) && !is_data(path));
    let mut shown: Vec<(&PathBuf, Access)> = read.iter().map(|path| (path, Access::Read)).collect();
    shown.extend(program.paths.iter().map(|path| (path, Access::Write)));
    // A folder comes before what is in it.
    shown.sort_by_key(|(path, _)| *path);
    shown.dedup();
    shown.into_iter().for_each(|(path, access)| sandbox.show(path, access));

    let mut command = sandbox.start_in(&dir);
    command.arg(file).env("PATH", path).env("HOME", home);
    Ok(command)
}
