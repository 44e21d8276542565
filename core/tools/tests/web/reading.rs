use baton_fakes::site::{Reply, Site};
use baton_tools::Deadlines;
use pdf_extract::{Dictionary, Document, Object, Stream};

use crate::{PATIENT, SHORT, Tools, assert_has};

/// A PDF with a page for each content stream. Its form `/Loop` draws itself.
fn pdf(contents: &[&str]) -> Reply {
    let dictionary = |entries: &[(&str, Object)]| Dictionary::from_iter(entries.iter().cloned());
    let stream = |content: &str| Stream::new(Dictionary::new(), content.into());
    let mut pdf = Document::with_version("1.5");
    let (tree, form) = (pdf.new_object_id(), pdf.add_object(stream("/Loop Do")));
    let font =
        dictionary(&[("Type", "Font".into()), ("Subtype", "Type1".into()), ("BaseFont", "Helvetica".into())]);
    let resources = dictionary(&[
        ("Font", dictionary(&[("F", font.into())]).into()),
        ("XObject", dictionary(&[("Loop", form.into())]).into()),
    ]);
    let mut pages: Vec<Object> = Vec::new();
    for content in contents {
        let content = pdf.add_object(stream(content));
        let page =
            dictionary(&[("Type", "Page".into()), ("Parent", tree.into()), ("Contents", content.into())]);
        pages.push(pdf.add_object(page).into());
    }
    let root = dictionary(&[
        ("Type", "Pages".into()),
        ("Kids", pages.into()),
        ("Resources", resources.into()),
        ("MediaBox", Vec::from([0, 0, 595, 842].map(Object::from)).into()),
    ]);
    pdf.set_object(tree, root);
    let catalog = pdf.add_object(dictionary(&[("Type", "Catalog".into()), ("Pages", tree.into())]));
    pdf.trailer.set("Root", catalog);
    let mut bytes = Vec::new();
    pdf.save_to(&mut bytes).expect("room in memory");
    Reply::File("application/octet-stream", bytes.into())
}

const SENTENCE: &str = "BT /F 12 Tf 50 700 Td (The bridge was com-) Tj 0 -14 Td (pleted in 1931.) Tj ET";

/// Its name makes it the test that a reader process runs; see [`Tools::with`].
#[tokio::test]
async fn a_child_process_can_read_one_file() {
    let (tools, site) = (Tools::new(&[]), Site::start().await);
    let output = tools.browse(&site.serve("/paper", pdf(&[SENTENCE]))).await;
    assert_eq!(output.pages[0].text, "The bridge was completed in 1931.");
}

#[tokio::test]
async fn a_panic_in_the_parser_costs_one_page_of_a_pdf() {
    let (tools, site) = (Tools::new(&[]), Site::start().await);
    let output = tools.browse(&site.serve("/paper", pdf(&["/Missing Do", SENTENCE]))).await;
    assert_has(&output.text, "damaged");
    assert_has(&output.text, "completed in 1931");
}

#[tokio::test]
async fn a_stack_overflow_in_the_parser_ends_only_its_own_process() {
    let (tools, site) = (Tools::new(&[]), Site::start().await);
    assert_has(&tools.refusal(&site.serve("/loop", pdf(&["/Loop Do"]))).await, "too complex to read");
    let broken = site.serve("/broken", Reply::File("application/pdf", "%PDF-1.5 and no more".into()));
    assert_has(&tools.refusal(&broken).await, "the PDF is damaged");
}

#[tokio::test]
async fn a_page_that_would_take_minutes_to_parse_is_given_up() {
    let tools = Tools::with(&[], &["127.0.0.1"], Deadlines { read: SHORT, ..PATIENT });
    let site = Site::start().await;
    let url = site.page("/deep", &"<div>".repeat(500_000));
    assert_has(&tools.refusal(&url).await, "reading it took more than 3s");
}

#[tokio::test]
async fn a_page_is_read_in_its_own_encoding() {
    let (tools, site) = (Tools::new(&[]), Site::start().await);
    let page = encoding_rs::SHIFT_JIS.encode("<meta charset=Shift_JIS><title>東京</title>こんにちは").0;
    let output = tools.browse(&site.serve("/ja", Reply::File("text/html", page.into_owned().into()))).await;
    assert_eq!([&output.pages[0].title, &output.pages[0].text], ["東京", "こんにちは"]);
}

#[tokio::test]
async fn a_page_with_nothing_to_read_says_so() {
    let (tools, site) = (Tools::new(&[]), Site::start().await);
    assert_has(
        &tools.refusal(&site.page("/app", "<div id=app></div><script>go()</script>")).await,
        "JavaScript",
    );
    let binary = site.serve("/blob", Reply::File("application/octet-stream", "\x7fELF\0\0".into()));
    assert_has(&tools.refusal(&binary).await, "neither text nor a document");
}
