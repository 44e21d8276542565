//! What the targets share.

use baton_markup::{Dialect, Document, Row};

/// Fails unless every letter of `document` shows in `parts`, in order. Markup may add others.
pub fn assert_nothing_lost(document: &Document, parts: &[String]) {
    let (words, shown) = (document.render(&Words), parts.concat());
    let mut rest = shown.chars();
    let lost = words.chars().filter(|c| c.is_alphabetic()).find(|letter| !rest.any(|c| c == *letter));
    assert_eq!(lost, None, "of {words:?} in {parts:?}");
}

/// What a reader must get to see, with no markup and no link's target.
struct Words;

impl Dialect for Words {
    fn text(&self, text: &str) -> String {
        text.to_owned()
    }

    fn link(&self, label: Option<&str>, target: &str) -> String {
        label.unwrap_or(target).to_owned()
    }

    fn table(&self, rows: &[Row]) -> String {
        rows.iter().flat_map(|row| &row.cells).map(|cell| cell.inner.as_str()).collect()
    }
}
