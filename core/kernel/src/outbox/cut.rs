//! A reply that is longer than it may be. It is never cut without a sign.

use baton_language::evidence::shorten;
use baton_protocol::File;

use super::reply::Speech;

/// The name of the file that holds all of a reply that was cut.
const WHOLE_REPLY: &str = "reply.md";
/// Ends a reply that was cut.
pub const CUT_SIGN: &str = "\n\n[Cut here. All of it is in reply.md.]";

impl Speech {
    /// Markdown in at most `limit` characters. If that cuts it, all of it is attached.
    pub fn within(text: &str, limit: usize) -> Self {
        if text.chars().count() <= limit {
            return Self::markdown(text.to_owned());
        }
        let start = match limit.checked_sub(CUT_SIGN.len()) {
            Some(room) if room >= CUT_SIGN.len() => shorten(text, room) + CUT_SIGN,
            _ => with_ellipsis(text, limit),
        };
        Self {
            files: vec![File::new(WHOLE_REPLY, "text/markdown", text.to_owned())],
            ..Self::markdown(start)
        }
    }
}

/// `text` in at most `limit` characters, for where no file can go with it.
pub fn with_ellipsis(text: &str, limit: usize) -> String {
    if text.chars().count() <= limit {
        return text.to_owned();
    }
    let start = shorten(text, limit.saturating_sub(1));
    format!("{}…", start.trim_end_matches(['…', '.']))
}
