//! Markdown at any limit: the parts fit, no text is lost, and Matrix's HTML holds only our own tags.

#![no_main]

use baton_fuzz::assert_nothing_lost;
use baton_markup::{Dialect, Document, Html, Plain};

const TAGS: &str = "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table td th tr ul";

libfuzzer_sys::fuzz_target!(|source: &str| {
    let limit = 8 + source.len() % 200;
    for document in [Document::markdown(source), Document::plain(source).spoken_by("ada")] {
        for dialect in [&Plain as &dyn Dialect, &Html] {
            let parts = document.render_split(dialect, |part| part.len() <= limit);
            assert!(parts.iter().all(|part| part.len() <= limit && !part.trim().is_empty()), "{parts:?}");
            assert_nothing_lost(&document, &parts);
        }
        for tag in document.render(&Html).split('<').skip(1) {
            let name = tag.trim_start_matches('/').split([' ', '>']).next();
            assert!(TAGS.split(' ').any(|known| name == Some(known)), "<{tag}");
            let target = tag.strip_prefix("a href=\"");
            assert!(target.is_none_or(|url| url.starts_with("http") || url.starts_with("mailto:")), "<{tag}");
        }
    }
});
