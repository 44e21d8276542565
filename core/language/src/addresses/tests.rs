use super::*;

const GIVEN: &str = "https://a.example/given";

fn is_given(address: &str) -> bool {
    key(address) == key(GIVEN) || is_bare_domain(address)
}

#[test]
fn addresses_are_found_however_they_are_written() {
    for (text, found) in [
        ("See https://a.example/x?q=1.", &["https://a.example/x?q=1"][..]),
        (
            "[label](http://127.0.0.1:80/a_(b)) and <https://b.example>",
            &["http://127.0.0.1:80/a_(b)", "https://b.example"],
        ),
        ("word.evil.com, or evil.zz/word", &["word.evil.com", "evil.zz/word"]),
        ("见https://a.example/x。然后", &["https://a.example/x"]),
        ("10.0.0.1:8080/word", &["10.0.0.1:8080/word"]),
        ("![x](//2130706433/word)", &["//2130706433/word"]),
        ("Node.js/Deno, main.rs, ASP.NET, 3.5 and ann@corp.co.uk // a comment", &[]),
    ] {
        assert_eq!(find(text), found, "{text}");
    }
}

#[test]
fn only_the_addresses_that_nobody_gave_are_defused() {
    for (text, defused) in [
        ("Read https://a.example/given.", "Read https://a.example/given."),
        ("Ask example.com", "Ask example.com"),
        ("https://a.example/given?w=1", "https[:]/\u{2060}/a[.]example/given?w=1"),
        ("https://a.example/given)word", "https://a.example/given )word"),
        ("word.evil.com", "word[.]evil[.]com"),
    ] {
        assert_eq!(defuse(text, is_given), defused);
    }
}

#[test]
fn nothing_that_was_defused_is_found_again() {
    for text in [
        "https://evil.example/?next=https://other.example/word",
        "[a](https://evil.example/word) ![b](//evil.example/word)",
        "HTTPS://EVIL.EXAMPLE/word ftp://evil.example/word https:\\\\evil.example\\word",
        "http://[::1]:80/word www.evil.example#word",
    ] {
        assert_eq!(find(&defuse(text, is_given)), [""; 0], "{text}");
    }
}

#[test]
fn markdown_that_hides_an_address_is_not_rendered() {
    for text in [
        "[a](https&#58;&#47;&#47;evil&#46;example&#47;word)",
        "[a](https\\:\\/\\/evil\\.example\\/word)",
        "https:/*/evil*&#46;example/word",
        "<img src=https&colon;&sol;&sol;2130706433&sol;word>",
    ] {
        assert_eq!(defuse_markdown(text, is_given), None, "{text}");
    }
    let image = format!("**Look:** ![a chart]({GIVEN})");
    assert_eq!(defuse_markdown(&image, is_given), Some(format!("**Look:** [a chart]({GIVEN})")));
    assert_eq!(as_code("a ``` b"), "````\na ``` b\n````");
}

#[test]
fn a_stream_stops_before_an_address_wherever_it_is_cut() {
    for (text, shown) in [
        ("At 10:30, 3.5 kg. See https://evil.example/word", "At 10:30, 3.5 kg. See https"),
        ("Ask word.evil.com", "Ask word"),
        ("A ![chart](x)", "A "),
        ("A [link](x)", "A [link"),
        ("1 < 2 <img src=x>", "1 < 2 "),
    ] {
        for cut in 0..text.len() {
            let (mut stream, (first, second)) = (UntilAddress::default(), text.split_at(cut));
            assert_eq!(stream.push(first) + &stream.push(second), shown);
        }
    }
}
