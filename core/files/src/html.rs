//! A page's main content as undecorated text, so that what a model quotes is what the page says.

use baton_ports::files::Document;
use baton_ports::text;
use dom_query::{Document as Dom, NodeRef};
use dom_smoothie::Readability;
use html2text::render::TrivialDecorator;

/// Deeper elements keep their text and lose their structure, as the later steps recurse.
const MAX_DEPTH: usize = 64;
/// Finding the main content of a larger page costs more than it gains.
const MAX_ELEMENTS: usize = 30_000;
const MAX_LINKS: usize = 300;
const MAX_TARGET: usize = 500;
/// Wide enough that no paragraph is wrapped.
const WIDTH: usize = 1 << 20;

/// Never shown, struck out, or marks that would interrupt a quote: permalinks and footnote numbers.
const NOT_TEXT: &str = "script, style, noscript, template, svg, img, iframe, select, rt, del, s, strike, [hidden], \
                        a.headerlink, sup.reference, .mw-editsection";
const SURROUNDINGS: &str =
    "nav, body > header, body > footer, [role=navigation], [role=banner], [role=contentinfo]";

/// A page is read without its menus. Of a file that somebody has sent, nothing is left out.
pub(crate) fn read(html: &str, is_page: bool) -> Result<Document, String> {
    let page = Dom::from(html);
    flatten(&page);
    let title = page.select("head > title").text();
    let title = if title.trim().is_empty() { page.select_single("h1").text() } else { title };
    page.select(NOT_TEXT).remove();
    if !is_page {
        return Ok(Document { title: title.to_string(), text: render(&page)?, ..Document::default() });
    }
    let everywhere = links(&page);
    page.select(SURROUNDINGS).remove();
    // Those of the content come before those of the menus.
    let mut links = links(&page);
    links.extend(everywhere.into_iter().filter(|link| !links.contains(link)).collect::<Vec<_>>());
    let content = main_content(&page).unwrap_or(page);
    Ok(Document { title: title.to_string(), text: render(&content)?, cut: None, links })
}

fn links(page: &Dom) -> Vec<(String, String)> {
    let link = |anchor: &NodeRef| {
        let target =
            anchor.attr("href").filter(|target| target.len() <= MAX_TARGET && !target.starts_with('#'))?;
        Some((text::line(&anchor.text(), 60), target.to_string())).filter(|(label, _)| !label.is_empty())
    };
    page.select("a[href]").nodes().iter().filter_map(link).take(MAX_LINKS).collect()
}

/// None if it may have been missed. Too much text does little harm, as passages are ranked afterwards.
fn main_content(page: &Dom) -> Option<Dom> {
    let config = dom_smoothie::Config { max_elements_to_parse: MAX_ELEMENTS, ..Default::default() };
    let article = Readability::with_document(page.clone(), None, Some(config)).ok()?.parse().ok()?;
    let length = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
    let whole = length(&page.select("body").text());
    (length(&article.text_content) * 2 >= whole).then(|| Dom::from(article.content))
}

fn flatten(page: &Dom) {
    let mut pending = vec![(page.root(), 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth < MAX_DEPTH {
            pending.extend(node.element_children().into_iter().map(|child| (child, depth + 1)));
        } else {
            let is_code = |text: &NodeRef| {
                text.parent().is_some_and(|tag| tag.has_name("script") || tag.has_name("style"))
            };
            let texts = node.descendants_it().filter(|part| part.is_text() && !is_code(part));
            node.set_text(texts.map(|part| part.text().to_string()).collect::<Vec<_>>().join(" "));
        }
    }
}

fn render(content: &Dom) -> Result<String, String> {
    rows_as_lines(content);
    // The numbers are not shown, and the renderer overflows on a large one.
    content.select("ol").remove_attr("start");
    // "1st" should read as written; an exponent must stay apart from its base.
    for raised in content.select("sup").nodes() {
        if !raised.text().contains(|c: char| c.is_ascii_digit()) || raised.text().contains('[') {
            raised.rename("span");
        }
    }
    let renderer = html2text::config::with_decorator(TrivialDecorator::new()).allow_width_overflow();
    renderer.string_from_read(str::as_bytes(&content.html()), WIDTH).map_err(|error| error.to_string())
}

/// Drawn in columns, the words of neighbouring cells would interleave.
fn rows_as_lines(content: &Dom) {
    for row in content.select("tr").nodes() {
        let mut is_followed = false;
        for cell in row.element_children().iter().rev() {
            let blocks: Vec<_> =
                cell.element_children().into_iter().filter(|child| child.has_name("p")).collect();
            if let [only] = blocks.as_slice() {
                only.rename("span");
            }
            if is_followed && blocks.len() <= 1 {
                cell.append_child(&content.tree.new_text(" | "));
            }
            is_followed |= !cell.text().trim().is_empty();
            cell.rename("span");
        }
    }
    content.select("table, caption, thead, tbody, tfoot, tr").rename("div");
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn text(html: &str) -> String {
        crate::tidy(read(html, true).unwrap(), usize::MAX).text
    }

    #[test]
    fn text_has_no_decoration() {
        let html = "<h2>Head</h2><p>The <b>1<sup>st</sup></b> <a href=/x>link</a><sup class=reference>[1]</sup> is \
                    <del>not </del><code>10<sup>2</sup></code>.<script>no()</script></p>\
                    <table><tr><th>Year<th>Height<tr><td><p>1889<td><p>312 m<td></table>";
        assert_eq!(text(html), "Head\n\nThe 1st link is 10².\n\nYear | Height\n1889 | 312 m");
    }

    #[test]
    fn an_article_comes_without_its_surroundings() {
        let story = "<p>The council met on Monday, and after a long debate it agreed to mend the bridge.</p>"
            .repeat(9);
        let html = format!(
            "<title>News</title><div class=sidebar><a href=/>Subscribe</a></div><article>{story}</article>"
        );
        let page = read(&html, true).unwrap();
        assert_eq!((page.title.as_str(), page.text.matches("council").count()), ("News", 9));
        assert!(!page.text.contains("Subscribe"));
    }

    #[test]
    fn the_whole_page_is_kept_when_most_of_it_would_be_lost() {
        let opening =
            "<p>Here is a question, put at some length, that many people went on to answer.</p>".repeat(9);
        let answers = "<div class=comment>The answer is to turn it off and on again.</div>".repeat(60);
        assert!(text(&format!("<article>{opening}</article>{answers}")).contains("turn it off"));
    }

    #[test]
    fn a_list_may_start_at_any_number() {
        assert_eq!(text("<ol start=9223372036854775807><li>a<li>b"), "a\nb");
    }

    #[test]
    fn deep_nesting_keeps_its_text() {
        assert_eq!(text(&format!("{}deep", "<span>".repeat(20_000))), "deep");
        assert_eq!(text(&format!("{}deep", "<blockquote><ul><li>".repeat(200))), "deep");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(64) })]

        #[test]
        fn tag_soup_shows_no_markup_and_is_not_left_empty(
            html in "(</?(p|div|b|a|h1|ul|ol|li|dl|dd|pre|sup|table|tr|td|th|caption|article|blockquote|br)\
                     ( colspan=99999| start=9223372036854775807| class=comment)?>|語語|&amp;|\u{1b}|[ \n]){0,60}",
        ) {
            let shown = text(&html);
            prop_assert!(!shown.contains(['<', '\u{1b}']), "{shown:?}");
            prop_assert!(shown.contains('語') || !html.contains('語') || html.contains(['&', '\u{1b}']), "{shown:?}");
        }
    }
}
