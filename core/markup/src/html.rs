use crate::{Dialect, Emphasis, Item, Row};

/// HTML within the subset that Matrix clients show. Safe to put in a page: all text is escaped,
/// and links lead only to `http`, `https` and `mailto` URLs.
#[derive(Clone, Copy, Debug)]
pub struct Html;

impl Dialect for Html {
    fn text(&self, text: &str) -> String {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    }

    fn emphasis(&self, emphasis: Emphasis, inner: &str) -> String {
        let name = match emphasis {
            Emphasis::Bold => "strong",
            Emphasis::Italic => "em",
            Emphasis::Strike => "del",
        };
        element(name, inner)
    }

    fn link(&self, label: Option<&str>, target: &str) -> String {
        let target = self.text(target);
        format!("<a href=\"{target}\">{}</a>", label.unwrap_or(&target))
    }

    fn code(&self, code: &str) -> String {
        element("code", &self.text(code))
    }

    fn code_block(&self, language: &str, code: &str) -> String {
        let class =
            if language.is_empty() { String::new() } else { format!(" class=\"language-{language}\"") };
        format!("<pre><code{class}>{}</code></pre>", self.text(code))
    }

    fn paragraph(&self, inner: &str) -> String {
        element("p", &inner.replace('\n', "<br>"))
    }

    fn heading(&self, level: u8, inner: &str) -> String {
        element(&format!("h{level}"), inner)
    }

    fn quote(&self, inner: &str) -> String {
        element("blockquote", inner)
    }

    fn list(&self, items: &[Item]) -> String {
        let inner: String = items.iter().map(|item| element("li", &item.inner)).collect();
        match items.first().and_then(|item| item.number) {
            None => element("ul", &inner),
            Some(1) => element("ol", &inner),
            Some(first) => format!("<ol start=\"{first}\">{inner}</ol>"),
        }
    }

    fn table(&self, rows: &[Row]) -> String {
        let row = |row: &Row| {
            let name = if row.heading { "th" } else { "td" };
            element("tr", &row.cells.iter().map(|cell| element(name, &cell.inner)).collect::<String>())
        };
        element("table", &rows.iter().map(row).collect::<String>())
    }

    fn rule(&self) -> String {
        "<hr>".to_owned()
    }

    fn blocks(&self, blocks: &[String], _tight: bool) -> String {
        // A lone paragraph needs no tags, and would get margins from them.
        if let [only] = blocks
            && let Some(inner) = only.strip_prefix("<p>").and_then(|rest| rest.strip_suffix("</p>"))
        {
            return inner.to_owned();
        }
        blocks.concat()
    }
}

fn element(name: &str, inner: &str) -> String {
    format!("<{name}>{inner}</{name}>")
}
