//! `baton connect`, against the fake platforms and a real Synapse.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt as _, symlink};
use std::process::Stdio;

use baton_fakes::discord::FakeDiscord;
use baton_fakes::model::says;
use baton_fakes::slack::{FakeSlack, Mode};
use baton_fakes::stage::{Bot, Say, Stage};
use baton_fakes::synapse::Synapse;
use baton_fakes::x::FakeX;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};

use super::{assert_says, files, git, read, refusal};
use crate::harness::{Baton, Finished, PATIENCE, eventually};

const SCOUT: &str = "name: scout\ninstructions: You are scout.\n\n";

async fn with_scout() -> Baton {
    let baton = Baton::new().await;
    baton.bot("scout", "");
    baton
}

fn settings<const N: usize>(stage: &dyn Stage, bot: Bot, keys: [&str; N]) -> [String; N] {
    keys.map(|key| stage.connection(bot)[key].as_str().unwrap().to_owned())
}

async fn connect_discord(baton: &Baton, name: &str, discord: &FakeDiscord, bot: Bot) -> Finished {
    let [url, token] = settings(discord, bot, ["url", "token"]);
    baton.run_with_input(&["connect", "discord", name, "--url", &url], &token).await
}

fn mode(baton: &Baton, file: &str) -> u32 {
    baton.fleet_folder().join(file).metadata().unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn a_bot_that_is_connected_to_slack_while_the_fleet_runs_answers_there() {
    let (mut baton, slack) = (with_scout().await, FakeSlack::start(Mode::Socket).await);
    baton.start().await;
    let [url, bot_token, app_token] = settings(&slack, Bot::First, ["url", "bot_token", "app_token"]);
    let input = format!("{bot_token}\r\n {app_token} \n");
    let told = baton.run_with_input(&["connect", "slack", "scout", "--url", &url], &input).await.success();

    let manifest: Value = serde_json::from_str(told.split("\n\n").next().unwrap()).unwrap();
    assert_eq!(manifest["settings"]["socket_mode_enabled"], true);
    assert_says(&told, &["signed in to", "people:", "channels: [\"slack:"]);
    assert!(!told.contains(&bot_token) && !told.contains(&app_token));
    let connection = format!(
        "connections:\n  - platform: slack\n    url: {url}\n    bot_token: ${{SCOUT_SLACK_BOT}}\n    app_token: ${{SCOUT_SLACK_APP}}\n"
    );
    assert_eq!(read(&baton, "scout.yaml"), format!("{SCOUT}{connection}"));
    assert_eq!(read(&baton, ".env"), format!("SCOUT_SLACK_BOT={bot_token}\nSCOUT_SLACK_APP={app_token}\n"));
    assert_eq!((mode(&baton, ".env"), read(&baton, ".gitignore")), (0o600, ".env\n".to_owned()));

    let is_live = async || (baton.get("/v1/status").await["connections"][0]["live"] == true).then_some(());
    eventually("the new connection is live", is_live).await;
    baton.model.script([says("Here.")]);
    slack.say(Say::text("Hello?").mentioning(Bot::First)).await;
    eventually("it answers", async || slack.posts().await.into_iter().find(|post| post.text == "Here."))
        .await;
}

#[tokio::test]
async fn the_next_steps_leave_out_those_that_are_done() {
    let (baton, discord) = (with_scout().await, FakeDiscord::start().await);
    baton.bot("lead", "");
    let fleet = |id: &str, channel: &str| {
        let room = format!("bots: [lead, scout], channels: ['{channel}']");
        baton
            .fleet(&format!("people: {{ owner: {{ role: admin, {id} }} }}\nrooms: {{ team: {{ {room} }} }}"));
    };
    fleet("slack: U012AB3CD", "slack:C024BE91L");
    let told = connect_discord(&baton, "scout", &discord, Bot::First).await.success();
    assert_says(&told, &["people:", "channels:"]);

    fleet("discord: 80351110224678912", "discord:41771983423143937");
    let told = connect_discord(&baton, "lead", &discord, Bot::Second).await.success();
    assert!(told.contains("Then run") && !told.contains("people:") && !told.contains("channels:"), "{told}");
}

#[tokio::test]
async fn a_public_address_moves_a_slack_bot_to_the_events_api() {
    let (mut baton, slack) = (Baton::new().await, FakeSlack::start(Mode::Http).await);
    let [url, bot_token, secret] = settings(&slack, Bot::First, ["url", "bot_token", "signing_secret"]);
    let head = format!("connections:\n- platform: slack # ours\n  url: {url}\n  bot_token: ${{MINE}}\n");
    baton.bot("scout", &format!("{head}  app_token: xapp-old"));
    baton.set("BATON_SIGNING_SECRET", &secret);

    let arguments = ["connect", "slack", "scout", "--public-url", "https://baton.example.org/"];
    let told = baton.run_with_input(&arguments, &bot_token).await.success();
    assert_says(&told, &["\"request_url\": \"https://baton.example.org/hooks/slack/scout\""]);
    assert!(
        read(&baton, "scout.yaml").ends_with(&format!("{head}  signing_secret: ${{SCOUT_SLACK_SIGNING}}\n"))
    );
    assert_eq!(read(&baton, ".env"), format!("MINE={bot_token}\nSCOUT_SLACK_SIGNING={secret}\n"));
}

#[tokio::test]
async fn nothing_is_written_unless_the_account_passes() {
    let (baton, slack) = (with_scout().await, FakeSlack::start(Mode::Socket).await);
    let [url, bot, app] = settings(&slack, Bot::First, ["url", "bot_token", "app_token"]);
    slack.withhold_scope(Bot::First, "files:write");
    let before = files(&baton);
    for (name, url, input, reason) in [
        ("scout", &*url, format!("{bot}\n{app}\n"), "without the scope files:write"),
        ("scout", &url, format!("xoxb-mistyped\n{app}\n"), "refused `bot_token`"),
        ("scout", &url, format!("{app}\n{bot}\n"), "`bot_token`: is the wrong kind of token"),
        ("scout", &url, format!("{bot}\n"), "pass --app-token"),
        ("scout", &url, "a\u{1b}b\n".to_owned(), "control character"),
        ("scout", &url, "a".repeat(20_000), "longer than 16 KiB"),
        ("scout", "127.0.0.1", String::new(), "`url`: is not a usable address"),
        ("scuot", &url, String::new(), "choose from: scout"),
    ] {
        let told = refusal(baton.run_with_input(&["connect", "slack", name, "--url", url], &input).await);
        assert_says(&told, &[reason]);
        assert!(!told.contains(&bot) && !told.contains(&app), "{told}");
        assert_eq!(files(&baton), before);
    }
}

#[tokio::test]
async fn discord_gives_its_invite_link_and_each_bot_needs_its_own_account() {
    let (baton, discord) = (with_scout().await, FakeDiscord::start().await);
    baton.bot("lead", "");
    let told = connect_discord(&baton, "scout", &discord, Bot::First).await.success();
    assert_says(&told, &[&format!("/oauth2/authorize?client_id={}&scope=bot", discord.account(Bot::First))]);

    let before = files(&baton);
    let told = refusal(connect_discord(&baton, "lead", &discord, Bot::First).await);
    assert_says(&told, &["use the same discord token"]);
    connect_discord(&baton, "scout", &discord, Bot::First).await.success();
    assert_eq!(files(&baton), before);
    discord.switch_off_message_content(Bot::Second);
    let told = connect_discord(&baton, "lead", &discord, Bot::Second).await.success();
    assert_says(&told, &["Message Content intent is off"]);
}

#[tokio::test]
async fn a_file_keeps_its_encoding_line_endings_permissions_and_link() {
    let (baton, discord) = (Baton::new().await, FakeDiscord::start().await);
    let saved = |text: &str| -> Vec<u8> {
        format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let text = "# Späher\nname: scout\ninstructions: Look. # closely\n";
    fs::write(baton.path("kept"), saved(text)).unwrap();
    fs::set_permissions(baton.path("kept"), Permissions::from_mode(0o640)).unwrap();
    symlink(baton.path("kept"), baton.fleet_folder().join("Other Name.YML")).unwrap();
    baton.write(".env", "# mine\r\nOTHER=1");

    connect_discord(&baton, "Scout", &discord, Bot::First).await.success();
    let [url, token] = settings(&discord, Bot::First, ["url", "token"]);
    let added =
        format!("connections:\n  - platform: discord\n    url: {url}\n    token: ${{SCOUT_DISCORD}}\n");
    assert_eq!(fs::read(baton.path("kept")).unwrap(), saved(&format!("{text}{added}")));
    assert_eq!(read(&baton, ".env"), format!("# mine\r\nOTHER=1\r\nSCOUT_DISCORD={token}\r\n"));
    assert_eq!([mode(&baton, "Other Name.YML"), mode(&baton, ".env")], [0o640, 0o600]);
}

#[tokio::test]
async fn a_fresh_clone_is_connected_one_bot_at_a_time() {
    let (baton, discord) = (Baton::new().await, FakeDiscord::start().await);
    let connection = "connections: [{ platform: discord, url: '${file:url}', token: '${SHARED}' }]";
    baton.bot("lead", connection);
    baton.bot("scout", connection);
    let [url, first] = settings(&discord, Bot::First, ["url", "token"]);
    baton.write("url", &url);

    let finished = baton.run(&["connect", "discord", "scout", "--bot-token", &first]).await;
    assert_says(&finished.stderr, &["the fleet has 1 other problem"]);
    assert_says(&finished.success(), &["holds SCOUT_DISCORD,"]);
    assert_says(&connect_discord(&baton, "lead", &discord, Bot::Second).await.success(), &["holds SHARED,"]);
    baton.run(&["check"]).await.success();
}

#[tokio::test]
async fn a_secret_goes_where_nothing_overrules_it_and_it_overwrites_nothing() {
    let (mut baton, discord) = (with_scout().await, FakeDiscord::start().await);
    baton.set("SCOUT_DISCORD", "stale");
    baton.write(".env", "SCOUT_DISCORD_2=mine\n");
    connect_discord(&baton, "scout", &discord, Bot::First).await.success();
    let [token] = settings(&discord, Bot::First, ["token"]);
    assert_eq!(read(&baton, ".env"), format!("SCOUT_DISCORD_2=mine\nSCOUT_DISCORD_3={token}\n"));

    assert!(git(&baton, &["init"]) && git(&baton, &["add", "--force", "bots/.env"]));
    assert_says(
        &refusal(connect_discord(&baton, "scout", &discord, Bot::Second).await),
        &["git rm --cached"],
    );
}

/// Runs a command on a terminal. Types a secret once echo is off, and answers its questions yes, then no.
const TYPIST: &str = r#"
import contextlib, os, pty, sys, termios, time
child, terminal = pty.fork()
if not child:
    os.execv(sys.argv[2], sys.argv[2:])
while termios.tcgetattr(terminal)[3] & termios.ECHO:
    time.sleep(0.01)
os.write(terminal, sys.argv[1].encode() + b"\n")
screen, answers = b"", [b"n\n", b"\n"]
with contextlib.suppress(OSError):
    while piece := os.read(terminal, 4096):
        screen += piece
        if screen.endswith(b"[Y/n] "):
            os.write(terminal, answers.pop())
print(screen.decode())
"#;

#[tokio::test]
#[ignore = "needs Python; run tests/run"]
async fn a_terminal_hides_the_token_and_can_test_it_again() {
    let (baton, discord) = (with_scout().await, FakeDiscord::start().await);
    discord.deny(super::doctor::CREATE_PUBLIC_THREADS);
    let [url, token] = settings(&discord, Bot::First, ["url", "token"]);
    let python = std::env::var("BATON_TEST_PYTHON").expect("BATON_TEST_PYTHON is not set; run tests/run");
    let connect = baton.command(&["connect", "discord", "scout", "--url", &url]).into_std();
    let mut typist = tokio::process::Command::new(python);
    typist.args(["-c", TYPIST, &token]).arg(connect.get_program()).args(connect.get_args());
    typist.env_clear().envs(connect.get_envs().filter_map(|(name, value)| Some((name, value?))));

    let ended = tokio::time::timeout(PATIENCE, typist.kill_on_drop(true).output()).await.unwrap().unwrap();
    let screen = String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap();
    assert_says(&screen, &["Enter the bot token (hidden)", "Nothing was written"]);
    assert_eq!(screen.matches("lacks Create Public Threads").count(), 2, "{screen}");
    assert!(!screen.contains(&token), "{screen}");
}

/// Plays the person who opens the link and pastes what `paste` makes of the redirected address.
async fn sign_in_to_x(baton: &Baton, x: &FakeX, flags: &[&str], paste: fn(String) -> String) -> Finished {
    let mut process =
        baton.command(&["connect", "x", "scout"]).args(flags).stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (process.stdin.take().unwrap(), process.stdout.take().unwrap());
    let (mut lines, mut stdout) = (BufReader::new(output).lines(), String::new());
    let dialogue = async {
        while let Some(line) = lines.next_line().await.unwrap() {
            if line.contains("code_challenge") {
                assert!(stdout.starts_with("X must approve AI-written replies"), "{stdout}");
                let redirected = x.authorize(&x.account(Bot::First), &line.trim().parse().unwrap());
                input.write_all((paste(redirected.into()) + "\n").as_bytes()).await.unwrap();
            }
            stdout += &(line + "\n");
        }
        process.wait_with_output().await.unwrap()
    };
    let ended = tokio::time::timeout(PATIENCE, dialogue).await.expect("the sign-in ends");
    Finished { code: ended.status.code(), stdout, stderr: String::from_utf8(ended.stderr).unwrap() }
}

#[tokio::test]
async fn signing_in_to_x_again_keeps_the_app_and_the_settings() {
    let (baton, x) = (with_scout().await, FakeX::start().await);
    let [url, id, secret] = settings(&x, Bot::First, ["url", "client_id", "client_secret"]);
    let flags = ["--url", &url, "--client-id", &id, "--client-secret", &secret, "--dms"];
    let foreign = sign_in_to_x(&baton, &x, &flags, |address| address.replace("state=", "state=other")).await;
    assert_says(&refusal(foreign), &["does not belong to this sign-in", "Nothing was written"]);

    let told = sign_in_to_x(&baton, &x, &flags, |address| address).await.success();
    assert_says(&told, &["signed in as @first_bot", "can read unencrypted DMs"]);
    let edited = read(&baton, "scout.yaml") + "    premium: true # paid for\n";
    baton.write("scout.yaml", &edited);

    sign_in_to_x(&baton, &x, &[], |address| address).await.success();
    assert_eq!(read(&baton, "scout.yaml"), edited);
    let me = x.account(Bot::First);
    let secrets = format!("SCOUT_X=access-{me}-2\nSCOUT_X_REFRESH=refresh-{me}-2\nSCOUT_X_SECRET={secret}\n");
    assert_eq!(read(&baton, ".env"), secrets);
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn a_matrix_password_is_tried_and_its_one_login_serves_from_then_on() {
    let (mut baton, synapse) = (with_scout().await, Synapse::start().await);
    let [url, user, password] = settings(&synapse, Bot::First, ["url", "user", "password"]);
    let arguments = ["connect", "matrix", "scout", "--url", &url];
    let devices = async || synapse.user(Bot::First).get("devices").await["devices"].as_array().unwrap().len();
    let before = (files(&baton), devices().await);
    for (input, reason) in
        [(format!("{user}\nmistyped\n"), "cannot sign in"), ("scout\n".into(), "not a user id")]
    {
        assert_says(&refusal(baton.run_with_input(&arguments, &input).await), &[reason]);
    }
    assert_eq!(files(&baton), before.0);

    let told = baton.run_with_input(&arguments, &format!("{user}\n{password}\n")).await.success();
    assert_says(&told, &[&format!("signed in as {user}"), "channels: [\"matrix:"]);
    assert_eq!(read(&baton, ".env"), format!("SCOUT_PASSWORD={password}\n"));

    baton.start().await;
    baton.connected().await;
    assert_eq!(devices().await, before.1 + 1);
    baton.model.respond(|_| says("OK"));
    assert_says(&baton.run(&["doctor"]).await.success(), &["matrix/scout", "rooms joined: 1", "connected"]);
}

#[tokio::test]
async fn socket_mode_moves_a_slack_bot_off_the_events_api() {
    let (baton, slack) = (Baton::new().await, FakeSlack::start(Mode::Socket).await);
    let [url, bot_token, app_token] = settings(&slack, Bot::First, ["url", "bot_token", "app_token"]);
    let earlier = format!(
        "connections:\n- platform: slack\n  url: {url}\n  bot_token: xoxb-old\n  signing_secret: old"
    );
    for (flags, input) in [(&["--socket-mode"][..], &*app_token), (&["--app-token", &app_token], "")] {
        baton.bot("scout", &earlier);
        let arguments = [&["connect", "slack", "scout", "--bot-token", &bot_token], flags].concat();
        baton.run_with_input(&arguments, input).await.success();
        let file = read(&baton, "scout.yaml");
        assert!(file.contains("app_token: ${") && !file.contains("signing_secret"), "{file}");
    }
}

#[tokio::test]
async fn signing_in_to_x_returns_to_the_address_that_is_given() {
    let (baton, x) = (with_scout().await, FakeX::start().await);
    let [url, id, secret] = settings(&x, Bot::First, ["url", "client_id", "client_secret"]);
    let back = "http://127.0.0.1:9/own";
    let flags = ["--url", &url, "--client-id", &id, "--client-secret", &secret, "--redirect-uri", back];
    let paste = |address: String| {
        assert!(address.starts_with("http://127.0.0.1:9/own?"), "{address}");
        address
    };
    sign_in_to_x(&baton, &x, &flags, paste).await.success();
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn the_recovery_key_that_one_installation_shows_connects_another() {
    let (mut old, new, synapse) = (with_scout().await, with_scout().await, Synapse::start().await);
    let [url, user, password] = settings(&synapse, Bot::First, ["url", "user", "password"]);
    let connect = ["connect", "matrix", "scout", "--url", &url, "--user", &user, "--password", &password];
    old.run(&connect).await.success();
    old.start().await;
    old.connected().await;
    old.stop().await;

    let key = old.run(&["connect", "matrix", "scout", "--show-recovery-key"]).await.success();
    new.run(&[&connect[..], &["--recovery-key", key.trim()]].concat()).await.success();
    assert_says(&read(&new, "scout.yaml"), &["recovery_key: ${SCOUT_RECOVERY_KEY}"]);
    assert_says(&read(&new, ".env"), &[key.trim()]);
}
