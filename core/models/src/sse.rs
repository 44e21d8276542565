//! Server-sent events. Bytes become text only once an event is whole, so a chunk may end anywhere.
//!
//! This is not sse-stream, which fails at a line that it does not know, drops a last event that no blank line
//! follows, and cannot read Ollama's lines of JSON.

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Gives each event's data. Every format repeats the event's name there, so names are skipped.
/// It holds no more than it is fed, which the caller bounds.
#[derive(Default)]
pub struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    after_return: bool,
    /// Each line is an event's data, with no field's name before it.
    bare: bool,
}

impl Events {
    pub fn of_lines() -> Self {
        Self { bare: true, ..Self::default() }
    }

    pub fn feed(&mut self, chunk: &[u8]) -> Vec<String> {
        let mut events = Vec::new();
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let after_return = std::mem::replace(&mut self.after_return, piece.ends_with(b"\r"));
            match piece {
                b"\n" if after_return => {}
                [line @ .., b'\r' | b'\n'] => {
                    self.line.extend_from_slice(line);
                    events.extend(self.end_line());
                }
                unfinished => self.line.extend_from_slice(unfinished),
            }
        }
        events
    }

    /// What followed the last blank line: a server's careless ending, or an event cut short.
    pub fn finish(mut self) -> Option<String> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<String> {
        if self.bare {
            self.data = std::mem::take(&mut self.line);
        }
        if self.line.is_empty() {
            let data = String::from_utf8_lossy(self.data.trim_ascii()).into_owned();
            self.data.clear();
            return Some(data).filter(|data| !data.is_empty());
        }
        let line = self.line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data.strip_prefix(b" ").unwrap_or(data));
            self.data.push(b'\n');
        }
        self.line.clear();
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_however_the_bytes_are_cut() {
        let stream =
            "\u{feff}data: 語🙂\r\n\r\n: note\n\nevent: x\rdata:a\r\ndata: b\r\rdata:\n\nid: 1\ndata: last";
        for size in 1..=stream.len() {
            let mut decoder = Events::default();
            let mut events: Vec<_> = stream.as_bytes().chunks(size).flat_map(|c| decoder.feed(c)).collect();
            events.extend(decoder.finish());
            assert_eq!(events, ["語🙂", "a\nb", "last"], "in chunks of {size}");
        }
    }
}
