use std::collections::BTreeMap;

use baton_browser::Demonstration;
use baton_fakes::shop::{BUTTON, FIRST_FIELD, SECOND_FIELD, Shop, USER};
use baton_ports::screen::{Input, Sight};

use super::*;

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
    let ((_turn, folder), shop) = (turn().await, Shop::start().await);
    let browser = Browser::new(settings(folder.path().join("shown")));
    let person = Bot(&browser, "scout");
    assert_eq!(person.ask(Action::Watch).await, Response::Sight(Sight::default()));
    assert_eq!(browser.process().await, None, "looking on starts nothing");
    assert_eq!(person.ask(Action::StartRecording).await, Response::DONE);
    let open = vec![Input::Open { url: shop.url("/") }];
    let sign_in = [open, click(FIRST_FIELD), keys(USER), key("Tab"), keys(PASSWORD), key("Enter")];
    let order = [click(FIRST_FIELD), keys("teas"), key("Backspace"), click(SECOND_FIELD)];
    for input in [sign_in.concat(), order.concat()].concat() {
        assert!(matches!(person.ask(Action::Input(input)).await, Response::Done { .. }));
    }
    let view = person.ask(Action::View).await;
    assert!(
        matches!(&view, Response::Sight(view) if view.steps == Some(6) && view.options == ["Small", "Large"])
    );
    for input in [vec![Input::Choose { option: "Large".into() }], click(BUTTON)].concat() {
        assert!(matches!(person.ask(Action::Input(input)).await, Response::Done { .. }));
    }
    let Response::Demonstration(shown) = person.ask(Action::StopRecording).await else {
        panic!("no recording")
    };
    browser.close().await;

    let draft = shown.to_skill("order", "Orders from the shop.");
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
    let lacking =
        bot.ask(Action::Replay { demonstration: steps.clone(), inputs: inputs.clone(), from: 1 }).await;
    assert_eq!(lacking, Response::Failed(Failure::Invalid("the input `password` is missing".into())));
    inputs.insert("password".into(), password());
    let from = |from| Action::Replay { demonstration: steps.clone(), inputs: inputs.clone(), from };
    let cause = Failure::Wants { secret: "shop".into(), origin: shop.url("") }.into();
    assert_eq!(bot.failure(from(1)).await, Failure::Step { step: 4, cause });
    let replayed = bot.ask_with(from(4), released_for(&shop.url(""))).await;
    assert!(matches!(&replayed, Response::Page(page) if page.tree.contains("Order placed")), "{replayed:?}");
    assert_eq!(shop.orders(), ["Large tea", "Small coffee"]);

    assert_eq!(browser.unreached(), [""; 0], "Chromium asked for a host of its own accord");
    browser.close().await;
}
