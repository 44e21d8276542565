//! Bytes as editors save them, to clean text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::problem::{Place, Problem};

const MAX_MIB: usize = 1;

/// Reads any file as those of a fleet are read. The problem names no file.
pub fn read_text(from: impl Read, max_mib: usize) -> Result<String, Problem> {
    read_from(Ok(from), max_mib, &Place::default())
}

pub(super) fn read(path: &Path, place: &Place) -> Result<String, Problem> {
    read_from(open(path), MAX_MIB, place)
}

/// A file that is in memory.
pub(super) fn held(bytes: &[u8], place: &Place) -> Result<String, Problem> {
    read_from(Ok(bytes), MAX_MIB, place)
}

fn open(path: &Path) -> io::Result<File> {
    // Opening a pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}

fn read_from(from: io::Result<impl Read>, max_mib: usize, place: &Place) -> Result<String, Problem> {
    let (mut bytes, max) = (Vec::new(), max_mib << 20);
    from.and_then(|from| from.take(max as u64 + 1).read_to_end(&mut bytes)).map_err(|error| {
        place.problem(format!("cannot be read: {error}"), "check that it exists and that Baton may read it")
    })?;
    if bytes.len() > max {
        let hint = "shorten it, or move it away if it is not meant for Baton";
        return Err(place.problem(format!("is larger than {max_mib} MiB"), hint));
    }
    decode(&bytes, place)
}

/// The text without its byte-order mark, and with `\n` for every line end.
fn decode(bytes: &[u8], place: &Place) -> Result<String, Problem> {
    let encoding: &Encoding = match bytes {
        [0, 1..=255, ..] => UTF_16BE,
        [1..=255, 0, ..] => UTF_16LE,
        _ => UTF_8,
    };
    // A byte-order mark overrules the guess.
    let (text, encoding, malformed) = encoding.decode(bytes);
    // Files that were joined have a mark where each one began.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
    let place_of = |mark| place.on_line(text.lines().take_while(|line| !line.contains(mark)).count() + 1);
    if malformed {
        let message = format!("is not valid {} text", encoding.name());
        return Err(place_of(char::REPLACEMENT_CHARACTER).problem(message, "save it in the UTF-8 encoding"));
    }
    if text.contains('\0') {
        return Err(place_of('\0').problem("holds zero bytes", "save it as plain text in the UTF-8 encoding"));
    }
    Ok(text)
}
