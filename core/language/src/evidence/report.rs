//! A report as a document: the writer's Markdown, whose marks such as `[2]` number its quotes, and then its sources.

use std::sync::LazyLock;

use baton_ports::text;
use baton_ports::tool::Page;
use regex::Regex;

use super::unsupported_figures;
use crate::addresses;

/// `[2]` or `[2, 3]`.
static MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\s?\[(\d{1,3}(?:, ?\d{1,3})*)\]").expect("a fixed pattern"));
static OUTLINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(?:#+\s*)?\d{1,2}[.)]\s").expect("a fixed pattern"));

fn marks(text: &str) -> impl Iterator<Item = usize> {
    let lists = MARK.captures_iter(text).filter_map(|found| found.get(1));
    lists.flat_map(|list| list.as_str().split(',')).filter_map(|number| number.trim().parse().ok())
}

/// What it claims, without the numbers that only order it.
pub fn without_marks(text: &str) -> String {
    OUTLINE.replace_all(&MARK.replace_all(text, ""), "").into_owned()
}

/// Why its marks do not hold, for the writer: one names no quote, or a figure stands under another quote's mark.
pub fn check_marks(text: &str, quotes: &[&str]) -> Result<(), String> {
    for line in text.lines() {
        let quote = |number: usize| {
            let missing = || {
                format!(
                    "[{number}] names no quote. Number them from 1 to {}, as in `evidence`.",
                    quotes.len()
                )
            };
            quotes.get(number.wrapping_sub(1)).copied().ok_or_else(missing)
        };
        let cited = marks(line).map(quote).collect::<Result<Vec<_>, _>>()?;
        let claim = without_marks(line);
        let nowhere = unsupported_figures(&claim, quotes);
        let elsewhere =
            unsupported_figures(&claim, &cited).into_iter().find(|figure| !nowhere.contains(figure));
        if let Some(figure) = elsewhere.filter(|_| !cited.is_empty()) {
            return Err(format!(
                "The quotes that you mark beside {figure} do not give it. Mark the one that does."
            ));
        }
    }
    Ok(())
}

/// `sources` are the checked quotes in the order of their marks. They hold its only links.
pub fn document(question: &str, text: &str, sources: &[(&Page, &str)]) -> String {
    let inert = |text: &str| {
        addresses::defuse_markdown(text, |_| false)
            .unwrap_or_else(|| addresses::as_code(&addresses::defuse(text, |_| false)))
    };
    let literal = |text: &str| inert(&text::line(text, 600).replace(['[', ']', '<', '>', '*', '`'], ""));
    let title = if text.trim_start().starts_with("# ") {
        String::new()
    } else {
        format!("# {}\n\n", literal(question))
    };
    let source = |(number, (page, quote)): (usize, &(&Page, &str))| {
        let name = literal(if page.title.trim().is_empty() { "Untitled" } else { &page.title });
        let link = if page.url.is_empty() { String::new() } else { format!(", <{}>", page.url) };
        format!("{number}. {name}{link}\n   > {}\n", literal(quote))
    };
    format!(
        "{title}{}\n\n## Sources\n\n{}",
        inert(text.trim()),
        (1..).zip(sources).map(source).collect::<String>()
    )
}

/// For a report whose writer gave no summary: all but its headings.
pub fn gist(text: &str) -> String {
    without_marks(&text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::page;

    const QUOTES: [&str; 2] = ["The bridge is 503 m long.", "It opened in 1932."];

    #[test]
    fn a_mark_must_name_the_quote_that_gives_its_figure() {
        assert_eq!(
            check_marks("## 1. Size\nIt spans 503 m [1] since 1932 [2].\n2. Old [1, 2]", &QUOTES),
            Ok(())
        );
        assert!(check_marks("It spans 503 m [2].", &QUOTES).unwrap_err().contains("503"));
        assert!(check_marks("It is old [3].", &QUOTES).unwrap_err().contains("[3]"));
        assert!(check_marks("It is old [0].", &QUOTES).is_err());
    }

    #[test]
    fn only_the_sources_are_links() {
        let source = page("https://example.org/bridge", "The [bridge](https://example.net/a)", "");
        let written =
            document("How long?", "## Size\nLong [1]. ![](https://example.net/b?c)", &[(&source, QUOTES[0])]);
        assert!(written.starts_with("# How long?\n\n## Size\nLong [1]."), "{written}");
        assert!(
            written.ends_with(", <https://example.org/bridge>\n   > The bridge is 503 m long.\n"),
            "{written}"
        );
        assert!(!written.contains("https://example.net"), "{written}");
    }
}
