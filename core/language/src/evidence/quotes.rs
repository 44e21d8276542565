//! Whether an answer's quotes stand in the pages that the run opened.

use serde::Deserialize;
use url::{Url, form_urlencoded};

use super::cut::shorten;
use super::fold::{one_line, typography};
use crate::script::is_unspaced;
use baton_ports::tool::Page;

/// A shorter quote could be found in nearly any page.
pub(super) const MIN_QUOTE: usize = 20;
/// Each quote costs a pass over its page.
const MAX_QUOTES: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Evidence {
    pub url: String,
    pub quote: String,
}

/// The page to cite, which holds the first quote that is long enough; or the reason, for the model.
pub fn check_quotes<'a>(evidence: &[Evidence], pages: &'a [Page]) -> Result<&'a Page, String> {
    if pages.is_empty() {
        return Err("No page has been opened, and a search snippet is not evidence. \
                    Open a page with browse, then quote it."
            .into());
    }
    if evidence.len() > MAX_QUOTES {
        return Err(format!("Give at most {MAX_QUOTES} quotes; one or two are enough."));
    }
    let opened: Vec<_> = pages.iter().map(|page| (page, comparable(&page.text))).collect();
    let mut cited = None;
    let mut faults = Vec::new();
    for item in evidence {
        match locate(item, &opened) {
            Ok((page, length)) if length >= MIN_QUOTE => cited = cited.or(Some(page)),
            Ok(_) => {}
            Err(fault) => faults.push(fault),
        }
    }
    if !faults.is_empty() {
        faults.dedup();
        return Err(faults.join("\n"));
    }
    cited.ok_or_else(|| {
        format!(
            "Give at least one quote of {MIN_QUOTE} characters or more, copied from a page that you opened."
        )
    })
}

/// Equal for two spellings of one page's address.
pub fn address_key(address: &str) -> String {
    let address = address.trim().trim_start_matches('<').trim_end_matches('>');
    let absolute = if address.contains("://") { address.to_owned() } else { format!("https://{address}") };
    let Ok(url) = Url::parse(&absolute) else { return address.to_owned() };
    let host = url.host_str().unwrap_or_default().trim_start_matches("www.");
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    // The query decoder undoes percent-encoding, once its own three marks are out of its way.
    let path = url.path().replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    let path: String = form_urlencoded::parse(path.as_bytes()).map(|(path, _)| path).collect();
    let path = path.trim_end_matches("/index.html").trim_end_matches('/');
    let query: Vec<_> = url
        .query_pairs()
        .filter(|(name, _)| !name.starts_with("utm_") && !["fbclid", "gclid"].contains(&name.as_ref()))
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    format!("{host}{port}{path}?{}", query.join("&"))
}

/// The page that holds the quote, and the quote's [`length`].
fn locate<'a>(item: &Evidence, opened: &[(&'a Page, String)]) -> Result<(&'a Page, usize), String> {
    let key = address_key(&item.url);
    let is_named = |page: &Page| address_key(&page.url) == key || address_key(&page.requested) == key;
    let quote = one_line(&typography(&item.quote));
    let mut elsewhere = None;
    for (page, text) in opened {
        match length_in(text, &quote) {
            Some(length) if is_named(page) => return Ok((page, length)),
            Some(_) => elsewhere = Some(page),
            None => {}
        }
    }
    let (shown, url) = (shorten(&quote, 80), shorten(&item.url, 200));
    Err(if let Some(page) = elsewhere {
        format!("The quote \"{shown}\" is in {}, not in {url}. Name that page.", page.url)
    } else if opened.iter().any(|(page, _)| is_named(page)) {
        format!(
            "The quote \"{shown}\" is not in {url}. Copy one unbroken passage exactly, \
             with whole words and numbers and nothing left out."
        )
    } else {
        let urls: Vec<_> = opened.iter().map(|(page, _)| page.url.as_str()).collect();
        format!("{url} has not been opened. Open it with browse, or quote one of: {}", urls.join(" "))
    })
}

/// Forgives what quoting itself does: marks around the quote, a full stop, and a sentence's capital.
fn length_in(text: &str, quote: &str) -> Option<usize> {
    let bare = quote.trim_start_matches(['"', '\'', ' ']).trim_start_matches("...").trim_start();
    let bare = bare.trim_end_matches(['"', '\'', ' ', '.', '。']);
    [quote, bare, &with_other_initial(bare)]
        .into_iter()
        .find(|form| !form.is_empty() && occurs(text, &comparable(form)))
        .map(length)
}

/// A Chinese or Japanese character says as much as two letters, or more.
pub(super) fn length(quote: &str) -> usize {
    quote.chars().map(|c| if is_unspaced(c) && c > '\u{3000}' { 2 } else { 1 }).sum()
}

fn with_other_initial(quote: &str) -> String {
    let mut rest = quote.chars();
    let initial: String = match rest.next() {
        // In "mW" and "US", case is meaning.
        Some(first) if rest.as_str().starts_with(char::is_uppercase) => first.into(),
        Some(first) if first.is_uppercase() => first.to_lowercase().collect(),
        Some(first) => first.to_uppercase().collect(),
        None => String::new(),
    };
    initial + rest.as_str()
}

/// Keeps a space only where it parts two words or numbers: "not able" is not "notable".
fn comparable(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    for word in typography(text).replace("--", "-").split_whitespace() {
        let mut before = joined.chars().rev();
        let parts = match before.next() {
            Some('.' | ',') => word.starts_with(char::is_numeric),
            Some('-') => word.starts_with(char::is_numeric) && !before.next().is_some_and(char::is_numeric),
            Some(last) => in_word(last) && word.starts_with(in_word),
            None => false,
        };
        if parts {
            joined.push(' ');
        }
        joined.push_str(word);
    }
    joined
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() && !is_unspaced(c)
}

fn occurs(text: &str, quote: &str) -> bool {
    text.match_indices(quote).any(|(at, _)| {
        let before = text.get(..at).unwrap_or_default();
        let from = text.get(at..).unwrap_or_default();
        let through = text.get(..at + quote.len()).unwrap_or_default();
        let after = text.get(at + quote.len()..).unwrap_or_default();
        !is_joined(before, from) && !is_joined(through, after)
    })
}

/// Whether a cut between `left` and `right` would fall inside a word or a number.
fn is_joined(left: &str, right: &str) -> bool {
    let is_digit = |c: char| c.is_numeric() || "〇零一二三四五六七八九十百千万億亿".contains(c);
    let goes_on = right.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(char::is_numeric));
    (left.ends_with(in_word) && (right.starts_with(in_word) || right.starts_with("'t")))
        || (left.ends_with(is_digit) && (goes_on || right.starts_with(is_digit)))
        || (left.ends_with(['.', ',', '-']) && right.starts_with(char::is_numeric))
        || left.ends_with("non-")
}

#[cfg(test)]
mod tests {
    use super::super::page;
    use super::*;

    const URL: &str = "https://example.org/café";

    fn quoting(url: &str, quote: &str) -> Evidence {
        Evidence { url: url.into(), quote: quote.into() }
    }

    fn passes(text: &str, quote: &str) -> bool {
        check_quotes(&[quoting(URL, quote)], &[page(URL, "", text)]).is_ok()
    }

    #[test]
    fn typography_is_forgiven() {
        for (text, quote) in [
            ("It’s the “ﬁrst”\u{a0}of its\n kind — so far", "It's the \"first\" of its kind--so far"),
            ("Sound travels at 343 m s⁻¹ in air", "Sound travels at 343 m s⁻¹ in air"),
            ("The board is 6′ 2″ long, or so", "The board is 6' 2\" long, or so"),
            ("The cafe\u{301} opened in 1990 – 1995.", "The café opened in 1990-1995"),
            ("They say the bridge is hyphen\u{ad}ated , too", "\"...The bridge is hyphenated, too.\""),
            (
                "東京タワーは１９５８年に完成した\n日本の総合電波塔である。",
                "東京タワーは 1958 年に完成した日本の総合電波塔",
            ),
        ] {
            assert!(passes(text, quote), "{quote}");
        }
    }

    #[test]
    fn a_change_of_meaning_is_not() {
        for (text, quote) in [
            ("The number of deaths was 150.", "The number of deaths was 15"),
            ("The number of deaths was 15,000.", "The number of deaths was 15."),
            ("It is 2.5 million people in the city", "5 million people in the city"),
            ("It was -5 degrees in the morning", "5 degrees in the morning"),
            ("The area of the plot is 10² m", "The area of the plot is 102 m"),
            ("It is impossible to divide by zero", "possible to divide by zero"),
            ("It is non-toxic to cats and to dogs", "toxic to cats and to dogs"),
            ("A tuple of numbers can’t change", "A tuple of numbers can"),
            ("The author was not able at the time", "The author was notable at the time"),
            ("The plant puts out 5 mW a day", "The plant puts out 5 MW a day"),
            ("The drug is not safe for children", "The drug is ... safe for children"),
            ("Short words only, here", "Short..................."),
        ] {
            assert!(!passes(text, quote), "{quote}");
        }
    }

    #[test]
    fn a_page_answers_to_any_spelling_of_either_address() {
        let pages =
            [Page { requested: "https://short.example/a".into(), ..page(URL, "", "x".repeat(20).as_str()) }];
        let named = |url| check_quotes(&[quoting(url, &pages[0].text)], &pages).is_ok();
        assert!(named("http://WWW.example.org/caf%C3%A9/?utm_source=x#top"));
        assert!(named("short.example/a"));
        assert!(!named("https://example.org/café?page=2"));
        assert!(!named("https://example.org:8443/café"));
    }

    #[test]
    fn each_refusal_says_what_would_work() {
        let (first, second) = ("The first page says one thing.", "The second page says another.");
        let pages = [page("https://a.example/", "", first), page("https://b.example/", "", second)];
        let reason = |evidence: &[Evidence]| check_quotes(evidence, &pages).unwrap_err();
        assert!(check_quotes(&[], &[]).unwrap_err().contains("browse"));
        assert!(reason(&[]).contains("20 characters"));
        assert!(reason(&[quoting("a.example", "first page")]).contains("20 characters"));
        assert!(reason(&[quoting("a.example", second)]).contains("is in https://b.example/"));
        assert!(reason(&[quoting("c.example", "Nobody says this.")]).contains("has not been opened"));
        assert!(
            reason(&[quoting("a.example", first), quoting("a.example", "invented")]).contains("is not in")
        );
        let cited = check_quotes(&[quoting("a.example", "first page"), quoting("b.example", second)], &pages);
        assert_eq!(cited, Ok(&pages[1]));
    }
}
