//! What kind of thing a message says, as far as its words alone can tell.

use crate::script::is_unspaced;
use std::sync::LazyLock;

use super::cut::sentences;
use super::fold::{one_line, typography};
use super::phrases::{LANGUAGES, Language};
use super::plain::plain;

/// In bytes, without spaces and marks. A longer message says more than pleasantries do.
const LONGEST_SMALL_TALK: usize = 200;

static PLEASANTRIES: LazyLock<Vec<String>> = LazyLock::new(|| {
    LANGUAGES.iter().flat_map(|language| listed(language.pleasantries)).map(letters).collect()
});

/// Whether it is made of greetings, thanks and the like, of emoji and of `names`, and nothing else.
pub fn is_small_talk(text: &str, names: &[&str]) -> bool {
    let text = without_mentions(text);
    // A bare mention, or a question mark, asks about what came before.
    let is_emoji = |c: char| !c.is_ascii() && !c.is_whitespace() && !"？¿❓❔".contains(c);
    let words: Vec<String> = words(&text).map(str::to_owned).collect();
    if words.is_empty() {
        return text.contains(is_emoji);
    }
    let joined = words.concat();
    if joined.len() > LONGEST_SMALL_TALK {
        return false;
    }
    // A phrase ends where a word does, so that "tyhi" is not "ty" and "hi".
    let ends = words.iter().scan(0, |end, word| {
        *end += word.len();
        Some(*end)
    });
    let ends: Vec<usize> = ends.collect();
    let names: Vec<String> = names.iter().map(|name| letters(name)).collect();
    let mut reached = vec![0];
    while let Some(start) = reached.pop() {
        let rest = joined.get(start..).unwrap_or_default();
        for phrase in PLEASANTRIES.iter().chain(&names).filter(|phrase| !phrase.is_empty()) {
            let end = start + phrase.len();
            if rest.starts_with(phrase) && (ends.contains(&end) || phrase.ends_with(is_unspaced)) {
                reached.push(end);
            }
        }
        // The nearest first, so that each place is tried once.
        reached.sort_unstable_by(|a, b| b.cmp(a));
        reached.dedup();
        if reached.first() == Some(&joined.len()) {
            return true;
        }
    }
    false
}

/// The sentences of `reply` that are small talk, or else a line of our own in the language of `message`.
pub fn friendly_line(reply: &str, message: &str, names: &[&str]) -> String {
    let reply = plain(reply);
    let said = sentences(&reply).filter_map(|range| reply.get(range));
    let kept: Vec<&str> = said.filter(|sentence| is_small_talk(sentence, names)).collect();
    if !kept.is_empty() {
        return kept.join(" ");
    }
    let spoken = LANGUAGES.iter().find(|language| has_any(message, language.pleasantries));
    spoken.or(LANGUAGES.first()).map_or("", |language| language.friendly_line).to_owned()
}

/// Whether it asks if something is so.
pub fn doubts(text: &str) -> bool {
    in_any_language(text, |language| language.doubts)
}

/// Whether it says that something is not so.
pub fn denies(text: &str) -> bool {
    in_any_language(text, |language| language.denials)
}

pub fn asks_for_summary(text: &str) -> bool {
    let text = one_line(&typography(text).to_lowercase());
    LANGUAGES.iter().flat_map(|language| listed(language.summaries)).any(|part| text.contains(part))
}

fn in_any_language(text: &str, list: fn(&Language) -> &'static str) -> bool {
    LANGUAGES.iter().any(|language| has_any(text, list(language)))
}

/// Whether one of the phrases in `list` stands in `text` as whole words.
fn has_any(text: &str, list: &str) -> bool {
    let spaced = |text: &str| format!(" {} ", words(&without_mentions(text)).collect::<Vec<_>>().join(" "));
    let text = spaced(text);
    listed(list).any(|phrase| {
        if phrase.starts_with(is_unspaced) { text.contains(phrase) } else { text.contains(&spaced(phrase)) }
    })
}

fn listed(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim)
}

fn without_mentions(text: &str) -> String {
    let text = typography(text).to_lowercase();
    let kept = text.split_whitespace().filter(|word| !word.starts_with('@') && !word.starts_with("<@"));
    kept.collect::<Vec<_>>().join(" ")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn letters(phrase: &str) -> String {
    words(&typography(phrase).to_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_talk_is_nothing_but_pleasantries() {
        let talk = [
            "Thanks!",
            "@ask thank you so much 🙏",
            "👍",
            "Hi, Ann. How are you?",
            "Danke schön",
            "谢谢你！",
        ];
        for text in talk {
            assert!(is_small_talk(text, &["ann"]), "{text}");
        }
        let more = [
            "Thanks, and how tall is it?",
            "Is that true?",
            "Sure?",
            "@ask",
            "?",
            "Ty Cobb",
            "5",
            "hiall",
            "Yes",
        ];
        for text in more.into_iter().chain([&*"thank you ".repeat(100)]) {
            assert!(!is_small_talk(text, &["ann"]), "{text}");
        }
    }

    #[test]
    fn a_friendly_line_carries_no_claim() {
        let line = |reply, message| friendly_line(reply, message, &[]);
        assert_eq!(
            line("You’re **welcome**! The bridge costs 5 euros. Bye.", "thanks"),
            "You’re welcome! Bye."
        );
        assert_eq!(line("Die Brücke ist gratis.", "Vielen Dank!"), LANGUAGES[1].friendly_line);
        assert_eq!(line("", "asante"), LANGUAGES[0].friendly_line);
    }

    #[test]
    fn doubts_and_denials_are_whole_words() {
        assert!(doubts("Is that TRUE?") && doubts("Stimmt das?") && doubts("这是真的吗"));
        assert!(!doubts("Who wrote the copyright notice?"));
        assert!(denies("It doesn’t.") && denies("并不是") && !denies("Nothing like a notable knot."));
        assert!(asks_for_summary("TL;DR please") && asks_for_summary("Résume ce fil"));
    }
}
