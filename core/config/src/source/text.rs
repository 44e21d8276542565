//! Bytes as editors save them, to clean text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::problem::{Place, Problem};

const MAX_BYTES: usize = 1 << 20;

pub(super) fn read(path: &Path, place: &Place) -> Result<String, Problem> {
    let bytes = head(path).map_err(|error| {
        place.problem(format!("cannot be read: {error}"), "check that it exists and that Baton may read it")
    })?;
    decode(&bytes, place)
}

/// Just enough of the file to tell whether it is too large.
fn head(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The text without its byte-order mark, and with `\n` for every line end.
pub(super) fn decode(bytes: &[u8], place: &Place) -> Result<String, Problem> {
    if bytes.len() > MAX_BYTES {
        return Err(place.problem("is larger than 1 MiB", "shorten it, or move it out of the fleet's folder"));
    }
    let encoding: &Encoding = match bytes {
        [0, 1..=255, ..] => UTF_16BE,
        [1..=255, 0, ..] => UTF_16LE,
        _ => UTF_8,
    };
    // A byte-order mark overrules the guess.
    let (text, encoding, malformed) = encoding.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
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
