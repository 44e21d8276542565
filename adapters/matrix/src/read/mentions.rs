//! Whom a message addresses, and where that shows in its text.
//!
//! `m.mentions` says who, but not where. The plain body has only a bare name, so the links in the
//! HTML body (pills) say which words to look for. Clients older than `m.mentions` give pills alone.

use std::ops::Range;
use std::sync::LazyLock;

use baton_protocol::Mention;
use matrix_sdk::ruma::matrix_uri::MatrixId;
use matrix_sdk::ruma::{MatrixToUri, MatrixUri, OwnedUserId, UserId};
use regex::Regex;
use serde_json::Value;

const MOST_MENTIONS: usize = 50;

static LINK: LazyLock<Regex> = LazyLock::new(|| pattern(r#"<a\s[^>]*?href=["']([^"']*)["'][^>]*>([^<]*)"#));
static BARE_ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|\s)(@[^\s:]+:[\w.:-]*\w)"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

pub struct Addressed {
    pub user: OwnedUserId,
    /// The display name, for the caller to fill in.
    pub name: String,
    pill: Option<Pill>,
}

#[derive(Clone)]
struct Pill {
    target: String,
    words: String,
}

pub fn addressed(content: &Value, body: &str) -> Vec<Addressed> {
    let pills = pills(content["formatted_body"].as_str().unwrap_or_default());
    let users: Vec<OwnedUserId> = if let Some(stated) = content.get("m.mentions") {
        let ids = stated["user_ids"].as_array().into_iter().flatten();
        ids.filter_map(|id| UserId::parse(id.as_str()?).ok()).collect()
    } else {
        let typed =
            BARE_ID.captures_iter(body).filter_map(|found| UserId::parse(found.get(1)?.as_str()).ok());
        pills.iter().map(|(user, _)| user.clone()).chain(typed).collect()
    };
    let mut addressed: Vec<Addressed> = Vec::new();
    for user in users {
        if addressed.len() < MOST_MENTIONS && addressed.iter().all(|other| other.user != user) {
            let pill = pills.iter().find(|(id, _)| *id == user).map(|(_, pill)| pill.clone());
            addressed.push(Addressed { name: user.localpart().to_owned(), user, pill });
        }
    }
    addressed
}

fn pills(html: &str) -> Vec<(OwnedUserId, Pill)> {
    let own_words = html.rsplit_once("</mx-reply>").map_or(html, |(_quoted, own)| own);
    let pills = LINK.captures_iter(own_words).filter_map(|link| {
        let (_, [target, words]) = link.extract();
        let id = MatrixToUri::parse(target).map(|uri| uri.id().clone());
        let MatrixId::User(user) =
            id.or_else(|_| MatrixUri::parse(target).map(|uri| uri.id().clone())).ok()?
        else {
            return None;
        };
        Some((user, Pill { target: target.to_owned(), words: unescape(words) }))
    });
    pills.collect()
}

fn unescape(html: &str) -> String {
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&#x27;", "'"), ("&amp;", "&")];
    entities.iter().fold(html.to_owned(), |text, (entity, sign)| text.replace(entity, sign))
}

/// Rewrites each mention in `body` as `@label`. Those that do not show there, such as the author
/// of a post that is replied to, come last.
pub fn mark(body: &str, addressed: &[Addressed]) -> (String, Vec<Mention>) {
    let mut spots: Vec<(Range<usize>, Mention)> = Vec::new();
    let mut unseen = Vec::new();
    // Longer names first, so that "Ada" does not take the start of "Ada Two".
    let mut by_length: Vec<_> = addressed.iter().collect();
    by_length.sort_by_key(|one| std::cmp::Reverse(one.label().len()));
    for one in by_length {
        let is_free = |span: &Range<usize>| {
            spots.iter().all(|(taken, _)| span.end <= taken.start || taken.end <= span.start)
        };
        match one.spellings().iter().find_map(|words| occurrences(body, words).find(is_free)) {
            Some(span) => spots.push((span, one.mention())),
            None => unseen.push(one.mention()),
        }
    }
    spots.sort_by_key(|(span, _)| span.start);

    let (mut text, mut done, mut is_opening) = (String::new(), 0, true);
    for (span, mention) in &spots {
        let before = body.get(done..span.start).unwrap_or_default();
        is_opening &= before.trim().is_empty();
        text.extend([before, "@", &mention.label]);
        // Clients put a colon after a name that opens the message. It is part of the pill.
        let has_colon = is_opening && body.get(span.end..).is_some_and(|rest| rest.starts_with(": "));
        done = span.end + usize::from(has_colon);
    }
    text.push_str(body.get(done..).unwrap_or_default());
    (text, spots.into_iter().map(|(_, mention)| mention).chain(unseen).collect())
}

impl Addressed {
    fn label(&self) -> &str {
        let words = self.pill.as_ref().map(|pill| pill.words.as_str());
        words
            .filter(|words| !words.is_empty() && *words != self.user)
            .unwrap_or(&self.name)
            .trim_start_matches('@')
    }

    fn mention(&self) -> Mention {
        Mention::new(self.user.as_str(), self.label())
    }

    /// How clients write a mention in the plain body, the most telling first.
    fn spellings(&self) -> Vec<String> {
        let link = self.pill.as_ref().map(|pill| format!("[{}]({})", pill.words, pill.target));
        let names = [self.label(), self.user.localpart()].into_iter().filter(|name| !name.is_empty());
        let names = names.flat_map(|name| [format!("@{name}"), name.to_owned()]);
        link.into_iter().chain([self.user.to_string()]).chain(names).collect()
    }
}

/// Where `words` stands by itself, and not inside a longer word or a URL.
fn occurrences<'a>(body: &'a str, words: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let joins = |c: char| c.is_ascii_alphanumeric() || "_/@".contains(c);
    body.match_indices(words).map(|(start, _)| start..start + words.len()).filter(move |span| {
        !body.get(..span.start).is_some_and(|before| before.ends_with(joins))
            && !body.get(span.end..).is_some_and(|after| after.starts_with(joins))
    })
}

/// Older clients open a reply by quoting its parent, as `> <@sender> words`.
pub fn without_reply_fallback(body: &str) -> &str {
    if !body.starts_with("> <@") && !body.starts_with("> * <@") {
        return body;
    }
    let mut rest = body;
    while rest.starts_with('>') {
        rest = rest.split_once('\n').map_or("", |(_, rest)| rest);
    }
    rest.strip_prefix('\n').unwrap_or(rest)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    const ADA: &str = "@ada:example.org";
    const TWO: &str = "@two:example.org";

    fn pill(user: &str, words: &str) -> String {
        format!("<a href=\"https://matrix.to/#/{user}\">{words}</a>")
    }

    #[track_caller]
    fn check(body: &str, html: &str, stated: Option<&[&str]>, text: &str, users: &[&str]) {
        let mut content = json!({ "body": body, "formatted_body": html });
        if let Some(stated) = stated {
            content["m.mentions"] = json!({ "user_ids": stated });
        }
        let body = without_reply_fallback(body);
        let (marked, mentions) = mark(body, &addressed(&content, body));
        assert_eq!(marked, text);
        assert_eq!(mentions.iter().map(|mention| mention.user.as_str()).collect::<Vec<_>>(), users);
    }

    #[test]
    fn every_way_of_writing_a_mention_reads_as_at_label() {
        let ada = pill(ADA, "Ada L");
        check("Ada L: !stop", &ada, Some(&[ADA]), "@Ada L !stop", &[ADA]);
        check("ask Ada L: now", &ada, None, "ask @Ada L: now", &[ADA]);
        check("[Ada L](https://matrix.to/#/@ada:example.org) hi", &ada, Some(&[ADA]), "@Ada L hi", &[ADA]);
        check("@Ada L hi", &pill("%40ada%3Aexample.org", "@Ada L"), None, "@Ada L hi", &[ADA]);
        check("R&D 語", &pill(ADA, "R&amp;D"), None, "@R&D 語", &[ADA]);
        check("hi @ada:example.org.", "", None, "hi @ada.", &[ADA]);
        check("ada: hi", "", Some(&[ADA, ADA]), "@ada hi", &[ADA]);
    }

    #[test]
    fn mentions_come_in_the_order_written() {
        let html = [pill(TWO, "Ada Two"), pill(ADA, "Ada")].join(" and ");
        check("Ada Two and Ada", &html, Some(&[ADA, TWO]), "@Ada Two and @Ada", &[TWO, ADA]);
        check("two: look", "", Some(&[ADA, TWO]), "@two look", &[TWO, ADA]);
    }

    #[test]
    fn a_name_alone_addresses_nobody() {
        check(
            "ada, see https://example.com/ada/issues",
            "",
            None,
            "ada, see https://example.com/ada/issues",
            &[],
        );
        check("Ada wrote it", &pill(ADA, "Ada"), Some(&[]), "Ada wrote it", &[]);
        check(
            "https://example.com/ada/ adamant",
            "",
            Some(&[ADA]),
            "https://example.com/ada/ adamant",
            &[ADA],
        );
    }

    #[test]
    fn a_reply_fallback_is_dropped_but_a_real_quote_is_kept() {
        let html = format!("<mx-reply>{}</mx-reply>yes", pill(ADA, ADA));
        check("> <@ada:example.org> one\n> @two:example.org\n\nyes", &html, None, "yes", &[]);
        check("> to be\n\nyes", "", None, "> to be\n\nyes", &[]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(128) })]

        #[test]
        fn marking_names_each_person_once_and_loses_no_other_word(
            body in "(@ada:example.org|@two:example.org|ada|two|Ada|[@: \n語é/\\[\\]]|: |> <@){0,16}",
            names in prop::collection::vec("(Ada|two|&amp;|[@: é]){0,3}", 2),
            is_stated: bool,
        ) {
            let html = [pill(ADA, &names[0]), pill(TWO, &names[1])].concat();
            let mut content = json!({ "formatted_body": html });
            if is_stated {
                content["m.mentions"] = json!({ "user_ids": [ADA, TWO, ADA] });
            }
            let body = without_reply_fallback(&body);
            let (text, mentions) = mark(body, &addressed(&content, body));
            for user in [ADA, TWO] {
                prop_assert_eq!(mentions.iter().filter(|mention| mention.user == user).count(), 1);
            }
            // An id that is typed out may hold one, and is written as its name.
            if mentions.len() == 2 {
                prop_assert_eq!(text.matches('語').count(), body.matches('語').count());
            }
        }
    }
}
