//! A PDF's text, page by page.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use pdf_extract::{Document as Pdf, PlainTextOutput, decode_text_string, output_doc_page};

use super::{Document, MAX_TEXT};
use crate::http::Cut;

pub(super) fn read(body: &[u8], time: Duration) -> Result<Document, String> {
    let started = Instant::now();
    let mut pdf = Pdf::load_mem(body).map_err(|error| format!("the PDF is damaged ({error})"))?;
    if pdf.is_encrypted() {
        pdf.decrypt("").map_err(|_| "the PDF needs a password")?;
    }
    let (mut text, mut cut) = (String::new(), None);
    for number in pdf.get_pages().into_keys() {
        if text.len() > MAX_TEXT || started.elapsed() > time {
            cut = Some(if text.len() > MAX_TEXT { Cut::Size } else { Cut::Time });
            break;
        }
        // The parser panics on fonts that it does not know, which should cost one page and not all.
        let page = AssertUnwindSafe(|| output_doc_page(&pdf, &mut PlainTextOutput::new(&mut text), number));
        if !matches!(catch_unwind(page), Ok(Ok(()))) {
            cut = Some(Cut::Damage);
        }
        text.push_str("\n\n");
    }
    let document = Document::new(&title(&pdf).unwrap_or_default(), &unwrapped(&text));
    Ok(Document { cut: document.cut.or(cut), ..document })
}

fn title(pdf: &Pdf) -> Option<String> {
    let info = pdf.trailer.get_deref(b"Info", pdf).ok()?.as_dict().ok()?;
    decode_text_string(info.get_deref(b"Title", pdf).ok()?).ok()
}

/// Joins the lines of each paragraph, and the words that were hyphenated between them.
fn unwrapped(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    for line in text.lines().map(str::trim) {
        let is_broken = joined.strip_suffix('-').is_some_and(|stem| stem.ends_with(char::is_lowercase));
        if line.is_empty() {
            joined.push_str("\n\n");
        } else if is_broken && line.starts_with(char::is_lowercase) {
            joined.pop();
        } else if !joined.ends_with('\n') {
            joined.push(' ');
        }
        joined.push_str(line);
    }
    joined
}
