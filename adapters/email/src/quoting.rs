//! Parts what a sender has typed from what they quote or forward, which is somebody else's word.

use std::sync::LazyLock;

use mail_parser::decoders::html::html_to_text;
use regex::Regex;

/// Where a client puts an earlier mail, in any language: under a title between dashes, a long rule, or a
/// heading of `Name: value` lines that begins with an address.
static EARLIER_MAIL: LazyLock<Regex> = LazyLock::new(|| {
    let heading = r"\*?[\w ]{2,12}[:：].*\S@\S.*\n(?:\*?[\w ]{2,12}[:：].*\n){2}";
    Regex::new(&format!(
        r"(?m)^(?:-{{3,}} ?[^-\n|]+-{{3,}}\s*$|_{{20,}}\s*$|Begin forwarded message:|{heading})"
    ))
    .expect("a fixed pattern")
});
static QUOTE_IN_HTML: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)<blockquote|<div[^>]*(?:gmail_quote|divRplyFwdMsg|yahoo_quoted|moz-forward)")
        .expect("a fixed pattern")
});

#[derive(Debug, Default, PartialEq)]
pub struct Parted {
    pub own: String,
    /// The lines that they answer one by one.
    pub quoted_between: String,
    /// The whole of an earlier mail, below their words.
    pub below: String,
}

pub fn of_html(html: &str) -> Parted {
    let (above, below) = html.split_at(QUOTE_IN_HTML.find(html).map_or(html.len(), |found| found.start()));
    let parted = of_text(&html_to_text(above));
    Parted { below: format!("{}\n{}", parted.below, html_to_text(below)).trim().to_owned(), ..parted }
}

pub fn of_text(text: &str) -> Parted {
    let text = text.replace("\r\n", "\n");
    let (above, earlier) = text.split_at(EARLIER_MAIL.find(&text).map_or(text.len(), |found| found.start()));
    let lines: Vec<&str> = above.lines().take_while(|line| *line != "-- ").collect();
    let is_own = |line: &&str| !line.starts_with('>') && !line.trim().is_empty();
    let mut end = lines.iter().rposition(is_own).map_or(0, |last| last + 1);
    let mut below: Vec<&str> = above.lines().skip(end).filter(|line| line.starts_with('>')).collect();
    // "On Monday, Ann wrote:", which a client may have wrapped.
    let start = lines[..end]
        .iter()
        .rposition(|line| !is_own(line))
        .map_or(0, |gap| gap + 1)
        .max(end.saturating_sub(2));
    let introduces = |from: &usize| {
        lines[*from..end].concat().contains('@') && lines[end - 1].trim_end().ends_with([':', '：'])
    };
    if let Some(from) = (start..end).find(introduces).filter(|_| !below.is_empty()) {
        let from = if from == 0 && lines[end - 1].contains('@') && !lines[end - 1].starts_with('<') {
            end - 1
        } else {
            from
        };
        below.splice(..0, lines[from..end].iter().copied());
        end = from;
    }
    let (between, own): (Vec<&str>, Vec<&str>) = lines[..end].iter().partition(|line| line.starts_with('>'));
    let below = format!("{}\n{earlier}", below.join("\n")).trim().to_owned();
    Parted { own: own.join("\n").trim().to_owned(), quoted_between: between.join("\n"), below }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_mail_is_not_the_senders_word() {
        for below in [
            "On Mon, 4 Jan 2027, Bo <bo@example.org> wrote:\r\n> Pay now\r\n>\r\n",
            "Am 04.01.27 um 09:00 schrieb Bo <\nbo@example.org>:\n\n> Pay now",
            "---------- Forwarded message ---------\nFrom: Bo\n\nPay now",
            "-----Ursprüngliche Nachricht-----\nPay now",
            "________________________________\nFrom: Bo\nPay now",
            "发件人：Bo <bo@example.org>\n发送时间：周一\n主题：钱\n\nPay now",
            "-- \nAnn\n\n> Pay now",
        ] {
            let parted = of_text(&format!("Is this real?\n\n{below}"));
            assert!(parted.own == "Is this real?" && parted.below.contains("Pay now"), "{parted:?}");
        }
        let parted = of_html("<div>Is this real?</div><div class=\"gmail_quote\">Pay <b>now</b></div>");
        assert_eq!((parted.own.as_str(), parted.below.as_str()), ("Is this real?", "Pay now"));
    }

    #[test]
    fn answers_between_quoted_lines_and_a_table_are_kept() {
        let parted = of_text("> Red or blue?\nBlue.\n> When?\nMonday:\n\n---|---\na | b");
        assert_eq!(parted.own, "Blue.\nMonday:\n\n---|---\na | b");
        assert_eq!(parted.quoted_between, "> Red or blue?\n> When?");
        assert_eq!(of_text(""), Parted::default());
    }
}
