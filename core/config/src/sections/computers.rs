//! `computers`, and a bot's `computer` and `owns`.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use baton_protocol::Secret;
use schemars::{Schema, json_schema};

use super::{BotFile, names};
use crate::problem::{Place, Report, excerpt, suggest};
use crate::yaml::{Field, List, Named, Node, Reader, Setting, Size, section};
use crate::{Computer, Remote, SHARED_COMPUTER};

const DEFAULT_WAIT: Duration = Duration::from_secs(60 * 60);
const LONGEST_COMMAND: Duration = Duration::from_secs(24 * 60 * 60);
/// A shell cannot start in less.
const LEAST_MEMORY: u64 = 16 << 20;
/// As much of one output as the store keeps.
const MOST_OUTPUT: u64 = 8 << 20;
const SHORTEST_TOKEN: usize = 16;

section! {
    pub(crate) struct ComputerSection {
        /// It is another machine, which dials in with `baton computer --join`. Default: whether `token` is given.
        remote: bool,
        /// What the remote machine joins with. Default: one made by `baton computer token`.
        token: Secret,
        /// How long a call waits for a remote computer that is away. Default: 1h.
        wait: Duration,
        /// `false` runs a local shell without bubblewrap. `true` says that a remote machine is a sandbox, and not a person's own.
        sandbox: bool,
        /// A local computer's folder. Default: one under the data folder.
        workspace: Absolute,
        /// Folders that a local sandbox may read. The `bin` in each is put on its PATH.
        programs: List<Absolute>,
        /// Whether commands may use the network. Default: false in a local sandbox; a remote machine decides.
        network: bool,
        /// `true` shows everyone the files that were written in a DM or a private channel. Default: true without a sandbox.
        shared_files: bool,
        /// A command that runs this long goes on as a job. Default: 2m.
        job_after: Duration,
        /// In place of `job_after`: a command that runs this long is stopped, unless it was started as a job.
        timeout: Duration,
        /// For all the processes of one command. Default: 2GB.
        memory: Size,
        /// A command that prints more is stopped. Default: 1MB.
        max_output: Size,
        /// The largest file that a command may write. Default: 2GB.
        max_file: Size,
    }
}

/// `written` is `None` when `fleet.yaml` could not be read, so that any name might be a computer's.
pub(crate) fn computers(
    written: Option<&Field<Named<ComputerSection>>>,
    bots: &[Field<BotFile>],
    report: &mut Report,
) -> BTreeMap<String, Computer> {
    let mut computers = BTreeMap::from([(SHARED_COMPUTER.to_owned(), Computer::local(SHARED_COMPUTER))]);
    let Some(written) = written.filter(|field| field.written == field.value.is_some()) else {
        return computers;
    };
    for (name, section, place) in written.entries() {
        names::check(name, place, report);
        let computer = computer(name, section, report);
        computers.remove(name);
        computers.values().for_each(|other| keep_apart(&computer, other, section, report));
        computers.insert(name.to_owned(), computer);
    }
    let mut known: Vec<&str> = written.value.iter().flatten().map(|(name, _)| name.as_str()).collect();
    known.extend((!known.contains(&SHARED_COMPUTER)).then_some(SHARED_COMPUTER));
    check_bots(&known, bots, report);
    computers
}

fn computer(name: &str, section: &ComputerSection, report: &mut Report) -> Computer {
    let default = Computer::local(name);
    let is_remote = section.remote.or(section.token.written);
    let sandbox = section.sandbox.or(!is_remote);
    if is_remote {
        section.workspace.forbid(report, "on a remote computer, which has `--dir`");
        section.programs.forbid(report, "on a remote computer, which has `--programs`");
    } else if section.remote.written == section.remote.value.is_some() {
        section.token.forbid(report, "with `remote: false`");
        section.wait.forbid(report, "without `remote: true`");
        if !sandbox {
            section.network.forbid(report, "with `sandbox: false`");
            section.programs.forbid(report, "with `sandbox: false`");
        }
    }
    let is_weak = |token: &Secret| {
        token.expose().len() < SHORTEST_TOKEN || !token.expose().chars().all(|c| c.is_ascii_graphic())
    };
    if section.token.get().is_some_and(is_weak) {
        let message = format!("needs {SHORTEST_TOKEN} or more ASCII characters, and no space");
        report.refuse(&section.token.place, message, "`openssl rand -hex 32` makes one");
    }
    let size = |field: &Field<Size>, default| field.or(Size(default)).0;
    let computer = Computer {
        remote: is_remote
            .then(|| Remote { token: section.token.value.clone(), wait: section.wait.or(DEFAULT_WAIT) }),
        sandbox,
        workspace: section.workspace.get().map(|path| path.0.clone()),
        programs: section.programs.items().map(|(path, _)| path.0.clone()).collect(),
        network: section.network.or(is_remote || !sandbox),
        shared_files: section.shared_files.or(!sandbox),
        timeout: section.timeout.or(section.job_after.or(default.timeout)),
        makes_jobs: !section.timeout.written,
        memory: size(&section.memory, default.memory),
        max_output: size(&section.max_output, default.max_output),
        max_file: size(&section.max_file, default.max_file),
        name: default.name,
    };
    if section.timeout.written {
        section.job_after.forbid(report, "beside `timeout`");
    }
    if computer.timeout > LONGEST_COMMAND {
        let written = if computer.makes_jobs { &section.job_after } else { &section.timeout };
        report.refuse(&written.place, "is too long", "give at most 24h");
    }
    if computer.memory < LEAST_MEMORY {
        report.refuse(&section.memory.place, "is too little for a shell", "give at least 16MB");
    }
    if computer.max_output > MOST_OUTPUT {
        report.refuse(&section.max_output.place, "is more than Baton keeps", "give at most 8MB");
    }
    computer
}

fn keep_apart(computer: &Computer, other: &Computer, section: &ComputerSection, report: &mut Report) {
    let token = |computer: &Computer| computer.remote.as_ref()?.token.clone();
    if token(computer).is_some() && token(computer) == token(other) {
        let message = format!("is also the token of `{}`", other.name);
        report.refuse(&section.token.place, message, "give each computer its own");
    }
    if let (Some(ours), Some(theirs)) = (&computer.workspace, &other.workspace)
        && overlap(ours, theirs)
    {
        let message = format!("overlaps the workspace of `{}`", other.name);
        report.refuse(&section.workspace.place, message, "give each computer a folder of its own");
    }
}

fn check_bots(known: &[&str], bots: &[Field<BotFile>], report: &mut Report) {
    let mut owned: Vec<(String, String, &str)> = Vec::new();
    for file in bots.iter().filter_map(Field::get) {
        let computer = computer_of(file);
        if !known.contains(&computer.as_str()) {
            let message = format!("no computer is named `{}`", excerpt(&computer));
            report.refuse(&file.computer.place, message, suggest(&computer, known.iter().copied()));
        }
        for (Folder(folder), place) in file.owns.items() {
            // Some file systems take no notice of letter case.
            let folder = folder.to_lowercase();
            match owned.iter().find(|(on, other, _)| *on == computer && overlap(&folder, other)) {
                Some((_, other, file)) => report.refuse(
                    place,
                    format!("overlaps `{}`, which is owned in {file}", excerpt(other)),
                    "a folder has one owner, with all that is in it",
                ),
                None => owned.push((computer.clone(), folder, &place.file)),
            }
        }
    }
}

pub(super) fn computer_of(file: &BotFile) -> String {
    file.computer.get().map_or(SHARED_COMPUTER.to_owned(), |name| name.to_lowercase())
}

fn overlap(one: impl AsRef<Path>, other: impl AsRef<Path>) -> bool {
    one.as_ref().starts_with(&other) || other.as_ref().starts_with(&one)
}

/// A folder within a workspace, with single slashes between its parts.
#[derive(Clone)]
pub(crate) struct Folder(pub String);

impl Setting for Folder {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        reader.scalar(node, place, "a folder in the workspace", |text| {
            let parts: Vec<&str> = text.split('/').filter(|part| !["", "."].contains(part)).collect();
            let is_odd =
                text.starts_with('/') || text.contains(|c: char| c.is_control() || "\\*".contains(c));
            if is_odd || parts.is_empty() || parts.contains(&"..") {
                Err("write it like notes or docs/plans".to_owned())
            } else {
                Ok(Self(parts.join("/")))
            }
        })
    }

    fn schema() -> Schema {
        json_schema!({ "type": "string" })
    }
}

#[derive(Clone)]
pub(super) struct Absolute(pub PathBuf);

impl Setting for Absolute {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        reader.scalar(node, place, "an absolute path", |text| {
            let path = Path::new(text);
            let climbs = path.components().any(|part| part == Component::ParentDir);
            if path.is_absolute() && path.parent().is_some() && !climbs {
                Ok(Self(path.components().collect()))
            } else {
                Err("write it like /srv/work or ${HOME}/work".to_owned())
            }
        })
    }

    fn schema() -> Schema {
        json_schema!({ "type": "string" })
    }
}
