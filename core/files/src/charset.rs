//! Bytes become text here, once.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

/// How far into a file its `<meta>` tag is looked for, and the zero that shows it to be binary.
const HEAD: usize = 4096;
/// Enough for a sure guess.
const SAMPLE: usize = 256 << 10;

/// The text of a file that says nothing of its encoding. `None` if it is not text.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    decode_as(bytes, "", false)
}

/// A byte-order mark counts first, then the header, then a page's own tag.
pub(crate) fn decode_as<'a>(body: &'a [u8], content_type: &str, is_html: bool) -> Option<Cow<'a, str>> {
    let declared = named(content_type, "charset").or_else(|| tagged(body).filter(|_| is_html));
    let encoding = declared.unwrap_or_else(|| guess(body));
    let text = (!is_binary(&encoding.decode(body.get(..HEAD).unwrap_or(body)).0))
        .then(|| encoding.decode(body).0)?;
    Some(if text.contains('\0') { text.replace('\0', "").into() } else { text })
}

/// A fixed-width export pads its fields with NULs, and has no other control characters.
fn is_binary(head: &str) -> bool {
    let is_odd = |it| matches!(it, '\x01'..='\x08' | '\x0e'..='\x1a' | '\x7f' | '\u{fffd}');
    head.starts_with('\0') || (head.contains('\0') && head.trim_end_matches('\u{fffd}').contains(is_odd))
}

fn tagged(body: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(body.get(..HEAD).unwrap_or(body)).to_ascii_lowercase();
    let found = head.split('<').filter_map(|rest| rest.split('>').next()).find_map(|tag| match tag {
        _ if tag.starts_with("meta") => named(tag, "charset"),
        _ if tag.starts_with("?xml") => named(tag, "encoding"),
        _ => None,
    });
    // A tag that could be read as ASCII is not in UTF-16, whatever it says.
    found.map(Encoding::output_encoding)
}

fn named(text: &str, key: &str) -> Option<&'static Encoding> {
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?.trim_start_matches([' ', '"', '\'']);
    Encoding::for_label_no_replacement(value.split([' ', '"', '\'', ';', '/']).next()?.as_bytes())
}

fn guess(body: &[u8]) -> &'static Encoding {
    // A body that was cut may end inside a character.
    if !str::from_utf8(body).is_err_and(|error| error.error_len().is_some()) {
        return UTF_8;
    }
    let from = body.iter().position(|byte| !byte.is_ascii()).unwrap_or_default().saturating_sub(16);
    let sample = body.get(from..body.len().min(from + SAMPLE)).unwrap_or(body);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Allow)
}

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn text_comes_out_the_same_however_its_encoding_is_made_known() {
        for (encoding, content_type, text) in [
            (SHIFT_JIS, "text/html; charset=\"shift_jis\"", "<meta charset=utf-8>東京"),
            (WINDOWS_1251, "text/html", "<META content='text/html; charset=Windows-1251'>Да"),
            (WINDOWS_1252, "text/html; charset=iso-8859-1", "“café”"),
            (WINDOWS_1251, "", "Москва является столицей и крупнейшим городом страны."),
            (UTF_8, "text/html; charset=nonsense", "<meta charset=utf-16>語🙂"),
        ] {
            assert_eq!(decode_as(&encoding.encode(text).0, content_type, true).unwrap(), text);
        }
        assert_eq!(decode_as(b"\xff\xfeh\0i\0", "text/plain; charset=utf-8", false).unwrap(), "hi");
        assert_eq!(decode(&"語語".as_bytes()[..5]).unwrap(), "語\u{fffd}");
    }

    #[test]
    fn padding_is_left_out_and_a_program_is_no_text() {
        assert_eq!(decode("Zoë\0\0,Köln\0\n".as_bytes()).unwrap(), "Zoë,Köln\n");
        assert_eq!([&b"\x7fELF\x02\x01\x01\0"[..], &[0; 64]].map(decode), [None, None]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(128) })]

        #[test]
        fn a_page_in_utf_8_reads_the_same_wherever_it_is_cut(page in "(<meta |<\\?xml |charset|=|[\"' ;/>é語🙂]|utf-8){0,20}", cut: usize) {
            let end = cut % (page.len() + 1);
            let read = decode_as(&page.as_bytes()[..end], "text/html", true).unwrap();
            prop_assert_eq!(read.trim_end_matches(char::REPLACEMENT_CHARACTER), &page[..page.floor_char_boundary(end)]);
        }
    }
}
