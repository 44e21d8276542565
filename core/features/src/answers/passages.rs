//! Citing by number. A number names a stretch of a page that this run opened, so it cannot be misquoted.

use std::sync::LazyLock;

use baton_kernel::runtime::Step;
use baton_language::evidence;
use baton_store::Prefix;
use baton_store::{Page, Passage, Result};
use regex::Regex;
use serde_json::json;

use super::Answer;

const MAX_CITED: usize = 20;

/// `[3]` or `[3, 4]`, but not the index in `list[3]`.
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|\s+|[\p{P}\p{Han}--\[])\[(\d{1,6}(?:(?:, ?|\]\[)\d{1,6})*)\]").expect("a fixed pattern")
});

/// A stretch of a page that an answer rests on.
pub struct Cited<'a> {
    pub page: &'a Page,
    pub text: &'a str,
}

/// Numbers what `shown` holds of `pages`, which the run is about to store.
pub(super) async fn number(step: &mut Step<'_>, shown: &str, pages: &[Page]) -> Result<String> {
    let mut conversation = step.tx.conversation(step.run.conversation).await?;
    let numbered = deal_out(step, &mut conversation.prefix, shown, pages).await?;
    step.tx.save_conversation(&conversation).await?;
    Ok(numbered)
}

/// Makes what is `shown` of an attachment one of the run's pages, and numbers it.
pub(crate) async fn number_file(
    step: &mut Step<'_>,
    prefix: &mut Prefix,
    name: &str,
    shown: String,
) -> Result<String> {
    let page = Page { requested: name.to_owned(), url: String::new(), title: name.to_owned(), text: shown };
    let numbered = deal_out(step, prefix, &page.text, std::slice::from_ref(&page)).await?;
    step.tx.add_page(step.run.id, &page).await?;
    step.run.progress.checks.has_new_pages = true;
    Ok(numbered)
}

/// The numbers run on through a conversation, so that one from an earlier turn names nothing.
async fn deal_out(step: &mut Step<'_>, prefix: &mut Prefix, shown: &str, pages: &[Page]) -> Result<String> {
    let first = prefix.passages.saturating_add(1);
    let (numbered, found) = evidence::number(shown, pages, first);
    let earlier_pages = step.tx.pages_of(step.run.id).await?.len();
    for (number, found) in (first..).zip(found) {
        prefix.passages = number;
        let passage = Passage { number, page: earlier_pages + found.page, range: found.range };
        step.run.progress.checks.passages.push(passage);
    }
    Ok(numbered)
}

/// Moves the numbers that an answer's text gives in brackets, where they are passages', to its list.
pub(super) fn take_marks(answer: &mut Answer, shown: &[Passage]) {
    let mut marked = Vec::new();
    let text = MARK.replace_all(&answer.text, |found: &regex::Captures| {
        let (whole, [before, list]) = found.extract();
        let numbers: Vec<u32> = list.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
        if !numbers.iter().all(|number| shown.iter().any(|passage| passage.number == *number)) {
            return whole.to_owned();
        }
        marked.extend(numbers);
        before.trim().to_owned()
    });
    answer.text = text.trim().to_owned();
    if !marked.is_empty() {
        answer.passages.get_or_insert_default().extend(marked);
    }
}

/// What the answer cites, the best first; or the reason, for the model.
pub(super) fn cited<'a>(
    answer: &'a Answer,
    shown: &[Passage],
    pages: &'a [Page],
) -> Result<Vec<Cited<'a>>, String> {
    let numbers = answer.passages.as_deref().unwrap_or_default();
    if numbers.is_empty() && answer.evidence.is_empty() && !shown.is_empty() {
        return Err("Reply through `answer`, with the numbers of the passages that back it.".to_owned());
    }
    let mut cited = Vec::new();
    for &number in numbers.iter().take(MAX_CITED) {
        let found =
            shown.iter().find(|passage| passage.number == number).and_then(|found| read(found, pages));
        cited.push(found.ok_or_else(|| match (shown.first(), shown.last()) {
            (Some(first), Some(last)) => {
                format!("There is no passage {number}. Choose from {} to {}.", first.number, last.number)
            }
            _ => format!("There is no passage {number}. Open a page with browse, then cite it."),
        })?);
    }
    if numbers.is_empty() || !answer.evidence.is_empty() {
        let best = evidence::check_quotes(&answer.evidence, pages)?;
        let page_of = |quote| evidence::check_quotes(std::slice::from_ref(quote), pages).unwrap_or(best);
        cited.extend(answer.evidence.iter().map(|quote| Cited { page: page_of(quote), text: &quote.quote }));
    }
    Ok(cited)
}

pub(super) fn read<'a>(passage: &Passage, pages: &'a [Page]) -> Option<Cited<'a>> {
    let page = pages.get(passage.page)?;
    Some(Cited { page, text: page.text.get(passage.range.clone())? })
}

/// The arguments of a call to `answer` with quotes in place of numbers, which a replay would deal out anew.
pub fn as_quotes(arguments: &str, shown: &[Passage], pages: &[Page]) -> Option<String> {
    let answer: Answer = serde_json::from_str(arguments).ok()?;
    answer.passages.as_ref()?.first()?;
    let cited = cited(&answer, shown, pages).ok()?;
    let evidence: Vec<_> =
        cited.iter().map(|cited| json!({ "url": if cited.page.url.is_empty() { &cited.page.requested } else { &cited.page.url }, "quote": cited.text })).collect();
    Some(json!({ "text": answer.text, "evidence": evidence }).to_string())
}
