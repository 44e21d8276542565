//! Holds an answer against the pages that it rests on, and gives the reply its shape.

mod arithmetic;
mod attribution;
mod compose;
mod cut;
mod figures;
mod fold;
mod names;
mod numbering;
mod passages;
mod phrases;
mod plain;
#[cfg(test)]
mod properties;
mod quotes;
pub mod report;
mod talk;
mod terms;

pub use attribution::before_misattribution;
pub use compose::{Composed, Shape, compose};
pub use cut::shorten;
pub use figures::{follows_from, unsupported_figures};
pub use names::unsupported_names;
pub use numbering::number;
pub use passages::{best_passage, excerpt, relevance};
pub use plain::links;
pub use quotes::{Evidence, address_key, check_quotes};
pub use talk::{asks_for_summary, denies, doubts, friendly_line, is_small_talk};
pub use terms::{keywords, retells, search_terms};

#[cfg(test)]
fn page(url: &str, title: &str, text: &str) -> baton_ports::tool::Page {
    baton_ports::tool::Page { requested: url.into(), url: url.into(), title: title.into(), text: text.into() }
}
