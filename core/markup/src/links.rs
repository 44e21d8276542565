//! What counts as a link.

/// A label carries its target into every piece, so a longer target is written out as text instead.
const MAX_TARGET: usize = 600;

/// Where the first bare URL starts.
pub(crate) fn find(text: &str) -> Option<usize> {
    text.match_indices("http").map(|(at, _)| at).find(|&at| {
        let (before, from) = text.split_at(at);
        let host = from.strip_prefix("https://").or_else(|| from.strip_prefix("http://"));
        !before.ends_with(|c: char| c.is_ascii_alphanumeric())
            && host.is_some_and(|host| host.starts_with(|c: char| c.is_alphanumeric() || c == '['))
    })
}

/// Parts the URL at the start of `text` from the rest, which gets the punctuation after it.
pub(crate) fn take(text: &str) -> (&str, &str) {
    let mut brackets = 0_usize;
    let end = text.find(|c: char| match c {
        '(' | '[' => {
            brackets += 1;
            false
        }
        ')' | ']' => brackets.checked_sub(1).map(|left| brackets = left).is_none(),
        _ => ends_url(c),
    });
    let (url, _) = text.split_at(end.unwrap_or(text.len()));
    text.split_at(url.trim_end_matches(['.', ',', ':', ';', '!', '?', '\'', '*', '~', '\\']).len())
}

fn ends_url(c: char) -> bool {
    c.is_whitespace() || c.is_control() || "<>\"`|“”’…—。，、；！？（）「」".contains(c)
}

/// Undoes the escapes that a writer of Markdown may have put in a bare URL.
pub(crate) fn unescape(url: &str) -> String {
    url.replace('\\', "").replace("&amp;", "&")
}

/// Whether `target` can stand behind a label in any markup. `javascript:` and its like cannot.
pub(crate) fn is_safe(target: &str) -> bool {
    ["https://", "http://", "mailto:"].iter().any(|scheme| target.starts_with(scheme))
        && target.len() <= MAX_TARGET
        && !target.contains(|c: char| c.is_whitespace() || c.is_control() || "<>\"`|".contains(c))
}
