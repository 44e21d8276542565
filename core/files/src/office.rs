//! Word, Excel, PowerPoint, OpenDocument, RTF and EPUB as undecorated text, so that what a model quotes is
//! what the file says.
//!
//! It reads anydoc's document model, since the escapes and marks in its Markdown would keep a quote from matching.

use anydoc::model::{Block, CellSlot, Inline, LinkTarget, Table, inlines_to_plain_text};
use anydoc::{ConvertError, Format};
use baton_ports::files::Document;

const ZIP: &[u8] = b"PK\x03\x04";
/// The container of the older formats, and of any newer file that is locked.
const OLE: &[u8] = b"\xd0\xcf\x11\xe0";
const RTF: &[u8] = b"{\\rtf";

pub(crate) fn is_one(body: &[u8]) -> bool {
    [ZIP, OLE, RTF].iter().any(|start| body.starts_with(start))
}

pub(crate) fn read(body: &[u8], name: &str, max_text: usize) -> Result<Document, String> {
    let named =
        || Format::from_path(name.as_ref()).filter(|format| !matches!(format, Format::Csv | Format::Pdf));
    let format = Format::from_bytes(body).or_else(named).or(body.starts_with(OLE).then_some(Format::Docx));
    let format = format.ok_or("it is an archive, and the files in one are not read")?;
    let parsed = anydoc::to_document(body, format).map_err(|error| match error {
        ConvertError::Encrypted => "it is locked with a password".to_owned(),
        ConvertError::ResourceLimit { detail, .. } => {
            format!("it is too large once it is unpacked ({detail})")
        }
        error => format!("it is damaged ({error})"),
    })?;
    let mut writer = Writer { text: String::new(), max_text };
    writer.blocks(&parsed.blocks);
    for note in &parsed.notes {
        writer.text += &format!("[note {}] ", note.id);
        writer.blocks(&note.blocks);
    }
    if writer.text.trim().is_empty() && !parsed.assets.is_empty() {
        return Err("it has no text, only pictures, as a scan does".to_owned());
    }
    Ok(Document { text: writer.text, ..Document::default() })
}

struct Writer {
    text: String,
    max_text: usize,
}

impl Writer {
    fn blocks(&mut self, blocks: &[Block]) {
        for block in blocks {
            if self.text.len() > self.max_text {
                return;
            }
            match block {
                Block::Heading { content, .. } | Block::Paragraph(content) => self.inlines(content),
                Block::List(list) => {
                    for (number, item) in (list.start..=u64::MAX).zip(&list.items) {
                        self.text += &item.marker_label.clone().unwrap_or_else(|| list.marker.label(number));
                        self.text.push(' ');
                        self.blocks(&item.blocks);
                        self.text.truncate(self.text.trim_end().len());
                        self.text.push('\n');
                    }
                }
                Block::Table(table) => self.table(table),
                Block::BlockQuote(quoted) => self.blocks(quoted),
                Block::CodeBlock { text, .. } | Block::Math(text) => self.text += text,
                Block::Rule => {}
            }
            self.text += "\n\n";
        }
    }

    fn inlines(&mut self, inlines: &[Inline]) {
        for inline in inlines {
            match inline {
                // Without its line, it would say what its author took back.
                Inline::Text { text, style } if style.strike => self.text += &format!("[struck out: {text}]"),
                Inline::Link { content, target: LinkTarget::External(target) } => {
                    self.inlines(content);
                    if !self.text.ends_with(target.trim_start_matches("mailto:").trim_end_matches('/')) {
                        self.text += &format!(" ({target})");
                    }
                }
                Inline::NoteRef(id) => self.text += &format!(" [note {id}]"),
                other => self.text += &inlines_to_plain_text(std::slice::from_ref(other)),
            }
        }
    }

    /// An empty cell keeps its place, so that each value stays under its heading.
    fn table(&mut self, table: &Table) {
        for row in &table.grid {
            let mut cells: Vec<String> = row.iter().map(|slot| self.cell(slot)).collect();
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            self.text += &cells.join(" | ");
            self.text.push('\n');
            if self.text.len() > self.max_text {
                return;
            }
        }
    }

    fn cell(&self, slot: &CellSlot) -> String {
        let CellSlot::Origin(cell) = slot else { return String::new() };
        let mut inner = Self { text: String::new(), max_text: self.max_text };
        inner.blocks(&cell.blocks);
        inner.text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
    }
}
