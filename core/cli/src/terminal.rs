//! Writing other people's text where a terminal may read it.

use std::io::{self, IsTerminal as _, Write as _};
use std::sync::atomic::{AtomicBool, Ordering};

/// Whether a [`status`] stands on the screen's last line.
static HAS_STATUS: AtomicBool = AtomicBool::new(false);

/// Unlike `print!`, it does not panic when the reader has gone.
pub fn out(text: &str) -> io::Result<()> {
    clear_status();
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// Something for the user that is not the answer.
pub fn note(text: &str) {
    clear_status();
    writeln!(io::stderr(), "{}", printable(text)).ok();
}

/// A line that whatever is written next replaces. Only a terminal shows it.
pub fn status(text: &str) {
    if io::stderr().is_terminal() {
        clear_status();
        write!(io::stderr(), "{}", printable(text)).ok();
        HAS_STATUS.store(true, Ordering::Relaxed);
    }
}

fn clear_status() {
    if HAS_STATUS.swap(false, Ordering::Relaxed) {
        write!(io::stderr(), "\r\x1b[2K").ok();
    }
}

/// Drops what could move the cursor, set the clipboard or reverse the text. It looks at one
/// character at a time, so a sequence that is split over two pieces of a stream is caught too.
pub fn printable(text: &str) -> String {
    let overrides_direction = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .filter(|&c| matches!(c, '\n' | '\t') || !(c.is_control() || overrides_direction(c)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_character_is_printable() {
        assert_eq!(printable("a\u{1b}]52;c;aGk=\u{7}\r\u{8}\u{9b}2J\u{202e}b\n\t👩‍🔬"), "a]52;c;aGk=2Jb\n\t👩‍🔬");
    }
}
