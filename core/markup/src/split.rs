//! Cuts a document into pieces. For each, a search finds the most text that fits, and the cut then
//! moves back to the best boundary. No step looks further than twice the piece or one block ahead,
//! so the time grows in line with the document.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::document::{Kind, Node, within};
use crate::{Dialect, Document, Piece};

/// Bytes tried first. Most messages are shorter, and so are measured once.
const FIRST_TRY: usize = 1024;

type Fits<'a> = &'a dyn Fn(Range<usize>) -> bool;

pub(crate) fn split<'a>(document: &'a Document, fits: &dyn Fn(&Piece<'_>) -> bool) -> Vec<Piece<'a>> {
    let text = document.text.as_str();
    let mut pieces = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let first_char = start..text.ceil_char_boundary(start + 1);
        let formatted = fits(&Piece::new(document, first_char));
        let piece =
            |range| if formatted { Piece::new(document, range) } else { Piece::unformatted(document, range) };
        let piece_fits = |range| fits(&piece(range));
        // Formatting is given up only for the block that cannot bear it.
        let bound = match block_at(&document.blocks, start) {
            Some(block) if !formatted => block.range.end,
            _ => text.len(),
        };
        let reach = furthest(text, start..bound, &piece_fits);
        let end = if reach == bound { reach } else { cut(document, start..reach, &piece_fits) };
        if !document.words(start..end).trim().is_empty() {
            pieces.push(piece(start..end));
        }
        start = end + usize::from(document.words(end..text.len()).starts_with('\n'));
    }
    pieces
}

/// The end of the longest start of `range` that fits: one character at least.
fn furthest(text: &str, range: Range<usize>, fits: Fits<'_>) -> usize {
    let mut good = text.ceil_char_boundary(range.start + 1);
    let mut length = FIRST_TRY;
    let mut bad = loop {
        let end = text.floor_char_boundary(range.end.min(range.start + length));
        if !fits(range.start..end) {
            break end;
        }
        if end == range.end {
            return end;
        }
        good = end;
        length *= 2;
    };
    loop {
        let middle = text.floor_char_boundary(good.midpoint(bad)).max(text.ceil_char_boundary(good + 1));
        if middle >= bad {
            return good;
        }
        if fits(range.start..middle) { good = middle } else { bad = middle }
    }
}

/// The best place to end a piece that could hold all of `window`.
fn cut(document: &Document, window: Range<usize>, fits: Fits<'_>) -> usize {
    let Range { start, end } = window;
    let half = start.midpoint(end);
    // Less text can render longer, as when a cut takes a URL's link away, so each cut is measured.
    let works = |at: &usize| start < *at && *at <= end && fits(start..*at);

    // A short piece is worth it where it keeps the next block whole.
    let blocks = enclosing(&document.blocks, end);
    let mut starts = blocks.iter().filter(|block| block.range.start > start);
    let between = starts.find(|block| block.range.start >= half || fits(block.range.clone()));
    if let Some(at) = between.map(|block| block.range.start).filter(works) {
        return at;
    }

    // The character after the window decides whether its very end is a boundary.
    let seen = document.words(start..document.text.ceil_char_boundary(end + 1));
    let inside = |offset: usize| Some(start + offset).filter(|at| *at <= end);
    let line = seen.rfind('\n').and_then(inside);
    let sentence = || seen.split_sentence_bound_indices().filter_map(|(offset, _)| inside(offset)).last();
    let word = || {
        let spaces = seen.rmatch_indices(char::is_whitespace);
        spaces.filter_map(|(offset, space)| inside(offset + space.len())).next()
    };
    let grapheme = || seen.grapheme_indices(true).rev().find_map(|(offset, _)| inside(offset));
    let in_code =
        blocks.last().is_some_and(|block| matches!(block.kind, Kind::CodeBlock { .. } | Kind::Table));
    let outside_url = |at: &usize| !is_in_url(&document.blocks, *at);

    line.filter(|at| *at >= half || in_code)
        .filter(works)
        .or_else(|| sentence().filter(|at| *at >= half).filter(outside_url).filter(works))
        .or_else(|| word().filter(works))
        .or_else(|| grapheme().filter(works))
        .unwrap_or(end)
}

/// The blocks around a position, outermost first. Between two blocks it counts as in the second.
fn enclosing(mut nodes: &[Node], at: usize) -> Vec<&Node> {
    let mut path = Vec::new();
    while let Some(node) = nodes.get(nodes.partition_point(|node| node.range.end <= at)) {
        path.push(node);
        nodes = if node.kind.holds_blocks() { &node.children } else { &[] };
    }
    path
}

fn block_at(nodes: &[Node], at: usize) -> Option<&Node> {
    enclosing(nodes, at).pop()
}

fn is_in_url(nodes: &[Node], at: usize) -> bool {
    within(nodes, &(at..at)).iter().any(|node| node.kind == Kind::Url || is_in_url(&node.children, at))
}

impl Document {
    /// Cuts the document into pieces that `fits` accepts: between blocks where it can, else between
    /// lines, sentences, words or graphemes. Only white space at a cut is dropped, and an empty
    /// document has no pieces. `fits` must accept any single character.
    pub fn split(&self, fits: impl Fn(&Piece<'_>) -> bool) -> Vec<Piece<'_>> {
        split(self, &fits)
    }

    /// [`Self::split`] for a platform that takes one rendering: `fits` is shown the rendered text.
    pub fn render_split(&self, dialect: &dyn Dialect, fits: impl Fn(&str) -> bool) -> Vec<String> {
        let pieces = self.split(|piece| fits(&piece.render(dialect)));
        pieces.iter().map(|piece| piece.render(dialect)).collect()
    }
}
