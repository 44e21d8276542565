use std::io::Write;

use baton_fakes::site::{Reply, Site};
use baton_ports::tool::Page;
use baton_tools::Deadlines;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::{PATIENT, SHORT, Tools, assert_has};

#[tokio::test]
async fn a_redirect_gives_the_final_page_and_address() {
    let site = Site::start().await;
    let (a, b) = (site.serve("/a", Reply::Redirect("/b".into())), site.page("/b", "<title>B</title>hello"));
    let output = Tools::new(&[]).browse(&a).await;
    assert_eq!(output.text, format!("# B\n{b}\nhello"));
    assert_eq!(output.pages, [Page { requested: a, url: b, title: "B".into(), text: "hello".into() }]);
}

#[tokio::test]
async fn a_circle_of_redirects_ends() {
    let site = Site::start().await;
    let url = site.serve("/a", Reply::Redirect("/a".into()));
    assert_has(&Tools::new(&[]).refusal(&url).await, "more than 8 redirects");
    assert_eq!(site.requests().len(), 9);
}

#[tokio::test]
async fn a_private_address_is_never_connected_to() {
    let site = Site::start().await;
    let tools = Tools::with(&[], &[], PATIENT);
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        assert_has(&tools.refusal(&site.url("/").replace("127.0.0.1", host)).await, "web.allow_private");
    }
    assert_eq!(site.requests(), [""; 0]);
}

#[tokio::test]
async fn each_redirect_is_checked_like_the_first_address() {
    let (listed, private) = (Site::start().await, Site::start().await);
    let tools = Tools::with(&[], &["localhost"], PATIENT);
    for (target, reason) in [
        (private.url("/"), "after a redirect, 127.0.0.1 is a private address"),
        (private.url("/").replace("127.0.0.1", "me:word@localhost"), "user name or password"),
        (private.url("/").replace("http", "ftp"), "only http and https"),
    ] {
        let url = listed.serve("/a", Reply::Redirect(target)).replace("127.0.0.1", "localhost");
        assert_has(&tools.refusal(&url).await, reason);
    }
    assert_eq!(private.requests(), [""; 0]);
}

#[tokio::test]
async fn an_endless_or_inflating_body_stops_at_the_size_cap() {
    let site = Site::start().await;
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    // Blank lines vanish from the text, so only the cap on bytes can report this cut.
    packed.write_all(format!("Start.{}End.", "\n".repeat(5 << 20)).as_bytes()).unwrap();
    let tools = Tools::new(&[]);
    for reply in [Reply::Endless("Start.                  \n"), Reply::Gzip(packed.finish().unwrap().into())]
    {
        let output = tools.browse(&site.serve(&format!("/{}", site.requests().len()), reply)).await;
        assert_has(&output.text, "cut at the size limit");
        assert!(output.pages[0].text.starts_with("Start.") && !output.pages[0].text.contains("End."));
    }
}

#[tokio::test]
async fn pages_that_stall_or_fail_do_not_spoil_the_others() {
    let site = Site::start().await;
    let urls = [
        site.serve("/stalled", Reply::Stalled("The beginning.")),
        site.serve("/silent", Reply::Silent),
        site.serve("/picture", Reply::File("image/png", baton_fakes::samples::png(0).bytes)),
        site.url("/missing"),
        site.page("/fine", "All is well."),
        site.url("/sixth"),
    ];
    let tools = Tools::with(&[], &["127.0.0.1"], Deadlines { fetch: SHORT, ..PATIENT });
    let output = tools.browse.call(json!({"urls": urls}), &tools.context).await;
    for part in
        ["cut at the time limit", "no answer within 3s", "it is image/png", "HTTP 404", "Left out the last 1"]
    {
        assert_has(&output.text, part);
    }
    let texts: Vec<_> = output.pages.iter().map(|page| page.text.as_str()).collect();
    assert_eq!((texts, output.is_error), (vec!["The beginning.", "All is well."], false));
}

#[tokio::test]
async fn pages_open_side_by_side() {
    let site = Site::start().await;
    let urls = [site.page("/a", "A"), site.page("/b", "B")];
    let tools = Tools::new(&[]);
    site.hold();
    let both_asked = async {
        tokio::join!(site.requested("/a"), site.requested("/b"));
        site.release();
    };
    let (output, ()) = tokio::join!(tools.browse.call(json!({"urls": urls}), &tools.context), both_asked);
    assert_eq!(output.pages.len(), 2);
}

#[tokio::test]
async fn a_failure_is_not_remembered() {
    let (site, tools) = (Site::start().await, Tools::new(&[]));
    assert_has(&tools.refusal(&site.serve("/a", Reply::Status(503))).await, "503");
    assert_has(&tools.browse(&site.page("/a", "Back again.")).await.text, "Back again.");
}

#[tokio::test]
async fn a_long_page_shows_what_was_asked_about_and_keeps_the_rest() {
    let site = Site::start().await;
    let filler = "<p>The town holds a market every week.</p>".repeat(200);
    let (bridge, mill) = ("The bridge was painted green.", "The mill burnt down.");
    let url = site.page("/town", &format!("{filler}<p>{bridge}</p>{filler}<p>{mill}</p>{filler}"));
    let mut tools = Tools::new(&[]);
    tools.context.question = "What colour is the bridge?".into();
    let asked = tools.browse(&url).await;
    assert!(asked.text.contains(bridge) && !asked.text.contains(mill) && asked.text.len() <= 4000);
    assert_has(&asked.pages[0].text, mill);
    assert_has(&tools.browse.call(json!({"urls": url, "focus": "mill"}), &tools.context).await.text, mill);
}

#[tokio::test]
async fn a_page_in_another_content_encoding_is_read() {
    let site = Site::start().await;
    // One block that is stored as it is, and then the empty last one.
    let packed = b"\x8b\x04\x80High tide.\x03";
    let output = Tools::new(&[]).browse(&site.serve("/br", Reply::Brotli(packed[..].into()))).await;
    assert_eq!(output.pages[0].text, "High tide.");
}
