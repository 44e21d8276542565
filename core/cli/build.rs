//! `include_dir!` notices a changed file of a recipe, but not a new one.

fn main() {
    println!("cargo::rerun-if-changed=../../bots/recipes");
}
