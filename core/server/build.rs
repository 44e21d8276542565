//! Lists the files of `console/`, for `src/console.rs` to embed as they are.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=console");
    let mut names = Vec::new();
    list(Path::new("console"), "", &mut names)?;
    names.sort();
    let entry = |name| {
        format!(
            "({name:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/console/\", {name:?}))),\n"
        )
    };
    let entries: String = names.iter().map(entry).collect();
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("console.rs"), format!("&[\n{entries}]"))?)
}

/// Passes over hidden files, such as an editor's.
fn list(folder: &Path, prefix: &str, names: &mut Vec<String>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_name().to_string_lossy() {
            name if name.starts_with('.') => {}
            name if entry.path().is_dir() => list(&entry.path(), &format!("{prefix}{name}/"), names)?,
            name => names.push(format!("{prefix}{name}")),
        }
    }
    Ok(())
}
