//! Which of a crate's top-level modules import which, as read from its formatted source.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Graph;

/// A name that the crate's root re-exports counts as its module's. Tests are left out.
pub fn imports(src: &Path) -> Graph {
    let root = code(&src.join("lib.rs"));
    let declared = root.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    let mut graph: Graph = declared.map(|module| (module.to_owned(), Default::default())).collect();
    let mut owners: BTreeMap<String, String> =
        graph.keys().map(|name| (name.clone(), name.clone())).collect();
    for statement in root.split("use ").skip(1).filter_map(|rest| Some(rest.split_once(';')?.0)) {
        let mut words = words(statement).filter(|word| !["crate", "self"].contains(word));
        let Some(module) = words.next().filter(|module| graph.contains_key(*module)) else { continue };
        let mut names: Vec<String> = words.map(str::to_owned).collect();
        if statement.ends_with('*') {
            names.extend(files(src, module).iter().flat_map(|file| public_names(&code(file))));
        }
        for name in names {
            owners.entry(name).or_insert(module.to_owned());
        }
    }
    for (module, imported) in &mut graph {
        for file in files(src, module) {
            let depth =
                file.strip_prefix(src).unwrap().iter().count() - usize::from(file.ends_with("mod.rs"));
            let code = code(&file).replace(&"super::".repeat(depth), "crate::");
            let names = code.split("crate::").skip(1).flat_map(first_segments);
            imported.extend(names.filter_map(|name| owners.get(name)).filter(|it| *it != module).cloned());
        }
    }
    graph
}

/// The modules that lie on a circle, or between two.
pub fn circles(mut graph: Graph) -> Graph {
    loop {
        let before = graph.clone();
        graph.retain(|module, imported| {
            imported.retain(|other| before.contains_key(other));
            !imported.is_empty() && before.values().any(|others| others.contains(module))
        });
        if graph == before {
            return graph;
        }
    }
}

fn files(folder: &Path, module: &str) -> Vec<PathBuf> {
    if ["tests", "properties"].contains(&module) {
        return Vec::new();
    }
    let mut found = Vec::from_iter(Some(folder.join(format!("{module}.rs"))).filter(|file| file.exists()));
    let folder = folder.join(module);
    for entry in fs::read_dir(&folder).into_iter().flatten() {
        found.extend(files(&folder, entry.unwrap().path().file_stem().unwrap().to_str().unwrap()));
    }
    found
}

/// Without comments, and without the tests at its end.
fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().take_while(|line| !line.ends_with("mod tests {"));
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The types and constants that a file declares, by hand or with one of the store's macros.
fn public_names(code: &str) -> Vec<String> {
    let declarations =
        code.lines().filter(|line| line.trim_start().starts_with("pub ") || line.starts_with("row_id!"));
    let declarations = declarations.filter(|line| !line.contains("fn ") && !line.ends_with(','));
    let names = declarations.filter_map(|line| words(line).find(|word| word.starts_with(char::is_uppercase)));
    names.map(str::to_owned).collect()
}

/// `a` of `a::b`, and `a` and `c` of `{a::{b}, c}`.
fn first_segments(path: &str) -> Vec<&str> {
    let Some(list) = path.strip_prefix('{') else { return words(path).take(1).collect() };
    let (mut starts, mut depth) = (vec![0], 0);
    for (at, c) in list.char_indices() {
        match c {
            '{' => depth += 1,
            '}' if depth == 0 => break,
            '}' => depth -= 1,
            ',' if depth == 0 => starts.push(at + 1),
            _ => {}
        }
    }
    let items = starts.into_iter().map(|start| list.split_at(start).1.trim_start());
    items.filter(|item| !item.starts_with('}')).filter_map(|item| words(item).next()).collect()
}
