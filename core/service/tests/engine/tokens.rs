//! What tokens, links and sessions prove as time passes and the fleet changes.

use std::time::Duration;

use baton_config::Role;
use baton_service::api::{Activity, NewToken, SESSION_LASTS, Scope, TokenKind};

use crate::harness::*;

const MINUTE: Duration = Duration::from_secs(60);

fn fleet(bots: &[&str], role: &str) -> Files {
    Files::of(bots).account("ada").fleet(&format!("people:\n  kim: {{ role: {role} }}"))
}

async fn issue(world: &World, new: NewToken) -> String {
    world
        .engine
        .create_token(NewToken { name: "ci".into(), scopes: vec![Scope::Chat], ..new })
        .await
        .unwrap()
        .token
}

async fn role(world: &World, kind: TokenKind, secret: &str) -> Option<Role> {
    world.engine.authenticate(kind, secret).await.unwrap().map(|credential| credential.holder.role)
}

fn code(link: &str) -> &str {
    link.split_once("#sign-in=").unwrap().1
}

#[tokio::test]
async fn a_token_loses_trust_with_its_person_and_never_gains_any() {
    let world = World::start(fleet(&["ada"], "member")).await;
    let for_kim = || NewToken { person: Some("kim".into()), ..NewToken::default() };
    let as_member = issue(&world, for_kim()).await;
    world.reload(fleet(&["ada"], "admin")).await;
    let as_admin = issue(&world, for_kim()).await;

    let (member, admin) = (Some(Role::Member), Some(Role::Admin));
    for (now, expected) in [("admin", [member, admin]), ("member", [member; 2]), ("guest", [None; 2])] {
        world.reload(fleet(&["ada"], now)).await;
        let roles =
            [role(&world, TokenKind::Api, &as_member).await, role(&world, TokenKind::Api, &as_admin).await];
        assert_eq!(roles, expected, "{now}");
    }
}

#[tokio::test]
async fn a_token_ends_at_its_time_or_with_its_bot_and_the_list_says_which() {
    let world = World::start(fleet(&["ada", "eve"], "member")).await;
    let timed = issue(&world, NewToken { expires: Some("10m".into()), ..NewToken::default() }).await;
    let tied = issue(&world, NewToken { bot: Some("eve".into()), ..NewToken::default() }).await;
    world.advance(9 * MINUTE).await;
    for token in [&timed, &tied] {
        assert_eq!(role(&world, TokenKind::Api, token).await, Some(Role::Admin));
    }
    world.advance(MINUTE).await;
    world.reload(fleet(&["ada"], "member")).await;
    for token in [&timed, &tied] {
        assert_eq!(role(&world, TokenKind::Api, token).await, None);
    }
    let problems: Vec<_> =
        world.engine.tokens().await.unwrap().into_iter().filter_map(|token| token.problem).collect();
    assert_eq!(problems, ["its bot is gone", "it has expired"]);
}

#[tokio::test]
async fn a_link_lasts_a_quarter_of_an_hour_and_one_of_two_at_once_gets_the_session() {
    let world = World::start(fleet(&["ada"], "member")).await;
    let stale = world.engine.sign_in_link(None).await.unwrap().link;
    world.advance(15 * MINUTE).await;
    assert!(world.engine.sign_in_with(code(&stale)).await.unwrap().is_none());

    let link = world.engine.sign_in_link(Some("kim")).await.unwrap().link;
    let (one, other) =
        tokio::join!(world.engine.sign_in_with(code(&link)), world.engine.sign_in_with(code(&link)));
    let (session, _) = one.unwrap().xor(other.unwrap()).unwrap();
    assert_eq!(role(&world, TokenKind::Session, session.expose()).await, Some(Role::Member));
    assert_eq!(role(&world, TokenKind::Api, session.expose()).await, None);
    world.advance(SESSION_LASTS).await;
    assert_eq!(role(&world, TokenKind::Session, session.expose()).await, None);
}

#[tokio::test]
async fn the_console_command_gives_a_link_in_a_members_dm_and_to_nobody_else() {
    let world = World::start(fleet(&["ada"], "member")).await;
    let mut watcher = world.engine.subscribe();
    world.post(member("ann"), thread("1"), "@ada !console").await;
    world.post(guest("gus"), dm("gus", "ada"), "!console").await;
    assert!(world.engine.tokens().await.unwrap().is_empty());

    world.post(member("ann"), dm("ann", "ada"), "!console").await;
    let said = world.chat.said(&dm("ann", "ada")).remove(0);
    while let Ok(activity) = watcher.try_recv() {
        assert!(!matches!(activity, Activity::Message { message, .. } if message.text.contains(code(&said))));
    }
    let (_, credential) = world.engine.sign_in_with(code(&said)).await.unwrap().unwrap();
    assert_eq!((credential.holder.person.as_str(), credential.holder.role), ("slack:ann", Role::Member));

    world.model.script([says("Hello.")]);
    world.post(member("ann"), dm("ann", "ada"), "Hi").await;
    assert!(!format!("{:?}", world.model.last()).contains(code(&said)));
}
