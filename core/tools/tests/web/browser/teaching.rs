use std::collections::BTreeMap;

use baton_fakes::shop::{BUTTON, FIRST_FIELD, PASSWORD, SECOND_FIELD, Shop, USER};
use baton_fakes::site::{Reply, Site};
use baton_tools::browser::{Demonstration, Holder, Input, viewer};

use super::*;
use crate::assert_has;

fn click((x, y): (f64, f64)) -> Vec<Input> {
    vec![Input::Down { x, y }, Input::Up { x, y }]
}

fn keys(text: &str) -> Vec<Input> {
    text.chars().map(|key| Input::Key { key: key.into() }).collect()
}

fn key(key: &str) -> Vec<Input> {
    vec![Input::Key { key: key.into() }]
}

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn a_demonstration_yields_a_draft_whose_steps_replay() {
    let ((_turn, folder), shop, site) = (turn().await, Shop::start().await, Site::start().await);
    let browser = Browser::new(settings(folder.path().join("shown")));
    let person = Bot(&browser, "scout");
    assert_eq!(person.ask(Action::StartRecording).await, Response::Done);
    assert_eq!(person.failure(Action::Back).await, Failure::Busy(Holder::Person));
    let open = vec![Input::Open { url: shop.url("/") }];
    let sign_in = [open, click(FIRST_FIELD), keys(USER), key("Tab"), keys(PASSWORD), key("Enter")];
    let order = [click(FIRST_FIELD), keys("teas"), key("Backspace"), click(SECOND_FIELD)];
    for input in [sign_in.concat(), order.concat()].concat() {
        assert_eq!(person.ask(Action::Input(input)).await, Response::Done);
    }
    let view = person.ask(Action::View).await;
    assert!(matches!(&view, Response::View(view) if view.recording && view.options == ["Small", "Large"]));
    for input in [vec![Input::Choose { option: "Large".into() }], click(BUTTON)].concat() {
        assert_eq!(person.ask(Action::Input(input)).await, Response::Done);
    }
    assert_eq!(person.ask(Action::Input(Input::Done)).await, Response::HandedBack);
    assert_eq!(person.failure(Action::View).await, Failure::NotHandedOver);
    let Response::Demonstration(shown) = person.ask(Action::StopRecording).await else {
        panic!("no recording")
    };
    browser.close().await;

    let draft = shown.to_skill("order", "Orders from the shop.").unwrap();
    let expected = format!(
        r#"## Inputs

- `user`: for example "buyer"
- `password`: a secret
- `item`: for example "tea"
- `size`: for example "Large"

## Steps

1. Open "{}"
   - Check that the path is "/login"
   - Check that the page shows heading "Who are you?"
2. Type `user` into textbox "User"
3. Press "Tab"
4. Type `password` into textbox "Password"
5. Press "Enter"
   - Check that the path is "/"
   - Check that the page shows heading "Welcome back"
6. Type `item` into textbox "Item"
7. Select `size` in combobox "Size"
8. Click button "Order"
   - Check that the path is "/order"
   - Check that the page shows heading "Order placed"
"#,
        shop.url("/")
    );
    assert!(draft.ends_with(&expected), "{draft}");

    let browser = Browser::new(settings(folder.path().join("replayed")));
    let (bot, steps) = (Bot(&browser, "scout"), Demonstration::from_skill(&draft).unwrap());
    let plain = [("user", USER), ("item", "coffee"), ("size", "Small")];
    let mut inputs = BTreeMap::from(plain.map(|(name, value)| (name.to_owned(), Text::Plain(value.into()))));
    let lacking = browser.replay("scout", "scout", steps.clone(), inputs.clone()).await;
    assert_eq!(lacking, Response::Failed(Failure::Invalid("the input `password` is missing".into())));
    inputs.insert("password".into(), secret(PASSWORD, "127.0.0.1"));
    assert_has(&bot.page(Action::Replay { demonstration: steps, inputs }).await.tree, "Order placed");
    assert_eq!(shop.orders(), ["Large tea", "Small coffee"]);

    // The viewer itself, shown that view: it lists the options, and obeys the answer to what it posts.
    let json = |response| Reply::File("application/json", serde_json::to_vec(&response).unwrap().into());
    site.serve("/view", json(view));
    site.serve("/input", json(Response::HandedBack));
    bot.open(&site.page("/", &viewer("/view?</script>", "/input"))).await;
    bot.click(&bot.wait_for("Large").await, "Large").await;
    bot.wait_for("The bot has its screen again.").await;
    assert_eq!(browser.unreached(), [""; 0], "Chromium asked for a host of its own accord");
    browser.close().await;
}
