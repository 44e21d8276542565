//! What a sandbox must show for a program that is installed outside the system's folders.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Beside a `bin` folder, what its programs load.
const BESIDE_BIN: [&str; 6] = ["lib", "lib64", "libexec", "Cellar", "opt", "pyvenv.cfg"];

/// The file that `command` names, in `dir` or on `path`.
pub fn find(command: &str, dir: &Path, path: &OsStr) -> Option<PathBuf> {
    let file = if command.contains('/') { dir.join(command) } else { crate::on_path(command, path)? };
    // A script finds its modules beside its real file, and the sandbox would show a link as that file.
    file.is_file()
        .then(|| file.canonicalize().ok().filter(|real| interpreter(real).is_some()).unwrap_or(file))
}

/// All that `file` is likely to load, and the programs on `path`.
pub fn needed(file: &Path, path: &OsStr) -> Vec<PathBuf> {
    let own = [Some(file.to_owned()), interpreter(file)]
        .into_iter()
        .flatten()
        .flat_map(|program| installation(&program));
    env::split_paths(path).flat_map(|folder| with_libraries(&folder)).chain(own).collect()
}

/// `path` with its links followed. A program finds its libraries beside its folder, and the sandbox would show a
/// link as a folder of its own.
pub fn real_path(path: &OsStr) -> OsString {
    let folders = env::split_paths(path).map(|folder| folder.canonicalize().unwrap_or(folder));
    env::join_paths(folders).unwrap_or_else(|_| path.to_owned())
}

/// A program's file, and what it is likely to load.
pub fn installation(program: &Path) -> Vec<PathBuf> {
    let files = [program.canonicalize().ok(), Some(program.to_owned())];
    let needed = |file: PathBuf| {
        let packages = file.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        match (packages, file.parent().filter(|folder| folder.ends_with("bin"))) {
            (Some(packages), _) => vec![packages.to_owned()],
            (None, Some(bin)) => with_libraries(bin),
            (None, None) => vec![file.clone()],
        }
    };
    files.into_iter().flatten().flat_map(needed).collect()
}

fn with_libraries(folder: &Path) -> Vec<PathBuf> {
    match (folder.file_name().and_then(|name| name.to_str()), folder.parent()) {
        (Some("bin"), Some(root)) if root.parent().is_some() => {
            BESIDE_BIN.iter().map(|name| root.join(name)).chain([folder.to_owned()]).collect()
        }
        // A version manager keeps its programs above its shims.
        (Some("shims"), Some(root)) => vec![root.to_owned()],
        _ => vec![folder.to_owned()],
    }
}

/// The program that a script's first line names.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let line = BufReader::new(fs::File::open(script).ok()?.take(512)).lines().next()?.ok()?;
    Some(line.strip_prefix("#!")?.split_whitespace().next()?.into())
}
