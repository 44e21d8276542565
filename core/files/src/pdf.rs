//! A PDF's text. It has only letters and their places, from which lines and rows are worked out.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use baton_ports::files::{Cut, Document};
use pdf_extract::{
    Document as Pdf, MediaBox, OutputDev, OutputError, Transform, decode_text_string, output_doc,
    output_doc_page,
};

const CELL: &str = " | ";

pub(crate) fn read(body: &[u8], max_text: usize, time: Duration) -> Result<Document, String> {
    let deadline = Instant::now() + time;
    let mut pdf = Pdf::load_mem(body).map_err(|error| format!("the PDF is damaged ({error})"))?;
    if pdf.is_encrypted() {
        pdf.decrypt("").map_err(|_| "it is locked with a password")?;
    }
    let mut typed = Typescript { max_text, deadline: Some(deadline), ..Typescript::default() };
    let pages = pdf.get_pages().len() as u32;
    // The parser panics on fonts that it does not know, which should cost one page and not all. It walks the
    // whole file to find a single page, so it is asked for those only after such a failure.
    let is_whole = matches!(catch_unwind(AssertUnwindSafe(|| output_doc(&pdf, &mut typed))), Ok(Ok(())));
    let is_damaged = !is_whole && typed.cut.is_none();
    for page in typed.page + 1..=pages {
        if typed.cut.is_none() {
            catch_unwind(AssertUnwindSafe(|| output_doc_page(&pdf, &mut typed, page))).ok();
        }
    }
    match (typed.has_words, is_damaged || pages == 0, typed.cut) {
        (false, true, _) => Err("the PDF is damaged".to_owned()),
        (false, false, None) => Err("it has no text, only pictures, as a scan does".to_owned()),
        _ => Ok(Document {
            title: title(&pdf).unwrap_or_default(),
            text: unwrapped(&typed.text),
            cut: typed.cut.or(is_damaged.then_some(Cut::Damage)),
            links: Vec::new(),
        }),
    }
}

fn title(pdf: &Pdf) -> Option<String> {
    let info = pdf.trailer.get_deref(b"Info", pdf).ok()?.as_dict().ok()?;
    decode_text_string(info.get_deref(b"Title", pdf).ok()?).ok()
}

#[derive(Default)]
struct Typescript {
    text: String,
    page: u32,
    /// Where the last letter on this page ended.
    pen: Option<(f64, f64)>,
    /// The next letter has been placed by itself, and does not simply follow the last.
    is_placed: bool,
    has_words: bool,
    max_text: usize,
    deadline: Option<Instant>,
    cut: Option<Cut>,
}

impl Typescript {
    /// What parts a letter from the last, given how far along and down the line it is, in letter heights.
    fn gap(along: f64, down: f64) -> &'static str {
        match down {
            // Back up to the first line of a row whose last cell had several.
            -8.0..-0.5 if along > 0.0 => CELL,
            -0.5..=0.5 if along > 1.2 => CELL,
            -0.5..=0.5 if along > 0.1 => " ",
            -0.5..=0.5 => "",
            0.5..=1.5 => "\n",
            _ => "\n\n",
        }
    }
}

impl OutputDev for Typescript {
    fn begin_page(
        &mut self,
        page: u32,
        _: &MediaBox,
        _: Option<(f64, f64, f64, f64)>,
    ) -> Result<(), OutputError> {
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() > deadline);
        self.cut =
            if self.text.len() > self.max_text { Some(Cut::Size) } else { is_late.then_some(Cut::Time) };
        (self.page, self.pen) = (page, None);
        self.text += "\n\n";
        self.cut.map_or(Ok(()), |_| Err(std::fmt::Error.into()))
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        if self.pen.is_none() {
            self.text += &format!("[Page {} has no text. It may be a scan.]", self.page);
        }
        Ok(())
    }

    fn output_character(
        &mut self,
        at: &Transform,
        width: f64,
        _: f64,
        size: f64,
        letter: &str,
    ) -> Result<(), OutputError> {
        // The line's own direction, since a page may lie on its side.
        let scale = at.m11.hypot(at.m12);
        let ((x, y), size) = ((at.m11 / scale, at.m12 / scale), (size * scale).abs());
        if let Some((last_x, last_y)) = self.pen.filter(|_| self.is_placed) {
            let (right, up) = ((at.m31 - last_x) / size, (at.m32 - last_y) / size);
            let gap = Self::gap(right * x + up * y, right * y - up * x);
            if !gap.is_empty() {
                self.text.truncate(self.text.trim_end_matches(' ').len());
                self.text += gap;
            }
        }
        self.text += letter;
        self.has_words |= letter.contains(char::is_alphanumeric);
        (self.pen, self.is_placed) = (Some((at.m31 + x * width * size, at.m32 + y * width * size)), false);
        Ok(())
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        self.is_placed = true;
        Ok(())
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        Ok(())
    }
}

/// Joins the lines of each paragraph, and the words that were hyphenated between them. Rows stay lines.
fn unwrapped(text: &str) -> String {
    let (mut joined, mut follows_row) = (String::with_capacity(text.len()), false);
    for line in text.lines().map(str::trim) {
        let is_broken = joined.strip_suffix('-').is_some_and(|stem| stem.ends_with(char::is_lowercase));
        let is_row = line.contains(CELL);
        if line.is_empty() {
            joined.push_str("\n\n");
        } else if is_row && follows_row {
            joined.truncate(joined.trim_end().len());
            joined.push('\n');
        } else if is_row || follows_row {
            joined.push('\n');
        } else if is_broken && line.starts_with(char::is_lowercase) {
            joined.pop();
        } else if !joined.ends_with('\n') {
            joined.push(' ');
        }
        joined.push_str(line);
        follows_row = is_row || (follows_row && line.is_empty());
    }
    joined
}
