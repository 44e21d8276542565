//! A coding agent's request for permission, as the calls that a bot would make for the same.

use std::path::{Component, Path, PathBuf};

use baton_ports::job::Deed;
use baton_ports::text;
use serde_json::{Value, json};

/// Of a change, for the person who is asked.
const SHOWN_BYTES: usize = 2000;

/// As the agent sees them.
pub(super) struct Folders {
    workspace: PathBuf,
    current: PathBuf,
    /// Its worktree, or its folder if that is in no repository.
    own: PathBuf,
}

impl Folders {
    pub fn new(workspace: &Path, current: &Path, worktree: &str) -> Self {
        let own = current.ancestors().find(|folder| folder.ends_with(worktree)).unwrap_or(current);
        Self { workspace: workspace.to_owned(), current: current.to_owned(), own: own.to_owned() }
    }

    fn resolve(&self, path: &str) -> PathBuf {
        let mut resolved = PathBuf::new();
        for part in self.current.join(path).components() {
            if part == Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(part);
            }
        }
        resolved
    }

    /// From the workspace, where it is in that.
    pub fn shown(&self, path: &str) -> String {
        let path = self.resolve(path);
        let shown = path.strip_prefix(&self.workspace).unwrap_or(&path).to_string_lossy();
        if shown.is_empty() { ".".to_owned() } else { shown.into_owned() }
    }

    /// A rule about a path is written for the repository, and not for one task's copy of it.
    fn for_rules(&self, path: &str) -> String {
        let repository =
            self.own.parent().filter(|folder| folder.ends_with(".worktrees")).and_then(Path::parent);
        match (repository, self.resolve(path).strip_prefix(&self.own)) {
            (Some(repository), Ok(within)) => self.shown(&repository.join(within).to_string_lossy()),
            _ => self.shown(path),
        }
    }

    /// Git's own files can run programs, so they do not count.
    fn is_own(&self, path: &str) -> bool {
        self.resolve(path)
            .strip_prefix(&self.own)
            .is_ok_and(|within| within.iter().all(|part| !part.eq_ignore_ascii_case(".git")))
    }
}

/// Never none: what cannot be made out counts as a command.
pub(super) fn deeds(call: &Value, folders: &Folders) -> Vec<Deed> {
    let (input, title) = (&call["rawInput"], call["title"].as_str().unwrap_or_default());
    let list = |name: &str| call[name].as_array().into_iter().flatten();
    let named = ["file_path", "filePath", "filepath", "path"].map(|key| &input[key]);
    let mut paths: Vec<&str> = list("locations")
        .chain(list("content"))
        .map(|it| &it["path"])
        .chain(named)
        .filter_map(Value::as_str)
        .collect();
    paths.sort_unstable();
    paths.dedup_by_key(|path| folders.resolve(path));
    let on_files = |action: &str| -> Vec<Deed> {
        let deed = |path: &&str| {
            let mut arguments = json!({ "action": action, "path": folders.for_rules(path) });
            if let Some(new) = list("content")
                .find(|change| change["path"] == *path)
                .and_then(|change| change["newText"].as_str())
            {
                arguments["text"] = text::clip(new, SHOWN_BYTES).into();
            }
            Deed { tool: "files".to_owned(), arguments, is_in_worktree: folders.is_own(path) }
        };
        paths.iter().map(deed).collect()
    };
    let other =
        |tool: &str, arguments| vec![Deed { tool: tool.to_owned(), arguments, is_in_worktree: false }];
    let deeds = match (call["kind"].as_str().unwrap_or_default(), command(input), input["url"].as_str()) {
        (_, Some(command), _) => other("shell", json!({ "command": command })),
        ("edit" | "move", ..) => on_files("write"),
        ("delete", ..) => on_files("delete"),
        ("read" | "search", ..) => on_files("read"),
        ("fetch", _, Some(url)) => other("browse", json!({ "urls": [url] })),
        _ => Vec::new(),
    };
    let described = if input.as_object().is_some_and(|input| !input.is_empty()) {
        format!("{title} {input}")
    } else {
        title.to_owned()
    };
    if deeds.is_empty() { other("shell", json!({ "command": described })) } else { deeds }
}

fn command(input: &Value) -> Option<String> {
    match ["command", "cmd"].map(|key| &input[key]).into_iter().find(|command| !command.is_null())? {
        Value::Array(words) => match words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
            [shell, "-c" | "-lc", script] if shell.ends_with("sh") => Some(script.to_owned()),
            ref words => shlex::try_join(words.iter().copied()).ok(),
        },
        command => command.as_str().map(str::to_owned),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(call: Value) -> Vec<(String, Value, bool)> {
        let folders =
            Folders::new("/workspace".as_ref(), "/workspace/site/.worktrees/task-1/web".as_ref(), "task-1");
        deeds(&call, &folders)
            .into_iter()
            .map(|deed| (deed.tool, deed.arguments, deed.is_in_worktree))
            .collect()
    }

    #[test]
    fn a_command_is_found_wherever_an_agent_puts_it() {
        for call in [
            json!({ "kind": "execute", "title": "Merge", "rawInput": { "command": "git merge x" } }),
            json!({ "kind": "execute", "rawInput": { "command": ["/bin/bash", "-lc", "git merge x"] } }),
            json!({ "kind": "edit", "rawInput": { "cmd": ["git", "merge", "x"] } }),
            json!({ "kind": "execute", "title": "git merge x" }),
            json!({ "kind": "edit", "title": "git merge x" }),
        ] {
            assert_eq!(seen(call), [("shell".to_owned(), json!({ "command": "git merge x" }), false)]);
        }
    }

    #[test]
    fn only_a_plain_file_in_its_own_worktree_counts_as_its_own() {
        for (path, for_rules, is_own) in [
            ("a.js", "site/web/a.js", true),
            ("/workspace/site/.worktrees/task-1/README.md", "site/README.md", true),
            ("../.git", "site/.git", false),
            ("../../../README.md", "site/README.md", false),
            ("../../task-10/a", "site/.worktrees/task-10/a", false),
            ("/etc/passwd", "/etc/passwd", false),
        ] {
            let expected = ("files".to_owned(), json!({ "action": "write", "path": for_rules }), is_own);
            assert_eq!(seen(json!({ "kind": "edit", "locations": [{ "path": path }] })), [expected]);
        }
    }
}
