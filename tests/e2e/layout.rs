//! The crates depend on each other only as `docs/architecture.md` says, and no crate's modules form a circle.

mod modules;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const HEADING: &str = "| Crate | Job | May depend on |";
/// Each takes minutes to compile, which the engine's tests must not wait for.
const HEAVY: [&str; 4] = ["matrix-sdk", "serenity", "chromiumoxide", "candle"];

type Graph = BTreeMap<String, BTreeSet<String>>;

static PACKAGES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let mut metadata: Value =
        serde_json::from_str(&cargo(&["metadata", "--format-version=1", "--no-deps"])).unwrap();
    serde_json::from_value(metadata["packages"].take()).unwrap()
});

#[test]
fn each_crate_depends_only_on_what_the_architecture_page_allows() {
    let (mut actual, mut allowed) = (dependencies(), table());
    // The root package is the binary's `main` and nothing more.
    assert_eq!(actual.remove(""), Some(["core/cli".to_owned()].into()));
    allowed.retain(|path, _| path.contains('/') && !path.starts_with("tests/"));

    assert_eq!(Vec::from_iter(actual.keys()), Vec::from_iter(allowed.keys()), "each crate has one row");
    for (path, used) in &actual {
        let forbidden: Vec<_> = used.difference(&allowed[path]).collect();
        assert!(forbidden.is_empty(), "{path} may not depend on {forbidden:?}");
        let unknown: Vec<_> = allowed[path].iter().filter(|other| !actual.contains_key(*other)).collect();
        assert!(unknown.is_empty(), "the row of {path} names {unknown:?}, which is no crate");
    }
}

#[test]
fn the_engine_builds_without_the_heavy_crates() {
    let heavy_in = |package: &str| -> Vec<&str> {
        let tree = cargo(&["tree", "--package", package, "--edges=normal,build,dev", "--prefix=none"]);
        HEAVY.into_iter().filter(|heavy| tree.lines().any(|line| line.starts_with(heavy))).collect()
    };
    assert_eq!(heavy_in("baton-service"), [""; 0]);
    assert_eq!(heavy_in("baton-embedded"), ["candle"], "the search can find one");
}

#[test]
fn no_core_crate_has_a_circle_among_its_top_level_modules() {
    let crates = dependencies().into_keys().filter(|path| path.starts_with("core/"));
    let circles = crates
        .map(|path| (modules::circles(modules::imports(&Path::new(ROOT).join(&path).join("src"))), path));
    assert_eq!(Vec::from_iter(circles.filter(|(circle, _)| !circle.is_empty())), []);
}

#[test]
fn a_circle_is_found_through_lists_parents_and_the_roots_exports() {
    let src = tempfile::tempdir().unwrap();
    std::fs::create_dir(src.path().join("b")).unwrap();
    for (file, code) in [
        ("lib.rs", "mod a;\nmod b;\nmod c;\nmod d;\npub use a::Thing;"),
        ("a.rs", "use crate::{d::{x, y}, b};"),
        ("b/mod.rs", "mod inner;"),
        ("b/inner.rs", "fn f() { super::super::c::g() }"),
        ("c.rs", "use crate::Thing;"),
        ("d.rs", "// crate::a\nmod tests {\nuse crate::a;\n}"),
    ] {
        std::fs::write(src.path().join(file), code).unwrap();
    }
    assert_eq!(Vec::from_iter(modules::circles(modules::imports(src.path())).into_keys()), ["a", "b", "c"]);
}

#[test]
fn only_the_protocol_can_be_published() {
    let publishable = PACKAGES.iter().filter(|package| package["publish"] != Value::Array(Vec::new()));
    assert_eq!(publishable.map(|package| &package["name"]).collect::<Vec<_>>(), ["baton-protocol"]);
}

/// Otherwise `cargo install --git` asks which one is meant.
#[test]
fn only_one_package_has_a_binary() {
    let is_binary = |target: &Value| target["kind"][0] == "bin";
    let found =
        PACKAGES.iter().filter(|package| package["targets"].as_array().unwrap().iter().any(is_binary));
    assert_eq!(found.map(|package| &package["name"]).collect::<Vec<_>>(), ["baton"]);
}

/// Each crate's normal dependencies within the workspace, by folder.
fn dependencies() -> Graph {
    let root = Path::new(ROOT);
    let folder = |path: &Path| path.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
    let crates = PACKAGES.iter().map(|package| {
        let normal = package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"].is_null());
        let ours = normal.filter_map(|dependency| dependency["path"].as_str()).map(Path::new).map(folder);
        (folder(Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap()), ours.collect())
    });
    crates.filter(|(path, _)| !path.starts_with("tests/")).collect()
}

fn table() -> Graph {
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let rows =
        page.lines().skip_while(|line| *line != HEADING).skip(2).take_while(|line| line.starts_with('|'));
    let path = |cell: &str| cell.trim().trim_matches('`').to_owned();
    rows.map(|row| {
        let cells: Vec<_> = row.trim().trim_matches('|').split('|').collect();
        let allowed = cells[cells.len() - 1].split(',').map(path).filter(|path| path != "nothing");
        (path(cells[0]), allowed.collect())
    })
    .collect()
}

pub fn cargo(arguments: &[&str]) -> String {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(arguments).arg("--locked").current_dir(ROOT).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
