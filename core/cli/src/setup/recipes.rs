//! The whole fleets in `bots/recipes/`, which are built into the binary.

use clap::builder::PossibleValuesParser;
use include_dir::{Dir, include_dir};

static RECIPES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../bots/recipes");

pub fn names() -> PossibleValuesParser {
    RECIPES.dirs().filter_map(|recipe| recipe.path().to_str()).into()
}

/// Paths within the fleet's folder, and contents.
pub fn files(name: &str) -> Vec<(&'static str, String)> {
    let folders = RECIPES.get_dir(name).into_iter().flat_map(|recipe| recipe.dirs().chain([recipe]));
    let files = folders.flat_map(Dir::files).filter_map(|file| {
        Some((file.path().strip_prefix(name).ok()?.to_str()?, file.contents_utf8()?.to_owned()))
    });
    files.collect()
}
