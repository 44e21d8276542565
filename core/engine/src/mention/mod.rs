//! The mention agent's checks and the shape of its reply. Pure functions: no I/O, no model.

mod compose;
mod cut;
mod figures;
mod fold;
mod passages;
mod plain;
#[cfg(test)]
mod properties;
mod quotes;
mod terms;

pub use compose::{Composed, Shape, compose};
pub use cut::shorten;
pub use figures::unsupported_figures;
pub use passages::{best_passage, excerpt};
pub use quotes::{Evidence, address_key, check_quotes};
pub use terms::{is_small_talk, search_terms};

#[cfg(test)]
fn page(url: &str, title: &str, text: &str) -> crate::tool::Page {
    crate::tool::Page { requested: url.into(), url: url.into(), title: title.into(), text: text.into() }
}
