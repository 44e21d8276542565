use baton_markup::{Document, Html, Plain};

fn html(source: &str) -> String {
    Document::markdown(source).render(&Html)
}

fn plain(source: &str) -> String {
    Document::markdown(source).render(&Plain)
}

#[test]
fn every_kind_of_block_is_written() {
    let source =
        "# Title\n\nOne *two*\n~~three~~ `<4>`\n\n> quoted\n\n3. a\n4. b\n   - c\n\n---\n\n```py\nx < 1\n```";
    assert_eq!(
        html(source),
        "<h1>Title</h1><p>One <em>two</em><br><del>three</del> <code>&lt;4&gt;</code></p>\
         <blockquote>quoted</blockquote><ol start=\"3\"><li>a</li><li><p>b</p><ul><li>c</li></ul></li></ol>\
         <hr><pre><code class=\"language-py\">x &lt; 1</code></pre>"
    );
    assert_eq!(
        plain(source),
        "Title\n\nOne two\nthree <4>\n\n> quoted\n\n3. a\n4. b\n   • c\n\n———\n\nx < 1"
    );
}

#[test]
fn a_bare_url_is_a_link_whose_target_is_exact() {
    for (source, target) in [
        ("**https://example.com/a/**", "https://example.com/a/"),
        ("_see https://example.com/a_", "https://example.com/a"),
        ("https://example.com/pkg/__init__.py.", "https://example.com/pkg/__init__.py"),
        ("(https://example.com/Rust_(language))", "https://example.com/Rust_(language)"),
        ("https://example.com/?a[]=1&b=*2*3, then", "https://example.com/?a[]=1&amp;b=*2*3"),
        ("https://example.com/a\\_b", "https://example.com/a_b"),
        ("<https://example.com/a>", "https://example.com/a"),
        ("|a|b|\n|-|-|\n|https://example.com|c|", "https://example.com"),
    ] {
        let link = format!("<a href=\"{target}\">{target}</a>");
        assert!(html(source).contains(&link), "{source} gave {}", html(source));
    }
    assert_eq!(plain("https://example.com/_a b_ c"), "https://example.com/_a b_ c");
    assert!(html("**https://example.com/a/**").starts_with("<strong><a "));
}

#[test]
fn raw_html_and_unsafe_links_stay_text() {
    assert_eq!(html("<script>alert(1)</script>"), "&lt;script&gt;alert(1)&lt;/script&gt;");
    assert_eq!(html("a <b>c</b>"), "a &lt;b&gt;c&lt;/b&gt;");
    assert_eq!(html("[run](javascript:alert(1))"), "run (javascript:alert(1))");
    assert_eq!(html("```\"><b>\nx\n```"), "<pre><code>x</code></pre>");
}

#[test]
fn a_link_keeps_its_target_in_plain_text() {
    assert_eq!(plain("[docs](https://example.com) ![](https://example.com/a.png)"), {
        "docs (https://example.com) https://example.com/a.png"
    });
}

#[test]
fn literal_text_is_not_read_as_markdown() {
    assert_eq!(Document::plain("# *a*\n  <b>").render(&Html), "# *a*<br>  &lt;b&gt;");
}

#[test]
fn a_table_becomes_aligned_text_where_there_are_none() {
    let source = "| Bot | Runs |\n|---|---|\n| **scout** | 12 |\n| | 3 |";
    assert_eq!(plain(source), "Bot   | Runs\n------+-----\nscout | 12\n      | 3");
    assert!(html(source).contains("<tr><td><strong>scout</strong></td><td>12</td></tr>"));
}

#[test]
fn a_number_alone_is_not_lost_as_an_empty_list() {
    assert_eq!(Document::markdown("42.").render_split(&Plain, |_| true), ["42."]);
}

#[test]
fn the_speaker_goes_in_front_and_the_choices_behind() {
    let choices = ["*Yes*".to_owned(), "No".to_owned()];
    assert_eq!(
        Document::markdown("Ship?").spoken_by("ada").with_choices(&choices).render(&Html),
        "<p><strong>ada:</strong> Ship?</p><ol><li>*Yes*</li><li>No</li></ol>"
    );
    assert_eq!(Document::markdown("- a").spoken_by("ada").with_choices(&[]).render(&Plain), "ada:\n\n• a");
}
