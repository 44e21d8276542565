//! Reading one file.

use std::io::{self, Read as _};

use super::explain;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use baton_config::format_size;
use baton_files::Reader;
use baton_ports::files::{Document, FileReader, Reading};
use baton_ports::tool::Image;
use baton_protocol::File;
use cap_std::fs::{Dir, OpenOptions};

use super::{MAX_FILE_BYTES, Workspace, refusal, version};
use crate::{Excerpt, Response};

impl Workspace {
    /// Text is given as it is written, so that it can be edited. Anything else goes to the reader.
    pub(super) async fn read(
        &self,
        reader: &Reader,
        path: String,
        from_line: usize,
        max_bytes: usize,
    ) -> Result<Response, String> {
        let opened = self.with(move |files| {
            let path = files.admit(&path)?;
            contents(&files.root, &path).map_err(|error| explain(&path, &error)).map(|bytes| (path, bytes))
        });
        let (path, bytes) = opened.await??;
        let shown = match baton_files::decode(&bytes).filter(|_| !baton_files::is_document(&bytes)) {
            Some(whole) => excerpt(&whole, version(&bytes), from_line, max_bytes),
            None => match reader.read(&File::new(&path, "", bytes)).await {
                Ok(Reading::Text(Document { text, cut, .. })) => {
                    let cut = cut.map(|cut| format!("\n(The file was {cut}.)")).unwrap_or_default();
                    excerpt(&(text + &cut), String::new(), from_line, max_bytes)
                }
                Ok(Reading::Picture(Image { media_type, bytes })) => {
                    Ok(Response::Picture { media_type, base64: BASE64_STANDARD.encode(bytes) })
                }
                Ok(Reading::Sound(_)) => Err(refusal("is a recording, and not text. `attach` can send it.")),
                Err(why) => {
                    Err(refusal(format!("is not text, and could not be read: {why}. `attach` can send it.")))
                }
            },
        };
        shown.map_err(|error| explain(&path, &error))
    }

    pub(super) fn fetch(&self, path: &str) -> io::Result<Response> {
        Ok(Response::Bytes { base64: BASE64_STANDARD.encode(contents(&self.root, path)?) })
    }
}

fn excerpt(whole: &str, version: String, from_line: usize, max_bytes: usize) -> io::Result<Response> {
    let (lines, skipped) = (whole.lines().count(), from_line.saturating_sub(1));
    if skipped >= lines.max(1) {
        return Err(refusal(format!("has only {lines} lines.")));
    }
    let mut excerpt = Excerpt { text: String::new(), version, last_line: skipped, lines, cut: false };
    for line in whole.split_inclusive('\n').skip(skipped) {
        let fits = excerpt.text.len() + line.len() <= max_bytes;
        if fits || excerpt.text.is_empty() {
            excerpt.text.push_str(line.split_at(line.floor_char_boundary(max_bytes)).0);
            (excerpt.last_line, excerpt.cut) = (excerpt.last_line + 1, !fits);
        }
        if !fits {
            break;
        }
    }
    Ok(Response::Text(excerpt))
}

pub(super) fn contents(folder: &Dir, path: &str) -> io::Result<Vec<u8>> {
    let mut options = OpenOptions::new();
    // Opening a named pipe would otherwise wait for a writer.
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::custom_flags(&mut options, nix::libc::O_NONBLOCK);
    let file = folder.open_with(path, options.read(true))?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(refusal(if metadata.is_dir() {
            "is a folder. `list` it."
        } else {
            "is not a plain file."
        }));
    }
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    check_size(&bytes).map(|()| bytes)
}

pub(super) fn check_size(bytes: &[u8]) -> io::Result<()> {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        Err(refusal(format!("is over {}, the limit of `files`.", format_size(MAX_FILE_BYTES))))
    } else {
        Ok(())
    }
}
