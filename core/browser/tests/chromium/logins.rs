use baton_fakes::shop::{Shop, USER};
use baton_fakes::site::Site;

use super::*;

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn a_login_by_secret_is_shared_within_a_profile_and_survives_a_crash() {
    let ((_turn, folder), shop, site) = (turn().await, Shop::start().await, Site::start().await);
    let browser = Browser::new(settings(folder.path().join("one")));
    browser.seal_cookies_with("the fleet's key");
    let (first, second) = (Bot(&browser, "first"), Bot(&browser, "second"));

    // The field's own frame decides, and not the page around it.
    let around = site.page("/", &format!("<iframe src={}></iframe>", shop.url("/login")));
    let framed = first.open(&around.replace("127.0.0.1", "localhost")).await;
    let for_the_page = released_for(&site.url("").replace("127.0.0.1", "localhost"));
    let refusal = first.ask_with(typing(&framed, "Password", password(), false), for_the_page).await;
    assert_eq!(refusal, Response::Failed(Failure::Wants { secret: "shop".into(), origin: shop.url("") }));
    assert!(!first.page(Action::Read { part: 1 }).await.tree.contains("[secret]"));

    let form = first.open(&shop.url("/")).await;
    let filled = first.page(typing(&form, "User", Text::Plain(USER.into()), false)).await;
    assert_has(&filled.tree, r#"textbox "User" = "buyer""#);
    let signed_in =
        first.ask_with(typing(&form, "Password", password(), true), released_for(&shop.url(""))).await;
    let Response::Page(home) = signed_in else { panic!("{signed_in:?}") };
    assert_has(&home.tree, "Your password is [secret]");
    assert!(matches!(first.failure(Action::Screenshot).await, Failure::Refused(_)));
    assert!(matches!(
        first.failure(Action::Click { element: element(&form, "Sign in") }).await,
        Failure::Missing(_)
    ));

    assert_eq!((filled.logins, home.logins), (vec![], vec!["127.0.0.1".to_owned()]));
    assert_has(&second.open(&shop.url("/")).await.tree, "Your password is [secret]");
    assert_eq!(browser.unreached(), [""; 0], "Chromium asked for a host of its own accord");

    process::kill(browser.process().await.expect("a running Chromium"));
    process::until(async || browser.process().await.is_none()).await;
    assert_has(&second.open(&shop.url("/")).await.tree, "Welcome back");
    browser.close().await;

    std::os::unix::fs::symlink("an-earlier-pod-7", folder.path().join("one/SingletonLock")).unwrap();
    let browser = Browser::new(settings(folder.path().join("one")));
    browser.seal_cookies_with("the fleet's key");
    let third = Bot(&browser, "third");
    let home = third.open(&shop.url("/")).await;
    assert_has(&home.tree, "Welcome back");
    assert_eq!(home.logins, [""; 0], "a login that was only restored is not this bot's doing");
    browser.forget("127.0.0.1").await.unwrap();
    assert_has(&third.open(&shop.url("/")).await.tree, "Who are you?");
    browser.close().await;
}
