//! A research report goes out as a short summary with its sources, and the whole attached.

use baton_language::evidence::{self, Composed, Shape, report};
use baton_protocol::File;

use super::Answer;
use super::passages::Cited;

/// With its sources.
const SUMMARY_CHARS: usize = 1200;

/// All that it claims, for the checks.
pub(super) fn claims(answer: &Answer) -> String {
    report::without_marks(&format!("{}\n{}", answer.summary, answer.text))
}

/// It ends with the pages that the report cites, as far as they fit in half of it.
pub(super) fn summary(answer: &Answer, cited: &[Cited<'_>], shape: Shape) -> Composed {
    let shape = Shape { max: shape.max.min(SUMMARY_CHARS), ..shape };
    let text = report::gist(if answer.summary.trim().is_empty() { &answer.text } else { &answer.summary });
    let mut sources = "\n\nSources:".to_owned();
    for Cited { page, .. } in cited {
        let fits = (sources.len() + page.url.len()) < shape.max / 2;
        if fits && !shape.no_links && !sources.lines().any(|listed| listed == page.url) {
            sources += &format!("\n{}", page.url);
        }
    }
    if sources.ends_with(':') {
        return evidence::compose(&text, cited.first().map(|cited| cited.page), shape);
    }
    let body = evidence::compose(&text, None, Shape { max: shape.max - sources.chars().count(), ..shape });
    Composed { text: body.text + &sources, ..body }
}

pub(super) fn document(question: &str, answer: &Answer, cited: &[Cited<'_>]) -> File {
    let sources: Vec<_> = quoted(answer, cited).iter().map(|cited| (cited.page, cited.text)).collect();
    File::new("report.md", "text/markdown", report::document(question, &answer.text, &sources))
}

/// What its marks count: the quotes under `evidence`, which follow any passages that it cites by number.
pub(super) fn quoted<'a, 'b>(answer: &Answer, cited: &'a [Cited<'b>]) -> &'a [Cited<'b>] {
    let first = cited.len().saturating_sub(answer.evidence.len());
    if answer.evidence.is_empty() { cited } else { cited.split_at(first).1 }
}
