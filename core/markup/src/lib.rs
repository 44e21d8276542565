//! Markdown, parsed once into a [`Document`], then rendered and split for each platform.
//!
//! An adapter describes its platform's markup as a [`Dialect`], and its limit as a test of whether
//! a [`Piece`] fits. Each piece renders as complete markup: fences and emphasis are closed at its
//! end and opened again in the next.
//!
//! ```
//! use baton_markup::{Document, Html, Plain};
//!
//! let document = Document::markdown("**One. Two.**");
//! let pieces = document.split(|piece| piece.render(&Plain).len() <= 5);
//! let html: Vec<String> = pieces.iter().map(|piece| piece.render(&Html)).collect();
//! assert_eq!(html, ["<strong>One.</strong>", "<strong>Two.</strong>"]);
//! ```

mod dialect;
mod document;
mod html;
mod links;
mod parse;
mod render;
mod split;

pub use dialect::{Cell, Dialect, Emphasis, Item, Plain, Row, align};
pub use document::Document;
pub use html::Html;
pub use render::Piece;
