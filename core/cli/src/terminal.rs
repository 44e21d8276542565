//! Writing other people's text where a terminal may read it.

use std::io::{self, Write as _};

/// Unlike `print!`, it does not panic when the reader has gone.
pub fn out(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// Something for the user that is not the answer.
pub fn note(text: &str) {
    writeln!(io::stderr(), "{}", printable(text)).ok();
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
