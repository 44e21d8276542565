use baton_config::{SearchApi, SearchEngine};
use baton_fakes::search::{Api, FakeSearch, Fault, KEY};
use baton_fakes::site::Site;
use baton_protocol::Money;
use baton_tools::Deadlines;
use serde_json::json;

use crate::{PATIENT, SHORT, Tools, assert_has};

async fn engine(api: Api, key: Option<&str>) -> (FakeSearch, SearchEngine) {
    let fake = FakeSearch::start(api).await;
    let api = match api {
        Api::Searxng => SearchApi::Searxng,
        Api::Brave => SearchApi::Brave,
        Api::Tavily => SearchApi::Tavily,
        Api::Exa => SearchApi::Exa,
        Api::Wikipedia => SearchApi::Wikipedia,
        Api::X | Api::XSayingPost => SearchApi::X,
    };
    let config = SearchEngine { api, url: fake.url().parse().expect("an address"), key: key.map(Into::into) };
    (fake, config)
}

#[tokio::test]
async fn each_web_engine_is_asked_in_its_own_way_and_at_its_price() {
    let site = Site::start().await;
    let url = site.page("/tower", "Tall.");
    for (api, key, dollars) in [
        (Api::Searxng, None, 0.0),
        (Api::Brave, Some(KEY), 0.005),
        (Api::Tavily, Some(KEY), 0.008),
        (Api::Tavily, None, 0.0),
        (Api::Exa, Some(KEY), 0.007),
    ] {
        let (fake, config) = engine(api, key).await;
        let tools = Tools::new(&[config]);
        let nothing = tools.search(&["a & b = c?"]).await;
        assert_eq!(
            (nothing.text.as_str(), nothing.is_error),
            ("No results. Try fewer or other words.", false)
        );
        assert_eq!(fake.queries(), ["a & b = c?"]);

        fake.result(&url, "Tower", "Iron &\n<rivets>");
        let queries = ["tower", &"long ".repeat(200)];
        let output = tools.search(&queries).await;
        assert!(output.text.ends_with(&format!("{url}\nIron & <rivets>")), "{api:?}: {}", output.text);
        assert_eq!(output.links, [url.as_str()]);
        assert_eq!(output.cost, Money::from_dollars(dollars) * 2);
        assert_eq!(tools.search.worst_case(&json!({"queries": queries})), output.cost);
    }
}

#[tokio::test]
async fn the_bill_replaces_the_estimate() {
    let (_fake, config) = engine(Api::Exa, Some(KEY)).await;
    assert_eq!(Tools::new(&[config]).search(&["nothing"]).await.cost, Money::from_dollars(0.005));
}

#[tokio::test]
async fn failing_and_slow_engines_are_named_and_spoil_nothing() {
    let site = Site::start().await;
    let (good, good_config) = engine(Api::Tavily, None).await;
    good.result(&site.page("/a", "A"), "Found", "");
    let (mut fakes, mut configs) = (Vec::new(), vec![good_config]);
    for (api, fault) in
        [(Api::Brave, Fault::Silence), (Api::Searxng, Fault::Status(403)), (Api::Wikipedia, Fault::Garbage)]
    {
        let (fake, config) = engine(api, Some(KEY)).await;
        fake.fail(Some(fault));
        fakes.push(fake);
        configs.push(config);
    }
    let tools = Tools::with(&configs, &[], Deadlines { search: SHORT, ..PATIENT });
    let output = tools.search(&["one", "two"]).await;
    let expected = "Brave failed: no answer within 3s.\n\
                    SearXNG failed: HTTP 403 (add json to search.formats in its settings.yml).\n\
                    Wikipedia failed: its reply was not in the expected form.\n\n1. Found\n";
    assert_eq!((output.text, output.is_error), (format!("{expected}{}", site.url("/a")), false));
    assert_eq!(output.cost, Money::from_dollars(0.01), "a request that timed out may still be billed");
    assert_eq!(site.requests(), [""; 0], "prefetching goes through the guard");
}

#[tokio::test]
async fn a_refused_key_is_reported_and_never_shown() {
    let (_fake, config) = engine(Api::Tavily, Some("tvly-wrong-key")).await;
    let output = Tools::new(&[config]).search(&["anything"]).await;
    assert_eq!(output.text, "Tavily failed: HTTP 401 (Unauthorized: Bearer ********).");
    assert_eq!((output.is_error, output.cost), (true, Money::ZERO));
}

#[tokio::test]
async fn the_top_pages_load_once_in_the_background_and_are_not_yet_evidence() {
    let site = Site::start().await;
    let (fake, config) = engine(Api::Searxng, None).await;
    let paths = ["/1", "/2", "/3", "/4"];
    paths.iter().for_each(|path| fake.result(&site.page(path, "The page itself."), "Result", ""));
    let tools = Tools::new(&[config]);
    site.hold();
    let found = tools.search(&["anything"]).await;
    assert_eq!((found.links.len(), found.pages.len()), (4, 0));
    assert!(site.requests().is_empty());
    tools.browse.prefetch(&found.links);
    tokio::join!(site.requested("/1"), site.requested("/2"), site.requested("/3"));
    site.release();
    assert_eq!(tools.browse(&site.url("/1#part")).await.pages[0].text, "The page itself.");
    assert_eq!(site.requests().len(), 3);
}

#[tokio::test]
async fn a_question_finds_a_wikipedia_article_that_browse_can_open() {
    let (fake, config) = engine(Api::Wikipedia, None).await;
    let (title, text) = ("AC/DC: 100% Café?", "A record released in 1999.");
    fake.article(title, text);
    let tools = Tools::new(&[config]);
    let found = tools.search(&["When was the record released?"]).await;
    assert_eq!(fake.queries(), ["When was the record released?", "record released"]);
    assert!(found.text.ends_with(&format!("\n{text}")), "{}", found.text);
    let opened = tools.browse(&found.links[0]).await;
    assert_eq!([&opened.pages[0].title, &opened.pages[0].text], [title, text]);
    assert_has(&tools.refusal(&format!("{}/wiki/Nothing", fake.url())).await, "404");
}

#[tokio::test]
async fn posts_on_x_are_found_and_opened_in_either_spelling_and_paid_for_once() {
    for api in [Api::X, Api::XSayingPost] {
        let (fake, config) = engine(api, Some(KEY)).await;
        let long = format!("{}Q&A at the end.", "Some words. ".repeat(30));
        fake.post("nasa", &long);
        fake.post("esa", "Short.");
        let tools = Tools::new(&[config]);
        assert_eq!(tools.search.worst_case(&json!({"queries": "launch"})), Money::from_dollars(0.05));
        let found = tools.search(&["launch", "rocket"]).await;
        assert_eq!((found.links.len(), found.cost), (2, Money::from_dollars(0.01)), "{}", found.text);

        assert_eq!(tools.browse.worst_case(&json!({"urls": found.links})), Money::from_dollars(0.03));
        let opened = tools.browse(&found.links[0]).await;
        assert_eq!(
            (opened.pages[0].title.as_str(), opened.cost),
            ("Post on X by @nasa", Money::from_dollars(0.01))
        );
        assert_has(&opened.pages[0].text, &long);
        assert_has(&tools.refusal(&format!("{}/i/status/9", fake.url())).await, "deleted");
    }
}

#[tokio::test]
async fn two_questions_fit_in_what_wikipedia_allows_in_a_minute() {
    let (fake, config) = engine(Api::Wikipedia, None).await;
    let tools = Tools::new(&[config]);
    for topic in ["bridge", "tower"] {
        (1..=5).for_each(|n| fake.article(&format!("{topic} {n}"), "Its toll, height and age."));
        let queries = ["toll", "height", "age", "its"].map(|word| format!("{topic} {word}"));
        let found = tools.search(&queries.each_ref().map(String::as_str)).await;
        assert_has(&found.text, "Only the first 2 queries were run.");
        let opened = tools.browse.call(json!({"urls": found.links[2..]}), &tools.context).await;
        assert_eq!(opened.pages.len(), 3, "{}", opened.text);
    }
    assert_eq!(fake.limited(), 0);
}

#[tokio::test]
async fn searches_and_articles_wait_as_long_as_wikipedia_asks() {
    let (fake, config) = engine(Api::Wikipedia, None).await;
    fake.shorten_minute(SHORT);
    let tools = Tools::new(&[config]);
    while fake.limited() < 1 {
        assert!(!tools.search(&["anything"]).await.is_error);
    }
    for number in (0..).take_while(|_| fake.limited() < 2) {
        fake.article(&number.to_string(), "A number.");
        assert_eq!(tools.browse(&format!("{}/wiki/{number}", fake.url())).await.pages[0].text, "A number.");
    }
}

#[tokio::test]
async fn an_engine_that_asks_for_a_long_pause_is_left_alone_while_others_answer() {
    let (wikipedia, first) = engine(Api::Wikipedia, None).await;
    let (_other, second) = engine(Api::Searxng, None).await;
    let tools = Tools::new(&[first, second]);
    while wikipedia.limited() == 0 {
        tools.search(&["anything"]).await;
    }
    let output = tools.search(&["anything"]).await;
    assert_has(&output.text, "Wikipedia failed: it is limiting the rate of requests");
    assert_eq!((output.is_error, wikipedia.limited()), (false, 1));
}
