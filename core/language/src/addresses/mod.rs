//! Web addresses in text: finding them, and making them harmless.
//!
//! Platforms fetch an address to preview it, so posting one is as good as opening it.

mod live;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::Regex;

pub use self::live::UntilAddress;

/// Endings that chat platforms turn into a link even with no scheme or path.
const LINKED_ENDINGS: &str = "com org net edu gov int info biz io co ai app dev me tv ly gg xyz top site online \
                              shop club link live news blog tech cloud page example us uk eu de fr ru cn jp br \
                              ca au nl ch es tk";
/// "Node.js/Deno" has the shape of a host and a path.
const FILE_ENDINGS: [&str; 8] = ["js", "ts", "txt", "json", "yaml", "yml", "toml", "html"];
/// An address ends before any of these.
const ENDS: &str = "<>\"`|“”’…—。，、；！？（）「」";

/// The start of an address: a scheme, `//` where a target begins, an IPv4 address or a host.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?<scheme>[A-Za-z][A-Za-z0-9+]*:[/\\]{2}) \S
        | [(="'] (?<relative>//) [0-9A-Za-z]
        | (?<number>(?:[0-9]{1,3}\.){3}[0-9]{1,3} (?::[0-9]+)? [/?]) \S
        | (?<host>(?:[0-9A-Za-z_\p{Cyrillic}\p{Greek}-]+\.)+ (?<ending>[A-Za-z]{2,})) (?<more>(?::[0-9]+)?[/?\#]\S)?"#;
    Regex::new(pattern).expect("a fixed pattern")
});

/// Whether a dotted name with this ending is taken for a host.
pub(crate) fn is_host(ending: &str, has_path: bool) -> bool {
    let is_linked = LINKED_ENDINGS.split(' ').any(|known| known.eq_ignore_ascii_case(ending));
    (is_linked || (has_path && !FILE_ENDINGS.contains(&ending))) && ending != "NET"
}

/// The addresses in `text`, with or without a scheme, each as it is written.
pub fn find(text: &str) -> Vec<&str> {
    spans(text).into_iter().filter_map(|span| text.get(span)).collect()
}

fn spans(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut from) = (Vec::new(), 0);
    // Most messages have neither, and every post passes through here.
    if !text.contains("//") && !text.contains(":\\") && !has_inner_dot(text) {
        return spans;
    }
    while let Some(found) = START.captures_at(text, from) {
        let Some(start) = ["scheme", "relative", "number", "host"].iter().find_map(|name| found.name(name))
        else {
            break;
        };
        from = start.end();
        let has_more = found.name("more").is_some();
        let is_mail = text.get(..start.start()).is_some_and(|before| before.ends_with('@'));
        match found.name("ending") {
            Some(ending) if !is_host(ending.as_str(), has_more) || (is_mail && !has_more) => {}
            Some(_) if !has_more => spans.push(start.range()),
            _ => {
                from = from.max(start.start() + length(text.get(start.start()..).unwrap_or_default()));
                spans.push(start.start()..from);
            }
        }
    }
    spans
}

fn has_inner_dot(text: &str) -> bool {
    text.split('.').skip(1).any(|after| after.starts_with(|c: char| c.is_ascii_alphanumeric()))
}

/// Of the address that `text` starts with. The punctuation after it belongs to the sentence.
fn length(text: &str) -> usize {
    let mut brackets = 0_usize;
    let end = text.find(|c: char| match c {
        '(' | '[' => {
            brackets += 1;
            false
        }
        ')' | ']' => brackets.checked_sub(1).map(|left| brackets = left).is_none(),
        _ => c.is_whitespace() || c.is_control() || ENDS.contains(c),
    });
    let (address, _) = text.split_at(end.unwrap_or(text.len()));
    address.trim_end_matches(['.', ',', ':', ';', '!', '?', '\'', '*', '~', '\\']).len()
}

/// What two spellings of one address have in common: all but the scheme and a last slash.
pub fn key(address: &str) -> &str {
    let rest = address.strip_prefix("https://").or(address.strip_prefix("http://")).unwrap_or(address);
    rest.strip_suffix('/').unwrap_or(rest)
}

/// Whether it is only a name such as `example.org`, which has no room for a message.
pub fn is_bare_domain(address: &str) -> bool {
    let name = key(address).trim_start_matches("www.");
    name.matches('.').count() == 1 && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '-'))
}

/// `text` with each address that is not `safe` written so that nothing links to it.
pub fn defuse(text: &str, safe: impl Fn(&str) -> bool) -> String {
    let (mut defused, mut done) = (String::new(), 0);
    for span in spans(text) {
        let part = |range: Range<usize>| text.get(range).unwrap_or_default();
        let (address, after) = (part(span.clone()), part(span.end..text.len()));
        defused += part(done..span.start);
        if safe(address) {
            defused += address;
            // A platform may take the letters that follow for more of it.
            let tail = after.split(char::is_whitespace).next().unwrap_or_default();
            if key(address).contains('/') && tail.contains(char::is_alphanumeric) {
                defused.push(' ');
            }
        } else {
            defused += &address.replace('.', "[.]").replace(':', "[:]").replace("//", "/\u{2060}/");
        }
        done = span.end;
    }
    defused + text.get(done..).unwrap_or_default()
}

/// As [`defuse`], and no image is left to be loaded. `None` if an address shows only once the marks and
/// escapes are read, so that the text must not be read as Markdown.
pub fn defuse_markdown(markdown: &str, safe: impl Fn(&str) -> bool) -> Option<String> {
    let defused = defuse(markdown, &safe);
    let (mut shown, mut has_image) = (String::new(), false);
    for event in Parser::new_ext(&defused, Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(Tag::Image { dest_url, .. }) => {
                has_image = true;
                shown.extend([" (", &dest_url, " "]);
            }
            Event::Start(Tag::Link { dest_url, .. }) => shown.extend([" (", &dest_url, " "]),
            Event::Text(part) | Event::Code(part) => shown += &part,
            // A client that renders HTML reads escapes of its own, and loads what the tags name.
            Event::Html(tag) | Event::InlineHtml(tag) if tag.contains('=') => return None,
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough) => {}
            Event::End(end) if is_inline(end) => {}
            _ => shown.push(' '),
        }
    }
    let is_harmless = find(&shown).into_iter().all(safe);
    is_harmless.then(|| if has_image { defused.replace("![", "[") } else { defused })
}

fn is_inline(end: pulldown_cmark::TagEnd) -> bool {
    use pulldown_cmark::TagEnd::{Emphasis, Strikethrough, Strong};
    matches!(end, Emphasis | Strong | Strikethrough)
}

/// `text` as a code block, in which no client reads Markdown or HTML.
pub fn as_code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}
