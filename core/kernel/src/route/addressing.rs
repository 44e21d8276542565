//! Finds whom a message addresses: by the platform's mentions, and in a room also by `name:` and
//! `@name`, so that a whole room can work through one account.

use std::ops::Range;

use baton_config::Fleet;
use baton_language::script::{ends_name, narrow};
use baton_protocol::Name;

use super::{Incoming, Place};

const AT: [char; 2] = ['@', '＠'];

pub struct Addressing<'a> {
    /// In the order written, each once.
    pub bots: Vec<Name>,
    pub people: bool,
    /// The text after the addresses that it opens with.
    pub rest: &'a str,
}

/// One address in the text. Without a bot, it is a person's.
struct Found {
    span: Range<usize>,
    bot: Option<Name>,
}

impl<'a> Addressing<'a> {
    pub fn of(fleet: &Fleet, heard: &Incoming<'a>) -> Self {
        let text = heard.text;
        let mut found = Vec::new();
        // Platforms add mentions that the text does not show, such as the author of a quoted post.
        let mut implied = Vec::new();
        for mention in heard.mentions {
            let bot = heard.accounts.get(&mention.user).filter(|bot| fleet.bots.contains_key(*bot)).cloned();
            match text.match_indices(AT).find_map(|(at, _)| label_at(text, at, &mention.label, &found)) {
                Some(span) => found.push(Found { span, bot }),
                None => implied.push(bot),
            }
        }
        let mut by_name: Vec<(&str, Option<&Name>)> = Vec::new();
        match heard.place {
            Place::Room { room, .. } => {
                by_name.extend(room.bots.iter().map(|bot| (bot.as_str(), Some(bot))));
                by_name.extend(fleet.people.keys().map(|person| (person.as_str(), None)));
            }
            Place::Direct(bot) => by_name.push((bot.as_str(), Some(bot))),
            Place::Channel => {}
        }
        let shown = by_name
            .iter()
            .filter_map(|(_, bot)| Some((fleet.bots.get((*bot)?)?.display_name.as_deref()?, *bot)));
        by_name.extend(shown.collect::<Vec<_>>());
        // Without spaces, one name may be how another begins.
        by_name.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        for (name, bot) in by_name {
            let spoken = text.match_indices(AT).filter(|(at, _)| starts_a_word(text, *at));
            let span = opening_name(text, name).filter(|_| bot.is_some()).or_else(|| {
                spoken
                    .filter_map(|(at, _)| label_at(text, at, name, &found))
                    .find(|span| !in_code(text, span.start))
            });
            found.extend(span.map(|span| Found { span, bot: bot.cloned() }));
        }
        found.sort_by_key(|found| found.span.start);

        let mut addressed: Vec<Option<Name>> = found.iter().map(|found| found.bot.clone()).collect();
        // Through one account, a reply to any bot's post implies that account's bot: its author is meant, and
        // failing that the owner.
        if let Some(author) = heard.answers.filter(|_| addressed.is_empty()) {
            addressed.push(Some(author.clone()));
        } else if addressed.is_empty() {
            let shares_account =
                heard.owner.is_some_and(|owner| !heard.accounts.values().any(|bot| bot == owner));
            addressed.extend(implied.into_iter().filter(|bot| bot.is_none() || !shares_account));
        }
        let mut bots = Vec::new();
        for bot in addressed.iter().flatten() {
            if !bots.contains(bot) {
                bots.push(bot.clone());
            }
        }
        Self { bots, people: addressed.contains(&None), rest: after_opening(text, &found) }
    }
}

/// The span of `@label` at `at`, if it is a whole word and not yet spoken for.
fn label_at(text: &str, at: usize, label: &str, found: &[Found]) -> Option<Range<usize>> {
    let end = end_of(text, text.ceil_char_boundary(at + 1), label)?;
    let goes_on = |next: char| (next.is_alphanumeric() && !ends_name(next)) || "-_/".contains(next);
    let free = found.iter().all(|found| !found.span.contains(&at));
    (!label.is_empty() && free && !text.get(end..)?.starts_with(goes_on)).then_some(at..end)
}

/// The span of `name:` where it opens the text. `name://` is a link.
fn opening_name(text: &str, name: &str) -> Option<Range<usize>> {
    let start = text.len() - text.trim_start().len();
    let end = end_of(text, start, name)?;
    let after = text.get(end..)?.strip_prefix([':', '：'])?;
    (!after.starts_with(['/', ':'])).then_some(start..end)
}

/// Where `name` ends, if it stands at `start` in any case and width.
fn end_of(text: &str, start: usize, name: &str) -> Option<usize> {
    let mut written = text.get(start..)?.chars();
    let is_same = |a: char, b: char| narrow(a).to_lowercase().eq(narrow(b).to_lowercase());
    let is_there = name.chars().all(|letter| written.next().is_some_and(|found| is_same(found, letter)));
    is_there.then(|| text.len() - written.as_str().len())
}

/// Rules out the `@` of an email address or a link.
fn starts_a_word(text: &str, at: usize) -> bool {
    let before = text.get(..at).and_then(|before| before.chars().next_back());
    before.is_none_or(|before| !before.is_ascii() || before.is_whitespace() || "([,*\"".contains(before))
}

fn in_code(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    before.matches('`').count() % 2 == 1 && after.contains('`')
}

fn after_opening<'a>(text: &'a str, found: &[Found]) -> &'a str {
    let is_filler = |c: char| c.is_whitespace() || matches!(narrow(c), ':' | ',');
    let mut end = 0;
    for Found { span, bot } in found {
        if bot.is_none() || !text.get(end..span.start).is_some_and(|gap| gap.chars().all(is_filler)) {
            break;
        }
        end = span.end;
    }
    text.get(end..).unwrap_or(text).trim_start_matches(is_filler)
}
