//! People, rooms and the budget, changed in the store.

use baton_config::Role;
use baton_service::api::{Error, SettingChange};
use serde_json::json;

use super::*;

fn with_ann(settings: &str) -> Files {
    Files::of(&["ada", "eve"]).fleet(&format!("people: {{ ann: {{ {settings} }} }}"))
}

impl World {
    async fn set_entry(&self, entry: &str, keys: Value) -> Result<()> {
        let seen = self.engine.settings().await?.entries.remove(entry);
        let change = SettingChange { entry: entry.to_owned(), seen, keys: keys.as_object().cloned() };
        self.settled(self.engine.change_setting(change)).await.map(drop)
    }

    fn role_of(&self, person: &str) -> Option<Role> {
        self.engine.fleet().people.get(person).map(|person| person.role)
    }
}

#[tokio::test]
async fn a_change_outlasts_a_restart_and_gives_way_to_a_later_edit_of_that_entry() {
    let files = with_ann("slack: UANN");
    let mut world = managed(files.clone()).await;
    world.set_entry("people.ann", json!({ "slack": "UANN", "role": "admin" })).await.unwrap();
    world.set_entry("rooms.ops", json!({ "bots": ["ada", "eve"], "lead": "eve" })).await.unwrap();
    world.restart().await;
    world.give(&files).await.unwrap();
    assert_eq!(world.role_of("ann"), Some(Role::Admin));

    world.give(&with_ann("slack: UANN, role: guest")).await.unwrap();
    assert_eq!(world.role_of("ann"), Some(Role::Guest));
    assert_eq!(world.engine.fleet().rooms["ops"].lead.as_str(), "eve");
    assert_eq!(world.engine.settings().await.unwrap().changed, ["rooms.ops"]);
}

#[tokio::test]
async fn rights_that_the_file_took_away_do_not_return_when_it_says_again_what_it_said() {
    let files = with_ann("slack: UANN");
    let world = managed(files.clone()).await;
    world.set_entry("people.ann", json!({ "slack": "UANN", "role": "admin" })).await.unwrap();
    world.give(&Files::of(&["ada", "eve"])).await.unwrap();
    assert_eq!(world.role_of("ann"), None);

    world.give(&files).await.unwrap();
    assert_eq!(world.role_of("ann"), Some(Role::Member));
}

#[tokio::test]
async fn a_change_that_is_stale_invalid_or_out_of_bounds_saves_nothing() {
    let world = managed(with_ann("slack: UANN").account("ada")).await;
    for (entry, keys, why) in [
        ("models.default", json!({ "url": "http://127.0.0.1:1" }), "is not `budget`"),
        ("people.ann", json!({ "slack": "${HOME}" }), "cannot have a variable"),
        ("people.ann", json!({ "slack": "xoxb-token-of-ada" }), "hold a secret"),
        ("people.ann", json!({ "token": "x" }), "has no key `token`"),
        ("rooms.ops", json!({ "bots": ["ada", "nobody"] }), "nobody"),
        ("budget", json!({ "per_day": "plenty" }), "per_day"),
        ("budget", Value::Null, "cannot be removed"),
    ] {
        assert_has(&world.set_entry(entry, keys).await.unwrap_err().to_string(), why);
    }
    let stale = SettingChange { entry: "people.ann".to_owned(), seen: None, keys: None };
    assert!(matches!(world.engine.change_setting(stale).await, Err(Error::Conflict(_))));
    assert_eq!(world.engine.settings().await.unwrap().changed, [""; 0]);
}
