use baton_config::{Environment, Source, load};

use super::*;

fn fleet() -> Fleet {
    let settings = "models: {default: ollama/test}\npeople: {sam: {role: member, slack: U9}}\n\
                    rooms: {team: {bots: [lead, scout, writer]}}";
    let bots = ["lead", "scout", "writer", "ada"]
        .map(|bot| (format!("{bot}.yaml"), format!("name: {bot}\ninstructions: Help.")));
    let files = bots.into_iter().chain([("fleet.yaml".to_owned(), settings.to_owned())]);
    load(&Source::from_files(files), &Environment::default()).unwrap().fleet
}

/// `lead` and `ada` have accounts. Any other mention is of a person.
fn routed(place: &str, owner: Option<&str>, text: &str, mentions: &[&str]) -> String {
    let fleet = fleet();
    let (room, direct, owner) = (&fleet.rooms["team"], Name::new("ada"), owner.map(Name::new));
    let heard = Incoming {
        answers: None,
        text,
        mentions: &mentions
            .iter()
            .map(|label| Mention::new(label.to_lowercase(), *label))
            .collect::<Vec<_>>(),
        accounts: &["lead", "ada"].map(|bot| (bot.into(), bot.into())).into(),
        place: match place {
            "room" => Place::Room { room, listens: false },
            "listening" => Place::Room { room, listens: true },
            "dm" => Place::Direct(&direct),
            _ => Place::Channel,
        },
        known: owner.is_some(),
        owner: owner.as_ref(),
        is_command: &|name| ["help", "status", "stop"].contains(&name),
    };
    match route(&fleet, &heard) {
        Route::Wake(bots) => {
            bots.iter().map(|(bot, cause)| format!("{bot} {cause:?}")).collect::<Vec<_>>().join(", ")
        }
        Route::Command(line) => format!("!{}", line.name),
        Route::Skip(why) => format!("{why:?}"),
    }
}

#[test]
fn a_mention_gives_the_baton_and_the_others_answer_once() {
    assert_eq!(routed("room", Some("lead"), "@scout look", &[]), "scout Addressed");
    assert_eq!(routed("room", None, "Scout: look", &[]), "scout Addressed");
    assert_eq!(
        routed("room", None, "@writer, @Lead and @scout, and @writer?", &["Lead"]),
        "writer Addressed, lead AlsoNamed, scout AlsoNamed"
    );
    assert_eq!(routed("room", None, "@ada @scout", &["ada"]), "ada AlsoNamed, scout Addressed");
}

#[test]
fn with_no_mention_the_owner_answers_and_else_the_lead() {
    assert_eq!(routed("room", Some("scout"), "and then?", &[]), "scout ToOwner");
    assert_eq!(routed("room", Some("gone"), "and then?", &[]), "lead ToOwner");
    assert_eq!(routed("listening", None, "hello", &[]), "lead ToOwner");
    assert_eq!(routed("room", None, "hello", &[]), "Unaddressed");
}

#[test]
fn a_message_for_people_wakes_nobody() {
    assert_eq!(routed("room", Some("lead"), "@Kim agree?", &["Kim"]), "OnlyPeople");
    assert_eq!(routed("listening", None, "@sam agree?", &[]), "OnlyPeople");
    assert_eq!(routed("room", Some("lead"), "@Scout agree?", &["Scout"]), "OnlyPeople");
    assert_eq!(routed("dm", None, "@Kim said so", &["Kim"]), "ada Addressed");
}

#[test]
fn a_name_in_passing_is_no_address() {
    assert_eq!(routed("channel", None, "https://example.com/ada/issues", &[]), "Unaddressed");
    assert_eq!(routed("channel", None, "ada: @ada", &[]), "Unaddressed");
    for text in
        ["me@scout.org", "https://x.com/@scout", "`use @scout`", "@scouting", "@scout/cli", "scout://a"]
    {
        assert_eq!(routed("room", None, text, &[]), "Unaddressed", "{text}");
    }
}

#[test]
fn a_reply_through_the_shared_account_goes_to_the_owner() {
    assert_eq!(routed("room", Some("scout"), "why?", &["Lead"]), "scout ToOwner");
    assert_eq!(routed("channel", None, "why?", &["ada"]), "ada Addressed");
}

#[test]
fn commands_are_heard_where_they_can_be_meant_for_us() {
    assert_eq!(routed("channel", None, "@ada: !Stop", &["ada"]), "!stop");
    assert_eq!(routed("room", None, " !status", &[]), "!status");
    assert_eq!(routed("channel", None, "!help", &[]), "Unaddressed");
    assert_eq!(routed("dm", None, "!stpo", &[]), "!stpo");
    assert_eq!(routed("dm", None, "!important in CSS?", &[]), "ada Addressed");
}
