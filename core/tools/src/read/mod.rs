//! Turns fetched bytes into readable text.

mod charset;
mod child;
mod html;
mod pdf;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::time::timeout;

pub use child::read_page_if_asked;

use crate::arguments::{line, within};
use crate::fetch::{Fetched, is_pdf};
use crate::http::Cut;

const MAX_TEXT: usize = 1 << 20;
const MAX_AT_ONCE: usize = 4;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Document {
    pub title: String,
    pub text: String,
    pub cut: Option<Cut>,
    /// Each with its label, and its target as the page wrote it.
    pub links: Vec<(String, String)>,
}

impl Document {
    /// Within the limits, with no control character and no run of blank lines.
    pub(crate) fn new(title: &str, text: &str) -> Self {
        let printable = |text: &str| text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ");
        let text = printable(text);
        let mut lines: Vec<_> = text.lines().map(str::trim_end).collect();
        lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
        let text = lines.join("\n").trim().to_owned();
        let cut = (text.len() > MAX_TEXT).then_some(Cut::Size);
        Self { title: line(&printable(title), 200), text: within(text, MAX_TEXT), cut, links: Vec::new() }
    }
}

/// All that a parser needs to know besides the bytes.
#[derive(Serialize, Deserialize)]
struct Job {
    format: Format,
    content_type: String,
    time: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Format {
    Html,
    Pdf,
    Text,
}

pub(crate) struct Reader {
    time: Duration,
    turns: Semaphore,
}

impl Reader {
    pub(crate) fn new(time: Duration) -> Self {
        Self { time, turns: Semaphore::new(MAX_AT_ONCE) }
    }

    pub(crate) async fn read(&self, fetched: Fetched) -> Result<Document, String> {
        let Fetched { content_type, body, cut, .. } = fetched;
        let format = format(&content_type, &body)?;
        if let (Format::Pdf, Some(cut)) = (format, cut) {
            return Err(format!("the PDF was {cut}, and part of one cannot be read"));
        }
        let job = Job { format, content_type, time: self.time };
        let reading = timeout(self.time, self.run(job, body)).await;
        let document = reading.map_err(|_| format!("reading it took more than {:?}", self.time))??;
        match cut {
            _ if !document.text.is_empty() => Ok(Document { cut: cut.or(document.cut), ..document }),
            Some(cut) => Err(format!("it was {cut} before any text came")),
            None => Err("it has no text; it may be a scan, or need JavaScript".into()),
        }
    }

    async fn run(&self, job: Job, body: Vec<u8>) -> Result<Document, String> {
        let _turn = self.turns.acquire().await;
        match (job.format, child::program()) {
            (Format::Html | Format::Pdf, Some(program)) => child::read(program, &job, &body).await,
            // Nothing bounds the PDF parser's recursion or its memory except a process of its own.
            (Format::Pdf, None) => {
                Err("this program has no PDF reader, as it never called read_page_if_asked".into())
            }
            _ => {
                let parsed = tokio::task::spawn_blocking(move || parse(&job, &body)).await;
                parsed.unwrap_or_else(|_| Err(child::CRASHED.into()))
            }
        }
    }
}

fn parse(job: &Job, body: &[u8]) -> Result<Document, String> {
    if job.format == Format::Pdf {
        // Stops well short of the deadline, so that the pages read so far are not lost.
        return pdf::read(body, job.time / 3);
    }
    let text = charset::decode(body, &job.content_type, job.format == Format::Html);
    if text.chars().take(1024).any(|c| c == '\0') {
        return Err("it is not HTML, text or PDF".into());
    }
    if job.format == Format::Html { html::read(&text) } else { Ok(Document::new("", &text)) }
}

/// Servers often mislabel files, so the bytes have the first word on PDFs and the last on the unlabelled.
fn format(content_type: &str, body: &[u8]) -> Result<Format, String> {
    let media = content_type.split(';').next().unwrap_or_default().trim();
    let is_text = ["json", "xml", "yaml", "javascript"].iter().any(|kind| media.ends_with(kind));
    match media {
        _ if is_pdf(body) => Ok(Format::Pdf),
        "application/pdf" => Ok(Format::Pdf),
        "text/html" | "application/xhtml+xml" => Ok(Format::Html),
        "" | "application/octet-stream" if body.trim_ascii_start().starts_with(b"<") => Ok(Format::Html),
        "" | "application/octet-stream" => Ok(Format::Text),
        _ if is_text || media.starts_with("text/") => Ok(Format::Text),
        _ => Err(format!("it is {media}, not HTML, text or PDF")),
    }
}
