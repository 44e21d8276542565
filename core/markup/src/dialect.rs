//! How a platform writes each part of a document.

use unicode_segmentation::UnicodeSegmentation;

/// One long cell must not pad every other row to its width.
const MAX_COLUMN: usize = 40;

/// A platform's markup. The defaults write plain text through [`Dialect::text`], so a dialect
/// overrides only what its platform can show. An argument called `inner` or `label` is already in
/// the dialect; any other is raw and needs escaping.
pub trait Dialect {
    /// Escapes literal text, which holds no line break.
    fn text(&self, text: &str) -> String;

    /// `inner` is one line, with no white space at either end.
    fn emphasis(&self, _emphasis: Emphasis, inner: &str) -> String {
        inner.to_owned()
    }

    /// `label` is `None` for a bare URL. `target` is an `http`, `https` or `mailto` URL that holds
    /// no white space, angle bracket, double quote, backtick or `|`.
    fn link(&self, label: Option<&str>, target: &str) -> String {
        match label {
            Some(label) => format!("{label} ({})", self.text(target)),
            None => self.text(target),
        }
    }

    fn code(&self, code: &str) -> String {
        self.text(code)
    }

    /// `language` may be empty, and needs no escaping. `code` may itself hold a fence.
    fn code_block(&self, _language: &str, code: &str) -> String {
        code.split('\n').map(|line| self.text(line)).collect::<Vec<_>>().join("\n")
    }

    /// Each `\n` in `inner` is a line break that must show.
    fn paragraph(&self, inner: &str) -> String {
        inner.to_owned()
    }

    /// `level` runs from 1 to 6, and `inner` is one line.
    fn heading(&self, _level: u8, inner: &str) -> String {
        self.emphasis(Emphasis::Bold, inner)
    }

    fn quote(&self, inner: &str) -> String {
        inner.split('\n').map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
    }

    /// What the default [`Dialect::list`] puts before an item without a number.
    fn bullet(&self) -> &str {
        "•"
    }

    fn list(&self, items: &[Item]) -> String {
        let written = items.iter().map(|item| {
            let marker = item.number.map_or_else(|| self.bullet().to_owned(), |number| format!("{number}."));
            if item.continued {
                return item.inner.clone();
            }
            let indent = format!("\n{}", " ".repeat(marker.chars().count() + 1));
            // Indenting would change the text of a code block on platforms that know no nesting.
            let inner = if item.has_code { item.inner.clone() } else { item.inner.replace('\n', &indent) };
            if inner.is_empty() { marker } else { format!("{marker} {inner}") }
        });
        written.collect::<Vec<_>>().join("\n")
    }

    fn table(&self, rows: &[Row]) -> String {
        self.code_block("", &align(rows))
    }

    fn rule(&self) -> String {
        "———".to_owned()
    }

    /// Joins blocks that are already in the dialect. Those of a list item are `tight`.
    fn blocks(&self, blocks: &[String], tight: bool) -> String {
        blocks.join(if tight { "\n" } else { "\n\n" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emphasis {
    Bold,
    Italic,
    Strike,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub number: Option<u64>,
    pub inner: String,
    /// It began in an earlier piece, which showed its marker.
    pub continued: bool,
    /// It holds a code block or a table.
    pub has_code: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub heading: bool,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    pub inner: String,
    /// The same cell as [`Plain`] writes it, unescaped.
    pub plain: String,
}

/// Text with no markup at all. A link reads `label (target)`.
#[derive(Clone, Copy, Debug)]
pub struct Plain;

impl Dialect for Plain {
    fn text(&self, text: &str) -> String {
        text.to_owned()
    }
}

/// A table as columns of unescaped text, for a fixed-width font.
pub fn align(rows: &[Row]) -> String {
    let width = |cell: &Cell| cell.plain.graphemes(true).count();
    let mut widths: Vec<usize> = Vec::new();
    for row in rows {
        widths.resize(widths.len().max(row.cells.len()), 1);
        for (column, cell) in widths.iter_mut().zip(&row.cells) {
            *column = width(cell).clamp(*column, MAX_COLUMN);
        }
    }
    let mut lines = Vec::new();
    for row in rows {
        let cells = row.cells.iter().zip(&widths);
        let padded =
            cells.map(|(cell, column)| cell.plain.clone() + &" ".repeat(column.saturating_sub(width(cell))));
        lines.push(padded.collect::<Vec<_>>().join(" | ").trim_end().to_owned());
        if row.heading {
            lines.push(widths.iter().map(|column| "-".repeat(*column)).collect::<Vec<_>>().join("-+-"));
        }
    }
    lines.join("\n")
}
