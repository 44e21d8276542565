//! One file's reading: which parser gets it, and the form that all text is given.

use std::time::Duration;

use baton_ports::files::{Cut, Document, Reading};
use baton_ports::text;
use serde::{Deserialize, Serialize};

use crate::{charset, html, office, pdf, picture, sound};

/// All that a parser needs to know besides the bytes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    /// This and the type are in lower case.
    pub name: String,
    pub content_type: String,
    /// A server sent it, and only its text is wanted.
    pub is_page: bool,
    pub max_text: usize,
    pub time: Duration,
}

impl Job {
    /// Names and types are often wrong, so the bytes decide wherever they can.
    pub fn parse(&self, body: &[u8]) -> Result<Reading, String> {
        let read = if is_pdf(body) || (self.is_page && self.media_type() == "application/pdf") {
            // It stops well short of the deadline, so that the pages read so far are not lost.
            pdf::read(body, self.max_text, self.time / 3)?
        } else if office::is_one(body) {
            office::read(body, &self.name, self.max_text)?
        } else if let Some(text) = charset::decode_as(body, &self.content_type, self.is_html(body)) {
            if self.is_html(body) {
                html::read(&text, self.is_page)?
            } else {
                Document { text: text.into_owned(), ..Document::default() }
            }
        } else if self.is_page {
            return Err(format!("it is {}, and neither text nor a document", self.kind()));
        } else if picture::is_one(body) {
            return picture::read(body).map(Reading::Picture);
        } else {
            let unknown = || Err(format!("it is {}, a kind of file that cannot be read", self.kind()));
            return sound::read(body).map_or_else(unknown, |sound| sound.map(Reading::Sound));
        };
        Ok(Reading::Text(tidy(read, self.max_text)))
    }

    fn media_type(&self) -> &str {
        self.content_type.split(';').next().unwrap_or_default().trim()
    }

    fn is_unlabelled(&self) -> bool {
        ["", "application/octet-stream"].contains(&self.media_type())
    }

    fn kind(&self) -> String {
        if self.is_unlabelled() { "binary data".to_owned() } else { text::line(self.media_type(), 80) }
    }

    fn is_html(&self, body: &[u8]) -> bool {
        ["text/html", "application/xhtml+xml"].contains(&self.media_type())
            || [".html", ".htm", ".xhtml"].iter().any(|ending| self.name.ends_with(ending))
            || (self.is_page && self.is_unlabelled() && body.trim_ascii_start().starts_with(b"<"))
    }
}

/// Whether a file that begins so is a PDF or an office program's, and so of no use in part.
pub fn is_document(start: &[u8]) -> bool {
    is_pdf(start) || office::is_one(start)
}

fn is_pdf(body: &[u8]) -> bool {
    body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).trim_ascii_start().starts_with(b"%PDF-")
}

/// Within `max_text` bytes, with one kind of line end, no control character and no run of blank lines.
pub fn tidy(document: Document, max_text: usize) -> Document {
    let unified = document.text.replace("\r\n", "\n").replace('\r', "\n");
    let printable = unified.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ");
    let mut lines: Vec<_> = printable.lines().map(str::trim_end).collect();
    lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
    // A tab at the very start is an empty cell.
    let mut text = lines.join("\n").trim_matches(['\n', ' ']).to_owned();
    let cut = (text.len() > max_text).then_some(Cut::Size).or(document.cut);
    text.truncate(text.floor_char_boundary(max_text));
    Document { title: text::line(&document.title, 200), text, cut, links: document.links }
}
