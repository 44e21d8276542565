use baton_fakes::shop::{PASSWORD, Shop, USER};
use baton_fakes::site::Site;
use baton_tools::browser::Holder;

use super::*;
use crate::assert_has;

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn a_login_by_secret_is_shared_within_a_profile_and_survives_a_crash() {
    let ((_turn, folder), shop, site) = (turn().await, Shop::start().await, Site::start().await);
    let browser = Browser::new(settings(folder.path().join("one")));
    let (first, second) = (Bot(&browser, "first"), Bot(&browser, "second"));

    // The field's own frame decides, and not the page around it.
    let around = site.page("/", &format!("<iframe src={}></iframe>", shop.url("/login")));
    let framed = first.open(&around.replace("127.0.0.1", "localhost")).await;
    let refusal = first.failure(typing(&framed, "Password", secret(PASSWORD, "localhost"), false)).await;
    assert_has(&refusal.to_string(), "the field is from http://127.0.0.1:");
    assert!(!first.page(Action::Read { part: 1 }).await.tree.contains("[secret]"));

    let form = first.open(&shop.url("/")).await;
    let filled = first.page(typing(&form, "User", Text::Plain(USER.into()), false)).await;
    assert_has(&filled.tree, r#"textbox "User" = "buyer""#);
    let home = first.page(typing(&form, "Password", secret(PASSWORD, "127.0.0.1"), true)).await;
    assert_has(&home.tree, "Your password is [secret]");
    assert!(matches!(first.failure(Action::Screenshot).await, Failure::Refused(_)));
    assert!(matches!(
        first.failure(Action::Click { element: element(&form, "Sign in") }).await,
        Failure::Missing(_)
    ));

    let intruding = Request { screen: "first".into(), job: "other".into(), action: Action::Read { part: 1 } };
    assert_eq!(browser.handle(intruding.clone()).await, Response::Failed(Failure::Busy(Holder::Job)));
    browser.release("first");
    assert!(matches!(browser.handle(intruding).await, Response::Page(_)));
    assert_has(&second.open(&shop.url("/")).await.tree, "Your password is [secret]");
    assert_eq!(browser.unreached(), [""; 0], "Chromium asked for a host of its own accord");

    process::kill(browser.process().await.expect("a running Chromium"));
    process::until(async || browser.process().await.is_none()).await;
    assert_has(&second.open(&shop.url("/")).await.tree, "Welcome back");
    browser.close().await;

    for (profile, heading) in [("one", "Welcome back"), ("two", "Who are you?")] {
        let browser = Browser::new(settings(folder.path().join(profile)));
        assert_has(&Bot(&browser, "third").open(&shop.url("/")).await.tree, heading);
        browser.close().await;
    }
}
