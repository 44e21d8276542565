//! What a listing prints: JSON, or text with columns.

use std::process::ExitCode;

use anyhow::Result;
use baton_protocol::Money;
use clap::builder::FalseyValueParser;
use clap::{Arg, Args};
use console::{Alignment, measure_text_width, pad_str};
use serde::Serialize;

use crate::terminal::{self, printable};

#[derive(Args, Clone, Copy)]
pub struct Output {
    /// Print JSON
    #[arg(long, env = "BATON_JSON", value_parser = FalseyValueParser::new())]
    pub json: bool,
}

/// How much of a list to show, newest first.
#[derive(Args, Clone, Copy)]
pub struct Paging {
    /// At most this many, up to 1,000
    #[arg(long, env = "BATON_LIMIT", value_name = "N", default_value_t = 50)]
    pub limit: u32,
    /// Only those older than this one
    #[arg(long, env = "BATON_BEFORE", value_name = "ID")]
    pub before: Option<i64>,
}

impl Output {
    pub fn show<T: Serialize>(self, value: &T, text: impl FnOnce(&T) -> String) -> Result<ExitCode> {
        let text = if self.json { serde_json::to_string_pretty(value)? } else { printable(&text(value)) };
        match terminal::out(&format!("{}\n", text.trim_end())) {
            // As in `baton runs | head`.
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => {}
            written => written?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Paging {
    pub fn query(self) -> Vec<(&'static str, Option<String>)> {
        vec![("limit", Some(self.limit.to_string())), ("before", self.before.map(|id| id.to_string()))]
    }

    /// Says how to read on from a page that is full.
    pub fn hint(self, ids: impl ExactSizeIterator<Item = i64>) -> String {
        let is_full = ids.len() == self.limit as usize;
        let oldest = if is_full { ids.last() } else { None };
        oldest.map(|id| format!("\nFor older ones, add --before {id}")).unwrap_or_default()
    }
}

/// For clap's `mut_args`: lets the shared flags stand before or after a command's own subcommand.
pub fn anywhere(argument: Arg) -> Arg {
    let is_shared = matches!(argument.get_long(), Some("fleet" | "data" | "database" | "listen" | "json"));
    argument.global(is_shared)
}

/// One line for the headings, and one for each row.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let rows = rows.into_iter().map(|row| row.map(|cell| line(&cell, usize::MAX)));
    let rows: Vec<[String; N]> = std::iter::once(headings.map(str::to_owned)).chain(rows).collect();
    let mut widths = [0; N];
    for row in &rows {
        widths.iter_mut().zip(row).for_each(|(width, cell)| *width = measure_text_width(cell).max(*width));
    }
    let lay_out = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(lay_out).collect()
}

/// A table, or `nothing` in place of headings with no rows.
pub fn table_or<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    nothing: &str,
) -> String {
    let lines = table(headings, rows);
    if lines.len() > 1 { lines.join("\n") } else { nothing.to_owned() }
}

/// On one line, cut after `most` characters.
pub fn line(text: &str, most: usize) -> String {
    let mut line = printable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = line.char_indices().nth(most) {
        line.truncate(end);
        line.push('…');
    }
    line
}

pub fn money(dollars: f64) -> String {
    Money::from_dollars(dollars).to_string()
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_a_cell_holds() {
        let rows = [["日本".to_owned(), "a\nb".to_owned()], ["x\u{7}".to_owned(), String::new()]];
        assert_eq!(table(["ID", "GOAL"], rows), ["ID    GOAL", "日本  a b", "x"]);
    }
}
