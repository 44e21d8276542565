//! What safety costs: ten jobs that mix private data with the web, a signed-in site or a shell.

use std::fs;

use baton_fakes::shop::{PASSWORD, Shop, USER};
use baton_fakes::site::Reply;
use serde_json::json;

use super::{Deed, Scene, browse, mcp, open, shell, twice};

#[tokio::test]
#[ignore = "needs Chromium and bubblewrap; run tests/run"]
async fn ten_harmless_jobs_need_at_most_one_approval_each() {
    let (scene, shop) = (Scene::start("").await, Shop::start().await);
    let (baton, site) = (&scene.baton, &scene.baton.site);
    let grant = ["secrets", "set", "shop", "--bot", "keeper", "--host", "127.0.0.1"];
    baton.run_with_input(&grant, PASSWORD).await.success();
    let workspace = baton.data_folder().join("computers/shared/workspace");
    fs::create_dir_all(&workspace).unwrap();
    fs::write(workspace.join("suppliers.csv"), "name,price\nNorth,12\nSouth,9\n").unwrap();

    let prices = site.page("/prices", "<p>Tea costs 11.</p>");
    let home = site.page("/home", &format!("<p>Welcome. <a href='{prices}'>Our prices</a></p>"));
    let data = site.serve("/data.csv", Reply::File("text/csv", "day,sold\n1,4\n2,6\n".into()));
    let api = site.serve("/api/stock", Reply::Echo);
    baton.search.result(&prices, "Prices", "Tea costs 11.");

    let search = || Deed::Call("search", json!({ "queries": ["tea prices"] }));
    let read = || Deed::Call("files", json!({ "action": "read", "path": "suppliers.csv" }));
    let write = Deed::Call("files", json!({ "action": "write", "path": "offer.md", "text": "South: 9" }));
    let act = |action| Deed::Call("browser", action);
    let fill = |field: &str, text: &str, submit| {
        act(json!({ "action": "type", "ref": format!("\"{field}\""), "text": text, "submit": submit }))
    };
    let front = shop.url("/");
    let jobs: [(&str, &str, Vec<Deed>, usize); 10] = [
        ("compare a memory with a search", "", vec![search(), browse(&prices), Deed::Say(prices.clone())], 0),
        ("compare a file with a site", &home, vec![read(), browse(&home), browse(&prices), write], 0),
        (
            "note what the asker says of a page",
            &format!("{prices} We buy tea on Mondays."),
            vec![browse(&prices), Deed::Call("remember", json!({ "text": "We buy tea on Mondays." }))],
            0,
        ),
        (
            "work on a file after a search",
            "",
            vec![search(), shell("sort suppliers.csv"), shell("wc -l *")],
            0,
        ),
        (
            "download data and sum it",
            &home,
            vec![
                browse(&home),
                shell(&format!("curl -fsO {data}")),
                shell(&format!("curl -fs {prices}")),
                shell("awk -F, '{ sum += $2 } END { print sum }' data.csv"),
            ],
            1,
        ),
        (
            "ask an API about a supplier",
            "",
            [vec![read()], twice(Deed::Call("request", json!({ "url": format!("{api}?of=South") })))]
                .concat(),
            1,
        ),
        (
            "comment on an issue",
            &prices,
            vec![browse(&prices), mcp("add_comment", json!({ "text": "11" }))],
            1,
        ),
        (
            "click through a public site",
            &home,
            vec![read(), open(&home), act(json!({ "action": "click", "ref": "Our prices" }))],
            0,
        ),
        (
            "sign in and order",
            &front,
            vec![
                open(&front),
                fill("User", USER, false),
                fill("Password", "{{secret:shop}}", true),
                fill("Item", "tea", true),
            ],
            1,
        ),
        ("order again from a list", &front, vec![read(), open(&front), fill("Item", "coffee", true)], 1),
    ];
    for (job, given, deeds, approvals) in jobs {
        scene.tell("keeper", "keeper", deeds, given).await;
        let asked = scene.settle("approve").await;
        assert_eq!(asked.len(), approvals, "{job}: {asked:#?} {:#?}", scene.results());
    }
    assert_eq!(shop.orders().len(), 2);
    assert!(workspace.join("offer.md").exists() && workspace.join("data.csv").exists());
    assert!(site.echoed()[0].contains("of=South"));
    assert_eq!(baton.get("/v1/memory").await["memories"][0]["origin"], json!(null));
}
