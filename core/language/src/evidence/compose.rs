//! The reply as it goes out: plain text, then its source.

use url::Url;

use super::cut::shorten;
use super::fold::one_line;
use super::plain::{plain, without_links};
use baton_ports::tool::Page;

/// What the place that a reply goes to allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Characters, the source included.
    pub max: usize,
    /// What any link counts as, where the platform shortens them.
    pub link_length: Option<usize>,
    pub no_links: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Composed {
    pub text: String,
    /// Whether some of the answer was left off.
    pub cut: bool,
    /// How many characters the answer may have beside its source.
    pub room: usize,
}

pub fn compose(text: &str, source: Option<&Page>, shape: Shape) -> Composed {
    let (credit, length) = source.map(|page| credit(page, shape)).unwrap_or_default();
    let room = shape.max.saturating_sub(length);
    let answer = plain(text);
    let text = (shorten(&answer, room) + &credit).trim_start().to_owned();
    Composed { text, cut: answer.chars().count() > room, room }
}

/// The last line of the reply, and what it counts as. A link must leave a third of the room for the answer.
fn credit(page: &Page, shape: Shape) -> (String, usize) {
    let length = shape.link_length.unwrap_or_else(|| page.url.chars().count()).saturating_add(1);
    if !shape.no_links && !page.url.is_empty() && length <= shape.max - shape.max / 3 {
        return (format!("\n{}", page.url), length);
    }
    const LABEL: &str = "\nSource: ";
    let name = shorten(&name(page), (shape.max / 3).saturating_sub(LABEL.len()));
    let line = if name.is_empty() { name } else { format!("{LABEL}{name}") };
    let length = line.chars().count();
    (line, length)
}

/// The page's title, with nothing in it that a platform would link or ping.
fn name(page: &Page) -> String {
    let url = Url::parse(&page.url).ok();
    let title = one_line(&without_links(&page.title).replace("[.]", " ").replace('@', ""));
    match url.as_ref().and_then(Url::domain) {
        _ if !title.is_empty() => title,
        Some(host) => host.trim_start_matches("www.").replace('.', " "),
        None => "an untitled page".into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::super::page;
    use super::*;

    const URL: &str = "https://example.org/tower";

    fn shape(max: usize) -> Shape {
        Shape { max, link_length: None, no_links: false }
    }

    #[test]
    fn the_answer_is_cut_and_the_link_is_not() {
        let reply = compose("It is **tall**. It is also very old.", Some(&page(URL, "", "")), shape(50));
        assert_eq!(reply, Composed { text: format!("It is tall.\n{URL}"), cut: true, room: 24 });
        assert_eq!(
            compose("Hello!", None, shape(6)),
            Composed { text: "Hello!".into(), cut: false, room: 6 }
        );
    }

    #[test]
    fn a_link_that_cannot_go_out_gives_way_to_the_title() {
        let long = page(&format!("{URL}/{}", "a".repeat(500)), "Towers | Example.com", "");
        let titled = "Tall.\nSource: Towers | Example com";
        assert_eq!(compose("Tall.", Some(&long), shape(550)).text, titled);
        let shortened = Shape { link_length: Some(23), ..shape(280) };
        assert_eq!(compose("Tall.", Some(&long), shortened).room, 256);
        assert_eq!(compose("Tall.", Some(&long), Shape { no_links: true, ..shortened }).text, titled);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_reply_is_too_long_or_carries_the_models_link(
            text in r"([a-c語🙂 .*_`<>()\[\]\\\n]|https://|ht|tp://|x\.com){0,80}",
            max in 0..160usize,
        ) {
            let reply = compose(&text, Some(&page(URL, &text, "")), shape(max)).text;
            prop_assert!(reply.chars().count() <= max);
            prop_assert!(!reply.strip_suffix(URL).unwrap_or(&reply).contains("://"));
        }
    }
}
